//! Accounts, sessions, and the links that start them.

use super::secrets;
use crate::random;
use crate::review::names;
use crate::server::{App, Error, Result};
use crate::store::users::{self, Link, Purpose, User};

/// Makes a link and returns its path. It replaces the earlier ones with the same purpose and user.
pub async fn issue_link(app: &App, purpose: Purpose, user_id: Option<i64>, destination: &str) -> Result<String> {
    let secret = random::secret();
    users::replace_link(&app.db, &secrets::hash(&secret), purpose, user_id, destination).await?;
    Ok(format!("/welcome/{secret}"))
}

/// The link that creates the first site admin, for as long as there is none.
pub async fn setup_link(app: &App) -> Result<Option<String>> {
    match users::has_site_admin(&app.db).await? {
        true => Ok(None),
        false => issue_link(app, Purpose::Setup, None, "/").await.map(Some),
    }
}

fn spent_link() -> Error {
    Error::new(
        axum::http::StatusCode::GONE,
        "link_expired",
        "this link has been used or has expired; ask an admin for a new one",
    )
}

pub async fn find_link(app: &App, secret: &str) -> Result<Link> {
    users::find_link(&app.db, &secrets::hash(secret)).await?.ok_or_else(spent_link)
}

/// Uses a link up to give its account a password. The setup link creates that account, as `name`.
pub async fn accept_link(app: &App, secret: &str, name: &str, password: String) -> Result<(i64, Link)> {
    find_link(app, secret).await?;
    let password_hash = secrets::hash_password(password).await?;
    let mut db = app.db.begin().await?;
    let link = users::take_link(&mut *db, &secrets::hash(secret)).await?.ok_or_else(spent_link)?;
    let user_id = match link.user_id {
        Some(user_id) => user_id,
        None => {
            let user = users::create(&mut *db, names::check("an account", name)?, true).await?;
            user.ok_or_else(|| Error::conflict("name_taken", format!("the name {name} is taken")))?.id
        }
    };
    users::set_password(&mut db, user_id, &password_hash).await?;
    db.commit().await?;
    Ok((user_id, link))
}

pub async fn check_password(app: &App, name: &str, password: String) -> Result<User> {
    let user = users::by_name(&app.db, name.trim()).await?;
    let is_right =
        secrets::verify_password(password, user.as_ref().and_then(|user| user.password_hash.clone())).await?;
    user.filter(|_| is_right).ok_or_else(|| Error::unauthenticated("the name or the password is wrong"))
}

/// Changes a password, and ends all of the account's sessions.
pub async fn change_password(app: &App, user: &User, current: String, new: String) -> Result<()> {
    if !secrets::verify_password(current, user.password_hash.clone()).await? {
        return Err(Error::forbidden("the current password is wrong"));
    }
    users::set_password(&mut *app.db.acquire().await?, user.id, &secrets::hash_password(new).await?).await
}

/// Returns the secret for the session's cookie.
pub async fn start_session(app: &App, user_id: i64) -> Result<String> {
    let secret = random::secret();
    users::create_session(&app.db, &secrets::hash(&secret), user_id).await?;
    Ok(secret)
}
