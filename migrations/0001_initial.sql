create table users (
    id bigint generated always as identity primary key,
    name text not null,
    password_hash text,
    -- True until the account's owner has chosen a password or a provider.
    invited boolean not null default true,
    -- Such an account must meet the operator's rule at each sign-in through a provider.
    joined_by_rule boolean not null default false,
    site_admin boolean not null default false,
    disabled boolean not null default false,
    created_at timestamptz not null default now()
);
create unique index users_name on users (lower(name));

-- Who an account's owner is to a sign-in provider. Names and addresses can change hands, so they never count.
create table identities (
    issuer text not null,
    subject text not null,
    user_id bigint not null references users on delete cascade,
    primary key (issuer, subject),
    unique (user_id, issuer)
);

-- Recent tries of a password that have not proved right. People mistype passwords as names, so those are hashed.
create table password_attempts (
    name_hash text not null,
    network text not null,
    created_at timestamptz not null default now()
);

-- Secrets are stored only as their SHA-256.
create table sessions (
    secret_hash text primary key,
    user_id bigint not null references users on delete cascade,
    expires_at timestamptz not null
);

create table sign_in_links (
    secret_hash text primary key,
    purpose text not null,
    user_id bigint references users on delete cascade,
    destination text not null,
    expires_at timestamptz not null
);

create table projects (
    id bigint generated always as identity primary key,
    name text not null,
    public boolean not null default false,
    baseline_branch text not null default 'main',
    review_debug_only boolean not null default true,
    review_equivalent boolean not null default false,
    allow_self_approval boolean not null default true,
    created_at timestamptz not null default now()
);
create unique index projects_name on projects (lower(name));

create table members (
    project_id bigint not null references projects on delete cascade,
    user_id bigint not null references users on delete cascade,
    role text not null,
    primary key (project_id, user_id)
);

create table tokens (
    id bigint generated always as identity primary key,
    project_id bigint not null references projects on delete cascade,
    name text not null,
    role text not null,
    secret_hash text not null unique,
    created_by text not null,
    created_at timestamptz not null default now(),
    expires_at timestamptz,
    last_used_at timestamptz,
    revoked_at timestamptz
);

-- Append-only, and it outlives its projects.
create table admin_log (
    id bigint generated always as identity primary key,
    project_id bigint references projects on delete set null,
    project text,
    action text not null,
    subject text not null,
    author text not null,
    address text,
    created_at timestamptz not null default now()
);
create index admin_log_project on admin_log (project_id, id);

-- Files and manifests, compressed with zstd, once per SHA-256.
create table contents (
    hash text collate "C" primary key,
    size bigint not null,
    data bytea not null
);
alter table contents alter data set storage external;

-- A project can use only the content that it has uploaded itself.
create table project_contents (
    project_id bigint not null references projects on delete cascade,
    hash text collate "C" not null references contents,
    stored_at timestamptz not null default now(),
    primary key (project_id, hash)
);
create index project_contents_hash on project_contents (hash);

create table runs (
    id bigint generated always as identity primary key,
    project_id bigint not null references projects on delete cascade,
    suite text not null,
    -- Requests with the same key are the same run.
    key text,
    status text not null default 'uploading',
    commit text,
    branch text,
    pull_request bigint,
    on_baseline_branch boolean not null,
    from_fork boolean not null,
    shards integer not null,
    partial boolean not null,
    ignore text[] not null,
    -- Whether the baseline is the service's own, and not sent with the outputs.
    stored_baseline boolean not null,
    -- The commit's history, nearest first. It is kept only until it has served.
    ancestors text[] not null,
    more_ancestors boolean not null,
    baseline_reason text not null,
    baseline_run_id bigint,
    -- These are filled when all parts have arrived.
    baseline_manifest text collate "C",
    output_manifest text collate "C",
    uploader text not null,
    uploader_key text not null,
    engine_version text,
    -- The last run of the same pull request or branch that someone reviewed.
    previous_run_id bigint references runs on delete set null,
    summary jsonb not null default '{}',
    pending bigint not null default 0,
    approved bigint not null default 0,
    rejected bigint not null default 0,
    error text,
    -- The status that forges and webhooks have been told of.
    announced text not null default '',
    -- When a part of it last arrived.
    active_at timestamptz not null default now(),
    created_at timestamptz not null default now()
);
create index runs_project on runs (project_id, id);
create index runs_pull_request on runs (project_id, pull_request, id);
create unique index runs_key on runs (project_id, suite, key);
create index runs_commit on runs (project_id, commit);
create index runs_previous on runs (previous_run_id) where previous_run_id is not null;
create index runs_unannounced on runs (project_id) where announced <> status;
create index runs_uploading on runs (active_at) where status = 'uploading';

create table run_parts (
    run_id bigint not null references runs on delete cascade,
    shard integer not null,
    baseline_manifest text collate "C",
    output_manifest text collate "C" not null,
    finished boolean not null default false,
    primary key (run_id, shard)
);

-- Each suite's newest run on the baseline branch, by history and not by arrival.
create table baselines (
    project_id bigint not null references projects on delete cascade,
    suite text not null,
    run_id bigint not null unique references runs on delete cascade,
    primary key (project_id, suite)
);

