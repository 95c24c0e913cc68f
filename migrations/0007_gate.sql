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

alter table changes add column awaits_validation boolean not null default false;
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
    decision_id, evidence, source, awaits_validation
from changes
union all
select f.id, r.run_id, f.path, null, (select old_hash from diffs where id = f.diff_id), (select new_hash from diffs where id = f.diff_id),
    f.diff_id, 'equivalent', (select digest -> 'findings' from diffs where id = f.diff_id), null, false, false, 'no-review',
    null, f.evidence, f.source, false
from renumberings r, unnest(r.ids, r.paths, r.diff_ids, r.sources, r.evidence) f (id, path, diff_id, source, evidence)
where f.id <> all(r.unpacked);
