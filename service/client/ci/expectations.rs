//! Reads the expectations that git has at a commit, through submodules too. Nothing is checked out.

use super::repository::Repository;
use crate::paths::PathFilter;
use crate::tool::inputs::selection::Selection;
use crate::tool::inputs::{Input, git};
use anyhow::{Context, ensure};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

pub type Files = BTreeMap<String, Input>;

const ADVICE: &str = "--expectations names the folder that git has them in";

/// The files in a folder of the working tree, by their paths inside it.
pub struct Expectations {
    /// As the baseline's commit has them, and as the tree that was built has.
    pub base: Files,
    pub built: Files,
}

pub fn read(
    repository: &Repository,
    base: &str,
    built: &str,
    folder: &Path,
    selection: &Selection,
) -> anyhow::Result<Expectations> {
    let inside = inside(&repository.root, folder)?;
    let files_at = |tree| {
        let mut search = Search { folder: &inside, filter: &selection.filter, files: Files::new() };
        search.add_tree(&repository.root, tree, "").map(|()| search.files)
    };
    let sides = [files_at(base)?, files_at(built)?];
    ensure!(
        sides.iter().any(|files| !files.is_empty()),
        "git has no folder {} at {base:.10} or at {built:.10}; {ADVICE}",
        inside.trim_end_matches('/')
    );
    let sides = sides.map(|files| Files::from_iter(selection.expectations(files)));
    git::prefetch(
        &repository.root,
        &[base, built],
        &sides.iter().flat_map(Files::values).filter_map(object_id).collect(),
    )?;
    let [base, built] = sides;
    Ok(Expectations { base, built })
}

fn object_id(file: &Input) -> Option<&str> {
    if let Input::Blob(_, id) = file { Some(id) } else { None }
}

impl Expectations {
    /// The files that the built tree has changed or added, and the paths of those that it has removed.
    pub fn edits(&self) -> (Files, Vec<String>) {
        let is_edited = |(path, file): &(&String, &Input)| self.base.get(*path).and_then(object_id) != object_id(file);
        let edited = self.built.iter().filter(is_edited).map(|(path, file)| (path.clone(), file.clone()));
        (edited.collect(), self.base.keys().filter(|path| !self.built.contains_key(*path)).cloned().collect())
    }

    /// The built tree's files that a sparse checkout of `folder` leaves out.
    pub fn not_checked_out(&self, folder: &Path) -> anyhow::Result<Files> {
        let listing = git::run(folder, ["ls-files", "-t", "-z"])?;
        let skipped = git::names_in(&listing).filter_map(|entry| Some(entry.strip_prefix("S ")?.to_owned()));
        Ok(skipped.filter_map(|path| Some((path.clone(), self.built.get(&path)?.clone()))).collect())
    }
}

/// The folder's path from the root, with a slash after each part. The folder need not exist.
pub fn inside(root: &Path, folder: &Path) -> anyhow::Result<String> {
    let absolute = std::path::absolute(folder)?;
    let real =
        absolute.ancestors().find_map(|part| Some(part.canonicalize().ok()?.join(absolute.strip_prefix(part).ok()?)));
    let inside = real.as_deref().unwrap_or(&absolute).strip_prefix(root.canonicalize()?).ok();
    let inside = inside.with_context(|| format!("{} is not in this repository; {ADVICE}", folder.display()))?;
    Ok(inside.components().map(|part| format!("{}/", part.as_os_str().to_string_lossy())).collect())
}

struct Search<'a> {
    folder: &'a str,
    filter: &'a PathFilter,
    files: Files,
}

impl Search<'_> {
    /// `mount` is the path of `root` in the outermost repository.
    fn add_tree(&mut self, root: &Path, commit: &str, mount: &str) -> anyhow::Result<()> {
        let listing = git::run(root, ["ls-tree", "-r", "-z", "--full-tree", commit])?;
        let objects = Arc::new(Mutex::new(git::Objects::open(root)?));
        for entry in String::from_utf8_lossy(&listing).split_terminator('\0') {
            let (about, name) = entry.split_once('\t').context("cannot understand git's listing")?;
            let (path, id) = (format!("{mount}{name}"), about.rsplit(' ').next().unwrap_or_default());
            if about.starts_with(git::SUBMODULE) && self.leads_to_expectations(&format!("{path}/")) {
                let submodule = root.join(name);
                ensure!(
                    submodule.join(".git").exists() && git::run(&submodule, ["cat-file", "-e", id]).is_ok(),
                    "the submodule {path} is not here with its commit {id:.10}; get it with `git submodule update --init` \
                     and `git -C {path} fetch origin {id}`, or leave it out with --ignore"
                );
                self.add_tree(&submodule, id, &format!("{path}/"))?;
            } else if let Some(inside) = path.strip_prefix(self.folder).filter(|_| about.starts_with(git::PLAIN_FILE)) {
                self.files.insert(inside.to_owned(), Input::Blob(objects.clone(), id.to_owned()));
            }
        }
        Ok(())
    }

    fn leads_to_expectations(&self, submodule: &str) -> bool {
        let is_wanted = |inside: &str| self.filter.accepts(&format!("{inside}any-file"));
        self.folder.starts_with(submodule) || submodule.strip_prefix(self.folder).is_some_and(is_wanted)
    }
}
