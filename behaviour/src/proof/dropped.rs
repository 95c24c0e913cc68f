//! Values that reach nothing that is observed. A compiler's tests are full of them, and a proof says nothing about them,
//! so they are compared by their names.

use super::Execution;
use super::goals::{Aspects, Goals};
use crate::domain::{Domain, Scalar};
use crate::machine::Named;
use crate::module::Id;
use crate::pairing::{Pairing, Side};
use crate::solver::{Answer, Budget, solve};
use crate::terms::{Substitution, Term};
use rustc_hash::FxHashSet;
use spirv::Op;
use std::collections::BTreeMap;

const CONFLICTS: u64 = 4_000;

/// The first such value that is not shown to be the same, in words.
pub(super) fn first(
    pairing: &Pairing,
    domain: &mut Domain,
    substitution: &mut Substitution,
    both: [&Execution; 2],
    assumed: &[Term],
) -> Option<String> {
    let mut budget = Budget(CONFLICTS);
    let [old, new] = both.map(|execution| {
        let mut by_name: BTreeMap<(&str, bool), Vec<&Named>> = BTreeMap::new();
        execution
            .record
            .named
            .iter()
            .for_each(|it| by_name.entry((&it.name, it.object.is_some())).or_default().push(it));
        by_name
    });
    for (key, before) in &old {
        // Where a function is inlined or a loop unrolled, its values no longer pair.
        let Some(after) = new.get(key).filter(|after| after.len() == before.len()) else { continue };
        let mut goals = Goals::new(domain, substitution);
        before.iter().zip(after).for_each(|(before, after)| require_same(&mut goals, before, after));
        let Goals { open, excused: mut breaches, .. } = goals;
        breaches.extend(open.iter().map(|goal| domain.terms.not(goal.holds)));
        if !matches!(solve(&mut domain.terms, assumed, &breaches, &mut budget), Answer::Impossible) {
            return Some(format!("{} may have another value, which nothing observes", key.0));
        }
    }
    unused_result(pairing, domain, substitution, both)
}

/// Says so if an edit may change a result that was undefined, and still depends on an undefined value.
pub(super) fn excused(domain: &mut Domain, breaches: &[Term], assumed: &[Term]) -> Option<String> {
    let is_ruled_out = breaches.is_empty()
        || matches!(solve(&mut domain.terms, assumed, breaches, &mut Budget(CONFLICTS)), Answer::Impossible);
    (!is_ruled_out).then(|| "an edited value is worked out from an undefined one, so any result would do".to_owned())
}

fn require_same(goals: &mut Goals, before: &Named, after: &Named) {
    let conditions = [before.condition, after.condition].map(|condition| goals.term(condition));
    let when = goals.domain.terms.and(conditions[0], conditions[1]);
    if let Some(((object, old), (_, new))) = before.object.as_ref().zip(after.object.as_ref()) {
        // Their arrays may differ only in the name of what was undefined in them.
        let new = crate::domain::memory::Contents {
            array: if old.is_undefined && new.is_undefined { old.array } else { new.array },
            ..(**new).clone()
        };
        goals.same_contents(when, object, [old, &new], Aspects::Values);
    } else if before.value.len() == after.value.len() {
        before
            .value
            .iter()
            .zip(after.value.iter())
            .for_each(|(&old, &new)| goals.same_value(when, old, new, String::new));
    }
}

/// A result of the new side's that has no name and no use, and that the old side never worked out.
fn unused_result(
    pairing: &Pairing,
    domain: &mut Domain,
    substitution: &mut Substitution,
    [old, new]: [&Execution; 2],
) -> Option<String> {
    let module = pairing.module(Side::New);
    let is_unused = |position: u32| {
        let instruction = &module.instructions[position as usize];
        let is_named_on_both =
            module.name(instruction.result, None).is_some() && pairing.partner(Side::New, instruction.result).is_some();
        let is_copy = matches!(instruction.op, Some(Op::Load | Op::Undef | Op::Phi));
        !module.is_used(instruction.result) && !is_named_on_both && !is_copy
    };
    let unused = Vec::from_iter(
        new.record.steps.iter().filter_map(|(at, value)| Some((*at, value.as_ref()?))).filter(|it| is_unused(it.0)),
    );
    if unused.is_empty() {
        return None;
    }
    let mut bits =
        |value: &[Scalar]| Vec::from_iter(value.iter().map(|scalar| substitution.of(&mut domain.terms, scalar.bits)));
    let result_at = |side, position: u32| pairing.module(side).instructions[position as usize].result;
    // Each old value under its own ID, and under 0 for the results that have no counterpart.
    let mut known: FxHashSet<(Id, Vec<Term>)> = FxHashSet::default();
    for (position, value) in old.record.steps.iter().filter_map(|(position, value)| Some((*position, value.as_ref()?)))
    {
        known.extend([result_at(Side::Old, position), 0].map(|id| (id, bits(value))));
    }
    let partner = |position| pairing.partner(Side::New, result_at(Side::New, position)).unwrap_or(0);
    let (position, _) =
        unused.into_iter().find(|&(position, value)| !known.contains(&(partner(position), bits(value))))?;
    Some(format!("line {} has a new value, which nothing observes", module.instructions[position as usize].line))
}
