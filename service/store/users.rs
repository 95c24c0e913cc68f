//! Accounts, sessions and sign-in links.

use super::{Db, Window};
use crate::server::Result;
use crate::wire::{Account, AccountSettings, Page};
use sqlx::{PgConnection, query, query_as, query_scalar};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct User {
    pub id: i64,
    pub name: String,
    pub password_hash: Option<String>,
    pub site_admin: bool,
    pub invited: bool,
    pub joined_by_rule: bool,
    pub disabled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "kebab-case")]
pub enum Purpose {
    /// Creates the first site admin.
    Setup,
    /// Lets an account's owner choose how to sign in.
    Invitation,
    /// Signs in as the demo's reviewer, any number of times.
    Demo,
}

#[derive(sqlx::FromRow)]
pub struct Link {
    pub purpose: Purpose,
    pub user_id: Option<i64>,
    #[sqlx(default)]
    pub user_name: Option<String>,
    pub destination: String,
}

/// `None` if the name is taken.
pub async fn create(db: impl Db<'_>, name: &str, site_admin: bool) -> Result<Option<User>> {
    let sql = "insert into users (name, site_admin) values ($1, $2) on conflict do nothing returning *";
    Ok(query_as(sql).bind(name).bind(site_admin).fetch_optional(db).await?)
}

pub async fn by_name(db: impl Db<'_>, name: &str) -> Result<Option<User>> {
    Ok(query_as("select * from users where lower(name) = lower($1)").bind(name).fetch_optional(db).await?)
}

pub async fn has_site_admin(db: impl Db<'_>) -> Result<bool> {
    Ok(query_scalar("select exists (select from users where site_admin and not disabled)").fetch_one(db).await?)
}

pub async fn list(db: impl Db<'_>, window: Window) -> Result<Page<Account>> {
    let sql = "select * from users order by lower(name) offset $1 limit $2";
    Ok(window.page_by_count(query_as(sql).bind(window.after()).bind(window.fetch_limit()).fetch_all(db).await?))
}

/// Disabling an account also ends its sessions and links, so that none comes back with it.
pub async fn update(db: impl Db<'_>, id: i64, settings: &AccountSettings) -> Result<Account> {
    let sql = "with ended as (delete from sessions where user_id = $1 and $3), spent as (delete from sign_in_links where user_id = $1 and $3)
        update users set site_admin = coalesce($2, site_admin), disabled = coalesce($3, disabled) where id = $1 returning *";
    Ok(query_as(sql).bind(id).bind(settings.site_admin).bind(settings.disabled).fetch_one(db).await?)
}

/// Takes away every way of signing in to an account.
pub async fn reset(db: impl Db<'_>, id: i64) -> Result<Account> {
    let sql = "with ended as (delete from sessions where user_id = $1), unlinked as (delete from identities where user_id = $1)
        update users set password_hash = null, invited = true where id = $1 returning *";
    Ok(query_as(sql).bind(id).fetch_one(db).await?)
}

/// Records that an account has found its owner.
pub async fn activate(db: impl Db<'_>, id: i64, by_rule: bool) -> Result<User> {
    let sql = "update users set invited = false, joined_by_rule = $2 where id = $1 returning *";
    Ok(query_as(sql).bind(id).bind(by_rule).fetch_one(db).await?)
}

/// Also ends the account's sessions.
pub async fn set_password(db: &mut PgConnection, user_id: i64, password_hash: &str) -> Result<()> {
    let sql =
        "with ended as (delete from sessions where user_id = $1) update users set password_hash = $2 where id = $1";
    query(sql).bind(user_id).bind(password_hash).execute(db).await?;
    Ok(())
}

pub async fn by_session(db: impl Db<'_>, secret_hash: &str) -> Result<Option<User>> {
    let sql = "select u.* from sessions s join users u on u.id = s.user_id where s.secret_hash = $1 and s.expires_at > now() and not u.disabled";
    Ok(query_as(sql).bind(secret_hash).fetch_optional(db).await?)
}

pub async fn create_session(db: impl Db<'_>, secret_hash: &str, user_id: i64) -> Result<()> {
    let sql = "with expired as (delete from sessions where expires_at < now())
        insert into sessions values ($1, $2, now() + interval '30 days')";
    query(sql).bind(secret_hash).bind(user_id).execute(db).await?;
    Ok(())
}

pub async fn end_session(db: impl Db<'_>, secret_hash: &str) -> Result<()> {
    query("delete from sessions where secret_hash = $1").bind(secret_hash).execute(db).await?;
    Ok(())
}

pub async fn replace_link(
    db: impl Db<'_>,
    secret_hash: &str,
    purpose: Purpose,
    user_id: Option<i64>,
    destination: &str,
) -> Result<()> {
    let sql = "with replaced as (delete from sign_in_links where purpose = $2 and user_id is not distinct from $3)
        insert into sign_in_links values ($1, $2, $3, $4, now() + interval '7 days')";
    query(sql).bind(secret_hash).bind(purpose).bind(user_id).bind(destination).execute(db).await?;
    Ok(())
}

pub async fn find_link(db: impl Db<'_>, secret_hash: &str) -> Result<Option<Link>> {
    let sql = "select l.*, u.name as user_name from sign_in_links l left join users u on u.id = l.user_id
        where secret_hash = $1 and expires_at > now() and u.disabled is not true
            and (purpose <> 'setup' or not exists (select from users where site_admin and not disabled))";
    Ok(query_as(sql).bind(secret_hash).fetch_optional(db).await?)
}

pub async fn take_link(db: impl Db<'_>, secret_hash: &str) -> Result<Option<Link>> {
    let sql =
        "delete from sign_in_links where secret_hash = $1 and expires_at > now() and purpose <> 'demo' returning *";
    Ok(query_as(sql).bind(secret_hash).fetch_optional(db).await?)
}
