//! `upload`: makes a run from a folder of outputs.

use super::connection::Connection;
use super::status;
use crate::client::Client;
use crate::client::ci::config::Suite;
use crate::client::ci::detect::{self, Origin};
use crate::client::ci::git_base::{self, Question};
use crate::client::ci::{expectations, repository::Repository, sources};
use crate::client::upload::{Contents, upload};
use crate::paths::PathFilter;
use crate::random;
use crate::tool::inputs::{Input, folders};
use crate::wire::{Checks, NewRun, Project, Shard, Sources, Status, Until};
use anyhow::{Context, bail, ensure};
use std::collections::BTreeMap;
use std::path::Path;

type Files = BTreeMap<String, Input>;

/// Create a run from a folder of compiler outputs, and print its URL
///
/// On GitHub Actions, GitLab CI, Zuul and Jenkins with Gerrit, the commit, branch and pull request are detected. The
/// other settings may come from a spirv-review.toml.
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// Which of the project's sets of expectations this is [default: default]
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
    #[command(flatten)]
    settings: Suite,
    #[arg(long)]
    commit: Option<String>,
    /// Decisions carry over within a branch, if there is no pull request
    #[arg(long)]
    branch: Option<String>,
    /// Decisions carry over within a pull request, or a change in Gerrit
    #[arg(long, value_name = "N")]
    pull_request: Option<u32>,
    /// The branch that the pull request is to be merged into
    #[arg(long, value_name = "BRANCH")]
    target_branch: Option<String>,
    /// The patch set in Gerrit, if the commit is not the patch set's own
    #[arg(long, value_name = "N")]
    patch_set: Option<u32>,
    /// The outputs also hold the changes of the pull requests that are ahead of this one in a queue
    #[arg(long)]
    merge_queue: bool,
    /// The outputs come from a fork's pull request: need its number, and refuse links among them
    #[arg(long)]
    fork: bool,
    /// Send one of several parts of a run, such as 2/8
    #[arg(long, value_name = "INDEX/COUNT", value_parser = shard)]
    shard: Option<Shard>,
    /// Uploads with the same key are one run [default for shards: the CI pipeline's ID]
    #[arg(long)]
    key: Option<String>,
    /// Wait for the diffs, and exit as `status` does; a shard does not wait for the others
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    connection: Connection,
}

fn shard(text: &str) -> Result<Shard, String> {
    let parse = |(index, count): (&str, &str)| Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? });
    let shard = text.split_once('/').and_then(parse).filter(|shard| (1..=shard.count).contains(&shard.index));
    shard.ok_or_else(|| "give a shard as 2/8, counting from 1".to_owned())
}

/// CI systems pass an empty string for what they do not know.
fn given(value: &Option<String>) -> Option<String> {
    value.clone().filter(|value| !value.is_empty())
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let (config, client, origin) =
        (arguments.connection.config()?, arguments.connection.client()?, arguments.origin()?);
    let (project, (suite, settings)) =
        (config.project(arguments.project.as_deref())?, config.suite(given(&arguments.suite).as_deref())?);
    let settings = arguments.settings.clone().or(settings);
    let folder =
        settings.outputs.as_deref().context("give the folder of outputs, or set outputs in spirv-review.toml")?;
    let key = match (given(&arguments.key), arguments.shard) {
        (None, Some(_)) => origin.build.clone().context("shards need the same --key to make one run")?,
        (key, _) => key.unwrap_or_else(random::secret),
    };
    let mut run = NewRun {
        suite: Some(suite),
        key: Some(key),
        commit: origin.commit.clone(),
        branch: origin.branch.clone(),
        pull_request: origin.pull_request,
        target_branch: origin.target_branch.clone(),
        merge_queue: origin.merge_queue,
        patch_set: origin.patch_set,
        pipeline: origin.pipeline.clone(),
        from_fork: origin.from_fork,
        shard: arguments.shard,
        partial: settings.partial,
        ignore: settings.ignore.clone(),
        checks: Some(settings.checks()?).filter(|checks| *checks != Checks::default()),
        ..NewRun::default()
    };
    if origin.from_fork {
        folders::refuse_links(folder)?;
    }
    let selection = settings.selection()?;
    let outputs: Files = selection.outputs(files(folder)?).collect();
    ensure!(!outputs.is_empty(), "{} holds no files to upload; did the compiler run?", folder.display());
    let on_release_branch = settings.git_base.is_some() && is_on_release_branch(&client, &project, &origin)?;
    let Baseline { files: baseline, commits } = baseline(&settings, folder, &origin, on_release_branch, &mut run)?;
    let baseline = baseline.map(|files| Files::from_iter(selection.expectations(files)));
    let (mut contents, limits) = (Contents::default(), client.get(&["limits"], &())?);
    if !settings.sources.is_empty() {
        let (old, new) = shaders(&settings, folder, commits.as_ref(), origin.from_fork, baseline.as_ref(), &outputs)?;
        if new.is_empty() {
            eprintln!("warning: the rules for sources find no shader");
        }
        let baseline = old.map(|files| contents.add(files, &limits)).transpose()?;
        run.sources = Some(Sources { rules: settings.sources.clone(), baseline, outputs: contents.add(new, &limits)? });
    }
    run.baseline = baseline.map(|files| contents.add(files, &limits)).transpose()?;
    run.outputs = contents.add(outputs, &limits)?;

    let run = upload(&client, &project, &run, &contents, &limits)?;
    // Shards may run one after another, so one that waited for the rest could hold them up.
    let run = if arguments.wait && run.status != Status::Uploading { client.wait(run, Until::Processed)? } else { run };
    arguments.connection.print_run(&client, &run)?;
    Ok(if arguments.wait || run.status == Status::Failed { status::exit_status(&run) } else { 0 })
}

