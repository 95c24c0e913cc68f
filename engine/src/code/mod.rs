//! Source code, such as a compiler's HLSL, MSL, GLSL or WGSL, or a dump of its IR. It is read as tokens, statements
//! and scopes, which those languages have in common.

pub(crate) mod names;
pub(crate) mod pairing;
pub(crate) mod renaming;
mod scopes;
mod tokens;
pub(crate) mod tree;

pub(crate) use tokens::{Kind, Token, is_operand};

#[derive(Clone)]
pub(crate) struct Code<'a> {
    pub lines: Vec<CodeLine<'a>>,
}

#[derive(Clone)]
pub(crate) struct CodeLine<'a> {
    pub text: &'a str,
    pub tokens: Vec<Token<'a>>,
    /// How many braces are open where it starts.
    pub depth: usize,
}

/// A line that is one statement of the form `target = value;` or `declaration;`.
pub(crate) struct Assignment<'t, 'a> {
    /// What stands before the `=`.
    pub head: &'t [Token<'a>],
    pub name: &'a str,
    pub declares: bool,
    /// Empty for a declaration with no initial value.
    pub value: &'t [Token<'a>],
}

/// Whether enough lines look like statements. Prose and syntax trees have few.
pub(crate) fn is_code(lines: &[&str]) -> bool {
    let written = || lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty() && !line.starts_with("//"));
    let is_statement = |line: &&str| line.ends_with([';', '{', '}']) || line.starts_with('%') || line.contains("; //");
    4 * written().filter(is_statement).count() >= written().count().max(1)
}

impl<'a> Code<'a> {
    pub fn new(lines: impl IntoIterator<Item = &'a str>) -> Code<'a> {
        let (mut is_in_comment, mut depth) = (false, 0usize);
        let read = |text| {
            let line = CodeLine { text, tokens: tokens::of_line(text, &mut is_in_comment), depth };
            depth = depth.saturating_add_signed(line.opened_braces());
            line
        };
        Code { lines: lines.into_iter().map(read).collect() }
    }

    /// For each line, whether it is the preprocessor's.
    fn directives(&self) -> impl Iterator<Item = bool> {
        self.lines.iter().scan(false, |is_continued, line| {
            let is_directive = *is_continued || line.text.trim_start().starts_with('#');
            *is_continued = is_directive && line.text.trim_end().ends_with('\\');
            Some(is_directive)
        })
    }

    pub fn tokens(&self) -> impl Iterator<Item = &Token<'a>> {
        self.lines.iter().flat_map(|line| &line.tokens)
    }
}

impl<'a> CodeLine<'a> {
    /// How many more braces it opens than it closes.
    pub fn opened_braces(&self) -> isize {
        let count =
            |brace| self.tokens.iter().filter(|token| token.text == brace && !token.is_comment).count() as isize;
        count("{") - count("}")
    }

    pub fn assignment(&self) -> Option<Assignment<'_, 'a>> {
        let (last, statement) = self.tokens.split_last()?;
        if last.text != ";" || self.tokens.iter().any(|token| token.is_comment) {
            return None;
        }
        let equals = statement.iter().position(|token| token.text == "=");
        let (head, value) = equals.map_or((statement, &[][..]), |at| (&statement[..at], &statement[at + 1..]));
        if statement.iter().any(|token| token.text == ";") || head.iter().any(|token| matches!(token.text, "(" | "{")) {
            return None;
        }
        let declared = head.iter().rfind(|token| token.is_declared);
        let assigned = head.first().filter(|token| head.len() == 1 && token.kind == Kind::Name && !value.is_empty());
        Some(Assignment { head, name: declared.or(assigned)?.text, declares: declared.is_some(), value })
    }
}
