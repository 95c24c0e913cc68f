//! Adds the evidence on files up, and says what it amounts to.

use super::{Count, plural};
use crate::wire::{Evidence, EvidenceSummary, NotableFile, Outlier, Validation};
use spirv_review_engine::{Measure, Measures};

const MOST_OUTLIERS: usize = 5;

impl EvidenceSummary {
    pub fn add(&mut self, path: &str, evidence: &Evidence, has_changed_source: bool) {
        self.changed_sources += u64::from(has_changed_source);
        self.add_behaviour(path, evidence);
        evidence.optimised.inspect(|&optimised| *self.optimised.entry(optimised).or_default() += 1);
        let message = evidence.validation_messages.first();
        // A file with no module has nothing to validate, and no reason is given for it.
        let Some(validation) =
            evidence.validation.filter(|&found| found != Validation::NotValidated || message.is_some())
        else {
            return;
        };
        self.validator_failures += u64::from(evidence.validator_failed);
        // Of the reasons why a file is not validated, this is the one that someone must act on.
        let is_first_failure = evidence.validator_failed && self.validator_failures == 1;
        if is_first_failure {
            self.notable.retain(|file| file.validation != Validation::NotValidated);
        }
        let count = self.validation.entry(validation).or_default();
        *count += 1;
        let listed = match validation {
            Validation::NewlyInvalid => 20,
            Validation::Fixed => 3,
            Validation::NotValidated => 1,
            Validation::Invalid | Validation::Valid => 0,
        };
        if let Some(message) = message.filter(|_| *count <= listed || is_first_failure) {
            self.notable.push(NotableFile { path: path.to_owned(), validation, message: message.to_string() });
            self.notable.sort_by_key(|file| file.validation);
        }
    }

    pub fn count(&self, validation: Validation) -> u64 {
        self.validation.get(&validation).copied().unwrap_or(0)
    }

    pub fn newly_invalid(&self) -> u64 {
        self.count(Validation::NewlyInvalid)
    }

    pub fn listed(&self, validation: Validation) -> Vec<&NotableFile> {
        self.notable.iter().filter(|file| file.validation == validation).collect()
    }

    /// `2 files are newly invalid`, if any is.
    pub fn alarm(&self) -> Option<String> {
        let count = self.newly_invalid();
        (count > 0)
            .then(|| format!("{} {} newly invalid", plural(count, "file"), if count == 1 { "is" } else { "are" }))
    }

    /// What becomes of the files on which the service's validator failed, if there are any.
    pub fn hold_sentence(&self) -> Option<String> {
        let files = Some(self.validator_failures).filter(|&count| count > 0)?.of("file");
        Some(format!(
            "The validator failed on {files}. Each is held until another try succeeds, or has an approval of its own"
        ))
    }

    /// Why a file was not validated. It is named unless all files share its fate.
    pub fn why_not_validated(&self) -> Option<String> {
        let file = *self.listed(Validation::NotValidated).first()?;
        let is_general = self.count(Validation::Valid) + self.count(Validation::Invalid) + self.validator_failures == 0;
        Some(if is_general { file.message.clone() } else { format!("{}: {}", file.path, file.message) })
    }

    /// A line for each kind of evidence that there is.
    pub fn sentences(&self) -> Vec<String> {
        let validation =
            self.validation.iter().map(|(kind, count)| format!("{} {}", count.spelled(), kind.description()));
        let optimised =
            self.optimised.iter().rev().map(|(kind, count)| format!("{} {}", count.spelled(), kind.description()));
        let lists = [("Validation", Vec::from_iter(validation)), ("Optimised", optimised.collect())];
        let lists = lists
            .into_iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(name, list)| format!("{name}: {}", list.join(", ")));
        let sources = (self.changed_sources > 0)
            .then(|| format!("The source changed too for {}", self.changed_sources.of("file")));
        lists.chain(sources).collect()
    }
}

/// Each figure with its name.
pub fn measure_values(measure: &Measure) -> [(&'static str, u64); 4] {
    let Measure { instructions, words, blocks, memory_accesses, .. } = *measure;
    [("instructions", instructions), ("words", words), ("blocks", blocks), ("memory accesses", memory_accesses)]
}

/// Each figure's name, with its value before and after.
pub fn measure_rows(measures: &Measures) -> [(&'static str, u64, u64); 4] {
    let (old, new) = (measure_values(&measures.old), measure_values(&measures.new));
    std::array::from_fn(|index| (old[index].0, old[index].1, new[index].1))
}

/// `+12 (+3.4%)`
pub fn growth(old: impl std::borrow::Borrow<u64>, new: impl std::borrow::Borrow<u64>) -> String {
    let (old, new) = (*old.borrow(), *new.borrow());
    let (sign, difference) = (if new < old { "-" } else { "+" }, new.abs_diff(old));
    match (old, difference) {
        (_, 0) => "±0".to_owned(),
        (0, _) => format!("+{}", difference.spelled()),
        _ => format!("{sign}{} ({sign}{:.1}%)", difference.spelled(), 100.0 * difference as f64 / old as f64),
    }
}

/// `120 → 132 instructions, 500 → 560 words`, of the measures that changed.
pub fn measure_sentence(measures: &Measures) -> Option<String> {
    let changed = measure_rows(measures).into_iter().filter(|(_, old, new)| old != new);
    let parts: Vec<String> =
        changed.map(|(name, old, new)| format!("{} → {} {name}", old.spelled(), new.spelled())).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// Collects the sizes of the files that changed, to find those that stand out.
#[derive(Default)]
pub struct Growths(Vec<Outlier>);

impl Growths {
    pub fn add(&mut self, path: &str, measures: &Measures) {
        let (old_instructions, new_instructions) = (measures.old.instructions, measures.new.instructions);
        if old_instructions > 0 && new_instructions > 0 {
            self.0.push(Outlier { path: path.to_owned(), old_instructions, new_instructions });
        }
    }

    /// The files whose relative growth lies beyond Tukey's far fences and over five points from the quartiles, furthest first.
    pub fn outliers(mut self) -> Vec<Outlier> {
        let ratio = |file: &Outlier| file.new_instructions as f64 / file.old_instructions as f64;
        self.0.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
        let quartile = |which: usize| self.0.get(self.0.len().saturating_sub(1) * which / 4).map_or(1.0, ratio);
        let (low, high) = (quartile(1), quartile(3));
        let distance = |file: &Outlier| (low - ratio(file)).max(ratio(file) - high);
        let is_enough = self.0.len() >= 5;
        self.0.retain(|file| is_enough && distance(file) > (3.0 * (high - low)).max(0.05));
        self.0.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
        self.0.truncate(MOST_OUTLIERS);
        self.0
    }
}

impl Outlier {
    pub fn sentence(&self) -> String {
        format!("{} instructions", growth(self.old_instructions, self.new_instructions))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_file_far_from_the_others_is_an_outlier() {
        let outliers = |sizes: &[u64]| {
            let file = |&size: &u64| Outlier { path: size.to_string(), old_instructions: 100, new_instructions: size };
            Vec::from_iter(Growths(sizes.iter().map(file).collect()).outliers().into_iter().map(|file| file.path))
        };
        assert_eq!(outliers(&[110, 111, 300, 112, 109, 110, 50, 113]), ["300", "50"]);
        assert!(outliers(&[100, 100, 100, 100, 103]).is_empty() && outliers(&[100, 300]).is_empty());
    }
}
