//! What the working directory's git repository knows about a run's baseline. Nothing is checked out or fetched.

use super::detect::Origin;
use crate::tool::inputs::{Input, git};
use anyhow::{Context, bail, ensure};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

const MOST_ANCESTORS: usize = 2000;
const DEEPEN: &str = "deepen it with `git fetch --unshallow` (fetch-depth: 0 on GitHub, GIT_DEPTH: 0 on GitLab)";

pub struct Repository {
    root: PathBuf,
    is_shallow: bool,
}

impl Repository {
    pub fn open() -> anyhow::Result<Repository> {
        let root = PathBuf::from(git::text(Path::new("."), &["rev-parse", "--show-toplevel"])?);
        Ok(Repository { is_shallow: git::text(&root, &["rev-parse", "--is-shallow-repository"])? == "true", root })
    }

    pub fn resolve(&self, revision: &str) -> Option<String> {
        git::text(
            &self.root,
            &["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")],
        )
        .ok()
    }

    /// The commit whose tree the outputs come from. For a pull request that is often a merge which CI made, and then the
    /// outputs have all of the target branch in them.
    pub fn built(&self, origin: &Origin) -> anyhow::Result<Option<String>> {
        let Some(commit) = &origin.commit else { return Ok(self.resolve("HEAD")) };
        match self.resolve(commit) {
            Some(commit) if origin.pull_request.is_some() && self.resolve("HEAD^2").as_ref() == Some(&commit) => {
                Ok(self.resolve("HEAD"))
            }
            Some(commit) => Ok(Some(commit)),
            None if origin.is_checked_out => Ok(self.resolve("HEAD")),
            None if origin.from_fork || origin.is_pull_request => {
                bail!("this repository does not have the commit {commit}; get it with `git fetch origin {commit}`")
            }
            None => Ok(None),
        }
    }

    /// A commit and its ancestors, children first, and whether there are more.
    pub fn ancestors(&self, commit: &str) -> anyhow::Result<(Vec<String>, bool)> {
        let listed =
            git::text(&self.root, &["rev-list", "--date-order", "-n", &MOST_ANCESTORS.to_string(), commit, "--"])?;
        let commits: Vec<String> = listed.lines().map(str::to_owned).collect();
        let has_more = self.is_shallow || commits.len() == MOST_ANCESTORS;
        Ok((commits, has_more))
    }

    /// The commit whose expectations are the baseline, and why.
    pub fn base(&self, reference: &str, built: &str, origin: &Origin) -> anyhow::Result<(String, String)> {
        let target = self.resolve(reference).with_context(|| match self.is_shallow {
            true => format!("this shallow clone does not have {reference}; {DEEPEN}, with that branch"),
            false => format!("git does not know {reference}; fetch it, or name it with its remote, as in origin/main"),
        })?;
        let base = git::text(&self.root, &["merge-base", built, &target]).ok();
        // Where the history is cut off, a nearer merge base may lie behind the cut.
        let is_cut_off = |base: &String| {
            let ends =
                git::text(&self.root, &["rev-list", "--max-parents=0", built, &target, &format!("^{base}"), "--"]);
            *base != target && base != built && !ends.is_ok_and(|ends| ends.is_empty())
        };
        if self.is_shallow && base.as_ref().is_none_or(is_cut_off) {
            bail!("this clone is too shallow to find the merge base with {reference}; {DEEPEN}");
        }
        let base = base.with_context(|| format!("this commit and {reference} have no history in common"))?;
        let is_own_branch = origin
            .branch
            .as_ref()
            .is_some_and(|branch| reference == branch || reference.ends_with(&format!("/{branch}")));
        if base != built || origin.pull_request.is_some() || !is_own_branch {
            return Ok((base, format!("the merge base with {reference:.100}")));
        }
        // On the branch itself the merge base is the commit, whose own expectations would always pass.
        let before = origin.before.as_ref().map(|before| self.resolve(before));
        match (before, self.resolve(&format!("{built}^"))) {
            (Some(Some(before)), _) => Ok((before, "where the branch was before this push".to_owned())),
            (Some(None), _) | (_, None) if self.is_shallow => {
                bail!("this shallow clone lacks the branch's previous commit; {DEEPEN}")
            }
            (Some(None), _) => bail!(
                "this clone lacks the commit that the branch had before this push; fetch it, or give another --git-base"
            ),
            (None, Some(parent)) => Ok((parent, "this commit's parent".to_owned())),
            (None, None) => Ok((base, "the branch's first commit".to_owned())),
        }
    }

    /// The files that `base` has in a folder of the working tree, by their paths inside it.
    pub fn files(&self, base: &str, built: &str, folder: &Path) -> anyhow::Result<BTreeMap<String, Input>> {
        let absolute = std::path::absolute(folder)?;
        let real = absolute
            .ancestors()
            .find_map(|part| Some(part.canonicalize().ok()?.join(absolute.strip_prefix(part).ok()?)));
        let advice = "--expectations names the folder that git has them in";
        let inside = real
            .as_deref()
            .unwrap_or(&absolute)
            .strip_prefix(self.root.canonicalize()?)
            .map(|inside| inside.components().as_path());
        let inside =
            inside.ok().with_context(|| format!("{} is not in this repository; {advice}", folder.display()))?;
        let tree =
            |commit: &str| format!("{commit}:{}", inside.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"));
        let has_folder =
            |commit: &str| git::text(&self.root, &["cat-file", "-t", &tree(commit)]).is_ok_and(|kind| kind == "tree");
        if !has_folder(base) {
            ensure!(
                has_folder(built),
                "git has no folder {} at {base:.10} or at {built:.10}; {advice}",
                inside.display()
            );
            return Ok(BTreeMap::new());
        }
        let (listing, objects) = (
            git::run(&self.root, ["ls-tree", "-r", "-z", &tree(base)])?,
            Arc::new(Mutex::new(git::Objects::open(&self.root)?)),
        );
        let file = |entry: &str| {
            // Submodules and links are no shaders.
            let (about, path) = entry.split_once('\t').filter(|_| entry.starts_with("100"))?;
            Some((path.to_owned(), Input::Blob(objects.clone(), about.rsplit(' ').next()?.to_owned())))
        };
        Ok(String::from_utf8_lossy(&listing).split_terminator('\0').filter_map(file).collect())
    }
}
