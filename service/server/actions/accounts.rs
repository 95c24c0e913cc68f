//! Passwords, sessions, and the links that start an account.

use super::{admin_log, secrets};
use crate::random;
use crate::server::actions::App;
use crate::server::model::{Caller, Error, ErrorKind, Identity, Issuer, Link, Purpose, Result, User, names};
use crate::server::store::{Db, identities, password_attempts, users};
use crate::wire::UserId;
use sqlx::PgTransaction;

/// Makes a link and returns its path. It replaces the earlier ones with the same purpose and user.
pub async fn issue_link(
    db: impl Db<'_>,
    purpose: Purpose,
    user_id: Option<UserId>,
    destination: &str,
    issuer: Issuer,
) -> Result<String> {
    let secret = random::secret();
    users::replace_link(db, &secrets::hash(&secret), purpose, user_id, destination, issuer).await?;
    Ok(format!("/welcome/{secret}"))
}

/// The link that creates the first site admin, for as long as there is none.
pub async fn setup_link(app: &App) -> Result<Option<String>> {
    match users::has_site_admin(&app.db).await? {
        true => Ok(None),
        false => issue_link(&app.db, Purpose::Setup, None, "/", Issuer::default()).await.map(Some),
    }
}

pub fn spent_link() -> Error {
    Error::new(
        ErrorKind::LinkExpired,
        "this link has been used, has expired, or was replaced by a newer one; ask an admin for a new one",
    )
}

pub fn name_taken(name: &str) -> Error {
    Error::conflict("name_taken", format!("the name {name} is taken"))
}

pub async fn find_link(app: &App, secret: &str) -> Result<Link> {
    let hash = secrets::hash(secret);
    let link = users::find_link(&app.db, &hash).await?.ok_or_else(spent_link)?;
    let outgrown =
        "this account now has rights that whoever made this link could not grant; ask a site admin for a new one";
    if users::is_link_sound(&app.db, &hash).await? {
        Ok(link)
    } else {
        Err(Error::new(ErrorKind::LinkExpired, outgrown))
    }
}

/// Uses a link up to give its account a password. The setup link creates that account, as `name`.
pub async fn accept_link(
    app: &App,
    caller: &Caller,
    secret: &str,
    name: &str,
    password: String,
) -> Result<(User, Link)> {
    find_link(app, secret).await?;
    let password_hash = secrets::hash_password(password).await?;
    let mut db = app.db.begin().await?;
    let link = users::take_link(&mut *db, &secrets::hash(secret)).await?.ok_or_else(spent_link)?;
    let user_id = match link.user_id {
        Some(user_id) => user_id,
        None => users::create(&mut *db, names::check("an account", name)?, true).await?.ok_or(name_taken(name))?.id,
    };
    let user = users::activate(&mut *db, user_id, false).await?;
    users::set_password(&mut db, user_id, &password_hash).await?;
    end_lockout(&mut *db, &user).await?;
    let subject = if link.user_id.is_some() { "by invitation" } else { "as the first site admin" };
    commit_as(db, caller, &user, "account.join", subject).await?;
    Ok((user, link))
}

pub async fn end_lockout(db: impl Db<'_>, user: &User) -> Result<()> {
    password_attempts::forget(db, &secrets::hash(&user.name.to_lowercase()), None).await
}

/// Logs what someone did to their own account, who may not be signed in yet.
pub async fn commit_as(db: PgTransaction<'_>, caller: &Caller, user: &User, action: &str, subject: &str) -> Result<()> {
    admin_log::commit(db, &Caller { identity: Identity::User(user.clone()), ..caller.clone() }, None, action, subject)
        .await
}

/// The account, if the password is its own. A try counts against the limit before it costs a hash.
async fn try_password(app: &App, caller: &Caller, name: &str, password: String) -> Result<Option<User>> {
    // One IPv6 subscriber has a whole /64.
    let network =
        caller.address.map(|address| ipnet::IpNet::new_assert(address, if address.is_ipv4() { 32 } else { 64 }));
    let network = network.map(|network| network.trunc().to_string()).unwrap_or_default();
    let (name_hash, most) = (secrets::hash(&name.to_lowercase()), app.limits.sign_in_attempts);
    if !password_attempts::admit(&app.db, &name_hash, &network, most).await? {
        let minutes = password_attempts::WINDOW_MINUTES;
        let message = format!("too many wrong passwords: the limit is {most} in {minutes} minutes; try again later");
        return Err(Error::new(ErrorKind::TooManyAttempts, message));
    }
    let user = users::by_name(&app.db, name).await?;
    if !secrets::verify_password(password, user.as_ref().and_then(|user| user.password_hash.clone())).await? {
        return Ok(None);
    }
    password_attempts::forget(&app.db, &name_hash, Some(&network)).await?;
    Ok(user)
}

pub async fn check_password(app: &App, caller: &Caller, name: &str, password: String) -> Result<User> {
    let user = try_password(app, caller, name.trim(), password).await?;
    user.ok_or_else(|| Error::unauthenticated("the name or the password is wrong"))
}

/// Changes a password, and ends all of the account's sessions.
pub async fn change_password(app: &App, caller: &Caller, user: &User, current: String, new: String) -> Result<()> {
    if try_password(app, caller, &user.name, current).await?.is_none() {
        return Err(Error::forbidden("the current password is wrong"));
    }
    let password_hash = secrets::hash_password(new).await?;
    let mut db = app.db.begin().await?;
    users::set_password(&mut db, user.id, &password_hash).await?;
    commit_as(db, caller, user, "account.password", &user.name).await
}

/// Returns the secret for the session's cookie.
pub async fn start_session(app: &App, user: &User) -> Result<String> {
    if user.disabled {
        return Err(Error::forbidden("this account is disabled; a site admin can enable it"));
    }
    let secret = random::secret();
    users::create_session(&app.db, &secrets::hash(&secret), user.id).await?;
    tracing::info!(user = user.name, "signed in");
    Ok(secret)
}

pub async fn end_session(app: &App, secret: &str) -> Result<()> {
    users::end_session(&app.db, &secrets::hash(secret)).await
}

/// The account that the demo's link signs in to. Once the account has an owner, the link is no way into it.
pub async fn demo_user(app: &App, name: &str) -> Result<User> {
    users::by_name(&app.db, name).await?.filter(|user| user.invited && !user.site_admin).ok_or_else(spent_link)
}

/// The issuers of the providers that an account can sign in through.
pub async fn issuers(app: &App, user: &User) -> Result<Vec<String>> {
    identities::issuers(&app.db, user.id).await
}
