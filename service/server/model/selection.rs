//! Which edits a decision covers.

use super::{Error, Result, names};
use crate::common::report::Count;
use crate::common::report::behaviour::mostly_differs;
use crate::wire::{ChangeId, DecisionId, DecisionKind, NewDecision, Outcome, Run, State};
use std::collections::{HashMap, HashSet};

/// A change's edits of one variant. A change without edits counts as having one.
#[derive(Clone)]
pub struct Target {
    pub change_id: ChangeId,
    pub path: String,
    pub edit: Option<EditKey>,
    pub state: State,
    pub decision_id: Option<DecisionId>,
    pub facts: Facts,
}

#[derive(Clone)]
pub struct EditKey {
    pub family: String,
    pub pattern: String,
    pub variant: String,
    pub count: i64,
}

/// What is known of a change as a whole.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    pub suspicion: Option<Suspicion>,
    pub outcome: Option<Outcome>,
    pub awaits_proof: bool,
    /// Whether it behaves differently, and none of its rules accounts for that.
    pub is_exception: bool,
    /// Whether a proof covers all that has changed in it.
    pub is_wholly_proved: bool,
    pub is_same_optimised: bool,
    pub has_changed_source: bool,
}

/// Why a change needs an approval of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Suspicion {
    NewlyInvalid,
    ValidatorFailed,
}

/// What a decision covers in one change.
#[derive(serde::Serialize)]
pub struct Covered<'a> {
    pub change_id: ChangeId,
    pub whole: bool,
    pub variants: Vec<&'a str>,
    /// Whether it is not to apply if the change proves suspect, here or in a later run.
    pub except_invalid: bool,
    /// The same, if the change proves an exception to its rules.
    pub except_differing: bool,
    #[serde(skip)]
    pub facts: Facts,
}

