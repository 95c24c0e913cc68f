//! Decides whether conditions can hold together, with a SAT solver.
//!
//! Products, quotients, float arithmetic and unknown functions start as free bits. Only where a model gives them a wrong
//! value, or two values for equal operands, are they spelled out, and then the solver tries again.

mod circuits;

use crate::terms::float::{FloatOperation, fraction_bits};
use crate::terms::{FALSE, Node, Operation, Substitution, Symbol, TRUE, Term, Terms, mask};
use batsat::{Lit, SolverInterface, lbool};
use circuits::{Circuit, Word};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

const MOST_ROUNDS: usize = 48;
const MOST_GUARDS: usize = 3;
const FEWEST_GUARDED: usize = 16;
const MOST_CONFLICTS: u64 = 12_000;
const MOST_GATES: u64 = 80_000;
/// How many gates cost as much time as a conflict.
const GATES_PER_CONFLICT: u64 = 20;

pub enum Answer {
    Impossible,
    /// It may be wrong about floats and unknown functions, so it is only worth a try.
    Possible(Model),
    OverBudget,
}

/// The value of each unknown function at the operands that it was given.
pub type Model = Vec<(Symbol, Vec<u64>, Term)>;

/// What is left for all the questions about one pair, in conflicts.
pub struct Budget(pub u64);

/// Whether all of `all` can hold together with one of `any`.
///
/// A guard that `all` decides may stand before hundreds of values. It is settled once, on its own, and taken out.
pub fn solve(terms: &mut Terms, all: &[Term], any: &[Term], budget: &mut Budget) -> Answer {
    let mut uses: BTreeMap<Term, usize> = BTreeMap::new();
    for term in terms.cone(any.iter().copied().filter(|_| !all.is_empty() && budget.0 > 0), |_| false) {
        terms
            .operands_of::<3>(term, Operation::Select)
            .inspect(|[condition, ..]| *uses.entry(*condition).or_default() += 1);
    }
    let mut guards = Vec::from_iter(uses.into_iter().filter(|(_, count)| *count >= FEWEST_GUARDED));
    guards.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let mut decided = Substitution::default();
    for (guard, _) in guards.into_iter().take(MOST_GUARDS) {
        let cases = [(terms.not(guard), TRUE), (guard, FALSE)];
        let ruled_out =
            cases.into_iter().find(|&(case, _)| matches!(solve_whole(terms, all, &[case], budget), Answer::Impossible));
        decided.done.extend(ruled_out.map(|(_, value)| (guard, value)));
    }
    let any = Vec::from_iter(any.iter().map(|&condition| decided.of(terms, condition)));
    solve_whole(terms, all, &any, budget)
}

fn solve_whole(terms: &mut Terms, all: &[Term], any: &[Term], budget: &mut Budget) -> Answer {
    if all.contains(&FALSE) || any.iter().all(|&condition| condition == FALSE) {
        return Answer::Impossible;
    }
    let conflicts = budget.0.min(MOST_CONFLICTS);
    if conflicts == 0 {
        return Answer::OverBudget;
    }
    let mut problem =
        Problem { terms, circuit: Circuit::new(conflicts), words: FxHashMap::default(), free: Vec::new() };
    let answer = problem.solve(all, any).unwrap_or(Answer::OverBudget);
    let spent = conflicts - problem.circuit.sat.cb().left + 1 + problem.circuit.size() / GATES_PER_CONFLICT;
    budget.0 = budget.0.saturating_sub(spent);
    answer
}

struct Problem<'a> {
    terms: &'a mut Terms,
    circuit: Circuit,
    words: FxHashMap<Term, Word>,
    /// The terms whose bits do not yet follow from their operands.
    free: Vec<(Term, Node)>,
}

