//! The forms that decide, undo and comment. Each leads on to a page that says what was done.

use super::{local, with_parameters};
use crate::server::actions::App;
use crate::server::actions::{browse, comments, decisions};
use crate::server::model::Caller;
use crate::server::model::Result;
use crate::wire::{ChangeId, DecisionId, DecisionKind, DecisionOutcome, NewComment, NewDecision, Role, RunId};
use axum::Form;
use axum::extract::{Path, State};
use axum::response::Redirect;

#[derive(serde::Deserialize)]
pub struct DecisionFields {
    kind: DecisionKind,
    #[serde(default)]
    all: bool,
    change: Option<ChangeId>,
    pattern: Option<String>,
    variant: Option<String>,
    #[serde(default)]
    only_pending: bool,
    /// A page must say how fresh it was.
    seen: DecisionId,
    #[serde(default)]
    comment: String,
    here: String,
    next: String,
}

fn tell(destination: &str, outcome: &DecisionOutcome, from: &str) -> Redirect {
    let done = outcome.decision.as_ref().map(|decision| decision.id.to_string()).unwrap_or_default();
    let skipped = if outcome.skipped > 0 { outcome.skipped.to_string() } else { String::new() };
    Redirect::to(&with_parameters(local(destination), &[("done", &done), ("skipped", &skipped), ("from", from)]))
}

pub async fn decide(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<RunId>,
    Form(fields): Form<DecisionFields>,
) -> Result<Redirect> {
    let (access, run) = caller.run(&app, id, Role::Reviewer).await?;
    let DecisionFields { kind, all, change, pattern, variant, only_pending, seen, comment, here, next } = fields;
    let paths = match change {
        Some(change) => vec![browse::change(&app, &run, change).await?.path],
        None => Vec::new(),
    };
    let decision =
        NewDecision { kind, all, paths, pattern, variant, only_pending, seen: Some(seen), comment, key: None };
    let outcome = decisions::decide(&app, &access, &run, &decision).await?;
    // After a clash, the reviewer should see what the other one decided.
    Ok(tell(if outcome.skipped > 0 { &here } else { &next }, &outcome, &here))
}

#[derive(serde::Deserialize)]
pub struct UndoFields {
    next: String,
}

pub async fn undo(
    State(app): State<App>,
    caller: Caller,
    Path((id, decision)): Path<(RunId, DecisionId)>,
    Form(fields): Form<UndoFields>,
) -> Result<Redirect> {
    let (access, run) = caller.run(&app, id, Role::Reviewer).await?;
    Ok(tell(&fields.next, &decisions::undo(&app, &access, &run, decision).await?, ""))
}

#[derive(serde::Deserialize)]
pub struct CommentFields {
    text: String,
    change: Option<ChangeId>,
    pattern: Option<String>,
    line: Option<String>,
    next: String,
}

pub async fn comment(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<RunId>,
    Form(fields): Form<CommentFields>,
) -> Result<Redirect> {
    let (access, run) = caller.run(&app, id, Role::Reviewer).await?;
    let CommentFields { text, change, pattern, line, next } = fields;
    let comment = comments::add(&app, &access, &run, &NewComment { text, change_id: change, pattern, line }).await?;
    Ok(Redirect::to(&format!("{}#comment-{}", local(&next), comment.id)))
}
