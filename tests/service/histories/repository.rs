//! A compiler's repository: what each commit holds and produces, and the same history in git for its CI jobs.

use crate::support::*;
use std::path::Path;
use tempfile::TempDir;

pub const FILES: [&str; 3] = ["a", "b", "c"];
pub const OPCODES: [&str; 3] = ["OpFAdd", "OpFMul", "OpFSub"];
pub const BRANCHES: [&str; 2] = ["main", "release/1"];

/// The stand-in validator refuses a module whose bound is this high, which is no part of its meaning.
pub const VALIDATOR: &str = "[ $(od -An -tu4 -j12 -N4) -lt 100 ] || { echo 'error: line 1: No good' >&2; exit 1; }";

pub type CommitId = usize;
pub const ROOT: CommitId = 0;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Module {
    pub meaning: usize,
    pub is_renumbered: bool,
    pub is_invalid: bool,
}

/// `2` for a meaning, with `r` if it is renumbered and `!` if it is invalid.
impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}{}{}", self.meaning, "r".repeat(self.is_renumbered.into()), "!".repeat(self.is_invalid.into()))
    }
}

impl Module {
    pub fn text(self) -> String {
        valid_shader(OPCODES[self.meaning], 1 + 20 * u32::from(self.is_renumbered) + 200 * u32::from(self.is_invalid))
    }

    pub fn with_hash(wanted: &str) -> Option<Module> {
        let module =
            |index: usize| Module { meaning: index / 4, is_renumbered: index & 1 > 0, is_invalid: index & 2 > 0 };
        (0..4 * OPCODES.len()).map(module).find(|module| hash(module.text()) == wanted)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree {
    /// What the compiler writes for each file, and the expectation that git has.
    pub produces: [Module; FILES.len()],
    pub holds: [Module; FILES.len()],
    pub ignores: [bool; FILES.len()],
}

/// What an author does to a tree.
#[derive(Clone, Copy, Debug)]
pub enum Work {
    Change(usize, Module),
    /// Changes the compiler and leaves the expectation.
    Produce(usize, Module),
    /// Edits the expectation and leaves the compiler.
    Hold(usize, Module),
    Ignore(usize),
}

impl Tree {
    pub fn after(&self, work: &[Work]) -> Tree {
        let mut tree = self.clone();
        for &work in work {
            match work {
                Work::Change(file, module) => (tree.produces[file], tree.holds[file]) = (module, module),
                Work::Produce(file, module) => tree.produces[file] = module,
                Work::Hold(file, module) => tree.holds[file] = module,
                // A job with nothing to upload fails by itself.
                Work::Ignore(file) => {
                    tree.ignores[file] |= tree.ignores.iter().filter(|is_ignored| !**is_ignored).count() > 1
                }
            }
        }
        tree
    }
}

pub struct Commit {
    pub parents: Vec<CommitId>,
    pub tree: Tree,
    pub name: String,
    /// The pull request that it is a commit of, or the one that it merges.
    pub pull_request: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expectations {
    Stored,
    InGit,
    /// In git, and the compiler writes over them.
    InPlace,
}

pub struct Repository {
    folder: TempDir,
    pub expectations: Expectations,
    pub commits: Vec<Commit>,
    pub tips: [CommitId; BRANCHES.len()],
}

impl Repository {
    pub fn new(expectations: Expectations) -> Repository {
        let mut repository = Repository { folder: folder(&[]), expectations, commits: Vec::new(), tips: [ROOT; 2] };
        repository.run("git init -qb unused --template=");
        repository.commit(&[], Tree::default(), None);
        (0..BRANCHES.len()).for_each(|branch| repository.move_branch(branch, ROOT));
        repository
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn run(&self, script: &str) -> String {
        Output::of(&mut shell(self.path(), script)).exits(0).stdout.trim().to_owned()
    }

    pub fn outputs_folder(&self) -> &'static str {
        if self.expectations == Expectations::InPlace { "expected" } else { "build" }
    }

    pub fn commit(&mut self, parents: &[CommitId], tree: Tree, pull_request: Option<usize>) -> CommitId {
        let id = self.commits.len();
        let ignored =
            Vec::from_iter(FILES.iter().zip(tree.ignores).filter_map(|(name, is_ignored)| is_ignored.then_some(name)));
        let mut settings =
            format!("project = 'compiler'\noutputs = '{}'\nignore = {ignored:?}\n", self.outputs_folder());
        let mut files = Vec::new();
        if self.expectations != Expectations::Stored {
            settings += "git-base = 'origin/main'\nexpectations = 'expected'\n";
            files
                .extend(FILES.iter().zip(tree.holds).map(|(name, module)| (format!("expected/{name}"), module.text())));
        }
        files.push(("spirv-review.toml".to_owned(), settings));

        let data = |text: &str| format!("data {}\n{text}\n", text.len());
        let message = format!("{id} in {}", self.path().display());
        let mut stream = format!(
            "commit refs/commits/{id}\nmark :1\ncommitter Test <test@example.invalid> {} +0000\n",
            1_700_000_000 + id
        );
        stream += &data(&message);
        stream.extend(
            ["from", "merge"]
                .iter()
                .zip(parents)
                .map(|(word, &parent)| format!("{word} {}\n", self.commits[parent].name)),
        );
        stream.extend(files.iter().map(|(path, text)| format!("M 644 inline {path}\n{}", data(text))));
        write(self.path(), &[(".git/stream", &(stream + "\nget-mark :1\n"))]);
        let name = self.run("git fast-import --quiet <.git/stream");
        self.commits.push(Commit { parents: parents.to_vec(), tree, name, pull_request });
        id
    }

    pub fn move_branch(&mut self, branch: usize, commit: CommitId) {
        self.run(&format!("git update-ref refs/remotes/origin/{} {}", BRANCHES[branch], self.commits[commit].name));
        self.tips[branch] = commit;
    }

    pub fn tree(&self, commit: CommitId) -> &Tree {
        &self.commits[commit].tree
    }

    /// The commit and its first parents, back to the root.
    pub fn lineage(&self, commit: CommitId) -> impl Iterator<Item = CommitId> {
        std::iter::successors(Some(commit), |&commit| self.commits[commit].parents.first().copied())
    }

    pub fn is_on(&self, branch: usize, commit: CommitId) -> bool {
        self.lineage(self.tips[branch]).any(|other| other == commit)
    }

    pub fn is_ancestor(&self, ancestor: CommitId, of: CommitId) -> bool {
        of == ancestor
            || of > ancestor && self.commits[of].parents.iter().any(|&parent| self.is_ancestor(ancestor, parent))
    }
}
