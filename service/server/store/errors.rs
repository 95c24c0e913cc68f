//! What the database's errors mean to the service.

use crate::server::model::Error;

const NUL_IN_TEXT: [&str; 2] = ["22021", "22P05"];
const DISK_FULL: &str = "53100";
/// A failed serialisation, a deadlock, and a row that went while another came to refer to it.
const CLASHES: [&str; 3] = ["40001", "40P01", "23503"];
/// The starts of the codes for a database that is unreachable, read-only, missing, out of resources or shutting down.
const OUTAGES: [&str; 7] = ["08", "25006", "3D", "53", "55000", "57", "58"];

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Error {
        let code = error.as_database_error().and_then(|error| error.code());
        match (code.as_deref(), &error) {
            (Some(code), _) if NUL_IN_TEXT.contains(&code) => {
                Error::invalid("invalid_request", "text cannot hold a NUL character")
            }
            (Some(DISK_FULL), _) => {
                tracing::warn!("the database's disk is full: {error}");
                Error::disk_full()
            }
            (Some(code), _) if CLASHES.contains(&code) => Error::busy(&error),
            (Some(code), _) if OUTAGES.iter().any(|start| code.starts_with(start)) => Error::no_database(&error),
            (_, sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed) => Error::no_database(&error),
            _ => Error::internal(error),
        }
    }
}
