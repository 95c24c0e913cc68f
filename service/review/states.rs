//! The state of each edit and change, given the decisions that apply to it.

use crate::server::Result;
use crate::store::coverage::{self, Outcome, Standing};
use crate::store::runs;
use crate::wire::{DecisionKind, State};
use sqlx::PgConnection;
use std::collections::HashMap;

/// Works out the states of these changes again, and the status of their runs and of `run_id`.
pub async fn refresh(db: &mut PgConnection, change_ids: &[i64], run_id: i64) -> Result<()> {
    let mut standing: HashMap<i64, Vec<Standing>> = HashMap::new();
    for decision in coverage::standing(db, change_ids).await? {
        standing.entry(decision.change_id).or_default().push(decision);
    }
    let changes = coverage::variants(db, change_ids).await?;
    let (mut outcomes, mut run_ids) = (Vec::new(), vec![run_id]);
    for (change_id, run_id, needs_review, variants) in &changes {
        outcomes.extend(resolve(
            *change_id,
            *needs_review,
            variants,
            standing.get(change_id).map_or(&[], Vec::as_slice),
        ));
        run_ids.push(*run_id);
    }
    run_ids.sort_unstable();
    run_ids.dedup();
    coverage::set_states(db, &outcomes).await?;
    runs::recount(db, &run_ids).await
}

/// The newest decision on an edit wins. A change is rejected if any of its edits is, and approved only if all are.
fn resolve<'a>(change_id: i64, needs_review: bool, variants: &'a [String], standing: &[Standing]) -> Vec<Outcome<'a>> {
    let outcome = |variant: Option<&'a str>| {
        let covers = |decision: &&Standing| {
            decision.whole || decision.variants.iter().any(|covered| Some(covered.as_str()) == variant)
        };
        let newest = standing.iter().filter(covers).max_by_key(|decision| decision.decision_id);
        let state = match newest.map(|decision| decision.kind) {
            Some(DecisionKind::Approve) => State::Approved,
            Some(_) => State::Rejected,
            None if needs_review => State::Pending,
            None => State::NoReview,
        };
        Outcome { change_id, variant, state, decision_id: newest.map(|decision| decision.decision_id) }
    };
    let mut outcomes: Vec<Outcome> = variants.iter().map(|variant| outcome(Some(variant))).collect();
    let weight = |state| {
        [State::Approved, State::NoReview, State::Pending, State::Rejected].iter().position(|&other| other == state)
    };
    let decisive = outcomes.iter().max_by_key(|edit| (weight(edit.state), edit.decision_id));
    outcomes.push(decisive.map_or_else(|| outcome(None), |edit| Outcome { variant: None, ..*edit }));
    outcomes
}

#[cfg(test)]
mod tests {
    use super::*;
    use DecisionKind::{Approve, Reject};

    /// The state of a change with the edits `a` and `b`, after decisions that each cover some of them, or all.
    fn state_after(decisions: &[(DecisionKind, &str)]) -> State {
        let standing = |(decision_id, &(kind, covered)): (i64, &(DecisionKind, &str))| Standing {
            change_id: 1,
            decision_id,
            kind,
            whole: covered == "all",
            variants: vec![covered.to_owned()],
        };
        let standing: Vec<Standing> = (1..).zip(decisions).map(standing).collect();
        resolve(1, true, &["a".to_owned(), "b".to_owned()], &standing).pop().unwrap().state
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
}
