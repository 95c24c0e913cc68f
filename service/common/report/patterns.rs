//! Gathers the edits of many files into their patterns. The tool and the service both list patterns from here.

use super::behaviour::{explains_differences, mostly_differs};
use super::sheet::{self, Filling};
use super::{Count, FileReport, forms};
use crate::wire::{Evidence, Found, HoleValues, Optimised, Outcome, Outcomes, PatternEvidence, Sheet};
use serde::{Deserialize, Serialize};
use spirv_review_engine::{FileDiff, Hole, Measures, Origin, Rule};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// How many of a pattern's files are named for one reason.
pub const LISTED_FILES: usize = 5;
/// A file's edits of one variant keep so many origins by name.
const MOST_NAMED_ORIGINS: usize = 24;

/// A file's edits of one variant.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EditGroup {
    pub pattern: String,
    pub variant: String,
    pub count: i64,
    pub title: String,
    pub detail: String,
    #[serde(default)]
    pub holes: Vec<Hole>,
    /// Each with its number of edits.
    #[serde(default)]
    pub origins: Vec<(Origin, u64)>,
    #[serde(default)]
    pub measures: Measures,
}

pub fn edit_groups(diff: &FileDiff) -> Vec<EditGroup> {
    let mut groups: BTreeMap<&str, EditGroup> = BTreeMap::new();
    for edit in &diff.edits {
        let new = || EditGroup {
            pattern: edit.pattern.clone(),
            variant: edit.variant.clone(),
            count: 0,
            title: edit.title.clone(),
            detail: edit.detail.clone(),
            holes: edit.holes.clone(),
            origins: Vec::new(),
            measures: Measures::default(),
        };
        let group = groups.entry(&edit.variant).or_insert_with(new);
        group.count += 1;
        group.measures += edit.measures;
        for origin in &edit.origins {
            let is_full = group.origins.len() >= MOST_NAMED_ORIGINS;
            let is_same = |known: &Origin| {
                known == origin || is_full && (&known.hole, &known.producer) == (&origin.hole, &origin.producer)
            };
            match group.origins.iter_mut().find(|(known, _)| is_same(known)) {
                Some((_, count)) => *count += 1,
                None => group.origins.push((origin.clone(), 1)),
            }
        }
    }
    groups.into_values().collect()
}

#[derive(Serialize)]
pub struct Variant {
    pub id: String,
    pub title: String,
    pub detail: String,
    pub files: u64,
    pub edits: u64,
    /// The path of the first file that has it.
    pub example: String,
    #[serde(skip_serializing_if = "Outcomes::is_empty")]
    pub behaviour: Outcomes,
    #[serde(skip)]
    holes: Vec<Hole>,
}

#[derive(Serialize)]
pub struct Pattern {
    pub id: String,
    /// The ID of the commonest pattern that it is a form of.
    pub family: String,
    /// No other pattern of the same files has it.
    pub title: String,
    pub rule: Vec<String>,
    #[serde(skip)]
    pub typed_rule: Rule,
    pub holes: Vec<HoleValues>,
    pub sheet: Sheet,
    /// That of its commonest variant.
    pub example: String,
    /// Rare ones first.
    pub variants: Vec<Variant>,
    #[serde(flatten)]
    pub reach: Reach,
    /// The unchanged files that still have the code that it replaces, if they were searched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missed: Option<Vec<Found>>,
}

/// The files that have a pattern or any of its forms, and what is known of them.
#[derive(Serialize)]
pub struct Reach {
    pub files: u64,
    pub edits: u64,
    #[serde(flatten)]
    pub evidence: PatternEvidence,
    /// The first of them that went through the optimiser and are not the same after it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_same_optimised: Vec<String>,
    /// Those that an approval leaves out, since they behave differently and most of the others do not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exceptions: Vec<String>,
    /// By the order in which they were added.
    #[serde(skip)]
    pub members: BTreeSet<usize>,
}

/// Patterns that are read and decided together. It has the ID and the title of the first.
pub struct Family {
    /// The commonest first.
    pub forms: Vec<Pattern>,
    pub reach: Reach,
}

impl Pattern {
    pub fn commonest_variant(&self) -> &str {
        self.variants.last().map_or("", |variant| &variant.id)
    }
}

impl Family {
    pub fn lead(&self) -> &Pattern {
        &self.forms[0]
    }

