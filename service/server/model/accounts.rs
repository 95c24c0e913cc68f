//! Accounts, tokens and sign-in links.

use crate::wire::{ProjectId, Role, TokenId, UserId};

#[derive(Clone, Debug)]
pub struct User {
    pub id: UserId,
    pub name: String,
    pub password_hash: Option<String>,
    pub site_admin: bool,
    pub invited: bool,
    pub joined_by_rule: bool,
    pub disabled: bool,
}

/// What a token allows.
#[derive(Clone, Debug)]
pub struct Grant {
    pub id: TokenId,
    pub name: String,
    pub project_id: ProjectId,
    pub role: Role,
    /// Whose it is, if it is personal.
    pub owner_id: Option<UserId>,
    /// The role that its owner has in the project now.
    pub owner_role: Option<Role>,
    pub created_by: String,
    pub is_expired: bool,
    /// Whether its last use was noted within the last minute.
    pub is_use_noted: bool,
}

impl Grant {
    /// A personal token never has more rights than its owner has now.
    pub fn role_in(&self, project_id: ProjectId) -> Option<Role> {
        let limit = if self.owner_id.is_some() { self.owner_role } else { Some(Role::Admin) };
        Some(self.role).min(limit).filter(|_| self.project_id == project_id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "kebab-case")]
pub enum Purpose {
    /// Creates the first site admin.
    Setup,
    /// Lets an account's owner choose how to sign in.
    Invitation,
    /// Signs in as the demo's reviewer, any number of times.
    Demo,
}

/// Who makes a link, which never opens more than they could grant.
#[derive(Clone, Copy, Default)]
pub struct Issuer {
    pub user_id: Option<UserId>,
    /// The project that they are an admin of, unless they are a site admin.
    pub project_id: Option<ProjectId>,
}

pub struct Link {
    pub purpose: Purpose,
    pub user_id: Option<UserId>,
    pub user_name: Option<String>,
    pub destination: String,
}
