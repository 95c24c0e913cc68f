//! Applies a patch, or a mailbox of them, to a folder's files in memory.

mod binary;
mod of_git;
mod plain;
mod tree;

use super::FilePair;
use anyhow::ensure;
use std::path::Path;
use tree::{Tree, with_unix_line_ends};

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
    let mut tree = Tree::new(folder);
    match patch.split(|&byte| byte == b'\n').any(of_git::starts_file) {
        true => of_git::apply(&patch, &mut tree)?,
        false => plain::apply(&patch, &mut tree)?,
    }
    tree.into_pairs()
}
