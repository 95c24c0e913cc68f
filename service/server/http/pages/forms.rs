//! The one form of a run's page, which decides and comments, and the forms that undo and resolve.
//!
//! All that can be typed on a page belongs to that one form, so it is sent whichever button is pressed.

use super::form_guard::{Notice, with_notice};
use super::{Parameters, local, with_parameters};
use crate::server::actions::{App, browse, comments, decisions, forms};
use crate::server::model::{Access, Caller, Error, Result};
use crate::wire::{
    ChangeId, Comment, ContentHash, DecisionId, DecisionKind, DecisionOutcome, NewComment, NewDecision, Role, Run,
    RunId,
};
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{Redirect, Response};

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Button {
    Approve,
    ApproveProved,
    Reject,
    Overrule,
}

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Fields {
    kind: Option<Button>,
    all: bool,
    change: Option<ChangeId>,
    pattern: Option<String>,
    variant: Option<String>,
    only_pending: bool,
    seen: Option<DecisionId>,
    /// The reason for the decision.
    comment: String,
    /// A comment on what the page is about, or on `line` if there is no `line_text`.
    text: String,
    line_text: Option<String>,
    line: Option<String>,
    raw: bool,
    /// Comments that were typed on other lines, as a JSON list of [`LineComment`]s.
    other_lines: Option<String>,
    /// Tells this showing of the page from any other, so that its comments are posted once however often it is sent.
    page_key: Option<String>,
    here: String,
    next: String,
}

#[derive(serde::Deserialize)]
struct LineComment {
    line: Option<String>,
    raw: bool,
    text: String,
}

/// What a button says beside its form. One in the list of variants decides its own, and stays on the page.
#[derive(serde::Deserialize)]
pub struct Listed {
    variant: Option<String>,
    #[serde(default)]
    only_pending: bool,
}

fn tell(access: &Access, destination: &str, outcome: &DecisionOutcome, more: &[(&str, &str)]) -> Response {
    let done = outcome.decision.as_ref().map(|decision| decision.id.to_string()).unwrap_or_default();
    let skipped = if outcome.skipped > 0 { outcome.skipped.to_string() } else { String::new() };
    let page = with_parameters(local(destination), &[&[("done", &*done), ("skipped", &skipped)], more].concat());
    let warning = match &outcome.warning {
        Some(warning) => Some(format!("{warning}.")),
        None if outcome.decision.is_none() && outcome.skipped == 0 => {
            Some("There was nothing left to decide.".to_owned())
        }
        None => None,
    };
    with_notice(Redirect::to(&page), warning.as_deref().map(Notice::warning), &access.caller.base_url)
}

pub async fn decide(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<RunId>,
    Parameters(listed): Parameters<Listed>,
    Form(mut fields): Form<Fields>,
) -> Result<Response> {
    let (access, run) = caller.run(&app, id, Role::Reviewer).await?;
    if listed.variant.is_some() {
        (fields.variant, fields.only_pending, fields.next) = (listed.variant, listed.only_pending, fields.here.clone());
    }
    fields.only_pending |= listed.only_pending;
    let (button, seen) =
        fields.kind.zip(fields.seen).ok_or_else(|| Error::invalid("invalid_request", "the form is incomplete"))?;
    let paths = match fields.change {
        Some(change) => vec![browse::change(&app, &run, change).await?.path],
        None => Vec::new(),
    };
    let mut variants = match (&fields.pattern, &fields.variant) {
        (Some(pattern), Some(key)) => browse::variants_behind(&app, &run, pattern, key).await?,
        (None, variant) => Vec::from_iter(variant.clone()),
        _ => Vec::new(),
    };
    let (proved, is_one_variant) = (button == Button::ApproveProved, variants.len() == 1);
    let mut decision = NewDecision {
        kind: if button == Button::Reject { DecisionKind::Reject } else { DecisionKind::Approve },
        all: fields.all && !proved,
        proved,
        paths,
        family: fields.pattern.clone().filter(|_| fields.variant.is_none()),
        pattern: None,
        variant: variants.pop_if(|_| is_one_variant),
        variants,
        only_pending: fields.only_pending,
        seen: Some(seen),
        as_seen: true,
        overrule: button == Button::Overrule,
        except_invalid: None,
        comment: fields.comment.clone(),
        key: None,
    };
    // The same button of the same page is one decision, however often it is pressed.
    decision.key = Some(ContentHash::of(&serde_json::to_vec(&(access.caller.key(), &decision))?).to_string());
    let outcome = decisions::decide(&app, &access, &run, &decision).await?;
    post_comments(&app, &access, &run, &fields).await?;
    let unused_reason = if outcome.decision.is_none() { fields.comment.as_str() } else { "" };
    let unused_reason = forms::keep_text(&app, &access.caller, unused_reason).await?;
    // After a clash, the reviewer should see what the other one decided.
    let is_settled =
        outcome.skipped == 0 && outcome.decision.as_ref().is_some_and(|decision| decision.undone_by.is_none());
    Ok(tell(
        &access,
        if is_settled { &fields.next } else { &fields.here },
        &outcome,
        &[("from", &fields.here), ("reason", &unused_reason)],
    ))
}

