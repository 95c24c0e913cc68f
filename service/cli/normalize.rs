//! `normalize`: prints a file as canonical assembly.

use super::GrammarArguments;
use crate::common::report::printable;
use crate::tool::inputs::Input;
use std::path::PathBuf;

/// Print canonical assembly, which renumbering and meaningless reordering leave unchanged
#[derive(clap::Args)]
pub struct Arguments {
    /// A file in any format, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    grammar: GrammarArguments,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let input = Input::named(&arguments.file)?;
    let (text, notes) = spirv_review_engine::normalize(&input.read()?.unwrap_or_default(), arguments.grammar.load()?);
    notes.iter().for_each(|note| eprintln!("note: {}", printable(&note.to_string())));
    let is_terminal = std::io::IsTerminal::is_terminal(&std::io::stdout());
    super::print(&if is_terminal { text.lines().map(|line| printable(line) + "\n").collect() } else { text })?;
    Ok(0)
}
