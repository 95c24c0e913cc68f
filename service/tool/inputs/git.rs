//! Reads revisions through the `git` command, with no checkout.

use super::{FilePair, Input, lfs};
use anyhow::{Context, bail, ensure};
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

/// How git's mode of an entry starts.
pub const PLAIN_FILE: &str = "100";
pub const SUBMODULE: &str = "160";

/// Runs git in `folder` and returns what it printed, or fails with its complaint.
pub fn run<S: AsRef<OsStr>>(folder: &Path, arguments: impl IntoIterator<Item = S>) -> anyhow::Result<Vec<u8>> {
    let output = Command::new("git")
        .current_dir(folder)
        .args(arguments)
        .stdin(Stdio::null())
        .output()
        .context("cannot run git")?;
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

/// The working tree that `folder` is in, or else its bare repository.
pub fn root(folder: &Path) -> anyhow::Result<PathBuf> {
    let found =
        text(folder, &["rev-parse", "--show-toplevel"]).or_else(|_| text(folder, &["rev-parse", "--absolute-git-dir"]));
    found.map(PathBuf::from)
}

pub fn pairs_in(here: &Path, revisions: &str, filter: &str, paths: &[PathBuf]) -> anyhow::Result<Vec<FilePair>> {
    let root = root(here)?;
    let options = [
        "diff",
        "--raw",
        "-z",
        "--no-abbrev",
        "--no-relative",
        "--find-renames",
        filter,
        "--end-of-options",
        revisions,
        "--",
    ];
    let listing = run(here, options.map(OsStr::new).into_iter().chain(paths.iter().map(|path| path.as_os_str())))?;
    let listing = String::from_utf8_lossy(&listing);
    let (mut fields, mut objects, mut pairs) = (listing.split_terminator('\0'), Objects::open(here)?, Vec::new());
    while let Some(entry) = fields.next() {
        let [old_mode, new_mode, old_id, new_id, status] =
            entry.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
        else {
            bail!("cannot understand git's entry {entry:?}");
        };
        let old_path = fields.next().unwrap_or_default();
        let path = if status.starts_with(['R', 'C']) { fields.next().unwrap_or_default() } else { old_path };
        let mut input = |mode: &str, id: &str| -> anyhow::Result<Input> {
            let is_in_working_tree = id.bytes().all(|digit| digit == b'0');
            Ok(match mode {
                // Its files may have changed, so it is shown as git shows it.
                _ if mode.starts_with(SUBMODULE) => {
                    let commit = if is_in_working_tree { "of the working tree" } else { id };
                    Input::Bytes(format!("Subproject commit {commit}\n").into_bytes())
                }
                // A link is no shader.
                _ if !mode.starts_with(PLAIN_FILE) => Input::Missing,
                _ if is_in_working_tree => Input::File(root.join(path)),
                _ => Input::Bytes(objects.read(id)?),
            })
        };
        let (old, new) = (input(old_mode, old_id)?, input(new_mode, new_id)?);
        if !(old.is_missing() && new.is_missing()) {
            pairs.push(FilePair::new(old_path.to_owned(), path.to_owned(), old, new));
        }
    }
    Ok(pairs)
}

/// The pair that git hands to an external diff driver: `path old-file old-id old-mode new-file new-id new-mode`,
/// then the new path and a message if the file was renamed.
pub fn driver_pair(arguments: &[PathBuf]) -> Option<FilePair> {
    let is_mode =
        |mode: &Path| mode.to_str().is_some_and(|mode| mode == "." || mode.bytes().all(|digit| digit.is_ascii_digit()));
    let [old_path, old, _, old_mode, new, _, new_mode, renamed @ ..] = arguments else { return None };
    let name = |path: &PathBuf| path.display().to_string();
    // These are file names, even `-`.
    let input =
        |file: &PathBuf| if file == Path::new("/dev/null") { Input::Missing } else { Input::File(file.clone()) };
    let pair = FilePair::new(name(old_path), name(renamed.first().unwrap_or(old_path)), input(old), input(new));
    (is_mode(old_mode) && is_mode(new_mode) && renamed.len() <= 2).then_some(pair)
}
