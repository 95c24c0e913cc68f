//! The demo project: a compiler's pull request that is waiting for review.

use crate::server::actions::App;
use crate::server::actions::accounts;
use crate::server::actions::uploads;
use crate::server::model::Window;
use crate::server::model::{Caller, Identity, Issuer};
use crate::server::model::{Error, Result};
use crate::server::model::{Purpose, RunFilter};
use crate::server::store;
use crate::wire::{ContentHash, Manifest, NewRun, Role, Run, Sources, Status};
use include_dir::{Dir, File, include_dir};

static BASELINE: Dir = include_dir!("$CARGO_MANIFEST_DIR/demo/baseline");
static OUTPUTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/demo/outputs");
static SHADERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/demo/shaders");

const PROJECT: &str = "demo";
const REVIEWER: &str = "demo-reviewer";

/// Makes sure that an untouched run is waiting, and returns the path of a link that signs in to it.
pub async fn prepare(app: &App) -> Result<String> {
    store::projects::create(&app.db, PROJECT, false).await?;
    store::users::create(&app.db, REVIEWER, false).await?;
    let reviewer = store::users::by_name(&app.db, REVIEWER).await?.filter(|user| user.invited && !user.site_admin);
    let reviewer = reviewer.ok_or_else(|| {
        Error::conflict("name_taken", format!("the demo needs the name {REVIEWER}, which someone has"))
    })?;
    let access =
        Caller { identity: Identity::AdminToken, ..Caller::default() }.project(app, PROJECT, Role::Admin).await?;
    store::projects::set_member(&app.db, access.project.id, reviewer.id, Role::Reviewer).await?;

    let latest =
        store::runs::list(&app.db, access.project.id, &RunFilter::default(), Window::new(None, 1)).await?.items.pop();
    let mut run = match latest {
        Some(run) if run.status == Status::Pending && run.approved == 0 => run,
        latest => {
            upload(app, &access, latest.and_then(|run| run.pull_request).map_or(1, |number| number as u32 + 1)).await?
        }
    };
    while !run.status.is_processed() {
        tokio::time::sleep(std::time::Duration::from_millis(25)).await;
        run = store::runs::reload(&app.db, run.id).await?;
    }
    accounts::issue_link(&app.db, Purpose::Demo, Some(reviewer.id), &format!("/runs/{}", run.id), Issuer::default())
        .await
}

async fn upload(app: &App, access: &crate::server::model::Access, pull_request: u32) -> Result<Run> {
    let manifest = |folder| -> Manifest {
        files(folder)
            .map(|file| (file.path().to_string_lossy().replace('\\', "/"), ContentHash::of(file.contents())))
            .collect()
    };
    let contents = files(&BASELINE)
        .chain(files(&OUTPUTS))
        .chain(SHADERS.files())
        .map(|file| (ContentHash::of(file.contents()), file.contents().to_vec()));
    uploads::store_contents(app, access, contents.collect()).await?;
    let (branch, pull_request) = (Some("clamp-buffer-indices".to_owned()), Some(pull_request));
    let run = NewRun {
        branch,
        pull_request,
        baseline: Some(manifest(&BASELINE)),
        baseline_reason: Some("The demo compiler's expectations before this pull request".to_owned()),
        outputs: manifest(&OUTPUTS),
        sources: Some(sources()),
        ..NewRun::default()
    };
    uploads::finish(app, access, uploads::start(app, access, run).await?.run, 1).await
}

/// Each shader is compiled once for each type of element.
fn sources() -> Sources {
    let stages = [("compute", "comp"), ("fragment", "frag"), ("vertex", "vert")];
    let rule = |(folder, stage)| {
        ["float", "vec2", "vec3", "vec4"].map(|element| format!("{folder}/*_{element}.spvasm=*.{stage}"))
    };
    let shaders: Manifest =
        SHADERS.files().map(|file| (file.path().display().to_string(), ContentHash::of(file.contents()))).collect();
    Sources { rules: stages.into_iter().flat_map(rule).collect(), baseline: Some(shaders.clone()), outputs: shaders }
}

fn files(folder: &'static Dir) -> impl Iterator<Item = &'static File<'static>> {
    folder.dirs().flat_map(Dir::files)
}
