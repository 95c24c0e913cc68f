//! Splits a diff into edits, and states each edit as a rule: a before and an after, with holes for what may vary.
//!
//! Whoever approves a pattern has read its rule and nothing else, so a pattern's ID is the hash of its rule's lines. A
//! variant adds the holes' values. For a pair of modules the steps are:
//!
//! 1. [`linking`] finds the changed instructions that are really the same, apart from an operand that was replaced.
//! 2. [`grouping`] decides which of the others belong together.
//! 3. [`outline`] puts a group's instructions in an order that owes nothing to chance.
//! 4. [`wording`] writes them down, with the [`holes`] in place of what may vary.
//! 5. [`confirm`] fills each rule in again, and what it does not get back is stated literally.

mod analysis;
pub(crate) mod code;
mod confirm;
mod effect_order;
mod effects;
mod grouping;
mod holes;
mod linking;
mod links;
mod memory;
mod moves;
mod outline;
mod partners;
mod redefinitions;
mod statement;
#[cfg(test)]
mod tests;
mod text;
mod title;
mod values;
mod wording;

use crate::model::rule::Phrase;
use crate::model::{FileDiff, Hole, Reason, Side};
use crate::module::spell_version;
use crate::program::Program;
use crate::render::{Pair, Site};
use analysis::Analysis;
use grouping::Group;
use rustc_hash::FxHashMap;
use statement::Statement;
use wording::{Draft, Helpers};

pub(crate) use text::add_text_edits;

/// How deep new functions may call each other and still be named by their rules.
const HELPER_DEPTH: usize = 16;

const UNCONFIRMED: &str = "An edit that no rule was confirmed for";

/// The edit that a changed line belongs to.
#[derive(Clone, Copy)]
pub(crate) struct Owner {
    /// Indexes the file's edits.
    pub edit: u32,
    /// Whether the line is a type, constant or name that the edit's rule leaves to its variant.
    pub is_supporting: bool,
}

/// The owners of a pair's changed lines.
#[derive(Default)]
pub(crate) struct Owners {
    pub version: Option<Owner>,
    pub instructions: FxHashMap<Site, Owner>,
}

pub(crate) fn add_module_edits(pair: &Pair, diff: &mut FileDiff) -> Owners {
    let mut owners = Owners::default();
    if pair.old.program.header.version != pair.new.program.header.version {
        owners.version = Some(Owner { edit: version_statement(pair).add_to(diff), is_supporting: false });
    }
    if pair.changed_sites().next().is_none() {
        return owners;
    }
    let analysis = linking::analyse(pair);
    let groups = grouping::group(&analysis);
    let drafts = draft_all(&analysis, &groups);
    let claims: Vec<confirm::Claim> = groups.iter().zip(&drafts).map(|(group, draft)| draft.claim(group)).collect();
    // The rest of the analysis is large, and the checker is not to rely on it.
    let values = { analysis }.values;
    let are_confirmed = confirm::confirm(pair, &values, &claims);
    for ((group, draft), is_confirmed) in groups.iter().zip(drafts).zip(are_confirmed) {
        let statement = if is_confirmed { draft.statement } else { literal_statement(pair, group) };
        let edit = statement.add_to(diff);
        owners.instructions.extend(group.sites().map(|site| (site, Owner { edit, is_supporting: false })));
        owners.instructions.extend(group.supports.iter().map(|&site| (site, Owner { edit, is_supporting: true })));
    }
    owners
}

/// Drafts a rule for each group. Whole functions come first, as their callers name them by their rules.
fn draft_all<'a>(analysis: &'a Analysis<'a>, groups: &[Group]) -> Vec<Draft> {
    let mut drafts: Vec<Option<Draft>> = groups.iter().map(|_| None).collect();
    let mut helpers = Helpers::default();
    for _ in 0..HELPER_DEPTH {
        let is_ready = |group: &Group| {
            let mut callees = group.shown.iter().filter_map(|&site| analysis.one_sided_callee(site));
            group.function.is_some() && callees.all(|callee| helpers.contains_key(&callee))
        };
        let ready: Vec<usize> = (0..groups.len()).filter(|&at| drafts[at].is_none() && is_ready(&groups[at])).collect();
        if ready.is_empty() {
            break;
        }
        for index in ready {
            let draft = wording::draft(analysis, &groups[index], &helpers);
            helpers.extend(groups[index].function.map(|function| (function, draft.statement.ids())));
            drafts[index] = Some(draft);
        }
    }
    let finish =
        |(draft, group): (Option<Draft>, _)| draft.unwrap_or_else(|| wording::draft(analysis, group, &helpers));
    drafts.into_iter().zip(groups).map(finish).collect()
}

fn version_statement(pair: &Pair) -> Statement {
    let [old, new] = Side::BOTH.map(|side| pair[side].program.header.version.map(spell_version));
    let line = |side, version: &Option<String>| Some(Phrase::from("; Version: ").word(version.as_ref()?).on(side));
    let lines = [line(Side::Old, &old), line(Side::New, &new)].into_iter().flatten();
    let [old, new] = [old, new].map(|version| version.unwrap_or_else(|| "none".to_owned()));
    Statement::new(format!("Change the SPIR-V version from {old} to {new}"), lines, Vec::new())
}

/// An edit with no holes at all, for when its rule is not confirmed.
fn literal_statement(pair: &Pair, group: &Group) -> Statement {
    let mut sites: Vec<Site> = group.sites().chain(group.supports.iter().copied()).collect();
    sites.sort_unstable();
    let line = |site: Site| {
        let text = pair[site.side].printer.instruction(site.position).replace('\n', "\\n");
        Phrase::from(&*format!("{text} ; line {}", pair[site.side].program.at(site.position).line)).on(site.side)
    };
    Statement::new(UNCONFIRMED, sites.into_iter().map(line), Vec::new())
}

/// No rule can state a whole module, so all such edits are one pattern and each module is a variant.
pub(crate) fn add_whole_module(pair: &Pair, side: Side, diff: &mut FileDiff) -> Owners {
    let program: &Program = pair[side].program;
    let meaning = hex::encode(&crate::canonical::module_hash(program)[..8]);
    let statement = Statement::new(
        format!("{} a whole module", side.verb()),
        [Phrase::from("M ; a whole module, which has to be read in its file").on(side)],
        vec![Hole::new("M", format!("{} instructions, meaning {meaning}", program.len()))],
    );
    let owner = Owner { edit: statement.add_to(diff), is_supporting: false };
    Owners { version: Some(owner), instructions: pair.changed_sites().map(|site| (site, owner)).collect() }
}

/// Nothing can be approved by its edits alone unless they cover it, so a difference without lines is an edit too.
pub(crate) fn cover_the_rest(diff: &mut FileDiff, files: [Option<&[u8]>; 2]) {
    let title = match diff.reasons.contains(&Reason::Undecodable) {
        true => "Undecodable bytes",
        false if diff.edits.is_empty() => "A file with no lines to show",
        false => return,
    };
    let line = |(side, file): (Side, Option<&[u8]>)| {
        let text = format!("a file of {} bytes, SHA-256 {}", file?.len(), statement::digest(file?, 16));
        Some(Phrase::from(&*text).on(side))
    };
    Statement::new(title, Side::BOTH.into_iter().zip(files).filter_map(line), Vec::new()).add_to(diff);
}
