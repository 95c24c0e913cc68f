//! Rules for edits to text.
//!
//! A line that is edited in place is an edit of its own, and `…` stands for what it keeps. Other changed lines in a row
//! are one edit, so that their order is part of the rule. Numbers and quoted names are holes.

use super::statement::Statement;
use crate::model::rule::Phrase;
use crate::model::{Both, Change, FileDiff, Hole, Line, Role, Side};
use similar::{Algorithm, DiffTag};
use std::ops::Range;

/// How many characters of the changed text a title quotes.
const QUOTED: usize = 40;
/// A line with more tokens is not searched for what it keeps.
const MOST_TOKENS: usize = 2_000;

pub(super) const ONLY_WHITE_SPACE: &str = "; only the white space differs";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Space,
    Word,
    Number,
    Quoted,
    Punctuation,
}

#[derive(Clone, Copy)]
struct Token<'a> {
    kind: Kind,
    text: &'a str,
}

/// Makes edits of the changed lines that have none yet.
pub(crate) fn add_text_edits(lines: &mut [Line], diff: &mut FileDiff) {
    let is_open = |line: &Line| line.is_changed() && line.edit.is_none();
    for run in lines.chunk_by_mut(|a, b| is_open(a) && is_open(b) && !b.after_gap).filter(|run| is_open(&run[0])) {
        let with = |change| Vec::from_iter((0..run.len()).filter(|&index| run[index].change == change));
        let (removed, added) = (with(Change::Removed), with(Change::Added));
        let in_place =
            |(&old, &new): (&usize, &usize)| Some((edited_line(&run[old].text, &run[new].text)?, vec![old, new]));
        let by_line: Option<Vec<_>> = removed.iter().zip(&added).map(in_place).collect();
        let edits = by_line.filter(|_| removed.len() == added.len());
        for (statement, members) in edits.unwrap_or_else(|| vec![(whole_lines(run), (0..run.len()).collect())]) {
            let edit = statement.add_to(diff);
            members.into_iter().for_each(|index| run[index].edit = Some(edit));
        }
    }
}

fn tokens(line: &str) -> Vec<Token<'_>> {
    let (mut rest, mut tokens) = (line, Vec::new());
    while let Some(first) = rest.chars().next() {
        let span = |keep: fn(char) -> bool| rest.find(|next| !keep(next)).unwrap_or(rest.len());
        let quoted_name = || rest[1..].find(['\'', ' ']).filter(|&end| rest[1 + end..].starts_with('\''));
        let (kind, length) = match first {
            '0'..='9' => (Kind::Number, span(|next| next.is_ascii_alphanumeric() || next == '.')),
            '\'' => quoted_name().map_or((Kind::Punctuation, 1), |end| (Kind::Quoted, end + 2)),
            _ if first.is_whitespace() => (Kind::Space, span(char::is_whitespace)),
            _ if first.is_alphabetic() || first == '_' => {
                (Kind::Word, span(|next| next.is_alphanumeric() || next == '_'))
            }
            _ => (Kind::Punctuation, first.len_utf8()),
        };
        tokens.push(Token { kind, text: &rest[..length] });
        rest = &rest[length..];
    }
    tokens
}

/// Writes tokens with holes in place of their numbers and quoted names.
#[derive(Default)]
struct Writer {
    holes: Vec<Hole>,
}

impl Writer {
    fn write(&mut self, tokens: &[Token]) -> Phrase {
        tokens.iter().fold(Phrase::default(), |phrase, token| match token.kind {
            Kind::Space => phrase.word(" "),
            Kind::Word | Kind::Punctuation => phrase.word(token.text),
            Kind::Number | Kind::Quoted => {
                let name = format!("‹{}{}›", if token.kind == Kind::Number { 'N' } else { 'S' }, self.holes.len() + 1);
                self.holes.push(Hole::new(&name, token.text));
                phrase.hole(&name)
            }
        })
    }

    /// A rule shows any white space as one blank, so the variant says what it is.
    fn note_spacing<'a>(&mut self, tokens: impl Iterator<Item = &'a Token<'a>>) {
        let spaces: Vec<&str> = tokens.filter(|token| token.kind == Kind::Space).map(|token| token.text).collect();
        if spaces.iter().any(|&space| space != " ") {
            let describe = |space: &&str| match space.bytes().all(|byte| byte == b' ') {
                true => space.len().to_string(),
                false => format!("{space:?}"),
            };
            let spacing = Vec::from_iter(spaces.iter().map(describe)).join(" ");
            self.holes.push(Hole::new("spacing", spacing).with_role(Role::Surroundings));
        }
    }
}

