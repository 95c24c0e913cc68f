//! Approving, rejecting and undoing.

use super::{App, carrying, conclusion, events};
use crate::server::model::counts::Level;
use crate::server::model::selection::{Caution, Covered};
use crate::server::model::{Access, Error, Result, Window, conflicts, selection};
use crate::server::store;
use crate::server::store::decisions::Record;
use crate::server::store::targets::Choice;
use crate::wire::{
    ChangeId, Decision, DecisionId, DecisionItem, DecisionKind, DecisionOutcome, NewDecision, Page, Project, Run, RunId,
};
use sqlx::{PgConnection, PgTransaction};

pub async fn decide(app: &App, access: &Access, run: &Run, request: &NewDecision) -> Result<DecisionOutcome> {
    selection::check(request, run)?;
    let (mut db, just_carried) = match begin(app, access, run, request.kind, request.key.as_deref()).await? {
        Start::Repeat(decision) => return outcome(app, access, run, Some(*decision), 0).await,
        Start::New { db, just_carried } => (db, just_carried),
    };
    let request = &with_family_by_its_lead(&mut db, run.id, request).await?;
    store::changes::unpack(&mut db, run.id, &request.paths).await?;
    let targets = store::targets::load(&mut *db, run.id, &Choice::of(request)).await?;
    let subject = selection::subject(request, &targets, title_of(&mut db, run.id, request).await?.as_deref())?;
    let mut earlier = store::conflicts::record(&mut db, &targets, &access.caller.key(), &subject).await?;
    earlier.just_carried.extend(just_carried);
    let (mut items, skipped) = conflicts::cover(&targets, request, &earlier);
    let caution = Caution::of(request, &targets, access.project.allow_bulk_invalid);
    let warning = (request.kind == DecisionKind::Approve).then(|| caution.apply(&mut items, request)).flatten();
    let record = Record {
        kind: request.kind,
        key: request.key.as_deref(),
        ..record(access, run.id, &subject, request.comment.trim())
    };
    let decision = append(&mut db, record, &items).await?;
    finish(app, access, run, db, decision.as_ref()).await?;
    Ok(DecisionOutcome { warning, ..outcome(app, access, run, decision, skipped).await? })
}

enum Start {
    /// A request with the same key has made this decision.
    Repeat(Box<Decision>),
    /// It holds the project's lock.
    New { db: PgTransaction<'static>, just_carried: Vec<ChangeId> },
}

async fn begin(app: &App, access: &Access, run: &Run, kind: DecisionKind, key: Option<&str>) -> Result<Start> {
    check_self_approval(app, access, run, kind).await?;
    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, access.project.id).await?;
    if let Some(decision) = store::decisions::by_key(&mut *db, run.id, key).await? {
        return Ok(Start::Repeat(Box::new(decision)));
    }
    // A run that is replaced is not kept up to date with every decision of its successors.
    let just_carried = if run.replaced_by.is_some() { carrying::into_run(&mut db, run.id).await? } else { Vec::new() };
    Ok(Start::New { db, just_carried })
}

async fn finish(
    app: &App,
    access: &Access,
    run: &Run,
    db: PgTransaction<'static>,
    made: Option<&Decision>,
) -> Result<()> {
    events::commit(app, db, run.project_id).await?;
    let Some(decision) = made.filter(|_| run.engine_version != Some(app.grammar.engine_version())) else {
        return Ok(());
    };
    // Later runs may have been diffed by today's engine, whose meaning hashes are others.
    conclusion::refresh_meanings(app, &access.project, run).await?;
    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, access.project.id).await?;
    carrying::from_decision(&mut db, decision.id, run.id).await?;
    events::commit(app, db, run.project_id).await
}

async fn with_family_by_its_lead(db: &mut PgConnection, run_id: RunId, request: &NewDecision) -> Result<NewDecision> {
    let Some(member) = &request.family else { return Ok(request.clone()) };
    let lead =
        unless_missing(store::patterns::get(db, run_id, Level::Pattern, member).await)?.map(|it| it.pattern.family);
    Ok(NewDecision { family: lead.or(Some(member.clone())), ..request.clone() })
}

async fn title_of(db: &mut PgConnection, run_id: RunId, request: &NewDecision) -> Result<Option<String>> {
    let pattern = request.family.as_ref().or(request.pattern.as_ref()).map(|id| (Level::Pattern, id));
    let variant = request.variant.as_ref().or(request.variants.first()).map(|id| (Level::Variant, id));
    let Some((level, id)) = pattern.or(variant) else { return Ok(None) };
    Ok(unless_missing(store::patterns::get(db, run_id, level, id).await)?.map(|it| it.pattern.title))
}

fn unless_missing<T>(found: Result<T>) -> Result<Option<T>> {
    match found {
        Err(error) if error.is_refusal() => Ok(None),
        found => found.map(Some),
    }
}

