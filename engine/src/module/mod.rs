//! A module as every reader yields it: flat instructions whose operands are IDs or literals.

mod ids;

use crate::grammar::{EnumKind, op};
use crate::number::NumberType;
use nonmax::NonMaxU32;

pub(crate) use ids::{Id, IdTable, PerId, Spelling};

/// An instruction's position in its module.
pub(crate) type Position = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Binary {
        big_endian: bool,
    },
    /// A binary's words, written as numbers in a text.
    Array,
    Assembly,
    Listing,
}

impl Format {
    /// Whether the file states every word of the module, its header's too.
    pub fn has_words(self) -> bool {
        matches!(self, Format::Binary { .. } | Format::Array)
    }
}

/// How an operand's value is to be understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Id,
    /// A word of unknown kind that is also the number of an ID. It equals only the same word for the same ID.
    Pinned,
    /// Indexes the module's texts.
    String,
    /// A token that the grammar does not explain, kept as written. Indexes the module's texts.
    Symbol,
    Integer,
    Number(NumberType),
    /// The upper half of the number before it.
    HighWord,
    Enum(EnumKind),
    ExtInst,
    SpecOp,
    /// A word of unknown kind that is no ID.
    Unknown,
}

/// Padding would be a quarter of it, and operands are the largest table of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(Rust, packed(2))]
pub(crate) struct Operand {
    pub class: Class,
    pub value: u32,
}

impl Operand {
    pub fn id(self) -> Option<Id> {
        matches!(self.class, Class::Id | Class::Pinned).then_some(Id(self.value))
    }

