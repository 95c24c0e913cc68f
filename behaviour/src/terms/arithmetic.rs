//! Integer arithmetic and comparisons. Sums are kept as a constant and sorted addends, each with a factor.

use super::{FALSE, Node, Operation, TRUE, Term, Terms, mask};

/// A longer sum is an addend of the next one, so that a long chain of additions stays linear.
const MOST_ADDENDS: usize = 12;

struct Sum {
    constant: u64,
    addends: Vec<(Term, u64)>,
}

impl Terms {
    pub fn add(&mut self, a: Term, b: Term) -> Term {
        self.add_multiple(a, b, 1)
    }

    pub fn subtract(&mut self, a: Term, b: Term) -> Term {
        self.add_multiple(a, b, u64::MAX)
    }

    pub fn negate(&mut self, a: Term) -> Term {
        self.subtract(a.like(0), a)
    }

    fn as_sum(&self, term: Term) -> Sum {
        match self.node(term) {
            None => Sum { constant: term.payload, addends: Vec::new() },
            Some(Node { operation: Operation::Sum, operands, .. }) if operands.len() <= 2 * MOST_ADDENDS => {
                let addends = operands[1..].chunks(2).map(|addend| (addend[0], addend[1].payload)).collect();
                Sum { constant: operands[0].payload, addends }
            }
            Some(_) => Sum { constant: 0, addends: vec![(term, 1)] },
        }
    }

    /// `a + b * factor`
    fn add_multiple(&mut self, a: Term, b: Term, factor: u64) -> Term {
        if a.is_constant && b.is_constant {
            return a.like(a.payload.wrapping_add(b.payload.wrapping_mul(factor)));
        }
        let (mut sum, other) = (self.as_sum(a), self.as_sum(b));
        sum.addends.extend(other.addends.iter().map(|&(term, times)| (term, times.wrapping_mul(factor))));
        sum.addends.sort_unstable();
        let mut operands = vec![a.like(sum.constant.wrapping_add(other.constant.wrapping_mul(factor)))];
        for same in sum.addends.chunk_by(|x, y| x.0 == y.0) {
            let times = a.like(same.iter().fold(0, |total: u64, addend| total.wrapping_add(addend.1)));
            operands.extend([same[0].0, times].into_iter().filter(|_| times.payload != 0));
        }
        match operands[..] {
            [constant] => constant,
            [constant, term, times] if (constant.payload, times.payload) == (0, 1) => term,
            _ => self.intern(Operation::Sum, a.width, &operands),
        }
    }

    pub fn multiply(&mut self, a: Term, b: Term) -> Term {
        let [a, b] = [a.min(b), a.max(b)];
        match b.value() {
            Some(factor) => self.add_multiple(a.like(0), a, factor),
            None => self.intern(Operation::Multiply, a.width, &[a, b]),
        }
    }

    /// Without sign. A division by 0 gives all ones.
    pub fn divide(&mut self, a: Term, b: Term) -> Term {
        match (a.value(), b.value()) {
            (_, Some(0)) => a.like(u64::MAX),
            (Some(x), Some(y)) => a.like(x / y),
            (_, Some(y)) if y.is_power_of_two() => self.shift(Operation::ShiftRight, a, a.like(y.ilog2().into())),
            _ => self.intern(Operation::Divide, a.width, &[a, b]),
        }
    }

    /// Without sign. A division by 0 leaves all of `a`.
    pub fn remainder(&mut self, a: Term, b: Term) -> Term {
        let quotient = self.divide(a, b);
        match b.value() {
            Some(y) if y.is_power_of_two() => self.and(a, a.like(y - 1)),
            Some(y) if y != 0 && !a.is_constant => self.intern(Operation::Remainder, a.width, &[a, b]),
            // Compilers write a remainder so themselves.
            _ => {
                let whole = self.multiply(quotient, b);
                self.subtract(a, whole)
            }
        }
    }

