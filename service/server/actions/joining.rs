//! Which account someone gets whom a provider has vouched for.

use super::{accounts, secrets};
use crate::server::actions::App;
use crate::server::model::{Caller, Error, Result, User};
use crate::server::outside::providers::{Person, Provider};
use crate::server::store::identities;
use crate::server::store::users;
use sqlx::PgConnection;

/// Their own account, or a new one if the operator's rule admits them. An equal name or address never opens another's.
pub async fn sign_in(app: &App, caller: &Caller, provider: &Provider, person: &Person) -> Result<User> {
    let label = &provider.label;
    if let Some(name) = identities::former_owner(&app.db, &provider.issuer, &person.subject).await? {
        return Err(Error::forbidden(format!(
            "the account {name} has been reset; open the link that an admin has for you, or sign in with its new password \
             and connect {label} again"
        )));
    }
    match identities::owner(&app.db, &provider.issuer, &person.subject).await? {
        Some(user) if person.meets_rule || !user.joined_by_rule => Ok(user),
        _ if !person.meets_rule && person.doubt.is_some() => {
            Err(Error::forbidden(person.doubt.clone().unwrap_or_default()))
        }
        Some(_) => Err(Error::forbidden(format!("your account with {label} no longer meets the rule for joining"))),
        None if person.meets_rule => {
            let mut db = app.db.begin().await?;
            let id = create_named_like(&mut db, &person.name).await?.id;
            let user = users::activate(&mut *db, id, true).await?;
            attach(&mut db, provider, person, &user).await?;
            accounts::commit_as(db, caller, &user, "account.join", &format!("by the rule for {label}")).await?;
            Ok(user)
        }
        None => Err(Error::forbidden(format!(
            "your account with {label} may not join by itself; ask an admin for an invitation, or sign in with your \
             password and connect it"
        ))),
    }
}

/// Uses an invitation up, and returns its account and where it leads. Someone who has an account here already keeps that
/// one, and it gets the rights that the invitation had.
pub async fn accept(
    app: &App,
    caller: &Caller,
    provider: &Provider,
    person: &Person,
    secret: &str,
) -> Result<(User, String)> {
    accounts::find_link(app, secret).await?;
    let mut db = app.db.begin().await?;
    let link = users::take_link(&mut *db, &secrets::hash(secret)).await?.ok_or_else(accounts::spent_link)?;
    let invited = link.user_id.ok_or_else(accounts::spent_link)?;
    let own = identities::owner(&mut *db, &provider.issuer, &person.subject).await?.filter(|own| !own.disabled);
    let user = match own {
        Some(own) if users::absorb(&mut db, own.id, invited).await? => users::activate(&mut *db, own.id, false).await?,
        _ => {
            let user = users::activate(&mut *db, invited, false).await?;
            attach(&mut db, provider, person, &user).await?;
            user
        }
    };
    accounts::commit_as(db, caller, &user, "account.join", &format!("by invitation, with {}", provider.label)).await?;
    Ok((user, link.destination))
}

/// Lets the signed-in caller use this provider from now on.
pub async fn connect(app: &App, caller: &Caller, provider: &Provider, person: &Person) -> Result<User> {
    let user = caller.user().ok_or_else(|| Error::unauthenticated("sign in first"))?;
    let mut db = app.db.begin().await?;
    attach(&mut db, provider, person, user).await?;
    accounts::commit_as(db, caller, user, "account.connect", &provider.label).await?;
    Ok(user.clone())
}

async fn attach(db: &mut PgConnection, provider: &Provider, person: &Person, user: &User) -> Result<()> {
    let is_added = identities::add(db, &provider.issuer, &person.subject, user.id).await?;
    let taken = || format!("your account with {} is connected to an account here already", provider.label);
    if is_added { Ok(()) } else { Err(Error::conflict("name_taken", taken())) }
}

/// Takes what a name may hold from `wish`, and numbers it if it is taken.
async fn create_named_like(db: &mut PgConnection, wish: &str) -> Result<User> {
    let plain = wish.split('@').next().unwrap_or_default().chars().skip_while(|first| !first.is_ascii_alphanumeric());
    let stem: String = plain.filter(|&next| next.is_ascii_alphanumeric() || "._-".contains(next)).take(56).collect();
    let stem = if stem.is_empty() { "user" } else { &stem };
    for number in 1..10_000 {
        let name = if number == 1 { stem.to_owned() } else { format!("{stem}-{number}") };
        if let Some(user) = users::create(&mut *db, &name, false).await? {
            return Ok(user);
        }
    }
    Err(accounts::name_taken(stem))
}
