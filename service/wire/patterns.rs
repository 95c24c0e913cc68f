//! Patterns, and the values of their rules' holes.

use super::Outcomes;
use serde::{Deserialize, Serialize};

messages! {
    /// A pattern, or one of its variants.
    pub struct Pattern {
        pub id: String,
        /// The ID of the commonest pattern that this one is a form of, which may be its own.
        #[serde(default)]
        pub family: String,
        pub title: String,
        /// The pattern's rule, a string for each line. Runs from before rules have none.
        #[serde(default)]
        pub rule: Vec<String>,
        /// The values of the rule's holes in the whole pattern. A variant has none, and its own are in `detail`.
        #[serde(default)]
        pub holes: Vec<HoleValues>,
        /// The rule with its values as the pages show it. A variant has none.
        #[serde(default)]
        pub sheet: Option<Sheet>,
        /// The types and values of the commonest variant.
        pub detail: String,
        pub files: i64,
        pub edits: i64,
        pub variants: i64,
        /// The number of files in which some of it is pending, or rejected.
        pub pending: i64,
        pub rejected: i64,
        /// How its files came out.
        #[serde(default)]
        pub behaviour: Outcomes,
        /// The path of a file that has it.
        pub example: String,
    }

    /// A rule, and what stands in its holes.
    #[derive(Default)]
    #[serde(default)]
    pub struct Sheet {
        /// The rule, with the holes filled in that have only one value.
        pub lines: Vec<String>,
        /// The holes whose values vary. Those that always agree share a column.
        pub columns: Vec<String>,
        /// Rare ones first. Variants that differ only in types share a row.
        pub rows: Vec<Row>,
        /// The types, and whatever else is in neither the lines nor the rows.
        pub lists: Vec<HoleValues>,
        /// What yields the values from outside the edit, and some of their names.
        pub origins: Vec<HoleValues>,
        /// Its constants and literals without their types, in the rule's order, if none of them varies.
        pub numbers: Option<Vec<String>>,
    }

    pub struct Row {
        pub cells: Vec<String>,
        pub edits: u64,
        pub variants: Vec<String>,
    }

    /// What stands in a hole of a rule, or in several that always agree.
    pub struct HoleValues {
        pub names: Vec<String>,
        /// Rare ones first.
        pub values: Vec<HoleValue>,
        /// How many values are left out between the rarest and the commonest.
        #[serde(default)]
        pub omitted: u64,
    }

    pub struct HoleValue {
        pub value: String,
        pub edits: u64,
        /// A variant that has this value. There is none where untouched code fills the hole.
        pub variant: Option<String>,
        /// In a sheet, all the variants that have it.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub variants: Vec<String>,
    }
}

impl Sheet {
    /// Whether whoever has read the sheet of another form has seen all this one's values.
    pub fn adds_nothing_to(&self, other: &Sheet) -> bool {
        let both = self.numbers.as_ref().zip(other.numbers.as_ref());
        both.is_some_and(|(own, others)| own == others)
    }
}

impl HoleValues {
    /// Keeps at most `limit` values: the commonest few, and the rarest.
    pub fn truncate(&mut self, limit: usize) {
        let (excess, commonest) = (self.values.len().saturating_sub(limit), limit.div_ceil(4));
        if excess > 0 {
            self.values.drain(limit - commonest..limit - commonest + excess);
            self.omitted += excess as u64;
        }
    }

    /// `f16 ×2, f32 ×140`, with at most `limit` values.
    pub fn sentence(&self, limit: usize) -> String {
        let mut shown = self.clone();
        shown.truncate(limit);
        let values = shown.values.iter().map(|each| format!("{} ×{}", each.value, each.edits));
        let omitted = (shown.omitted > 0).then(|| format!("and {} more", shown.omitted));
        Vec::from_iter(values.chain(omitted)).join(", ")
    }
}
