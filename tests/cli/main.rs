//! The commands that need no service.

mod accept;
mod behaviour;
mod diff;
mod evidence;
mod git;
mod history;
mod manual;
mod patches;
#[cfg(unix)]
mod review;
#[path = "../support/mod.rs"]
mod support;
