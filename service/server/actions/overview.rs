//! A run in a few lines of Markdown, for a pull request's comment or a job's page.

use super::{App, counting};
use crate::common::report::markdown::{LISTED, ListedPattern, Overview, code};
use crate::server::model::Window;
use crate::server::model::counts::Level;
use crate::server::model::{DEFAULT_SUITE, Result};
use crate::server::store::{self, patterns::Listed};
use crate::wire::{Run, Status};

pub async fn markdown(app: &App, run: &Run, base_url: &str) -> Result<String> {
    let url = format!("{base_url}/runs/{}", run.id);
    let mark = match run.status {
        Status::Passed => "✅",
        Status::Rejected | Status::Failed => "❌",
        Status::Uploading | Status::Processing | Status::Pending => "⏳",
    };
    let suite = if run.suite == DEFAULT_SUITE { String::new() } else { format!(" in {}", code(&run.suite)) };
    let commit =
        run.commit.as_ref().map(|commit| format!(" of {}", code(&format!("{commit:.10}")))).unwrap_or_default();
    let mut text =
        format!("### {mark} SPIR-V{suite}: {}\n\n**[Review run {}]({url})**{commit}\n\n", run.headline(), run.id);
    if let Some(error) = &run.error {
        text += &format!("{}\n\n", code(error));
    }
    if let Some(sentence) = run.hold_sentence() {
        text += &format!("{sentence}.\n\n");
    }
    if run.status.is_processed() && run.output_manifest.is_some() {
        counting::make_sure(app, run).await?;
        let (counts, families) = tokio::try_join!(
            store::counts::of_run(&app.db, run.id),
            store::patterns::list(&app.db, run.id, Level::Family, 1..=i64::MAX, Window::new(None, LISTED as u32)),
        )?;
        let patterns = families.items.into_iter().map(|Listed { pattern, .. }| ListedPattern {
            url: Some(format!("{url}/patterns/{}", pattern.id)),
            title: pattern.title,
            files: pattern.files as u64,
            behaviour: pattern.behaviour,
            rule: pattern.sheet.unwrap_or_default().lines,
        });
        let counts = counts.unwrap_or_default();
        let interface = counts.settled.interface.into_iter().map(|each| (each.sentence, each.files as u64)).collect();
        let overview =
            Overview { summary: &run.summary, patterns: patterns.collect(), pattern_count: counts.families, interface };
        let proving = if run.proving > 0 { "How the changes behave is still being worked out.\n\n" } else { "" };
        let validating = if run.validating { "Validation is still running.\n\n" } else { "" };
        let held = run.summary.evidence.hold_sentence().map(|sentence| sentence + ".\n\n").unwrap_or_default();
        text += &format!("{overview}{proving}{validating}{held}Baseline: {}\n", code(&run.baseline_reason));
    }
    Ok(text)
}
