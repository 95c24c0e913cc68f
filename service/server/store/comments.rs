//! Comments on runs, patterns, files and lines.

use super::Db;
use crate::server::model::{CommentFilter, Result, Window};
use crate::wire::{Comment, NewComment, Page, RunId};
use sqlx::query_as;

pub async fn create(db: impl Db<'_>, run_id: RunId, comment: &NewComment, author: &str) -> Result<Comment> {
    let insert = query_as!(
        Comment,
        "insert into comments (run_id, change_id, pattern, line, author, text) values ($1, $2, $3, $4, $5, $6)
        returning id, pattern, change_id, line, author, text, created_at",
        run_id.0,
        comment.change_id as _,
        comment.pattern,
        comment.line,
        author,
        comment.text.trim(),
    );
    Ok(insert.fetch_one(db).await?)
}

/// Oldest first.
pub async fn list(db: impl Db<'_>, run_id: RunId, filter: &CommentFilter, window: Window) -> Result<Page<Comment>> {
    let comments = query_as!(
        Comment,
        "select id, pattern, change_id, line, author, text, created_at from comments
        where run_id = $1 and ($2::bigint is null or change_id = $2) and ($3::text is null or pattern = $3) and id > $4
        order by id limit $5",
        run_id.0,
        filter.change_id as _,
        filter.pattern,
        window.after().unwrap_or(0),
        window.fetch_limit(),
    );
    Ok(window.page_by_id(comments.fetch_all(db).await?, |comment| comment.id))
}
