//! What a function can reach outside itself. Variables pair with the other side's by binding, location or built-in, and
//! by the ID map only where they have none of their own.

pub mod blockers;
pub mod layout;
mod non_private;
mod sizes;
mod stage;

pub use sizes::{RUNTIME_LENGTH, buffer_sizes};

use crate::module::{EntryPoint, Id, Instruction, Module, Result, Stop, Type, unmodelled};
use crate::pairing::{Pairing, Side};
use crate::terms::{Symbol, Terms};
use layout::{Layout, OUTER_STRIDE, Region, address_in_stage};
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use std::collections::{BTreeMap, BTreeSet};

/// What an object is to the world outside an invocation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Nobody else sees it, and it starts undefined.
    Private,
    /// It is given, and never written.
    Input,
    Output,
    Buffer,
    Workgroup,
    /// It goes to and from other shaders, as a ray's does.
    Payload,
}

/// A stretch of memory that has one name on both sides.
#[derive(Clone, Copy, Debug)]
pub struct Object {
    pub symbol: Symbol,
    pub role: Role,
    /// Whether its addresses are those of bytes.
    pub has_bytes: bool,
    /// Its descriptor set and binding.
    pub slot: Option<(u32, u32)>,
    /// Whether other invocations may touch it while this one runs.
    pub is_shared: bool,
    /// Whether it may overlap another object.
    pub may_alias: bool,
}

#[derive(Clone, Copy)]
pub struct Variable {
    pub object: usize,
    pub place: Region,
}

pub struct Interface {
    pub function: Id,
    pub model: Option<ExecutionModel>,
    /// The variables that its entry point lists, whether or not its code names them.
    pub listed: Vec<Id>,
    pub objects: Vec<Object>,
    pub variables: BTreeMap<Id, Variable>,
    /// `None` outside compute shaders, and where it can be specialised.
    pub workgroup_size: Option<[u32; 3]>,
}

/// A function to compare, and its entry point if it has one.
#[derive(Clone, Copy)]
pub struct Root<'a> {
    pub function: Id,
    pub entry_point: Option<&'a EntryPoint>,
}

/// Where a variable's own decorations put it.
struct Claim {
    /// `None` if they do not.
    name: Option<String>,
    role: Role,
    place: Region,
    slot: Option<(u32, u32)>,
}

impl Interface {
    pub fn of_both(pairing: &Pairing, roots: [Root; 2], terms: &mut Terms) -> Result<[Interface; 2]> {
        let claims = [claims(pairing.module(Side::Old), roots[0])?, claims(pairing.module(Side::New), roots[1])?];
        let contested = [Side::Old, Side::New].map(|side| contested(pairing.module(side), &claims[side as usize]));
        Ok([Side::Old, Side::New].map(|side| {
            let (module, root) = (pairing.module(side), roots[side as usize]);
            let model = root.entry_point.and_then(|entry| ExecutionModel::from_u32(entry.model));
            let workgroup_size =
                workgroup_size(module, root.function).filter(|_| model == Some(ExecutionModel::GLCompute));
            let mut interface = Interface {
                function: root.function,
                model,
                listed: root.entry_point.map_or(Vec::new(), |entry| entry.listed.clone()),
                objects: Vec::new(),
                variables: BTreeMap::new(),
                workgroup_size,
            };
            let mut indices: BTreeMap<Symbol, usize> = BTreeMap::new();
            for (&id, claim) in &claims[side as usize] {
                let partner = pairing.partner(side, id);
                let is_contested = contested[side as usize].contains(&id)
                    || partner.is_some_and(|partner| contested[side.other() as usize].contains(&partner));
                let was_unplaced =
                    side == Side::New && partner.and_then(|it| claims[0].get(&it)).is_some_and(|it| it.name.is_none());
                let identity = format!("{:?} variable {}", claim.role, pairing.identity(side, id));
                let (name, place) = match &claim.name {
                    Some(name) if !is_contested && !was_unplaced => (name.clone(), claim.place),
                    _ if claim.place.layout == Layout::Locations => {
                        (identity, Region::new(claim.place.of_type, Layout::Logical))
                    }
                    _ => (identity, claim.place),
                };
                let symbol = terms.symbol(&name);
                let object = *indices.entry(symbol).or_insert_with(|| {
                    let is_aliased = module.has(id, Decoration::Aliased) || is_contested;
                    let (role, has_bytes) = (claim.role, place.layout == Layout::Explicit);
                    let may_alias = is_aliased && (has_bytes || role == Role::Workgroup);
                    let is_shared = match role {
                        Role::Output => matches!(
                            model,
                            Some(
                                ExecutionModel::TessellationControl
                                    | ExecutionModel::TaskNV
                                    | ExecutionModel::MeshNV
                                    | ExecutionModel::MeshEXT
                            )
                        ),
                        Role::Payload => matches!(model, Some(ExecutionModel::TaskNV | ExecutionModel::TaskEXT)),
                        Role::Workgroup => workgroup_size != Some([1; 3]),
                        _ => role == Role::Buffer,
                    };
                    interface.objects.push(Object { symbol, role, has_bytes, slot: claim.slot, is_shared, may_alias });
                    interface.objects.len() - 1
                });
                interface.variables.insert(id, Variable { object, place });
            }
            interface
        }))
    }

