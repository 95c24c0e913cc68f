//! Decides which changed instructions belong together.

use crate::diff::pair::Pair;
use crate::grammar::op;
use crate::module::Id;
use crate::script::{NewId, OldId, Row};
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

/// An edit, as indices of changed rows.
#[derive(Default)]
pub(super) struct Group {
    pub principals: Vec<usize>,
    /// The types, constants, strings and names that come or go because the principals need them.
    pub supports: Vec<usize>,
}

/// An ID under the name that both sides know it by, if they do.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum SharedId {
    OldOnly(OldId),
    New(NewId),
}

pub(super) fn shared_id(pair: &Pair, row: Row, id: Id) -> SharedId {
    match row {
        Row::Removed(_) => pair.script.map.to_new(OldId(id)).map_or(SharedId::OldOnly(OldId(id)), SharedId::New),
        _ => SharedId::New(NewId(id)),
    }
}

/// The changed row that defines an ID, by whether it is removed and the ID in its own module.
pub(super) struct Definitions(FxHashMap<(bool, Id), usize>);

impl Definitions {
    pub fn new(pair: &Pair, rows: &[Row]) -> Definitions {
        let definition = |(index, &row): (usize, &Row)| {
            let (shown, position) = pair.locate(row);
            Some(((row.new_position().is_none(), shown.program.result(position)?), index))
        };
        Definitions(rows.iter().enumerate().filter_map(definition).collect())
    }

    pub fn of(&self, user: Row, id: Id) -> Option<usize> {
        self.0.get(&(user.new_position().is_none(), id)).copied()
    }
}

pub(super) fn group(pair: &Pair, rows: &[Row]) -> Vec<Group> {
    if pair.old.program.len() == 0 || pair.new.program.len() == 0 {
        return Vec::from_iter(
            (!rows.is_empty()).then(|| Group { principals: (0..rows.len()).collect(), supports: Vec::new() }),
        );
    }
    let definitions = Definitions::new(pair, rows);
    let mut grouper = Grouper { pair, rows, definitions, parents: (0..rows.len()).collect(), is_support: Vec::new() };
    grouper.is_support = (0..rows.len()).map(|index| grouper.could_support(index)).collect();
    grouper.join_neighbours();
    grouper.join_by_ids();
    grouper.collect()
}

struct Grouper<'a> {
    pair: &'a Pair<'a>,
    rows: &'a [Row],
    definitions: Definitions,
    /// A forest in which each edit's first row is the root.
    parents: Vec<usize>,
    is_support: Vec<bool>,
}

