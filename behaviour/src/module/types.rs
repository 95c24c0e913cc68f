//! Types. A value of any type is a flat list of scalars, its leaves.

use super::{Id, Module, Result, Stop, unmodelled};
use crate::hash;
use spirv::{Op, StorageClass};
use std::rc::Rc;

/// A value with more leaves than this is never handled whole.
const MOST_LEAVES: u64 = 1 << 15;
const DEEPEST: u32 = 64;
const HANDLE_WIDTH: u8 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
    /// An image, a physical pointer or anything else that only unmodelled instructions look into.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Leaf {
    pub kind: Kind,
    pub width: u8,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Void,
    Scalar(Leaf),
    Vector {
        element: Id,
        count: u32,
    },
    Matrix {
        column: Id,
        count: u32,
    },
    /// A runtime array has no count.
    Array {
        element: Id,
        count: Option<u32>,
    },
    Struct(Vec<Id>),
    Pointer {
        pointee: Id,
    },
}

pub(super) struct Declared {
    shape: Type,
    size: u64,
    depth: u32,
    leaves: std::cell::OnceCell<Rc<[Leaf]>>,
}

impl Type {
    /// The type and number of the parts of a vector, matrix or array.
    pub fn elements(&self) -> Option<(Id, Option<u32>)> {
        match *self {
            Type::Vector { element, count } | Type::Matrix { column: element, count } => Some((element, Some(count))),
            Type::Array { element, count } => Some((element, count)),
            _ => None,
        }
    }
}

impl Module {
    /// A type that is not modelled is left out, with those that are built from it, so only its use fails.
    pub(super) fn declare_type(&mut self, position: usize) {
        let id = self.instructions[position].result;
        let Some(shape) = self.read_type(position) else { return };
        let parts = match &shape {
            Type::Struct(members) => members.iter().map(|&member| (member, 1)).collect(),
            other => Vec::from_iter(other.elements().map(|(element, count)| (element, count.unwrap_or(0)))),
        };
        let (mut size, mut depth) = (u64::from(matches!(shape, Type::Scalar(_))), 0);
        for (part, count) in parts {
            let Some(part) = self.types.get(&part).filter(|part| part.depth < DEEPEST) else { return };
            (size, depth) = (size.saturating_add(part.size.saturating_mul(count.into())), depth.max(part.depth + 1));
        }
        self.types.insert(id, Declared { shape, size, depth, leaves: Default::default() });
    }

    fn read_type(&mut self, position: usize) -> Option<Type> {
        let instruction = &self.instructions[position];
        let scalar = |kind, width: u32| Type::Scalar(Leaf { kind, width: width as u8 });
        let is_vector = |id: &Id| matches!(self.shape(*id), Ok(Type::Vector { .. }));
        Some(match (instruction.op, &instruction.operands[..]) {
            (Some(Op::TypeVoid), _) => Type::Void,
            (Some(Op::TypeBool), _) => scalar(Kind::Bool, 1),
            (Some(Op::TypeInt), &[width @ (8 | 16 | 32 | 64), sign]) => {
                scalar(if sign == 1 { Kind::Signed } else { Kind::Unsigned }, width)
            }
            (Some(Op::TypeFloat), &[width @ (16 | 32 | 64)]) => scalar(Kind::Float, width),
            (Some(Op::TypeFloat), &[width @ (8 | 16), _]) => scalar(Kind::Opaque, width),
            (Some(Op::TypeVector), &[element, count @ 1..=1024])
                if matches!(self.shape(element), Ok(Type::Scalar(_))) =>
            {
                Type::Vector { element, count }
            }
            (Some(Op::TypeMatrix), &[column, count @ 2..=4]) if is_vector(&column) => Type::Matrix { column, count },
            (Some(Op::TypeArray), &[element, length]) => {
                Type::Array { element, count: Some(self.constant(length).filter(|&count| count > 0)?) }
            }
            (Some(Op::TypeCooperativeMatrixKHR), &[element, ..])
                if let Some([rows, columns]) = self.cooperative_size(instruction.result) =>
            {
                Type::Array { element, count: Some(rows * columns) }
            }
            (Some(Op::TypeRuntimeArray), &[element]) => Type::Array { element, count: None },
            (Some(Op::TypeStruct), members) => {
                let members = members.to_vec();
                members.iter().for_each(|&member| self.declare_forward_pointer(member));
                Type::Struct(members)
            }
            (Some(Op::TypePointer), &[class, pointee]) => match StorageClass::from_u32(class) {
                Some(StorageClass::PhysicalStorageBuffer | StorageClass::Image) => scalar(Kind::Opaque, 64),
                _ => Type::Pointer { pointee },
            },
            (Some(Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeMatrix | Op::TypeUntypedPointerKHR), _) => {
                return None;
            }
            _ if instruction.result_type == 0 && instruction.name().starts_with("OpType") => {
                scalar(Kind::Opaque, HANDLE_WIDTH.into())
            }
            _ => return None,
        })
    }

