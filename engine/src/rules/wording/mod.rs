//! Writes an edit down as a rule.

mod operands;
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
use crate::model::{Both, Hole, Side};
use crate::module::{Class, Id, Operand};
use crate::render::Site;
use rustc_hash::{FxHashMap, FxHashSet};

/// The IDs of the edits that add or remove whole functions.
pub(super) type Helpers = FxHashMap<SharedId, Ids>;

/// The rule of instructions that are in the diff though nothing about them matters.
const HARMLESS: &str = "; an instruction changes places with others that have no bearing on it";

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

struct Line {
    subject: Option<Site>,
    words: Vec<Word>,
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

pub(super) fn draft(analysis: &Analysis, group: &Group, helpers: &Helpers) -> Draft {
    let steps = outline::outline(analysis, group);
    let defined = group.shown.iter().filter_map(|&site| Some((site.side, analysis.result(site)?))).collect();
    let carries_memory_operands = operands::carries_memory_operands(analysis, &group.shown);
    let (lines, occurrences, circumstances) = Default::default();
    let mut writer = Writer { analysis, helpers, defined, carries_memory_operands, lines, occurrences, circumstances };
    let substitutions = writer.order_substitutions(group, &steps);
    writer.write_context(group, &steps, &substitutions);
    for step in &steps {
        match step {
            Step::Instruction(site) => writer.write_instruction(site.side.sign(), *site),
            Step::Gap(text) => writer.write_text(format!("  {text}")),
            Step::OtherEdit(side) => writer.write_text(format!("{} … effects of another edit", side.sign())),
        }
    }
    let mut summaries: Vec<String> = substitutions.iter().map(|each| writer.write_substitution(each)).collect();
    if writer.lines.is_empty() {
        writer.write_text(HARMLESS.to_owned());
        summaries.push("Reorder independent instructions".to_owned());
        let opcodes =
            group.followers.iter().map(|&(_, new)| format!("Op{}", analysis.pair.new.printer.opcode_name(new)));
        writer.circumstances.push(Hole::new("instructions", tally(opcodes)));
    }
    if group.function.is_none() {
        writer.note_insertions(&steps);
    }
    let title = title::title(analysis, group, &steps, summaries);
    writer.finish(title)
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
    fn write_text(&mut self, text: String) {
        self.lines.push(Line { subject: None, words: vec![Word::Fixed(text)] });
    }

    fn write_instruction(&mut self, sign: char, site: Site) {
        let analysis = self.analysis;
        let mut words = vec![Word::Fixed(sign.to_string())];
        if let Some(id) = analysis.result(site) {
            words.extend([Word::Result(analysis.shared_id(site.side, id)), Word::Fixed("=".to_owned())]);
        }
        words.push(Word::Fixed(format!("Op{}", analysis.pair[site.side].printer.opcode_name(site.position))));
        self.write_operands(site, &mut words);
        for broken_rule in analysis.program(site.side).place(site.position).broken.descriptions() {
            words.push(Word::Fixed(format!("; {broken_rule}")));
        }
        self.lines.push(Line { subject: Some(site), words });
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
            self.circumstances.push(Hole::new("effects earlier in the block", shortened(places.join(", "))));
        }
    }

    fn follows_its_store(&self, site: Site) -> bool {
        let program = self.analysis.program(site.side);
        let variable = |position| effects::accessed_variable(program, position);
        let previous = site.position.checked_sub(1).filter(|&previous| program.opcode(previous) == op::STORE);
        previous.is_some_and(|previous| variable(previous) == variable(site.position))
    }

    /// Numbers the results in the order of their definitions, names the holes, and joins the words.
    fn finish(self, title: String) -> Draft {
        let analysis = self.analysis;
        let mut bindings: FxHashMap<String, Both<Vec<Operand>>> = FxHashMap::default();
        let mut result_names: FxHashMap<SharedId, String> = FxHashMap::default();
        let mut declared = Vec::new();
        for site in self.lines.iter().filter_map(|line| line.subject) {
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
                declared.push(Hole::new(format!("decorations of {side} {name}"), shortened(decorations.join(", "))));
            }
        }
        let (filled, hole_of) = holes::assign(&self.occurrences);
        let spell = |word: &'_ Word| match word {
            Word::Fixed(text) => Some(text.clone()),
            Word::Result(id) => result_names.get(id).cloned(),
            Word::Hole(occurrence) => Some(filled[hole_of[*occurrence]?].name.clone()),
        };
        let rule =
            self.lines.iter().map(|line| Vec::from_iter(line.words.iter().filter_map(spell)).join(" ")).collect();
        let mut holes = Vec::new();
        for hole in filled {
            holes.extend(hole.value.map(|value| Hole::new(&hole.name, shortened(value))));
            bindings.insert(hole.name, hole.operands);
        }
        holes.extend(declared.into_iter().chain(self.circumstances));
        let subjects = self.lines.iter().map(|line| line.subject).collect();
        Draft { statement: Statement { title, rule, holes }, subjects, bindings }
    }
}
