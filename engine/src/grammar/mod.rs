//! What each instruction's operands are, and what their values are called.

mod builtin;
mod khronos;
mod later;
pub(crate) mod op;

use rustc_hash::FxHashMap;
use std::sync::LazyLock;

pub use khronos::GrammarError;

/// The SPIR-V grammar that files are read with: SPIR-V 1.6 revision 7, optionally extended by newer Khronos files.
#[derive(Clone)]
pub struct Grammar {
    core: InstructionSet,
    enums: Vec<Enumeration>,
    extended: FxHashMap<String, InstructionSet>,
    /// A digest of each file that extends the tables.
    extensions: Vec<String>,
}

impl Grammar {
    /// The grammar that comes with the engine.
    pub fn builtin() -> &'static Grammar {
        static BUILTIN: LazyLock<Grammar> = LazyLock::new(builtin::grammar);
        &BUILTIN
    }

    /// Names the engine and this grammar. Results may differ whenever this does.
    pub fn engine_version(&self) -> String {
        self.extensions.iter().fold(crate::ENGINE_REVISION.to_string(), |version, digest| version + "+" + digest)
    }

    pub(crate) fn core(&self) -> &InstructionSet {
        &self.core
    }

    pub(crate) fn extended(&self, import: &[u8]) -> Option<&InstructionSet> {
        // Later revisions of these sets only add instructions.
        self.extended.get(match str::from_utf8(import).ok()? {
            name if name.starts_with(op::SHADER_DEBUG_SETS) => "NonSemantic.Shader.DebugInfo.100",
            name if name.starts_with("NonSemantic.ClspvReflection.") => "NonSemantic.ClspvReflection",
            name => name,
        })
    }

    pub(crate) fn enumeration(&self, kind: EnumKind) -> &Enumeration {
        &self.enums[usize::from(kind.0)]
    }

    fn enumeration_named(&mut self, name: &str) -> &mut Enumeration {
        self.enums.iter_mut().find(|e| e.name == name).expect("every enumeration is listed before it is filled")
    }

    /// Whether any enumeration has a value of this name.
    pub(crate) fn has_enumerant(&self, name: &str) -> bool {
        self.enums.iter().any(|enumeration| enumeration.value_of(name).is_some())
    }

    pub(crate) fn enum_kind(&self, name: &str) -> Option<EnumKind> {
        self.enums.iter().position(|e| e.name == name).map(|index| EnumKind(index as u8))
    }
}

/// What an operand holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Id,
    Integer,
    Float,
    String,
    /// A number as wide as the result type, or as a switch's selector.
    TypedNumber,
    ExtInst,
    SpecOp,
    Case,
    IdAndInteger,
    Enum(EnumKind),
    Unknown,
}

impl Kind {
    /// The kind that Khronos's grammar calls `name`, if it is not an enumeration.
    fn basic(name: &str) -> Option<Kind> {
        Some(match name {
            "PairLiteralIntegerIdRef" => Kind::Case,
            "PairIdRefLiteralInteger" => Kind::IdAndInteger,
            "PairIdRefIdRef" => Kind::Id,
            "LiteralInteger" => Kind::Integer,
            "LiteralFloat" => Kind::Float,
            "LiteralString" => Kind::String,
            "LiteralContextDependentNumber" => Kind::TypedNumber,
            "LiteralExtInstInteger" => Kind::ExtInst,
            "LiteralSpecConstantOpInteger" => Kind::SpecOp,
            _ if name.starts_with("Id") => Kind::Id,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EnumKind(u8);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub kind: Kind,
    pub count: Count,
}

impl Slot {
    pub const fn one(kind: Kind) -> Slot {
        Slot { kind, count: Count::One }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Count {
    One,
    Optional,
    Any,
}

/// An instruction's grammar. The name has no `Op` prefix, and the slots leave out the result and its type.
#[derive(Clone, Debug)]
pub(crate) struct Syntax {
    pub name: String,
    pub code: u32,
    pub has_type: bool,
    pub has_result: bool,
    pub slots: Vec<Slot>,
}

#[derive(Clone, Default)]
pub(crate) struct InstructionSet {
    entries: Vec<Syntax>,
    by_code: FxHashMap<u32, usize>,
    by_name: FxHashMap<String, usize>,
}

impl InstructionSet {
    pub fn by_code(&self, code: u32) -> Option<&Syntax> {
        self.by_code.get(&code).map(|&index| &self.entries[index])
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    pub fn by_name(&self, name: &str) -> Option<&Syntax> {
        self.by_name.get(name).map(|&index| &self.entries[index])
    }

    /// Adds or replaces an instruction. An earlier name for its code stays as an alias.
    fn insert(&mut self, syntax: Syntax) {
        let index = *self.by_code.entry(syntax.code).or_insert(self.entries.len());
        self.by_name.insert(syntax.name.clone(), index);
        match self.entries.get_mut(index) {
            Some(known) => *known = syntax,
            None => self.entries.push(syntax),
        }
    }

    fn alias(&mut self, name: &str, code: u32) {
        if let Some(&index) = self.by_code.get(&code) {
            self.by_name.insert(name.to_owned(), index);
        }
    }
}

#[derive(Clone)]
pub(crate) struct Enumeration {
    pub name: String,
    pub is_mask: bool,
    /// Whether any value takes operands, so that an unknown value may too.
    pub has_parameters: bool,
    by_value: FxHashMap<u32, Enumerant>,
    by_name: FxHashMap<String, u32>,
    /// rspirv can parse its aliases but not list them.
    parse_alias: fn(&str) -> Option<u32>,
}

#[derive(Clone)]
pub(crate) struct Enumerant {
    pub name: String,
    pub parameters: Vec<Slot>,
}

impl Enumeration {
    fn new(name: &str, is_mask: bool) -> Enumeration {
        Enumeration {
            name: name.to_owned(),
            is_mask,
            has_parameters: false,
            by_value: FxHashMap::default(),
            by_name: FxHashMap::default(),
            parse_alias: |_| None,
        }
    }

    pub fn get(&self, value: u32) -> Option<&Enumerant> {
        self.by_value.get(&value)
    }

    pub fn value_of(&self, name: &str) -> Option<u32> {
        self.by_name.get(name).copied().or_else(|| (self.parse_alias)(name))
    }

    fn insert(&mut self, value: u32, name: String, parameters: Vec<Slot>) {
        self.has_parameters |= !parameters.is_empty();
        self.by_name.insert(name.clone(), value);
        self.by_value.insert(value, Enumerant { name, parameters });
    }
}

/// The set bits of a mask, lowest first.
pub(crate) fn bits(mask: u32) -> impl DoubleEndedIterator<Item = u32> {
    (0..32 - mask.leading_zeros()).map(|shift| 1 << shift).filter(move |bit| mask & bit != 0)
}
