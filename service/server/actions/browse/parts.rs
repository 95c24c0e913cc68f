//! What several of a run's pages show.

use crate::server::actions::App;
use crate::server::model::changes::{Rejection, Scope};
use crate::server::model::{ChangeFilter, CommentFilter, Result, Window};
use crate::server::store;
use crate::wire::{Change, Comment, Run, Validation};

/// How many files are listed for a piece of evidence.
const FIRST_FILES: u32 = 10;

pub fn newly_invalid(family: Option<&str>) -> ChangeFilter {
    ChangeFilter {
        validation: Some(Validation::NewlyInvalid),
        family: family.map(str::to_owned),
        ..ChangeFilter::default()
    }
}

/// The run's summary tells whether there can be any, which saves most pages a query.
pub async fn first_files(app: &App, run: &Run, has_any: bool, filter: ChangeFilter) -> Result<Vec<Change>> {
    match has_any {
        true => Ok(store::changes::list(&app.reads, run.id, &filter, Window::new(None, FIRST_FILES)).await?.items),
        false => Ok(Vec::new()),
    }
}

/// With those of the pull request's earlier runs.
pub async fn comments(app: &App, run: &Run, scope: Scope<'_>) -> Result<Vec<Comment>> {
    let filter = CommentFilter { change_id: scope.change, pattern: scope.patterns.first().cloned(), earlier: true };
    store::comments::list(&app.reads, run.id, &filter, 0, None).await
}

pub async fn rejections(app: &App, run: &Run, scope: Scope<'_>) -> Result<Vec<Rejection>> {
    if run.rejected == 0 { Ok(Vec::new()) } else { store::conflicts::rejections(&app.reads, run.id, scope).await }
}
