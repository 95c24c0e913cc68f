//! The `spirv-review` executable: a diff tool, a review service and its client.
//!
//! Its stable interfaces are the command line and the REST API. To compare SPIR-V from Rust, use
//! `spirv-review-engine`. Each module here imports only those that are listed after it:
//!
//! - `cli` has one file for each command.
//! - `server` is the review service.
//! - `client` talks to that service, and learns what an upload needs from CI and git.
//! - `tool` compares files and shows the result, with no service.
//! - `common` has the evidence and the reports, which the tool and the service share.
//! - `wire` has the messages of the REST API.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(feature = "server"),
    allow(dead_code, reason = "the client and the service share their messages and views")
)]

mod cli;
mod client;
mod common;
mod paths;
mod random;
#[cfg(feature = "server")]
mod server;
mod tool;
mod wire;

pub use cli::main;
