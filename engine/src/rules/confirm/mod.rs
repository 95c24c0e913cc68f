//! Confirms rules without trusting how they were made. It fills each rule's holes in and must get the changed
//! instructions back, and it checks all else that the rule says. Of this folder it uses only the words for values.

mod gaps;
mod remarks;

use super::values::Values;
use crate::grammar::op;
use crate::model::rule::{Instruction, RuleLine, Term};
use crate::model::{Both, Change, Hole, Rule, Side};
use crate::module::{Class, Id, Operand, Position};
use crate::render::{Pair, Site, escape_invalid};
use crate::script::Row;
use nonmax::NonMaxU32;
use rustc_hash::{FxHashMap, FxHashSet};

/// A rule, and what it is said to cover.
pub(super) struct Claim<'a> {
    pub rule: &'a Rule,
    pub holes: &'a [Hole],
    /// For each line, the instruction that it stands for.
    pub subjects: &'a [Option<Site>],
    /// What each hole and each result stands for.
    pub bindings: &'a FxHashMap<String, Both<Vec<Operand>>>,
    /// Old and new instructions that are the same but for the substitutions that the rules state.
    pub followers: &'a [(Position, Position)],
    pub supports: &'a [Site],
}

/// For each claim, whether it holds. None does unless together they cover each changed instruction once.
pub(super) fn confirm<'a>(pair: &'a Pair<'a>, values: &'a Both<Values>, claims: &[Claim]) -> Vec<bool> {
    let checker = Checker::new(pair, values, claims);
    let shown: FxHashSet<Site> = claims.iter().flat_map(shown_sites).collect();
    let mut to_cover: FxHashSet<Site> = pair.changed_sites().collect();
    let kept_stay_true = pair.script.rows.iter().all(|row| match *row {
        // A rule may show an instruction that the diff keeps, and must then show both its sides.
        Row::Kept(old, new) if shown.contains(&Site::of(*row)) => {
            to_cover.extend(sites_of((old, new)));
            true
        }
        Row::Kept(old, new) => checker.is_undisturbed(old) || checker.follows(old, new),
        _ => true,
    });
    let is_whole = kept_stay_true && covers_each_once(to_cover, claims);
    claims.iter().map(|claim| is_whole && checker.holds(claim)).collect()
}

impl<'a> Claim<'a> {
    fn lines(&self) -> impl DoubleEndedIterator<Item = (&'a RuleLine, Option<Site>)> + ExactSizeIterator + use<'a> {
        self.rule.0.iter().zip(self.subjects.iter().copied())
    }

    /// The one ID that a hole or a result stands for.
    fn id(&self, name: &str, side: Side) -> Option<Id> {
        match self.bindings.get(name)?[side][..] {
            [operand] => operand.id(),
            _ => None,
        }
    }
}

/// The instruction that a line removes or adds.
fn changed((line, subject): (&RuleLine, Option<Site>)) -> Option<Site> {
    subject.filter(|_| matches!(line, RuleLine::Instruction(instruction) if instruction.change != Change::Same))
}

fn shown_sites<'a>(claim: &Claim<'a>) -> impl Iterator<Item = Site> + use<'a> {
    claim.lines().filter_map(changed)
}

fn sites_of((old, new): (Position, Position)) -> [Site; 2] {
    [Site { side: Side::Old, position: old }, Site { side: Side::New, position: new }]
}

fn covers_each_once(mut left: FxHashSet<Site>, claims: &[Claim]) -> bool {
    let mut covered = claims.iter().flat_map(|claim| {
        shown_sites(claim)
            .chain(claim.followers.iter().copied().flat_map(sites_of))
            .chain(claim.supports.iter().copied())
    });
    covered.all(|site| left.remove(&site)) && left.is_empty()
}

struct Checker<'a> {
    pair: &'a Pair<'a>,
    values: &'a Both<Values>,
    /// For each instruction that the diff keeps or that only follows an edit, its position on the new side.
    stays_at: Both<Vec<Option<NonMaxU32>>>,
    /// The old IDs that code which stays still uses as it did.
    still_used: FxHashSet<Id>,
    /// The old IDs whose definition is in the diff and inside a function, each with the new ID that the rules equate it with.
    equated: FxHashMap<Id, Option<Id>>,
    /// The pairs that some rule states a substitution for.
    substituted: FxHashSet<(Id, Id)>,
}

