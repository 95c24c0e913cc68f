//! States once that many instructions now use one thing in place of another.

use super::{Line, Writer, tally};
use crate::grammar::op;
use crate::model::rule::Extent;
use crate::model::{Change, Hole, Side};
use crate::module::Id;
use crate::render::Site;
use crate::rules::analysis::Analysis;
use crate::rules::grouping::Group;
use crate::rules::links::Substitution;
use crate::rules::outline::Step;
use rustc_hash::{FxHashMap, FxHashSet};

/// How far two types are followed into their parts to say how they differ.
const DEEPEST_DIFFERENCE: usize = 32;

impl<'a> Writer<'a> {
    /// The group's substitutions, in the order in which the rule defines their values.
    pub(super) fn order_substitutions(&self, group: &Group, steps: &[Step]) -> Vec<&'a Substitution> {
        let analysis = self.analysis;
        let results = steps.iter().filter_map(Step::site).filter_map(|site| Some((site.side, analysis.result(site)?)));
        let turns: FxHashMap<(Side, Id), usize> = results.zip(0..).collect();
        let mut substitutions: Vec<_> =
            group.substitutions.iter().map(|&index| &analysis.links.substitutions[index]).collect();
        substitutions.sort_by_key(|each| (turns.get(&(Side::Old, each.old)), turns.get(&(Side::New, each.new))));
        substitutions
    }

    /// Shows what an untouched value is if it takes over from removed code that had nothing to do with it. The rule
    /// would otherwise let that code be replaced by anything.
    pub(super) fn write_context(&mut self, group: &Group, steps: &[Step], substitutions: &[&Substitution]) {
        let analysis = self.analysis;
        if substitutions.is_empty() || group.shown.is_empty() {
            return;
        }
        let sites = steps.iter().filter_map(Step::site);
        let mut used: FxHashSet<_> =
            sites.flat_map(|site| analysis.uses(site).map(move |id| analysis.shared_id(site.side, id))).collect();
        for id in substitutions.iter().map(|each| each.new) {
            let is_computed = |site: &Site| analysis.is_in_function(*site) && analysis.partner(*site).is_some();
            if let Some(definition) = analysis.definition(Side::New, id).filter(is_computed)
                && used.insert((Side::New, id))
            {
                self.defined.insert((Side::New, id));
                self.write_instruction(Change::Same, definition);
            }
        }
    }

    pub(super) fn write_substitution(&mut self, substitution: &Substitution) {
        let (analysis, &Substitution { old, new, .. }) = (self.analysis, substitution);
        let extent = if analysis.is_label(Side::Old, old) {
            Extent::Block
        } else if analysis.is_type(Side::Old, old) {
            Extent::Type(type_difference(analysis, old, new))
        } else if analysis.is_constant(Side::Old, old) && analysis.is_constant(Side::New, new) {
            let is_duplicate = analysis.values.old.describe(old) == analysis.values.new.describe(new);
            if is_duplicate { Extent::DuplicateConstant } else { Extent::SameNumber }
        } else if self.keeps_other_uses(substitution) {
            Extent::SomeUses
        } else {
            Extent::AllUses
        };
        let is_partial = extent == Extent::SomeUses;
        let ends = [self.value(Side::Old, old, (0, 0)), self.value(Side::New, new, (0, 0))];
        self.lines.push(Line::Substitution(ends, extent));

        // Which uses they are is open unless they are all the uses of a value.
        if is_partial || analysis.is_constant(Side::Old, old) || analysis.is_type(Side::Old, old) {
            let printer = &analysis.pair.new.printer;
            let users = substitution
                .users
                .iter()
                .map(|&(user, index)| format!("{} operand {}", printer.operation(user), index + 1));
            let count = self.circumstances.len();
            let name = if count == 0 { "users".to_owned() } else { format!("users {}", count + 1) };
            self.circumstances.push(Hole::new(name, tally(users)));
        }
    }

    /// Whether code that stays uses the old value still, or another value in its place.
    fn keeps_other_uses(&self, substitution: &Substitution) -> bool {
        !self.analysis.is_constant(Side::Old, substitution.old)
            && self.analysis.links.uses_by_partners[substitution.old] as usize > substitution.users.len()
    }
}

/// The first way in which two types differ, from the outside in.
fn type_difference(analysis: &Analysis, mut old: Id, mut new: Id) -> String {
    let (before, after) = (analysis.program(Side::Old), analysis.program(Side::New));
    for _ in 0..DEEPEST_DIFFERENCE {
        let Some((x, y)) = before.definition(old).zip(after.definition(new)) else { break };
        let names = [analysis.pair.old.printer.opcode_name(x), analysis.pair.new.printer.opcode_name(y)];
        if !op::is_type(after.opcode(y)) {
            let is_same_number = analysis.values.old.essence(old) == analysis.values.new.essence(new);
            return if is_same_number { "a size is written otherwise" } else { "a size changes" }.to_owned();
        } else if names[0] != names[1] {
            return format!("Op{} becomes Op{}", names[0], names[1]);
        } else if before.shape(x) != after.shape(y) {
            let first_operands =
                [analysis.pair.old.printer.operands(x, 0..1), analysis.pair.new.printer.operands(y, 0..1)];
            return match after.opcode(y) {
                op::TYPE_POINTER => format!("storage class {} becomes {}", first_operands[0], first_operands[1]),
                op::TYPE_INT if first_operands[0] == first_operands[1] => "the sign changes".to_owned(),
                _ => format!("Op{} gets other operands", names[1]),
            };
        }
        match (analysis.values.old.decorations(old), analysis.values.new.decorations(new)) {
            ([], [_, ..]) => return "it gains decorations".to_owned(),
            ([_, ..], []) => return "it loses its decorations".to_owned(),
            (old, new) if old != new => return "its decorations change".to_owned(),
            _ => {}
        }
        let differs = |&(old, new): &(Id, Id)| analysis.values.old.describe(old) != analysis.values.new.describe(new);
        match before.uses(x).zip(after.uses(y)).find(differs) {
            Some(parts) => (old, new) = parts,
            None => return "an equal one takes its place".to_owned(),
        }
    }
    "one of its parts changes".to_owned()
}
