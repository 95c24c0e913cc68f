//! The files that an unfinished review has written. They come back into it when it is resumed, so that a decision that is
//! undone or turned round restores them too.

use super::changes::ChangedFile;
use super::destination::{Destination, plain_entries};
use crate::paths::path_of;
use crate::tool::inputs::{FilePair, Input};
use crate::tool::{staging, tree};
use crate::wire::ContentHash;
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::path::Path;

const LIST: &str = "list.json";

#[derive(Serialize, Deserialize)]
struct WrittenFile {
    path: String,
    /// The old content is kept beside the list, under its hash.
    hashes: [Option<ContentHash>; 2],
    /// What git's index had.
    entry: Option<String>,
}

pub(super) fn save<'a>(
    folder: &Path,
    files: impl Iterator<Item = &'a ChangedFile>,
    destination: &Destination,
) -> anyhow::Result<()> {
    let mut list = Vec::new();
    for file in files {
        let copy = file.hashes[0].as_ref().map(|hash| folder.join(hash.as_str())).filter(|copy| !copy.exists());
        if let Some(copy) = copy {
            staging::replace(&copy, &file.pair.old.read()?.unwrap_or_default(), folder)?;
        }
        let entry = match destination {
            Destination::Index { entries, .. } => entries.get(file.path()).cloned(),
            Destination::Folder { .. } => None,
        };
        list.push(WrittenFile { path: file.path().to_owned(), hashes: file.hashes.clone(), entry });
    }
    Ok(staging::replace(&folder.join(LIST), &serde_json::to_vec(&list)?, folder)?)
}

/// Gives the files that are still as they were written their old side again, and returns their paths.
pub(super) fn bring_back(
    folder: &Path,
    pairs: &mut Vec<FilePair>,
    destination: &mut Destination,
) -> anyhow::Result<HashSet<String>> {
    let Ok(list) = std::fs::read(folder.join(LIST)) else { return Ok(HashSet::new()) };
    let places: HashMap<String, usize> = pairs.iter().map(|pair| pair.path.clone()).zip(0..).collect();
    let staged: HashSet<String> = match destination {
        Destination::Index { scope, .. } => {
            plain_entries(&["--cached"], scope)?.into_iter().map(|it| it.path).collect()
        }
        Destination::Folder { .. } => HashSet::new(),
    };
    let mut paths = HashSet::new();
    for WrittenFile { path, hashes: [old, new], entry } in serde_json::from_slice::<Vec<_>>(&list)? {
        let is_as_written = |input: &Input| input.read().is_ok_and(|bytes| bytes.map(|it| ContentHash::of(&it)) == new);
        let old = old.map_or(Input::Missing, |hash| Input::File(folder.join(hash.as_str())));
        match (&mut *destination, places.get(&path).map(|&viewpoint| &mut pairs[viewpoint])) {
            (Destination::Folder { .. }, Some(pair)) if is_as_written(&pair.old) && is_as_written(&pair.new) => {
                pair.old = old
            }
            (Destination::Folder { .. }, None) if new.is_none() => {
                pairs.push(FilePair { path: path.clone(), old_path: None, old, new: Input::Missing })
            }
            (Destination::Index { root, entries, .. }, None)
                if staged.contains(&path) && tree::hash_at(root, &path).is_ok_and(|present| present == new) =>
            {
                entries.extend(entry.map(|entry| (path.clone(), entry)));
                let new = if new.is_some() { Input::File(root.join(path_of(&path))) } else { Input::Missing };
                pairs.push(FilePair { path: path.clone(), old_path: None, old, new });
            }
            _ => continue,
        }
        paths.insert(path);
    }
    Ok(paths)
}
