//! What the commands that compare files on this machine share: the suite's settings, and how to compare.

use super::GrammarArguments;
use crate::client::ci::config::{Config, Suite};
use crate::client::ci::expectations;
use crate::tool::comparison::Comparison;
use crate::tool::evidence::{Examiner, ToolArguments};
use crate::tool::inputs::git;
use crate::tool::inputs::sources::{SourceFinder, Tree};
use spirv_review_engine::Options;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "Evidence")]
pub struct LocalArguments {
    /// Run both sides of each changed module through spirv-val
    #[arg(long)]
    validate: bool,
    /// Say of each change whether it is the same after spirv-opt
    #[arg(long, alias = "optimize")]
    optimise: bool,
    /// The environment to validate for, such as vulkan1.1 [default: that of each module's version]
    #[arg(long, value_name = "ENV")]
    target_env: Option<String>,
    /// A flag for spirv-val; may be repeated
    #[arg(long = "validator-flag", value_name = "FLAG", allow_hyphen_values = true)]
    validator_flags: Vec<String>,
    /// Where each expectation's shader is, as '*.out=../*'; both paths start at the folder of expectations
    #[arg(long = "source", value_name = "RULE")]
    sources: Vec<String>,
    #[command(flatten)]
    tools: ToolArguments,
    /// Which of the suites in spirv-review.toml to take settings from
    #[arg(long, value_name = "NAME", help_heading = "Settings")]
    suite: Option<String>,
    /// The settings file [default: the nearest spirv-review.toml in the repository]
    #[arg(long, value_name = "FILE", env = "SPIRV_REVIEW_CONFIG", help_heading = "Settings")]
    config: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Settings")]
    pub grammar: GrammarArguments,
}

/// Where the two sides are.
pub enum Place<'a> {
    Folders(&'a Path, &'a Path),
    Git(&'a str),
    /// Files that are named one by one.
    Nowhere,
}

impl LocalArguments {
    /// The flags, and for the rest the settings file. Where that has several suites and none is named, only what they share counts.
    pub fn settings(&self) -> anyhow::Result<Suite> {
        let config = Config::load(self.config.as_deref())?;
        let stored = match &self.suite {
            Some(name) => config.suite(Some(name))?.1,
            None => config.suite(None).map_or_else(|_| config.common().clone(), |(_, suite)| suite),
        };
        let (target_env, validator_flags, sources) =
            (self.target_env.clone(), self.validator_flags.clone(), self.sources.clone());
        Ok(Suite { target_env, validator_flags, sources, optimise: self.optimise, ..Suite::default() }.or(stored))
    }

    pub fn comparison(&self, settings: &Suite, place: &Place) -> anyhow::Result<Comparison<'static>> {
        let mut options = Options::default();
        options.grammar = self.grammar.load()?;
        let mut examiner = None;
        if self.validate || settings.optimise {
            // They are needed until the process ends.
            let (tools, checks) = (&*Box::leak(Box::new(self.tools.find())), &*Box::leak(Box::new(settings.checks()?)));
            if let (true, Err(reason)) = (checks.optimise, &tools.optimiser) {
                eprintln!("warning: {reason}");
            }
            examiner = Some(Examiner { tools, checks, validates: self.validate, grammar: options.grammar });
        }
        Ok(Comparison { options, examiner, sources: source_finder(settings, place)? })
    }
}

fn source_finder(settings: &Suite, place: &Place) -> anyhow::Result<SourceFinder> {
    let mut finder = SourceFinder { rules: settings.source_rules()?, ..SourceFinder::default() };
    match *place {
        _ if finder.rules.is_empty() => {}
        Place::Folders(old, new) => finder.trees = Some([old, new].map(|folder| Tree::Folder(folder.to_owned()))),
        Place::Git(revisions) => {
            finder.trees = Some(Tree::of_revisions(revisions)?);
            let root = git::root(Path::new("."))?;
            let folder = settings.expectations_folder().map(|folder| expectations::inside(&root, folder));
            finder.folder = folder.transpose()?.unwrap_or_default();
        }
        Place::Nowhere => {}
    }
    Ok(finder)
}
