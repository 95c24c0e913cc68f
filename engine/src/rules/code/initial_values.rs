//! Assignments that only one file has, because in the other their value is the variable's initial one.

use super::Work;
use super::writer::{Writer, plain};
use crate::code::Assignment;
use crate::model::Side;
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
        writer.note("‹declaration›", &plain(own.head));
        writer.note("‹X1›", &value);
        let (sign, mut places) = (side.sign(), vec![(side, line)]);
        let mut rule = vec!["  ‹declaration› = ‹X1›;".to_owned()];
        if own_lines[declared.line].text != other_lines[other_line].text {
            let initial = if own.value.is_empty() { "" } else { " = ‹X2›" };
            own.value.first().inspect(|_| writer.note("‹X2›", &plain(own.value)));
            rule = vec![
                format!("{sign} ‹declaration›{initial};"),
                format!("{} ‹declaration› = ‹X1›;", side.other().sign()),
            ];
            if side == Side::New {
                rule.reverse();
            }
            places.extend([(side, declared.line), (side.other(), other_line)]);
        }
        let is_nested = own_lines[line].depth != own_lines[declared.line].depth;
        rule.push(match (declared.is_mentioned, is_nested) {
            (true, _) => "  … past a use of the variable".to_owned(),
            (false, true) => "  … into a block, with no use of the variable".to_owned(),
            (false, false) => "  … with no use of the variable".to_owned(),
        });
        rule.push(format!("{sign} ‹its name› = ‹X1›;"));
        let title = match (side, places.len()) {
            (Side::Old, 1) => "Remove an assignment of a variable's initial value",
            (Side::New, 1) => "Assign a variable's initial value again",
            (Side::Old, _) => "Move an assignment into the variable's declaration",
            (Side::New, _) => "Move a variable's initial value into an assignment",
        };
        self.add(Statement { title: title.to_owned(), rule, holes: writer.holes }, places);
        Some(if side == Side::New { declared.line } else { other_line })
    }
}