/// Returns the last of them.
async fn post_comments(app: &App, access: &Access, run: &Run, fields: &Fields) -> Result<Option<Comment>> {
    let others = fields.other_lines.as_deref().map(serde_json::from_str::<Vec<LineComment>>).transpose();
    let mut typed =
        others.map_err(|_| Error::invalid("invalid_request", "the form is incomplete"))?.unwrap_or_default();
    let at = |text: &String, line: Option<String>| LineComment {
        raw: fields.raw && line.is_some(),
        line,
        text: text.clone(),
    };
    match &fields.line_text {
        Some(line_text) => typed.extend([at(&fields.text, None), at(line_text, fields.line.clone())]),
        None => typed.push(at(&fields.text, fields.line.clone())),
    }
    let mut posted = None;
    for LineComment { line, raw, text } in typed.into_iter().filter(|typed| !typed.text.trim().is_empty()) {
        let comment = NewComment { text, change_id: fields.change, pattern: fields.pattern.clone(), line, raw };
        posted = Some(comments::add_once(app, access, run, &comment, fields.page_key.as_deref()).await?);
    }
    Ok(posted)
}

pub async fn comment(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<RunId>,
    Form(fields): Form<Fields>,
) -> Result<Redirect> {
    let (access, run) = caller.run(&app, id, Role::Reviewer).await?;
    let comment = post_comments(&app, &access, &run, &fields).await?;
    let comment = comment.ok_or_else(|| Error::invalid("invalid_request", "the comment is empty"))?;
    let page = local(if fields.here.is_empty() { &fields.next } else { &fields.here });
    let reason = forms::keep_text(&app, &access.caller, &fields.comment).await?;
    Ok(Redirect::to(&format!("{}#comment-{}", with_parameters(page, &[("reason", &reason)]), comment.id)))
}

#[derive(serde::Deserialize)]
pub struct Step {
    next: String,
    #[serde(default)]
    resolved: bool,
}

pub async fn undo(
    State(app): State<App>,
    caller: Caller,
    Path((id, decision)): Path<(RunId, DecisionId)>,
    Form(step): Form<Step>,
) -> Result<Response> {
    let (access, run) = caller.run(&app, id, Role::Reviewer).await?;
    Ok(tell(&access, &step.next, &decisions::undo(&app, &access, &run, decision).await?, &[]))
}

pub async fn resolve(
    State(app): State<App>,
    caller: Caller,
    Path((id, comment)): Path<(RunId, i64)>,
    Form(step): Form<Step>,
) -> Result<Redirect> {
    let (access, run) = caller.run(&app, id, Role::Reviewer).await?;
    comments::resolve(&app, &access, &run, comment, step.resolved).await?;
    Ok(Redirect::to(&format!("{}#comment-{comment}", local(&step.next))))
}
