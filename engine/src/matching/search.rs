//! The rounds in which instructions are aligned and their votes counted.

use super::frozen::Frozen;
use super::{FunctionPair, Matcher};
use crate::module::Position;
use crate::script::{IdMap, Script};
use rustc_hash::FxHashSet;

/// How often the votes are counted after functions with near misses are aligned again, at most.
const FURTHER_ROUNDS: usize = 3;

pub(super) struct Found {
    pub script: Script,
    /// Whether it is known that no other alignment of the paired functions gives a smaller one.
    pub is_at_floor: bool,
}

impl Matcher<'_> {
    /// The smallest script found that keeps the pairs in `fixed`.
    pub(super) fn search(&self, mut fixed: IdMap) -> Found {
        self.fix_certain_pairs(&mut fixed);
        let mut seeds = fixed.clone();
        self.seed_globals(&mut seeds);
        let functions = self.pair_functions(&mut seeds, &mut fixed);
        self.seed_locals(&mut seeds);
        let search = Search { matcher: self, functions, fixed, seeds };

        let (round, script) = search.first_round(vec![None; search.functions.len()]);
        let above_floor = self.above_floor(&script);
        match above_floor.is_empty() {
            true => Found { script, is_at_floor: true },
            false => Found { script: search.improve(round, script, &above_floor), is_at_floor: false },
        }
    }
}

/// The pairs of instructions of two functions that vote.
type Alignment = Vec<(Position, Position)>;

struct Search<'a> {
    matcher: &'a Matcher<'a>,
    functions: Vec<FunctionPair>,
    fixed: IdMap,
    seeds: IdMap,
}

/// What votes are counted from.
struct Round {
    frozen: Frozen,
    /// For each pair of functions. If it has a walk, this covers only the gaps.
    aligned: Vec<Alignment>,
}

impl Search<'_> {
    /// Walks the functions that have no alignment yet, and aligns what that leaves.
    fn first_round(&self, given: Vec<Option<Alignment>>) -> (Round, Script) {
        let (matcher, mut walked) = (self.matcher, self.seeds.clone());
        let walk = |(&pair, given): (&FunctionPair, &Option<Alignment>)| match given {
            Some(_) => None,
            None => matcher.walk(pair, &mut walked),
        };
        let walks = self.functions.iter().zip(&given).map(walk).collect();
        let frozen = matcher.freeze(walks, &walked, self.fixed.clone());
        let align = |(index, given): (usize, Option<Alignment>)| match &frozen.walks[index] {
            Some(walk) => matcher.align_gaps(walk, &walked),
            None => given.unwrap_or_else(|| matcher.align(self.functions[index], &self.seeds)),
        };
        let round = Round { aligned: given.into_iter().enumerate().map(align).collect(), frozen };
        let map = matcher.elect(&round.aligned, &round.frozen, &self.seeds, &walked);
        drop(walked);
        let script = self.script(map, &round);
        (round, script)
    }

    /// A walk takes the nearest place that fits, so it stands only where nothing could have done better.
    fn improve(&self, round: Round, script: Script, above_floor: &FxHashSet<Option<u32>>) -> Script {
        let is_in_doubt = |(_, b): FunctionPair| above_floor.contains(&Some(b as u32)) || above_floor.contains(&None);
        let mut walks = self.functions.iter().zip(&round.frozen.walks);
        if !walks.any(|(&pair, walk)| walk.is_some() && is_in_doubt(pair)) {
            return self.further_rounds(round, script);
        }
        let whole_alignment = |(index, earlier): (usize, Alignment)| match round.frozen.walks[index] {
            Some(_) => {
                is_in_doubt(self.functions[index]).then(|| self.matcher.align(self.functions[index], &self.seeds))
            }
            None => Some(earlier),
        };
        let aligned = round.aligned.into_iter().enumerate().map(whole_alignment).collect();
        drop(round.frozen);
        let (round, second) = self.first_round(aligned);
        std::cmp::min_by_key(self.further_rounds(round, second), script, Script::size)
    }

    fn further_rounds(&self, mut round: Round, mut best: Script) -> Script {
        for _ in 0..FURTHER_ROUNDS {
            let near_misses = self.matcher.near_misses(&best);
            if near_misses.is_empty() {
                break;
            }
            for (&(a, b), alignment) in self.functions.iter().zip(&mut round.aligned) {
                if near_misses.contains(&Some(b as u32)) {
                    *alignment = self.matcher.align((a, b), &best.map);
                }
            }
            let map = self.matcher.elect(&round.aligned, &round.frozen, &self.seeds, &best.map);
            if map == best.map {
                break;
            }
            let script = self.script(map, &round);
            if script.size() >= best.size() {
                break;
            }
            best = script;
        }
        best
    }

    fn script(&self, map: IdMap, round: &Round) -> Script {
        let walks = if round.frozen.holds_under(&map) { &round.frozen.walks[..] } else { &[] };
        let survivors = self.matcher.survivors(&map, &self.functions, walks);
        Script { rows: self.matcher.rows(&map, survivors), map }
    }
}
