//! Looks for an input on which the two sides differ, by running both.

mod comparison;
mod example;
mod naming;
mod parting;
mod related;
pub mod single;
mod texels;
mod workgroup;

use crate::domain::Domain;
use crate::domain::inputs::{Inputs, Style};
use crate::interface::{Interface, buffer_sizes};
use crate::judge::Reached;
use crate::module::{Kind, Result, Stop, Type};
use crate::pairing::{Pairing, SIDES};
use crate::report::Behaviour;
use crate::solver::Model;
use crate::terms::Term;
use comparison::{Comparison, Strength};
use naming::Namer;
use spirv::Op;
use std::collections::{BTreeMap, BTreeSet};
use workgroup::Finished;

const STYLES: [Style; 9] = [
    Style::Below(40),
    Style::Below(3),
    Style::Floats,
    Style::SparseFloats,
    Style::Below(2),
    Style::Mixed,
    Style::Edges,
    Style::SparseFloats,
    Style::Below(6),
];
const MOST_TRIALS: u64 = 56;
/// Infinities and the like leave some runs unsure. If many are, the few that agree may be the trivial ones.
const AGREEMENTS_PER_UNSURE: usize = 5;
/// Once this many agree, and no trial reaches anything new, the solver has its turn.
const ENOUGH_AGREEMENTS: u32 = 18;
/// How many instructions one run may take, at least and for each of the module's. All runs together may take `RUNS` times that.
const FUEL: [u64; 2] = [120_000, 4];
const RUNS: u64 = 8;

pub struct Trials<'a> {
    namer: Namer<'a>,
    entry_point: &'a str,
    /// What all trials have in common.
    blank: Inputs,
    fuel_per_run: u64,
    fuel: u64,
    pub agreements: u32,
    /// By the runs that agree.
    pub reached: Reached,
    doubt: Option<String>,
    void: Option<String>,
    unsure: Vec<String>,
}