create table diffs (
    id bigint generated always as identity primary key,
    old_hash text collate "C",
    new_hash text collate "C",
    engine_version text not null,
    -- What a change's row is filled from, so that reusing a diff does not unpack it.
    digest jsonb not null,
    format smallint not null,
    data bytea not null
);
alter table diffs alter data set storage external;
create unique index diffs_sides on diffs (coalesce(new_hash, ''), coalesce(old_hash, ''), engine_version);

create table changes (
    id bigint generated always as identity primary key,
    run_id bigint not null references runs on delete cascade,
    path text collate "C" not null,
    old_path text collate "C",
    old_hash text collate "C",
    new_hash text collate "C",
    -- These are filled when the diff is computed.
    diff_id bigint,
    verdict text,
    digest jsonb,
    meaning text collate "C",
    error text,
    needs_review boolean not null default true,
    new_since_review boolean not null default false,
    -- These follow from coverage.
    state text not null default 'pending',
    decision_id bigint,
    unique (run_id, path)
);
create index changes_run on changes (run_id, id);
create index changes_path on changes (path) where meaning is not null;

-- A change's edits, with those of one variant in one row.
create table edits (
    change_id bigint not null references changes on delete cascade,
    run_id bigint not null,
    pattern text collate "C" not null,
    variant text collate "C" not null,
    count bigint not null,
    title text not null,
    detail text not null,
    state text not null default 'pending',
    decision_id bigint,
    primary key (change_id, variant)
);
create index edits_pattern on edits (run_id, pattern);

-- Append-only: an undo is a decision of its own.
create table decisions (
    id bigint generated always as identity primary key,
    project_id bigint not null references projects on delete cascade,
    run_id bigint not null,
    suite text not null,
    branch text,
    pull_request bigint,
    kind text not null,
    undoes bigint unique references decisions,
    -- What was decided on, in words.
    subject text not null,
    files bigint not null,
    author text not null,
    author_key text not null,
    comment text not null,
    -- Repeated requests with the same key are one decision.
    key text,
    created_at timestamptz not null default now()
);
create index decisions_project on decisions (project_id, id);
create index decisions_run on decisions (run_id, id);
create unique index decisions_key on decisions (run_id, key);

-- Exactly what a decision covered, in terms that outlive its run.
create table decision_items (
    id bigint generated always as identity primary key,
    decision_id bigint not null references decisions on delete cascade,
    path text collate "C" not null,
    old_path text collate "C",
    old_hash text collate "C",
    new_hash text collate "C",
    engine_version text not null,
    whole boolean not null,
    variants text[] not null,
    -- An index: both sides' meaning hashes, old then new, computed again when the engine changes.
    meaning text collate "C",
    meaning_version text not null
);
create index decision_items_decision on decision_items (decision_id);
create index decision_items_path on decision_items (path, meaning);

-- Which decisions apply to a change: those made on it, and those carried over to it.
create table coverage (
    change_id bigint not null references changes on delete cascade,
    item_id bigint not null references decision_items on delete cascade,
    primary key (change_id, item_id)
);
create index coverage_item on coverage (item_id);

create table comments (
    id bigint generated always as identity primary key,
    run_id bigint not null references runs on delete cascade,
    change_id bigint references changes on delete cascade,
    pattern text,
    line text,
    author text not null,
    text text not null,
    created_at timestamptz not null default now()
);
create index comments_run on comments (run_id, id);
create index comments_change on comments (change_id);

create table forges (
    project_id bigint primary key references projects on delete cascade,
    kind text not null,
    api_url text not null,
    repository text not null,
    token text not null,
    -- Where the service was reached when this was set up, for links if it has no public URL.
    base_url text not null,
    last_error text
);

-- What a forge shows for a commit or a pull request, so that nothing is sent twice.
create table forge_posts (
    project_id bigint not null references forges on delete cascade,
    subject text not null,
    -- Null while a call's outcome is not known.
    body_hash text,
    marker text not null default gen_random_uuid(),
    comment_id bigint,
    primary key (project_id, subject)
);

create table webhooks (
    id bigint generated always as identity primary key,
    project_id bigint not null references projects on delete cascade,
    url text not null,
    secret text not null,
    base_url text not null,
    created_at timestamptz not null default now()
);

create table deliveries (
    id bigint generated always as identity primary key,
    webhook_id bigint not null references webhooks on delete cascade,
    message_id text not null default 'msg_' || gen_random_uuid(),
    event text not null,
    data jsonb not null,
    state text not null default 'queued',
    attempts integer not null default 0,
    result text,
    created_at timestamptz not null default now()
);
create index deliveries_webhook on deliveries (webhook_id, id);

create table jobs (
    id bigint generated always as identity primary key,
    project_id bigint not null references projects on delete cascade,
    -- A job either works on a run, or makes an outgoing call. The calls of one lane are made one by one, in order.
    run_id bigint references runs on delete cascade,
    lane text,
    task jsonb not null,
    -- A job's place within its run. Low turns go first, so a small run overtakes a large one.
    turn bigint not null,
    attempts integer not null default 0,
    -- A worker holds a job by keeping this in the future.
    due_at timestamptz not null default now()
);
create index jobs_turn on jobs (turn, id) where lane is null;
create index jobs_lane on jobs (lane, id) where lane is not null;
create index jobs_run on jobs (run_id);
