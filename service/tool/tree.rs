//! Writes files into a folder. Each update is made whole or is refused, and what it replaces is copied first.

use super::copies::Copies;
use super::staging;
use crate::paths::{check_relative, name_of, path_of};
use crate::wire::ContentHash;
use anyhow::{Context, anyhow, bail, ensure};
use rayon::prelude::*;
use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Component, Path};

/// Why a file with someone's edit is refused.
pub const EDITED: &str = "it is neither the baseline nor the output";

/// A file to write, rename or delete.
pub struct Update {
    pub path: String,
    /// The name that it has until then, if that is another.
    pub old_path: Option<String>,
    /// What may be overwritten or deleted. Anything else is someone's edit.
    pub old_hash: Option<ContentHash>,
    pub new_hash: Option<ContentHash>,
}

/// Paths, by what happened to them.
#[derive(Default, serde::Serialize)]
pub struct Written {
    pub written: Vec<String>,
    pub deleted: Vec<String>,
    /// They already were as wanted.
    pub unchanged: Vec<String>,
    pub refused: Vec<Refusal>,
}

#[derive(serde::Serialize)]
pub struct Refusal {
    pub path: String,
    pub reason: String,
}

/// What is left of an update after all that needs no deletion.
struct Rest<'a> {
    path: &'a str,
    is_written: bool,
    to_delete: Option<&'a str>,
    /// New content that has to wait for the files that are in its way to go.
    waiting: Option<(Vec<u8>, Vec<String>)>,
}

/// `content` gives an update's new bytes. An update that is refused does not hold up the others.
pub fn write(
    folder: &Path,
    updates: &[Update],
    copies: &Copies,
    content: impl Fn(&Update, &ContentHash) -> anyhow::Result<Vec<u8>> + Sync,
) -> Written {
    staging::uninterrupted(|| write_all(folder, updates, copies, content))
}

fn write_all(
    folder: &Path,
    updates: &[Update],
    copies: &Copies,
    content: impl Fn(&Update, &ContentHash) -> anyhow::Result<Vec<u8>> + Sync,
) -> Written {
    let (mut done, mut rests) = (Written::default(), Vec::new());
    let begun: Vec<_> = updates.par_iter().map(|update| begin(folder, update, copies, &content)).collect();
    for (update, outcome) in updates.iter().zip(begun) {
        match outcome {
            Ok(Rest { is_written: false, to_delete: None, waiting: None, path }) => done.unchanged.push(path.into()),
            Ok(rest) => rests.push(rest),
            Err(error) => done.refuse(&update.path, &error),
        }
    }
    while refuse_blocked(&mut rests, &mut done) {}

    done.written.extend(rests.iter().filter(|rest| rest.is_written).map(|rest| rest.path.to_owned()));
    for path in rests.iter().filter_map(|rest| rest.to_delete) {
        match delete(folder, path, copies) {
            Ok(()) => done.deleted.push(path.to_owned()),
            Err(error) => done.refuse(path, &error),
        }
    }
    for (path, (bytes, _)) in rests.into_iter().filter_map(|rest| Some((rest.path, rest.waiting?))) {
        match put(folder, path, &bytes, copies) {
            Ok(()) => done.written.push(path.to_owned()),
            Err(error) => done.refuse(path, &error),
        }
    }
    done
}

impl Written {
    pub fn refused_paths(&self) -> HashSet<&str> {
        self.refused.iter().map(|refusal| refusal.path.as_str()).collect()
    }

    pub fn refuse(&mut self, path: &str, error: &anyhow::Error) {
        self.refused.push(Refusal { path: path.to_owned(), reason: format!("{error:#}") });
    }
}

