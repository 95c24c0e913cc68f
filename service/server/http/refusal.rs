//! The one mapping from the service's errors to HTTP, and the refusals that HTTP itself has.

use crate::server::model::{Error, ErrorKind};
use crate::wire::{ErrorDetail, ErrorReply};
use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

/// An error as a visitor gets it. It is JSON until `finish` finds that a page was asked for.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: StatusCode,
    /// Stable, for programs.
    pub code: &'static str,
    pub message: String,
    /// What the service made of the request, unless it never got that far.
    pub kind: Option<ErrorKind>,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        let (status, code) = match error.kind {
            ErrorKind::NotFound => (StatusCode::NOT_FOUND, "not_found"),
            ErrorKind::Unauthenticated => (StatusCode::UNAUTHORIZED, "unauthenticated"),
            ErrorKind::Forbidden => (StatusCode::FORBIDDEN, "forbidden"),
            ErrorKind::Invalid(code) => (StatusCode::UNPROCESSABLE_ENTITY, code),
            ErrorKind::Conflict(code) => (StatusCode::CONFLICT, code),
            ErrorKind::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            ErrorKind::LinkExpired => (StatusCode::GONE, "link_expired"),
            ErrorKind::TooManyAttempts => (StatusCode::TOO_MANY_REQUESTS, "too_many_attempts"),
            ErrorKind::ProviderFailed => (StatusCode::BAD_GATEWAY, "provider_failed"),
            ErrorKind::Damaged => (StatusCode::INTERNAL_SERVER_ERROR, "damaged"),
            ErrorKind::Internal => (StatusCode::INTERNAL_SERVER_ERROR, "internal"),
            ErrorKind::Busy | ErrorKind::Outage => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
        };
        Refusal { status, code, message: error.message, kind: Some(error.kind) }
    }
}

impl Refusal {
    /// For a refusal that axum or a middleware made, with the text that it gave.
    pub fn from_status(status: StatusCode, text: &str) -> Refusal {
        let (code, fallback) = match status {
            StatusCode::NOT_FOUND => ("not_found", "there is nothing at this address"),
            StatusCode::FORBIDDEN => ("cross_site", "a request from another site was refused"),
            StatusCode::METHOD_NOT_ALLOWED => ("method_not_allowed", "this address does not take that method"),
            StatusCode::PAYLOAD_TOO_LARGE => ("too_large", "the request is too large"),
            StatusCode::REQUEST_TIMEOUT => ("stalled", "the request stopped arriving"),
            _ if status.is_server_error() => return Error::internal(text).into(),
            _ => ("invalid_request", "the request is not understood"),
        };
        Refusal { status, code, message: if text.is_empty() { fallback } else { text }.to_owned(), kind: None }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let reply = ErrorReply { error: ErrorDetail { code: self.code.to_owned(), message: self.message.clone() } };
        (self.status, axum::Extension(self), Json(reply)).into_response()
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        Refusal::from(self).into_response()
    }
}