impl<'a> Trials<'a> {
    pub fn new(pairing: &'a Pairing, interfaces: &'a [Interface; 2], entry_point: &'a str) -> Trials<'a> {
        let fuel_per_run =
            FUEL[0] + FUEL[1] * SIDES.iter().map(|&side| pairing.module(side).instructions.len() as u64).sum::<u64>();
        Trials {
            namer: Namer { pairing, interfaces },
            entry_point,
            blank: Inputs::default(),
            fuel_per_run,
            fuel: RUNS * fuel_per_run,
            agreements: 0,
            reached: Reached::default(),
            doubt: None,
            void: None,
            unsure: Vec::new(),
        }
    }

    /// Why the runs do not show that the sides agree.
    pub fn doubt(&self) -> Option<String> {
        let is_often_unsure = self.unsure.len() * AGREEMENTS_PER_UNSURE > self.agreements as usize;
        self.doubt.clone().or_else(|| self.unsure.first().filter(|_| is_often_unsure).cloned()).or_else(|| {
            (self.agreements == 0).then(|| self.void.clone().unwrap_or_else(|| Stop::OverBudget.to_string()))
        })
    }

    pub fn search(&mut self, domain: &mut Domain) -> Option<Behaviour> {
        let Namer { pairing, interfaces } = self.namer;
        self.blank = Inputs {
            constants: constants(pairing).into(),
            sizes: buffer_sizes(pairing, interfaces).into(),
            ..Inputs::default()
        };
        let (mut best, mut last_news): (Option<(Strength, Inputs)>, u64) = (None, 0);
        for seed in 0..MOST_TRIALS {
            let style = if seed == 9 { Style::Zero } else { STYLES[seed as usize % STYLES.len()] };
            let inputs = Inputs { style, seed, has_noise: seed % 4 == 3, ..self.blank.clone() };
            let reached = self.reached[1].len();
            if let Some(found) =
                self.trial(domain, inputs).filter(|found| best.as_ref().is_none_or(|best| found.0 > best.0))
            {
                best = Some(found);
            }
            last_news = if self.reached[1].len() > reached { seed } else { last_news };
            let is_settled =
                best.is_none() && self.agreements >= ENOUGH_AGREEMENTS && seed - last_news >= ENOUGH_AGREEMENTS.into();
            if is_settled || self.fuel == 0 || best.as_ref().is_some_and(|best| best.0 == Strength::Certain) {
                break;
            }
        }
        best.and_then(|(strength, inputs)| self.example(domain, strength, inputs))
    }

    /// The solver's model has a value for each unknown that it needed, and the rest are tried as zeros and as others.
    pub fn try_model(&mut self, domain: &mut Domain, model: &Model) -> Option<Behaviour> {
        let given = model.iter().filter_map(|(symbol, operands, value)| {
            Some(((*symbol, *operands.first().filter(|_| operands.len() == 1)?), (*value, Kind::Unsigned)))
        });
        let values = BTreeMap::from_iter(given);
        self.fuel += 2 * self.fuel_per_run;
        let given = Inputs { values, ..self.blank.clone() };
        let replays = [
            given.clone(),
            Inputs { style: Style::Below(40), ..given.clone() },
            Inputs { has_noise: true, ..given.clone() },
            // The solver knows no float arithmetic, so its floats may differ too little to show. Its indices still hold.
            Inputs { style: Style::Floats, chooses_floats: true, ..given },
        ];
        replays.into_iter().find_map(|inputs| {
            let (strength, inputs) = self.trial(domain, inputs)?;
            self.example(domain, strength, Inputs { chooses_floats: false, ..inputs })
        })
    }

    /// If the sides differ, the inputs with all that the runs chose.
    fn trial(&mut self, domain: &mut Domain, inputs: Inputs) -> Option<(Strength, Inputs)> {
        let (comparison, runs, inputs) = self.run_both(domain, inputs);
        match comparison {
            Comparison::Differs(strength, _) => return Some((strength, inputs)),
            Comparison::Doubtful(doubt) => drop(self.doubt.get_or_insert(doubt)),
            Comparison::Void(reason) => drop(self.void.get_or_insert(reason)),
            Comparison::Unsure(reason) => self.unsure.push(reason),
            // Nearly any two shaders agree on zeros.
            Comparison::Agree if inputs.style == Style::Zero && inputs.values.is_empty() => {}
            Comparison::Agree => {
                self.agreements += 1;
                for (reached, run) in self.reached.iter_mut().zip(runs.iter().flatten()) {
                    reached.extend(run.records.iter().flat_map(|record| &record.steps).map(|step| step.0));
                }
            }
        }
        None
    }

    fn run_both(&mut self, domain: &mut Domain, inputs: Inputs) -> (Comparison, Option<[Finished; 2]>, Inputs) {
        domain.inputs = Some(inputs);
        let mut run = |side| -> Result<Finished> {
            let granted = self.fuel.min(self.fuel_per_run);
            let mut left = granted;
            let outcome =
                workgroup::run(self.namer.pairing, side, &self.namer.interfaces[side as usize], domain, &mut left);
            self.fuel -= if matches!(outcome, Err(Stop::OverBudget)) { granted } else { granted - left };
            outcome
        };
        let runs = run(SIDES[0]).and_then(|old| Ok([old, run(SIDES[1])?]));
        let comparison = match &runs {
            Ok([old, new]) => comparison::compare(&self.namer, domain, [old, new]),
            Err(stop) => Comparison::Void(stop.to_string()),
        };
        (comparison, runs.ok(), domain.inputs.take().unwrap_or_default())
    }
}

fn constants(pairing: &Pairing) -> Vec<(Term, Kind)> {
    let of_side = |side| {
        let module = pairing.module(side);
        module.all(Op::Constant).filter_map(move |constant| {
            let Ok(Type::Scalar(leaf)) = module.shape(constant.result_type) else { return None };
            let bits = constant.operands.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word));
            Some((Term::constant(bits, leaf.width), leaf.kind))
        })
    };
    BTreeSet::from_iter(SIDES.into_iter().flat_map(of_side)).into_iter().take(256).collect()
}
