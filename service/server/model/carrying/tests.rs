//! Carrying over, by table and against a small model of one file's history.

use super::landings::Neighbour;
use super::*;
use DecisionKind::{Approve, Reject};

const MAIN: &str = "main";

/// One file's history in a suite. Every run has the same change to it, unless it is a revert.
#[derive(Default)]
struct History {
    /// Each run with the state of the change in it, if it has the change.
    runs: Vec<(Destination, Option<State>)>,
    precedents: Vec<Precedent>,
}

fn new_file() -> ContentHash {
    ContentHash::claimed("new")
}

impl History {
    fn destination(&self, line: Line) -> Destination {
        let id = RunId(self.runs.len() as i64 + 1);
        Destination {
            id,
            on_baseline_branch: line == Line::Branch(MAIN.to_owned()),
            line,
            place: id.0,
            is_discarded: false,
            merge_queue: false,
            commit: Some(format!("commit {id}")),
            engine_version: "2".to_owned(),
            follows_a_run: true,
            contained: Vec::new(),
        }
    }

    fn on_main(&self) -> Destination {
        self.destination(Line::Branch(MAIN.to_owned()))
    }

    fn in_queue(&self, number: i64) -> Destination {
        Destination { merge_queue: true, place: Place::MAX, ..self.destination(Line::PullRequest(number)) }
    }

    fn revert_on_main(&mut self) {
        self.runs.push((self.on_main(), None));
    }

    fn push(&mut self, line: Line) -> State {
        self.arrive(self.destination(line))
    }

    fn land(&mut self) -> State {
        self.arrive(self.on_main())
    }

    fn arrive(&mut self, run: Destination) -> State {
        let mut precedents = self.precedents.clone();
        for precedent in &mut precedents {
            precedent.sightings.retain_mut(|seen| {
                let (own, state) = &self.runs[seen.run.0 as usize - 1];
                (seen.state, seen.is_discarded) = (state.unwrap(), own.is_discarded);
                let is_replaced = self.runs.iter().any(|(other, _)| other.line == own.line && other.id > own.id);
                own.on_baseline_branch || seen.pull_request.is_some() && !own.merge_queue && !is_replaced
            });
        }
        let neighbour = |(run, state): &(Destination, Option<State>)| {
            let outputs = state.map(|_| ("a".to_owned(), new_file())).into_iter().collect();
            Neighbour { place: run.place, partial: false, outputs }
        };
        let on_main = self.runs.iter().filter(|(run, _)| run.on_baseline_branch && !run.is_discarded);
        let around = Surroundings { runs: on_main.map(neighbour).collect(), known: 0..=Place::MAX };
        let arrival = Arrival {
            state: State::Pending,
            path: "a".to_owned(),
            old_path: None,
            new_hash: Some(new_file()),
            precedents,
        };
        let mut items = carried(&run, &arrival, &around).added;
        self.runs.push((run, Some(State::Pending)));
        items.sort_unstable();
        items.into_iter().for_each(|item| self.apply_to_last_run(item.0 as usize));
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
            is_applied: false,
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
            new_hash: Some(new_file()),
            run: run.id,
            commit: run.commit.clone(),
            place: run.place,
            is_discarded: false,
            pull_request: if let Line::PullRequest(number) = run.line { Some(number) } else { None },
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
fn the_pull_request_that_is_known_to_have_brought_a_change_decides_and_otherwise_a_rejection_wins() {
    let cases: [(&[i64], State); 4] =
        [(&[], State::Rejected), (&[1], State::Rejected), (&[2], State::Approved), (&[1, 2], State::Rejected)];
    for ((contained, expected), is_queued) in cases.into_iter().flat_map(|case| [(case, false), (case, true)]) {
        let mut history = decided_in(Line::PullRequest(1), Reject);
        history.push(Line::PullRequest(2));
        history.decide(Approve);
        let run = if is_queued { history.in_queue(3) } else { history.on_main() };
        assert_eq!(history.arrive(Destination { contained: contained.to_vec(), ..run }), expected, "{contained:?}");
    }
}

#[test]
fn no_other_pull_requests_approval_ends_a_rejection_in_ones_own() {
    let mut history = decided_in(Line::PullRequest(1), Reject);
    history.push(Line::PullRequest(2));
    history.decide(Approve);
    assert_eq!(history.arrive(Destination { contained: vec![2], ..history.in_queue(1) }), State::Rejected);
    let stacked = Destination { contained: vec![2], ..history.destination(Line::PullRequest(1)) };
    assert_eq!(history.arrive(stacked), State::Rejected);
}

#[test]
fn a_queue_takes_an_approval_without_using_it_up() {
    let mut history = decided_in(Line::PullRequest(1), Approve);
    assert_eq!(history.arrive(history.in_queue(2)), State::Approved);
    assert_eq!(history.land(), State::Approved);
    assert_eq!(history.arrive(history.in_queue(3)), State::Approved);
    history.revert_on_main();
    assert_eq!(history.arrive(history.in_queue(4)), State::Pending);
}

#[test]
fn an_approval_serves_the_runs_of_one_landing() {
    let landed = || {
        let mut history = decided_in(Line::PullRequest(1), Approve);
        assert_eq!(history.land(), State::Approved);
        history
    };
    assert_eq!(landed().land(), State::Approved);

    let mut unwatched = landed();
    let again = Destination { follows_a_run: false, place: 2, ..unwatched.on_main() };
    assert_eq!(unwatched.arrive(again), State::Approved);
    assert_eq!(unwatched.arrive(Destination { follows_a_run: false, ..unwatched.on_main() }), State::Pending);

    let mut reset = landed();
    reset.runs[1].0.is_discarded = true;
    assert_eq!(reset.land(), State::Pending);
}

#[test]
fn another_engine_takes_neither_a_rejected_edit_nor_the_approval_that_it_overruled() {
    let mut history = decided_in(Line::PullRequest(1), Approve);
    history.decide(Reject).whole = false;
    let upgraded = Destination { engine_version: "3".to_owned(), ..history.destination(Line::PullRequest(1)) };
    assert_eq!(history.arrive(upgraded), State::Pending);
}

/// Every history of these steps: a landing passes only on an approval that no revert has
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
    for number in 0..4usize.pow(6) {
        let steps: Vec<Step> = (0..6).map(|turn| STEPS[number / 4usize.pow(turn) % 4]).collect();
        let mut history = History::default();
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
                    assert!(!has_passed || is_in || unused > 0, "passed unapproved: {steps:?}");
                    assert!(has_passed || !has_fresh_one, "stalled: {steps:?}");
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
