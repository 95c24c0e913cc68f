//! The service and its client, on real Postgres.

mod access;
mod apply;
mod baselines;
mod bots;
mod carrying_over;
mod database;
mod decisions;
mod mock_forge;
mod pages;
mod scenarios;
#[path = "../support/mod.rs"]
mod support;
mod team;
mod uploads;
