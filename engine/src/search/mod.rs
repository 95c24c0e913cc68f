//! Finds instructions in a file: by the words in them, or as the code that a rule replaces.

mod before;

use crate::grammar::{self, Grammar, op};
use crate::model::{Line, Rule};
use crate::module::{Class, Module, Operand, Position};
use crate::read::{Document, Source};
use crate::render::{Names, Printer};
use before::Before;

/// What to look for.
#[derive(Clone, Debug)]
pub struct Query(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Words(Vec<String>),
    Before(Before),
}

impl Query {
    /// Instructions that have all these words, as in `OpImageGather`, `FClamp` or `BuiltIn FragCoord`. A word is an opcode,
    /// an extended instruction, an enumerant under any of its names, a number, or a whole string.
    pub fn words(text: &str) -> Query {
        Query(Kind::Words(text.split_whitespace().map(|word| word.trim_matches('"').to_owned()).collect()))
    }

    /// The words that begin as an opcode does, and that are no opcode or enumerant of the grammar.
    pub fn unknown_opcodes(&self, grammar: &Grammar) -> Vec<&str> {
        let Kind::Words(words) = &self.0 else { return Vec::new() };
        let is_unknown = |word: &&str| {
            let name = without_prefix(word);
            name != *word
                && !grammar.core().names().any(|known| known.eq_ignore_ascii_case(name))
                && !grammar.has_enumerant(word)
        };
        words.iter().map(String::as_str).filter(is_unknown).collect()
    }

    /// The code that a rule replaces, with anything in its holes. A rule that removes no instruction has none.
    pub fn before(rule: &Rule) -> Option<Query> {
        Before::of(rule).map(|before| Query(Kind::Before(before)))
    }
}

/// For each query, the instructions of a file that it finds, with their line numbers in `new`. A rule's code is found at its
/// last instruction.
pub fn search(file: &[u8], queries: &[Query], grammar: &Grammar) -> Vec<Vec<Line>> {
    let source = Source::new(file);
    let document = Document::read(&source, grammar);
    let mut found = vec![Vec::new(); queries.len()];
    for module in &document.modules {
        let (raw_names, names) = (Names::of(module, grammar, true), std::cell::OnceCell::new());
        let code = Code { module, grammar, printer: Printer::new(module, grammar, &raw_names) };
        for (Query(kind), lines) in queries.iter().zip(&mut found) {
            let positions = match kind {
                Kind::Words(words) if words.is_empty() => Vec::new(),
                Kind::Words(words) => {
                    (0..module.len()).filter(|&position| words.iter().all(|word| code.has(position, word))).collect()
                }
                Kind::Before(before) => before.places(&code),
            };
            lines.extend(positions.into_iter().map(|position| {
                let printer = Printer::new(module, grammar, names.get_or_init(|| Names::of(module, grammar, false)));
                Line { new: Some(module.at(position).line), text: printer.instruction(position), ..Line::default() }
            }));
        }
    }
    found
}

/// An opcode's name without its `Op`, in any case.
fn without_prefix(word: &str) -> &str {
    word.split_at_checked(2).filter(|(prefix, _)| prefix.eq_ignore_ascii_case("op")).map_or(word, |(_, name)| name)
}

struct Code<'a> {
    module: &'a Module<'a>,
    grammar: &'a Grammar,
    printer: Printer<'a>,
}

impl Code<'_> {
    fn has(&self, position: Position, word: &str) -> bool {
        let operands = self.module.operands(position);
        self.has_opcode(position, word) || (0..operands.len()).any(|index| self.operand_is(position, index, word))
    }

    fn has_opcode(&self, position: Position, word: &str) -> bool {
        let (name, opcode) = (without_prefix(word), self.module.opcode(position));
        [word, name].iter().any(|name| self.printer.opcode_name(position).eq_ignore_ascii_case(name))
            || opcode != op::UNKNOWN && self.grammar.core().by_name(name).is_some_and(|syntax| syntax.code == opcode)
    }

    fn operand_is(&self, position: Position, index: usize, word: &str) -> bool {
        let operand @ Operand { class, value } = self.module.operands(position)[index];
        match class {
            Class::Id | Class::HighWord => false,
            Class::String | Class::Symbol => self.module.text(operand) == word.as_bytes(),
            Class::Enum(kind) => {
                let enumeration = self.grammar.enumeration(kind);
                let is_named = |value: u32| {
                    let name = enumeration.get(value).map(|enumerant| &enumerant.name);
                    name.is_some_and(|name| name.eq_ignore_ascii_case(word))
                        || enumeration.value_of(word) == Some(value)
                };
                is_named(value) || enumeration.is_mask && grammar::bits(value).any(is_named)
            }
            Class::SpecOp => {
                self.printer.operands(position, index..index + 1).eq_ignore_ascii_case(without_prefix(word))
            }
            Class::ExtInst => self.printer.operands(position, index..index + 1).eq_ignore_ascii_case(word),
            _ => !word.starts_with(char::is_alphabetic) && self.printer.operands(position, index..index + 1) == word,
        }
    }
}