    pub fn has(&self, pattern: &str) -> bool {
        self.forms.iter().any(|form| form.id == pattern)
    }

    pub fn variant_count(&self) -> usize {
        self.forms.iter().map(|form| form.variants.len()).sum()
    }

    /// `212 edits in 96 files`
    pub fn extent(&self) -> String {
        let forms = if self.forms.len() > 1 { format!(", {}", self.forms.len().of("form")) } else { String::new() };
        format!("{} in {}{forms}", self.reach.edits.of("edit"), self.reach.files.of("file"))
    }

    /// What its edits cost, and what is known of its files apart from their behaviour, a sentence each.
    pub fn evidence_sentences(&self) -> Vec<String> {
        let Reach { files, evidence, not_same_optimised: others, .. } = &self.reach;
        let PatternEvidence { measures, newly_invalid, same_optimised, changed_sources, .. } = evidence;
        let in_files = |what: &str, count: &u64| format!("{what} in {} of {}", count.spelled(), files.of("file"));
        let more = if files - same_optimised > others.len() as u64 { " and more" } else { "" };
        let missed = || {
            let found = Vec::from_iter(self.forms.iter().filter_map(|form| form.missed.as_ref()).flatten());
            let count = HashSet::<_>::from_iter(found.iter().map(|file| &file.path)).len();
            let places = found.iter().take(LISTED_FILES).map(|file| format!("{}:{}", file.path, file.lines[0].line));
            let list = Vec::from_iter(places).join(", ") + if found.len() > LISTED_FILES { " and more" } else { "" };
            format!(
                "What it replaces is still in {}{}{list}",
                count.of("unchanged file"),
                if count == 0 { "" } else { ": " }
            )
        };
        let sentences = [
            (*newly_invalid > 0).then(|| in_files("Newly invalid", newly_invalid)),
            (!others.is_empty()).then(|| format!("Not the same after optimisation: {}{more}", others.join(", "))),
            (*same_optimised > 0 || !others.is_empty())
                .then(|| in_files("The same after optimisation", same_optimised)),
            (*changed_sources > 0).then(|| in_files("The source changed too", changed_sources)),
            super::evidence::measure_sentence(measures).map(|sentence| format!("Size of its edits: {sentence}")),
            self.lead().missed.is_some().then(missed),
        ];
        sentences.into_iter().flatten().collect()
    }
}

struct File {
    path: String,
    outcome: Option<Outcome>,
    optimised: Option<Optimised>,
    is_newly_invalid: bool,
    has_changed_source: bool,
}

#[derive(Default)]
struct Gathered {
    rule: Rule,
    members: BTreeSet<usize>,
    variants: BTreeMap<String, Variant>,
    origins: BTreeMap<Origin, u64>,
    measures: Measures,
}

#[derive(Default)]
pub struct Patterns {
    files: Vec<File>,
    gathered: BTreeMap<String, Gathered>,
}

impl Patterns {
    pub fn add_report(&mut self, report: &FileReport) {
        self.add(&report.path, edit_groups(&report.diff), &report.diff.rules, &report.evidence);
        self.files.last_mut().into_iter().for_each(|file| file.has_changed_source = report.has_changed_source());
    }

    /// Adds one file. `rules` has those of its patterns.
    pub fn add(&mut self, path: &str, groups: Vec<EditGroup>, rules: &BTreeMap<String, Rule>, evidence: &Evidence) {
        for EditGroup { pattern, variant, count, title, detail, holes, origins, measures } in groups {
            let new_pattern =
                |id: &String| Gathered { rule: rules.get(id).cloned().unwrap_or_default(), ..Gathered::default() };
            let gathered = self.gathered.entry(pattern).or_insert_with_key(new_pattern);
            gathered.measures += measures;
            gathered.members.insert(self.files.len());
            origins.into_iter().for_each(|(origin, edits)| *gathered.origins.entry(origin).or_default() += edits);
            let (example, behaviour) = (path.to_owned(), Outcomes::default());
            let new_variant =
                |id: &String| Variant { id: id.clone(), title, detail, files: 0, edits: 0, example, behaviour, holes };
            let variant = gathered.variants.entry(variant).or_insert_with_key(new_variant);
            variant.files += 1;
            variant.edits += count.unsigned_abs();
            evidence.outcome().into_iter().for_each(|outcome| *variant.behaviour.0.entry(outcome).or_default() += 1);
        }
        let (outcome, optimised, is_newly_invalid) =
            (evidence.outcome(), evidence.optimised, evidence.is_newly_invalid());
        self.files.push(File {
            path: path.to_owned(),
            outcome,
            optimised,
            is_newly_invalid,
            has_changed_source: false,
        });
    }

