//! The command line: one file per command.

mod diff;
mod normalize;

use crate::report::pager::Output;
use crate::report::printable;
use anyhow::Context;
use clap::{CommandFactory, Parser};
use spirv_review_engine::Grammar;
use std::path::PathBuf;
use std::process::ExitCode;

/// The exit status of every error.
const ERROR: u8 = 2;

/// Semantic SPIR-V diffs, and a service for reviewing a shader compiler's expectation updates
#[derive(Parser)]
#[command(name = "spirv-review", version, max_term_width = 110)]
enum Command {
    Diff(diff::Arguments),
    Normalize(normalize::Arguments),
    /// Print completions for a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Normalize(arguments) => normalize::run(&arguments),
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

fn complain(error: &anyhow::Error) {
    eprintln!("error: {}", printable(&format!("{error:#}")));
}

fn print(text: &str) -> anyhow::Result<()> {
    let mut output = Output::new(false);
    output.print(text).and_then(|()| output.finish()).context("cannot write the output")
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
