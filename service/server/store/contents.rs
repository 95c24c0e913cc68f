//! Files and manifests, by their hash.

use super::Db;
use crate::server::model::{Error, Result};
use crate::wire::{ContentHash, Manifest, ProjectId};
use sqlx::{query, query_as, query_scalar};
use std::collections::HashMap;

/// Keeps a query small, however large the run.
const HASHES_PER_QUERY: usize = 10_000;

/// Compressed content. Packing and unpacking take a while, and belong on a blocking thread.
#[derive(Clone)]
pub struct Packed {
    pub hash: ContentHash,
    pub size: i64,
    data: Vec<u8>,
}

impl Packed {
    pub fn new(bytes: &[u8]) -> Result<Packed> {
        Ok(Packed { hash: ContentHash::of(bytes), size: bytes.len() as i64, data: zstd::bulk::compress(bytes, 3)? })
    }

    pub fn manifest(manifest: &Manifest) -> Result<Packed> {
        Packed::new(&serde_json::to_vec(manifest)?)
    }

    pub fn unpack(&self) -> Result<Vec<u8>> {
        self.intact().ok_or_else(|| Error::damaged(&self.hash))
    }

    /// The content, if it is still what its hash says.
    pub fn intact(&self) -> Option<Vec<u8>> {
        zstd::bulk::decompress(&self.data, self.size as usize).ok().filter(|bytes| ContentHash::of(bytes) == self.hash)
    }
}

/// Content that is there already is mended if it is damaged, and locked against removal until the transaction ends.
pub async fn put(db: impl Db<'_>, project_id: ProjectId, contents: &[Packed]) -> Result<()> {
    let hashes: Vec<&str> = contents.iter().map(|content| content.hash.as_str()).collect();
    let sizes: Vec<i64> = contents.iter().map(|content| content.size).collect();
    let data: Vec<&[u8]> = contents.iter().map(|content| content.data.as_slice()).collect();
    // Rows go in by hash, so that two uploads of the same files cannot deadlock.
    let insert = query!(
        "with stored as (
            insert into contents select distinct on (1) * from unnest($2::text[], $3::bigint[], $4::bytea[]) order by 1
            on conflict (hash) do update set size = excluded.size, data = excluded.data
                where (contents.size, contents.data) <> (excluded.size, excluded.data) returning 1)
        insert into project_contents select distinct $1::bigint, hash from unnest($2::text[]) hash where (select count(*) from stored) >= 0
        order by hash on conflict (project_id, hash) do update set stored_at = now()",
        project_id.0, hashes as _, &sizes, data as _,
    );
    insert.execute(db).await?;
    Ok(())
}

fn texts<'a>(hashes: &[&'a ContentHash]) -> Vec<&'a str> {
    hashes.iter().map(|hash| hash.as_str()).collect()
}

/// Those of `hashes` that the project has not uploaded, whatever other projects have.
pub async fn missing(
    db: &mut sqlx::PgConnection,
    project_id: ProjectId,
    hashes: &[&ContentHash],
) -> Result<Vec<ContentHash>> {
    let mut missing = Vec::new();
    for some in hashes.chunks(HASHES_PER_QUERY) {
        let lacking = query_scalar!(
            r#"select wanted as "hash!: ContentHash" from unnest($2::text[]) wanted
            except select hash from project_contents where project_id = $1 and hash = any($2) order by 1"#,
            project_id.0,
            texts(some) as _,
        );
        missing.extend(lacking.fetch_all(&mut *db).await?);
    }
    Ok(missing)
}

pub async fn get_many(
    db: impl Db<'_>,
    project_id: ProjectId,
    hashes: &[&ContentHash],
) -> Result<HashMap<ContentHash, Packed>> {
    let contents = query_as!(
        Packed,
        "select c.hash, c.size, c.data from contents c join project_contents p using (hash) where p.project_id = $1 and hash = any($2)",
        project_id.0,
        texts(hashes) as _,
    );
    Ok(contents.fetch_all(db).await?.into_iter().map(|content| (content.hash.clone(), content)).collect())
}

pub async fn read(db: impl Db<'_>, project_id: ProjectId, hash: &ContentHash) -> Result<Vec<u8>> {
    let content = get_many(db, project_id, &[hash]).await?.remove(hash).ok_or_else(|| Error::not_found("content"))?;
    tokio::task::spawn_blocking(move || content.unpack()).await?
}

pub async fn manifest(db: impl Db<'_>, project_id: ProjectId, hash: &ContentHash) -> Result<Manifest> {
    let json = read(db, project_id, hash).await?;
    Ok(tokio::task::spawn_blocking(move || serde_json::from_slice(&json)).await??)
}

/// The size of each content, in the same order.
pub async fn sizes(db: impl Db<'_>, hashes: &[Option<ContentHash>]) -> Result<Vec<i64>> {
    let sizes = query_scalar!(
        r#"select coalesce(size, 0) as "size!" from unnest($1::text[]) with ordinality w (hash, place)
        left join contents using (hash) order by place"#,
        hashes as _,
    );
    Ok(sizes.fetch_all(db).await?)
}

/// The next few megabytes of all projects' content, by hash.
pub async fn after(db: impl Db<'_>, hash: &ContentHash) -> Result<Vec<Packed>> {
    let contents = query_as!(
        Packed,
        "select hash, size, data from (
            select *, sum(size) over (order by hash) - size as before from contents where hash > $1 order by hash limit 1000) next
        where before < 16 << 20 order by hash",
        hash.as_str(),
    );
    Ok(contents.fetch_all(db).await?)
}

/// The names of the projects that have this content.
pub async fn holders(db: impl Db<'_>, hash: &ContentHash) -> Result<Vec<String>> {
    let names = query_scalar!(
        "select name from project_contents join projects on id = project_id where hash = $1 order by name",
        hash.as_str()
    );
    Ok(names.fetch_all(db).await?)
}
