//! Projects, with their settings, members and tokens.

use super::names;
use crate::auth::{Access, Caller, Identity, accounts, secrets};
use crate::random;
use crate::server::{App, Error, Result};
use crate::store::users::Purpose;
use crate::store::{self, Window};
use crate::wire::{
    AddedMember, CreatedToken, Member, NewProject, NewToken, Page, Project, ProjectSettings, Role, Token,
};

pub async fn create(app: &App, caller: &Caller, project: &NewProject) -> Result<Project> {
    caller.require_site_admin()?;
    let created = store::projects::create(&app.db, names::check("a project", &project.name)?, project.public).await?;
    created.ok_or_else(|| Error::conflict("name_taken", format!("there is already a project named {}", project.name)))
}

pub async fn visible(app: &App, caller: &Caller, window: Window) -> Result<Page<Project>> {
    let token_project = if let Identity::Token(token) = &caller.identity { Some(token.project_id) } else { None };
    store::projects::visible(&app.db, caller.is_site_admin(), caller.user().map(|user| user.id), token_project, window)
        .await
}

/// The review settings apply to runs uploaded from now on.
pub async fn update(app: &App, access: &Access, settings: &ProjectSettings) -> Result<Project> {
    names::check_line("the baseline branch", settings.baseline_branch.as_deref())?;
    store::projects::update(&app.db, access.project.id, settings).await
}

/// Gives someone a role. A new name gets an account and an invitation.
pub async fn set_member(app: &App, access: &Access, name: &str, role: Role) -> Result<AddedMember> {
    let created = store::users::create(&app.db, names::check("an account", name)?, false).await?;
    let is_new = created.is_some();
    let user = store::users::by_name(&app.db, name).await?.ok_or_else(|| Error::not_found("account"))?;
    store::projects::set_member(&app.db, access.project.id, user.id, role).await?;
    let invited = user.password_hash.is_none();
    // Whoever holds the link owns the account, and that may already have roles in other projects.
    let invitation_url = match is_new || invited && access.caller.is_site_admin() {
        true => {
            let link = accounts::issue_link(
                app,
                Purpose::Invitation,
                Some(user.id),
                &format!("/projects/{}", access.project.name),
            )
            .await?;
            Some(access.caller.base_url.clone() + &link)
        }
        false => None,
    };
    Ok(AddedMember { member: Member { name: user.name, role, invited }, invitation_url })
}

pub async fn remove_member(app: &App, access: &Access, name: &str) -> Result<()> {
    store::projects::remove_member(&app.db, access.project.id, name)
        .await?
        .then_some(())
        .ok_or_else(|| Error::not_found("member"))
}

pub async fn create_token(app: &App, access: &Access, token: &NewToken) -> Result<CreatedToken> {
    names::check_line("a token's name", Some(&token.name))?;
    let secret = format!("spvr_{}", random::secret());
    let details =
        store::tokens::create(&app.db, access.project.id, token, &secrets::hash(&secret), &access.caller.name())
            .await?;
    Ok(CreatedToken { details, token: secret })
}

pub async fn revoke_token(app: &App, access: &Access, id: i64) -> Result<Token> {
    store::tokens::revoke(&app.db, access.project.id, id).await?.ok_or_else(|| Error::not_found("token"))
}
