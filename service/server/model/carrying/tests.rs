//! Carrying over, by table and against a small model of one file's history.

use super::*;
use DecisionKind::{Approve, Reject};

const MAIN: &str = "main";

/// One file's history in a suite. Every run has the same change to it, unless it is a revert.
#[derive(Default)]
struct History {
    stored_baseline: bool,
    /// Each run with the state of the change in it, if it has the change.
    runs: Vec<(Destination, Option<State>)>,
    precedents: Vec<Precedent>,
    last_revert: Option<RunId>,
}

impl History {
    fn destination(&self, line: Line) -> Destination {
        let id = RunId(self.runs.len() as i64 + 1);
        Destination {
            id,
            on_baseline_branch: line == Line::Branch(MAIN.to_owned()),
            line,
            merge_queue: false,
            commit: Some(format!("commit {id}")),
            engine_version: "2".to_owned(),
            stored_baseline: self.stored_baseline,
            previous_on_branch: self
                .runs
                .iter()
                .map(|(run, _)| run)
                .rfind(|run| run.on_baseline_branch)
                .map(|run| run.id),
        }
    }

    fn revert_on_main(&mut self) {
        let run = self.destination(Line::Branch(MAIN.to_owned()));
        self.last_revert = Some(run.id);
        self.runs.push((run, None));
    }

    fn push(&mut self, line: Line) -> State {
        self.arrive(self.destination(line))
    }

    fn land(&mut self) -> State {
        self.push(Line::Branch(MAIN.to_owned()))
    }

    fn arrive(&mut self, run: Destination) -> State {
        for seen in self.precedents.iter_mut().flat_map(|each| &mut each.sightings) {
            let (own, state) = &self.runs[seen.run.0 as usize - 1];
            let is_superseded = self.runs.iter().any(|(other, _)| other.line == own.line && other.id > own.id);
            (seen.state, seen.is_latest) = (state.unwrap(), matches!(own.line, Line::PullRequest(_)) && !is_superseded);
        }
        let precedents = self.precedents.clone();
        let arrival =
            Arrival { state: State::Pending, old_path: None, last_other_landing: self.last_revert, precedents };
        let items = carried(&run, &arrival);
        self.runs.push((run, Some(State::Pending)));
        let mut indices: Vec<usize> = items.iter().map(|item| item.0 as usize).collect();
        indices.sort_unstable();
        indices.into_iter().for_each(|index| self.apply_to_last_run(index));
        self.runs.last().unwrap().1.unwrap()
    }

    /// Decides on the last run.
    fn decide(&mut self, kind: DecisionKind) -> &mut Precedent {
        let (run, index) = (&self.runs.last().unwrap().0, self.precedents.len());
        self.precedents.push(Precedent {
            item: ItemId(index as i64),
            decision: DecisionId(index as i64),
            kind,
            is_undone: false,
            made_in: run.id,
            line: run.line.clone(),
            old_path: None,
            whole: true,
            engine_version: run.engine_version.clone(),
            sightings: Vec::new(),
        });
        self.apply_to_last_run(index);
        &mut self.precedents[index]
    }

    fn apply_to_last_run(&mut self, index: usize) {
        let ((run, state), precedent) = (self.runs.last_mut().unwrap(), &mut self.precedents[index]);
        *state = Some(if precedent.kind == Approve { State::Approved } else { State::Rejected });
        precedent.sightings.push(Sighting {
            change: ChangeId(run.id.0),
            state: State::Pending,
            run: run.id,
            commit: run.commit.clone(),
            on_baseline_branch: run.on_baseline_branch,
            is_latest: false,
        });
    }
}

fn decided_in(line: Line, kind: DecisionKind) -> History {
    let mut history = History::default();
    history.push(line);
    history.decide(kind);
    history
}

#[test]
fn a_decision_carries_along_its_own_line_only() {
    let branch = |name: &str| Line::Branch(name.to_owned());
    let cases = [
        (Line::PullRequest(1), Line::PullRequest(1), State::Approved),
        (Line::PullRequest(1), Line::PullRequest(2), State::Pending),
        (Line::PullRequest(1), branch("topic"), State::Pending),
        (Line::PullRequest(1), branch(MAIN), State::Approved),
        (branch("topic"), branch("topic"), State::Approved),
        (branch("topic"), branch(MAIN), State::Pending),
        (branch(MAIN), Line::PullRequest(1), State::Pending),
        (Line::Unnamed, Line::Unnamed, State::Pending),
    ];
    for (from, to, expected) in cases {
        assert_eq!(decided_in(from.clone(), Approve).push(to.clone()), expected, "{from:?} to {to:?}");
    }
}

