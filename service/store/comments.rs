//! Comments on runs, patterns, files and lines.

use super::{Db, Window};
use crate::server::Result;
use crate::wire::{Comment, NewComment, Page};
use sqlx::query_as;

#[derive(Default, serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    pub change_id: Option<i64>,
    pub pattern: Option<String>,
}

pub async fn create(db: impl Db<'_>, run_id: i64, comment: &NewComment, author: &str) -> Result<Comment> {
    let sql = "insert into comments (run_id, change_id, pattern, line, author, text) values ($1, $2, $3, $4, $5, $6) returning *";
    let query = query_as(sql).bind(run_id).bind(comment.change_id).bind(&comment.pattern).bind(&comment.line);
    Ok(query.bind(author).bind(comment.text.trim()).fetch_one(db).await?)
}

/// Oldest first.
pub async fn list(db: impl Db<'_>, run_id: i64, filter: &Filter, window: Window) -> Result<Page<Comment>> {
    let sql = "select * from comments where run_id = $1 and ($2::bigint is null or change_id = $2) and ($3::text is null or pattern = $3)
        and id > $4 order by id limit $5";
    let query =
        query_as(sql).bind(run_id).bind(filter.change_id).bind(&filter.pattern).bind(window.after().unwrap_or(0));
    Ok(window.page_by_id(query.bind(window.fetch_limit()).fetch_all(db).await?, |comment: &Comment| comment.id))
}
