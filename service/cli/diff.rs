//! `diff`: compares files, folders or revisions, with no service.

use super::local::{LocalArguments, Operands, Purpose, Validating, keep_selected};
use super::{ERROR, complain};
use crate::client::ci::config::Suite;
use crate::common::report::evidence::Growths;
use crate::common::report::examples::Examples;
use crate::common::report::markdown::{self, ListedPattern, Overview};
use crate::common::report::patterns::{self, Family, Patterns};
use crate::common::report::terminal::Terminal;
use crate::common::report::{FileReport, export, printable};
use crate::paths::PathFilter;
use crate::tool::comparison::{Comparison, progress_bar};
use crate::tool::in_order;
use crate::tool::inputs::selection::Selection;
use crate::tool::inputs::{FilePair, Input, driver, folders, git, patch, renames};
use crate::tool::pager::{self, Output};
use crate::wire::Summary;
use anyhow::bail;
use indicatif::ProgressBar;
use rayon::prelude::*;
use spirv_review_engine::{Grammar, Verdict, measure};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

/// Compare files or folders by what their SPIR-V means
///
/// Exits 0 if everything is identical or equivalent, 1 if not, and 2 on an error. Called by git as its external diff
/// driver, it exits 1 only where git's trustExitCode is set.
#[derive(clap::Args)]
#[command(
    override_usage = "spirv-review diff [OPTIONS] OLD NEW\n       spirv-review diff [OPTIONS] --git REV[..REV] [PATH]...\n       spirv-review diff [OPTIONS] --patch FILE [DIR]"
)]
pub struct Arguments {
    /// Two files or two folders; - is standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Compare two revisions, or one with the working tree
    #[arg(long, value_name = "REV[..REV]", conflicts_with = "patch")]
    git: Option<String>,
    /// Show what a patch would do to the files of a folder, by default this one
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,
    /// Compare only the paths that match
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Leave out the paths that match
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Do not match variables by descriptor set and binding; a change of those still shows
    #[arg(long)]
    ignore_set_binding: bool,
    /// Do not match variables by location; a change of it still shows
    #[arg(long)]
    ignore_location: bool,
    #[command(flatten)]
    view: View,
    #[command(flatten)]
    local: LocalArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
struct View {
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Show a line per file, and the change in instruction count by opcode
    #[arg(long)]
    stat: bool,
    /// Show each kind of edit once, as a rule with an example
    #[arg(long)]
    patterns: bool,
    /// With the patterns, list the unchanged files that still have the code that each replaces
    #[arg(long)]
    missed: bool,
    /// The order of the files
    #[arg(long, value_enum, value_name = "ORDER", default_value_t = Order::Path)]
    sort: Order,
    /// Unchanged lines to show around each change
    #[arg(long, short = 'U', value_name = "N", default_value_t = 3)]
    context: usize,
    /// Show the two sides in columns
    #[arg(long, short = 'y')]
    side_by_side: bool,
    /// The width of side-by-side output [default: the terminal's]
    #[arg(long, value_name = "COLUMNS")]
    width: Option<u16>,
    /// Show IDs as the new file spells them, without friendly names
    #[arg(long)]
    raw_id: bool,
    /// Leave out changes to debug information; verdicts stay the same
    #[arg(long)]
    hide_debug: bool,
    /// Also list every matched ID, old to new
    #[arg(long)]
    with_id_map: bool,
    /// Colour the output even if it is not a terminal
    #[arg(long)]
    color: bool,
    /// Never colour the output; this wins over --color
    #[arg(long)]
    no_color: bool,
    /// Do not line up opcodes
    #[arg(long)]
    no_indent: bool,
    /// Leave out the --- and +++ lines; a changed version still shows
    #[arg(long)]
    no_header: bool,
    /// Do not send the output to a pager
    #[arg(long)]
    no_pager: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Order {
    /// By path, and those whose source changed too last
    Path,
    /// Those that gained the most instructions first
    Growth,
}

impl View {
    fn shows_patterns(&self) -> bool {
        self.patterns || self.missed
    }

