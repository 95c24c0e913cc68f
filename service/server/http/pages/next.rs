//! Leads to what is best reviewed next.

use super::run_bar::RunPage;
use super::{Parameters, with_parameters};
use crate::server::actions::App;
use crate::server::actions::browse::{self, Next};
use crate::server::model::Result;
use axum::extract::State;
use axum::response::Redirect;

#[derive(serde::Deserialize)]
pub struct LastPattern {
    /// The pattern that was just decided.
    after: Option<String>,
}

pub async fn redirect(
    State(app): State<App>,
    RunPage(chrome, bar): RunPage,
    Parameters(LastPattern { after }): Parameters<LastPattern>,
) -> Result<Redirect> {
    let path = match browse::next_to_review(&app, &bar.run, after.as_deref()).await? {
        Next::Pattern(pattern) => format!("/patterns/{pattern}"),
        Next::Change(id) => format!("/changes/{id}"),
        Next::Nothing => String::new(),
    };
    let query = chrome.here.split_once('?').map_or("", |(_, query)| query);
    let given: Vec<(String, String)> = serde_urlencoded::from_str(query).unwrap_or_default();
    let kept = given.iter().filter(|(name, _)| name != "after").map(|(name, value)| (name.as_str(), value.as_str()));
    Ok(Redirect::to(&with_parameters(&(bar.path() + &path), &Vec::from_iter(kept))))
}
