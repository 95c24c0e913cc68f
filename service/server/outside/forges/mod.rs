//! The forges that show a commit's status and a pull request's comment. Each has a file that implements [`Forge`].

mod comments;
mod github;
mod gitlab;
mod rest;

use super::guard::{Failure, Outbound};
use crate::server::store::forges::Account;
use crate::wire::{ForgeKind, Run};
use futures_util::future::BoxFuture;
use std::ops::RangeInclusive;

pub use rest::Rest;

pub type Call<'a, T> = BoxFuture<'a, Result<T, Failure>>;

/// What a commit is to show.
pub struct CommitStatus<'a> {
    pub commit: &'a str,
    pub run: &'a Run,
    /// The run's page.
    pub url: String,
}

/// The one comment that the service keeps on a pull request.
pub struct Comment<'a> {
    pub pull_request: i64,
    /// Its ID, if it has been posted.
    pub known: Option<i64>,
    /// What it starts with, by which one is found whose creation only seemed to fail.
    pub marker: String,
    pub text: &'a str,
}

pub trait Forge: Sync {
    /// The API of the forge's public site.
    fn usual_api_url(&self) -> &'static str;

    /// How many parts a repository's name may have.
    fn repository_parts(&self) -> RangeInclusive<usize>;

    /// Makes calls to one repository in this forge's way.
    fn connect<'a>(&self, outbound: &'a Outbound, account: &'a Account) -> Rest<'a>;

    fn set_status<'a>(&self, rest: &'a Rest, status: &'a CommitStatus) -> Call<'a, ()>;

    /// Edits the comment or creates it, and returns its ID.
    fn put_comment<'a>(&self, rest: &'a Rest, comment: &'a Comment) -> Call<'a, i64>;
}

pub fn of_kind(kind: ForgeKind) -> &'static dyn Forge {
    match kind {
        ForgeKind::Github => &github::Github,
        ForgeKind::Gitlab => &gitlab::Gitlab,
    }
}

impl CommitStatus<'_> {
    /// What the check is called. Each suite has its own.
    fn name(&self) -> String {
        match self.run.suite.as_str() {
            crate::server::model::DEFAULT_SUITE => "spirv-review".to_owned(),
            suite => format!("spirv-review/{suite}"),
        }
    }
}
