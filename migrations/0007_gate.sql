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
