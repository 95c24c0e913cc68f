//! What the commands that compare files on this machine share: the suite's settings, and how to compare.

use super::GrammarArguments;
use crate::client::ci::config::{Config, Suite};
use crate::client::ci::expectations;
use crate::common::evidence::{Examiner, ToolArguments};
use crate::tool::comparison::Comparison;
use crate::tool::inputs::sources::{SourceFinder, Tree};
use crate::tool::inputs::{FilePair, git};
use anyhow::Context;
use spirv_review_engine::Options;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "Evidence")]
pub struct LocalArguments {
    /// Run both sides of each changed module through spirv-val
    #[arg(long)]
    validate: bool,
    /// Prove that each changed file behaves as it did, or find an input on which it does not
    #[arg(long)]
    prove: bool,
    /// Say of each change whether it is the same after spirv-opt
    #[arg(long, alias = "optimize")]
    optimise: bool,
    /// The environment to validate for, such as vulkan1.1 [default: the strictest that each old module passes]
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
    /// Take only the outputs that end in this, and give them the expected suffix in its place
    #[arg(long, value_name = "SUFFIX", help_heading = "Settings")]
    output_suffix: Option<String>,
    /// Take only the expectations that end in this; either suffix defaults to the other
    #[arg(long, value_name = "SUFFIX", help_heading = "Settings")]
    expected_suffix: Option<String>,
    /// Leave out the paths that match, on both sides; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = "Settings")]
    ignore: Vec<String>,
    /// Files that are missing from the outputs are not removals
    #[arg(long, help_heading = "Settings")]
    pub partial: bool,
    /// In source code, excuse generated names such as v_14 that only got other serial numbers
    #[arg(long, help_heading = "Settings")]
    rename_temporaries: bool,
    /// Which of the suites in spirv-review.toml to take settings from
    #[arg(long, value_name = "NAME", help_heading = "Settings")]
    suite: Option<String>,
    /// The settings file [default: the nearest spirv-review.toml in the repository]
    #[arg(long, value_name = "FILE", env = "SPIRV_REVIEW_CONFIG", help_heading = "Settings")]
    config: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Settings")]
    pub grammar: GrammarArguments,
}

/// A command that writes must know whose settings apply.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Showing,
    Writing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Validating {
    OnRequest,
    /// Also unasked, if there is a validator.
    IfPossible,
}

/// Where the two sides are.
pub enum Operands<'a> {
    Folders(&'a Path, &'a Path),
    Git(&'a str),
    /// Files that are named one by one.
    Nowhere,
}

impl LocalArguments {
    /// The flags, and for the rest the settings file. `paths` are those that the command names.
    pub fn settings(&self, paths: &[PathBuf], purpose: Purpose) -> anyhow::Result<Suite> {
        let config = Config::load(self.config.as_deref())?;
        let stored = match &self.suite {
            Some(name) => config.suite(Some(name))?.1,
            None if purpose == Purpose::Showing => config.suite_for(paths).unwrap_or_else(|_| config.common().clone()),
            None => config.suite_for(paths)?,
        };
        let given = Suite {
            output_suffix: self.output_suffix.clone(),
            expected_suffix: self.expected_suffix.clone(),
            ignore: self.ignore.clone(),
            partial: self.partial,
            sources: self.sources.clone(),
            target_env: self.target_env.clone(),
            validator_flags: self.validator_flags.clone(),
            optimise: self.optimise,
            rename_temporaries: self.rename_temporaries,
            ..Suite::default()
        };
        Ok(given.or(stored))
    }

    /// With `proves`, behaviour is worked out even if that is not asked for.
    pub fn comparison(
        &self,
        settings: &Suite,
        place: &Operands,
        validating: Validating,
        proves: bool,
    ) -> anyhow::Result<Comparison<'static>> {
        let mut options = Options::default();
        options.grammar = self.grammar.load()?;
        options.rename_temporaries = settings.rename_temporaries;
        let mut examiner = None;
        if self.validate || settings.optimise || validating == Validating::IfPossible {
            // They are needed until the process ends.
            let (tools, checks) = (&*Box::leak(Box::new(self.tools.find())), &*Box::leak(Box::new(settings.checks()?)));
            if let (true, Err(reason)) = (checks.optimise, &tools.optimiser) {
                eprintln!("warning: {reason}");
            }
            let validates = self.validate || validating == Validating::IfPossible && tools.validator.is_ok();
            examiner = (validates || checks.optimise).then_some(Examiner {
                tools,
                checks,
                validates,
                finds_fixes: self.validate,
                grammar: options.grammar,
            });
        }
        Ok(Comparison {
            options,
            examiner,
            compilers: (self.prove || proves).then(|| self.tools.compilers()),
            sources: source_finder(settings, place)?,
        })
    }
}

fn source_finder(settings: &Suite, place: &Operands) -> anyhow::Result<SourceFinder> {
    let mut finder = SourceFinder { rules: settings.source_rules()?, ..SourceFinder::default() };
    match *place {
        _ if finder.rules.is_empty() => {}
        Operands::Folders(old, new) => finder.trees = Some([old, new].map(|folder| Tree::Folder(folder.to_owned()))),
        Operands::Git(revisions) => {
            finder.trees = Some(Tree::of_revisions(revisions)?);
            let root = git::root(Path::new("."))?;
            let folder = settings.expectations_folder().map(|folder| expectations::inside(&root, folder));
            finder.folder = folder.transpose()?.unwrap_or_default();
        }
        Operands::Nowhere => {}
    }
    Ok(finder)
}

/// Leaves out those of a repository's files that are in the suite's folder and are none of its expectations.
pub fn keep_selected(pairs: &mut Vec<FilePair>, settings: &Suite) -> anyhow::Result<()> {
    let selection = settings.selection()?;
    let inside = |folder| expectations::inside(&git::root(Path::new("."))?, folder);
    // The settings say nothing of a folder that is outside the repository.
    let Ok(folder) = settings.expectations_folder().map_or(Ok(String::new()), inside) else { return Ok(()) };
    let is_kept = |path: &String| path.strip_prefix(&folder).is_none_or(|path| selection.is_expectation(path));
    pairs.retain(|pair| is_kept(&pair.path) || pair.old_path.as_ref().is_some_and(is_kept));
    Ok(())
}

/// The part of the working tree to look at: the named paths, or else the suite's folder, or else all of it.
pub fn scope(paths: &[PathBuf], settings: &Suite) -> anyhow::Result<Vec<PathBuf>> {
    let scope = if paths.is_empty() {
        Vec::from_iter(settings.expectations_folder().map(Path::to_owned))
    } else {
        paths.to_vec()
    };
    for path in scope.iter().filter(|path| !path.exists()) {
        let arguments = [Path::new("ls-files"), Path::new("--error-unmatch"), Path::new("--"), path];
        git::run(Path::new("."), arguments).with_context(|| format!("there is no {}", path.display()))?;
    }
    Ok(scope)
}
