//! Assembly as spirv-dis, rspirv and people write it. An instruction ends where the next begins, as for spirv-as.

pub(super) mod directives;
mod raw;
mod words;

use super::Remark;
use super::builder::{Builder, Opcode, Token, Wants};
use super::cursor::Cursor;
use super::operands::raw_word;
use crate::grammar::{Grammar, op};
use crate::hash;
use crate::module::{Format, Module, Spelling};
use rustc_hash::FxHashMap;
use words::{Head, head, is_at_head, skip_layout};

pub(crate) use words::mentioned_ids;

pub(super) fn starts_module(cursor: Cursor) -> bool {
    let line = cursor.rest_of_line().trim();
    let is_header = line.strip_prefix(';').is_some_and(|comment| is_title(comment) || version(comment).is_some());
    is_header || is_at_head(cursor)
}

fn is_title(comment: &str) -> bool {
    comment.trim() == "SPIR-V"
}

fn version(comment: &str) -> Option<u32> {
    let (major, minor) = comment.trim().strip_prefix("Version:")?.trim().split_once('.')?;
    Some(u32::from(major.parse::<u8>().ok()?) << 16 | u32::from(minor.parse::<u8>().ok()?) << 8)
}

/// Reads a module, and leaves the cursor after its last instruction: later comments may be the next one's banner.
pub(super) fn read<'a>(
    cursor: &mut Cursor<'a>,
    grammar: &Grammar,
    remarks: &mut Vec<Remark>,
) -> Result<Module<'a>, Remark> {
    let start = *cursor;
    let mut builder = read_with(FxHashMap::default(), cursor, grammar)?;
    if builder.has_raw_words {
        let numbers = raw::numbers_of_names(&builder.module);
        if !numbers.is_empty() {
            *cursor = start;
            builder = read_with(numbers, cursor, grammar)?;
        }
    }
    Ok(builder.finish(remarks))
}

/// Whether an instruction that ends before the cursor is surely a module's last, whatever it is: only comments stand
/// between it and the end of the file, or the title and then the first instruction of another module. A version
/// before that title would still be this module's.
pub(super) fn is_after_module(mut cursor: Cursor) -> bool {
    let mut has_title = false;
    while !cursor.is_at_end() {
        cursor.skip_blanks();
        match cursor.rest_of_line().strip_prefix(';') {
            Some(comment) if !has_title && version(comment).is_some() => return false,
            Some(comment) => has_title |= is_title(comment),
            None if cursor.peek() == b'\n' => {}
            None => return has_title && is_at_head(cursor),
        }
        cursor.next_line();
    }
    true
}

fn read_with<'a, 'g>(
    numbers: FxHashMap<&'a str, u32>,
    cursor: &mut Cursor<'a>,
    grammar: &'g Grammar,
) -> Result<Builder<'a, 'g>, Remark> {
    let builder = Builder::new(Format::Assembly, cursor.line, cursor.rest().len(), grammar);
    let mut reader =
        Reader { builder, cursor: *cursor, tokens: Vec::new(), wants: Wants::Nothing, numbers, next_head: None };
    let mut comments = 0;
    while !reader.cursor.is_at_end() {
        reader.cursor.skip_blanks();
        if reader.cursor.peek() == b'\n' {
            reader.cursor.next_line();
            continue;
        } else if reader.cursor.eat(b';') {
            let comment = reader.cursor.rest_of_line();
            if is_title(comment) && reader.cursor.line != reader.builder.module.header.line {
                break;
            }
            let is_header = reader.header_line(comment)?;
            reader.cursor.next_line();
            if !is_header {
                comments = hash::mix(comments, hash::bytes(comment.trim().as_bytes()));
                continue;
            }
        } else if !reader.instruction()? {
            reader.expect_no_more_instructions()?;
            break;
        }
        reader.builder.module.header.comments ^= std::mem::take(&mut comments);
        *cursor = reader.cursor;
    }
    Ok(reader.builder)
}