impl<'a> Checker<'a> {
    fn new(pair: &'a Pair<'a>, values: &'a Both<Values>, claims: &[Claim]) -> Checker<'a> {
        let (old, new) = (pair.old.program, pair.new.program);
        let removed =
            pair.changed_sites().filter(|site| site.side == Side::Old).filter_map(|site| old.result(site.position));
        let equated = removed.filter(|&id| old.owner(id).is_some()).map(|id| (id, None)).collect();
        let stays_at = Both::from_fn(|side| vec![None; pair[side].program.instructions.len()]);
        let (substituted, still_used) = Default::default();
        let mut checker = Checker { pair, values, stays_at, still_used, equated, substituted };
        for claim in claims {
            let results = claim.followers.iter().filter_map(|&(a, b)| Some((old.result(a)?, new.result(b))));
            checker.equated.extend(results);
            for (line, _) in claim.lines() {
                match line {
                    RuleLine::Instruction(Instruction { change: Change::Removed, result: Some(name), .. }) => {
                        let defined = claim.id(&name.0, Side::Old);
                        checker.equated.extend(defined.map(|defined| (defined, claim.id(&name.0, Side::New))));
                    }
                    RuleLine::Substitution(it) => {
                        checker.substituted.extend(claim.id(&it.old.0, Side::Old).zip(claim.id(&it.new.0, Side::New)));
                    }
                    _ => {}
                }
            }
        }
        checker.find_what_stays(claims);
        checker
    }

    fn find_what_stays(&mut self, claims: &[Claim]) {
        let (before, after) = (self.pair.old.program, self.pair.new.program);
        let shown: FxHashSet<Site> = claims.iter().flat_map(shown_sites).collect();
        let kept = self.pair.script.rows.iter().filter_map(|row| match *row {
            Row::Kept(old, new) if !shown.contains(&Site::of(*row)) => Some((old, new)),
            _ => None,
        });
        let replaced: FxHashSet<Id> = self.substituted.iter().map(|&(old, _)| old).collect();
        for (old, new) in kept.chain(claims.iter().flat_map(|claim| claim.followers.iter().copied())) {
            (self.stays_at.old[old as usize], self.stays_at.new[new as usize]) =
                (NonMaxU32::new(new), NonMaxU32::new(new));
            let opcode = before.opcode(old);
            if !op::is_annotation(opcode) && opcode != op::ENTRY_POINT && !self.pair.old.is_debug[old as usize] {
                let is_kept =
                    |&id: &Id| replaced.contains(&id) && after.uses(new).any(|used| self.image(id) == Some(used));
                let kept = Vec::from_iter(before.uses(old).filter(is_kept));
                self.still_used.extend(kept);
            }
        }
    }

    fn image(&self, old: Id) -> Option<Id> {
        self.equated.get(&old).copied().unwrap_or_else(|| self.pair.script.map.counterpart(Side::Old, old))
    }

    /// Whether the rules say nothing about an instruction's operands that the diff does not.
    fn is_undisturbed(&self, old: Position) -> bool {
        let program = self.pair.old.program;
        let is_as_matched = |id: Id| self.image(id) == self.pair.script.map.counterpart(Side::Old, id);
        op::is_annotation(program.opcode(old)) || program.uses(old).all(is_as_matched)
    }

    fn holds(&self, claim: &Claim) -> bool {
        let is_true = |(index, line): (usize, (&RuleLine, Option<Site>))| match line {
            (RuleLine::Instruction(instruction), Some(site)) => self.spells(claim, instruction, site).is_some(),
            (RuleLine::Substitution(substitution), None) => self.has_extent(claim, substitution),
            (RuleLine::Gap(gap), None) => self.describes_gap(claim, index, gap),
            (RuleLine::Reordering, None) => claim.rule.0.len() == 1,
            (RuleLine::OtherEdit(_), None) => true,
            _ => false,
        };
        claim.rule.0.len() == claim.subjects.len()
            && claim.lines().enumerate().all(is_true)
            && claim.bindings.values().all(|binding| self.has_one_value(binding))
            && self.has_true_values(claim)
            && self.keeps_order(claim)
            && claim.followers.iter().all(|&(old, new)| self.follows(old, new))
            && claim.supports.iter().all(|&site| self.is_one_sided_declaration(site))
    }

    /// Whether a hole that stands on both sides has one value.
    fn has_one_value(&self, binding: &Both<Vec<Operand>>) -> bool {
        let are_same = |(&old, &new): (&Operand, &Operand)| match old.id() {
            Some(id) => self.image(id) == new.id(),
            None => self.are_equal_literals(old, new),
        };
        let is_on_one_side = binding.old.is_empty() || binding.new.is_empty();
        is_on_one_side || binding.old.len() == binding.new.len() && binding.old.iter().zip(&binding.new).all(are_same)
    }

    fn are_equal_literals(&self, old: Operand, new: Operand) -> bool {
        match (old.class, new.class) {
            (Class::String, Class::String) | (Class::Symbol, Class::Symbol) => {
                self.pair.old.program.text(old) == self.pair.new.program.text(new)
            }
            _ => old.word().is_some() && old.word() == new.word(),
        }
    }

    /// Succeeds if the line, filled in, is the instruction.
    fn spells(&self, claim: &Claim, line: &Instruction, site: Site) -> Option<()> {
        let (program, printer) = (self.pair[site.side].program, &self.pair[site.side].printer);
        let result = line.result.as_ref().and_then(|name| claim.id(&name.0, site.side));
        let is_framed_alike = [site.side.change(), Change::Same].contains(&line.change)
            && result == program.result(site.position)
            && line.opcode == program.opcode(site.position)
            && line.name == printer.opcode_name(site.position)
            && line.broken.iter().map(String::as_str).eq(program.setting(site.position).broken.descriptions());

        let actual = program.operands(site.position);
        let mut filled: Vec<Operand> = actual[..usize::from(line.opcode == op::UNKNOWN)].to_vec();
        for term in &line.operands {
            let index = filled.len();
            match term {
                Term::Hole(name) => filled.extend(&claim.bindings.get(&name.0)?[site.side]),
                Term::Word(word) => {
                    let spelling = match program.import_of(site.position).filter(|_| index == 1) {
                        Some(set) => escape_invalid(set).into_owned(),
                        None if actual.get(index)?.class == Class::Id => return None,
                        None => printer.operands(site.position, index..index + 1),
                    };
                    filled.push(*actual.get(index).filter(|_| spelling == *word)?);
                }
            }
        }
        let content = |operands: &[Operand]| {
            let item = |operand: &Operand| match operand.class {
                Class::String | Class::Symbol => (None, None, program.text(*operand)),
                _ => (operand.id(), operand.word(), &[][..]),
            };
            let items: Vec<_> = operands.iter().map(item).collect();
            let (start, size) = program.unordered_operands(site.position).unwrap_or((items.len(), 1));
            let mut unordered: Vec<Vec<_>> = items.get(start..)?.chunks(size).map(<[_]>::to_vec).collect();
            unordered.sort_unstable();
            Some((items[..start].to_vec(), unordered))
        };
        (is_framed_alike && content(&filled) == content(actual)).then_some(())
    }

    /// Whether the rule lists the effects of each block in their order, and each under its own label.
    fn keeps_order(&self, claim: &Claim) -> bool {
        Side::BOTH.into_iter().all(|side| {
            let program = self.pair[side].program;
            let (mut last_effects, mut open_block) = (FxHashMap::default(), None);
            claim.lines().all(|(line, subject)| {
                let Some(site) = changed((line, subject)).filter(|site| site.side == side) else {
                    open_block = open_block.filter(|_| subject.is_some());
                    return true;
                };
                let Some(function) = program.setting(site.position).function else { return true };
                let blocks = &program.functions[function as usize].blocks;
                let block = (function, blocks.partition_point(|block| block.end <= site.position));
                let opcode = program.opcode(site.position);
                let is_in_open_block = match opcode {
                    op::LABEL | op::FUNCTION_END => true,
                    _ => open_block.is_none_or(|open| open == block),
                };
                open_block =
                    if opcode == op::LABEL { Some(block) } else { open_block.filter(|_| !op::is_terminator(opcode)) };
                let is_effect =
                    program.result(site.position).is_none() || matches!(opcode, op::LOAD | op::FUNCTION_CALL);
                is_in_open_block && (!is_effect || last_effects.insert(block, site.position) < Some(site.position))
            })
        })
    }

    /// Whether two instructions are the same, but for operands that a rule says were replaced.
    fn follows(&self, old: Position, new: Position) -> bool {
        let (before, after) = (self.pair.old.program, self.pair.new.program);
        let (x, y) = (before.operands(old), after.operands(new));
        let fits = |(&old, &new): (&Operand, &Operand)| match old.id().zip(new.id()) {
            Some((old, new)) => self.image(old) == Some(new) || self.substituted.contains(&(old, new)),
            None => self.are_equal_literals(old, new),
        };
        let all_fit = |x: &[Operand], y: &[Operand]| x.len() == y.len() && x.iter().zip(y).all(fits);
        if before.opcode(old) != after.opcode(new)
            || before.setting(old).broken != after.setting(new).broken
            || x.len() != y.len()
        {
            return false;
        }
        let (start, size) = before.unordered_operands(old).unwrap_or((x.len(), 1));
        let mut free: Vec<&[Operand]> = y[start..].chunks(size).rev().collect();
        all_fit(&x[..start], &y[..start])
            && x[start..].chunks(size).all(|members| {
                free.iter().rposition(|others| all_fit(members, others)).map(|index| free.remove(index)).is_some()
            })
    }

    /// Whether an instruction is a plain declaration that only one side has, or describes an ID that only one side has.
    fn is_one_sided_declaration(&self, site: Site) -> bool {
        let program = self.pair[site.side].program;
        let opcode = program.opcode(site.position);
        let subject = match opcode {
            op::STRING | op::EXT_INST_IMPORT | op::UNDEF => program.result(site.position),
            _ if op::is_type(opcode) || op::is_plain_constant(opcode) => program.result(site.position),
            _ if op::is_name(opcode) || op::is_decoration(opcode) => program.id_operand(site.position, 0),
            _ => None,
        };
        subject.is_some_and(|id| self.pair.script.map.counterpart(site.side, id).is_none())
    }
}