impl Problem<'_> {
    fn solve(&mut self, all: &[Term], any: &[Term]) -> Option<Answer> {
        for term in self.terms.cone(all.iter().chain(any).copied(), |_| false) {
            let node = self.terms.node(term)?.clone();
            let word = self.circuit_of(&node).unwrap_or_else(|| {
                self.free.push((term, node));
                self.circuit.free_word(term.width)
            });
            self.words.insert(term, word);
            (self.circuit.size() < MOST_GATES).then_some(())?;
        }
        all.iter().for_each(|&condition| self.circuit.require(&self.word(condition)));
        self.circuit.require(&Vec::from_iter(any.iter().flat_map(|&condition| self.word(condition))));
        for _ in 0..MOST_ROUNDS {
            // Each round assigns every gate at least once.
            let cost = self.circuit.size() / GATES_PER_CONFLICT;
            self.circuit.sat.cb_mut().left = self.circuit.sat.cb().left.checked_sub(cost)?;
            match self.circuit.sat.solve_limited(&[]) {
                answer if answer == lbool::FALSE => return Some(Answer::Impossible),
                answer if answer == lbool::TRUE => {}
                _ => return None,
            }
            let model = self.model();
            if !self.refine() {
                return Some(Answer::Possible(model));
            }
            (self.circuit.size() < MOST_GATES).then_some(())?;
        }
        None
    }

    fn word(&self, term: Term) -> Word {
        term.value().map_or_else(|| self.words[&term].clone(), |bits| self.circuit.constant(bits, term.width.into()))
    }

    fn value(&self, term: Term) -> Term {
        let is_set = |bit: &Lit| self.circuit.sat.value_lit(*bit) == lbool::TRUE;
        term.like(self.word(term).iter().rev().fold(0, |bits, bit| bits << 1 | u64::from(is_set(bit))))
    }

    fn model(&self) -> Model {
        let entry = |(term, node): &(Term, Node)| {
            let Operation::Apply(symbol) = node.operation else { return None };
            Some((symbol, node.operands.iter().filter_map(|&it| self.value(it).value()).collect(), self.value(*term)))
        };
        self.free.iter().filter_map(entry).collect()
    }

    /// Rules out what is wrong with the model, and says whether anything was.
    fn refine(&mut self) -> bool {
        let mut first_with: BTreeMap<(Operation, u8, Vec<Term>), usize> = BTreeMap::new();
        let (mut clashes, mut miscalculated) = (Vec::new(), Vec::new());
        for index in 0..self.free.len() {
            let (term, node) = self.free[index].clone();
            let mut operands = Vec::from_iter(node.operands.iter().map(|&operand| self.value(operand)));
            let value = self.value(term);
            if is_integer_arithmetic(node.operation) && self.terms.build(node.operation, term.width, &operands) != value
            {
                miscalculated.push(index);
            }
            let is_swapped = is_commutative(node.operation) && !operands.is_sorted();
            if is_commutative(node.operation) {
                operands.sort_unstable();
            }
            let first = *first_with.entry((node.operation, term.width, operands)).or_insert(index);
            if !matches!(node.operation, Operation::ApplyAcross(_)) && self.value(self.free[first].0) != value {
                let is_first_swapped = is_commutative(node.operation)
                    && !self.free[first].1.operands.iter().map(|&it| self.value(it)).is_sorted();
                clashes.push((first, index, is_swapped != is_first_swapped));
            }
        }
        for &(a, b, is_swapped) in &clashes {
            self.require_congruence(a, b, is_swapped);
        }
        if clashes.is_empty() {
            for &index in miscalculated.iter().rev() {
                self.spell_out(index);
            }
        }
        !clashes.is_empty() || !miscalculated.is_empty()
    }

    fn require_congruence(&mut self, a: usize, b: usize, is_swapped: bool) {
        let ((a, first), (b, second)) = (&self.free[a], &self.free[b]);
        let mut others = second.operands.to_vec();
        if is_swapped {
            others.reverse();
        }
        let [first, second] =
            [&first.operands[..], &others].map(|all| Vec::from_iter(all.iter().flat_map(|&it| self.word(it))));
        let (a, b) = (self.word(*a), self.word(*b));
        let clause = [!self.circuit.equal(&first, &second), self.circuit.equal(&a, &b)];
        self.circuit.require(&clause);
    }

    fn spell_out(&mut self, index: usize) {
        if self.circuit.size() >= MOST_GATES {
            return;
        }
        let (term, node) = self.free.remove(index);
        let [a, b, result] = [node.operands[0], node.operands[1], term].map(|term| self.word(term));
        let word = match node.operation {
            Operation::Multiply => self.circuit.multiply(&a, &b),
            operation => self.circuit.divide(&a, &b)[usize::from(operation == Operation::Remainder)].clone(),
        };
        let is_right = self.circuit.equal(&word, &result);
        self.circuit.require(&[is_right]);
    }

    fn circuit_of(&mut self, node: &Node) -> Option<Word> {
        let words = Vec::from_iter(node.operands.iter().map(|&operand| self.word(operand)));
        let circuit = &mut self.circuit;
        Some(match (node.operation, &words[..]) {
            (Operation::Sum, [start, addends @ ..]) => {
                let factors = node.operands[1..].chunks(2).filter_map(|addend| addend[1].value());
                addends.chunks(2).zip(factors).fold(start.clone(), |sum, (addend, factor)| {
                    // Subtracting once is cheaper than adding 2^32 - 1 times.
                    let opposite = factor.wrapping_neg() & mask(node.width);
                    let is_negative = opposite.count_ones() < factor.count_ones();
                    let factor = circuit.constant(if is_negative { opposite } else { factor }, sum.len());
                    let product = circuit.multiply(&addend[0], &factor);
                    if is_negative { circuit.subtract(&sum, &product) } else { circuit.add(&sum, &product) }
                })
            }
            (Operation::And, [a, b]) => circuit.each(a, b, Circuit::and),
            (Operation::Or, [a, b]) => circuit.each(a, b, Circuit::or),
            (Operation::Xor, [a, b]) => circuit.each(a, b, Circuit::xor),
            (Operation::ShiftLeft, [a, by]) => {
                let reversed = Vec::from_iter(a.iter().rev().copied());
                circuit.shift_right(&reversed, by, !circuit.one).into_iter().rev().collect()
            }
            (Operation::ShiftRight, [a, by]) => circuit.shift_right(a, by, !circuit.one),
            (Operation::ShiftRightSigned, [a, by]) => circuit.shift_right(a, by, *a.last()?),
            (Operation::Equal, [a, b]) => vec![circuit.equal(a, b)],
            (Operation::Less, [a, b]) => vec![circuit.less(a, b)],
            (Operation::Select | Operation::Decision, [condition, yes, no]) => {
                circuit.select_word(condition[0], yes, no)
            }
            (Operation::Extract(low), [a]) => a[low.into()..][..node.width.into()].to_vec(),
            (Operation::Concatenate, [high, low]) => [&low[..], high].concat(),
            (Operation::Float(operation), [a, ..]) => float_circuit(circuit, operation, a, words.last()?)?,
            _ => return None,
        })
    }
}

