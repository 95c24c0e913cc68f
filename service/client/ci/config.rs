//! `spirv-review.toml`: the settings that CI would otherwise repeat.

use crate::common::evidence;
use crate::common::source_rules::SourceRules;
use crate::paths::{self, PathFilter};
use crate::tool::inputs::selection::Selection;
use crate::wire::Checks;
use anyhow::{Context, bail};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub const NAME: &str = "spirv-review.toml";

/// What may be set for a suite, for all suites, or on the command line.
#[derive(Clone, Default, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Suite {
    /// The folder of new outputs
    pub outputs: Option<PathBuf>,
    /// Compare with the expectations in this folder [default: those that the service holds]
    #[arg(long, value_name = "DIR", conflicts_with = "git_base")]
    pub baseline: Option<PathBuf>,
    /// Compare with the expectations that git has at the merge base with this branch or commit; a pull request's
    /// target branch takes the place of a branch
    #[arg(long, value_name = "REF")]
    pub git_base: Option<String>,
    /// With --git-base, the repository's folder of expectations [default: OUTPUTS]
    #[arg(long, value_name = "DIR")]
    pub expectations: Option<PathBuf>,
    /// Take only the outputs that end in this, and give them the expected suffix in its place
    #[arg(long, value_name = "SUFFIX")]
    pub output_suffix: Option<String>,
    /// Take only the expectations that end in this; either suffix defaults to the other
    #[arg(long, value_name = "SUFFIX")]
    pub expected_suffix: Option<String>,
    /// Leave out the paths that match, on both sides; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub ignore: Vec<String>,
    /// Files that are missing from the outputs are not removals
    #[arg(long)]
    pub partial: bool,
    /// Where each expectation's shader is, as '*.out=../*'; both paths start at the folder of expectations
    #[arg(long = "source", value_name = "RULE")]
    pub sources: Vec<String>,
    /// The environment to validate for, such as vulkan1.1 [default: the strictest that each old module passes]
    #[arg(long, value_name = "ENV")]
    pub target_env: Option<String>,
    /// A flag for spirv-val; may be repeated
    #[arg(long = "validator-flag", value_name = "FLAG", allow_hyphen_values = true)]
    pub validator_flags: Vec<String>,
    /// Say of each change whether it is the same after spirv-opt
    #[arg(long, alias = "optimize")]
    pub optimise: bool,
    /// In source code, excuse generated names such as v_14 that only got other serial numbers
    #[arg(long)]
    pub rename_temporaries: bool,
}

impl Suite {
    /// These settings, and the fallback's where there are none. Globs add up.
    pub fn or(self, fallback: Suite) -> Suite {
        let has_baseline = self.baseline.is_some() || self.git_base.is_some();
        Suite {
            outputs: self.outputs.or(fallback.outputs),
            baseline: if has_baseline { self.baseline } else { fallback.baseline },
            git_base: if has_baseline { self.git_base } else { fallback.git_base },
            expectations: self.expectations.or(fallback.expectations),
            output_suffix: self.output_suffix.or(fallback.output_suffix),
            expected_suffix: self.expected_suffix.or(fallback.expected_suffix),
            ignore: [fallback.ignore, self.ignore].concat(),
            partial: self.partial || fallback.partial,
            sources: [self.sources, fallback.sources].concat(),
            target_env: self.target_env.or(fallback.target_env),
            validator_flags: [fallback.validator_flags, self.validator_flags].concat(),
            optimise: self.optimise || fallback.optimise,
            rename_temporaries: self.rename_temporaries || fallback.rename_temporaries,
        }
    }

    /// The suffix of the outputs, and that of the expectations. Either defaults to the other.
    pub fn suffixes(&self) -> (&str, &str) {
        let (output, expected) = (self.output_suffix.as_deref(), self.expected_suffix.as_deref());
        (output.or(expected).unwrap_or_default(), expected.or(output).unwrap_or_default())
    }

    pub fn selection(&self) -> anyhow::Result<Selection> {
        let (output, expected) = self.suffixes();
        let filter = PathFilter::new(&[], &self.ignore)?;
        Ok(Selection {
            output_suffix: output.into(),
            expected_suffix: expected.into(),
            filter,
            partial: self.partial,
            folder: String::new(),
        })
    }

    /// The same for a folder of expectations that may be a part of the suite's, at whose top the globs start.
    pub fn selection_in(&self, folder: &Path) -> anyhow::Result<Selection> {
        let inside =
            |top: &Path| Some(paths::name_of(folder.canonicalize().ok()?.strip_prefix(top.canonicalize().ok()?).ok()?));
        let folder = self.expectations_folder().and_then(inside).filter(|inside| !inside.is_empty());
        Ok(Selection { folder: folder.map(|inside| inside + "/").unwrap_or_default(), ..self.selection()? })
    }

    pub fn expectations_folder(&self) -> Option<&Path> {
        self.baseline.as_deref().or(self.expectations.as_deref()).or(self.outputs.as_deref())
    }

