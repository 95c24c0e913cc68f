//! Who the owners of accounts are to sign-in providers.

use super::Db;
use crate::server::model::{Result, User};
use crate::wire::UserId;
use sqlx::{query, query_as, query_scalar};

pub async fn owner(db: impl Db<'_>, issuer: &str, subject: &str) -> Result<Option<User>> {
    let user = query_as!(
        User,
        "select u.id, u.name, u.password_hash, u.site_admin, u.invited, u.joined_by_rule, u.disabled
        from identities i join users u on u.id = i.user_id where issuer = $1 and subject = $2",
        issuer,
        subject,
    );
    Ok(user.fetch_optional(db).await?)
}

/// False if the identity has an account already, or the account has one from this issuer.
pub async fn add(db: impl Db<'_>, issuer: &str, subject: &str, user_id: UserId) -> Result<bool> {
    let insert =
        query!("insert into identities values ($1, $2, $3) on conflict do nothing", issuer, subject, user_id.0);
    Ok(insert.execute(db).await?.rows_affected() > 0)
}

pub async fn issuers(db: impl Db<'_>, user_id: UserId) -> Result<Vec<String>> {
    Ok(query_scalar!("select issuer from identities where user_id = $1", user_id.0).fetch_all(db).await?)
}
