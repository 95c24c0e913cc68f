//! Which edits a decision covers.

use super::{Error, Result, names};
use crate::tool::report::Count;
use crate::wire::{ChangeId, DecisionId, DecisionKind, NewDecision, Run, State};
use std::collections::{HashMap, HashSet};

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
    /// Whether it is not to apply if the change proves suspect, here or in a later run.
    pub except_invalid: bool,
}

impl<'a> Covered<'a> {
    /// `covered` are some of `edits`, which are all those of one change.
    pub fn of(edits: &[Target], covered: &[&'a Target]) -> Option<Covered<'a>> {
        let variants = covered.iter().filter_map(|target| target.variant.as_deref()).collect();
        let (change_id, whole) = (covered.first()?.change_id, covered.len() == edits.len());
        Some(Covered { change_id, whole, variants, except_invalid: false })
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

/// Why a change needs an approval of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Suspicion {
    NewlyInvalid,
    ValidatorFailed,
}

/// Keeps an approval off the suspect files that its author has neither named nor asked to cover, and says what they
/// should know.
pub fn mind_suspects(
    items: &mut Vec<Covered>,
    request: &NewDecision,
    suspects: &HashMap<ChangeId, Suspicion>,
    may_cover_in_bulk: bool,
) -> Option<String> {
    let is_asked_to_cover = request.except_invalid == Some(false) && may_cover_in_bulk;
    for item in items.iter_mut() {
        let is_named_as_suspect = !request.paths.is_empty() && suspects.contains_key(&item.change_id);
        item.except_invalid = !is_asked_to_cover && !is_named_as_suspect;
    }
    let count = |suspicion| items.iter().filter(|item| suspects.get(&item.change_id) == Some(&suspicion)).count();
    let counts =
        [(count(Suspicion::NewlyInvalid), "newly invalid file"), (count(Suspicion::ValidatorFailed), "held file")];
    let files = Vec::from_iter(counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| count.of(noun)));
    match () {
        () if files.is_empty() || !request.paths.is_empty() => None,
        () if is_asked_to_cover => Some(format!("this approves {}", files.join(" and "))),
        () => {
            // A held file is approved as soon as it proves valid.
            items.retain(|item| suspects.get(&item.change_id) != Some(&Suspicion::NewlyInvalid));
            Some(format!("this leaves out {}; each needs an approval of its own", files.join(" and ")))
        }
    }
}
