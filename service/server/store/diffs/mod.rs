//! Computed diffs, by the two contents and the engine version. A stored diff never changes.

mod earlier;
mod stored;

use super::Db;
use crate::common::report::patterns::EditGroup;
use crate::server::model::Result;
use crate::wire::{ChangeId, ContentHash, Evidence, Findings, Meaning, RunId};
use serde::{Deserialize, Serialize};
use spirv_review_engine::{FileDiff, Rule, Verdict};
use sqlx::query;
use sqlx::types::Json;
use std::collections::BTreeMap;

pub use stored::pack;

/// What a change's rows are filled from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Digest {
    pub verdict: Verdict,
    pub findings: Findings,
    pub edits: Vec<EditGroup>,
    #[serde(default)]
    pub rules: BTreeMap<String, Rule>,
    /// What the compiler's own markers say, if one appears or goes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marked: Option<Evidence>,
    /// Left out for equivalent files, which nobody decides on by default.
    pub meaning: Option<Meaning>,
}

pub struct NewDiff {
    pub old_hash: Option<ContentHash>,
    pub new_hash: Option<ContentHash>,
    pub digest: Digest,
    pub data: Vec<u8>,
}

pub async fn put(db: impl Db<'_>, engine_version: &str, diffs: &[NewDiff]) -> Result<()> {
    let (old, new): (Vec<_>, Vec<_>) = diffs.iter().map(|diff| (diff.old_hash.clone(), diff.new_hash.clone())).unzip();
    let (digests, data): (Vec<_>, Vec<_>) = diffs.iter().map(|diff| (Json(&diff.digest), diff.data.as_slice())).unzip();
    let insert = query!(
        "insert into diffs (old_hash, new_hash, digest, data, engine_version, format)
        select *, $5, $6 from unnest($1::text[], $2::text[], $3::jsonb[], $4::bytea[]) order by 1, 2 on conflict do nothing",
        old as _, new as _, digests as _, data as _, engine_version, stored::FORMAT,
    );
    insert.execute(db).await?;
    Ok(())
}

/// The diff that a change was given, whatever the engine would say now.
pub async fn of_change(db: impl Db<'_>, run_id: RunId, change_id: ChangeId) -> Result<Option<FileDiff>> {
    let found = query!(
        "select format, data from diffs where id = (select diff_id from listed_changes where run_id = $1 and id = $2 limit 1)",
        run_id.0,
        change_id.0,
    );
    let found = found.fetch_optional(db).await?;
    let unpack = move || found.map(|diff| stored::unpack(diff.format, &diff.data)).transpose();
    Ok(tokio::task::spawn_blocking(unpack).await??)
}
