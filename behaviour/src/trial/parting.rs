//! Where two runs of an example part, and the values that lead there.

use super::naming::{Namer, spell};
use super::workgroup::Finished;
use crate::domain::Scalar;
use crate::module::{Id, Instruction, Kind, Type};
use crate::pairing::{SIDES, Side};
use crate::report::{EditedLine, LineValue};
use rustc_hash::FxHashMap;
use spirv::Op;
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

/// How many instructions with other values than before are followed back.
const MOST_PARTED: usize = 4;
/// How many values are given for each side, and how many parts of one.
const MOST_VALUES: usize = 16;
const MOST_PARTS: usize = 16;

/// An instruction's position, and its result.
type Step = (u32, Option<Rc<[Scalar]>>);

pub struct Parting<'a> {
    namer: &'a Namer<'a>,
    /// Those of each side's first invocation.
    steps: [&'a [Step]; 2],
    /// The first steps that have another value than their counterparts had, as indices on each side.
    parted: Vec<[usize; 2]>,
}

impl<'a> Parting<'a> {
    pub fn of(namer: &'a Namer<'a>, runs: &'a [Finished; 2]) -> Parting<'a> {
        let steps = runs.each_ref().map(|run| run.records.first().map_or(&[][..], |record| &record.steps));
        let mut parting = Parting { namer, steps, parted: Vec::new() };
        let mut earlier: FxHashMap<Id, VecDeque<usize>> = FxHashMap::default();
        for index in 0..steps[0].len() {
            earlier.entry(parting.at(Side::Old, index).result).or_default().push_back(index);
        }
        let with_counterpart = |new: usize| {
            let partner = namer.pairing.partner(Side::New, parting.at(Side::New, new).result)?;
            let old = earlier.get_mut(&partner)?.pop_front()?;
            let (before, after) = (steps[0][old].1.as_ref()?, steps[1][new].1.as_ref()?);
            (!before.iter().map(|it| it.bits).eq(after.iter().map(|it| it.bits))).then_some([old, new])
        };
        parting.parted = (0..steps[1].len()).filter_map(with_counterpart).take(MOST_PARTED).collect();
        parting
    }

    fn at(&self, side: Side, index: usize) -> &'a Instruction {
        &self.namer.pairing.module(side).instructions[self.steps[side as usize][index].0 as usize]
    }

    fn is_edit(&self, side: Side, instruction: &Instruction) -> bool {
        self.namer.pairing.is_edited(side, instruction.position)
            && !matches!(instruction.op, Some(Op::Branch | Op::Variable | Op::Return | Op::Name | Op::MemberName))
    }

    /// The last edited step up to the first parted one, or the first edited step if none has parted.
    fn culprit(&self, side: Side) -> Option<usize> {
        let is_edit = |&index: &usize| self.is_edit(side, self.at(side, index));
        match self.parted.first() {
            Some(parted) => (0..=parted[side as usize]).rfind(is_edit),
            None => (0..self.steps[side as usize].len()).find(is_edit),
        }
    }

    pub fn edited_line(&self) -> Option<EditedLine> {
        let executed =
            [Side::New, Side::Old].into_iter().find_map(|side| Some((side, self.at(side, self.culprit(side)?))));
        let declared = || {
            let mut instructions = self.namer.pairing.module(Side::New).instructions.iter();
            Some((Side::New, instructions.find(|it| self.is_edit(Side::New, it))?))
        };
        let (side, instruction) = executed.or_else(declared)?;
        let line = self.namer.line(side, instruction.position);
        Some(EditedLine { is_removed: side == Side::Old, line, text: String::new() })
    }

    pub fn values(&self) -> Vec<LineValue> {
        SIDES.into_iter().flat_map(|side| self.values_on(side)).collect()
    }

    /// Those of the culprit and the parted steps, and of what they use, as far back as the edits go.
    fn values_on(&self, side: Side) -> Vec<LineValue> {
        let starts = self.culprit(side).into_iter().chain(self.parted.iter().map(|parted| parted[side as usize]));
        let (mut waiting, mut lines, mut values) =
            (VecDeque::from_iter(starts.map(|at| (at, true))), BTreeSet::new(), Vec::new());
        while let Some((index, is_start)) = waiting.pop_front().filter(|_| values.len() < MOST_VALUES) {
            let instruction = self.at(side, index);
            let line = self.namer.line(side, instruction.position);
            if !lines.insert(line) {
                continue;
            }
            let value =
                self.steps[side as usize][index].1.as_ref().map(|scalars| self.spelled(side, instruction, scalars));
            values.extend(value.map(|value| LineValue { is_old: side == Side::Old, line, value }));
            if is_start || self.is_edit(side, instruction) {
                let producer = |id: Id| (0..index).rfind(|&earlier| self.at(side, earlier).result == id);
                waiting.extend(instruction.ids().filter_map(producer).map(|at| (at, false)));
            }
        }
        values.sort_by_key(|value| value.line);
        values
    }

    fn spelled(&self, side: Side, instruction: &Instruction, scalars: &[Scalar]) -> String {
        let (module, mut of_type) = (self.namer.pairing.module(side), instruction.result_type);
        while let Some((element, _)) = module.shape(of_type).ok().and_then(Type::elements) {
            of_type = element;
        }
        // A structure's members may be of several kinds, so it is given as bits.
        let part = |scalar: &Scalar| match module.shape(of_type) {
            Ok(Type::Scalar(leaf)) => spell(scalar.bits, leaf.kind),
            _ if scalar.bits.width == 1 => spell(scalar.bits, Kind::Bool),
            _ => format!("{:#x}", scalar.bits.value().unwrap_or(0)),
        };
        let more = if scalars.len() > MOST_PARTS { ", …" } else { "" };
        match scalars {
            [only] => part(only),
            _ => format!("({}{more})", Vec::from_iter(scalars.iter().take(MOST_PARTS).map(part)).join(", ")),
        }
    }
}
