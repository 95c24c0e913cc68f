//! The service and its client, on real Postgres.

mod access;
mod accounts;
mod action;
mod apply;
mod backups;
mod baselines;
mod bots;
mod carrying_over;
mod cluster;
mod compatibility;
mod database;
mod decisions;
#[cfg(target_os = "linux")]
mod evidence;
mod faults;
mod file_history;
mod forges;
mod forms;
mod gerrit;
mod histories;
mod job_tokens;
mod limits;
mod merge_gate;
mod mock_forge;
mod mock_provider;
mod monitoring;
mod pages;
mod pooling;
mod providers;
mod pull_requests;
mod reference;
mod renumberings;
mod retention;
mod routes;
mod rules;
mod scenarios;
mod secret_key;
mod setting_up;
mod sight;
#[path = "../support/mod.rs"]
mod support;
mod team;
mod tokens;
mod uploads;
mod visitor;
mod workers;
