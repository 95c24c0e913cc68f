//! Where the parts of a variable are. An address has an offset in its low half, and in its high half the index of a
//! descriptor or a vertex.

use crate::module::{Id, Leaf, Module, Result, Stop, Type, unmodelled};
use spirv::Decoration;

pub const OUTER_STRIDE: u64 = 1 << 32;
/// Built-ins come after all locations, each with room for an array.
const FIRST_BUILT_IN: u64 = 1 << 20;
const BUILT_IN_STRIDE: u64 = 1 << 14;
const COMPONENTS: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// An offset counts scalars.
    Logical,
    /// An offset counts bytes, as the decorations say.
    Explicit,
    /// An offset counts the components of locations.
    Locations,
}

/// A part of a variable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region {
    pub of_type: Id,
    pub address: u64,
    pub layout: Layout,
    /// Whether it is an array of descriptors or of vertices.
    pub is_outer: bool,
    matrix_stride: Option<u64>,
    is_row_major: bool,
    /// Whether it is a column of a row-major matrix.
    is_strided: bool,
}

/// The address of a variable or member that has a built-in or a location.
pub fn address_in_stage(module: &Module, id: Id, member: Option<u32>) -> Option<u64> {
    let find = |decoration| module.decoration(id, member, decoration);
    let location = || Some(find(Decoration::Location)? * COMPONENTS + find(Decoration::Component).unwrap_or(0));
    find(Decoration::BuiltIn).map(address_of_built_in).or_else(location).filter(|&address| address < OUTER_STRIDE)
}

pub fn address_of_built_in(built_in: u64) -> u64 {
    FIRST_BUILT_IN + built_in * BUILT_IN_STRIDE
}

pub fn is_built_in(address: u64) -> bool {
    address % OUTER_STRIDE >= FIRST_BUILT_IN
}

impl Region {
    pub fn new(of_type: Id, layout: Layout) -> Region {
        Region {
            of_type,
            address: 0,
            layout,
            is_outer: false,
            matrix_stride: None,
            is_row_major: false,
            is_strided: false,
        }
    }

    pub fn moved_by(self, distance: u64) -> Region {
        Region { address: self.address.wrapping_add(distance), ..self }
    }

    pub fn member(self, module: &Module, index: u32) -> Result<Region> {
        let (of_type, leaves_before) = module.part(self.of_type, index)?;
        let find = |decoration| module.decoration(self.of_type, Some(index), decoration);
        let start = Region { address: self.address, ..Region::new(of_type, self.layout) };
        Ok(match self.layout {
            Layout::Logical => start.moved_by(leaves_before),
            Layout::Explicit => {
                let Some(offset) = find(Decoration::Offset) else { return unmodelled("a block without offsets") };
                let is_row_major = find(Decoration::RowMajor).is_some();
                Region { matrix_stride: find(Decoration::MatrixStride), is_row_major, ..start.moved_by(offset) }
            }
            Layout::Locations => match address_in_stage(module, self.of_type, Some(index)) {
                Some(address) => Region { address: self.address / OUTER_STRIDE * OUTER_STRIDE + address, ..start },
                None if index == 0 => start,
                None => {
                    let before = self.member(module, index - 1)?;
                    let address = before.address / COMPONENTS * COMPONENTS;
                    Region { address, ..start }.moved_by(locations(module, before.of_type)?.saturating_mul(COMPONENTS))
                }
            },
        })
    }

    /// The first element of a vector, matrix or array, the distance to the next, and their number.
    pub fn elements(self, module: &Module) -> Result<(Region, u64, Option<u32>)> {
        let shape = module.shape(self.of_type)?;
        let Some((of_type, count)) = shape.elements() else { return unmodelled("a part of an opaque type") };
        let scalar_bytes = || Ok(u64::from(module.leaves(of_type)?.first().ok_or(Stop::Invalid)?.width / 8));
        let stride = match (self.layout, shape) {
            _ if self.is_outer => Some(OUTER_STRIDE),
            (Layout::Logical, _) => Some(module.size(of_type)?),
            (Layout::Locations, _) if is_built_in(self.address) => Some(module.size(of_type)?),
            (Layout::Locations, Type::Vector { .. }) => Some(scalar_bytes()?.div_ceil(4)),
            (Layout::Locations, _) => Some(locations(module, of_type)?.saturating_mul(COMPONENTS)),
            (Layout::Explicit, Type::Array { .. }) => module.decoration(self.of_type, None, Decoration::ArrayStride),
            (Layout::Explicit, Type::Matrix { .. }) if !self.is_row_major => self.matrix_stride,
            (Layout::Explicit, _) if self.is_strided => self.matrix_stride,
            (Layout::Explicit, _) => Some(scalar_bytes()?),
        };
        let fits = |stride: &u64| self.is_outer || stride.saturating_mul(count.unwrap_or(1).into()) < OUTER_STRIDE;
        let Some(stride) = stride.filter(fits) else { return unmodelled("an array without a stride, or of 4 GiB") };
        let is_strided = self.is_row_major && matches!(shape, Type::Matrix { .. });
        Ok((Region { of_type, is_outer: false, is_strided, ..self }, stride, count))
    }

