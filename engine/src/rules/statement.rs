//! A rule with its holes' values, and the IDs that follow from them.

use crate::model::rule::RuleLine;
use crate::model::{Edit, FileDiff, Hole, Origin, Role, Rule};
use sha2::{Digest, Sha256};

/// How many different values an edit's detail lists.
const DETAILED_VALUES: usize = 6;
/// A longer value is cut, and ends in a hash of the whole.
const LONGEST_VALUE: usize = 1_000;
const ID_BYTES: usize = 6;

pub(super) struct Statement {
    pub title: String,
    pub rule: Rule,
    pub holes: Vec<Hole>,
    pub origins: Vec<Origin>,
}

pub(super) struct Ids {
    pub pattern: String,
    pub variant: String,
}

impl Statement {
    pub fn new(title: impl Into<String>, lines: impl IntoIterator<Item = RuleLine>, holes: Vec<Hole>) -> Statement {
        Statement { title: title.into(), rule: Rule(lines.into_iter().collect()), holes, origins: Vec::new() }
    }

    pub fn ids(&self) -> Ids {
        let mut text = self.rule.lines().join("\n").into_bytes();
        let pattern = digest(&text, ID_BYTES);
        text.push(0);
        for part in self.holes.iter().flat_map(|hole| [&hole.name, &hole.value]) {
            text.extend((part.len() as u32).to_le_bytes());
            text.extend(part.as_bytes());
        }
        Ids { pattern, variant: digest(&text, ID_BYTES) }
    }

    /// Adds the statement as an edit, and returns that edit's index.
    pub fn add_to(mut self, diff: &mut FileDiff) -> u32 {
        let Ids { pattern, variant } = self.ids();
        self.holes.iter_mut().for_each(|hole| hole.value = shortened(std::mem::take(&mut hole.value)));
        diff.rules.entry(pattern.clone()).or_insert(self.rule);
        let (title, detail) = (self.title, detail(&self.holes));
        let (holes, origins) = (self.holes, self.origins);
        diff.edits.push(Edit { pattern, variant, title, detail, holes, origins, ..Edit::default() });
        diff.edits.len() as u32 - 1
    }
}

/// The first bytes of a SHA-256, in hexadecimal.
pub(super) fn digest(bytes: &[u8], length: usize) -> String {
    hex::encode(&Sha256::digest(bytes)[..length])
}

/// A value of a length that can be stored. Different values stay different.
pub(super) fn shortened(value: String) -> String {
    match value.char_indices().nth(LONGEST_VALUE) {
        Some((end, _)) => format!("{}… #{}", &value[..end], digest(value.as_bytes(), ID_BYTES)),
        None => value,
    }
}

/// `T1, T2 = float; C1 = 0.5`
fn detail(holes: &[Hole]) -> String {
    const NAMES_PER_VALUE: usize = 3;
    let mut values: Vec<(&str, Vec<&str>)> = Vec::new();
    let mut has_more = false;
    for hole in holes.iter().filter(|hole| hole.role != Role::Surroundings || holes.len() == 1) {
        match values.iter().position(|(value, _)| *value == hole.value) {
            Some(known) => values[known].1.push(&hole.name),
            None if values.len() < DETAILED_VALUES => values.push((&hole.value, vec![&hole.name])),
            None => has_more = true,
        }
    }
    let describe = |(value, names): &(&str, Vec<&str>)| match names.len() {
        ..=NAMES_PER_VALUE => format!("{} = {value}", names.join(", ")),
        count => format!("{} and {} more = {value}", names[0], count - 1),
    };
    let parts: Vec<String> = values.iter().map(describe).chain(has_more.then(|| "…".to_owned())).collect();
    parts.join("; ")
}
