//! Instructions that are given by number: `OpUnknown(62, 3) %a %b`, or `!0x0003003e %a %b`.

use crate::module::string_words;
use crate::module::{Class, Module, Spelling};
use crate::number;
use crate::read::builder::{Builder, Token};
use crate::read::operands::raw_word;
use rustc_hash::{FxHashMap, FxHashSet};

/// Adds the instructions that the tokens spell, each beginning with its length and opcode.
pub(super) fn add_instructions<'a>(builder: &mut Builder<'a, '_>, tokens: &[Token<'a>]) -> Result<(), &'static str> {
    builder.has_raw_words = true;
    let mut words = Vec::new();
    for token in tokens {
        match token {
            Token::Id(_) | Token::Word(_) => words.push(token.clone()),
            Token::String(text) => words.extend(string_words(text).map(Token::Word)),
            Token::Text(text) | Token::AsWritten(text) => {
                let word = raw_word(text).or_else(|| number::parse_untyped(text));
                words.push(Token::Word(word.ok_or("an instruction in raw words has an operand that is no word")?));
            }
        }
    }
    let mut rest = &words[..];
    while let Some(first) = rest.first() {
        let &Token::Word(first) = first else { return Err("an instruction in raw words begins with an ID") };
        let length = (first >> 16) as usize;
        let operands = rest.get(1..length).ok_or("an instruction in raw words does not have the length it states")?;
        builder.instruction_from_words(first & 0xffff, &mut operands.to_vec())?;
        rest = &rest[length..];
    }
    Ok(())
}

/// The named IDs that a raw word may stand for, with their numbers. As with `spirv-as --preserve-numeric-ids`, names
/// take the free numbers in the order of their first mention.
pub(super) fn numbers_of_names<'a>(module: &Module<'a>) -> FxHashMap<&'a str, u32> {
    let numbers_of_ids = |are_defined: bool| {
        let ids = module.ids().filter(move |&id| module.definition(id).is_some() == are_defined);
        ids.filter_map(|id| if let Spelling::Number(number) = module.spelling(id) { Some(number) } else { None })
    };
    let unknown_words = module.operands.iter().filter(|operand| operand.class == Class::Unknown);
    let raw: FxHashSet<u32> = unknown_words.map(|operand| operand.value).chain(numbers_of_ids(false)).collect();
    let taken: FxHashSet<u32> = numbers_of_ids(true).collect();

    let mentions = (0..module.len()).flat_map(|position| {
        let types = usize::from(module.has_type(position));
        module.uses(position).take(types).chain(module.result(position)).chain(module.uses(position).skip(types))
    });
    let mut is_seen = module.per_id(false);
    let first_mentions = mentions.filter(|&id| !std::mem::replace(&mut is_seen[id], true));
    let names =
        first_mentions.filter_map(|id| if let Spelling::Name(name) = module.spelling(id) { Some(name) } else { None });
    names.zip((1..).filter(|number| !taken.contains(number))).filter(|(_, number)| raw.contains(number)).collect()
}
