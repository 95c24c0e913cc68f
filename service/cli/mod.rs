//! The command line: one file per command.

mod accept;
mod apply;
mod connection;
mod decide;
mod diff;
mod doctor;
mod grep;
mod history;
mod init;
mod local;
mod normalize;
#[cfg(feature = "server")]
mod operator;
mod project;
mod pull;
mod restore;
mod review;
mod run;
mod run_lines;
mod sides;
mod status;
mod token;
mod undo;
mod upload;

use crate::common::report::printable;
use crate::tool::copies::Copies;
use crate::tool::inputs::driver;
use crate::tool::pager::Output;
use crate::tool::tree::Refusal;
use crate::wire::DecisionKind;
use anyhow::Context;
use clap::{CommandFactory, Parser};
use spirv_review_engine::Grammar;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

/// The exit status of every error.
const ERROR: u8 = 2;

/// Semantic SPIR-V diffs, and a tool and a service for reviewing a shader compiler's expectation updates
#[derive(Parser)]
#[command(name = "spirv-review", version, max_term_width = 110)]
enum Command {
    Diff(Box<diff::Arguments>),
    Review(Box<review::Arguments>),
    Accept(Box<accept::Arguments>),
    RestoreEquivalent(Box<restore::Arguments>),
    Undo(undo::Arguments),
    Normalize(normalize::Arguments),
    /// Show the commit that gave each line of a file its meaning, through renumberings and renames
    Blame(history::Arguments),
    /// List the commits that changed a file's meaning, with their rules
    Log(history::Arguments),
    Grep(grep::Arguments),
    Run(run::Arguments),
    #[cfg(feature = "server")]
    #[command(flatten)]
    Operator(operator::Command),
    #[command(subcommand)]
    Project(project::Command),
    #[command(subcommand)]
    Token(token::Command),
    Init(init::Arguments),
    Doctor(doctor::Arguments),
    Upload(Box<upload::Arguments>),
    Status(status::Arguments),
    /// Approve a run's changes
    Approve(decide::Arguments),
    /// Reject a run's changes
    Reject(decide::Arguments),
    Apply(apply::Arguments),
    Pull(pull::Arguments),
    /// Print completions for a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let outcome = match parse(std::env::args_os().collect()) {
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Review(arguments) => review::run(&arguments),
        Command::Accept(arguments) => accept::run(&arguments),
        Command::RestoreEquivalent(arguments) => restore::run(&arguments),
        Command::Undo(arguments) => undo::run(&arguments),
        Command::Normalize(arguments) => normalize::run(&arguments),
        Command::Blame(arguments) => history::blame(&arguments),
        Command::Log(arguments) => history::log(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Grep(arguments) => grep::run(&arguments),
        #[cfg(feature = "server")]
        Command::Operator(command) => operator::run(command),
        Command::Project(command) => project::run(&command),
        Command::Token(command) => token::run(&command),
        Command::Init(arguments) => init::run(&arguments),
        Command::Doctor(arguments) => doctor::run(&arguments),
        Command::Upload(arguments) => upload::run(&arguments),
        Command::Status(arguments) => status::run(&arguments),
        Command::Approve(arguments) => decide::run(DecisionKind::Approve, &arguments),
        Command::Reject(arguments) => decide::run(DecisionKind::Reject, &arguments),
        Command::Apply(arguments) => apply::run(&arguments),
        Command::Pull(arguments) => pull::run(&arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "spirv-review", &mut script);
            print(&String::from_utf8_lossy(&script)).map(|()| 0)
        }
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        complain(&error);
        ERROR
    }))
}

/// git adds its paths to a driver's command with no `--` before them.
fn parse(words: Vec<OsString>) -> Command {
    if words.get(1).is_none_or(|name| name != "diff") || words.iter().any(|word| word == "--") {
        return Command::parse_from(words);
    }
    let with_paths_from = |start: usize| [&words[..start], &["--".into()], &words[start..]].concat();
    match driver::start_of_arguments(&words[2..]) {
        Some(start) => Command::parse_from(with_paths_from(2 + start)),
        // For a file that is not merged yet, git adds its path alone.
        None if driver::is_called_by_git() && Command::try_parse_from(&words).is_err() => {
            Command::parse_from(with_paths_from(words.len() - 1))
        }
        None => Command::parse_from(words),
    }
}

fn complain(error: &anyhow::Error) {
    eprintln!("error: {}", printable(&format!("{error:#}")));
}

/// Says whether there were any.
fn complain_of(refusals: &[Refusal]) -> bool {
    refusals.iter().for_each(|Refusal { path, reason }| complain(&anyhow::anyhow!("refused {path}: {reason}")));
    !refusals.is_empty()
}

/// Names what a command deleted, and says how to get back what it replaced.
fn tell_of(copies: &Copies) {
    let Some(losses) = copies.losses() else { return };
    losses.deleted.iter().for_each(|path| eprintln!("Deleted {}", printable(path)));
    eprintln!("`spirv-review undo` takes this back. The earlier files are in {}", losses.copies.display());
}

/// Ends a local review: says what failed, and gives the exit status.
fn status_of_review(errors: &[anyhow::Error], refusals: &[Refusal], files_left: usize) -> u8 {
    errors.iter().for_each(complain);
    if complain_of(refusals) || !errors.is_empty() { ERROR } else { u8::from(files_left > 0) }
}

fn print(text: &str) -> anyhow::Result<()> {
    let mut output = Output::new(false);
    output.print(text).and_then(|()| output.finish()).context("cannot write the output")
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum PlainFormat {
    Text,
    Json,
}

#[derive(clap::Args)]
struct GrammarArguments {
    /// Extend the built-in grammar with a newer spirv.core.grammar.json from Khronos
    #[arg(long = "grammar", value_name = "FILE", env = "SPIRV_REVIEW_GRAMMAR")]
    files: Vec<PathBuf>,
}

impl GrammarArguments {
    fn load(&self) -> anyhow::Result<&'static Grammar> {
        self.files.iter().try_fold(Grammar::builtin(), |grammar, file| {
            let extended =
                std::fs::read(file).map_err(anyhow::Error::from).and_then(|json| Ok(grammar.extended_with(&json)?));
            Ok(&*Box::leak(Box::new(extended.with_context(|| format!("cannot use the grammar {}", file.display()))?)))
        })
    }
}

#[cfg(all(test, unix, feature = "server"))]
mod tests {
    use clap::CommandFactory;

    /// Each command's arguments, with their variables, defaults and values, and without the words about them.
    fn describe(command: &clap::Command) -> String {
        let mut text = format!("{}\n", command.get_name());
        for argument in command.get_arguments().filter(|argument| argument.get_id() != "help") {
            let mut words = vec![argument.to_string()];
            words.extend(argument.get_short().map(|short| format!("-{short}")));
            words.extend(argument.get_all_aliases().into_iter().flatten().map(|alias| format!("--{alias}")));
            words.extend(argument.get_env().map(|name| format!("${}", name.display())));
            words.extend(argument.get_default_values().iter().map(|value| format!("={}", value.display())));
            words.extend(argument.get_possible_values().iter().map(|value| format!("|{}", value.get_name())));
            words.extend(argument.is_required_set().then(|| "required".to_owned()));
            text += &format!("  {}\n", words.join(" "));
        }
        let nested = command.get_subcommands().filter(|nested| nested.get_name() != "help");
        text + &String::from_iter(nested.map(describe))
    }

    #[test]
    fn the_commands_flags_are_as_promised() {
        let mut command = super::Command::command();
        command.build();
        insta::assert_snapshot!("flags", describe(&command));
    }
}
