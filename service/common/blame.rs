//! Credits each line of a file to the revision that gave it its meaning.

use rayon::prelude::*;
use spirv_review_engine::{Grammar, lines_of, trace};

/// One version of a file. A history lists the newest first, and each before its parents.
pub struct Revision<T> {
    pub about: T,
    pub file: Vec<u8>,
    /// Their places in the history. A line goes to the first that has it.
    pub parents: Vec<usize>,
}

/// A line of the newest revision.
pub struct Origin {
    pub text: String,
    /// The place in the history of the revision that brought it in, and its index among that one's lines.
    pub revision: usize,
    pub line: usize,
}

pub fn blame<T: Sync>(history: &[Revision<T>], grammar: &Grammar) -> Vec<Origin> {
    let Some(newest) = history.first() else { return Vec::new() };
    let traces_of = |revision: &Revision<T>| -> Vec<Vec<Option<usize>>> {
        revision.parents.iter().map(|&parent| trace(&history[parent].file, &revision.file, grammar)).collect()
    };
    let traces: Vec<_> = history.par_iter().map(traces_of).collect();
    let follow = |(mut line, text): (usize, String)| {
        let mut place = 0;
        loop {
            let mut parents = history[place].parents.iter().zip(&traces[place]);
            match parents.find_map(|(&parent, origins)| Some((parent, (*origins.get(line)?)?))) {
                Some(earlier) => (place, line) = earlier,
                None => return Origin { text, revision: place, line },
            }
        }
    };
    lines_of(&newest.file, grammar).into_iter().enumerate().map(follow).collect()
}
