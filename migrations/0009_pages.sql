-- The showing of a page that a comment came from, so that sending its form twice posts it once.
alter table comments add column page_key text;

-- A reason that was typed and not used, for the page that follows.
alter table used_forms add column unused_text text;

-- Whether a run's pull request has been merged or closed, as last found out.
create table pull_request_checks (
    run_id bigint primary key references runs on delete cascade,
    is_over boolean not null,
    checked_at timestamptz not null default now()
);

-- The runs that someone has taken out of their inbox.
create table dismissals (
    user_id bigint not null references users on delete cascade,
    run_id bigint not null references runs on delete cascade,
    primary key (user_id, run_id)
);
create index dismissals_run on dismissals (run_id);

create index runs_waiting on runs (id) where status = 'pending' or status = 'rejected' and pending > 0;
create index changes_old_path on changes (old_path) where old_path is not null;
