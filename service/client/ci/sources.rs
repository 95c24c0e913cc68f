//! Gathers the shaders that a run's files were compiled from.

use crate::common::source_rules::SourceRules;
use crate::tool::inputs::sources::resolved;
use crate::tool::inputs::{Input, git};
use std::collections::BTreeMap;
use std::path::Path;

type Files = BTreeMap<String, Input>;

/// The shader of each path that has one, from the first of the folders that has it.
pub fn in_folders<'a>(rules: &SourceRules, paths: impl Iterator<Item = &'a String>, folders: &[&Path]) -> Files {
    let in_a_folder = |source: String| {
        let file = folders.iter().map(|folder| folder.join(&source)).find(|file| file.is_file())?;
        Some((source, Input::File(file)))
    };
    paths.filter_map(|path| rules.candidates(path).find_map(in_a_folder)).collect()
}

/// The same from a commit, in which `folder` is the path of the expectations.
pub fn in_git<'a>(
    rules: &SourceRules,
    paths: impl Iterator<Item = &'a String>,
    root: &Path,
    commit: &str,
    folder: &str,
) -> anyhow::Result<Files> {
    let (mut objects, mut files) = (git::Objects::open(root)?, Files::new());
    for path in paths {
        for source in rules.candidates(path) {
            let Some(inside) = resolved(&Path::new(folder).join(&source)) else { continue };
            if let Some(bytes) = objects.find(&format!("{commit}:{inside}"))? {
                files.insert(source, Input::Bytes(bytes));
                break;
            }
        }
    }
    Ok(files)
}
