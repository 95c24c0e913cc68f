//! The `spirv-review` executable: a diff tool, a review service and its client.
//!
//! Its stable interfaces are the command line and the REST API. To compare SPIR-V from Rust, use
//! `spirv-review-engine`.

#![forbid(unsafe_code)]

mod cli;
mod inputs;
mod paths;
mod report;

pub use cli::main;
