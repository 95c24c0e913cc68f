//! The diff tool: it finds the files to compare, and shows what the engine says of them. It needs no service.

pub mod inputs;
pub mod report;
