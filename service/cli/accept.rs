//! `accept`: writes chosen outputs into the expectations, for scripts.

use super::sides::{SideArguments, Sides};
use super::{PlainFormat, print, status_of_review};
use crate::common::report::patterns::Patterns;
use crate::common::report::{Count, printable};
use crate::tool::copies::Copies;
use crate::tool::review::changes::{ChangedFile, Changes};
use crate::tool::review::destination::{Destination, Direction};
use crate::tool::review::journal::Journal;
use crate::tool::tree::Written;
use anyhow::bail;
use std::collections::HashSet;

/// Write outputs into the expectations: all of them, the proved ones, or those of some patterns or paths
///
/// A file is written only if all its edits are accepted. One that is newly invalid, is empty or was rejected in a saved
/// review is written only if --path names that very file. A pattern leaves out the files that behave differently, if most
/// of its files do not. Exits 0 if nothing is left to review, 1 if something is, and 2
/// on an error.
#[derive(clap::Args)]
#[command(
    override_usage = "spirv-review accept [OPTIONS] <--all|--proved|--pattern ID|--path PATH> OUTPUTS EXPECTATIONS\n       spirv-review accept [OPTIONS] <--all|--proved|--pattern ID|--path PATH> --git [PATH]...",
    group = clap::ArgGroup::new("choice").required(true).multiple(true)
)]
pub struct Arguments {
    /// Accept every change
    #[arg(long, group = "choice")]
    all: bool,
    /// Accept the files that are proved to behave as before, and in which nothing else has changed
    #[arg(long, group = "choice", conflicts_with = "no_prove")]
    proved: bool,
    /// Accept the edits of a pattern and of all its other forms; may be repeated
    #[arg(long = "family", value_name = "ID", group = "choice")]
    families: Vec<String>,
    /// Accept the edits of a pattern, as `diff --patterns` names it; may be repeated
    #[arg(long = "pattern", value_name = "ID", group = "choice")]
    patterns: Vec<String>,
    /// Accept a file or a folder, by its path inside the expectations, or with --git in the repository; may be repeated
    #[arg(long = "path", value_name = "PATH", group = "choice")]
    chosen_paths: Vec<String>,
    /// Also write the files that mean the same as their outputs
    #[arg(long, group = "choice")]
    equivalent: bool,
    /// Also delete the chosen expectations that have no output
    #[arg(long)]
    delete: bool,
    /// List what would be written, and write nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    #[arg(long, value_enum, default_value_t = PlainFormat::Text)]
    format: PlainFormat,
    #[command(flatten)]
    sides: SideArguments,
}

#[derive(serde::Serialize)]
struct Outcome<'a> {
    #[serde(flatten)]
    files: Written,
    /// They still need a review.
    left: Vec<&'a str>,
    /// They are equivalent, and were left alone.
    kept: Vec<&'a str>,
    /// Those of `left` that were chosen, and why that is not enough.
    held: Vec<Held<'a>>,
}

#[derive(serde::Serialize)]
struct Held<'a> {
    path: &'a str,
    reason: Hold,
}

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
enum Hold {
    Rejected,
    NewlyInvalid,
    Differs,
    Empty,
    NoOutput,
}

