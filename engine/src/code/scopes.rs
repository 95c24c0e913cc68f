//! Resolves each use of a name by scope. What does not provably resolve to a local, a parameter or one of the file's
//! functions is unresolved, and keeps its spelling.

use super::{Code, Kind, Token};
use rustc_hash::{FxHashMap, FxHashSet};

/// What may stand between a statement's start and the name that it declares, apart from other names.
const SIGNS_IN_TYPES: [&str; 2] = ["*", "&"];
const STATEMENTS: [&str; 8] = ["return", "else", "case", "goto", "do", "extern", "uniform", "default"];
/// Metal's own headers, whose macros name nothing of the file's.
const KNOWN_HEADERS: [&str; 2] = ["<metal_", "<simd/"];

/// The names with an occurrence that is unresolved, or `None` if macros could use any name unseen.
pub(super) fn unresolved<'a>(code: &Code<'a>) -> Option<FxHashSet<&'a str>> {
    let mut walk = Walk::default();
    // The tokens since the last `{`, `}` or `;`, and how many of their parentheses are open.
    let (mut statement, mut open) = (Vec::new(), 0usize);
    for (line, is_directive) in code.lines.iter().zip(code.directives()) {
        if is_directive {
            walk.directive(line.text.trim())?;
            continue;
        }
        for token in line.tokens.iter().filter(|token| !token.is_comment) {
            open = open.saturating_add_signed(isize::from(token.text == "(") - isize::from(token.text == ")"));
            match token.text {
                "{" | "}" | ";" if open == 0 => walk.statement(&std::mem::take(&mut statement), token.text),
                _ => statement.push(token),
            }
        }
    }
    walk.statement(&statement, ";");
    let Walk { mut unresolved, calls, functions, .. } = walk;
    unresolved.extend(calls.difference(&functions));
    Some(unresolved)
}

#[derive(Default)]
struct Walk<'a> {
    /// The names that each open brace has declared. A brace that holds members, or is inside one, has `None`.
    scopes: Vec<Option<Vec<&'a str>>>,
    /// How many open scopes declare each name.
    visible: FxHashMap<&'a str, usize>,
    /// How many `#if` are open that began inside a function. What they declare may not exist.
    conditions: usize,
    functions: FxHashSet<&'a str>,
    /// The names that are called and are no local's. WGSL may define a function after its use.
    calls: FxHashSet<&'a str>,
    unresolved: FxHashSet<&'a str>,
}

impl<'a> Walk<'a> {
    fn directive(&mut self, line: &str) -> Option<()> {
        let text = line.strip_prefix('#').unwrap_or(line).trim_start();
        if text.starts_with("if") && !self.scopes.is_empty() {
            self.conditions += 1;
        } else if text.starts_with("endif") {
            self.conditions = self.conditions.saturating_sub(1);
        }
        let is_unseen = text.starts_with("include") && !KNOWN_HEADERS.iter().any(|header| text.contains(header));
        // A macro may paste a name together, make a string of one, or open and close scopes.
        let reshapes = text.contains('#') || text.matches('{').count() != text.matches('}').count();
        (!is_unseen && !reshapes).then_some(())
    }

