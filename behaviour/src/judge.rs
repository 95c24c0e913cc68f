//! Reaches one of the five results for a pair of modules, by the cheapest means that settles it.

use crate::domain::Domain;
use crate::interface::{Interface, Root, blockers};
use crate::module::{Id, Instruction, Module};
use crate::pairing::{Pairing, SIDES, Side};
use crate::proof::{Effort, Failure, Prover};
use crate::report::{Behaviour, Outcome};
use crate::trial::Trials;
use rustc_hash::FxHashSet;
use spirv::{Decoration, ExecutionModel, Op};
use std::collections::BTreeSet;

/// The positions of the instructions that a proof or a run has come to, on each side.
pub type Reached = [FxHashSet<u32>; 2];

pub fn modules(pairing: &Pairing) -> Behaviour {
    let roots = match entry_points(pairing) {
        Ok(roots) => roots,
        Err(reason) => return Behaviour::unknown(reason),
    };
    let (mut behaviour, mut reached) = (Behaviour::new(Outcome::Proved, None), Reached::default());
    for roots in roots {
        behaviour = behaviour.and(functions(pairing, roots, &mut reached));
        if behaviour.result == Outcome::Differs {
            return behaviour;
        }
    }
    let unobserved =
        (behaviour.result == Outcome::Proved).then(|| beyond_entry_points(pairing, &mut reached)).flatten();
    unobserved
        .into_iter()
        .map(|reason| Behaviour::new(Outcome::Unobserved, Some(reason)))
        .fold(behaviour, Behaviour::and)
}

pub fn modules_by_running(pairing: &Pairing) -> Behaviour {
    let run = |roots: [Root; 2]| {
        let mut domain = Domain::default();
        let interfaces = Interface::of_both(pairing, roots, &mut domain.terms).ok()?;
        let mut trials = Trials::new(pairing, &interfaces, roots[1].entry_point.map_or("", |it| &it.name));
        trials
            .search(&mut domain)
            .or_else(|| Some(Behaviour::new(Outcome::Tested, None)).filter(|_| trials.agreements > 0))
    };
    let results = entry_points(pairing).unwrap_or_default().into_iter().filter_map(run);
    results.reduce(Behaviour::and).unwrap_or_else(|| Behaviour::unknown("no run gives an answer"))
}

fn entry_points(pairing: &Pairing) -> Result<Vec<[Root<'_>; 2]>, String> {
    let [old, new] = SIDES.map(|side| &pairing.module(side).entry_points);
    // Their callers share memory with them in ways that the interface does not show.
    if SIDES.into_iter().any(|side| pairing.module(side).has_anywhere(Decoration::LinkageAttributes)) {
        return Err("linkage is not modelled".to_owned());
    } else if old.iter().any(|entry| entry.model == ExecutionModel::Kernel as u32) {
        return Err("an OpenCL kernel is not modelled".to_owned());
    }
    let pairs = old.iter().map(|before| {
        let after = new.iter().find(|after| (after.model, &after.name) == (before.model, &before.name));
        let after = after.ok_or_else(|| format!("the entry point {} is gone", before.name))?;
        Ok([before, after].map(|entry| Root { function: entry.function, entry_point: Some(entry) }))
    });
    let pairs: Vec<[Root; 2]> = pairs.collect::<Result<_, String>>()?;
    if new.len() == old.len() { Ok(pairs) } else { Err("an entry point is added".to_owned()) }
}

fn functions(pairing: &Pairing, roots: [Root; 2], reached: &mut Reached) -> Behaviour {
    let mut domain = Domain::default();
    let interfaces = match Interface::of_both(pairing, roots, &mut domain.terms) {
        Ok(interfaces) => interfaces,
        Err(stop) => return Behaviour::unknown(stop.to_string()),
    };
    let (blocker, mut prover) = (blockers::find(pairing, &interfaces), Prover::new(pairing, &interfaces));
    let mut trials = roots[1].entry_point.map(|entry| Trials::new(pairing, &interfaces, &entry.name));
    let mut proof = match &blocker {
        Some(change) => Err(Failure::because(format!("{change} is not modelled"))),
        None => prover
            .by_terms(&mut domain)
            .or_else(|_| prover.by_solver(&mut domain, Effort::Brief))
            .and_then(|strict| prover.leniently(&mut domain, strict)),
    };
    if proof.is_err() {
        // Runs take the same interface for granted, and a blocker may be that it is not.
        let trials = trials.as_mut().filter(|_| blocker.as_ref().is_none_or(|change| !blockers::misleads_runs(change)));
        if let Some(differs) = trials.and_then(|trials| trials.search(&mut domain)) {
            return differs;
        }
    }
    if proof.as_ref().is_err_and(|failure| !failure.is_final) && blocker.is_none() {
        proof = prover.by_solver(&mut domain, Effort::Full).and_then(|strict| prover.leniently(&mut domain, strict));
    }
    let failure = match proof {
        Ok(behaviour) => {
            reached.iter_mut().zip(&prover.reached).for_each(|(all, own)| all.extend(own));
            return behaviour;
        }
        Err(failure) => failure,
    };
    let Some(trials) = trials.as_mut().filter(|_| blocker.is_none()) else { return Behaviour::unknown(failure.reason) };
    if let Some(differs) = failure.models.iter().find_map(|model| trials.try_model(&mut domain, model)) {
        return differs;
    }
    let untested = || {
        let edits = SIDES
            .into_iter()
            .flat_map(|side| edits_in(pairing, side, roots[side as usize].function).map(move |it| (side, it)));
        let is_live = |side: Side, position| {
            prover.reached[side as usize].is_empty() || prover.reached[side as usize].contains(&position)
        };
        let mut missed = edits.filter(|(side, edit)| {
            is_live(*side, edit.position) && !trials.reached[*side as usize].contains(&edit.position)
        });
        missed.next().map(|(side, edit)| {
            format!("no run reaches {}line {}", if side == Side::Old { "old " } else { "" }, edit.line)
        })
    };
    match trials.doubt().or_else(untested).or_else(|| prover.blind_spot(&domain)) {
        Some(doubt) if failure.reason.contains(&doubt) => Behaviour::unknown(doubt),
        Some(doubt) => Behaviour::unknown(format!("{}, and {doubt}", failure.reason)),
        None => Behaviour::new(Outcome::Tested, Some(failure.reason)),
    }
}

