//! `grep`: finds instructions in files of any format.

use super::{ERROR, GrammarArguments, PlainFormat, complain};
use crate::common::report::terminal::{GREEN, MAGENTA, Terminal};
use crate::paths::PathFilter;
use crate::tool::inputs::{Input, folders};
use crate::tool::pager;
use crate::wire::Found;
use rayon::prelude::*;
use spirv_review_engine::{Query, search};
use std::path::PathBuf;

/// Find the expectations that use an opcode, capability, decoration or other word
///
/// Exits 0 if something was found, 1 if not, and 2 on an error.
#[derive(clap::Args)]
pub struct Arguments {
    /// What one instruction has, such as OpImageGather, FClamp or 'BuiltIn FragCoord'
    words: String,
    /// Files or folders
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Print only the names of the files
    #[arg(long, short = 'l')]
    files_with_matches: bool,
    /// Search only the paths that match
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Leave out the paths that match
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    #[arg(long, value_enum, default_value_t = PlainFormat::Text)]
    format: PlainFormat,
    #[command(flatten)]
    grammar: GrammarArguments,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    anyhow::ensure!(!arguments.words.trim().is_empty(), "give a word to look for, such as OpImageGather");
    let (grammar, filter) = (arguments.grammar.load()?, PathFilter::new(&arguments.include, &arguments.exclude)?);
    let mut files = Vec::new();
    for path in &arguments.paths {
        if path.is_dir() {
            let inside = folders::list(path)?.into_iter().filter(|(name, _)| filter.accepts(name));
            files.extend(
                inside.map(|(_, file)| {
                    (file.strip_prefix(".").unwrap_or(&file).display().to_string(), Input::File(file))
                }),
            );
        } else {
            files.push((path.display().to_string(), Input::named(path)?));
        }
    }
    let queries = [Query::words(&arguments.words)];
    let search_file = |(path, input): &(String, Input)| {
        let lines = search(&input.read()?.unwrap_or_default(), &queries, grammar).concat();
        anyhow::Ok(Found::of(path, &lines, usize::MAX))
    };
    let (found, errors): (Vec<_>, Vec<_>) = files.par_iter().map(search_file).partition(Result::is_ok);
    let found: Vec<Found> = found.into_iter().flatten().flatten().collect();
    // Such a word may also be a string, or an opcode that is newer than the grammar.
    if let (true, Some(unknown)) = (found.is_empty(), queries[0].unknown_opcodes(grammar).first()) {
        anyhow::bail!("there is no opcode {unknown}, and no file has that word");
    }
    super::print(&match arguments.format {
        PlainFormat::Json => format!("{}\n", serde_json::json!({"files": found})),
        PlainFormat::Text => text(&found, arguments.files_with_matches),
    })?;
    errors.iter().filter_map(|error| error.as_ref().err()).for_each(complain);
    Ok(if errors.is_empty() { u8::from(found.is_empty()) } else { ERROR })
}

fn text(found: &[Found], only_names: bool) -> String {
    let (terminal, mut out) = (Terminal { color: pager::wants_color(), ..Terminal::default() }, String::new());
    for file in found {
        if only_names {
            terminal.paint_line(&mut out, MAGENTA, &file.path);
            continue;
        }
        for line in &file.lines {
            terminal.paint(&mut out, MAGENTA, &file.path);
            terminal.paint(&mut out, GREEN, &format!(":{}: ", line.line));
            terminal.paint_line(&mut out, anstyle::Style::new(), &line.text);
        }
    }
    out
}
