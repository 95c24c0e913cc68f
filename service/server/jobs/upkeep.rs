//! Work that comes due with time. Every process may do it, at any moment.

use crate::server::actions::App;
use crate::server::actions::{retention, uploads};
use crate::server::model::Result;
use std::time::Duration;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
const CLEARING_INTERVAL: Duration = Duration::from_secs(6 * 3600);

pub async fn fail_abandoned_runs(app: App, patience: Duration) {
    let interval = (patience / 4).clamp(SHORTEST_INTERVAL, Duration::from_secs(30));
    repeat(&app, interval, || uploads::fail_abandoned(&app, patience)).await;
}

/// Without an age, it removes only what a deleted project has left behind.
pub async fn clear_out(app: App, age: Option<Duration>) {
    let interval = age.map_or(CLEARING_INTERVAL, |age| (age / 4).clamp(SHORTEST_INTERVAL, CLEARING_INTERVAL));
    let round = || async {
        if let Some(age) = age {
            retention::apply(&app, age).await?;
        }
        retention::remove_orphans(&app.db).await
    };
    repeat(&app, interval, round).await;
}

/// Each step of a round is a transaction, so a round can be cut off anywhere.
async fn repeat<Round: Future<Output = Result<()>>>(app: &App, interval: Duration, round: impl Fn() -> Round) {
    let rounds = async {
        loop {
            // The error is logged where it arises, and the next round tries again.
            let _ = round().await;
            tokio::time::sleep(interval).await;
        }
    };
    app.stop.run_until_cancelled(rounds).await;
}
