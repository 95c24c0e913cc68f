//! What the tool and the service both do with a pair of files: gather evidence on it, and show the result.

pub mod blame;
pub mod evidence;
pub mod renames;
pub mod report;
pub mod source_rules;
