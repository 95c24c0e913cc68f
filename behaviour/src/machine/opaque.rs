//! Instructions that are not modelled. One that is known to have no effect is an unknown function of its operands. Any other
//! is an event, at which the world outside may look at shared memory and change it.

use super::{Event, EventKind, Machine, Value};
use crate::domain::Scalar;
use crate::domain::memory::{ADDRESS, Contents};
use crate::hash;
use crate::interface::blockers::is_modelled;
use crate::interface::{Object, Role};
use crate::module::{Instruction, Kind, Leaf, Result, Stop, Type, unmodelled};
use crate::terms::{ARRAY, FALSE, Operation, Symbol, Term};
use spirv::{Decoration, ExecutionModel, GlslStd450Op, ImageOperands, Op};
use spirv_review_engine::WordRole;
use std::rc::Rc;

pub const INVALID_POINTER: &str = "a physical pointer is not valid";
const HANDLE: Leaf = Leaf { kind: Kind::Opaque, width: ADDRESS };
/// The operands of GLSL.std.450's `InterpolateAt…`.
const INTERPOLATIONS: std::ops::RangeInclusive<u32> = 76..=78;

#[derive(Clone, Copy, PartialEq)]
enum Nature {
    Pure,
    /// It also depends on the events so far, as a read of a storage image does.
    Reading,
    /// It also depends on its operands in other invocations, as a derivative does.
    Across,
    Event {
        kind: EventKind,
        shares_memory: bool,
    },
}

/// What an unmodelled instruction is given.
struct Call {
    signature: Symbol,
    operands: Vec<(Scalar, Leaf)>,
    /// The objects that it has pointers into.
    objects: Vec<usize>,
}

