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

    pub fn rest_of_line(self) -> &'a str {
        let rest = self.rest();
        &rest[..memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len())]
    }

    /// The next byte. The end of the text reads as the end of a line.
    pub fn peek(&self) -> u8 {
        self.text.as_bytes().get(self.offset).copied().unwrap_or(b'\n')
    }

    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == byte;
        if is_next {
            self.offset += 1;
        }
        is_next
    }

    #[inline(always)]
    pub fn at_next_line(mut self) -> Cursor<'a> {
        self.next_line();
        self
    }

    #[inline(always)]
    pub fn next_line(&mut self) {
        let length = if self.peek() == b'\n' { 0 } else { self.rest_of_line().len() };
        self.offset = self.text.len().min(self.offset + length + 1);
        self.line += 1;
    }

    #[inline(always)]
    pub fn skip_blanks(&mut self) {
        // Indentation is most of a listing, so spaces are skipped eight at a time.
        while let Some(bytes) = self.next_bytes() {
            let spaces = (bytes ^ each_byte(b' ')).trailing_zeros() / 8;
            self.offset += spaces as usize;
            if spaces < 8 {
                break;
            }
        }
        while is_blank(self.peek()) {
            self.offset += 1;
        }
    }

    fn next_bytes(&self) -> Option<u64> {
        Some(u64::from_le_bytes(*self.text.as_bytes().get(self.offset..)?.first_chunk()?))
    }

    /// Takes bytes up to a blank, the end of the line, or one of the `signs`, which are ASCII.
    #[inline(always)]
    pub fn take_word<const N: usize>(&mut self, signs: [u8; N]) -> &'a str {
        let start = self.offset;
        loop {
            if let Some(bytes) = self.next_bytes() {
                let is_sign = |sign: &u8| bytes_below(bytes ^ each_byte(*sign), 1);
                let suspects = signs.iter().map(is_sign).fold(bytes_below(bytes, b' ' + 1), |a, b| a | b);
                self.offset += suspects.trailing_zeros() as usize / 8;
                if suspects == 0 {
                    continue;
                }
            }
            let byte = self.peek();
            if is_blank(byte) || byte == b'\n' || signs.contains(&byte) {
                return &self.text[start..self.offset];
            }
            self.offset += 1;
        }
    }

    /// Takes bytes of this line for as long as `keep` holds. It must treat all non-ASCII bytes alike.
    #[inline(always)]
    pub fn take_while(&mut self, keep: impl Fn(u8) -> bool) -> &'a str {
        let start = self.offset;
        self.offset += self.length_while(|byte| (byte != b'\n') & keep(byte));
        &self.text[start..self.offset]
    }

    /// Tests a chunk at a time, which is a few vector instructions if `keep` has no branch.
    #[inline(always)]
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
    #[inline(always)]
    pub fn take_number(&mut self) -> Option<u32> {
        // The lengths of IDs vary too much for a loop's end to be predicted.
        if let Some(digits) = self.next_bytes().map(|bytes| bytes ^ each_byte(b'0')) {
            let others = (digits | ((digits & each_byte(0x7f)) + each_byte(0x80 - 10))) & each_byte(0x80);
            if let length @ 1..8 = others.trailing_zeros() / 8 {
                self.offset += length as usize;
                return Some(value_of_digits(digits << (64 - 8 * length)));
            }
        }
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
        self.line += memchr::memchr_iter(b'\n', taken.as_bytes()).count() as u32;
        taken
    }
}

const fn each_byte(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// The number that eight digits spell, one in each byte and the first in the lowest.
const fn value_of_digits(digits: u64) -> u32 {
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    (fours as u32) * 10_000 + (fours >> 32) as u32
}

/// Its lowest set bit is in the first of the bytes that is less than `limit`, which is ASCII.
const fn bytes_below(bytes: u64, limit: u8) -> u64 {
    bytes.wrapping_sub(each_byte(limit)) & !bytes & each_byte(0x80)
}

pub(super) fn is_blank(byte: u8) -> bool {
    (byte == b' ') | (byte == b'\t') | (byte == b'\r')
}

/// Whether a byte may be part of an opcode's name.
pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | (byte == b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_of_any_length_is_read_whatever_follows_it() {
        for digits in
            (1..=11).flat_map(|length| ["98765432109", "00100999999", "42949672950"].map(|all| &all[..length]))
        {
            for end in ["", "\n", ": and more words", "/ and more words", "é and more words"] {
                let text = format!("{digits}{end}");
                let (mut cursor, number) = (Cursor::new(&text), digits.parse().ok());
                assert_eq!((cursor.take_number(), cursor.rest()), (number, if number.is_some() { end } else { &text }));
            }
        }
    }

    #[test]
    fn words_and_blanks_end_at_the_same_byte_wherever_a_chunk_does() {
        for length in 0..40 {
            for (filler, end) in ["a", "é", "\u{1}", "!"].into_iter().flat_map(|filler| ENDS.map(|end| (filler, end)))
            {
                let word = filler.repeat(length);
                let text = format!("{}\t{word}{end}", " ".repeat(length));
                let mut cursor = Cursor::new(&text);
                cursor.skip_blanks();
                if length > 0 {
                    assert_eq!({ cursor }.take_word([b';']), word);
                    assert_eq!(cursor.take_while(|byte| !is_blank(byte) && byte != b';'), word);
                }
            }
        }
        const ENDS: [&str; 6] = ["", "\n", "\r\n", " and more words", "\tand more words", ";a long comment"];
    }
}
