//! Barriers and atomics. A proof takes them for events. A run carries them out, and watches for races.
//!
//! The invocations of a workgroup take turns from one barrier to the next. Each turn starts the invocation afresh, and
//! replays what it loaded in its earlier turns.

use super::{EventKind, Machine, Value};
use crate::domain::Scalar;
use crate::module::{Instruction, Result, Stop};
use crate::terms::float::{Accuracy, FloatOperation};
use crate::terms::{TRUE, Terms};
use rustc_hash::FxHashMap;
use spirv::{Op, Scope};

/// An object and an address in it.
type Location = (usize, u64);

/// Who has touched a location since the last barrier.
#[derive(Default)]
pub struct Accesses {
    writer: Option<u64>,
    /// The first reader, and whether there was another.
    readers: Option<(u64, bool)>,
}

/// One invocation's part in a workgroup.
#[derive(Default)]
pub struct Invocation {
    pub index: u64,
    /// Whether this is the first turn of all.
    pub is_first: bool,
    /// How many more barriers this turn passes before it does anything new.
    pub barriers_to_replay: u32,
    pub loaded: Vec<Scalar>,
    pub replayed: usize,
    pub accesses: FxHashMap<Location, Accesses>,
    /// The position of an instruction that raced.
    pub race: Option<u32>,
    pub is_atomic: bool,
}

impl Invocation {
    /// What a load gives. It is undefined if it races.
    pub(super) fn load(&mut self, location: Location, mut value: Scalar, position: u32) -> Scalar {
        self.replayed += 1;
        if let Some(&earlier) = self.loaded.get(self.replayed - 1).filter(|_| self.barriers_to_replay > 0) {
            return earlier;
        }
        if !self.is_atomic {
            let accesses = self.accesses.entry(location).or_default();
            let (first, has_other) = accesses.readers.get_or_insert((self.index, false));
            *has_other |= *first != self.index;
            if accesses.writer.is_some_and(|writer| writer != self.index) {
                (self.race, value.undefined) = (self.race.or(Some(position)), TRUE);
            }
        }
        self.loaded.push(value);
        value
    }

    /// What a store leaves, or `None` if an earlier turn has made it.
    pub(super) fn store(
        &mut self,
        location: Location,
        before: Option<Scalar>,
        mut value: Scalar,
        position: u32,
    ) -> Option<Scalar> {
        if self.barriers_to_replay == 0 && !self.is_atomic {
            let accesses = self.accesses.entry(location).or_default();
            let has_other_writer = accesses.writer.replace(self.index).is_some_and(|writer| writer != self.index);
            if has_other_writer || accesses.readers.is_some_and(|(first, has_other)| has_other || first != self.index) {
                self.race.get_or_insert(position);
            }
            // Whichever write wins, equal values leave the same.
            if has_other_writer && before != Some(value) {
                value.undefined = TRUE;
            }
        }
        (self.barriers_to_replay == 0).then_some(value)
    }
}

impl Machine<'_> {
    pub(super) fn barrier(&mut self, instruction: &Instruction) -> Result<()> {
        if !self.domain.is_run() {
            return self.event(instruction, EventKind::Other, true).map(drop);
        }
        self.note_event(instruction, EventKind::Other)?;
        let waits = instruction.op == Some(Op::ControlBarrier)
            && self.module.constant(instruction.operand(0)?) == Some(Scope::Workgroup as u32);
        if let Some(invocation) = self.colleagues.as_mut().filter(|_| waits) {
            invocation.barriers_to_replay = invocation.barriers_to_replay.checked_sub(1).ok_or(Stop::AtBarrier)?;
        }
        Ok(())
    }

    pub(super) fn atomic(&mut self, instruction: &Instruction) -> Result<Option<Value>> {
        let pointer = match self.value(instruction.operand(0)?)? {
            Value::Pointer(pointer) if self.domain.is_run() && self.module.size(pointer.place.of_type)? == 1 => pointer,
            Value::Pointer(_) => return self.event(instruction, EventKind::Other, true),
            Value::Data(_) => return self.event(instruction, EventKind::Visible, true),
        };
        self.note_event(instruction, EventKind::Other)?;
        self.set_atomic(true);
        let mut before = *self.load(&pointer)?.first().ok_or(Stop::Invalid)?;
        if let Some(mut after) = self.atomic_result(instruction, before)? {
            // The order of the invocations decides what each gets back, and which exchange is the last.
            if self.colleagues.is_some() {
                before.accuracy = Accuracy::Unknown;
                let exchanges = matches!(instruction.op, Some(Op::AtomicExchange | Op::AtomicCompareExchange));
                after.accuracy = if exchanges { Accuracy::Unknown } else { after.accuracy };
            }
            self.store(&pointer, &[after])?;
        }
        self.set_atomic(false);
        Ok((instruction.result != 0).then(|| Value::Data([before].into())))
    }

    pub(super) fn set_atomic(&mut self, is_atomic: bool) {
        self.colleagues.iter_mut().for_each(|invocation| invocation.is_atomic = is_atomic);
    }

    /// What an atomic leaves in memory, if it writes.
    fn atomic_result(&mut self, instruction: &Instruction, before: Scalar) -> Result<Option<Scalar>> {
        let mut operand = |index| {
            self.scalar(instruction.operand(index)?)
                .and_then(|it| if it.bits.width == before.bits.width { Ok(it) } else { Err(Stop::Invalid) })
        };
        let op = instruction.op.ok_or(Stop::Invalid)?;
        let given = match op {
            Op::AtomicLoad => return Ok(None),
            Op::AtomicIIncrement | Op::AtomicIDecrement => Scalar::exact(before.bits.like(1)),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                let (new, expected) = (operand(4)?, operand(5)?);
                let is_expected = self.each(vec![[before, expected]], |terms, [a, b]| terms.equal(a, b))[0];
                return Ok(Some(self.domain.select(is_expected, new, before)));
            }
            _ => operand(3)?,
        };
        let keeps_less = matches!(op, Op::AtomicSMin | Op::AtomicUMin);
        let meaning = match op {
            Op::AtomicStore | Op::AtomicExchange => return Ok(Some(given)),
            Op::AtomicIAdd | Op::AtomicIIncrement => Terms::add,
            Op::AtomicISub | Op::AtomicIDecrement => Terms::subtract,
            Op::AtomicAnd => Terms::and,
            Op::AtomicOr => Terms::or,
            Op::AtomicXor => Terms::xor,
            Op::AtomicSMin | Op::AtomicSMax => Terms::less_signed,
            Op::AtomicUMin | Op::AtomicUMax => Terms::less,
            Op::AtomicFAddEXT if before.bits.width >= 16 => {
                return Ok(Some(self.calculate(FloatOperation::Add, [before, given])));
            }
            Op::AtomicFMinEXT if before.bits.width >= 16 => {
                return Ok(Some(self.calculate(FloatOperation::Min, [before, given])));
            }
            Op::AtomicFMaxEXT if before.bits.width >= 16 => {
                return Ok(Some(self.calculate(FloatOperation::Max, [before, given])));
            }
            _ => return crate::module::unmodelled(instruction.name()),
        };
        let result = self.each(vec![[before, given]], |terms, [a, b]| meaning(terms, a, b))[0];
        Ok(Some(match (result.bits.width < before.bits.width, keeps_less) {
            (false, _) => result,
            (true, true) => self.domain.select(result, before, given),
            (true, false) => self.domain.select(result, given, before),
        }))
    }
}
