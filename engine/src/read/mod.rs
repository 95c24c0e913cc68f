//! From bytes to a document: modules, and the text around them. The format follows from the content.

mod array;
mod assembly;
mod binary;
mod builder;
mod colours;
mod cursor;
mod listing;
mod operands;
pub(crate) mod preamble;
mod quoted;

use crate::grammar::Grammar;
use crate::module::{Module, Spelling};
use cursor::Cursor;
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;
use std::ops::Range;

pub(crate) use assembly::mentioned_ids;

const ESCAPE: u8 = 0x1b;
/// From this many modules in a file on, their spare room adds up.
const MANY_MODULES: usize = 64;
/// It keeps a module that spirv-as refuses from being equivalent to its fix.
const REFUSED: &str = "; spirv-as refuses this line";

/// Something that a reviewer should know about how a file was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Remark {
    pub line: Option<u32>,
    pub message: String,
}

impl Remark {
    fn at(line: u32, message: impl Into<String>) -> Remark {
        Remark { line: Some(line), message: message.into() }
    }
}

/// A file's bytes, and their text with line ends made uniform.
pub(crate) struct Source<'a> {
    pub bytes: &'a [u8],
    /// Empty for a binary.
    pub text: Cow<'a, str>,
    pub encoding: (&'static str, bool),
    pub has_carriage_returns: bool,
    pub is_binary: bool,
    /// Whether `text` lost some of the bytes.
    pub is_lossy: bool,
}

impl<'a> Source<'a> {
    pub fn new(bytes: &'a [u8]) -> Source<'a> {
        let is_binary = binary::is_big_endian(bytes).is_some();
        let (mut text, encoding, is_lossy) = encoding_rs::UTF_8.decode(if is_binary { &[] } else { bytes });
        let is_plain = memchr::memchr2(b'\r', ESCAPE, text.as_bytes()).is_none();
        let has_carriage_returns = !is_plain && text.contains('\r');
        if has_carriage_returns {
            // Where only some lines end in CRLF, the carriage returns may be part of a string, so they stay.
            match text.matches('\n').count() {
                0 => text = text.replace('\r', "\n").into(),
                lines if lines == text.matches("\r\n").count() => text = text.replace("\r\n", "\n").into(),
                _ => {}
            }
        }
        if !is_plain
            && text.contains(char::from(ESCAPE))
            && let Some(plain) = colours::plain_assembly(&text)
        {
            text = plain.into();
        }
        if let Some(spread) = quoted::unescaped(&text) {
            text = spread.into();
        }
        let encoding = (encoding.name(), encoding_rs::Encoding::for_bom(bytes).is_some());
        Source { bytes, text, encoding, has_carriage_returns, is_binary, is_lossy }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Part<'a> {
    Line {
        number: u32,
        text: &'a str,
    },
    /// What declares the array that holds the next module, such as `const uint32_t code[] = {`.
    Declaration {
        number: u32,
        text: &'a str,
    },
    Module(usize),
}

pub(crate) struct Document<'a> {
    pub source: &'a Source<'a>,
    pub parts: Vec<Part<'a>>,
    pub modules: Vec<Module<'a>>,
    pub remarks: Vec<Remark>,
    /// Why the file can only be compared as text.
    pub failure: Option<Remark>,
    /// What follows the last whole instruction of a damaged binary.
    pub unread: &'a [u8],
    /// By a module's index: its assembly, if that has whole lines and at least one instruction, and drew no remark.
    repeatable_texts: FxHashMap<usize, &'a str>,
}

impl<'a> Document<'a> {
    pub fn read(source: &'a Source<'a>, grammar: &Grammar) -> Document<'a> {
        Document::read_from(0, None, source, grammar)
    }

