//! Which operands a rule spells out, and what kind of hole the others become.

use super::{Word, Writer, tally};
use crate::grammar::op;
use crate::hash::{self, mix};
use crate::model::Side;
use crate::module::{Class, Id, Operand};
use crate::render::Site;
use crate::rules::analysis::{Analysis, mix_id};
use crate::rules::holes::{Identity, Kind, ListPlace, Occurrence, Value};
use crate::rules::values::enumerant_name;
use rspirv::spirv::Op;
use rustc_hash::FxHashSet;

/// How many digits of its pattern name a function that comes or goes.
const HELPER_DIGITS: usize = 6;

/// Where the memory operands of a load or store begin.
fn first_memory_operand(opcode: u32) -> Option<usize> {
    matches!(opcode, op::LOAD | op::STORE).then_some(2)
}

/// Whether there are loads or stores on both sides, and all have the same memory operands.
pub(super) fn carries_memory_operands(analysis: &Analysis, sites: &[Site]) -> bool {
    let memory_operands = |site: &Site| {
        let operands =
            analysis.program(site.side).operands(site.position).get(first_memory_operand(analysis.opcode(*site))?..)?;
        Some((site.side, Vec::from_iter(operands.iter().map(|operand| operand.word()))))
    };
    let all: Vec<(Side, Vec<Option<u32>>)> = sites.iter().filter_map(memory_operands).collect();
    let Some((first_side, first)) = all.first() else { return false };
    all.iter().any(|(side, _)| side != first_side)
        && all.iter().all(|(_, words)| words == first)
        && !first.contains(&None)
}

/// Where the operands begin that an instruction may have any number of.
fn first_listed_operand(opcode: u32) -> Option<usize> {
    match Op::from_u32(opcode)? {
        Op::TypeStruct => Some(0),
        Op::TypeFunction | Op::ConstantComposite | Op::SpecConstantComposite | Op::CompositeConstruct => Some(1),
        Op::FunctionCall => Some(2),
        _ => op::is_access_chain(opcode).then_some(2),
    }
}

fn is_number(operand: &Operand) -> bool {
    matches!(operand.class, Class::Integer | Class::Number(_) | Class::HighWord)
}

