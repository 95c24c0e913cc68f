//! A run's edits with their states and all that is known of their files, for deciding and for counting.

use super::Db;
use crate::server::model::Result;
use crate::server::model::selection::{EditKey, Facts, Suspicion, Target};
use crate::wire::{ChangeId, DecisionId, NewDecision, Outcome, RunId, State};
use sqlx::query;

/// Which changes to load.
#[derive(Default)]
pub struct Choice<'a> {
    /// Those that need review or are decided.
    pub to_review: bool,
    pub with_any_edit: bool,
    pub paths: &'a [String],
    pub family: Option<&'a str>,
    pub pattern: Option<&'a str>,
    pub variants: Vec<String>,
}

impl<'a> Choice<'a> {
    pub fn everything() -> Choice<'static> {
        Choice { to_review: true, with_any_edit: true, ..Choice::default() }
    }

    pub fn of(request: &'a NewDecision) -> Choice<'a> {
        Choice {
            to_review: request.all || request.proved,
            with_any_edit: false,
            paths: &request.paths,
            family: request.family.as_deref(),
            pattern: request.pattern.as_deref(),
            variants: request.variants.iter().chain(&request.variant).cloned().collect(),
        }
    }
}

/// All edits of the chosen changes, those of one change together.
pub async fn load(db: impl Db<'_>, run_id: RunId, choice: &Choice<'_>) -> Result<Vec<Target>> {
    // `offset 0` keeps it a lookup by change, whatever the statistics say.
    let rows = query!(
        r#"select c.id as "id!: ChangeId", c.path as "path!", e.pattern as "pattern?", e.variant as "variant?", e.count as "count?",
            (select family from patterns where (run_id, id) = (c.run_id, e.pattern)) as family,
            coalesce(e.state, c.state) as "state!: State",
            case when e.variant is null then c.decision_id else e.decision_id end as "decision_id: DecisionId",
            c.evidence ->> 'validation' as validation, coalesce(c.evidence ? 'validator_failed', false) as "validator_failed!",
            c.evidence -> 'behaviour' ->> 'result' as "outcome: Outcome", c.proof is not distinct from 'awaited' as "awaits_proof!",
            c.is_exception as "is_exception!",
            coalesce(c.evidence -> 'behaviour' ? 'beyond_proof', false) or c.old_path is not null as "has_more_than_code!",
            coalesce(c.evidence ->> 'optimised' = 'same', false) as "is_same_optimised!",
            coalesce(c.source -> 'changed' = 'true', false) as "has_changed_source!"
        from changes c left join lateral (select * from edits where change_id = c.id offset 0) e on true
        where c.run_id = $1 and c.error is null and ($2 and c.state <> 'no-review' or $3 and e.variant is not null or c.path = any($4)
            or c.id in (select change_id from edits where run_id = $1 and not $3 and (pattern = $6 or variant = any($7)
                or pattern in (select id from edit_groups where (run_id, level, family) = ($1, 'pattern', $5)))))
        order by c.id, e.variant"#,
        run_id.0,
        choice.to_review,
        choice.with_any_edit,
        choice.paths,
        choice.family,
        choice.pattern,
        &choice.variants,
    );
    let targets = rows.map(|row| {
        let suspicion = match row.validation.as_deref() {
            _ if row.validator_failed => Some(Suspicion::ValidatorFailed),
            Some("newly-invalid") => Some(Suspicion::NewlyInvalid),
            _ => None,
        };
        let is_valid = suspicion.is_none() && row.validation.as_deref() != Some("invalid");
        let facts = Facts {
            suspicion,
            outcome: row.outcome,
            awaits_proof: row.awaits_proof,
            is_exception: row.is_exception,
            is_wholly_proved: row.outcome == Some(Outcome::Proved) && is_valid && !row.has_more_than_code,
            is_same_optimised: row.is_same_optimised,
            has_changed_source: row.has_changed_source,
        };
        let edit = row.pattern.zip(row.variant).map(|(pattern, variant)| EditKey {
            family: row.family.unwrap_or_else(|| pattern.clone()),
            pattern,
            variant,
            count: row.count.unwrap_or(1),
        });
        Target { change_id: row.id, path: row.path, edit, state: row.state, decision_id: row.decision_id, facts }
    });
    Ok(targets.fetch_all(db).await?)
}
