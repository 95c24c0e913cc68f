//! A hunk in two columns. Long lines wrap, so nothing is cut off.

use super::{DIM, Terminal, sign, style_of};
use crate::common::report::{facing_rows, printable};
use anstyle::Style;
use spirv_review_engine::Line;
use unicode_width::UnicodeWidthChar;

const NUMBER_WIDTH: usize = 6;

pub(super) fn write(terminal: &Terminal, out: &mut String, lines: &[&Line], width: usize) {
    let column = (width.saturating_sub(3) / 2).max(NUMBER_WIDTH + 12);
    for (old, new) in facing_rows(lines, |line| line.change) {
        let cell = |line: Option<&Line>, number: fn(&Line) -> Option<u32>| {
            line.map(|line| wrap(terminal, line, number(line), column)).unwrap_or_default()
        };
        let (left, right) = (cell(old, |line| line.old), cell(new, |line| line.new));
        for row in 0..left.len().max(right.len()) {
            let (text, used) = left.get(row).map_or(("", 0), |(text, used)| (text, *used));
            out.push_str(text);
            out.extend(std::iter::repeat_n(' ', column.saturating_sub(used)));
            terminal.paint(out, DIM, " │ ");
            out.push_str(right.get(row).map_or("", |(text, _)| text));
            out.push('\n');
        }
    }
}

/// The painted rows of one cell, with their widths.
fn wrap(terminal: &Terminal, line: &Line, number: Option<u32>, column: usize) -> Vec<(String, usize)> {
    let number = format!("{:NUMBER_WIDTH$} ", number.unwrap_or(0));
    let (mut rows, mut row, mut used) = (Vec::new(), String::new(), number.len() + 1);
    terminal.paint(&mut row, DIM, &number);
    terminal.paint(&mut row, style_of(line), sign(line));
    for (style, text) in terminal.styled(line) {
        let mut pending = String::new();
        for character in printable(text).replace('\t', "    ").chars() {
            let width = character.width().unwrap_or(0);
            if used + width > column {
                terminal.paint(&mut row, style, &std::mem::take(&mut pending));
                rows.push((std::mem::take(&mut row), used));
                used = NUMBER_WIDTH + 4;
                terminal.paint(&mut row, Style::new(), &" ".repeat(used));
            }
            pending.push(character);
            used += width;
        }
        terminal.paint(&mut row, style, &pending);
    }
    rows.push((row, used));
    rows
}