    /// Each scalar with its address, in the order of a value's leaves.
    pub fn scalars(self, module: &Module) -> Result<Vec<(u64, Leaf)>> {
        let leaves = module.leaves(self.of_type)?;
        if self.layout == Layout::Logical && !self.is_outer {
            return Ok((0..)
                .zip(leaves.iter())
                .map(|(index, &leaf)| (self.address.wrapping_add(index), leaf))
                .collect());
        }
        let (mut found, mut stack) = (Vec::with_capacity(leaves.len()), vec![self]);
        while let Some(place) = stack.pop() {
            match module.shape(place.of_type)? {
                Type::Scalar(leaf) => found.push((place.address, *leaf)),
                _ if module.size(place.of_type)? == 0 => {}
                _ => stack.extend(place.parts(module, 0)?.into_iter().rev()),
            }
        }
        Ok(found)
    }

    /// The members or elements. A runtime array has `runtime_length` of them.
    pub fn parts(self, module: &Module, runtime_length: u32) -> Result<Vec<Region>> {
        if let Type::Struct(members) = module.shape(self.of_type)? {
            return (0..members.len() as u32).map(|index| self.member(module, index)).collect();
        }
        let (first, stride, count) = self.elements(module)?;
        Ok((0..count.unwrap_or(runtime_length))
            .map(|index| first.moved_by(stride.wrapping_mul(index.into())))
            .collect())
    }

    /// The offset after its last byte, in an explicit layout.
    pub fn end(self, module: &Module, runtime_length: u32) -> Result<u64> {
        match module.shape(self.of_type)? {
            Type::Scalar(leaf) => Ok(self.address % OUTER_STRIDE + u64::from(leaf.width / 8)),
            Type::Struct(_) => {
                let last = self.parts(module, 0)?.into_iter().max_by_key(|member| member.address);
                last.map_or(Ok(self.address % OUTER_STRIDE), |member| member.end(module, runtime_length))
            }
            _ => {
                let (first, stride, count) = self.elements(module)?;
                let last = first.moved_by(stride.wrapping_mul(u64::from(count.unwrap_or(runtime_length).max(1) - 1)));
                last.end(module, runtime_length)
            }
        }
    }

    /// How the shader would name the scalar at an address, after this place's own name, as in `.lights[2].x`.
    pub fn path_to(self, module: &Module, address: u64) -> Option<(String, Leaf)> {
        let (step, part) = match module.shape(self.of_type).ok()? {
            Type::Scalar(leaf) => return (self.address == address).then(|| (String::new(), *leaf)),
            Type::Struct(_) => {
                let members = (0..).zip(self.parts(module, 0).ok()?);
                let before = members.filter(|(_, member)| member.address <= address);
                let (index, member) = before.max_by_key(|(_, member)| member.address)?;
                let name = module.name(self.of_type, Some(index)).map_or_else(|| index.to_string(), str::to_owned);
                (format!(".{name}"), member)
            }
            Type::Matrix { .. } => {
                let mut columns = self.parts(module, 0).ok()?.into_iter().enumerate();
                let (index, column) = columns.find(|(_, column)| column.path_to(module, address).is_some())?;
                (format!("[{index}]"), column)
            }
            shape => {
                let (first, stride, count) = self.elements(module).ok()?;
                let index = address.checked_sub(self.address)?.checked_div(stride)?;
                count.is_none_or(|count| index < count.into()).then_some(())?;
                let letter = "xyzw".chars().nth(index as usize).filter(|_| matches!(shape, Type::Vector { .. }));
                (letter.map_or(format!("[{index}]"), |letter| format!(".{letter}")), first.moved_by(index * stride))
            }
        };
        part.path_to(module, address).map(|(rest, leaf)| (step + &rest, leaf))
    }
}

fn locations(module: &Module, id: Id) -> Result<u64> {
    Ok(match module.shape(id)? {
        Type::Struct(members) => {
            members.iter().try_fold(0, |sum: u64, &member| Ok(sum.saturating_add(locations(module, member)?)))?
        }
        Type::Matrix { column: element, count } | Type::Array { element, count: Some(count) } => {
            locations(module, *element)?.saturating_mul((*count).into())
        }
        _ => module.leaves(id)?.iter().map(|leaf| u64::from(leaf.width.div_ceil(32))).sum::<u64>().div_ceil(COMPONENTS),
    })
}
