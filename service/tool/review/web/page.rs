//! Lays a viewpoint of the review out for `templates/local.html`.

use crate::common::report::export::{DIFF_SCRIPT, KEYS_SCRIPT, STYLES};
use crate::common::report::heading::{Heading, Spread, StateBadge};
use crate::common::report::html::DiffView;
use crate::common::report::layout::Layout;
use crate::common::report::overview::{Alarm, InterfaceRow, interface_rows};
use crate::common::report::rule::RuleView;
use crate::common::report::{Count, FileReport, Printable};
use crate::tool::review::rules::{CONTEXT, Example};
use crate::tool::review::viewpoint::Viewpoint;
use crate::tool::review::wording::{CHORDS, KEYS, standing};
use crate::tool::review::{Review, Subject};
use askama::Template;
use std::collections::HashMap;

pub const SCRIPTS: [&str; 3] = [DIFF_SCRIPT, KEYS_SCRIPT, include_str!("steps.js")];

#[derive(Template)]
#[template(path = "local.html")]
struct Page<'a> {
    review: &'a Review,
    viewpoint: Viewpoint,
    subject: Option<Subject>,
    turn: u64,
    /// The file, or the example's file, with the lines that are shown of it.
    shown: Option<(&'a FileReport, DiffView<'a>)>,
    has_stopped: bool,
}

/// `part` says which part of a long diff to show.
pub fn at(review: &Review, viewpoint: Viewpoint, part: Option<usize>, turn: u64) -> anyhow::Result<String> {
    let mut page =
        Page { review, viewpoint, subject: review.subject_at(viewpoint), turn, shown: None, has_stopped: false };
    let files = &review.changes.files;
    page.shown = match page.subject {
        Some(Subject::Rule(_)) => {
            let example = review.examples_at(viewpoint)[viewpoint.example];
            let layout = Layout { is_example: true, part, ..page.layout(example.file, viewpoint) };
            Some((&files[example.file].report, DiffView::new(&example.sections(files), layout)))
        }
        Some(Subject::File(file)) => {
            let (report, raw) =
                (&files[file].report, viewpoint.is_raw.then(|| files[file].raw_sections()).transpose()?);
            let layout = Layout { part, ..page.layout(file, viewpoint) };
            Some((report, DiffView::new(raw.as_ref().unwrap_or(&report.diff.sections), layout)))
        }
        Some(Subject::Proved) | None => None,
    };
    Ok(page.render()?)
}

pub fn stopped(review: &Review) -> askama::Result<String> {
    Page { review, viewpoint: Viewpoint::default(), subject: None, turn: 0, shown: None, has_stopped: true }.render()
}

pub fn link(viewpoint: Viewpoint) -> String {
    format!("?{}", serde_urlencoded::to_string(viewpoint).unwrap_or_default())
}

impl<'a> Page<'a> {
    fn layout(&self, file: usize, viewpoint: Viewpoint) -> Layout<'a> {
        let (split, anchor_prefix) = (self.viewpoint.is_split, format!("{file}-"));
        let layout = Layout {
            context: CONTEXT,
            split,
            view_link: Some(link(viewpoint) + "&"),
            anchor_prefix,
            ..Layout::default()
        };
        layout.with(&self.review.changes.files[file].report.evidence)
    }

    fn diff(&self, file: usize) -> DiffView<'a> {
        DiffView::new(
            &self.review.changes.files[file].report.diff.sections,
            self.layout(file, self.viewpoint.at_file(file)),
        )
    }

    fn rule(&self, rule: usize) -> RuleView<'a> {
        let (rule, files, viewpoint) = (&self.review.rules[rule], &self.review.changes.files, self.viewpoint);
        let variant_of =
            |example: &Example| files[example.file].report.diff.edits[example.edit as usize].variant.as_str();
        let first_example: HashMap<&str, usize> =
            rule.examples.iter().map(variant_of).enumerate().rev().map(|(at, id)| (id, at)).collect();
        RuleView::of(&rule.family, move |variants| {
            link(Viewpoint { example: first_example.get(variants[0].as_str()).copied().unwrap_or(0), ..viewpoint })
        })
    }

    fn alarms(&self) -> [Alarm; 2] {
        Alarm::all_of(&self.review.changes.summary, |path| self.file_link(path))
    }

    fn interface_rows(&self) -> Vec<InterfaceRow> {
        interface_rows(self.review.changes.files.iter().map(|file| &file.report), |path| self.file_link(path))
    }

    fn file_link(&self, path: &str) -> String {
        let file = self.review.changes.files.iter().position(|file| file.path() == path);
        link(file.map_or(self.viewpoint, |file| self.viewpoint.at_file(file)))
    }

    fn link_for(&self, key: char) -> Option<String> {
        self.review.follow(self.viewpoint, key).map(link)
    }

    fn heading(&self, subject: &Subject) -> Heading<'a> {
        self.heading_at(*subject, self.review.viewpoint_of(*subject, self.viewpoint))
    }

    fn steps(&self) -> impl Iterator<Item = Heading<'a>> {
        self.review
            .steps
            .iter()
            .enumerate()
            .map(|(step, &subject)| self.heading_at(subject, self.viewpoint.at_step(Some(step))))
    }

    fn heading_at(&self, subject: Subject, viewpoint: Viewpoint) -> Heading<'a> {
        let review = self.review;
        let heading = match subject {
            Subject::Rule(rule) => Heading::of_family(&review.rules[rule].family),
            _ => Heading {
                title: review.title(subject),
                outcomes: review.outcomes(subject),
                spread: Spread::Other(review.reach(subject)),
                ..Heading::default()
            },
        };
        let badges = vec![StateBadge { state: standing(review.standing(subject)), files: None }];
        Heading { link: Some(link(viewpoint)), badges, ..heading }
    }

    fn action(&self, key: char) -> String {
        format!("{key}{}&turn={}", link(self.viewpoint), self.turn)
    }
}
