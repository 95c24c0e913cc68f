//! The diff tool: it finds the files to compare, shows what the engine says of them, and accepts them.
//! It needs no service.

pub mod comparison;
pub mod copies;
pub mod history;
pub mod in_order;
pub mod inputs;
pub mod pager;
pub mod review;
mod staging;
pub mod tree;
pub mod undo;
