//! Extends a grammar with one of Khronos's `spirv.core.grammar.json` files.

use super::{Count, Enumeration, Grammar, Kind, Slot, Syntax};
use serde::Deserialize;
use sha2::{Digest, Sha256};

/// Why a grammar file cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("not a SPIR-V core grammar (spirv.core.grammar.json): {0}")]
pub struct GrammarError(String);

#[derive(Deserialize)]
struct File {
    /// Tells the core grammar from an extended set's, whose numbers would replace core opcodes.
    #[serde(rename = "magic_number")]
    _magic_number: serde::de::IgnoredAny,
    #[serde(default)]
    instructions: Vec<Instruction>,
    #[serde(default)]
    operand_kinds: Vec<OperandKind>,
}

#[derive(Deserialize)]
struct Instruction {
    opname: String,
    opcode: u16,
    #[serde(default)]
    aliases: Vec<String>,
    #[serde(default)]
    operands: Vec<Operand>,
}

#[derive(Deserialize)]
struct Operand {
    kind: String,
    #[serde(default)]
    quantifier: String,
}

#[derive(Deserialize)]
struct OperandKind {
    category: String,
    kind: String,
    #[serde(default)]
    enumerants: Vec<Enumerant>,
}

#[derive(Deserialize)]
struct Enumerant {
    enumerant: String,
    value: serde_json::Value,
    #[serde(default)]
    aliases: Vec<String>,
    #[serde(default)]
    parameters: Vec<Operand>,
}

impl Grammar {
    /// This grammar with the instructions and enumerants of a Khronos core grammar file added.
    pub fn extended_with(&self, json: &[u8]) -> Result<Grammar, GrammarError> {
        let text = encoding_rs::UTF_8.decode(json).0.replace("\r\n", "\n");
        let file: File = serde_json::from_str(&text).map_err(|error| GrammarError(error.to_string()))?;
        let mut grammar = self.clone();
        let enums = || file.operand_kinds.iter().filter(|kind| kind.category.ends_with("Enum"));
        for kind in enums() {
            if grammar.enum_kind(&kind.kind).is_none() {
                grammar.enums.push(Enumeration::new(&kind.kind, kind.category == "BitEnum"));
            }
            if grammar.enums.len() > usize::from(u8::MAX) {
                return Err(GrammarError("it has more than 255 enumerations".to_owned()));
            }
        }
        for kind in enums() {
            grammar.add_enumerants(kind)?;
        }
        for instruction in &file.instructions {
            grammar.add_instruction(instruction);
        }
        grammar.extensions.push(hex::encode(&Sha256::digest(text.trim_end())[..6]));
        Ok(grammar)
    }

    fn add_enumerants(&mut self, kind: &OperandKind) -> Result<(), GrammarError> {
        for enumerant in &kind.enumerants {
            let value = match &enumerant.value {
                serde_json::Value::String(text) => crate::number::parse_word(text),
                number => number.as_u64().and_then(|value| u32::try_from(value).ok()),
            };
            let value = value.ok_or_else(|| GrammarError(format!("{} has no 32-bit value", enumerant.enumerant)))?;
            let parameters = self.slots(&enumerant.parameters);
            if let Some(enumeration) = self.enums.iter_mut().find(|known| known.name == kind.kind) {
                enumeration.insert(value, enumerant.enumerant.clone(), parameters);
                enumeration.by_name.extend(enumerant.aliases.iter().map(|alias| (alias.clone(), value)));
            }
        }
        Ok(())
    }

    fn add_instruction(&mut self, instruction: &Instruction) {
        let bare = |name: &str| name.strip_prefix("Op").unwrap_or(name).to_owned();
        let has = |kind| instruction.operands.iter().any(|operand| operand.kind == kind);
        let code = u32::from(instruction.opcode);
        self.core.insert(Syntax {
            name: bare(&instruction.opname),
            code,
            has_type: has("IdResultType"),
            has_result: has("IdResult"),
            slots: self.slots(&instruction.operands),
        });
        for alias in &instruction.aliases {
            self.core.alias(&bare(alias), code);
        }
    }

    fn slots(&self, operands: &[Operand]) -> Vec<Slot> {
        let slot = |operand: &Operand| Slot {
            kind: self.enum_kind(&operand.kind).map(Kind::Enum).or(Kind::basic(&operand.kind)).unwrap_or(Kind::Unknown),
            count: match operand.quantifier.as_str() {
                "*" => Count::Any,
                "?" => Count::Optional,
                _ => Count::One,
            },
        };
        operands.iter().filter(|operand| !operand.kind.starts_with("IdResult")).map(slot).collect()
    }
}
