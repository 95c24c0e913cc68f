//! Reads from a request who sent it.

use super::cookies;
use super::visit::Visit;
use crate::server::actions::{App, Credential};
use crate::server::model::{Caller, Error, Result};
use axum::extract::FromRequestParts;
use axum::http::{header, request::Parts};

impl FromRequestParts<App> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Caller> {
        let Visit { address, base_url, .. } = parts.extensions.get().cloned().unwrap_or_default();
        let credential = match parts.headers.get(header::AUTHORIZATION) {
            Some(authorization) => {
                let (scheme, secret) = authorization.to_str().unwrap_or_default().split_once(' ').unwrap_or_default();
                Credential::Token(if scheme.eq_ignore_ascii_case("bearer") { secret.trim() } else { "" }.to_owned())
            }
            None => cookies::SESSION.read(&parts.headers, &base_url).map_or(Credential::None, Credential::Session),
        };
        Ok(Caller { identity: credential.identify(app).await?, address, base_url })
    }
}
