//! Executes one invocation of a module. In a proof it takes every branch, and joins the states again at each merge.

mod access;
mod composites;
mod constants;
mod cooperative;
mod floats;
mod flow;
mod glsl;
mod images;
mod instructions;
mod integers;
mod lapses;
mod loops;
mod matrices;
mod opaque;
mod pointers;
pub mod synchronisation;

pub use cooperative::DIVERGENT;
pub use loops::Carried;
pub use opaque::INVALID_POINTER;
pub use pointers::NOT_UNIFORM;

use crate::domain::memory::Contents;
use crate::domain::{Domain, Scalar};
use crate::interface::{Interface, Object, Role};
use crate::module::{Id, Instruction, Leaf, Module, Result, Stop};
use crate::pairing::{Pairing, Side};
use crate::proof::Witnesses;
use crate::terms::{FALSE, Symbol, TRUE, Term};
use pointers::Pointer;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Data(Rc<[Scalar]>),
    Pointer(Rc<Pointer>),
}

/// What differs from one path to another.
#[derive(Clone)]
pub struct State {
    /// The condition under which the invocation gets here.
    pub path: Term,
    /// By the index of the object.
    pub memory: BTreeMap<usize, Rc<Contents>>,
    /// The values of the phis ahead, of what is used after its loop, and of a return.
    registers: BTreeMap<Id, Value>,
}

impl PartialEq for State {
    /// A run asks this in each round of a loop, which leaves most objects untouched.
    fn eq(&self, other: &State) -> bool {
        let State { path, memory, registers } = self;
        let are_same = |(own, others): (&Rc<Contents>, &Rc<Contents>)| Rc::ptr_eq(own, others) || own == others;
        (path, registers) == (&other.path, &other.registers)
            && memory.keys().eq(other.memory.keys())
            && memory.values().zip(other.memory.values()).all(are_same)
    }
}

/// Objects as the world outside sees them at one moment.
pub type Snapshot = BTreeMap<Symbol, (Object, Rc<Contents>)>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EventKind {
    /// Anyone would notice if it were lost or had other operands, as with an image write or a discard.
    Visible,
    Other,
    /// A loop starts or comes round. Proofs pair loops by their place among the events.
    Loop,
}

/// An instruction whose effect is not modelled, or not in full. Both sides must have the same, in the same order.
#[derive(Clone)]
pub struct Event {
    pub signature: Symbol,
    pub kind: EventKind,
    pub condition: Term,
    pub operands: Vec<(Scalar, Leaf)>,
    pub snapshot: Snapshot,
    pub position: u32,
}

/// Undefined behaviour.
#[derive(Clone, Copy)]
pub struct Hazard {
    pub condition: Term,
    /// It completes "when …".
    pub cause: &'static str,
    pub position: u32,
}

/// A value that may reach nothing that is observed, and that a test's author has a name for.
#[derive(Clone)]
pub struct Named {
    pub name: String,
    pub condition: Term,
    pub object: Option<(Object, Rc<Contents>)>,
    pub value: Rc<[Scalar]>,
}

/// What an invocation has done, apart from its state.
#[derive(Clone, Default)]
pub struct Record {
    pub events: Vec<Event>,
    pub hazards: Vec<Hazard>,
    /// The causes of those that a lenient proof does not rule out.
    pub lapses: BTreeSet<&'static str>,
    pub loops: Vec<Vec<Carried>>,
    pub named: Vec<Named>,
    /// The position of each instruction executed, with its result.
    pub steps: Vec<(u32, Option<Rc<[Scalar]>>)>,
    /// In a lenient proof, the values that are no step's result: specialised constants, and what is copied in memory.
    pub interim: Vec<Scalar>,
    /// In a run, the unmodelled instructions whose results were made up. Those that read no image have their operands' hash.
    pub made_up: BTreeSet<(Symbol, u64)>,
    /// In a run, whether a branch or an index depended on an undefined value.
    pub has_used_undefined: bool,
    /// In a run, whether one depended on a value in which devices may differ.
    pub has_guessed: bool,
    /// In a run, whether the invocation has become a helper, whose writes are dropped.
    pub is_demoted: bool,
    /// How often each variable or undefined value has been made.
    instances: FxHashMap<Id, u64>,
}