    fn statement(&mut self, tokens: &[&Token<'a>], end: &str) {
        let opened = match self.scopes.last() {
            None => self.at_top_level(tokens),
            Some(None) => self.give_up(tokens),
            Some(Some(_)) if tokens.iter().any(|token| super::names::RECORDS.contains(&token.text)) => {
                self.give_up(tokens)
            }
            Some(Some(_)) => Some(self.in_function(tokens)),
        };
        match end {
            "{" => {
                self.scopes.push(opened.as_ref().map(|_| Vec::new()));
                opened.into_iter().flatten().for_each(|name| self.declare(name));
            }
            "}" => {
                for name in self.scopes.pop().flatten().unwrap_or_default() {
                    *self.visible.entry(name).or_default() -= 1;
                }
            }
            _ => {}
        }
    }

    fn give_up(&mut self, tokens: &[&Token<'a>]) -> Option<Vec<&'a str>> {
        self.unresolved.extend(tokens.iter().filter(|token| token.kind == Kind::Name).map(|token| token.text));
        None
    }

    /// Gives a function's parameters, or `None` for whatever else stands outside functions.
    fn at_top_level(&mut self, tokens: &[&Token<'a>]) -> Option<Vec<&'a str>> {
        let depths = depths(tokens);
        let is_function = |&index: &usize| {
            depths[index] == 0
                && tokens[index].is_declared
                && tokens.get(index + 1).is_some_and(|next| next.text == "(")
        };
        let before_value = tokens.iter().zip(&depths).take_while(|(token, depth)| token.text != "=" || **depth > 0);
        let Some(name) = (0..before_value.count()).find(is_function) else { return self.give_up(tokens) };
        let is_wgsl = name > 0 && tokens[name - 1].text == "fn";
        let end = (name + 2..tokens.len()).find(|&index| depths[index] == 0).unwrap_or(tokens.len());
        let is_parameter = |index: usize| {
            let (before, after) = (tokens[index - 1].text, tokens.get(index + 1).map_or("", |next| next.text));
            let is_declared =
                if is_wgsl { after == ":" } else { tokens[index].is_declared && !"(,:=".contains(before) };
            tokens[index].kind == Kind::Name && index < end && depths[index] == 1 && is_declared
        };
        self.functions.insert(tokens[name].text);
        let mut parameters = Vec::new();
        for index in (0..tokens.len()).filter(|&index| index != name) {
            match index > name && is_parameter(index) {
                true => parameters.push(tokens[index].text),
                false => drop(self.give_up(&tokens[index..=index])),
            }
        }
        Some(parameters)
    }

    /// Gives the variable of a `for`, which belongs to the brace that follows.
    fn in_function(&mut self, tokens: &[&Token<'a>]) -> Vec<&'a str> {
        let start_of_loop = tokens.iter().position(|token| token.text == "for").unwrap_or(0);
        let (attributes, tokens) = tokens.split_at(start_of_loop);
        self.resolve(attributes);
        let [first, parenthesis, header @ ..] = tokens else { return self.local_statement(tokens) };
        if first.text != "for" || parenthesis.text != "(" {
            return self.local_statement(tokens);
        }
        let (start, rest) = header.split_at(header.iter().position(|token| token.text == ";").unwrap_or(0));
        let variable = self.resolve_declaration(start).filter(|_| self.conditions == 0);
        self.resolve(&Vec::from_iter(rest.iter().copied().filter(|token| Some(token.text) != variable)));
        Vec::from_iter(variable)
    }

    fn local_statement(&mut self, tokens: &[&Token<'a>]) -> Vec<&'a str> {
        self.resolve_declaration(tokens).into_iter().for_each(|name| self.declare(name));
        Vec::new()
    }

    /// Resolves all but the name that a statement declares, which its own initial value does not see yet.
    fn resolve_declaration(&mut self, tokens: &[&Token<'a>]) -> Option<&'a str> {
        let declared = declared_by(tokens);
        let (before, after) = declared.map_or((tokens, &[][..]), |index| (&tokens[..index], &tokens[index + 1..]));
        self.resolve(before);
        self.resolve(after);
        declared.map(|index| tokens[index].text)
    }

    fn declare(&mut self, name: &'a str) {
        match self.scopes.last_mut() {
            Some(Some(scope)) if self.conditions == 0 => {
                scope.push(name);
                *self.visible.entry(name).or_default() += 1;
            }
            _ => drop(self.unresolved.insert(name)),
        }
    }

    fn resolve(&mut self, tokens: &[&Token<'a>]) {
        for (index, token) in tokens.iter().enumerate().filter(|(_, token)| token.kind == Kind::Name) {
            let is_called = tokens.get(index + 1).is_some_and(|next| next.text == "(");
            match self.visible.get(token.text).is_some_and(|&scopes| scopes > 0) {
                true if !is_called => false,
                false if is_called => self.calls.insert(token.text),
                // In some languages a local hides a function of its name, and in others it does not.
                _ => self.unresolved.insert(token.text),
            };
        }
    }
}

/// How many parentheses and brackets are around each token. They count as inside themselves where they open.
fn depths(tokens: &[&Token]) -> Vec<usize> {
    let step = |depth: &mut usize, token: &&Token| {
        *depth = depth
            .saturating_add_signed(isize::from("([".contains(token.text)) - isize::from(")]".contains(token.text)));
        Some(*depth)
    };
    tokens.iter().scan(0, step).collect()
}

/// The index of the name that a statement declares: one before which there is only a type, or a word such as `let`.
fn declared_by(tokens: &[&Token]) -> Option<usize> {
    tokens.first().filter(|first| first.kind == Kind::Name && !STATEMENTS.contains(&first.text))?;
    let mut angles = 0usize;
    for (index, token) in tokens.iter().enumerate() {
        match token.text {
            "<" => angles += 1,
            ">" | ">>" => angles = angles.checked_sub(token.text.len())?,
            _ if angles > 0 => {}
            _ if index > 0 && token.is_declared => return Some(index),
            text if token.kind == Kind::Name || text.starts_with("::") || SIGNS_IN_TYPES.contains(&text) => {}
            _ => return None,
        }
    }
    None
}