    /// Whether lines are shown after all files are compared: on a page, or as the examples of patterns.
    fn shows_lines_at_end(&self) -> bool {
        self.format == Format::Html || self.format == Format::Text && self.shows_patterns()
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// One self-contained page
    Html,
    /// A summary for a job's page
    Markdown,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    // git calls its diff driver with the path alone for a file that is not merged yet.
    if let ([path], None, None, true) =
        (&arguments.paths[..], &arguments.git, &arguments.patch, driver::is_called_by_git())
    {
        return super::print(&format!("{}: not merged yet\n", printable(&path.to_string_lossy()))).map(|()| 0);
    }
    let (view, settings) = (&arguments.view, arguments.local.settings(&arguments.paths, Purpose::Showing)?);
    let mut comparison = arguments.local.comparison(&settings, &arguments.operands(), Validating::OnRequest, false)?;
    let grammar = comparison.options.grammar;
    let driver_pair = driver::pair(&arguments.paths).filter(|_| arguments.git.is_none());
    let is_driver = driver_pair.is_some();
    let mut pairs = driver_pair.map_or_else(|| arguments.pairs(&settings, grammar), |pair| Ok(vec![pair]))?;
    let filter = PathFilter::new(&arguments.include, &arguments.exclude)?;
    pairs.retain(|pair| filter.accepts(&pair.path));
    sort(&mut pairs, view.sort, &comparison);

    let options = &mut comparison.options;
    (options.context, options.raw_ids, options.id_map) =
        (Some(view.context.max(usize::from(view.format == Format::Text))), view.raw_id, view.with_id_map);
    (options.ignore_set_binding, options.ignore_location) = (arguments.ignore_set_binding, arguments.ignore_location);
    options.edits = view.format != Format::Text || view.shows_patterns();
    options.lines = !(view.format == Format::Text && view.stat);
    let printer = Printer::new(view, &pairs);
    options.tokens = printer.terminal.color || view.format == Format::Html;
    options.marks = printer.terminal.color || view.format != Format::Text;
    let mut output = Output::new(view.format == Format::Text && !view.no_pager && !is_driver);
    let (mut found, mut unchanged) = (Found::default(), Vec::new());
    output.print(if view.format == Format::Json { "{\"files\":[" } else { "" })?;
    let is_slow = comparison.compilers.is_some();
    let progress = if is_slow { progress_bar(pairs.len()) } else { ProgressBar::hidden() };
    let compare_one = |pair| {
        let mut report = comparison.report(pair)?;
        let text = printer.file(&mut report);
        progress.inc(1);
        if !view.shows_lines_at_end() {
            // The next file gets their memory while it is still in the cache.
            report.diff.sections = Vec::new();
        }
        anyhow::Ok((text, report))
    };
    in_order::for_each(&pairs, compare_one, |pair, outcome| {
        match outcome {
            Ok((text, report)) => {
                output.print(if view.format == Format::Json && found.summary.files() > 0 { ",\n" } else { "" })?;
                if is_slow {
                    output.print_beside(&progress, &text)?
                } else {
                    output.print(&text)?
                }
                unchanged.extend(report.diff.verdict.is_same().then_some(pair));
                found.add(report, view);
            }
            Err(error) => found.errors.push(error),
        }
        anyhow::Ok(())
    })?;
    progress.finish_and_clear();
    if !is_driver || view.format != Format::Text {
        let mut families = std::mem::take(&mut found.patterns).families();
        if view.missed {
            let unlisted = arguments.unlisted(&pairs, &settings)?;
            unchanged.extend(unlisted.iter().filter(|file| filter.accepts(&file.path)));
            comparison.find_missed(&mut families, &unchanged)?;
        }
        found.summary.outliers = std::mem::take(&mut found.growths).outliers();
        output.print(&printer.end(&found, families, grammar)?)?;
    }
    output.finish()?;
    found.errors.iter().for_each(complain);
    // Two folders in which a file has another name are not the same.
    found.differs |=
        matches!(arguments.operands(), Operands::Folders(..)) && pairs.iter().any(|pair| pair.old_path.is_some());
    let says_it_differs = || found.differs && (!is_driver || driver::is_status_trusted(&pairs[0].path));
    Ok(if found.errors.is_empty() { u8::from(says_it_differs()) } else { ERROR })
}

fn sort(pairs: &mut [FilePair], order: Order, comparison: &Comparison) {
    let size = |input: &Input| {
        let file = input.read().ok().flatten().unwrap_or_default();
        measure(&file, comparison.options.grammar).instructions as i64
    };
    let has_changed_source =
        |pair: &FilePair| matches!(comparison.sources.find(pair), Ok(Some((_, [old, new]))) if old != new);
    match order {
        Order::Growth => pairs.par_sort_by_cached_key(|pair| size(&pair.old) - size(&pair.new)),
        Order::Path if comparison.sources.trees.is_some() => pairs.par_sort_by_cached_key(has_changed_source),
        Order::Path => {}
    }
}

impl Arguments {
    fn operands(&self) -> Operands<'_> {
        match (&self.git, &self.patch, &self.paths[..]) {
            (Some(revisions), ..) => Operands::Git(revisions),
            (_, None, [old, new]) if old.is_dir() && new.is_dir() => Operands::Folders(old, new),
            _ => Operands::Nowhere,
        }
    }

