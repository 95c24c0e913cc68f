//! Undoes the renumberings in a working tree and in git's index.

use super::changes::{ChangedFile, Changes};
use super::destination::plain_entries;
use crate::paths::path_of;
use crate::tool::comparison::Comparison;
use crate::tool::inputs::{FilePair, git};
use crate::tool::tree;
use spirv_review_engine::Reason;
use std::collections::{BTreeSet, HashSet};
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

fn is_only_renumbered(file: &ChangedFile) -> bool {
    let reasons = &file.report.diff.reasons;
    let is_compilers =
        |reason: &Reason| matches!(reason, Reason::Ids | Reason::Order | Reason::Header | Reason::Temporaries);
    // A checkout may have other line ends than the repository.
    reasons.iter().any(is_compilers) && reasons.iter().all(|reason| is_compilers(reason) || *reason == Reason::LineEnds)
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

    pub fn carry_out(&self) -> anyhow::Result<()> {
        let root = git::root(Path::new("."))?;
        for file in &self.unstaged {
            let is_as_compared = tree::hash_at(&root, file.path())? == file.hashes[1];
            anyhow::ensure!(
                is_as_compared,
                "{} has changed since it was compared, so nothing is restored",
                file.path()
            );
        }
        git::feed(
            &root,
            &["checkout-index", "--force", "-u", "-z", "--stdin"],
            self.unstaged.iter().map(|file| path_of(file.path())),
        )?;
        let from_head =
            ["--literal-pathspecs", "checkout", "--quiet", "HEAD", "--pathspec-from-file=-", "--pathspec-file-nul"];
        git::feed(&root, &from_head, self.staged.iter().map(|path| path_of(path)))
    }
}
