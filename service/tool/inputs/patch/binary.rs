//! Checks a binary patch before diffy applies it, since diffy 0.5 loops for ever on compressed data that is cut short.

use zlib_rs::{Inflate, InflateFlush, Status};

const BASE85: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// Whether git's lines of base 85 hold a zlib stream to its end.
pub fn is_whole(lines: &[u8]) -> bool {
    let lines = lines.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty());
    let Some(compressed) = lines.map(decode).collect::<Option<Vec<_>>>().map(|lines| lines.concat()) else {
        return false;
    };
    let (mut inflate, mut discarded) = (Inflate::new(true, 15), vec![0; 1 << 16]);
    loop {
        let (read, written) = (inflate.total_in(), inflate.total_out());
        match inflate.decompress(&compressed[read as usize..], &mut discarded, InflateFlush::NoFlush) {
            Ok(Status::StreamEnd) => return true,
            Ok(_) if (inflate.total_in(), inflate.total_out()) != (read, written) => {}
            _ => return false,
        }
    }
}

/// A letter for the number of bytes, then five digits for each four.
fn decode(line: &[u8]) -> Option<Vec<u8>> {
    let value = |digit: &u8| BASE85.iter().position(|known| known == digit).map(|value| value as u32);
    let (letter, digits) = line.split_first()?;
    let word =
        |digits: &[u8]| digits.iter().try_fold(0u32, |sum, digit| sum.checked_mul(85)?.checked_add(value(digit)?));
    let words: Vec<[u8; 4]> =
        digits.chunks(5).map(|digits| word(digits).map(u32::to_be_bytes)).collect::<Option<_>>()?;
    let length = value(letter).filter(|_| letter.is_ascii_alphabetic())? - value(&b'A')? + 1;
    words.as_flattened().get(..length as usize).map(<[u8]>::to_vec)
}
