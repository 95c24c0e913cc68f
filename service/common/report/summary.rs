//! Adds diffs up, and says what they amount to.

use super::{plural, thousands};
use crate::wire::{Findings, Summary, Verdict};
use spirv_review_engine::FileDiff;
use std::collections::BTreeMap;

impl Summary {
    pub fn add(&mut self, verdict: Verdict, findings: &Findings) {
        let lines = [findings.removed_lines, findings.added_lines, findings.text_diff_lines];
        self.count(verdict, lines, &findings.interface, &findings.opcodes);
        self.measures += findings.measures;
    }

    /// With `hide_debug`, changes to debug information are not among the lines to read.
    pub fn add_diff(&mut self, diff: &FileDiff, hide_debug: bool) {
        let size = if hide_debug { diff.size.of_code() } else { diff.size };
        let lines = [size.removed, size.added, diff.text_diff_lines];
        self.count(diff.verdict.into(), lines, &diff.interface, &diff.opcodes);
        self.measures += diff.measures;
    }

    fn count(
        &mut self,
        verdict: Verdict,
        [removed, added, text]: [u64; 3],
        interface: &[String],
        opcodes: &BTreeMap<String, i64>,
    ) {
        *self.verdicts.entry(verdict).or_default() += 1;
        self.removed_lines += removed;
        self.added_lines += added;
        self.text_diff_lines += text;
        self.interface_files += u64::from(!interface.is_empty());
        for (opcode, &change) in opcodes.iter().filter(|(_, change)| **change != 0) {
            match self.opcodes.get_mut(opcode) {
                Some(total) if *total == -change => drop(self.opcodes.remove(opcode)),
                Some(total) => *total += change,
                None => drop(self.opcodes.insert(opcode.clone(), change)),
            }
        }
    }

    pub fn files(&self) -> u64 {
        self.verdicts.values().sum()
    }

    pub fn lines(&self) -> u64 {
        self.removed_lines + self.added_lines
    }

    pub fn instruction_change(&self) -> i64 {
        self.opcodes.values().sum()
    }

    /// The verdicts that occur, gravest first.
    pub fn by_verdict(&self) -> Vec<(Verdict, u64)> {
        use Verdict::*;
        let order = [Changed, Added, Removed, DebugOnly, Equivalent, Identical];
        order.into_iter().filter_map(|verdict| Some((verdict, *self.verdicts.get(&verdict)?))).collect()
    }

    /// `12 files: 3 changed, 9 equivalent`
    pub fn verdict_sentence(&self) -> String {
        let counts: Vec<String> =
            self.by_verdict().into_iter().map(|(verdict, count)| format!("{} {verdict}", thousands(count))).collect();
        format!("{}{}{}", plural(self.files(), "file"), if counts.is_empty() { "" } else { ": " }, counts.join(", "))
    }

    /// `40 lines to read (-10 +30); a text diff would show about 2,000`
    pub fn size_sentence(&self) -> String {
        let [removed, added, text] = [self.removed_lines, self.added_lines, self.text_diff_lines].map(thousands);
        format!("{} to read (-{removed} +{added}); a text diff would show about {text}", plural(self.lines(), "line"))
    }

    /// The sentences that follow the verdicts and the lines to read: on size and on evidence.
    pub fn further_sentences(&self) -> Vec<String> {
        let size = super::evidence::measure_sentence(&self.measures).map(|sentence| format!("Size: {sentence}"));
        size.into_iter().chain(self.evidence.sentences()).collect()
    }

    /// The opcodes whose count changed, most changed first.
    pub fn opcodes_by_change(&self) -> Vec<(&str, i64)> {
        let mut opcodes: Vec<(&str, i64)> =
            self.opcodes.iter().map(|(opcode, change)| (opcode.as_str(), *change)).collect();
        opcodes.sort_by_key(|(_, change)| std::cmp::Reverse(change.abs()));
        opcodes
    }
}
