//! The order of the runs of each pull request and branch.

use super::Db;
use crate::server::model::Result;
use crate::server::model::order::{LineFacts, Nearest, Position, Slot, Version};
use crate::wire::{Push, RunId};
use sqlx::types::Json;
use sqlx::{PgConnection, query};

/// What the line of a run that has just been created says of it, unless it is the first there. `commits` are its own
/// and its ancestors.
pub async fn facts(db: impl Db<'_>, id: RunId, commits: &[String], before: Option<&str>) -> Result<Option<LineFacts>> {
    let row = query!(
        r#"with own as (select * from runs where id = $1),
        others as not materialized (
            select o.* from own, runs o
            where (o.project_id, o.suite, o.line) = (own.project_id, own.suite, own.line) and o.id <> own.id and not o.is_discarded),
        nearest as (
            select place, commit = (select commit from own) as is_same_commit from others where commit = any($2) order by place desc limit 1),
        later as not materialized (select * from others where place > coalesce((select place from nearest), 0))
        select head.commit, head.patch_set, head.push as "push!: Json<Push>", head.is_forced as "is_forced!", head.place as "head_place!",
            (select place from nearest) as nearest_place, (select is_same_commit from nearest) is true as "is_same_commit!",
            exists (select from later where own_commits @> array[(select commit from own)]) as "has_descendant!",
            $3::text is not null and exists (select from later where commit = $3 or own_commits @> array[$3]) as "has_start_of_push!",
            exists (select from own join runs gone using (project_id, suite, line, commit) where gone.is_discarded) as "was_discarded!"
        from (select * from others where place = (select max(place) from others)
            order by (push ->> 'sequence')::numeric desc nulls last, id desc limit 1) head"#,
        id.0,
        commits,
        before,
    );
    let facts = row.map(|row| LineFacts {
        head: Version { commit: row.commit, patch_set: row.patch_set, push: row.push.0, is_forced: row.is_forced },
        head_place: row.head_place,
        nearest: row.nearest_place.map(|place| Nearest { place, is_same_commit: row.is_same_commit }),
        has_descendant: row.has_descendant,
        has_start_of_push: row.has_start_of_push,
        was_discarded_before: row.was_discarded,
    });
    Ok(facts.fetch_optional(db).await?)
}

/// Puts a run where it belongs, and moves or discards the others of its line as that takes. A run that came with no
/// history is never known to have left the line.
pub async fn put(
    db: &mut PgConnection,
    id: RunId,
    position: Position,
    is_forced: bool,
    own_commits: &[String],
) -> Result<()> {
    let (place, makes_room_after) = match position.slot {
        Slot::At(place) => (Some(place), None),
        Slot::After(place) => (Some(place + 1), Some(place)),
        Slot::Last | Slot::Discarded => (None, None),
    };
    if let Some(after) = makes_room_after.or(position.discards_after) {
        let others = query!(
            "update runs o set place = o.place + case when $3 then 0 else 1 end, is_discarded = $3 and cardinality(o.own_commits) > 0
            from runs own where own.id = $1 and (o.project_id, o.suite, o.line) = (own.project_id, own.suite, own.line)
                and not o.is_discarded and o.place > $2",
            id.0,
            after,
            position.discards_after.is_some(),
        );
        others.execute(&mut *db).await?;
    }
    // The ID keeps places in order across lines, for when a branch is renamed or becomes protected.
    let own = query!(
        "update runs own set is_discarded = $3, is_forced = $4, own_commits = $5, place = coalesce($2, greatest(id, (
            select max(place) + 1 from runs o
            where (o.project_id, o.suite, o.line) = (own.project_id, own.suite, own.line) and not o.is_discarded)))
        where id = $1",
        id.0,
        place,
        position.slot == Slot::Discarded,
        is_forced,
        own_commits,
    );
    own.execute(db).await?;
    Ok(())
}
