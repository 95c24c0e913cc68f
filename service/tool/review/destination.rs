//! Where accepted outputs go: into a folder of expectations, or into git's index.

use super::changes::ChangedFile;
use crate::common::report::Count;
use crate::paths::path_of;
use crate::tool::copies::Copies;
use crate::tool::inputs::git::{self, Entry};
use crate::tool::inputs::{FilePair, Input};
use crate::tool::tree::{self, Update, Written};
use anyhow::{Context, ensure};
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// git's mode for the side that lacks a file.
const NO_FILE: &str = "000000";

pub enum Destination {
    Folder {
        outputs: PathBuf,
        expectations: PathBuf,
    },
    /// `entries` has the mode and ID with which each changed file was staged at first.
    Index {
        root: PathBuf,
        /// The paths that are looked at.
        scope: Vec<PathBuf>,
        entries: HashMap<String, String>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    /// To what was there before.
    Back,
}

/// What git lists for plain files, leaving out those that are not merged yet.
pub(super) fn plain_entries(options: &[&str], paths: &[PathBuf]) -> anyhow::Result<Vec<Entry>> {
    let mut entries = git::entries(Path::new("."), &[&["--no-renames"], options].concat(), paths)?;
    let unmerged: HashSet<String> =
        entries.iter().filter(|entry| entry.is_unmerged).map(|entry| entry.path.clone()).collect();
    let is_plain = |mode: &String| mode.starts_with(git::PLAIN_FILE) || mode == NO_FILE;
    entries.retain(|entry| entry.modes.iter().all(is_plain) && !unmerged.contains(&entry.path));
    Ok(entries)
}

/// The paths that are in the index with no content yet.
fn only_announced(paths: &[PathBuf]) -> anyhow::Result<HashSet<String>> {
    let staged = |option: &str| {
        let entries = plain_entries(&["--cached", option], paths)?.into_iter();
        anyhow::Ok(HashSet::from_iter(entries.filter(|entry| entry.modes[1] != NO_FILE).map(|entry| entry.path)))
    };
    Ok(&staged("--ita-visible-in-index")? - &staged("--ita-invisible-in-index")?)
}

impl Destination {
    /// The index, and the files of the working tree that differ from it. Without `paths`, a folder that git knows nothing of
    /// is taken for a build's.
    pub fn index(scope: Vec<PathBuf>) -> anyhow::Result<(Destination, Vec<FilePair>)> {
        let paths = &scope[..];
        let (here, mut entries) = (Path::new("."), plain_entries(&[], paths)?);
        // A file that was announced with `git add --intent-to-add` and then deleted is on neither side.
        let announced = only_announced(paths)?;
        entries.retain(|entry| !(entry.modes[1] == NO_FILE && announced.contains(&entry.path)));
        let (root, mut pairs) = (git::root(here)?, git::pairs_of(here, &entries)?);
        let options = ["ls-files", "-z", "--others", "--exclude-standard", "--full-name"].map(PathBuf::from);
        let limits =
            if paths.is_empty() { vec!["--directory".into(), ":/".into()] } else { [&["--".into()], paths].concat() };
        for path in git::names_in(&git::run(here, options.iter().chain(&limits))?) {
            let file = root.join(path_of(&path));
            if file.symlink_metadata().is_ok_and(|about| about.is_file()) {
                pairs.push(FilePair { path, old_path: None, old: Input::Missing, new: Input::File(file) });
            }
        }
        let staged = |Entry { path, modes: [mode, _], ids: [id, _], .. }| (path, format!("{mode} {id}"));
        Ok((Destination::Index { root, scope, entries: entries.into_iter().map(staged).collect() }, pairs))
    }

    pub fn write(&self, files: &[&ChangedFile], direction: Direction, copies: &Copies) -> Written {
        let (root, entries) = match self {
            Destination::Folder { expectations, .. } => return write_into(expectations, files, direction, copies),
            Destination::Index { root, entries, .. } => (root, entries),
        };
        let paths = Vec::from_iter(files.iter().map(|file| file.path()));
        let change =
            || if direction == Direction::Forward { stage(root, files) } else { unstage(root, entries, files) };
        copies.around_staging(root, &paths, change).unwrap_or_else(|error| {
            let mut done = Written::default();
            paths.iter().for_each(|path| done.refuse(path, &error));
            done
        })
    }

    /// Says which way accepting goes.
    pub fn description(&self) -> String {
        match self {
            Destination::Folder { outputs, expectations } => {
                format!("Accepting copies from {} into {}", outputs.display(), expectations.display())
            }
            Destination::Index { .. } => "Accepting stages a file".to_owned(),
        }
    }

