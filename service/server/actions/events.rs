//! Queues what forges and webhooks are to be told, in the transaction that makes it true and under its project's lock.

use crate::server::actions::App;
use crate::server::model::Result;
use crate::server::store::{self, jobs::Task};
use crate::wire::{Decision, DeliveryId, ProjectId, RunId, WebhookId};
use serde_json::{Value, json};
use sqlx::{PgConnection, PgTransaction};

/// Commits a transaction that may have changed the status of some of the project's runs.
pub async fn commit(app: &App, mut db: PgTransaction<'_>, project_id: ProjectId) -> Result<()> {
    announce_statuses(&mut db, project_id).await?;
    db.commit().await?;
    app.new_jobs.notify_waiters();
    Ok(())
}

pub async fn announce_statuses(db: &mut PgConnection, project_id: ProjectId) -> Result<()> {
    let runs = store::runs::take_unannounced(db, project_id).await?;
    tell_forge(db, project_id, &Vec::from_iter(runs.iter().map(|run| run.id))).await?;
    for run in runs {
        publish(db, project_id, &format!("run.{}", run.status), &json!({ "run": run })).await?;
    }
    Ok(())
}

/// Does nothing if the project has no forge.
pub async fn tell_forge(db: &mut PgConnection, project_id: ProjectId, runs: &[RunId]) -> Result<()> {
    if !runs.is_empty() && store::posts::mark_due(&mut *db, runs).await? {
        wake_forge(db, project_id).await?;
    }
    Ok(())
}

pub async fn wake_forge(db: &mut PgConnection, project_id: ProjectId) -> Result<()> {
    let lane = format!("forge {project_id}");
    if !store::jobs::wake(db, &lane).await? {
        store::jobs::enqueue_call(db, project_id, &lane, &Task::Reconcile).await?;
    }
    Ok(())
}

pub async fn wake_webhook(db: &mut PgConnection, webhook: WebhookId) -> Result<()> {
    store::jobs::wake(db, &lane_of(webhook)).await.map(drop)
}

fn lane_of(webhook: WebhookId) -> String {
    format!("webhook {webhook}")
}

pub async fn queue_for_webhook(
    db: &mut PgConnection,
    project_id: ProjectId,
    webhook: WebhookId,
    delivery: DeliveryId,
) -> Result<()> {
    store::jobs::enqueue_call(db, project_id, &lane_of(webhook), &Task::Deliver(delivery)).await
}

pub async fn decided(db: &mut PgConnection, run_id: RunId, decision: &Decision) -> Result<()> {
    let run = store::runs::reload(&mut *db, run_id).await?;
    publish(db, run.project_id, &format!("decision.{}", decision.kind), &json!({ "run": run, "decision": decision }))
        .await
}

async fn publish(db: &mut PgConnection, project_id: ProjectId, event: &str, data: &Value) -> Result<()> {
    for (delivery, webhook) in store::webhooks::add_deliveries(db, project_id, event, data).await? {
        queue_for_webhook(db, project_id, webhook, delivery).await?;
    }
    Ok(())
}
