//! What admins did.

use super::{Db, Window};
use crate::server::Result;
use crate::wire::{LogEntry, Page};
use sqlx::{query, query_as};

pub struct Record<'a> {
    pub project_id: Option<i64>,
    pub action: &'a str,
    pub subject: &'a str,
    pub author: String,
    pub address: Option<String>,
}

pub async fn append(db: impl Db<'_>, record: &Record<'_>) -> Result<()> {
    let sql = "insert into admin_log (project_id, project, action, subject, author, address)
        values ($1, (select name from projects where id = $1), $2, $3, $4, $5)";
    let query = query(sql).bind(record.project_id).bind(record.action).bind(record.subject);
    query.bind(&record.author).bind(&record.address).execute(db).await?;
    Ok(())
}

/// Newest first: one project's entries, or all.
pub async fn list(db: impl Db<'_>, project_id: Option<i64>, window: Window) -> Result<Page<LogEntry>> {
    let sql =
        "select * from admin_log where ($1::bigint is null or project_id = $1) and ($2::bigint is null or id < $2)
        order by id desc limit $3";
    let entries = query_as(sql).bind(project_id).bind(window.after()).bind(window.fetch_limit()).fetch_all(db).await?;
    Ok(window.page_by_id(entries, |entry: &LogEntry| entry.id))
}
