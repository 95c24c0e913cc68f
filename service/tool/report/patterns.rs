//! Gathers the edits of many files into their patterns. The tool and the service both list patterns from here.

use super::Count;
use crate::wire::{Evidence, Found, HoleValue, HoleValues, Optimised, PatternEvidence};
use serde::{Deserialize, Serialize};
use spirv_review_engine::{FileDiff, Hole, Measures};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

/// What a table says of a hole in the edits that give it no value of its own.
const OPEN: &str = "(anything else)";

/// How many of a pattern's files are named for one reason.
pub const LISTED_FILES: usize = 5;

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
            measures: Measures::default(),
        };
        let group = groups.entry(&edit.variant).or_insert_with(new);
        group.count += 1;
        group.measures += edit.measures;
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
    #[serde(skip)]
    holes: Vec<Hole>,
}

#[derive(Serialize)]
pub struct Pattern {
    pub id: String,
    /// No other pattern of the same files has it.
    pub title: String,
    pub rule: Vec<String>,
    pub holes: Vec<HoleValues>,
    pub files: u64,
    pub edits: u64,
    /// That of its commonest variant.
    pub example: String,
    /// Rare ones first.
    pub variants: Vec<Variant>,
    #[serde(flatten)]
    pub evidence: PatternEvidence,
    /// The first of its files that went through the optimiser and are not the same after it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_same_optimised: Vec<String>,
    /// The unchanged files that still have the code that it replaces, if they were searched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missed: Option<Vec<Found>>,
}

impl Pattern {
    /// What its edits cost, and what is known of its files, a sentence each.
    pub fn evidence_sentences(&self) -> Vec<String> {
        let PatternEvidence { measures, newly_invalid, same_optimised, changed_sources } = &self.evidence;
        let in_files = |what: &str, count: &u64| format!("{what} in {} of {}", count.spelled(), self.files.of("file"));
        let others = &self.not_same_optimised;
        let more = if self.files - same_optimised > others.len() as u64 { " and more" } else { "" };
        let missed = |found: &Vec<Found>| {
            let places = found.iter().take(LISTED_FILES).map(|file| format!("{}:{}", file.path, file.lines[0].line));
            let list = Vec::from_iter(places).join(", ") + if found.len() > LISTED_FILES { " and more" } else { "" };
            format!(
                "What it replaces is still in {}{}{list}",
                found.len().of("unchanged file"),
                if found.is_empty() { "" } else { ": " }
            )
        };
        let sentences = [
            (*newly_invalid > 0).then(|| in_files("Newly invalid", newly_invalid)),
            (!others.is_empty()).then(|| format!("Not the same after optimisation: {}{more}", others.join(", "))),
            (*same_optimised > 0 || !others.is_empty())
                .then(|| in_files("The same after optimisation", same_optimised)),
            (*changed_sources > 0).then(|| in_files("The source changed too", changed_sources)),
            super::evidence::measure_sentence(measures).map(|sentence| format!("Size of its edits: {sentence}")),
            self.missed.as_ref().map(missed),
        ];
        sentences.into_iter().flatten().collect()
    }

    pub fn commonest_variant(&self) -> &str {
        self.variants.last().map_or("", |variant| &variant.id)
    }
}

#[derive(Default)]
struct Gathered {
    rule: Vec<String>,
    files: u64,
    variants: BTreeMap<String, Variant>,
    evidence: PatternEvidence,
    not_same_optimised: Vec<String>,
}

#[derive(Default)]
pub struct Patterns(BTreeMap<String, Gathered>);

impl Patterns {
    /// Adds one file. `rules` has the lines of its patterns.
    pub fn add(&mut self, path: &str, groups: Vec<EditGroup>, rules: &BTreeMap<String, Vec<String>>) {
        let mut counted = HashSet::new();
        for EditGroup { pattern, variant, count, title, detail, holes, measures } in groups {
            let new_pattern =
                || Gathered { rule: rules.get(&pattern).cloned().unwrap_or_default(), ..Gathered::default() };
            let gathered = self.0.entry(pattern.clone()).or_insert_with(new_pattern);
            gathered.evidence.measures += measures;
            gathered.files += u64::from(counted.insert(pattern));
            let new_variant = |id: &String| Variant {
                id: id.clone(),
                title,
                detail,
                files: 0,
                edits: 0,
                example: path.to_owned(),
                holes,
            };
            let variant = gathered.variants.entry(variant).or_insert_with_key(new_variant);
            variant.files += 1;
            variant.edits += count.unsigned_abs();
        }
    }

    /// Adds the evidence on a file that has been added with these patterns.
    pub fn add_evidence(&mut self, path: &str, patterns: &[String], evidence: &Evidence, has_changed_source: bool) {
        for id in patterns {
            let Some(gathered) = self.0.get_mut(id) else { continue };
            gathered.evidence.add(evidence, has_changed_source);
            let is_other = evidence.optimised.is_some_and(|optimised| optimised != Optimised::Same);
            if is_other && gathered.not_same_optimised.len() < LISTED_FILES {
                gathered.not_same_optimised.push(path.to_owned());
            }
        }
    }

    /// Those in the most files first.
    pub fn by_reach(self) -> Vec<Pattern> {
        let pattern = |(id, Gathered { rule, files, variants, evidence, not_same_optimised }): (String, Gathered)| {
            let mut variants: Vec<Variant> = variants.into_values().collect();
            variants.sort_by_key(|variant| variant.edits);
            let commonest = variants.last()?;
            let (title, example) = (commonest.title.clone(), commonest.example.clone());
            let edits = variants.iter().map(|variant| variant.edits).sum();
            Some(Pattern {
                id,
                title,
                rule,
                holes: hole_table(&variants, edits),
                files,
                edits,
                example,
                variants,
                evidence,
                not_same_optimised,
                missed: None,
            })
        };
        let mut patterns: Vec<Pattern> = self.0.into_iter().filter_map(pattern).collect();
        patterns.sort_by_key(|pattern| Reverse(pattern.files));
        make_titles_distinct(&mut patterns);
        patterns
    }
}

