//! Assignments that only one file has, because in the other their value is the variable's initial one.

use super::Work;
use super::writer::{Writer, plain};
use crate::code::Assignment;
use crate::model::rule::Phrase;
use crate::model::{Role, Side};
use crate::rules::statement::Statement;
use rustc_hash::{FxHashMap, FxHashSet};

/// A declaration, and whether the lines since have mentioned its name.
struct Declared {
    line: usize,
    is_mentioned: bool,
}

impl Work<'_, '_> {
    /// Returns the new lines of the declarations whose change these edits account for.
    pub(super) fn add_initial_values(&mut self) -> FxHashSet<usize> {
        let mut explained = FxHashSet::default();
        for side in Side::BOTH {
            let mut declared: FxHashMap<&str, Declared> = FxHashMap::default();
            for (index, line) in self.subject.code[side].lines.iter().enumerate() {
                let assignment = line.assignment();
                if let Some(assignment) = assignment.as_ref().filter(|it| !it.declares && self.is_open((side, index)))
                    && let Some(declaration) = declared.get(assignment.name)
                    && let Some(new_line) = self.add_initial_value(side, index, assignment, declaration)
                {
                    explained.insert(new_line);
                    declared.remove(assignment.name);
                }
                for token in &line.tokens {
                    declared.entry(token.text).and_modify(|declared| declared.is_mentioned = true);
                }
                declared.extend(
                    assignment
                        .filter(|it| it.declares)
                        .map(|it| (it.name, Declared { line: index, is_mentioned: false })),
                );
            }
        }
        explained
    }

    fn add_initial_value(
        &mut self,
        side: Side,
        line: usize,
        assignment: &Assignment,
        declared: &Declared,
    ) -> Option<usize> {
        let (own_lines, other_lines) = (&self.subject.code[side].lines, &self.subject.code[side.other()].lines);
        let other_line = self.partners[side][declared.line]?;
        let (own, other) = (own_lines[declared.line].assignment()?, other_lines[other_line].assignment()?);
        let value = plain(assignment.value);
        if plain(own.head) != plain(other.head) || plain(other.value) != value {
            return None;
        }
        let mut writer = Writer::new(&self.names);
        writer.note("‹declaration›", &plain(own.head), Role::Type);
        writer.note("‹X1›", &value, Role::Value);
        let assigned = |target: &str, value: &str| Phrase::default().hole(target).word(" = ").hole(value).word(";");
        let mut places = vec![(side, line)];
        let mut rule = vec![assigned("‹declaration›", "‹X1›").unsigned()];
        if own_lines[declared.line].text != other_lines[other_line].text {
            let own_line = match own.value {
                [] => Phrase::default().hole("‹declaration›").word(";"),
                initial => {
                    writer.note("‹X2›", &plain(initial), Role::Value);
                    assigned("‹declaration›", "‹X2›")
                }
            };
            rule = vec![own_line.on(side), assigned("‹declaration›", "‹X1›").on(side.other())];
            if side == Side::New {
                rule.reverse();
            }
            places.extend([(side, declared.line), (side.other(), other_line)]);
        }
        let is_nested = own_lines[line].depth != own_lines[declared.line].depth;
        let way = match (declared.is_mentioned, is_nested) {
            (true, _) => " past a use of the variable",
            (false, true) => " into a block, with no use of the variable",
            (false, false) => " with no use of the variable",
        };
        // An expression that is worked out later may come to another value.
        let is_constant = assignment
            .value
            .iter()
            .all(|token| self.names[side].usage(token.text).is_none_or(|usage| usage.declarations == 0));
        let caveat = if is_constant { "" } else { "; the value names variables or functions of the file" };
        rule.push(Phrase::default().rest().word(way).word(caveat).unsigned());
        rule.push(assigned("‹its name›", "‹X1›").on(side));
        let title = match (side, places.len()) {
            (Side::Old, 1) => "Remove an assignment of a variable's initial value",
            (Side::New, 1) => "Assign a variable's initial value again",
            (Side::Old, _) => "Move an assignment into the variable's declaration",
            (Side::New, _) => "Move a variable's initial value into an assignment",
        };
        self.add(Statement::new(title, rule, writer.holes), places);
        Some(if side == Side::New { declared.line } else { other_line })
    }
}
