//! Optimistic concurrency: binds a decision to what its author saw, and finds where it conflicts with another.
//!
//! Decisions are only ever appended, so the ID of the newest one names a moment, and what a page offered at that moment
//! can be worked out again.

use super::selection::{Covered, Target, is_selected};
use crate::wire::{ChangeId, DecisionId, DecisionKind, NewDecision, State};
use std::collections::{HashMap, HashSet};

/// A decision that applies to a change, or did until it was undone.
pub struct Applied {
    pub id: DecisionId,
    pub kind: DecisionKind,
    pub undone_by: Option<DecisionId>,
    /// Whether the same author made it on the very same subject as the decision at hand.
    pub is_own_on_same_subject: bool,
    /// The variants that it covers, unless it covers the whole change.
    pub variants: Option<HashSet<String>>,
}

impl Applied {
    fn covers(&self, target: &Target) -> bool {
        self.variants.as_ref().is_none_or(|variants| target.variant().is_some_and(|variant| variants.contains(variant)))
    }
}

/// What is known of the changes that a decision touches, beyond their states.
#[derive(Default)]
pub struct Record {
    pub applied: HashMap<ChangeId, Vec<Applied>>,
    /// The changes to which decisions have only now carried over, whatever their age, so that no page has shown them.
    pub just_carried: HashSet<ChangeId>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Resolution {
    Covered,
    NotOffered,
    /// A contrary decision stands, and its author is to be told.
    Conflict,
}

fn resolution(target: &Target, request: &NewDecision, record: &Record) -> Resolution {
    let seen = request.seen.unwrap_or(DecisionId(i64::MAX));
    let applied = || record.applied.get(&target.change_id).into_iter().flatten().filter(|each| each.covers(target));
    let stood = |each: &&Applied| each.id <= seen && each.undone_by.is_none_or(|undo| undo > seen);
    let then = applied().filter(stood).max_by_key(|each| each.id);
    let was_rejected = then.is_some_and(|each| each.kind == DecisionKind::Reject);
    let is_as_it_was = then.map(|each| each.id) == target.decision_id;
    let is_unseen = request.seen.is_some() && record.just_carried.contains(&target.change_id);
    let standing = |kind| applied().filter(move |each| each.kind == kind && each.undone_by.is_none());
    // An approval that joined an overruling one would outlast its undo.
    let is_overruled = || standing(DecisionKind::Reject).next().is_some();
    let is_change_of_mind = || {
        let last_approval = standing(DecisionKind::Approve).map(|each| each.id).max();
        let mut in_force = standing(DecisionKind::Reject).filter(|each| Some(each.id) > last_approval);
        !request.as_seen && in_force.all(|each| each.is_own_on_same_subject)
    };
    let may_end_rejection = || (request.overrule || is_change_of_mind()) && is_as_it_was && !is_unseen;
    match (request.kind, target.state) {
        (_, State::NoReview) if request.only_pending => Resolution::NotOffered,
        _ if request.only_overrules() && !was_rejected => Resolution::NotOffered,
        _ if request.only_pending && then.is_some() && !is_unseen && !(request.overrule && was_rejected) => {
            Resolution::NotOffered
        }
        (DecisionKind::Approve, State::Rejected) if may_end_rejection() => Resolution::Covered,
        (DecisionKind::Approve, State::Rejected) => Resolution::Conflict,
        (DecisionKind::Approve, _) if !request.overrule && is_overruled() => Resolution::NotOffered,
        (DecisionKind::Reject, State::Approved) if !is_as_it_was => Resolution::Conflict,
        _ => Resolution::Covered,
    }
}

/// What the decision covers in each change, and in how many a contrary one stands. The targets of one change come
/// together.
pub fn cover<'a>(targets: &'a [Target], request: &NewDecision, record: &Record) -> (Vec<Covered<'a>>, u64) {
    let (mut items, mut held) = (Vec::new(), 0);
    for edits in targets.chunk_by(|a, b| a.change_id == b.change_id) {
        let selected = edits.iter().filter(|target| is_selected(target, request));
        let resolutions: Vec<(&Target, Resolution)> =
            selected.map(|target| (target, resolution(target, request, record))).collect();
        held += u64::from(resolutions.iter().any(|&(_, resolution)| resolution == Resolution::Conflict));
        let covered: Vec<&Target> = resolutions
            .iter()
            .filter(|&&(_, resolution)| resolution == Resolution::Covered)
            .map(|&(target, _)| target)
            .collect();
        items.extend(Covered::of(edits, &covered));
    }
    (items, held)
}

