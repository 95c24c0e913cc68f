//! Undoes the renumberings in a working tree and in git's index.

use super::changes::{ChangedFile, Changes};
use super::destination::plain_entries;
use super::renumbering::is_only_renumbered;
use crate::paths::path_of;
use crate::tool::comparison::Comparison;
use crate::tool::copies::{Copies, index};
use crate::tool::inputs::{FilePair, git};
use crate::tool::tree::{self, Update, Written};
use crate::wire::ContentHash;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

#[derive(Default, serde::Serialize)]
pub struct Restoration {
    pub restored: BTreeSet<String>,
    /// They are equivalent, but differ in something that a person may have meant, such as a comment.
    pub kept: BTreeSet<String>,
    /// Those of the restored files that go back to `HEAD`. The others go back to what is staged.
    #[serde(skip)]
    staged: Vec<String>,
    #[serde(skip)]
    unstaged: Vec<ChangedFile>,
}

impl Restoration {
    /// `select` leaves out the files that are no expectations.
    pub fn plan(
        paths: &[PathBuf],
        comparison: &Comparison,
        select: impl Fn(&mut Vec<FilePair>) -> anyhow::Result<()>,
    ) -> anyhow::Result<Restoration> {
        let mut plan = Restoration::default();
        let mut renumbered = |options: &[&str]| {
            let mut entries = plain_entries(options, paths)?;
            let changed: HashSet<String> = entries.iter().map(|entry| entry.path.clone()).collect();
            entries.retain(|entry| entry.modes[0] == entry.modes[1]);
            let mut pairs = git::pairs_of(Path::new("."), &entries)?;
            select(&mut pairs)?;
            let Changes { equivalent, errors, .. } = Changes::find(pairs, comparison);
            errors.into_iter().try_for_each(Err)?;
            let (files, others): (Vec<ChangedFile>, _) = equivalent.into_iter().partition(is_only_renumbered);
            plan.kept.extend(others.into_iter().map(|file| file.pair.path));
            anyhow::Ok((files, changed))
        };
        let ((unstaged, differ_from_index), (staged, _)) = (renumbered(&[])?, renumbered(&["--cached"])?);
        plan.restored = unstaged.iter().map(|file| file.path().to_owned()).collect();
        let has_nothing_to_lose = |path: &String| !differ_from_index.contains(path) || plan.restored.contains(path);
        plan.staged = staged.into_iter().map(|file| file.pair.path).filter(has_nothing_to_lose).collect();
        plan.restored.extend(plan.staged.iter().cloned());
        Ok(Restoration { unstaged, ..plan })
    }

    pub fn carry_out(&self, copies: &Copies) -> anyhow::Result<Written> {
        let root = git::root(Path::new("."))?;
        for file in &self.unstaged {
            let is_as_compared = tree::hash_at(&root, file.path())? == file.hashes[1];
            anyhow::ensure!(
                is_as_compared,
                "{} has changed since it was compared, so nothing is restored",
                file.path()
            );
        }
        let of_head: HashMap<String, String> = git::entries(&root, &["--no-renames", "--cached"], &[])?
            .into_iter()
            .map(|entry| (entry.path, format!("{} {}", entry.modes[0], entry.ids[0])))
            .collect();
        let entries =
            Vec::from_iter(self.staged.iter().filter_map(|path| Some((&**path, Some(&**of_head.get(path)?)))));
        let paths = Vec::from_iter(entries.iter().map(|(path, _)| *path));
        copies.around_staging(&root, &paths, || index::set(&root, &entries))??;

        // git empties a file before it writes it, so it checks out elsewhere.
        let checkout = tempfile::tempdir()?;
        let prefix = format!("--prefix={}/", checkout.path().display());
        git::feed(
            &root,
            &["checkout-index", &prefix, "-z", "--stdin"],
            self.restored.iter().map(|path| path_of(path)),
        )?;
        let content = |path: &str| std::fs::read(checkout.path().join(path_of(path)));
        let update = |path: &String| {
            let (old_hash, new_hash) = (tree::hash_at(&root, path)?, Some(ContentHash::of(&content(path)?)));
            anyhow::Ok(Update { path: path.clone(), old_path: None, old_hash, new_hash })
        };
        let updates: Vec<Update> = self.restored.iter().map(update).collect::<Result<_, _>>()?;
        let done = tree::write(&root, &updates, copies, |update, _| Ok(content(&update.path)?));
        git::run(&root, ["update-index", "-q", "--unmerged", "--refresh"])?;
        Ok(done)
    }
}
