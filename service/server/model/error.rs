//! The one error type of the service. It knows nothing of HTTP: `http::refusal` gives each kind its status.

use std::fmt::Display;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    NotFound,
    Unauthenticated,
    Forbidden,
    /// The request can never succeed as it is. The code says why, for programs.
    Invalid(&'static str),
    /// The request does not fit what is stored now.
    Conflict(&'static str),
    TooLarge,
    LinkExpired,
    TooManyAttempts,
    ProviderFailed,
    /// Stored content no longer has its hash.
    Damaged,
    Internal,
    /// Other work got in the way of this, which may be its own fault and come again.
    Busy,
    /// No work at all could succeed now.
    Outage,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error { kind, message: message.into() }
    }

    pub fn not_found(what: &str) -> Error {
        Error::new(ErrorKind::NotFound, format!("there is no such {what}, or you have no access to it"))
    }

    pub fn unauthenticated(message: &str) -> Error {
        Error::new(ErrorKind::Unauthenticated, message)
    }

    pub fn forbidden(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Forbidden, message)
    }

    pub fn invalid(code: &'static str, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Invalid(code), message)
    }

    pub fn conflict(code: &'static str, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Conflict(code), message)
    }

    pub fn too_large(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::TooLarge, message)
    }

    /// The cause goes to the log, and not to the visitor.
    pub fn internal(cause: impl Display) -> Error {
        tracing::error!("{cause:#}");
        Error::new(ErrorKind::Internal, "something went wrong in the service; its log has the cause")
    }

    pub fn damaged(hash: impl Display) -> Error {
        let message = format!("the stored content {hash} is damaged; the operator can mend it");
        tracing::error!("{message}");
        Error::new(ErrorKind::Damaged, message)
    }

    pub fn busy(cause: impl Display) -> Error {
        tracing::warn!("the database is busy: {cause}");
        Error::new(ErrorKind::Busy, "the database is busy; try again")
    }

    pub fn no_database(cause: impl Display) -> Error {
        tracing::warn!("the database is not available: {cause}");
        Error::new(ErrorKind::Outage, "the database is not available")
    }

    pub fn disk_full() -> Error {
        Error::new(ErrorKind::Outage, "the database's disk is full")
    }

    /// Whether what was asked for is at fault, so that asking again will not help.
    pub fn is_refusal(&self) -> bool {
        use ErrorKind::{Busy, Damaged, Internal, Outage, ProviderFailed};
        !matches!(self.kind, ProviderFailed | Damaged | Internal | Busy | Outage)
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
