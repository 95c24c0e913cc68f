//! What one command has written, on disk. It is a folder with a log, and the earlier files under their own paths.

use crate::tool::inputs::git;
use crate::wire::ContentHash;
use anyhow::Context;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

pub const LOG: &str = "log.jsonl";
pub const FILES: &str = "files";
/// How the name of a record ends once there is nothing in it to undo. Its copies stay.
pub const SPENT: &str = ".spent";

/// A line of the log. A file's is written after its copy and before the change.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    File {
        folder: String,
        path: String,
        before: Option<ContentHash>,
        after: Option<ContentHash>,
    },
    /// What git's index had for a path, as `mode ID`.
    Staged {
        root: String,
        path: String,
        before: Option<String>,
    },
    /// What the command left there.
    Left {
        path: String,
        entry: Option<String>,
    },
}

/// A kill may have cut the last line short, and then its change was not made.
pub fn steps(record: &Path) -> anyhow::Result<Vec<Step>> {
    let log = std::fs::read(record.join(LOG)).with_context(|| format!("cannot read {}", record.display()))?;
    Ok(log.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
}

/// Where the records of the commands that run in this checkout are, or outside one, in this folder.
pub fn store() -> anyhow::Result<PathBuf> {
    match git::text(Path::new("."), &["rev-parse", "--absolute-git-dir"]) {
        Ok(git_folder) => Ok(Path::new(&git_folder).join("spirv-review/copies")),
        Err(_) => {
            let here = ContentHash::of(std::env::current_dir()?.canonicalize()?.as_os_str().as_encoded_bytes());
            Ok(state_folder()?.join(format!("spirv-review/copies/{:.16}", here.as_str())))
        }
    }
}

/// Where programs keep what they know of a user's work.
pub fn state_folder() -> anyhow::Result<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let in_home = || Some(std::env::home_dir()?.join(".local/state"));
    variable("XDG_STATE_HOME")
        .or(variable("LOCALAPPDATA"))
        .or_else(in_home)
        .context("there is no home folder; set XDG_STATE_HOME")
}

/// The oldest first, as each name starts with its time.
pub fn all_in(store: &Path) -> Vec<PathBuf> {
    let mut records =
        Vec::from_iter(std::fs::read_dir(store).into_iter().flatten().flatten().map(|entry| entry.path()));
    records.sort();
    records
}
