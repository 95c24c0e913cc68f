//! Diffs, statistics and summaries as text for a terminal.

mod columns;

use super::syntax;
use super::{FileReport, plural, printable, reasons};
use crate::wire::{Behaviour, Evidence, Outcome, Summary, Validation};
use anstyle::{AnsiColor, Style};
use spirv_review_behaviour::LineValue;
use spirv_review_engine::{Change, Line, Section, TokenKind, Verdict};
use std::fmt::Write;
use std::ops::Range;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const MAGENTA: Style = AnsiColor::Magenta.on_default();

#[derive(Clone, Copy, Default)]
pub struct Terminal<'v> {
    pub color: bool,
    pub indent: bool,
    /// Whether to show the files' names above their diff.
    pub header: bool,
    pub hide_debug: bool,
    pub context: usize,
    /// Whether the lines are one edit's example, in which a changed line without an edit is another's.
    pub is_example: bool,
    /// The width to fill with two columns.
    pub side_by_side: Option<usize>,
    pub values: &'v [LineValue],
}

impl Terminal<'_> {
    pub fn paint(&self, out: &mut String, style: Style, text: &str) {
        match self.color && !style.is_plain() {
            true => drop(write!(out, "{style}{}{style:#}", printable(text))),
            false => out.push_str(&printable(text)),
        }
    }

    pub fn paint_line(&self, out: &mut String, style: Style, text: &str) {
        self.paint(out, style, text);
        out.push('\n');
    }

    /// A file's diff. Files of equal meaning get a line only if `even_if_same`, or if there is a note on them.
    pub fn file(&self, report: &FileReport, even_if_same: bool) -> String {
        let (diff, mut out) = (&report.diff, String::new());
        let has_id_map = diff.modules.iter().any(|module| module.id_map.is_some());
        if diff.verdict.is_same()
            && !even_if_same
            && !has_id_map
            && diff.notes.is_empty()
            && report.old_path.is_none()
            && !report.evidence.is_newly_invalid()
        {
            return out;
        }
        let why = if diff.reasons.is_empty() || diff.verdict > Verdict::Changed {
            String::new()
        } else {
            format!(" ({})", reasons(diff))
        };
        self.paint_line(&mut out, BOLD, &format!("{}: {}{why}", name(report), diff.verdict.name()));
        self.findings(&mut out, report);
        if self.header && !diff.sections.is_empty() {
            let old = if diff.verdict == Verdict::Added {
                "/dev/null"
            } else {
                report.old_path.as_ref().unwrap_or(&report.path)
            };
            self.paint_line(&mut out, BOLD, &format!("--- {old}"));
            self.paint_line(
                &mut out,
                BOLD,
                &format!("+++ {}", if diff.verdict == Verdict::Removed { "/dev/null" } else { &report.path }),
            );
        }
        self.with_values_of(report.evidence.behaviour.as_ref()).sections(&mut out, &diff.sections);
        for (old, new) in diff.modules.iter().filter_map(|module| module.id_map.as_ref()).flat_map(sorted_ids) {
            self.paint_line(&mut out, DIM, &format!("id: %{old} -> %{new}"));
        }
        if !diff.sections.is_empty() {
            out.push('\n');
        }
        out
    }

    /// What is known of a file, apart from its lines.
    pub fn findings(&self, out: &mut String, report: &FileReport) {
        let diff = &report.diff;
        self.evidence(out, &report.evidence);
        diff.interface.iter().for_each(|change| self.paint_line(out, MAGENTA, &format!("interface: {change}")));
        diff.notes.iter().for_each(|note| self.paint_line(out, YELLOW, &format!("note: {note}")));
        if let Some(source) = report.source.as_ref().filter(|source| source.changed) {
            self.paint_line(out, MAGENTA, &format!("its source changed too: {}", source.path));
            self.sections(out, &source.sections);
        }
    }

    pub fn evidence(&self, out: &mut String, evidence: &Evidence) {
        let style = match evidence.validation {
            Some(Validation::NewlyInvalid) => RED.bold(),
            Some(Validation::Fixed) => GREEN,
            _ => YELLOW,
        };
        let what = evidence.validation.map_or("", Validation::description);
        evidence
            .validation_messages
            .iter()
            .for_each(|message| self.paint_line(out, style, &format!("{what}: {message}")));
        evidence.optimised.inspect(|optimised| self.paint_line(out, DIM, optimised.description()));
        self.behaviour(out, evidence.behaviour.as_ref());
    }

    pub fn behaviour(&self, out: &mut String, behaviour: Option<&Behaviour>) {
        behaviour.inspect(|it| {
            self.paint_line(out, style_of_outcome(it.result()), &format!("behaviour: {}", it.sentence()))
        });
    }

    /// A terminal that shows the values of a file's example on their lines.
    pub fn with_values_of<'b>(&self, behaviour: Option<&'b Behaviour>) -> Terminal<'b> {
        let Terminal { color, indent, header, hide_debug, context, is_example, side_by_side, .. } = *self;
        let values = behaviour.map_or(&[][..], Behaviour::values);
        Terminal { color, indent, header, hide_debug, context, is_example, side_by_side, values }
    }

    /// Hunks with changed code come first, and those with nothing but debug information after them.
    pub fn sections(&self, out: &mut String, sections: &[Section]) {
        let is_code_change = |line: &Line| line.change != Change::Same && !line.debug;
        let mut debug = Vec::new();
        for section in sections {
            for hunk in
                section.hunks(self.context, |line| line.change != Change::Same && !(self.hide_debug && line.debug))
            {
                match section.lines[hunk.clone()].iter().any(is_code_change) {
                    true => self.hunk(out, section, hunk),
                    false => debug.push((section, hunk)),
                }
            }
        }
        if self.hide_debug {
            let hidden = sections
                .iter()
                .flat_map(|section| &section.lines)
                .filter(|line| line.change != Change::Same && line.debug)
                .count();
            if hidden > 0 {
                self.paint_line(
                    out,
                    DIM,
                    &format!("{} of debug information hidden", plural(hidden as u64, "changed line")),
                );
            }
        } else if !debug.is_empty() {
            self.paint_line(out, BOLD, "debug information:");
            debug.into_iter().for_each(|(section, hunk)| self.hunk(out, section, hunk));
        }
    }

    fn hunk(&self, out: &mut String, section: &Section, hunk: Range<usize>) {
        let (before, lines) = (section.lines[..hunk.start].last(), &section.lines[hunk]);
        let shown: Vec<&Line> =
            lines.iter().filter(|line| !(self.hide_debug && line.debug && line.change != Change::Same)).collect();
        let place =
            [section.title.as_ref().map(|title| format!("[{title}]")), section.function_of(lines).map(str::to_owned)];
        let (old, new) = (range(before, lines, |line| line.old), range(before, lines, |line| line.new));
        self.paint(out, CYAN, &format!("@@ -{old} +{new} @@"));
        place.iter().flatten().for_each(|place| self.paint(out, Style::new(), &format!(" {place}")));
        out.push('\n');
        let mut sources: Vec<&str> = shown.iter().filter_map(|line| line.source.as_deref()).collect();
        sources.sort_unstable();
        sources.dedup();
        sources.iter().take(3).for_each(|source| self.paint_line(out, DIM, &format!("source: {source}")));
        if let Some(width) = self.side_by_side {
            return columns::write(self, out, &shown, width);
        }
        for line in shown {
            let indent = if self.indent { syntax::indent(section, line) } else { "" };
            if self.is_example && line.is_changed() && line.edit.is_none() {
                self.paint_line(out, DIM, &format!("{}{indent}{}  (another edit)", sign(line), line.text));
                continue;
            }
            if self.color {
                self.paint(out, style_of(line), sign(line));
                out.push_str(indent);
                self.styled(line).for_each(|(style, text)| self.paint(out, style, text));
            } else {
                out.extend([sign(line), indent, &printable(&line.text)]);
            }
            super::behaviour::value_on(line, self.values)
                .inspect(|value| self.paint(out, MAGENTA, &format!("  ⇒ {value}")));
            out.push('\n');
        }
    }

    pub(super) fn styled<'a>(&self, line: &'a Line) -> impl Iterator<Item = (Style, &'a str)> {
        syntax::pieces(line).into_iter().map(|piece| {
            let style = match piece.kind {
                _ if piece.is_marked => style_of(line).invert(),
                Some(TokenKind::Opcode) if line.is_changed() => style_of(line).bold(),
                _ => style_of(line),
            };
            (style, piece.text)
        })
    }

    pub fn stat_line(&self, report: &FileReport, name_width: usize) -> String {
        let (diff, mut out) = (&report.diff, String::new());
        if diff.verdict != Verdict::Identical || report.old_path.is_some() {
            self.paint(&mut out, Style::new(), &format!(" {:name_width$} | {:10}", name(report), diff.verdict.name()));
            if !diff.verdict.is_same() {
                let size = if self.hide_debug { diff.size.of_code() } else { diff.size };
                self.paint(&mut out, RED, &format!(" {:>6}", format!("-{}", size.removed)));
                self.paint(&mut out, GREEN, &format!(" {:>6}", format!("+{}", size.added)));
                self.paint(&mut out, MAGENTA, if diff.interface.is_empty() { "" } else { "  interface" });
                self.paint(&mut out, MAGENTA, if report.has_changed_source() { "  source" } else { "" });
                self.paint(
                    &mut out,
                    RED.bold(),
                    if report.evidence.is_newly_invalid() { "  newly invalid" } else { "" },
                );
                if let Some(outcome) = report.evidence.outcome() {
                    self.paint(&mut out, style_of_outcome(outcome), &format!("  {outcome}"));
                }
                if diff.measures.growth() != 0 {
                    let growth =
                        super::evidence::growth(diff.measures.old.instructions, diff.measures.new.instructions);
                    self.paint(&mut out, DIM, &format!("  {growth} instructions"));
                }
            }
            out.push('\n');
        }
        out
    }

    /// What comes before all else: how the files behave, and those that are newly invalid, each with the reason.
    pub fn alarm(&self, summary: &Summary) -> String {
        let mut out = String::new();
        summary.behaviour_headline().inspect(|headline| self.paint_line(&mut out, BOLD, headline));
        for file in &summary.evidence.notable_behaviour {
            self.paint_line(
                &mut out,
                style_of_outcome(file.result),
                &format!("  {}: {}: {}", file.path, file.result, file.details),
            );
        }
        summary.evidence.beyond_proof_sentence().inspect(|sentence| self.paint_line(&mut out, YELLOW, sentence));
        summary.evidence.alarm().inspect(|alarm| self.paint_line(&mut out, RED.bold(), alarm));
        for file in summary.evidence.listed(Validation::NewlyInvalid) {
            self.paint_line(&mut out, RED, &format!("  {}: {}", file.path, file.message));
        }
        out
    }

    pub fn opcode_table(&self, summary: &Summary) -> String {
        let mut out = String::new();
        if !summary.opcodes.is_empty() {
            out.push('\n');
            self.paint_line(&mut out, BOLD, &format!("Instructions: {:+}", summary.opcodes.values().sum::<i64>()));
            for (opcode, change) in summary.opcodes_by_change() {
                self.paint(&mut out, if change < 0 { RED } else { GREEN }, &format!("{change:+8}"));
                self.paint_line(&mut out, Style::new(), &format!(" {opcode}"));
            }
            out.push('\n');
        }
        out
    }

    pub fn summary(&self, summary: &Summary) -> String {
        let mut out = self.alarm(summary);
        self.paint_line(&mut out, BOLD, &summary.verdict_sentence());
        if summary.removed_lines + summary.added_lines + summary.text_diff_lines > 0 {
            self.paint_line(&mut out, Style::new(), &summary.size_sentence());
        }
        summary.further_sentences().iter().for_each(|sentence| self.paint_line(&mut out, Style::new(), sentence));
        if let Some(reason) = summary.evidence.why_not_validated() {
            self.paint_line(&mut out, YELLOW, &format!("Not validated: {reason}"));
        }
        for file in &summary.outliers {
            self.paint_line(&mut out, Style::new(), &format!("Outlier: {}, {}", file.path, file.sentence()));
        }
        out
    }
}

