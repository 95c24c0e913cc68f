//! Who the owners of accounts are to sign-in providers.

use super::Db;
use super::users::User;
use crate::server::Result;
use sqlx::{query, query_as, query_scalar};

pub async fn owner(db: impl Db<'_>, issuer: &str, subject: &str) -> Result<Option<User>> {
    let sql = "select u.* from identities i join users u on u.id = i.user_id where issuer = $1 and subject = $2";
    Ok(query_as(sql).bind(issuer).bind(subject).fetch_optional(db).await?)
}

/// False if the identity has an account already, or the account has one from this issuer.
pub async fn add(db: impl Db<'_>, issuer: &str, subject: &str, user_id: i64) -> Result<bool> {
    let sql = "insert into identities values ($1, $2, $3) on conflict do nothing";
    Ok(query(sql).bind(issuer).bind(subject).bind(user_id).execute(db).await?.rows_affected() > 0)
}

pub async fn issuers(db: impl Db<'_>, user_id: i64) -> Result<Vec<String>> {
    Ok(query_scalar("select issuer from identities where user_id = $1").bind(user_id).fetch_all(db).await?)
}
