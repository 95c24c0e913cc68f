//! Loads and stores. A buffer is held in granules of one width, so that both sides may cut it up differently.

use super::pointers::Pointer;
use super::{Event, EventKind, Machine, Value};
use crate::domain::Scalar;
use crate::domain::memory::{ADDRESS, Cell, Contents};
use crate::interface::Role;
use crate::module::{Instruction, Leaf, Result, Stop, unmodelled};
use crate::pairing::Side;
use crate::terms::{FALSE, TRUE, Term};
use spirv::{ExecutionModel, MemoryAccess, Op};
use std::rc::Rc;

pub(super) const NOT_WRITABLE: &str = "it writes what is marked NonWritable";
pub(super) const OUT_OF_BOUNDS: &str = "an index is out of bounds";

/// Whether a memory operand ties an access to its place among others. A lost `NonPrivatePointer` is a blocker.
pub(super) fn is_ordering(mask: u32) -> bool {
    mask & !(MemoryAccess::ALIGNED | MemoryAccess::NONTEMPORAL | MemoryAccess::NON_PRIVATE_POINTER).bits() != 0
}

impl Machine<'_> {
    /// `OpLoad`, `OpStore` or `OpCopyMemory`.
    pub(super) fn access(&mut self, instruction: &Instruction) -> Result<Option<Value>> {
        let is_load = instruction.op == Some(Op::Load);
        let target = self.pointer(instruction.operand(0)?)?;

        let mask = instruction.operand(if is_load { 1 } else { 2 }).unwrap_or(0);
        let value = match instruction.op {
            Some(Op::Load) => None,
            Some(Op::Store) => Some(self.data(instruction.operand(1)?)?),
            _ if instruction.operands.len() > 3 => return unmodelled("OpCopyMemory with operands"),
            _ => {
                let source = self.pointer(instruction.operand(1)?)?;
                if self.is_volatile(&source) {
                    self.event(instruction, EventKind::Other, true)?;
                }
                let copied = self.load(&source)?;
                self.record.interim.extend(copied.iter().filter(|_| self.is_lenient));
                Some(copied)
            }
        };
        let is_private = self.objects[target.object].role == Role::Private;
        let is_ordered = (is_ordering(mask) || self.is_watched(&target, is_load)) && !is_private;
        if is_ordered && !self.domain.is_run() {
            return self.event(instruction, EventKind::Other, true);
        } else if is_ordered {
            self.note_event(instruction, EventKind::Other)?;
        }
        let is_store = value.is_some();
        let mut value = value.map_or_else(|| self.load(&target), Ok)?;
        // Barriers order only such an access, so one without the mark must not stand in for it.
        if mask & MemoryAccess::NON_PRIVATE_POINTER.bits() != 0 && !self.domain.is_run() {
            let tag = if is_store { "stored for others" } else { "loaded from others" };
            value = value.iter().map(|&scalar| self.tagged(tag, scalar)).collect();
        }
        if is_store { self.store(&target, &value).map(|()| None) } else { Ok(Some(Value::Data(value))) }
    }

    /// Says whether the access may happen at all.
    pub(super) fn require_in_bounds(&mut self, pointer: &Pointer, is_write: bool) -> bool {
        let mut is_outside = self.domain.terms.not(pointer.in_bounds);
        let is_of_a_fragment = self.interface.model == Some(ExecutionModel::Fragment);
        // A helper's writes are dropped, so a demotion may be what guards one.
        if is_write && is_of_a_fragment && is_outside != FALSE && self.objects[pointer.object].role == Role::Buffer {
            let demotes = |event: &&Event| {
                self.module.instructions[event.position as usize].op == Some(Op::DemoteToHelperInvocation)
            };
            for event in self.record.events.iter().filter(demotes) {
                is_outside = self.domain.terms.select(event.condition, FALSE, is_outside);
            }
        }
        if is_write {
            self.forbid(is_outside, OUT_OF_BOUNDS);
        } else {
            self.lapse(is_outside, OUT_OF_BOUNDS);
        }
        pointer.in_bounds != FALSE
    }

    /// The cells that hold a scalar, lowest first.
    fn granules(&self, pointer: &Pointer, address: u64, leaf: Leaf) -> Result<Vec<(u64, Leaf)>> {
        if !self.objects[pointer.object].has_bytes {
            return Ok(vec![(address, leaf)]);
        }
        let (width, bytes) = (self.pairing.granule, u64::from(self.pairing.granule / 8));
        if leaf.width < width
            || !address.is_multiple_of(bytes)
            || pointer.steps.iter().any(|step| !step.stride.is_multiple_of(bytes))
        {
            return unmodelled("a Boolean or an unaligned scalar in a buffer");
        }
        let kind = if leaf.width == width { leaf.kind } else { crate::module::Kind::Unsigned };
        Ok((0..u64::from(leaf.width / width))
            .map(|index| (address.wrapping_add(index * bytes), Leaf { kind, width }))
            .collect())
    }

    pub(super) fn load(&mut self, pointer: &Pointer) -> Result<Rc<[Scalar]>> {
        let scalars = self.load_in_bounds(pointer)?;
        if !self.is_lenient || pointer.in_bounds == TRUE {
            return Ok(scalars);
        }
        let (is_outside, indices) = (self.domain.terms.not(pointer.in_bounds), pointer.indices());
        let mut loaded = Vec::new();
        for (&scalar, (address, _)) in scalars.iter().zip(pointer.place.scalars(self.module)?) {
            // What is always outside has no value of its own to tell it from the rest.
            let place = (pointer.in_bounds == FALSE).then_some(Term::constant(address, ADDRESS));
            let scalar = self.arbitrary_if(is_outside, &Vec::from_iter(indices.iter().copied().chain(place)), scalar);
            loaded.push(self.domain.given(self.state.path, scalar));
        }
        Ok(loaded.into())
    }

    pub(super) fn load_in_bounds(&mut self, pointer: &Pointer) -> Result<Rc<[Scalar]>> {
        let scalars = pointer.place.scalars(self.module)?;
        if !self.require_in_bounds(pointer, false) {
            return Ok(scalars.iter().map(|(_, leaf)| Scalar::exact(Term::constant(0, leaf.width))).collect());
        }
        let (distances, contents) =
            (self.distances(pointer), self.state.memory.get(&pointer.object).ok_or(Stop::Invalid)?.clone());
        self.spend((scalars.len() * distances.as_ref().map_or(1, Vec::len)) as u64 / 2)?;
        let load = |(address, leaf): (u64, Leaf)| {
            let object = self.objects[pointer.object];
            // A run chooses an input by the type that it is first read as.
            if let (Some(inputs), true) =
                (&mut self.domain.inputs, object.has_bytes && !contents.cells.contains_key(&address))
            {
                inputs.get(object.symbol, self.domain.terms.hash_of_name(object.symbol), address, leaf, true);
            }
            let granules = self.granules(pointer, address, leaf)?.into_iter();
            let parts = Vec::from_iter(
                granules.map(|(address, leaf)| self.load_cell(pointer, &contents, &distances, address, leaf)),
            );
            Ok(self.joined(&parts))
        };
        scalars.into_iter().map(load).collect()
    }

    fn load_cell(
        &mut self,
        pointer: &Pointer,
        contents: &Contents,
        distances: &Option<Vec<(Term, u64)>>,
        start: u64,
        leaf: Leaf,
    ) -> Scalar {
        let object = self.objects[pointer.object];
        let mut read = |address: u64| self.domain.read(&object, contents, Term::constant(address, ADDRESS), leaf).value;
        let value = match distances.as_ref().and_then(|distances| distances.split_last()) {
            // In bounds, the last place is the one that is left.
            Some((&(_, last), others)) => {
                let cases = Vec::from_iter(
                    others.iter().map(|&(condition, distance)| (condition, read(start.wrapping_add(distance)))),
                );
                let last = read(start.wrapping_add(last));
                cases
                    .into_iter()
                    .rev()
                    .fold(last, |rest, (condition, value)| self.domain.select(Scalar::exact(condition), value, rest))
            }
            None => {
                let address = self.address(pointer, start);
                self.domain.read(&object, contents, address, leaf).value
            }
        };
        match &mut self.colleagues {
            Some(colleagues) if matches!(object.role, Role::Buffer | Role::Workgroup) => {
                colleagues.load((pointer.object, start), value, self.position)
            }
            _ => self.domain.given(self.state.path, value),
        }
    }

    pub(super) fn store(&mut self, pointer: &Pointer, value: &[Scalar]) -> Result<()> {
        let (scalars, object) = (pointer.place.scalars(self.module)?, self.objects[pointer.object]);
        if !scalars.iter().map(|(_, leaf)| leaf.width).eq(value.iter().map(|scalar| scalar.bits.width))
            || object.role == Role::Input
        {
            return Err(Stop::Invalid);
        }
        let kept =
            pointer.lossy_variable.map(|id| self.passed_through(id, pointer.place.of_type, Value::Data(value.into())));
        let kept = kept.transpose()?;
        let value = if let Some(Value::Data(kept)) = &kept { kept } else { value };
        self.forbid(Term::boolean(self.is_read_only(pointer)), NOT_WRITABLE);
        if !self.require_in_bounds(pointer, true) || self.record.is_demoted && object.role == Role::Buffer {
            return Ok(());
        }
        let distances = self.distances(pointer);
        self.spend((scalars.len() * distances.as_ref().map_or(1, Vec::len)) as u64 / 2)?;
        let mut shared = self.state.memory.remove(&pointer.object).ok_or(Stop::Invalid)?;
        if Rc::strong_count(&shared) > 1 {
            self.fuel = self.fuel.saturating_sub(shared.cells.len() as u64 / 32);
        }
        let contents = Rc::make_mut(&mut shared);
        // A write out of bounds stays ruled out, so what was read from the same element is not arbitrary.
        let inside = if self.is_lenient { pointer.in_bounds } else { TRUE };
        for (&(address, leaf), &scalar) in scalars.iter().zip(value) {
            let scalar = self.domain.given(inside, scalar);
            let parts =
                self.split(scalar, if object.has_bytes { self.pairing.granule.min(leaf.width) } else { leaf.width });
            for ((start, leaf), value) in self.granules(pointer, address, leaf)?.into_iter().zip(parts) {
                self.store_cell(pointer, contents, &distances, start, Cell { value, kind: leaf.kind, written: TRUE });
            }
        }
        self.state.memory.insert(pointer.object, shared);
        Ok(())
    }

    fn store_cell(
        &mut self,
        pointer: &Pointer,
        contents: &mut Contents,
        distances: &Option<Vec<(Term, u64)>>,
        start: u64,
        mut cell: Cell,
    ) {
        let object = self.objects[pointer.object];
        if let Some(colleagues) =
            self.colleagues.as_mut().filter(|_| matches!(object.role, Role::Buffer | Role::Workgroup))
        {
            let before = contents.cells.get(&start).map(|cell| cell.value);
            let Some(value) = colleagues.store((pointer.object, start), before, cell.value, self.position) else {
                return;
            };
            cell.value = value;
        }
        // Without a store of what is there already, the old side's memory is often the very same term as the new side's.
        if !pointer.steps.is_empty() && self.is_at_removed_store() {
            let there = self.load_cell(pointer, contents, distances, start, cell.leaf());
            // The usual bits of an undefined value are not that value.
            if there.bits == cell.value.bits && [FALSE, cell.value.undefined].contains(&there.undefined) {
                return;
            }
        }
        let Some(distances) = distances else {
            let address = self.address(pointer, start);
            return self.domain.write(contents, address, cell.value, cell.kind);
        };
        for &(condition, distance) in distances.iter().filter(|(condition, _)| *condition != FALSE) {
            let at = start.wrapping_add(distance);
            let before = if condition == TRUE {
                cell
            } else {
                self.domain.read(&object, contents, Term::constant(at, ADDRESS), cell.leaf())
            };
            contents.cells.insert(at, self.domain.select_cell(condition, cell, before));
        }
    }

    /// Whether the old side is at a store that is edited, or whose operand is.
    fn is_at_removed_store(&self) -> bool {
        let operands =
            self.module.instructions[self.position as usize].ids().filter_map(|id| self.module.definition(id).ok());
        let mut positions = operands.map(|definition| definition.position).chain([self.position]);
        self.side == Side::Old && positions.any(|position| self.pairing.is_edited(self.side, position))
    }

    /// One scalar of several, the first lowest.
    pub(super) fn joined(&mut self, parts: &[Scalar]) -> Scalar {
        if let [whole] = parts {
            return *whole;
        }
        let bits = parts[1..].iter().fold(parts[0].bits, |low, high| self.domain.terms.concatenate(high.bits, low));
        self.domain.derived(bits, parts)
    }

    pub(super) fn split(&mut self, whole: Scalar, width: u8) -> Vec<Scalar> {
        if whole.bits.width == width {
            return vec![whole];
        }
        let part = |index: u8| {
            let bits = self.domain.terms.extract(whole.bits, index * width, width);
            self.domain.derived_freely(bits, &[whole])
        };
        (0..whole.bits.width / width).map(part).collect()
    }
}
