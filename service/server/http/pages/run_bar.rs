//! What every page of a run starts with: the run, its progress, and the decision just made.

use super::{Chrome, Parameters, local, with_parameters};
use crate::common::report::overview::{Alarm, AlarmedFile};
use crate::server::actions::App;
use crate::server::actions::{decisions, forms, notifications};
use crate::server::http::refusal::Refusal;
use crate::server::model::Access;
use crate::server::model::Error;
use crate::wire::{Change, Comment, Decision, DecisionId, Role, Run, RunId, State, Undelivered};
use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;

pub struct RunBar {
    pub access: Access,
    pub run: Run,
    /// The decision that led to this page.
    pub done: Option<Decision>,
    /// In how many files it left a contrary decision standing.
    pub skipped: u64,
    /// The caller's last decision in the run that can be undone, and where that leads.
    pub undo: Option<(DecisionId, String)>,
    /// The caller's last undo, if it can be redone.
    pub redo: Option<DecisionId>,
    pub undelivered: Vec<Undelivered>,
    /// A reason that was typed on the last page and has not been used.
    pub reason: String,
}

#[derive(serde::Deserialize)]
struct RunPath {
    run: RunId,
}

#[derive(serde::Deserialize)]
struct LastStep {
    done: Option<DecisionId>,
    skipped: Option<u64>,
    from: Option<String>,
    /// The name under which a reason is kept.
    reason: Option<String>,
}

/// A run's page has a frame of both.
pub struct RunPage(pub Chrome, pub RunBar);

impl FromRequestParts<App> for RunPage {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<RunPage, Refusal> {
        let chrome = Chrome::from_request_parts(parts, app).await?;
        let Path(RunPath { run }) = Path::from_request_parts(parts, app).await.map_err(|_| Error::not_found("run"))?;
        let Parameters(step) = Parameters::<LastStep>::from_request_parts(parts, app).await?;
        let (access, run) = chrome.caller.clone().run(app, run, Role::Viewer).await?;
        let decisions::Recent { done, to_undo: last, to_redo: redo } =
            decisions::recent(app, &access, &run, step.done).await?;
        let reason = match &step.reason {
            Some(name) => forms::kept_text(app, &access.caller, name).await?,
            None => String::new(),
        };
        let undelivered = notifications::undelivered_of_run(app, &run).await?;
        let back = step
            .from
            .filter(|_| last == step.done)
            .map_or_else(|| chrome.with("done", ""), |from| local(&from).to_owned());
        Ok(RunPage(
            chrome,
            RunBar {
                access,
                run,
                done,
                skipped: step.skipped.unwrap_or(0),
                undo: last.map(|id| (id, back)),
                undelivered,
                reason,
                redo,
            },
        ))
    }
}

impl RunBar {
    /// Where a comment is shown with what it is about.
    pub fn link_to(&self, comment: &Comment) -> String {
        let run = if comment.outdated { comment.run_id } else { self.run.id };
        let page = match (comment.change_id, &comment.pattern) {
            (Some(change), _) => format!("/runs/{run}/changes/{change}"),
            (None, Some(pattern)) => format!("/runs/{run}/patterns/{pattern}"),
            (None, None) => format!("/runs/{run}"),
        };
        let place =
            [("raw", if comment.raw { "true" } else { "" }), ("line", comment.line.as_deref().unwrap_or_default())];
        format!("{}#comment-{}", with_parameters(&page, &place), comment.id)
    }

    /// How far the work on the run has come, while there is any. Its pages are refreshed when this changes.
    pub fn stage(&self) -> Option<String> {
        let Run { status, validating, proving, pending, summary, .. } = &self.run;
        let is_at_work = !status.is_processed() || *validating && *pending == 0 || *proving > 0;
        is_at_work.then(|| format!("{status} {validating} {}", summary.evidence.behaviour.differing()))
    }

    pub fn comments_on_file(&self, comments: &[Comment], change: &Change) -> usize {
        comments.iter().filter(|comment| comment.change_id == Some(change.id)).count()
    }

    pub fn comments_on_pattern(&self, comments: &[Comment], pattern: &str) -> usize {
        comments.iter().filter(|comment| comment.pattern.as_deref() == Some(pattern)).count()
    }

    fn alarmed(&self, change: &Change, details: String) -> AlarmedFile {
        let decided = Some(change.state).filter(|state| *state != State::Pending);
        AlarmedFile {
            path: change.path.clone(),
            link: format!("{}/changes/{}", self.path(), change.id),
            decided,
            details,
        }
    }

    /// `listed` are the first of `count` files, and `family` is empty for those of the whole run.
    pub fn invalid_alarm(&self, heading: String, listed: &[Change], count: u64, family: &str) -> Alarm {
        let complaint =
            |change: &Change| change.evidence.validation_messages.first().map(ToString::to_string).unwrap_or_default();
        let files = listed.iter().map(|change| self.alarmed(change, complaint(change))).collect();
        let all = with_parameters(&self.files_path(), &[("validation", "newly-invalid"), ("family", family)]);
        Alarm { more: (count > listed.len() as u64).then_some(all), ..Alarm::of_invalid(heading, files) }
    }

    pub fn differing_alarm(&self, listed: &[Change], count: usize) -> Alarm {
        const MOST_LISTED: usize = 10;
        let details = |change: &Change| change.evidence.behaviour.as_ref().map(|it| it.details()).unwrap_or_default();
        let files = listed.iter().take(MOST_LISTED).map(|change| self.alarmed(change, details(change))).collect();
        let more = (count > MOST_LISTED).then(|| self.files_path() + "?behaviour=differs");
        Alarm { more, ..Alarm::of_differing(count as u64, files) }
    }

    pub fn can_review(&self) -> bool {
        self.access.role >= Role::Reviewer && self.run.status.is_processed()
    }

    pub fn path(&self) -> String {
        format!("/runs/{}", self.run.id)
    }

    pub fn files_path(&self) -> String {
        self.path() + "/files"
    }

    pub fn reviewable(&self) -> i64 {
        self.run.pending + self.decided()
    }

    pub fn decided(&self) -> i64 {
        self.run.approved + self.run.rejected
    }
}
