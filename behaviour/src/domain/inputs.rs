//! The inputs of a run. Each is chosen when it is first read, so a run lists only those that it needs.

use crate::hash;
use crate::module::{Kind, Leaf};
use crate::terms::float::encode;
use crate::terms::{Symbol, Term, mask};
use std::collections::BTreeMap;
use std::rc::Rc;

/// How the inputs that are not given are chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Style {
    #[default]
    Zero,
    /// Below this, to stay inside arrays and keep loops short.
    Below(u64),
    /// Whatever its type says, each word is a float, as buffers of integers often hold those.
    Floats,
    /// The same with many zeros, as such buffers also hold flags.
    SparseFloats,
    /// The ends of each type's range, and the modules' own constants with their neighbours.
    Edges,
    /// Each input by one of the others.
    Mixed,
}

#[derive(Clone, Default)]
pub struct Inputs {
    pub values: BTreeMap<(Symbol, u64), (Term, Kind)>,
    pub style: Style,
    pub seed: u64,
    /// Whether undefined values are made up, or are what hardware tends to give.
    pub has_noise: bool,
    /// Whether floats that the solver has given, which it does as integers, are chosen anew.
    pub chooses_floats: bool,
    pub constants: Rc<[(Term, Kind)]>,
    /// Of each buffer, in bytes.
    pub sizes: Rc<BTreeMap<Symbol, u64>>,
}

impl Inputs {
    /// `name` is the hash of the symbol's name. With `has_bytes`, inputs of different widths may overlap.
    pub fn get(&mut self, symbol: Symbol, name: u64, address: u64, leaf: Leaf, has_bytes: bool) -> Term {
        let is_from_solver = |&(value, kind): &(Term, Kind)| kind != Kind::Float && value.width == leaf.width;
        if self.chooses_floats
            && leaf.kind == Kind::Float
            && self.values.get(&(symbol, address)).is_some_and(is_from_solver)
        {
            self.values.remove(&(symbol, address));
        }
        let known = self.values.get(&(symbol, address)).map(|(value, _)| *value);
        if let Some(value) = known.filter(|value| value.width == leaf.width || !has_bytes) {
            return Term::constant(value.value().unwrap_or(0), leaf.width);
        }
        let bytes =
            Vec::from_iter((0..u64::from(leaf.width / 8)).map(|index| self.byte(symbol, address.wrapping_add(index))));
        if has_bytes && bytes.iter().any(Option::is_some) {
            return Term::constant(
                bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u64::from(byte.unwrap_or(0))),
                leaf.width,
            );
        }
        let value = self.chosen(self.style, hash::of_words([self.seed, name, address]), leaf);
        if self.style != Style::Zero {
            self.values.insert((symbol, address), (value, leaf.kind));
        }
        value
    }

    pub fn byte(&self, symbol: Symbol, address: u64) -> Option<u8> {
        let mut before = self.values.range((symbol, address.saturating_sub(7))..=(symbol, address)).rev();
        let (&(_, start), (value, _)) =
            before.find(|((_, start), (value, _))| address - start < u64::from(value.width / 8))?;
        Some((value.value()? >> (8 * (address - start))) as u8)
    }

    /// A value that is never 0, unless it is a Boolean, so that it shows beside one that is.
    pub fn made_up(&self, name: u64, operands: &[Term], leaf: Leaf) -> Term {
        let random =
            hash::of_words([self.seed, name].into_iter().chain(operands.iter().filter_map(|operand| operand.value())));
        match leaf.kind {
            Kind::Float => encode((1 + random % 64) as f64 / 16.0, leaf.width),
            Kind::Signed | Kind::Unsigned => Term::constant(1 + random % 7, leaf.width),
            Kind::Bool | Kind::Opaque => Term::constant(random, leaf.width),
        }
    }

    fn chosen(&self, style: Style, random: u64, leaf: Leaf) -> Term {
        let (choice, random, width) = (random >> 48, hash::mix(random, 1), leaf.width);
        let float = |value: f64| encode(value, width);
        let is_like = |(value, kind): &&(Term, Kind)| {
            value.width == width && (*kind == Kind::Float) == (leaf.kind == Kind::Float)
        };
        let own = || {
            let count = self.constants.iter().filter(is_like).count() as u64;
            self.constants.iter().filter(is_like).nth(random.checked_rem(count)? as usize)?.0.value()
        };
        match (style, leaf.kind) {
            // An image or a pointer is what it is, and two are never the same.
            (_, Kind::Opaque) => Term::constant(random, width),
            (Style::Zero, _) => Term::constant(0, width),
            (_, Kind::Bool) => Term::constant(random, 1),
            (Style::Mixed, _) => self.chosen(
                [Style::Below(2), Style::Below(5), Style::Below(40), Style::Floats, Style::Edges][choice as usize % 5],
                random,
                leaf,
            ),
            (Style::SparseFloats, _) => {
                self.chosen(if choice % 3 == 0 { Style::Zero } else { Style::Floats }, random, leaf)
            }
            (Style::Below(limit), Kind::Float) => float((random % limit) as f64),
            (Style::Below(limit), _) => Term::constant(random % limit, width),
            (Style::Floats, Kind::Float) => float((random % 64) as f64 / 16.0 - 1.5),
            (Style::Floats, _) if width >= 16 => float((1 + random % 200) as f64 / 4.0),
            (Style::Floats, _) => Term::constant(random, width),
            (Style::Edges, Kind::Float) => match own().filter(|_| choice % 2 == 0) {
                Some(bits) => Term::constant(bits, width),
                None => float([0.0, 1.0, -1.0, 0.5, 0.25, -0.75, 1000.0, -1000.0][random as usize % 8]),
            },
            (Style::Edges, _) => match own().filter(|_| choice % 2 == 0) {
                Some(bits) => Term::constant(bits.wrapping_add(choice / 2 % 3).wrapping_sub(1), width),
                None => Term::constant(
                    [0, 1, u64::MAX, mask(width - 1), !mask(width - 1), random >> 3][random as usize % 6],
                    width,
                ),
            },
        }
    }
}