impl Grouper<'_> {
    fn root(&mut self, mut index: usize) -> usize {
        while self.parents[index] != index {
            self.parents[index] = self.parents[self.parents[index]];
            index = self.parents[index];
        }
        index
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[a.max(b)] = a.min(b);
    }

    fn is_debug(&self, row: Row) -> bool {
        let (shown, position) = self.pair.locate(row);
        shown.is_debug[position as usize]
    }

    /// A type, constant or string that is on one side only. One that changed in place is an edit in its own right.
    fn could_support(&self, index: usize) -> bool {
        let (row, map) = (self.rows[index], &self.pair.script.map);
        let (shown, position) = self.pair.locate(row);
        let opcode = shown.program.opcode(position);
        let is_unmatched = shown.program.result(position).is_some_and(|id| match row {
            Row::Removed(_) => map.to_new(OldId(id)).is_none(),
            _ => map.to_old(NewId(id)).is_none(),
        });
        let is_plain = matches!(opcode, op::STRING | op::EXT_INST_IMPORT | op::UNDEF) || op::is_plain_constant(opcode);
        let place = shown.program.place(position);
        is_unmatched
            && place.function.is_none()
            && !place.broken.any()
            && (is_plain || Op::from_u32(opcode).is_some_and(Op::is_type))
    }

    /// Changed lines in a row inside a function are one edit, or two if there is debug information among them.
    fn join_neighbours(&mut self) {
        let (mut index, mut previous) = (0, [None, None]);
        for &row in &self.pair.script.rows {
            let (shown, position) = self.pair.locate(row);
            let is_debug = shown.is_debug[position as usize];
            if row.is_kept() {
                previous = [previous[0].filter(|_| is_debug), None];
                continue;
            }
            // Variables only happen to stand together, and so does one function's end with the next one's start.
            let place = shown.program.place(position);
            if shown.program.opcode(position) == op::FUNCTION {
                previous = [None, None];
            }
            if place.function.is_some() && !(place.floats && op::is_variable(shown.program.opcode(position))) {
                previous[usize::from(is_debug)].replace(index).inspect(|&neighbour| self.join(neighbour, index));
            }
            index += 1;
        }
    }

    /// Joins an instruction with the changed definitions that it uses, and with whatever has the same subject.
    fn join_by_ids(&mut self) {
        let mut subjects: FxHashMap<(Option<SharedId>, u32), usize> = FxHashMap::default();
        for (index, &row) in
            self.rows.iter().enumerate().filter(|(index, _)| !self.is_support[*index]).collect::<Vec<_>>()
        {
            let (shown, position) = self.pair.locate(row);
            let (program, opcode) = (shown.program, shown.program.opcode(position));
            let shared = |id: Option<Id>| id.map(|id| shared_id(self.pair, row, id));
            let subject = match opcode {
                _ if op::is_name(opcode) => Some((shared(program.id_operand(position, 0)), op::NAME)),
                _ if op::is_annotation(opcode) => Some((shared(program.id_operand(position, 0)), op::DECORATE)),
                op::ENTRY_POINT => Some((shared(program.id_operand(position, 1)), opcode)),
                op::MEMORY_MODEL | op::SOURCE | op::MODULE_PROCESSED => Some((None, opcode)),
                op::SOURCE_CONTINUED => Some((None, op::SOURCE)),
                _ => program.result(position).map(|id| (shared(Some(id)), 0)),
            };
            if let Some(subject) = subject {
                let first = *subjects.entry(subject).or_insert(index);
                self.join(first, index);
            }
            // An entry point lists every variable, and debug information refers to much of itself.
            let is_hub = opcode == op::ENTRY_POINT || self.is_debug(row) && !op::is_name(opcode);
            for definition in program
                .uses(position)
                .filter(|_| !is_hub)
                .filter_map(|id| self.definitions.of(row, id))
                .collect::<Vec<_>>()
            {
                if op::is_annotation(opcode) || !self.is_support[definition] {
                    self.join(definition, index);
                }
            }
        }
    }

    /// Gives each support, with its names and decorations, to the first edit that needs it.
    fn collect(mut self) -> Vec<Group> {
        let mut clusters: Vec<Vec<usize>> = vec![Vec::new(); self.rows.len()];
        (0..self.rows.len()).for_each(|index| clusters[self.root(index)].push(index));
        let is_supporting: Vec<bool> =
            clusters.iter().map(|cluster| cluster.iter().any(|&index| self.is_support[index])).collect();
        let is_debug = |cluster: &[usize]| cluster.iter().all(|&index| self.is_debug(self.rows[index]));
        let mut order: Vec<usize> = (0..clusters.len()).filter(|&root| !clusters[root].is_empty()).collect();
        // A support that nothing needs leads an edit itself. The last ones are built from the first, so they go first.
        order.sort_by_cached_key(|&root| {
            if is_supporting[root] { (2, !root) } else { (u8::from(is_debug(&clusters[root])), root) }
        });

        let mut groups = Vec::new();
        for root in order {
            let mut members = std::mem::take(&mut clusters[root]);
            let (own, mut next) = (members.len(), 0);
            while let Some(&index) = members.get(next) {
                let (shown, position) = self.pair.locate(self.rows[index]);
                for definition in shown
                    .program
                    .uses(position)
                    .filter_map(|id| self.definitions.of(self.rows[index], id))
                    .collect::<Vec<_>>()
                {
                    let needed = self.root(definition);
                    if is_supporting[needed] {
                        members.append(&mut clusters[needed]);
                    }
                }
                next += 1;
            }
            let is_name = |index: &usize| {
                let (shown, position) = self.pair.locate(self.rows[*index]);
                op::is_name(shown.program.opcode(position))
            };
            let mut supports = members.split_off(own);
            if !members.iter().all(is_name) {
                supports.extend(members.extract_if(.., |index| is_name(index)));
            }
            groups.extend((own > 0).then_some(Group { principals: members, supports }));
        }
        groups.sort_by_key(|group| group.principals[0]);
        groups
    }
}
