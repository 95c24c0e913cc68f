//! Fits text to the terminal's width.

use crate::common::report::printable;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const RESET: &str = "\x1b[0m";
const TAB: &str = "    ";

/// A longer word is broken wherever the row ends.
const LONGEST_WORD: usize = 20;

/// A painted line as rows, each with its own colours. Nothing is cut off, as the change may be at the end.
pub fn wrap(line: &str, width: usize) -> Vec<String> {
    let line = line.replace('\t', TAB);
    let (mut rows, mut row, mut used, mut style) = (Vec::new(), String::new(), 0, String::new());
    for word in line.split_inclusive(' ') {
        let length: usize = pieces(word.trim_end()).map(|(_, columns)| columns).sum();
        let mut keep_together = if length <= LONGEST_WORD.min(width) { length } else { 0 };
        for (piece, columns) in pieces(word) {
            let needed = columns.max(std::mem::take(&mut keep_together));
            if used > 0 && used + needed > width {
                rows.push(std::mem::replace(&mut row, style.clone()) + if style.is_empty() { "" } else { RESET });
                used = 0;
            }
            match piece {
                RESET => style.clear(),
                _ if piece.starts_with('\x1b') => style += piece,
                _ => used += columns,
            }
            row += piece;
        }
    }
    rows.push(row);
    rows
}

/// Each character and each change of style, with the columns that it takes.
fn pieces(mut rest: &str) -> impl Iterator<Item = (&str, usize)> {
    std::iter::from_fn(move || {
        let (length, columns) = match rest.chars().next()? {
            '\x1b' => (rest.find('m')? + 1, 0),
            next => (next.len_utf8(), next.width().unwrap_or(0)),
        };
        let piece;
        (piece, rest) = rest.split_at(length);
        Some((piece, columns))
    })
}

/// One whole row. Where both do not fit, `left` loses its middle.
pub fn justify(left: &str, right: &str, width: usize) -> String {
    let right = if right.width() + 16 < width { right } else { "" };
    let room = width.saturating_sub(right.width() + 3);
    let mut left = printable(left).replace('\t', " ");
    if left.width() > room {
        let end = left.chars().rev().take(room / 2).collect::<Vec<char>>().into_iter().rev().collect::<String>();
        let end = if end.width() > room / 2 { "" } else { &end };
        left = format!("{}…{end}", wrap(&left, room.saturating_sub(end.width() + 1))[0]);
    }
    format!(" {left}{} {right} ", " ".repeat(room.saturating_sub(left.width())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_colour_goes_on_in_the_next_row_and_wide_characters_stay_whole() {
        assert_eq!(wrap("a\x1b[31mbcd\x1b[0m漢字", 3), ["a\x1b[31mbc\x1b[0m", "\x1b[31md\x1b[0m漢", "字"]);
        assert_eq!(wrap("such files stay", 8), ["such ", "files ", "stay"]);
    }

    #[test]
    fn a_bar_fills_its_row_exactly() {
        for left in ["", "short", &"long ".repeat(30), &"漢".repeat(50)] {
            assert_eq!(justify(left, "right", 40).width(), 40, "{left}");
        }
    }
}
