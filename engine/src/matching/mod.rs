//! Matches the IDs of two modules so that as little as possible is left to show.

mod align;
mod annotations;
mod clues;
mod frozen;
mod functions;
mod in_place;
mod in_step;
mod indexed;
mod near_misses;
mod renumbering;
mod rows;
mod search;
mod seeds;
mod subsequence;
mod survivors;
mod table;
mod votes;
mod walk;

use crate::check;
use crate::grammar::op;
use crate::hash::{self, mix, stir};
use crate::module::{Id, Operand, Position};
use crate::program::Program;
use crate::script::{IdMap, NewId, OldId, Row, Script};
use indexed::Indexed;
use rustc_hash::FxHashSet;

/// Which decorations must not guide the match.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Distrust {
    pub set_and_binding: bool,
    pub location: bool,
}

pub(crate) fn match_modules(old: &Program, new: &Program, distrust: Distrust) -> Script {
    if let Some(script) = renumbering::find(old, new) {
        return script;
    }
    let mut matcher = Matcher { old: Indexed::new(old, distrust), new: Indexed::new(new, distrust) };
    if matcher.old.unreachable != matcher.new.unreachable {
        matcher.old.order_blocks(&matcher.new.unreachable);
        matcher.new.order_blocks(&matcher.old.unreachable);
    }
    if let Some(script) = matcher.script_of_annotations() {
        return script;
    }
    let (old_kinds, new_kinds) = (matcher.old.value_kinds(), matcher.new.value_kinds());
    if old_kinds != new_kinds
        || matcher.old.globals.iter().any(|&position| old.opcode(position) == op::TYPE_FORWARD_POINTER)
    {
        matcher.old.relax_types(&new_kinds);
        matcher.new.relax_types(&old_kinds);
    }
    let mut script = matcher.search(IdMap::new(old, new));
    if matcher.may_have_exchanged_arms(&script) && matcher.order_arms_by_content() {
        script = std::cmp::min_by_key(script, matcher.search(IdMap::new(old, new)), Script::size);
    }
    for map in in_place::candidates(old, new, script.size()) {
        let candidate = matcher.script_for(map);
        let is_smaller = candidate.size() < script.size();
        if is_smaller && check::confirm(old, new, &candidate).is_ok() {
            script = candidate;
        }
    }
    // Votes can be misled by a symmetry, and would then call a change of names a change of code.
    match renumbering::of_code(old, new, &script) {
        Some(map) => {
            Some(matcher.search(map)).filter(|exact| check::confirm(old, new, exact).is_ok()).unwrap_or(script)
        }
        None => script,
    }
}

struct Matcher<'a> {
    old: Indexed<'a>,
    new: Indexed<'a>,
}

/// A function of the old module and its counterpart, as indices.
type FunctionPair = (usize, usize);

impl Matcher<'_> {
    /// The script that follows from a whole map.
    fn script_for(&self, map: IdMap) -> Script {
        let counterpart = |function: usize| {
            let NewId(id) = map.to_new(OldId(self.old.function_id(function)?))?;
            Some((function, self.new.setting(self.new.definition(id)?).function? as usize))
        };
        let functions: Vec<FunctionPair> = (0..self.old.functions.len()).filter_map(counterpart).collect();
        Script { rows: self.rows(&map, self.survivors(&map, &functions, &[])), map }
    }

    /// Whether blocks or branches are both removed and added, beyond one edited branch.
    fn may_have_exchanged_arms(&self, script: &Script) -> bool {
        let is_replaced = |opcode: u32| {
            script.changed_rows().filter_map(Row::old_position).any(|position| self.old.opcode(position) == opcode)
                && script
                    .changed_rows()
                    .filter_map(Row::new_position)
                    .any(|position| self.new.opcode(position) == opcode)
        };
        script.size() > 2 && [op::LABEL, op::BRANCH, op::BRANCH_CONDITIONAL].into_iter().any(is_replaced)
    }

    /// Returns whether any block has moved. If none has, another search would find the same.
    fn order_arms_by_content(&mut self) -> bool {
        [&mut self.old, &mut self.new].map(Indexed::order_arms_by_content).contains(&true)
    }

    /// Whether no removed instruction could equal an added one under any map.
    fn is_at_floor(&self, script: &Script) -> bool {
        let mut removed: FxHashSet<u64> = Default::default();
        removed.extend(script.changed_rows().filter_map(Row::old_position).map(|position| self.old.shape(position)));
        !script.changed_rows().filter_map(Row::new_position).any(|position| removed.contains(&self.new.shape(position)))
    }

    /// A hash of an old instruction's operands as the new module would spell them, if all its IDs are matched.
    fn old_operands_key(&self, position: Position, map: &IdMap) -> Option<u64> {
        operands_key(&self.old, position, |id| map.to_new(OldId(id)))
    }

    fn new_operands_key(&self, position: Position) -> Option<u64> {
        operands_key(&self.new, position, |id| Some(NewId(id)))
    }
}

fn operands_key(program: &Program, position: Position, rename: impl Fn(Id) -> Option<NewId>) -> Option<u64> {
    let hash_ids = |mut state: u64, operands: &[Operand]| {
        for operand in operands {
            if let Some(id) = operand.id() {
                state = stir(state, rename(id)?.0.0.into());
            }
        }
        Some(state)
    };
    let operands = program.operands(position);
    let Some((start, group)) = program.unordered_operands(position) else {
        return hash_ids(program.shape(position), operands);
    };
    let hash_group = |members: &[Operand]| {
        let literal = members.iter().find(|member| member.id().is_none());
        hash_ids(literal.map_or(0, |literal| mix(1, literal.value.into())), members)
    };
    let groups: Option<Vec<u64>> = operands[start..].chunks(group).map(hash_group).collect();
    Some(mix(hash_ids(program.shape(position), &operands[..start])?, hash::unordered(groups?)))
}

/// Items by key, each handed out once and in the order given.
struct Pool<T> {
    /// The first item left for each key, and for each item the next with its key.
    heads: rustc_hash::FxHashMap<u64, u32>,
    items: Vec<(T, Option<u32>)>,
}

impl<T: Copy> Pool<T> {
    fn new(entries: impl DoubleEndedIterator<Item = (u64, T)>) -> Pool<T> {
        let room = entries.size_hint().1.unwrap_or(0).min(4096);
        let mut pool = Pool { heads: Default::default(), items: Vec::with_capacity(room) };
        pool.heads.reserve(room);
        for (key, item) in entries.rev() {
            let next = pool.heads.insert(key, pool.items.len() as u32);
            pool.items.push((item, next));
        }
        pool
    }

    fn take(&mut self, key: u64) -> Option<T> {
        let head = self.heads.get_mut(&key)?;
        let (item, next) = *self.items.get(*head as usize)?;
        *head = next.unwrap_or(u32::MAX);
        Some(item)
    }

    fn has_several(&self, key: u64) -> bool {
        self.heads.get(&key).and_then(|&head| self.items.get(head as usize)).is_some_and(|(_, next)| next.is_some())
    }

    /// The item for `key` if it is the only one.
    fn sole(&self, key: u64) -> Option<T> {
        self.items.get(*self.heads.get(&key)? as usize).filter(|(_, next)| next.is_none()).map(|(item, _)| *item)
    }
}
