//! A suite's size along its baseline branch.

use super::{App, diffs, history};
use crate::server::model::Result;
use crate::server::store;
use crate::wire::{ContentHash, ProjectId, Run};
use spirv_review_engine::{Measure, measure};
use std::collections::{BTreeMap, BTreeSet};

pub use store::measures::Point;

const MOST_POINTS: i64 = 200;

/// Each content is measured once, so a run costs only what it has changed.
pub async fn measure_suite(app: &App, run: &Run) -> Result<()> {
    let Some(manifest) = &run.output_manifest else { return Ok(()) };
    let outputs = store::contents::manifest(&app.db, run.project_id, manifest).await?;
    let mut known = store::measures::known(&app.db, &Vec::from_iter(outputs.values())).await?;
    let missing: BTreeSet<&ContentHash> = outputs.values().filter(|hash| !known.contains_key(*hash)).collect();
    let (missing, grammar) = (Vec::from_iter(missing), app.grammar);
    let measured = diffs::read_each(app, run.project_id, &missing, move |file| measure(file, grammar)).await?;
    let measured: BTreeMap<ContentHash, Measure> = missing.into_iter().cloned().zip(measured).collect();
    store::measures::add(&app.db, &measured).await?;
    known.extend(measured);
    let mut total = Measure::default();
    outputs.values().filter_map(|hash| known.get(hash)).for_each(|&file| total += file);
    store::measures::set_of_suite(&app.db, run.id, &total).await
}

/// In the order of the commits, each with its last run.
pub async fn of_suite(app: &App, project_id: ProjectId, suite: &str) -> Result<Vec<Point>> {
    let (order, mut points) = tokio::try_join!(
        history::order(app, project_id, suite),
        store::measures::of_suite(&app.db, project_id, suite, MOST_POINTS)
    )?;
    points.sort_by_key(|point| order.place(point.run));
    points.dedup_by_key(|point| order.place(point.run));
    Ok(points)
}
