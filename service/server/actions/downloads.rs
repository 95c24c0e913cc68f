//! A run's accepted files, as an archive or a patch. Both are streamed, a batch of files at a time.

use super::diffs;
use crate::common::report::git_patch;
use crate::paths::check_relative;
use crate::server::actions::App;
use crate::server::model::{Error, Result};
use crate::server::model::{changes::Sides, selection};
use crate::server::store;
use crate::wire::Run;
use futures_util::{Stream, StreamExt, stream};

/// The end of a tar archive.
const TRAILER: [u8; 1024] = [0; 1024];

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Tar,
    Patch,
}

/// The same changes that `apply` writes, with their paths inside `folder`.
pub async fn accepted(
    app: App,
    run: &Run,
    form: Form,
    folder: Option<&str>,
) -> Result<impl Stream<Item = Result<Vec<u8>>> + use<>> {
    selection::require_processed(run)?;
    if run.validating || run.is_about_to_pass() {
        return Err(Error::conflict("run_not_ready", "the run is still being validated; wait with ?until=validated"));
    }
    let mut changes = store::baselines::accepted(&app.db, run.id, false).await?;
    if let Some(folder) = folder.map(|folder| folder.trim_end_matches('/')).filter(|folder| !folder.is_empty()) {
        check_relative(folder).map_err(|cause| Error::invalid("invalid_path", cause))?;
        let paths = changes.iter_mut().flat_map(|change| [&mut change.path].into_iter().chain(&mut change.old_path));
        paths.for_each(|path| *path = format!("{folder}/{path}"));
    }
    let (batches, project_id) = (diffs::batches_of(&app, changes).await?, run.project_id);
    let write = move |change: &Sides, old: Option<&[u8]>, new: Option<&[u8]>| match (form, new) {
        (Form::Patch, _) => {
            Ok(git_patch::file(change.old_path.as_ref().unwrap_or(&change.path), &change.path, old, new))
        }
        (Form::Tar, Some(bytes)) => Ok(tar_entry(&change.path, bytes)?),
        (Form::Tar, None) => Ok(Vec::new()),
    };
    let chunks = stream::iter(batches).then(move |batch| {
        let app = app.clone();
        async move {
            let files = diffs::for_each(&app, project_id, batch, write).await?;
            Ok::<_, Error>(files.into_iter().map(|(_, bytes)| bytes).collect::<Result<Vec<_>>>()?.concat())
        }
    });
    Ok(chunks.chain(stream::iter((form == Form::Tar).then(|| Ok(TRAILER.to_vec())))))
}

fn tar_entry(path: &str, bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    let (mut archive, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(bytes.len() as u64);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(chrono::Utc::now().timestamp() as u64);
    archive.append_data(&mut header, path, bytes)?;
    let mut entry = archive.into_inner()?;
    entry.truncate(entry.len() - TRAILER.len());
    Ok(entry)
}
