//! A place in a text, with its line number.

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    pub line: u32,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Cursor<'a> {
        Cursor { text, offset: 0, line: 1 }
    }

    pub fn is_at_end(&self) -> bool {
        self.offset >= self.text.len()
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    pub fn rest_of_line(&self) -> &'a str {
        let rest = self.rest();
        &rest[..memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len())]
    }

    /// The next byte. The end of the text reads as the end of a line.
    pub fn peek(&self) -> u8 {
        self.text.as_bytes().get(self.offset).copied().unwrap_or(b'\n')
    }

    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == byte;
        self.offset += usize::from(is_next);
        is_next
    }

    pub fn next_line(&mut self) {
        let length = if self.peek() == b'\n' { 0 } else { self.rest_of_line().len() };
        self.offset = self.text.len().min(self.offset + length + 1);
        self.line += 1;
    }

    pub fn skip_blanks(&mut self) {
        // Indentation is most of a listing, so it is skipped a word at a time.
        while let Some(word) = self.text.as_bytes()[self.offset..].first_chunk() {
            let spaces = (u64::from_le_bytes(*word) ^ u64::from_le_bytes([b' '; 8])).trailing_zeros() / 8;
            self.offset += spaces as usize;
            if spaces < 8 {
                break;
            }
        }
        while is_blank(self.peek()) {
            self.offset += 1;
        }
    }

    /// Takes bytes of this line for as long as `keep` holds. It must treat all non-ASCII bytes alike.
    pub fn take_while(&mut self, keep: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.bytes().position(|byte| byte == b'\n' || !keep(byte)).unwrap_or(rest.len());
        self.offset += length;
        &rest[..length]
    }

    /// Takes `length` bytes, which may span lines.
    pub fn take(&mut self, length: usize) -> &'a str {
        let taken = &self.rest()[..length];
        self.offset += length;
        self.line += taken.bytes().filter(|&byte| byte == b'\n').count() as u32;
        taken
    }
}

pub(super) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r')
}
