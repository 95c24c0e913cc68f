//! Compares two finished runs. It calls them different only if no device could make them agree.

use super::naming::{Namer, spell};
use super::workgroup::{Ending, Finished};
use super::{related, texels};
use crate::domain::memory::{ADDRESS, Contents};
use crate::domain::{Domain, Scalar};
use crate::interface::Role;
use crate::interface::layout::is_built_in;
use crate::machine::{Event, EventKind, Snapshot};
use crate::module::Leaf;
use crate::pairing::{SIDES, Side};
use crate::terms::float::{Accuracy, decode};
use crate::terms::{FALSE, TRUE, Term};
use spirv::ExecutionModel;
use std::collections::BTreeSet;

/// Errors can add up until they excuse anything. Floats that are further apart than this share do not count as agreeing.
const CLOSE: f64 = 1.0 / 64.0;

/// How sure it is that a device shows a difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// The new side is undefined, and a device may well do what the old one does.
    Undefined,
    /// It is undefined, and differs with what hardware tends to do then.
    Usual,
    Certain,
}

#[derive(Debug)]
pub enum Comparison {
    Agree,
    /// This input says nothing, for this reason.
    Void(String),
    /// The results differ, but for this reason a device might not show it.
    Unsure(String),
    /// They may differ, but what is not modelled could explain it.
    Doubtful(String),
    Differs(Strength, String),
}

enum Likeness {
    Same,
    /// Both are the NaN or the infinity that swallows any difference before it.
    Absorbed,
    /// Devices may differ on it.
    Unsure,
    Different,
}

/// The first that has been found of each kind.
#[derive(Default)]
struct Findings {
    differences: Vec<(Strength, String)>,
    doubt: Option<String>,
    is_unsure: bool,
    is_absorbed: bool,
}

pub fn compare(namer: &Namer, domain: &mut Domain, [old, new]: [&Finished; 2]) -> Comparison {
    let hazard = |run: &Finished| run.records.iter().find_map(|record| record.hazards.first().copied());
    if let Some(hazard) = hazard(old) {
        return Comparison::Void(format!("in each run of the old side {}", hazard.cause));
    } else if old.ending == Ending::Never {
        return Comparison::Void("the old side never ends".to_owned());
    }
    let mut found = Findings::default();
    if new.ending == Ending::Never {
        found.differences.push((Strength::Certain, "the old side ends and the new one never does".to_owned()));
    } else if hazard(new).is_none() || new.ending == Ending::Returns {
        found.of_events(namer, domain, [old, new]);
        // A geometry shader's outputs count as it emits them, and a payload of the shader's own as it is sent.
        let has_outputs = old.ending == Ending::Returns
            && new.ending == Ending::Returns
            && namer.interfaces[0].model != Some(ExecutionModel::Geometry);
        let left = [old, new].map(|run| {
            let mut left = run.snapshot.clone();
            left.retain(|&symbol, (object, _)| {
                object.role != Role::Payload || !domain.terms.name(symbol).contains("variable")
            });
            left
        });
        found.of_objects(namer, domain, left.each_ref(), has_outputs);
    }
    let race = new.race.filter(|_| old.race.is_none()).map(|position| ("two invocations race", position));
    let undefined = hazard(new).map(|it| (it.cause, it.position)).or(race);
    let undefined = undefined.map(|(cause, position)| format!("{cause} at line {}", namer.line(Side::New, position)));
    let is_loose = undefined.is_some() || new.records.iter().any(|record| record.has_used_undefined);
    let has_noise = domain.inputs.as_ref().is_some_and(|inputs| inputs.has_noise);
    let weakest = if has_noise { Strength::Undefined } else { Strength::Usual };
    let strongest = found.differences.into_iter().rev().max_by_key(|it| it.0);
    let difference = match (strongest, undefined) {
        (Some((strength, text)), undefined) => {
            let strength = if is_loose || strength < Strength::Certain { weakest } else { strength };
            Some((
                strength,
                undefined.map_or(text.clone(), |undefined| format!("{undefined}, which is undefined; {text}")),
            ))
        }
        (None, undefined) => {
            undefined.map(|it| (Strength::Undefined, format!("the old side is defined, and in the new one {it}")))
        }
    };
    match (difference, why_incomparable(namer, domain, [old, new])) {
        (Some(_), None) if let Some(doubt) = related::doubt(namer) => Comparison::Doubtful(doubt.to_owned()),
        (Some((strength, text)), None) => Comparison::Differs(strength, text),
        (Some(_), Some(comparison)) => comparison,
        (None, _) if let Some(doubt) = found.doubt => Comparison::Doubtful(doubt),
        (None, _) if found.is_unsure => Comparison::Unsure("the results may differ between devices".to_owned()),
        (None, _) if found.is_absorbed => Comparison::Void("each run gives a NaN or an infinity".to_owned()),
        (None, _) => Comparison::Agree,
    }
}

