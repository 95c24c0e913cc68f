//! What site admins do to accounts.

use super::admin_log;
use crate::server::actions::App;
use crate::server::actions::accounts;
use crate::server::model::Caller;
use crate::server::model::{Error, Result};
use crate::server::model::{Identity, Issuer, Purpose, User, Window, names};
use crate::server::store::{self, users};
use crate::wire::{Account, AccountSettings, Invitation, LogEntry, NewAccount, Page};
use sqlx::PgTransaction;

pub async fn list(app: &App, caller: &Caller, window: Window) -> Result<Page<Account>> {
    caller.require_site_admin()?;
    users::list(&app.db, window).await
}

/// What all admins did, newest first.
pub async fn log(app: &App, caller: &Caller, window: Window) -> Result<Page<LogEntry>> {
    caller.require_site_admin()?;
    store::admin_log::list(&app.db, None, window).await
}

pub async fn invite(app: &App, caller: &Caller, new: &NewAccount) -> Result<Invitation> {
    caller.require_site_admin()?;
    let mut db = app.db.begin().await?;
    let user = users::create(&mut *db, names::check("an account", &new.name)?, new.site_admin).await?;
    hand_out(db, caller, &user.ok_or_else(|| accounts::name_taken(&new.name))?, "account.invite").await
}

/// Signs an account out and takes its password and providers away. The link lets its owner back in.
pub async fn reset(app: &App, caller: &Caller, name: &str) -> Result<Invitation> {
    let user = another(app, caller, name).await?;
    hand_out(app.db.begin().await?, caller, &user, "account.reset").await
}

/// The same for whoever runs the service, who needs no account. The link has no host.
pub async fn reset_as_operator(db: &sqlx::PgPool, name: &str) -> Result<Invitation> {
    let user = users::by_name(db, name).await?.ok_or_else(|| Error::not_found("account"))?;
    if user.disabled {
        return Err(Error::forbidden("this account is disabled; a site admin can enable it"));
    }
    let operator = Caller { identity: Identity::Operator, ..Caller::default() };
    hand_out(db.begin().await?, &operator, &user, "account.reset").await
}

async fn hand_out(mut db: PgTransaction<'_>, caller: &Caller, user: &User, action: &str) -> Result<Invitation> {
    let account = users::reset(&mut *db, user.id).await?;
    accounts::end_lockout(&mut *db, user).await?;
    let issuer = Issuer { user_id: caller.user().map(|own| own.id), project_id: None };
    let link = accounts::issue_link(&mut *db, Purpose::Invitation, Some(user.id), "/", issuer).await?;
    let subject = format!("{}{}", user.name, if user.site_admin { ", a site admin" } else { "" });
    admin_log::commit(db, caller, None, action, &subject).await?;
    Ok(Invitation { account, invitation_url: caller.base_url.clone() + &link })
}

pub async fn update(app: &App, caller: &Caller, name: &str, settings: &AccountSettings) -> Result<Account> {
    let user = another(app, caller, name).await?;
    let mut db = app.db.begin().await?;
    let account = users::update(&mut *db, user.id, settings).await?;
    let before = Account { site_admin: user.site_admin, disabled: user.disabled, ..account.clone() };
    let subject = format!("{}, {}", user.name, admin_log::differences(&before, &account)?);
    admin_log::commit(db, caller, None, "account.update", subject.trim_end_matches([',', ' '])).await?;
    Ok(account)
}

/// Nobody can lock themselves out, so there is always an admin left.
async fn another(app: &App, caller: &Caller, name: &str) -> Result<User> {
    caller.require_site_admin()?;
    let user = users::by_name(&app.db, name).await?.ok_or_else(|| Error::not_found("account"))?;
    match caller.user().is_some_and(|own| own.id == user.id) {
        true => Err(Error::forbidden("another site admin has to do this to your account")),
        false => Ok(user),
    }
}
