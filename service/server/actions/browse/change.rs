//! All that a file's page shows.

use super::parts::{comments, rejections};
use crate::common::report::SourceReport;
use crate::paths::shader_of;
use crate::server::actions::{App, diffs, sources};
use crate::server::model::changes::{FileEdit, Neighbours, Rejection, Scope};
use crate::server::model::{ChangeFilter, Result, Window};
use crate::server::store;
use crate::wire::{Change, ChangeId, Comment, Decision, Hint, Run};
use spirv_review_engine::{FileDiff, Verdict};

pub struct ChangeView {
    pub change: Change,
    /// Empty until it is computed.
    pub diff: FileDiff,
    pub raw_diff: Option<FileDiff>,
    pub source: Option<SourceReport>,
    pub edits: Vec<FileEdit>,
    pub neighbours: Neighbours,
    pub decisions: Vec<Decision>,
    pub hints: Vec<Hint>,
    pub rejections: Vec<Rejection>,
    pub comments: Vec<Comment>,
    /// The run's other changes that were compiled from the same shader.
    pub other_outputs: Vec<(Change, Option<FileDiff>)>,
}

/// How many of a shader's other outputs a page shows.
const MOST_OUTPUTS: usize = 20;

async fn other_outputs(app: &App, run: &Run, change: &Change) -> Result<Vec<(Change, Option<FileDiff>)>> {
    let shader = shader_of(&change.path);
    if shader == change.path {
        return Ok(Vec::new());
    }
    let alike = match change.path.starts_with(&shader) {
        // The folder of a language stands before the file's name.
        false => {
            let name = shader.rsplit('/').next().unwrap_or_default();
            let filter = ChangeFilter { path: Some(format!("{name}.")), ..ChangeFilter::default() };
            store::changes::list(&app.reads, run.id, &filter, Window::new(None, 1000)).await?.items
        }
        true => {
            let mut ids = store::changes::starting_with(&app.reads, run.id, &format!("{shader}."), 1000).await?;
            ids.retain(|id| *id != change.id);
            store::changes::by_ids(&app.reads, run.id, &ids).await?
        }
    };
    let mut outputs = Vec::new();
    for other in
        alike.into_iter().filter(|other| other.id != change.id && shader_of(&other.path) == shader).take(MOST_OUTPUTS)
    {
        let diff = store::diffs::of_change(&app.reads, run.id, other.id).await?;
        outputs.push((other, diff));
    }
    Ok(outputs)
}

/// The list that a file was opened from, which has its neighbours.
#[derive(Clone, Copy)]
pub enum FileList<'a> {
    Filtered(&'a ChangeFilter),
    /// The summary's files with a rare pattern.
    Odd,
}

pub async fn change_view(
    app: &App,
    run: &Run,
    id: ChangeId,
    list: FileList<'_>,
    with_raw_diff: bool,
) -> Result<ChangeView> {
    let (db, change) = (&app.reads, super::change(app, run, id).await?);
    let scope = Scope { change: Some(id), ..Scope::default() };
    let (stored, edits, neighbours, decisions, hints, rejections, comments) = tokio::try_join!(
        store::diffs::of_change(db, run.id, id),
        store::patterns::of_change(db, id),
        neighbours(app, run, list, id),
        store::decisions::on_change(db, id),
        super::hints(app, run, &change),
        rejections(app, run, scope),
        comments(app, run, scope),
    )?;
    let diff = stored.unwrap_or_else(|| FileDiff::empty(Verdict::Changed));
    let raw_diff = if with_raw_diff { Some(diffs::as_text(app, run.project_id, &change).await?) } else { None };
    let source = sources::read(app, run.project_id, change.source.as_ref()).await?;
    let other_outputs = other_outputs(app, run, &change).await?;
    Ok(ChangeView {
        source,
        change,
        diff,
        raw_diff,
        edits,
        neighbours,
        decisions,
        hints,
        rejections,
        comments,
        other_outputs,
    })
}

async fn neighbours(app: &App, run: &Run, list: FileList<'_>, id: ChangeId) -> Result<Neighbours> {
    let FileList::Filtered(filter) = list else {
        let odd = store::counts::of_run(&app.reads, run.id).await?.unwrap_or_default().odd_files;
        return Ok(Neighbours::among(&store::changes::by_ids(&app.reads, run.id, &odd).await?, id));
    };
    let counts =
        if *filter == ChangeFilter::default() { store::counts::of_run(&app.reads, run.id).await? } else { None };
    let Some(all) = counts.map(|counts| counts.settled) else {
        return store::changes::neighbours(&app.reads, run.id, filter, id).await;
    };
    let (before, next_pending) = (all.before(id), store::changes::next_pending(&app.reads, run.id, id).await?);
    Ok(Neighbours {
        previous: all.nth(before - 1),
        next: all.nth(before + 1),
        next_pending,
        before,
        total: all.total(),
    })
}