/// A function's own values, and the paths that wait in it.
#[derive(Default)]
struct Frame {
    function: Id,
    values: FxHashMap<Id, Value>,
    /// By the index of the block.
    waiting: BTreeMap<usize, Vec<State>>,
    returned: Vec<State>,
    locals: Vec<(Id, usize)>,
}

pub struct Machine<'a> {
    pairing: &'a Pairing,
    side: Side,
    module: &'a Module,
    interface: &'a Interface,
    pub domain: &'a mut Domain,
    pub state: State,
    pub record: Record,
    /// The interface's objects, and then the variables of the functions that are running.
    pub objects: Vec<Object>,
    /// How many more instructions may be executed.
    pub fuel: u64,
    /// The count of [`Terms::work`](crate::terms::Terms::work) at which a proof gives up.
    pub most_work: u64,
    /// Whether a proof takes undefined values for what hardware tends to give. Only the old side may be so kind.
    pub takes_usual_values: bool,
    /// Whether a division by 0 and a read out of bounds merely give some value.
    pub is_lenient: bool,
    /// What chooses that value. Only the old side may have it.
    pub witnesses: Option<Witnesses>,
    pub colleagues: Option<&'a mut synchronisation::Invocation>,
    frame: Frame,
    depth: u32,
    globals: FxHashMap<Id, Value>,
    /// The headers of the loops that have proved too long to unroll.
    long_loops: FxHashSet<Id>,
    /// The innermost of those that the invocation is in, by its index in the record.
    open_loop: Option<usize>,
    position: u32,
}