fn whole_lines(run: &[Line]) -> Statement {
    let (mut writer, mut rule, mut sides) = (Writer::default(), Vec::new(), Both::<String>::default());
    let lines: Vec<Vec<Token>> = run.iter().map(|line| tokens(&line.text)).collect();
    for (line, tokens) in run.iter().zip(&lines) {
        let side = if line.change == Change::Removed { Side::Old } else { Side::New };
        let phrase = writer.write(tokens);
        sides[side] += &format!("{phrase} ");
        rule.push(phrase.on(side));
    }
    writer.note_spacing(lines.iter().flatten());
    let title = match title(&sides, "the text ") {
        None if run.iter().all(|line| line.change == Change::Added) => "Add a blank line".to_owned(),
        None if run.iter().all(|line| line.change == Change::Removed) => "Remove a blank line".to_owned(),
        title => title.unwrap_or_else(|| "Change blank lines".to_owned()),
    };
    Statement::new(title, rule, writer.holes)
}

/// The rule for a line that keeps at least half of its tokens.
fn edited_line(old: &str, new: &str) -> Option<Statement> {
    let all = Both { old: tokens(old), new: tokens(new) };
    if all.old.len().max(all.new.len()) > MOST_TOKENS {
        return None;
    }
    let keys = Both::from_fn(|side| {
        Vec::from_iter(all[side].iter().map(|token| if token.kind == Kind::Space { " " } else { token.text }))
    });
    let mut changes: Vec<Both<Range<usize>>> = Vec::new();
    let mut spacing = Vec::new();
    for operation in similar::capture_diff_slices(Algorithm::Myers, &keys.old, &keys.new) {
        let (tag, old, new) = operation.as_tag_tuple();
        if tag == DiffTag::Equal {
            let kept = all.old[old].iter().zip(&all.new[new]);
            spacing.extend(kept.filter(|(old, new)| old.text != new.text).flat_map(|(old, new)| [old, new]));
            continue;
        }
        match changes.last_mut() {
            // A blank between two changed words does not part them.
            Some(last) if matches!(keys.old.get(last.old.end..old.start), Some([] | [" "])) => {
                (last.old.end, last.new.end) = (old.end, new.end)
            }
            _ => changes.push(Both { old, new }),
        }
    }
    let changed: usize = changes.iter().map(|change| change.old.len().min(change.new.len())).sum();
    if 2 * changed > all.old.len().min(all.new.len()) || old.trim().is_empty() || new.trim().is_empty() {
        return None;
    }
    let (mut writer, mut rule, mut sides) = (Writer::default(), Vec::new(), Both::<String>::default());
    for side in Side::BOTH {
        let mut line = Phrase::default().rest();
        for change in &changes {
            let phrase = writer.write(&all[side][change[side].clone()]);
            sides[side] += &format!("{phrase} ");
            line = line.then(phrase).rest();
        }
        // Two signs in a row would read as one that is part of the text.
        let has_nothing = changes.iter().all(|change| change[side].is_empty());
        rule.push(if has_nothing { Phrase::default().rest() } else { line }.on(side));
    }
    // The rule does not say where in the line, so the variant does.
    let neighbours = |change: &Both<Range<usize>>| {
        let is_visible = |token: &&Token| token.kind != Kind::Space;
        let before = all.old[..change.old.start].iter().rfind(is_visible).map_or("", |token| token.text);
        format!("{before} ∙ {}", all.old[change.old.end..].iter().find(is_visible).map_or("", |token| token.text))
    };
    if !changes.is_empty() {
        let between = Vec::from_iter(changes.iter().map(neighbours)).join("; ");
        writer.holes.push(Hole::new("between", between).with_role(Role::Surroundings));
    }
    writer.note_spacing(spacing.into_iter().chain(
        changes.iter().flat_map(|change| all.old[change.old.clone()].iter().chain(&all.new[change.new.clone()])),
    ));
    if changes.is_empty() {
        rule.push(Phrase::from(ONLY_WHITE_SPACE).unsigned());
    }
    let title = title(&sides, "the text ")
        .map_or_else(|| "Change the spacing of a line".to_owned(), |title| title + " within a line");
    Some(Statement::new(title, rule, writer.holes))
}

/// `noun` is what to call the quoted words, such as `the text `.
pub(super) fn title(sides: &Both<String>, noun: &str) -> Option<String> {
    let quote = |text: &str| {
        let text = Vec::from_iter(text.split_whitespace().take(QUOTED)).join(" ");
        let end = text.char_indices().nth(QUOTED).map_or(text.len(), |(end, _)| end);
        (!text.is_empty()).then(|| format!("“{}{}”", &text[..end], if end < text.len() { "…" } else { "" }))
    };
    Some(match (quote(&sides.old), quote(&sides.new)) {
        (None, None) => return None,
        (None, Some(added)) => format!("Add {noun}{added}"),
        (Some(removed), None) => format!("Remove {noun}{removed}"),
        (Some(removed), Some(added)) => format!("Replace {noun}{removed} with {added}"),
    })
}
