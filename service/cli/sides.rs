//! What `review` and `accept` share: where the outputs are, and where they go.

use super::local::{LocalArguments, Operands, Purpose, Validating, keep_selected, scope};
use crate::client::ci::config::{self, Suite};
use crate::tool::comparison::Comparison;
use crate::tool::inputs::{FilePair, folders};
use crate::tool::review::destination::Destination;
use anyhow::{bail, ensure};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct SideArguments {
    /// The folder of new outputs, then the folder of expectations that is written to [default: those in
    /// spirv-review.toml]; with --git, the paths to look at
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Compare the working tree with what is staged, and stage what is accepted
    #[arg(long)]
    git: bool,
    /// Do not run the outputs through spirv-val
    #[arg(long, conflicts_with = "validate", help_heading = "Evidence")]
    no_validate: bool,
    /// Do not work out how the changes behave
    #[arg(long, conflicts_with = "prove", help_heading = "Evidence")]
    pub no_prove: bool,
    #[command(flatten)]
    local: LocalArguments,
}

pub struct Sides {
    pub destination: Destination,
    pub pairs: Vec<FilePair>,
    pub comparison: Comparison<'static>,
}

impl SideArguments {
    pub fn find(&self) -> anyhow::Result<Sides> {
        let settings = self.local.settings(&self.paths, Purpose::Writing)?;
        let expectations = settings.baseline.as_ref().or(settings.expectations.as_ref());
        let (output_suffix, expected_suffix) = settings.suffixes();
        let is_in_place = |outputs| {
            settings.git_base.is_some()
                && output_suffix == expected_suffix
                && expectations.is_none_or(|it| it == outputs)
        };
        match (&self.paths[..], &settings.outputs, expectations) {
            _ if self.git => self.in_git(&settings),
            // The compiler writes over the expectations.
            ([], Some(outputs), _) if is_in_place(outputs) => self.in_git(&settings),
            ([outputs, expectations], ..) | ([], Some(outputs), Some(expectations)) => {
                self.in_folders(outputs, expectations, &settings)
            }
            ([], Some(outputs), None) if output_suffix != expected_suffix => {
                self.in_folders(outputs, outputs, &settings)
            }
            _ => bail!(
                "give the folder of outputs and the folder of expectations, or --git, or set both in {}",
                config::NAME
            ),
        }
    }

    fn in_folders(&self, outputs: &Path, expectations: &Path, settings: &Suite) -> anyhow::Result<Sides> {
        let selection = settings.selection_in(expectations)?;
        let mut pairs = folders::pairs_in(expectations, outputs, &selection)?;
        if outputs.canonicalize()? == expectations.canonicalize()? {
            let (output, expected) = settings.suffixes();
            ensure!(
                output != expected,
                "the outputs are the expectations themselves; --git compares them with git's copy"
            );
            // Where one suffix ends in the other, the longer says what a file is.
            let is_other_kind = |path: &str| match output.len() > expected.len() {
                true => path.ends_with(output),
                false => path.strip_suffix(expected).is_some_and(|stem| (stem.to_owned() + output).ends_with(expected)),
            };
            // Beside its expectation, an output is written only if the test fails.
            pairs.retain(|pair| !is_other_kind(&pair.path) && !pair.new.is_missing());
        }
        ensure!(
            pairs.iter().any(|pair| !pair.new.is_missing()),
            "{} holds no outputs; did the compiler run?",
            outputs.display()
        );
        let comparison = self.comparison(settings, &Operands::Folders(expectations, outputs))?;
        let destination = Destination::Folder { outputs: outputs.to_owned(), expectations: expectations.to_owned() };
        Ok(Sides { destination, pairs, comparison })
    }

    fn comparison(&self, settings: &Suite, place: &Operands) -> anyhow::Result<Comparison<'static>> {
        self.local.comparison(
            settings,
            place,
            if self.no_validate { Validating::OnRequest } else { Validating::IfPossible },
            !self.no_prove,
        )
    }

    fn in_git(&self, settings: &Suite) -> anyhow::Result<Sides> {
        let (destination, mut pairs) = Destination::index(scope(&self.paths, settings)?)?;
        pairs.retain(|pair| !(settings.partial && pair.new.is_missing()));
        keep_selected(&mut pairs, settings)?;
        Ok(Sides { destination, pairs, comparison: self.comparison(settings, &Operands::Git("HEAD"))? })
    }
}
