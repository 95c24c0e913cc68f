//! The types of the service, and the rules of review as plain functions over plain values. Nothing here does I/O.

mod accounts;
pub mod baselines;
pub mod branches;
mod caller;
pub mod carrying;
pub mod changes;
pub mod checks;
pub mod ci_jobs;
pub mod conflicts;
pub mod counts;
mod error;
mod filters;
pub mod hints;
pub mod history;
mod limits;
pub mod names;
pub mod order;
mod paging;
pub mod selection;
pub mod settings;
pub mod shards;
pub mod states;
pub mod uploads;
pub mod withdrawals;

pub use accounts::{Grant, Issuer, Link, Purpose, User};
pub use caller::{Access, Caller, Identity};
pub use error::{Error, ErrorKind, Result};
pub use filters::{ChangeFilter, CommentFilter, RunFilter, Sort};
pub use paging::Window;

/// The suite of a run that names none.
pub const DEFAULT_SUITE: &str = "default";
