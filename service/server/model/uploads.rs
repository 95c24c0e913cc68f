//! Which uploads are accepted, and which run a part of one belongs to.

use super::{Error, Result, names};
use crate::common::evidence;
use crate::common::source_rules::SourceRules;
use crate::paths::{PathFilter, check_relative};
use crate::wire::{ContentHash, Limits, Manifest, NewRun, Run, RunSettings, Shard, Sources, Status};

const MOST_SHARDS: u16 = 1000;
const MOST_ANCESTORS: usize = 10_000;
const MOST_GLOBS: usize = 1000;
const MOST_SOURCE_RULES: usize = 50;

/// What one shard of a run has sent. A run without shards has one part.
#[derive(Clone, PartialEq)]
pub struct Part {
    pub shard: i32,
    pub baseline_manifest: Option<ContentHash>,
    pub output_manifest: ContentHash,
    /// The manifests of the shaders that each side was compiled from.
    pub baseline_sources: Option<ContentHash>,
    pub output_sources: Option<ContentHash>,
    /// The expectations as the commit has them, unless they are the baseline's.
    pub committed_manifest: Option<ContentHash>,
    pub settings: RunSettings,
    pub baseline_settings: Option<RunSettings>,
}

impl Part {
    pub fn manifests(&self) -> impl Iterator<Item = &ContentHash> {
        let optional =
            [&self.baseline_manifest, &self.baseline_sources, &self.output_sources, &self.committed_manifest];
        optional.into_iter().flatten().chain([&self.output_manifest])
    }
}

/// The manifests of a new run: outputs, baseline, and the sources of each.
pub fn manifests(new: &NewRun) -> [Option<&Manifest>; 4] {
    let sources = new.sources.as_ref();
    [
        Some(&new.outputs),
        new.baseline.as_ref(),
        sources.map(|all| &all.outputs),
        sources.and_then(|all| all.baseline.as_ref()),
    ]
}

/// All expectations of a new run's commit, if it has edited any.
pub fn committed(new: &NewRun) -> Option<Manifest> {
    let mut files = new.baseline.clone().filter(|_| !new.committed.is_empty())?;
    for (path, hash) in &new.committed {
        files.remove(path);
        files.extend(hash.clone().map(|hash| (path.clone(), hash)));
    }
    Some(files)
}

/// What to do with a part whose key an earlier run has.
pub enum Joining {
    /// The run has this very part.
    Repeat,
    /// The run is still uploading, and takes the part.
    Add,
    /// A new run takes the key and the other parts over, since what a reviewer may have seen never changes.
    Succeed,
}

pub fn joining(earlier: &Run, its_parts: &[Part], new: &NewRun, part: &Part) -> Result<Joining> {
    let has_same_kind_of_baseline =
        its_parts.iter().all(|other| other.baseline_manifest.is_some() == new.baseline.is_some());
    // Each job may make its own merge of a patch set.
    let has_same_origin = (earlier.commit == new.commit || new.patch_set.is_some())
        && earlier.patch_set == new.patch_set.map(i64::from)
        && earlier.branch == new.branch
        && earlier.pull_request == new.pull_request.map(i64::from)
        && earlier.target_branch == new.target_branch
        && earlier.merge_queue == new.merge_queue
        && earlier.from_fork == new.from_fork;
    let has_same_form =
        earlier.partial == new.partial && earlier.shards == new.shard.map_or(1, |shard| shard.count.into());
    let reused = |what| Err(Error::conflict("key_reused", format!("run {} has this key and {what}", earlier.id)));
    match earlier.status {
        _ if !(has_same_kind_of_baseline && has_same_origin && has_same_form) => {
            reused("another commit, branch, pull request, number of shards or kind of baseline")
        }
        _ if earlier.checks != part.settings.checks => {
            reused("other settings for validation or comparison; give all shards the same, or make them suites")
        }
        Status::Failed => Ok(Joining::Succeed),
        _ if its_parts.contains(part) => Ok(Joining::Repeat),
        _ if new.shard.is_none() => reused("other files"),
        Status::Uploading => Ok(Joining::Add),
        _ => Ok(Joining::Succeed),
    }
}

