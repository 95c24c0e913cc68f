//! Keeps a review's decisions until all its files are written, so that it can be resumed.
//!
//! A decision names each file by its path and both its contents. An output that has changed since is pending again.

use super::changes::ChangedFile;
use super::destination::Destination;
use super::marks::Marks;
use super::rules::Rule;
use super::{Choice, Decision, Review, Subject, written};
use crate::tool::copies::record;
use crate::tool::inputs::{FilePair, git};
use crate::tool::staging;
use crate::wire::ContentHash;
use anyhow::Context;
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::path::PathBuf;

pub struct Journal {
    file: PathBuf,
    /// The paths that an earlier sitting wrote.
    written: HashSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    /// `None` for a decision on files.
    pattern: Option<String>,
    /// The pattern's other forms that were shown with it.
    #[serde(default)]
    forms: Vec<String>,
    /// Whether it was on all that was proved.
    #[serde(default)]
    proved: bool,
    choice: Choice,
    files: Vec<ContentHash>,
}

fn fingerprint(file: &ChangedFile) -> ContentHash {
    let [old, new] = file.hashes.each_ref().map(|hash| hash.as_ref().map_or("", ContentHash::as_str));
    ContentHash::of(format!("{old} {new} {}", file.path()).as_bytes())
}

/// Each set of folders has a review of its own.
fn name_for<'a>(folders: impl IntoIterator<Item = &'a PathBuf>) -> String {
    let folders =
        Vec::from_iter(folders.into_iter().map(|folder| folder.canonicalize().unwrap_or_else(|_| folder.clone())));
    format!("spirv-review/{:.16}.json", ContentHash::of(format!("{folders:?}").as_bytes()).as_str())
}

impl Journal {
    /// It is kept outside the expectations, where it would be taken for one.
    pub fn of(destination: &Destination) -> anyhow::Result<Journal> {
        let file = match destination {
            Destination::Index { root, scope, .. } => {
                root.join(git::text(root, &["rev-parse", "--git-path", &name_for(scope)])?)
            }
            Destination::Folder { outputs, expectations } => {
                record::state_folder()?.join(name_for([outputs, expectations]))
            }
        };
        Ok(Journal { file, written: HashSet::new() })
    }

    fn folder_of_written(&self) -> PathBuf {
        self.file.with_extension("written")
    }

    pub fn clear(&self) -> anyhow::Result<()> {
        for outcome in [std::fs::remove_dir_all(self.folder_of_written()), std::fs::remove_file(&self.file)] {
            match outcome {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                outcome => outcome.with_context(|| format!("cannot remove {}", self.file.display()))?,
            }
        }
        Ok(())
    }

    /// Puts the files that an earlier sitting wrote among the pairs, as they were before that.
    pub fn resume(&mut self, pairs: &mut Vec<FilePair>, destination: &mut Destination) -> anyhow::Result<()> {
        self.written =
            written::bring_back(&self.folder_of_written(), pairs, destination).with_context(|| self.cure())?;
        Ok(())
    }

    pub(super) fn has_written(&self, file: &ChangedFile) -> bool {
        self.written.contains(file.path())
    }

    fn cure(&self) -> String {
        format!("cannot read {}; `review --restart` starts afresh", self.file.display())
    }

    fn saved(&self) -> anyhow::Result<Vec<Saved>> {
        if !self.file.exists() {
            return Ok(Vec::new());
        }
        let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(&self.file)?)?);
        read().with_context(|| self.cure())
    }

    /// The paths of the files that the saved decisions reject.
    pub fn rejected<'a>(&self, files: &'a [ChangedFile]) -> anyhow::Result<HashSet<&'a str>> {
        let (mut marks, mut rules) = (HashMap::<ContentHash, Marks>::new(), HashMap::<String, usize>::new());
        for Saved { pattern, choice, files, .. } in self.saved()? {
            let next = rules.len();
            let rule = pattern.map(|pattern| *rules.entry(pattern).or_insert(next));
            files.into_iter().for_each(|file| marks.entry(file).or_default().add(rule, choice));
        }
        let is_rejected = |file: &&ChangedFile| marks.get(&fingerprint(file)).is_some_and(Marks::is_rejected);
        Ok(files.iter().filter(is_rejected).map(ChangedFile::path).collect())
    }

    /// The saved decisions, as far as they still apply.
    pub(super) fn read(&self, files: &[ChangedFile], rules: &[Rule]) -> anyhow::Result<Vec<Decision>> {
        let file_of: HashMap<ContentHash, usize> = files.iter().map(fingerprint).zip(0..).collect();
        let forms = rules
            .iter()
            .zip(0..)
            .flat_map(|(rule, index)| rule.family.forms.iter().map(move |form| (form.id.as_str(), index)));
        let rule_of: HashMap<&str, usize> = forms.collect();
        let decision = |saved: Saved| {
            let mut covered = Vec::from_iter(saved.files.iter().filter_map(|file| file_of.get(file).copied()));
            let seen = Vec::from_iter(saved.pattern.iter().chain(&saved.forms));
            let subject = match &saved.pattern {
                Some(_) => Subject::Rule(*seen.iter().find_map(|pattern| rule_of.get(pattern.as_str()))?),
                None if saved.proved => Subject::Proved,
                None => Subject::File(*covered.first()?),
            };
            if let Subject::Rule(rule) = subject {
                let is_unseen = |pattern: &String| rules[rule].family.has(pattern) && !seen.contains(&pattern);
                let has_unseen_form =
                    |file: usize| saved.choice == Choice::Accept && files[file].report.patterns.iter().any(is_unseen);
                covered.retain(|file| rules[rule].files.binary_search(file).is_ok() && !has_unseen_form(*file));
            }
            (!covered.is_empty()).then_some(Decision { subject, choice: saved.choice, files: covered })
        };
        Ok(self.saved()?.into_iter().filter_map(decision).collect())
    }

    pub(super) fn write(&self, review: &Review) -> anyhow::Result<()> {
        let saved = |Decision { subject, choice, files }: &Decision| {
            let forms = if let Subject::Rule(rule) = *subject { &review.rules[rule].family.forms[..] } else { &[] };
            let mut ids = forms.iter().map(|form| form.id.clone());
            let files = files.iter().map(|&file| fingerprint(&review.changes.files[file])).collect();
            Saved {
                pattern: ids.next(),
                forms: ids.collect(),
                proved: *subject == Subject::Proved,
                choice: *choice,
                files,
            }
        };
        let saved = Vec::from_iter(review.decisions.iter().map(saved).filter(|saved| !saved.files.is_empty()));
        if saved.is_empty() || review.files_left() == 0 {
            return self.clear();
        }
        let files = review.changes.files.iter().zip(&review.is_written).filter(|(_, is_written)| **is_written);
        let folder = self.folder_of_written();
        let write = || {
            staging::replace(&self.file, &serde_json::to_vec(&saved)?, &folder)?;
            written::save(&folder, files.map(|(file, _)| file), &review.destination)
        };
        write().with_context(|| format!("cannot write {}", self.file.display()))
    }
}