fn begin<'a>(
    folder: &Path,
    update: &'a Update,
    copies: &Copies,
    content: impl Fn(&Update, &ContentHash) -> anyhow::Result<Vec<u8>>,
) -> anyhow::Result<Rest<'a>> {
    ensure!(!staging::is_stopping(), "the command was stopped");
    let (path, present) = (update.path.as_str(), hash_at(folder, &update.path)?);
    let is_one_of =
        |hash: &Option<ContentHash>, known: &[&Option<ContentHash>]| hash.is_none() || known.contains(&hash);
    let to_delete = match &update.old_path {
        // Half a rename would leave both files or neither, so someone's edit to either holds up both.
        Some(old_path) => {
            let source = hash_at(folder, old_path)?;
            ensure!(
                is_one_of(&source, &[&update.old_hash]) && is_one_of(&present, &[&update.new_hash]),
                "it is renamed from {old_path}, and one of the two is neither the baseline nor the output"
            );
            source.map(|_| old_path.as_str())
        }
        None => {
            ensure!(is_one_of(&present, &[&update.old_hash, &update.new_hash]), EDITED);
            (present.is_some() && update.new_hash.is_none()).then_some(path)
        }
    };
    let mut rest = Rest { path, is_written: false, to_delete, waiting: None };
    let Some(hash) = update.new_hash.as_ref().filter(|_| present != update.new_hash) else { return Ok(rest) };
    let (file, bytes) = (folder.join(path_of(path)), content(update, hash)?);
    ensure!(ContentHash::of(&bytes) == *hash, "its output has changed since it was compared");
    match files_in_the_way(folder, &file)? {
        Some(obstacles) => rest.waiting = Some((bytes, obstacles)),
        None => rest.is_written = put(folder, path, &bytes, copies).map(|()| true)?,
    }
    Ok(rest)
}

/// Refuses the updates that wait for a file that stays, and says whether there were any. Their own old names then stay too.
fn refuse_blocked(rests: &mut Vec<Rest>, done: &mut Written) -> bool {
    let (going, count): (HashSet<&str>, usize) =
        (rests.iter().filter_map(|rest| rest.to_delete).collect(), rests.len());
    rests.retain(|rest| {
        let mut obstacles = rest.waiting.iter().flat_map(|(_, obstacles)| obstacles);
        let staying = obstacles.find(|path| !going.contains(path.as_str()));
        staying.inspect(|path| done.refuse(rest.path, &anyhow!("{path} is in its way, and is not removed"))).is_none()
    });
    rests.len() < count
}

/// The hash of the file at `path` in `folder`, if a file is there. No part of the path may be a link.
pub fn hash_at(folder: &Path, path: &str) -> anyhow::Result<Option<ContentHash>> {
    check_relative(path).map_err(|cause| anyhow!(cause))?;
    let mut file = folder.to_owned();
    for part in path_of(path).components() {
        ensure!(matches!(part, Component::Normal(_)), "its path leads out of the folder");
        file.push(part);
        match file.symlink_metadata() {
            Ok(about) if about.is_symlink() => {
                bail!("{} is a link, which could lead out of the folder", file.display())
            }
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            Err(error) => return Err(error.into()),
            Ok(_) => {}
        }
    }
    if file.is_dir() {
        return Ok(None);
    }
    ensure!(file.is_file(), "it is not a plain file");
    Ok(Some(ContentHash::of(&std::fs::read(&file)?)))
}

/// The file that has the place of one of its folders, or the files of the folder that has its own. `None` if it is free.
fn files_in_the_way(folder: &Path, file: &Path) -> anyhow::Result<Option<Vec<String>>> {
    let name = |path: &Path| anyhow::Ok(name_of(path.strip_prefix(folder)?));
    if let Some(parent) = parents(folder, file).find(|parent| parent.is_file()) {
        return Ok(Some(vec![name(parent)?]));
    }
    if !file.is_dir() {
        return Ok(None);
    }
    let entries: Vec<walkdir::DirEntry> = walkdir::WalkDir::new(file).into_iter().collect::<Result<_, _>>()?;
    entries.iter().filter(|entry| !entry.file_type().is_dir()).map(|entry| name(entry.path()).map(Some)).collect()
}

/// The folders between `file` and `folder`, nearest first.
fn parents<'a>(folder: &'a Path, file: &'a Path) -> impl Iterator<Item = &'a Path> {
    file.ancestors().skip(1).take_while(move |parent| *parent != folder)
}

