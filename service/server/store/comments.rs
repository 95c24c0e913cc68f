//! Comments on runs, patterns, files and lines.

use super::Db;
use crate::server::model::{CommentFilter, Result};
use crate::wire::{ChangeId, Comment, NewComment, RunId};
use sqlx::{query, query_as, query_scalar};

pub async fn create(
    db: impl Db<'_>,
    run_id: RunId,
    comment: &NewComment,
    author: &str,
    page_key: Option<&str>,
) -> Result<i64> {
    let insert = query_scalar!(
        "insert into comments (run_id, change_id, pattern, line, author, text, raw, page_key)
        values ($1, $2, $3, $4, $5, $6, $7, $8) returning id",
        run_id.0,
        comment.change_id as _,
        comment.pattern,
        comment.line,
        author,
        comment.text.trim(),
        comment.raw,
        page_key,
    );
    Ok(insert.fetch_one(db).await?)
}

/// The paths that have comments in the earlier runs of a run's pull request.
pub async fn earlier_paths(db: impl Db<'_>, run_id: RunId) -> Result<Vec<String>> {
    let paths = query_scalar!(
        "select distinct c.path from runs r join runs earlier using (project_id, suite, pull_request)
            join comments m on m.run_id = earlier.id join changes c on c.id = m.change_id
        where r.id = $1",
        run_id.0,
    );
    Ok(paths.fetch_all(db).await?)
}

/// The same words by the same author in the same place, from the same showing of a page.
pub async fn twin(
    db: impl Db<'_>,
    run_id: RunId,
    comment: &NewComment,
    author: &str,
    page_key: Option<&str>,
) -> Result<Option<i64>> {
    let found = query_scalar!(
        "select max(id) from comments where run_id = $1 and page_key = $7
            and (change_id, pattern, line, author, text) is not distinct from ($2, $3, $4, $5, $6)",
        run_id.0,
        comment.change_id as _,
        comment.pattern,
        comment.line,
        author,
        comment.text.trim(),
        page_key,
    );
    Ok(found.fetch_one(db).await?)
}

pub async fn set_resolved(db: impl Db<'_>, id: i64, by: Option<&str>) -> Result<()> {
    query!("update comments set resolved_by = $2 where id = $1", id, by).execute(db).await?;
    Ok(())
}

/// Oldest first, from the ID after `after`. A line is the same in a later run only if its whole file is.
pub async fn list(
    db: impl Db<'_>,
    run_id: RunId,
    filter: &CommentFilter,
    after: i64,
    limit: Option<i64>,
) -> Result<Vec<Comment>> {
    let comments = query_as!(
        Comment,
        r#"select m.id as "id!", m.run_id as "run_id!", m.pattern, m.line, m.raw as "raw!", m.resolved_by, m.author as "author!",
            m.text as "text!", m.created_at as "created_at!", made_on.path as "path?", fate.outdated as "outdated!",
            case when fate.outdated then m.change_id else own.id end as "change_id: ChangeId",
            (select title from patterns where (run_id, id) = (m.run_id, m.pattern)) as title
        from runs r join runs made_in on made_in.id = r.id or $6 and made_in.project_id = r.project_id
                and made_in.pull_request = r.pull_request and made_in.suite = r.suite and made_in.id < r.id
            join comments m on m.run_id = made_in.id left join changes made_on on made_on.id = m.change_id
            left join changes own on own.run_id = r.id and own.path = made_on.path,
            lateral (select made_in.id <> r.id and case
                when m.pattern is not null then not exists (select from edits where run_id = r.id and pattern = m.pattern)
                when m.change_id is null then false
                when starts_with(m.line, 'o') then own.old_hash is distinct from made_on.old_hash
                when starts_with(m.line, 'n') then own.new_hash is distinct from made_on.new_hash
                else own.id is null end as outdated) fate
        where r.id = $1 and ($2::bigint is null or own.id = $2) and ($3::text is null or m.pattern = $3
            or m.pattern in (select id from edit_groups where (run_id, level, family) = ($1, 'pattern', $3))) and m.id > $4
        order by m.id limit $5"#,
        run_id.0,
        filter.change_id as _,
        filter.pattern,
        after,
        limit,
        filter.earlier,
    );
    Ok(comments.fetch_all(db).await?)
}