    pub fn word(self) -> Option<u32> {
        (!matches!(self.class, Class::Id | Class::Pinned | Class::String | Class::Symbol)).then_some(self.value)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Instruction {
    pub opcode: u32,
    pub result: Option<NonMaxU32>,
    /// The first line in the file, from 1; for a binary, in its disassembly.
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Module<'a> {
    pub format: Format,
    pub header: Header,
    pub instructions: Vec<Instruction>,
    /// For each instruction, whether its first operand is its result's type. Inside it, this would take four bytes.
    pub have_types: Vec<bool>,
    pub operands: Vec<Operand>,
    /// Where each instruction's operands start, and then where the last one's end.
    pub operand_starts: Vec<u32>,
    pub texts: Vec<std::borrow::Cow<'a, [u8]>>,
    pub ids: IdTable<'a>,
    /// The IDs that the text around the module may refer to. Their spelling is part of the file's meaning.
    pub mentioned: Vec<Id>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Header {
    pub line: u32,
    /// As in the binary header: `0x00010300` is 1.3.
    pub version: Option<u32>,
    pub version_line: u32,
    /// A binary's generator and bound, or a hash of a text's. It only explains why equivalent files differ.
    pub provenance: u64,
    /// A hash of the comments, to the same end.
    pub comments: u64,
    /// The first line that spirv-as refuses although its sense is clear, and why.
    pub refusal: Option<(u32, &'static str)>,
}

impl<'a> Module<'a> {
    pub fn len(&self) -> Position {
        self.instructions.len() as Position
    }

    pub fn at(&self, position: Position) -> &Instruction {
        &self.instructions[position as usize]
    }

    pub fn opcode(&self, position: Position) -> u32 {
        self.at(position).opcode
    }

    pub fn result(&self, position: Position) -> Option<Id> {
        self.at(position).result.map(|id| Id(id.get()))
    }

    pub fn has_type(&self, position: Position) -> bool {
        self.have_types[position as usize]
    }

    pub fn operands(&self, position: Position) -> &[Operand] {
        let (end, start) = (self.operand_starts[position as usize + 1], self.operand_starts[position as usize]);
        &self.operands[start as usize..end as usize]
    }

    /// How many words an instruction's operands take in a binary.
    pub fn word_count_of_operands(&self, position: Position) -> usize {
        self.word_count_of(self.operands(position))
    }

    pub fn word_count_of(&self, operands: &[Operand]) -> usize {
        let strings = operands.iter().filter(|operand| operand.class == Class::String);
        operands.len() + strings.map(|&string| self.text(string).len() / 4).sum::<usize>()
    }

    /// The IDs that an instruction uses, its result's type included.
    pub fn uses(&self, position: Position) -> impl Iterator<Item = Id> {
        self.operands(position).iter().filter_map(|operand| operand.id())
    }

    pub fn id_operand(&self, position: Position, index: usize) -> Option<Id> {
        self.operands(position).get(index)?.id()
    }

    pub fn word_operand(&self, position: Position, index: usize) -> Option<u32> {
        self.operands(position).get(index)?.word()
    }

    pub fn string_operand(&self, position: Position, index: usize) -> Option<&[u8]> {
        let operand = self.operands(position).get(index)?;
        (operand.class == Class::String).then(|| self.text(*operand))
    }

    pub fn text(&self, operand: Operand) -> &[u8] {
        &self.texts[operand.value as usize]
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + use<> {
        (0..self.ids.len() as u32).map(Id)
    }

    pub fn spelling(&self, id: Id) -> Spelling<'a> {
        self.ids.spelling(id)
    }

    /// An ID's first definition.
    pub fn definition(&self, id: Id) -> Option<Position> {
        self.ids.definition(id)
    }

    pub fn per_id<T: Clone>(&self, value: T) -> PerId<T> {
        PerId(vec![value; self.ids.len()])
    }

    pub fn defining_opcode(&self, id: Id) -> Option<u32> {
        self.definition(id).map(|position| self.opcode(position))
    }

    /// The name of the set that an extended instruction belongs to.
    pub fn import_of(&self, position: Position) -> Option<&[u8]> {
        let set = op::is_ext_inst(self.opcode(position)).then(|| self.id_operand(position, 1))??;
        self.string_operand(self.definition(set)?, 0)
    }

    /// Where the operands whose order is meaningless begin, and how many of them go together.
    pub fn unordered_operands(&self, position: Position) -> Option<(usize, usize)> {
        let (start, group) = match self.opcode(position) {
            op::ENTRY_POINT => (3, 1),
            op::GROUP_DECORATE => (1, 1),
            op::PHI | op::GROUP_MEMBER_DECORATE => (1, 2),
            _ => return None,
        };
        let rest = self.operands(position).get(start..)?;
        let last_class = if self.opcode(position) == op::GROUP_MEMBER_DECORATE { Class::Integer } else { Class::Id };
        let is_whole = |members: &[Operand]| {
            members.len() == group && members[0].class == Class::Id && members[group - 1].class == last_class
        };
        rest.chunks(group).all(is_whole).then_some((start, group))
    }

    pub fn ends_inside_function(&self) -> bool {
        let last_bracket = self.instructions.iter().rfind(|i| matches!(i.opcode, op::FUNCTION | op::FUNCTION_END));
        last_bracket.is_some_and(|instruction| instruction.opcode == op::FUNCTION)
    }

    /// The execution model and name of each entry point.
    pub fn entry_points(&self) -> impl Iterator<Item = (Option<u32>, &[u8])> {
        let positions = (0..self.len()).filter(|&position| self.opcode(position) == op::ENTRY_POINT);
        positions.filter_map(|position| Some((self.word_operand(position, 0), self.string_operand(position, 2)?)))
    }

    /// Whether the modules have the very same instructions, IDs and version.
    pub fn is_copy_of(&self, other: &Module) -> bool {
        // The format and the rest of the header have no meaning, and mentions are compared with the text that makes them.
        let Module { instructions, have_types, operands, operand_starts, texts, ids, header, format: _, mentioned: _ } =
            self;
        let without_line = |instruction: &Instruction| Instruction { line: 0, ..*instruction };
        header.version == other.header.version
            && *operands == other.operands
            && *operand_starts == other.operand_starts
            && instructions.iter().map(without_line).eq(other.instructions.iter().map(without_line))
            && *have_types == other.have_types
            && *ids == other.ids
            && *texts == other.texts
    }

    /// The module as it would be read if its text began on another line, among other text.
    pub fn moved_to_line(&self, first_line: u32) -> Module<'a> {
        let mut module = self.clone();
        let instruction_lines = module.instructions.iter_mut().map(|instruction| &mut instruction.line);
        for line in instruction_lines.chain([&mut module.header.line, &mut module.header.version_line]) {
            *line = *line - self.header.line + first_line;
        }
        module.mentioned.clear();
        module
    }

    /// Makes room for about this many more instructions.
    pub fn reserve(&mut self, length: usize) {
        self.instructions.reserve(length);
        self.have_types.reserve(length);
        self.operands.reserve(3 * length);
        self.operand_starts.reserve(length);
        self.ids.reserve(length);
    }

    /// Gives back the room that was reserved for a module of typical size.
    pub fn shrink(&mut self) {
        self.instructions.shrink_to_fit();
        self.have_types.shrink_to_fit();
        self.operands.shrink_to_fit();
        self.operand_starts.shrink_to_fit();
        self.ids.shrink();
    }

    /// Stands for the module that one side lacks.
    pub fn empty(format: Format) -> Module<'a> {
        let (header, instructions, have_types, operands, texts, ids, mentioned) = Default::default();
        Module { format, header, instructions, have_types, operands, operand_starts: vec![0], texts, ids, mentioned }
    }
}

/// A version as `1.3`. One with its reserved bytes set is spelled in full, as it equals no other.
pub(crate) fn spell_version(version: u32) -> String {
    match version.to_be_bytes() {
        [0, major, minor, 0] => format!("{major}.{minor}"),
        _ => format!("{version:#010x}"),
    }
}

/// A string ends in at least one zero byte.
pub(crate) fn string_words(text: &[u8]) -> impl Iterator<Item = u32> {
    let (whole, rest) = text.as_chunks::<4>();
    let mut last = [0; 4];
    last[..rest.len()].copy_from_slice(rest);
    whole.iter().copied().chain([last]).map(u32::from_le_bytes)
}