impl<'a> Machine<'a> {
    pub fn new(
        pairing: &'a Pairing,
        side: Side,
        interface: &'a Interface,
        domain: &'a mut Domain,
        fuel: u64,
    ) -> Machine<'a> {
        let initial = |object| Rc::new(domain.initial_contents(object, None));
        let memory = interface.objects.iter().map(initial).enumerate().collect();
        Machine {
            pairing,
            side,
            module: pairing.module(side),
            interface,
            domain,
            state: State { path: TRUE, memory, registers: BTreeMap::new() },
            record: Record::default(),
            objects: interface.objects.clone(),
            fuel,
            most_work: u64::MAX,
            takes_usual_values: false,
            is_lenient: false,
            witnesses: None,
            colleagues: None,
            frame: Frame::default(),
            depth: 0,
            globals: FxHashMap::default(),
            long_loops: FxHashSet::default(),
            open_loop: None,
            position: 0,
        }
    }

    /// Runs the interface's function to its end, and gives what it returns or leaves behind its pointer parameters.
    pub fn run(&mut self) -> Result<Vec<Scalar>> {
        self.initialise_globals()?;
        let function = self.module.functions.get(&self.interface.function).ok_or(Stop::Invalid)?;
        let arguments: Vec<Value> =
            (0..).zip(&function.parameters).map(|(index, &id)| self.argument(index, id)).collect::<Result<_>>()?;
        let mut results = match self.call(self.interface.function, &arguments)? {
            Some(Value::Data(scalars)) => scalars.to_vec(),
            Some(Value::Pointer(_)) => return crate::module::unmodelled("a function that returns a pointer"),
            None => Vec::new(),
        };
        for argument in &arguments {
            if let Value::Pointer(pointer) = argument {
                results.extend(self.load(pointer)?.iter());
            }
        }
        for (&id, variable) in &self.interface.variables {
            if matches!(self.objects[variable.object].role, Role::Private | Role::Workgroup) {
                self.note_variable(id, variable.object);
            }
        }
        Ok(results)
    }

    pub fn snapshot(&self, is_seen: impl Fn(&Object) -> bool) -> Snapshot {
        let objects = self.interface.objects.iter().enumerate().filter(|(_, object)| is_seen(object));
        objects
            .filter_map(|(index, object)| Some((object.symbol, (*object, self.state.memory.get(&index)?.clone()))))
            .collect()
    }

    fn value(&mut self, id: Id) -> Result<Value> {
        let known = self.state.registers.get(&id).or(self.frame.values.get(&id)).or(self.globals.get(&id));
        known.cloned().map_or_else(|| self.global(id), Ok)
    }

    fn data(&mut self, id: Id) -> Result<Rc<[Scalar]>> {
        if let Value::Data(scalars) = self.value(id)? {
            Ok(scalars)
        } else {
            crate::module::unmodelled("a pointer as a number")
        }
    }

    fn scalar(&mut self, id: Id) -> Result<Scalar> {
        if let [scalar] = self.data(id)?[..] { Ok(scalar) } else { Err(Stop::Invalid) }
    }

    fn pointer(&mut self, id: Id) -> Result<Rc<Pointer>> {
        if let Value::Pointer(pointer) = self.value(id)? { Ok(pointer) } else { Err(Stop::Invalid) }
    }

    /// Every value has the leaves of its type, so that no later step need check them.
    fn check(&self, of_type: Id, value: &Value) -> Result<()> {
        let fits = match value {
            Value::Data(scalars) => {
                self.module.leaves(of_type)?.iter().map(|leaf| leaf.width).eq(scalars.iter().map(|it| it.bits.width))
            }
            Value::Pointer(pointer) => self.module.pointee(of_type)? == pointer.place.of_type,
        };
        if fits { Ok(()) } else { Err(Stop::Invalid) }
    }

    fn define(&mut self, instruction: &Instruction, value: Value) -> Result<()> {
        self.check(instruction.result_type, &value)?;
        let value = self.passed_through(instruction.result, instruction.result_type, value)?;
        let (id, scalars) =
            (instruction.result, if let Value::Data(scalars) = &value { Some(scalars.clone()) } else { None });
        self.fuel = self.fuel.saturating_sub(scalars.as_ref().map_or(0, |scalars| scalars.len() as u64 / 4));
        if let Some((name, value)) = self.module.name(id, None).zip(scalars.clone()).filter(|_| !self.domain.is_run()) {
            self.record.named.push(Named { name: name.to_owned(), condition: self.state.path, object: None, value });
        }
        self.record.steps.push((instruction.position, scalars));
        if self.module.functions.get(&self.frame.function).is_some_and(|function| function.escaping.contains(&id)) {
            self.state.registers.insert(id, value);
        } else {
            self.frame.values.insert(id, value);
        }
        Ok(())
    }

    fn note_variable(&mut self, id: Id, object: usize) {
        let is_of_interest =
            self.module.name(id, None).is_some() || !self.module.is_used(id) || object < self.interface.objects.len();
        if let (false, true, Some(contents)) = (self.domain.is_run(), is_of_interest, self.state.memory.get(&object)) {
            let name = self
                .module
                .name(id, None)
                .map_or_else(|| format!("%{}", self.pairing.identity(self.side, id)), str::to_owned);
            let object = Some((self.objects[object], contents.clone()));
            self.record.named.push(Named { name, condition: self.state.path, object, value: Rc::default() });
        }
    }

    fn forbid(&mut self, condition: Term, cause: &'static str) {
        let condition = self.domain.terms.and(self.state.path, condition);
        let is_known = self.record.hazards.iter().rev().take(8).any(|hazard| hazard.condition == condition);
        if condition != FALSE && !is_known {
            self.record.hazards.push(Hazard { condition, cause, position: self.position });
        }
    }

    /// For a proof, an unknown function of a scalar, which equals only one with the same tag.
    fn tagged(&mut self, tag: &str, scalar: Scalar) -> Scalar {
        let symbol = self.domain.terms.symbol(tag);
        Scalar { bits: self.domain.terms.apply(symbol, scalar.bits.width, &[scalar.bits]), ..scalar }
    }

    /// Notes that what a run does next depends on this scalar.
    fn steer_by(&mut self, scalar: Scalar) {
        self.record.has_used_undefined |= self.domain.is_run() && scalar.undefined == TRUE;
        self.record.has_guessed |= !scalar.accuracy.fixes(scalar.bits);
    }

    fn spend(&mut self, fuel: u64) -> Result<()> {
        self.fuel =
            self.fuel.checked_sub(fuel).filter(|_| self.domain.terms.work < self.most_work).ok_or(Stop::OverBudget)?;
        Ok(())
    }

    fn next_instance(&mut self, id: Id) -> u64 {
        let count = self.record.instances.entry(id).or_default();
        *count += 1;
        *count
    }
}
