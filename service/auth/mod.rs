//! Who is calling, and what they may do.

pub mod accounts;
pub mod cookies;
pub mod joining;
pub mod providers;
pub mod secrets;

use crate::server::{App, Error, Result, Visit};
use crate::store;
use crate::wire::{Project, Role, Run};
use axum::extract::FromRequestParts;
use axum::http::{header, request::Parts};

#[derive(Clone, Debug, Default)]
pub enum Identity {
    #[default]
    Anonymous,
    User(store::users::User),
    Token(store::tokens::Grant),
    /// The token that the operator gave the process.
    AdminToken,
}

#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub identity: Identity,
    pub address: Option<std::net::IpAddr>,
    /// Where the caller reaches the service, without a final slash.
    pub base_url: String,
}

/// A caller who has been found to have at least the role that was asked for.
pub struct Access {
    pub caller: Caller,
    pub project: Project,
    pub role: Role,
}

impl FromRequestParts<App> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Caller> {
        Caller::identify(parts, app).await
    }
}

async fn use_token(app: &App, hash: &str) -> Result<store::tokens::Grant> {
    let grant = store::tokens::find(&app.reads, hash).await?;
    let grant = grant.ok_or_else(|| Error::unauthenticated("the token is unknown or revoked"))?;
    if grant.is_expired {
        return Err(Error::unauthenticated("the token has expired; the project's admin can create another"));
    }
    if !grant.is_use_noted {
        // Reading goes on when the database cannot be written.
        let _ = store::tokens::note_use(&app.db, grant.id).await;
    }
    Ok(grant)
}

impl Caller {
    pub async fn identify(parts: &mut Parts, app: &App) -> Result<Caller> {
        let Visit { address, base_url, .. } = parts.extensions.get().cloned().unwrap_or_default();
        let text = |name| parts.headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let identity = if let Some(authorization) = text(header::AUTHORIZATION) {
            let secret = authorization.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
            let hash = secrets::hash(secret.map_or("", |(_, secret)| secret.trim()));
            if app.admin_token_hash.as_deref() == Some(&hash) {
                Identity::AdminToken
            } else {
                Identity::Token(use_token(app, &hash).await?)
            }
        } else if let Some(secret) = cookies::SESSION.read(&parts.headers, &base_url) {
            store::users::by_session(&app.reads, &secrets::hash(&secret))
                .await?
                .map_or(Identity::Anonymous, Identity::User)
        } else {
            Identity::Anonymous
        };
        Ok(Caller { identity, address, base_url })
    }

    /// What the caller is called in runs, decisions and comments. No user's name has a space, so no token can pose as one.
    pub fn name(&self) -> String {
        match &self.identity {
            Identity::Anonymous => "anonymous".to_owned(),
            Identity::User(user) => user.name.clone(),
            Identity::Token(token) => format!("{} (token)", token.name),
            Identity::AdminToken => "site admin token".to_owned(),
        }
    }

    /// Tells callers apart even if they share a name.
    pub fn key(&self) -> String {
        match &self.identity {
            Identity::User(user) => format!("user:{}", user.id),
            Identity::Token(token) => format!("token:{}", token.id),
            Identity::Anonymous | Identity::AdminToken => self.name(),
        }
    }

    pub fn user(&self) -> Option<&store::users::User> {
        if let Identity::User(user) = &self.identity { Some(user) } else { None }
    }

    pub fn is_site_admin(&self) -> bool {
        matches!(self.identity, Identity::AdminToken) || self.user().is_some_and(|user| user.site_admin)
    }

    pub fn require_signed_in(&self) -> Result<()> {
        match self.identity {
            Identity::Anonymous => Err(Error::unauthenticated("sign in, or send a token")),
            _ => Ok(()),
        }
    }

    pub fn require_site_admin(&self) -> Result<()> {
        self.require_signed_in()?;
        if self.is_site_admin() { Ok(()) } else { Err(Error::forbidden("only a site admin may do this")) }
    }

    pub async fn project(self, app: &App, name: &str, needed: Role) -> Result<Access> {
        let project = store::projects::by_name(&app.reads, name).await?;
        self.authorize(app, project, needed, "project").await
    }

    pub async fn run(self, app: &App, id: i64, needed: Role) -> Result<(Access, Run)> {
        let run = store::runs::get(&app.reads, id).await?;
        let project = match &run {
            Some(run) => store::projects::by_name(&app.reads, &run.project).await?,
            None => None,
        };
        let access = self.authorize(app, project, needed, "run").await?;
        let run = access.caller.linked(run.ok_or_else(|| Error::not_found("run"))?);
        Ok((access, run))
    }

    pub fn linked(&self, run: Run) -> Run {
        Run { url: format!("{}/runs/{}", self.base_url, run.id), ..run }
    }

    /// What the caller cannot see gets the same answer as what is not there.
    async fn authorize(self, app: &App, project: Option<Project>, needed: Role, what: &str) -> Result<Access> {
        let role = match (&project, &self.identity) {
            (None, _) => None,
            _ if self.is_site_admin() => Some(Role::Admin),
            (Some(project), Identity::User(user)) => store::projects::role_of(&app.reads, project.id, user.id).await?,
            (Some(project), Identity::Token(token)) => Some(token.role).filter(|_| token.project_id == project.id),
            _ => None,
        };
        let role = role.or(project.as_ref().filter(|project| project.public).map(|_| Role::Viewer));
        if role < Some(needed) {
            self.require_signed_in()?;
        }
        match project.zip(role) {
            Some((project, role)) if role >= needed => Ok(Access { caller: self, project, role }),
            Some((_, role)) => Err(Error::forbidden(format!("this needs the {needed} role, and yours is {role}"))),
            None => Err(Error::not_found(what)),
        }
    }
}
