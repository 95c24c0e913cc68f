//! Projects, with their settings.

use super::{admin_log, baselines, events, retention};
use crate::server::actions::App;
use crate::server::model::Window;
use crate::server::model::{Access, Caller, Identity};
use crate::server::model::{Error, Result};
use crate::server::model::{branches, names};
use crate::server::store;
use crate::wire::{LogEntry, NewProject, Page, Project, ProjectSettings, Run};

pub async fn create(app: &App, caller: &Caller, project: &NewProject) -> Result<Project> {
    caller.require_site_admin()?;
    let baseline_branch = project.baseline_branch.as_deref().map(str::trim);
    branches::check(baseline_branch, &project.release_branches)?;
    let mut db = app.db.begin().await?;
    let created = store::projects::create(&mut *db, names::check("a project", &project.name)?, project.public).await?;
    let taken = || Error::conflict("name_taken", format!("there is already a project named {}", project.name));
    let settings = ProjectSettings {
        baseline_branch: baseline_branch.map(str::to_owned),
        release_branches: Some(project.release_branches.clone()),
        ..ProjectSettings::default()
    };
    let created = store::projects::update(&mut *db, created.ok_or_else(taken)?.id, &settings).await?;
    let subject = format!("{}, {}", created.name, if created.public { "public" } else { "private" });
    admin_log::commit(db, caller, Some(created.id), "project.create", &subject).await?;
    Ok(created)
}

pub async fn visible(app: &App, caller: &Caller, window: Window) -> Result<Page<Project>> {
    let token_project = match &caller.identity {
        Identity::Token(token) => token.role_in(token.project_id).map(|_| token.project_id),
        _ => None,
    };
    store::projects::visible(&app.db, caller.is_site_admin(), caller.user().map(|user| user.id), token_project, window)
        .await
}

/// The review settings apply to runs uploaded from now on.
pub async fn update(app: &App, access: &Access, settings: &ProjectSettings) -> Result<Project> {
    branches::check(settings.baseline_branch.as_deref(), settings.release_branches.as_deref().unwrap_or_default())?;
    let mut db = app.db.begin().await?;
    let project = store::projects::update(&mut *db, access.project.id, settings).await?;
    let earlier = &access.project;
    if (&project.baseline_branch, &project.release_branches) != (&earlier.baseline_branch, &earlier.release_branches) {
        baselines::adopt_earlier_runs(&mut db, &project, &earlier.baseline_branch).await?;
        events::announce_statuses(&mut db, project.id).await?;
    }
    admin_log::commit_in(db, access, "project.update", &admin_log::differences(earlier, &project)?).await?;
    Ok(project)
}

/// Its runs, decisions and content go with it.
pub async fn delete(app: &App, access: &Access) -> Result<()> {
    let mut db = app.db.begin().await?;
    store::projects::delete(&mut *db, access.project.id).await?;
    store::users::end_idle_invitations(&mut *db).await?;
    admin_log::commit(db, &access.caller, None, "project.delete", &access.project.name).await?;
    // If this fails, upkeep does it later.
    let _ = retention::remove_orphans(&app.db).await;
    Ok(())
}

/// The visible projects, each with its latest run.
pub async fn with_latest_runs(app: &App, caller: &Caller, window: Window) -> Result<Page<(Project, Option<Run>)>> {
    let Page { items: projects, next } = visible(app, caller, window).await?;
    let mut items = Vec::new();
    for project in projects {
        let latest =
            store::runs::list(&app.db, project.id, &Default::default(), Window::new(None, 1)).await?.items.pop();
        items.push((project, latest));
    }
    Ok(Page { items, next })
}

/// What the project's admins did, newest first.
pub async fn log(app: &App, access: &Access, window: Window) -> Result<Page<LogEntry>> {
    store::admin_log::list(&app.db, Some(access.project.id), window).await
}
