//! Fits text to the terminal's width.

use crate::tool::report::printable;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const RESET: &str = "\x1b[0m";
const TAB: &str = "    ";

/// A painted line as rows, each with its own colours. Nothing is cut off, as the change may be at the end.
pub fn wrap(line: &str, width: usize) -> Vec<String> {
    let line = line.replace('\t', TAB);
    let (mut rows, mut row, mut used) = (Vec::new(), String::new(), 0);
    let (mut style, mut rest) = (String::new(), line.as_str());
    while let Some(next) = rest.chars().next() {
        let length = if next == '\x1b' { rest.find('m').map_or(rest.len(), |end| end + 1) } else { next.len_utf8() };
        let (piece, columns) = (&rest[..length], if next == '\x1b' { 0 } else { next.width().unwrap_or(0) });
        if used + columns > width && used > 0 {
            rows.push(std::mem::replace(&mut row, style.clone()) + if style.is_empty() { "" } else { RESET });
            used = 0;
        }
        match piece {
            RESET => style.clear(),
            _ if next == '\x1b' => style += piece,
            _ => used += columns,
        }
        row += piece;
        rest = &rest[length..];
    }
    rows.push(row);
    rows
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
    }

    #[test]
    fn a_bar_fills_its_row_exactly() {
        for left in ["", "short", &"long ".repeat(30), &"漢".repeat(50)] {
            assert_eq!(justify(left, "right", 40).width(), 40, "{left}");
        }
    }
}
