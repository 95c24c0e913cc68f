//! Which of a file's names a compiler made up, and is free to number differently.

use super::tokens::{PRIME, is_name_character};
use super::{Code, Kind, Token};
use rustc_hash::{FxHashMap, FxHashSet};

/// The words that make a declaration visible to the program that runs the shader.
const INTERFACE: [&str; 14] = [
    "uniform",
    "buffer",
    "in",
    "out",
    "attribute",
    "varying",
    "layout",
    "cbuffer",
    "tbuffer",
    "register",
    "override",
    "constant",
    "extern",
    "@",
];
/// The words whose braces hold members.
const RECORDS: [&str; 4] = ["struct", "class", "union", "enum"];

/// A name without its serial number: `v` for `v_14` and for `v`, `_e` for `_e12`, `%` for `%7`.
pub(crate) fn stem(name: &str) -> &str {
    let name = name.trim_end_matches(PRIME);
    match name.trim_end_matches(|last: char| last.is_ascii_digit()) {
        before if before.len() == name.len() => name,
        before @ ("_" | "_e" | "_expr" | "%" | "$B") => before,
        before => before.strip_suffix('_').unwrap_or(name),
    }
}

/// What a file says of one name.
#[derive(Default)]
pub(crate) struct Usage {
    pub occurrences: usize,
    pub declarations: usize,
    /// How often a `(` follows it.
    pub calls: usize,
    is_declared_first: bool,
}

pub(crate) struct Names<'a> {
    usages: FxHashMap<&'a str, Usage>,
    /// Members, the interface, and whatever a string, a comment or a preprocessor line spells.
    fixed: FxHashSet<&'a str>,
}

impl<'a> Names<'a> {
    pub fn of(code: &Code<'a>) -> Names<'a> {
        let mut names = Names { usages: FxHashMap::default(), fixed: FxHashSet::default() };
        for line in &code.lines {
            let is_directive = line.text.trim_start().starts_with('#');
            for (index, token) in line.tokens.iter().enumerate() {
                let is_text = token.is_comment || is_directive || matches!(token.kind, Kind::Member | Kind::String);
                let is_after_dot = index > 0 && line.tokens[index - 1].text == ".";
                if is_text || is_after_dot {
                    names.fixed.extend(token.text.split(|next| !is_name_character(next) && !"%$".contains(next)));
                } else if token.kind == Kind::Name {
                    let first = || Usage { is_declared_first: token.is_declared, ..Usage::default() };
                    let usage = names.usages.entry(token.text).or_insert_with(first);
                    usage.occurrences += 1;
                    usage.declarations += usize::from(token.is_declared);
                    usage.calls += usize::from(line.tokens.get(index + 1).is_some_and(|next| next.text == "("));
                }
            }
        }
        names.fix_members_and_interface(code);
        names
    }

    fn fix_members_and_interface(&mut self, code: &Code<'a>) {
        // For each open brace, whether it holds members.
        let mut braces: Vec<bool> = Vec::new();
        let (mut statement, mut parentheses) = (Vec::<&Token>::new(), 0usize);
        for token in code.tokens().filter(|token| !token.is_comment) {
            match token.text {
                "(" => parentheses += 1,
                ")" => parentheses = parentheses.saturating_sub(1),
                "{" | "}" | ";" => {
                    let has_any = |words: &[&str]| statement.iter().any(|token| words.contains(&token.text));
                    let is_interface = braces.is_empty() && has_any(&INTERFACE) && !has_any(&["fn"]);
                    let holds_members = is_interface || has_any(&RECORDS);
                    if is_interface || braces.last() == Some(&true) {
                        self.fixed.extend(statement.iter().filter(|token| token.is_declared).map(|token| token.text));
                    }
                    match token.text {
                        "{" => braces.push(holds_members),
                        "}" => braces.truncate(braces.len().saturating_sub(1)),
                        _ => {}
                    }
                    statement.clear();
                }
                _ if parentheses == 0 => statement.push(token),
                _ => {}
            }
        }
    }

    pub fn usage(&self, name: &str) -> Option<&Usage> {
        self.usages.get(name)
    }

    pub fn all(&self) -> impl Iterator<Item = &'a str> {
        self.usages.keys().copied()
    }

    pub fn is_fixed(&self, name: &str) -> bool {
        self.fixed.contains(name)
    }

    /// Whether every occurrence of the name stands for something that this file declares, for its own use.
    pub fn is_private(&self, name: &str) -> bool {
        self.usage(name).is_some_and(|usage| {
            // Nothing in the file calls an entry point.
            let is_entry_point = usage.calls > 0 && usage.occurrences == usage.declarations;
            // A variable may be named `max`, and elsewhere that is the built-in.
            let may_be_built_in = !usage.is_declared_first || (1..usage.occurrences).contains(&usage.calls);
            usage.declarations > 0 && !is_entry_point && !(stem(name) == name && may_be_built_in)
        })
    }
}
