//! Reads a file's history from git, through merges and renames.

use crate::common::blame::Revision;
use crate::common::renames::{MOST_CHANGED_SHARE, changed_share};
use crate::tool::inputs::{Input, git, renames};
use anyhow::{Context, ensure};
use spirv_review_engine::{Grammar, Options, compare};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// As in git, this stands for what is not committed yet.
const UNCOMMITTED: &str = "0000000000000000000000000000000000000000";
/// More removed files than this are not each compared with an added one.
const MOST_TRIALS: usize = 200;

#[derive(Clone, serde::Serialize)]
pub struct Commit {
    pub commit: String,
    /// The file's path in it, from the repository's root.
    pub path: String,
    pub author: String,
    pub date: String,
    pub subject: String,
}

/// A revision of the file, by its commit and its path there.
type Key = (String, String);

struct Reader<'a> {
    root: PathBuf,
    objects: git::Objects,
    grammar: &'a Grammar,
    found: HashMap<Key, (Commit, Vec<u8>, Vec<Key>)>,
}

/// With no `revision`, it starts at the working tree.
pub fn history(file: &Path, revision: Option<&str>, grammar: &Grammar) -> anyhow::Result<Vec<Revision<Commit>>> {
    let absolute = std::path::absolute(file)?;
    let folder = absolute.ancestors().skip(1).find(|folder| folder.is_dir()).context("the file has no folder")?;
    let inside = absolute.strip_prefix(folder)?.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let (root, path) = (git::root(folder)?, git::text(folder, &["rev-parse", "--show-prefix"])? + &inside);
    let start = format!("{}^{{commit}}", revision.unwrap_or("HEAD"));
    let start = git::text(&root, &["rev-parse", "--verify", "--end-of-options", &start])
        .with_context(|| format!("there is no commit {}", revision.unwrap_or("yet")))?;
    let mut reader = Reader { objects: git::Objects::open(&root)?, root, grammar, found: HashMap::new() };
    ensure!(reader.objects.find(&format!("{start}:{path}"))?.is_some(), "git has no file {path} in {start:.10}");
    let mut newest = reader.read(&start, &path)?.context("git lists no commit for it")?;
    if let Some(Ok(Some(present))) =
        revision.is_none().then(|| Input::File(absolute).read().map(|file| file.map(Vec::from)))
        && present != reader.found[&newest].1
    {
        let (commit, subject) = (UNCOMMITTED.to_owned(), "Not committed yet".to_owned());
        let about = Commit { commit, path: path.clone(), author: String::new(), date: String::new(), subject };
        let parent = std::mem::replace(&mut newest, (UNCOMMITTED.to_owned(), path));
        reader.found.insert(newest.clone(), (about, present, vec![parent]));
    }
    Ok(reader.in_order(newest))
}

impl Reader<'_> {
    /// Reads the commits that touch `path` from `start` back, and returns the newest.
    fn read(&mut self, start: &str, path: &str) -> anyhow::Result<Option<Key>> {
        let (format, spec) = ("--format=%H%x00%P%x00%an%x00%as%x00%s", format!(":(literal,top){path}"));
        let arguments = [
            "-c",
            "log.follow=false",
            "log",
            "--no-show-signature",
            "--topo-order",
            "--parents",
            format,
            start,
            "--",
            &spec,
        ];
        let log = git::text(&self.root, &arguments)?;
        let key = |commit: &str| (commit.to_owned(), path.to_owned());
        // Oldest first, so that it is known which parents have the file.
        for entry in log.lines().rev() {
            let [commit, parents, author, date, subject] = entry.splitn(5, '\0').collect::<Vec<_>>()[..] else {
                continue;
            };
            if self.found.contains_key(&key(commit)) {
                continue;
            }
            let Some(file) = self.objects.find(&format!("{commit}:{path}"))? else { continue };
            let mut parents: Vec<Key> =
                parents.split(' ').map(key).filter(|parent| self.found.contains_key(parent)).collect();
            if parents.is_empty()
                && let Some(earlier) = self.renamed_from(commit, path)?
            {
                parents.extend(self.read(&format!("{commit}^"), &earlier)?);
            }
            let [commit, path, author, date, subject] = [commit, path, author, date, subject].map(str::to_owned);
            self.found.insert(key(&commit), (Commit { commit, path, author, date, subject }, file, parents));
        }
        Ok(log.split('\0').next().map(key).filter(|newest| self.found.contains_key(newest)))
    }

    /// The file's path before the commit that added it. git alone misses a rename that comes with a renumbering.
    fn renamed_from(&self, commit: &str, path: &str) -> anyhow::Result<Option<String>> {
        if git::run(&self.root, ["rev-parse", "--verify", &format!("{commit}^")]).is_err() {
            return Ok(None);
        }
        let mut pairs = git::pairs_in(&self.root, &format!("{commit}^..{commit}"), "--diff-filter=ADR", &[])?;
        renames::join(&mut pairs, self.grammar);
        let Some(own) = pairs.iter().find(|pair| pair.path == path) else { return Ok(None) };
        if own.old_path.is_some() {
            return Ok(own.old_path.clone());
        }
        let mut options = Options::default();
        options.grammar = self.grammar;
        let (new, mut likest) = (own.new.read()?, (MOST_CHANGED_SHARE, None));
        let mut removed: Vec<_> = pairs.iter().filter(|pair| pair.new.is_missing()).collect();
        removed.sort_by_key(|pair| pair.path.rsplit('/').next() != path.rsplit('/').next());
        for pair in removed.into_iter().take(MOST_TRIALS) {
            let share = changed_share(&compare(pair.old.read()?.as_deref(), new.as_deref(), &options));
            if share < likest.0 {
                likest = (share, Some(pair.path.clone()));
            }
        }
        Ok(likest.1)
    }

    /// The revisions that `newest` comes from, each before its parents.
    fn in_order(mut self, newest: Key) -> Vec<Revision<Commit>> {
        let (mut oldest_first, mut places) = (Vec::new(), HashMap::<Key, usize>::new());
        let mut stack = vec![newest];
        while let Some(key) = stack.last().cloned() {
            match self.found[&key].2.iter().find(|parent| !places.contains_key(*parent)) {
                Some(parent) => stack.push(parent.clone()),
                None => {
                    places.insert(key, oldest_first.len());
                    oldest_first.extend(stack.pop());
                }
            }
        }
        let revision = |key: &Key| {
            let (about, file, parents) = self.found.remove(key)?;
            Some(Revision {
                about,
                file,
                parents: parents.iter().map(|parent| places.len() - 1 - places[parent]).collect(),
            })
        };
        oldest_first.iter().rev().filter_map(revision).collect()
    }
}
