//! Operations on the bits of a term.

use super::{FALSE, Operation, TRUE, Term, Terms, mask, signed};

impl Terms {
    pub fn not(&mut self, a: Term) -> Term {
        if a.width == 1 { self.select(a, FALSE, TRUE) } else { self.subtract(a.like(u64::MAX), a) }
    }

    pub fn and(&mut self, a: Term, b: Term) -> Term {
        let [a, b] = [a.min(b), a.max(b)];
        match (a.value(), b.value()) {
            (Some(x), Some(y)) => a.like(x & y),
            _ if a.width == 1 => self.select(a, b, FALSE),
            (_, Some(0)) => b,
            (_, Some(y)) if y & y.wrapping_add(1) == 0 && self.bound(a) <= y => a,
            _ if a == b => a,
            _ => self.intern(Operation::And, a.width, &[a, b]),
        }
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        let [a, b] = [a.min(b), a.max(b)];
        match (a.value(), b.value()) {
            (Some(x), Some(y)) => a.like(x | y),
            _ if a.width == 1 => self.select(a, TRUE, b),
            (_, Some(0)) => a,
            (_, Some(y)) if y == mask(a.width) => b,
            _ if a == b => a,
            _ => self.intern(Operation::Or, a.width, &[a, b]),
        }
    }

    pub fn xor(&mut self, a: Term, b: Term) -> Term {
        let [a, b] = [a.min(b), a.max(b)];
        match (a.value(), b.value()) {
            (Some(x), Some(y)) => a.like(x ^ y),
            _ if a.width == 1 => {
                let opposite = self.not(b);
                self.select(a, opposite, b)
            }
            (_, Some(0)) => a,
            (_, Some(y)) if y == mask(a.width) => self.not(a),
            _ if a == b => a.like(0),
            _ => self.intern(Operation::Xor, a.width, &[a, b]),
        }
    }

    /// A shift by the width or more leaves none of the bits.
    pub fn shift(&mut self, operation: Operation, a: Term, by: Term) -> Term {
        let Some(count) = by.value().map(|count| count.min(64) as u32) else {
            return self.intern(operation, a.width, &[a, by]);
        };
        match (operation, a.value()) {
            _ if count == 0 => a,
            (Operation::ShiftLeft, _) => self.multiply(a, a.like(1u64.unbounded_shl(count))),
            (Operation::ShiftRight, _) if count >= a.width.into() => a.like(0),
            (Operation::ShiftRight, _) => {
                let kept = self.extract(a, count as u8, a.width - count as u8);
                self.resize(kept, a.width)
            }
            (_, Some(bits)) => a.like((signed(bits, a.width) >> count.min(63)) as u64),
            (_, None) => self.intern(operation, a.width, &[a, by]),
        }
    }

    pub fn extract(&mut self, a: Term, low: u8, width: u8) -> Term {
        if let Some(bits) = a.value() {
            return Term::constant(bits >> low, width);
        } else if width == a.width {
            return a;
        }
        let node = self.nodes[a.payload as usize].clone();
        match (node.operation, &node.operands[..]) {
            (Operation::Extract(lower), &[whole]) => self.extract(whole, low + lower, width),
            (Operation::Concatenate, &[_, part]) if low + width <= part.width => self.extract(part, low, width),
            (Operation::Concatenate, &[part, rest]) if low >= rest.width => self.extract(part, low - rest.width, width),
            _ => self.intern(Operation::Extract(low), width, &[a]),
        }
    }

    pub fn concatenate(&mut self, high: Term, low: Term) -> Term {
        let width = high.width + low.width;
        let source = |term: Term| match self.node(term).map(|node| (node.operation, &node.operands[..])) {
            Some((Operation::Extract(from), &[whole])) => Some((whole, from)),
            _ => None,
        };
        match (high.value(), low.value(), source(high).zip(source(low))) {
            (Some(x), Some(y), _) => Term::constant(x << low.width | y, width),
            (.., Some(((a, above), (b, below)))) if a == b && above == below + low.width => {
                self.extract(a, below, width)
            }
            _ => self.intern(Operation::Concatenate, width, &[high, low]),
        }
    }

    /// Cuts high bits off, or adds zeros.
    pub fn resize(&mut self, a: Term, width: u8) -> Term {
        if width <= a.width {
            self.extract(a, 0, width)
        } else {
            self.concatenate(Term::constant(0, width - a.width), a)
        }
    }

    pub fn resize_signed(&mut self, a: Term, width: u8) -> Term {
        if width <= a.width {
            return self.extract(a, 0, width);
        }
        let (is_negative, ones) = (self.is_negative(a), Term::constant(u64::MAX, width - a.width));
        let high = self.select(is_negative, ones, ones.like(0));
        self.concatenate(high, a)
    }
}
