//! What the summaries of the service, the export and the local review list, for the macros in `templates/parts.html`.

use super::{Count, FileReport};
use crate::wire::{State, Summary, Validation};
use std::collections::BTreeMap;

pub const MOST_INTERFACE_CHANGES: usize = 6;

/// Files that need a look before anything else.
pub struct Alarm {
    pub id: &'static str,
    pub heading: String,
    pub files: Vec<AlarmedFile>,
    /// A link to all of them, if some are not listed.
    pub more: Option<String>,
    pub advice: &'static str,
}

pub struct AlarmedFile {
    pub path: String,
    pub link: String,
    /// What has been decided on it.
    pub decided: Option<State>,
    pub details: String,
}

/// One way in which the interfaces of some files have changed.
pub struct InterfaceRow {
    pub sentence: String,
    pub files: i64,
    /// To the first of them.
    pub link: String,
}

impl Alarm {
    pub fn of_differing(count: u64, files: Vec<AlarmedFile>) -> Alarm {
        let heading = format!("An input shows a difference in {}", count.of("file"));
        let advice = "Approving a pattern leaves out such a file, unless most of the pattern's files differ.";
        Alarm { id: "exceptions", heading, files, more: None, advice }
    }

    pub fn of_invalid(heading: String, files: Vec<AlarmedFile>) -> Alarm {
        let advice = "Approving a pattern or everything leaves such a file out. Open it to decide.";
        Alarm { id: "invalid", heading, files, more: None, advice }
    }

    /// For a view that has only the summary to go by.
    pub fn all_of(summary: &Summary, link: impl Fn(&str) -> String) -> [Alarm; 2] {
        let evidence = &summary.evidence;
        let file = |path: &str, details: &str| AlarmedFile {
            path: path.to_owned(),
            link: link(path),
            decided: None,
            details: details.to_owned(),
        };
        let differing = evidence.differing().iter().map(|it| file(&it.path, &it.details)).collect();
        let invalid = evidence.listed(Validation::NewlyInvalid).iter().map(|it| file(&it.path, &it.message)).collect();
        [
            Alarm::of_differing(evidence.behaviour.differing(), differing),
            Alarm::of_invalid(evidence.alarm().unwrap_or_default(), invalid),
        ]
    }
}

/// The commonest first.
pub fn interface_rows<'a>(
    reports: impl Iterator<Item = &'a FileReport>,
    link: impl Fn(&str) -> String,
) -> Vec<InterfaceRow> {
    let mut found: BTreeMap<&str, (i64, &str)> = BTreeMap::new();
    for report in reports {
        report.diff.interface.iter().for_each(|sentence| found.entry(sentence).or_insert((0, &report.path)).0 += 1);
    }
    let mut found = Vec::from_iter(found);
    found.sort_by_key(|(_, (files, _))| -files);
    let row = |(sentence, (files, path)): (&str, (i64, &str))| InterfaceRow {
        sentence: sentence.to_owned(),
        files,
        link: link(path),
    };
    found.into_iter().take(MOST_INTERFACE_CHANGES).map(row).collect()
}
