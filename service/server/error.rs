//! The one error type of handlers and rules. `pages` and the API each give it their own form.

use crate::wire::{ErrorDetail, ErrorReply};
use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

pub type Result<T> = std::result::Result<T, Error>;

pub(super) const REQUEST_TOO_LARGE: &str = "the request is too large";
pub(super) const DISK_FULL: &str = "the database's disk is full";
const BUSY: &str = "the database is busy; try again";

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub status: StatusCode,
    pub code: &'static str,
    pub message: String,
}

impl Error {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Error {
        Error { status, code, message: message.into() }
    }

    pub fn not_found(what: &str) -> Error {
        Error::new(StatusCode::NOT_FOUND, "not_found", format!("there is no such {what}, or you have no access to it"))
    }

    pub fn unauthenticated(message: &str) -> Error {
        Error::new(StatusCode::UNAUTHORIZED, "unauthenticated", message)
    }

    pub fn forbidden(message: impl Into<String>) -> Error {
        Error::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    pub fn invalid(code: &'static str, message: impl Into<String>) -> Error {
        Error::new(StatusCode::UNPROCESSABLE_ENTITY, code, message)
    }

    pub fn conflict(code: &'static str, message: impl Into<String>) -> Error {
        Error::new(StatusCode::CONFLICT, code, message)
    }

    pub fn too_large(message: impl Into<String>) -> Error {
        Error::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
    }

    /// The cause goes to the log, and not to the visitor.
    pub fn internal(cause: impl std::fmt::Display) -> Error {
        tracing::error!("{cause:#}");
        Error::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "internal",
            "something went wrong in the service; its log has the cause",
        )
    }

    pub fn damaged(hash: &str) -> Error {
        let message = format!("the stored content {hash} is damaged; the operator can mend it");
        tracing::error!("{message}");
        Error::new(StatusCode::INTERNAL_SERVER_ERROR, "damaged", message)
    }

    pub fn unavailable(message: &str, cause: impl std::fmt::Display) -> Error {
        tracing::warn!("{message}: {cause}");
        Error::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", message)
    }

    /// Whether no work at all could succeed now. A conflict may instead be the fault of the work, and come again.
    pub fn is_outage(&self) -> bool {
        self.code == "unavailable" && self.message != BUSY
    }

    /// For a refusal that axum or a middleware made.
    pub fn from_status(status: StatusCode, text: &str) -> Error {
        let (code, fallback) = match status {
            StatusCode::NOT_FOUND => ("not_found", "there is nothing at this address"),
            StatusCode::FORBIDDEN => ("cross_site", "a request from another site was refused"),
            StatusCode::METHOD_NOT_ALLOWED => ("method_not_allowed", "this address does not take that method"),
            StatusCode::PAYLOAD_TOO_LARGE => return Error::too_large(REQUEST_TOO_LARGE),
            _ if status.is_server_error() => return Error::internal(text),
            _ => ("invalid_request", "the request is not understood"),
        };
        Error::new(status, code, if text.is_empty() { fallback } else { text })
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Error {
        let code = error.as_database_error().and_then(|error| error.code());
        match (code.as_deref(), &error) {
            (Some("22021" | "22P05"), _) => Error::invalid("invalid_request", "text cannot hold a NUL character"),
            (Some("53100"), _) => Error::unavailable(DISK_FULL, &error),
            // A missing reference means that a row went while this was under way.
            (Some("40001" | "40P01" | "23503"), _) => Error::unavailable(BUSY, &error),
            (Some(code), _)
                if ["08", "25006", "3D", "53", "55000", "57", "58"].iter().any(|class| code.starts_with(class)) =>
            {
                Error::unavailable("the database is not available", &error)
            }
            (_, sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed) => {
                Error::unavailable("the database is not available", &error)
            }
            _ => Error::internal(error),
        }
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Error {
        Error::internal(error)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Error {
        Error::internal(error)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Error {
        Error::internal(error)
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let reply = ErrorReply { error: ErrorDetail { code: self.code.to_owned(), message: self.message.clone() } };
        (self.status, axum::Extension(self), Json(reply)).into_response()
    }
}
