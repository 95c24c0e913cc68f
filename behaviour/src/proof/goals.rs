//! What has to hold for the new side to have the old side's effects.

use super::Execution;
use crate::domain::memory::{ADDRESS, Cell, Contents};
use crate::domain::{Domain, Scalar};
use crate::interface::layout::is_built_in;
use crate::interface::{Object, Role};
use crate::machine::{EventKind, Record, Snapshot};
use crate::module::{Kind, Leaf};
use crate::pairing::{Pairing, SIDES};
use crate::terms::{ARRAY, FALSE, Operation, Substitution, TRUE, Term};

pub struct Goal {
    pub holds: Term,
    /// What is so if it does not.
    pub doubt: String,
}

/// What is compared of an object.
#[derive(Clone, Copy, PartialEq)]
pub enum Aspects {
    Values,
    /// The new side may write nothing that the old one left alone, as another invocation may own it.
    Writes,
    Both,
}

pub struct Goals<'a> {
    pub domain: &'a mut Domain,
    substitution: &'a mut Substitution,
    /// Those that are not true by their terms alone.
    pub open: Vec<Goal>,
    pub is_more_defined: bool,
    /// When the sides work out other values from an undefined one. Any value would do there, so no goal looks.
    pub excused: Vec<Term>,
}

/// The two sides' events pair by their order, so they have to be of the same kinds.
pub fn require_like_events(pairing: &Pairing, records: [&Record; 2]) -> Result<(), String> {
    let signatures = records.map(|record| record.events.iter().map(|event| event.signature));
    let [old, new] = signatures;
    let alike = old.zip(new).take_while(|(old, new)| old == new).count();
    let names = SIDES.map(|side| {
        let event = records[side as usize].events.get(alike)?;
        let name = || pairing.module(side).instructions[event.position as usize].name();
        Some(if event.kind == EventKind::Loop { "a loop".to_owned() } else { name() })
    });
    match names {
        [None, None] => Ok(()),
        [Some(old), Some(new)] if old == new => Err(format!("{old} has other types or literals")),
        [Some(old), Some(new)] => Err(format!("{new} stands where {old} stood")),
        [Some(old), None] => Err(format!("{old} is gone")),
        [None, Some(new)] => Err(format!("{new} is added")),
    }
}

