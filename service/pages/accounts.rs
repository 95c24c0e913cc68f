//! Signing in and out, links that start an account, and changing a password.

use super::{Chrome, Parameters, local, render};
use crate::auth::{SESSION_COOKIE, accounts, secrets};
use crate::server::{App, Error, Result};
use crate::store::{
    self,
    users::{Link, Purpose},
};
use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use axum_extra::extract::cookie::Cookie;

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Fields {
    name: String,
    password: String,
    current_password: String,
    next: String,
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    chrome: &'a Chrome,
    fields: &'a Fields,
    problem: Option<&'a Error>,
}

#[derive(Template)]
#[template(path = "welcome.html")]
struct Welcome<'a> {
    chrome: &'a Chrome,
    link: &'a Link,
    name: &'a str,
    problem: Option<&'a Error>,
}

#[derive(Template)]
#[template(path = "account.html")]
struct Account<'a> {
    chrome: &'a Chrome,
    problem: Option<&'a Error>,
}

/// Shows a form again with what was wrong, so that nothing typed is lost.
fn again(problem: &Error, page: &impl Template) -> Result<Response> {
    Ok((problem.status, render(page)?).into_response())
}

async fn enter(app: &App, chrome: &Chrome, user_id: i64, destination: &str) -> Result<Response> {
    let secure = if chrome.caller.base_url.starts_with("https:") { "; Secure" } else { "" };
    let cookie = format!(
        "{SESSION_COOKIE}={}; Path=/; Max-Age=2592000; HttpOnly; SameSite=Lax{secure}",
        accounts::start_session(app, user_id).await?
    );
    Ok(([(axum::http::header::SET_COOKIE, cookie)], Redirect::to(local(destination))).into_response())
}

pub async fn sign_in_page(chrome: Chrome, Parameters(fields): Parameters<Fields>) -> Result<Response> {
    render(&SignIn { chrome: &chrome, fields: &fields, problem: None })
}

pub async fn sign_in(State(app): State<App>, chrome: Chrome, Form(fields): Form<Fields>) -> Result<Response> {
    match accounts::check_password(&app, &fields.name, fields.password.clone()).await {
        Ok(user) => enter(&app, &chrome, user.id, &fields.next).await,
        Err(problem) => again(&problem, &SignIn { chrome: &chrome, fields: &fields, problem: Some(&problem) }),
    }
}

pub async fn sign_out(State(app): State<App>, cookies: CookieJar) -> Result<impl IntoResponse> {
    if let Some(cookie) = cookies.get(SESSION_COOKIE) {
        store::users::end_session(&app.db, &secrets::hash(cookie.value())).await?;
    }
    Ok((cookies.remove(Cookie::build(SESSION_COOKIE).path("/")), Redirect::to("/sign-in")))
}

pub async fn welcome_page(State(app): State<App>, chrome: Chrome, Path(secret): Path<String>) -> Result<Response> {
    match accounts::find_link(&app, &secret).await? {
        Link { purpose: Purpose::Demo, user_id: Some(user_id), destination, .. } => {
            enter(&app, &chrome, user_id, &destination).await
        }
        link => render(&Welcome { chrome: &chrome, link: &link, name: "", problem: None }),
    }
}

pub async fn welcome(
    State(app): State<App>,
    chrome: Chrome,
    Path(secret): Path<String>,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    match accounts::accept_link(&app, &secret, fields.name.trim(), fields.password).await {
        Ok((user_id, link)) => enter(&app, &chrome, user_id, &link.destination).await,
        Err(problem) => {
            let link = accounts::find_link(&app, &secret).await?;
            again(&problem, &Welcome { chrome: &chrome, link: &link, name: &fields.name, problem: Some(&problem) })
        }
    }
}

pub async fn account_page(chrome: Chrome) -> Result<Response> {
    chrome.caller.require_signed_in()?;
    render(&Account { chrome: &chrome, problem: None })
}

pub async fn change_password(State(app): State<App>, chrome: Chrome, Form(fields): Form<Fields>) -> Result<Response> {
    let user = chrome.caller.user().ok_or_else(|| Error::unauthenticated("sign in first"))?;
    match accounts::change_password(&app, user, fields.current_password, fields.password).await {
        Ok(()) => enter(&app, &chrome, user.id, "/").await,
        Err(problem) => again(&problem, &Account { chrome: &chrome, problem: Some(&problem) }),
    }
}
