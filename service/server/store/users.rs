//! Accounts, sessions and sign-in links.

use super::Db;
use crate::server::model::{Issuer, Link, Purpose, Result, User, Window};
use crate::wire::{Account, AccountSettings, Page, Role, UserId};
use sqlx::{PgConnection, query, query_as, query_scalar};

/// A query whose two parts stand around a user's columns.
macro_rules! user {
    ($before:literal, $after:literal, $($parameters:tt)*) => {
        query_as!(User, $before + " id, name, password_hash, site_admin, invited, joined_by_rule, disabled " + $after, $($parameters)*)
    };
}

/// The same for what admins see of an account.
macro_rules! account {
    ($before:literal, $after:literal, $($parameters:tt)*) => {
        query_as!(Account, $before + " name, site_admin, disabled, invited, created_at " + $after, $($parameters)*)
    };
}

/// `None` if the name is taken.
pub async fn create(db: impl Db<'_>, name: &str, site_admin: bool) -> Result<Option<User>> {
    let insert = user!(
        "insert into users (name, site_admin) values ($1, $2) on conflict do nothing returning",
        "",
        name,
        site_admin
    );
    Ok(insert.fetch_optional(db).await?)
}

pub async fn by_name(db: impl Db<'_>, name: &str) -> Result<Option<User>> {
    Ok(user!("select", "from users where lower(name) = lower($1)", name).fetch_optional(db).await?)
}

