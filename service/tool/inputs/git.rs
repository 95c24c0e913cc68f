//! Reads revisions through the `git` command, with no checkout.

use super::{FilePair, Input, lfs};
use crate::paths::{name_from_bytes, path_of};
use anyhow::{Context, bail, ensure};
use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex};

/// How git's mode of an entry starts.
pub const PLAIN_FILE: &str = "100";
pub const SUBMODULE: &str = "160";

/// Runs git in `folder` and returns what it printed, or fails with its complaint.
pub fn run<S: AsRef<OsStr>>(folder: &Path, arguments: impl IntoIterator<Item = S>) -> anyhow::Result<Vec<u8>> {
    finish(Command::new("git").current_dir(folder).args(arguments).stdin(Stdio::null()))
}

/// Runs a command that reads `-z` records, such as paths, which may be more than a command line holds.
pub fn feed(
    folder: &Path,
    arguments: &[&str],
    records: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> anyhow::Result<()> {
    let bytes =
        Vec::from_iter(records.into_iter().flat_map(|record| [record.as_ref().as_encoded_bytes(), b"\0"].concat()));
    if bytes.is_empty() { Ok(()) } else { run_with_input(folder, arguments, &bytes) }
}

/// In a partial clone, gets those of the files of `trees` that are `wanted` in one request, where git would make one for each.
pub fn prefetch(folder: &Path, trees: &[&str], wanted: &HashSet<&str>) -> anyhow::Result<()> {
    let Ok(settings) = text(folder, &["config", "--get-regexp", r"^remote\..*\.promisor$", "true"]) else {
        return Ok(());
    };
    let remote = settings.lines().find_map(|line| line.strip_prefix("remote.")?.strip_suffix(".promisor true"));
    let objects = text(folder, &[&["rev-list", "--objects", "--no-walk", "--missing=print"], trees].concat())?;
    let missing = objects.lines().filter_map(|line| line.strip_prefix('?')).filter(|id| wanted.contains(id));
    let missing = String::from_iter(missing.map(|id| format!("{id}\n")));
    let Some(remote) = remote.filter(|_| !missing.is_empty()) else { return Ok(()) };
    let fetch = [
        "-c",
        "fetch.negotiationAlgorithm=noop",
        "fetch",
        "--no-tags",
        "--no-write-fetch-head",
        "--recurse-submodules=no",
    ];
    run_with_input(folder, &[&fetch[..], &["--filter=blob:none", "--stdin", remote]].concat(), missing.as_bytes())
}

fn run_with_input(folder: &Path, arguments: &[&str], bytes: &[u8]) -> anyhow::Result<()> {
    let mut input = tempfile::tempfile()?;
    input.write_all(bytes)?;
    input.rewind()?;
    finish(Command::new("git").current_dir(folder).args(arguments).stdin(input)).map(drop)
}

fn finish(command: &mut Command) -> anyhow::Result<Vec<u8>> {
    let output = command.output().context("cannot run git")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "git: {}",
        complaint.lines().next().unwrap_or("failed").trim_start_matches("fatal: ")
    );
    Ok(output.stdout)
}

/// Runs a command that prints text.
pub fn text(folder: &Path, arguments: &[&str]) -> anyhow::Result<String> {
    Ok(String::from_utf8_lossy(&run(folder, arguments)?).trim_end_matches(['\r', '\n']).to_owned())
}

