//! The match of two modules in which only names, decorations and execution modes came or went. It needs no votes.

use super::Matcher;
use super::renumbering::map_of;
use crate::grammar::op;
use crate::module::Position;
use crate::program::Program;
use crate::script::{Row, Script};

impl Matcher<'_> {
    /// The script that keeps all other instructions in their places, if there is one and none can be smaller.
    pub(super) fn script_of_annotations(&self) -> Option<Script> {
        let (old, new): (&Program, &Program) = (&self.old, &self.new);
        if !others(old).map(|a| old.shape(a)).eq(others(new).map(|b| new.shape(b))) {
            return None;
        }
        let script = self.script_for(map_of(old, new, others(old).zip(others(new)))?);
        let is_annotation = |row| match row {
            Row::Removed(a) => op::is_annotation(old.opcode(a)),
            Row::Kept(_, b) | Row::Added(b) => op::is_annotation(new.opcode(b)),
        };
        (script.changed_rows().all(is_annotation) && self.is_at_floor(&script)).then_some(script)
    }
}

fn others(program: &Program) -> impl Iterator<Item = Position> {
    (0..program.len()).filter(|&position| !op::is_annotation(program.opcode(position)))
}
