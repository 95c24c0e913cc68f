//! Shows that the new side has the old side's effects, on every input for which the old side is defined.

mod blind_spots;
mod dropped;
mod goals;
mod induction;
mod witnesses;

pub use witnesses::Witnesses;

use crate::domain::{Domain, Scalar};
use crate::interface::{Interface, Role, buffer_sizes};
use crate::judge::Reached;
use crate::machine::{Machine, Record, Snapshot};
use crate::module::Result;
use crate::pairing::{Pairing, Side};
use crate::report::{Behaviour, Outcome};
use crate::solver::{Answer, Budget, Model, solve};
use crate::terms::{FALSE, Operation, Substitution, Symbol, TRUE, Term};
use goals::{Goal, Goals};
use rustc_hash::FxHashMap;

/// For each side: how many instructions may be executed, and how many terms built, at least and for each of the module's.
const FUEL: [u64; 2] = [150_000, 20];
const WORK: [u64; 2] = [600_000, 60];

/// For questions that only make the answer more helpful.
const CONFLICTS_FOR_REMARKS: u64 = 1_500;

/// How many conflicts the solver may spend.
#[derive(Clone, Copy)]
pub enum Effort {
    /// Less than the trials would cost.
    Brief = 600,
    Full = 20_000,
}

pub struct Failure {
    pub reason: String,
    /// Inputs on which the sides may differ.
    pub models: Vec<Model>,
    /// Whether more effort would change nothing.
    pub is_final: bool,
}

impl Failure {
    pub fn because(reason: impl ToString) -> Failure {
        Failure { reason: reason.to_string(), models: Vec::new(), is_final: false }
    }
}

type Proof = std::result::Result<Strict, Failure>;

/// All that one side does, as terms.
struct Execution {
    record: Record,
    /// When it comes to its end, and what it leaves then.
    ends: Term,
    snapshot: Snapshot,
    results: Vec<Scalar>,
}

/// How a side is executed. The fields are [`Machine`]'s.
#[derive(Default)]
struct Manner {
    takes_usual_values: bool,
    is_lenient: bool,
    witnesses: Option<Witnesses>,
}

/// A proof that takes it for granted that the old side has no undefined behaviour of any kind.
pub struct Strict {
    behaviour: Behaviour,
    takes_usual_values: bool,
    /// The things that loops carry, and that it has found equal.
    symbols: FxHashMap<Symbol, Symbol>,
}

pub struct Prover<'a> {
    pairing: &'a Pairing,
    interfaces: &'a [Interface; 2],
    /// The old side with its undefined values as unknowns, and then with the usual values for them.
    old: Vec<Execution>,
    new: Option<Execution>,
    failure: String,
    pub reached: Reached,
}

