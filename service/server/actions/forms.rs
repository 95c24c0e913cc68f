//! Lets each form of a page be acted on once, and keeps what was typed into one and not used.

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

/// Keeps typed text for the next page, as it may not fit in an address. Returns its name there, which is empty if the text is.
pub async fn keep_text(app: &App, caller: &Caller, text: &str) -> Result<String> {
    if text.is_empty() {
        return Ok(String::new());
    }
    let name = crate::random::secret();
    used_forms::keep_text(&app.db, &key(caller, &name), text).await.map(|()| name)
}

pub async fn kept_text(app: &App, caller: &Caller, name: &str) -> Result<String> {
    Ok(used_forms::kept_text(&app.reads, &key(caller, name)).await?.unwrap_or_default())
}
