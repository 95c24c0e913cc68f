//! A project's members, and the links that invite them.

use super::{App, accounts, admin_log};
use crate::server::model::{Access, Error, Issuer, Purpose, Result, User, Window, names};
use crate::server::store;
use crate::wire::{AddedMember, Member, Page, Role};
use sqlx::{PgConnection, PgTransaction};

/// Gives someone a role. A new name gets an account and an invitation.
pub async fn set_member(app: &App, access: &Access, name: &str, role: Role) -> Result<AddedMember> {
    let mut db = app.db.begin().await?;
    let is_new = store::users::create(&mut *db, names::check("an account", name)?, false).await?.is_some();
    let user = store::users::by_name(&mut *db, name).await?.ok_or_else(|| Error::not_found("account"))?;
    store::projects::set_member(&mut *db, access.project.id, user.id, role).await?;
    // Whoever holds the link owns the account, and that may already have roles in other projects.
    let invitation_url = match is_new || user.invited && access.caller.is_site_admin() {
        true => Some(issue(&mut db, access, &user).await?),
        false => None,
    };
    finish(db, access, user, role, invitation_url).await
}

pub async fn invite_again(app: &App, access: &Access, name: &str) -> Result<AddedMember> {
    let mut db = app.db.begin().await?;
    let user = store::users::by_name(&mut *db, name).await?.ok_or_else(|| Error::not_found("member"))?;
    let role = store::projects::role_of(&mut *db, access.project.id, user.id)
        .await?
        .ok_or_else(|| Error::not_found("member"))?;
    let has_had_owner =
        !user.invited || store::users::was_reset(&mut *db, user.id).await? && !access.caller.is_site_admin();
    let link = issue(&mut db, access, &user).await?;
    if has_had_owner || user.disabled || !store::users::has_sound_link(&mut *db, user.id).await? {
        let message = "this account has had an owner, or has rights beyond this project; a site admin can reset it";
        return Err(Error::forbidden(message));
    }
    finish(db, access, user, role, Some(link)).await
}

async fn issue(db: &mut PgConnection, access: &Access, user: &User) -> Result<String> {
    let project_id = (!access.caller.is_site_admin()).then_some(access.project.id);
    let issuer = Issuer { user_id: access.caller.account(), project_id };
    let destination = format!("/projects/{}", access.project.name);
    Ok(access.caller.base_url.clone()
        + &accounts::issue_link(db, Purpose::Invitation, Some(user.id), &destination, issuer).await?)
}

async fn finish(
    mut db: PgTransaction<'_>,
    access: &Access,
    user: User,
    role: Role,
    invitation_url: Option<String>,
) -> Result<AddedMember> {
    let has_link = store::users::has_sound_link(&mut *db, user.id).await?;
    let action = if invitation_url.is_some() { "member.invite" } else { "member.set" };
    admin_log::commit_in(db, access, action, &format!("{} as {role}", user.name)).await?;
    let member = Member { name: user.name, role, invited: user.invited, has_link, disabled: user.disabled };
    Ok(AddedMember { member, invitation_url })
}

pub async fn remove_member(app: &App, access: &Access, name: &str) -> Result<()> {
    let mut db = app.db.begin().await?;
    if !store::projects::remove_member(&mut *db, access.project.id, name).await? {
        return Err(Error::not_found("member"));
    }
    store::users::end_idle_invitations(&mut *db).await?;
    admin_log::commit_in(db, access, "member.remove", name).await
}

pub async fn members(app: &App, access: &Access, window: Window) -> Result<Page<Member>> {
    store::projects::members(&app.db, access.project.id, window).await
}
