//! The edits inside a statement. Each stretch of changed tokens is one, with the stretches that close its brackets.

use super::Work;
use super::temporaries::Expanded;
use super::writer::{Writer, plain};
use crate::code::Token;
use crate::code::tree::{self, Alignment};
use crate::model::rule::Phrase;
use crate::model::{Both, Role, Side};
use crate::rules::statement::Statement;
use crate::rules::text::{ONLY_WHITE_SPACE, title};
use std::ops::Range;

/// Tokens that are replaced. Either side may have none.
pub(super) type Stretch = Both<Range<usize>>;

impl<'a> Work<'_, 'a> {
    pub(super) fn add_edits_within(&mut self, pair: &Both<Expanded<'a>>) {
        let lengths = Both::from_fn(|side| pair[side].tokens.len());
        let edits = match tree::align(Both::from_fn(|side| &pair[side].tokens[..]), &mut self.budget) {
            Some(alignment) => joined_by_brackets(stretches(&alignment, lengths), &alignment),
            None => vec![vec![Both::from_fn(|side| 0..lengths[side])]],
        };
        let both_lines = Side::BOTH.map(|side| (side, pair[side].line));
        for edit in &edits {
            let origins = |side: Side| {
                let lines = edit.iter().flat_map(move |stretch| &pair[side].origins[stretch[side].clone()]);
                lines.map(move |&line| (side, line))
            };
            let statement = self.held_by_name(pair, edit).unwrap_or_else(|| self.statement(pair, edit));
            let places = Side::BOTH.into_iter().flat_map(origins).chain(both_lines);
            self.add_as_in(Both { old: before_only(pair, edit), new: plain(&pair.new.tokens) }, statement, places);
        }
        if both_lines.iter().any(|place| !self.owners.edits.contains_key(place)) && !self.is_only_renamed(pair) {
            self.add(self.spacing(pair), both_lines);
        }
    }

    fn statement(&self, pair: &Both<Expanded<'a>>, edit: &[Stretch]) -> Statement {
        let mut writer = Writer::new(&self.names);
        let between = |two: &[Stretch]| plain(&pair.new.tokens[two[0].new.end..two[1].new.start]);
        let kept: Vec<String> = edit.windows(2).map(|two| writer.hole("X", &between(two), Role::Type)).collect();
        let sides = Both::from_fn(|side| {
            let tokens = &pair[side].tokens;
            let blank = |at: usize| if tokens.get(at).is_some_and(|token| token.is_after_blank) { " " } else { "" };
            let mut phrase = Phrase::default();
            for (index, range) in edit.iter().map(|stretch| stretch[side].clone()).enumerate() {
                let has_tokens = !range.is_empty();
                phrase = phrase.word(if index > 0 && has_tokens { blank(range.start) } else { "" });
                phrase = phrase.then(writer.write(&tokens[range.clone()]));
                if let Some(kept) = kept.get(index) {
                    phrase = phrase.word(if has_tokens { blank(range.end) } else { "" }).hole(kept);
                }
            }
            phrase
        });
        for side in Side::BOTH {
            let changed = edit.iter().flat_map(|stretch| &pair[side].tokens[stretch[side].clone()]);
            self.note_definitions(&mut writer, side, pair[side].line, changed);
        }
        // The rule does not say where in the statement, so the variant does.
        let text = |token: Option<&Token<'a>>| token.map_or("", |token| token.text);
        let before = text(pair.new.tokens[..edit[0].new.start].last());
        let after = text(pair.new.tokens.get(edit[edit.len() - 1].new.end));
        writer.note("between", &format!("{before} ∙ {after}"), Role::Surroundings);
        let title = title(&Both::from_fn(|side| sides[side].to_string()), "").unwrap_or_default();
        Statement::new(title, Side::BOTH.map(|side| sides[side].clone().within_line().on(side)), writer.holes)
    }

    fn spacing(&self, pair: &Both<Expanded>) -> Statement {
        let mut writer = Writer::new(&self.names);
        let [old, new] = Side::BOTH.map(|side| self.subject.code[side].lines[pair[side].line].text);
        let indent = |line: &str| line.len() - line.trim_start().len();
        match old.trim_start() == new.trim_start() {
            true => writer.note("indent", &format!("{} → {}", indent(old), indent(new)), Role::Surroundings),
            false => writer.note("new line", &format!("{new:?}"), Role::Surroundings),
        }
        let lines = Side::BOTH.map(|side| Phrase::default().rest().on(side));
        let remark = Phrase::from(ONLY_WHITE_SPACE).unsigned();
        Statement::new("Change the spacing of a line", lines.into_iter().chain([remark]), writer.holes)
    }
}

/// The old code of one edit, around what it keeps as the statement's other edits leave that.
fn before_only(pair: &Both<Expanded>, edit: &[Stretch]) -> String {
    let kept = edit.windows(2).map(|two| plain(&pair.new.tokens[two[0].new.end..two[1].new.start]));
    let own = edit.iter().map(|stretch| plain(&pair.old.tokens[stretch.old.clone()]));
    own.zip(kept.chain([String::new()])).map(|(own, kept)| own + &kept).collect()
}

fn stretches(alignment: &Alignment, lengths: Both<usize>) -> Vec<Stretch> {
    let (mut next, mut stretches) = (Both::<usize>::default(), Vec::new());
    for kept in alignment.kept.iter().chain([&lengths]) {
        if kept.old > next.old || kept.new > next.new {
            stretches.push(Both::from_fn(|side| next[side]..kept[side]));
        }
        next = Both::from_fn(|side| kept[side] + 1);
    }
    stretches
}

/// Each edit's stretches, in order.
fn joined_by_brackets(stretches: Vec<Stretch>, alignment: &Alignment) -> Vec<Vec<Stretch>> {
    // An edit is named by its first stretch.
    let mut edit_of: Vec<usize> = (0..stretches.len()).collect();
    for side in Side::BOTH {
        let stretch_at = |token: usize| stretches.iter().position(|stretch| stretch[side].contains(&token));
        for (open, close) in
            alignment.brackets[side].iter().filter_map(|&(open, close)| stretch_at(open).zip(stretch_at(close)))
        {
            let (first, second) = (edit_of[open].min(edit_of[close]), edit_of[open].max(edit_of[close]));
            edit_of.iter_mut().filter(|edit| **edit == second).for_each(|edit| *edit = first);
        }
    }
    let mut edits = vec![Vec::new(); stretches.len()];
    stretches.into_iter().zip(edit_of).for_each(|(stretch, edit)| edits[edit].push(stretch));
    edits.retain(|edit| !edit.is_empty());
    edits
}
