//! All that one page of a run shows, loaded at once.

use crate::paths::shader_of;
use crate::server::actions::{App, diffs, sources};
use crate::server::model::changes::{FileEdit, InterfaceChange, Neighbours, PatternTurn, Rejection, Scope};
use crate::server::model::{ChangeFilter, CommentFilter, Error, Result, Window};
use crate::server::store;
use crate::tool::report::SourceReport;
use crate::wire::{
    Change, ChangeId, Comment, Decision, Hint, Optimised, Page, Pattern, PatternEvidence, Run, State, Validation,
};
use spirv_review_engine::{FileDiff, Verdict};

const PATTERNS_PER_PAGE: u32 = 40;
const VARIANTS_PER_PAGE: u32 = 50;
/// How many files or decisions a run's summary lists under one heading.
const LISTED: u32 = 25;
/// How many files are listed for a piece of evidence.
const FIRST_FILES: u32 = 10;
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
    /// The first of the newly invalid files, and how many of all those are pending.
    pub invalid_files: Vec<Change>,
    pub pending_invalid: i64,
    /// The first of the files whose source changed too, which `files` then leaves out.
    pub changed_sources: Vec<Change>,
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
    let (db, id, evidence) = (&app.reads, run.id, &run.summary.evidence);
    let with_source = |source_changed| ChangeFilter { source_changed, ..ChangeFilter::default() };
    let by_compiler = with_source((evidence.changed_sources > 0).then_some(false));
    let (order, patterns, one_offs, interface, new_files, files, decisions, comments) = tokio::try_join!(
        store::patterns::order(db, id),
        store::patterns::list(db, id, 2..=i64::MAX, Window::new(cursors.patterns, PATTERNS_PER_PAGE)),
        store::patterns::list(db, id, 1..=1, Window::new(cursors.one_offs, PATTERNS_PER_PAGE)),
        store::changes::interface_changes(db, id, 6),
        store::changes::count_new(db, id),
        store::changes::list(db, id, &by_compiler, Window::new(None, 2 * LISTED)),
        store::decisions::list(db, run.project_id, Some(id), Window::new(None, LISTED)),
        comments(app, run, Scope::default()),
    )?;
    let reviewable = run.pending + run.approved + run.rejected;
    let is_rare = |turn: &&PatternTurn| turn.files == 1 || 100 * turn.files <= RARE_PERCENT * reviewable;
    let rare: Vec<&str> = order.iter().filter(is_rare).map(|turn| turn.pattern.as_str()).collect();
    let odd = if rare.len() < order.len() { store::patterns::files_with(db, id, &rare).await? } else { Vec::new() };
    Ok(RunView {
        invalid_files: first_files(app, run, evidence.newly_invalid() > 0, newly_invalid(None)).await?,
        pending_invalid: pending_invalid(app, run, None).await?.len() as i64,
        changed_sources: first_files(app, run, evidence.changed_sources > 0, with_source(Some(true))).await?,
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

fn newly_invalid(pattern: Option<&str>) -> ChangeFilter {
    ChangeFilter {
        validation: Some(Validation::NewlyInvalid),
        pattern: pattern.map(str::to_owned),
        ..ChangeFilter::default()
    }
}

/// The run's summary tells whether there can be any, which saves most pages a query.
async fn first_files(app: &App, run: &Run, has_any: bool, filter: ChangeFilter) -> Result<Vec<Change>> {
    match has_any {
        true => Ok(store::changes::list(&app.reads, run.id, &filter, Window::new(None, FIRST_FILES)).await?.items),
        false => Ok(Vec::new()),
    }
}

async fn pending_invalid(app: &App, run: &Run, pattern: Option<&str>) -> Result<Vec<ChangeId>> {
    match run.summary.evidence.newly_invalid() + run.summary.evidence.validator_failures {
        0 => Ok(Vec::new()),
        _ => store::evidence::pending_invalid(&app.reads, run.id, pattern).await,
    }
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
    // The folder of a language may stand before the file's name.
    let name = shader.rsplit_once('/').filter(|_| !change.path.starts_with(&shader)).map_or(&*shader, |(_, name)| name);
    let filter = ChangeFilter { path: Some(format!("{name}.")), ..ChangeFilter::default() };
    let alike = store::changes::list(&app.reads, run.id, &filter, Window::new(None, 1000)).await?.items;
    let mut outputs = Vec::new();
    for other in
        alike.into_iter().filter(|other| other.id != change.id && shader_of(&other.path) == shader).take(MOST_OUTPUTS)
    {
        let diff = store::diffs::of_change(&app.reads, run.id, other.id).await?;
        outputs.push((other, diff));
    }
    Ok(outputs)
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
        store::diffs::of_change(db, run.id, id),
        store::patterns::of_change(db, id),
        store::changes::neighbours(db, run.id, filter, id),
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

/// What is known of a pattern's files.
pub struct PatternFiles {
    pub evidence: PatternEvidence,
    /// The first that are newly invalid, and in how many of all those the pattern is pending.
    pub invalid: Vec<Change>,
    pub pending_invalid: i64,
    /// The first that are not the same after optimisation.
    pub not_same: Vec<Change>,
}

async fn pattern_files(app: &App, run: &Run, pattern: &str) -> Result<PatternFiles> {
    let evidence = store::evidence::of_pattern(&app.reads, run.id, pattern).await?;
    let mut not_same = Vec::new();
    for optimised in [Optimised::Different, Optimised::NotOptimised] {
        let filter =
            ChangeFilter { optimised: Some(optimised), pattern: Some(pattern.to_owned()), ..ChangeFilter::default() };
        not_same.extend(first_files(app, run, evidence.same_optimised > 0, filter).await?);
    }
    Ok(PatternFiles {
        invalid: first_files(app, run, evidence.newly_invalid > 0, newly_invalid(Some(pattern))).await?,
        pending_invalid: pending_invalid(app, run, Some(pattern)).await?.len() as i64,
        not_same,
        evidence,
    })
}

pub struct PatternView {
    pub files: PatternFiles,
    pub source: Option<SourceReport>,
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
    let (files, pattern, variants, would_finish, order, examples, rejections, comments) = tokio::try_join!(
        pattern_files(app, run, id),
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
        tokio::try_join!(store::changes::get(db, run.id, change_id), store::diffs::of_change(db, run.id, change_id))?;
    let diff = diff.ok_or_else(|| Error::not_found("diff"))?;
    Ok(PatternView {
        files,
        source: sources::read(app, run.project_id, change.source.as_ref()).await?,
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

/// Newly invalid files come first. Patterns follow, from the one `after` on. Once only rare ones are left, and more of them than files, it is
/// quicker to go by file.
pub async fn next_to_review(app: &App, run: &Run, after: Option<&str>) -> Result<Next> {
    if let Some(&first) = pending_invalid(app, run, None).await?.first().filter(|_| after.is_none()) {
        return Ok(Next::Change(first));
    }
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
