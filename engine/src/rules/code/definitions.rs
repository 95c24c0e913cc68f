//! Ties the names in an edit to their definitions, so that a use of the wrong temporary is another edit.

use super::Work;
use super::temporaries::Expanded;
use super::within::Stretch;
use super::writer::{Writer, plain};
use crate::code::{CodeLine, Kind, Token, is_operand};
use crate::model::rule::Phrase;
use crate::model::{Both, Role, Side};
use crate::rules::statement::Statement;

/// How many lines back a name's declaration is looked for.
const FURTHEST_DECLARATION: usize = 400;

impl<'a> Work<'_, 'a> {
    /// The line that declares a name which this line uses, and its initial value.
    fn definition(&self, side: Side, name: &str, user: usize) -> Option<(usize, &[Token<'a>])> {
        let lines = &self.subject.code[side].lines;
        let declares = |&line: &usize| lines[line].tokens.iter().any(|token| token.is_declared && token.text == name);
        let line =
            (0..user).rev().take(FURTHEST_DECLARATION).take_while(|&line| lines[line].depth > 0).find(declares)?;
        let assignment = lines[line].assignment().filter(|it| it.name == name && !it.value.is_empty())?;
        Some((line, assignment.value))
    }

    /// Lets the variant say what each temporary was set to that only this file has.
    pub(super) fn note_definitions<'t>(
        &self,
        writer: &mut Writer<'_, 'a>,
        side: Side,
        line: usize,
        tokens: impl Iterator<Item = &'t Token<'a>>,
    ) where
        'a: 't,
    {
        let mut seen = Vec::new();
        for token in tokens.filter(|token| token.kind == Kind::Name && self.is_one_sided(side, token.text)) {
            if !seen.contains(&token.text)
                && !token.is_declared
                && let Some((hole, (_, value))) =
                    writer.hole_of(token.text).zip(self.definition(side, token.text, line))
            {
                writer.note(&format!("{hole} was set to"), &plain(value), Role::Value);
            }
            seen.push(token.text);
        }
    }

    /// The rule for an expression and a name that stand in each other's place, if the name was set to that very expression.
    pub(super) fn held_by_name(&self, pair: &Both<Expanded<'a>>, edit: &[Stretch]) -> Option<Statement> {
        let [stretch] = edit else { return None };
        let tokens = Both::from_fn(|side| &pair[side].tokens[stretch[side].clone()]);
        Side::BOTH.into_iter().find_map(|side| {
            let [name] = tokens[side] else { return None };
            let (declared_at, value) = self.definition(side, name.text, pair[side].line)?;
            let expression = tokens[side.other()];
            if !is_operand(expression) || words(without_brackets(value)) != words(without_brackets(expression)) {
                return None;
            }
            let mut writer = Writer::new(&self.names);
            let (expression_hole, name_hole) =
                (writer.hole("X", &plain(expression), Role::Type), writer.name(name.text, ""));
            let holes = Both::from_fn(|each| if each == side { &name_hole } else { &expression_hole });
            let watched = [words(value), vec![name.text]].concat();
            let since = match self.subject.code[side].lines[declared_at + 1..pair[side].line]
                .iter()
                .any(|line| may_assign(line, &watched))
            {
                true => ", and a name in either may have been assigned since",
                false => ", and no statement since assigns to a name in either",
            };
            let remark = Phrase::from("; ").hole(&name_hole).word(" was set to ").hole(&expression_hole).word(since);
            let lines = Side::BOTH.map(|each| Phrase::default().hole(holes[each]).within_line().on(each));
            let title = match side {
                Side::New => "Use a name that holds an expression's value",
                Side::Old => "Work out again what a name held",
            };
            Some(Statement::new(title, lines.into_iter().chain([remark.unsigned()]), writer.holes))
        })
    }
}

fn words<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    tokens.iter().map(|token| token.text).collect()
}

fn without_brackets<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    match tokens {
        [open, inner @ .., close] if (open.text, close.text) == ("(", ")") && is_operand(tokens) => inner,
        _ => tokens,
    }
}

/// Whether one of the names is in the target of an assignment or a step, or in a call that is a statement of its own.
fn may_assign(line: &CodeLine, names: &[&str]) -> bool {
    let assigns = |token: &Token| {
        token.kind == Kind::Sign && token.text.ends_with('=') && !matches!(token.text, "==" | "!=" | "<=" | ">=")
    };
    let has_step = line.tokens.iter().any(|token| matches!(token.text, "++" | "--"));
    let is_statement = line.tokens.last().is_some_and(|last| last.text == ";");
    let target = match line.tokens.iter().rposition(assigns) {
        _ if has_step => &line.tokens[..],
        Some(sign) => &line.tokens[..sign],
        None if is_statement => &line.tokens[..],
        None => &[],
    };
    let is_type = |index: usize| target.get(index + 1).is_some_and(|next| next.is_declared);
    target
        .iter()
        .enumerate()
        .any(|(index, token)| token.kind == Kind::Name && !is_type(index) && names.contains(&token.text))
}
