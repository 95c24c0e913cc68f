//! The rules of projects, runs and decisions. The API and the pages both call these.

pub mod comments;
pub mod conclusion;
pub mod decisions;
pub mod diffs;
pub mod names;
pub mod projects;
pub mod states;
pub mod uploads;
