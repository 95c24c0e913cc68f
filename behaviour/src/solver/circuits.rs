//! Gates and the circuits of integer operations, as clauses. A word's bits are lowest first.

use batsat::{Callbacks, Lit, Solver, SolverInterface, SolverOpts};
use rustc_hash::FxHashMap;

pub type Word = Vec<Lit>;

/// Stops the search after a number of conflicts, and never by the clock.
pub struct Conflicts {
    pub left: u64,
}

impl Callbacks for Conflicts {
    fn on_new_clause(&mut self, _: &[Lit], kind: batsat::ClauseKind) {
        self.left = self.left.saturating_sub(u64::from(kind == batsat::ClauseKind::Learnt));
    }

    fn stop(&self) -> bool {
        self.left == 0
    }
}

pub struct Circuit {
    pub sat: Solver<Conflicts>,
    pub one: Lit,
    gates: FxHashMap<[Lit; 3], Lit>,
}

impl Circuit {
    pub fn new(conflicts: u64) -> Circuit {
        let mut sat = Solver::new(SolverOpts::default(), Conflicts { left: conflicts });
        let one = Lit::new(sat.new_var_default(), true);
        sat.add_clause_reuse(&mut vec![one]);
        Circuit { sat, one, gates: FxHashMap::default() }
    }

    pub fn size(&self) -> u64 {
        self.sat.num_vars().into()
    }

    pub fn require(&mut self, any: &[Lit]) {
        self.sat.add_clause_reuse(&mut any.to_vec());
    }

    pub fn free_word(&mut self, width: u8) -> Word {
        (0..width).map(|_| Lit::new(self.sat.new_var_default(), true)).collect()
    }

    pub fn constant(&self, bits: u64, width: usize) -> Word {
        (0..width).map(|bit| if bits >> bit & 1 == 1 { self.one } else { !self.one }).collect()
    }

    /// The one gate that all others are made of.
    pub fn select(&mut self, condition: Lit, yes: Lit, no: Lit) -> Lit {
        let one = self.one;
        let known = |bit: Lit, when: Lit| {
            if bit == when {
                one
            } else if bit == !when {
                !one
            } else {
                bit
            }
        };
        let (yes, no) = (known(yes, condition), known(no, !condition));
        if condition == one || yes == no {
            return yes;
        } else if condition == !one {
            return no;
        } else if (yes, no) == (one, !one) || (yes, no) == (!one, one) {
            return if yes == one { condition } else { !condition };
        } else if let Some(&gate) = self.gates.get(&[condition, yes, no]) {
            return gate;
        }
        let gate = Lit::new(self.sat.new_var_default(), true);
        for clause in
            [[!condition, !yes, gate], [!condition, yes, !gate], [condition, !no, gate], [condition, no, !gate]]
        {
            self.require(&clause);
        }
        self.gates.insert([condition, yes, no], gate);
        gate
    }

    pub fn and(&mut self, a: Lit, b: Lit) -> Lit {
        self.select(a.min(b), a.max(b), !self.one)
    }

    pub fn or(&mut self, a: Lit, b: Lit) -> Lit {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Lit, b: Lit) -> Lit {
        self.select(a.min(b), !a.max(b), a.max(b))
    }

    pub fn each(&mut self, a: &[Lit], b: &[Lit], gate: impl Fn(&mut Circuit, Lit, Lit) -> Lit) -> Word {
        a.iter().zip(b).map(|(&a, &b)| gate(self, a, b)).collect()
    }

    pub fn select_word(&mut self, condition: Lit, yes: &[Lit], no: &[Lit]) -> Word {
        self.each(yes, no, |circuit, yes, no| circuit.select(condition, yes, no))
    }

    pub fn equal(&mut self, a: &[Lit], b: &[Lit]) -> Lit {
        self.each(a, b, Circuit::xor).into_iter().fold(self.one, |all, differs| self.and(all, !differs))
    }

    pub fn less(&mut self, a: &[Lit], b: &[Lit]) -> Lit {
        a.iter().zip(b).fold(!self.one, |below, (&a, &b)| {
            let differs = self.xor(a, b);
            self.select(differs, b, below)
        })
    }

    fn add_with_carry(&mut self, a: &[Lit], b: &[Lit], mut carry: Lit) -> Word {
        let add = |(&a, &b): (&Lit, &Lit)| {
            let differs = self.xor(a, b);
            let sum = self.xor(differs, carry);
            carry = self.select(differs, carry, a);
            sum
        };
        a.iter().zip(b).map(add).collect()
    }

    pub fn add(&mut self, a: &[Lit], b: &[Lit]) -> Word {
        self.add_with_carry(a, b, !self.one)
    }

    pub fn subtract(&mut self, a: &[Lit], b: &[Lit]) -> Word {
        self.add_with_carry(a, &Vec::from_iter(b.iter().map(|&bit| !bit)), self.one)
    }

    pub fn multiply(&mut self, a: &[Lit], b: &[Lit]) -> Word {
        let mut product = self.constant(0, a.len());
        for (place, &bit) in b.iter().enumerate() {
            let row = Vec::from_iter(a[..a.len() - place].iter().map(|&other| self.and(other, bit)));
            let sum = self.add(&product[place..], &row);
            product.splice(place.., sum);
        }
        product
    }

    /// The quotient and the remainder, by long division.
    pub fn divide(&mut self, a: &[Lit], b: &[Lit]) -> [Word; 2] {
        let (mut quotient, mut rest, divisor) = (a.to_vec(), self.constant(0, a.len()), [b, &[!self.one]].concat());
        for place in (0..a.len()).rev() {
            rest.insert(0, a[place]);
            quotient[place] = !self.less(&rest, &divisor);
            let reduced = self.subtract(&rest, &divisor);
            rest = self.select_word(quotient[place], &reduced[..a.len()], &rest);
        }
        [quotient, rest]
    }

    pub fn shift_right(&mut self, a: &[Lit], by: &[Lit], filler: Lit) -> Word {
        by.iter().enumerate().fold(a.to_vec(), |word, (place, &bit)| {
            let moved = (0..a.len()).map(|index| *word.get(index + (1 << place.min(7))).unwrap_or(&filler));
            self.select_word(bit, &Vec::from_iter(moved), &word)
        })
    }
}
