//! Where the old side's result may be anything, a proof may choose it. If the new side has put a guard around the
//! operation, the choice that works is the guarded result. A wrong choice loses a proof, and gives no false one.

use crate::hash;
use crate::machine::Record;
use crate::solver::{Answer, Budget, solve};
use crate::terms::{Operation, Substitution, Symbol, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

/// In each sample, the inputs are below this. Most are small, so that indices are in bounds.
const LIMITS: [u64; 16] = [1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 4, 4, 8, 16, 64, 1 << 16];
/// The least that the samples take for the size of a buffer or an image.
const SIZE: u64 = 1 << 20;
/// For one result, how many of the new side's values the solver is asked about, and with how many conflicts.
const MOST_TRIES: usize = 4;
const CONFLICTS_PER_TRY: u64 = 2_000;
const CONFLICTS: u64 = 40_000;
/// How many values are compared for the work of building one term.
const VALUES_PER_WORK: usize = 32;

type Samples = [u64; LIMITS.len()];

pub struct Witnesses {
    /// The new side's values, the last first, as a guard comes after what it guards.
    candidates: Vec<(Term, Samples)>,
    /// Those of them that the old side keeps if it has them too.
    kept: FxHashSet<Term>,
    /// Says which of the things that the sides' loops carry are alike.
    substitution: Substitution,
    samples: FxHashMap<Term, Samples>,
    budget: Budget,
}

impl Witnesses {
    /// With `keeps_shared`, an operation that the new side still has as it was is taken to have no new guard.
    pub fn new(terms: &mut Terms, new: &Record, symbols: FxHashMap<Symbol, Symbol>, keeps_shared: bool) -> Witnesses {
        let mut witnesses = Witnesses {
            candidates: Vec::new(),
            kept: FxHashSet::default(),
            substitution: Substitution { symbols, ..Substitution::default() },
            samples: FxHashMap::default(),
            budget: Budget(CONFLICTS),
        };
        let mut seen = FxHashSet::default();
        let results = new.steps.iter().flat_map(|(_, value)| value.iter().flat_map(|it| it.iter()));
        for scalar in new.interim.iter().chain(results) {
            let term = witnesses.substitution.of(terms, scalar.bits);
            if seen.insert(term) {
                let samples = witnesses.samples_of(terms, term);
                witnesses.candidates.push((term, samples));
            }
        }
        witnesses.candidates.reverse();
        witnesses.kept.extend(seen.into_iter().filter(|_| keeps_shared));
        witnesses
    }

    /// A term that is `usual` on `path` unless `lapses` holds. `unknown` is the result if nothing is chosen.
    pub fn choose(&mut self, terms: &mut Terms, path: Term, lapses: Term, usual: Term, unknown: Term) -> Option<Term> {
        let is_defined = terms.not(lapses);
        let own = [terms.and(path, is_defined), usual];
        let [matters, value, lapses_alike, unknown] =
            [own[0], usual, lapses, unknown].map(|term| self.substitution.of(terms, term));
        let simpler = terms.given(path, unknown);
        if self.kept.contains(&unknown) || self.kept.contains(&simpler) {
            return None;
        }
        let [lapsed, wanted] = [lapses_alike, value].map(|term| self.samples_of(terms, term));
        let agrees = |(term, samples): &&(Term, Samples)| {
            term.width == usual.width && (0..LIMITS.len()).all(|at| lapsed[at] == 1 || samples[at] == wanted[at])
        };
        terms.work += (self.candidates.len() / VALUES_PER_WORK) as u64;
        for &(candidate, _) in self.candidates.iter().filter(agrees).take(MOST_TRIES) {
            let are_equal = terms.equal(candidate, value);
            let (differs, granted) = (terms.not(are_equal), self.budget.0.min(CONFLICTS_PER_TRY));
            let mut left = Budget(granted);
            let answer = solve(terms, &[matters], &[differs], &mut left);
            self.budget.0 -= granted - left.0;
            match answer {
                // The sides then go on with the very same term.
                Answer::Impossible if own == [matters, value] => return Some(candidate),
                Answer::Possible(_) => {}
                _ => return Some(terms.select(lapses, candidate, usual)),
            }
        }
        None
    }

    fn samples_of(&mut self, terms: &mut Terms, root: Term) -> Samples {
        let known = |samples: &FxHashMap<Term, Samples>, term: Term, at: usize| {
            term.value().unwrap_or_else(|| samples.get(&term).map_or(0, |samples| samples[at]))
        };
        for term in terms.cone([root], |term| self.samples.contains_key(&term)) {
            let Some(node) = terms.node(term).cloned() else { continue };
            let sample = |at: usize| {
                let operands = Vec::from_iter(node.operands.iter().map(|&it| it.like(known(&self.samples, it, at))));
                let random = |name| {
                    hash::of_words([name, at as u64].into_iter().chain(operands.iter().filter_map(|it| it.value())))
                };
                let bits = match node.operation {
                    Operation::Apply(symbol) if terms.is_extent(symbol) => {
                        SIZE + random(terms.hash_of_name(symbol)) % SIZE
                    }
                    Operation::Apply(symbol) | Operation::ApplyAcross(symbol) => {
                        random(terms.hash_of_name(symbol)) % LIMITS[at]
                    }
                    Operation::Float(operation) => random(operation as u64) % LIMITS[at],
                    operation => terms.build(operation, node.width, &operands).value().unwrap_or(0),
                };
                term.like(bits).value().unwrap_or(0)
            };
            let samples = std::array::from_fn(sample);
            self.samples.insert(term, samples);
        }
        std::array::from_fn(|at| known(&self.samples, root, at))
    }
}
