//! Finds assembly inside the string of a snapshot, as Jest and insta write it.

const STARTS: [&str; 2] = ["; SPIR-V", "OpCapability "];
const LAST_OPCODE: &str = "OpFunctionEnd";

/// The offset after a quote that opens a module.
fn opening(line: &str) -> Option<usize> {
    let start = line.find('"')? + 1;
    STARTS.iter().any(|first| line[start..].trim_start().starts_with(first)).then_some(start)
}

/// Where the assembly is in `rest`, if a quote in its first `line` opens a string of several lines that holds some.
pub(super) fn assembly_in(line: &str, rest: &str) -> Option<std::ops::Range<usize>> {
    let start = opening(line).filter(|&start| !line[start..].contains(['"', '\\']))?;
    let closing = |(at, _): (usize, &str)| {
        let after = rest[at + LAST_OPCODE.len()..].trim_start();
        after.starts_with('"').then_some(rest.len() - after.len())
    };
    Some(start..rest.match_indices(LAST_OPCODE).find_map(closing).filter(|&end| end > start)?)
}

/// The text with each module that is a string on one line, as `{:?}` prints it, spread over lines.
pub(super) fn unescaped(text: &str) -> Option<String> {
    let ends_string =
        |start: usize| ["\"", "\\n\""].iter().any(|end| text[start + LAST_OPCODE.len()..].starts_with(end));
    memchr::memmem::find_iter(text.as_bytes(), LAST_OPCODE).any(ends_string).then_some(())?;
    let spread = |line: &str| {
        let (start, end) = (opening(line)?, line.rfind('"')?);
        let assembly: String = serde_json::from_str(line.get(start - 1..=end)?).ok()?;
        let is_module = assembly.trim_end().ends_with(LAST_OPCODE) && assembly.contains('\n');
        is_module.then(|| [&line[..start], &assembly, &line[end..]].concat())
    };
    Some(text.split_inclusive('\n').map(|line| spread(line).unwrap_or_else(|| line.to_owned())).collect())
}
