//! The comments in a module that a test runner reads, such as `; RUN:` and `; CHECK-NEXT:`.

/// Each such comment of `text`, from its `;`, with the number of lines before it.
pub(in crate::read) fn find(text: &str) -> Vec<(u32, &str)> {
    let mut found = Vec::new();
    if !has_directive(text) {
        return found;
    }
    let (mut is_in_string, mut is_escaped) = (false, false);
    for (index, line) in (0..).zip(text.lines()) {
        let starts_comment = |next: char| {
            let is_plain = !std::mem::take(&mut is_escaped);
            is_escaped = is_plain && is_in_string && next == '\\';
            is_in_string ^= is_plain && next == '"';
            next == ';' && !is_in_string
        };
        let comment = line.find(starts_comment).map(|start| line[start..].trim_end());
        found.extend(comment.filter(|comment| has_directive(comment)).map(|comment| (index, comment)));
    }
    found
}

/// FileCheck takes any prefix, and by custom they are in capitals.
fn has_directive(text: &str) -> bool {
    let ends_in_prefix = |before: &[u8]| {
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-{}".contains(byte);
        let word = &before[before.len() - before.iter().rev().take_while(is_part).count()..];
        matches!(word, [b'A'..=b'Z', b'A'..=b'Z' | b'0'..=b'9', ..])
    };
    memchr::memchr_iter(b':', text.as_bytes()).any(|colon| ends_in_prefix(&text.as_bytes()[..colon]))
}
