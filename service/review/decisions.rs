//! Approving, rejecting and undoing.

use super::{conclusion, events, names, states};
use crate::auth::Access;
use crate::server::{App, Error, Result};
use crate::store::decisions::{NewItem, Record, Target};
use crate::store::{self, coverage};
use crate::wire::{Decision, DecisionKind, DecisionOutcome, NewDecision, Run, State};
use std::collections::HashSet;

pub async fn decide(app: &App, access: &Access, run: &Run, request: &NewDecision) -> Result<DecisionOutcome> {
    check(app, access, run, request).await?;
    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, access.project.id).await?;
    if let Some(decision) = store::decisions::by_key(&mut *db, run.id, request.key.as_deref()).await? {
        drop(db);
        return outcome(app, access, run, Some(decision), 0).await;
    }
    let targets = store::decisions::targets(&mut db, run.id, request).await?;
    let subject = subject(request, &targets)?;
    let (items, skipped) = cover(&targets, request);
    let mut decision = None;
    if !items.is_empty() {
        let (comment, key) = (request.comment.trim(), request.key.as_deref());
        let record =
            Record { kind: request.kind, files: items.len() as i64, key, ..record(access, run.id, &subject, comment) };
        let decision = decision.insert(store::decisions::append(&mut db, &record).await?);
        store::decisions::add_items(&mut db, decision, &items).await?;
        apply(&mut db, decision.id, run.id).await?;
        events::decided(&mut db, run.id, decision).await?;
    }
    events::commit(app, db, run.project_id).await?;
    if let Some(decision) = decision.as_ref().filter(|_| run.engine_version != Some(app.grammar.engine_version())) {
        // Later runs may have been diffed by today's engine, whose meaning hashes are others.
        conclusion::refresh_meanings(app, &access.project, run).await?;
        let mut db = app.db.begin().await?;
        store::projects::lock(&mut db, access.project.id).await?;
        apply(&mut db, decision.id, run.id).await?;
        events::commit(app, db, run.project_id).await?;
    }
    outcome(app, access, run, decision, skipped).await
}

/// Undoes a decision wherever it applies, however many files it covered.
pub async fn undo(app: &App, access: &Access, run: &Run, decision_id: i64) -> Result<DecisionOutcome> {
    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, access.project.id).await?;
    let undone = store::decisions::get(&mut *db, access.project.id, decision_id).await?;
    let decision = match (undone.kind, undone.undone_by) {
        (DecisionKind::Undo, _) => {
            return Err(Error::invalid("invalid_request", "an undo cannot be undone; decide again instead"));
        }
        (_, Some(undo)) => store::decisions::get(&mut *db, access.project.id, undo).await?,
        (_, None) => {
            let record = Record {
                undoes: Some(undone.id),
                files: undone.files,
                ..record(access, undone.run_id, &undone.subject, "")
            };
            let decision = store::decisions::append(&mut db, &record).await?;
            let covered = coverage::covered(&mut db, None, Some(undone.id)).await?;
            states::refresh(&mut db, &covered, run.id).await?;
            events::decided(&mut db, run.id, &decision).await?;
            decision
        }
    };
    events::commit(app, db, run.project_id).await?;
    outcome(app, access, run, Some(decision), 0).await
}

fn record<'a>(access: &Access, run_id: i64, subject: &'a str, comment: &'a str) -> Record<'a> {
    let (author, author_key) = (access.caller.name(), access.caller.key());
    Record { run_id, kind: DecisionKind::Undo, undoes: None, subject, files: 0, author, author_key, comment, key: None }
}

async fn apply(db: &mut sqlx::PgConnection, decision_id: i64, run_id: i64) -> Result<()> {
    coverage::carry_within_line(db, None, Some(decision_id)).await?;
    let covered = coverage::covered(db, None, Some(decision_id)).await?;
    states::refresh(db, &covered, run_id).await?;
    for merged in coverage::merged_early(db, decision_id).await? {
        coverage::carry_from_pull_requests(db, merged).await?;
        let covered = coverage::covered(db, Some(merged), None).await?;
        states::refresh(db, &covered, merged).await?;
    }
    Ok(())
}

