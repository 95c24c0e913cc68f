//! The `spirv-review` executable: a diff tool, a review service and its client.
//!
//! Its stable interfaces are the command line and the REST API. To compare SPIR-V from Rust, use
//! `spirv-review-engine`.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(feature = "server"),
    allow(dead_code, reason = "the client and the service share their messages and views")
)]

mod ci;
mod cli;
mod client;
mod inputs;
mod paths;
mod random;
mod report;
mod wire;

#[cfg(feature = "server")]
mod api;
#[cfg(feature = "server")]
mod auth;
#[cfg(all(feature = "server", unix))]
mod database;
#[cfg(feature = "server")]
mod demo;
#[cfg(feature = "server")]
mod forge;
#[cfg(feature = "server")]
mod jobs;
#[cfg(feature = "server")]
mod outbound;
#[cfg(feature = "server")]
mod pages;
#[cfg(feature = "server")]
mod review;
#[cfg(feature = "server")]
mod server;
#[cfg(feature = "server")]
mod store;
#[cfg(feature = "server")]
mod webhooks;

pub use cli::main;
