//! What IDs are called in a diff: friendly names where there are any, and the same on both sides.

use super::{Printer, enumerant, push_number};
use crate::grammar::Grammar;
use crate::grammar::op::{self, Family};
use crate::module::{Class, Id, Module, Position, Spelling};
use crate::script::{IdMap, NewId, OldId};
use rspirv::spirv::{Decoration, Op};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;

/// A name that would be longer is cut, as nested types would otherwise grow without bound.
const LONGEST_NAME: usize = 72;

pub(crate) struct Names<'a> {
    module: &'a Module<'a>,
    friendly: FxHashMap<Id, String>,
    /// For an old module: the names of the new one, which its matched IDs take, and the prefix for the others.
    shared: Option<(&'a Names<'a>, &'a IdMap, String)>,
    /// Numbers that replace the module's own spellings.
    numbers: Option<&'a [u32]>,
}

impl<'a> Names<'a> {
    /// Names for a module on its own. With `raw`, or where the file has a name for an ID, that is the file's spelling.
    pub fn of(module: &'a Module<'a>, grammar: &Grammar, raw: bool) -> Names<'a> {
        let mut names = Names { module, friendly: FxHashMap::default(), shared: None, numbers: None };
        if !raw {
            let is_number = |id| matches!(module.spelling(id), Spelling::Number(_));
            if module.ids.names().len() < module.ids.len() {
                names.befriend(grammar, spelled_names(module).map(Cow::from).collect(), is_number, 0..module.len());
            }
        }
        names
    }

    /// Names for the old module. An ID without a match gets a name that no ID of the new module has.
    pub fn shared_with(
        new: &'a Names<'a>,
        old: &'a Module<'a>,
        map: &'a IdMap,
        grammar: &Grammar,
        raw: bool,
    ) -> Names<'a> {
        let mut taken: FxHashSet<Cow<str>> =
            spelled_names(new.module).chain(new.friendly.values().map(String::as_str)).map(Cow::from).collect();
        let mut prefix = "old_".to_owned();
        while taken.iter().any(|name| name.starts_with(&prefix)) {
            prefix.insert(0, '_');
        }
        let mut names = Names {
            module: old,
            friendly: FxHashMap::default(),
            shared: Some((new, map, prefix.clone())),
            numbers: None,
        };
        let is_unmatched = |id| map.to_new(OldId(id)).is_none();
        for id in old.ids().filter(|&id| is_unmatched(id)) {
            if let Spelling::Name(name) = old.spelling(id)
                && !name.starts_with(&prefix)
                && taken.insert(name.into())
            {
                names.friendly.insert(id, name.to_owned());
            }
        }
        if !raw {
            let wants_name = |id| is_unmatched(id) && matches!(old.spelling(id), Spelling::Number(_));
            names.befriend(grammar, taken, wants_name, 0..old.len());
        }
        names
    }

    /// Names that owe nothing to the file's spelling. They are given out in `order`, and the rest get `numbers`.
    pub fn canonical(
        module: &'a Module<'a>,
        grammar: &Grammar,
        order: &[Position],
        numbers: &'a [u32],
        is_fixed: impl Fn(Id) -> bool,
    ) -> Names<'a> {
        let fixed = module.ids().filter(|&id| is_fixed(id)).map(|id| (id, module.spelling(id).to_string()));
        let mut names = Names { module, friendly: fixed.collect(), shared: None, numbers: Some(numbers) };
        let taken = names.friendly.values().cloned().map(Cow::from).collect();
        names.befriend(grammar, taken, |id| !is_fixed(id), order.iter().copied());
        names
    }

    pub fn has_name(&self, id: Id) -> bool {
        self.friendly.contains_key(&id)
    }

    pub fn write(&self, id: Id, text: &mut String) {
        if let Some((new, map, _)) = &self.shared
            && let Some(NewId(partner)) = map.to_new(OldId(id))
        {
            return new.write(partner, text);
        }
        match (self.friendly.get(&id), self.numbers) {
            (Some(name), _) => text.push_str(name),
            (None, Some(numbers)) => push_number(text, numbers[id.0 as usize]),
            (None, None) => {
                text.push_str(self.shared.as_ref().map_or("", |(_, _, prefix)| prefix));
                match self.module.spelling(id) {
                    Spelling::Name(name) => text.push_str(name),
                    Spelling::Number(number) => push_number(text, number),
                }
            }
        }
    }

    fn befriend(
        &mut self,
        grammar: &Grammar,
        mut taken: FxHashSet<Cow<str>>,
        wants_name: impl Fn(Id) -> bool,
        order: impl Iterator<Item = Position> + Clone,
    ) {
        let module = self.module;
        let mut given: FxHashMap<Id, String> = FxHashMap::default();
        let mut repeats: FxHashMap<String, u32> = FxHashMap::default();
        for position in order.clone().filter(|&position| matches!(module.opcode(position), op::NAME | op::DECORATE)) {
            if let Some(id) = module.id_operand(position, 0).filter(|&id| wants_name(id) && !given.contains_key(&id)) {
                given.extend(given_name(module, grammar, position).map(|name| (id, name)));
            }
        }
        for position in order.clone().filter(|&position| module.opcode(position) == op::ENTRY_POINT) {
            if let Some((id, name)) = module.id_operand(position, 1).zip(module.string_operand(position, 2)) {
                given.entry(id).or_insert_with(|| String::from_utf8_lossy(name).into_owned());
            }
        }
        for position in order {
            let Some(id) =
                module.result(position).filter(|&id| wants_name(id) && module.definition(id) == Some(position))
            else {
                continue;
            };
            let Some(stem) = given.remove(&id).or_else(|| self.derived_name(grammar, position)) else { continue };
            let mut stem = identifier(stem);
            if let Some((_, _, prefix)) = &self.shared
                && (taken.contains(stem.as_str()) || stem.starts_with(prefix))
            {
                // The prefix alone stands before the old file's own spellings, which must not be met either.
                stem.insert_str(0, prefix);
                if !module.ids.names().is_empty() {
                    continue;
                }
            }
            let mut name = stem.clone();
            while taken.contains(name.as_str()) {
                let repeat = repeats.entry(stem.clone()).or_default();
                name = format!("{stem}_{repeat}");
                *repeat += 1;
            }
            taken.insert(name.clone().into());
            self.friendly.insert(id, name);
        }
    }

    /// A name that says what a type or constant is, much as spirv-dis would give it.
    fn derived_name(&self, grammar: &Grammar, position: Position) -> Option<String> {
        let module = self.module;
        let code = module.opcode(position);
        let has_name = matches!(op::family(code), Family::Type | Family::Constant) || code == op::EXT_INST_IMPORT;
        let opcode = has_name.then(|| Op::from_u32(code))??;
        let printer = Printer::new(module, grammar, self);
        let operand = |index| {
            let mut text = printer.operands(position, index..index + 1);
            text.drain(..text.len() - text.trim_start_matches('%').len());
            text
        };
        let word = |index| module.word_operand(position, index);
        Some(match opcode {
            Op::ExtInstImport => operand(0).trim_matches('"').to_owned(),
            Op::TypeInt => {
                let name = [(8, "char"), (16, "short"), (32, "int"), (64, "long")]
                    .into_iter()
                    .find(|known| Some(known.0) == word(0));
                let sign = if word(1) == Some(0) { "u" } else { "" };
                name.map_or_else(|| format!("{sign}int{}", operand(0)), |(_, name)| format!("{sign}{name}"))
            }
            Op::TypeFloat => match (word(0), module.operands(position).len()) {
                (Some(16), 1) => "half".to_owned(),
                (Some(32), 1) => "float".to_owned(),
                (Some(64), 1) => "double".to_owned(),
                (_, 1) => format!("float{}", operand(0)),
                _ => operand(1),
            },
            Op::TypeVector => format!("v{}{}", operand(1), operand(0)),
            Op::TypeMatrix => format!("mat{}{}", operand(1), operand(0)),
            Op::TypeArray => format!("_arr_{}_{}", operand(0), operand(1)),
            Op::TypeRuntimeArray => format!("_runtimearr_{}", operand(0)),
            Op::TypePointer => format!("_ptr_{}_{}", operand(0), operand(1)),
            Op::TypeImage => format!("_image_{}_{}", operand(1), operand(0)),
            Op::TypeSampledImage => format!("_sampled{}", operand(0)),
            Op::TypeStruct => "_struct".to_owned(),
            Op::TypeFunction => format!("_fn_{}", printer.operands(position, 0..8).replace('%', "")),
            Op::ConstantTrue => "true".to_owned(),
            Op::ConstantFalse => "false".to_owned(),
            Op::ConstantNull => format!("null_{}", operand(0)),
            Op::Constant => format!("{}_{}", operand(0), operand(1).replace('-', "n").replace('+', "")),
            Op::ConstantComposite if module.operands(position).len() <= 5 => {
                let scalar = |id: Id| module.definition(id).filter(|&part| module.opcode(part) == op::CONSTANT);
                let values: Option<Vec<String>> =
                    module.uses(position).skip(1).map(|id| Some(printer.operands(scalar(id)?, 1..2))).collect();
                format!("{}_{}", operand(0), values?.join("_").replace('-', "n").replace('.', "p").replace('+', ""))
            }
            _ if opcode.is_type() => printer.opcode_name(position).trim_start_matches("Type").to_ascii_lowercase(),
            _ => return None,
        })
    }
}

