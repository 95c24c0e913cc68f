//! Which memory an instruction may use, and whether that of two instructions is the same, is distinct or may alias.

use super::effect_order::EffectOrder;
use super::effects::{self, Effect};
use crate::grammar::op;
use crate::model::rule::Aliasing;
use crate::model::{Both, Side};
use crate::module::{Id, Position};
use crate::render::{Pair, Site};
use rspirv::spirv::{Decoration, StorageClass};
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;

/// What uses more places than this may use any.
const MOST_REGIONS: usize = 64;
/// So may what is reached through more calls.
const CALL_DEPTH: usize = 16;

/// A part of memory. The IDs are the new side's wherever it has them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Region {
    Variable {
        id: (Side, Id),
        class: u32,
        sharing: Sharing,
    },
    /// What a pointer parameter points to, which is none of its own function's variables.
    Parameter {
        id: (Side, Id),
        class: u32,
    },
    /// What a computed pointer points to.
    Class(u32),
    /// All that is not an invocation's own, as a barrier, an image access or an emitted vertex uses it.
    Shared,
    Anything,
}

/// What lets a variable overlap another.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Sharing {
    set: Option<u32>,
    binding: Option<u32>,
    is_aliased: bool,
}

#[derive(Clone, Default)]
pub(super) struct Footprint(BTreeSet<Region>);

pub(super) struct Memory<'a> {
    pair: &'a Pair<'a>,
    sharing: Both<OnceCell<FxHashMap<Id, Sharing>>>,
    /// What each function uses besides its own variables and its parameters.
    of_functions: RefCell<FxHashMap<(Side, u32), Footprint>>,
}

impl<'a> Memory<'a> {
    pub fn new(pair: &'a Pair<'a>) -> Memory<'a> {
        Memory { pair, sharing: Both::default(), of_functions: RefCell::default() }
    }

    /// A call has its callee's, with all that its arguments point to.
    pub fn footprint(&self, order: &EffectOrder, site: Site) -> Footprint {
        self.footprint_at_depth(order, site, 0)
    }

    fn footprint_at_depth(&self, order: &EffectOrder, site: Site, depth: usize) -> Footprint {
        let (program, mut footprint) = (self.pair[site.side].program, Footprint::default());
        let (opcode, effect) = (program.opcode(site.position), order[site].effect);
        if effect == Effect::None || effect == Effect::Control && !effects::ends_invocation(opcode) {
            return footprint;
        }
        footprint.extend(program.uses(site.position).filter_map(|id| self.region(site.side, id)));
        match opcode {
            op::LOAD | op::STORE if footprint.0.is_empty() => footprint.extend([Region::Anything]),
            op::LOAD | op::STORE => {}
            op::FUNCTION_CALL => footprint.extend(self.of_callee(order, site, depth).0),
            _ if effect == Effect::Read && !footprint.0.is_empty() => {}
            _ => footprint.extend([Region::Shared]),
        }
        footprint
    }

    fn of_callee(&self, order: &EffectOrder, call: Site, depth: usize) -> Footprint {
        let (side, program, anything) = (call.side, self.pair[call.side].program, Footprint([Region::Anything].into()));
        let callee =
            program.id_operand(call.position, 1).and_then(|id| program.setting(program.definition(id)?).function);
        let Some(index) =
            callee.filter(|&index| depth < CALL_DEPTH && !program.functions[index as usize].blocks.is_empty())
        else {
            return anything;
        };
        if let Some(known) = self.of_functions.borrow().get(&(side, index)) {
            return known.clone();
        }
        // This is what a function that calls itself finds.
        self.of_functions.borrow_mut().insert((side, index), anything);
        let is_own = |region: &Region| match *region {
            Region::Variable { class, .. } => class == StorageClass::Function as u32,
            Region::Parameter { .. } => true,
            _ => false,
        };
        let mut footprint = Footprint::default();
        for position in program.functions[index as usize].range.clone() {
            let used = self.footprint_at_depth(order, Site { side, position }, depth + 1);
            footprint.extend(used.0.into_iter().filter(|region| !is_own(region)));
        }
        self.of_functions.borrow_mut().insert((side, index), footprint.clone());
        footprint
    }

    /// `None` unless the value is a pointer.
    fn region(&self, side: Side, pointer: Id) -> Option<Region> {
        let program = self.pair[side].program;
        let (class, base) = (storage_class(program, pointer)?, effects::base_of(program, pointer));
        let id = match self.pair.script.map.counterpart(side, base) {
            Some(new) if side == Side::Old => (Side::New, new),
            _ => (side, base),
        };
        Some(match program.defining_opcode(base) {
            Some(opcode) if op::is_variable(opcode) => {
                let all = self.sharing[side].get_or_init(|| find_sharing(program));
                Region::Variable { id, class, sharing: all.get(&base).copied().unwrap_or_default() }
            }
            Some(op::FUNCTION_PARAMETER) => Region::Parameter { id, class },
            _ => Region::Class(class),
        })
    }
}

