-- Globs of the branches that each have a baseline of their own.
alter table projects add column release_branches text[] not null default '{}';

alter table runs
    -- The branch that its pull request is to be merged into.
    add column target_branch text,
    -- The release branch that it is on or is meant for. Null stands for the baseline branch.
    add column release_branch text,
    add column merge_queue boolean not null default false,
    -- Where its forge keeps its status, if that is not on its commit.
    add column patch_set bigint,
    add column pipeline jsonb;
update runs set merge_queue = true where pull_request is not null and starts_with(branch, 'gh-readonly-queue/');

-- Empty for the baseline branch.
alter table baselines add column release_branch text not null default '';
alter table baselines drop constraint baselines_pkey, add primary key (project_id, suite, release_branch);

-- The label that Gerrit's votes go on.
alter table forges add column label text;

-- A post with an error is undelivered. Its run is the one to send again.
alter table forge_posts add column run_id bigint references runs on delete set null, add column error text;
create index forge_posts_undelivered on forge_posts (project_id, run_id) where error is not null;
create index forge_posts_run on forge_posts (run_id);
update forge_posts p set error = 'the forge did not confirm it', run_id = (
    select max(id) from runs r
    where r.project_id = p.project_id and r.suite = split_part(p.subject, ' ', 2) and r.commit = split_part(p.subject, ' ', 3))
where body_hash is null and starts_with(subject, 'status ');

alter table webhooks add column disabled boolean not null default false;

-- The repository whose CI jobs may upload to a project on the strength of their ID tokens.
create table trusted_repositories (
    project_id bigint primary key references projects on delete cascade,
    issuer text not null,
    repository_id text not null,
    audience text not null
);

-- What such a job gets for its ID token.
create table job_tokens (
    secret_hash text primary key,
    job jsonb not null,
    expires_at timestamptz not null
);