fn delete(folder: &Path, path: &str, copies: &Copies) -> anyhow::Result<()> {
    copies.keep_file(folder, path, None)?;
    let file = folder.join(path_of(path));
    std::fs::remove_file(&file).context("cannot delete it")?;
    parents(folder, &file).take_while(|parent| std::fs::remove_dir(parent).is_ok()).for_each(drop);
    Ok(())
}

fn put(folder: &Path, path: &str, bytes: &[u8], copies: &Copies) -> anyhow::Result<()> {
    let file = folder.join(path_of(path));
    // Empty folders may have its place.
    for entry in walkdir::WalkDir::new(&file).contents_first(true).into_iter().flatten() {
        let _ = std::fs::remove_dir(entry.path());
    }
    let scratch = copies.keep_file(folder, path, Some(ContentHash::of(bytes)))?;
    staging::replace(&file, bytes, &scratch).context("cannot write it")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tool::inputs::folders;
    use std::collections::BTreeMap;

    type Files = BTreeMap<String, Vec<u8>>;

    /// Every tree of these names, in which a file and a folder can take each other's place.
    fn trees(content: &str) -> Vec<Files> {
        let shapes: [&[&str]; 5] = [&[], &["a"], &["a/a"], &["a/a", "a/b"], &["a/a/a", "a/b"]];
        let others: [&[&str]; 3] = [&[], &["c:d"], &[r"e\xe9"]];
        let file = |path: &&str| ((*path).to_owned(), format!("{content} {path}").into_bytes());
        shapes.iter().flat_map(|shape| others.map(|other| shape.iter().chain(other).map(file).collect())).collect()
    }

    fn updates(old: &Files, new: &Files, renames: bool) -> Vec<Update> {
        let hash = |files: &Files, path: &String| files.get(path).map(|bytes| ContentHash::of(bytes));
        let mut removed = old.keys().filter(|path| !new.contains_key(*path));
        let update = |path: &String| {
            let old_path = (renames && !old.contains_key(path)).then(|| removed.next().cloned()).flatten();
            Update {
                path: path.clone(),
                old_hash: hash(old, old_path.as_ref().unwrap_or(path)),
                old_path,
                new_hash: hash(new, path),
            }
        };
        let mut updates = Vec::from_iter(new.keys().map(update));
        updates.extend(removed.map(|path| Update {
            path: path.clone(),
            old_path: None,
            old_hash: hash(old, path),
            new_hash: None,
        }));
        updates
    }

    fn outcome(old: &Files, new: &Files, updates: &[Update], failing: Option<&String>) -> (Written, Files) {
        let folder = tempfile::tempdir().unwrap();
        let store = tempfile::tempdir().unwrap();
        for (path, bytes) in old {
            staging::replace(&folder.path().join(path_of(path)), bytes, store.path()).unwrap();
        }
        let done = write(folder.path(), updates, &Copies::in_store(store.path().to_owned(), "test"), |update, _| {
            ensure!(Some(&update.path) != failing, "no content");
            Ok(new[&update.path].clone())
        });
        let files = folders::list(folder.path()).unwrap().into_iter();
        (done, files.map(|(path, file)| (path, std::fs::read(file).unwrap())).collect())
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_tree_ends_equal_to_the_outputs_or_nothing_is_lost() {
        for (old, new) in trees("old").iter().flat_map(|old| trees("new").into_iter().map(move |new| (old, new))) {
            for updates in [false, true].map(|renames| updates(old, &new, renames)) {
                let (done, files) = outcome(old, &new, &updates, None);
                assert!(done.refused.is_empty() && files == new, "{old:?} to {new:?} gave {files:?}");

                for failing in new.keys() {
                    let (done, files) = outcome(old, &new, &updates, Some(failing));
                    assert!(done.refused.iter().any(|refusal| refusal.path == *failing));
                    assert!(files.keys().all(|path| old.contains_key(path) || new.contains_key(path)), "{files:?}");
                    for update in updates.iter().filter(|update| update.new_hash.is_some()) {
                        let source = update.old_path.as_ref().unwrap_or(&update.path);
                        let is_made = files.get(&update.path) == new.get(&update.path);
                        assert!(is_made || files.get(source) == old.get(source), "{old:?} to {new:?} gave {files:?}");
                    }
                }
            }
        }
    }
}
