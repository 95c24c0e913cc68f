//! Git LFS, which leaves git with a small pointer in place of each file.

use anyhow::{Context, ensure};
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

const POINTER_START: &[u8] = b"version https://git-lfs.github.com/spec/";
const LONGEST_POINTER: usize = 1024;

/// The SHA-256 of the file that these bytes stand for, if they are a pointer.
pub fn pointer(bytes: &[u8]) -> Option<&str> {
    let text =
        str::from_utf8(Some(bytes).filter(|bytes| bytes.len() < LONGEST_POINTER && bytes.starts_with(POINTER_START))?);
    let hash = text.ok()?.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
    (hash.len() == 64 && hash.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some(hash)
}

/// The file that an object in git stands for. `git_folder` is the repository's `.git`.
pub fn resolve(folder: &Path, git_folder: &Path, object: Vec<u8>) -> anyhow::Result<Vec<u8>> {
    let Some(hash) = pointer(&object) else { return Ok(object) };
    // A process for each of thousands of files would take minutes.
    if let Ok(bytes) = std::fs::read(git_folder.join("lfs/objects").join(&hash[..2]).join(&hash[2..4]).join(hash)) {
        return Ok(bytes);
    }
    let mut request = tempfile::tempfile()?;
    request.write_all(&object)?;
    request.rewind()?;
    let mut smudge = Command::new("git");
    smudge.current_dir(folder).args(["lfs", "smudge"]).env_remove("GIT_LFS_SKIP_SMUDGE").stdin(request);
    let output = smudge.output().context("cannot run git")?;
    ensure!(
        output.status.success() && pointer(&output.stdout).is_none(),
        "a file is in Git LFS, and its object {hash:.10} is not here; install git-lfs, and get it with `git lfs fetch --all`"
    );
    Ok(output.stdout)
}
