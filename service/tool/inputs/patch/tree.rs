//! A folder's files, as the patches so far have left them.

use crate::paths::{check_relative, path_of};
use crate::tool::inputs::{FilePair, Input};
use anyhow::{Context, anyhow, bail, ensure};
use diffy::binary::BinaryPatch;
use diffy::patch_set::{FileOperation, FilePatch, PatchKind};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// A file's path before a patch and after it. A new file has no first, and a deleted one no second.
pub type Paths = [Option<String>; 2];

/// The paths as the patch has them, with any prefixes.
pub fn paths_of(file: &FilePatch<[u8]>) -> Paths {
    let name = |path: &[u8]| Some(str::from_utf8(path).map_or_else(|_| path.escape_ascii().to_string(), str::to_owned));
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
}

impl<'a> Tree<'a> {
    pub fn new(folder: &'a Path) -> Tree<'a> {
        Tree { folder, files: BTreeMap::new() }
    }

    pub fn into_pairs(self) -> anyhow::Result<Vec<FilePair>> {
        ensure!(!self.files.is_empty(), "the patch changes no file");
        Ok(self.files.into_values().filter(|pair| !(pair.old.is_missing() && pair.new.is_missing())).collect())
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

    pub fn apply(&mut self, file: &FilePatch<[u8]>, [from, to]: Paths) -> anyhow::Result<()> {
        let path = to.clone().or(from.clone()).unwrap_or_default();
        self.locate(&path)?;
        let source = from.as_ref().map(|from| self.current(from)).transpose()?;
        let before = source.as_ref().and_then(|source| source.new.read().transpose()).transpose()?.unwrap_or_default();
        let after = patched(&before, file.patch()).with_context(|| format!("the patch does not apply to {path}"))?;
        let untouched = || FilePair { path: path.clone(), old_path: None, old: Input::Missing, new: Input::Missing };
        let origin = match source {
            Some(source) if !file.operation().is_copy() => self.files.remove(&source.path).unwrap_or(source),
            _ => self.files.remove(&path).unwrap_or_else(untouched),
        };
        let new = if to.is_some() { Input::Bytes(after) } else { Input::Missing };
        self.files.insert(path.clone(), FilePair::new(origin.old_path.unwrap_or(origin.path), path, origin.old, new));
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
        PatchKind::Binary(patch) => patch.apply(before)?,
    })
}

pub fn with_unix_line_ends(bytes: &[u8]) -> Vec<u8> {
    let lines = bytes.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    lines.collect::<Vec<_>>().join(&b'\n')
}
