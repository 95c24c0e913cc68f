//! Compares one pair of files, and gathers the evidence on it.

use super::inputs::FilePair;
use super::inputs::sources::SourceFinder;
use crate::common::evidence::{self, Compilers, Examiner};
use crate::common::report::patterns::{Family, Pattern};
use crate::common::report::{FileReport, SourceReport};
use crate::wire::{Found, Optimised, Validation};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use spirv_review_engine::{Options, Query, Verdict, compare, search};

/// How many patterns are looked for in the unchanged files.
const SEARCHED_PATTERNS: usize = 50;

pub struct Comparison<'a> {
    pub options: Options<'a>,
    /// `None` if no other tool is to be asked.
    pub examiner: Option<Examiner<'a>>,
    pub sources: SourceFinder,
    /// `None` unless it is to find out whether a changed file behaves as it did.
    pub compilers: Option<Compilers>,
}

impl Comparison<'_> {
    pub fn report(&self, pair: &FilePair) -> anyhow::Result<FileReport> {
        let (old, new) = (pair.old.read()?, pair.new.read()?);
        self.report_on(pair, [old.as_deref(), new.as_deref()])
    }

    /// `files` is what was read of the pair.
    pub fn report_on(&self, pair: &FilePair, files: [Option<&[u8]>; 2]) -> anyhow::Result<FileReport> {
        let mut report =
            FileReport::new(pair.path.clone(), pair.old_path.clone(), compare(files[0], files[1], &self.options));
        let verdict = report.diff.verdict;
        match &self.examiner {
            Some(examiner) if verdict == Verdict::Identical => {
                report.evidence.validation = examiner.validates.then_some(Validation::NotValidated);
                report.evidence.optimised = examiner.checks.optimise.then_some(Optimised::NotOptimised);
            }
            Some(examiner) => report.evidence = examiner.examine(files, &report.diff, &mut Default::default()),
            None => report.evidence = evidence::without_tools(files, &report.diff, self.options.grammar),
        }
        if let (Some(compilers), Verdict::Changed, [Some(old), Some(new)]) = (&self.compilers, verdict, files) {
            report.evidence.behaviour = evidence::behaviour::find([old, new], compilers, self.options.grammar);
        }
        if !verdict.is_same()
            && let Some((path, [old, new])) = self.sources.find(pair)?
        {
            report.source = Some(SourceReport::new(path, old.as_deref(), new.as_deref()));
        }
        Ok(report)
    }

    /// Finds the code that each pattern replaces in the files whose meaning is unchanged: the places that it has missed.
    pub fn find_missed(&self, families: &mut [Family], unchanged: &[&FilePair]) -> anyhow::Result<()> {
        let (queries, searched): (Vec<Query>, Vec<&mut Pattern>) = families
            .iter_mut()
            .flat_map(|family| &mut family.forms)
            .take(SEARCHED_PATTERNS)
            .filter_map(|pattern| Some((Query::before(&pattern.typed_rule)?, pattern)))
            .unzip();
        let search_file = |pair: &&FilePair| {
            let found = search(&pair.new.read()?.unwrap_or_default(), &queries, self.options.grammar);
            anyhow::Ok(Vec::from_iter(found.iter().map(|lines| Found::of(&pair.path, lines, 1))))
        };
        let mut by_file: Vec<Vec<Option<Found>>> = unchanged.par_iter().map(search_file).collect::<Result<_, _>>()?;
        for (index, pattern) in searched.into_iter().enumerate() {
            pattern.missed = Some(by_file.iter_mut().filter_map(|found| found[index].take()).collect());
        }
        Ok(())
    }
}

/// It shows only on a terminal.
pub fn progress_bar(files: usize) -> ProgressBar {
    let style =
        ProgressStyle::with_template("Comparing {pos} of {len} files {wide_bar}").expect("the template is valid");
    ProgressBar::new(files as u64).with_style(style)
}
