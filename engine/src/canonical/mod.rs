//! Numbers a module's instructions in a way that depends on neither its IDs nor its meaningless order.

mod meaning;
mod partition;

use crate::grammar::op;
use crate::hash::{self, mix};
use crate::module::{Id, Position};
use crate::program::Program;
use partition::Graph;

pub(crate) use meaning::{hash_of_modules, meaning_hash, module_hash};

/// What ties an instruction to others besides its operands.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ties {
    /// The label or function that holds it.
    pub parent: Option<Position>,
    /// What comes before it, where that has meaning.
    pub previous: Option<Position>,
    pub anchor: Option<Position>,
    /// The first definition of an ID that it defines again.
    pub redefines: Option<Position>,
}

impl Ties {
    fn all(self) -> [Option<Position>; 4] {
        [self.parent, self.previous, self.anchor, self.redefines]
    }
}

pub(crate) struct CanonicalForm {
    /// The instructions in canonical order.
    pub order: Vec<Position>,
    /// Each instruction's place in `order`.
    pub ranks: Vec<u32>,
    pub ties: Vec<Ties>,
}

impl CanonicalForm {
    pub fn new(program: &Program) -> CanonicalForm {
        CanonicalForm::of_part(program, |_| true)
    }

    /// The form of the instructions that `keep` accepts. They must use no others.
    pub fn of_part(program: &Program, keep: impl Fn(Position) -> bool) -> CanonicalForm {
        CanonicalForm::build(program, keep, |position| program.placed_shape(position))
    }

    /// A form in which instructions are told apart by `colour` and by what they use, and by nothing else.
    pub fn with_colours(program: &Program, colour: impl Fn(Position) -> u64) -> CanonicalForm {
        CanonicalForm::build(program, |_| true, colour)
    }

    fn build(program: &Program, keep: impl Fn(Position) -> bool, colour: impl Fn(Position) -> u64) -> CanonicalForm {
        let ties = ties(program, &keep);
        let mut graph = Graph::new(program.len());
        for position in (0..program.len()).filter(|&position| keep(position)) {
            graph.tint(position, colour(position));
            add_operands(&mut graph, program, position);
            for (label, tie) in (0..).zip(ties[position as usize].all()) {
                tie.inspect(|&other| graph.connect(position, other, label));
            }
        }
        let mut order = graph.canonical_order();
        order.retain(|&node| node < program.len() && keep(node));
        let mut ranks = vec![u32::MAX; program.instructions.len()];
        order.iter().zip(0..).for_each(|(&position, rank)| ranks[position as usize] = rank);
        CanonicalForm { order, ranks, ties }
    }
}

/// Edge labels below this are the ties'.
const FIRST_OPERAND_LABEL: u32 = 4;

fn add_operands(graph: &mut Graph, program: &Program, position: Position) {
    // An ID that nothing defines is known by its spelling, which becomes part of the user's colour.
    let link = |graph: &mut Graph, node: u32, id: Id, index: usize| match program.definition(id) {
        Some(definition) => graph.connect(node, definition, FIRST_OPERAND_LABEL + index as u32),
        None => graph.tint(node, mix(program.spelling(id).hash(), index as u64)),
    };
    let operands = program.operands(position);
    let (start, group) = program.unordered_operands(position).unwrap_or((operands.len(), 1));
    for (index, id) in operands[..start].iter().enumerate().filter_map(|(index, operand)| Some((index, operand.id()?)))
    {
        link(graph, position, id, index);
    }
    for members in operands[start..].chunks(group) {
        let literals = members.iter().filter(|member| member.id().is_none()).map(|member| u64::from(member.value));
        let node = graph.add_node(literals.fold(hash::bytes(b"operands"), hash::mix));
        graph.connect(node, position, 0);
        members
            .iter()
            .filter_map(|member| member.id())
            .enumerate()
            .for_each(|(index, id)| link(graph, node, id, index));
    }
}

fn ties(program: &Program, keep: &impl Fn(Position) -> bool) -> Vec<Ties> {
    let mut ties = vec![Ties::default(); program.instructions.len()];
    let (mut last_global, mut last_local, mut label) = (None, None, None);
    for position in (0..program.len()).filter(|&position| keep(position)) {
        let place = program.setting(position);
        let function = place.function.map(|index| program.functions[index as usize].range.start);
        let (parent, previous) = match program.opcode(position) {
            _ if function.is_none() => (None, if place.floats { None } else { last_global.replace(position) }),
            op::FUNCTION => {
                (last_local, label) = (Some(position), None);
                (None, None)
            }
            op::FUNCTION_END => (function, None),
            // Only the first block follows anything.
            op::LABEL => {
                let (previous, is_first) = (last_local.replace(position), label.replace(position).is_none());
                (function, previous.filter(|_| is_first))
            }
            _ if place.floats => (label, None),
            _ => (None, last_local.replace(position)),
        };
        let first_definition = program.result(position).and_then(|id| program.definition(id));
        let redefines = first_definition.filter(|&first| first != position && keep(first));
        ties[position as usize] =
            Ties { parent, previous, anchor: place.anchor.filter(|&anchor| keep(anchor)), redefines };
    }
    ties
}
