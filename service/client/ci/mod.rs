//! What an upload learns from its surroundings: the CI system, the repository and `spirv-review.toml`.

pub mod baseline;
pub mod built;
pub mod config;
pub mod detect;
pub mod expectations;
pub mod git_base;
pub mod id_token;
pub mod repository;
pub mod sources;
pub mod survey;