    /// What was done to `count` files, as a sentence that follows another.
    pub fn sentence(&self, count: usize, direction: Direction) -> String {
        let verb = match (self, direction) {
            _ if count == 0 => return String::new(),
            (Destination::Folder { .. }, Direction::Forward) => "Updated",
            (Destination::Folder { .. }, Direction::Back) => "Restored",
            (Destination::Index { .. }, Direction::Forward) => "Staged",
            (Destination::Index { .. }, Direction::Back) => "Unstaged",
        };
        format!(" {verb} {}.", count.of("file"))
    }
}

fn write_into(folder: &Path, files: &[&ChangedFile], direction: Direction, copies: &Copies) -> Written {
    let is_forward = direction == Direction::Forward;
    let update = |file: &&ChangedFile| {
        let [old, new] = file.hashes.clone();
        let (old_hash, new_hash) = if is_forward { (old, new) } else { (new, old) };
        Update { path: file.path().to_owned(), old_path: None, old_hash, new_hash }
    };
    let pairs: HashMap<&str, &FilePair> = files.iter().map(|file| (file.path(), &file.pair)).collect();
    tree::write(folder, &Vec::from_iter(files.iter().map(update)), copies, |update, _| {
        let pair = pairs[update.path.as_str()];
        Ok(if is_forward { &pair.new } else { &pair.old }.read()?.context("it has no content")?.into_owned())
    })
}

/// The files that `check` passes and that are still as they were compared. The others are refused.
fn untouched<'a>(
    root: &Path,
    files: &[&'a ChangedFile],
    check: impl Fn(&str) -> anyhow::Result<()>,
    done: &mut Written,
) -> Vec<&'a ChangedFile> {
    let check = |file: &ChangedFile| {
        ensure!(tree::hash_at(root, file.path())? == file.hashes[1], "it has changed since it was compared");
        check(file.path())
    };
    files.iter().copied().filter(|file| check(file).map_err(|error| done.refuse(file.path(), &error)).is_ok()).collect()
}

fn stage(root: &Path, files: &[&ChangedFile]) -> Written {
    let mut done = Written::default();
    let mut ready = untouched(root, files, |_| Ok(()), &mut done);
    // Removals go first, as a new file may take the place of a removed one's folder.
    ready.sort_by_key(|file| !file.pair.new.is_missing());
    update_index(root, &["--add", "--remove", "-z", "--stdin"], &ready, &|file| path_of(file.path()).into(), &mut done);
    done
}

fn unstage(root: &Path, entries: &HashMap<String, String>, files: &[&ChangedFile]) -> Written {
    if files.is_empty() {
        return Written::default();
    }
    let unstaged = git::entries(root, &["--no-renames"], &[])
        .map(|all| HashSet::<String>::from_iter(all.into_iter().map(|it| it.path)));
    let is_as_staged = |path: &str| {
        ensure!(
            unstaged.as_ref().is_ok_and(|paths| !paths.contains(path)),
            "something else has been staged for it since"
        );
        Ok(())
    };
    let mut done = Written::default();
    let ready = untouched(root, files, is_as_staged, &mut done);
    let (new, known): (Vec<&ChangedFile>, Vec<_>) = ready.into_iter().partition(|file| file.hashes[0].is_none());
    update_index(root, &["--force-remove", "-z", "--stdin"], &new, &|file| path_of(file.path()).into(), &mut done);
    // git lists a new file only if `git add --intent-to-add` has announced it, and so that is done again.
    let announced =
        Vec::from_iter(done.written.iter().filter(|&path| entries.contains_key(path)).map(|it| path_of(it)));
    let announce = ["--literal-pathspecs", "add", "--force", "-N", "--pathspec-from-file=-", "--pathspec-file-nul"];
    if let Err(error) = git::feed(root, &announce, announced) {
        let failed = Vec::from_iter(done.written.extract_if(.., |path| entries.contains_key(path)));
        failed.iter().for_each(|path| done.refuse(path, &error));
    }
    let record = |file: &ChangedFile| {
        OsString::from_iter([format!("{}\t", entries[file.path()]).into(), path_of(file.path()).into_os_string()])
    };
    update_index(root, &["-z", "--index-info"], &known, &record, &mut done);
    done
}

/// git takes all of a list or none of it, so a list that it refuses is halved until the cause is alone.
fn update_index(
    root: &Path,
    options: &[&str],
    files: &[&ChangedFile],
    record: &dyn Fn(&ChangedFile) -> OsString,
    done: &mut Written,
) {
    match git::feed(root, &[&["update-index"], options].concat(), files.iter().map(|file| record(file))) {
        Ok(()) => {
            for file in files {
                if file.pair.new.is_missing() { &mut done.deleted } else { &mut done.written }
                    .push(file.path().to_owned());
            }
        }
        Err(error) if files.len() == 1 || error.to_string().contains("index.lock") => {
            files.iter().for_each(|file| done.refuse(file.path(), &error))
        }
        Err(_) => {
            files.chunks(files.len().div_ceil(2)).for_each(|half| update_index(root, options, half, record, done))
        }
    }
}
