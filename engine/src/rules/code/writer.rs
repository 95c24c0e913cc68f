//! Writes source code with holes in place of its numbers, types, swizzles and own names.

use crate::code::names::{Names, stem};
use crate::code::{Kind, Token};
use crate::model::{Both, Hole};
use crate::rules::statement::shortened;
use rustc_hash::FxHashMap;

const BUILT_IN_TYPES: &str = "bool char uchar short ushort int uint long ulong half float double f16 f32 f64 i32 u32 \
    i64 u64 int8_t uint8_t int16_t uint16_t int32_t uint32_t int64_t uint64_t float16_t float32_t float64_t \
    vec bvec ivec uvec dvec f16vec i16vec u16vec i64vec u64vec mat dmat f16mat";

pub(super) struct Writer<'w, 'a> {
    names: &'w Both<Names<'a>>,
    pub holes: Vec<Hole>,
    /// A name has one hole, however often it occurs.
    hole_of_name: FxHashMap<&'a str, String>,
    counts: FxHashMap<&'a str, usize>,
}

/// The tokens as they are written, with one blank for any white space.
pub(super) fn plain(tokens: &[Token]) -> String {
    joined(tokens, |token| token.text.to_owned())
}

fn joined<'a>(tokens: &[Token<'a>], mut spell: impl FnMut(&Token<'a>) -> String) -> String {
    let blank = |index: usize| if index > 0 && tokens[index].is_after_blank { " " } else { "" };
    tokens.iter().enumerate().map(|(index, token)| blank(index).to_owned() + &spell(token)).collect()
}

impl<'w, 'a> Writer<'w, 'a> {
    pub fn new(names: &'w Both<Names<'a>>) -> Writer<'w, 'a> {
        Writer { names, holes: Vec::new(), hole_of_name: FxHashMap::default(), counts: FxHashMap::default() }
    }

    pub fn write(&mut self, tokens: &[Token<'a>]) -> String {
        joined(tokens, |token| self.token(token))
    }

    fn token(&mut self, token: &Token<'a>) -> String {
        let usage = [&self.names.new, &self.names.old].map(|names| names.usage(token.text));
        let own = usage.into_iter().flatten().find(|usage| usage.declarations > 0).filter(|_| !token.is_comment);
        match (token.kind, token.text) {
            (Kind::Number, number) => self.hole("N", number),
            (Kind::Name, name) if is_built_in_type(name) => self.hole("T", name),
            (Kind::Member, member)
                if let Some(name) = member.strip_prefix("::").filter(|name| is_built_in_type(name)) =>
            {
                format!("::{}", self.hole("T", name))
            }
            (Kind::Member, member) if is_swizzle(member) => format!(".{}", self.hole("W", &member[1..])),
            // What a function does is in its name, so only its serial number may vary.
            (Kind::Name, name) if let Some(usage) = own => {
                self.name(name, if usage.calls > 0 { stem(name) } else { "" })
            }
            // The rule's own signs are doubled where the text has them.
            (_, text) => text.replace('…', "……").replace('‹', "‹‹"),
        }
    }

    /// A new hole, such as `‹N2›`.
    pub fn hole(&mut self, letter: &'a str, value: &str) -> String {
        let name = format!("‹{letter}{}›", self.count(letter));
        self.note(&name, value);
        name
    }

    fn name(&mut self, name: &'a str, function: &'a str) -> String {
        if !self.hole_of_name.contains_key(name) {
            let hole = match (function, self.count(function)) {
                ("", count) => format!("‹name{count}›"),
                (function, 1) => format!("‹{function}›"),
                (function, count) => format!("‹{function}.{count}›"),
            };
            self.note(&hole, name);
            self.hole_of_name.insert(name, hole);
        }
        self.hole_of_name[name].clone()
    }

    /// Adds something that only the variant says.
    pub fn note(&mut self, name: &str, value: &str) {
        self.holes.push(Hole::new(name, shortened(value.to_owned())));
    }

    fn count(&mut self, kind: &'a str) -> usize {
        *self.counts.entry(kind).and_modify(|count| *count += 1).or_insert(1)
    }
}

/// `float`, `float3`, `packed_float3`, `mat2x4` and the like.
fn is_built_in_type(name: &str) -> bool {
    let is_scalar = |name: &str| BUILT_IN_TYPES.split(' ').any(|known| known == name);
    let name = name.strip_prefix("packed_").unwrap_or(name);
    let sized = name.strip_suffix(['2', '3', '4']);
    let matrix = sized.and_then(|name| name.strip_suffix('x')?.strip_suffix(['2', '3', '4']));
    [Some(name), sized, matrix].into_iter().flatten().any(is_scalar)
}

fn is_swizzle(member: &str) -> bool {
    member
        .strip_prefix('.')
        .is_some_and(|letters| letters.len() <= 4 && letters.chars().all(|next| "xyzw".contains(next)))
}
