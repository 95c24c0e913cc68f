//! Walks an instruction's grammar to tell what each of its tokens is.

use super::builder::{Builder, Token, Wants};
use super::listing;
use crate::dialect::Dialect;
use crate::grammar::{self, Count, EnumKind, Kind, Slot, op};
use crate::module::{Class, Format, Id, Spelling};
use crate::number::{self, FloatFormat, NumberType};

const ANY_IDS: &[Slot] = &[Slot { kind: Kind::Id, count: Count::Any }];

/// One instruction's tokens that are left, and the operands that are still expected.
struct Walk<'a, 'g, 't> {
    opcode: u32,
    first_operand: usize,
    slots: &'g [Slot],
    tokens: &'t [Token<'a>],
    is_raw: bool,
}

impl<'a, 'g> Builder<'a, 'g> {
    /// Pushes an instruction's operands.
    pub(super) fn operands(&mut self, opcode: u32, has_type: bool, slots: &'g [Slot], tokens: &[Token<'a>]) -> Wants {
        let mut walk = Walk { opcode, first_operand: self.module.operands.len(), slots, tokens, is_raw: false };
        self.pending.clear();
        if has_type && !self.take_id(&mut walk) {
            self.pending.push(Slot::one(Kind::Id));
        }
        // Most operands are IDs where the grammar wants one, and announce nothing.
        while self.pending.is_empty()
            && let [Slot { kind: Kind::Id, count }, later @ ..] = walk.slots
            && self.take_id(&mut walk)
        {
            if *count != Count::Any {
                walk.slots = later;
            }
        }
        while let Some(token) = walk.tokens.split_off_first() {
            let kind = self.next_kind(&mut walk);
            match *token {
                Token::Id(spelling) => self.push_id(spelling),
                Token::String(ref text) if kind == Kind::Integer && (walk.is_raw || takes_data(opcode)) => {
                    self.words_from_string(text)
                }
                Token::String(ref text) => self.push_text(Class::String, text.clone()),
                Token::AsWritten(text) => self.push_text(Class::Symbol, text.as_bytes().into()),
                Token::Word(number) if kind == Kind::Id => self.push_id(Spelling::Number(number)),
                Token::Word(word) => self.word(kind, word, &mut walk),
                Token::Text(text) => self.text(kind, text, &mut walk),
            }
        }
        match self.pending.last().or(walk.slots.first()).map(|slot| slot.count) {
            Some(Count::One) => Wants::Required,
            Some(_) => Wants::Optional,
            None => Wants::Nothing,
        }
    }

    /// Pushes the next token, if it can be an ID.
    #[inline(always)]
    fn take_id(&mut self, walk: &mut Walk<'a, 'g, '_>) -> bool {
        match walk.tokens.first() {
            Some(&Token::Id(spelling)) => self.push_id(spelling),
            Some(&Token::Word(number)) => self.push_id(Spelling::Number(number)),
            _ => return false,
        }
        walk.tokens = &walk.tokens[1..];
        true
    }

    fn next_kind(&mut self, walk: &mut Walk) -> Kind {
        let Some(&Slot { kind, count }) = self.pending.last().or(walk.slots.first()) else { return Kind::Unknown };
        if count != Count::Any && self.pending.pop().is_none() {
            walk.slots = &walk.slots[1..];
        }
        let (first, second) = match kind {
            Kind::Case => (Kind::TypedNumber, Kind::Id),
            Kind::IdAndInteger => (Kind::Id, Kind::Integer),
            _ => return kind,
        };
        self.pending.push(Slot::one(second));
        first
    }

    /// After something unknown, the grammar no longer says what the remaining tokens are.
    fn lose_track(&mut self, walk: &mut Walk) {
        self.pending.clear();
        walk.slots = &[];
    }

    #[inline(always)]
    fn push_id(&mut self, spelling: Spelling<'a>) {
        let id = self.id(spelling);
        self.push(Class::Id, id.0);
    }

    fn word(&mut self, kind: Kind, word: u32, walk: &mut Walk<'a, 'g, '_>) {
        match kind {
            Kind::Id => self.push_id(Spelling::Number(word)),
            Kind::Integer => self.push(Class::Integer, word),
            Kind::Float => self.push(Class::Number(NumberType::Float(FloatFormat::Single)), word),
            Kind::String => self.string_from_words(word, walk),
            Kind::TypedNumber => self.number_from_words(word, walk),
            Kind::ExtInst => self.ext_inst(word, walk),
            Kind::SpecOp => self.spec_op(word, walk),
            Kind::Enum(kind) if self.module.format == Format::Listing && self.is_always_named(kind) => {
                // glslang prints nothing for a mask of bits that it has no name for, so this is the next operand.
                self.remark("glslang left out a mask that it has no name for".to_owned());
                self.unknown_enumerant(kind, "Unprinted", walk);
                if walk.opcode == op::LOOP_MERGE {
                    // Every loop control takes literals or nothing.
                    self.pending.push(Slot { kind: Kind::Integer, count: Count::Any });
                }
                let kind = self.next_kind(walk);
                self.word(kind, word, walk);
            }
            Kind::Enum(kind) => self.enumerant(kind, word, walk),
            Kind::Case | Kind::IdAndInteger | Kind::Unknown => {
                self.push(Class::Unknown, word);
                self.lose_track(walk);
            }
        }
    }

    fn is_always_named(&self, kind: EnumKind) -> bool {
        matches!(&*self.grammar.enumeration(kind).name, "FunctionControl" | "ImageOperands" | "LoopControl")
    }

    fn text(&mut self, kind: Kind, text: &'a str, walk: &mut Walk<'a, 'g, '_>) {
        if let Some(word) = raw_word(text) {
            (walk.is_raw, self.has_raw_words) = (true, true);
            return self.word(kind, word, walk);
        }
        // After a raw word, spirv-as takes every number for one.
        if walk.is_raw
            && let Some(word) = number::parse_untyped(text)
        {
            return self.word(kind, word, walk);
        }
        let number = || number::parse_word(text);
        let understood = match kind {
            Kind::Enum(kind) => return self.named_enumerant(kind, text, walk),
            Kind::TypedNumber => self.number_from_text(self.number_type_for(walk), text),
            Kind::Float => self.number_from_text(NumberType::Float(FloatFormat::Single), text),
            Kind::ExtInst => {
                let import = self.import(walk).unwrap_or_default();
                let set = self.grammar.extended(import);
                let takes_numbers = import.starts_with(b"NonSemantic.");
                let needs_name = |code| !takes_numbers && set.is_some_and(|set| set.by_code(code).is_some());
                let code = set.and_then(|set| set.by_name(text)).map(|syntax| syntax.code);
                let code = code.or_else(|| self.number_for_name(text, needs_name));
                code.map(|code| self.ext_inst(code, walk))
            }
            Kind::SpecOp => {
                let (core, has_prefix) = (self.grammar.core(), text.starts_with("Op"));
                let code = match core.by_name(text.strip_prefix("Op").unwrap_or(text)) {
                    Some(_) if has_prefix && self.is_for_spirv_as() => self.refuse("an operand has the prefix Op"),
                    Some(syntax) => Some(syntax.code),
                    None => self.number_for_name(text, |code| core.by_code(code).is_some()),
                };
                code.map(|code| self.spec_op(code, walk))
            }
            _ => number().map(|word| self.push(Class::Integer, word)),
        };
        if understood.is_none() {
            if matches!(kind, Kind::Integer | Kind::Float | Kind::Id) && self.module.format == Format::Assembly {
                let wanted = if kind == Kind::Id { "an ID" } else { "a number" };
                self.remark(format!("{text:.40} is not {wanted}, so it is compared as written"));
            }
            self.push_text(Class::Symbol, text.as_bytes().into());
            if self.module.format == Format::Listing {
                self.lose_track(walk);
            }
        }
    }

    /// glslang's listings and rspirv's output follow rules of their own.
    fn is_for_spirv_as(&self) -> bool {
        self.module.format == Format::Assembly && self.dialect != Dialect::Rspirv
    }

    /// The number that `text` is, unless spirv-as would insist on its name.
    fn number_for_name(&mut self, text: &str, needs_name: impl Fn(u32) -> bool) -> Option<u32> {
        match number::parse_word(text)? {
            number if self.is_for_spirv_as() && needs_name(number) => self.refuse("a number stands for a name"),
            number => Some(number),
        }
    }

    /// Gives no value, so that the operand is compared as written.
    fn refuse(&mut self, cause: &'static str) -> Option<u32> {
        self.note_refusal(cause);
        None
    }

    fn string_from_words(&mut self, first: u32, walk: &mut Walk) {
        let mut bytes = first.to_le_bytes().to_vec();
        let mut rest = walk.tokens;
        while bytes.last() != Some(&0)
            && let Some(&Token::Word(word)) = rest.split_off_first()
        {
            bytes.extend(word.to_le_bytes());
        }
        match bytes.iter().position(|&byte| byte == 0) {
            Some(end) if bytes[end..].iter().all(|&byte| byte == 0) => {
                bytes.truncate(end);
                self.push_text(Class::String, bytes.into());
                walk.tokens = rest;
            }
            _ => {
                self.remark("a string is not properly ended, so its words are compared as written".to_owned());
                self.push(Class::Unknown, first);
                self.lose_track(walk);
            }
        }
    }

    /// Data such as `OpConstantDataKHR`'s may be written as a string.
    fn words_from_string(&mut self, text: &[u8]) {
        crate::module::string_words(text).for_each(|word| self.push(Class::Integer, word));
    }

    /// A constant's first operand is its type, and a switch's is its selector.
    fn number_type_for(&self, walk: &Walk) -> NumberType {
        let first = self.module.operands.get(walk.first_operand).and_then(|operand| operand.id());
        first.map(|id| self.number_types[id]).unwrap_or_default()
    }

    fn number_from_text(&mut self, number_type: NumberType, text: &str) -> Option<()> {
        let bits = number_type.parse(text, self.dialect)?;
        self.push(Class::Number(number_type), bits as u32);
        if number_type.is_wide() {
            self.push(Class::HighWord, (bits >> 32) as u32);
        }
        Some(())
    }

    fn number_from_words(&mut self, low: u32, walk: &mut Walk) {
        let number_type = self.number_type_for(walk);
        let high = match walk.tokens.first() {
            Some(&Token::Word(word)) => Some(word),
            Some(Token::Text(text)) => raw_word(text).or_else(|| number::parse_untyped(text).filter(|_| walk.is_raw)),
            _ => None,
        };
        match (number_type, high) {
            (NumberType::Unknown, _) if walk.opcode == op::SWITCH => {
                self.push(Class::Unknown, low);
                self.lose_track(walk);
            }
            (NumberType::Unknown, _) => {
                self.push(Class::Number(number_type), low);
                self.pending.push(Slot { kind: Kind::Integer, count: Count::Any });
            }
            (_, Some(high)) if number_type.is_wide() => {
                self.push(Class::Number(number_type), low);
                self.push(Class::HighWord, high);
                walk.tokens = &walk.tokens[1..];
            }
            _ if number_type.is_wide() => self.push(Class::Unknown, low),
            _ => self.push(Class::Number(number_type), low),
        }
    }

    fn import(&self, walk: &Walk) -> Option<&[u8]> {
        let set: Id = self.module.operands.get(walk.first_operand + 1)?.id()?;
        self.module.string_operand(self.module.definition(set)?, 0)
    }

    fn ext_inst(&mut self, code: u32, walk: &mut Walk<'a, 'g, '_>) {
        let (grammar, import) = (self.grammar, self.import(walk).unwrap_or_default());
        walk.slots = match grammar.extended(import).and_then(|set| set.by_code(code)) {
            // The specification allows such sets nothing but IDs.
            _ if import.starts_with(b"NonSemantic.") => ANY_IDS,
            Some(syntax) => &syntax.slots,
            None if self.module.format == Format::Assembly => &[],
            None => {
                let set = String::from_utf8_lossy(import).into_owned();
                self.remark(format!("unknown instruction {code} of the set {set:?} is compared as written"));
                &[]
            }
        };
        self.push(Class::ExtInst, code);
    }

    fn spec_op(&mut self, code: u32, walk: &mut Walk<'a, 'g, '_>) {
        self.push(Class::SpecOp, code);
        walk.slots = self.grammar.core().by_code(code).map_or(&[], |syntax| &syntax.slots);
    }

    fn enumerant(&mut self, kind: EnumKind, value: u32, walk: &mut Walk) {
        self.push(Class::Enum(kind), value);
        let enumeration = self.grammar.enumeration(kind);
        let mut is_known = true;
        let mut announce = |value| match enumeration.get(value) {
            Some(enumerant) => self.pending.extend(enumerant.parameters.iter().rev()),
            None => is_known = false,
        };
        match enumeration.is_mask {
            true => grammar::bits(value).rev().for_each(announce),
            false => announce(value),
        }
        if !is_known {
            self.remark_unknown(format!("{} {value}", enumeration.name));
            if enumeration.has_parameters {
                self.lose_track(walk);
            }
        }
    }

    fn named_enumerant(&mut self, kind: EnumKind, text: &'a str, walk: &mut Walk) {
        let enumeration = self.grammar.enumeration(kind);
        let is_listing = self.module.format == Format::Listing;
        let mut value_of = |name: &str| match enumeration.value_of(name) {
            None if is_listing => listing::irregular_enumerant(enumeration, name),
            None => self.number_for_name(name, |_| true),
            value => value,
        };
        let value = match enumeration.is_mask {
            true if text.contains('|') => text.split('|').try_fold(0, |mask, name| Some(mask | value_of(name)?)),
            _ => value_of(text),
        };
        let Some(mut value) = value else {
            match text {
                _ if !is_listing && text.split('|').any(|name| number::parse_word(name).is_some()) => {}
                "Bad" => {
                    self.remark(format!("glslang has no name for this {}, so Bad equals only Bad", enumeration.name))
                }
                _ => self.remark_unknown(format!("{} {text}", enumeration.name)),
            }
            return self.unknown_enumerant(kind, text, walk);
        };
        // A listing puts spaces between a mask's bits.
        while is_listing
            && enumeration.is_mask
            && value != 0
            && let Some(Token::Text(name)) = walk.tokens.first()
            && let Some(bit) = value_of(name).filter(|&bit| bit > value)
        {
            value |= bit;
            walk.tokens = &walk.tokens[1..];
        }
        self.enumerant(kind, value, walk);
    }

    fn unknown_enumerant(&mut self, kind: EnumKind, text: &'a str, walk: &mut Walk) {
        self.push_text(Class::Symbol, text.as_bytes().into());
        if self.grammar.enumeration(kind).has_parameters {
            self.lose_track(walk);
        }
    }
}

fn takes_data(opcode: u32) -> bool {
    matches!(opcode, op::CONSTANT_DATA_KHR | op::SPEC_CONSTANT_DATA_KHR)
}

/// Assembly's `!123`, which stands for that word whatever is expected.
pub(super) fn raw_word(text: &str) -> Option<u32> {
    number::parse_word(text.strip_prefix('!')?)
}