#[test]
fn a_rejection_in_any_pull_request_wins_on_the_baseline_branch() {
    let mut history = decided_in(Line::PullRequest(1), Reject);
    history.push(Line::PullRequest(2));
    history.decide(Approve);
    assert_eq!(history.land(), State::Rejected);
}

#[test]
fn a_queue_takes_the_newest_decision_of_any_pull_request_without_using_it_up() {
    let mut history = decided_in(Line::PullRequest(1), Reject);
    history.push(Line::PullRequest(2));
    history.decide(Approve);
    let entry = Destination { merge_queue: true, ..history.destination(Line::PullRequest(3)) };
    assert_eq!(history.arrive(entry), State::Approved);

    let mut history = decided_in(Line::PullRequest(1), Approve);
    let entry = |history: &History| Destination { merge_queue: true, ..history.destination(Line::Unnamed) };
    assert_eq!(history.arrive(entry(&history)), State::Approved);
    assert_eq!(history.land(), State::Approved);
    assert_eq!(history.arrive(entry(&history)), State::Approved);
    history.revert_on_main();
    assert_eq!(history.arrive(entry(&history)), State::Pending);
}

#[test]
fn a_second_run_of_the_landed_commit_takes_the_approval_too() {
    let mut history = decided_in(Line::PullRequest(1), Approve);
    assert_eq!(history.land(), State::Approved);
    let again =
        Destination { commit: history.runs[1].0.commit.clone(), ..history.destination(Line::Branch(MAIN.to_owned())) };
    assert_eq!(history.arrive(again), State::Approved);
    assert_eq!(history.land(), State::Pending);
}

#[test]
fn another_engine_takes_neither_a_rejected_edit_nor_the_approval_that_it_overruled() {
    let mut history = decided_in(Line::PullRequest(1), Approve);
    history.decide(Reject).whole = false;
    let upgraded = Destination { engine_version: "3".to_owned(), ..history.destination(Line::PullRequest(1)) };
    assert_eq!(history.arrive(upgraded), State::Pending);
}

/// Every history of these steps, with either kind of baseline: a landing passes only on an approval that no revert has
/// used up, and a fresh approval always gets its change in.
#[test]
fn every_short_history_lands_only_what_was_approved_since_it_last_went() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Step {
        ApproveInNewPullRequest,
        Land,
        LandAndApprove,
        Revert,
    }
    const STEPS: [Step; 4] = [Step::ApproveInNewPullRequest, Step::Land, Step::LandAndApprove, Step::Revert];
    for (stored_baseline, number) in
        [false, true].into_iter().flat_map(|stored| (0..4usize.pow(6)).map(move |number| (stored, number)))
    {
        let steps: Vec<Step> = (0..6).map(|turn| STEPS[number / 4usize.pow(turn) % 4]).collect();
        let mut history = History { stored_baseline, ..History::default() };
        // The model: approvals that no landing has used, and whether the change is on the branch with approval.
        let (mut unused, mut has_fresh_one, mut is_in) = (0, false, false);
        for (turn, &step) in (0..).zip(&steps) {
            match step {
                Step::ApproveInNewPullRequest => {
                    history.push(Line::PullRequest(turn));
                    history.decide(Approve);
                    (unused, has_fresh_one) = (unused + 1, true);
                }
                Step::Revert => {
                    history.revert_on_main();
                    is_in = false;
                }
                Step::Land | Step::LandAndApprove => {
                    let has_passed = history.land() == State::Approved;
                    assert!(!has_passed || is_in || unused > 0, "passed unapproved: {stored_baseline} {steps:?}");
                    assert!(has_passed || !has_fresh_one, "stalled: {stored_baseline} {steps:?}");
                    unused -= i32::from(has_passed && !is_in);
                    if step == Step::LandAndApprove {
                        history.decide(Approve);
                    }
                    (has_fresh_one, is_in) = (false, is_in || has_passed || step == Step::LandAndApprove);
                }
            }
        }
    }
}
