//! The normalising constructors and the solver's circuits, against plain arithmetic on every input of a small width.

use super::float::{FloatOperation, decode};
use super::*;
use crate::solver::{Answer, Budget, solve};
use fastrand::Rng;

const WIDTH: u8 = 4;
/// Two inputs take this many values together.
const CASES: u64 = 1 << (2 * WIDTH);

/// A term, and what it should be in each case.
type Known = (Term, Vec<u64>);

/// What an operation means, written with no regard to the constructors.
fn meaning(operation: Operation, width: u8, operands: &[Term]) -> u64 {
    let values = Vec::from_iter(operands.iter().map(|operand| operand.payload));
    let bits = match (operation, &values[..]) {
        (Operation::Sum, [start, rest @ ..]) => rest.chunks(2).fold(*start, |sum, it| sum + it[0] * it[1]),
        (Operation::Multiply, [a, b]) => a * b,
        (Operation::Divide, [a, b]) => a.checked_div(*b).unwrap_or(u64::MAX),
        (Operation::Remainder, [a, b]) => a.checked_rem(*b).unwrap_or(*a),
        (Operation::And, [a, b]) => a & b,
        (Operation::Or, [a, b]) => a | b,
        (Operation::Xor, [a, b]) => a ^ b,
        (Operation::ShiftLeft, [a, b]) => a << b,
        (Operation::ShiftRight, [a, b]) => a >> b,
        (Operation::ShiftRightSigned, [a, b]) => (signed(*a, width) >> b) as u64,
        (Operation::Equal, [a, b]) => u64::from(a == b),
        (Operation::Less, [a, b]) => u64::from(a < b),
        (Operation::Select | Operation::Decision, [condition, a, b]) => *(if *condition == 1 { a } else { b }),
        (Operation::Extract(low), [a]) => a >> low,
        (Operation::Concatenate, [a, b]) => a << operands[1].width | b,
        _ => unreachable!(),
    };
    bits & mask(width)
}

fn value_in(terms: &Terms, cone: &[Term], root: Term, case: u64) -> u64 {
    let mut values: FxHashMap<Term, Term> = FxHashMap::default();
    for &term in cone {
        let node = terms.node(term).unwrap();
        let operands = Vec::from_iter(node.operands.iter().map(|operand| *values.get(operand).unwrap_or(operand)));
        let bits = match node.operation {
            Operation::Apply(Symbol(index)) => case >> (u32::from(WIDTH) * index),
            operation => meaning(operation, node.width, &operands),
        };
        values.insert(term, term.like(bits));
    }
    values.get(&root).unwrap_or(&root).payload
}

fn inputs(terms: &mut Terms) -> Vec<Known> {
    let input = |(index, name): (u8, &str)| {
        let symbol = terms.symbol(name);
        (terms.apply(symbol, WIDTH, &[]), (0..CASES).map(|case| case >> (WIDTH * index) & mask(WIDTH)).collect())
    };
    (0..).zip(["x", "y"]).map(input).collect()
}

