//! Keeps a review's decisions until their files are written, so that it can be resumed.
//!
//! A decision names each file by its path and both its contents. An output that has changed since is pending again.

use super::changes::ChangedFile;
use super::destination::Destination;
use super::rules::Rule;
use super::{Choice, Decision, Review, Subject};
use crate::tool::inputs::git;
use crate::tool::tree;
use crate::wire::ContentHash;
use anyhow::Context;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::PathBuf;

pub struct Journal {
    file: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    /// `None` for a decision on a file.
    pattern: Option<String>,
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
                let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
                let in_home = || Some(std::env::home_dir()?.join(".local/state"));
                let state = variable("XDG_STATE_HOME").or(variable("LOCALAPPDATA")).or_else(in_home);
                state
                    .context("there is no home folder to keep decisions in; set XDG_STATE_HOME")?
                    .join(name_for([outputs, expectations]))
            }
        };
        Ok(Journal { file })
    }

    pub fn clear(&self) -> anyhow::Result<()> {
        match std::fs::remove_file(&self.file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome.with_context(|| format!("cannot remove {}", self.file.display())),
        }
    }

    /// The saved decisions, as far as they still apply.
    pub(super) fn read(&self, files: &[ChangedFile], rules: &[Rule]) -> anyhow::Result<Vec<Decision>> {
        if !self.file.exists() {
            return Ok(Vec::new());
        }
        let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(&self.file)?)?);
        let saved: Vec<Saved> =
            read().with_context(|| format!("cannot read {}; --restart starts afresh", self.file.display()))?;
        let file_of: HashMap<ContentHash, usize> = files.iter().map(fingerprint).zip(0..).collect();
        let rule_of: HashMap<&str, usize> = rules.iter().map(|rule| rule.pattern.id.as_str()).zip(0..).collect();
        let decision = |Saved { pattern, choice, files }| {
            let mut files = Vec::from_iter(files.iter().filter_map(|file| file_of.get(file).copied()));
            let subject = match pattern {
                Some(pattern) => Subject::Rule(*rule_of.get(pattern.as_str())?),
                None => Subject::File(*files.first()?),
            };
            if let Subject::Rule(rule) = subject {
                files.retain(|file| rules[rule].files.binary_search(file).is_ok());
            }
            (!files.is_empty()).then_some(Decision { subject, choice, files })
        };
        Ok(saved.into_iter().filter_map(decision).collect())
    }

    pub(super) fn write(&self, review: &Review) -> anyhow::Result<()> {
        let saved = |Decision { subject, choice, files }: &Decision| Saved {
            pattern: if let Subject::Rule(rule) = *subject {
                Some(review.rules[rule].pattern.id.clone())
            } else {
                None
            },
            choice: *choice,
            files: files
                .iter()
                .filter(|&&file| !review.is_written[file])
                .map(|&file| fingerprint(&review.changes.files[file]))
                .collect(),
        };
        let saved = Vec::from_iter(review.decisions.iter().map(saved).filter(|saved| !saved.files.is_empty()));
        if saved.is_empty() {
            return self.clear();
        }
        tree::replace(&self.file, &serde_json::to_vec(&saved)?)
            .with_context(|| format!("cannot write {}", self.file.display()))
    }
}
