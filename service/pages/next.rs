//! Leads to what is best reviewed next.

use super::run_bar::RunPage;
use super::{Parameters, with_parameters};
use crate::server::{App, Result};
use crate::store::{self, Window, changes::Filter};
use crate::wire::State as ReviewState;
use axum::extract::State;
use axum::response::Redirect;

/// A pattern in one of this many pending files is common, and is read once however many patterns are left.
const COMMON_SHARE: i64 = 5;

#[derive(serde::Deserialize)]
pub struct Place {
    /// The pattern that was just decided.
    after: Option<String>,
}

/// Patterns come first. Once only rare ones are left, and more of them than files, it is quicker to go by file.
pub async fn redirect(
    State(app): State<App>,
    RunPage(chrome, bar): RunPage,
    Parameters(Place { after }): Parameters<Place>,
) -> Result<Redirect> {
    let mut order = store::patterns::order(&app.reads, bar.run.id).await?;
    let place = order.iter().position(|(pattern, ..)| Some(pattern) == after.as_ref()).unwrap_or(0);
    order.rotate_left(place);
    order.retain(|(_, _, is_pending)| *is_pending);
    let is_worthwhile =
        |files: i64| order.len() as i64 <= bar.run.pending || files > 1 && files * COMMON_SHARE >= bar.run.pending;
    let path = match order.iter().find(|(_, files, _)| is_worthwhile(*files)) {
        Some((pattern, ..)) => format!("/patterns/{pattern}"),
        None => {
            let pending = Filter { state: Some(ReviewState::Pending), ..Filter::default() };
            let first = store::changes::list(&app.reads, bar.run.id, &pending, Window::new(None, 1)).await?.items.pop();
            first.map(|change| format!("/changes/{}", change.id)).unwrap_or_default()
        }
    };
    let query = chrome.here.split_once('?').map_or("", |(_, query)| query);
    let given: Vec<(String, String)> = serde_urlencoded::from_str(query).unwrap_or_default();
    let kept = given.iter().filter(|(name, _)| name != "after").map(|(name, value)| (name.as_str(), value.as_str()));
    Ok(Redirect::to(&with_parameters(&(bar.path() + &path), &Vec::from_iter(kept))))
}