    /// Leaves out the text before the byte `start`. It is quicker if modules have the text that they have in the `earlier`
    /// document, which must have been read with this grammar.
    pub fn read_from(
        start: usize,
        earlier: Option<&Document<'a>>,
        source: &'a Source<'a>,
        grammar: &Grammar,
    ) -> Document<'a> {
        let (parts, modules, remarks, repeatable_texts) = Default::default();
        let mut document = Document { source, parts, modules, remarks, failure: None, unread: &[], repeatable_texts };
        document.failure = match source.bytes.len() {
            0x4000_0000.. => Err(Remark { line: None, message: "the file is larger than 1 GiB".to_owned() }),
            _ if source.is_binary => binary::read(&mut document, grammar),
            _ => document.read_text(start, earlier, grammar),
        }
        .err();
        document
    }

    /// Whether the file's text says all that its bytes do.
    pub fn is_decodable(&self) -> bool {
        !(self.source.is_lossy || self.source.is_binary && self.failure.is_some())
    }

    fn read_text(&mut self, start: usize, earlier: Option<&Document<'a>>, grammar: &Grammar) -> Result<(), Remark> {
        let text: &'a str = &self.source.text;
        let line_of = |offset: usize| 1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() as u32;
        if self.source.is_lossy {
            let line = line_of(text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
            return Err(Remark::at(
                line,
                format!("the file is neither a SPIR-V binary nor {} text", self.source.encoding.0),
            ));
        }
        if let Some(offset) = memchr::memchr(0, text.as_bytes()) {
            let cause = "a NUL byte: the file is foreign data, or UTF-16 without a byte-order mark";
            return Err(Remark::at(line_of(offset), cause));
        }
        let mut cursor = Cursor::new(text);
        cursor.take(start);
        while !cursor.is_at_end() {
            let line = cursor.rest_of_line();
            if listing::starts_module(line) {
                let module = listing::read(&mut cursor, grammar, &mut self.remarks)?;
                self.push_module(module);
            } else if assembly::starts_module(cursor) {
                let copy = earlier.and_then(|earlier| earlier.copy_of_module(self.modules.len(), &mut cursor, grammar));
                let module = copy.map_or_else(|| self.read_assembly(&mut cursor, grammar), Ok)?;
                self.push_module(module);
            } else if let Some(range) = quoted::assembly_in(line, cursor.rest()) {
                self.read_quoted(&mut cursor, range, grammar)?;
            } else if let Some(start) = array::start_in(line) {
                self.read_array(&mut cursor, start, grammar)?;
            } else {
                // Blank lines next to a module are its layout.
                if !(matches!(self.parts.last(), Some(Part::Module(_))) && line.trim().is_empty()) {
                    self.parts.push(Part::Line { number: cursor.line, text: line.strip_suffix('\r').unwrap_or(line) });
                }
                cursor.next_line();
            }
        }
        self.find_mentions();
        Ok(())
    }

    fn read_assembly(&mut self, cursor: &mut Cursor<'a>, grammar: &Grammar) -> Result<Module<'a>, Remark> {
        let (text, first_line, earlier_remarks) = (cursor.rest(), cursor.line, self.remarks.len());
        let module = assembly::read(cursor, grammar, &mut self.remarks)?;
        let text = &text[..text.len() - cursor.rest().len()];
        // What has a meaning apart from the instructions is compared as text that stands before the module.
        let directives = assembly::directives::find(text).into_iter().map(|(index, text)| (first_line + index, text));
        let refusal = module.header.refusal.map(|(line, _)| (line, REFUSED));
        let lines = Vec::from_iter(directives.chain(refusal).map(|(number, text)| Part::Line { number, text }));
        let is_plain = lines.is_empty() && self.remarks.len() == earlier_remarks;
        if text.ends_with('\n') && !module.instructions.is_empty() && is_plain {
            self.repeatable_texts.insert(self.modules.len(), text);
        }
        self.drop_blank_lines();
        self.parts.extend(lines);
        Ok(module)
    }

    /// Reads the assembly that is at `range` of what follows the cursor.
    fn read_quoted(&mut self, cursor: &mut Cursor<'a>, range: Range<usize>, grammar: &Grammar) -> Result<(), Remark> {
        self.parts.push(Part::Line { number: cursor.line, text: cursor.take(range.start) });
        let mut inside = Cursor::new(&cursor.rest()[..range.len()]);
        inside.line = cursor.line;
        let module = self.read_assembly(&mut inside, grammar)?;
        self.push_module(module);
        cursor.take(range.len() - inside.rest().len());
        Ok(())
    }

    /// One of this document's modules, if another file has its text at the cursor, which then moves past it.
    fn copy_of_module(&self, index: usize, cursor: &mut Cursor<'a>, grammar: &Grammar) -> Option<Module<'a>> {
        let text = self.repeatable_texts.get(&index).filter(|text| cursor.rest().starts_with(**text))?;
        let mut end = *cursor;
        end.take(text.len());
        assembly::is_after_module(end).then_some(())?;
        let copy = self.modules[index].moved_to_line(cursor.line);
        if cfg!(debug_assertions) {
            let (mut cursor, mut remarks) = (*cursor, Vec::new());
            assert_eq!(assembly::read(&mut cursor, grammar, &mut remarks).as_ref(), Ok(&copy));
            assert_eq!((cursor.rest().len(), cursor.line, remarks), (end.rest().len(), end.line, Vec::new()));
        }
        *cursor = end;
        Some(copy)
    }

    /// Reads the array whose numbers begin at `start` of this line. Of the C around it only the declaration counts.
    fn read_array(&mut self, cursor: &mut Cursor<'a>, start: usize, grammar: &Grammar) -> Result<(), Remark> {
        self.parts.push(Part::Line { number: cursor.line, text: cursor.take(start) });
        self.drop_wrapping();
        if let Some(&Part::Line { number, text }) = self.parts.last()
            && text.trim_end().ends_with(['{', '[', '='])
        {
            self.parts.pop();
            self.drop_wrapping();
            self.parts.push(Part::Declaration { number, text: text.trim() });
        }
        let module = array::read(cursor, grammar, &mut self.remarks)?;
        self.push_module(module);
        while !cursor.is_at_end() && array::is_wrapping(cursor.rest_of_line()) {
            cursor.next_line();
        }
        Ok(())
    }

    fn drop_blank_lines(&mut self) {
        while self.parts.pop_if(|part| matches!(part, Part::Line { text, .. } if text.trim().is_empty())).is_some() {}
    }

    fn drop_wrapping(&mut self) {
        while self.parts.pop_if(|part| matches!(part, Part::Line { text, .. } if array::is_wrapping(text))).is_some() {}
    }

    /// Whether the file is modules alone, so that there is nothing to compare another file's declarations with.
    pub fn is_bare(&self) -> bool {
        !self.parts.is_empty() && self.parts.iter().all(|part| matches!(part, Part::Module(_)))
    }

    fn find_mentions(&mut self) {
        let lines = self.parts.iter().filter_map(|part| match *part {
            Part::Line { text, .. } => Some(text),
            Part::Declaration { .. } | Part::Module(_) => None,
        });
        let spellings: FxHashSet<Spelling> = lines.flat_map(mentioned_ids).collect();
        if spellings.is_empty() {
            return;
        }
        for module in &mut self.modules {
            module.mentioned = module.ids().filter(|&id| spellings.contains(&module.spelling(id))).collect();
        }
    }

    fn push_module(&mut self, mut module: Module<'a>) {
        if self.modules.len() >= MANY_MODULES {
            module.shrink();
        }
        self.drop_blank_lines();
        self.parts.push(Part::Module(self.modules.len()));
        self.modules.push(module);
    }
}