    fn pairs(&self, settings: &Suite, grammar: &Grammar) -> anyhow::Result<Vec<FilePair>> {
        let mut pairs = match (&self.git, &self.patch, &self.paths[..]) {
            (Some(revisions), _, paths) => git::pairs(revisions, paths)?,
            (_, Some(file), folder @ ([] | [_])) => patch::pairs(
                &Input::named(file)?.read()?.unwrap_or_default(),
                folder.first().map_or(Path::new("."), |folder| folder),
            )?,
            (_, Some(_), _) => bail!("--patch takes one folder at most"),
            (_, _, [old, new]) if old.is_dir() && new.is_dir() => {
                let mut pairs = self.pairs_in_folders(old, new, settings)?;
                renames::join(&mut pairs, grammar);
                return Ok(pairs);
            }
            (_, _, [old, new]) => return Ok(vec![folders::pair_of_files(old, new)?]),
            _ => bail!("give two files or two folders to compare, or --git or --patch"),
        };
        renames::join(&mut pairs, grammar);
        keep_selected(&mut pairs, settings)?;
        Ok(pairs)
    }

    /// The files that revisions or a patch leave alone, and so do not list.
    fn unlisted(&self, listed: &[FilePair], settings: &Suite) -> anyhow::Result<Vec<FilePair>> {
        let mut files = match (&self.git, &self.patch) {
            (Some(revisions), _) => git::files_of_new_side(revisions, &self.paths)?,
            (_, Some(_)) => {
                let listing = folders::list(self.paths.first().map_or(Path::new("."), |folder| folder))?;
                folders::pairs_among(&[listing.clone(), listing], &Selection::default())
            }
            _ => return Ok(Vec::new()),
        };
        let listed: HashSet<&String> =
            listed.iter().flat_map(|pair| pair.old_path.iter().chain([&pair.path])).collect();
        files.retain(|file| !listed.contains(&file.path));
        keep_selected(&mut files, settings)?;
        Ok(files)
    }

