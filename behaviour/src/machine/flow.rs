//! Calls, blocks and branches. A path waits at its next block until all others that lead there have come.

use super::{EventKind, Frame, Machine, State, Value};
use crate::domain::Scalar;
use crate::module::{Block, Function, Id, Instruction, Result, Stop, unmodelled};
use crate::terms::{FALSE, TRUE, Term};
use spirv::Op;
use std::ops::Range;
use std::rc::Rc;

/// The register of a returned value. No ID is 0.
const RETURNED: Id = 0;
/// Of calls and loops together.
const DEEPEST: u32 = 48;

impl<'a> Machine<'a> {
    pub(super) fn call(&mut self, id: Id, arguments: &[Value]) -> Result<Option<Value>> {
        let function =
            self.module.functions.get(&id).filter(|it| it.parameters.len() == arguments.len()).ok_or(Stop::Invalid)?;
        if function.blocks.is_empty() {
            return unmodelled("a call of a function without a body");
        }
        let mut frame = Frame { function: id, ..Frame::default() };
        for (&parameter, argument) in function.parameters.iter().zip(arguments) {
            self.check(self.module.type_of(parameter)?, argument)?;
            let argument = match argument {
                Value::Pointer(pointer) => self.marked(parameter, (**pointer).clone()),
                data => self.passed_through(parameter, self.module.type_of(parameter)?, data.clone())?,
            };
            frame.values.insert(parameter, argument);
        }
        let (caller, registers) =
            (std::mem::replace(&mut self.frame, frame), std::mem::take(&mut self.state.registers));
        let first_local = self.objects.len();
        let state = self.take_state();
        self.frame.waiting.insert(0, vec![state]);
        self.nested(|machine| machine.run_blocks(function, 0..function.blocks.len()))?;
        if !self.frame.waiting.is_empty() {
            return unmodelled("a jump back that is no loop's");
        }
        let frame = std::mem::replace(&mut self.frame, caller);
        if let Some(state) = self.join(frame.returned)? {
            self.state = state;
            frame.locals.iter().for_each(|&(id, object)| self.note_variable(id, object));
        } else {
            self.state.path = FALSE;
        }
        self.state.memory.split_off(&first_local);
        self.objects.truncate(first_local);
        let result = std::mem::replace(&mut self.state.registers, registers).remove(&RETURNED);
        result.map(|value| self.passed_through(id, self.module.type_of(id)?, value)).transpose()
    }

