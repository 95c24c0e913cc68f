//! Administrative actions are logged in the transaction that carries them out.

use crate::server::model::Result;
use crate::server::model::{Access, Caller};
use crate::server::store::admin_log::{self, Record};
use crate::wire::ProjectId;
use sqlx::PgTransaction;

/// `subject` must hold no secret.
pub async fn commit(
    mut db: PgTransaction<'_>,
    caller: &Caller,
    project_id: Option<ProjectId>,
    action: &str,
    subject: &str,
) -> Result<()> {
    let address = caller.address.map(|address| address.to_string());
    let record = Record { project_id, action, subject, author: caller.name(), address };
    admin_log::append(&mut *db, &record).await?;
    db.commit().await?;
    tracing::info!(action, subject, author = record.author, project_id = project_id.map(|id| id.0), "admin action");
    Ok(())
}

pub async fn commit_in(db: PgTransaction<'_>, access: &Access, action: &str, subject: &str) -> Result<()> {
    commit(db, &access.caller, Some(access.project.id), action, subject).await
}

/// The settings that differ, as `public: false → true`.
pub fn differences<T: serde::Serialize>(old: &T, new: &T) -> Result<String> {
    let (old, new) = (serde_json::to_value(old)?, serde_json::to_value(new)?);
    let changed = new.as_object().into_iter().flatten().filter(|(name, value)| old[name] != **value);
    Ok(Vec::from_iter(changed.map(|(name, value)| format!("{name}: {} → {value}", old[name]))).join(", "))
}
