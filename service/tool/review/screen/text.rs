//! What each place of a review shows in a terminal.

use crate::common::report::Count;
use crate::common::report::terminal::{BOLD, CYAN, DIM, GREEN, RED, Terminal, YELLOW};
use crate::tool::review::viewpoint::Viewpoint;
use crate::tool::review::wording::{CHORDS, KEYS, standing};
use crate::tool::review::{Choice, Review, Subject};
use anstyle::Style;

pub fn at(review: &Review, viewpoint: Viewpoint, terminal: &Terminal) -> String {
    let mut page = Page { review, terminal, out: String::new() };
    match review.subject_at(viewpoint) {
        Some(Subject::Proved) => page.proved(),
        Some(Subject::Rule(rule)) => page.rule(rule, viewpoint.example),
        Some(Subject::File(file)) => page.file(file, viewpoint.is_raw),
        None => page.summary(),
    }
    page.out
}

/// The keys that matter most at a place.
pub fn keys(review: &Review, viewpoint: Viewpoint, shows_help: bool) -> &'static str {
    match (review.subject_at(viewpoint), viewpoint.file) {
        _ if shows_help => "Any letter closes the help",
        (Some(Subject::Rule(_)), _) => "Alt+a accept  Alt+r reject  Alt+u undo  j skip  n example",
        (Some(_), Some(_)) => "Alt+a accept  Alt+r reject  Alt+u undo  j next  f close",
        (Some(_), None) => "Alt+a accept  Alt+r reject  Alt+u undo  j skip  g summary",
        (None, _) => "g go on  j first step  f file by file  Alt+u undo",
    }
}

pub fn help(terminal: &Terminal) -> String {
    let mut out = String::new();
    let own = [
        ("Space, b", "Scroll by a page; the arrows scroll by a line"),
        ("q", "Stop; the same command goes on from here"),
    ];
    let chords = CHORDS.map(|(key, what)| (format!("Alt+{key}"), what));
    for (keys, what) in
        chords.into_iter().chain(KEYS.into_iter().chain(own).map(|(keys, what)| (keys.to_owned(), what)))
    {
        terminal.paint(&mut out, CYAN, &format!("{keys:>10}  "));
        terminal.paint_line(&mut out, Style::new(), what);
    }
    out + "\nControl does what Alt does.\nA file is accepted when all its rules are. A decision on a file overrides those on its rules.\n"
}

struct Page<'a> {
    review: &'a Review,
    terminal: &'a Terminal<'a>,
    out: String,
}

impl Page<'_> {
    fn line(&mut self, style: Style, text: &str) {
        self.terminal.paint_line(&mut self.out, style, text);
    }

    /// A subject's standing, title and reach.
    fn entry(&mut self, subject: Subject, style: Style) {
        let choice = self.review.standing(subject);
        let colour = choice.map_or(YELLOW, |choice| if choice == Choice::Accept { GREEN } else { RED });
        self.terminal.paint(&mut self.out, colour, &format!("{:9}", standing(choice)));
        self.terminal.paint(&mut self.out, style, self.review.title(subject));
        self.terminal.paint(&mut self.out, DIM, &format!("  {}", self.review.reach(subject)));
        self.terminal.outcomes(&mut self.out, &self.review.outcomes(subject));
        self.out.push('\n');
    }

    fn summary(&mut self) {
        self.review.problems().iter().for_each(|problem| self.line(RED.bold(), problem));
        self.out += &self.terminal.summary(&self.review.changes.summary);
        self.review.summary_sentences().iter().for_each(|sentence| self.line(BOLD, &format!("{sentence}.")));
        self.out.push('\n');
        self.review.steps.iter().for_each(|&step| self.entry(step, Style::new()));
    }

    fn proved(&mut self) {
        self.out += &self.terminal.alarm(&self.review.changes.summary);
        self.out.push('\n');
        self.entry(Subject::Proved, BOLD);
        self.review.proved_sentences().iter().for_each(|sentence| self.line(Style::new(), &format!("{sentence}.")));
        self.out.push('\n');
        self.review.proved_rules().into_iter().for_each(|rule| self.entry(rule, Style::new()));
    }

    fn rule(&mut self, index: usize, example: usize) {
        let (rule, files) = (&self.review.rules[index], &self.review.changes.files);
        self.entry(Subject::Rule(index), BOLD);
        if rule.family.reach.edits > 1 {
            self.out += &self.terminal.forms(&rule.family);
        }
        self.review.rule_sentences(index).iter().for_each(|sentence| self.line(Style::new(), sentence));

        let (shown, count) = (rule.examples[example], rule.examples.len().spelled());
        let report = &files[shown.file].report;
        self.out.push('\n');
        self.line(BOLD, &format!("Example {} of {count}: {}", example + 1, report.path));
        if rule.family.variant_count() > 1 {
            self.line(CYAN, &report.diff.edits[shown.edit as usize].detail);
        }
        self.terminal.findings(&mut self.out, report);
        Terminal { is_example: true, ..self.terminal.with_values_of(report.evidence.behaviour.as_ref()) }
            .sections(&mut self.out, &shown.sections(files));
        self.line(DIM, &format!("pattern {}", rule.family.lead().id));
    }

    fn file(&mut self, index: usize, is_raw: bool) {
        let (files, [rules, outputs]) = (&self.review.changes.files, self.review.related(index));
        self.entry(Subject::File(index), BOLD);
        self.terminal.findings(&mut self.out, &files[index].report);
        match is_raw.then(|| files[index].raw_sections()) {
            Some(Ok(sections)) => self.terminal.sections(&mut self.out, &sections),
            Some(Err(error)) => self.line(RED, &format!("{error:#}")),
            None => {
                let report = &files[index].report;
                self.terminal
                    .with_values_of(report.evidence.behaviour.as_ref())
                    .sections(&mut self.out, &report.diff.sections)
            }
        }
        for (heading, subjects) in [("Its rules", rules), ("The shader's other outputs", outputs)] {
            if !subjects.is_empty() {
                self.out.push('\n');
                self.line(BOLD, heading);
                subjects.into_iter().for_each(|subject| self.entry(subject, Style::new()));
            }
        }
    }
}