pub(super) fn storage_class(program: &crate::program::Program, pointer: Id) -> Option<u32> {
    let definition = program.definition(pointer).filter(|&position| program.has_type(position))?;
    let of_type: Position = program.definition(program.id_operand(definition, 0)?)?;
    let is_untyped = program.opcode(of_type) == rspirv::spirv::Op::TypeUntypedPointerKHR as u32;
    program.word_operand(of_type, 0).filter(|_| is_untyped || program.opcode(of_type) == op::TYPE_POINTER)
}

fn find_sharing(program: &crate::program::Program) -> FxHashMap<Id, Sharing> {
    let mut all: FxHashMap<Id, Sharing> = FxHashMap::default();
    for &position in program.globals.iter().filter(|&&position| program.opcode(position) == op::DECORATE) {
        let Some(target) = program.id_operand(position, 0) else { continue };
        let value = program.word_operand(position, 2);
        match program.word_operand(position, 1).and_then(Decoration::from_u32) {
            Some(Decoration::DescriptorSet) => all.entry(target).or_default().set = value,
            Some(Decoration::Binding) => all.entry(target).or_default().binding = value,
            Some(Decoration::Aliased) => all.entry(target).or_default().is_aliased = true,
            _ => {}
        }
    }
    all
}

impl Footprint {
    fn extend(&mut self, regions: impl IntoIterator<Item = Region>) {
        self.0.extend(regions);
        if self.0.len() > MOST_REGIONS {
            self.0 = [Region::Anything].into();
        }
    }

    pub fn add(&mut self, other: Footprint) {
        self.extend(other.0);
    }

    pub fn aliasing(&self, other: &Footprint) -> Aliasing {
        let pairs = self.0.iter().flat_map(|&own| other.0.iter().map(move |&other| own.aliasing(other)));
        pairs.max().unwrap_or(Aliasing::Distinct)
    }
}

impl Region {
    fn class(self) -> Option<u32> {
        match self {
            Region::Variable { class, .. } | Region::Parameter { class, .. } | Region::Class(class) => Some(class),
            Region::Shared | Region::Anything => None,
        }
    }

    fn aliasing(self, other: Region) -> Aliasing {
        use Region::{Anything, Parameter, Shared, Variable};
        let is_own = |class: u32| [StorageClass::Function as u32, StorageClass::Private as u32].contains(&class);
        let classes_overlap = self.class().zip(other.class()).is_some_and(|(a, b)| classes_overlap(a, b));
        let may_alias = match (self.min(other), self.max(other)) {
            (Variable { id: a, .. }, Variable { id: b, .. }) | (Parameter { id: a, .. }, Parameter { id: b, .. })
                if a == b =>
            {
                return Aliasing::SameVariable;
            }
            (Variable { sharing: a, .. }, Variable { sharing: b, .. }) => {
                let share_binding = a.binding.is_some() && (a.set, a.binding) == (b.set, b.binding);
                classes_overlap && (share_binding || a.is_aliased || b.is_aliased)
            }
            (Variable { class, .. }, Parameter { .. }) if class == StorageClass::Function as u32 => false,
            (_, Anything) => true,
            (region, Shared) => !region.class().is_some_and(is_own),
            _ => classes_overlap,
        };
        if may_alias { Aliasing::MayAlias } else { Aliasing::Distinct }
    }
}

/// One buffer can be reached through each of several classes.
fn classes_overlap(a: u32, b: u32) -> bool {
    use StorageClass::{CrossWorkgroup, Generic, Image, PhysicalStorageBuffer, StorageBuffer, Uniform};
    let is_buffer = |class| {
        matches!(
            StorageClass::from_u32(class),
            Some(Uniform | StorageBuffer | PhysicalStorageBuffer | CrossWorkgroup | Image)
        )
    };
    a == b || is_buffer(a) && is_buffer(b) || [a, b].contains(&(Generic as u32))
}
