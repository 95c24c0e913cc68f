//! Routes that take and give files by their hashes.

use crate::server::actions::App;
use crate::server::actions::{browse, uploads};
use crate::server::http::refusal::Refusal;
use crate::server::model::Caller;
use crate::server::model::{Error, Result};
use crate::wire::{ContentHash, Limits, Role, StoredContents};
use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, Path, Request, State};
use axum::response::IntoResponse;
use std::io::Read;

/// The body is read only once the caller is known to be allowed to send that much.
async fn body(request: Request) -> std::result::Result<Bytes, Refusal> {
    Bytes::from_request(request, &())
        .await
        .map_err(|rejection| Refusal::from_status(rejection.status(), &rejection.body_text()))
}

/// Read the service's limits (anyone)
#[utoipa::path(get, path = "/limits", security(()), responses((status = OK, body = Limits)))]
pub async fn limits(State(app): State<App>) -> Json<Limits> {
    Json(app.limits)
}

/// Download a file or a manifest
#[utoipa::path(get, path = "/projects/{project}/contents/{hash}", params(("project" = String, Path), ("hash" = String, Path)),
    responses((status = OK, content_type = "application/octet-stream")))]
pub async fn get(
    State(app): State<App>,
    caller: Caller,
    Path((name, hash)): Path<(String, ContentHash)>,
) -> Result<impl IntoResponse> {
    let bytes = browse::content(&app, &caller.project(&app, &name, Role::Viewer).await?, &hash).await?;
    Ok(super::attachment("application/octet-stream", bytes))
}

/// Upload one file under its SHA-256 (uploader)
#[utoipa::path(put, path = "/projects/{project}/contents/{hash}", params(("project" = String, Path), ("hash" = String, Path)),
    request_body(content_type = "application/octet-stream"), responses((status = OK, body = StoredContents)))]
pub async fn put(
    State(app): State<App>,
    caller: Caller,
    Path((name, hash)): Path<(String, ContentHash)>,
    request: Request,
) -> std::result::Result<Json<StoredContents>, Refusal> {
    let access = caller.project(&app, &name, Role::Uploader).await?;
    Ok(Json(StoredContents {
        stored: uploads::store_contents(&app, &access, vec![(hash, body(request).await?.into())]).await?,
    }))
}

/// Upload a tar archive of files that are named by their SHA-256 (uploader)
///
/// If some do not have the hash that they claim, the others are still stored.
#[utoipa::path(post, path = "/projects/{project}/contents", params(("project" = String, Path)),
    request_body(content(("application/x-tar"), ("application/octet-stream"))), responses((status = OK, body = StoredContents)))]
pub async fn put_batch(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    request: Request,
) -> std::result::Result<Json<StoredContents>, Refusal> {
    let access = caller.project(&app, &name, Role::Uploader).await?;
    let files = unpack(&body(request).await?)
        .map_err(|error| Error::invalid("invalid_archive", format!("the tar archive is damaged: {error}")))?;
    Ok(Json(StoredContents { stored: uploads::store_contents(&app, &access, files).await? }))
}

fn unpack(archive: &[u8]) -> std::io::Result<Vec<(ContentHash, Vec<u8>)>> {
    let (mut archive, mut files) = (tar::Archive::new(archive), Vec::new());
    for entry in archive.entries()? {
        let mut entry = entry?;
        // A sparse entry could unpack to any size.
        if entry.header().entry_type() == tar::EntryType::Regular {
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes)?;
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            files.push((ContentHash::claimed(name.trim_start_matches("./")), bytes));
        }
    }
    Ok(files)
}
