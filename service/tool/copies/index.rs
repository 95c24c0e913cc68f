//! Reads and sets entries of git's index. An entry is a mode and an object's ID.

use crate::paths::path_of;
use crate::tool::inputs::git;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

pub fn entries(root: &Path) -> anyhow::Result<HashMap<String, String>> {
    let listing = git::run(root, ["ls-files", "-z", "--stage"])?;
    let entry = |line: String| line.split_once(" 0\t").map(|(entry, path)| (path.to_owned(), entry.to_owned()));
    Ok(git::names_in(&listing).filter_map(entry).collect())
}

/// `None` takes a path out of the index.
pub fn set(root: &Path, entries: &[(&str, Option<&str>)]) -> anyhow::Result<()> {
    let removed = entries.iter().filter(|(_, entry)| entry.is_none()).map(|(path, _)| path_of(path));
    git::feed(root, &["update-index", "--force-remove", "-z", "--stdin"], removed)?;
    let record = |&(path, entry): &(&str, Option<&str>)| {
        Some(OsString::from_iter([format!("{}\t", entry?).into(), path_of(path).into_os_string()]))
    };
    git::feed(root, &["update-index", "-z", "--index-info"], entries.iter().filter_map(record))
}