    pub(super) fn nested<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == DEEPEST {
            return unmodelled(format!("calls and loops that are {DEEPEST} deep"));
        }
        self.depth += 1;
        let outcome = run(self);
        self.depth -= 1;
        outcome
    }

    pub(super) fn run_blocks(&mut self, function: &'a Function, mut ranks: Range<usize>) -> Result<()> {
        while let Some(rank) =
            self.frame.waiting.range(ranks.start..).next().map(|(&rank, _)| rank).filter(|it| ranks.contains(it))
        {
            ranks.start = match function.blocks[rank].loop_end {
                Some(end) => self.nested(|machine| machine.run_loop(function, rank..end)).map(|()| end)?,
                None => {
                    if let Some(state) = self.arrivals(rank)? {
                        self.run_block(function, rank, state)?;
                    }
                    rank + 1
                }
            };
        }
        Ok(())
    }

    /// The paths that wait at a block, as one.
    pub(super) fn arrivals(&mut self, rank: usize) -> Result<Option<State>> {
        let states = self.frame.waiting.remove(&rank).unwrap_or_default();
        self.join(states)
    }

    pub(super) fn run_block(&mut self, function: &'a Function, rank: usize, state: State) -> Result<()> {
        let (module, block) = (self.module, &function.blocks[rank]);
        self.state = state;
        for phi in block.phis.iter().map(|&position| &module.instructions[position]) {
            let value = self.state.registers.remove(&phi.result).ok_or(Stop::Invalid)?;
            self.define(phi, value)?;
        }
        let (&last, code) = block.code.split_last().ok_or(Stop::Invalid)?;
        for instruction in code.iter().map(|&position| &module.instructions[position]) {
            self.spend(1)?;
            self.position = instruction.position;
            match self.execute(instruction)? {
                _ if self.state.path == FALSE => return Ok(()),
                Some(value) => self.define(instruction, value)?,
                None => self.record.steps.push((instruction.position, None)),
            }
        }
        self.spend(1)?;
        self.position = last as u32;
        self.record.steps.push((self.position, None));
        self.leave(function, block, &module.instructions[last])
    }

    fn leave(&mut self, function: &Function, block: &Block, terminator: &Instruction) -> Result<()> {
        let targets = match terminator.op {
            Some(Op::Branch) => vec![(terminator.operand(0)?, TRUE)],
            Some(Op::BranchConditional) => {
                let condition =
                    Some(self.scalar(terminator.operand(0)?)?).filter(|it| it.bits.width == 1).ok_or(Stop::Invalid)?;
                self.steer_by(condition);
                vec![
                    (terminator.operand(1)?, condition.bits),
                    (terminator.operand(2)?, self.domain.terms.not(condition.bits)),
                ]
            }
            Some(Op::Switch) => self.cases(terminator)?,
            Some(Op::Return | Op::ReturnValue) => {
                let value = terminator.ids().next().map(|id| self.value(id)).transpose()?;
                self.state.registers = value.map(|value| (RETURNED, value)).into_iter().collect();
                let state = self.take_state();
                self.frame.returned.push(state);
                return Ok(());
            }
            Some(Op::Unreachable) => {
                self.forbid(TRUE, "OpUnreachable is reached");
                return Ok(());
            }
            Some(
                Op::Kill
                | Op::TerminateInvocation
                | Op::IgnoreIntersectionKHR
                | Op::TerminateRayKHR
                | Op::EmitMeshTasksEXT,
            ) => {
                return self.event(terminator, EventKind::Visible, true).map(drop);
            }
            _ => return unmodelled(terminator.name()),
        };
        let path = self.state.path;
        let mut paths = Vec::from_iter(
            targets.into_iter().map(|(label, condition)| (label, self.domain.terms.and(path, condition))),
        );
        paths.retain(|&(_, path)| path != FALSE);
        for (index, &(label, path)) in paths.iter().enumerate() {
            let rank = *function.ranks.get(&label).ok_or(Stop::Invalid)?;
            let phis = function.blocks[rank].phis.iter().map(|&position| self.phi_value(position, block.label));
            let phis: Vec<(Id, Value)> = phis.collect::<Result<_>>()?;
            let mut state = if index + 1 == paths.len() { self.take_state() } else { self.state.clone() };
            state.path = path;
            state.registers.extend(phis);
            self.frame.waiting.entry(rank).or_default().push(state);
        }
        Ok(())
    }

    fn phi_value(&mut self, position: usize, from: Id) -> Result<(Id, Value)> {
        let phi = &self.module.instructions[position];
        let value = self.value(phi.operands.chunks_exact(2).find(|pair| pair[1] == from).ok_or(Stop::Invalid)?[0])?;
        self.check(phi.result_type, &value).map(|()| (phi.result, value))
    }

    fn cases(&mut self, switch: &Instruction) -> Result<Vec<(Id, Term)>> {
        let selector = self.scalar(switch.operand(0)?)?;
        self.steer_by(selector);
        let (terms, mut cases, mut none) = (&mut self.domain.terms, Vec::new(), TRUE);
        for case in switch.operands_from(2).chunks_exact(if selector.bits.width == 64 { 3 } else { 2 }) {
            let literal = case.iter().rev().skip(1).fold(0, |bits, &word| bits << 32 | u64::from(word));
            let matches = terms.equal(selector.bits, selector.bits.like(literal));
            cases.push((case[case.len() - 1], terms.and(none, matches)));
            none = terms.select(matches, FALSE, none);
        }
        cases.push((switch.operand(1)?, none));
        Ok(cases)
    }

    fn take_state(&mut self) -> State {
        let empty = State { path: FALSE, memory: Default::default(), registers: Default::default() };
        std::mem::replace(&mut self.state, empty)
    }

    fn join(&mut self, mut states: Vec<State>) -> Result<Option<State>> {
        let Some(mut joined) = states.pop() else { return Ok(None) };
        while let Some(state) = states.pop() {
            self.spend(1 + state.memory.len() as u64 / 16)?;
            let path = self.domain.terms.or(state.path, joined.path);
            let condition = self.domain.terms.restrict(state.path, path);
            for (object, contents) in state.memory {
                let other = joined.memory.entry(object).or_insert_with(|| contents.clone());
                if !Rc::ptr_eq(&contents, other) {
                    *other = Rc::new(self.domain.select_contents(&self.objects[object], condition, [&contents, other]));
                }
            }
            // What only one path has defined, nothing after the join may use.
            let others = std::mem::take(&mut joined.registers);
            for (id, value) in state.registers {
                if let Some(other) = others.get(&id) {
                    joined.registers.insert(id, self.select_value(Scalar::exact(condition), &value, other)?);
                }
            }
            joined.path = path;
        }
        Ok(Some(joined))
    }

    pub(super) fn select_value(&mut self, condition: Scalar, yes: &Value, no: &Value) -> Result<Value> {
        match (yes, no, condition.bits) {
            (Value::Data(yes), Value::Data(no), _) if yes.len() == no.len() => Ok(Value::Data(
                yes.iter().zip(no.iter()).map(|(&yes, &no)| self.domain.select(condition, yes, no)).collect(),
            )),
            _ if yes == no => Ok(yes.clone()),
            (.., TRUE | FALSE) => {
                self.steer_by(condition);
                Ok(if condition.bits == TRUE { yes } else { no }.clone())
            }
            _ => unmodelled("a choice between pointers"),
        }
    }
}