impl<'a> Prover<'a> {
    pub fn new(pairing: &'a Pairing, interfaces: &'a [Interface; 2]) -> Prover<'a> {
        Prover { pairing, interfaces, old: Vec::new(), new: None, failure: String::new(), reached: Reached::default() }
    }

    /// Succeeds if both sides come to the very same terms.
    pub fn by_terms(&mut self, domain: &mut Domain) -> Proof {
        let executed = self
            .execute(domain, Side::Old, Manner::default())
            .and_then(|old| Ok((old, self.execute(domain, Side::New, Manner::default())?)));
        let (old, new) =
            executed.map_err(Failure::because).inspect_err(|failure| self.failure = failure.reason.clone())?;
        (self.old, self.new) = (vec![old], Some(new));
        self.attempt(domain, 0, &mut Budget(0)).or_else(|failure| {
            let is_undefined = |term| matches!(domain.terms.node(term).map(|it| it.operation), Some(Operation::Apply(symbol)) if domain.terms.is_undefined(symbol));
            let steps = self.old[0].record.steps.iter().flat_map(|(_, value)| value.iter().flat_map(|it| it.iter()));
            if !domain.terms.cone(steps.map(|scalar| scalar.bits), |_| false).into_iter().any(is_undefined) {
                return Err(failure);
            }
            let manner = Manner { takes_usual_values: true, ..Manner::default() };
            let Ok(usual) = self.execute(domain, Side::Old, manner) else { return Err(failure) };
            self.old.push(usual);
            self.attempt(domain, 1, &mut Budget(0))
        })
    }

    /// Goes on from where [`Prover::by_terms`] failed.
    pub fn by_solver(&mut self, domain: &mut Domain, effort: Effort) -> Proof {
        let (mut budget, mut failures) = (Budget(effort as u64), Vec::new());
        for index in 0..self.old.len() {
            match self.attempt(domain, index, &mut budget) {
                Ok(proof) => return Ok(proof),
                Err(failure) => failures.push(failure),
            }
        }
        let reason = failures.first().map_or(self.failure.clone(), |failure| failure.reason.clone());
        // With its budget spent, the solver may have missed an invariant or another attempt's proof.
        let is_final = budget.0 > 0 && failures.iter().all(|failure| !failure.models.is_empty());
        Err(Failure { reason, is_final, models: failures.into_iter().flat_map(|failure| failure.models).collect() })
    }

    /// Shows that a proof also holds if a division by 0 or a read out of bounds merely gives some value.
    pub fn leniently(&mut self, domain: &mut Domain, strict: Strict) -> std::result::Result<Behaviour, Failure> {
        let Strict { behaviour, takes_usual_values, symbols } = strict;
        let causes = Vec::from_iter(self.old[usize::from(takes_usual_values)].record.lapses.iter().copied());
        if causes.is_empty() {
            return Ok(behaviour);
        }
        let reason = format!("the sides are proved alike only if it never happens that {}", causes.join(" or "));
        let failure = || Failure { is_final: true, ..Failure::because(&reason) };
        let lenient = Manner { is_lenient: true, ..Manner::default() };
        let new = self.execute(domain, Side::New, lenient).map_err(|_| failure())?;
        let mut unobserved = None;
        // The old side's values are first left unknown, and then chosen. The solver has its turn when terms have failed.
        let mut executions = Vec::new();
        for (index, conflicts) in
            [0, Effort::Full as u64].into_iter().flat_map(|it| (0..3).map(move |index| (index, it)))
        {
            if index == executions.len() {
                let witnesses =
                    (index > 0).then(|| Witnesses::new(&mut domain.terms, &new.record, symbols.clone(), index == 1));
                let manner = Manner { takes_usual_values, is_lenient: true, witnesses };
                executions.push(self.execute(domain, Side::Old, manner));
            }
            let Ok(old) = &executions[index] else { continue };
            // If nothing else has been chosen, the answer is known.
            let is_alike =
                |it: &Execution| it.record.steps == old.record.steps && it.record.interim == old.record.interim;
            if executions[..index].iter().flatten().any(is_alike) {
                continue;
            }
            match self.compare(domain, [old, &new], takes_usual_values, &mut Budget(conflicts)) {
                Ok(proof) if proof.behaviour.result <= behaviour.result => return Ok(behaviour),
                Ok(proof) => unobserved = Some(Behaviour { remarks: Vec::new(), ..proof.behaviour }),
                Err(_) => {}
            }
        }
        unobserved.map(|it| behaviour.and(it)).ok_or_else(failure)
    }

    fn sizes_as_in_runs(&self, domain: &mut Domain) -> Vec<Term> {
        let has_size = |(buffer, size): (Symbol, u64)| {
            let unknown = domain.size_of(buffer, Term::constant(0, 32));
            domain.terms.equal(unknown, unknown.like(size))
        };
        buffer_sizes(self.pairing, self.interfaces).into_iter().map(has_size).collect()
    }

    fn execute(&mut self, domain: &mut Domain, side: Side, manner: Manner) -> Result<Execution> {
        let size = self.pairing.module(side).instructions.len() as u64;
        let most_work = domain.terms.work + WORK[0] + WORK[1] * size;
        let mut machine =
            Machine::new(self.pairing, side, &self.interfaces[side as usize], domain, FUEL[0] + FUEL[1] * size);
        (machine.most_work, machine.takes_usual_values) = (most_work, manner.takes_usual_values);
        (machine.is_lenient, machine.witnesses) = (manner.is_lenient, manner.witnesses);
        let results = machine.run()?;
        let snapshot = machine
            .snapshot(|object| object.is_shared || matches!(object.role, Role::Output | Role::Buffer | Role::Payload));
        self.reached[side as usize].extend(machine.record.steps.iter().map(|(position, _)| *position));
        Ok(Execution { ends: machine.state.path, record: machine.record, snapshot, results })
    }

    fn attempt(&self, domain: &mut Domain, index: usize, budget: &mut Budget) -> Proof {
        let (Some(old), Some(new)) = (self.old.get(index), &self.new) else {
            return Err(Failure::because(&self.failure));
        };
        self.compare(domain, [old, new], index > 0, budget)
    }

    fn compare(
        &self,
        domain: &mut Domain,
        [old, new]: [&Execution; 2],
        takes_usual_values: bool,
        budget: &mut Budget,
    ) -> Proof {
        goals::require_like_events(self.pairing, [&old.record, &new.record]).map_err(Failure::because)?;
        let mut substitution = induction::relate(domain, [&old.record, &new.record], budget);
        let [old_hazards, new_hazards] =
            [old, new].map(|side| conditions_of_hazards(domain, &mut substitution, &side.record));
        let mut goals = Goals::new(domain, &mut substitution);
        goals.of_effects([old, new]);
        for (hazard, &condition) in
            new.record.hazards.iter().zip(&new_hazards).filter(|(_, it)| !old_hazards.contains(it))
        {
            let holds = goals.domain.terms.not(condition);
            goals.require(holds, || format!("the new side is undefined if {}", hazard.cause));
        }
        let Goals { open, is_more_defined, excused, .. } = goals;
        let is_defined = Vec::from_iter(old_hazards.iter().map(|&hazard| domain.terms.not(hazard)));
        if !open.is_empty() {
            settle(domain, &is_defined, &open, budget).map_err(|mut failure| {
                // A model is of more use if its buffers have the sizes that a run gives them.
                let replayable = [&is_defined[..], &self.sizes_as_in_runs(domain)].concat();
                if replayable.len() > is_defined.len() && !failure.models.is_empty() {
                    failure
                        .models
                        .extend(settle(domain, &replayable, &open, budget).err().into_iter().flat_map(|it| it.models));
                }
                failure
            })?;
            // Of a shader that is never defined, anything could be proved.
            if let (Answer::Impossible, Some(hazard)) = (
                solve(&mut domain.terms, &is_defined, &[TRUE], &mut Budget(CONFLICTS_FOR_REMARKS)),
                old.record.hazards.first(),
            ) {
                return Err(Failure::because(format!("the old side is never defined, as {}", hazard.cause)));
            }
        }
        let unobserved = dropped::first(self.pairing, domain, &mut substitution, [old, new], &is_defined)
            .or_else(|| dropped::excused(domain, &excused, &is_defined));
        let mut behaviour =
            Behaviour::new(if unobserved.is_some() { Outcome::Unobserved } else { Outcome::Proved }, unobserved);
        let lifted =
            old.record.hazards.iter().zip(old_hazards).filter(|(_, condition)| !new_hazards.contains(condition));
        behaviour.remarks =
            remarks(domain, Vec::from_iter(lifted.map(|(hazard, condition)| (hazard.cause, condition))), &new_hazards);
        behaviour.remarks.extend(
            (is_more_defined || takes_usual_values).then(|| "also defined where a value was undefined".to_owned()),
        );
        Ok(Strict { behaviour, takes_usual_values, symbols: substitution.symbols })
    }
}

