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
    if request.as_seen && request.seen.is_none() {
        return Err(Error::invalid("invalid_request", "as_seen needs seen"));
    }
    if request.overrule && request.kind != DecisionKind::Approve {
        return Err(Error::invalid("invalid_request", "overrule is for an approval"));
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
        _ if request.only_overrules() => "all that was rejected".to_owned(),
        _ if request.only_pending => "all that was pending".to_owned(),
        _ => "the whole run".to_owned(),
    })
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
