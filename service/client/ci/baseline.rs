//! What an upload says besides its outputs: its commit's history, its baseline, and the settings of both.

use super::built::{self, Built};
use super::config::{Config, Suite};
use super::detect::{Before, Origin};
use super::expectations::{self, Expectations, Files};
use super::git_base::{self, Base, Question};
use super::repository::Repository;
use crate::client::Client;
use crate::wire::{AncestorQuery, FileChoice, NewRun, Project, Push, RunSettings};
use anyhow::Context;
use std::path::Path;

/// A repository that has what the outputs were built from.
pub struct Checkout {
    pub repository: Repository,
    pub built: Built,
    ancestors: Vec<String>,
    has_more_ancestors: bool,
}

impl Checkout {
    /// `None` if the upload can do without one, and there is none.
    pub fn open(origin: &mut Origin, settings: &Suite, project: &Project) -> anyhow::Result<Option<Checkout>> {
        let needs_one = settings.baseline.is_none() && (settings.git_base.is_some() || origin.build.is_some());
        // A folder of expectations may have nothing to do with the repository around it.
        let is_unrelated = settings.baseline.is_some() && origin.commit.is_none();
        let repository = match Repository::open() {
            opened if needs_one => {
                opened.context("the baseline is found through git's history, so this needs to run in the repository")?
            }
            Ok(repository) if !is_unrelated => repository,
            _ => return Ok(None),
        };
        let target = repository.branch_reference(origin.target_branch.as_ref().unwrap_or(&project.baseline_branch));
        let targets = Vec::from_iter(target.into_iter().chain(settings.git_base.clone()));
        let built = match built::find(&repository, origin, &targets) {
            Ok(Some(built)) => built,
            Ok(None) if settings.git_base.is_some() => {
                Built { commit: repository.resolve("HEAD").context("the repository has no commit")?, is_staged: false }
            }
            Err(error) if settings.baseline.is_none() => return Err(error),
            _ => return Ok(None),
        };
        origin.commit = match &origin.commit {
            Some(commit) => repository.resolve(commit).or(origin.commit.take()),
            None => (!built.is_staged).then(|| built.commit.clone()),
        };
        if let Some(branch) =
            origin.branch.as_ref().filter(|_| origin.before == Before::Unknown && origin.build.is_none())
        {
            origin.before = repository.previous_tip(branch, &built.commit).map_or(Before::Unknown, Before::At);
        }
        let (ancestors, has_more_ancestors) = repository.ancestors(&built.commit)?;
        Ok(Some(Checkout { repository, built, ancestors, has_more_ancestors }))
    }

    pub fn add_history(&self, run: &mut NewRun) {
        (run.ancestors, run.more_ancestors) = (self.ancestors.clone(), self.has_more_ancestors);
        let committed_at = run.commit.as_ref().and_then(|commit| self.repository.committed_at(commit));
        run.push = Some(Push { committed_at, ..run.push.take().unwrap_or_default() });
    }

    /// `run` needs only its suite and its key.
    pub fn base(
        &self,
        client: &Client,
        project: &Project,
        origin: &Origin,
        reference: &str,
        run: &NewRun,
    ) -> anyhow::Result<Base> {
        let judged_on = |branch: &str| {
            let (suite, key) = (run.suite.clone(), run.key.clone());
            let query =
                AncestorQuery { suite, key, branch: Some(branch.to_owned()), ancestors: self.ancestors.clone() };
            client.post(&["projects", &project.name, "judged-ancestor"], &query)
        };
        git_base::find(
            &self.repository,
            &Question { reference, built: &self.built, origin, project, judged_on: &judged_on },
        )
    }

    pub fn expectations(&self, base: &Base, folder: &Path, settings: &Suite) -> anyhow::Result<Expectations> {
        let built = self.built.tree(&self.repository)?;
        expectations::read(&self.repository, &base.commit, &built, folder, &settings.selection()?)
    }

    /// The settings that these flags would have given with the baseline's own spirv-review.toml, if that can be told.
    pub fn settings_at(&self, base: &Base, config: &Config, suite: &str, flags: &Suite) -> Option<RunSettings> {
        let (root, file) = (&self.repository.root, config.file.as_ref()?);
        let path = expectations::inside(root, file).ok()?;
        let name = format!("{}:{}", base.commit, path.trim_end_matches('/'));
        let earlier = match crate::tool::inputs::git::run(root, ["cat-file", "blob", &name]) {
            Ok(bytes) => Config::parse(file, &bytes).ok()?,
            // A file that git does not have was never the pull request's to change.
            Err(_)
                if self
                    .repository
                    .text(&["ls-files", "--error-unmatch", "--", path.trim_end_matches('/')])
                    .is_err() =>
            {
                return None;
            }
            Err(_) => Config::default(),
        };
        let settings = flags.clone().or(earlier.suite(Some(suite)).ok()?.1);
        let files = settings.outputs.as_ref().and_then(|_| file_choice(&settings, Some(self)).ok());
        Some(RunSettings { checks: settings.checks().ok()?, ignore: settings.ignore, partial: settings.partial, files })
    }
}

pub fn file_choice(settings: &Suite, checkout: Option<&Checkout>) -> anyhow::Result<FileChoice> {
    let in_git = checkout.zip(settings.expectations_folder()).filter(|_| settings.git_base.is_some());
    let folder =
        in_git.map(|(checkout, folder)| expectations::inside(&checkout.repository.root, folder)).transpose()?;
    let (output_suffix, expected_suffix) = settings.suffixes();
    Ok(FileChoice {
        expectations: folder.map(|folder| format!("./{folder}")),
        output_suffix: output_suffix.to_owned(),
        expected_suffix: expected_suffix.to_owned(),
        baseline_is_folder: settings.baseline.is_some(),
    })
}

/// Where the outputs are rewritten in place, a file that a sparse checkout leaves out is as the commit has it, and not
/// removed. Returns how many there are.
pub fn complete_sparse_checkout(
    outputs: &mut Files,
    expectations: &Expectations,
    settings: &Suite,
) -> anyhow::Result<usize> {
    let (suffixes, count) = (settings.suffixes(), outputs.len());
    let Some(folder) = &settings.outputs else { return Ok(0) };
    let is_same = |other: &Path| other.canonicalize().ok() == folder.canonicalize().ok();
    if suffixes.0 == suffixes.1 && settings.expectations.as_deref().is_none_or(is_same) {
        for (path, file) in expectations.not_checked_out(folder)? {
            outputs.entry(path).or_insert(file);
        }
    }
    Ok(outputs.len() - count)
}