    pub fn equal(&mut self, a: Term, b: Term) -> Term {
        let [a, b] = [a.min(b), a.max(b)];
        if a == b || a.is_constant || a.width != b.width {
            return Term::boolean(a == b);
        } else if a.width == 1 {
            let opposite = self.not(b);
            return self.select(a, b, opposite);
        } else if b.value().is_some_and(|value| value > self.bound(a)) {
            return FALSE;
        }
        if let Some(test) = self.test_each_case(a, b, Terms::equal) {
            return test;
        }
        if let Some([high, low]) = self.operands_of(a, Operation::Concatenate)
            && (b.is_constant
                || self.operands_of::<2>(b, Operation::Concatenate).is_some_and(|it| it[1].width == low.width))
        {
            let parts = [self.extract(b, low.width, high.width), self.extract(b, 0, low.width)];
            let halves = [self.equal(high, parts[0]), self.equal(low, parts[1])];
            return self.and(halves[0], halves[1]);
        }
        let difference = self.subtract(a, b);
        let Sum { constant, addends } = self.as_sum(difference);
        match addends[..] {
            [] => Term::boolean(constant == 0),
            [(term, 1)] if term < a => self.equal(term, a.like(constant.wrapping_neg())),
            _ => self.intern(Operation::Equal, 1, &[a, b]),
        }
    }

    /// `(c ? 1 : 0) == 0` is `!c`.
    fn test_each_case(&mut self, a: Term, b: Term, test: impl Fn(&mut Terms, Term, Term) -> Term) -> Option<Term> {
        let [condition, yes, no] = self.operands_of(a, Operation::Select)?;
        (b.is_constant && yes.is_constant && no.is_constant).then_some(())?;
        let cases = [test(self, yes, b), test(self, no, b)];
        Some(self.select(condition, cases[0], cases[1]))
    }

    /// Without sign.
    pub fn less(&mut self, a: Term, b: Term) -> Term {
        match (a.value(), b.value()) {
            (Some(x), Some(y)) => Term::boolean(x < y),
            _ if a == b => FALSE,
            (_, Some(0)) => FALSE,
            (_, Some(y)) if self.bound(a) < y => TRUE,
            (_, Some(1)) => self.equal(a, a.like(0)),
            (Some(x), _) if x >= self.bound(b) => FALSE,
            (Some(x), _) => {
                let opposite = self.less(b, a.like(x + 1));
                self.not(opposite)
            }
            _ => self.test_each_case(a, b, Terms::less).unwrap_or_else(|| self.intern(Operation::Less, 1, &[a, b])),
        }
    }

    pub fn less_signed(&mut self, a: Term, b: Term) -> Term {
        let [a, b] = [a, b].map(|term| self.add(term, term.like(1 << (term.width - 1))));
        self.less(a, b)
    }

    pub fn is_negative(&mut self, a: Term) -> Term {
        self.less_signed(a, a.like(0))
    }

    pub fn bound(&self, term: Term) -> u64 {
        term.value().unwrap_or_else(|| self.bounds[term.payload as usize])
    }

    pub(super) fn bound_of_node(&self, node: &Node) -> u64 {
        let bound = match (node.operation, &node.operands[..]) {
            (Operation::And, &[a, b]) => self.bound(a).min(self.bound(b)),
            (Operation::Remainder, &[_, b]) => self.bound(b).saturating_sub(1),
            (Operation::ShiftRight, &[a, _]) => self.bound(a),
            (Operation::Sum, [start, addends @ ..]) => addends.chunks(2).fold(start.payload, |sum, addend| {
                sum.saturating_add(self.bound(addend[0]).saturating_mul(addend[1].payload))
            }),
            (Operation::Concatenate, &[high, low]) => self.bound(high) << low.width | self.bound(low),
            (Operation::Select, &[condition, yes, no]) => match self.operands_of(condition, Operation::Less) {
                // The minimum, with which an index is clamped.
                Some([a, b]) if a == yes => self.bound(b).saturating_sub(1).min(self.bound(a)).max(self.bound(no)),
                _ => self.bound(yes).max(self.bound(no)),
            },
            _ => u64::MAX,
        };
        bound.min(mask(node.width))
    }
}
