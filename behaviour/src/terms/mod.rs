//! Terms over bit vectors. Equal terms are one node, and each constructor normalises, so most rewrites of a shader leave
//! the very same terms. Constants need no node, and an operation on them gives a constant: that is the interpreter.

mod arithmetic;
mod arrays;
mod bits;
mod boolean;
pub mod float;
#[cfg(test)]
mod tests;

use float::FloatOperation;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// A value of 1 to 64 bits, or with no width, an array of values. One bit is a Boolean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    is_constant: bool,
    /// A constant's bits, or the index of a node. A node's operands have lower ones.
    payload: u64,
    pub width: u8,
}

pub const ARRAY: u8 = 0;
pub const TRUE: Term = Term::constant(1, 1);
pub const FALSE: Term = Term::constant(0, 1);

pub const fn mask(width: u8) -> u64 {
    u64::MAX.unbounded_shr(64 - width as u32)
}

pub fn signed(bits: u64, width: u8) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

impl Term {
    pub const fn constant(bits: u64, width: u8) -> Term {
        Term { is_constant: true, payload: bits & mask(width), width }
    }

    pub fn boolean(is_true: bool) -> Term {
        Term::constant(is_true.into(), 1)
    }

    pub fn value(self) -> Option<u64> {
        self.is_constant.then_some(self.payload)
    }

    /// A constant of this term's width.
    pub fn like(self, bits: u64) -> Term {
        Term::constant(bits, self.width)
    }
}

/// The name of an input or of a function that nothing is known of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operation {
    /// An unknown function of the operands. With none, it is an input.
    Apply(Symbol),
    /// The same, but it also depends on the operands in other invocations. Equal values here say nothing of it.
    ApplyAcross(Symbol),
    /// A constant, and then each addend with its constant factor.
    Sum,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    Equal,
    Less,
    /// A condition, and the values for true and for false.
    Select,
    /// A `Select` of Booleans that is a node of an ordered decision diagram.
    Decision,
    /// The bits from this one up.
    Extract(u8),
    /// The high part, and the low.
    Concatenate,
    Float(FloatOperation),
    /// An array, an address and a value.
    Store,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub operation: Operation,
    pub width: u8,
    pub operands: Rc<[Term]>,
}

#[derive(Default)]
pub struct Terms {
    nodes: Vec<Node>,
    /// For each node, a value that it never exceeds.
    bounds: Vec<u64>,
    indices: FxHashMap<Node, u64>,
    names: Vec<(Rc<str>, u64)>,
    symbols: FxHashMap<Rc<str>, Symbol>,
    decisions: FxHashMap<[Term; 3], Term>,
    reads: FxHashMap<(Term, Term, u8), [Term; 2]>,
    /// How many nodes have been asked for, which is what budgets count.
    pub work: u64,
}

impl Terms {
    pub fn symbol(&mut self, name: &str) -> Symbol {
        if let Some(&symbol) = self.symbols.get(name) {
            return symbol;
        }
        let (symbol, name) = (Symbol(self.names.len() as u32), Rc::<str>::from(name));
        self.names.push((name.clone(), crate::hash::of_text(&name)));
        self.symbols.insert(name, symbol);
        symbol
    }

    pub fn name(&self, symbol: Symbol) -> &str {
        &self.names[symbol.0 as usize].0
    }

    /// Whether a symbol stands for undefined values.
    pub fn is_undefined(&self, symbol: Symbol) -> bool {
        ["undefined ", "Private "].iter().any(|start| self.name(symbol).starts_with(start))
    }

    /// Whether a term does more with an undefined value than to pass it on.
    pub fn computes_with_undefined(&self, root: Term) -> bool {
        let is_unset = |symbol| self.is_undefined(symbol) || self.name(symbol).starts_with("Output");
        let mut carriers = FxHashSet::default();
        self.cone([root], |_| false).into_iter().any(|term| {
            let node = &self.nodes[term.payload as usize];
            let takes_one = node.operands.iter().any(|operand| carriers.contains(operand));
            let carries = match node.operation {
                Operation::Apply(symbol) if is_unset(symbol) => true,
                Operation::Select | Operation::Extract(_) | Operation::Concatenate => takes_one,
                _ => return takes_one,
            };
            carriers.extend(carries.then_some(term));
            false
        })
    }

    /// Whether a symbol stands for the size of a buffer.
    pub fn is_size(&self, symbol: Symbol) -> bool {
        self.name(symbol).starts_with("the size of ")
    }

