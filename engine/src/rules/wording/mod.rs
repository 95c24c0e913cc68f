//! Writes an edit down as a rule.

mod operands;
mod origins;
mod substitutions;

use super::analysis::{Analysis, SharedId};
use super::confirm::Claim;
use super::effects::{self, Effect};
use super::grouping::Group;
use super::holes::{self, Occurrence};
use super::outline::{self, Step};
use super::statement::{Ids, Statement, shortened};
use super::title;
use crate::grammar::op;
use crate::model::rule::{Extent, HoleKind, HoleName, Instruction, RuleLine, Substitution, Term};
use crate::model::{Both, Change, Hole, Role, Rule, Side};
use crate::module::{Class, Id, Operand};
use crate::render::Site;
use rustc_hash::{FxHashMap, FxHashSet};

/// The IDs of the edits that add or remove whole functions.
pub(super) type Helpers = FxHashMap<SharedId, Ids>;

/// A rule, with what it takes to fill it in again.
pub(super) struct Draft {
    pub statement: Statement,
    /// For each line, the instruction that it stands for.
    subjects: Vec<Option<Site>>,
    /// What each hole and each result stands for.
    bindings: FxHashMap<String, Both<Vec<Operand>>>,
}

impl Draft {
    pub fn claim<'a>(&'a self, group: &'a Group) -> Claim<'a> {
        Claim {
            rule: &self.statement.rule,
            holes: &self.statement.holes,
            subjects: &self.subjects,
            bindings: &self.bindings,
            followers: &group.followers,
            supports: &group.supports,
        }
    }
}

enum Word {
    Fixed(String),
    /// A value that the rule itself defines.
    Result(SharedId),
    /// Indexes the occurrences.
    Hole(usize),
}

/// A line whose holes have no names yet.
enum Line {
    Instruction(Change, Site, Vec<Word>),
    /// The old end and the new.
    Substitution([Word; 2], Extent),
    Finished(RuleLine),
}

impl Line {
    fn subject(&self) -> Option<Site> {
        if let Line::Instruction(_, site, _) = *self { Some(site) } else { None }
    }
}

struct Writer<'a> {
    analysis: &'a Analysis<'a>,
    helpers: &'a Helpers,
    /// The values that the rule's lines define, on the sides where they do.
    defined: FxHashSet<(Side, Id)>,
    /// Whether all memory operands of the edit are the same, before and after.
    carries_memory_operands: bool,
    lines: Vec<Line>,
    occurrences: Vec<Occurrence>,
    /// What sets the variant apart besides the holes in the rule's lines.
    circumstances: Vec<Hole>,
}

pub(super) fn draft<'a>(analysis: &'a Analysis<'a>, group: &'a Group, helpers: &'a Helpers) -> Draft {
    let steps = outline::outline(analysis, group);
    let defined = group
        .shown
        .iter()
        .chain(&group.context)
        .filter_map(|&site| Some((site.side, analysis.result(site)?)))
        .collect();
    let carries_memory_operands = operands::carries_memory_operands(analysis, &group.shown);
    let (lines, occurrences, circumstances) = Default::default();
    let mut writer = Writer { analysis, helpers, defined, carries_memory_operands, lines, occurrences, circumstances };
    let substitutions = writer.order_substitutions(group, &steps);
    writer.write_context(group, &steps, &substitutions);
    for step in &steps {
        match step {
            Step::Instruction(site) => writer.write_instruction(site.side.change(), *site),
            Step::Gap(gap) => writer.lines.push(Line::Finished(RuleLine::Gap(gap.clone()))),
            Step::OtherEdit(side) => writer.lines.push(Line::Finished(RuleLine::OtherEdit(*side))),
        }
    }
    group.context.iter().for_each(|&site| writer.write_instruction(Change::Same, site));
    substitutions.iter().for_each(|substitution| writer.write_substitution(substitution));
    if writer.lines.is_empty() {
        writer.lines.push(Line::Finished(RuleLine::Reordering));
        let opcodes =
            group.followers.iter().map(|&(_, new)| format!("Op{}", analysis.pair.new.printer.opcode_name(new)));
        writer.circumstances.push(Hole::new("instructions", tally(opcodes)));
    }
    if group.function.is_none() {
        writer.note_insertions(&steps);
    }
    writer.finish()
}

/// `OpLoad, 2 × OpStore`
fn tally(items: impl Iterator<Item = String>) -> String {
    let mut items: Vec<String> = items.collect();
    items.sort_unstable();
    let counted = |same: &[String]| match same {
        [only] => only.clone(),
        _ => format!("{} × {}", same.len(), same[0]),
    };
    shortened(Vec::from_iter(items.chunk_by(PartialEq::eq).map(counted)).join(", "))
}

