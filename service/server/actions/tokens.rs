//! A project's tokens. An admin manages all of them, and anyone else their personal ones.

use super::{App, admin_log, secrets};
use crate::random;
use crate::server::model::{Access, Error, Result, Window, names};
use crate::server::store;
use crate::wire::{CreatedToken, NewToken, Page, Role, Token, TokenId, UserId};

/// The account whose tokens alone the caller manages, unless they are an admin.
fn only_of(access: &Access) -> Result<Option<UserId>> {
    access.caller.require_signed_in()?;
    match access.caller.user() {
        _ if access.role == Role::Admin => Ok(None),
        Some(user) => Ok(Some(user.id)),
        None => Err(Error::forbidden("a token manages tokens only if its role is admin")),
    }
}

pub async fn create(app: &App, access: &Access, token: &NewToken) -> Result<CreatedToken> {
    if only_of(access)?.is_some() && !token.personal {
        return Err(Error::forbidden("only an admin makes a token that is not personal"));
    }
    if token.role > access.role {
        return Err(Error::forbidden(format!(
            "a token cannot have a higher role than yours, which is {}",
            access.role
        )));
    }
    names::check_line("a token's name", Some(&token.name))?;
    if token.expires_in_days == Some(0) {
        return Err(Error::invalid("invalid_request", "a token lasts one day at least"));
    }
    let owner_id = access.caller.user().map(|user| user.id).filter(|_| token.personal);
    if token.personal && owner_id.is_none() {
        let message = "a personal token is made by its owner, on the project's Tokens page";
        return Err(Error::invalid("invalid_request", message));
    }
    let (mut db, secret) = (app.db.begin().await?, format!("spvr_{}", random::secret()));
    let (hash, creator) = (secrets::hash(&secret), access.caller.name());
    let details = store::tokens::create(&mut *db, access.project.id, token, &hash, &creator, owner_id).await?;
    admin_log::commit_in(db, access, "token.create", &format!("{} as {}", token.name, token.role)).await?;
    Ok(CreatedToken { details, token: secret })
}

pub async fn revoke(app: &App, access: &Access, id: TokenId) -> Result<Token> {
    let mut db = app.db.begin().await?;
    let token = store::tokens::revoke(&mut *db, access.project.id, only_of(access)?, id).await?;
    let token = token.ok_or_else(|| Error::not_found("token"))?;
    admin_log::commit_in(db, access, "token.revoke", &token.name).await?;
    Ok(token)
}

pub async fn list(app: &App, access: &Access, window: Window) -> Result<Page<Token>> {
    store::tokens::list(&app.db, access.project.id, only_of(access)?, window).await
}
