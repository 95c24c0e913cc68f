//! The rules of projects, runs and decisions. The API and the pages both call these.

pub mod admin_log;
pub mod baselines;
pub mod comments;
pub mod conclusion;
pub mod decisions;
pub mod diffs;
pub mod downloads;
pub mod events;
pub mod integrations;
pub mod names;
pub mod overview;
pub mod planning;
pub mod projects;
mod renames;
pub mod retention;
pub mod states;
pub mod uploads;
pub mod users;
pub mod verification;
