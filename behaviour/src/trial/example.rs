//! Turns an input on which the sides differ into one that a person can read: few values, and small ones.

use super::comparison::{Comparison, Strength};
use super::naming::spell;
use super::parting::Parting;
use super::{RUNS, Trials};
use crate::domain::Domain;
use crate::domain::inputs::{Inputs, Style};
use crate::interface::layout::OUTER_STRIDE;
use crate::module::{Kind, Leaf};
use crate::report::{Behaviour, Buffer, Example, Input, Outcome};
use crate::terms::float::encode;
use crate::terms::{Symbol, Term};
use std::collections::VecDeque;

const MOST_TRIES: u32 = 300;
/// A larger buffer is given only by its inputs.
const LARGEST_BUFFER: u64 = 1 << 20;

impl Trials<'_> {
    pub(super) fn example(&mut self, domain: &mut Domain, strength: Strength, mut inputs: Inputs) -> Option<Behaviour> {
        inputs.style = Style::Zero;
        self.fuel = RUNS * self.fuel_per_run;
        let inputs = self.shrunk(domain, strength, inputs);
        self.fuel = 2 * self.fuel_per_run;
        let (Comparison::Differs(_, difference), Some(runs), inputs) = self.run_both(domain, inputs) else {
            return None;
        };
        let parting = Parting::of(&self.namer, &runs);
        let example = Example {
            entry_point: self.entry_point.to_owned(),
            inputs: inputs.values.iter().filter_map(|(&key, &value)| self.input(domain, &inputs, key, value)).collect(),
            buffers: self.buffers(&inputs),
            difference,
            edit: parting.edited_line(),
            values: parting.values(),
        };
        Some(Behaviour { example: Some(example), ..Behaviour::new(Outcome::Differs, None) })
    }

    fn shrunk(&mut self, domain: &mut Domain, strength: Strength, mut inputs: Inputs) -> Inputs {
        inputs.values.retain(|_, (value, _)| value.value() != Some(0));
        let mut tries = 0;
        let mut adopt = |trials: &mut Self, domain: &mut Domain, inputs: &mut Inputs, change: &dyn Fn(&mut Inputs)| {
            tries += 1;
            let mut simpler = inputs.clone();
            change(&mut simpler);
            let has_budget = tries <= MOST_TRIES && trials.fuel > 0;
            let still_differs = has_budget
                && matches!(trials.run_both(domain, simpler.clone()).0, Comparison::Differs(now, _) if now >= strength);
            if still_differs {
                *inputs = simpler;
            }
            still_differs
        };
        let keys = Vec::from_iter(inputs.values.keys().copied());
        let mut stretches = VecDeque::from([&keys[..]]);
        while let Some(stretch) = stretches.pop_front() {
            let is_needed =
                !adopt(self, domain, &mut inputs, &|it| it.values.retain(|key, _| stretch.binary_search(key).is_err()));
            stretches
                .extend(stretch.chunks(stretch.len().div_ceil(2).max(1)).filter(|_| is_needed && stretch.len() > 1));
        }
        for (key, (value, kind)) in inputs.values.clone() {
            let leaf = self.namer.scalar(&domain.terms, key.0, key.1, Leaf { kind, width: value.width }).1;
            let is_float = leaf.kind == Kind::Float && value.width >= 16;
            let floats = [1.0, 2.0, -1.0, 3.0, 0.5].map(|it| encode(it, value.width.max(16)));
            let smaller =
                if is_float { floats.to_vec() } else { [1, 2, 3, 4, u64::MAX].map(|it| value.like(it)).to_vec() };
            let mut candidates = smaller.into_iter().take_while(|&it| it != value);
            candidates
                .any(|smaller| adopt(self, domain, &mut inputs, &|it| it.values.extend([(key, (smaller, kind))])));
        }
        inputs
    }

    fn input(
        &self,
        domain: &Domain,
        inputs: &Inputs,
        (symbol, address): (Symbol, u64),
        (value, kind): (Term, Kind),
    ) -> Option<Input> {
        let (object, width) = (domain.terms.name(symbol).to_owned(), value.width);
        let (name, leaf) = self.namer.scalar(&domain.terms, symbol, address, Leaf { kind, width });
        let (name, spelled) = match (object.starts_with("SpecId"), address) {
            // It is set, and to 0 if no value follows.
            (true, 0) if !inputs.values.contains_key(&(symbol, 1)) => (name, "0".to_owned()),
            (true, 0) => return None,
            _ => (name, spell(value, if leaf.width == width { leaf.kind } else { kind })),
        };
        let bytes = hex::encode(&value.value()?.to_le_bytes()[..width.div_ceil(8).into()]);
        Some(Input { name, value: spelled, object, address, bytes })
    }

    fn buffers(&self, inputs: &Inputs) -> Vec<Buffer> {
        let buffer = |(&symbol, &size): (&Symbol, &u64)| {
            let (set, binding) = self.namer.interfaces.iter().find_map(|it| it.object_named(symbol))?.slot?;
            inputs.values.range((symbol, 0)..(symbol, OUTER_STRIDE)).next().filter(|_| size <= LARGEST_BUFFER)?;
            Some(Buffer {
                set,
                binding,
                bytes: hex::encode(Vec::from_iter((0..size).map(|at| inputs.byte(symbol, at).unwrap_or(0)))),
            })
        };
        inputs.sizes.iter().filter_map(buffer).collect()
    }
}
