//! `upload`: makes a run from a folder of outputs.

use super::connection::Connection;
use super::status;
use crate::client::ci::baseline::{self, Checkout};
use crate::client::ci::config::Suite;
use crate::client::ci::detect::{self, Origin};
use crate::client::ci::expectations::{self, Files};
use crate::client::ci::sources;
use crate::client::upload::{Contents, upload};
use crate::common::report::Count;
use crate::random;
use crate::tool::inputs::{Input, folders};
use crate::wire::{Checks, NewRun, Project, Push, Shard, Sources, Status, Until};
use anyhow::{Context, bail, ensure};
use std::path::Path;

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
    let (config, client, mut origin) =
        (arguments.connection.config()?, arguments.connection.client()?, arguments.origin()?);
    let (project, (suite, settings)) =
        (config.project(arguments.project.as_deref())?, config.suite(given(&arguments.suite).as_deref())?);
    let settings = arguments.settings.clone().or(settings);
    let folder =
        settings.outputs.as_deref().context("give the folder of outputs, or set outputs in spirv-review.toml")?;
    if origin.from_fork {
        folders::refuse_links(folder)?;
    }
    let mut outputs: Files = settings.selection()?.outputs(files(folder)?).collect();
    ensure!(!outputs.is_empty(), "{} holds no files to upload; did the compiler run?", folder.display());

    let (project, limits): (Project, _) = (client.get(&["projects", &project], &())?, client.get(&["limits"], &())?);
    let checkout = Checkout::open(&mut origin, &settings, &project)?;
    let mut run = arguments.new_run(&suite, &settings, &origin, checkout.as_ref())?;
    let (mut contents, mut commits) = (Contents::default(), None);
    let mut baseline =
        settings.baseline.as_deref().map(|baseline| in_folder(baseline, folder, &settings)).transpose()?;
    if let Some((reference, checkout)) = settings.git_base.as_ref().zip(checkout.as_ref()) {
        let base = checkout.base(&client, &project, &origin, reference, &run)?;
        if base.commit == checkout.built.commit && !checkout.built.is_staged {
            eprintln!("warning: the baseline is {}, so what that commit changed is not shown", base.why);
        }
        let expectations =
            checkout.expectations(&base, settings.expectations.as_deref().unwrap_or(folder), &settings)?;
        if let count @ 1.. = baseline::complete_sparse_checkout(&mut outputs, &expectations, &settings)? {
            eprintln!("note: this sparse checkout lacks {}, taken as the commit has them", count.of("expectation"));
        }
        let (edited, removed) = expectations.edits();
        run.committed.extend(contents.add(edited, &limits)?.into_iter().map(|(path, hash)| (path, Some(hash))));
        run.committed.extend(removed.into_iter().map(|path| (path, None)));
        run.baseline_reason = Some(format!("The expectations in git at {:.10}, {}", base.commit, base.why));
        run.baseline_settings = checkout.settings_at(&base, &config, &suite, &arguments.settings);
        run.baseline_commit = Some(base.commit.clone());
        (baseline, commits) = (Some(expectations.base), Some(Commits { checkout, base: base.commit }));
    }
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

    let run = upload(&client, &project.name, &run, &contents, &limits)?;
    // Shards may run one after another, so one that waited for the rest could hold them up.
    let run = if arguments.wait && run.status != Status::Uploading { client.wait(run, Until::Processed)? } else { run };
    arguments.connection.print_run(&client, &run)?;
    Ok(if arguments.wait || run.status == Status::Failed { status::exit_status(&run) } else { 0 })
}

impl Arguments {
    /// A run with no files yet.
    fn new_run(
        &self,
        suite: &str,
        settings: &Suite,
        origin: &Origin,
        checkout: Option<&Checkout>,
    ) -> anyhow::Result<NewRun> {
        let key = match (given(&self.key), self.shard) {
            (None, Some(_)) => key_of_build(origin, checkout).context("shards need the same --key to make one run")?,
            (key, _) => key.unwrap_or_else(random::secret),
        };
        let mut run = NewRun {
            suite: Some(suite.to_owned()),
            key: Some(key),
            commit: origin.commit.clone(),
            branch: origin.branch.clone(),
            pull_request: origin.pull_request,
            target_branch: origin.target_branch.clone(),
            merge_queue: origin.merge_queue,
            patch_set: origin.patch_set,
            pipeline: origin.pipeline.clone(),
            push: Some(Push { before: origin.before.commit().cloned(), sequence: origin.sequence, committed_at: None }),
            from_fork: origin.from_fork,
            shard: self.shard,
            partial: settings.partial,
            ignore: settings.ignore.clone(),
            checks: Some(settings.checks()?).filter(|checks| *checks != Checks::default()),
            files: Some(baseline::file_choice(settings, checkout)?),
            ..NewRun::default()
        };
        checkout.inspect(|checkout| checkout.add_history(&mut run));
        Ok(run)
    }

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

fn key_of_build(origin: &Origin, checkout: Option<&Checkout>) -> Option<String> {
    let build = origin.build.clone()?;
    match checkout {
        _ if !origin.is_build_ambiguous => Some(build),
        Some(checkout) => Some(format!("{build}-{}", checkout.repository.describe(&checkout.built.commit, "%T")?)),
        None => None,
    }
}

/// What was built, and the commit of a baseline in git.
struct Commits<'a> {
    checkout: &'a Checkout,
    base: String,
}

fn in_folder(baseline: &Path, outputs: &Path, settings: &Suite) -> anyhow::Result<Files> {
    let is_same_folder = baseline.canonicalize().is_ok_and(|folder| outputs.canonicalize().ok() == Some(folder));
    let (output_suffix, expected_suffix) = settings.suffixes();
    ensure!(
        !is_same_folder || output_suffix != expected_suffix,
        "the baseline is the outputs themselves, which would always pass; --git-base compares them with git's copy"
    );
    Ok(settings.selection()?.expectations(files(baseline)?).collect())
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
    let Some(Commits { checkout, base }) = commits else {
        let old = settings.baseline.as_deref().map(|folder| sources::in_folders(&rules, old_paths(), &[folder]));
        let folders = Vec::from_iter(Some(home).filter(|_| !from_fork).into_iter().chain(settings.baseline.as_deref()));
        return Ok((old, sources::in_folders(&rules, outputs.keys(), &folders)));
    };
    let (root, built) = (&checkout.repository.root, &checkout.built.commit);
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
