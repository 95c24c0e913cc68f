//! Finds the shader that an expectation was compiled from.

use super::{FilePair, Input, git};
use crate::common::source_rules::SourceRules;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// A path with its `..` worked out, as git wants it. `None` if it leads above its start.
pub fn resolved(path: &Path) -> Option<String> {
    let mut parts = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => parts.pop().then_some(())?,
            Component::CurDir => {}
            part => parts.push(part),
        }
    }
    Some(parts.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
}

/// Where the files of one side are.
pub enum Tree {
    Folder(PathBuf),
    Commit(String, Box<Mutex<git::Objects>>),
}

impl Tree {
    /// The trees that `git diff` compares for `A..B`, `A...B`, or one revision and the working tree.
    pub fn of_revisions(revisions: &str) -> anyhow::Result<[Tree; 2]> {
        let here = Path::new(".");
        let commit =
            |name: &str| anyhow::Ok(Tree::Commit(name.to_owned(), Box::new(Mutex::new(git::Objects::open(here)?))));
        let listed = git::text(here, &["rev-parse", "--revs-only", "--end-of-options", revisions])?;
        let (old, new): (Vec<&str>, Vec<&str>) = listed.lines().partition(|line| line.starts_with('^'));
        match (old.first(), new.first()) {
            (Some(old), Some(new)) => Ok([commit(&old[1..])?, commit(new)?]),
            _ => Ok([commit(&listed)?, Tree::Folder(git::root(here)?)]),
        }
    }

    fn read(&self, path: &Path) -> anyhow::Result<Option<Vec<u8>>> {
        match (self, resolved(path)) {
            (Tree::Folder(folder), _) if folder.join(path).is_file() => {
                Ok(Input::File(folder.join(path)).read()?.map(Vec::from))
            }
            (Tree::Commit(commit, objects), Some(path)) => {
                objects.lock().unwrap_or_else(PoisonError::into_inner).find(&format!("{commit}:{path}"))
            }
            _ => Ok(None),
        }
    }
}

#[derive(Default)]
pub struct SourceFinder {
    pub rules: SourceRules,
    /// The old tree and the new, if the files are in trees.
    pub trees: Option<[Tree; 2]>,
    /// The folder of expectations in each tree: empty, or ending in a slash.
    pub folder: String,
}

/// A shader's path, and its old and new content.
type Shader = (String, [Option<Vec<u8>>; 2]);

impl SourceFinder {
    pub fn find(&self, pair: &FilePair) -> anyhow::Result<Option<Shader>> {
        let Some([old_tree, new_tree]) = &self.trees else { return Ok(None) };
        let in_tree = |tree: &Tree, path: &str| {
            let mut candidates =
                path.strip_prefix(&self.folder).into_iter().flat_map(|path| self.rules.candidates(path));
            let read = |source: String| {
                let path = Path::new(&self.folder).join(&source);
                Some(tree.read(&path).transpose()?.map(|bytes| (resolved(&path).unwrap_or(source), bytes)))
            };
            candidates.find_map(read).transpose()
        };
        let (old, new) =
            (in_tree(old_tree, pair.old_path.as_ref().unwrap_or(&pair.path))?, in_tree(new_tree, &pair.path)?);
        // A build's folder of outputs has no shaders, and then those beside the expectations are the ones that it compiled.
        let new = new.or_else(|| old.clone().filter(|_| !pair.new.is_missing()));
        let Some(path) = new.as_ref().or(old.as_ref()).map(|(path, _)| path.clone()) else { return Ok(None) };
        Ok(Some((path, [old, new].map(|side| side.map(|(_, bytes)| bytes)))))
    }
}
