//! Finds which of the things that two loops carry are equal in every round.
//!
//! All are first taken for equal. Those that then start or come round differently are set apart, until none are. What is
//! left together is equal by induction, provided that both loops start and come round under the same conditions.

use crate::domain::Domain;
use crate::domain::memory::ADDRESS;
use crate::machine::{Carried, Record};
use crate::solver::{Answer, Budget, solve};
use crate::terms::{ARRAY, FALSE, Substitution, Term, Terms};
use std::collections::BTreeMap;

/// With each round of splitting, the terms are rebuilt.
const MOST_ROUNDS: usize = 40;
/// How many groups a value is tried against with the solver.
const MOST_TRIES: usize = 6;

/// Something carried, and whether it is the new side's.
type Member<'a> = (&'a Carried, bool);

/// A substitution that gives equal things one symbol.
pub fn relate(domain: &mut Domain, records: [&Record; 2], budget: &mut Budget) -> Substitution {
    let mut by_width: BTreeMap<(usize, u8), Vec<Member>> = BTreeMap::new();
    for (record, is_new) in records.into_iter().zip([false, true]) {
        for (index, carried) in record.loops.iter().enumerate() {
            carried.iter().for_each(|it| by_width.entry((index, it.first.width)).or_default().push((it, is_new)));
        }
    }
    let mut classes = Vec::from_iter(by_width.into_values());
    for _ in 0..MOST_ROUNDS {
        let symbols =
            classes.iter().flat_map(|class| class[1..].iter().map(|member| (member.0.symbol, class[0].0.symbol)));
        let mut substitution = Substitution { symbols: symbols.collect(), ..Substitution::default() };
        let hazards = records[0].hazards.iter().map(|hazard| substitution.of(&mut domain.terms, hazard.condition));
        let is_defined = Vec::from_iter(hazards.collect::<Vec<_>>().into_iter().map(|hazard| domain.terms.not(hazard)));
        let mut splitter = Splitter { terms: &mut domain.terms, substitution: &mut substitution, is_defined, budget };
        let finer = Vec::from_iter(classes.iter().flat_map(|class| splitter.split(class)));
        if finer.len() == classes.len() {
            return substitution;
        }
        classes = finer;
    }
    Substitution::default()
}

struct Splitter<'a> {
    terms: &'a mut Terms,
    substitution: &'a mut Substitution,
    is_defined: Vec<Term>,
    budget: &'a mut Budget,
}

impl Splitter<'_> {
    fn split<'m>(&mut self, class: &[Member<'m>]) -> Vec<Vec<Member<'m>>> {
        let (mut groups, mut indices) = (Vec::<([Term; 2], Vec<Member>)>::new(), BTreeMap::new());
        for &member in class {
            let values = [member.0.first, member.0.next].map(|term| self.substitution.of(self.terms, term));
            let found = indices.get(&values).copied().or_else(|| {
                // A group's first member is the old side's, if it has one.
                let unmatched =
                    groups.iter().enumerate().filter(|(_, (_, members))| member.1 && members.iter().all(|it| !it.1));
                let could_be = |(_, (others, _)): &(usize, &([Term; 2], _))| {
                    (0..2).all(|at| values[at] == others[at] || values[at].value().zip(others[at].value()).is_none())
                };
                let mut candidates = Vec::from_iter(unmatched.filter(could_be));
                candidates.sort_by_key(|(_, (others, _))| others[0] != values[0]);
                candidates
                    .into_iter()
                    .take(MOST_TRIES)
                    .find(|(_, (others, _))| self.are_equal(member.0, values, *others))
                    .map(|it| it.0)
            });
            let index = found.unwrap_or_else(|| {
                groups.push((values, Vec::new()));
                groups.len() - 1
            });
            indices.insert(values, index);
            groups[index].1.push(member);
        }
        groups.into_iter().map(|(_, members)| members).collect()
    }

    fn are_equal(&mut self, carried: &Carried, values: [Term; 2], others: [Term; 2]) -> bool {
        if self.budget.0 == 0 {
            return false;
        }
        let mut breaches = Vec::new();
        for (index, condition) in [carried.is_entered, carried.comes_round].into_iter().enumerate() {
            let condition = self.substitution.of(self.terms, condition);
            for [a, b] in self.scalars_to_compare([values[index], others[index]]) {
                let are_equal = self.terms.equal(a, b);
                breaches.push(self.terms.select(are_equal, FALSE, condition));
            }
        }
        matches!(solve(self.terms, &self.is_defined, &breaches, self.budget), Answer::Impossible)
    }

    /// Arrays are equal if they are at an address that may be any.
    fn scalars_to_compare(&mut self, both: [Term; 2]) -> Vec<[Term; 2]> {
        if both[0].width != ARRAY {
            return vec![both];
        }
        let symbol = self.terms.symbol("any address");
        let address = self.terms.apply(symbol, ADDRESS, &[]);
        let widths = self.terms.stored_widths(both);
        let reads = |width| {
            let [a, b] = both.map(|array| self.terms.read(array, address, width));
            [[a[0], b[0]], [a[1], b[1]]]
        };
        (if widths.is_empty() { vec![32] } else { widths }).into_iter().flat_map(reads).collect()
    }
}
