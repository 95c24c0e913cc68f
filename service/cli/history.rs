//! `blame` and `log`: a file's history in git, by meaning.

use super::{GrammarArguments, PlainFormat};
use crate::common::blame::{self, Revision};
use crate::common::report::Count;
use crate::common::report::patterns::{Pattern, Patterns, by_reach, edit_groups};
use crate::common::report::terminal::{BOLD, DIM, Terminal, YELLOW};
use crate::tool::history::{Commit, history};
use crate::tool::pager::{self, Output};
use rayon::prelude::*;
use serde_json::json;
use spirv_review_engine::{Options, Size, Verdict, compare};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// An expectation in a git repository
    file: PathBuf,
    /// The commit to start from [default: the working tree]
    #[arg(value_name = "REV")]
    revision: Option<String>,
    #[arg(long, value_enum, default_value_t = PlainFormat::Text)]
    format: PlainFormat,
    /// Do not send the output to a pager
    #[arg(long)]
    no_pager: bool,
    #[command(flatten)]
    grammar: GrammarArguments,
}

impl Arguments {
    fn print(&self, json: serde_json::Value, text: impl FnOnce(&Terminal, &mut String)) -> anyhow::Result<u8> {
        let mut out = String::new();
        match self.format {
            PlainFormat::Json => out = format!("{json}\n"),
            PlainFormat::Text => text(&Terminal { color: pager::wants_color(), ..Terminal::default() }, &mut out),
        }
        let mut output = Output::new(self.format == PlainFormat::Text && !self.no_pager);
        output.print(&out).and_then(|()| output.finish())?;
        Ok(0)
    }
}

pub fn blame(arguments: &Arguments) -> anyhow::Result<u8> {
    let grammar = arguments.grammar.load()?;
    let revisions = history(&arguments.file, arguments.revision.as_deref(), grammar)?;
    let lines = Vec::from_iter(blame::blame(&revisions, grammar).into_iter().map(|line| (line.text, line.revision)));
    let credited = || (1..).zip(&lines).map(|(number, (text, place))| (number, text, &revisions[*place].about));
    let mut places: Vec<usize> = lines.iter().map(|(_, place)| *place).collect();
    places.sort_unstable();
    places.dedup();
    let commits: Vec<&Commit> = places.iter().map(|&place| &revisions[place].about).collect();
    let entries = credited().map(|(number, text, about)| json!({"line": number, "commit": about.commit, "text": text}));
    arguments.print(json!({"lines": Vec::from_iter(entries), "commits": commits}), |terminal, out| {
        let widest = commits.iter().map(|commit| commit.author.chars().count()).max().unwrap_or(0).min(20);
        let digits = lines.len().to_string().len();
        for (number, text, Commit { commit, author, date, .. }) in credited() {
            terminal.paint(out, YELLOW, &format!("{commit:.10}"));
            terminal.paint(out, DIM, &format!(" ({author:widest$.widest$} {date:10} {number:digits$}) "));
            terminal.paint_line(out, anstyle::Style::new(), text);
        }
    })
}

#[derive(serde::Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    about: &'a Commit,
    old_path: Option<&'a str>,
    verdict: Verdict,
    size: Size,
    patterns: Vec<Pattern>,
}

pub fn log(arguments: &Arguments) -> anyhow::Result<u8> {
    let mut options = Options::default();
    (options.grammar, options.edits, options.context) = (arguments.grammar.load()?, true, Some(0));
    let revisions = history(&arguments.file, arguments.revision.as_deref(), options.grammar)?;
    let entries: Vec<Entry> =
        revisions.par_iter().filter_map(|revision| entry(revision, &revisions, &options)).collect();
    let left_out = revisions.len() - entries.len();
    arguments.print(json!({"commits": entries, "left_out": left_out}), |terminal, out| {
        for Entry { about, old_path, verdict, size, patterns } in &entries {
            terminal.paint(out, YELLOW, &format!("{:.10} ", about.commit));
            terminal.paint_line(out, BOLD, &about.subject);
            let renamed = old_path.map(|path| format!(", renamed from {path}")).unwrap_or_default();
            let what = format!("{}{renamed} (-{} +{})", verdict.name(), size.removed, size.added);
            terminal.paint_line(out, DIM, format!("{} {}  {what}", about.author, about.date).trim_start());
            for pattern in patterns.iter().filter(|_| *verdict != Verdict::Added) {
                terminal.paint_line(
                    out,
                    anstyle::Style::new(),
                    &format!("  {} ({})", pattern.title, pattern.reach.edits.of("edit")),
                );
                terminal.sheet(out, pattern);
            }
            out.push('\n');
        }
        terminal.paint_line(out, DIM, &format!("Not shown: {} that left its meaning as it was", left_out.of("commit")));
    })
}

/// A merge is listed only if the file means something else than in each of its parents.
fn entry<'a>(revision: &'a Revision<Commit>, all: &'a [Revision<Commit>], options: &Options) -> Option<Entry<'a>> {
    let (about, parents) = (&revision.about, Vec::from_iter(revision.parents.iter().map(|&parent| &all[parent])));
    let against = |parent: Option<&&Revision<Commit>>| {
        compare(parent.map(|parent| &parent.file[..]), Some(&revision.file), options)
    };
    let diff = against(parents.first());
    let old_path = parents.first().map(|parent| parent.about.path.as_str()).filter(|path| *path != about.path);
    let is_same =
        diff.verdict.is_same() || parents.iter().skip(1).any(|parent| against(Some(parent)).verdict.is_same());
    let mut patterns = Patterns::default();
    patterns.add(&about.path, edit_groups(&diff), &diff.rules, &Default::default());
    (!is_same).then(|| Entry {
        about,
        old_path,
        verdict: diff.verdict,
        size: diff.size,
        patterns: by_reach(patterns.families()),
    })
}
