//! Runs one module on an example's inputs.

use super::naming::{Namer, spell};
use super::workgroup::{self, Ending};
use crate::domain::Domain;
use crate::domain::inputs::Inputs;
use crate::interface::{Interface, Role, Root, buffer_sizes};
use crate::machine::EventKind;
use crate::module::{Kind, Stop};
use crate::pairing::{Pairing, Side};
use crate::report::Example;
use crate::terms::float::Accuracy;
use crate::terms::{TRUE, Term};
use serde::Serialize;
use spirv_review_engine::{Grammar, assemble};

const FUEL: u64 = 20_000_000;

/// What a module has done.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// Each scalar that it wrote to an output or a buffer.
    pub outputs: Vec<Output>,
    /// Anything else to know: its other effects, undefined behaviour, and what was made up.
    pub notes: Vec<String>,
}

/// A scalar that a module wrote.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Output {
    /// In the shader's own names.
    pub name: String,
    /// As a number of its type, or `undefined`.
    pub value: String,
    /// What holds it, as in `set 0 binding 1`.
    pub object: String,
    /// Where it is in that.
    pub address: u64,
    /// Its bytes in hex, lowest first.
    pub bytes: String,
    /// How far a device's float may be from it. `None` if a device may give anything.
    pub tolerance: Option<f64>,
}

/// Why a module cannot be run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RunError(String);

impl From<Stop> for RunError {
    fn from(stop: Stop) -> RunError {
        RunError(stop.to_string())
    }
}

/// Runs the example's entry point, or if it names none the file's first: one invocation, or one workgroup of a compute
/// shader. Inputs that the example does not have are 0.
pub fn run(file: &[u8], example: &Example, grammar: &Grammar) -> Result<Run, RunError> {
    let fail = |error: spirv_review_engine::AssemblyError| RunError(error.to_string());
    for binary in assemble(file, grammar).map_err(fail)? {
        let binary = binary.map_err(fail)?;
        let pairing = Pairing::new([&binary, &binary], grammar)?;
        let mut entry_points = pairing.module(Side::New).entry_points.iter();
        if let Some(entry) =
            entry_points.find(|entry| example.entry_point.is_empty() || entry.name == example.entry_point)
        {
            return run_entry_point(&pairing, Root { function: entry.function, entry_point: Some(entry) }, example);
        }
    }
    Err(RunError(format!("there is no entry point {}", example.entry_point).trim_end().to_owned()))
}

fn run_entry_point(pairing: &Pairing, root: Root, example: &Example) -> Result<Run, RunError> {
    let mut domain = Domain::default();
    let interfaces = Interface::of_both(pairing, [root; 2], &mut domain.terms)?;
    domain.inputs = Some(inputs_of(example, pairing, &interfaces, &mut domain)?);
    let finished = workgroup::run(pairing, Side::New, &interfaces[1], &mut domain, &mut { FUEL })?;
    let (namer, mut run) = (Namer { pairing, interfaces: &interfaces }, Run::default());
    let objects = finished
        .snapshot
        .iter()
        .filter(|(_, (object, _))| object.role != Role::Output || finished.ending == Ending::Returns);
    for (&symbol, (_, contents)) in objects {
        for (&address, cell) in &contents.cells {
            let (bits, is_undefined) = (cell.value.bits, cell.value.undefined == TRUE);
            run.outputs.push(Output {
                name: namer.scalar(&domain.terms, symbol, address, cell.leaf()).0,
                value: if is_undefined { "undefined".to_owned() } else { spell(bits, cell.kind) },
                object: domain.terms.name(symbol).to_owned(),
                address,
                bytes: hex::encode(&bits.value().unwrap_or(0).to_le_bytes()[..bits.width.div_ceil(8).into()]),
                tolerance: (!is_undefined && cell.value.accuracy != Accuracy::Unknown)
                    .then(|| cell.value.accuracy.error()),
            });
        }
    }
    let (line, name) = (
        |position| namer.line(Side::New, position),
        |symbol| domain.terms.name(symbol).split(' ').next().unwrap_or_default(),
    );
    for record in &finished.records {
        run.notes.extend(
            record.hazards.iter().map(|it| format!("line {} is undefined, as {}", line(it.position), it.cause)),
        );
        let effects = record.events.iter().filter(|event| event.kind == EventKind::Visible);
        run.notes.extend(effects.map(|it| format!("line {} runs {}", line(it.position), name(it.signature))));
        run.notes.extend(record.made_up.iter().map(|it| format!("the result of {} is made up", name(it.0))));
        run.notes
            .extend(record.has_used_undefined.then(|| "a branch or an index depends on an undefined value".to_owned()));
        run.notes.extend(record.has_guessed.then(|| "a branch or an index depends on a device's precision".to_owned()));
    }
    run.notes.extend(finished.race.map(|position| format!("line {} races with another invocation", line(position))));
    run.notes.extend((!finished.is_whole).then(|| format!("only {} invocations ran", finished.records.len())));
    run.notes.extend((finished.ending == Ending::Never).then(|| "it never ends".to_owned()));
    let mut seen = std::collections::HashSet::new();
    run.notes.retain(|note| seen.insert(note.clone()));
    Ok(run)
}

fn inputs_of(
    example: &Example,
    pairing: &Pairing,
    interfaces: &[Interface; 2],
    domain: &mut Domain,
) -> Result<Inputs, RunError> {
    let decode = |text: &str| {
        hex::decode(text).map_err(|error| RunError(format!("the example's bytes are not in hex: {error}")))
    };
    let (mut inputs, mut sizes) = (Inputs::default(), buffer_sizes(pairing, interfaces));
    let mut buffers = Vec::new();
    for buffer in &example.buffers {
        for object in
            interfaces[1].objects.iter().filter(|it| it.has_bytes && it.slot == Some((buffer.set, buffer.binding)))
        {
            let bytes = decode(&buffer.bytes)?;
            sizes.insert(object.symbol, bytes.len() as u64);
            inputs.values.extend(
                (0..)
                    .zip(bytes)
                    .map(|(at, byte)| ((object.symbol, at), (Term::constant(byte.into(), 8), Kind::Unsigned))),
            );
            buffers.push(object.symbol);
        }
    }
    for input in &example.inputs {
        let (bytes, module) = (decode(&input.bytes)?, pairing.module(Side::New));
        // A variable with no location or binding is known by its ID, which the other side does not share.
        let by_name = interfaces[1].variables.iter().filter(|_| input.object.contains("variable")).find(|(id, _)| {
            module.name(**id, None).is_some_and(|name| input.name.split(['.', '[']).next() == Some(name))
        });
        let symbol = by_name
            .map_or_else(|| domain.terms.symbol(&input.object), |(_, it)| interfaces[1].objects[it.object].symbol);
        if !(1..=8).contains(&bytes.len()) {
            return Err(RunError(format!("{} does not have 1 to 8 bytes", input.name)));
        }
        let bits = Term::constant(
            bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
            8 * bytes.len() as u8,
        );
        inputs.values.extend(
            (!buffers.contains(&symbol) || input.address >= sizes[&symbol])
                .then_some(((symbol, input.address), (bits, Kind::Unsigned))),
        );
        inputs.values.extend(input.object.starts_with("SpecId").then_some(((symbol, 0), (TRUE, Kind::Bool))));
    }
    Ok(Inputs { sizes: sizes.into(), ..inputs })
}
