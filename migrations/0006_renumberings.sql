-- A run's files that need no review and whose diffs were known to be equivalent. A renumbering that nobody applies comes
-- back in every run, so these share one row, which Postgres compresses. The arrays have an element for each file.
create table renumberings (
    run_id bigint primary key references runs on delete cascade,
    ids bigint[] not null,
    paths text[] collate "C" not null,
    diff_ids bigint[] not null,
    sources jsonb[] not null,
    -- The files that have since been given a row in changes, for a decision or a comment to refer to.
    unpacked bigint[] not null default '{}'
);

-- Every change of a run. A query on it must name the run.
create view listed_changes as
select id, run_id, path, old_path, old_hash, new_hash, diff_id, verdict, digest, error, needs_review, new_since_review, state,
    decision_id, evidence, source
from changes
union all
select f.id, r.run_id, f.path, null, (select old_hash from diffs where id = f.diff_id), (select new_hash from diffs where id = f.diff_id),
    f.diff_id, 'equivalent', (select digest -> 'findings' from diffs where id = f.diff_id), null, false, false, 'no-review',
    null, null, f.source
from renumberings r, unnest(r.ids, r.paths, r.diff_ids, r.sources) f (id, path, diff_id, source)
where f.id <> all(r.unpacked);
