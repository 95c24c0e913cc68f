//! Signing in and out, links that start an account, and changing a password.

use super::{Chrome, Parameters, after_sign_in, form_guard, render};
use crate::server::actions::App;
use crate::server::actions::accounts;
use crate::server::http::cookies;
use crate::server::http::refusal::Refusal;
use crate::server::model::Caller;
use crate::server::model::{Error, Result};
use crate::server::model::{Link, Purpose, User};
use crate::server::outside::providers::Provider;
use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};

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
    providers: &'a [Provider],
    fields: &'a Fields,
    problem: Option<&'a Error>,
}

#[derive(Template)]
#[template(path = "welcome.html")]
struct Welcome<'a> {
    chrome: &'a Chrome,
    providers: &'a [Provider],
    secret: &'a str,
    link: &'a Link,
    name: &'a str,
    problem: Option<&'a Error>,
}

#[derive(Template)]
#[template(path = "account.html")]
struct Account<'a> {
    chrome: &'a Chrome,
    has_password: bool,
    /// Each with whether it is connected.
    providers: Vec<(&'a Provider, bool)>,
    problem: Option<&'a Error>,
}

/// Shows a form again with what was wrong, so that nothing typed is lost.
fn again(problem: &Error, page: &impl Template) -> Result<Response> {
    Ok((Refusal::from(problem.clone()).status, render(page)?).into_response())
}

pub async fn enter(app: &App, caller: &Caller, user: &User, destination: &str) -> Result<Response> {
    let cookie = cookies::SESSION.set(&accounts::start_session(app, user).await?, &caller.base_url);
    Ok(([cookie], Redirect::to(&after_sign_in(destination))).into_response())
}

pub async fn sign_in_page(
    State(app): State<App>,
    chrome: Chrome,
    Parameters(fields): Parameters<Fields>,
) -> Result<Response> {
    render(&SignIn { chrome: &chrome, providers: &app.providers, fields: &fields, problem: None })
}

pub async fn sign_in(State(app): State<App>, chrome: Chrome, Form(fields): Form<Fields>) -> Result<Response> {
    match accounts::check_password(&app, &chrome.caller, &fields.name, fields.password.clone()).await {
        Ok(user) => enter(&app, &chrome.caller, &user, &fields.next).await,
        Err(problem) => again(
            &problem,
            &SignIn { chrome: &chrome, providers: &app.providers, fields: &fields, problem: Some(&problem) },
        ),
    }
}

pub async fn sign_out(State(app): State<App>, caller: Caller, headers: HeaderMap) -> Result<impl IntoResponse> {
    if let Some(secret) = cookies::SESSION.read(&headers, &caller.base_url) {
        accounts::end_session(&app, &secret).await?;
    }
    Ok(([cookies::SESSION.set("", &caller.base_url)], Redirect::to("/sign-in")))
}

pub async fn welcome_page(State(app): State<App>, chrome: Chrome, Path(secret): Path<String>) -> Result<Response> {
    match accounts::find_link(&app, &secret).await? {
        Link { purpose: Purpose::Demo, user_name: Some(name), destination, .. } => {
            enter(&app, &chrome.caller, &accounts::demo_user(&app, &name).await?, &destination).await
        }
        link => render(&Welcome {
            chrome: &chrome,
            providers: &app.providers,
            secret: &secret,
            link: &link,
            name: "",
            problem: None,
        }),
    }
}

pub async fn welcome(
    State(app): State<App>,
    chrome: Chrome,
    Path(secret): Path<String>,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    match accounts::accept_link(&app, &chrome.caller, &secret, fields.name.trim(), fields.password).await {
        Ok((user, link)) => enter(&app, &chrome.caller, &user, &link.destination).await,
        Err(problem) => {
            let (link, providers) = (&accounts::find_link(&app, &secret).await?, &app.providers);
            again(
                &problem,
                &Welcome {
                    chrome: &chrome,
                    providers,
                    secret: &secret,
                    link,
                    name: &fields.name,
                    problem: Some(&problem),
                },
            )
        }
    }
}

fn own_account(chrome: &Chrome) -> Result<&User> {
    chrome.caller.require_signed_in()?;
    chrome.caller.user().ok_or_else(|| Error::forbidden("a token has no account"))
}

async fn account<'a>(app: &'a App, chrome: &'a Chrome, problem: Option<&'a Error>) -> Result<Account<'a>> {
    let user = own_account(chrome)?;
    let issuers = accounts::issuers(app, user).await?;
    let providers = app.providers.iter().map(|provider| (provider, issuers.contains(&provider.issuer))).collect();
    Ok(Account { chrome, has_password: user.password_hash.is_some(), providers, problem })
}

pub async fn account_page(State(app): State<App>, chrome: Chrome) -> Result<Response> {
    render(&account(&app, &chrome, None).await?)
}

pub async fn change_password(State(app): State<App>, chrome: Chrome, Form(fields): Form<Fields>) -> Result<Response> {
    let user = own_account(&chrome)?;
    match accounts::change_password(&app, &chrome.caller, user, fields.current_password, fields.password).await {
        Ok(()) => Ok(form_guard::with_notice(
            enter(&app, &chrome.caller, user, "/").await?,
            Some(form_guard::Notice::good("Your password is changed.")),
            &chrome.caller.base_url,
        )),
        Err(problem) => again(&problem, &account(&app, &chrome, Some(&problem)).await?),
    }
}
