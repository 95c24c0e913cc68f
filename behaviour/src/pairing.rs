//! The two modules of a change, with which of their IDs are counterparts and which instructions are edited.
//!
//! The pairing only says which unknowns to share between the sides. A wrong one loses a proof, and gives no false one.

use crate::module::{Id, Module, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Decoration;
use spirv_review_engine::{Binary, Grammar, Options, compare};

pub use spirv_review_engine::Side;

pub const SIDES: [Side; 2] = [Side::Old, Side::New];

pub struct Pairing {
    modules: [Module; 2],
    partners: [FxHashMap<Id, Id>; 2],
    edited: [FxHashSet<u32>; 2],
    /// The width in which buffers are held: that of the narrowest scalar that may be in one.
    pub granule: u8,
}

impl Pairing {
    pub fn new(binaries: [&Binary; 2], grammar: &Grammar) -> Result<Pairing> {
        let modules = [Module::read(binaries[0])?, Module::read(binaries[1])?];
        let [old, new] = binaries.map(|binary| Vec::from_iter(binary.words.iter().flat_map(|word| word.to_le_bytes())));
        let mut options = Options::default();
        (options.grammar, options.lines, options.id_map) = (grammar, false, true);
        let diff = compare(Some(&old), Some(&new), &options);
        let (pairs, edited): (Vec<(Id, Id)>, _) = match diff.modules.first() {
            Some(module) => {
                let pairs =
                    module.id_map.iter().flatten().filter_map(|(old, new)| old.parse().ok().zip(new.parse().ok()));
                (pairs.collect(), [&module.removed, &module.added].map(|positions| positions.iter().copied().collect()))
            }
            None if old == new => {
                (modules[0].instructions.iter().map(|it| (it.result, it.result)).collect(), Default::default())
            }
            None => (Vec::new(), modules.each_ref().map(|module| (0..module.instructions.len() as u32).collect())),
        };
        let partners = [pairs.iter().copied().collect(), pairs.iter().map(|&(old, new)| (new, old)).collect()];
        let granule = modules.iter().map(narrowest_member).min().unwrap_or(32);
        Ok(Pairing { modules, partners, edited, granule })
    }

    pub fn module(&self, side: Side) -> &Module {
        &self.modules[side as usize]
    }

    pub fn partner(&self, side: Side, id: Id) -> Option<Id> {
        self.partners[side as usize].get(&id).copied()
    }

    /// A number that an ID shares with its counterpart and with nothing else.
    pub fn identity(&self, side: Side, id: Id) -> u64 {
        match side {
            Side::New => id.into(),
            Side::Old => self.partner(side, id).map_or(1 << 32 | u64::from(id), u64::from),
        }
    }

    pub fn is_edited(&self, side: Side, position: u32) -> bool {
        self.edited[side as usize].contains(&position)
    }
}

fn narrowest_member(module: &Module) -> u8 {
    let structs = module
        .all(spirv::Op::TypeStruct)
        .filter(|it| module.decoration(it.result, Some(0), Decoration::Offset).is_some());
    let width = |mut member: Id| {
        while let Some((element, _)) = module.shape(member).ok()?.elements() {
            member = element;
        }
        if let crate::module::Type::Scalar(leaf) = module.shape(member).ok()? { Some(leaf.width) } else { None }
    };
    structs.flat_map(|it| it.ids()).filter_map(width).filter(|&width| width >= 8).fold(32, u8::min)
}
