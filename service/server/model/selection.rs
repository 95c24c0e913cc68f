//! Which edits a decision covers.

use super::{Error, Result, names};
use crate::tool::report::Count;
use crate::wire::{ChangeId, DecisionId, DecisionKind, NewDecision, Run, State};
use std::collections::HashSet;

/// One edit of a change that a decision touches. A change without edits counts as having one.
pub struct Target {
    pub change_id: ChangeId,
    pub path: String,
    pub pattern: Option<String>,
    pub variant: Option<String>,
    pub title: Option<String>,
    pub state: State,
    pub decision_id: Option<DecisionId>,
}

/// What a decision covers in one change.
#[derive(serde::Serialize)]
pub struct Covered<'a> {
    pub change_id: ChangeId,
    pub whole: bool,
    pub variants: Vec<&'a str>,
}

impl<'a> Covered<'a> {
    /// `covered` are some of `edits`, which are all those of one change.
    pub fn of(edits: &[Target], covered: &[&'a Target]) -> Option<Covered<'a>> {
        let variants = covered.iter().filter_map(|target| target.variant.as_deref()).collect();
        Some(Covered { change_id: covered.first()?.change_id, whole: covered.len() == edits.len(), variants })
    }
}

pub fn check(request: &NewDecision, run: &Run) -> Result<()> {
    names::check_comment(&request.comment)?;
    names::check_line("the key", request.key.as_deref())?;
    if request.kind == DecisionKind::Undo {
        return Err(Error::invalid("invalid_request", "the kind must be approve or reject; an undo has its own route"));
    }
    let given = [request.all, !request.paths.is_empty(), request.pattern.is_some(), request.variant.is_some()];
    if given.into_iter().filter(|&is_given| is_given).count() != 1 {
        return Err(Error::invalid("invalid_request", "give exactly one of all, paths, pattern and variant"));
    }
    if request.as_seen && request.seen.is_none()
        || request.overrule && !(request.as_seen && request.kind == DecisionKind::Approve)
    {
        return Err(Error::invalid(
            "invalid_request",
            "as_seen needs seen, and overrule is for an approval with as_seen",
        ));
    }
    require_processed(run)
}

pub fn require_processed(run: &Run) -> Result<()> {
    match run.status.is_processed() {
        true => Ok(()),
        false => Err(Error::conflict("run_not_ready", format!("the run is still {}; wait for its diffs", run.status))),
    }
}

/// A decision on files or on the run selects all of a change's edits.
pub fn is_selected(target: &Target, request: &NewDecision) -> bool {
    match (&request.pattern, &request.variant) {
        (None, None) => true,
        (Some(_), _) => target.pattern == request.pattern,
        (None, Some(_)) => target.variant == request.variant,
    }
}

/// What a selection is, in words. It fails if the selection names something that the run does not have.
pub fn subject(request: &NewDecision, targets: &[Target]) -> Result<String> {
    let found: HashSet<&str> = targets.iter().map(|target| target.path.as_str()).collect();
    if let Some(path) = request.paths.iter().find(|path| !found.contains(path.as_str())) {
        return Err(Error::invalid("unknown_path", format!("the run has no change at {path:?}")));
    }
    let title = || {
        let title =
            targets.iter().find(|target| is_selected(target, request)).and_then(|target| target.title.as_deref());
        title.ok_or_else(|| Error::invalid("unknown_pattern", "the run has no such pattern or variant"))
    };
    Ok(match (&request.paths[..], &request.pattern, &request.variant) {
        ([path], ..) => path.clone(),
        ([path, rest @ ..], ..) => format!("{path} and {} more", rest.len()),
        (_, Some(pattern), _) => format!("pattern {pattern}: {}", title()?),
        (_, _, Some(variant)) => format!("variant {variant}: {}", title()?),
        _ if request.overrule => "all that was rejected".to_owned(),
        _ if request.only_pending => "all that was pending".to_owned(),
        _ => "the whole run".to_owned(),
    })
}

/// What the decision covers in each change, and in how many it must leave a newer, contrary decision alone. The
/// targets of one change come together.
pub fn cover<'a>(targets: &'a [Target], request: &NewDecision) -> (Vec<Covered<'a>>, u64) {
    let contrary = if request.kind == DecisionKind::Approve { State::Rejected } else { State::Approved };
    let is_unseen =
        |target: &Target| target.state == contrary && request.seen.is_some_and(|seen| target.decision_id > Some(seen));
    let is_open = |target: &Target| !request.only_pending || matches!(target.state, State::Pending | State::NoReview);
    let (mut items, mut skipped) = (Vec::new(), 0);
    for edits in targets.chunk_by(|a, b| a.change_id == b.change_id) {
        let selected = || edits.iter().filter(|target| is_selected(target, request));
        let covered: Vec<&Target> = selected().filter(|target| !is_unseen(target) && is_open(target)).collect();
        skipped += u64::from(selected().any(is_unseen));
        items.extend(Covered::of(edits, &covered));
    }
    (items, skipped)
}

/// Takes the newly invalid files out of an approval if it is to leave them, and says what its author should know.
pub fn mind_invalid(
    items: &mut Vec<Covered>,
    invalid: &HashSet<ChangeId>,
    leaves_them: bool,
    is_validating: bool,
) -> Option<String> {
    let count = items.iter().filter(|item| invalid.contains(&item.change_id)).count();
    items.retain(|item| !(leaves_them && invalid.contains(&item.change_id)));
    match (count, leaves_them) {
        (1.., true) => {
            Some(format!("this leaves out {}; each needs an approval of its own", count.of("newly invalid file")))
        }
        (1.., false) => Some(format!("this approves {}", count.of("newly invalid file"))),
        (0, false) if is_validating => {
            Some("validation is still running, so this may approve newly invalid files".to_owned())
        }
        (0, _) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_decision_covers_what_it_selects_and_its_author_could_see() {
        let target = |pattern: &str, state, decision: Option<i64>| Target {
            change_id: ChangeId(1),
            path: "a".to_owned(),
            pattern: Some(pattern.to_owned()),
            variant: Some(format!("{pattern}1")),
            title: None,
            state,
            decision_id: decision.map(DecisionId),
        };
        let targets = [target("p", State::Pending, None), target("q", State::Rejected, Some(5))];
        let cases = [
            (json!({"all": true}), "whole p1 q1", 0),
            (json!({"pattern": "p"}), "part p1", 0),
            (json!({"variant": "q1"}), "part q1", 0),
            (json!({"all": true, "only_pending": true}), "part p1", 0),
            (json!({"all": true, "seen": 4}), "part p1", 1),
            (json!({"all": true, "seen": 5}), "whole p1 q1", 0),
            (json!({"pattern": "q", "seen": 4}), "", 1),
        ];
        for (mut request, expected, expected_skipped) in cases {
            request["kind"] = "approve".into();
            let (items, skipped) = cover(&targets, &serde_json::from_value(request.clone()).unwrap());
            let describe =
                |item: &Covered| format!("{} {}", if item.whole { "whole" } else { "part" }, item.variants.join(" "));
            assert_eq!(
                (String::from_iter(items.iter().map(describe)).as_str(), skipped),
                (expected, expected_skipped),
                "{request}"
            );
        }
    }
}
