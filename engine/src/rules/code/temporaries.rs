//! Temporaries that only one file has, and that hold a part of the next statement.

use super::Work;
use super::writer::{Writer, plain};
use crate::code::{Assignment, Token, is_operand};
use crate::model::rule::Phrase;
use crate::model::{Both, Role, Side};
use crate::rules::statement::Statement;
use rustc_hash::FxHashSet;

/// How many temporaries one statement may take in.
const MOST_TEMPORARIES: usize = 64;

/// A statement with the values of its temporaries in their places.
#[derive(Clone)]
pub(super) struct Expanded<'a> {
    pub line: usize,
    pub tokens: Vec<Token<'a>>,
    /// The line that each token is from.
    pub origins: Vec<usize>,
    /// Each temporary's line, and the line that uses it.
    temporaries: Vec<(usize, usize)>,
}

impl<'a> Work<'_, 'a> {
    /// The statements of these changed lines, which follow each other.
    pub(super) fn expand(&self, side: Side, changed: &Both<Vec<usize>>) -> Vec<Expanded<'a>> {
        let mut statements: Vec<Expanded> = Vec::new();
        let declarations =
            changed[side.other()].iter().filter_map(|&line| self.subject.code[side.other()].lines[line].assignment());
        // One that stands in the place of another with the same value only has another name.
        let other_values: FxHashSet<String> =
            declarations.filter(|it| self.is_temporary(side.other(), it)).map(|it| plain(it.value)).collect();
        for &line in changed[side].iter().rev() {
            let code = &self.subject.code[side].lines[line];
            let temporary =
                code.assignment().filter(|it| self.is_temporary(side, it) && !other_values.contains(&plain(it.value)));
            if !temporary.zip(statements.last_mut()).is_some_and(|(temporary, user)| user.take_in(line, &temporary)) {
                let (tokens, origins) = (code.tokens.clone(), vec![line; code.tokens.len()]);
                statements.push(Expanded { line, tokens, origins, temporaries: Vec::new() });
            }
        }
        statements.reverse();
        statements
    }

    fn is_temporary(&self, side: Side, assignment: &Assignment) -> bool {
        let name = assignment.name;
        let is_one_sided = self.is_one_sided(side, name);
        let is_used_once =
            self.names[side].usage(name).is_some_and(|usage| usage.occurrences == 2 * usage.declarations);
        assignment.declares && !assignment.value.is_empty() && is_one_sided && is_used_once
    }

    pub(super) fn add_temporaries(&mut self, pair: &Both<Expanded<'a>>) {
        for side in Side::BOTH {
            for &(line, user) in pair[side].temporaries.iter().rev() {
                let Some(temporary) = self.subject.code[side].lines[line].assignment() else { continue };
                let mut writer = Writer::new(&self.names);
                writer.note("‹declaration›", &plain(temporary.head), Role::Type);
                writer.note("‹X1›", &plain(temporary.value), Role::Type);
                let declaration = Phrase::default().hole("‹declaration›").word(" = ").hole("‹X1›").word(";");
                let mut rule = vec![declaration.on(side), Phrase::default().hole("‹its name›").within_line().on(side)];
                rule.insert(
                    if side == Side::New { 0 } else { 2 },
                    Phrase::default().hole("‹X1›").within_line().on(side.other()),
                );
                rule.push(
                    Phrase::from("; that statement is its only use, and only other temporaries come between")
                        .unsigned(),
                );
                let title = match side {
                    Side::New => "Work an expression out first, in a new temporary",
                    Side::Old => "Put a temporary's value where it is used",
                };
                // The other file has the value as the statement's other edits leave it.
                let mut text = Both::from_fn(|_| plain(temporary.value));
                text[side] = plain(&self.subject.code[side].lines[line].tokens);
                let places = [(side, line), (side, user), (side.other(), pair[side.other()].line)];
                self.add_as_in(text, Statement::new(title, rule, writer.holes), places);
            }
        }
    }
}

impl<'a> Expanded<'a> {
    /// Puts the temporary's value in place of its name, if it is used here and means the same there.
    fn take_in(&mut self, line: usize, temporary: &Assignment<'_, 'a>) -> bool {
        let is_use = |token: &Token| token.text == temporary.name && !token.is_declared && !token.is_comment;
        let Some(at) = self.tokens.iter().position(is_use) else { return false };
        let (before, after) = (
            self.tokens[..at].last().map_or("", |token| token.text),
            self.tokens.get(at + 1).map_or("", |token| token.text),
        );
        let stands_alone = matches!(before, "(" | "[" | "," | "=" | "return") && matches!(after, ")" | "]" | "," | ";");
        // The condition of a loop is worked out again each time, and a store or an address needs the variable itself.
        let is_loop = matches!(self.tokens[0].text, "for" | "while");
        let needs_variable = at == 0 || before == "&" && !self.tokens[at].is_after_blank;
        if is_loop
            || needs_variable
            || !(stands_alone || is_operand(temporary.value))
            || self.temporaries.len() == MOST_TEMPORARIES
        {
            return false;
        }
        self.temporaries.push((line, self.origins[at]));
        let is_after_blank = self.tokens[at].is_after_blank;
        self.tokens.splice(at..=at, temporary.value.iter().copied());
        self.tokens[at].is_after_blank = is_after_blank;
        self.origins.splice(at..=at, temporary.value.iter().map(|_| line));
        true
    }
}
