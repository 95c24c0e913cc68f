//! Computed diffs, by the two contents and the engine version. A stored diff never changes.

mod first_format;
mod stored;

use super::Db;
use crate::report::patterns::EditGroup;
use crate::server::Result;
use crate::wire::Findings;
use serde::{Deserialize, Serialize};
use spirv_review_engine::{FileDiff, Verdict};
use sqlx::types::Json;
use sqlx::{query, query_as};
use std::collections::BTreeMap;

pub use stored::pack;

/// What a change's rows are filled from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Digest {
    pub verdict: Verdict,
    pub findings: Findings,
    pub edits: Vec<EditGroup>,
    #[serde(default)]
    pub rules: BTreeMap<String, Vec<String>>,
    /// Left out for equivalent files, which nobody decides on by default.
    pub meaning: Option<String>,
}

pub struct NewDiff {
    pub old_hash: Option<String>,
    pub new_hash: Option<String>,
    pub digest: Digest,
    pub data: Vec<u8>,
}

pub async fn put(db: impl Db<'_>, engine_version: &str, diffs: &[NewDiff]) -> Result<()> {
    let sql = "insert into diffs (old_hash, new_hash, digest, data, engine_version, format)
        select *, $5, $6 from unnest($1::text[], $2::text[], $3::jsonb[], $4::bytea[]) order by 1, 2 on conflict do nothing";
    let (old, new): (Vec<_>, Vec<_>) =
        diffs.iter().map(|diff| (diff.old_hash.as_deref(), diff.new_hash.as_deref())).unzip();
    let (digests, data): (Vec<_>, Vec<_>) = diffs.iter().map(|diff| (Json(&diff.digest), diff.data.as_slice())).unzip();
    query(sql)
        .bind(old)
        .bind(new)
        .bind(digests)
        .bind(data)
        .bind(engine_version)
        .bind(stored::FORMAT)
        .execute(db)
        .await?;
    Ok(())
}

/// The diff that a change was given, whatever the engine would say now.
pub async fn of_change(db: impl Db<'_>, change_id: i64) -> Result<Option<FileDiff>> {
    let sql = "select d.format, d.data from changes c join diffs d on d.id = c.diff_id where c.id = $1";
    let found: Option<(i16, Vec<u8>)> = query_as(sql).bind(change_id).fetch_optional(db).await?;
    let unpack = move || found.map(|(format, data)| stored::unpack(format, &data)).transpose();
    Ok(tokio::task::spawn_blocking(unpack).await??)
}
