//! Decides which operands of a rule share a hole, and names the holes.
//!
//! One hole used twice means one value. Two constants are often equal by chance, so they share a hole only to say that
//! the edit carries one over from the old code to the new.

use super::analysis::SharedId;
use crate::model::rule::{HoleKind, HoleName};
use crate::model::{Both, Side};
use crate::module::Operand;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// A value from outside the edit, which may be a constant.
    Value,
    Constant,
    Type,
    Number,
    String,
    /// The memory operands that the edit carries over.
    Memory,
    /// Anything whose kind is part of the rule, such as `block` or `new_variable`.
    Named(String),
}

impl Kind {
    fn in_rule(&self) -> HoleKind {
        match self {
            Kind::Value | Kind::Named(_) => HoleKind::Value,
            Kind::Constant => HoleKind::Constant,
            Kind::Type => HoleKind::Type,
            Kind::Number | Kind::String => HoleKind::Literal,
            Kind::Memory => HoleKind::List,
        }
    }
}

/// What makes occurrences share a hole.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    /// Every occurrence of this ID.
    Always(SharedId),
    /// Every occurrence of this kind.
    Kind,
    /// One old and one new occurrence of this constant, wherever they are.
    Carried(SharedId),
    /// One old and one new occurrence with this hash, which covers their place.
    InPlace(u64),
    Unique,
}

/// Operands of one instruction that a rule does not spell out.
pub(super) struct Occurrence {
    pub side: Side,
    pub kind: Kind,
    pub identity: Identity,
    pub operands: Vec<Operand>,
    /// What a variant says about it, if anything.
    pub value: Option<Value>,
    /// The opcode, and which of its arguments this is.
    pub place: (u32, usize),
    /// Whether it stands in a list of any length, and if so, whether the occurrence before it does too.
    pub list: Option<ListPlace>,
}

#[derive(Clone)]
pub(super) struct Value {
    pub text: String,
    /// Only for a constant.
    pub untyped: Option<String>,
}

impl From<String> for Value {
    fn from(text: String) -> Value {
        Value { text, untyped: None }
    }
}

impl Value {
    /// What a list says of this many members that have no value.
    fn open(count: usize) -> Value {
        vec!["_"; count].join(", ").into()
    }

