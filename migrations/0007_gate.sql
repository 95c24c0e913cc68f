-- A job that waits for its next attempt can be woken, unlike one that a worker holds.
alter table jobs add column is_backing_off boolean not null default false;

alter table forges
    -- A forge that is disconnected keeps its row, and with it the record of what it was sent.
    alter column token drop not null,
    -- Why calls fail for now, how many have in a row, and until when the forge has asked for none.
    add column outage text,
    add column failures integer not null default 0,
    add column paused_until timestamptz;

alter table forge_posts
    -- Since when the forge may show something else than it should.
    add column due_since timestamptz,
    -- Counts the reasons to send it, so that a call settles none that came while it was under way.
    add column revision bigint not null default 0,
    add column attempts integer not null default 0,
    -- A refused post waits until it changes or someone has it sent again.
    add column is_refused boolean not null default false,
    add column was_sent boolean not null default false;
update forge_posts set was_sent = true, due_since = case when error is not null then now() end;
drop index forge_posts_undelivered;
create index forge_posts_due on forge_posts (project_id, run_id) where due_since is not null;

-- What a forge shows of each run. Runs with the same subject share it. Gerrit has no comment that can be edited.
create view forge_subjects as
select r.id as run_id, r.project_id, subject from runs r join forges f using (project_id), unnest(array[
    'status ' || r.suite || ' ' || coalesce(r.pull_request || '/' || r.patch_set, r.commit || coalesce(' ' || (r.pipeline ->> 'id'), '')),
    case when f.kind <> 'gerrit' then 'comment ' || r.pull_request end]) subject
where subject is not null;

insert into forge_posts (project_id, subject, run_id, due_since)
select project_id, subject, max(run_id), now() from forge_subjects
where run_id in (select (task ->> 'notify')::bigint from jobs) group by project_id, subject
on conflict (project_id, subject) do update set run_id = excluded.run_id, due_since = now();
delete from jobs where task ? 'notify';
insert into jobs (project_id, lane, task, turn)
select distinct project_id, 'forge ' || project_id, '"reconcile"'::jsonb, 0 from forge_posts where due_since is not null;

alter table changes
    add column awaits_validation boolean not null default false,
    -- Whether its new side is an output, the commit's own expectation, or the run's settings.
    add column kind text not null default 'output';
create index changes_awaiting_validation on changes (run_id) where awaits_validation;
update changes set awaits_validation = true
where id in (select jsonb_array_elements_text(task -> 'examine')::bigint from jobs where task ? 'examine');

-- Such an approval does not apply to a suspect change, even one that proves so after it was made.
alter table decision_items add column except_invalid boolean not null default false;
update decision_items set except_invalid = true where decision_id in (select id from decisions where except_invalid);

-- The changes that need an approval of their own: those that are newly invalid, and those on which the validator failed.
drop view applied;
drop view newly_invalid;
alter table decisions drop column except_invalid;
drop index changes_newly_invalid;
create index changes_suspect on changes (run_id, id) where evidence ->> 'validation' = 'newly-invalid' or evidence ? 'validator_failed';
create view suspect_changes as
select id, run_id, state, evidence ? 'validator_failed' as validator_failed from changes
where evidence ->> 'validation' = 'newly-invalid' or evidence ? 'validator_failed';

-- The decisions that apply to each change, or did until they were undone.
create view applied as
select v.change_id, i.* from coverage v, lateral (
    select i.decision_id, d.kind, i.whole, i.variants, (select id from decisions u where u.undoes = d.id) as undone_by
    from decision_items i join decisions d on d.id = i.decision_id
    where i.id = v.item_id
        and not (i.except_invalid and exists (select from suspect_changes where id = v.change_id)) limit 1) i;

-- The equivalent diffs that a validator with certain flags had no objection to, so that later runs need not ask again.
create table validated_renumberings (
    diff_id bigint not null references diffs on delete cascade,
    question text not null,
    evidence jsonb not null,
    primary key (diff_id, question)
);
alter table renumberings add column evidence jsonb[] not null default '{}';

-- Every change of a run. A query on it must name the run.
drop view listed_changes;
create view listed_changes as
select id, run_id, path, old_path, old_hash, new_hash, diff_id, verdict, digest, error, needs_review, new_since_review, state,
    decision_id, evidence, source, awaits_validation, kind
from changes
union all
select f.id, r.run_id, f.path, null, (select old_hash from diffs where id = f.diff_id), (select new_hash from diffs where id = f.diff_id),
    f.diff_id, 'equivalent', (select digest -> 'findings' from diffs where id = f.diff_id), null, false, false, 'no-review',
    null, f.evidence, f.source, false, 'output'
from renumberings r, unnest(r.ids, r.paths, r.diff_ids, r.sources, r.evidence) f (id, path, diff_id, source, evidence)
where f.id <> all(r.unpacked);

