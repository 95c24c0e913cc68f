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
        { *self }.take_while(|_| true)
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

    #[inline]
    pub fn skip_blanks(&mut self) {
        // Most gaps are one space or none.
        self.eat(b' ');
        if is_blank(self.peek()) {
            self.offset += self.length_while(is_blank);
        }
    }

    /// Takes bytes of this line for as long as `keep` holds. It must treat all non-ASCII bytes alike.
    #[inline]
    pub fn take_while(&mut self, keep: impl Fn(u8) -> bool) -> &'a str {
        let start = self.offset;
        self.offset += self.length_while(|byte| (byte != b'\n') & keep(byte));
        &self.text[start..self.offset]
    }

    /// Tests a chunk at a time, which is a few vector instructions if `keep` has no branch.
    #[inline]
    fn length_while(&self, keep: impl Fn(u8) -> bool) -> usize {
        let (rest, mut length) = (&self.text.as_bytes()[self.offset..], 0);
        while let Some(chunk) = rest[length..].first_chunk::<16>() {
            let mut stops = [0; 16];
            for (stop, &byte) in stops.iter_mut().zip(chunk) {
                *stop = if keep(byte) { 0 } else { u8::MAX };
            }
            match u128::from_le_bytes(stops) {
                0 => length += 16,
                stops => return length + stops.trailing_zeros() as usize / 8,
            }
        }
        length + rest[length..].iter().take_while(|&&byte| keep(byte)).count()
    }

    /// Takes a decimal number, if one that fits a word is next.
    #[inline]
    pub fn take_number(&mut self) -> Option<u32> {
        let mut digits = self.text.as_bytes()[self.offset..].iter().take_while(|byte| byte.is_ascii_digit());
        let append = |(number, length): (u32, usize), digit: &u8| {
            Some((number.checked_mul(10)?.checked_add((digit - b'0').into())?, length + 1))
        };
        let (number, length) = digits.try_fold((0, 0), append)?;
        self.offset += length;
        (length > 0).then_some(number)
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
    (byte == b' ') | (byte == b'\t') | (byte == b'\r')
}

/// Whether a byte may be part of an opcode's name.
pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | (byte == b'_')
}
