//! `restore-equivalent`: undoes the renumberings in a working tree.

use super::local::{LocalArguments, Operands, Purpose, Validating, keep_selected, scope};
use super::{PlainFormat, print};
use crate::common::report::{Count, printable};
use crate::tool::copies::Copies;
use crate::tool::review::restore::Restoration;
use std::path::PathBuf;

/// Undo the changes in a git working tree that only renumber, so that a commit holds only real ones
///
/// A file goes back to what is staged, or to HEAD if its renumbering is staged too. One that a person may have edited,
/// in a name, a comment, its layout or a spelling, is kept.
#[derive(clap::Args)]
pub struct Arguments {
    /// Look only at these files and folders [default: the suite's folder, or else the whole working tree]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// List the files, and restore none
    #[arg(long, short = 'n')]
    dry_run: bool,
    #[arg(long, value_enum, default_value_t = PlainFormat::Text)]
    format: PlainFormat,
    #[command(flatten)]
    local: LocalArguments,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let settings = arguments.local.settings(&arguments.paths, Purpose::Writing)?;
    let scope = scope(&arguments.paths, &settings)?;
    anyhow::ensure!(
        !scope.is_empty() || !settings.rename_temporaries,
        "name the folder of expectations, or a renamed variable in the compiler's own source would be undone too"
    );
    let mut comparison = arguments.local.comparison(&settings, &Operands::Nowhere, Validating::OnRequest, false)?;
    comparison.options.lines = false;
    let plan = Restoration::plan(&scope, &comparison, |pairs| keep_selected(pairs, &settings))?;
    if !arguments.dry_run {
        let copies = Copies::new("restore-equivalent");
        let outcome = plan.carry_out(&copies);
        super::tell_of(&copies);
        if super::complain_of(&outcome?.refused) {
            return Ok(super::ERROR);
        }
    }
    if arguments.format == PlainFormat::Json {
        return print(&(serde_json::to_string(&plan)? + "\n")).map(|()| 0);
    }
    let listed =
        plan.restored.iter().filter(|_| arguments.dry_run).map(|path| format!("restore {}\n", printable(path)));
    let kept =
        plan.kept.iter().map(|path| format!("keep {}: it differs in more than its numbering\n", printable(path)));
    let verb = if arguments.dry_run { "Would restore" } else { "Restored" };
    print(&format!("{}{verb} {}\n", String::from_iter(listed.chain(kept)), plan.restored.len().of("file"))).map(|()| 0)
}
