//! What exists before any code runs: constants, specialisation constants, variables and a function's arguments.

use super::pointers::Pointer;
use super::{Machine, Value};
use crate::domain::Scalar;
use crate::domain::memory::{ADDRESS, Contents};
use crate::interface::layout::{Layout, Region, address_of_built_in};
use crate::interface::{Object, Role};
use crate::module::{Id, Instruction, Kind, Leaf, Result, Stop, Type, unmodelled};
use crate::terms::{ARRAY, Term};
use spirv::{BuiltIn, Decoration, Op};
use std::rc::Rc;

/// An undefined variable with more scalars is left unknown, where the usual zeros were asked for.
const MOST_ZEROS: u64 = 1024;

impl Machine<'_> {
    pub(super) fn global(&mut self, id: Id) -> Result<Value> {
        let definition = self.module.definition(id)?;
        let value = match self.interface.variables.get(&id) {
            Some(variable) => self.marked(id, Pointer::to(variable.object, variable.place)),
            None if self.module.signature(id).is_some() => self.nested(|machine| machine.constant(definition))?,
            None if definition.op == Some(Op::UntypedVariableKHR) => return unmodelled(definition.name()),
            None => return Err(Stop::Invalid),
        };
        self.check(definition.result_type, &value)?;
        self.globals.insert(id, value.clone());
        Ok(value)
    }

    fn constant(&mut self, definition: &Instruction) -> Result<Value> {
        let (leaves, op) = (self.module.leaves(definition.result_type)?, definition.op.ok_or(Stop::Invalid));
        let literal = match op {
            Ok(Op::ConstantNull | Op::ConstantFalse | Op::SpecConstantFalse) => 0,
            Ok(Op::ConstantTrue | Op::SpecConstantTrue) => 1,
            Ok(Op::Constant | Op::SpecConstant) => {
                definition.operands.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word))
            }
            Ok(Op::SpecConstantOp) => {
                let (opcode, roles) = (definition.operand(0)?, definition.roles[1..].to_vec());
                let inner = Instruction {
                    op: Op::from_u32(opcode),
                    opcode,
                    operands: definition.operands_from(1).to_vec(),
                    roles,
                    ..*definition
                };
                // A constant is worked out once, and not where it is first used.
                let earlier = std::mem::take(&mut self.record.hazards);
                let path = std::mem::replace(&mut self.state.path, Term::boolean(true));
                let value = self.compute(&inner);
                self.state.path = path;
                let hazards = std::mem::replace(&mut self.record.hazards, earlier);
                let Value::Data(scalars) = value? else { return Err(Stop::Invalid) };
                self.record.interim.extend(scalars.iter().filter(|_| self.is_lenient));
                // What would be undefined behaviour in code, such as a division by 0, leaves it without a value.
                let fails =
                    hazards.iter().fold(Term::boolean(false), |any, it| self.domain.terms.or(any, it.condition));
                let result = |&scalar: &Scalar| self.undefined_if(fails, Op::SpecConstantOp, &[scalar], scalar);
                return Ok(Value::Data(scalars.iter().map(result).collect()));
            }
            _ => return self.compute(definition),
        };
        let default = |leaf: &Leaf| Term::constant(literal, leaf.width);
        Ok(Value::Data(match (self.module.decoration(definition.result, None, Decoration::SpecId), &leaves[..]) {
            (Some(number), [leaf]) => Rc::new([Scalar::exact(self.specialised(number, default(leaf), *leaf))]),
            _ => leaves.iter().map(|leaf| Scalar::exact(default(leaf))).collect(),
        }))
    }

    /// Its input at address 0 says whether it is set, and that at 1 to what.
    fn specialised(&mut self, number: u64, default: Term, leaf: Leaf) -> Term {
        let object = self.input_object(&format!("SpecId {number}"));
        let contents = self.domain.initial_contents(&object, None);
        let mut read =
            |address, leaf| self.domain.read(&object, &contents, Term::constant(address, ADDRESS), leaf).value.bits;
        let (is_set, value) = (read(0, Leaf { kind: Kind::Bool, width: 1 }), read(1, leaf));
        self.domain.terms.select(is_set, value, default)
    }

    fn input_object(&mut self, name: &str) -> Object {
        Object {
            symbol: self.domain.terms.symbol(name),
            role: Role::Input,
            has_bytes: false,
            slot: None,
            is_shared: false,
            may_alias: false,
        }
    }

    pub(super) fn undefined_value(&mut self, instruction: &Instruction) -> Result<Vec<Scalar>> {
        let (name, instance) = (
            format!("undefined {}", self.pairing.identity(self.side, instruction.result)),
            self.next_instance(instruction.result),
        );
        let leaves = self.module.leaves(instruction.result_type)?;
        let operands = |index| [instance, index].map(|number| Term::constant(number, ADDRESS));
        Ok((0..)
            .zip(leaves.iter())
            .map(|(index, &leaf)| self.undefined(&name, &operands(index), leaf, Term::constant(0, leaf.width)))
            .collect())
    }

    pub(super) fn undefined(&mut self, name: &str, operands: &[Term], leaf: Leaf, usual: Term) -> Scalar {
        let symbol = self.domain.terms.symbol(name);
        let scalar = self.domain.undefined(symbol, operands, leaf, usual);
        if self.takes_usual_values { Scalar { bits: usual, ..scalar } } else { scalar }
    }

    pub(super) fn initialise_globals(&mut self) -> Result<()> {
        for (&id, variable) in &self.interface.variables {
            // A workgroup's memory is initialised once, before any invocation.
            let is_done = self.colleagues.as_ref().is_some_and(|it| !it.is_first)
                && self.objects[variable.object].role == Role::Workgroup;
            if !is_done {
                self.initialise(self.module.definition(id)?, &Pointer::to(variable.object, variable.place))?;
            }
        }
        self.set_built_ins();
        Ok(())
    }

    fn initialise(&mut self, variable: &Instruction, pointer: &Pointer) -> Result<()> {
        let (object, is_small) = (self.objects[pointer.object], self.module.size(pointer.place.of_type)? <= MOST_ZEROS);
        let value: Rc<[Scalar]> = match variable.operands.get(1) {
            // No invocation makes this write, so it must not excuse one that races.
            Some(&initialiser) if object.is_shared && !self.domain.is_run() => {
                let Some(signature) = self.module.signature(initialiser).filter(|_| object.role == Role::Workgroup)
                else {
                    return unmodelled("the initial value of a shared output");
                };
                let array = self.domain.terms.apply(object.symbol, ARRAY, &[Term::constant(signature, ADDRESS)]);
                self.state.memory.insert(pointer.object, Rc::new(Contents::of(array)));
                return Ok(());
            }
            Some(&initialiser) => self.data(initialiser)?,
            None if self.takes_usual_values && is_small && object.role == Role::Private => {
                let zero = |leaf: &Leaf| Scalar {
                    undefined: Term::boolean(true),
                    ..Scalar::exact(Term::constant(0, leaf.width))
                };
                self.module.leaves(pointer.place.of_type)?.iter().map(zero).collect()
            }
            None => return Ok(()),
        };
        let colleagues = self.colleagues.take();
        let outcome = self.store(pointer, &value);
        self.colleagues = colleagues;
        outcome
    }

    /// A run is of one workgroup, the first. A proof knows only that a dimension of size 1 has the index 0.
    fn set_built_ins(&mut self) {
        let symbol = self.domain.terms.symbol("Input");
        let Some(object) = self.objects.iter().position(|object| object.symbol == symbol) else { return };
        let Some([x, y, z]) = self.interface.workgroup_size.map(|size| size.map(u64::from)) else { return };
        let (index, is_run) = (self.colleagues.as_ref().map_or(0, |it| it.index), self.domain.is_run());
        let place = [index % x, index / x % y, index / x / y];
        let known = [
            (BuiltIn::LocalInvocationId, place, [x, y, z].map(|size| size == 1)),
            (BuiltIn::LocalInvocationIndex, [index; 3], [[x, y, z] == [1; 3]; 3]),
            (BuiltIn::GlobalInvocationId, place, [false; 3]),
            (BuiltIn::WorkgroupId, [0; 3], [false; 3]),
            (BuiltIn::NumWorkgroups, [1; 3], [false; 3]),
        ];
        let Some(contents) = self.state.memory.get_mut(&object).map(Rc::make_mut) else { return };
        for (built_in, values, are_fixed) in known {
            for component in (0..3).filter(|&component| is_run || are_fixed[component]) {
                let address = Term::constant(address_of_built_in(built_in as u64) + component as u64, ADDRESS);
                self.domain.write(
                    contents,
                    address,
                    Scalar::exact(Term::constant(values[component], 32)),
                    Kind::Unsigned,
                );
            }
        }
    }

    pub(super) fn local_variable(&mut self, variable: &Instruction) -> Result<Value> {
        let name = format!("undefined {}", self.pairing.identity(self.side, variable.result));
        let object = Object { role: Role::Private, ..self.input_object(&name) };
        let instance = self.next_instance(variable.result);
        let contents = self.domain.initial_contents(&object, Some(instance));
        let pointer = self.add_object(object, contents, self.module.pointee(variable.result_type)?);
        self.frame.locals.push((variable.result, pointer.object));
        self.initialise(variable, &pointer)?;
        Ok(self.marked(variable.result, pointer))
    }

    fn add_object(&mut self, object: Object, contents: Contents, of_type: Id) -> Pointer {
        self.state.memory.insert(self.objects.len(), Rc::new(contents));
        self.objects.push(object);
        Pointer::to(self.objects.len() - 1, Region::new(of_type, Layout::Logical))
    }

    /// An unknown argument, for a function that is compared on its own.
    pub(super) fn argument(&mut self, index: u32, parameter: Id) -> Result<Value> {
        let (of_type, object) = (self.module.type_of(parameter)?, self.input_object(&format!("argument {index}")));
        let contents = Contents::of(self.domain.terms.apply(object.symbol, ARRAY, &[]));
        let pointee = if let Type::Pointer { pointee } = self.module.shape(of_type)? { Some(*pointee) } else { None };
        let pointer = self.add_object(Object { role: Role::Private, ..object }, contents, pointee.unwrap_or(of_type));
        Ok(if pointee.is_some() { Value::Pointer(Rc::new(pointer)) } else { Value::Data(self.load(&pointer)?) })
    }
}
