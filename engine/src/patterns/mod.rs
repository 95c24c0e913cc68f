//! Splits a diff into edits, and names the pattern and variant that each belongs to.
//!
//! A pattern is the *set* of an edit's traits, so repeats do not change it. A variant is the same traits with their
//! counts, types and literal values.

mod grouping;
mod text;
mod title;
mod traits;

use crate::diff::model::{Edit, FileDiff, Reason};
use crate::diff::pair::Pair;
use crate::script::Row;
use sha2::{Digest, Sha256};

pub(crate) use text::add_text_edits;

/// What one instruction or word contributes to its edit.
#[derive(Clone, Copy)]
struct Trait {
    /// Its part in the pattern, unless it only serves the rest of the edit.
    kind: Option<u64>,
    /// Its part in the variant.
    detail: Option<u64>,
}

fn edit(traits: &[Trait], title: String, detail: String) -> Edit {
    let mut kinds: Vec<u64> = traits.iter().filter_map(|t| t.kind).collect();
    kinds.sort_unstable();
    kinds.dedup();
    let mut details: Vec<u64> = traits.iter().filter_map(|t| t.detail).collect();
    details.sort_unstable();
    let mut hasher = Sha256::new();
    let mut name = |hashes: &[u64]| {
        hashes.iter().for_each(|hash| hasher.update(hash.to_le_bytes()));
        hasher.update([0]);
        hex::encode(&hasher.clone().finalize()[..6])
    };
    Edit { pattern: name(&kinds), variant: name(&details), title, detail }
}

/// Adds a pair's edits, and returns for each changed row the one that it belongs to, and whether it only supports that.
pub(crate) fn add_module_edits(pair: &Pair, edits: &mut Vec<Edit>) -> Vec<(u32, bool)> {
    let rows: Vec<Row> = pair.script.changed_rows().collect();
    let groups = grouping::group(pair, &rows);
    let describer = traits::Describer::new(pair, &rows, &groups);
    let mut owners = vec![(0, false); rows.len()];
    for group in &groups {
        group.principals.iter().for_each(|&index| owners[index] = (edits.len() as u32, false));
        group.supports.iter().for_each(|&index| owners[index] = (edits.len() as u32, true));
        let principals: Vec<Row> = group.principals.iter().map(|&index| rows[index]).collect();
        let supports = group.supports.iter().map(|&index| rows[index]);
        let traits = describer.traits(&principals, supports);
        edits.push(edit(&traits, title::title(pair, &principals), title::detail(pair, &principals)));
    }
    owners
}

/// Nothing can be approved by its edits alone unless they cover it, so a difference without lines is an edit too.
pub(crate) fn cover_the_rest(diff: &mut FileDiff, unshown: impl FnOnce() -> u64) {
    if diff.reasons.contains(&Reason::Undecodable) || diff.edits.is_empty() {
        let kind = Some(unshown());
        let title = if diff.reasons.contains(&Reason::Undecodable) {
            "Undecodable bytes"
        } else {
            "A file with no lines to show"
        };
        diff.edits.push(edit(&[Trait { kind, detail: kind }], title.to_owned(), String::new()));
    }
}
