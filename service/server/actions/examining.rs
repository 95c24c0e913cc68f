//! Runs stored content through Khronos's tools, and keeps their answers.

use super::{App, diffs};
use crate::common::evidence::{Answers, Examiner};
use crate::server::model::Result;
use crate::server::model::changes::Sides;
use crate::server::store;
use crate::wire::{ChangeId, Checks, Complaint, ContentHash, Evidence, Run, Validation};
use spirv_review_engine::{Options, compare};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A validator that takes this long to fail may do so on each file, so the rest of the job is put off.
const SLOW_FAILURE: Duration = Duration::from_secs(10);

/// Why there is no validator, if the run asks for nothing else that needs a tool.
pub fn why_not_examined<'a>(app: &'a App, run: &Run) -> Option<&'a String> {
    app.tools.validator.as_ref().err().filter(|_| !run.checks.optimise)
}

pub fn all_failed(ids: &[ChangeId], reason: &str) -> Vec<(ChangeId, Evidence)> {
    ids.iter().map(|&id| (id, failed(reason))).collect()
}

fn failed(reason: &str) -> Evidence {
    let validation_messages = vec![Complaint { message: reason.to_owned(), ..Complaint::default() }];
    Evidence {
        validation: Some(Validation::NotValidated),
        validation_messages,
        validator_failed: true,
        ..Evidence::default()
    }
}

/// The evidence on these changes, or on the first of them if the validator hangs.
pub async fn examine(app: &App, run: &Run, ids: &[ChangeId]) -> Result<Vec<(ChangeId, Evidence)>> {
    // The process that asked for this had a validator.
    if let Some(reason) = why_not_examined(app, run) {
        return Ok(all_failed(ids, reason));
    }
    let (mut found, mut learnt) = (Vec::new(), BTreeMap::<ContentHash, Answers>::new());
    let has_hung = Arc::new(AtomicBool::new(false));
    for batch in diffs::batches_of(app, store::changes::sides(&app.db, ids).await?).await? {
        let hashes: Vec<&ContentHash> =
            batch.iter().flat_map(|change| [&change.old_hash, &change.new_hash]).flatten().collect();
        let known = store::evidence::answers(&app.db, &hashes).await?;
        let (tools, checks, grammar, has_hung) = (app.tools.clone(), run.checks.clone(), app.grammar, has_hung.clone());
        let work = move |change: &Sides, old: Option<&[u8]>, new: Option<&[u8]>| {
            if has_hung.load(Ordering::Relaxed) {
                return Ok(None);
            }
            let mut options = Options::default();
            (options.grammar, options.lines) = (grammar, false);
            let (diff, start) = (compare(old, new, &options), Instant::now());
            let hashes = [&change.old_hash, &change.new_hash];
            let mut answers =
                hashes.map(|hash| hash.as_ref().and_then(|hash| known.get(hash)).cloned().unwrap_or_default());
            // There may be thousands of renumbered files, of which it only matters whether they are newly invalid.
            let differs = !diff.verdict.is_same();
            let checks = &Checks { optimise: checks.optimise && differs, ..checks.clone() };
            let examiner = Examiner { tools: &tools, checks, validates: true, finds_fixes: differs, grammar };
            let evidence = examiner.examine([old, new], &diff, &mut answers);
            has_hung.fetch_or(evidence.validator_failed && start.elapsed() > SLOW_FAILURE, Ordering::Relaxed);
            let sides = hashes.into_iter().zip(answers).filter_map(|(hash, answers)| Some((hash.clone()?, answers)));
            let news = sides.filter(|(hash, answers)| answers.len() > known.get(hash).map_or(0, Answers::len));
            Ok(Some((evidence, Vec::from_iter(news))))
        };
        for (id, outcome) in diffs::for_each(app, run.project_id, batch, work).await? {
            let outcome = outcome.unwrap_or_else(|error| Some((failed(&error.message), Vec::new())));
            let Some((evidence, answers)) = outcome else { continue };
            answers.into_iter().for_each(|(hash, answers)| learnt.entry(hash).or_default().extend(answers));
            found.push((id, evidence));
        }
    }
    if !learnt.is_empty() {
        store::evidence::add_answers(&app.db, &learnt).await?;
    }
    Ok(found)
}
