//! Calls to other services, and the guard on where they may go. Nothing here touches the database.

pub mod forges;
pub mod guard;
pub mod id_tokens;
pub mod providers;
pub mod webhooks;