    pub fn object_named(&self, symbol: Symbol) -> Option<&Object> {
        self.objects.iter().find(|object| object.symbol == symbol)
    }

    /// The variables that are parts of an object.
    pub fn variables_in(&self, symbol: Symbol) -> impl Iterator<Item = (Id, Region)> {
        let inside = self.variables.iter().filter(move |(_, variable)| self.objects[variable.object].symbol == symbol);
        inside.map(|(&id, variable)| (id, variable.place))
    }
}

fn claims(module: &Module, root: Root) -> Result<BTreeMap<Id, Claim>> {
    let model = root.entry_point.and_then(|entry| ExecutionModel::from_u32(entry.model));
    let mut used = module.reach(root.function);
    // An output's initial value is written even if no code names it.
    let is_initialised =
        |it: &&Instruction| matches!(it.operands[..], [class, _] if class == StorageClass::Output as u32);
    used.extend(
        module
            .definitions_of(root.entry_point.map_or(&[], |entry| &entry.listed))
            .filter(is_initialised)
            .map(|it| it.result),
    );
    let is_variable = |id: &Id| module.definition(*id).is_ok_and(|it| it.op == Some(Op::Variable));
    used.into_iter().filter(is_variable).map(|id| Ok((id, claim(module, id, model)?))).collect()
}

fn claim(module: &Module, id: Id, model: Option<ExecutionModel>) -> Result<Claim> {
    use StorageClass::*;
    let definition = module.definition(id)?;
    let class = StorageClass::from_u32(definition.operand(0)?).ok_or(Stop::Invalid)?;
    let of_type = module.pointee(definition.result_type)?;
    let element = if let Type::Array { element, .. } = module.shape(of_type)? { Some(*element) } else { None };
    let find = |decoration| module.decoration(id, None, decoration).map(|number| number as u32);
    let binding = find(Decoration::Binding).filter(|_| !matches!(class, PushConstant | ShaderRecordBufferKHR));
    let slot = binding.map(|binding| (find(Decoration::DescriptorSet).unwrap_or(0), binding));
    let bound = slot.map(|(set, binding)| format!("set {set} binding {binding}"));
    let located = find(Decoration::Location).map(|location| format!("{class:?} {location}"));
    let (name, role, layout) = match class {
        Input | Output => return Ok(claim_in_stage(module, id, class, of_type, model)),
        Uniform if !module.has(element.unwrap_or(of_type), Decoration::BufferBlock) => {
            (bound, Role::Input, Layout::Explicit)
        }
        Uniform | StorageBuffer => (bound, Role::Buffer, Layout::Explicit),
        PushConstant | ShaderRecordBufferKHR => (Some(format!("{class:?}")), Role::Input, Layout::Explicit),
        UniformConstant => (bound.or(located), Role::Input, Layout::Logical),
        Private => (None, Role::Private, Layout::Logical),
        Workgroup if module.has(of_type, Decoration::Block) => {
            return unmodelled("workgroup memory with an explicit layout");
        }
        Workgroup => (None, Role::Workgroup, Layout::Logical),
        RayPayloadKHR | CallableDataKHR => (None, Role::Payload, Layout::Logical),
        IncomingRayPayloadKHR | IncomingCallableDataKHR | HitAttributeKHR | TaskPayloadWorkgroupEXT => {
            (Some(format!("{class:?}")), Role::Payload, Layout::Logical)
        }
        _ => (bound.or(located), Role::Payload, Layout::Logical),
    };
    let mut place = Region::new(of_type, layout);
    place.is_outer = layout == Layout::Explicit && element.is_some();
    Ok(Claim { name, role, place, slot })
}

