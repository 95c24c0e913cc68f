//! One function for each thing that a user or a job does. Each loads, asks `model`, saves, and queues what follows.

mod access;
pub mod accounts;
mod admin_log;
mod app;
pub mod baselines;
pub mod browse;
mod carrying;
pub mod ci_jobs;
pub mod comments;
pub mod conclusion;
pub mod decisions;
pub mod deliveries;
pub mod demo;
pub mod diffs;
pub mod downloads;
mod events;
pub mod forms;
pub mod history;
pub mod inbox;
pub mod integrations;
pub mod joining;
pub mod members;
pub mod monitoring;
pub mod notifications;
pub mod overview;
pub mod planning;
pub mod projects;
mod renames;
pub mod retention;
pub mod secrets;
pub mod uploads;
pub mod users;
pub mod vault;
pub mod verification;

pub use access::Credential;
pub use app::App;
