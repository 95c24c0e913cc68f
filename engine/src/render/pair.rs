//! Two matched modules, ready to be shown under the same names.

use super::Printer;
use crate::model::Side;
use crate::module::Position;
use crate::program::Program;
use crate::script::{Row, Script};
use std::ops::Index;

/// One side of a matched pair.
pub(crate) struct Shown<'a> {
    pub program: &'a Program<'a>,
    pub printer: Printer<'a>,
    pub is_debug: Vec<bool>,
}

impl<'a> Shown<'a> {
    pub fn new(program: &'a Program<'a>, printer: Printer<'a>) -> Shown<'a> {
        Shown { program, printer, is_debug: program.debug_instructions() }
    }
}

pub(crate) struct Pair<'a> {
    pub old: Shown<'a>,
    pub new: Shown<'a>,
    pub script: &'a Script,
}

/// An instruction of either module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Site {
    pub side: Side,
    pub position: Position,
}

impl Site {
    /// The instruction that a row is shown from.
    pub fn of(row: Row) -> Site {
        match row {
            Row::Removed(position) => Site { side: Side::Old, position },
            Row::Kept(_, position) | Row::Added(position) => Site { side: Side::New, position },
        }
    }
}

impl<'a> Index<Side> for Pair<'a> {
    type Output = Shown<'a>;
    fn index(&self, side: Side) -> &Shown<'a> {
        if side == Side::Old { &self.old } else { &self.new }
    }
}

impl Pair<'_> {
    pub fn locate(&self, row: Row) -> (&Shown<'_>, Position) {
        let site = Site::of(row);
        (&self[site.side], site.position)
    }

    /// The removed and added instructions, in the order of the diff.
    pub fn changed_sites(&self) -> impl Iterator<Item = Site> {
        self.script.changed_rows().map(Site::of)
    }
}
