//! The review service. Each layer imports only those that are listed after it:
//!
//! - `http` parses requests, calls one action, and renders the result.
//! - `jobs` has the workers, which call actions too.
//! - `actions` has one function for each thing that a user or a job does: it loads, asks `model`, saves and queues.
//! - `outside` calls forges, sign-in providers and webhooks.
//! - `store` has all SQL, and the private Postgres cluster.
//! - `model` has the types and the rules of review, and does no I/O.

pub mod actions;
pub mod http;
pub mod jobs;
pub mod model;
pub mod outside;
pub mod store;
