//! A folder's files, as the patches so far have left them.

use crate::paths::{check_relative, name_from_bytes, path_of};
use crate::tool::inputs::{FilePair, Input};
use anyhow::{Context, anyhow, bail, ensure};
use diffy::binary::BinaryPatch;
use diffy::patch_set::{FileOperation, FilePatch, PatchKind};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

/// A file's path before a patch and after it. A new file has no first, and a deleted one no second.
pub type Paths = [Option<String>; 2];

/// The paths as the patch has them, with any prefixes.
pub fn paths_of(file: &FilePatch<[u8]>) -> Paths {
    let name = |path: &[u8]| Some(name_from_bytes(path));
    match file.operation() {
        FileOperation::Create(path) => [None, name(path)],
        FileOperation::Delete(path) => [name(path), None],
        FileOperation::Modify { original: from, modified: to }
        | FileOperation::Rename { from, to }
        | FileOperation::Copy { from, to } => [name(from), name(to)],
    }
}

pub struct Tree<'a> {
    folder: &'a Path,
    /// Those that have been touched, by their current path.
    files: BTreeMap<String, FilePair>,
    /// What this commit has written over. Its renames and copies start from there, in whatever order it lists them.
    before_commit: HashMap<String, FilePair>,
    renamed_away: HashSet<String>,
    /// The files whose place a renamed one has taken, by their first path.
    displaced: BTreeMap<String, Input>,
}

impl<'a> Tree<'a> {
    pub fn new(folder: &'a Path) -> Tree<'a> {
        let (files, before_commit, renamed_away, displaced) = Default::default();
        Tree { folder, files, before_commit, renamed_away, displaced }
    }

    pub fn start_commit(&mut self) {
        self.before_commit.clear();
    }

    pub fn into_pairs(self) -> anyhow::Result<Vec<FilePair>> {
        ensure!(!self.files.is_empty(), "the patch changes no file");
        let removed =
            self.displaced.into_iter().map(|(path, old)| FilePair { path, old_path: None, old, new: Input::Missing });
        Ok(self
            .files
            .into_values()
            .chain(removed)
            .filter(|pair| !(pair.old.is_missing() && pair.new.is_missing()))
            .collect())
    }

    /// Where a path is in the folder.
    pub fn locate(&self, path: &str) -> anyhow::Result<PathBuf> {
        check_relative(path).map_err(|cause| anyhow!("in the patch, {cause}"))?;
        Ok(self.folder.join(path_of(path)))
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path) || self.locate(path).is_ok_and(|file| file.is_file())
    }

    /// Sets a file whose sides are not to be had from the folder.
    pub fn set(&mut self, path: String, old: Input, new: Input) -> anyhow::Result<()> {
        self.locate(&path)?;
        let old = self.files.remove(&path).map_or(old, |earlier| earlier.old);
        self.files.insert(path.clone(), FilePair { path, old_path: None, old, new });
        Ok(())
    }

    /// Notes a change that the patch mentions and does not hold.
    pub fn set_unknown(&mut self, path: String, reason: String) -> anyhow::Result<()> {
        self.set(path, Input::Missing, Input::Unknown(reason))
    }

    pub fn apply(&mut self, file: &FilePatch<[u8]>, [from, to]: Paths) -> anyhow::Result<()> {
        let (is_rename, is_copy) = (file.operation().is_rename(), file.operation().is_copy());
        let path = to.clone().or(from.clone()).unwrap_or_default();
        self.locate(&path)?;
        let overwritten =
            from.as_ref().filter(|_| is_rename || is_copy).and_then(|from| self.before_commit.get(from)).cloned();
        let source =
            overwritten.clone().map(Ok).or_else(|| from.as_ref().map(|from| self.current(from))).transpose()?;
        let before = source.as_ref().and_then(|source| source.new.read().transpose()).transpose()?.unwrap_or_default();
        let after = patched(&before, file.patch()).with_context(|| format!("the patch does not apply to {path}"))?;

        let first_path = |pair: &FilePair| pair.old_path.clone().unwrap_or(pair.path.clone());
        let was_vacated = self.renamed_away.remove(&path);
        if let Some(occupant) = self.current(&path).ok().filter(|_| !was_vacated) {
            if is_rename {
                self.displaced.insert(first_path(&occupant), occupant.old.clone());
            }
            if !occupant.new.is_missing() {
                self.before_commit.entry(path.clone()).or_insert(occupant);
            }
        }
        let untouched = || FilePair { path: path.clone(), old_path: None, old: Input::Missing, new: Input::Missing };
        let origin = match source.filter(|_| !is_copy) {
            Some(source) if overwritten.is_some() => {
                self.displaced.remove(&first_path(&source));
                source
            }
            Some(source) => {
                self.files.remove(&source.path);
                self.renamed_away.extend(is_rename.then(|| source.path.clone()));
                source
            }
            None => self.files.remove(&path).unwrap_or_else(untouched),
        };
        let new = if to.is_some() { Input::Bytes(after) } else { Input::Missing };
        self.files.insert(path.clone(), FilePair::new(first_path(&origin), path, origin.old, new));
        Ok(())
    }

    fn current(&self, path: &str) -> anyhow::Result<FilePair> {
        if let Some(pair) = self.files.get(path) {
            return Ok(pair.clone());
        }
        let file = self.locate(path)?;
        ensure!(file.is_file(), "the patch changes {path}, which is not in {}", self.folder.display());
        Ok(FilePair::new(path.to_owned(), path.to_owned(), Input::File(file.clone()), Input::File(file)))
    }
}

fn patched(before: &[u8], patch: &PatchKind<[u8]>) -> anyhow::Result<Vec<u8>> {
    Ok(match patch {
        // A checkout may have CRLF where the repository has not.
        PatchKind::Text(patch) => {
            diffy::apply_bytes(before, patch).or_else(|_| diffy::apply_bytes(&with_unix_line_ends(before), patch))?
        }
        PatchKind::Binary(BinaryPatch::Marker) => {
            bail!("it only says that the binary differs; make it with `git diff --binary`")
        }
        PatchKind::Binary(BinaryPatch::Full { forward, .. }) if !super::binary::is_whole(forward.data.data) => {
            bail!("its binary data is damaged or cut short")
        }
        PatchKind::Binary(patch) => patch.apply(before)?,
    })
}

pub fn with_unix_line_ends(bytes: &[u8]) -> Vec<u8> {
    let lines = bytes.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    lines.collect::<Vec<_>>().join(&b'\n')
}