/// The edited instructions that do something, in a function and in those that it calls.
fn edits_in(pairing: &Pairing, side: Side, function: Id) -> impl Iterator<Item = &Instruction> {
    let module = pairing.module(side);
    let blocks =
        module.reach(function).into_iter().filter_map(|id| module.functions.get(&id)).flat_map(|it| &it.blocks);
    let code =
        blocks.flat_map(|block| block.phis.iter().chain(&block.code)).map(|&position| &module.instructions[position]);
    code.filter(move |it| {
        pairing.is_edited(side, it.position)
            && !matches!(it.op, Some(Op::Branch | Op::Unreachable | Op::Return | Op::Variable))
    })
}

/// An edit that no entry point observes, and that is not shown harmless by comparing its function on its own.
fn beyond_entry_points(pairing: &Pairing, reached: &mut Reached) -> Option<String> {
    let (old, new) = (pairing.module(Side::Old), pairing.module(Side::New));
    let in_use: BTreeSet<Id> = new.entry_points.iter().flat_map(|entry| new.reach(entry.function)).collect();
    let name = |id: Id| new.name(id, None).map_or_else(|| format!("%{id}"), str::to_owned);
    for id in new.all(Op::Function).map(|it| it.result).filter(|id| !in_use.contains(id)) {
        let Some(partner) = pairing.partner(Side::New, id) else { continue };
        let is_edited = |side, function| {
            pairing
                .module(side)
                .functions
                .get(&function)
                .is_some_and(|it| it.positions.clone().any(|at| pairing.is_edited(side, at)))
        };
        let roots = [partner, id].map(|function| Root { function, entry_point: None });
        if (is_edited(Side::New, id) || is_edited(Side::Old, partner))
            && functions(pairing, roots, reached).result != Outcome::Proved
        {
            return Some(format!("nothing calls {}, which may do something else now", name(id)));
        }
    }
    let has_counterpart = |id: &Id| in_use.contains(id) || pairing.partner(Side::New, *id).is_some();
    let all_edits = new
        .all(Op::Function)
        .map(|it| it.result)
        .filter(has_counterpart)
        .flat_map(|id| edits_in(pairing, Side::New, id));
    if let Some(edit) =
        all_edits.into_iter().find(|edit| !reached[1].contains(&edit.position) && edit.op != Some(Op::ReturnValue))
    {
        return Some(format!("nothing reaches line {}", edit.line));
    }
    let unused = new
        .all(Op::Variable)
        .filter(|it| !in_use.contains(&it.result) && it.operand(0) != Ok(spirv::StorageClass::Function as u32));
    let is_changed = |variable: &&Instruction| {
        pairing
            .partner(Side::New, variable.result)
            .is_some_and(|partner| declaration(old, partner) != declaration(new, variable.result))
    };
    unused
        .into_iter()
        .find(is_changed)
        .map(|variable| format!("nothing uses {}, whose declaration has changed", name(variable.result)))
}

fn declaration(module: &Module, variable: Id) -> Option<(u64, Vec<u64>, BTreeSet<&crate::module::Annotation>)> {
    let definition = module.definition(variable).ok()?;
    let is_private = definition.operand(0) == Ok(spirv::StorageClass::Private as u32)
        || definition.operand(0) == Ok(spirv::StorageClass::Workgroup as u32);
    let is_private =
        is_private && !module.pointee(definition.result_type).is_ok_and(|it| module.has(it, Decoration::Block));
    let of_type = if is_private {
        module.signature(definition.result_type)?
    } else {
        module.signature_with_layout(definition.result_type)
    };
    Some((of_type, module.words_of(definition, 0).collect(), module.annotations(variable).iter().collect()))
}
