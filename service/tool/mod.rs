//! The diff tool: it finds the files to compare, and shows what the engine says of them. It needs no service.

pub mod comparison;
pub mod evidence;
pub mod history;
pub mod inputs;
pub mod report;
