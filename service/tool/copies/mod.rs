//! Records what a command is about to replace, before it does.

pub mod index;
pub mod record;

use crate::paths::{name_from_bytes, path_of};
use crate::tool::staging;
use crate::wire::ContentHash;
use anyhow::Context;
use record::{FILES, LOG, SPENT, Step};
use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// As long as git keeps an object that nothing refers to, such as one that was staged.
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 3600);

/// The record of one command. Nothing is on disk until the command changes something.
pub struct Copies {
    /// `None` for the usual place.
    store: Option<PathBuf>,
    command: String,
    open: Mutex<Option<Open>>,
}

struct Open {
    folder: PathBuf,
    log: File,
    /// For each file that has been changed, what it was at first and is now.
    files: BTreeMap<String, [Option<ContentHash>; 2]>,
    staged: HashSet<String>,
}

/// What a user should know of a command's writes.
pub struct Losses {
    pub deleted: Vec<String>,
    /// The folder that has the files as they were.
    pub copies: PathBuf,
}

impl Copies {
    pub fn new(command: &str) -> Copies {
        Copies { store: None, command: command.to_owned(), open: Mutex::default() }
    }

    /// For a command that `undo` passes over.
    pub(super) fn spent(command: &str) -> Copies {
        Copies::new(&format!("{command}{SPENT}"))
    }

    #[cfg(test)]
    pub fn in_store(store: PathBuf, command: &str) -> Copies {
        Copies { store: Some(store), ..Copies::new(command) }
    }

    /// Copies the file at `path`, if there is one, before it becomes `after`. Gives a folder for temporary files.
    pub fn keep_file(&self, folder: &Path, path: &str, after: Option<ContentHash>) -> anyhow::Result<PathBuf> {
        self.with_record(|open| {
            let file = folder.join(path_of(path));
            let before = match open.files.get(path) {
                // What is there now is this command's own.
                Some([first, _]) => first.clone(),
                None if file.is_file() => {
                    let (bytes, copy) = (std::fs::read(&file)?, open.folder.join(FILES).join(path_of(path)));
                    staging::replace(&copy, &bytes, &open.folder)?;
                    std::fs::set_permissions(copy, file.metadata()?.permissions())?;
                    Some(ContentHash::of(&bytes))
                }
                None => None,
            };
            open.files.insert(path.to_owned(), [before.clone(), after.clone()]);
            open.append(&[Step::File { folder: absolute(folder)?, path: path.to_owned(), before, after }])?;
            Ok(open.folder.clone())
        })
    }

    /// Runs `change`, which alters what git's index has for `paths`.
    pub fn around_staging<T>(&self, root: &Path, paths: &[&str], change: impl FnOnce() -> T) -> anyhow::Result<T> {
        if paths.is_empty() {
            return Ok(change());
        }
        let (entries, name) = (index::entries(root)?, absolute(root)?);
        self.with_record(|open| {
            let fresh = paths.iter().map(|&path| path.to_owned()).filter(|path| open.staged.insert(path.clone()));
            let steps = Vec::from_iter(fresh.map(|path| Step::Staged {
                root: name.clone(),
                before: entries.get(&path).cloned(),
                path,
            }));
            open.append(&steps)
        })?;
        let (outcome, entries) = (change(), index::entries(root)?);
        let left = paths.iter().map(|&path| Step::Left { path: path.to_owned(), entry: entries.get(path).cloned() });
        self.with_record(|open| open.append(&Vec::from_iter(left))).map(|()| outcome)
    }

    /// `None` if no file has been replaced or deleted.
    pub fn losses(&self) -> Option<Losses> {
        let open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let Open { folder, files, .. } = open.as_ref()?;
        let lost = Vec::from_iter(files.iter().filter(|(_, [before, after])| before.is_some() && before != after));
        let deleted = lost.iter().filter(|(_, [_, after])| after.is_none()).map(|(path, _)| (*path).clone()).collect();
        (!lost.is_empty()).then(|| Losses { deleted, copies: folder.join(FILES) })
    }

    fn with_record<T>(&self, work: impl FnOnce(&mut Open) -> anyhow::Result<T>) -> anyhow::Result<T> {
        let mut slot = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = match &mut *slot {
            Some(open) => work(open),
            None => self.begin().and_then(|open| work(slot.insert(open))),
        };
        outcome.context("cannot keep a copy of it")
    }

    fn begin(&self) -> anyhow::Result<Open> {
        let store = self.store.clone().map_or_else(record::store, Ok)?;
        for old in record::all_in(&store) {
            let age = old.join(LOG).metadata().and_then(|about| about.modified()).ok().and_then(|at| at.elapsed().ok());
            if age.is_some_and(|age| age > KEPT_FOR) {
                let _ = std::fs::remove_dir_all(old);
            }
        }
        let folder = store.join(format!("{}-{}", chrono::Utc::now().format("%Y%m%dT%H%M%S%6f"), self.command));
        let log = std::fs::create_dir_all(&folder).and_then(|()| File::create_new(folder.join(LOG)));
        let log = log.with_context(|| format!("cannot write in {}", store.display()))?;
        Ok(Open { folder, log, files: BTreeMap::new(), staged: HashSet::new() })
    }
}

impl Open {
    /// Each line starts afresh, in case a full disk cut the last one short.
    fn append(&mut self, steps: &[Step]) -> anyhow::Result<()> {
        let lines: Vec<String> = steps.iter().map(serde_json::to_string).collect::<Result<_, _>>()?;
        Ok(self.log.write_all(String::from_iter(lines.iter().flat_map(|line| ["\n", line])).as_bytes())?)
    }
}

fn absolute(folder: &Path) -> anyhow::Result<String> {
    Ok(name_from_bytes(std::path::absolute(folder)?.as_os_str().as_encoded_bytes()))
}