    /// The folders may be two of expectations, or not the suite's at all. Then its suffixes must not hide their files.
    fn pairs_in_folders(&self, old: &Path, new: &Path, settings: &Suite) -> anyhow::Result<Vec<FilePair>> {
        let as_set = Selection { partial: self.local.partial, ..settings.selection_in(old)? };
        let of_expectations = Selection { output_suffix: as_set.expected_suffix.clone(), ..as_set.clone() };
        let of_anything = Selection { output_suffix: String::new(), expected_suffix: String::new(), ..as_set.clone() };
        let listings = folders::list_both(old, new)?;
        for selection in [as_set, of_expectations] {
            let pairs = folders::pairs_among(&listings, &selection);
            if pairs.iter().any(|pair| !pair.new.is_missing()) {
                return Ok(pairs);
            }
        }
        Ok(folders::pairs_among(&listings, &of_anything))
    }
}

/// What is still needed of the files that have been printed.
#[derive(Default)]
struct Found {
    summary: Summary,
    patterns: Patterns,
    examples: Examples,
    growths: Growths,
    /// Each interface change, with its number of files.
    interface: BTreeMap<String, u64>,
    /// Only a page needs them all at once.
    reports: Vec<FileReport>,
    errors: Vec<anyhow::Error>,
    differs: bool,
}

impl Found {
    fn add(&mut self, report: FileReport, view: &View) {
        self.summary.add_diff(&report.diff, view.hide_debug);
        if report.diff.verdict != Verdict::Identical {
            self.summary.evidence.add(&report.path, &report.evidence, report.has_changed_source());
            self.patterns.add_report(&report);
        }
        if !report.diff.verdict.is_same() {
            self.growths.add(&report.path, &report.diff.measures);
        }
        if view.shows_lines_at_end() {
            self.examples.add(&report, view.context);
        }
        for sentence in report.diff.interface.iter().filter(|_| view.format == Format::Markdown) {
            *self.interface.entry(sentence.clone()).or_default() += 1;
        }
        self.differs |= !report.diff.verdict.is_same() || report.evidence.is_newly_invalid();
        self.reports.extend((view.format == Format::Html).then_some(report));
    }
}

struct Printer<'a> {
    view: &'a View,
    terminal: Terminal<'static>,
    is_single: bool,
    name_width: usize,
}

impl<'a> Printer<'a> {
    fn new(view: &'a View, pairs: &[FilePair]) -> Printer<'a> {
        let width = || view.width.or(terminal_size::terminal_size().map(|(width, _)| width.0)).unwrap_or(160).into();
        let terminal = Terminal {
            color: view.format == Format::Text && !view.no_color && (view.color || pager::wants_color()),
            indent: !view.no_indent,
            header: !view.no_header,
            hide_debug: view.hide_debug,
            context: view.context,
            is_example: false,
            side_by_side: view.side_by_side.then(width),
            values: &[],
        };
        let name_width = pairs.iter().map(|pair| pair.path.chars().count()).max().unwrap_or(0).min(80);
        Printer { view, terminal, is_single: pairs.len() == 1, name_width }
    }

    fn file(&self, report: &mut FileReport) -> String {
        match self.view.format {
            Format::Json => {
                // Each rule is printed once, with its pattern.
                let rules = std::mem::take(&mut report.diff.rules);
                let json = serde_json::to_string(report).expect("a report has no map with other keys than strings");
                report.diff.rules = rules;
                json
            }
            Format::Text if self.view.stat => self.terminal.stat_line(report, self.name_width),
            Format::Text if !self.view.shows_patterns() => self.terminal.file(report, self.is_single),
            Format::Text | Format::Html | Format::Markdown => String::new(),
        }
    }

    fn end(&self, found: &Found, families: Vec<Family>, grammar: &Grammar) -> anyhow::Result<String> {
        let summary = &found.summary;
        let errors: Vec<String> = found.errors.iter().map(|error| format!("{error:#}")).collect();
        Ok(match self.view.format {
            Format::Json => {
                let mut rest = serde_json::json!({ "patterns": patterns::by_reach(families), "summary": summary, "errors": errors, "engine_version": grammar.engine_version() });
                if !summary.evidence.behaviour.is_empty() {
                    rest["summary"]["behaviour"] = serde_json::to_value(&summary.evidence.behaviour)?;
                    rest["behaviour_revision"] = spirv_review_behaviour::REVISION.into();
                }
                format!("],\n{}\n", &rest.to_string()[1..])
            }
            Format::Html => {
                let keeps_order = self.view.sort != Order::Path;
                export::page(&found.reports, summary, &families, &found.examples, &errors, &self.terminal, keeps_order)?
            }
            Format::Markdown => {
                let mut interface = Vec::from_iter(found.interface.clone());
                interface.sort_by_key(|(_, files)| std::cmp::Reverse(*files));
                let pattern_count = families.len();
                let listed = families.iter().map(|family| ListedPattern {
                    title: family.lead().title.clone(),
                    files: family.reach.files,
                    behaviour: family.reach.evidence.behaviour.clone(),
                    rule: family.lead().sheet.lines.clone(),
                    url: None,
                });
                let overview = Overview { summary, patterns: listed.collect(), pattern_count, interface };
                let errors: String = errors
                    .iter()
                    .take(markdown::LISTED)
                    .map(|error| format!("- ❌ {}\n", markdown::code(error)))
                    .collect();
                format!("### SPIR-V\n\n{overview}{errors}")
            }
            Format::Text => {
                let opcodes = if self.view.stat { self.terminal.opcode_table(summary) } else { String::new() };
                let alarm = if families.is_empty() { String::new() } else { self.terminal.alarm(summary) };
                alarm + &opcodes + &self.terminal.families(&families, &found.examples) + &self.terminal.summary(summary)
            }
        })
    }
}