fn conditions_of_hazards(domain: &mut Domain, substitution: &mut Substitution, record: &Record) -> Vec<Term> {
    record.hazards.iter().map(|hazard| substitution.of(&mut domain.terms, hazard.condition)).collect()
}

fn settle(
    domain: &mut Domain,
    assumed: &[Term],
    goals: &[Goal],
    budget: &mut Budget,
) -> std::result::Result<(), Failure> {
    let breaches = Vec::from_iter(goals.iter().map(|goal| domain.terms.not(goal.holds)));
    let doubt = &goals.iter().find(|goal| goal.holds == FALSE).unwrap_or(&goals[0]).doubt;
    match solve(&mut domain.terms, assumed, &breaches, budget) {
        Answer::Impossible => Ok(()),
        Answer::Possible(model) => {
            Err(Failure { models: vec![model], ..Failure::because(format!("no proof rules out that {doubt}")) })
        }
        _ => Err(Failure::because(format!("the solver's budget is spent on whether {doubt}"))),
    }
}

/// Each cause of undefined behaviour that the old side can meet where the new side meets none.
fn remarks(domain: &mut Domain, mut lifted: Vec<(&str, Term)>, new_hazards: &[Term]) -> Vec<String> {
    let is_defined = Vec::from_iter(new_hazards.iter().map(|&hazard| domain.terms.not(hazard)));
    lifted.sort_unstable();
    let remark = |same: &[(&str, Term)]| {
        let answer = solve(
            &mut domain.terms,
            &is_defined,
            &Vec::from_iter(same.iter().map(|it| it.1)),
            &mut Budget(CONFLICTS_FOR_REMARKS),
        );
        matches!(answer, Answer::Possible(_)).then(|| format!("also defined when {}", same[0].0))
    };
    lifted.chunk_by(|a, b| a.0 == b.0).filter_map(remark).collect()
}