impl<'a> Goals<'a> {
    pub fn new(domain: &'a mut Domain, substitution: &'a mut Substitution) -> Goals<'a> {
        Goals { domain, substitution, open: Vec::new(), is_more_defined: false, excused: Vec::new() }
    }

    pub fn require(&mut self, holds: Term, doubt: impl FnOnce() -> String) {
        self.open.extend((holds != TRUE).then(|| Goal { holds, doubt: doubt() }));
    }

    pub fn term(&mut self, term: Term) -> Term {
        self.substitution.of(&mut self.domain.terms, term)
    }

    pub(super) fn of_effects(&mut self, [old, new]: [&Execution; 2]) {
        for (before, after) in old.record.events.iter().zip(&new.record.events) {
            let name = self.domain.terms.name(before.signature).split(' ').next().unwrap_or_default();
            let name = if before.kind == EventKind::Loop { "a loop".to_owned() } else { name.to_owned() };
            let when = self.same_condition(before.condition, after.condition, || format!("{name} runs at other times"));
            for (before, after) in before.operands.iter().zip(&after.operands) {
                self.same_value(when, before.0, after.0, || format!("{name} has other operands"));
            }
            self.same_objects(when, [&before.snapshot, &after.snapshot], false);
        }
        let when = self.same_condition(old.ends, new.ends, || "one side ends where the other does not".to_owned());
        self.same_objects(when, [&old.snapshot, &new.snapshot], true);
        self.require(Term::boolean(old.results.len() == new.results.len()), || {
            "the result has another type".to_owned()
        });
        for (&before, &after) in old.results.iter().zip(&new.results) {
            self.same_value(when, before, after, || "the result differs".to_owned());
        }
    }

    fn same_condition(&mut self, old: Term, new: Term, doubt: impl FnOnce() -> String) -> Term {
        let (old, new) = (self.term(old), self.term(new));
        let holds = self.domain.terms.equal(old, new);
        self.require(holds, doubt);
        old
    }

    /// The new value must be the old one, wherever that is defined.
    pub fn same_value(&mut self, when: Term, old: Scalar, new: Scalar, doubt: impl FnOnce() -> String) {
        let [old_bits, new_bits, old_undefined, new_undefined] =
            [old.bits, new.bits, old.undefined, new.undefined].map(|it| self.term(it));
        if old_bits == new_bits {
            return;
        }
        let terms = &mut self.domain.terms;
        let still_uses_it = || {
            terms.computes_with_undefined(new_bits) || new_undefined != FALSE && terms.computes_with_undefined(old_bits)
        };
        if old_undefined != FALSE && still_uses_it() {
            let are_equal = terms.equal(old_bits, new_bits);
            let (is_excused, differ) = (terms.and(when, old_undefined), terms.not(are_equal));
            self.excused.push(terms.and(is_excused, differ));
        }
        let when = terms.select(old_undefined, FALSE, when);
        let (old_bits, new_bits) = (terms.given(when, old_bits), terms.given(when, new_bits));
        let are_equal = terms.equal(old_bits, new_bits);
        let holds = terms.implies(when, are_equal);
        self.is_more_defined |= old_undefined != FALSE && new_undefined == FALSE;
        self.require(holds, doubt);
    }

    /// At the end, nobody reads what this invocation has left in a workgroup's memory.
    fn same_objects(&mut self, when: Term, [old, new]: [&Snapshot; 2], is_end: bool) {
        for (symbol, (object, contents)) in old.iter().chain(new.iter().filter(|(symbol, _)| !old.contains_key(symbol)))
        {
            // An array that a loop carries does not say where it was written, so it has to be the old side's.
            let shows_writes = || {
                let steps = [Operation::Select, Operation::Store];
                new.get(symbol).is_none_or(|(_, after)| self.is_built_from(object, after, &steps))
            };
            let aspects = if is_end && object.role == Role::Workgroup && shows_writes() {
                Aspects::Writes
            } else {
                Aspects::Both
            };
            match (old.get(symbol), new.get(symbol)) {
                (Some((_, before)), Some((_, after))) => self.same_contents(when, object, [before, after], aspects),
                (Some(_), None) if aspects == Aspects::Writes => {}
                (before, _) => self.untouched(when, object, contents, before.is_some()),
            }
        }
    }

    pub fn same_contents(&mut self, when: Term, object: &Object, both: [&Contents; 2], aspects: Aspects) {
        let arrays = both.map(|contents| {
            let array = self.term(contents.array);
            self.domain.terms.given(when, array)
        });
        let places: Vec<(Term, Leaf)> = if arrays[0] == arrays[1] {
            Contents::addresses(both).into_iter().map(|(at, leaf)| (Term::constant(at, ADDRESS), leaf)).collect()
        } else {
            let (symbol, whole) = (self.domain.terms.symbol("any address"), both.map(|it| self.domain.whole_array(it)));
            let mut widths = self.domain.terms.stored_widths(whole);
            widths.extend(widths.is_empty().then_some(32));
            let address = self.domain.terms.apply(symbol, ADDRESS, &[]);
            widths.into_iter().map(|width| (address, Leaf { kind: Kind::Unsigned, width })).collect()
        };
        let name = self.domain.terms.name(object.symbol).to_owned();
        for (address, leaf) in places {
            let [before, after]: [Cell; 2] = both.map(|contents| self.domain.read(object, contents, address, leaf));
            if aspects != Aspects::Writes {
                self.same_value(when, before.value, after.value, || format!("a value in {name} differs"));
            }
            let has_default = object.role == Role::Output && address.value().is_none_or(is_built_in);
            if aspects != Aspects::Values && (has_default || object.is_shared) {
                let (was_written, is_written) = (self.term(before.written), self.term(after.written));
                let is_written = self.domain.terms.and(when, is_written);
                let holds = self.domain.terms.implies(is_written, was_written);
                self.require(holds, || format!("the new side writes more of {name}"));
            }
        }
    }

    /// Whether an array is made of the object's own by these operations alone.
    fn is_built_from(&self, object: &Object, contents: &Contents, steps: &[Operation]) -> bool {
        let terms = &self.domain.terms;
        let is_allowed = |&array: &Term| {
            terms
                .node(array)
                .is_some_and(|it| it.operation == Operation::Apply(object.symbol) || steps.contains(&it.operation))
        };
        terms.cone([contents.array], |term| term.width != ARRAY).iter().all(is_allowed)
    }

    /// An object that only one side has must not be written.
    fn untouched(&mut self, when: Term, object: &Object, contents: &Contents, is_old: bool) {
        let has_own_array = self.is_built_from(object, contents, &[Operation::Select]);
        let doubt = format!("only one side writes {}", self.domain.terms.name(object.symbol));
        self.require(Term::boolean(has_own_array), || doubt.clone());
        for cell in contents.cells.values() {
            let excused = if is_old && object.role == Role::Output { cell.value.undefined } else { FALSE };
            let is_harmless = self.domain.terms.implies(cell.written, excused);
            let is_harmless = self.term(is_harmless);
            let holds = self.domain.terms.implies(when, is_harmless);
            self.require(holds, || doubt.clone());
        }
    }
}
