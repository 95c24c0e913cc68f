//! Lets each form of a page be acted on once.

use super::{App, secrets};
use crate::server::model::{Caller, Result};
use crate::server::store::used_forms;

fn key(caller: &Caller, once: &str) -> String {
    secrets::hash(&format!("{} {once}", caller.key()))
}

/// False if the form has been sent before.
pub async fn claim(app: &App, caller: &Caller, once: &str) -> Result<bool> {
    caller.require_signed_in()?;
    used_forms::claim(&app.db, &key(caller, once)).await
}

/// For a form that was refused, and may be corrected.
pub async fn release(app: &App, caller: &Caller, once: &str) -> Result<()> {
    used_forms::release(&app.db, &key(caller, once)).await
}
