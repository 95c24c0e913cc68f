//! `run`: runs one module on an example's inputs.

use super::{GrammarArguments, PlainFormat, print};
use crate::common::report::printable;
use crate::tool::inputs::Input;
use anyhow::{Context, bail};
use serde_json::Value;
use spirv_review_behaviour::Example;
use std::path::{Path, PathBuf};

/// Run a module in the interpreter, and print what it writes
///
/// It runs one invocation, or one workgroup of a compute shader. Every input that the example does not give is 0.
#[derive(clap::Args)]
pub struct Arguments {
    /// The module, in any format; - is standard input
    file: PathBuf,
    /// The inputs: what `diff --prove --format json` printed, or one example from it; - is standard input
    #[arg(long, value_name = "FILE")]
    example: Option<PathBuf>,
    /// [default: the example's, or else the first]
    #[arg(long, value_name = "NAME")]
    entry_point: Option<String>,
    #[arg(long, value_enum, default_value_t = PlainFormat::Text)]
    format: PlainFormat,
    #[command(flatten)]
    grammar: GrammarArguments,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let read =
        |path: &PathBuf| example_in(path, &arguments.file).with_context(|| format!("cannot use {}", path.display()));
    let mut example = arguments.example.as_ref().map(read).transpose()?.unwrap_or_default();
    example.entry_point = arguments.entry_point.clone().unwrap_or(example.entry_point);
    let file = Input::named(&arguments.file)?;
    let run = spirv_review_behaviour::run(&file.read()?.unwrap_or_default(), &example, arguments.grammar.load()?);
    let run = run.with_context(|| format!("cannot run {}", arguments.file.display()))?;
    if arguments.format == PlainFormat::Json {
        return print(&(serde_json::to_string(&run)? + "\n")).map(|()| 0);
    }
    let outputs = run.outputs.iter().map(|output| format!("{} = {}", output.name, output.value));
    let nothing = run.outputs.is_empty().then(|| "It writes no output and no buffer".to_owned());
    let lines = outputs.chain(nothing).chain(run.notes.iter().map(|note| format!("note: {note}")));
    print(&String::from_iter(lines.map(|line| format!("{}\n", printable(&line))))).map(|()| 0)
}

/// Of a report with several examples, the one for the file that is run.
fn example_in(path: &Path, module: &Path) -> anyhow::Result<Example> {
    let report: Value =
        serde_json::from_str(&encoding_rs::UTF_8.decode(&Input::named(path)?.read()?.unwrap_or_default()).0)?;
    let Some(files) = report["files"].as_array() else {
        anyhow::ensure!(
            ["inputs", "buffers"].iter().any(|field| report.get(field).is_some()),
            "it has neither inputs nor buffers"
        );
        return Ok(serde_json::from_value(report)?);
    };
    let mut with_examples = Vec::from_iter(files.iter().filter(|file| file["behaviour"]["example"].is_object()));
    let is_it = |file: &&Value| {
        ["path", "old_path"].iter().filter_map(|field| file[field].as_str()).any(|it| module.ends_with(it))
    };
    if files.len() > 1 {
        with_examples.retain(is_it);
    }
    match with_examples.into_iter().max_by_key(|file| file["path"].as_str().map(str::len)) {
        Some(file) => Ok(serde_json::from_value(file["behaviour"]["example"].clone())?),
        None => bail!("it has no example for {}", module.display()),
    }
}
