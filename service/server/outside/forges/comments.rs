//! Keeps one comment up to date, on a forge whose comments can be listed and edited.

use super::{Comment, Rest};
use crate::server::outside::guard::Failure;
use reqwest::Method;
use serde_json::{Value, json};

const COMMENTS_PER_PAGE: usize = 100;
const MOST_PAGES: usize = 50;

pub struct Routes<'a> {
    /// Where a pull request's comments are listed and created.
    pub list: &'a [&'a str],
    /// How one is edited, and the path that its ID is added to.
    pub edit: (Method, &'a [&'a str]),
}

pub async fn put(rest: &Rest<'_>, routes: &Routes<'_>, comment: &Comment<'_>) -> Result<i64, Failure> {
    let body = json!({ "body": format!("{}\n{}", comment.marker, comment.text) });
    if let Some(id) = comment.known {
        match edit(rest, routes, id, &body).await {
            // Someone has deleted it.
            Err(failure) if failure.status == Some(404) => {}
            outcome => return outcome,
        }
    }
    if let Some(id) = find(rest, routes, &comment.marker).await? {
        return edit(rest, routes, id, &body).await;
    }
    let created = rest.send(Method::POST, routes.list, &body).await?;
    created["id"].as_i64().ok_or_else(|| "the reply to a new comment has no ID".to_owned().into())
}

async fn edit(rest: &Rest<'_>, routes: &Routes<'_>, id: i64, body: &Value) -> Result<i64, Failure> {
    let (method, path) = &routes.edit;
    rest.send(method.clone(), &[*path, &[&id.to_string()]].concat(), body).await.map(|_| id)
}

async fn find(rest: &Rest<'_>, routes: &Routes<'_>, marker: &str) -> Result<Option<i64>, Failure> {
    for page in 1..=MOST_PAGES {
        let reply = rest.get(routes.list, Some(&format!("per_page={COMMENTS_PER_PAGE}&page={page}"))).await?;
        let listed = reply.as_array().map_or(&[][..], Vec::as_slice);
        let ours = listed.iter().find(|comment| comment["body"].as_str().is_some_and(|body| body.starts_with(marker)));
        if ours.is_some() || listed.len() < COMMENTS_PER_PAGE {
            return Ok(ours.and_then(|comment| comment["id"].as_i64()));
        }
    }
    Ok(None)
}
