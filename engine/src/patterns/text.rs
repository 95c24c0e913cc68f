//! Edits to the text around modules, and to a module's version line.

use super::{Trait, edit};
use crate::diff::model::{Change, Edit, Line};
use crate::hash::{self, mix};
use rustc_hash::FxHashMap;

/// How many characters of the changed words a title quotes.
const QUOTED: usize = 48;

/// Makes an edit of each run of changed lines that has none yet.
pub(crate) fn add_text_edits(lines: &mut [Line], edits: &mut Vec<Edit>) {
    let is_open = |line: &Line| line.change != Change::Same && line.edit.is_none();
    for run in lines.chunk_by_mut(|a, b| is_open(a) && is_open(b) && !b.after_gap).filter(|run| is_open(&run[0])) {
        let (removed, added) = (own_words(run, Change::Removed), own_words(run, Change::Added));
        let describe = |(side, word): (u64, &&str)| Trait {
            kind: Some(mix(side, hash::bytes(abstracted(word).as_bytes()))),
            detail: Some(mix(side, hash::bytes(word.as_bytes()))),
        };
        let mut traits: Vec<Trait> =
            removed.iter().map(|word| (0, word)).chain(added.iter().map(|word| (1, word))).map(describe).collect();
        let title = match (quote(&removed), quote(&added)) {
            (None, None) => {
                // Words only moved or changed their spacing, and abstraction would leave nothing.
                let whole = Some(
                    run.iter()
                        .fold(2, |state, line| mix(state ^ line.change as u64, hash::bytes(line.text.as_bytes()))),
                );
                traits.push(Trait { kind: whole, detail: whole });
                "Text: change order or spacing".to_owned()
            }
            (None, Some(added)) => format!("Text: add {added}"),
            (Some(removed), None) => format!("Text: remove {removed}"),
            (Some(removed), Some(added)) => format!("Text: {removed} → {added}"),
        };
        run.iter_mut().for_each(|line| line.edit = Some(edits.len() as u32));
        edits.push(edit(&traits, title, String::new()));
    }
}

/// One side's words that the other side of the run does not have as often.
fn own_words(run: &[Line], side: Change) -> Vec<&str> {
    let words = |is_own: bool| {
        run.iter().filter(move |line| (line.change == side) == is_own).flat_map(|line| line.text.split_whitespace())
    };
    let mut others: FxHashMap<&str, usize> = FxHashMap::default();
    words(false).for_each(|word| *others.entry(word).or_default() += 1);
    words(true)
        .filter(|word| others.get_mut(word).filter(|count| **count > 0).map(|count| *count -= 1).is_none())
        .collect()
}

/// A word without its numbers, and without the name that it quotes.
fn abstracted(word: &str) -> String {
    if word.len() > 2 && word.starts_with('\'') && word.ends_with('\'') {
        return "'name'".to_owned();
    }
    let mut characters: Vec<char> =
        word.chars().map(|character| if character.is_ascii_digit() { '0' } else { character }).collect();
    characters.dedup_by(|a, b| (*a, *b) == ('0', '0'));
    characters.into_iter().collect()
}

fn quote(words: &[&str]) -> Option<String> {
    let text = words[..words.len().min(QUOTED)].join(" ");
    let ellipsis = if text.chars().count() > QUOTED { "…" } else { "" };
    (!words.is_empty()).then(|| format!("“{}{ellipsis}”", text.chars().take(QUOTED).collect::<String>()))
}
