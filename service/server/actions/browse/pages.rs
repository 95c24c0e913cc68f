//! All that one page of a run shows, loaded at once.

use crate::server::actions::{App, diffs};
use crate::server::model::changes::{FileEdit, InterfaceChange, Neighbours, PatternTurn, Rejection, Scope};
use crate::server::model::{ChangeFilter, CommentFilter, Error, Result, Window};
use crate::server::store;
use crate::wire::{Change, ChangeId, Comment, Decision, Hint, Page, Pattern, Run, State};
use spirv_review_engine::{FileDiff, Verdict};

const PATTERNS_PER_PAGE: u32 = 40;
const VARIANTS_PER_PAGE: u32 = 50;
/// How many files or decisions a run's summary lists under one heading.
const LISTED: u32 = 25;
/// A pattern is rare if it is in no more than this share of the files that need review.
const RARE_PERCENT: i64 = 3;
/// A pattern in one of this many pending files is common, and is read once however many patterns are left.
const COMMON_SHARE: i64 = 5;

#[derive(serde::Deserialize)]
pub struct SummaryCursors {
    patterns: Option<i64>,
    one_offs: Option<i64>,
}

pub struct RunView {
    pub patterns: Page<Pattern>,
    pub one_offs: Page<Pattern>,
    pub pattern_count: usize,
    /// The first of the files with a rare pattern.
    pub odd_files: Vec<Change>,
    pub odd_file_count: usize,
    pub interface: Vec<InterfaceChange>,
    pub new_files: i64,
    pub carried_files: i64,
    pub rejections: Vec<Rejection>,
    pub files: Page<Change>,
    pub decisions: Vec<Decision>,
    pub comments: Vec<Comment>,
}

pub async fn run_view(app: &App, run: &Run, cursors: &SummaryCursors) -> Result<RunView> {
    let (db, id, every_file) = (&app.reads, run.id, ChangeFilter::default());
    let (order, patterns, one_offs, interface, new_files, files, decisions, comments) = tokio::try_join!(
        store::patterns::order(db, id),
        store::patterns::list(db, id, 2..=i64::MAX, Window::new(cursors.patterns, PATTERNS_PER_PAGE)),
        store::patterns::list(db, id, 1..=1, Window::new(cursors.one_offs, PATTERNS_PER_PAGE)),
        store::changes::interface_changes(db, id, 6),
        store::changes::count_new(db, id),
        store::changes::list(db, id, &every_file, Window::new(None, 2 * LISTED)),
        store::decisions::list(db, run.project_id, Some(id), Window::new(None, LISTED)),
        comments(app, run, Scope::default()),
    )?;
    let reviewable = run.pending + run.approved + run.rejected;
    let is_rare = |turn: &&PatternTurn| turn.files == 1 || 100 * turn.files <= RARE_PERCENT * reviewable;
    let rare: Vec<&str> = order.iter().filter(is_rare).map(|turn| turn.pattern.as_str()).collect();
    let odd = if rare.len() < order.len() { store::patterns::files_with(db, id, &rare).await? } else { Vec::new() };
    Ok(RunView {
        patterns,
        one_offs,
        pattern_count: order.len(),
        odd_files: store::changes::by_ids(db, id, &odd[..odd.len().min(LISTED as usize)]).await?,
        odd_file_count: odd.len(),
        interface,
        new_files,
        carried_files: if run.previous_run_id.is_some() { store::changes::count_carried(db, id).await? } else { 0 },
        rejections: rejections(app, run, Scope::default()).await?,
        files,
        decisions: decisions.items,
        comments,
    })
}

/// With those of the pull request's earlier runs.
async fn comments(app: &App, run: &Run, scope: Scope<'_>) -> Result<Vec<Comment>> {
    let filter = CommentFilter { change_id: scope.change, pattern: scope.pattern.map(str::to_owned), earlier: true };
    store::comments::list(&app.reads, run.id, &filter, 0, None).await
}

async fn rejections(app: &App, run: &Run, scope: Scope<'_>) -> Result<Vec<Rejection>> {
    if run.rejected == 0 { Ok(Vec::new()) } else { store::sight::rejections(&app.reads, run.id, scope).await }
}

pub struct ChangeView {
    pub change: Change,
    /// Empty until it is computed.
    pub diff: FileDiff,
    pub raw_diff: Option<FileDiff>,
    pub edits: Vec<FileEdit>,
    pub neighbours: Neighbours,
    pub decisions: Vec<Decision>,
    pub hints: Vec<Hint>,
    pub rejections: Vec<Rejection>,
    pub comments: Vec<Comment>,
}

