//! Puts addresses and values into the shader's own words.

use crate::interface::Interface;
use crate::interface::layout::{Layout, OUTER_STRIDE};
use crate::module::{Id, Kind, Leaf, Module};
use crate::pairing::{Pairing, Side};
use crate::terms::float::decode;
use crate::terms::{Symbol, Term, Terms, signed};
use spirv::{BuiltIn, Decoration};

pub struct Namer<'a> {
    pub pairing: &'a Pairing,
    pub interfaces: &'a [Interface; 2],
}

impl Namer<'_> {
    pub fn line(&self, side: Side, position: u32) -> u32 {
        self.pairing.module(side).instructions[position as usize].line
    }

    /// The name and type of what is at an address. `leaf` is what it was read or written as.
    pub fn scalar(&self, terms: &Terms, symbol: Symbol, address: u64, leaf: Leaf) -> (String, Leaf) {
        let object = terms.name(symbol);
        let on_side = |side: Side| {
            let module = self.pairing.module(side);
            self.interfaces[side as usize].variables_in(symbol).find_map(|(id, place)| {
                let (path, leaf) = place.path_to(module, address)?;
                let is_member = path.starts_with('.') && path[1..].starts_with(|it: char| !it.is_ascii_digit());
                let has_members = matches!(module.shape(place.of_type), Ok(crate::module::Type::Struct(_)));
                Some(match variable_name(module, id, place.layout) {
                    Some(name) => (name + &path, leaf),
                    // The members of a block without a name are global.
                    None if is_member && has_members => (path[1..].to_owned(), leaf),
                    None => (format!("({object}){path}"), leaf),
                })
            })
        };
        let of_specialisation = || {
            let (number, module) = (object.strip_prefix("SpecId ")?.parse().ok()?, self.pairing.module(Side::Old));
            let constant = module
                .instructions
                .iter()
                .find(|it| module.decoration(it.result, None, Decoration::SpecId) == Some(number));
            Some((constant.and_then(|it| module.name(it.result, None)).unwrap_or(object).to_owned(), leaf))
        };
        let found = on_side(Side::New).or_else(|| on_side(Side::Old)).or_else(of_specialisation);
        found.unwrap_or_else(|| (format!("({object}) at {}", address % OUTER_STRIDE), leaf))
    }
}

fn variable_name(module: &Module, id: Id, layout: Layout) -> Option<String> {
    let find = |decoration| module.decoration(id, None, decoration);
    let built_in = || Some(format!("{:?}", BuiltIn::from_u32(find(Decoration::BuiltIn)? as u32)?));
    let location = || {
        let is_input = module.definition(id).ok()?.operand(0) == Ok(spirv::StorageClass::Input as u32);
        Some(format!(
            "({} {})",
            if is_input { "input" } else { "output" },
            find(Decoration::Location).filter(|_| layout == Layout::Locations)?
        ))
    };
    module.name(id, None).map(str::to_owned).or_else(built_in).or_else(location)
}

pub fn spell(term: Term, kind: Kind) -> String {
    let bits = term.value().unwrap_or(0);
    match kind {
        Kind::Bool => (bits == 1).to_string(),
        Kind::Signed => signed(bits, term.width).to_string(),
        Kind::Float if term.width == 64 => format!("{:?}", decode(bits, 64)).trim_end_matches(".0").to_owned(),
        Kind::Float if term.width >= 16 => {
            format!("{:?}", decode(bits, term.width) as f32).trim_end_matches(".0").to_owned()
        }
        _ => bits.to_string(),
    }
}
