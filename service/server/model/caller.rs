//! Who is calling, and what they may do.

use super::ci_jobs::CiJob;
use super::{Error, Grant, Result, User};
use crate::wire::{Project, Role, Run, UserId};

#[derive(Clone, Debug, Default)]
pub enum Identity {
    #[default]
    Anonymous,
    User(User),
    Token(Grant),
    /// A CI job that has shown an ID token.
    Job(Box<CiJob>),
    /// The token that the operator gave the process.
    AdminToken,
    /// A command that has opened the database itself.
    Operator,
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

impl Caller {
    /// What the caller is called in runs, decisions and comments. No user's name has a space, so no token can pose as one.
    pub fn name(&self) -> String {
        match &self.identity {
            Identity::Anonymous => "anonymous".to_owned(),
            Identity::User(user) => user.name.clone(),
            Identity::Token(token) if token.owner_id.is_some() => {
                format!("{} (token {})", token.created_by, token.name)
            }
            Identity::Token(token) => format!("{} (token)", token.name),
            Identity::Job(job) => format!("{} (CI)", job.name),
            Identity::Operator => "operator's command".to_owned(),
            Identity::AdminToken => "site admin token".to_owned(),
        }
    }

    /// Tells callers apart even if they share a name. A personal token is its owner.
    pub fn key(&self) -> String {
        match &self.identity {
            Identity::User(user) => format!("user:{}", user.id),
            Identity::Token(Grant { owner_id: Some(owner), .. }) => format!("user:{owner}"),
            Identity::Token(token) => format!("token:{}", token.id),
            Identity::Anonymous | Identity::Job(_) | Identity::AdminToken | Identity::Operator => self.name(),
        }
    }

    pub fn user(&self) -> Option<&User> {
        if let Identity::User(user) = &self.identity { Some(user) } else { None }
    }

    /// The account that the caller is, or acts as.
    pub fn account(&self) -> Option<UserId> {
        match &self.identity {
            Identity::Token(token) => token.owner_id,
            _ => self.user().map(|user| user.id),
        }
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

    pub fn linked(&self, run: Run) -> Run {
        Run { url: format!("{}/runs/{}", self.base_url, run.id), ..run }
    }

    /// `membership` is the role of the caller's account or repository in the project. `what` is what the caller asked for, which gets
    /// the same answer if they cannot see it as if it is not there.
    pub fn authorize(
        self,
        project: Option<Project>,
        membership: Option<Role>,
        needed: Role,
        what: &str,
    ) -> Result<Access> {
        let role = match (&project, &self.identity) {
            (None, _) => None,
            _ if self.is_site_admin() => Some(Role::Admin),
            (Some(project), Identity::Token(token)) => token.role_in(project.id),
            _ => membership,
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
