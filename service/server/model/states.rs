//! The state of each edit, change and run, given the decisions that apply.

use crate::wire::{ChangeId, DecisionId, DecisionKind, State, Status};
use std::collections::HashMap;

/// A decision that applies to a change and has not been undone.
#[derive(Clone, Debug)]
pub struct Standing {
    pub change_id: ChangeId,
    pub decision_id: DecisionId,
    pub kind: DecisionKind,
    /// Whether it covers the whole change, or only the edits of `variants`.
    pub whole: bool,
    pub variants: Vec<String>,
}

/// The state of a change, or of its edits of one variant, and the decision that it rests on.
#[derive(Clone, Copy, serde::Serialize)]
pub struct Outcome<'a> {
    pub change_id: ChangeId,
    pub variant: Option<&'a str>,
    pub state: State,
    pub decision_id: Option<DecisionId>,
}

/// The outcome of each variant, and last that of the change.
///
/// The newest decision on an edit wins. A change is rejected if any of its edits is, and approved only if all are.
pub fn resolve<'a>(
    change_id: ChangeId,
    needs_review: bool,
    variants: &'a [String],
    standing: &[Standing],
) -> Vec<Outcome<'a>> {
    let mut oldest_first: Vec<&Standing> = standing.iter().collect();
    oldest_first.sort_unstable_by_key(|decision| decision.decision_id);
    let newest_whole = oldest_first.iter().copied().rfind(|decision| decision.whole);
    let newest_on: HashMap<&str, &Standing> = (oldest_first.iter())
        .flat_map(|&decision| decision.variants.iter().map(move |variant| (variant.as_str(), decision)))
        .collect();
    let outcome = |variant: Option<&'a str>| {
        let on_variant = variant.and_then(|variant| newest_on.get(variant).copied());
        let newest = on_variant.into_iter().chain(newest_whole).max_by_key(|decision| decision.decision_id);
        let state = match newest.map(|decision| decision.kind) {
            Some(DecisionKind::Approve) => State::Approved,
            Some(_) => State::Rejected,
            None if needs_review => State::Pending,
            None => State::NoReview,
        };
        Outcome { change_id, variant, state, decision_id: newest.map(|decision| decision.decision_id) }
    };
    let mut outcomes: Vec<Outcome> = variants.iter().map(|variant| outcome(Some(variant))).collect();
    let gravest = outcomes.iter().max_by_key(|edit| (gravity(edit.state), edit.decision_id));
    outcomes.push(gravest.map_or_else(|| outcome(None), |edit| Outcome { variant: None, ..*edit }));
    outcomes
}

fn gravity(state: State) -> u8 {
    match state {
        State::Approved => 0,
        State::NoReview => 1,
        State::Pending => 2,
        State::Rejected => 3,
    }
}

/// How many of a run's changes are in each state.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub pending: i64,
    pub approved: i64,
    pub rejected: i64,
    /// Whether evidence is yet to come that could take an approval away.
    pub awaits_evidence: bool,
    /// The gravest state among the changes of other runs that its baseline takes for accepted, unless they all are.
    pub inherited: Option<State>,
}

/// The status of a run that has all its diffs. One rejection rejects it.
pub fn run_status(tally: Tally, has_error: bool) -> Status {
    match tally {
        _ if has_error => Status::Failed,
        Tally { rejected: 1.., .. } | Tally { inherited: Some(State::Rejected), .. } => Status::Rejected,
        Tally { pending: 1.., .. } | Tally { awaits_evidence: true, .. } | Tally { inherited: Some(_), .. } => {
            Status::Pending
        }
        _ => Status::Passed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use DecisionKind::{Approve, Reject};

    /// The state of a change with the edits `a` and `b`, after decisions that each cover one of them, or all.
    fn state_after(decisions: &[(DecisionKind, &str)]) -> State {
        let standing = |(id, &(kind, covered)): (i64, &(DecisionKind, &str))| Standing {
            change_id: ChangeId(1),
            decision_id: DecisionId(id),
            kind,
            whole: covered == "all",
            variants: vec![covered.to_owned()],
        };
        let mut standing: Vec<Standing> = (1..).zip(decisions).map(standing).collect();
        standing.reverse();
        resolve(ChangeId(1), true, &["a".to_owned(), "b".to_owned()], &standing).pop().unwrap().state
    }

    #[test]
    fn a_change_is_approved_only_when_all_its_edits_are() {
        assert_eq!(state_after(&[]), State::Pending);
        assert_eq!(state_after(&[(Approve, "a")]), State::Pending);
        assert_eq!(state_after(&[(Approve, "a"), (Approve, "b")]), State::Approved);
        assert_eq!(state_after(&[(Reject, "a")]), State::Rejected);
    }

    #[test]
    fn the_newest_decision_on_each_edit_wins() {
        assert_eq!(state_after(&[(Reject, "a"), (Approve, "all")]), State::Approved);
        assert_eq!(state_after(&[(Approve, "all"), (Reject, "b")]), State::Rejected);
        assert_eq!(state_after(&[(Reject, "all"), (Approve, "a")]), State::Rejected);
    }

    #[test]
    fn every_short_history_ends_as_if_its_decisions_were_played_in_turn() {
        let choices = [Approve, Reject].map(|kind| ["a", "b", "all"].map(|covered| (kind, covered))).concat();
        for number in 0..choices.len().pow(4) {
            let history: Vec<_> =
                (0..4).map(|turn| choices[number / choices.len().pow(turn) % choices.len()]).collect();
            let last_on =
                |edit| history.iter().rfind(|(_, covered)| [edit, "all"].contains(covered)).map(|last| last.0);
            let expected = match [last_on("a"), last_on("b")] {
                [Some(Approve), Some(Approve)] => State::Approved,
                edits if edits.contains(&Some(Reject)) => State::Rejected,
                _ => State::Pending,
            };
            assert_eq!(state_after(&history), expected, "{history:?}");
        }
    }

    #[test]
    fn a_run_passes_only_with_nothing_pending_rejected_or_failed() {
        let status = |pending, rejected, has_error| {
            run_status(Tally { pending, approved: 5, rejected, ..Tally::default() }, has_error)
        };
        assert_eq!(status(0, 0, false), Status::Passed);
        assert_eq!(status(1, 0, false), Status::Pending);
        assert_eq!(status(1, 1, false), Status::Rejected);
        assert_eq!(status(0, 0, true), Status::Failed);
    }
}
