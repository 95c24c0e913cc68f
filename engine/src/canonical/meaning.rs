//! The meaning hash: SHA-256 over a complete description of a document's canonical form.

use super::CanonicalForm;
use crate::module::{Class, Id, Module, Operand, Position};
use crate::program::Program;
use crate::read::{Document, Part};
use sha2::{Digest, Sha256};

pub(crate) fn meaning_hash(document: &Document) -> [u8; 32] {
    let mut out = Description(Vec::new());
    if !document.is_decodable() {
        out.text(b'B', document.source.bytes);
    } else if document.failure.is_some() {
        document.source.text.lines().for_each(|line| out.text(b'U', line.as_bytes()));
    } else {
        for part in &document.parts {
            match *part {
                Part::Line { text, .. } | Part::Declaration { text, .. } => out.text(b'L', text.as_bytes()),
                Part::Module(index) => out.module(&Program::new(&document.modules[index])),
            }
        }
    }
    Sha256::digest(out.0).into()
}

pub(crate) fn hash_of_modules(document: &Document) -> Vec<[u8; 32]> {
    document.modules.iter().map(|module| module_hash(&Program::new(module))).collect()
}

pub(crate) fn module_hash(program: &Program) -> [u8; 32] {
    let mut out = Description(Vec::new());
    out.module(program);
    Sha256::digest(out.0).into()
}

/// Every item starts with a tag and has a known length, so no two descriptions run together.
struct Description(Vec<u8>);

impl Description {
    fn word(&mut self, tag: u8, word: u32) {
        self.0.push(tag);
        self.0.extend(word.to_le_bytes());
    }

    fn text(&mut self, tag: u8, text: &[u8]) {
        self.word(tag, text.len() as u32);
        self.0.extend(text);
    }

    fn module(&mut self, program: &Program) {
        let (module, form): (&Module, _) = (program, CanonicalForm::new(program));
        self.word(b'M', module.len());
        module.header.version.inspect(|&version| self.word(b'V', version));
        form.order.iter().for_each(|&position| self.instruction(program, &form, position));
        let mut mentioned = module.mentioned.clone();
        mentioned.sort_by_cached_key(|&id| module.spelling(id).to_string());
        for id in mentioned {
            self.operand(program, &form, Operand { class: Class::Pinned, value: id.0 });
        }
    }

    fn instruction(&mut self, program: &Program, form: &CanonicalForm, position: Position) {
        let place = program.setting(position);
        self.word(b'I', program.opcode(position));
        let flags = [program.result(position).is_some(), place.floats, place.function.is_some()];
        self.0.extend(flags.map(u8::from));
        self.0.push(place.broken.bits());
        for (tag, tie) in (b'0'..).zip(form.ties[position as usize].all()) {
            tie.inspect(|&other| self.word(tag, form.ranks[other as usize]));
        }
        let operands = program.operands(position);
        let (start, group) = program.unordered_operands(position).unwrap_or((operands.len(), 1));
        operands[..start].iter().for_each(|&operand| self.operand(program, form, operand));
        let describe = |members: &[Operand]| {
            let mut description = Description(Vec::new());
            members.iter().for_each(|&operand| description.operand(program, form, operand));
            description.0
        };
        let mut groups: Vec<Vec<u8>> = operands[start..].chunks(group).map(describe).collect();
        groups.sort_unstable();
        groups.iter().for_each(|group| self.0.extend(group));
    }

    fn operand(&mut self, program: &Program, form: &CanonicalForm, operand: Operand) {
        let spelling = || program.spelling(Id(operand.value)).to_string();
        if operand.class == Class::Pinned {
            self.text(b'p', spelling().as_bytes());
        }
        match operand.class {
            Class::Id | Class::Pinned => match program.definition(Id(operand.value)) {
                Some(definition) => self.word(b'd', form.ranks[definition as usize]),
                None => self.text(b'u', spelling().as_bytes()),
            },
            Class::String => self.text(b's', program.text(operand)),
            Class::Symbol => self.text(b'y', program.text(operand)),
            _ => self.word(b'w', operand.value),
        }
    }
}