/// Each hole's values, rare ones first. Holes that agree in every edit share a row.
fn hole_table(variants: &[Variant], edits: u64) -> Vec<HoleValues> {
    let mut names: Vec<&str> = Vec::new();
    let mut columns: HashMap<&str, Vec<(usize, &str)>> = HashMap::new();
    for (index, variant) in variants.iter().enumerate().rev() {
        for hole in &variant.holes {
            let column = columns.entry(&hole.name).or_default();
            names.extend(column.is_empty().then_some(hole.name.as_str()));
            column.push((index, &hole.value));
        }
    }
    let mut rows: Vec<HoleValues> = Vec::new();
    let mut row_of: HashMap<&[(usize, &str)], usize> = HashMap::new();
    for name in names {
        let row = *row_of.entry(&columns[name]).or_insert(rows.len());
        match rows.get_mut(row) {
            Some(row) => row.names.push(name.to_owned()),
            None => rows.push(HoleValues {
                names: vec![name.to_owned()],
                values: values_of(&columns[name], variants, edits),
                omitted: 0,
            }),
        }
    }
    rows
}

/// `column` has the hole's value in each variant that gives it one, commonest first.
fn values_of(column: &[(usize, &str)], variants: &[Variant], edits: u64) -> Vec<HoleValue> {
    let mut values: BTreeMap<&str, HoleValue> = BTreeMap::new();
    for &(index, value) in column {
        let new = || HoleValue { value: value.to_owned(), edits: 0, variant: Some(variants[index].id.clone()) };
        values.entry(value).or_insert_with(new).edits += variants[index].edits;
    }
    let mut values: Vec<HoleValue> = values.into_values().collect();
    let without_value = edits - values.iter().map(|value| value.edits).sum::<u64>();
    values.extend((without_value > 0).then(|| HoleValue {
        value: OPEN.to_owned(),
        edits: without_value,
        variant: None,
    }));
    values.sort_by_key(|value| value.edits);
    values
}

/// The pattern that reaches furthest keeps a shared title. Each other one adds what its rule has and that one's lacks.
fn make_titles_distinct(patterns: &mut [Pattern]) {
    let mut first_with: HashMap<String, (HashSet<String>, usize)> = HashMap::new();
    let mut taken: HashSet<String> = patterns.iter().map(|pattern| pattern.title.clone()).collect();
    for pattern in patterns {
        let Some((first_words, count)) = first_with.get_mut(&pattern.title) else {
            first_with.insert(pattern.title.clone(), (keywords(&pattern.rule).map(str::to_owned).collect(), 1));
            continue;
        };
        *count += 1;
        let own_word = keywords(&pattern.rule).find(|word| !first_words.contains(*word));
        let telling = own_word.map(|word| format!("{} (with {word})", pattern.title));
        pattern.title = telling
            .filter(|title| !taken.contains(title))
            .unwrap_or_else(|| format!("{} (form {count})", pattern.title));
        taken.insert(pattern.title.clone());
    }
}

/// The opcodes and enumerants among a rule's words.
fn keywords(rule: &[String]) -> impl Iterator<Item = &str> {
    let is_keyword = |word: &&str| {
        word.starts_with(|first: char| first.is_ascii_uppercase())
            && word.contains(|next: char| next.is_ascii_lowercase())
    };
    rule.iter().flat_map(|line| line.split(' ')).filter(is_keyword)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn group(pattern: &str, variant: &str, count: i64, holes: &[(&str, &str)]) -> EditGroup {
        let holes = holes.iter().map(|&(name, value)| Hole::new(name, value)).collect();
        EditGroup {
            pattern: pattern.into(),
            variant: variant.into(),
            count,
            title: "Add Store".into(),
            detail: String::new(),
            holes,
            measures: Measures::default(),
        }
    }

    #[test]
    fn rare_values_come_first_and_equal_holes_share_a_row() {
        let mut patterns = Patterns::default();
        patterns.add(
            "a",
            vec![group("p", "v1", 5, &[("T1", "f32"), ("T2", "f32"), ("$a", "f32(0)")])],
            &BTreeMap::new(),
        );
        patterns.add("b", vec![group("p", "v2", 1, &[("T1", "f16"), ("T2", "f16")])], &BTreeMap::new());
        let pattern = patterns.by_reach().remove(0);
        let rows: Vec<String> =
            pattern.holes.iter().map(|row| format!("{}: {}", row.names.join(" "), row.sentence(9))).collect();
        assert_eq!(rows, ["T1 T2: f16 ×1, f32 ×5", "$a: (anything else) ×1, f32(0) ×5"]);
        assert_eq!((pattern.files, pattern.edits, pattern.example.as_str()), (2, 6, "a"));
    }

    #[test]
    fn no_two_patterns_share_a_title() {
        let lines = [("p", "+ OpStore $a $b"), ("q", "+ OpStore $a $b Volatile"), ("r", "+ OpStore $a C1")];
        let rules = lines.map(|(id, line)| (id.to_owned(), vec![line.to_owned()])).into();
        let mut patterns = Patterns::default();
        patterns.add("a", lines.map(|(id, _)| group(id, id, 1, &[])).into(), &rules);
        let titles: Vec<String> = patterns.by_reach().into_iter().map(|pattern| pattern.title).collect();
        assert_eq!(titles, ["Add Store", "Add Store (with Volatile)", "Add Store (form 3)"]);
    }
}