/// Reads objects one after another from a single `git cat-file`.
#[derive(Debug)]
pub struct Objects {
    folder: PathBuf,
    git_folder: PathBuf,
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Objects {
    pub fn open(folder: &Path) -> anyhow::Result<Objects> {
        let git_folder = folder.join(text(folder, &["rev-parse", "--git-common-dir"])?);
        let mut command = Command::new("git");
        command.current_dir(folder).args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().context("cannot run git")?;
        let (requests, replies) = child.stdin.take().zip(child.stdout.take()).context("cannot talk to git")?;
        Ok(Objects { folder: folder.to_owned(), git_folder, child, requests, replies: BufReader::new(replies) })
    }

    pub fn read(&mut self, id: &str) -> anyhow::Result<Vec<u8>> {
        self.find(id)?.with_context(|| format!("git does not have the object {id}"))
    }

    /// The file that `name` stands for, such as `HEAD:a/b`, if there is one.
    pub fn find(&mut self, name: &str) -> anyhow::Result<Option<Vec<u8>>> {
        ensure!(!name.contains('\n'), "git cannot look up {name:?}");
        self.requests.write_all(format!("{name}\n").as_bytes())?;
        let mut header = String::new();
        self.replies.read_line(&mut header)?;
        let Some(Ok(size)) = header.trim_end().rsplit(' ').next().map(str::parse::<usize>) else { return Ok(None) };
        let mut bytes = vec![0; size + 1];
        self.replies.read_exact(&mut bytes)?;
        bytes.pop();
        header.contains(" blob ").then(|| lfs::resolve(&self.folder, &self.git_folder, bytes)).transpose()
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// What `git diff` finds changed for `revisions`: `A..B`, `A...B`, or one revision against the working tree.
pub fn pairs(revisions: &str, paths: &[PathBuf]) -> anyhow::Result<Vec<FilePair>> {
    pairs_in(Path::new("."), revisions, "--diff-filter=ACDMRTUX", paths)
}

/// Every plain file of the new side of `revisions`, as a pair with itself. Each is read when its turn comes.
pub fn files_of_new_side(revisions: &str, paths: &[PathBuf]) -> anyhow::Result<Vec<FilePair>> {
    let here = Path::new(".");
    let nothing = text(here, &["hash-object", "-t", "tree", "--stdin"])?;
    let listed = text(here, &["rev-parse", "--revs-only", "--end-of-options", revisions])?;
    let commit = listed.lines().next().filter(|_| listed.lines().any(|line| line.starts_with('^')));
    let options = Vec::from_iter(["--no-renames", &nothing].into_iter().chain(commit));
    let (root, objects) = (root(here)?, Arc::new(Mutex::new(Objects::open(here)?)));
    let pair = |Entry { path, ids: [_, id], .. }| {
        let file =
            if commit.is_some() { Input::Blob(objects.clone(), id) } else { Input::File(root.join(path_of(&path))) };
        FilePair { path, old_path: None, old: file.clone(), new: file }
    };
    Ok(entries(here, &options, paths)?.into_iter().filter(|it| it.modes[1].starts_with(PLAIN_FILE)).map(pair).collect())
}

/// The working tree that `folder` is in, or else its bare repository.
pub fn root(folder: &Path) -> anyhow::Result<PathBuf> {
    let found =
        text(folder, &["rev-parse", "--show-toplevel"]).or_else(|_| text(folder, &["rev-parse", "--absolute-git-dir"]));
    found.map(PathBuf::from)
}

/// A file that `git diff --raw` lists. The modes and IDs are the old one's and the new one's.
pub struct Entry {
    pub old_path: String,
    pub path: String,
    pub modes: [String; 2],
    pub ids: [String; 2],
    pub is_unmerged: bool,
}

/// What `git diff` lists with these options.
pub fn entries(here: &Path, options: &[&str], paths: &[PathBuf]) -> anyhow::Result<Vec<Entry>> {
    let options = [&["diff", "--raw", "-z", "--no-abbrev", "--no-relative"], options, &["--"]].concat();
    let listing = run(here, options.into_iter().map(OsStr::new).chain(paths.iter().map(|path| path.as_os_str())))?;
    let (mut fields, mut entries) = (names_in(&listing), Vec::new());
    while let Some(entry) = fields.next() {
        let words = Vec::from_iter(entry.trim_start_matches(':').split(' ').map(str::to_owned));
        let Ok([old_mode, new_mode, old_id, new_id, status]) = <[String; 5]>::try_from(words) else {
            bail!("cannot understand git's entry {entry:?}");
        };
        let old_path = fields.next().unwrap_or_default();
        let path = if status.starts_with(['R', 'C']) { fields.next().unwrap_or_default() } else { old_path.clone() };
        entries.push(Entry {
            old_path,
            path,
            modes: [old_mode, new_mode],
            ids: [old_id, new_id],
            is_unmerged: status == "U",
        });
    }
    Ok(entries)
}

/// The fields of a listing that git made with `-z`.
pub fn names_in(listing: &[u8]) -> impl Iterator<Item = String> {
    listing.split(|&byte| byte == 0).filter(|field| !field.is_empty()).map(name_from_bytes)
}

pub fn pairs_in(here: &Path, revisions: &str, filter: &str, paths: &[PathBuf]) -> anyhow::Result<Vec<FilePair>> {
    pairs_of(here, &entries(here, &["--find-renames", filter, "--end-of-options", revisions], paths)?)
}

pub fn pairs_of(here: &Path, entries: &[Entry]) -> anyhow::Result<Vec<FilePair>> {
    let (root, mut objects, mut pairs) = (root(here)?, Objects::open(here)?, Vec::new());
    for Entry { old_path, path, modes, ids, .. } in entries {
        let mut input = |mode: &str, id: &str| -> anyhow::Result<Input> {
            let is_in_working_tree = id.bytes().all(|digit| digit == b'0');
            Ok(match mode {
                // Its files may have changed, so it is shown as git shows it.
                _ if mode.starts_with(SUBMODULE) => {
                    submodule(if is_in_working_tree { "of the working tree" } else { id })
                }
                // A link is no shader.
                _ if !mode.starts_with(PLAIN_FILE) => Input::Missing,
                _ if is_in_working_tree => Input::File(root.join(path_of(path))),
                _ => Input::Bytes(objects.read(id)?),
            })
        };
        let (old, new) = (input(&modes[0], &ids[0])?, input(&modes[1], &ids[1])?);
        if !(old.is_missing() && new.is_missing()) {
            pairs.push(FilePair::new(old_path.clone(), path.clone(), old, new));
        }
    }
    Ok(pairs)
}

pub fn submodule(commit: &str) -> Input {
    Input::Bytes(format!("Subproject commit {commit}\n").into_bytes())
}