fn why_incomparable(namer: &Namer, domain: &Domain, [old, new]: [&Finished; 2]) -> Option<Comparison> {
    let made_up = [old, new].map(|run| BTreeSet::from_iter(run.records.iter().flat_map(|record| &record.made_up)));
    if let Some((symbol, _)) = made_up[0].symmetric_difference(&made_up[1]).next() {
        let name = domain.terms.name(*symbol).split(' ').next().unwrap_or_default();
        return Some(Comparison::Doubtful(format!("the runs differ around {name}, which is not modelled")));
    }
    // Such results are made up by their place in the order, so they would change places with it.
    let mut calls = [(Side::Old, old), (Side::New, new)].map(|(side, run)| {
        let has_result = |event: &&Event| namer.pairing.module(side).instructions[event.position as usize].result != 0;
        let events = run
            .records
            .iter()
            .flat_map(|record| &record.events)
            .filter(has_result)
            .filter(|it| !it.operands.is_empty());
        Vec::from_iter(
            events.map(|it| (it.signature, Vec::from_iter(it.operands.iter().map(|operand| operand.0.bits)))),
        )
    });
    let is_in_order = calls[0] == calls[1];
    calls.iter_mut().for_each(|calls| calls.sort_unstable());
    if !is_in_order && calls[0] == calls[1] {
        return Some(Comparison::Doubtful("instructions that are not modelled come in another order".to_owned()));
    }
    let reason = match () {
        () if old.records.iter().any(|record| record.has_used_undefined) => "the old side steers by an undefined value",
        () if old.records.iter().chain(&new.records).any(|record| record.has_guessed) => {
            "a branch depends on a device's precision"
        }
        // An invocation that has not run could write over what differs.
        () if old.race.is_some() && !old.is_whole => "the old side has a race",
        () => return None,
    };
    Some(Comparison::Unsure(reason.to_owned()))
}

fn is_special(bits: u64, width: u8) -> bool {
    !decode(bits, width).is_finite()
}

fn likeness(old: Scalar, new: Scalar) -> Likeness {
    let error = old.accuracy.error() + new.accuracy.error();
    match (old.bits.value().zip(new.bits.value()), old.accuracy, new.accuracy) {
        (Some((a, _)), Accuracy::Unknown, _)
            if old.bits == new.bits && old.bits.width >= 16 && is_special(a, old.bits.width) =>
        {
            Likeness::Absorbed
        }
        _ if old.bits == new.bits || old.undefined == TRUE => Likeness::Same,
        (_, Accuracy::Exact, Accuracy::Exact) => Likeness::Different,
        (Some((a, b)), ..) if error.is_finite() && old.bits.width >= 16 => {
            let (a, b) = (decode(a, old.bits.width), decode(b, old.bits.width));
            match (a - b).abs() {
                distance if distance <= error.min(CLOSE * (1.0 + a.abs())) => Likeness::Same,
                distance if distance <= error => Likeness::Unsure,
                _ => Likeness::Different,
            }
        }
        _ => Likeness::Unsure,
    }
}

impl Findings {
    fn of_scalars(&mut self, [old, new]: [Scalar; 2], leaf: Leaf, name: impl FnOnce() -> (String, Leaf)) {
        let strength = if new.undefined == TRUE { Strength::Usual } else { Strength::Certain };
        match likeness(old, new) {
            Likeness::Different if self.differences.iter().all(|(known, _)| *known < strength) => {
                let (name, named_leaf) = name();
                let leaf = if named_leaf.width == leaf.width { named_leaf } else { leaf };
                let now = if new.undefined == TRUE { "undefined".to_owned() } else { spell(new.bits, leaf.kind) };
                self.differences.push((strength, format!("{name} was {} and is {now}", spell(old.bits, leaf.kind))));
            }
            Likeness::Unsure => self.is_unsure = true,
            Likeness::Absorbed => self.is_absorbed = true,
            _ => {}
        }
    }