fn spelled_names<'a>(module: &'a Module) -> impl Iterator<Item = &'a str> {
    module.ids.names().iter().copied()
}

/// A debug name without glslang's list of parameter types, or a built-in's name.
fn given_name(module: &Module, grammar: &Grammar, position: Position) -> Option<String> {
    if module.opcode(position) == op::NAME {
        let name =
            module.string_operand(position, 1)?.split(|&byte| byte == b'(').next().filter(|name| !name.is_empty())?;
        return Some(String::from_utf8_lossy(name).into_owned());
    }
    let built_in = module
        .operands(position)
        .get(2)
        .filter(|_| module.word_operand(position, 1) == Some(Decoration::BuiltIn as u32))?;
    let Class::Enum(kind) = built_in.class else { return None };
    Some(format!("gl_{}", enumerant(grammar.enumeration(kind), built_in.value)?))
}

/// Makes a name one that spirv-as accepts and that is no number.
fn identifier(name: String) -> String {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let mut name = match name.len() <= LONGEST_NAME && name.chars().all(is_plain) {
        true => name,
        false => {
            name.chars().take(LONGEST_NAME).map(|character| if is_plain(character) { character } else { '_' }).collect()
        }
    };
    if name.bytes().all(|byte| byte.is_ascii_digit()) {
        name.insert(0, '_');
    }
    name
}
