//! Finds code that fills the holes of a rule's removed lines.

use super::Code;
use crate::grammar::op;
use crate::model::rule::{self, HoleKind, HoleName};
use crate::model::{Change, Rule};
use crate::module::{Class, Id, Position};
use rustc_hash::FxHashMap;

/// A longer rule states a whole function, which does not recur in part.
const MOST_STEPS: usize = 200;
/// How many tries one module is worth, for each of its instructions.
const TRIES_PER_INSTRUCTION: usize = 2_000;

#[derive(Clone, Debug)]
pub(super) struct Before {
    /// Last first, so that an instruction's operands lead to those before it.
    steps: Vec<Step>,
    holes: usize,
}

#[derive(Clone, Debug)]
struct Step {
    result: Option<usize>,
    opcode: String,
    terms: Vec<Term>,
}

#[derive(Clone, Debug)]
enum Term {
    /// A hole for one ID, by its index.
    Id(usize),
    Constant,
    Literals,
    /// A list, or memory operands.
    Anything,
    Word(String),
}

impl Before {
    pub fn of(rule: &Rule) -> Option<Before> {
        let mut holes: FxHashMap<&str, usize> = FxHashMap::default();
        let (mut steps, mut removes) = (Vec::new(), false);
        for line in rule.instructions() {
            // The untouched lines that follow the changed ones have the new operands.
            if line.change == Change::Added || line.change == Change::Same && removes {
                continue;
            }
            let mut hole = |name| {
                let next = holes.len();
                *holes.entry(name).or_insert(next)
            };
            let result = line.result.as_ref().map(|name| hole(&name.0));
            let terms = line.operands.iter().map(|operand| match operand {
                rule::Term::Word(word) => Term::Word(word.clone()),
                rule::Term::Hole(HoleName(_, HoleKind::List)) => Term::Anything,
                rule::Term::Hole(HoleName(_, HoleKind::Constant)) => Term::Constant,
                rule::Term::Hole(HoleName(_, HoleKind::Literal)) => Term::Literals,
                rule::Term::Hole(HoleName(name, _)) => Term::Id(hole(name)),
            });
            steps.push(Step { result, opcode: format!("Op{}", line.name), terms: terms.collect() });
            removes |= line.change == Change::Removed;
        }
        steps.reverse();
        (removes && steps.len() <= MOST_STEPS).then_some(Before { steps, holes: holes.len() })
    }

    /// Where the last instruction of each occurrence is.
    pub fn places(&self, code: &Code) -> Vec<Position> {
        let module = code.module;
        let with_opcode =
            |step: &Step| Vec::from_iter((0..module.len()).filter(|&at| code.has_opcode(at, &step.opcode)));
        let Some(candidates) =
            self.steps.iter().map(|step| Some(with_opcode(step)).filter(|all| !all.is_empty())).collect()
        else {
            return Vec::new();
        };
        let function_starts = (0..module.len()).filter(|&position| module.opcode(position) == op::FUNCTION).collect();
        let tries = TRIES_PER_INSTRUCTION * module.instructions.len();
        let mut search = Search { before: self, code, candidates, function_starts, taken: Vec::new(), tries };
        let mut places = search.candidates[0].clone();
        places.retain(|&position| search.fits(position, &vec![None; self.holes]));
        places
    }
}

type Filling = Vec<Option<Id>>;

struct Search<'a> {
    before: &'a Before,
    code: &'a Code<'a>,
    /// For each step, the instructions with its opcode.
    candidates: Vec<Vec<Position>>,
    function_starts: Vec<Position>,
    /// The instruction of each step so far.
    taken: Vec<Position>,
    tries: usize,
}

impl Search<'_> {
    /// Whether the next step can be this instruction, and the steps after it can be others.
    fn fits(&mut self, position: Position, filling: &Filling) -> bool {
        let (step, mut filling) = (&self.before.steps[self.taken.len()], filling.clone());
        let function = |position: Position| self.function_starts.partition_point(|&start| start <= position);
        let is_near = |&other: &Position| function(other) == 0 || [0, function(other)].contains(&function(position));
        let result_fits = match (step.result, self.code.module.result(position)) {
            (Some(hole), Some(id)) => fill(&mut filling, hole, id),
            (hole, _) => hole.is_none(),
        };
        let is_free = !self.taken.contains(&position) && self.taken.iter().all(is_near);
        result_fits && is_free && self.operands_fit(position, 0, &step.terms, filling)
    }

    fn operands_fit(&mut self, position: Position, index: usize, terms: &[Term], mut filling: Filling) -> bool {
        let (module, Some(tries)) = (self.code.module, self.tries.checked_sub(1)) else { return false };
        self.tries = tries;
        let left = &module.operands(position)[index..];
        let Some((term, terms)) = terms.split_first() else {
            return left.is_empty() && self.rest_fits(position, &filling);
        };
        let id = left.first().and_then(|operand| operand.id());
        let one_if = |fits: bool| 1..=usize::from(fits);
        let mut lengths = match term {
            Term::Anything => 0..=left.len(),
            Term::Literals => 1..=left.iter().take_while(|operand| operand.class != Class::Id).count(),
            Term::Id(hole) => one_if(id.is_some_and(|id| fill(&mut filling, *hole, id))),
            Term::Constant => one_if(id.and_then(|id| module.defining_opcode(id)).is_some_and(is_constant)),
            // A rule names a set of extended instructions where the code has its ID.
            Term::Word(word) if id.is_some() => {
                one_if(index == 1 && module.import_of(position) == Some(word.as_bytes()))
            }
            Term::Word(word) => one_if(self.code.printer.operands(position, index..index + 1) == *word),
        };
        lengths.any(|length| self.operands_fit(position, index + length, terms, filling.clone()))
    }

    fn rest_fits(&mut self, position: Position, filling: &Filling) -> bool {
        let next = self.taken.len() + 1;
        let Some(step) = self.before.steps.get(next) else { return true };
        self.taken.push(position);
        let fits = match step.result.and_then(|hole| filling[hole]) {
            Some(id) => self.code.module.definition(id).is_some_and(|defined| {
                self.candidates[next].binary_search(&defined).is_ok() && self.fits(defined, filling)
            }),
            None => (0..self.candidates[next].len()).any(|index| {
                self.tries = self.tries.saturating_sub(1);
                self.tries > 0 && self.fits(self.candidates[next][index], filling)
            }),
        };
        self.taken.pop();
        fits
    }
}

fn fill(filling: &mut Filling, hole: usize, id: Id) -> bool {
    *filling[hole].get_or_insert(id) == id
}

fn is_constant(opcode: u32) -> bool {
    opcode == op::UNDEF || (op::CONSTANT_TRUE..=op::CONSTANT_NULL).contains(&opcode)
}