alter table runs
    -- The runs that follow each other. One in a merge queue follows none.
    add column line text generated always as (case
        when merge_queue then null
        when pull_request is not null then 'pull request ' || pull_request::text
        when on_baseline_branch then 'protected ' || coalesce(release_branch, '')
        else 'branch ' || branch end) stored,
    -- Its commit's place in its line, by ancestry. Runs of one commit share it.
    add column place bigint not null default 0,
    -- A forced push has taken its commit out of the line.
    add column is_discarded boolean not null default false,
    add column push jsonb not null default '{}',
    add column is_forced boolean not null default false,
    -- Its commit and the ancestors that no run on its protected branch had covered when it arrived, nearest first.
    add column own_commits text[] not null default '{}',
    add column baseline_commit text,
    -- The other runs whose changes its baseline takes for accepted, although they no longer are.
    add column held_by bigint[] not null default '{}';

update runs set place = id, own_commits = case when cardinality(ancestors) > 0 then ancestors
    when commit is not null and (stored_baseline or starts_with(baseline_reason, 'The expectations in git')) then array[commit]
    else '{}' end;
-- Only a branch's newest run has kept its history. A commit that is not in it is older than all that are.
update runs r set place = ordered.place from (
    select id, dense_rank() over (partition by project_id, suite, line order by is_newest, height, first_run) as place from (
        select r.id, r.project_id, r.suite, r.line, (r.id = newest.id or r.commit = newest.commit) is true as is_newest,
            coalesce(-array_position(newest.ancestors, r.commit), -1000000) as height,
            min(r.id) over (partition by r.project_id, r.suite, r.line, coalesce(r.commit, r.id::text)) as first_run
        from runs r join baselines b on (b.project_id, b.suite, 'protected ' || b.release_branch) = (r.project_id, r.suite, r.line)
            join runs newest on newest.id = b.run_id
        where r.status not in ('uploading', 'processing')) known) ordered
where r.id = ordered.id;
update runs set ancestors = '{}' where output_manifest is not null;

create index runs_line on runs (project_id, suite, line, place, id) where not is_discarded;
create index runs_own_commits on runs using gin (own_commits);
create index runs_queued_commit on runs (project_id, (own_commits[1])) where merge_queue;
create index runs_baseline on runs (baseline_run_id) where on_baseline_branch;

-- The newest run that has taken each run's place. With expectations in git, each push to a protected branch has changes
-- of its own, so only another run of its commit replaces it.
drop view successors;
drop table baselines;
create view successors as
select r.id as run_id, nullif(case when r.merge_queue then (
        select max(later.id) from runs later
        where later.project_id = r.project_id and later.pull_request = r.pull_request and later.id > r.id and later.suite = r.suite
            and (later.merge_queue or later.id = (
                select id from runs where (project_id, suite, line) = (later.project_id, later.suite, later.line) and not is_discarded
                order by place desc, id desc limit 1)))
    when r.on_baseline_branch and not r.stored_baseline and not r.is_discarded then (
        select max(id) from runs where (project_id, suite, line, place) = (r.project_id, r.suite, r.line, r.place) and not is_discarded)
    when r.on_baseline_branch then (
        select id from runs where (project_id, suite, line) = (r.project_id, r.suite, r.line) and not is_discarded
            and status <> 'processing' and output_manifest is not null and r.status not in ('uploading', 'processing', 'failed')
        order by place desc, id desc limit 1)
    else (
        select id from runs where (project_id, suite, line) = (r.project_id, r.suite, r.line) and not is_discarded
        order by place desc, id desc limit 1)
    end, r.id) as successor_id
from runs r;

-- For each run, the runs of other pull requests whose commits are among its own.
create view contained_runs as
select r.id as run_id, inside.id as contained_id, inside.pull_request from runs r, lateral (
    select id, pull_request, suite, commit from runs where project_id = r.project_id and commit = any(r.own_commits)
    union all
    select id, pull_request, suite, commit from runs where project_id = r.project_id and merge_queue and own_commits[1] = any(r.own_commits)) inside
where inside.suite = r.suite and inside.pull_request is not null and inside.pull_request is distinct from r.pull_request
    and (r.on_baseline_branch or r.merge_queue or r.pull_request is not null and inside.commit is distinct from r.commit);

-- Changes of other runs that a run's baseline takes for accepted. The run passes only while they are. A stacked pull
-- request has a row for each, and a run on a protected branch only for those that are not accepted now.
create table inherited_changes (
    run_id bigint not null references runs on delete cascade,
    change_id bigint not null references changes on delete cascade,
    -- Where the file is once the run's own changes are applied.
    path text collate "C" not null,
    primary key (run_id, change_id)
);
create index inherited_changes_change on inherited_changes (change_id);

alter table run_parts
    -- The expectations as the commit itself has them, if they are not the baseline's.
    add column committed_manifest text collate "C",
    -- What the shard looks at and how it judges, and what the baseline's commit says to.
    add column settings jsonb not null default '{}',
    add column baseline_settings jsonb;
update run_parts p set settings = jsonb_build_object('ignore', r.ignore, 'partial', r.partial, 'checks', r.checks)
from runs r where r.id = p.run_id;
alter table runs
    drop column ignore,
    -- The settings that its own were compared with, if they look at less than those.
    add column stricter_settings jsonb,
    -- The last run up to this one whose settings looked at less than those before it.
    add column loosened_in bigint;
