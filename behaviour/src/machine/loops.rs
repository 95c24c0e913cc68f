//! Loops. A short one is unrolled. Any other is run once, for a round that may be any: what it changes starts as
//! unknowns, and the proof then shows by induction that the two sides' unknowns agree.

use super::{Event, EventKind, Machine, Record, State, Value};
use crate::domain::Scalar;
use crate::domain::memory::{ADDRESS, Cell, Contents};
use crate::interface::Role;
use crate::module::{Function, Leaf, Result, Stop, unmodelled};
use crate::terms::{ARRAY, Symbol, TRUE, Term};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

/// How many rounds are unrolled, and how many of those may depend on the inputs for whether they happen.
const MOST_ROUNDS: u32 = 300;
const MOST_OPEN_ROUNDS: u32 = 8;

/// Something that a loop carries from round to round.
#[derive(Clone)]
pub struct Carried {
    pub symbol: Symbol,
    /// Its value as the loop is entered, and as it comes round.
    pub first: Term,
    pub next: Term,
    pub is_entered: Term,
    pub comes_round: Term,
}

/// The memory that a loop changes.
#[derive(Default, PartialEq, Clone)]
struct Changed {
    arrays: BTreeSet<usize>,
    cells: BTreeMap<(usize, u64), Leaf>,
}

/// What a round of a loop adds to, so that it can be taken back.
struct Checkpoint {
    lengths: [usize; 5],
    instances: rustc_hash::FxHashMap<u32, u64>,
    waiting: BTreeMap<usize, Vec<State>>,
    returned: usize,
}

impl<'a> Machine<'a> {
    pub(super) fn run_loop(&mut self, function: &'a Function, ranks: Range<usize>) -> Result<()> {
        let (Some(entry), header) = (self.arrivals(ranks.start)?, function.blocks[ranks.start].label) else {
            return Ok(());
        };
        if self.domain.is_run() {
            return self.repeat(function, ranks, entry);
        }
        let checkpoint = self.checkpoint();
        if !self.long_loops.contains(&header) && self.unroll(function, ranks.clone(), entry.clone())? {
            return Ok(());
        }
        self.long_loops.insert(header);
        let mut changed = Changed::default();
        loop {
            self.go_back_to(&checkpoint);
            if self.any_round(function, ranks.clone(), &entry, &mut changed)? {
                return Ok(());
            }
        }
    }

    /// The state in which the loop comes round, if it does.
    fn round(&mut self, function: &'a Function, ranks: Range<usize>, state: State) -> Result<Option<State>> {
        self.run_block(function, ranks.start, state)?;
        self.run_blocks(function, ranks.start + 1..ranks.end)?;
        self.arrivals(ranks.start)
    }

    /// A run compares each state with an earlier one that it keeps for twice as long each time, which finds any cycle.
    fn repeat(&mut self, function: &'a Function, ranks: Range<usize>, mut state: State) -> Result<()> {
        let mut earlier = None;
        for round in 1u64.. {
            // After an event, the world outside may be another.
            let progress = self.record.events.len();
            if earlier.as_ref().is_some_and(|(then, before)| *then == progress && *before == state) {
                return Err(Stop::Endless);
            } else if round.is_power_of_two() && round >= 8 {
                earlier = Some((progress, state.clone()));
            }
            let Some(next) = self.round(function, ranks.clone(), state)? else { break };
            state = next;
        }
        Ok(())
    }

    /// Says whether the loop has ended.
    fn unroll(&mut self, function: &'a Function, ranks: Range<usize>, mut state: State) -> Result<bool> {
        let mut open_rounds = 0;
        for _ in 0..MOST_ROUNDS {
            let path = state.path;
            let Some(next) = self.round(function, ranks.clone(), state)? else { return Ok(true) };
            open_rounds += u32::from(next.path != path);
            if open_rounds > MOST_OPEN_ROUNDS {
                break;
            }
            state = next;
        }
        Ok(false)
    }

    /// Runs a round in which all that is `changed` is unknown. If it changes more, that is added, and it has to run again.
    fn any_round(
        &mut self,
        function: &'a Function,
        ranks: Range<usize>,
        entry: &State,
        changed: &mut Changed,
    ) -> Result<bool> {
        let (index, before) = (self.record.loops.len(), changed.clone());
        self.record.loops.push(Vec::new());
        self.mark_loop(entry.path);
        let firsts = self.carried_values(function, ranks.start, entry, changed)?;
        let name = |number| format!("{:?} loop {index} carries {number}", self.side);
        let symbols = Vec::from_iter(
            (0..firsts.len()).map(name).collect::<Vec<_>>().iter().map(|name| self.domain.terms.symbol(name)),
        );
        let unknowns = Vec::from_iter(
            symbols.iter().zip(&firsts).map(|(&it, first)| self.domain.terms.apply(it, first.width, &[])),
        );
        let start = self.with_carried_values(function, ranks.start, entry.clone(), changed, unknowns);

        let outer = self.open_loop.replace(index);
        let end = self.round(function, ranks.clone(), start.clone())?;
        self.open_loop = outer;
        let Some(end) = end else {
            // No round follows the first, so nothing was carried.
            self.mark_loop(Term::boolean(false));
            return if firsts.is_empty() { Ok(true) } else { unmodelled("a loop that never comes round") };
        };
        self.find_changes(&start, &end, changed);
        if *changed != before {
            return Ok(false);
        }
        self.mark_loop(end.path);
        let nexts = self.carried_values(function, ranks.start, &end, changed)?;
        let carried =
            |((symbol, first), next)| Carried { symbol, first, next, is_entered: entry.path, comes_round: end.path };
        self.record.loops[index] = symbols.into_iter().zip(firsts).zip(nexts).map(carried).collect();
        Ok(true)
    }