impl Writer<'_> {
    fn write_instruction(&mut self, change: Change, site: Site) {
        let mut operands = Vec::new();
        self.write_operands(site, &mut operands);
        self.lines.push(Line::Instruction(change, site, operands));
    }

    /// An effect that replaces none has nothing in its rule to hold it in place, so its variant says where it is.
    fn note_insertions(&mut self, steps: &[Step]) {
        let analysis = self.analysis;
        let mut places = Vec::new();
        for stretch in steps.split(|step| matches!(step, Step::Gap(_))) {
            let is_effect = |site: &Site| !matches!(analysis.order[*site].effect, Effect::None | Effect::Control);
            let effects: Vec<Site> = stretch.iter().filter_map(Step::site).filter(is_effect).collect();
            let is_one_sided = effects.iter().all(|site| site.side == effects[0].side);
            let Some(&first) = effects.first().filter(|_| is_one_sided) else { continue };
            let count = analysis.order[first].earlier_effects;
            places.push(format!(
                "{count}{}",
                if self.follows_its_store(first) { " (one to the same variable)" } else { "" }
            ));
        }
        if !places.is_empty() {
            self.circumstances
                .push(Hole::new("effects earlier in the block", places.join(", ")).with_role(Role::Surroundings));
        }
    }

    fn follows_its_store(&self, site: Site) -> bool {
        let program = self.analysis.program(site.side);
        let variable = |position| effects::accessed_variable(program, position);
        let previous = site.position.checked_sub(1).filter(|&previous| program.opcode(previous) == op::STORE);
        previous.is_some_and(|previous| variable(previous) == variable(site.position))
    }

    /// Numbers the results in the order of their definitions, names the holes, and joins the words.
    fn finish(self) -> Draft {
        let analysis = self.analysis;
        let mut bindings: FxHashMap<String, Both<Vec<Operand>>> = FxHashMap::default();
        let mut result_names: FxHashMap<SharedId, String> = FxHashMap::default();
        let mut declared = Vec::new();
        for site in self.lines.iter().filter_map(Line::subject) {
            let Some(id) = analysis.result(site) else { continue };
            let count = result_names.len();
            let name =
                result_names.entry(analysis.shared_id(site.side, id)).or_insert_with(|| format!("%{}", count + 1));
            let binding = bindings.entry(name.clone()).or_default();
            binding[site.side] = vec![Operand { class: Class::Id, value: id.0 }];
            if let Some(counterpart) = analysis.links.ids.counterpart(site.side, id) {
                binding[site.side.other()] = vec![Operand { class: Class::Id, value: counterpart.0 }];
            }
            let decorations = analysis.values[site.side].decorations(id);
            if !decorations.is_empty() {
                let side = if site.side == Side::Old { "old" } else { "new" };
                declared.push(Hole::new(format!("decorations of {side} {name}"), decorations.join(", ")));
            }
        }
        let (filled, hole_of) = holes::assign(&self.occurrences);
        let result = |id: &SharedId| Some(HoleName(result_names.get(id)?.clone(), HoleKind::Result));
        let term = |word: &Word| match word {
            Word::Fixed(text) => Some(Term::Word(text.clone())),
            Word::Result(id) => result(id).map(Term::Hole),
            Word::Hole(occurrence) => Some(Term::Hole(filled[hole_of[*occurrence]?].name.clone())),
        };
        let line = |line: &Line| match line {
            Line::Finished(line) => line.clone(),
            Line::Substitution(ends, extent) => match ends.each_ref().map(term) {
                [Some(Term::Hole(old)), Some(Term::Hole(new))] => {
                    RuleLine::Substitution(Substitution { old, new, extent: extent.clone() })
                }
                // The checker refuses this.
                _ => RuleLine::Printed(String::new()),
            },
            &Line::Instruction(change, site, ref operands) => RuleLine::Instruction(Instruction {
                change,
                result: analysis.result(site).and_then(|id| result(&analysis.shared_id(site.side, id))),
                opcode: analysis.opcode(site),
                name: analysis.pair[site.side].printer.opcode_name(site.position).into_owned(),
                operands: operands.iter().filter_map(term).collect(),
                broken: analysis
                    .program(site.side)
                    .setting(site.position)
                    .broken
                    .descriptions()
                    .map(str::to_owned)
                    .collect(),
                is_declaration: !analysis.is_in_function(site) && !analysis.is_debug(site),
            }),
        };
        let rule = Rule(self.lines.iter().map(line).collect());
        let (mut holes, mut origins) = (Vec::new(), Vec::new());
        for hole in filled {
            holes.extend(origins::values_of(analysis, &hole));
            origins.extend(origins::origin_of(analysis, &hole));
            bindings.insert(hole.name.0, hole.operands);
        }
        holes.extend(declared.into_iter().chain(self.circumstances));
        let subjects = self.lines.iter().map(Line::subject).collect();
        Draft { statement: Statement { title: title::title(&rule), rule, holes, origins }, subjects, bindings }
    }
}
