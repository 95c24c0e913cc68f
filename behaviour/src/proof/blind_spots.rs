//! What the terms show that runs would not notice. With one of these, runs that agree do not make a change `tested`.

use super::{Execution, Prover};
use crate::domain::Domain;
use crate::interface::Role;
use crate::machine::{DIVERGENT, INVALID_POINTER, NOT_UNIFORM};
use crate::terms::{Node, Operation, Symbol, TRUE, Term};
use std::collections::BTreeSet;

impl Prover<'_> {
    pub fn blind_spot(&self, domain: &Domain) -> Option<String> {
        let mut objects = self.interfaces.iter().flat_map(|interface| &interface.objects);
        if objects.clone().any(|object| object.may_alias) {
            return Some("runs keep aliased variables apart".to_owned());
        } else if objects.any(|object| object.is_shared && object.role == Role::Output) {
            return Some("a run has only one of the invocations that share the outputs".to_owned());
        }
        let both = [self.old.first()?, self.new.as_ref()?];
        let [old, new] = both.map(|execution| {
            let values = execution.record.steps.iter().flat_map(|(_, value)| value.iter().flat_map(|it| it.iter()));
            let is_across = |term: &Term| {
                domain.terms.node(*term).is_some_and(|it| matches!(it.operation, Operation::ApplyAcross(_)))
            };
            let derivatives = BTreeSet::from_iter(values.map(|scalar| scalar.bits).filter(is_across));
            let hazards =
                |cause| execution.record.hazards.iter().filter(|it| it.cause == cause).map(|it| it.condition).collect();
            [derivatives, hazards(INVALID_POINTER), hazards(NOT_UNIFORM), hazards(DIVERGENT)]
        });
        let reasons = [
            "a run has no neighbours to take a derivative from",
            "a run takes every physical pointer for valid",
            "a run takes every descriptor for uniform",
            "a run does not see which invocations reach a cooperative instruction",
        ];
        let unmatched = (0..reasons.len()).find(|&kind| !new[kind].is_subset(&old[kind]));
        unmatched.map(|kind| reasons[kind].to_owned()).or_else(|| self.exchanged_input(domain))
    }

    /// An input that only the old side's effects depend on, while only the new side's depend on another. Runs that agree all
    /// the same have most likely masked it.
    fn exchanged_input(&self, domain: &Domain) -> Option<String> {
        let inputs = |execution: &Execution| -> BTreeSet<(Symbol, Term)> {
            let in_memory = execution
                .snapshot
                .values()
                .flat_map(|(_, it)| it.cells.values().map(|cell| cell.value.bits).chain([it.array]));
            let in_events =
                execution.record.events.iter().flat_map(|event| event.operands.iter().map(|operand| operand.0.bits));
            let input = |term| match domain.terms.node(term)? {
                Node { operation: Operation::Apply(symbol), operands, .. } if let [address] = operands[..] => {
                    let object = self.interfaces.iter().find_map(|interface| interface.object_named(*symbol))?;
                    let address = if address.value().is_some() { address } else { TRUE };
                    matches!(object.role, Role::Input | Role::Buffer).then_some((*symbol, address))
                }
                _ => None,
            };
            domain.terms.cone(in_memory.chain(in_events), |_| false).into_iter().filter_map(input).collect()
        };
        let (old, new) = (inputs(self.old.first()?), inputs(self.new.as_ref()?));
        let (lost, _) = old.difference(&new).next().filter(|_| !new.is_subset(&old))?;
        Some(format!("the effects depend on other parts of {}", domain.terms.name(*lost)))
    }
}