/// Records a decision and lets it take effect, unless it covers nothing.
async fn append(db: &mut PgConnection, record: Record<'_>, items: &[Covered<'_>]) -> Result<Option<Decision>> {
    if items.is_empty() {
        return Ok(None);
    }
    let files = items.iter().filter(|item| item.applies_now()).count() as i64;
    let decision = store::decisions::append(db, &Record { files, ..record }).await?;
    store::decisions::add_items(db, &decision, items).await?;
    carrying::from_decision(db, decision.id, decision.run_id).await?;
    events::decided(db, decision.run_id, &decision).await?;
    Ok(Some(decision))
}

/// Approves what is proved, if the project has chosen that and the run has all its evidence. It leaves every file on which
/// anyone has ever decided. The caller holds the project's lock.
pub async fn pass_proved(db: &mut PgConnection, project: &Project, run_id: RunId) -> Result<()> {
    const AUTHOR: &str = "spirv-review";
    const AUTHOR_KEY: &str = "service";
    if !project.pass_proved {
        return Ok(());
    }
    let run = store::runs::reload(&mut *db, run_id).await?;
    if run.validating || run.proving > 0 || run.pending_proved == 0 {
        return Ok(());
    }
    let request = NewDecision { proved: true, only_pending: true, ..NewDecision::of(DecisionKind::Approve) };
    let subject = selection::subject(&request, &[], None)?;
    let allowed = store::behaviours::within_limits(db, run_id, project.proved_growth_percent).await?;
    let mut targets = store::targets::load(&mut *db, run_id, &Choice::of(&request)).await?;
    let earlier = store::conflicts::record(db, &targets, AUTHOR_KEY, &subject).await?;
    targets.retain(|target| {
        allowed.binary_search(&target.change_id).is_ok() && !earlier.applied.contains_key(&target.change_id)
    });
    let mut items = conflicts::cover(&targets, &request, &earlier).0;
    Caution::FOR_RUN.apply(&mut items, &request);
    let comment = &format!("The project passes proved files that grow by at most {}%.", project.proved_growth_percent);
    let (author, author_key, subject) = (AUTHOR.to_owned(), AUTHOR_KEY.to_owned(), &*subject);
    let record =
        Record { run_id, kind: request.kind, undoes: None, subject, files: 0, author, author_key, comment, key: None };
    append(db, record, &items).await.map(drop)
}

/// Undoes a decision wherever it applies, however many files it covered. To undo an undo is to redo.
pub async fn undo(app: &App, access: &Access, run: &Run, decision_id: DecisionId) -> Result<DecisionOutcome> {
    if let Some(original) = store::decisions::get(&app.db, access.project.id, decision_id).await?.undoes {
        return redo(app, access, run, original, decision_id).await;
    }
    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, access.project.id).await?;
    let undone = store::decisions::get(&mut *db, access.project.id, decision_id).await?;
    let decision = match undone.undone_by {
        Some(undo) => store::decisions::get(&mut *db, access.project.id, undo).await?,
        None => {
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

/// Makes a decision anew, as the caller's, on what it covered in this run.
async fn redo(
    app: &App,
    access: &Access,
    run: &Run,
    original: DecisionId,
    undo: DecisionId,
) -> Result<DecisionOutcome> {
    let original = store::decisions::get(&app.db, access.project.id, original).await?;
    let key = format!("{}{undo}", store::decisions::REDO_KEY);
    let mut db = match begin(app, access, run, original.kind, Some(&key)).await? {
        Start::Repeat(decision) => return outcome(app, access, run, Some(*decision), 0).await,
        Start::New { db, .. } => db,
    };
    let targets = store::targets::load(&mut *db, run.id, &Choice { to_review: true, ..Choice::default() }).await?;
    let earlier = store::conflicts::record(&mut db, &targets, &access.caller.key(), &original.subject).await?;
    let (items, skipped) = conflicts::cover_again(&targets, original.id, original.kind, &earlier);
    let record = record(access, run.id, &original.subject, &original.comment);
    let decision = append(&mut db, Record { kind: original.kind, key: Some(&key), ..record }, &items).await?;
    finish(app, access, run, db, decision.as_ref()).await?;
    outcome(app, access, run, decision, skipped).await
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

/// What a reader has just done in a run.
#[derive(Default)]
pub struct Recent {
    /// The decision that led to the page.
    pub done: Option<Decision>,
    /// Their last decision that can be undone, and their last undo that can be redone.
    pub to_undo: Option<DecisionId>,
    pub to_redo: Option<DecisionId>,
}

pub async fn recent(app: &App, access: &Access, run: &Run, done: Option<DecisionId>) -> Result<Recent> {
    let mut recent = Recent::default();
    if let Some(id) = done {
        recent.done = store::decisions::get(&app.reads, access.project.id, id).await.ok();
    }
    if access.role >= crate::wire::Role::Reviewer {
        (recent.to_undo, recent.to_redo) =
            store::decisions::last_steps(&app.reads, run.id, &access.caller.key()).await?;
    }
    Ok(recent)
}
