//! Confirms a rule for source code: filled in, each of its lines must be found in the code that it is said to cover.

use crate::model::rule::{HoleKind, HoleName, RuleLine, Term};
use crate::model::{Both, Hole, Rule, Side};

/// `text` is that code on each side. White space does not count.
pub(super) fn confirm(rule: &Rule, holes: &[Hole], text: &Both<String>) -> bool {
    let squeezed = |text: &str| String::from_iter(text.split_whitespace());
    Side::BOTH.into_iter().all(|side| {
        let (text, mut pieces) = (squeezed(&text[side]), Vec::new());
        for line in &rule.0 {
            let RuleLine::Text(change, phrase) = line else { return false };
            pieces.push(String::new());
            for term in phrase.0.iter().filter(|_| *change == side.change()) {
                let value = match term {
                    Term::Word(word) => Some(word),
                    Term::Hole(HoleName(name, HoleKind::Text)) => {
                        holes.iter().find(|hole| hole.name == *name).map(|hole| &hole.value)
                    }
                    Term::Hole(_) => None,
                };
                match (value, pieces.last_mut()) {
                    (Some(value), Some(piece)) => *piece += &squeezed(value),
                    _ => pieces.push(String::new()),
                }
            }
        }
        // The pieces must come in the rule's order.
        pieces
            .iter()
            .try_fold(text.as_str(), |rest, piece| rest.split_once(piece.as_str()).map(|(_, after)| after))
            .is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::rule::Phrase;

    #[test]
    fn a_rule_with_a_wrong_word_or_value_is_not_confirmed() {
        let text = Both { old: "x = a + 1;".to_owned(), new: "x = a - 2;".to_owned() };
        let is_confirmed = |sign: &str, number: &str| {
            let rule = Rule(vec![Phrase::from(sign).hole("‹N1›").within_line().on(Side::New)]);
            confirm(&rule, &[Hole::new("‹N1›", number)], &text)
        };
        assert_eq!([is_confirmed("- ", "2"), is_confirmed("+ ", "2"), is_confirmed("- ", "1")], [true, false, false]);
    }
}
