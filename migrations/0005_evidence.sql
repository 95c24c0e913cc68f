alter table projects add column allow_bulk_invalid boolean not null default true;

alter table runs
    add column checks jsonb not null default '{}',
    add column source_rules text[] not null default '{}',
    -- Its diffs are there, and their validation is not.
    add column validating boolean not null default false,
    -- The size of all its outputs, if it is on the baseline branch.
    add column suite_measure jsonb;

-- The shaders that a part's files were compiled from.
alter table run_parts add column output_sources text collate "C", add column baseline_sources text collate "C";

alter table changes add column evidence jsonb, add column source jsonb;
create index changes_newly_invalid on changes (run_id, id) where evidence ->> 'validation' = 'newly-invalid';
create view newly_invalid as select id, run_id, state from changes where evidence ->> 'validation' = 'newly-invalid';

alter table patterns add column measures jsonb not null default '{}';

-- Such an approval does not apply to a newly invalid file, even one that proves so after it was made.
alter table decisions add column except_invalid boolean not null default false;

-- The decisions that apply to each change, or did until they were undone.
create view applied as
select v.change_id, i.* from coverage v, lateral (
    select i.decision_id, d.kind, i.whole, i.variants, (select id from decisions u where u.undoes = d.id) as undone_by
    from decision_items i join decisions d on d.id = i.decision_id
    where i.id = v.item_id and not (d.except_invalid and exists (select from newly_invalid where id = v.change_id)) limit 1) i;

-- What spirv-val and spirv-opt have said of a file. Each question names the tool's version, its flags and the module.
create table tool_answers (
    hash text collate "C" primary key references contents on delete cascade,
    answers jsonb not null
);

create table measures (
    hash text collate "C" primary key references contents on delete cascade,
    measure jsonb not null
);