fn is_integer_arithmetic(operation: Operation) -> bool {
    matches!(operation, Operation::Multiply | Operation::Divide | Operation::Remainder)
}

fn is_commutative(operation: Operation) -> bool {
    matches!(operation, Operation::Multiply | Operation::Float(FloatOperation::Add | FloatOperation::Multiply))
}

/// The operations that round nothing.
fn float_circuit(circuit: &mut Circuit, operation: FloatOperation, a: &[Lit], b: &[Lit]) -> Option<Word> {
    use FloatOperation::{Abs, Equal, IsInfinite, IsNan, Less, Negate};
    let ((&sign, size), (&other_sign, other_size), width) = (a.split_last()?, b.split_last()?, a.len() as u8);
    let infinity = |circuit: &Circuit| circuit.constant(!mask(fraction_bits(width)), size.len());
    let bit = match operation {
        Negate => return Some([size, &[!sign]].concat()),
        Abs => return Some([size, &[!circuit.one]].concat()),
        IsNan => circuit.less(&infinity(circuit), size),
        IsInfinite => circuit.equal(&infinity(circuit), size),
        Equal | Less => {
            let are_nan = [size, other_size].map(|size| circuit.less(&infinity(circuit), size));
            let (is_unordered, sizes) = (circuit.or(are_nan[0], are_nan[1]), [size, other_size].concat());
            let are_zero = circuit.equal(&sizes, &vec![!circuit.one; sizes.len()]);
            let holds = if operation == Equal {
                let is_same = circuit.equal(a, b);
                circuit.or(is_same, are_zero)
            } else {
                let (is_smaller, is_larger) = (circuit.less(size, other_size), circuit.less(other_size, size));
                let if_negative = circuit.select(other_sign, is_larger, !are_zero);
                let if_positive = circuit.and(!other_sign, is_smaller);
                circuit.select(sign, if_negative, if_positive)
            };
            circuit.and(holds, !is_unordered)
        }
        _ => return None,
    };
    Some(vec![bit])
}
