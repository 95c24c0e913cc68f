//! Runs one side on given inputs: one invocation, or for a compute shader one workgroup.

use crate::domain::Domain;
use crate::interface::{Interface, Role};
use crate::machine::synchronisation::Invocation;
use crate::machine::{Machine, Record, Snapshot};
use crate::module::{Result, Stop, unmodelled};
use crate::pairing::{Pairing, Side};
use crate::terms::TRUE;
use spirv::Op;
use std::collections::BTreeMap;

/// Of a larger workgroup whose invocations never meet, only this many run.
const MOST_INVOCATIONS: u64 = 32;
const LARGEST_WORKGROUP: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Returns,
    /// By a discard or the like, which leaves no outputs.
    IsTerminated,
    Never,
}

pub struct Finished {
    /// One for each invocation.
    pub records: Vec<Record>,
    pub ending: Ending,
    pub snapshot: Snapshot,
    /// The position of an instruction that raced.
    pub race: Option<u32>,
    /// Whether every invocation of the workgroup ran.
    pub is_whole: bool,
}

pub fn run(
    pairing: &Pairing,
    side: Side,
    interface: &Interface,
    domain: &mut Domain,
    fuel: &mut u64,
) -> Result<Finished> {
    let size = interface.workgroup_size.map_or(1, |size| size.iter().map(|&it| u64::from(it)).product());
    let ever_meet = size > 1
        && pairing.module(side).instructions.iter().any(|it| it.op == Some(Op::ControlBarrier) || it.is_atomic());
    if ever_meet && size > LARGEST_WORKGROUP {
        return unmodelled(format!("a workgroup of {size}"));
    }
    // Those that share a cooperative matrix act as one.
    let size = if !ever_meet && pairing.module(side).has_cooperative_matrices() { 1 } else { size };
    let count = if ever_meet { size } else { size.min(MOST_INVOCATIONS) };
    let mut invocations = Vec::from_iter((0..count).map(|index| Invocation { index, ..Invocation::default() }));
    let mut finished = Finished {
        records: Vec::new(),
        ending: Ending::Returns,
        snapshot: Snapshot::new(),
        race: None,
        is_whole: count == size,
    };
    let mut shared = BTreeMap::new();
    for barriers in 0.. {
        let (mut accesses, mut waiting) = (Default::default(), Vec::new());
        for mut invocation in invocations {
            invocation.is_first = barriers == 0 && invocation.index == 0;
            (invocation.barriers_to_replay, invocation.replayed, invocation.accesses) = (barriers, 0, accesses);
            let mut machine = Machine::new(pairing, side, interface, domain, *fuel);
            machine.state.memory.append(&mut shared);
            machine.colleagues = (count > 1).then_some(&mut invocation);
            let outcome = machine.run();
            *fuel = machine.fuel.saturating_sub(interface.objects.len() as u64);
            match outcome {
                Ok(_) | Err(Stop::AtBarrier) => {}
                Err(Stop::Endless) if !ever_meet => finished.ending = Ending::Never,
                Err(Stop::Endless) => return unmodelled("a loop that waits for another invocation"),
                Err(stop) => return Err(stop),
            }
            if outcome.is_ok() && (machine.state.path != TRUE || machine.record.is_demoted) {
                finished.ending = Ending::IsTerminated;
            }
            finished.snapshot =
                machine.snapshot(|object| matches!(object.role, Role::Output | Role::Buffer | Role::Payload));
            let is_shared = |index: &usize| {
                interface.objects.get(*index).is_some_and(|it| matches!(it.role, Role::Buffer | Role::Workgroup))
            };
            shared =
                std::mem::take(&mut machine.state.memory).into_iter().filter(|(index, _)| is_shared(index)).collect();
            let is_waiting = matches!(outcome, Err(Stop::AtBarrier));
            finished.records.extend((!is_waiting).then_some(machine.record));
            (accesses, finished.race) = (std::mem::take(&mut invocation.accesses), finished.race.or(invocation.race));
            waiting.extend(is_waiting.then_some(invocation));
            if finished.ending == Ending::Never {
                return Ok(finished);
            } else if invocation_follows(count, &finished) {
                finished.snapshot.clear();
            }
        }
        if waiting.is_empty() {
            break;
        }
        invocations = waiting;
    }
    Ok(finished)
}

/// A snapshot that is kept would make the next invocation copy each buffer that it writes.
fn invocation_follows(count: u64, finished: &Finished) -> bool {
    (finished.records.len() as u64) < count
}
