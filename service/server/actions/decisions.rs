//! Approving, rejecting and undoing.

use super::{App, carrying, conclusion, events};
use crate::server::model::{Access, Error, Result, Window, selection, sight};
use crate::server::store;
use crate::server::store::decisions::Record;
use crate::wire::{Decision, DecisionId, DecisionItem, DecisionKind, DecisionOutcome, NewDecision, Page, Run, RunId};

pub async fn decide(app: &App, access: &Access, run: &Run, request: &NewDecision) -> Result<DecisionOutcome> {
    selection::check(request, run)?;
    check_self_approval(app, access, run, request.kind).await?;
    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, access.project.id).await?;
    if let Some(decision) = store::decisions::by_key(&mut *db, run.id, request.key.as_deref()).await? {
        drop(db);
        return outcome(app, access, run, Some(decision), 0).await;
    }
    // A run that is replaced is not kept up to date with every decision of its successors.
    let just_carried = if run.replaced_by.is_some() { carrying::into_run(&mut db, run.id).await? } else { Vec::new() };
    let targets = store::decisions::targets(&mut db, run.id, request).await?;
    let subject = selection::subject(request, &targets)?;
    let mut earlier = store::sight::record(&mut db, &targets, &access.caller.key(), &subject).await?;
    earlier.just_carried.extend(just_carried);
    let (mut items, skipped) = sight::cover(&targets, request, &earlier);
    let mut warning = None;
    if request.kind == DecisionKind::Approve {
        let suspects = store::evidence::suspects(&mut *db, run.id).await?;
        warning = selection::mind_suspects(&mut items, request, &suspects, access.project.allow_bulk_invalid);
    }
    let mut decision = None;
    if !items.is_empty() {
        let (comment, key) = (request.comment.trim(), request.key.as_deref());
        let record =
            Record { kind: request.kind, files: items.len() as i64, key, ..record(access, run.id, &subject, comment) };
        let decision = decision.insert(store::decisions::append(&mut db, &record).await?);
        store::decisions::add_items(&mut db, decision, &items).await?;
        carrying::from_decision(&mut db, decision.id, run.id).await?;
        events::decided(&mut db, run.id, decision).await?;
    }
    events::commit(app, db, run.project_id).await?;
    if let Some(decision) = decision.as_ref().filter(|_| run.engine_version != Some(app.grammar.engine_version())) {
        // Later runs may have been diffed by today's engine, whose meaning hashes are others.
        conclusion::refresh_meanings(app, &access.project, run).await?;
        let mut db = app.db.begin().await?;
        store::projects::lock(&mut db, access.project.id).await?;
        carrying::from_decision(&mut db, decision.id, run.id).await?;
        events::commit(app, db, run.project_id).await?;
    }
    Ok(DecisionOutcome { warning, ..outcome(app, access, run, decision, skipped).await? })
}

/// Undoes a decision wherever it applies, however many files it covered.
pub async fn undo(app: &App, access: &Access, run: &Run, decision_id: DecisionId) -> Result<DecisionOutcome> {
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
            carrying::from_undo(&mut db, &undone, run.id).await?;
            events::decided(&mut db, run.id, &decision).await?;
            decision
        }
    };
    events::commit(app, db, run.project_id).await?;
    outcome(app, access, run, Some(decision), 0).await
}

fn record<'a>(access: &Access, run_id: RunId, subject: &'a str, comment: &'a str) -> Record<'a> {
    let (author, author_key) = (access.caller.name(), access.caller.key());
    Record { run_id, kind: DecisionKind::Undo, undoes: None, subject, files: 0, author, author_key, comment, key: None }
}

async fn outcome(
    app: &App,
    access: &Access,
    run: &Run,
    decision: Option<Decision>,
    skipped: u64,
) -> Result<DecisionOutcome> {
    Ok(DecisionOutcome {
        decision,
        skipped,
        warning: None,
        run: access.caller.linked(store::runs::reload(&app.db, run.id).await?),
    })
}

async fn check_self_approval(app: &App, access: &Access, run: &Run, kind: DecisionKind) -> Result<()> {
    let needs_another = kind == DecisionKind::Approve && !access.project.allow_self_approval;
    if needs_another && store::runs::uploader_key(&app.db, run.id).await? == access.caller.key() {
        return Err(Error::forbidden("this project does not let you approve a run that you uploaded"));
    }
    Ok(())
}

/// Newest first: a project's decisions, or those made in one of its runs or carried over to it.
pub async fn list(app: &App, access: &Access, run: Option<&Run>, window: Window) -> Result<Page<Decision>> {
    store::decisions::list(&app.db, access.project.id, run.map(|run| run.id), window).await
}

/// What a decision covered, or for an undo, what the undone one did.
pub async fn items(app: &App, access: &Access, id: DecisionId, window: Window) -> Result<Page<DecisionItem>> {
    let decision = store::decisions::get(&app.db, access.project.id, id).await?;
    store::decisions::items(&app.db, decision.undoes.unwrap_or(id), window).await
}

/// The decision that was just made, if `done` names one, and the caller's last in the run that they can undo.
pub async fn recent(
    app: &App,
    access: &Access,
    run: &Run,
    done: Option<DecisionId>,
) -> Result<(Option<Decision>, Option<DecisionId>)> {
    let done = match done {
        Some(id) => store::decisions::get(&app.reads, access.project.id, id).await.ok(),
        None => None,
    };
    match access.role >= crate::wire::Role::Reviewer {
        true => Ok((done, store::decisions::last_standing(&app.reads, run.id, &access.caller.key()).await?)),
        false => Ok((done, None)),
    }
}
