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
/// The words that keep a global variable from that program. Without one, HLSL makes it a uniform.
const PRIVATE: [&str; 6] = ["static", "private", "workgroup", "shared", "groupshared", "threadgroup"];
/// The words that let that program call a function. HLSL's attributes start with `[`.
const ENTRY: [&str; 8] = ["[", "export", "kernel", "compute", "vertex", "fragment", "mesh", "task"];
/// No language has a built-in function that starts so.
const OWN_PREFIXES: [&str; 3] = ["tint_", "naga_", "_"];
/// The words whose braces hold members.
pub(super) const RECORDS: [&str; 4] = ["struct", "class", "union", "enum"];

/// A name without its serial number: `v` for `v_14` and for `v`, `_e` for `_e12`, `%` for `%7`, `_copy` for `_20_copy`.
pub(crate) fn stem(name: &str) -> &str {
    let name = name.trim_end_matches(PRIME);
    match name.trim_end_matches(|last: char| last.is_ascii_digit()) {
        before if before.len() == name.len() => after_leading_number(name).unwrap_or(name),
        before @ ("_" | "_e" | "_expr" | "%" | "$B") => before,
        before => before.strip_suffix('_').unwrap_or(name),
    }
}

fn after_leading_number(name: &str) -> Option<&str> {
    let rest = name.strip_prefix('_')?.trim_start_matches(|first: char| first.is_ascii_digit());
    (rest.len() + 1 < name.len() && rest.starts_with('_')).then_some(rest)
}

/// What a file says of one name.
#[derive(Default)]
pub(crate) struct Usage {
    pub occurrences: usize,
    pub declarations: usize,
    /// How often a `(` follows it.
    pub calls: usize,
    /// How often it is declared as a function.
    definitions: usize,
    is_declared_first: bool,
}

pub(crate) struct Names<'a> {
    usages: FxHashMap<&'a str, Usage>,
    /// Members, the interface, what does not resolve by scope, and whatever a string, a comment or a preprocessor line spells.
    fixed: FxHashSet<&'a str>,
}

impl<'a> Names<'a> {
    pub fn of(code: &Code<'a>) -> Names<'a> {
        let mut names = Names { usages: FxHashMap::default(), fixed: FxHashSet::default() };
        for (line, is_directive) in code.lines.iter().zip(code.directives()) {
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
                    let is_called = line.tokens.get(index + 1).is_some_and(|next| next.text == "(");
                    usage.calls += usize::from(is_called);
                    usage.definitions += usize::from(is_called && token.is_declared);
                }
            }
        }
        names.fix_members_and_interface(code);
        // An IR's values have no scopes, and no other file can name them.
        let unresolved = super::scopes::unresolved(code).unwrap_or_else(|| names.all().collect());
        names.fixed.extend(unresolved.into_iter().filter(|name| !name.starts_with(['%', '$'])));
        names
    }

    fn fix_members_and_interface(&mut self, code: &Code<'a>) {
        // For each open brace, whether it holds members.
        let mut braces: Vec<bool> = Vec::new();
        let tokens = Vec::from_iter(code.tokens().filter(|token| !token.is_comment));
        for statement in tokens.split_inclusive(|token| matches!(token.text, "{" | "}" | ";")) {
            let outside = outside_parentheses(statement);
            let has_any = |words: &[&str]| outside.iter().any(|token| words.contains(&token.text));
            let is_function = statement.windows(2).any(|two| two[0].is_declared && two[1].text == "(");
            let is_interface = braces.is_empty() && has_any(&INTERFACE) && !has_any(&["fn"]);
            let is_visible = match braces.last() {
                Some(&holds_members) => holds_members,
                None if is_function => is_interface || has_any(&ENTRY),
                None => is_interface || !has_any(&PRIVATE) && !has_any(&RECORDS),
            };
            if is_visible {
                let is_listed =
                    |index: &usize| outside[*index].is_declared || *index > 0 && outside[index - 1].text == ",";
                self.fixed.extend(
                    (0..outside.len())
                        .filter(is_listed)
                        .map(|index| outside[index].text)
                        .filter(|name| !name.starts_with(['%', '$'])),
                );
            }
            // A parameter that the pipeline fills in.
            let is_bound = |item: &&[&Token]| {
                item.iter().any(|token| {
                    matches!(token.text, "uniform" | "buffer" | "texture" | "sampler") && !token.is_declared
                })
            };
            let bound = statement
                .split(|token| token.text == ",")
                .filter(|_| braces.is_empty() && is_function)
                .filter(is_bound);
            self.fixed
                .extend(bound.filter_map(|item| item.iter().rfind(|token| token.is_declared)).map(|token| token.text));
            match statement[statement.len() - 1].text {
                "{" => braces.push(is_interface || has_any(&RECORDS)),
                "}" => braces.truncate(braces.len().saturating_sub(1)),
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
            let is_entry_point =
                usage.calls > 0 && (usage.occurrences == usage.declarations || usage.calls == usage.definitions);
            // A variable or an overload may be named `max`, and elsewhere that is the built-in.
            let is_own = name.len() == 1 || OWN_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
            let may_be_built_in = !usage.is_declared_first || usage.calls > 0 && !is_own;
            usage.declarations > 0 && !is_entry_point && !(stem(name) == name && may_be_built_in)
        })
    }
}

fn outside_parentheses<'t, 'a>(statement: &[&'t Token<'a>]) -> Vec<&'t Token<'a>> {
    let mut depth = 0usize;
    let is_outside = |token: &&Token| {
        depth = depth.saturating_add_signed(isize::from(token.text == "(") - isize::from(token.text == ")"));
        depth == 0 && token.text != ")"
    };
    statement.iter().copied().filter(is_outside).collect()
}