impl Machine<'_> {
    fn nature(&self, instruction: &Instruction) -> Nature {
        let name = instruction.name();
        let has_any = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let event = |kind, shares_memory| Nature::Event { kind, shares_memory };
        // Where a handle or a physical pointer comes from is not followed, so any mark may be its own.
        let may_be_volatile = self.module.has_anywhere(Decoration::Volatile);
        let ordering = (ImageOperands::VOLATILE_TEXEL | ImageOperands::MAKE_TEXEL_VISIBLE).bits();
        let stores_a_part =
            |number| matches!(GlslStd450Op::from_u32(number), Some(GlslStd450Op::Modf | GlslStd450Op::Frexp));
        match (instruction.op, self.module.set_of(instruction).as_deref()) {
            (_, Some("GLSL.std.450")) if instruction.operand(1).is_ok_and(stores_a_part) => {
                event(EventKind::Other, true)
            }
            (_, Some("GLSL.std.450")) if instruction.operand(1).is_ok_and(|it| INTERPOLATIONS.contains(&it)) => {
                Nature::Pure
            }
            (
                _,
                Some("GLSL.std.450" | "SPV_AMD_shader_trinary_minmax" | "SPV_AMD_shader_explicit_vertex_parameter"),
            ) => Nature::Pure,
            (_, Some("NonSemantic.DebugPrintf")) => event(EventKind::Visible, false),
            (Some(Op::ImageWrite), _) => event(EventKind::Visible, false),
            // What is stored before it counts, and what is stored after it does not.
            (Some(Op::DemoteToHelperInvocation), _) => event(EventKind::Visible, true),
            (Some(Op::ImageRead | Op::ImageSparseRead), _)
                if may_be_volatile || instruction.operand(2).is_ok_and(|mask| mask & ordering != 0) =>
            {
                event(EventKind::Other, false)
            }
            (Some(Op::Load), _) if may_be_volatile => event(EventKind::Other, true),
            (Some(Op::ImageRead | Op::ImageSparseRead | Op::IsHelperInvocationEXT), _) => Nature::Reading,
            (Some(Op::Load), _) if instruction.operands.get(1).is_none_or(|mask| mask & !2 == 0) => Nature::Reading,
            _ if has_any(&[
                "OpEmit",
                "OpEndPrimitive",
                "OpEndStream",
                "OpTraceRay",
                "OpExecuteCallable",
                "OpSetMeshOutputs",
            ]) =>
            {
                event(EventKind::Visible, true)
            }
            _ if has_any(&["ImplicitLod", "OpDPd", "OpFwidth", "OpImageQueryLod"]) => Nature::Across,
            // A bias is added to an implicit level.
            _ if has_any(&["Gather"])
                && instruction.operand(3).is_ok_and(|mask| mask & ImageOperands::BIAS.bits() != 0) =>
            {
                Nature::Across
            }
            _ if has_any(&["OpGroup", "OpSubgroup"]) && !has_any(&["INTEL", "Async", "Wait", "Pipe"]) => {
                event(EventKind::Other, false)
            }
            _ if has_any(&["OpRayQueryGet"]) => Nature::Reading,
            _ if has_any(&[
                "ExplicitLod",
                "Gather",
                "Fetch",
                "OpImageQuery",
                "OpImageSparseTexels",
                "OpConstant",
                "OpSpecConstant",
            ]) =>
            {
                Nature::Pure
            }
            _ if has_any(&["OpComposite", "OpConvert", "AccessChain", "Dot", "OpCooperativeMatrixLength"]) => {
                Nature::Pure
            }
            (
                Some(
                    Op::SampledImage
                    | Op::Image
                    | Op::ImageTexelPointer
                    | Op::Bitcast
                    | Op::FConvert
                    | Op::UConvert
                    | Op::SConvert,
                ),
                _,
            ) => Nature::Pure,
            _ => event(EventKind::Other, true),
        }
    }

    pub(super) fn opaque(&mut self, instruction: &Instruction) -> Result<Option<Value>> {
        let nature = self.nature(instruction);
        if let Nature::Event { kind, shares_memory } = nature {
            return self.event(instruction, kind, shares_memory);
        }
        let mut call = self.call_of(instruction)?;
        let is_through_memory = call.objects.iter().any(|&object| self.objects[object].role != Role::Input);
        if is_through_memory || nature == Nature::Reading && self.objects.iter().any(|it| it.may_alias) {
            return self.event(instruction, EventKind::Other, is_through_memory && nature != Nature::Reading);
        }
        if instruction.op == Some(Op::Load) && !self.domain.is_run() {
            let (symbol, address) = (
                self.domain.terms.symbol("a pointer is not valid"),
                call.operands.first().ok_or(Stop::Invalid)?.0.bits,
            );
            let is_invalid = self.domain.terms.apply(symbol, 1, &[address]);
            self.forbid(is_invalid, INVALID_POINTER);
        }
        let context = match nature {
            Nature::Reading => Some(Term::constant(self.record.events.len() as u64, ADDRESS)),
            Nature::Across if !self.domain.is_run() => Some(self.state.path),
            _ => None,
        };
        // The last round has the path of what follows the loop, but there the neighbours may be in other rounds.
        let round =
            self.open_loop.filter(|_| nature == Nature::Across).map(|index| Term::constant(index as u64, ADDRESS));
        call.operands.extend(context.into_iter().chain(round).map(|bits| (Scalar::exact(bits), HANDLE)));
        self.result_of(instruction, &call, nature == Nature::Across)
    }

    /// With `shares_memory`, others may look at what this invocation shares with them, and change it.
    pub(super) fn event(
        &mut self,
        instruction: &Instruction,
        kind: EventKind,
        shares_memory: bool,
    ) -> Result<Option<Value>> {
        let mut call = self.call_of(instruction)?;
        let is_run = self.domain.is_run();
        let shares_memory = shares_memory || self.objects.iter().any(|object| object.may_alias);
        let has_shared_outputs =
            !matches!(self.interface.model, Some(ExecutionModel::Vertex | ExecutionModel::Fragment));
        // A run must not show a difference that nobody can see, so there each event sees only what is meant for it.
        let emits = matches!(instruction.op, Some(Op::EmitVertex | Op::EmitStreamVertex));
        let is_seen = |index: usize, object: &Object| match object.role {
            // A run has its own picture of these.
            Role::Buffer | Role::Workgroup => shares_memory && !is_run,
            Role::Output => shares_memory && has_shared_outputs && (emits || !is_run) || call.objects.contains(&index),
            Role::Payload => shares_memory && (!is_run || call.objects.is_empty() || call.objects.contains(&index)),
            Role::Private => call.objects.contains(&index),
            Role::Input => object.may_alias && !is_run,
        };
        let seen = Vec::from_iter((0..self.objects.len()).filter(|&index| is_seen(index, &self.objects[index])));
        let (number, mut snapshot) = (Term::constant(self.record.events.len() as u64, ADDRESS), super::Snapshot::new());
        for index in seen {
            let object = self.objects[index];
            let array = self.domain.terms.apply(object.symbol, ARRAY, &[number, number]);
            let after = Rc::new(Contents { is_undefined: is_run && emits, ..Contents::of(array) });
            snapshot.extend(self.state.memory.insert(index, after).map(|before| (object.symbol, (object, before))));
        }
        let operands = std::mem::replace(&mut call.operands, vec![(Scalar::exact(number), HANDLE)]);
        // In a run, a subgroup operation on the same operands must not seem to give something else each time.
        if is_run && ["OpGroup", "OpSubgroup"].iter().any(|start| instruction.name().starts_with(start)) {
            call.operands.clone_from(&operands);
        }
        let (signature, condition, position) = (call.signature, self.state.path, instruction.position);
        let is_suppressed = self.record.is_demoted && kind == EventKind::Visible;
        self.record.events.extend((!is_suppressed).then_some(Event {
            signature,
            kind,
            condition,
            operands,
            snapshot,
            position,
        }));
        self.record.is_demoted |= is_run && instruction.op == Some(Op::DemoteToHelperInvocation);
        self.result_of(instruction, &call, false)
    }

    /// For an instruction whose effect a run does model. Only its kind, and how it synchronises, is left to compare.
    pub(super) fn note_event(&mut self, instruction: &Instruction, kind: EventKind) -> Result<()> {
        let is_constant = |id: &u32| self.module.constant(*id).is_some();
        let ordering =
            instruction.ids().skip(usize::from(instruction.result != 0 || instruction.op == Some(Op::AtomicStore)));
        let ordering = Vec::from_iter(ordering.take(2).filter(is_constant).map(|id| self.module.constant(id)));
        let literals =
            instruction.operands.iter().zip(&instruction.roles).filter(|(_, role)| **role == WordRole::Literal);
        let signature = self.domain.terms.symbol(&format!(
            "{} {ordering:?} {:?}",
            instruction.name(),
            Vec::from_iter(literals.map(|it| it.0))
        ));
        let (operands, snapshot) = Default::default();
        self.record.events.push(Event {
            signature,
            kind,
            condition: self.state.path,
            operands,
            snapshot,
            position: instruction.position,
        });
        Ok(())
    }

    fn call_of(&mut self, instruction: &Instruction) -> Result<Call> {
        let (module, mut operands, mut objects) = (self.module, Vec::new(), Vec::new());
        let mut signature = module.signature_with_layout(instruction.result_type);
        let mut annotations =
            Vec::from_iter(module.annotations(instruction.result).iter().filter(|it| !is_modelled(it)));
        annotations.retain(|annotation| annotation.known() != Some(Decoration::NonUniform));
        annotations.sort();
        for (&word, &role) in instruction.operands.iter().zip(&instruction.roles) {
            let of_type = if role == WordRole::Id { module.type_of(word)? } else { 0 };
            let part = match (role, of_type) {
                (WordRole::Id, 0) => module.signature(word).map_or_else(|| unmodelled(instruction.name()), Ok)?,
                (WordRole::Id, _) => match self.value(word)? {
                    Value::Data(scalars) => {
                        let scalars =
                            Vec::from_iter(scalars.iter().map(|&scalar| self.domain.given(self.state.path, scalar)));
                        operands.extend(scalars.into_iter().zip(module.leaves(of_type)?.iter().copied()));
                        let is_coordinate = matches!(instruction.op, Some(Op::ImageFetch | Op::ImageRead));
                        // A texel inside its image has coordinates that are the same with and without a sign.
                        match module.leaves(of_type)?.first() {
                            Some(Leaf { kind: Kind::Signed | Kind::Unsigned, width }) if is_coordinate => {
                                u64::from(*width) << 32 | module.size(of_type)?
                            }
                            _ => module.signature_with_layout(of_type),
                        }
                    }
                    Value::Pointer(pointer) => {
                        let writes = writes(instruction, operands.is_empty());
                        self.require_in_bounds(&pointer, writes == Some(true));
                        let is_read = writes == Some(false) && self.is_lenient;
                        match (self.is_read_only(&pointer), writes) {
                            (true, Some(true)) => self.forbid(Term::boolean(true), super::access::NOT_WRITABLE),
                            (true, None) => signature = hash::mix(signature, Decoration::NonWritable as u64),
                            _ => {}
                        }
                        let [object, address] = self.identity_of(&pointer)?.map(Scalar::exact);
                        // What is read out of bounds may be what is at any other address.
                        let undefined = if is_read { self.domain.terms.not(pointer.in_bounds) } else { FALSE };
                        operands.extend([(object, HANDLE), (Scalar { undefined, ..address }, HANDLE)]);
                        objects.push(pointer.object);
                        let scalars = pointer.place.moved_by(pointer.place.address.wrapping_neg()).scalars(module);
                        let layout =
                            scalars.map(|it| hash::of_words(it.iter().flat_map(|(at, leaf)| [*at, leaf.width.into()])));
                        layout.unwrap_or_else(|_| module.signature_with_layout(of_type))
                    }
                },
                _ => word.into(),
            };
            signature = hash::mix(signature, part);
        }
        let signature = self.domain.terms.symbol(&format!("{} {signature:x} {annotations:?}", instruction.name()));
        Ok(Call { signature, operands, objects })
    }

    fn result_of(&mut self, instruction: &Instruction, call: &Call, is_across: bool) -> Result<Option<Value>> {
        match self.module.shape(instruction.result_type) {
            _ if instruction.result_type == 0 => return Ok(None),
            Ok(Type::Void) => return Ok(None),
            Ok(Type::Pointer { .. }) => return unmodelled(instruction.name()),
            Err(Stop::Invalid) => return Err(Stop::Invalid),
            _ => {}
        }
        let scalars = Vec::from_iter(call.operands.iter().map(|operand| operand.0));
        let mut operands = Vec::from_iter(scalars.iter().map(|scalar| scalar.bits));
        if self.domain.is_run() {
            let reads_image = instruction.name().contains("Image");
            let given = match self.nature(instruction) {
                _ if !reads_image => hash::of_words(operands.iter().filter_map(|it| it.value())),
                // The same texel is made up anew after each event.
                Nature::Reading | Nature::Event { .. } => self.record.events.len() as u64,
                _ => 0,
            };
            self.record.made_up.insert((call.signature, given));
        }
        operands.push(Term::constant(0, ADDRESS));
        let (leaves, last) = (self.module.leaves(instruction.result_type)?, operands.len() - 1);
        let result = |(index, &leaf): (u64, &Leaf)| {
            operands[last] = Term::constant(index, ADDRESS);
            let bits = match is_across && !self.domain.is_run() {
                true => self.domain.terms.build(Operation::ApplyAcross(call.signature), leaf.width, &operands),
                false => self.domain.unknown(call.signature, &operands, leaf).bits,
            };
            self.domain.derived(bits, &scalars)
        };
        Ok(Some(Value::Data((0..).zip(leaves.iter()).map(result).collect())))
    }
}

/// Whether an instruction writes through a pointer among its operands, if that is known.
fn writes(instruction: &Instruction, is_first_operand: bool) -> Option<bool> {
    match instruction.op? {
        Op::Load | Op::AtomicLoad | Op::CooperativeMatrixLoadKHR => Some(false),
        Op::Store | Op::CopyMemory | Op::CooperativeMatrixStoreKHR => Some(is_first_operand),
        _ => instruction.is_atomic().then_some(true),
    }
}