pub fn check(new: &NewRun, limits: &Limits) -> Result<()> {
    let invalid = |message: String| Err(Error::invalid("invalid_request", message));
    new.suite.as_deref().map(|suite| names::check("a suite", suite)).transpose()?;
    names::check_line("the key", new.key.as_deref())?;
    names::check_line("the commit", new.commit.as_deref())?;
    names::check_line("the branch", new.branch.as_deref())?;
    names::check_line("the target branch", new.target_branch.as_deref())?;
    names::check_line("the pipeline's commit", new.pipeline.as_ref().map(|pipeline| pipeline.commit.as_str()))?;
    names::check_line("the baseline's reason", new.baseline_reason.as_deref())?;
    names::check_line("the baseline's commit", new.baseline_commit.as_deref())?;
    names::check_line("the commit before the push", new.push.as_ref().and_then(|push| push.before.as_deref()))?;
    check_ancestors(&new.ancestors)?;
    [new.settings()].iter().chain(&new.baseline_settings).try_for_each(check_settings)?;
    if new.baseline.is_none() && !new.committed.is_empty() {
        return invalid("committed lists differences from baseline, and so needs that".to_owned());
    }
    // A fork names its branches as it likes, and only the number keeps its run off the baseline branch.
    if new.from_fork && new.pull_request.is_none() {
        return invalid("a fork's run needs the number of its pull request".to_owned());
    }
    if new.pull_request.is_none() && (new.merge_queue || new.patch_set.is_some() || new.target_branch.is_some()) {
        return invalid("a target branch, merge queue or patch set needs the number of a pull request".to_owned());
    }
    if let Some(Shard { index, count }) = new.shard
        && (new.key.is_none() || !(1..=count).contains(&index) || count > MOST_SHARDS)
    {
        return invalid(format!(
            "a shard needs a key, and an index from 1 to its count, which is {MOST_SHARDS} at most"
        ));
    }
    if new.outputs.is_empty() {
        let message = "a run needs at least one output; with none, the compiler has probably not run";
        return Err(Error::invalid("no_outputs", message));
    }
    if let Some(Sources { rules, .. }) = &new.sources {
        rules.iter().try_for_each(|rule| names::check_line("a source rule", Some(rule)))?;
        SourceRules::new(rules).map(drop).or_else(invalid)?;
        if rules.len() > MOST_SOURCE_RULES {
            return invalid(format!("a run may have {MOST_SOURCE_RULES} source rules at most"));
        }
    }
    let [outputs, baseline, output_sources, baseline_sources] = manifests(new);
    let as_file = |path: &str| check_relative(path).map_err(|cause| Error::invalid("invalid_path", cause));
    // A shader's path is only ever shown, and may lead out of the folder of expectations.
    let as_source = |path: &str| names::check_line("a source's path", Some(path));
    outputs
        .into_iter()
        .chain(baseline)
        .chain(&committed(new))
        .try_for_each(|manifest| check_manifest(manifest, limits, as_file))?;
    output_sources
        .into_iter()
        .chain(baseline_sources)
        .try_for_each(|manifest| check_manifest(manifest, limits, as_source))
}

fn check_settings(settings: &RunSettings) -> Result<()> {
    let invalid = |message: String| Error::invalid("invalid_request", message);
    settings.ignore.iter().try_for_each(|glob| names::check_line("a glob", Some(glob)))?;
    if settings.ignore.len() > MOST_GLOBS {
        return Err(invalid(format!("a run may have {MOST_GLOBS} globs at most")));
    }
    PathFilter::new(&[], &settings.ignore).map_err(|error| invalid(error.to_string()))?;
    for files in settings.files.iter() {
        let texts = [&files.output_suffix, &files.expected_suffix].into_iter().chain(&files.expectations);
        texts
            .filter(|text| !text.is_empty())
            .try_for_each(|text| names::check_line("a folder or suffix", Some(text)))?;
    }
    evidence::check_settings(&settings.checks).map_err(invalid)
}

pub fn check_ancestors(ancestors: &[String]) -> Result<()> {
    if ancestors.len() > MOST_ANCESTORS {
        return Err(Error::invalid("invalid_request", format!("a run may have {MOST_ANCESTORS} ancestors at most")));
    }
    ancestors.iter().try_for_each(|ancestor| names::check_line("an ancestor", Some(ancestor)))
}

fn check_manifest(manifest: &Manifest, limits: &Limits, check_path: fn(&str) -> Result<()>) -> Result<()> {
    limits.check_run(manifest.len())?;
    for (path, hash) in manifest {
        check_path(path)?;
        if !hash.is_well_formed() {
            let message = format!("the hash of {path:?} is not a SHA-256 in lower-case hexadecimal");
            return Err(Error::invalid("invalid_hash", message));
        }
    }
    Ok(())
}
