//! The service and its client, on real Postgres.

mod access;
mod apply;
mod carrying_over;
mod database;
mod decisions;
mod pages;
#[path = "../support/mod.rs"]
mod support;
mod uploads;
