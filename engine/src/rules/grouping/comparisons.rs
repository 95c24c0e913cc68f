//! Keeps together the edits that change both sides of one comparison.
//!
//! When `x * 4 + 8 <= n * 4` becomes `x + 2 <= n`, neither side keeps its value, and each edit alone reads as a miscompile.

use super::Group;
use crate::model::{Both, Side};
use crate::module::{Id, Position};
use crate::render::Site;
use crate::rules::analysis::Analysis;
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Through how many steps of arithmetic an operand is followed.
const LONGEST_TERM: usize = 4;

fn is_comparison(opcode: u32) -> bool {
    (Op::IEqual as u32..=Op::SLessThanEqual as u32).contains(&opcode)
}

fn is_arithmetic(opcode: u32) -> bool {
    use Op::{IAdd, IMul, ISub, SDiv, ShiftLeftLogical, ShiftRightArithmetic, ShiftRightLogical, UDiv};
    matches!(
        Op::from_u32(opcode),
        Some(IAdd | ISub | IMul | UDiv | SDiv | ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic)
    )
}

pub(super) fn join(analysis: &Analysis, mut groups: Vec<Group>) -> Vec<Group> {
    let mut finder = Finder { analysis, of_site: FxHashMap::default(), of_use: FxHashMap::default() };
    for (index, group) in groups.iter().enumerate().filter(|(_, group)| changes_a_number(analysis, group)) {
        finder.of_site.extend(group.shown.iter().map(|&site| (site, index)));
        for substitution in group.substitutions.iter().map(|&at| &analysis.links.substitutions[at]) {
            finder.of_use.extend(substitution.users.iter().map(|&(user, _)| ((user, substitution.new), index)));
        }
    }
    if finder.of_site.is_empty() {
        return groups;
    }
    let program = analysis.program(Side::New);
    // The group that each one has been merged into.
    let mut hosts = Vec::from_iter(0..groups.len());
    for position in (0..program.len()).filter(|&position| is_comparison(program.opcode(position))) {
        let mut found = Found::default();
        finder.follow(Site { side: Side::New, position }, 0, &mut found);
        let host_of =
            |index: usize| std::iter::successors(Some(index), |&at| Some(hosts[at]).filter(|&to| to != at)).last();
        let parts = Vec::from_iter(BTreeSet::from_iter(found.groups.iter().filter_map(|&index| host_of(index))));
        let [host, ref others @ ..] = parts[..] else { continue };
        for &other in others {
            let Group { shown, substitutions, context, .. } = std::mem::take(&mut groups[other]);
            groups[host].shown.extend(shown);
            groups[host].substitutions.extend(substitutions);
            groups[host].context.extend(context.into_iter().chain(found.untouched.drain(..)));
            hosts[other] = host;
        }
    }
    for group in groups.iter_mut().filter(|group| group.shown.iter().any(|site| finder.of_site.contains_key(site))) {
        for sites in [&mut group.shown, &mut group.context] {
            sites.sort_unstable_by_key(|&site| (site.side, analysis.order[site].rank));
            sites.dedup();
        }
    }
    groups.retain(|group| !group.shown.is_empty() || !group.substitutions.is_empty());
    groups
}

/// Whether an edit only adds or drops steps of integer arithmetic, or changes their operands. One that puts other
/// operations in their place, as a shift for a product, can be right on its own.
fn changes_a_number(analysis: &Analysis, group: &Group) -> bool {
    let opcodes = Both::from_fn(|side| {
        BTreeSet::from_iter(group.shown.iter().filter(|site| site.side == side).map(|&site| analysis.opcode(site)))
    });
    !group.shown.is_empty()
        && opcodes.old.iter().chain(&opcodes.new).all(|&opcode| is_arithmetic(opcode) || is_comparison(opcode))
        && (opcodes.old.is_subset(&opcodes.new) || opcodes.new.is_subset(&opcodes.old))
}

struct Finder<'a> {
    analysis: &'a Analysis<'a>,
    of_site: FxHashMap<Site, usize>,
    /// The group that gives a user this new operand.
    of_use: FxHashMap<(Position, Id), usize>,
}

#[derive(Default)]
struct Found {
    groups: Vec<usize>,
    /// The instructions through which those groups reach the comparison.
    untouched: Vec<Site>,
}

impl Finder<'_> {
    fn follow(&self, site: Site, depth: usize, found: &mut Found) {
        let (analysis, earlier) = (self.analysis, found.groups.len());
        let is_untouched = analysis.partner(site).is_some();
        match self.of_site.get(&site) {
            Some(&group) => found.groups.push(group),
            None if is_untouched => {}
            None => return,
        }
        for id in analysis.uses(site) {
            found.groups.extend(self.of_use.get(&(site.position, id)));
            let step = analysis.definition(Side::New, id).filter(|&step| is_arithmetic(analysis.opcode(step)));
            step.filter(|_| depth < LONGEST_TERM).inspect(|&step| self.follow(step, depth + 1, found));
        }
        found.untouched.extend((is_untouched && found.groups.len() > earlier).then_some(site));
    }
}