    /// Those in the most files first.
    pub fn families(self) -> Vec<Family> {
        let files = &self.files;
        let mut patterns =
            Vec::from_iter(self.gathered.into_iter().filter_map(|(id, gathered)| gathered.into_pattern(id, files)));
        patterns.sort_by_key(|pattern| Reverse(pattern.reach.files));
        let family = |forms: Vec<Pattern>| {
            let (mut measures, members) =
                (Measures::default(), forms.iter().flat_map(|form| &form.reach.members).copied().collect());
            forms.iter().for_each(|form| measures += form.reach.evidence.measures);
            Family {
                reach: Reach::of(members, forms.iter().map(|form| form.reach.edits).sum(), measures, files),
                forms,
            }
        };
        let mut families = Vec::from_iter(forms::families(patterns).into_iter().map(family));
        families.sort_by_key(|family| Reverse(family.reach.files));

        let explains = |reach: &&Reach| explains_differences(reach.evidence.behaviour.differing(), reach.files);
        let explained: HashSet<usize> =
            families.iter().map(|it| &it.reach).filter(explains).flat_map(|it| &it.members).copied().collect();
        for Family { forms, reach } in &mut families {
            for reach in
                forms.iter_mut().map(|form| &mut form.reach).chain([reach]).filter(|reach| !reach.mostly_differs())
            {
                let is_exception =
                    |file: &&usize| files[**file].outcome == Some(Outcome::Differs) && !explained.contains(file);
                reach.exceptions =
                    reach.members.iter().filter(is_exception).map(|&file| files[file].path.clone()).collect();
            }
        }
        families
    }
}

/// The forms of all families, those in the most files first.
pub fn by_reach(families: Vec<Family>) -> Vec<Pattern> {
    let mut patterns = Vec::from_iter(families.into_iter().flat_map(|family| family.forms));
    patterns.sort_by_key(|pattern| Reverse(pattern.reach.files));
    patterns
}

impl Gathered {
    fn into_pattern(self, id: String, files: &[File]) -> Option<Pattern> {
        let mut variants = Vec::from_iter(self.variants.into_values());
        variants.sort_by_key(|variant| variant.edits);
        let fillings =
            Vec::from_iter(variants.iter().map(|it| Filling { variant: &it.id, edits: it.edits, holes: &it.holes }));
        let commonest = variants.last()?;
        Some(Pattern {
            family: id.clone(),
            id,
            title: commonest.title.clone(),
            example: commonest.example.clone(),
            rule: self.rule.lines(),
            holes: sheet::hole_values(&fillings),
            sheet: sheet::sheet(&self.rule, &fillings, &self.origins),
            typed_rule: self.rule,
            reach: Reach::of(self.members, variants.iter().map(|variant| variant.edits).sum(), self.measures, files),
            variants,
            missed: None,
        })
    }
}

impl Reach {
    fn of(members: BTreeSet<usize>, edits: u64, measures: Measures, all: &[File]) -> Reach {
        let files = || members.iter().map(|&file| &all[file]);
        let count = |counts: fn(&&File) -> bool| files().filter(counts).count() as u64;
        let evidence = PatternEvidence {
            measures,
            newly_invalid: count(|file| file.is_newly_invalid),
            same_optimised: count(|file| file.optimised == Some(Optimised::Same)),
            changed_sources: count(|file| file.has_changed_source),
            behaviour: files().filter_map(|file| file.outcome).collect(),
        };
        let not_same = files().filter(|file| file.optimised.is_some_and(|optimised| optimised != Optimised::Same));
        let not_same_optimised = not_same.take(LISTED_FILES).map(|file| file.path.clone()).collect();
        Reach { files: members.len() as u64, edits, evidence, not_same_optimised, exceptions: Vec::new(), members }
    }

    fn mostly_differs(&self) -> bool {
        mostly_differs(self.evidence.behaviour.differing(), self.files)
    }
}
