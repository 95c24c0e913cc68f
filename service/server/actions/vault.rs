//! Encrypts forge tokens and webhook secrets, with a key that the database and its backups never hold.

use super::App;
use crate::random;
use crate::server::model::{Error, Result};
use crate::server::outside::guard::Failure;
use crate::server::store;
use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use std::sync::Arc;

/// No token or secret has a space, so one that an earlier release stored as it is cannot start like this.
const MARK: &str = "sealed ";

/// Without a key, it takes no secret.
#[derive(Clone, Default)]
pub struct Vault(Option<Arc<LessSafeKey>>);

impl Vault {
    pub fn new(hexadecimal: &str) -> anyhow::Result<Vault> {
        let key = hex::decode(hexadecimal).ok().and_then(|bytes| UnboundKey::new(&CHACHA20_POLY1305, &bytes).ok());
        let key = key.context("a key is 64 hexadecimal digits, as `openssl rand -hex 32` prints them")?;
        Ok(Vault(Some(Arc::new(LessSafeKey::new(key)))))
    }

    pub fn seal(&self, secret: &str) -> Result<String> {
        let message =
            "the service has no key to encrypt this secret with; its operator must set SPIRV_REVIEW_SECRET_KEY";
        let key = self.0.as_ref().ok_or_else(|| Error::conflict("no_key", message))?;
        let (random, mut bytes) = (random::bytes(), secret.as_bytes().to_vec());
        let nonce = &random[..NONCE_LEN];
        let sealed = Nonce::try_assume_unique_for_key(nonce)
            .and_then(|nonce| key.seal_in_place_append_tag(nonce, Aad::empty(), &mut bytes));
        sealed.map_err(Error::internal)?;
        Ok(format!("{MARK}{}", BASE64_STANDARD.encode([nonce, &bytes].concat())))
    }

    pub fn open(&self, stored: &str) -> std::result::Result<String, Failure> {
        let Some(sealed) = stored.strip_prefix(MARK) else { return Ok(stored.to_owned()) };
        let opened = || {
            let mut bytes = BASE64_STANDARD.decode(sealed).ok()?;
            let (nonce, text) = bytes.split_at_mut_checked(NONCE_LEN)?;
            let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
            String::from_utf8(self.0.as_ref()?.open_in_place(nonce, Aad::empty(), text).ok()?.to_vec()).ok()
        };
        opened().ok_or_else(|| {
            Failure::lasting("its secret was encrypted with another key; give the service that key, or set it up again")
        })
    }
}

/// Encrypts what was stored with no key, and warns of what this key cannot open.
pub async fn seal_stored(app: &App) -> Result<()> {
    let (sealed, plain): (Vec<String>, Vec<String>) =
        store::sealed::all(&app.db).await?.into_iter().partition(|stored| stored.starts_with(MARK));
    for secret in plain.iter().filter(|_| app.vault.0.is_some()) {
        store::sealed::replace(&app.db, secret, &app.vault.seal(secret)?).await?;
    }
    let lost = sealed.iter().filter(|stored| app.vault.open(stored).is_err()).count();
    if lost > 0 {
        tracing::warn!(
            "{lost} forge tokens or webhook secrets were encrypted with another key, and this process cannot use them"
        );
    }
    Ok(())
}
