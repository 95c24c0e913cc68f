//! Writes source code with holes in place of its numbers, types, swizzles and own names.

use crate::code::names::{Names, stem};
use crate::code::{Kind, Token};
use crate::model::rule::Phrase;
use crate::model::{Both, Hole, Role};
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
    tokens.iter().enumerate().flat_map(|(index, token)| [blank_before(tokens, index), token.text]).collect()
}

fn blank_before(tokens: &[Token], index: usize) -> &'static str {
    if index > 0 && tokens[index].is_after_blank { " " } else { "" }
}

impl<'w, 'a> Writer<'w, 'a> {
    pub fn new(names: &'w Both<Names<'a>>) -> Writer<'w, 'a> {
        Writer { names, holes: Vec::new(), hole_of_name: FxHashMap::default(), counts: FxHashMap::default() }
    }

    pub fn write(&mut self, tokens: &[Token<'a>]) -> Phrase {
        (0..tokens.len()).fold(Phrase::default(), |phrase, index| {
            self.token(phrase.word(blank_before(tokens, index)), &tokens[index])
        })
    }

    fn token(&mut self, phrase: Phrase, token: &Token<'a>) -> Phrase {
        let usage = [&self.names.new, &self.names.old].map(|names| names.usage(token.text));
        let own = usage.into_iter().flatten().find(|usage| usage.declarations > 0).filter(|_| !token.is_comment);
        match (token.kind, token.text) {
            (Kind::Number, number) => phrase.hole(&self.hole("N", number, Role::Value)),
            (Kind::Name, name) if is_built_in_type(name) => phrase.hole(&self.hole("T", name, Role::Type)),
            (Kind::Member, member)
                if let Some(name) = member.strip_prefix("::").filter(|name| is_built_in_type(name)) =>
            {
                phrase.word("::").hole(&self.hole("T", name, Role::Type))
            }
            (Kind::Member, member) if is_swizzle(member) => {
                phrase.word(".").hole(&self.hole("W", &member[1..], Role::Value))
            }
            // What a function does is in its name, so only its serial number may vary.
            (Kind::Name, name) if let Some(usage) = own => {
                phrase.hole(&self.name(name, if usage.calls > 0 { stem(name) } else { "" }))
            }
            (_, text) => phrase.word(text),
        }
    }

    /// A new hole, such as `‹N2›`.
    pub fn hole(&mut self, letter: &'a str, value: &str, role: Role) -> String {
        let name = format!("‹{letter}{}›", self.count(letter));
        self.note(&name, value, role);
        name
    }

    pub fn name(&mut self, name: &'a str, function: &'a str) -> String {
        if !self.hole_of_name.contains_key(name) {
            let hole = match (function, self.count(function)) {
                ("", count) => format!("‹name{count}›"),
                (function, 1) => format!("‹{function}›"),
                (function, count) => format!("‹{function}.{count}›"),
            };
            self.note(&hole, name, Role::Type);
            self.hole_of_name.insert(name, hole);
        }
        self.hole_of_name[name].clone()
    }

    /// The hole that has been written for a name.
    pub fn hole_of(&self, name: &str) -> Option<&str> {
        self.hole_of_name.get(name).map(String::as_str)
    }

    /// Adds something that only the variant says.
    pub fn note(&mut self, name: &str, value: &str, role: Role) {
        self.holes.push(Hole::new(name, value).with_role(role));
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