/// The same for a decision that was undone and is made again. It leaves what has been decided otherwise since.
pub fn cover_again<'a>(
    targets: &'a [Target],
    original: DecisionId,
    kind: DecisionKind,
    record: &Record,
) -> (Vec<Covered<'a>>, u64) {
    let (mut items, mut held) = (Vec::new(), 0);
    let contrary = if kind == DecisionKind::Approve { State::Rejected } else { State::Approved };
    for edits in targets.chunk_by(|a, b| a.change_id == b.change_id) {
        let mut applied = record.applied.get(&edits[0].change_id).into_iter().flatten();
        let Some(applied) = applied.find(|applied| applied.id == original) else { continue };
        let (left, covered): (Vec<&Target>, Vec<&Target>) = (edits.iter().filter(|target| applied.covers(target)))
            .partition(|target| target.state == contrary && target.decision_id > Some(original));
        held += u64::from(!left.is_empty());
        // Evidence that is yet to come keeps an approval off a file, as it did the first time.
        let is_approval = kind == DecisionKind::Approve;
        items.extend(Covered::of(edits, &covered).map(|item| Covered {
            except_invalid: is_approval && item.facts.suspicion.is_none(),
            except_differing: is_approval && item.facts.awaits_proof,
            ..item
        }));
    }
    (items, held)
}

#[cfg(test)]
mod tests {
    use super::*;
    use Resolution::{Conflict, Covered, NotOffered};

    /// `history` has a letter for each decision on one edit: approve, reject, reject the same subject `o`neself, or undo
    /// the one before. `|` is when the page was loaded, if the decision comes from one.
    fn resolution_after(history: &str, button: &str) -> Resolution {
        let (mut applied, seen) = (Vec::<Applied>::new(), history.find('|'));
        for (id, letter) in (0..).map(DecisionId).zip(history.chars()) {
            let made =
                |kind| Applied { id, kind, undone_by: None, variants: None, is_own_on_same_subject: letter == 'o' };
            match letter {
                'a' => applied.push(made(DecisionKind::Approve)),
                'r' | 'o' => applied.push(made(DecisionKind::Reject)),
                'u' => applied.last_mut().unwrap().undone_by = Some(id),
                _ => {}
            }
        }
        let newest = applied.iter().rfind(|each| each.undone_by.is_none());
        let state = newest.map_or(State::Pending, |each| {
            if each.kind == DecisionKind::Approve { State::Approved } else { State::Rejected }
        });
        let (change_id, decision_id) = (ChangeId(1), newest.map(|each| each.id));
        let target =
            Target { change_id, path: String::new(), edit: None, state, decision_id, facts: Default::default() };
        let kind = if button.starts_with("reject") { "reject" } else { "approve" };
        let request = serde_json::json!({"kind": kind, "only_pending": button.ends_with("the rest"), "overrule": button == "overrule",
            "seen": seen, "as_seen": seen.is_some()});
        let record = Record { applied: [(change_id, applied)].into(), ..Record::default() };
        resolution(&target, &serde_json::from_value(request).unwrap(), &record)
    }

    #[test]
    fn a_button_decides_what_it_offered_and_only_overruling_ends_a_rejection() {
        for (history, button, expected) in [
            ("|", "approve", Covered),
            ("|r", "reject the rest", Covered),
            ("|a", "approve the rest", Covered),
            ("|r", "approve the rest", Conflict),
            ("|a", "reject the rest", Conflict),
            ("a|", "reject", Covered),
            ("r|", "approve", Conflict),
            ("r|", "approve the rest", NotOffered),
            ("r|u", "approve the rest", NotOffered),
            ("ra|u", "approve", Conflict),
            ("ra|", "approve", NotOffered),
            ("r|", "overrule", Covered),
            ("r|r", "overrule", Conflict),
            ("|r", "overrule", NotOffered),
            ("|", "overrule", NotOffered),
            ("o|", "approve", Conflict),
            ("r", "approve", Conflict),
            ("o", "approve", Covered),
            ("ro", "approve", Conflict),
            ("rao", "approve", Covered),
            ("ra", "approve", NotOffered),
            ("a", "reject", Covered),
            ("r", "overrule", Covered),
            ("", "overrule", Covered),
        ] {
            assert_eq!(resolution_after(history, button), expected, "{button} after {history}");
        }
    }
}