    fn mark_loop(&mut self, condition: Term) {
        let (signature, position) = (self.domain.terms.symbol("a loop"), self.position);
        let (operands, snapshot) = Default::default();
        self.record.events.push(Event { signature, kind: EventKind::Loop, condition, operands, snapshot, position });
    }

    fn find_changes(&mut self, start: &State, end: &State, changed: &mut Changed) {
        for (&object, before) in &start.memory {
            let Some(after) = end.memory.get(&object).filter(|after| !Rc::ptr_eq(before, after)) else { continue };
            if self.domain.terms.given(end.path, after.array) != self.domain.terms.given(end.path, before.array) {
                changed.arrays.insert(object);
            }
            for (at, leaf) in Contents::addresses([before, after]) {
                let [before, after] = [before, after].map(|contents| {
                    let cell = self.domain.read(&self.objects[object], contents, Term::constant(at, ADDRESS), leaf);
                    [cell.value.bits, cell.value.undefined, cell.written]
                        .map(|term| self.domain.terms.given(end.path, term))
                });
                changed.cells.extend((before != after).then_some(((object, at), leaf)));
            }
        }
        changed.cells.retain(|(object, _), _| !changed.arrays.contains(object));
    }

    /// The scalars of the header's phis, then the changed cells with whether they are written, then the changed arrays.
    fn carried_values(
        &mut self,
        function: &Function,
        header: usize,
        state: &State,
        changed: &Changed,
    ) -> Result<Vec<Term>> {
        let mut values = Vec::new();
        for &position in &function.blocks[header].phis {
            match state.registers.get(&self.module.instructions[position].result) {
                Some(Value::Data(scalars)) => values.extend(scalars.iter().map(|scalar| scalar.bits)),
                _ => return unmodelled("a pointer that a loop changes"),
            }
        }
        let contents = |object| state.memory.get(object).ok_or(Stop::Invalid);
        for ((object, at), &leaf) in &changed.cells {
            let cell = self.domain.read(&self.objects[*object], contents(object)?, Term::constant(*at, ADDRESS), leaf);
            values.push(cell.value.bits);
            values.extend((self.objects[*object].role != Role::Private).then_some(cell.written));
        }
        for object in &changed.arrays {
            values.push(self.domain.whole_array(contents(object)?));
        }
        Ok(values.into_iter().map(|value| self.domain.terms.given(state.path, value)).collect())
    }

    fn with_carried_values(
        &self,
        function: &Function,
        header: usize,
        mut state: State,
        changed: &Changed,
        values: Vec<Term>,
    ) -> State {
        let mut values = values.into_iter();
        for &position in &function.blocks[header].phis {
            if let Some(Value::Data(scalars)) = state.registers.get_mut(&self.module.instructions[position].result) {
                *scalars = values.by_ref().take(scalars.len()).map(Scalar::exact).collect();
            }
        }
        for (&(object, at), leaf) in &changed.cells {
            let Some(bits) = values.next() else { break };
            let written = if self.objects[object].role == Role::Private { TRUE } else { values.next().unwrap_or(TRUE) };
            let cell = Cell { value: Scalar::exact(bits), kind: leaf.kind, written };
            state.memory.entry(object).and_modify(|contents| Rc::make_mut(contents).cells.extend([(at, cell)]));
        }
        for (&object, array) in changed.arrays.iter().zip(values.filter(|value| value.width == ARRAY)) {
            state.memory.insert(object, Rc::new(Contents::of(array)));
        }
        state
    }

    fn checkpoint(&self) -> Checkpoint {
        let Record { events, hazards, loops, named, steps, instances, .. } = &self.record;
        Checkpoint {
            lengths: [events.len(), hazards.len(), loops.len(), named.len(), steps.len()],
            instances: instances.clone(),
            waiting: self.frame.waiting.clone(),
            returned: self.frame.returned.len(),
        }
    }

    fn go_back_to(&mut self, checkpoint: &Checkpoint) {
        let (record, [events, hazards, loops, named, steps]) = (&mut self.record, checkpoint.lengths);
        record.events.truncate(events);
        record.hazards.truncate(hazards);
        record.loops.truncate(loops);
        record.named.truncate(named);
        record.steps.truncate(steps);
        record.instances = checkpoint.instances.clone();
        self.frame.waiting = checkpoint.waiting.clone();
        self.frame.returned.truncate(checkpoint.returned);
    }
}
