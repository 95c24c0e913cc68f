//! The rounds in which instructions are aligned and their votes counted.

use super::frozen::Frozen;
use super::{FunctionPair, Matcher};
use crate::module::Position;
use crate::script::{IdMap, Script};

/// How often the votes are counted again after functions with near misses are aligned anew, at most.
const FURTHER_ROUNDS: usize = 3;

impl Matcher<'_> {
    /// The smallest script found that keeps the pairs in `fixed`.
    pub(super) fn search(&self, mut fixed: IdMap) -> Script {
        self.fix_certain_pairs(&mut fixed);
        let mut seeds = fixed.clone();
        self.seed_globals(&mut seeds);
        let functions = self.pair_functions(&mut seeds, &mut fixed);
        self.seed_locals(&mut seeds);

        let mut walked = seeds.clone();
        let walks = functions.iter().map(|&pair| self.walk(pair, &mut walked)).collect();
        let search = Search { matcher: self, functions, frozen: self.freeze(walks, &walked, fixed) };
        let mut aligned = Vec::from_iter((0..search.functions.len()).map(|index| search.align(index, &walked)));
        let map = self.elect(&aligned, &search.frozen, &seeds, &walked);
        drop(walked);
        let mut best = search.script(map);
        for _ in 0..FURTHER_ROUNDS {
            let near_misses = self.near_misses(&best);
            if near_misses.is_empty() {
                break;
            }
            for (index, &(_, b)) in search.functions.iter().enumerate() {
                if near_misses.contains(&Some(b as u32)) {
                    aligned[index] = search.align(index, &best.map);
                }
            }
            let map = self.elect(&aligned, &search.frozen, &seeds, &best.map);
            match (map != best.map).then(|| search.script(map)) {
                Some(script) if script.size() < best.size() => best = script,
                _ => break,
            }
        }
        best
    }
}

struct Search<'a> {
    matcher: &'a Matcher<'a>,
    functions: Vec<FunctionPair>,
    frozen: Frozen,
}

impl Search<'_> {
    /// The instructions that vote for one pair of functions.
    fn align(&self, index: usize, guide: &IdMap) -> Vec<(Position, Position)> {
        match &self.frozen.walks[index] {
            Some(walk) => self.matcher.align_gaps(walk, guide),
            None => self.matcher.align(self.functions[index], guide),
        }
    }

    fn script(&self, map: IdMap) -> Script {
        let walks = if self.frozen.holds_under(&map) { &self.frozen.walks[..] } else { &[] };
        let survivors = self.matcher.survivors(&map, &self.functions, walks);
        Script { rows: self.matcher.rows(&map, survivors), map }
    }
}
