//! Work that comes due with time. Every process may do it, at any moment.

use crate::review::uploads;
use crate::server::App;
use std::time::Duration;

pub async fn fail_abandoned_runs(app: App, patience: Duration) {
    let interval = (patience / 4).clamp(Duration::from_millis(100), Duration::from_secs(30));
    while app.stop.run_until_cancelled(tokio::time::sleep(interval)).await.is_some() {
        // The error is logged where it arises, and the next round tries again.
        let _ = uploads::fail_abandoned(&app, patience).await;
    }
}
