//! Gives every changed instruction to exactly one edit.

mod comparisons;
mod joins;
mod supports;

use super::analysis::{Analysis, SharedId};
use super::partners;
use crate::model::Side;
use crate::module::{Id, Position};
use crate::render::Site;
use crate::script::{NewId, OldId};
use rustc_hash::FxHashMap;

/// The instructions of one edit.
#[derive(Default)]
pub(super) struct Group {
    /// Those that its rule shows.
    pub shown: Vec<Site>,
    /// Untouched instructions of the new side that its rule shows after those, since they tie its parts together.
    pub context: Vec<Site>,
    /// Indexes the substitutions that its rule states.
    pub substitutions: Vec<usize>,
    /// Old and new positions of instructions that changed only because of this edit.
    pub followers: Vec<(Position, Position)>,
    /// The types, constants and names that come or go with it.
    pub supports: Vec<Site>,
    /// The function that it adds or removes whole.
    pub function: Option<SharedId>,
}

impl Group {
    /// Its changed instructions other than the supports.
    pub fn sites(&self) -> impl Iterator<Item = Site> {
        let both = |&(old, new)| [Site { side: Side::Old, position: old }, Site { side: Side::New, position: new }];
        self.shown.iter().copied().chain(self.followers.iter().flat_map(both))
    }
}

pub(super) fn group(analysis: &Analysis) -> Vec<Group> {
    let (followers, unlinked): (Vec<Site>, Vec<Site>) =
        analysis.changed_sites().partition(|&site| analysis.partner(site).is_some());
    let (candidates, shown): (Vec<Site>, Vec<Site>) =
        unlinked.into_iter().partition(|&site| supports::could_support(analysis, site));
    let mut groups = comparisons::join(analysis, joins::join(analysis, shown));
    place_followers(analysis, &followers, &mut groups);
    supports::hand_out(analysis, &candidates, &mut groups);
    let order: FxHashMap<Site, usize> = analysis.changed_sites().zip(0..).collect();
    groups.sort_by_cached_key(|group| group.sites().map(|site| order[&site]).min());
    groups
}

/// Gives each pair of partners to the edit that it follows from.
fn place_followers(analysis: &Analysis, followers: &[Site], groups: &mut Vec<Group>) {
    let mut of_substitution: FxHashMap<(Id, Id), usize> = FxHashMap::default();
    let mut of_value: FxHashMap<(Side, Id), usize> = FxHashMap::default();
    for (index, group) in groups.iter().enumerate() {
        for substitution in group.substitutions.iter().map(|&at| &analysis.links.substitutions[at]) {
            of_substitution.insert((substitution.old, substitution.new), index);
            of_value.extend([((Side::Old, substitution.old), index), ((Side::New, substitution.new), index)]);
        }
        of_value.extend(group.shown.iter().filter_map(|&site| Some(((site.side, analysis.result(site)?), index))));
    }
    let is_relabelled = |old: Id, new: Id| analysis.pair.script.map.to_new(OldId(old)) != Some(NewId(new));
    let mut harmless = Group::default();
    for &new in followers.iter().filter(|site| site.side == Side::New) {
        let Some(old) = analysis.partner(new) else { continue };
        let operands =
            || partners::operand_pairs(analysis, old.position, new.position).map(|pair| (pair.old, pair.new));
        let results = analysis.result(old).zip(analysis.result(new));
        let by_value = |(old, new): (Id, Id)| of_value.get(&(Side::Old, old)).or(of_value.get(&(Side::New, new)));
        let cause = operands()
            .find_map(|pair| of_substitution.get(&pair))
            .or_else(|| operands().chain(results).filter(|&(old, new)| is_relabelled(old, new)).find_map(by_value));
        match cause.copied() {
            Some(index) => {
                groups[index].followers.push((old.position, new.position));
                of_value.extend(
                    results.filter(|&(old, new)| is_relabelled(old, new)).map(|ids| ((Side::Old, ids.0), index)),
                );
            }
            None => harmless.followers.push((old.position, new.position)),
        }
    }
    groups.extend((!harmless.followers.is_empty()).then_some(harmless));
}
