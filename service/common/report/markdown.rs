//! The summary for a pull request's comment or a job's page.

use super::{plural, printable};
use crate::wire::{Outcomes, Summary, Validation};
use std::fmt::{self, Display, Formatter};

/// How many patterns and interface changes are listed.
pub const LISTED: usize = 8;
const LONGEST_TEXT: usize = 250;
/// A longer rule is left to the pages, since a part of a rule says too little.
const LONGEST_RULE: usize = 20;

/// Text from a shader or an upload, as a code span that it cannot leave.
///
/// Forges do not look for mentions or markup in code. A word joiner after `@` and `<` also stops the bots that do.
pub fn code(text: &str) -> String {
    let safe = harmless(text);
    format!("`{}`", if safe.trim().is_empty() { " " } else { safe.trim() })
}

fn harmless(text: &str) -> String {
    let text = printable(text);
    let ellipsis = if text.chars().count() > LONGEST_TEXT { "…" } else { "" };
    let kept: String = text.chars().take(LONGEST_TEXT).collect();
    kept.replace('`', "'").replace('@', "@\u{2060}").replace('<', "<\u{2060}") + ellipsis
}

pub struct ListedPattern {
    pub title: String,
    pub files: u64,
    pub behaviour: Outcomes,
    pub rule: Vec<String>,
    /// Its page, if it has one.
    pub url: Option<String>,
}

impl Display for ListedPattern {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (files, title) = (plural(self.files, "file"), code(&self.title));
        match &self.url {
            Some(url) => write!(f, "- [{files}]({url}): {title}")?,
            None => write!(f, "- {files}: {title}")?,
        }
        if !self.behaviour.is_empty() {
            write!(f, " ({})", self.behaviour.sentence())?;
        }
        match self.rule.len() {
            0 => writeln!(f),
            1..=LONGEST_RULE => {
                writeln!(f, "\n  ```diff")?;
                self.rule.iter().try_for_each(|line| writeln!(f, "  {}", harmless(line)))?;
                writeln!(f, "  ```")
            }
            lines => writeln!(f, ", a rule of {lines} lines"),
        }
    }
}

pub struct Overview<'a> {
    pub summary: &'a Summary,
    /// Those that reach furthest.
    pub patterns: Vec<ListedPattern>,
    pub pattern_count: usize,
    /// The commonest interface changes, each with its number of files.
    pub interface: Vec<(String, u64)>,
}

impl Display for Overview<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let evidence = &self.summary.evidence;
        if let Some(headline) = self.summary.behaviour_headline() {
            writeln!(f, "**{headline}**\n")?;
            for file in evidence.differing().into_iter().take(LISTED) {
                writeln!(f, "- ❗ {}: {}", code(&file.path), code(&file.details))?;
            }
            writeln!(
                f,
                "{}",
                evidence.beyond_proof_sentence().map(|sentence| format!("\n{sentence}.\n")).unwrap_or_default()
            )?;
        }
        if let Some(alarm) = evidence.alarm() {
            writeln!(f, "**🚨 {alarm}**\n")?;
            for file in evidence.listed(Validation::NewlyInvalid).into_iter().take(LISTED) {
                writeln!(f, "- {}: {}", code(&file.path), code(&file.message))?;
            }
            writeln!(f)?;
        }
        if !self.summary.looks_at_less.is_empty() {
            writeln!(f, "**⚠️ This run looks at less than its baseline's settings do**\n")?;
            self.summary.looks_at_less.iter().take(LISTED).try_for_each(|loss| writeln!(f, "- {}", code(loss)))?;
            writeln!(f)?;
        }
        writeln!(f, "{}. {}.\n", self.summary.verdict_sentence(), self.summary.size_sentence())?;
        self.summary.further_sentences().iter().try_for_each(|sentence| writeln!(f, "{sentence}.\n"))?;
        if let Some(reason) = evidence.why_not_validated() {
            writeln!(f, "Not validated: {}\n", code(&reason))?;
        }
        for file in &self.summary.outliers {
            writeln!(f, "Outlier: {}, {}.\n", code(&file.path), file.sentence())?;
        }
        if !self.patterns.is_empty() {
            writeln!(f, "**Patterns**\n")?;
            self.patterns.iter().take(LISTED).try_for_each(|pattern| pattern.fmt(f))?;
            if self.pattern_count > LISTED {
                writeln!(f, "- and {}", plural((self.pattern_count - LISTED) as u64, "rarer pattern"))?;
            }
            writeln!(f)?;
        }
        if !self.interface.is_empty() {
            writeln!(f, "**Interface changes** in {}\n", plural(self.summary.interface_files, "file"))?;
            for (sentence, files) in self.interface.iter().take(LISTED) {
                writeln!(f, "- {}: {}", plural(*files, "file"), code(sentence))?;
            }
            writeln!(f, "{}", if self.interface.len() > LISTED { "- and more\n" } else { "" })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_span_or_mention_anyone() {
        assert_eq!(code("a`b\n/merge @team </details>"), "`a'b\\n/merge @\u{2060}team <\u{2060}/details>`");
        assert_eq!(code(""), "` `");
        assert_eq!(code(&"é".repeat(9999)).chars().count(), LONGEST_TEXT + 3);
    }

    #[test]
    fn a_rule_cannot_leave_its_block() {
        let rule = vec!["+ ```\n@team".to_owned()];
        let listed =
            ListedPattern { title: "Add".to_owned(), files: 2, behaviour: Outcomes::default(), rule, url: None };
        assert_eq!(listed.to_string(), "- 2 files: `Add`\n  ```diff\n  + '''\\n@\u{2060}team\n  ```\n");
    }
}
