//! Passwords, and the random secrets of tokens, sessions and links.

use crate::server::model::{Error, Result};
use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

const PASSWORD_LENGTHS: std::ops::RangeInclusive<usize> = 8..=256;

/// Each hash takes 19 MiB, so a flood of sign-ins has to queue.
static HASHING: Semaphore = Semaphore::const_new(2);

/// A secret has 256 random bits, so a fast hash keeps it safe.
pub fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

pub async fn hash_password(password: String) -> Result<String> {
    if !PASSWORD_LENGTHS.contains(&password.chars().count()) {
        return Err(Error::invalid("invalid_password", "a password needs 8 to 256 characters"));
    }
    let _turn = HASHING.acquire().await;
    let hash = tokio::task::spawn_blocking(move || {
        Argon2::default().hash_password(password.as_bytes()).map(|hash| hash.to_string())
    });
    hash.await?.map_err(Error::internal)
}

/// Takes as long without a hash as with one, so that the time does not tell which names exist.
pub async fn verify_password(password: String, hash: Option<String>) -> Result<bool> {
    let _turn = HASHING.acquire().await;
    let verify = move || match hash.and_then(|hash| PasswordHash::new(&hash).ok()) {
        Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
        None => {
            let _ = Argon2::default().hash_password(password.as_bytes());
            false
        }
    };
    Ok(tokio::task::spawn_blocking(verify).await?)
}
