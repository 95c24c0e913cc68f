//! Applies a git patch, or a mailbox of them, to a folder's files in memory.

use super::{FilePair, Input};
use crate::paths::check_relative;
use anyhow::{Context, anyhow, bail, ensure};
use diffy::binary::BinaryPatch;
use diffy::patch_set::{FileOperation, FilePatch, ParseOptions, PatchKind, PatchSet};
use std::collections::BTreeMap;
use std::path::Path;

pub fn pairs(patch: &[u8], folder: &Path) -> anyhow::Result<Vec<FilePair>> {
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    let (text, _, is_lossy) = encoding_rs::UTF_8.decode(patch);
    let mut patch = if is_lossy { patch.to_vec() } else { text.into_owned().into_bytes() };
    // A CR on the first line was put there by a mailer or an editor, and so were the others.
    if patch.split(|&byte| byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r")) {
        patch = with_unix_line_ends(&patch);
    }
    if !patch.ends_with(b"\n") {
        patch.push(b'\n');
    }
    let is_git = patch.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"diff --git "));
    let mut tree = Tree { folder, files: BTreeMap::new() };
    for file in PatchSet::parse_bytes(&patch, if is_git { ParseOptions::gitdiff() } else { ParseOptions::unidiff() }) {
        tree.apply(&file.context("cannot read the patch")?)?;
    }
    ensure!(!tree.files.is_empty(), "the patch changes no file");
    Ok(tree.files.into_values().filter(|pair| !(pair.old.is_missing() && pair.new.is_missing())).collect())
}

fn with_unix_line_ends(bytes: &[u8]) -> Vec<u8> {
    let lines = bytes.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    lines.collect::<Vec<_>>().join(&b'\n')
}

/// The files that the patches so far have touched, by their current path.
struct Tree<'a> {
    folder: &'a Path,
    files: BTreeMap<String, FilePair>,
}

impl Tree<'_> {
    fn apply(&mut self, file: &FilePatch<[u8]>) -> anyhow::Result<()> {
        let operation = file.operation();
        let has_prefix = !operation.is_rename() && !operation.is_copy();
        let name = |path: &[u8]| {
            let path = String::from_utf8_lossy(path);
            let path = path.strip_prefix("a/").or(path.strip_prefix("b/")).filter(|_| has_prefix).unwrap_or(&path);
            check_relative(path).map(|()| path.to_owned()).map_err(|cause| anyhow!("in the patch, {cause}"))
        };
        let (from, to) = match operation {
            FileOperation::Create(path) => (None, Some(name(path)?)),
            FileOperation::Delete(path) => (Some(name(path)?), None),
            FileOperation::Modify { original: from, modified: to }
            | FileOperation::Rename { from, to }
            | FileOperation::Copy { from, to } => (Some(name(from)?), Some(name(to)?)),
        };
        let path = to.clone().or(from.clone()).unwrap_or_default();
        let source = from.as_ref().map(|from| self.current(from)).transpose()?;
        let before = source.as_ref().and_then(|source| source.new.read().transpose()).transpose()?.unwrap_or_default();
        let after = patched(&before, file.patch()).with_context(|| format!("the patch does not apply to {path}"))?;
        let origin = match source {
            Some(source) if !operation.is_copy() => self.files.remove(&source.path).unwrap_or(source),
            _ => self.files.remove(&path).unwrap_or(FilePair::new(
                path.clone(),
                path.clone(),
                Input::Missing,
                Input::Missing,
            )),
        };
        let new = if to.is_some() { Input::Bytes(after) } else { Input::Missing };
        self.files.insert(path.clone(), FilePair::new(origin.old_path.unwrap_or(origin.path), path, origin.old, new));
        Ok(())
    }

    fn current(&self, path: &str) -> anyhow::Result<FilePair> {
        if let Some(pair) = self.files.get(path) {
            return Ok(pair.clone());
        }
        let file = self.folder.join(path);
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
