use crate::auth::Caller;
use crate::review::uploads;
use crate::server::{App, Error, Result};
use crate::store;
use crate::wire::{Limits, Role, StoredContents};
use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, Path, Request, State};
use axum::response::IntoResponse;
use std::io::Read;

/// The body is read only once the caller is known to be allowed to send that much.
async fn body(request: Request) -> Result<Bytes> {
    Bytes::from_request(request, &())
        .await
        .map_err(|rejection| Error::from_status(rejection.status(), &rejection.body_text()))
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
    Path((name, hash)): Path<(String, String)>,
) -> Result<impl IntoResponse> {
    let bytes =
        store::contents::read(&app.db, caller.project(&app, &name, Role::Viewer).await?.project.id, &hash).await?;
    Ok(super::attachment("application/octet-stream", bytes))
}

/// Upload one file under its SHA-256 (uploader)
#[utoipa::path(put, path = "/projects/{project}/contents/{hash}", params(("project" = String, Path), ("hash" = String, Path)),
    request_body(content_type = "application/octet-stream"), responses((status = OK, body = StoredContents)))]
pub async fn put(
    State(app): State<App>,
    caller: Caller,
    Path((name, hash)): Path<(String, String)>,
    request: Request,
) -> Result<Json<StoredContents>> {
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
) -> Result<Json<StoredContents>> {
    let access = caller.project(&app, &name, Role::Uploader).await?;
    let files = unpack(&body(request).await?)
        .map_err(|error| Error::invalid("invalid_archive", format!("the tar archive is damaged: {error}")))?;
    Ok(Json(StoredContents { stored: uploads::store_contents(&app, &access, files).await? }))
}

fn unpack(archive: &[u8]) -> std::io::Result<Vec<(String, Vec<u8>)>> {
    let (mut archive, mut files) = (tar::Archive::new(archive), Vec::new());
    for entry in archive.entries()? {
        let mut entry = entry?;
        // A sparse entry could unpack to any size.
        if entry.header().entry_type() == tar::EntryType::Regular {
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes)?;
            files.push((String::from_utf8_lossy(&entry.path_bytes()).trim_start_matches("./").to_owned(), bytes));
        }
    }
    Ok(files)
}
