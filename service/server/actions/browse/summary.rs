//! All that a run's summary shows.

use super::parts::{comments, first_files, newly_invalid, rejections};
use crate::server::actions::App;
use crate::server::model::changes::{Rejection, Scope};
use crate::server::model::counts::{LISTED, Level, RunCounts};
use crate::server::model::{ChangeFilter, Result, Window};
use crate::server::store::{self, patterns::Listed};
use crate::wire::{Change, ChangeId, Comment, Decision, Page, Run};

const PATTERNS_PER_PAGE: u32 = 40;

#[derive(serde::Deserialize)]
pub struct SummaryCursors {
    patterns: Option<i64>,
    one_offs: Option<i64>,
}

pub struct RunView {
    pub counts: RunCounts,
    /// The first of the newly invalid files, of the exceptions, and of the files with a rare pattern.
    pub invalid_files: Vec<Change>,
    pub exceptions: Vec<Change>,
    pub odd_files: Vec<Change>,
    /// The first of the files whose source changed too, which `files` then leaves out.
    pub changed_sources: Vec<Change>,
    pub families: Page<Listed>,
    pub one_offs: Page<Listed>,
    pub rejections: Vec<Rejection>,
    pub files: Page<Change>,
    pub decisions: Vec<Decision>,
    pub comments: Vec<Comment>,
}

pub async fn run_view(app: &App, run: &Run, cursors: &SummaryCursors) -> Result<RunView> {
    let (db, id, evidence) = (&app.reads, run.id, &run.summary.evidence);
    let with_source = |source_changed| ChangeFilter { source_changed, ..ChangeFilter::default() };
    let counts = store::counts::of_run(db, id).await?.unwrap_or_default();
    let families =
        |files, cursor| store::patterns::list(db, id, Level::Family, files, Window::new(cursor, PATTERNS_PER_PAGE));
    let window = Window::new(None, 2 * LISTED as u32);
    let files = match evidence.changed_sources {
        0 => {
            let first: Vec<ChangeId> =
                (0..window.fetch_limit()).filter_map(|place| counts.settled.nth(place)).collect();
            window.page_by_id(store::changes::by_ids(db, id, &first).await?, |change| change.id.0)
        }
        _ => store::changes::list(db, id, &with_source(Some(false)), window).await?,
    };
    Ok(RunView {
        invalid_files: first_files(app, run, evidence.newly_invalid() > 0, newly_invalid(None)).await?,
        exceptions: store::changes::by_ids(db, id, &counts.exceptions).await?,
        odd_files: store::changes::by_ids(db, id, &counts.odd_files).await?,
        changed_sources: first_files(app, run, evidence.changed_sources > 0, with_source(Some(true))).await?,
        families: families(2..=i64::MAX, cursors.patterns).await?,
        one_offs: families(1..=1, cursors.one_offs).await?,
        rejections: rejections(app, run, Scope::default()).await?,
        decisions: store::decisions::newest(db, &counts.decisions, Some(id), LISTED).await?,
        comments: comments(app, run, Scope::default()).await?,
        files,
        counts,
    })
}
