alter table comments
    -- Whether its line is one of the raw text diff.
    add column raw boolean not null default false,
    add column resolved_by text;

create index runs_branch on runs (project_id, branch, id) where pull_request is null;
create index runs_pending on runs (id) where status = 'pending';

-- The newest run that has taken each run's place. With expectations in git, each push to a protected branch has changes
-- of its own, so only another run of its commit replaces it.
create view successors as
select r.id as run_id, case when r.pull_request is not null then (
        select max(later.id) from runs later
        where later.project_id = r.project_id and later.pull_request = r.pull_request and later.id > r.id
            and later.suite = r.suite and (r.merge_queue or not later.merge_queue))
    when r.on_baseline_branch and not r.stored_baseline then (
        select max(later.id) from runs later
        where later.project_id = r.project_id and later.commit = r.commit and later.id > r.id
            and later.suite = r.suite and later.pull_request is null and later.branch = r.branch)
    when r.on_baseline_branch then (
        select newest.run_id from baselines newest
        where newest.project_id = r.project_id and newest.suite = r.suite and newest.run_id <> r.id
            and newest.release_branch = coalesce(r.release_branch, '') and r.status not in ('uploading', 'processing', 'failed'))
    else (
        select max(later.id) from runs later
        where later.project_id = r.project_id and later.branch = r.branch and later.id > r.id
            and later.suite = r.suite and later.pull_request is null)
    end as successor_id
from runs r;

-- The forms that have been acted on, so that sending one again does nothing.
create table used_forms (
    key text primary key,
    used_at timestamptz not null default now()
);
create index used_forms_age on used_forms (used_at);

-- A personal token acts as its owner.
alter table tokens add column owner_id bigint references users on delete cascade;

-- An identity that a reset has taken away is kept, so that its owner is not given a second account.
alter table identities add column revoked boolean not null default false;
alter table users add column was_reset boolean not null default false;
update users u set was_reset = true
where invited and exists (select from admin_log where action = 'account.reset' and split_part(subject, ',', 1) = u.name);

alter table sign_in_links
    -- The project whose admin made it, unless a site admin did.
    add column project_id bigint references projects on delete cascade,
    add column issuer_id bigint references users on delete cascade;
update sign_in_links l set project_id = (select id from projects where '/projects/' || name = l.destination)
where purpose = 'invitation' and not exists (select from users where id = l.user_id and site_admin);

-- The links that open no more than whoever made them could grant now.
create view sound_links as
select l.secret_hash, l.user_id from sign_in_links l left join users u on u.id = l.user_id left join users issuer on issuer.id = l.issuer_id
where issuer.disabled is not true and (issuer.site_admin or l.project_id is null and issuer.id is null
    or l.project_id is not null and not u.site_admin and not exists (
        select from members held where held.user_id = u.id and case when issuer.id is null then held.project_id <> l.project_id
            else not exists (select from members where (project_id, user_id, role) = (held.project_id, issuer.id, 'admin')) end));
