//! What an object holds: cells at constant addresses, over an array for all the rest.

use super::{Domain, Scalar};
use crate::interface::{Object, Role};
use crate::module::{Kind, Leaf};
use crate::terms::{ARRAY, FALSE, Operation, TRUE, Term};
use std::collections::{BTreeMap, BTreeSet};

pub const ADDRESS: u8 = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    pub value: Scalar,
    pub kind: Kind,
    /// Whether this invocation has written it. Even a write of the value that was there can race with another's.
    pub written: Term,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Contents {
    pub array: Term,
    pub cells: BTreeMap<u64, Cell>,
    /// Whether the array is still the undefined one that the object started with.
    pub is_undefined: bool,
}

impl Cell {
    pub fn leaf(&self) -> Leaf {
        Leaf { kind: self.kind, width: self.value.bits.width }
    }
}

impl Contents {
    pub fn of(array: Term) -> Contents {
        Contents { array, cells: BTreeMap::new(), is_undefined: false }
    }

    /// Each cell that either has.
    pub fn addresses(both: [&Contents; 2]) -> Vec<(u64, Leaf)> {
        let cells = both.into_iter().flat_map(|contents| &contents.cells);
        BTreeMap::from_iter(cells.map(|(&address, cell)| (address, cell.leaf()))).into_iter().collect()
    }
}

impl Domain {
    /// `instance` tells the variables of one call from those of another.
    pub fn initial_contents(&mut self, object: &Object, instance: Option<u64>) -> Contents {
        let operands = Vec::from_iter(instance.map(|number| Term::constant(number, ADDRESS)));
        let is_undefined = matches!(object.role, Role::Private | Role::Output | Role::Workgroup);
        Contents { is_undefined, ..Contents::of(self.terms.apply(object.symbol, ARRAY, &operands)) }
    }

    pub fn read(&mut self, object: &Object, contents: &Contents, address: Term, leaf: Leaf) -> Cell {
        let Some(at) = address.value() else {
            let array = self.whole_array(contents);
            let [bits, written] = self.terms.read(array, address, leaf.width);
            return Cell { value: Scalar::exact(bits), kind: leaf.kind, written };
        };
        if let Some(cell) = contents.cells.get(&at) {
            let bits = self.terms.resize(cell.value.bits, leaf.width);
            return Cell { value: Scalar { bits, ..cell.value }, ..*cell };
        }
        let unwritten = |value| Cell { value, kind: leaf.kind, written: FALSE };
        let Some(inputs) = &mut self.inputs else {
            let [bits, written] = self.terms.read(contents.array, address, leaf.width);
            return Cell {
                written,
                ..unwritten(Scalar { undefined: Term::boolean(contents.is_undefined), ..Scalar::exact(bits) })
            };
        };
        let (symbol, mut operands) = match self.terms.node(contents.array) {
            Some(node) if let Operation::Apply(symbol) = node.operation => (symbol, node.operands.to_vec()),
            _ => (object.symbol, Vec::new()),
        };
        if operands.is_empty() && !contents.is_undefined && leaf.kind != Kind::Opaque {
            return unwritten(Scalar::exact(inputs.get(
                symbol,
                self.terms.hash_of_name(symbol),
                at,
                leaf,
                object.has_bytes,
            )));
        }
        operands.push(address);
        unwritten(match contents.is_undefined {
            true => self.undefined(symbol, &operands, leaf, Term::constant(0, leaf.width)),
            false => self.unknown(symbol, &operands, leaf),
        })
    }

    pub fn write(&mut self, contents: &mut Contents, address: Term, value: Scalar, kind: Kind) {
        match address.value() {
            Some(at) => drop(contents.cells.insert(at, Cell { value, kind, written: TRUE })),
            None => {
                let array = self.whole_array(contents);
                *contents = Contents::of(self.terms.store(array, address, value.bits));
            }
        }
    }

    /// The array with the cells stored into it.
    pub fn whole_array(&mut self, contents: &Contents) -> Term {
        contents.cells.iter().fold(contents.array, |array, (&at, cell)| {
            let value = self.terms.given(cell.written, cell.value.bits);
            let stored = self.terms.store(array, Term::constant(at, ADDRESS), value);
            self.terms.select(cell.written, stored, array)
        })
    }

    pub fn select_cell(&mut self, condition: Term, yes: Cell, no: Cell) -> Cell {
        let value = self.select(Scalar::exact(condition), yes.value, no.value);
        Cell { value, kind: yes.kind, written: self.terms.select(condition, yes.written, no.written) }
    }

    pub fn select_contents(&mut self, object: &Object, condition: Term, both: [&Contents; 2]) -> Contents {
        let array = self.terms.select(condition, both[0].array, both[1].array);
        let mut chosen = Contents { is_undefined: both.iter().all(|it| it.is_undefined), ..Contents::of(array) };
        let addresses = BTreeSet::from_iter(both.iter().flat_map(|contents| contents.cells.keys()));
        self.terms.work += addresses.len() as u64 / 4;
        for &at in addresses {
            let cell = match both.map(|contents| contents.cells.get(&at)) {
                [Some(a), Some(b)] if a == b => *a,
                [a, b] => {
                    let Some(leaf) = a.or(b).map(Cell::leaf) else { continue };
                    let [yes, no] = both.map(|contents| self.read(object, contents, Term::constant(at, ADDRESS), leaf));
                    self.select_cell(condition, yes, no)
                }
            };
            chosen.cells.insert(at, cell);
        }
        chosen
    }
}
