//! Compares two pasted or dropped files, and stores nothing.

use super::{Chrome, render};
use crate::common::report::html::DiffView;
use crate::common::report::layout::Layout;
use crate::common::report::{Count, Printable};
use crate::server::actions::App;
use crate::server::http::refusal::Refusal;
use crate::server::model::{Error, Result};
use askama::Template;
use axum::extract::{Multipart, State, multipart::MultipartError};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use base64::{Engine, prelude::BASE64_STANDARD};
use spirv_review_engine::{Change, FileDiff, Options};

/// What was given for one side. It all goes back into the page, so that it can be sent again.
#[derive(Default)]
struct Given {
    name: &'static str,
    text: String,
    /// A file's name and content. It is used in place of the text.
    file: Option<(String, Vec<u8>)>,
}

impl Given {
    fn both() -> [Given; 2] {
        ["old", "new"].map(|name| Given { name, ..Given::default() })
    }

    fn bytes(&self) -> &[u8] {
        self.file.as_ref().map_or(self.text.as_bytes(), |(_, bytes)| bytes)
    }

    fn title(&self) -> &str {
        self.file.as_ref().map_or("the pasted text", |(name, _)| name)
    }

    /// The value of the box that keeps the file.
    fn kept(&self) -> String {
        format!("{} {}", BASE64_STANDARD.encode(self.bytes()), self.title())
    }

    /// A file that has just been chosen wins over text, and text over a file that was kept.
    fn take(&mut self, field: &str, file_name: Option<String>, bytes: &[u8]) {
        match field.strip_prefix(self.name) {
            Some("") => self.text = String::from_utf8_lossy(bytes).into_owned(),
            Some("_file") if file_name.as_deref() != Some("") => {
                (self.file, self.text) = (Some((file_name.unwrap_or_default(), bytes.to_vec())), String::new())
            }
            Some("_kept") if self.file.is_none() && self.text.trim().is_empty() => {
                let kept = str::from_utf8(bytes).ok().and_then(|kept| kept.split_once(' '));
                self.file =
                    kept.and_then(|(content, name)| Some((name.to_owned(), BASE64_STANDARD.decode(content).ok()?)));
            }
            _ => {}
        }
    }
}

#[derive(Template)]
#[template(path = "compare.html")]
struct Compare<'a> {
    chrome: Chrome,
    sides: &'a [Given; 2],
    split: bool,
    problem: Option<String>,
    result: Option<(&'a FileDiff, DiffView<'a>)>,
}

pub async fn form(chrome: Chrome) -> Result<Response> {
    chrome.caller.require_signed_in()?;
    render(&Compare { chrome, sides: &Given::both(), split: false, problem: None, result: None })
}

pub async fn compare(
    State(app): State<App>,
    chrome: Chrome,
    mut form: Multipart,
) -> std::result::Result<Response, Refusal> {
    chrome.caller.require_signed_in()?;
    let unreadable = |error: MultipartError| Refusal::from_status(error.status(), &error.body_text());
    let (mut sides, mut split) = (Given::both(), false);
    while let Some(field) = form.next_field().await.map_err(unreadable)? {
        let (name, file_name) = (field.name().unwrap_or_default().to_owned(), field.file_name().map(str::to_owned));
        let bytes = field.bytes().await.map_err(unreadable)?;
        sides.iter_mut().for_each(|side| side.take(&name, file_name.clone(), &bytes));
        split |= name == "split";
    }
    if let Some(side) = sides.iter().find(|side| side.bytes().trim_ascii().is_empty()) {
        let problem = Some(format!("The {} side is empty. Paste a file there, or choose one.", side.name));
        let page = render(&Compare { chrome, sides: &sides, split, problem, result: None })?;
        return Ok((StatusCode::UNPROCESSABLE_ENTITY, page).into_response());
    }
    let [old, new] = sides.each_ref().map(|side| side.bytes().to_vec());
    app.limits.check_file(old.len().max(new.len()))?;
    let mut options = Options::default();
    (options.grammar, options.context, options.tokens) = (app.grammar, Some(3), true);
    let diff = tokio::task::spawn_blocking(move || spirv_review_engine::compare(Some(&old), Some(&new), &options))
        .await
        .map_err(Error::internal)?;
    let view = DiffView::new(&diff.sections, Layout { context: 3, split, is_whole: true, ..Layout::default() });
    let page = render(&Compare { chrome, sides: &sides, split, problem: None, result: Some((&diff, view)) })?;
    // The browser must keep this page for Back to show it, as nothing here can make it again.
    Ok(([(header::CACHE_CONTROL, "private, no-cache")], page).into_response())
}
