//! Computed diffs, by the two contents and the engine version. A stored diff never changes.

use super::Db;
use crate::server::{Error, Result};
use crate::wire::Findings;
use serde::{Deserialize, Serialize};
use spirv_review_engine::{FileDiff, Verdict};
use sqlx::types::Json;
use sqlx::{query, query_as};

/// zstd over the JSON of a `FileDiff` with all its lines.
const FORMAT: i16 = 1;

/// What a change's rows are filled from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Digest {
    pub verdict: Verdict,
    pub findings: Findings,
    pub edits: Vec<EditGroup>,
    /// Left out for equivalent files, which nobody decides on by default.
    pub meaning: Option<String>,
}

/// A file's edits of one variant.
#[derive(Clone, Serialize, Deserialize)]
pub struct EditGroup {
    pub pattern: String,
    pub variant: String,
    pub count: i64,
    pub title: String,
    pub detail: String,
}

pub struct NewDiff {
    pub old_hash: Option<String>,
    pub new_hash: Option<String>,
    pub digest: Digest,
    pub data: Vec<u8>,
}

pub fn pack(diff: &FileDiff) -> Result<Vec<u8>> {
    Ok(zstd::bulk::compress(&serde_json::to_vec(diff)?, 3)?)
}

pub async fn put(db: impl Db<'_>, engine_version: &str, diffs: &[NewDiff]) -> Result<()> {
    let sql = "insert into diffs (old_hash, new_hash, digest, data, engine_version, format)
        select *, $5, $6 from unnest($1::text[], $2::text[], $3::jsonb[], $4::bytea[]) order by 1, 2 on conflict do nothing";
    let (old, new): (Vec<_>, Vec<_>) =
        diffs.iter().map(|diff| (diff.old_hash.as_deref(), diff.new_hash.as_deref())).unzip();
    let (digests, data): (Vec<_>, Vec<_>) = diffs.iter().map(|diff| (Json(&diff.digest), diff.data.as_slice())).unzip();
    query(sql).bind(old).bind(new).bind(digests).bind(data).bind(engine_version).bind(FORMAT).execute(db).await?;
    Ok(())
}

/// The diff that a change was given, whatever the engine would say now.
pub async fn of_change(db: impl Db<'_>, change_id: i64) -> Result<Option<FileDiff>> {
    let sql = "select d.format, d.data from changes c join diffs d on d.id = c.diff_id where c.id = $1";
    let unpack = |(format, data): (i16, Vec<u8>)| match format {
        FORMAT => Ok(serde_json::from_slice(&zstd::decode_all(data.as_slice())?)?),
        _ => Err(Error::internal(format!("a diff has the unknown format {format}"))),
    };
    let stored = query_as(sql).bind(change_id).fetch_optional(db).await?;
    tokio::task::spawn_blocking(move || stored.map(unpack).transpose()).await?
}