impl Hold {
    fn advice(self) -> &'static str {
        match self {
            Hold::Rejected => "it was rejected in a review; --path with its name accepts it",
            Hold::NewlyInvalid => "it is newly invalid; --path with its name accepts it",
            Hold::Differs => "it behaves differently, unlike most files of its rule; --path with its name accepts it",
            Hold::Empty => "its output is empty; --path with its name accepts it",
            Hold::NoOutput => "it has no output; --delete deletes it, and --partial or --ignore passes over it",
        }
    }
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let Sides { destination, pairs, mut comparison } = arguments.sides.find()?;
    let (options, needs_edits) = (&mut comparison.options, arguments.is_by_rule());
    (options.context, options.edits, options.lines, options.marks) = (Some(0), needs_edits, needs_edits, false);
    comparison.compilers.take_if(|_| !needs_edits && !arguments.proved);
    let changes = Changes::find(pairs, &comparison);
    arguments.check_names(&changes)?;
    let rules = arguments.rules(&changes);

    // Where no review could be saved, none has been.
    let rejected = Journal::of(&destination).map_or(Ok(HashSet::new()), |journal| journal.rejected(&changes.files))?;
    let (mut chosen, mut left, mut held) = (Vec::new(), Vec::new(), Vec::new());
    for file in &changes.files {
        let is_exception = !arguments.takes_whole(file) && rules.exceptions.contains(file.path());
        let hold = || arguments.hold_on(file, &destination, &rejected).or(is_exception.then_some(Hold::Differs));
        match (arguments.takes_whole(file) || rules.cover(file)).then(hold) {
            Some(None) => chosen.push(file),
            hold => {
                held.extend(hold.flatten().map(|reason| Held { path: file.path(), reason }));
                left.push(file);
            }
        }
    }
    let (equivalent, kept): (Vec<&ChangedFile>, Vec<_>) =
        changes.equivalent.iter().partition(|file| arguments.takes_equivalent(file));
    chosen.extend(equivalent);
    for file in chosen.iter().filter(|file| file.is_newly_invalid()) {
        eprintln!("warning: {} is newly invalid", printable(file.path()));
    }
    let copies = Copies::new("accept");
    let files =
        if arguments.dry_run { foreseen(&chosen) } else { destination.write(&chosen, Direction::Forward, &copies) };
    let [left, kept] = [left, kept].map(|files| Vec::from_iter(files.into_iter().map(ChangedFile::path)));
    let outcome = Outcome { files, left, kept, held };
    match arguments.format {
        PlainFormat::Json => print(&(serde_json::to_string(&outcome)? + "\n"))?,
        PlainFormat::Text => print(&outcome.text(&destination, arguments.dry_run))?,
    }
    super::tell_of(&copies);
    Ok(status_of_review(&changes.errors, &outcome.files.refused, outcome.left.len()))
}