/// `filter` says which files are its neighbours.
pub async fn change_view(
    app: &App,
    run: &Run,
    id: ChangeId,
    filter: &ChangeFilter,
    with_raw_diff: bool,
) -> Result<ChangeView> {
    let (db, change) = (&app.reads, super::change(app, run, id).await?);
    let scope = Scope { change: Some(id), ..Scope::default() };
    let (stored, edits, neighbours, decisions, hints, rejections, comments) = tokio::try_join!(
        store::diffs::of_change(db, id),
        store::patterns::of_change(db, id),
        store::changes::neighbours(db, run.id, filter, id),
        store::decisions::on_change(db, id),
        super::hints(app, run, &change),
        rejections(app, run, scope),
        comments(app, run, scope),
    )?;
    let diff = stored.unwrap_or_else(|| FileDiff::empty(Verdict::Changed));
    let raw_diff = if with_raw_diff { Some(diffs::as_text(app, run.project_id, &change).await?) } else { None };
    Ok(ChangeView { change, diff, raw_diff, edits, neighbours, decisions, hints, rejections, comments })
}

pub struct PatternView {
    pub pattern: Pattern,
    pub variants: Page<Pattern>,
    pub would_finish: i64,
    /// Every pattern of the run.
    pub order: Vec<PatternTurn>,
    /// Which example this is, from 0, and how many there are.
    pub example: usize,
    pub examples: usize,
    pub change: Change,
    pub diff: FileDiff,
    pub rejections: Vec<Rejection>,
    pub comments: Vec<Comment>,
}

/// With a `variant`, only the files that have it are examples. `variants_from` is a cursor into the list of variants.
pub async fn pattern_view(
    app: &App,
    run: &Run,
    id: &str,
    variant: Option<&str>,
    example: usize,
    variants_from: Option<i64>,
) -> Result<PatternView> {
    let (db, scope) = (&app.reads, Scope { change: None, pattern: Some(id), variant });
    let (pattern, variants, would_finish, order, examples, rejections, comments) = tokio::try_join!(
        store::patterns::get(db, run.id, id),
        store::patterns::variants(db, run.id, id, Window::new(variants_from, VARIANTS_PER_PAGE)),
        store::patterns::would_finish(db, run.id, id),
        store::patterns::order(db, run.id),
        store::patterns::examples(db, run.id, id, variant),
        rejections(app, run, scope),
        comments(app, run, scope),
    )?;
    let example = example.min(examples.len().saturating_sub(1));
    let change_id = *examples.get(example).ok_or_else(|| Error::not_found("variant"))?;
    let (change, diff) =
        tokio::try_join!(store::changes::get(db, run.id, change_id), store::diffs::of_change(db, change_id))?;
    let diff = diff.ok_or_else(|| Error::not_found("diff"))?;
    Ok(PatternView {
        pattern,
        variants,
        would_finish,
        order,
        example,
        examples: examples.len(),
        change,
        diff,
        rejections,
        comments,
    })
}

pub enum Next {
    Pattern(String),
    Change(ChangeId),
    Nothing,
}

/// Patterns come first, from the one `after` on. Once only rare ones are left, and more of them than files, it is
/// quicker to go by file.
pub async fn next_to_review(app: &App, run: &Run, after: Option<&str>) -> Result<Next> {
    let mut order = store::patterns::order(&app.reads, run.id).await?;
    let place = order.iter().position(|turn| Some(turn.pattern.as_str()) == after).unwrap_or(0);
    order.rotate_left(place);
    order.retain(|turn| turn.is_pending);
    let are_fewer_than_files = order.len() as i64 <= run.pending;
    let is_worthwhile =
        |turn: &PatternTurn| are_fewer_than_files || turn.files > 1 && turn.files * COMMON_SHARE >= run.pending;
    if let Some(turn) = order.into_iter().find(is_worthwhile) {
        return Ok(Next::Pattern(turn.pattern));
    }
    let pending = ChangeFilter { state: Some(State::Pending), ..ChangeFilter::default() };
    let first = store::changes::list(&app.reads, run.id, &pending, Window::new(None, 1)).await?.items.pop();
    Ok(first.map_or(Next::Nothing, |change| Next::Change(change.id)))
}