impl<'a> Covered<'a> {
    /// `covered` are some of `edits`, which are all those of one change.
    pub fn of(edits: &[Target], covered: &[&'a Target]) -> Option<Covered<'a>> {
        let variants = covered.iter().filter_map(|target| target.variant()).collect();
        let (&&Target { change_id, facts, .. }, whole) = (covered.first()?, covered.len() == edits.len());
        Some(Covered { change_id, whole, variants, except_invalid: false, except_differing: false, facts })
    }

    pub fn applies_now(&self) -> bool {
        !(self.except_invalid && self.facts.suspicion.is_some() || self.except_differing && self.facts.is_exception)
    }
}

impl Target {
    pub fn variant(&self) -> Option<&str> {
        self.edit.as_ref().map(|edit| edit.variant.as_str())
    }
}

pub fn check(request: &NewDecision, run: &Run) -> Result<()> {
    names::check_comment(&request.comment)?;
    names::check_line("the key", request.key.as_deref())?;
    if request.kind == DecisionKind::Undo {
        return Err(Error::invalid("invalid_request", "the kind must be approve or reject; an undo has its own route"));
    }
    let by_rule = [&request.family, &request.pattern, &request.variant].map(Option::is_some);
    let others = [request.all, request.proved, !request.paths.is_empty(), !request.variants.is_empty()];
    if by_rule.into_iter().chain(others).filter(|&is_given| is_given).count() != 1 {
        let message = "give exactly one of all, proved, paths, family, pattern, variant and variants";
        return Err(Error::invalid("invalid_request", message));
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

/// A decision on files or on the run selects all of a change's edits. A family is named by its first pattern.
pub fn is_selected(target: &Target, request: &NewDecision) -> bool {
    match &target.edit {
        _ if request.proved => target.facts.is_wholly_proved,
        _ if !request.is_by_rule() => true,
        None => false,
        Some(EditKey { family, pattern, variant, .. }) => {
            let names = [(&request.family, family), (&request.pattern, pattern), (&request.variant, variant)];
            names.iter().any(|(given, own)| given.as_ref() == Some(own)) || request.variants.contains(variant)
        }
    }
}

/// What a selection is, in words. It fails if the selection names something that the run does not have. `title` is that of
/// the selected rule.
pub fn subject(request: &NewDecision, targets: &[Target], title: Option<&str>) -> Result<String> {
    let found: HashSet<&str> = targets.iter().map(|target| target.path.as_str()).collect();
    if let Some(path) = request.paths.iter().find(|path| !found.contains(path.as_str())) {
        return Err(Error::invalid("unknown_path", format!("the run has no change at {path:?}")));
    }
    let variants: HashSet<&str> = targets.iter().filter_map(Target::variant).collect();
    let title = title.filter(|_| request.variants.iter().all(|variant| variants.contains(variant.as_str())));
    let title = || title.ok_or_else(|| Error::invalid("unknown_pattern", "the run has no such pattern or variant"));
    Ok(match (&request.paths[..], request.family.as_ref().or(request.pattern.as_ref()), &request.variant) {
        ([path], ..) => path.clone(),
        ([path, rest @ ..], ..) => format!("{path} and {} more", rest.len()),
        (_, Some(pattern), _) => {
            let forms =
                targets.iter().filter(|target| is_selected(target, request)).filter_map(|target| target.edit.as_ref());
            let others = HashSet::<_>::from_iter(forms.map(|edit| &edit.pattern)).len().saturating_sub(1);
            let others = if others > 0 { format!(" and {}", others.of("other form")) } else { String::new() };
            format!("pattern {pattern}{others}: {}", title()?)
        }
        (_, _, Some(variant)) => format!("variant {variant}: {}", title()?),
        _ if request.is_by_rule() => format!("{} of: {}", request.variants.len().of("variant"), title()?),
        _ if request.proved => "all that was proved".to_owned(),
        _ if request.only_overrules() => "all that was rejected".to_owned(),
        _ if request.only_pending => "all that was pending".to_owned(),
        _ => "the whole run".to_owned(),
    })
}

/// Which files an approval of many leaves out. The counts on the pages' buttons come from it too.
#[derive(Clone, Copy)]
pub struct Caution {
    of_suspects: bool,
    of_exceptions: bool,
    is_by_rule: bool,
}

impl Caution {
    /// For an approval of a rule that these changes have.
    pub fn for_rule(changes: impl Iterator<Item = Facts>) -> Caution {
        let (differing, answered) = count_differing(changes);
        Caution {
            of_suspects: true,
            of_exceptions: differing == 0 || !mostly_differs(differing, answered),
            is_by_rule: true,
        }
    }

    pub const FOR_RUN: Caution = Caution { of_suspects: true, of_exceptions: false, is_by_rule: false };

    pub fn of(request: &NewDecision, targets: &[Target], may_cover_suspects: bool) -> Caution {
        let selected: HashMap<ChangeId, Facts> = targets
            .iter()
            .filter(|target| is_selected(target, request))
            .map(|target| (target.change_id, target.facts))
            .collect();
        let usual = if request.is_by_rule() { Caution::for_rule(selected.into_values()) } else { Caution::FOR_RUN };
        Caution { of_suspects: !(request.except_invalid == Some(false) && may_cover_suspects), ..usual }
    }

    pub fn leaves_out(self, facts: Facts) -> bool {
        self.of_suspects && facts.suspicion.is_some() || self.of_exceptions && facts.is_exception
    }

    /// Keeps an approval off the files that need one of their own, and says what its author should know.
    pub fn apply(self, items: &mut Vec<Covered>, request: &NewDecision) -> Option<String> {
        let is_by_path = !request.paths.is_empty();
        for item in items.iter_mut() {
            item.except_invalid = self.of_suspects && !(is_by_path && item.facts.suspicion.is_some());
            item.except_differing =
                self.of_exceptions && item.facts.is_exception || self.is_by_rule && item.facts.awaits_proof;
        }
        let count = |counts: fn(&Covered) -> bool, noun: &str| {
            Some(items.iter().filter(|item| counts(item)).count())
                .filter(|&count| count > 0)
                .map(|count| count.of(noun))
        };
        let invalid = count(|item| item.facts.suspicion == Some(Suspicion::NewlyInvalid), "newly invalid file");
        let held = count(|item| item.facts.suspicion == Some(Suspicion::ValidatorFailed), "held file");
        let differing = count(|item| item.except_differing && item.facts.is_exception, "file");
        let suspects = Vec::from_iter(invalid.into_iter().chain(held).filter(|_| !is_by_path));
        let (covered, mut left_out) = if self.of_suspects { (Vec::new(), suspects) } else { (suspects, Vec::new()) };
        left_out.extend(differing.map(|files| format!("{files} whose behaviour differs")));

        // A held file is approved as soon as it proves valid, and so is an exception if most files prove to differ.
        let is_proving = items.iter().any(|item| item.facts.awaits_proof);
        let may_apply_later = |item: &Covered| {
            item.facts.suspicion != Some(Suspicion::NewlyInvalid)
                && (is_proving || !(item.except_differing && item.facts.is_exception))
        };
        items.retain(|item| item.applies_now() || may_apply_later(item));
        let sentences = [
            (!covered.is_empty()).then(|| format!("this approves {}", covered.join(" and "))),
            (!left_out.is_empty())
                .then(|| format!("this leaves out {}; each needs an approval of its own", left_out.join(" and "))),
        ];
        sentences.into_iter().flatten().reduce(|first, second| format!("{first}, and {second}"))
    }
}

/// How many of the changes behave differently, and how many no longer wait for that answer.
pub fn count_differing(changes: impl Iterator<Item = Facts>) -> (u64, u64) {
    changes.fold((0, 0), |(differing, answered), facts| {
        (differing + u64::from(facts.outcome == Some(Outcome::Differs)), answered + u64::from(!facts.awaits_proof))
    })
}
