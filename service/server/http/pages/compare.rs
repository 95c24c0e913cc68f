//! Compares two pasted or dropped files, and stores nothing.

use super::{Chrome, render};
use crate::server::actions::App;
use crate::server::http::refusal::Refusal;
use crate::server::model::{Error, Result};
use crate::tool::report::html::{DiffView, Layout};
use crate::tool::report::{Count, Printable};
use askama::Template;
use axum::extract::{Multipart, State, multipart::MultipartError};
use axum::response::Response;
use spirv_review_engine::{Change, FileDiff, Options};
use std::collections::HashMap;

#[derive(Template)]
#[template(path = "compare.html")]
struct Compare<'a> {
    chrome: Chrome,
    /// What was pasted on each side, so that it can be edited and sent again.
    texts: [String; 2],
    split: bool,
    result: Option<(&'a FileDiff, DiffView<'a>)>,
}

pub async fn form(chrome: Chrome) -> Result<Response> {
    chrome.caller.require_signed_in()?;
    render(&Compare { chrome, texts: Default::default(), split: false, result: None })
}

pub async fn compare(
    State(app): State<App>,
    chrome: Chrome,
    mut form: Multipart,
) -> std::result::Result<Response, Refusal> {
    chrome.caller.require_signed_in()?;
    let unreadable = |error: MultipartError| Refusal::from_status(error.status(), &error.body_text());
    let mut fields: HashMap<String, Vec<u8>> = HashMap::new();
    while let Some(field) = form.next_field().await.map_err(unreadable)? {
        if field.file_name() != Some("") {
            fields.insert(field.name().unwrap_or_default().to_owned(), field.bytes().await.map_err(unreadable)?.into());
        }
    }
    let split = fields.contains_key("split");
    let texts = ["old", "new"]
        .map(|side| String::from_utf8_lossy(fields.get(side).map_or(&[][..], Vec::as_slice)).into_owned());
    let [old, new] = ["old", "new"]
        .map(|side| fields.remove(&format!("{side}_file")).or_else(|| fields.remove(side)).unwrap_or_default());
    app.limits.check_file(old.len().max(new.len()))?;
    let mut options = Options::default();
    (options.grammar, options.context, options.tokens) = (app.grammar, Some(3), true);
    let diff = tokio::task::spawn_blocking(move || spirv_review_engine::compare(Some(&old), Some(&new), &options))
        .await
        .map_err(Error::internal)?;
    let view = DiffView::new(&diff.sections, Layout { context: 3, split, ..Layout::default() });
    Ok(render(&Compare { chrome, texts, split, result: Some((&diff, view)) })?)
}
