//! Adds up what proofs and runs have shown of the files, and says what that amounts to.

use super::Count;
use crate::wire::{Evidence, EvidenceSummary, NotableBehaviour, Outcome, Outcomes, Summary, Verdict};
use spirv_review_behaviour::LineValue;
use spirv_review_engine::Line;

/// How many files of each result are listed with their details.
const MOST_LISTED: [(Outcome, u64); 2] = [(Outcome::Differs, 10), (Outcome::Unknown, 3)];

impl EvidenceSummary {
    pub(super) fn add_behaviour(&mut self, path: &str, evidence: &Evidence) {
        let Some(behaviour) = &evidence.behaviour else { return };
        let result = behaviour.result();
        self.beyond_proof += u64::from(result == Outcome::Proved && !evidence.is_wholly_proved());
        let count = self.behaviour.0.entry(result).or_default();
        *count += 1;
        if MOST_LISTED.iter().any(|&(listed, most)| listed == result && *count <= most) {
            self.notable_behaviour.push(NotableBehaviour {
                path: path.to_owned(),
                result,
                details: behaviour.details(),
            });
            self.notable_behaviour.sort_by_key(|file| std::cmp::Reverse(file.result));
        }
    }

    /// The first files that behave differently.
    pub fn differing(&self) -> Vec<&NotableBehaviour> {
        self.notable_behaviour.iter().filter(|file| file.result == Outcome::Differs).collect()
    }

    /// What there is left to read in the proved files, if anything.
    pub fn beyond_proof_sentence(&self) -> Option<String> {
        let files = Some(self.beyond_proof).filter(|&count| count > 0)?.of("proved file");
        Some(format!("A proof is not enough for {files}: something else has changed there too, or a module is invalid"))
    }
}

impl Summary {
    /// `47 files, all proved to behave as before, 11% larger`, if any file has a result.
    pub fn behaviour_headline(&self) -> Option<String> {
        let outcomes = Some(&self.evidence.behaviour).filter(|outcomes| !outcomes.is_empty())?;
        let files: u64 = self.verdicts.range(Verdict::DebugOnly..).map(|(_, count)| count).sum();
        let without_result = files.saturating_sub(outcomes.0.values().sum());
        let phrase = |outcome, count: u64| match (outcome, count) {
            (Outcome::Differs, 1) => "behaves differently",
            (Outcome::Differs, _) => "behave differently",
            (Outcome::Proved, _) => "proved to behave as before",
            (Outcome::Unobserved, _) => "with an unobserved edit",
            (Outcome::Tested, _) => "only tested",
            (Outcome::Unknown, _) => "unknown",
        };
        let mut counts = outcomes.gravest_first();
        counts.sort_by_key(|&(outcome, _)| (outcome != Outcome::Differs, outcome));
        let results = match counts[..] {
            [(outcome, 1)] if without_result == 0 => format!(", {}", phrase(outcome, 1)),
            [(outcome, count)] if without_result == 0 => format!(", all {}", phrase(outcome, count)),
            _ => {
                let parts =
                    counts.iter().map(|&(outcome, count)| format!("{} {}", count.spelled(), phrase(outcome, count)));
                let rest = (without_result > 0).then(|| format!("{} with no result", without_result.spelled()));
                format!(": {}", Vec::from_iter(parts.chain(rest)).join(", "))
            }
        };
        let (old, new) = (self.measures.old.instructions as f64, self.measures.new.instructions as f64);
        let size = match (100.0 * (new - old) / old.max(1.0)).round() {
            _ if old == 0.0 => String::new(),
            percent @ 1.0.. => format!(", {percent}% larger"),
            percent @ ..=-1.0 => format!(", {}% smaller", -percent),
            _ => String::new(),
        };
        Some(format!("{}{results}{size}", files.of("file")))
    }
}

impl Outcomes {
    /// `1 differs, 45 proved`
    pub fn sentence(&self) -> String {
        let counts = self.gravest_first().into_iter().map(|(outcome, count)| format!("{} {outcome}", count.spelled()));
        Vec::from_iter(counts).join(", ")
    }
}

/// What a line works out in an example: `3`, or `was 3, is 5` for an unchanged line whose value is another now.
pub fn value_on(line: &Line, values: &[LineValue]) -> Option<String> {
    let on =
        |is_old: bool, number: Option<u32>| values.iter().find(|it| it.is_old == is_old && Some(it.line) == number);
    match (on(true, line.old), on(false, line.new)) {
        (Some(old), Some(new)) if old.value != new.value => Some(format!("was {}, is {}", old.value, new.value)),
        (old, new) => Some(old.or(new)?.value.clone()),
    }
}

/// Whether an approval of a rule covers those of its files that behave differently.
pub fn mostly_differs(differing: u64, files: u64) -> bool {
    2 * differing >= files
}

/// Whether a rule is taken for the cause of its files' differences, so that their other rules can be approved.
pub fn explains_differences(differing: u64, files: u64) -> bool {
    const FEWEST_FILES: u64 = 3;
    differing >= FEWEST_FILES && mostly_differs(differing, files)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_headline_leads_with_what_differs_and_counts_every_file() {
        let headline = |changed: u64, outcomes: &[(Outcome, u64)], new_size: u64| {
            let mut summary = Summary {
                verdicts: [(Verdict::Changed, changed), (Verdict::Equivalent, 9)].into(),
                ..Summary::default()
            };
            summary.evidence.behaviour.0.extend(outcomes.iter().copied());
            (summary.measures.old.instructions, summary.measures.new.instructions) = (100, new_size);
            summary.behaviour_headline().unwrap()
        };
        assert_eq!(headline(47, &[(Outcome::Proved, 47)], 111), "47 files, all proved to behave as before, 11% larger");
        assert_eq!(
            headline(3000, &[(Outcome::Proved, 2997), (Outcome::Differs, 1)], 100),
            "3,000 files: 1 behaves differently, 2,997 proved to behave as before, 2 with no result"
        );
    }
}
