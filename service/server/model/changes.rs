//! The files of a run that differ, and which of them need review.

use crate::wire::{Change, ChangeId, ContentHash, Manifest, Project, State, Verdict};

/// The two files of a change. The ID is that of whatever they were loaded for.
#[derive(Clone, Debug)]
pub struct Sides<Id = ChangeId> {
    pub id: Id,
    pub path: String,
    pub old_path: Option<String>,
    pub old_hash: Option<ContentHash>,
    pub new_hash: Option<ContentHash>,
}

impl<Id> Sides<Id> {
    pub fn with_id<Other>(self, id: Other) -> Sides<Other> {
        Sides { id, path: self.path, old_path: self.old_path, old_hash: self.old_hash, new_hash: self.new_hash }
    }
}

/// A change's edits of one variant.
pub struct FileEdit {
    pub family: String,
    pub pattern: String,
    pub variant: String,
    pub title: String,
    pub count: i64,
    pub state: State,
    pub decided_by: Option<String>,
}

/// Where a change stands among those that a filter accepts.
pub struct Neighbours {
    pub previous: Option<ChangeId>,
    pub next: Option<ChangeId>,
    /// The next pending one, starting again from the top if need be.
    pub next_pending: Option<ChangeId>,
    pub before: i64,
    pub total: i64,
}

impl Neighbours {
    /// `list` is in the order of its IDs.
    pub fn among(list: &[Change], id: ChangeId) -> Neighbours {
        let (before, after) = (list.iter().filter(|it| it.id < id), list.iter().filter(|it| it.id > id));
        Neighbours {
            previous: before.clone().next_back().map(|it| it.id),
            next: after.clone().next().map(|it| it.id),
            next_pending: after.chain(before.clone()).find(|it| it.state == State::Pending).map(|it| it.id),
            before: before.count() as i64,
            total: list.len() as i64,
        }
    }
}

#[derive(Clone)]
pub struct Folder {
    pub name: String,
    pub files: i64,
    pub pending: i64,
    pub rejected: i64,
}

/// The part of a run that a page is about. With nothing set, it is the whole run.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    pub change: Option<ChangeId>,
    /// Any of these, unless there are none.
    pub patterns: &'a [String],
    pub variants: &'a [String],
}

pub struct Rejection {
    pub author: String,
    pub comment: String,
    pub subject: String,
}

/// A family's place in the order of review.
pub struct PatternTurn {
    pub pattern: String,
    pub files: i64,
    pub is_pending: bool,
}

#[derive(serde::Serialize, serde::Deserialize)]
pub struct InterfaceChange {
    pub sentence: String,
    pub files: i64,
    pub first_change: ChangeId,
}

/// The verdicts that need review in a project. A renamed file needs it whatever its verdict.
pub fn verdicts_to_review(project: &Project) -> Vec<Verdict> {
    let optional = [(Verdict::DebugOnly, project.review_debug_only), (Verdict::Equivalent, project.review_equivalent)];
    let chosen = optional.into_iter().filter_map(|(verdict, is_chosen)| is_chosen.then_some(verdict));
    [Verdict::Changed, Verdict::Added, Verdict::Removed].into_iter().chain(chosen).collect()
}

/// The files that differ, each with its index as its ID, and the number of those that do not. In a `partial` run, a
/// missing output is no removal.
pub fn differences(
    baseline: &Manifest,
    outputs: &Manifest,
    looks_at: impl Fn(&str) -> bool,
    partial: bool,
) -> (Vec<Sides<usize>>, u64) {
    let (mut changes, mut identical) = (Vec::new(), 0);
    let mut add = |path: &String, old: Option<&ContentHash>, new: Option<&ContentHash>| {
        changes.push(Sides {
            id: changes.len(),
            path: path.clone(),
            old_path: None,
            old_hash: old.cloned(),
            new_hash: new.cloned(),
        })
    };
    for (path, hash) in outputs.iter().filter(|(path, _)| looks_at(path)) {
        match baseline.get(path) {
            Some(old_hash) if old_hash == hash => identical += 1,
            old_hash => add(path, old_hash, Some(hash)),
        }
    }
    for (path, hash) in baseline.iter().filter(|(path, _)| !partial && !outputs.contains_key(*path) && looks_at(path)) {
        add(path, Some(hash), None);
    }
    (changes, identical)
}

/// What the change to an expectation that a commit has edited by itself is listed under, beside that of its output.
pub fn committed_path(path: &str) -> String {
    format!("{path} (as committed)")
}
