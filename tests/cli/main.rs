//! The commands that need no service.

mod diff;
mod evidence;
mod git;
mod history;
#[path = "../support/mod.rs"]
mod support;
