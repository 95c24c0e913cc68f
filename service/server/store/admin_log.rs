//! What admins did.

use super::Db;
use crate::server::model::{Result, Window};
use crate::wire::{LogEntry, Page, ProjectId};
use sqlx::{query, query_as};

pub struct Record<'a> {
    pub project_id: Option<ProjectId>,
    pub action: &'a str,
    pub subject: &'a str,
    pub author: String,
    pub address: Option<String>,
}

pub async fn append(db: impl Db<'_>, record: &Record<'_>) -> Result<()> {
    let insert = query!(
        "insert into admin_log (project_id, project, action, subject, author, address)
        values ($1, (select name from projects where id = $1), $2, $3, $4, $5)",
        record.project_id as _,
        record.action,
        record.subject,
        record.author,
        record.address,
    );
    insert.execute(db).await?;
    Ok(())
}

/// Newest first: one project's entries, or all.
pub async fn list(db: impl Db<'_>, project_id: Option<ProjectId>, window: Window) -> Result<Page<LogEntry>> {
    let entries = query_as!(
        LogEntry,
        "select id, project, action, subject, author, address, created_at from admin_log
        where ($1::bigint is null or project_id = $1) and ($2::bigint is null or id < $2) order by id desc limit $3",
        project_id as _,
        window.after(),
        window.fetch_limit(),
    );
    Ok(window.page_by_id(entries.fetch_all(db).await?, |entry| entry.id))
}