fn random_term(terms: &mut Terms, known: &[Known], rng: &mut Rng) -> Known {
    use Operation::*;
    let constant = |rng: &mut Rng, width| {
        let term = Term::constant(rng.u64(..), width);
        (term, vec![term.payload; CASES as usize])
    };
    let pick = |rng: &mut Rng, width: u8| {
        let fitting = Vec::from_iter(known.iter().filter(|(term, _)| term.width == width));
        rng.choice(fitting).filter(|_| rng.u8(..5) > 0).cloned().unwrap_or_else(|| constant(rng, width))
    };
    let (any, part) = (if rng.bool() { 1 } else { WIDTH }, rng.u8(1..WIDTH));
    let (operation, width, operands) = match rng.u8(..9) {
        0 => (Sum, WIDTH, vec![pick(rng, WIDTH), pick(rng, WIDTH), constant(rng, WIDTH)]),
        1 => {
            let all = [Multiply, Divide, Remainder, ShiftLeft, ShiftRight, ShiftRightSigned];
            (rng.choice(all).unwrap(), WIDTH, vec![pick(rng, WIDTH), pick(rng, WIDTH)])
        }
        2 => (rng.choice([And, Or, Xor]).unwrap(), any, vec![pick(rng, any), pick(rng, any)]),
        3 => (Equal, 1, vec![pick(rng, any), pick(rng, any)]),
        4 => (Less, 1, vec![pick(rng, WIDTH), pick(rng, WIDTH)]),
        5 => (Extract(rng.u8(..=WIDTH - part)), part, vec![pick(rng, WIDTH)]),
        6 => (Concatenate, WIDTH, vec![pick(rng, part), pick(rng, WIDTH - part)]),
        _ => (Select, any, vec![pick(rng, 1), pick(rng, any), pick(rng, any)]),
    };
    let in_case = |case: usize| Vec::from_iter(operands.iter().map(|(term, values)| term.like(values[case])));
    let values = (0..CASES as usize).map(|case| meaning(operation, width, &in_case(case))).collect();
    (terms.build(operation, width, &Vec::from_iter(operands.iter().map(|operand| operand.0))), values)
}

#[test]
fn a_normalised_term_has_the_value_of_what_was_asked_for_and_the_solver_agrees() {
    for seed in 0..200 {
        let (mut terms, mut rng) = (Terms::default(), Rng::with_seed(seed));
        let mut known = inputs(&mut terms);
        for _ in 0..40 {
            let (term, values) = random_term(&mut terms, &known, &mut rng);
            let conditions = Vec::from_iter(known.iter().filter(|it| it.0.width == 1));
            let (care, cared) = rng.choice(conditions).cloned().unwrap_or((TRUE, vec![1; CASES as usize]));
            let simpler = terms.given(care, term);
            let cones = [term, simpler].map(|root| terms.cone([root], |_| false));
            for (case, &value) in (0..).zip(&values) {
                assert_eq!(value_in(&terms, &cones[0], term, case), value, "seed {seed}: {:?}", terms.node(term));
                assert!(value <= terms.bound(term), "seed {seed}");
                assert!(
                    cared[case as usize] == 0 || value_in(&terms, &cones[1], simpler, case) == value,
                    "seed {seed}"
                );
            }
            let wanted = term.like(rng.u64(..));
            let has_it = terms.equal(term, wanted);
            let answer = solve(&mut terms, &[], &[has_it], &mut Budget(u64::MAX));
            assert_eq!(matches!(answer, Answer::Possible(_)), values.contains(&wanted.payload), "seed {seed}");
            known.push((term, values));
        }
    }
}

#[test]
fn the_solver_compares_floats_as_the_machine_does() {
    let samples = [0, 1, 0x3c00, 0x3c01, 0x7c00, 0x7c01].into_iter().flat_map(|bits| [bits, bits | 0x8000]);
    for (a, b) in samples.clone().flat_map(|a| samples.clone().map(move |b| (a, b))) {
        let mut terms = Terms::default();
        let inputs = ["a", "b"].map(|name| terms.symbol(name)).map(|symbol| terms.apply(symbol, 16, &[]));
        let are_given = [terms.equal(inputs[0], Term::constant(a, 16)), terms.equal(inputs[1], Term::constant(b, 16))];
        let (x, y) = (decode(a, 16), decode(b, 16));
        let tests = [
            (FloatOperation::Less, 2, x < y),
            (FloatOperation::Equal, 2, x == y),
            (FloatOperation::IsNan, 1, x.is_nan()),
            (FloatOperation::IsInfinite, 1, x.is_infinite()),
        ];
        for (operation, count, holds) in tests {
            let test = terms.float(operation, 1, &inputs[..count]);
            let answer = solve(&mut terms, &are_given, &[test], &mut Budget(u64::MAX));
            assert_eq!(matches!(answer, Answer::Possible(_)), holds, "{operation:?} {a:#x} {b:#x}");
        }
    }
}
