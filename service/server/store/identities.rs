//! Who the owners of accounts are to sign-in providers.

use super::Db;
use crate::server::model::{Result, User};
use crate::wire::UserId;
use sqlx::{PgConnection, query, query_as, query_scalar};

pub async fn owner(db: impl Db<'_>, issuer: &str, subject: &str) -> Result<Option<User>> {
    let user = query_as!(
        User,
        "select u.id, u.name, u.password_hash, u.site_admin, u.invited, u.joined_by_rule, u.disabled
        from identities i join users u on u.id = i.user_id where issuer = $1 and subject = $2 and not revoked",
        issuer,
        subject,
    );
    Ok(user.fetch_optional(db).await?)
}

/// False if the identity has an account already, or the account has one from this issuer.
pub async fn add(db: &mut PgConnection, issuer: &str, subject: &str, user_id: UserId) -> Result<bool> {
    let forget = query!(
        "delete from identities where revoked and issuer = $1 and (subject = $2 or user_id = $3)",
        issuer,
        subject,
        user_id.0
    );
    forget.execute(&mut *db).await?;
    let insert =
        query!("insert into identities values ($1, $2, $3) on conflict do nothing", issuer, subject, user_id.0);
    Ok(insert.execute(db).await?.rows_affected() > 0)
}

pub async fn issuers(db: impl Db<'_>, user_id: UserId) -> Result<Vec<String>> {
    Ok(query_scalar!("select issuer from identities where user_id = $1 and not revoked", user_id.0)
        .fetch_all(db)
        .await?)
}

/// The name of the account that a reset has taken this identity from.
pub async fn former_owner(db: impl Db<'_>, issuer: &str, subject: &str) -> Result<Option<String>> {
    let name = query_scalar!(
        "select name from identities join users on id = user_id where issuer = $1 and subject = $2 and revoked",
        issuer,
        subject
    );
    Ok(name.fetch_optional(db).await?)
}
