-- What each diff's two files do, by the prover's revision and the compilers. It is JSON's null if they have no shader.
create table behaviours (
    diff_id bigint not null references diffs on delete cascade,
    revision text not null,
    behaviour jsonb not null,
    primary key (diff_id, revision)
);

-- A change's own behaviour is in its evidence.
alter table changes
    add column proof text check (proof in ('awaited', 'done')),
    -- It behaves differently, and none of its rules accounts for that.
    add column is_exception boolean not null default false;
create index changes_awaiting_proof on changes (run_id) where proof = 'awaited';
create index changes_pending on changes (run_id, id) where state = 'pending';

alter table runs
    add column proving bigint not null default 0,
    add column pending_proved bigint not null default 0;

alter table projects
    add column pass_proved boolean not null default false,
    add column proved_growth_percent integer not null default 10;

-- An approval of a rule does not apply to a file that proves an exception afterwards.
alter table decision_items add column except_differing boolean not null default false;
create or replace view applied as
select v.change_id, i.* from coverage v, lateral (
    select i.decision_id, d.kind, i.whole, i.variants, (select id from decisions u where u.undoes = d.id) as undone_by
    from decision_items i join decisions d on d.id = i.decision_id
    where i.id = v.item_id
        and not (i.except_invalid and exists (select from suspect_changes where id = v.change_id))
        and not (i.except_differing and (select is_exception from changes where id = v.change_id)) limit 1) i;

-- Patterns from before have none of these.
alter table patterns
    add column family text collate "C",
    add column sheet jsonb,
    add column typed_rule jsonb;

-- What the pages show of a run's edits, kept up to date with their states. A run from before is counted when it is opened.
create table run_counts (
    run_id bigint primary key references runs on delete cascade,
    counts jsonb not null
);
create table edit_groups (
    run_id bigint not null references runs on delete cascade,
    level text not null check (level in ('family', 'pattern', 'variant')),
    id text collate "C" not null,
    family text collate "C" not null,
    pattern text collate "C" not null,
    files bigint not null,
    edits bigint not null,
    counts jsonb not null,
    -- A family's files, in the order in which they are shown.
    examples bigint[] not null,
    primary key (run_id, level, id)
);
create index edit_groups_family on edit_groups (run_id, level, family);
create index edit_groups_reach on edit_groups (run_id, files desc, id) where level = 'family';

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

-- Postgres expects `<>` to hold for nearly every row, and so read them all. It expects `=` to hold for few.
drop index runs_unannounced;
create index runs_unannounced on runs (project_id) where (announced <> status)::integer = 1;