fn claim_in_stage(module: &Module, id: Id, class: StorageClass, of_type: Id, model: Option<ExecutionModel>) -> Claim {
    use ExecutionModel::*;
    let element = if let Ok(Type::Array { element, .. }) = module.shape(of_type) { Some(*element) } else { None };
    let inner = element.unwrap_or(of_type);
    let is_patch = module.has(id, Decoration::Patch) || module.decoration(inner, Some(0), Decoration::Patch).is_some();
    let has_vertices = matches!(
        (model, class),
        (Some(TessellationControl), _)
            | (Some(TessellationEvaluation | Geometry), StorageClass::Input)
            | (Some(MeshNV | MeshEXT), StorageClass::Output)
    );
    let by_members = address_in_stage(module, inner, Some(0)).is_some();
    let is_per_vertex = has_vertices && !is_patch || module.has(id, Decoration::PerVertexKHR) || by_members;
    let address = address_in_stage(module, id, None).or(by_members.then_some(0));
    let mut place = Region::new(of_type, Layout::Locations).moved_by(address.unwrap_or(0));
    place.is_outer = element.is_some() && is_per_vertex;
    let index = module.decoration(id, None, Decoration::Index).filter(|&index| index > 0);
    let name = format!("{class:?}{}", index.map_or(String::new(), |index| format!(" index {index}")));
    let role = if class == StorageClass::Input { Role::Input } else { Role::Output };
    Claim { name: address.map(|_| name), role, place, slot: None }
}

/// The variables that claim what another does too. Taken as one object, a write to one would hide a write to the other.
fn contested(module: &Module, claims: &BTreeMap<Id, Claim>) -> BTreeSet<Id> {
    let (mut owners, mut contested) = (BTreeMap::<(&str, u64), Id>::new(), BTreeSet::new());
    for (&id, claim) in claims {
        let Some(name) = &claim.name else { continue };
        let addresses = match claim.place.scalars(module) {
            _ if claim.place.layout != Layout::Locations => vec![0],
            Ok(scalars) => scalars.into_iter().map(|(address, _)| address).filter(|&it| it < OUTER_STRIDE).collect(),
            Err(_) => vec![claim.place.address],
        };
        for address in addresses {
            contested.extend(owners.insert((name, address), id).into_iter().flat_map(|other| [id, other]));
        }
    }
    contested
}

/// The constant that stands for the size of every workgroup in the module.
pub fn workgroup_size_constant(module: &Module) -> Option<Id> {
    let is_size = |id: &Id| module.decoration(*id, None, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u64);
    module.all(Op::Decorate).filter_map(|instruction| instruction.operand(0).ok()).find(is_size)
}

fn workgroup_size(module: &Module, function: Id) -> Option<[u32; 3]> {
    let constants = |ids: &[Id]| ids.iter().map(|&id| module.constant(id)).collect::<Option<Vec<u32>>>();
    let mode = |op, mode: ExecutionMode| module.all(op).find(|it| it.operands.starts_with(&[function, mode as u32]));
    let sizes = match (workgroup_size_constant(module), mode(Op::ExecutionModeId, ExecutionMode::LocalSizeId)) {
        (Some(constant), _) => constants(&module.definition(constant).ok()?.operands)?,
        (_, Some(mode)) => constants(mode.operands_from(2))?,
        _ => mode(Op::ExecutionMode, ExecutionMode::LocalSize)?.operands_from(2).to_vec(),
    };
    sizes.try_into().ok().filter(|sizes: &[u32; 3]| sizes.iter().all(|size| (1..=1 << 16).contains(size)))
}