    fn followed_by(self, next: Value) -> Value {
        let [first, second] = [&self, &next].map(|value| value.untyped.as_ref().unwrap_or(&value.text));
        Value { untyped: Some(format!("{first}, {second}")), text: format!("{}, {}", self.text, next.text) }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ListPlace {
    First,
    AfterPrevious,
}

pub(super) struct Filled {
    pub name: HoleName,
    pub kind: Kind,
    pub operands: Both<Vec<Operand>>,
    pub value: Option<Value>,
}

/// The holes, and for each occurrence the one that is written there. A list is written where it starts.
pub(super) fn assign(occurrences: &[Occurrence]) -> (Vec<Filled>, Vec<Option<usize>>) {
    let leaders = leaders(occurrences);
    let mut sharing: Vec<Vec<usize>> = vec![Vec::new(); occurrences.len()];
    leaders.iter().enumerate().for_each(|(index, &leader)| sharing[leader].push(index));
    let kind_of = |leader: usize| match &occurrences[leader].kind {
        Kind::Constant if sharing[leader].len() > 1 => &Kind::Value,
        kind => kind,
    };
    // Holes that only ever stand next to each other in lists are one hole, so that a list's length does not count.
    let continues_list = |leader: usize| {
        let Some(previous) = leader.checked_sub(1).map(|index| leaders[index]) else { return false };
        let follows = |&index: &usize| {
            occurrences[index].list == Some(ListPlace::AfterPrevious) && leaders[index - 1] == previous
        };
        previous != leader
            && kind_of(previous) == kind_of(leader)
            && sharing[previous].len() == sharing[leader].len()
            && sharing[leader].iter().all(follows)
    };

    let (mut holes, mut hole_of) = (Vec::<Filled>::new(), vec![None; occurrences.len()]);
    let mut counts: FxHashMap<&Kind, usize> = FxHashMap::default();
    for leader in (0..occurrences.len()).filter(|&index| leaders[index] == index) {
        let members = || sharing[leader].iter().map(|&index| &occurrences[index]);
        let on_side = |side| members().find(|member| member.side == side);
        let operands = Both::from_fn(|side| on_side(side).map(|member| member.operands.clone()).unwrap_or_default());
        let value = on_side(Side::New).or(on_side(Side::Old)).and_then(|member| member.value.clone());
        match holes.last_mut().filter(|_| continues_list(leader)) {
            Some(list) => {
                let length = list.operands.old.len().max(list.operands.new.len());
                list.value = match (list.value.take(), value) {
                    (None, None) => None,
                    (earlier, next) => Some(
                        earlier
                            .unwrap_or_else(|| Value::open(length))
                            .followed_by(next.unwrap_or_else(|| Value::open(1))),
                    ),
                };
                Side::BOTH.into_iter().for_each(|side| list.operands[side].extend(&operands[side]));
            }
            None => {
                let count = counts.entry(kind_of(leader)).or_default();
                *count += 1;
                let is_list = members().all(|member| member.list.is_some());
                let kind = kind_of(leader).clone();
                let name = match is_list {
                    true => HoleName(name(&kind, *count) + "…", HoleKind::List),
                    false => HoleName(name(&kind, *count), kind.in_rule()),
                };
                sharing[leader].iter().for_each(|&index| hole_of[index] = Some(holes.len()));
                holes.push(Filled { name, kind, operands, value });
            }
        }
    }
    (holes, hole_of)
}

/// For each occurrence, the first one that shares its hole.
fn leaders(occurrences: &[Occurrence]) -> Vec<usize> {
    let mut leaders: Vec<usize> = (0..occurrences.len()).collect();
    let mut first_with: FxHashMap<(&Kind, &Identity), usize> = FxHashMap::default();
    for (index, occurrence) in occurrences.iter().enumerate() {
        if matches!(occurrence.identity, Identity::Always(_) | Identity::Kind) {
            leaders[index] = *first_with.entry((&occurrence.kind, &occurrence.identity)).or_insert(index);
        }
    }
    let mut free: Vec<usize> = (0..occurrences.len())
        .filter(|&index| matches!(occurrences[index].identity, Identity::Carried(_) | Identity::InPlace(_)))
        .collect();
    // What an edit works on tends to be a first argument, and what it brings along a later one.
    free.sort_by_key(|&index| {
        (occurrences[index].side, occurrences[index].side == Side::New && occurrences[index].place.1 > 0)
    });
    let mut is_tied = vec![false; occurrences.len()];
    for by_place in [true, false] {
        let mut waiting: FxHashMap<_, VecDeque<usize>> = FxHashMap::default();
        for &index in &free {
            let occurrence = &occurrences[index];
            let key = (&occurrence.identity, by_place.then_some(occurrence.place));
            if is_tied[index] {
                continue;
            } else if occurrence.side == Side::Old {
                waiting.entry(key).or_default().push_back(index);
            } else if let Some(old) = waiting.get_mut(&key).and_then(VecDeque::pop_front) {
                (is_tied[old], is_tied[index]) = (true, true);
                leaders[old.max(index)] = old.min(index);
            }
        }
    }
    leaders
}

/// The name of the `count`th hole of its kind.
fn name(kind: &Kind, count: usize) -> String {
    const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz";
    match kind {
        Kind::Value => match LETTERS.get(count - 1) {
            Some(&letter) => format!("${}", char::from(letter)),
            None => format!("$v{count}"),
        },
        Kind::Constant => format!("C{count}"),
        Kind::Type => format!("T{count}"),
        Kind::Number => format!("N{count}"),
        Kind::String => format!("S{count}"),
        Kind::Memory => "M".to_owned(),
        Kind::Named(name) if count == 1 => format!("${name}"),
        Kind::Named(name) => format!("${name}.{count}"),
    }
}