impl Writer<'_> {
    pub(super) fn write_operands(&mut self, site: Site, words: &mut Vec<Word>) {
        let (analysis, opcode) = (self.analysis, self.analysis.opcode(site));
        let (program, printer) = (analysis.program(site.side), &analysis.pair[site.side].printer);
        let operands = program.operands(site.position);
        let unordered =
            program.unordered_operands(site.position).filter(|_| matches!(opcode, op::PHI | op::ENTRY_POINT));
        let unordered = unordered.map_or(operands.len(), |(start, _)| start);
        let mut index = usize::from(opcode == op::UNKNOWN);
        while index < unordered {
            let operand = operands[index];
            let is_memory = self.carries_memory_operands && first_memory_operand(opcode) == Some(index);
            let (kind, length) = match operand.class {
                _ if is_memory => (Some(Kind::Memory), operands.len() - index),
                Class::String if !matches!(opcode, op::EXTENSION | op::EXT_INST_IMPORT) => (Some(Kind::String), 1),
                _ if is_number(&operand) => {
                    (Some(Kind::Number), operands[index..].iter().take_while(|next| is_number(next)).count())
                }
                _ => (None, 1),
            };
            let spelling = || printer.operands(site.position, index..index + length);
            words.push(match (kind, operand.class) {
                (Some(kind), _) => {
                    let value = spelling();
                    let place = mix(mix(opcode.into(), index as u64), hash::bytes(value.as_bytes()));
                    let identity = if is_memory { Identity::Kind } else { Identity::InPlace(place) };
                    let operands = operands[index..index + length].to_vec();
                    self.hole(Occurrence {
                        side: site.side,
                        kind,
                        identity,
                        operands,
                        value: Some(value.into()),
                        place: (opcode, index),
                        list: None,
                    })
                }
                (None, Class::Id) => self.id_operand(site, index, matches!(words.last(), Some(Word::Hole(_)))),
                (None, _) => Word::Fixed(spelling()),
            });
            index += length;
        }
        match opcode {
            op::PHI => self.write_phi_pairs(site, unordered, words),
            op::ENTRY_POINT if program.unordered_operands(site.position).is_some() => {
                self.write_interface(site, unordered, words)
            }
            _ => {}
        }
    }

    fn hole(&mut self, occurrence: Occurrence) -> Word {
        self.occurrences.push(occurrence);
        Word::Hole(self.occurrences.len() - 1)
    }

    fn id_operand(&mut self, site: Site, index: usize, follows_hole: bool) -> Word {
        let (analysis, opcode) = (self.analysis, self.analysis.opcode(site));
        let program = analysis.program(site.side);
        let id = Id(program.operands(site.position)[index].value);
        if let Some(set) = program.import_of(site.position).filter(|_| index == 1) {
            return Word::Fixed(crate::render::escape_invalid(set).into_owned());
        }
        let first_argument = if op::is_ext_inst(opcode) { 3 } else { usize::from(program.has_type(site.position)) };
        let word = self.value(site.side, id, (opcode, index.saturating_sub(first_argument)));
        let Word::Hole(at) = word else { return word };
        let occurrence = &mut self.occurrences[at];
        occurrence.list = first_listed_operand(opcode)
            .filter(|&first| index >= first)
            .map(|first| if index > first && follows_hole { ListPlace::AfterPrevious } else { ListPlace::First });
        if let Some(name) = enumerant_name(program, site.position, index) {
            // It is no value that an edit works on, and equals a number elsewhere only by chance.
            let place = mix(hash::bytes(name.as_bytes()), index as u64);
            (occurrence.identity, occurrence.value) = (Identity::InPlace(place), Some(name.into()));
        } else if occurrence.kind == Kind::Type {
            // A type is the same before and after only as the type of the same thing.
            let subject = analysis.result(site).map(|result| analysis.shared_id(site.side, result));
            let place = subject.into_iter().chain([analysis.shared_id(site.side, id)]).fold(index as u64, mix_id);
            occurrence.identity = Identity::InPlace(place);
        } else if index == 0 && op::is_decoration(opcode) && occurrence.kind == Kind::Value {
            occurrence.kind = Kind::Named(target_kind(analysis, site.side, id).to_owned());
            occurrence.value =
                analysis.type_of(site.side, id).map(|of| analysis.values[site.side].describe(of).to_owned().into());
        }
        if op::is_name(opcode) {
            // What is named does not matter to a name, so it is not told apart.
            (occurrence.kind, occurrence.value) = (Kind::Value, None);
            occurrence.identity = Identity::Always(analysis.shared_id(site.side, id));
        }
        word
    }

    /// The word for an ID that an instruction or a substitution uses.
    pub(super) fn value(&mut self, side: Side, id: Id, place: (u32, usize)) -> Word {
        let analysis = self.analysis;
        let shared = analysis.shared_id(side, id);
        let counterpart = analysis.links.ids.counterpart(side, id).map(|other| (side.other(), other));
        if self.defined.contains(&(side, id)) || counterpart.is_some_and(|other| self.defined.contains(&other)) {
            return Word::Result(shared);
        }
        let values = &analysis.values[side];
        let description =
            || Some(Value { text: values.describe(id).to_owned(), untyped: values.untyped(id).map(str::to_owned) });
        let named = |name: &str| Kind::Named(name.to_owned());
        let (kind, identity, value) = match analysis.program(side).defining_opcode(id) {
            Some(opcode) if op::is_type(opcode) => (Kind::Type, Identity::Unique, description()),
            Some(opcode) if op::is_plain_constant(opcode) => (Kind::Constant, Identity::Carried(shared), description()),
            Some(op::STRING) => (Kind::String, Identity::Carried(shared), description()),
            Some(op::UNDEF) => (named("undef"), Identity::Always(shared), description()),
            Some(op::LABEL) => (named("block"), Identity::Always(shared), None),
            _ if counterpart.is_none() => {
                let (name, value) = self.one_sided(side, id);
                (Kind::Named(name), Identity::Always(shared), value.map(Value::from))
            }
            Some(op::FUNCTION) => (named("function"), Identity::Always(shared), None),
            _ => (Kind::Value, Identity::Always(shared), None),
        };
        let operands = vec![Operand { class: Class::Id, value: id.0 }];
        self.hole(Occurrence { side, kind, identity, operands, value, place, list: None })
    }

    /// The name and value of something that another edit adds or removes.
    fn one_sided(&self, side: Side, id: Id) -> (String, Option<String>) {
        let (analysis, age) = (self.analysis, if side == Side::Old { "old" } else { "new" });
        let Some(definition) = analysis.definition(side, id) else {
            return (format!("{age}_undefined"), Some(analysis.program(side).spelling(id).to_string()));
        };
        if let Some(helper) = self.helpers.get(&(side, id)) {
            return (
                format!("{age}_function_{}", &helper.pattern[..HELPER_DIGITS]),
                Some(format!("variant {}", helper.variant)),
            );
        }
        let kind = match analysis.opcode(definition) {
            op::FUNCTION => "function".to_owned(),
            opcode if op::is_variable(opcode) => "variable".to_owned(),
            _ if analysis.is_in_function(definition) => "value".to_owned(),
            _ => analysis.pair[side].printer.operation(definition.position),
        };
        let value = (!analysis.is_in_function(definition)).then(|| analysis.values[side].describe(id).to_owned());
        (format!("{age}_{kind}"), value)
    }

    /// A phi's pairs have no order, so they take that of their blocks.
    fn write_phi_pairs(&mut self, site: Site, start: usize, words: &mut Vec<Word>) {
        let (analysis, program) = (self.analysis, self.analysis.program(site.side));
        let mut pairs: Vec<usize> = (start..program.operands(site.position).len()).step_by(2).collect();
        pairs.sort_by_key(|&index| {
            let label = analysis.definition(site.side, program.id_operand(site.position, index + 1)?)?;
            Some(analysis.order[label].rank)
        });
        for index in pairs.into_iter().flat_map(|index| [index, index + 1]) {
            words.push(self.id_operand(site, index, false));
        }
    }

    /// An entry point's interface as two lists: the variables that its counterpart lists too, and the others.
    fn write_interface(&mut self, site: Site, start: usize, words: &mut Vec<Word>) {
        let (analysis, side) = (self.analysis, site.side);
        let function_of =
            |site: Site| Some(analysis.shared_id(site.side, analysis.program(site.side).id_operand(site.position, 1)?));
        let mut entry_points = (analysis.program(side.other()).globals.iter())
            .map(|&position| Site { side: side.other(), position })
            .filter(|&other| analysis.opcode(other) == op::ENTRY_POINT && analysis.partner(other).is_none());
        let counterpart = entry_points.find(|&other| function_of(other) == function_of(site));
        let mut others: FxHashSet<_> = counterpart
            .into_iter()
            .flat_map(|other| analysis.uses(other).skip(1))
            .map(|id| analysis.shared_id(side.other(), id))
            .collect();
        let mut listed = analysis.program(side).operands(site.position)[start..].to_vec();
        listed.sort_by_key(|operand| analysis.shared_id(side, Id(operand.value)));
        let (common, own): (Vec<Operand>, Vec<Operand>) =
            listed.into_iter().partition(|operand| others.remove(&analysis.shared_id(side, Id(operand.value))));
        let occurrence = |name: &str, identity, operands, value| {
            let (kind, list) = (Kind::Named(name.to_owned()), Some(ListPlace::First));
            Occurrence { side, kind, identity, operands, value, place: (op::ENTRY_POINT, start), list }
        };
        if counterpart.is_some() {
            words.push(self.hole(occurrence("interface", Identity::Kind, common, None)));
        }
        if !own.is_empty() || counterpart.is_none() {
            let value = tally(own.iter().map(|operand| analysis.values[side].describe(Id(operand.value)).to_owned()));
            let name = if side == Side::Old { "no_longer_listed" } else { "now_listed" };
            words.push(self.hole(occurrence(name, Identity::Unique, own, Some(value.into()))));
        }
    }
}

fn target_kind(analysis: &Analysis, side: Side, id: Id) -> &'static str {
    match analysis.program(side).defining_opcode(id) {
        Some(opcode) if op::is_variable(opcode) => "variable",
        _ => "value",
    }
}
