//! The files whose outputs differ from their expectations.

use crate::common::report::FileReport;
use crate::common::report::evidence::Growths;
use crate::paths::shader_of;
use crate::tool::comparison::{Comparison, progress_bar};
use crate::tool::inputs::{FilePair, Input};
use crate::wire::{ContentHash, Summary};
use rayon::prelude::*;
use spirv_review_engine::Verdict;

pub struct ChangedFile {
    /// Its old side is in memory, so that accepting can be undone.
    pub pair: FilePair,
    pub report: FileReport,
    /// Of the bytes that were compared, old and new.
    pub hashes: [Option<ContentHash>; 2],
    pub shader: String,
    /// Whether it behaves differently, though most files of one of its rules do not.
    pub is_exception: bool,
}

#[derive(Default)]
pub struct Changes {
    /// Those that need a decision. The outputs of one shader are together.
    pub files: Vec<ChangedFile>,
    pub equivalent: Vec<ChangedFile>,
    pub identical: Vec<String>,
    pub summary: Summary,
    pub errors: Vec<anyhow::Error>,
}

impl ChangedFile {
    fn compare(mut pair: FilePair, comparison: &Comparison) -> anyhow::Result<ChangedFile> {
        let (old, new) = (pair.old.read()?.map(Vec::from), pair.new.read()?.map(Vec::from));
        let files = [old.as_deref(), new.as_deref()];
        let (report, is_identical) = (comparison.report_on(&pair, files)?, old == new);
        let hashes = files.map(|file| file.filter(|_| !is_identical).map(ContentHash::of));
        if !is_identical {
            pair.old = old.map_or(Input::Missing, Input::Bytes);
        }
        let shader = report.source.as_ref().map_or_else(|| shader_of(&pair.path), |source| source.path.clone());
        Ok(ChangedFile { pair, report, hashes, shader, is_exception: false })
    }

    pub fn path(&self) -> &str {
        &self.pair.path
    }

    pub fn is_newly_invalid(&self) -> bool {
        self.report.evidence.is_newly_invalid()
    }

    /// Whether it is read before any rule.
    pub fn is_alarming(&self) -> bool {
        self.is_newly_invalid() || self.is_exception
    }

    /// Whether accepting rules is not enough to accept it.
    pub fn stands_alone(&self) -> bool {
        self.is_alarming() || self.report.patterns.is_empty()
    }
}

impl Changes {
    pub fn find(pairs: Vec<FilePair>, comparison: &Comparison) -> Changes {
        let progress = progress_bar(pairs.len());
        let compared = pairs.into_par_iter().with_max_len(1).map(|pair| ChangedFile::compare(pair, comparison));
        let outcomes: Vec<_> = compared.inspect(|_| progress.inc(1)).collect();
        progress.finish_and_clear();

        let (mut changes, mut growths) = (Changes::default(), Growths::default());
        for outcome in outcomes {
            match outcome {
                Ok(file) => changes.add(file, &mut growths),
                Err(error) => changes.errors.push(error),
            }
        }
        changes.summary.outliers = growths.outliers();
        changes.files.sort_by(|a, b| a.shader.cmp(&b.shader));
        changes
    }

    fn add(&mut self, file: ChangedFile, growths: &mut Growths) {
        let report = &file.report;
        self.summary.add_diff(&report.diff, false);
        if report.diff.verdict == Verdict::Identical {
            return self.identical.push(file.pair.path);
        }
        self.summary.evidence.add(&report.path, &report.evidence, report.has_changed_source());
        if report.diff.verdict.is_same() && !file.is_newly_invalid() {
            return self.equivalent.push(file);
        }
        growths.add(&report.path, &report.diff.measures);
        self.files.push(file);
    }
}