    fn of_objects(&mut self, namer: &Namer, domain: &mut Domain, [old, new]: [&Snapshot; 2], has_outputs: bool) {
        for (symbol, (object, _)) in old.iter().chain(new.iter().filter(|(symbol, _)| !old.contains_key(symbol))) {
            if object.role == Role::Output && !has_outputs {
                continue;
            }
            let unwritten = domain.initial_contents(object, None);
            let both = [old, new].map(|snapshot| snapshot.get(symbol).map_or(&unwritten, |(_, contents)| contents));
            let is_paired = old.contains_key(symbol) && new.contains_key(symbol)
                || !domain.terms.name(*symbol).contains("variable");
            for (at, leaf) in Contents::addresses(both) {
                let [before, after] =
                    both.map(|contents| domain.read(object, contents, Term::constant(at, ADDRESS), leaf));
                let name = || namer.scalar(&domain.terms, *symbol, at, leaf);
                let is_added = object.role == Role::Output
                    && before.written == FALSE
                    && (is_built_in(at) || !old.contains_key(symbol));
                if is_added || !is_paired {
                    self.doubt.get_or_insert_with(|| format!("only one side writes {}", name().0));
                } else {
                    self.of_scalars([before.value, after.value], leaf, name);
                }
            }
        }
    }

    fn of_events(&mut self, namer: &Namer, domain: &mut Domain, runs: [&Finished; 2]) {
        let events = runs.map(|run| Vec::from_iter(run.records.iter().flat_map(|record| &record.events)));
        self.of_events_in_order(namer, domain, events.clone());
        if self.differences.is_empty() {
            return;
        }
        let settled = SIDES.map(|side| texels::settled(namer.pairing.module(side), &events[side as usize]));
        let mut lasting = Findings::default();
        lasting.of_events_in_order(namer, domain, settled.each_ref().map(Vec::from_iter));
        if lasting.differences.is_empty() {
            self.differences.clear();
            self.doubt = Some("other image writes leave the same texels".to_owned());
        }
    }

    fn of_events_in_order(&mut self, namer: &Namer, domain: &mut Domain, [old, new]: [Vec<&Event>; 2]) {
        let name = |domain: &Domain, event: &Event| {
            domain.terms.name(event.signature).split(' ').next().unwrap_or_default().to_owned()
        };
        let alike = old.iter().zip(&new).take_while(|(old, new)| old.signature == new.signature).count();
        if let Some(first) = old.get(alike).or(new.get(alike)) {
            let count =
                |events: &[&Event], like: &Event| events.iter().filter(|it| it.signature == like.signature).count();
            let kinds = [&old, &new].map(|events| BTreeSet::from_iter(events.iter().map(|event| event.signature)));
            // With another kind of event on each side, one may well stand for the other.
            let is_replaced = !kinds[0].is_subset(&kinds[1]) && !kinds[1].is_subset(&kinds[0]);
            let counts = [count(&old, first), count(&new, first)];
            if first.kind == EventKind::Visible && !is_replaced && counts[0] != counts[1] {
                let times = |count: usize| if count == 1 { "once".to_owned() } else { format!("{count} times") };
                self.differences.push((
                    Strength::Certain,
                    format!("{} ran {} and runs {}", name(domain, first), times(counts[0]), times(counts[1])),
                ));
            } else {
                self.doubt = Some(format!("{} is not modelled in full", name(domain, first)));
            }
            return;
        }
        for (before, after) in old.into_iter().zip(new) {
            let mut inner = Findings::default();
            for (index, (&(old, leaf), &(new, _))) in before.operands.iter().zip(&after.operands).enumerate() {
                let line = namer.line(Side::New, after.position);
                inner.of_scalars([old, new], leaf, || {
                    (format!("scalar {index} of {} at line {line}", name(domain, after)), leaf)
                });
            }
            inner.of_objects(namer, domain, [&before.snapshot, &after.snapshot], true);
            if before.kind != EventKind::Visible && !inner.differences.is_empty() {
                inner.doubt = Some(format!("{} has other operands", name(domain, before)));
                inner.differences.clear();
            }
            self.differences.extend(inner.differences.into_iter().take(2usize.saturating_sub(self.differences.len())));
            (self.doubt, self.is_unsure) = (self.doubt.take().or(inner.doubt), self.is_unsure || inner.is_unsure);
        }
    }
}
