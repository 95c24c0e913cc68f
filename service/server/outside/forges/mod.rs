//! The forges that show a run's status and a pull request's comment. Each has a file that implements [`Forge`].

mod comments;
mod gerrit;
mod github;
mod gitlab;
mod rest;

use super::guard::{Failure, Outbound};
use crate::wire::{self, ForgeKind, Pipeline, Run};
use futures_util::future::BoxFuture;
use std::ops::RangeInclusive;

use rest::Manners;
pub use rest::Rest;

pub type Call<'a, T> = BoxFuture<'a, Result<T, Failure>>;

/// A project's forge, with its token or the reason why that cannot be read.
pub struct Login {
    pub forge: wire::Forge,
    pub token: Result<String, Failure>,
}

/// What a commit, a pipeline or a patch set is to show.
pub struct RunStatus<'a> {
    /// The run that says where the status goes.
    pub place: &'a Run,
    pub pipeline: Option<&'a Pipeline>,
    /// The run whose status it is. It is another if that one has the same commit and has not passed.
    pub run: &'a Run,
    /// That run's page.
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
    /// The API of the forge's public site, if it has one.
    fn usual_api_url(&self) -> Option<&'static str>;

    /// How many parts a repository's name may have.
    fn repository_parts(&self) -> RangeInclusive<usize>;

    fn manners(&self) -> &'static Manners;

    /// The parts that the paths of a repository's calls start with.
    fn root(&self, repository: &str) -> Vec<String>;

    /// Finds out, without changing anything, whether the token and the repository will do.
    fn test<'a>(&self, rest: &'a Rest) -> Call<'a, ()>;

    /// Whether a pull request has been merged or given up.
    fn is_closed<'a>(&self, rest: &'a Rest, pull_request: i64) -> Call<'a, bool>;

    /// Whether it is told of a run that is not processed yet, when it shows nothing that this takes back.
    fn shows_progress(&self) -> bool {
        true
    }

    fn set_status<'a>(&self, rest: &'a Rest, status: &'a RunStatus) -> Call<'a, ()>;

    /// Edits the comment or creates it, and returns its ID if the forge keeps one.
    fn put_comment<'a>(&self, rest: &'a Rest, comment: &'a Comment) -> Call<'a, Option<i64>>;
}

pub fn of_kind(kind: ForgeKind) -> &'static dyn Forge {
    match kind {
        ForgeKind::Github => &github::Github,
        ForgeKind::Gitlab => &gitlab::Gitlab,
        ForgeKind::Gerrit => &gerrit::Gerrit,
    }
}

impl Login {
    pub fn connect<'a>(&'a self, outbound: &'a Outbound) -> (&'static dyn Forge, Rest<'a>) {
        let forge = of_kind(self.forge.kind);
        (forge, Rest { outbound, login: self, manners: forge.manners(), root: forge.root(&self.forge.repository) })
    }
}

impl RunStatus<'_> {
    /// What the check is called. Each suite has its own.
    fn name(&self) -> String {
        match self.run.suite.as_str() {
            crate::server::model::DEFAULT_SUITE => "spirv-review".to_owned(),
            suite => format!("spirv-review/{suite}"),
        }
    }
}