    /// The rows and columns of a cooperative matrix that is modelled. Its leaves are all its elements, row by row.
    pub fn cooperative_size(&self, id: Id) -> Option<[u32; 2]> {
        let definition = self.definition(id).ok().filter(|it| it.op == Some(Op::TypeCooperativeMatrixKHR))?;
        let &[element, _, rows, columns, _] = &definition.operands[..] else { return None };
        let is_number =
            matches!(self.shape(element), Ok(Type::Scalar(leaf)) if !matches!(leaf.kind, Kind::Opaque | Kind::Bool));
        Some([self.constant(rows)?, self.constant(columns)?])
            .filter(|size| is_number && size.iter().all(|it| (1..=32).contains(it)))
    }

    fn declare_forward_pointer(&mut self, id: Id) {
        let physical = StorageClass::PhysicalStorageBuffer as u32;
        let is_pointer =
            self.definition(id).is_ok_and(|it| it.op == Some(Op::TypePointer) && it.operand(0) == Ok(physical));
        if is_pointer && !self.types.contains_key(&id) {
            self.declare_type(self.definitions[&id]);
        }
    }

    fn declared(&self, id: Id) -> Result<&Declared> {
        self.types.get(&id).ok_or_else(|| match self.definition(id) {
            Ok(definition) if matches!(definition.op, Some(Op::TypeArray | Op::TypeStruct)) => {
                Stop::Unmodelled("a type with a specialised length or an unmodelled part".to_owned())
            }
            Ok(definition) => Stop::Unmodelled(definition.name()),
            Err(stop) => stop,
        })
    }

    pub fn shape(&self, id: Id) -> Result<&Type> {
        Ok(&self.declared(id)?.shape)
    }

    /// The number of leaves.
    pub fn size(&self, id: Id) -> Result<u64> {
        Ok(self.declared(id)?.size)
    }

    pub fn pointee(&self, id: Id) -> Result<Id> {
        if let Type::Pointer { pointee } = self.shape(id)? { Ok(*pointee) } else { Err(Stop::Invalid) }
    }

    pub fn leaves(&self, id: Id) -> Result<Rc<[Leaf]>> {
        let declared = self.declared(id)?;
        if let Some(known) = declared.leaves.get() {
            return Ok(known.clone());
        } else if declared.size > MOST_LEAVES {
            return unmodelled(format!("a value of more than {MOST_LEAVES} scalars"));
        }
        let leaves = match (&declared.shape, declared.shape.elements()) {
            (Type::Scalar(leaf), _) => vec![*leaf],
            (Type::Struct(members), _) => {
                members.iter().map(|&it| self.leaves(it)).collect::<Result<Vec<_>>>()?.concat()
            }
            (_, Some((element, Some(count)))) => self.leaves(element)?.repeat(count as usize),
            (Type::Void, _) => Vec::new(),
            _ => return unmodelled("a pointer or a runtime array inside a value"),
        };
        Ok(declared.leaves.get_or_init(|| leaves.into()).clone())
    }

    /// The type of a composite's part, and the index of its first leaf.
    pub fn part(&self, composite: Id, index: u32) -> Result<(Id, u64)> {
        match (self.shape(composite)?, self.shape(composite)?.elements()) {
            (Type::Struct(members), _) if (index as usize) < members.len() => {
                let sizes: Result<Vec<u64>> =
                    members[..index as usize].iter().map(|&member| self.size(member)).collect();
                Ok((members[index as usize], sizes?.into_iter().fold(0, u64::saturating_add)))
            }
            (_, Some((element, Some(count)))) if index < count => {
                Ok((element, self.size(element)?.saturating_mul(index.into())))
            }
            _ => Err(Stop::Invalid),
        }
    }

    /// A hash of a type that also has the decorations of all that it points to, on which an unmodelled access depends.
    pub fn signature_with_layout(&self, id: Id) -> u64 {
        let is_pointer = self.definition(id).is_ok_and(|definition| definition.op == Some(Op::TypePointer));
        let mut signature = self.signature(id).unwrap_or(0);
        let (mut seen, mut stack) = (std::collections::BTreeSet::new(), Vec::from_iter(is_pointer.then_some(id)));
        while let Some(next) = stack.pop() {
            let mut annotations = self.annotations(next).to_vec();
            annotations.sort();
            signature =
                hash::mix(signature, hash::of_text(&format!("{annotations:?}")) ^ self.signature(next).unwrap_or(0));
            stack.extend(self.definition(next).into_iter().flat_map(|it| it.ids()).filter(|&part| seen.insert(part)));
        }
        signature
    }
}
