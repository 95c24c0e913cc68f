//! Patches that git made, whatever its settings.

use super::tree::{Tree, paths_of};
use crate::tool::inputs::{Input, git};
use anyhow::Context;
use diffy::patch_set::{ParseOptions, PatchKind, PatchSet};

const HEADER: &[u8] = b"diff --git ";
/// What stands in place of a diff for a file that is being merged.
const MERGE_HEADERS: [&str; 3] = ["diff --cc ", "diff --combined ", "* Unmerged path "];
const SUBMODULE_HEADER: &str = "Submodule ";
/// The modes of a submodule and of a link. The patch has all of their content, and the folder has no file for them.
const MODES_WITHOUT_FILE: [&[u8]; 2] = [b" 160000", b" 120000"];

fn starts_commit(line: &[u8]) -> bool {
    let id = line.strip_prefix(b"From ").or(line.strip_prefix(b"commit ")).and_then(|rest| rest.get(..40));
    id.is_some_and(|id| id.iter().all(u8::is_ascii_hexdigit))
}

pub fn starts_file(line: &[u8]) -> bool {
    line.starts_with(HEADER)
        || MERGE_HEADERS.iter().chain([&SUBMODULE_HEADER]).any(|header| line.starts_with(header.as_bytes()))
}

pub fn apply(patch: &[u8], tree: &mut Tree) -> anyhow::Result<()> {
    let lines: Vec<&[u8]> = patch.split_inclusive(|&byte| byte == b'\n').collect();
    // A mail's message is not indented, and may say anything.
    let mut is_in_message = false;
    for section in lines.chunk_by(|_, next| !starts_file(next) && !starts_commit(next)) {
        let first = String::from_utf8_lossy(section[0].trim_ascii_end());
        if starts_commit(section[0]) {
            tree.start_commit();
            is_in_message = first.starts_with("From ");
        } else if section[0].starts_with(HEADER) {
            is_in_message = false;
            apply_section(section, tree)?;
        } else if let Some(path) =
            MERGE_HEADERS.iter().find_map(|header| first.strip_prefix(header)).filter(|_| !is_in_message)
        {
            tree.set_unknown(path.to_owned(), format!("the patch has {path} as a merge; make it against one parent"))?;
        } else if let Some(summary) = first.strip_prefix(SUBMODULE_HEADER).filter(|_| !is_in_message) {
            add_submodule(summary, tree)?;
        }
        is_in_message &= !section.contains(&&b"---\n"[..]);
    }
    Ok(())
}

/// `lines` are one file's.
fn apply_section(lines: &[&[u8]], tree: &mut Tree) -> anyhow::Result<()> {
    // Any pair of prefixes makes the two names differ.
    let names = lines[0][HEADER.len()..].trim_ascii_end();
    let has_prefix = names[..names.len() / 2] != names[names.len().div_ceil(2)..];
    let is_heading = |line: &&&[u8]| !line.starts_with(b"@@") && !line.trim_ascii().is_empty();
    let has_mode = |line: &&[u8]| MODES_WITHOUT_FILE.iter().any(|mode| line.trim_ascii_end().ends_with(mode));
    let names_mode =
        |line: &&&[u8]| [&b"index "[..], b"new file ", b"deleted file "].iter().any(|it| line.starts_with(it));
    let is_without_file = lines.iter().take_while(is_heading).filter(names_mode).any(has_mode);

    for file in PatchSet::parse_bytes(&lines.concat(), ParseOptions::gitdiff()) {
        let file = file.context("cannot read the patch")?;
        let has_prefix = has_prefix && !file.operation().is_rename() && !file.operation().is_copy();
        let bare =
            |path: String| path.split_once('/').filter(|_| has_prefix).map_or(&*path, |(_, rest)| rest).to_owned();
        let paths = paths_of(&file).map(|path| path.map(bare));
        match (file.patch(), paths) {
            (PatchKind::Text(text), [from, to]) if is_without_file => {
                let (mut old, mut new) = (Vec::new(), Vec::new());
                for line in text.hunks().iter().flat_map(|hunk| hunk.lines()) {
                    match line {
                        diffy::Line::Delete(text) => old.extend(*text),
                        diffy::Line::Insert(text) => new.extend(*text),
                        diffy::Line::Context(_) => {}
                    }
                }
                let side =
                    |path: &Option<String>, bytes| if path.is_some() { Input::Bytes(bytes) } else { Input::Missing };
                let (old, new) = (side(&from, old), side(&to, new));
                tree.set(to.or(from).unwrap_or_default(), old, new)?;
            }
            (_, paths) => tree.apply(&file, paths)?,
        }
    }
    Ok(())
}

/// With `diff.submodule`, git writes `Submodule path 1a2b3c4..5d6e7f8:` in place of a diff.
fn add_submodule(summary: &str, tree: &mut Tree) -> anyhow::Result<()> {
    let is_commit = |word: &str| word.len() >= 4 && word.bytes().all(|digit| digit.is_ascii_hexdigit());
    let side = |commit: &str| if commit.trim_matches('0').is_empty() { Input::Missing } else { git::submodule(commit) };
    let summary = summary.trim_end_matches(':');
    let without_remark =
        summary.strip_suffix(')').and_then(|text| text.rsplit_once(" (")).map_or(summary, |(start, _)| start);
    let Some((path, commits)) = without_remark.rsplit_once(' ') else { return Ok(()) };
    match commits.split_once("...").or(commits.split_once("..")) {
        Some((old, new)) if is_commit(old) && is_commit(new) => tree.set(path.to_owned(), side(old), side(new)),
        _ => Ok(()),
    }
}