fn is_under(path: &str, chosen: &str) -> bool {
    let chosen = chosen.trim_start_matches("./").trim_end_matches('/');
    path.strip_prefix(chosen).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[derive(Default)]
struct ChosenRules {
    patterns: HashSet<String>,
    /// The paths that some of them leave out.
    exceptions: HashSet<String>,
}

impl ChosenRules {
    fn cover(&self, file: &ChangedFile) -> bool {
        let own = &file.report.patterns;
        !own.is_empty() && own.iter().all(|pattern| self.patterns.contains(pattern))
    }
}

impl Arguments {
    fn names(&self, file: &ChangedFile) -> bool {
        self.chosen_paths.iter().any(|chosen| is_under(file.path(), chosen))
    }

    fn is_by_rule(&self) -> bool {
        !self.patterns.is_empty() || !self.families.is_empty()
    }

    fn takes_whole(&self, file: &ChangedFile) -> bool {
        self.all || self.names(file) || self.proved && file.report.evidence.is_wholly_proved()
    }

    fn rules(&self, changes: &Changes) -> ChosenRules {
        let (mut patterns, mut chosen) = (Patterns::default(), ChosenRules::default());
        changes.files.iter().for_each(|file| patterns.add_report(&file.report));
        for family in patterns.families() {
            let is_chosen = family.forms.iter().any(|form| self.families.contains(&form.id));
            for form in family.forms.iter().filter(|form| is_chosen || self.patterns.contains(&form.id)) {
                chosen.patterns.insert(form.id.clone());
                chosen
                    .exceptions
                    .extend(if is_chosen { &family.reach } else { &form.reach }.exceptions.iter().cloned());
            }
        }
        chosen
    }

    /// Why a choice of many files does not cover this one.
    fn hold_on(&self, file: &ChangedFile, destination: &Destination, rejected: &HashSet<&str>) -> Option<Hold> {
        let is_named = self.chosen_paths.iter().any(|chosen| chosen.trim_start_matches("./") == file.path());
        let is_empty = || file.pair.new.read().ok().flatten().is_some_and(|bytes| bytes.trim_ascii().is_empty());
        // Staging a removal deletes nothing.
        let would_delete = file.pair.new.is_missing() && matches!(destination, Destination::Folder { .. });
        match () {
            () if is_named => None,
            () if rejected.contains(file.path()) => Some(Hold::Rejected),
            () if file.is_newly_invalid() => Some(Hold::NewlyInvalid),
            () if is_empty() => Some(Hold::Empty),
            () => (would_delete && !self.delete).then_some(Hold::NoOutput),
        }
    }

    /// With nothing but paths, only theirs are meant.
    fn takes_equivalent(&self, file: &ChangedFile) -> bool {
        let is_by_path_alone = !self.chosen_paths.is_empty() && !self.is_by_rule() && !self.all && !self.proved;
        self.equivalent && (!is_by_path_alone || self.names(file))
    }

    /// A slip in a name must not pass for a choice of nothing. A call that has nothing left to do may be repeated.
    fn check_names(&self, changes: &Changes) -> anyhow::Result<()> {
        let first_equivalent = changes.equivalent.first().filter(|_| self.equivalent);
        let Some(example) = changes.files.first().or(first_equivalent) else { return Ok(()) };
        let patterns: HashSet<&String> = changes.files.iter().flat_map(|file| &file.report.patterns).collect();
        if let Some(unknown) = self.patterns.iter().chain(&self.families).find(|pattern| !patterns.contains(pattern)) {
            bail!("no file has the pattern {unknown}; `spirv-review diff --patterns EXPECTATIONS OUTPUTS` lists them");
        }
        let changed = || changes.files.iter().chain(&changes.equivalent).map(ChangedFile::path);
        let is_known = |chosen: &&String| {
            changed().chain(changes.identical.iter().map(String::as_str)).any(|path| is_under(path, chosen))
        };
        match self.chosen_paths.iter().find(|chosen| !is_known(chosen)) {
            Some(unknown) => bail!("there is no {unknown}; a path is given as in {}", example.path()),
            None => Ok(()),
        }
    }
}

fn foreseen(files: &[&ChangedFile]) -> Written {
    let paths = |is_removed| {
        files
            .iter()
            .filter(|file| file.pair.new.is_missing() == is_removed)
            .map(|file| file.path().to_owned())
            .collect()
    };
    Written { written: paths(false), deleted: paths(true), ..Written::default() }
}

impl Outcome<'_> {
    fn text(&self, destination: &Destination, is_dry_run: bool) -> String {
        let Written { written, deleted, .. } = &self.files;
        let (files, removals) = (written.len().of("file"), deleted.len().spelled());
        let done = match (destination, is_dry_run) {
            (Destination::Folder { .. }, false) => format!("Wrote {files} and deleted {removals}"),
            (Destination::Folder { .. }, true) => format!("Would write {files} and delete {removals}"),
            (Destination::Index { .. }, false) => format!("Staged {files} and {}", deleted.len().of("removal")),
            (Destination::Index { .. }, true) => format!("Would stage {files} and {}", deleted.len().of("removal")),
        };
        let list = |verb: &str, paths: &[String]| {
            String::from_iter(paths.iter().map(|path| format!("{verb} {}\n", printable(path))))
        };
        let listed = if is_dry_run { list("write", written) + &list("delete", deleted) } else { String::new() };
        let kept = if self.kept.is_empty() {
            String::new()
        } else {
            format!(", {} equivalent and kept", self.kept.len().spelled())
        };
        let line = |Held { path, reason }: &Held| format!("left {}: {}\n", printable(path), reason.advice());
        let held = String::from_iter(self.held.iter().map(line));
        format!("{listed}{held}{done}; {} left to review{kept}\n", self.left.len().spelled())
    }
}