impl Arguments {
    /// What is given wins over what is detected.
    fn origin(&self) -> anyhow::Result<Origin> {
        let detected = detect::origin()?;
        let origin = Origin {
            commit: given(&self.commit).or(detected.commit),
            branch: given(&self.branch).or(detected.branch),
            pull_request: self.pull_request.or(detected.pull_request),
            target_branch: given(&self.target_branch).or(detected.target_branch),
            patch_set: self.patch_set.or(detected.patch_set),
            merge_queue: self.merge_queue || detected.merge_queue,
            from_fork: self.fork || detected.from_fork,
            ..detected
        };
        if origin.pull_request.is_none() && (origin.from_fork || origin.is_pull_request) {
            bail!("these outputs are a fork's or a pull request's, whose number is not known; give --pull-request");
        }
        ensure!(
            origin.commit.is_some() || !origin.from_fork,
            "a fork's outputs need the --commit that they were built from"
        );
        Ok(origin)
    }
}

fn is_on_release_branch(client: &Client, project: &str, origin: &Origin) -> anyhow::Result<bool> {
    match origin.branch.as_ref().filter(|_| origin.pull_request.is_none()) {
        Some(branch) => Ok(client.get::<Project>(&["projects", project], &())?.is_release_branch(branch)),
        None => Ok(false),
    }
}

#[derive(Default)]
struct Baseline {
    /// `None` for the service's own.
    files: Option<Files>,
    commits: Option<Commits>,
}

/// Where a baseline in git is, and what was built.
struct Commits {
    root: std::path::PathBuf,
    base: String,
    built: String,
}

/// The expectations to send and where they are from, or else the history by which the service finds its own.
fn baseline(
    settings: &Suite,
    outputs: &Path,
    origin: &Origin,
    on_release_branch: bool,
    run: &mut NewRun,
) -> anyhow::Result<Baseline> {
    if let Some(folder) = &settings.baseline {
        let is_same_folder = folder.canonicalize().is_ok_and(|folder| outputs.canonicalize().ok() == Some(folder));
        let suffixes = settings.output_suffix.as_ref().zip(settings.expected_suffix.as_ref());
        ensure!(
            !is_same_folder || suffixes.is_some_and(|(output, expected)| output != expected),
            "the baseline is the outputs themselves, which would always pass; --git-base compares them with git's copy"
        );
        return Ok(Baseline { files: Some(files(folder)?), commits: None });
    }
    let repository = match Repository::open() {
        Err(_) if settings.git_base.is_none() && origin.build.is_none() => return Ok(Baseline::default()),
        opened => {
            opened.context("the baseline is found through git's history, so this needs to run in the repository")?
        }
    };
    let built = repository.built(origin)?;
    run.commit =
        origin.commit.as_ref().map_or(built.clone(), |commit| repository.resolve(commit).or(Some(commit.clone())));
    let Some(reference) = &settings.git_base else {
        (run.ancestors, run.more_ancestors) =
            built.map(|built| repository.ancestors(&built)).transpose()?.unwrap_or_default();
        return Ok(Baseline::default());
    };
    let built = built.or_else(|| repository.resolve("HEAD")).context("the repository has no commit")?;
    if origin.pull_request.is_none() {
        // They put a file's history in order.
        run.ancestors = repository.ancestors(&built)?.0;
    }
    let base = git_base::find(&repository, &Question { reference, built: &built, origin, on_release_branch })?;
    if base.commit == built {
        eprintln!("warning: the baseline is {}, so what that commit changed is not shown", base.why);
    }
    run.baseline_reason = Some(format!("The expectations in git at {:.10}, {}", base.commit, base.why));
    let (folder, filter) =
        (settings.expectations.as_deref().unwrap_or(outputs), PathFilter::new(&[], &settings.ignore)?);
    let files = Some(expectations::at(&repository, &base.commit, &built, folder, &filter)?);
    Ok(Baseline { files, commits: Some(Commits { root: repository.root, base: base.commit, built }) })
}

/// The shaders of the baseline, if it is sent, and those of the outputs. A fork's are taken only from git, where no link can
/// lead to the job's secrets.
fn shaders(
    settings: &Suite,
    folder: &Path,
    commits: Option<&Commits>,
    from_fork: bool,
    baseline: Option<&Files>,
    outputs: &Files,
) -> anyhow::Result<(Option<Files>, Files)> {
    let (rules, home) = (settings.source_rules()?, settings.expectations.as_deref().unwrap_or(folder));
    let old_paths = || baseline.into_iter().flat_map(Files::keys);
    let Some(Commits { root, base, built }) = commits else {
        let old = settings.baseline.as_deref().map(|folder| sources::in_folders(&rules, old_paths(), &[folder]));
        let folders = Vec::from_iter(Some(home).filter(|_| !from_fork).into_iter().chain(settings.baseline.as_deref()));
        return Ok((old, sources::in_folders(&rules, outputs.keys(), &folders)));
    };
    let inside = expectations::inside(root, home)?;
    let new = match from_fork {
        true => sources::in_git(&rules, outputs.keys(), root, built, &inside)?,
        false => sources::in_folders(&rules, outputs.keys(), &[home]),
    };
    Ok((Some(sources::in_git(&rules, old_paths(), root, base, &inside)?), new))
}

fn files(folder: &Path) -> anyhow::Result<Files> {
    Ok(folders::list(folder)?.into_iter().map(|(path, file)| (path, Input::File(file))).collect())
}