pub async fn has_site_admin(db: impl Db<'_>) -> Result<bool> {
    Ok(query_scalar!(r#"select exists (select from users where site_admin and not disabled) as "exists!""#)
        .fetch_one(db)
        .await?)
}

pub async fn list(db: impl Db<'_>, window: Window) -> Result<Page<Account>> {
    let accounts =
        account!("select", "from users order by lower(name) offset $1 limit $2", window.after(), window.fetch_limit());
    Ok(window.page_by_count(accounts.fetch_all(db).await?))
}

/// Disabling an account also ends its sessions and links, so that none comes back with it.
pub async fn update(db: impl Db<'_>, id: UserId, settings: &AccountSettings) -> Result<Account> {
    let update = account!(
        "with ended as (delete from sessions where user_id = $1 and $3), spent as (delete from sign_in_links where user_id = $1 and $3)
        update users set site_admin = coalesce($2, site_admin), disabled = coalesce($3, disabled) where id = $1 returning",
        "", id.0, settings.site_admin, settings.disabled
    );
    Ok(update.fetch_one(db).await?)
}

/// Takes away every way of signing in to an account.
pub async fn reset(db: impl Db<'_>, id: UserId) -> Result<Account> {
    let update = account!(
        "with ended as (delete from sessions where user_id = $1), unlinked as (update identities set revoked = true where user_id = $1)
        update users set password_hash = null, invited = true, was_reset = was_reset or not invited where id = $1 returning",
        "", id.0
    );
    Ok(update.fetch_one(db).await?)
}

/// Records that an account has found its owner.
pub async fn activate(db: impl Db<'_>, id: UserId, by_rule: bool) -> Result<User> {
    Ok(user!("update users set invited = false, joined_by_rule = $2 where id = $1 returning", "", id.0, by_rule)
        .fetch_one(db)
        .await?)
}

/// Also ends the account's sessions.
pub async fn set_password(db: &mut PgConnection, id: UserId, password_hash: &str) -> Result<()> {
    let update = query!(
        "with ended as (delete from sessions where user_id = $1) update users set password_hash = $2 where id = $1",
        id.0,
        password_hash
    );
    update.execute(db).await?;
    Ok(())
}

pub async fn by_session(db: impl Db<'_>, secret_hash: &str) -> Result<Option<User>> {
    let user = user!(
        "select",
        "from sessions join users on id = user_id where secret_hash = $1 and expires_at > now() and not disabled",
        secret_hash
    );
    Ok(user.fetch_optional(db).await?)
}

pub async fn create_session(db: impl Db<'_>, secret_hash: &str, user_id: UserId) -> Result<()> {
    let insert = query!(
        "with expired as (delete from sessions where expires_at < now()) insert into sessions values ($1, $2, now() + interval '30 days')",
        secret_hash,
        user_id.0,
    );
    insert.execute(db).await?;
    Ok(())
}

pub async fn end_session(db: impl Db<'_>, secret_hash: &str) -> Result<()> {
    query!("delete from sessions where secret_hash = $1", secret_hash).execute(db).await?;
    Ok(())
}

pub async fn replace_link(
    db: impl Db<'_>,
    secret_hash: &str,
    purpose: Purpose,
    user_id: Option<UserId>,
    destination: &str,
    issuer: Issuer,
) -> Result<()> {
    let insert = query!(
        "with replaced as (delete from sign_in_links where purpose = $2 and user_id is not distinct from $3)
        insert into sign_in_links values ($1, $2, $3, $4, now() + interval '7 days', $5, $6)",
        secret_hash,
        purpose as _,
        user_id as _,
        destination,
        issuer.project_id as _,
        issuer.user_id as _,
    );
    insert.execute(db).await?;
    Ok(())
}

pub async fn find_link(db: impl Db<'_>, secret_hash: &str) -> Result<Option<Link>> {
    let link = query_as!(
        Link,
        r#"select l.purpose as "purpose!", l.user_id, l.destination as "destination!", u.name as "user_name?"
        from sign_in_links l left join users u on u.id = l.user_id
        where secret_hash = $1 and expires_at > now() and u.disabled is not true
            and (purpose <> 'setup' or not exists (select from users where site_admin and not disabled))"#,
        secret_hash,
    );
    Ok(link.fetch_optional(db).await?)
}

pub async fn take_link(db: impl Db<'_>, secret_hash: &str) -> Result<Option<Link>> {
    let delete = query_as!(
        Link,
        "delete from sign_in_links where secret_hash = $1 and expires_at > now() and purpose <> 'demo'
            and secret_hash in (select secret_hash from sound_links where secret_hash = $1)
        returning purpose, user_id, destination, (select name from users where id = user_id) as user_name",
        secret_hash,
    );
    Ok(delete.fetch_optional(db).await?)
}

/// Whether a link opens no more than whoever made it could grant now.
pub async fn is_link_sound(db: impl Db<'_>, secret_hash: &str) -> Result<bool> {
    let is_sound =
        query_scalar!(r#"select exists (select from sound_links where secret_hash = $1) as "found!""#, secret_hash);
    Ok(is_sound.fetch_one(db).await?)
}

pub async fn has_sound_link(db: impl Db<'_>, id: UserId) -> Result<bool> {
    let has_one = query_scalar!(
        r#"select exists (select from sound_links join sign_in_links l using (secret_hash)
            where l.user_id = $1 and expires_at > now()) as "found!""#,
        id.0
    );
    Ok(has_one.fetch_one(db).await?)
}

pub async fn was_reset(db: impl Db<'_>, id: UserId) -> Result<bool> {
    Ok(query_scalar!("select was_reset from users where id = $1", id.0).fetch_one(db).await?)
}

/// Ends the invitations to projects of those who are now in none.
pub async fn end_idle_invitations(db: impl Db<'_>) -> Result<()> {
    let delete = query!(
        "delete from sign_in_links l using users u where u.id = l.user_id and l.purpose = 'invitation' and not u.site_admin
            and starts_with(l.destination, '/projects/') and not exists (select from members where user_id = u.id)"
    );
    delete.execute(db).await?;
    Ok(())
}

/// Gives an account the rights of one that has never had an owner, and deletes that. False if it has had one.
pub async fn absorb(db: &mut PgConnection, id: UserId, unowned: UserId) -> Result<bool> {
    let roles = query!(
        "insert into members (project_id, user_id, role) select project_id, $1, role from members join users on id = user_id
        where id = $2 and invited and not was_reset
        on conflict (project_id, user_id) do update set role = excluded.role
        where array_position($3::text[], excluded.role) > array_position($3, members.role)",
        id.0,
        unowned.0,
        &Vec::from_iter(Role::Admin.and_lower().iter().map(Role::to_string)),
    );
    roles.execute(&mut *db).await?;
    let delete =
        query!("delete from users where id = $1 and invited and not was_reset returning name, site_admin", unowned.0);
    let Some(gone) = delete.fetch_optional(&mut *db).await? else { return Ok(false) };
    // A name that was made up at joining gives way to the one that the admin knows.
    let update = query!(
        "update users set site_admin = site_admin or $2, name = case when joined_by_rule then $3 else name end where id = $1",
        id.0,
        gone.site_admin,
        gone.name
    );
    update.execute(db).await?;
    Ok(true)
}