    /// The same, or for that of an image or an array of descriptors.
    pub fn is_extent(&self, symbol: Symbol) -> bool {
        self.is_size(symbol)
            || ["an image's ", "the descriptors of "].iter().any(|it| self.name(symbol).starts_with(it))
    }

    pub fn hash_of_name(&self, symbol: Symbol) -> u64 {
        self.names[symbol.0 as usize].1
    }

    pub fn apply(&mut self, symbol: Symbol, width: u8, operands: &[Term]) -> Term {
        self.intern(Operation::Apply(symbol), width, operands)
    }

    pub fn node(&self, term: Term) -> Option<&Node> {
        (!term.is_constant).then(|| &self.nodes[term.payload as usize])
    }

    /// The operands of a term, if it is this operation.
    pub fn operands_of<const N: usize>(&self, term: Term, operation: Operation) -> Option<[Term; N]> {
        self.node(term).filter(|node| node.operation == operation)?.operands[..].try_into().ok()
    }

    fn intern(&mut self, operation: Operation, width: u8, operands: &[Term]) -> Term {
        self.work += 1;
        let node = Node { operation, width, operands: operands.into() };
        let payload = self.indices.get(&node).copied().unwrap_or_else(|| {
            self.bounds.push(self.bound_of_node(&node));
            self.nodes.push(node.clone());
            self.indices.insert(node, self.nodes.len() as u64 - 1);
            self.nodes.len() as u64 - 1
        });
        Term { is_constant: false, payload, width }
    }

    /// Every node that the roots are built from, each after its operands. `is_known` ends the search at a node.
    pub fn cone(&self, roots: impl IntoIterator<Item = Term>, is_known: impl Fn(Term) -> bool) -> Vec<Term> {
        let (mut seen, mut stack) = (FxHashSet::default(), Vec::from_iter(roots));
        while let Some(term) = stack.pop() {
            if let Some(node) = self.node(term).filter(|_| !is_known(term) && seen.insert(term)) {
                stack.extend(node.operands.iter());
            }
        }
        let mut cone = Vec::from_iter(seen);
        cone.sort_unstable();
        cone
    }

    /// Any operation, normalised.
    pub fn build(&mut self, operation: Operation, width: u8, operands: &[Term]) -> Term {
        use Operation::*;
        match (operation, operands) {
            (Sum, [start, addends @ ..]) => addends.chunks(2).fold(*start, |sum, addend| {
                let scaled = self.multiply(addend[0], addend[1]);
                self.add(sum, scaled)
            }),
            (Multiply, &[a, b]) => self.multiply(a, b),
            (Divide, &[a, b]) => self.divide(a, b),
            (Remainder, &[a, b]) => self.remainder(a, b),
            (And, &[a, b]) => self.and(a, b),
            (Or, &[a, b]) => self.or(a, b),
            (Xor, &[a, b]) => self.xor(a, b),
            (ShiftLeft | ShiftRight | ShiftRightSigned, &[a, b]) => self.shift(operation, a, b),
            (Equal, &[a, b]) => self.equal(a, b),
            (Less, &[a, b]) => self.less(a, b),
            (Select | Decision, &[condition, a, b]) => self.select(condition, a, b),
            (Extract(low), &[a]) => self.extract(a, low, width),
            (Concatenate, &[high, low]) => self.concatenate(high, low),
            (Float(operation), _) => self.float(operation, width, operands),
            _ => self.intern(operation, width, operands),
        }
    }
}

/// Rebuilds terms with other symbols in place of some.
#[derive(Default)]
pub struct Substitution {
    pub symbols: FxHashMap<Symbol, Symbol>,
    pub done: FxHashMap<Term, Term>,
}

impl Substitution {
    pub fn of(&mut self, terms: &mut Terms, root: Term) -> Term {
        if self.symbols.is_empty() && self.done.is_empty() {
            return root;
        }
        for term in terms.cone([root], |term| self.done.contains_key(&term)) {
            let Some(node) = terms.node(term).cloned() else { continue };
            let operands = Vec::from_iter(node.operands.iter().map(|it| *self.done.get(it).unwrap_or(it)));
            let operation = match node.operation {
                Operation::Apply(symbol) => Operation::Apply(*self.symbols.get(&symbol).unwrap_or(&symbol)),
                other => other,
            };
            let is_same = operation == node.operation && operands[..] == node.operands[..];
            self.done.insert(term, if is_same { term } else { terms.build(operation, node.width, &operands) });
        }
        *self.done.get(&root).unwrap_or(&root)
    }
}
