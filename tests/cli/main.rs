//! The commands that need no service.

mod diff;
mod git;
#[path = "../support/mod.rs"]
mod support;
