//! `approve` and `reject`: decide on a run's changes.

use super::connection::{Connection, run_id};
use super::run_lines;
use crate::common::report::Count;
use crate::random;
use crate::wire::{DecisionId, DecisionKind, DecisionOutcome, NewDecision, Until};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true))]
pub struct Arguments {
    /// The run's number or URL
    #[arg(value_parser = run_id)]
    run: i64,
    /// Every change that needs review
    #[arg(long, group = "what")]
    all: bool,
    /// Every change that is proved to behave as before, and in which nothing else has changed
    #[arg(long, group = "what")]
    proved: bool,
    /// The change at this path; may be repeated
    #[arg(long = "path", value_name = "PATH", group = "what")]
    paths: Vec<String>,
    /// Every edit that this pattern has in the run
    #[arg(long, value_name = "ID", group = "what")]
    pattern: Option<String>,
    /// Every edit of this pattern and of its other forms
    #[arg(long, value_name = "ID", group = "what")]
    family: Option<String>,
    /// Every edit of this variant of a pattern
    #[arg(long, value_name = "ID", group = "what")]
    variant: Option<String>,
    /// Leave alone what is already approved or rejected
    #[arg(long)]
    only_pending: bool,
    /// Decide only what was on offer when the run's `last_decision` was this
    #[arg(long, value_name = "ID")]
    seen: Option<i64>,
    /// Approve what is rejected too; with --seen, approve what was rejected then, and nothing else
    #[arg(long)]
    overrule: bool,
    /// Leave out the files that are newly invalid, unless this is --except-invalid=false [default: true]
    #[arg(long, conflicts_with = "paths", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    except_invalid: Option<bool>,
    /// Why
    #[arg(long, short = 'm', default_value = "", hide_default_value = true)]
    comment: String,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(kind: DecisionKind, arguments: &Arguments) -> anyhow::Result<u8> {
    let Arguments {
        run,
        all,
        proved,
        family,
        paths,
        pattern,
        variant,
        only_pending,
        seen,
        overrule,
        except_invalid,
        comment,
        connection,
    } = arguments;
    let (paths, pattern, variant) = (paths.clone(), pattern.clone(), variant.clone());
    let (comment, key) = (comment.clone(), Some(random::secret()));
    let decision = NewDecision {
        kind,
        all: *all,
        proved: *proved,
        family: family.clone(),
        variants: Vec::new(),
        paths,
        pattern,
        variant,
        only_pending: *only_pending,
        seen: seen.map(DecisionId),
        as_seen: seen.is_some(),
        overrule: *overrule,
        except_invalid: *except_invalid,
        comment,
        key,
    };
    let client = connection.client()?;
    if *proved {
        client.wait(client.run(*run)?, Until::Proved)?;
    }
    let outcome: DecisionOutcome = client.post(&["runs", &run.to_string(), "decisions"], &decision)?;
    let done = match &outcome.decision {
        Some(decision) => format!("{} {} ({})", kind.past_tense(), decision.subject, decision.files.of("file")),
        None => "There was nothing to decide".to_owned(),
    };
    outcome.warning.iter().for_each(|warning| eprintln!("warning: {}", crate::common::report::printable(warning)));
    let advice = if kind == DecisionKind::Approve && !overrule { "; --overrule ends a rejection" } else { "" };
    let held =
        (outcome.skipped > 0).then(|| format!("A contrary decision stands in {}{advice}", outcome.skipped.of("file")));
    connection.print(&outcome, [done].into_iter().chain(held).chain(run_lines::describe(&outcome.run)))?;
    Ok(0)
}
