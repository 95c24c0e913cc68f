//! Takes the colours out of what `spirv-dis --color` prints.

use super::assembly;

const ESCAPE: char = '\x1b';

/// The assembly without its colours. Any other text keeps them, since there they may be what a test is about.
pub(super) fn plain_assembly(text: &str) -> Option<String> {
    let (mut plain, mut rest) = (String::with_capacity(text.len()), text);
    let mut line_start = 0;
    while let Some(next) = rest.chars().next() {
        rest = match next {
            ESCAPE => after_colour(rest)?,
            '"' if !plain[line_start..].trim_start().starts_with(';') => copy_string(&rest[1..], &mut plain)?,
            _ => {
                plain.push(next);
                &rest[next.len_utf8()..]
            }
        };
        if next == '\n' || rest.is_empty() {
            let line = plain[line_start..].trim();
            (line.is_empty() || line.starts_with(';') || assembly::starts_module(super::Cursor::new(line)))
                .then_some(())?;
            line_start = plain.len();
        }
    }
    Some(plain)
}

fn after_colour(text: &str) -> Option<&str> {
    let parameters = text.strip_prefix(ESCAPE)?.strip_prefix('[')?;
    parameters.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m')
}

/// Copies a string without the one pair of colours around its content, and gives what follows it.
fn copy_string<'a>(after_quote: &'a str, plain: &mut String) -> Option<&'a str> {
    let mut is_escaped = false;
    let end = after_quote.find(|next| {
        let is_end = next == '"' && !is_escaped;
        is_escaped = next == '\\' && !is_escaped;
        is_end
    })?;
    let content = after_colour(&after_quote[..end])?.strip_suffix("\x1b[0m")?;
    plain.extend(["\"", content, "\""]);
    Some(&after_quote[end + 1..])
}
