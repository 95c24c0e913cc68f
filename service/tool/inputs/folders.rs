//! Files and folders named on the command line.

use super::selection::Selection;
use super::{FilePair, Input};
use crate::paths;
use anyhow::{Context, bail};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Files by their relative path, with `/` between the parts.
pub type Listing = BTreeMap<String, PathBuf>;

/// Every file below `root`. Links are followed and `.git` is not.
pub fn list(root: &Path) -> anyhow::Result<Listing> {
    if !std::fs::metadata(root).with_context(|| format!("cannot read {}", root.display()))?.is_dir() {
        bail!("{} is not a folder", root.display());
    }
    let mut files = BTreeMap::new();
    for entry in
        walkdir::WalkDir::new(root).follow_links(true).into_iter().filter_entry(|entry| entry.file_name() != ".git")
    {
        let path = match entry {
            Ok(entry) if entry.file_type().is_file() => entry.into_path(),
            Ok(_) => continue,
            // A broken link fails when it is read, and alone.
            Err(error) => match error.path().filter(|path| path.is_symlink()) {
                Some(path) => path.to_owned(),
                None => return Err(error).with_context(|| format!("cannot read {}", root.display())),
            },
        };
        if let Some(other) = files.insert(paths::name_of(path.strip_prefix(root)?), path) {
            bail!("{} cannot be told from a file whose name is not UTF-8; rename one", other.display());
        }
    }
    Ok(files)
}

/// A stranger's link could lead to the secrets of the job that follows it.
pub fn refuse_links(root: &Path) -> anyhow::Result<()> {
    match walkdir::WalkDir::new(root).into_iter().flatten().find(walkdir::DirEntry::path_is_symlink) {
        Some(link) => bail!("{} is a link, which a fork's outputs may not have", link.path().display()),
        None => Ok(()),
    }
}

pub fn pairs_in(old: &Path, new: &Path, selection: &Selection) -> anyhow::Result<Vec<FilePair>> {
    Ok(pairs_among(&list_both(old, new)?, selection))
}

/// The files of two folders. Where one folder is inside the other, its files are its own.
pub fn list_both(old: &Path, new: &Path) -> anyhow::Result<[Listing; 2]> {
    let own_files = |folder: &Path, other: &Path| {
        let mut files = list(folder)?;
        if let (Ok(folder), Ok(other)) = (folder.canonicalize(), other.canonicalize())
            && let Ok(inner) = other.strip_prefix(folder)
        {
            let inner = paths::name_of(inner) + "/";
            files.retain(|path, _| !path.starts_with(&inner));
        }
        anyhow::Ok(files)
    };
    let (old_files, new_files) = rayon::join(|| own_files(old, new), || own_files(new, old));
    Ok([old_files?, new_files?])
}

/// Pairs the selected files of two folders by path.
pub fn pairs_among(listings: &[Listing; 2], selection: &Selection) -> Vec<FilePair> {
    let [old, new] = listings.each_ref().map(|files| files.iter().map(|(path, file)| (path.clone(), file)));
    let mut sides: BTreeMap<String, (Input, Input)> =
        selection.expectations(old).map(|(path, file)| (path, (Input::File(file.clone()), Input::Missing))).collect();
    for (path, file) in selection.outputs(new) {
        sides.entry(path).or_insert((Input::Missing, Input::Missing)).1 = Input::File(file.clone());
    }
    sides.retain(|_, (_, new)| !(selection.partial && new.is_missing()));
    sides.into_iter().map(|(path, (old, new))| FilePair { path, old_path: None, old, new }).collect()
}

/// A file and a folder compare the file with its namesake, as `diff` does.
pub fn pair_of_files(old: &Path, new: &Path) -> anyhow::Result<FilePair> {
    if old == Path::new("-") && new == old {
        bail!("only one side can be standard input");
    }
    let inside = |path: &Path, other: &Path| match other.file_name() {
        Some(name) if path.is_dir() && other.exists() => path.join(name),
        _ => path.to_owned(),
    };
    let (old, new) = (inside(old, new), inside(new, old));
    let (old_input, new_input) = match old.is_dir() {
        // The folder is not what is wrong, so the other side's error goes first.
        true => (Input::named(&new).and(Input::named(&old))?, Input::Missing),
        false => (Input::named(&old)?, Input::named(&new)?),
    };
    let path = if new_input.is_missing() { &old } else { &new };
    let old_path = if old_input.is_missing() { path } else { &old };
    Ok(FilePair::new(old_path.display().to_string(), path.display().to_string(), old_input, new_input))
}
