//! Takes back what the last command wrote. Every command that writes keeps its [`Copies`] for that.

use super::copies::record::{self, FILES, SPENT, Step};
use super::copies::{Copies, index};
use super::tree::{self, Update, Written};
use crate::paths::path_of;
use crate::wire::ContentHash;
use anyhow::anyhow;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

/// What is known of the last command that wrote here.
pub struct LastWrite {
    record: PathBuf,
    steps: Vec<Step>,
}

impl LastWrite {
    pub fn find() -> anyhow::Result<Option<LastWrite>> {
        let is_open =
            |record: &PathBuf| !record.to_string_lossy().ends_with(SPENT) && record.join(record::LOG).exists();
        for record in record::all_in(&record::store()?).into_iter().rev().filter(is_open) {
            let steps = record::steps(&record)?;
            if !steps.is_empty() {
                return Ok(Some(LastWrite { record, steps }));
            }
        }
        Ok(None)
    }

    pub fn command(&self) -> String {
        let name = self.record.file_name().unwrap_or_default().to_string_lossy();
        name.split_once('-').map_or("", |(_, command)| command).to_owned()
    }

    /// The folder that has the files as they were.
    pub fn copies(&self) -> PathBuf {
        self.record.join(FILES)
    }

    /// Every path that the command changed.
    pub fn paths(&self) -> Vec<&str> {
        let mut paths = Vec::from_iter(self.steps.iter().map(|step| match step {
            Step::File { path, .. } | Step::Staged { path, .. } | Step::Left { path, .. } => path.as_str(),
        }));
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    /// A file that has been edited since is refused, and the command then stays the last one.
    pub fn undo(&self) -> anyhow::Result<Written> {
        let mut done = self.restore_files();
        self.restore_index(&mut done)?;
        if done.refused.is_empty() {
            let mut spent = self.record.clone().into_os_string();
            spent.push(SPENT);
            std::fs::rename(&self.record, spent)?;
        }
        Ok(done)
    }

    fn restore_files(&self) -> Written {
        let (mut top, mut updates) = (PathBuf::new(), BTreeMap::<&str, Update>::new());
        for step in &self.steps {
            let Step::File { folder, path, before, after } = step else { continue };
            top = path_of(folder);
            // A kill may have come between the last step and its change, so any that was made may be the one that stands.
            let present: Option<ContentHash> = tree::hash_at(&top, path).ok().flatten();
            if present == *after || !updates.contains_key(path.as_str()) {
                let update =
                    Update { path: path.clone(), old_path: None, old_hash: after.clone(), new_hash: before.clone() };
                updates.insert(path, update);
            }
        }
        let copy_of = |path: &str| self.copies().join(path_of(path));
        let updates = Vec::from_iter(updates.into_values());
        let mut done =
            tree::write(&top, &updates, &Copies::spent("undo"), |update, _| Ok(std::fs::read(copy_of(&update.path))?));
        for path in &done.written {
            let _ = copy_of(path)
                .metadata()
                .and_then(|about| std::fs::set_permissions(top.join(path_of(path)), about.permissions()));
        }
        for refusal in done.refused.iter_mut().filter(|refusal| refusal.reason == tree::EDITED) {
            refusal.reason = "it has been edited since".to_owned();
        }
        done
    }

    fn restore_index(&self, done: &mut Written) -> anyhow::Result<()> {
        let (mut top, mut first, mut left) = (None, Vec::new(), HashMap::new());
        for step in &self.steps {
            match step {
                Step::Staged { root, path, before } => {
                    top = Some(path_of(root));
                    first.push((path.as_str(), before.as_deref()));
                }
                Step::Left { path, entry } => drop(left.insert(path.as_str(), entry.as_deref())),
                Step::File { .. } => {}
            }
        }
        let Some(root): Option<&Path> = top.as_deref() else { return Ok(()) };
        let entries = index::entries(root)?;
        let present = |path: &str| entries.get(path).map(String::as_str);
        first.retain(|&(path, before)| present(path) != before);
        let (due, changed): (Vec<_>, Vec<_>) =
            first.into_iter().partition(|(path, _)| left.get(path).is_none_or(|&entry| entry == present(path)));
        changed.iter().for_each(|(path, _)| done.refuse(path, &anyhow!("something else has been staged for it since")));
        index::set(root, &due)?;
        done.written.extend(due.iter().map(|(path, _)| (*path).to_owned()));
        done.written.sort_unstable();
        done.written.dedup();
        Ok(())
    }
}