struct Reader<'a, 'g> {
    builder: Builder<'a, 'g>,
    cursor: Cursor<'a>,
    tokens: Vec<Token<'a>>,
    /// What the last instruction could still take.
    wants: Wants,
    /// The names that are read as numbers, because raw words refer to them so.
    numbers: FxHashMap<&'a str, u32>,
    /// The next instruction's head and the cursor after it, if the search for more operands has met it.
    next_head: Option<(Head<'a>, Cursor<'a>)>,
}

impl<'a> Reader<'a, '_> {
    fn header_line(&mut self, comment: &str) -> Result<bool, Remark> {
        let (header, line) = (&mut self.builder.module.header, self.cursor.line);
        let is_before_code = self.builder.module.instructions.is_empty();
        match comment.trim().split_once(':') {
            Some(("Version", _)) if is_before_code || version(comment).is_some() => {
                let version = version(comment).ok_or_else(|| Remark::at(line, "the version is not like 1.3"))?;
                if *header.version.get_or_insert(version) != version {
                    return Err(Remark::at(line, "the module has two versions"));
                }
                header.version_line = line;
            }
            Some((field @ ("Generator" | "Bound" | "Schema"), value)) if is_before_code => {
                header.provenance = hash::mix(header.provenance, hash::bytes(value.trim().as_bytes()));
                self.builder.dialect = self.builder.dialect.with_header_field(field, value.trim());
            }
            _ => return Ok(is_title(comment)),
        }
        Ok(true)
    }

    /// Reads an instruction if one starts here.
    fn instruction(&mut self) -> Result<bool, Remark> {
        let start = self.cursor;
        self.builder.line = start.line;
        self.tokens.clear();
        let next_head = match self.next_head.take() {
            Some((head, after)) => {
                self.cursor = after;
                Some(head)
            }
            None => head(&mut self.cursor),
        };
        match next_head {
            Some(Head::Named { result, name, lacks_blanks }) => {
                if lacks_blanks {
                    self.builder.note_refusal("its = lacks a blank on one side");
                }
                self.named_instruction(result, name)?
            }
            Some(Head::Numbered(first_word)) => {
                self.tokens.push(Token::Word(first_word));
                self.raw_instructions()?;
            }
            None => {
                self.cursor = start;
                if !is_at_raw_word(start) {
                    return Ok(false);
                }
                self.raw_instructions()?;
            }
        }
        Ok(true)
    }

    fn named_instruction(&mut self, result: Option<Spelling<'a>>, name: &'a str) -> Result<(), Remark> {
        let (opcode, has_type) = match self.builder.grammar.core().by_name(name) {
            Some(syntax) => (Opcode::Known(syntax), syntax.has_type),
            None => (Opcode::UnknownName(name), false),
        };
        let (result, takes_opcode) = (result.map(|result| self.numbered(result)), name == "SpecConstantOp");
        self.read_tokens(takes_opcode)?;
        self.wants = self.builder.instruction(opcode, result, has_type, &self.tokens);
        while self.moves_on_to_operands() {
            self.read_tokens(takes_opcode)?;
            // Only a required operand changes what is wanted next, and a long switch must not be added once per line.
            while self.wants != Wants::Required && self.moves_on_to_operands() {
                self.read_tokens(takes_opcode)?;
            }
            self.builder.retract();
            self.wants = self.builder.instruction(opcode, result, has_type, &self.tokens);
        }
        Ok(())
    }

    fn raw_instructions(&mut self) -> Result<(), Remark> {
        self.wants = Wants::Optional;
        self.read_tokens(false)?;
        while self.moves_on_to_operands() {
            self.read_tokens(false)?;
        }
        self.wants = Wants::Nothing;
        let line = self.builder.line;
        raw::add_instructions(&mut self.builder, &self.tokens).map_err(|cause| Remark::at(line, cause))
    }

    #[inline]
    fn moves_on_to_operands(&mut self) -> bool {
        let mut ahead = self.cursor;
        skip_layout(&mut ahead);
        let mut after_head = ahead;
        self.next_head = head(&mut after_head).map(|head| (head, after_head));
        let goes_on = self.next_head.is_none() && !ahead.is_at_end() && self.has_operands_at(ahead);
        if goes_on {
            self.cursor = ahead;
        }
        goes_on
    }

    /// Whether a later line that starts no instruction goes on with the last one. Other text may follow a module.
    #[cold]
    fn has_operands_at(&self, ahead: Cursor) -> bool {
        let is_operand = |word: &str| {
            word.starts_with('%')
                || word.trim_start_matches(['!', '-']).starts_with(|first: char| first.is_ascii_digit())
                    && !word.contains(':')
                || word.split('|').all(|name| self.builder.grammar.has_enumerant(name))
        };
        let before_strings = ahead.rest_of_line().split(['"', ';']).next().unwrap_or_default();
        let mut words = before_strings.split_whitespace().take_while(|word| !word.starts_with("Op") && *word != "=");
        let is_next_line = ahead.line == self.cursor.line;
        match self.wants {
            Wants::Required => is_next_line || words.all(is_operand),
            Wants::Optional => words.all(is_operand),
            // They are too many, or the grammar does not know the instruction. As text, an ID would go unmatched.
            Wants::Nothing => is_next_line && matches!(ahead.peek(), b'"' | b'%'),
        }
    }

    /// Reads to the end of the line or to the next instruction. With `takes_opcode`, the second token may name one.
    fn read_tokens(&mut self, takes_opcode: bool) -> Result<(), Remark> {
        // A copy can stay in registers.
        let mut cursor = self.cursor;
        self.cursor = loop {
            cursor.skip_blanks();
            let start = cursor;
            match cursor.peek() {
                b'%' => {
                    cursor.eat(b'%');
                    let id = words::id(&mut cursor);
                    cursor.skip_blanks();
                    if cursor.peek() == b'=' && is_at_head(start) {
                        break start;
                    }
                    self.tokens.push(Token::Id(self.numbered(id)));
                }
                b'\n' => break cursor.at_next_line(),
                b';' => {
                    let comment = hash::bytes(start.rest_of_line().trim_end().as_bytes());
                    self.builder.module.header.comments = self.builder.module.header.comments.wrapping_add(comment);
                    break start.at_next_line();
                }
                b'"' => {
                    let mut after = start;
                    self.tokens.push(words::string(&mut after, self.builder.dialect)?);
                    cursor = after;
                    if words::is_word_byte(cursor.peek()) {
                        self.builder.note_refusal("no blank follows a string");
                    }
                }
                b'O' if !(takes_opcode && self.tokens.len() == 1) && is_at_head(start) => break start,
                _ => self.tokens.push(Token::Text(words::word(&mut cursor))),
            }
        };
        Ok(())
    }

    #[inline]
    fn numbered(&self, spelling: Spelling<'a>) -> Spelling<'a> {
        match spelling {
            Spelling::Name(name) if !self.numbers.is_empty() => {
                self.numbers.get(name).map_or(spelling, |&number| Spelling::Number(number))
            }
            _ => spelling,
        }
    }

    /// Text may follow a module, but in the middle of one it could be an operand, whose IDs would go unmatched.
    fn expect_no_more_instructions(&self) -> Result<(), Remark> {
        let is_whole =
            self.builder.module.instructions.iter().any(|instruction| instruction.opcode == op::MEMORY_MODEL);
        let mut ahead = self.cursor;
        let mut is_inside = self.wants == Wants::Required || ahead.peek() == b'%';
        while !is_inside && !ahead.is_at_end() {
            let line = ahead.rest_of_line().trim();
            let starts_another = is_whole && line.starts_with("OpCapability ");
            if starts_another || line.strip_prefix(';').is_some_and(is_title) || super::listing::starts_module(line) {
                break;
            }
            is_inside =
                is_at_head(Cursor::new(line)) || is_at_raw_word(Cursor::new(line)) || line.starts_with("OpUnknown(");
            ahead.next_line();
        }
        if is_inside {
            Err(Remark::at(self.cursor.line, "this line of the module is not an instruction"))
        } else {
            Ok(())
        }
    }
}

fn is_at_raw_word(mut cursor: Cursor) -> bool {
    raw_word(words::word(&mut cursor)).is_some()
}