fn name(report: &FileReport) -> String {
    report.old_path.as_ref().map_or_else(|| report.path.clone(), |old_path| format!("{old_path} → {}", report.path))
}

fn sorted_ids(map: &std::collections::BTreeMap<String, String>) -> Vec<(&String, &String)> {
    let mut ids: Vec<_> = map.iter().collect();
    ids.sort_by_key(|(old, _)| old.parse::<u64>().unwrap_or(u64::MAX));
    ids
}

pub(super) fn sign(line: &Line) -> &'static str {
    match line.change {
        Change::Same => " ",
        Change::Removed => "-",
        Change::Added => "+",
    }
}

pub(super) fn style_of(line: &Line) -> Style {
    let style = match line.change {
        Change::Same => return Style::new(),
        Change::Removed => RED,
        Change::Added => GREEN,
    };
    if line.debug { style.dimmed() } else { style }
}

/// A hunk's `start,count` on one side. Meaningless order is left out of a diff, so its lines need not be neighbours
/// in the file; counting from `start` always arrives at the real line of the first change.
fn range(before: Option<&Line>, lines: &[Line], number: fn(&Line) -> Option<u32>) -> String {
    let own: Vec<(u32, bool)> =
        lines.iter().filter_map(|line| Some((number(line)?, line.change != Change::Same))).collect();
    let anchor = own.iter().position(|&(_, is_changed)| is_changed).unwrap_or(0);
    let start = own.get(anchor).map(|&(number, _)| number.saturating_sub(anchor as u32).max(1));
    format!("{},{}", start.or(before.and_then(number)).unwrap_or(0), own.len())
}

pub fn style_of_outcome(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Proved => GREEN,
        Outcome::Differs => RED,
        Outcome::Unobserved | Outcome::Tested | Outcome::Unknown => YELLOW,
    }
}