    pub fn checks(&self) -> anyhow::Result<Checks> {
        let validator_flags =
            self.validator_flags.iter().flat_map(|flag| flag.split_whitespace()).map(str::to_owned).collect();
        let checks = Checks {
            target_env: self.target_env.clone(),
            validator_flags,
            optimise: self.optimise,
            rename_temporaries: self.rename_temporaries,
        };
        evidence::check_settings(&checks).map_err(anyhow::Error::msg)?;
        Ok(checks)
    }

    pub fn source_rules(&self) -> anyhow::Result<SourceRules> {
        SourceRules::new(&self.sources).map_err(anyhow::Error::msg)
    }
}

#[derive(Default)]
pub struct Config {
    /// The file that it was read from.
    pub file: Option<PathBuf>,
    pub url: Option<String>,
    project: Option<String>,
    common: Suite,
    suites: BTreeMap<String, Suite>,
}

impl Config {
    /// The named file, or the nearest between here and the root of the repository, if there is one.
    pub fn load(file: Option<&Path>) -> anyhow::Result<Config> {
        let here = std::env::current_dir()?;
        let depth = here.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
        let nearest = here.ancestors().take(depth + 1).map(|folder| folder.join(NAME)).find(|file| file.is_file());
        match file.or(nearest.as_deref()) {
            Some(file) => Config::read(file).with_context(|| format!("cannot use {}", file.display())),
            None => Ok(Config::default()),
        }
    }

    fn read(file: &Path) -> anyhow::Result<Config> {
        Config::parse(file, &std::fs::read(file)?)
    }

    /// `bytes` are what `file` holds, or once held.
    pub fn parse(file: &Path, bytes: &[u8]) -> anyhow::Result<Config> {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        let mut table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
            let line = 1 + text[..error.span().map_or(0, |span| span.start)].matches('\n').count();
            anyhow::anyhow!("line {line}: {}", error.message())
        })?;
        let in_a_line = |error: toml::de::Error| anyhow::anyhow!(error.to_string().trim().replace('\n', " "));
        let mut word = |name| table.remove(name).map(|value| value.try_into()).transpose().map_err(in_a_line);
        let (url, project) = (word("url")?, word("project")?);
        let suites = table.remove("suites").map(|suites| suites.try_into()).transpose().map_err(in_a_line)?;
        let mut config = Config {
            file: Some(file.to_owned()),
            url,
            project,
            suites: suites.unwrap_or_default(),
            common: table.try_into().map_err(in_a_line)?,
        };
        for suite in config.suites.values_mut().chain([&mut config.common]) {
            if suite.baseline.is_some() && suite.git_base.is_some() {
                bail!("baseline and git-base cannot both be set");
            }
            for path in [&mut suite.outputs, &mut suite.baseline, &mut suite.expectations].into_iter().flatten() {
                *path = file.with_file_name("").join(&*path);
            }
        }
        Ok(config)
    }

    /// The settings for a command that names no suite: those of the only one whose folders hold, or are in, any of `paths`.
    /// Paths that are no suite's get what all share.
    pub fn suite_for(&self, paths: &[PathBuf]) -> anyhow::Result<Suite> {
        let named: Vec<PathBuf> = paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let is_named = |folder: &PathBuf| {
            folder
                .canonicalize()
                .is_ok_and(|folder| named.iter().any(|path| path.starts_with(&folder) || folder.starts_with(path)))
        };
        let has_folder =
            |suite: &&Suite| [&suite.outputs, &suite.baseline, &suite.expectations].into_iter().flatten().any(is_named);
        match (&Vec::from_iter(self.suites.values().filter(has_folder))[..], self.suite(None)) {
            ([suite], _) => Ok((*suite).clone().or(self.common.clone())),
            ([], Err(_)) if !paths.is_empty() => Ok(self.common.clone()),
            (_, only) => Ok(only?.1),
        }
    }

    /// The settings for all suites.
    pub fn common(&self) -> &Suite {
        &self.common
    }

    pub fn project(&self, given: Option<&str>) -> anyhow::Result<String> {
        Ok(given
            .or(self.project.as_deref())
            .with_context(|| format!("give --project, or set project in {NAME}"))?
            .to_owned())
    }

    /// A suite's name and settings. A file's only suite need not be named.
    pub fn suite(&self, given: Option<&str>) -> anyhow::Result<(String, Suite)> {
        let only = self.suites.keys().next().filter(|_| self.suites.len() == 1 && self.common.outputs.is_none());
        let name = given.or(only.map(String::as_str)).unwrap_or("default");
        match self.suites.get(name) {
            Some(suite) => Ok((name.to_owned(), suite.clone().or(self.common.clone()))),
            None if self.suites.is_empty() || name == "default" && self.common.outputs.is_some() => {
                Ok((name.to_owned(), self.common.clone()))
            }
            None => bail!(
                "give --suite with one of those in {NAME}: {}",
                Vec::from_iter(self.suites.keys().cloned()).join(", ")
            ),
        }
    }
}
