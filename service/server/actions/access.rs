//! Finds out who is calling, and whether they may do what they ask.

use super::{App, ci_jobs, secrets};
use crate::server::model::{Access, Caller, Error, Grant, Identity, Result};
use crate::server::store;
use crate::wire::{Project, Role, Run, RunId};

/// What a request shows to say who sent it.
pub enum Credential {
    None,
    Token(String),
    Session(String),
}

impl Credential {
    pub async fn identify(&self, app: &App) -> Result<Identity> {
        Ok(match self {
            Credential::None => Identity::Anonymous,
            Credential::Token(secret) if app.admin_token_hash.as_deref() == Some(&secrets::hash(secret)) => {
                Identity::AdminToken
            }
            Credential::Token(secret) if secret.starts_with(ci_jobs::TOKEN_PREFIX) => {
                let job = store::ci_jobs::by_token(&app.reads, &secrets::hash(secret)).await?;
                Identity::Job(Box::new(job.ok_or_else(|| Error::unauthenticated("the job's token has expired"))?))
            }
            Credential::Token(secret) => Identity::Token(use_token(app, &secrets::hash(secret)).await?),
            Credential::Session(secret) => store::users::by_session(&app.reads, &secrets::hash(secret))
                .await?
                .map_or(Identity::Anonymous, Identity::User),
        })
    }
}

async fn use_token(app: &App, hash: &str) -> Result<Grant> {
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
    /// The caller's access to a project, if they have the role that is needed.
    pub async fn project(self, app: &App, name: &str, needed: Role) -> Result<Access> {
        let project = store::projects::by_name(&app.reads, name).await?;
        self.access(app, project, needed, "project").await
    }

    /// The same for a run's project, with the run.
    pub async fn run(self, app: &App, id: RunId, needed: Role) -> Result<(Access, Run)> {
        let run = store::runs::get(&app.reads, id).await?;
        let project = match &run {
            Some(run) => store::projects::by_name(&app.reads, &run.project).await?,
            None => None,
        };
        let access = self.access(app, project, needed, "run").await?;
        let run = access.caller.linked(run.ok_or_else(|| Error::not_found("run"))?);
        super::counting::make_sure(app, &run).await?;
        Ok((access, run))
    }

    async fn access(self, app: &App, project: Option<Project>, needed: Role, what: &str) -> Result<Access> {
        let membership = match (&project, &self.identity) {
            (Some(project), Identity::Job(job)) => {
                let trusted = store::ci_jobs::trusted_by(&app.reads, project.id).await?;
                (trusted.as_ref() == Some(&job.repository)).then_some(Role::Uploader)
            }
            (Some(project), Identity::User(user)) if !user.site_admin => {
                store::projects::role_of(&app.reads, project.id, user.id).await?
            }
            _ => None,
        };
        self.authorize(project, membership, needed, what)
    }
}