async fn outcome(
    app: &App,
    access: &Access,
    run: &Run,
    decision: Option<Decision>,
    skipped: u64,
) -> Result<DecisionOutcome> {
    Ok(DecisionOutcome { decision, skipped, run: access.caller.linked(store::runs::reload(&app.db, run.id).await?) })
}

async fn check(app: &App, access: &Access, run: &Run, request: &NewDecision) -> Result<()> {
    let NewDecision { all, paths, pattern, variant, .. } = request;
    names::check_comment(&request.comment)?;
    names::check_line("the key", request.key.as_deref())?;
    if request.kind == DecisionKind::Undo {
        return Err(Error::invalid("invalid_request", "the kind must be approve or reject; an undo has its own route"));
    }
    if [*all, !paths.is_empty(), pattern.is_some(), variant.is_some()].iter().filter(|&&is_given| is_given).count() != 1
    {
        return Err(Error::invalid("invalid_request", "give exactly one of all, paths, pattern and variant"));
    }
    if !run.status.is_processed() {
        return Err(Error::conflict("run_not_ready", format!("the run is still {}; wait for its diffs", run.status)));
    }
    let is_self_approval = request.kind == DecisionKind::Approve
        && store::runs::uploader_key(&app.db, run.id).await? == access.caller.key();
    if is_self_approval && !access.project.allow_self_approval {
        return Err(Error::forbidden("this project does not let you approve a run that you uploaded"));
    }
    Ok(())
}

/// What a selection is, in words. It fails if the selection names something that the run does not have.
fn subject(request: &NewDecision, targets: &[Target]) -> Result<String> {
    let found: HashSet<&str> = targets.iter().map(|target| target.path.as_str()).collect();
    if let Some(path) = request.paths.iter().find(|path| !found.contains(path.as_str())) {
        return Err(Error::invalid("unknown_path", format!("the run has no change at {path:?}")));
    }
    let title = || {
        let title = targets.iter().find(|target| target.is_selected).and_then(|target| target.title.as_deref());
        title.ok_or_else(|| Error::invalid("unknown_pattern", "the run has no such pattern or variant"))
    };
    Ok(match (&request.paths[..], &request.pattern, &request.variant) {
        ([path], ..) => path.clone(),
        ([path, rest @ ..], ..) => format!("{path} and {} more", rest.len()),
        (_, Some(pattern), _) => format!("pattern {pattern}: {}", title()?),
        (_, _, Some(variant)) => format!("variant {variant}: {}", title()?),
        _ if request.only_pending => "all that was pending".to_owned(),
        _ => "the whole run".to_owned(),
    })
}

/// What the decision covers in each change, and in how many it must leave a newer, contrary decision alone.
fn cover<'a>(targets: &'a [Target], request: &NewDecision) -> (Vec<NewItem<'a>>, u64) {
    let contrary = if request.kind == DecisionKind::Approve { State::Rejected } else { State::Approved };
    let is_unseen =
        |target: &Target| target.state == contrary && request.seen.is_some_and(|seen| target.decision_id > Some(seen));
    let is_open = |target: &Target| !request.only_pending || matches!(target.state, State::Pending | State::NoReview);
    let (mut items, mut skipped) = (Vec::new(), 0);
    for edits in targets.chunk_by(|a, b| a.change_id == b.change_id) {
        let selected = || edits.iter().filter(|target| target.is_selected);
        let covered: Vec<&Target> = selected().filter(|target| !is_unseen(target) && is_open(target)).collect();
        skipped += u64::from(selected().any(is_unseen));
        if !covered.is_empty() {
            let variants = covered.iter().filter_map(|target| target.variant.as_deref()).collect();
            items.push(NewItem { change_id: edits[0].change_id, whole: covered.len() == edits.len(), variants });
        }
    }
    (items, skipped)
}
