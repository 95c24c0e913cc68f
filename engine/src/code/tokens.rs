//! Splits a line of source code into tokens.

const OPERATORS: [&str; 24] = [
    "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "++",
    "--", "->", "//", "/*", "*/",
];
/// The words after which a name is used and not declared.
const BEFORE_USES: [&str; 9] = ["return", "else", "case", "goto", "do", "if", "while", "switch", "ret"];

/// Qualifiers and address spaces, which may stand where a declared name could: `T first() const threadgroup`.
const QUALIFIERS: &str = "const constant constexpr volatile coherent restrict readonly writeonly device thread threadgroup \
    threadgroup_imageblock ray_data object_data private workgroup storage uniform buffer shared groupshared static inout \
    highp mediump lowp precise invariant flat noperspective centroid nointerpolation noexcept override final";

/// What follows an old name that a renaming gave to something else.
pub(super) const PRIME: char = '′';

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Kind {
    /// Also an IR's `%7` or `$B2`.
    Name,
    /// A name with the `.`, `->` or `::` before it.
    Member,
    Number,
    String,
    Sign,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// Its first byte in its line.
    pub start: usize,
    pub is_after_blank: bool,
    pub is_comment: bool,
    /// Whether it is a name that seems to be declared here.
    pub is_declared: bool,
}

/// `is_in_comment` carries a block comment from one line to the next.
pub(super) fn of_line<'a>(line: &'a str, is_in_comment: &mut bool) -> Vec<Token<'a>> {
    let (mut tokens, mut end, mut is_in_line_comment) = (Vec::<Token>::new(), 0, false);
    while let Some(blanks) = line[end..].find(|next: char| !next.is_whitespace()) {
        let start = end + blanks;
        let is_after_value =
            blanks == 0 && tokens.last().is_some_and(|last| last.kind != Kind::Sign || ")]".contains(last.text));
        let (kind, length) = next(&line[start..], is_after_value, *is_in_comment || is_in_line_comment);
        end = start + length;
        let text = &line[start..end];
        is_in_line_comment |= text == "//" && !*is_in_comment;
        *is_in_comment |= text == "/*" && !is_in_line_comment;
        let is_comment = *is_in_comment || is_in_line_comment;
        *is_in_comment &= text != "*/";
        tokens.push(Token { kind, text, start, is_after_blank: blanks > 0, is_comment, is_declared: false });
    }
    for index in 0..tokens.len() {
        tokens[index].is_declared = is_declared(&tokens, index);
    }
    tokens
}

pub(super) fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == PRIME
}

fn next(rest: &str, is_after_value: bool, is_comment: bool) -> (Kind, usize) {
    let name_end =
        |from: usize| rest[from..].find(|next| !is_name_character(next)).map_or(rest.len(), |end| from + end);
    let starts_name = |text: &str| text.starts_with(|first: char| first.is_alphabetic() || first == '_');
    let member = [".", "->", "::"].into_iter().find(|sign| rest.strip_prefix(sign).is_some_and(starts_name));
    match rest.as_bytes() {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(rest.as_bytes())),
        [b'"', ..] if !is_comment => (Kind::String, string_length(rest)),
        [b'%' | b'$', ..] if !is_after_value && name_end(1) > 1 => (Kind::Name, name_end(1)),
        _ if starts_name(rest) => (Kind::Name, name_end(0)),
        _ if let Some(sign) = member => (Kind::Member, name_end(sign.len())),
        _ => {
            let operator = OPERATORS.iter().find(|operator| rest.starts_with(**operator));
            (Kind::Sign, operator.map_or_else(|| rest.ceil_char_boundary(1), |operator| operator.len()))
        }
    }
}

fn number_length(rest: &[u8]) -> usize {
    let exponent: &[u8] = if rest.starts_with(b"0x") { b"pP" } else { b"eE" };
    let goes_on = |pair: &&[u8]| {
        pair[1].is_ascii_alphanumeric() || pair[1] == b'.' || b"+-".contains(&pair[1]) && exponent.contains(&pair[0])
    };
    1 + rest.windows(2).take_while(goes_on).count()
}

/// A string that is never closed takes the rest of its line.
fn string_length(rest: &str) -> usize {
    let mut is_escaped = false;
    let end = rest[1..].find(|next| {
        let is_end = next == '"' && !is_escaped;
        is_escaped = next == '\\' && !is_escaped;
        is_end
    });
    end.map_or(rest.len(), |end| end + 2)
}

/// A name is declared if a type or a keyword such as `let` is before it, or a colon and its type after it.
fn is_declared(tokens: &[Token], index: usize) -> bool {
    let (token, before) = (&tokens[index], tokens[..index].last());
    let after = tokens.get(index + 1).map_or("", |next| next.text);
    if token.kind != Kind::Name || token.is_comment {
        return false;
    }
    if QUALIFIERS.split(' ').any(|word| word == token.text) && !matches!(after, "=" | ":") {
        return false;
    }
    let starts_item = before.is_none_or(|before| matches!(before.text, "(" | "," | "["));
    if token.text.starts_with(['%', '$']) {
        return starts_item && matches!(after, ":" | "=") || before.is_none() && after == "(";
    }
    let is_after_type = before.is_some_and(|before| match before.kind {
        Kind::Name => !BEFORE_USES.contains(&before.text),
        Kind::Member => before.text.starts_with("::"),
        // `float* a` and `array<int, 2> a`, but not `x * a`.
        Kind::Sign if matches!(before.text, ">" | ">>" | "*" | "&") => !before.is_after_blank && token.is_after_blank,
        // The instance of a block, as in `} name;`.
        Kind::Sign => before.text == "}" && index == 1 && after == ";",
        Kind::Number | Kind::String => false,
    });
    let is_after_attribute = before.is_some_and(|before| before.text == ")") && tokens.iter().any(|it| it.text == "@");
    is_after_type && matches!(after, "" | "=" | ";" | "," | ")" | "(" | "[" | ":" | "{")
        || (starts_item || is_after_attribute) && after == ":"
}

/// Whether the expression has no operator outside its brackets, so that no neighbour can bind tighter.
pub(crate) fn is_operand(expression: &[Token]) -> bool {
    let mut depth = 0;
    expression.iter().all(|token| {
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ => return depth > 0 || token.kind != Kind::Sign,
        }
        true
    })
}
