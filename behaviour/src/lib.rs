//! Proves that a change to a SPIR-V module keeps its behaviour, or finds an input on which it does not.
//!
//! Each instruction's meaning is written once, in `machine/`, over the terms of `terms/`. Given inputs, every term is a
//! constant and that is an interpreter. Given none, it yields each effect as a term over all inputs, and `proof/` shows the
//! two sides' terms equal: mostly they are the very same, and `solver/` gets the rest. `trial/` runs both sides on chosen
//! inputs, and shrinks one on which they differ. Budgets are counted, so every machine gives the same answer.
//!
//! ```
//! use spirv_review_behaviour::{Outcome, compare};
//! use spirv_review_engine::Grammar;
//!
//! let shader = |code: &str| format!(r#"OpCapability Shader
//!     OpMemoryModel Logical GLSL450
//!     OpEntryPoint Vertex %main "main" %in %out
//!     OpDecorate %in Location 0
//!     OpDecorate %out Location 0
//!     %void = OpTypeVoid
//!     %action = OpTypeFunction %void
//!     %int = OpTypeInt 32 1
//!     %two = OpConstant %int 2
//!     %to_in = OpTypePointer Input %int
//!     %to_out = OpTypePointer Output %int
//!     %in = OpVariable %to_in Input
//!     %out = OpVariable %to_out Output
//!     %main = OpFunction %void None %action
//!     %start = OpLabel
//!     %x = OpLoad %int %in
//!     %y = {code}
//!     OpStore %out %y
//!     OpReturn
//!     OpFunctionEnd"#);
//! let result = |new| compare(shader("OpIMul %int %x %two").as_bytes(), shader(new).as_bytes(), Grammar::builtin());
//! assert_eq!(result("OpIAdd %int %x %x").unwrap().result, Outcome::Proved);
//! assert_eq!(result("OpIMul %int %x %x").unwrap().result, Outcome::Differs);
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod domain;
mod hash;
mod interface;
mod judge;
mod machine;
mod module;
mod pairing;
mod proof;
mod report;
mod solver;
mod terms;
mod trial;

pub use report::{Behaviour, Buffer, EditedLine, Example, Input, LineValue, Outcome};
pub use trial::single::{Output, Run, RunError, run};

use spirv_review_engine::{AssemblyErrorKind, Grammar, Options, assemble, lines_of};

/// Goes up with every release whose answers can differ from the last one's.
pub const REVISION: u32 = 1;

/// Compares what the modules of two files do, in any format that the engine reads. `None` if a file has no module.
pub fn compare(old: &[u8], new: &[u8], grammar: &Grammar) -> Option<Behaviour> {
    compare_files(old, new, grammar, judge::modules)
}

/// Only runs the two files' modules on many inputs, and never tries a proof. It is a check on [`compare`], whose
/// [`Outcome::Proved`] this must never call [`Outcome::Differs`].
pub fn compare_by_running(old: &[u8], new: &[u8], grammar: &Grammar) -> Option<Behaviour> {
    compare_files(old, new, grammar, judge::modules_by_running)
}

fn compare_files(
    old: &[u8],
    new: &[u8],
    grammar: &Grammar,
    judge: fn(&pairing::Pairing) -> Behaviour,
) -> Option<Behaviour> {
    let [old_modules, new_modules] = [old, new].map(|file| assemble(file, grammar).ok().filter(|all| !all.is_empty()));
    let (old_modules, new_modules) = old_modules.zip(new_modules)?;
    let mut options = Options::default();
    (options.grammar, options.lines) = (grammar, false);
    let pairs = match (old_modules.len(), new_modules.len()) {
        (1, 1) => vec![(Some(0), Some(0), old != new)],
        _ if old == new => (0..old_modules.len()).map(|index| (Some(index), Some(index), false)).collect(),
        _ => spirv_review_engine::compare(Some(old), Some(new), &options)
            .modules
            .iter()
            .map(|it| (it.old, it.new, it.old.zip(it.new).is_none() || !it.removed.is_empty() || !it.added.is_empty()))
            .collect(),
    };
    let is_fragment = |side: &Result<_, spirv_review_engine::AssemblyError>| {
        side.as_ref().is_err_and(|it| it.kind() == AssemblyErrorKind::Fragment)
    };
    if old_modules.iter().chain(&new_modules).all(is_fragment) {
        return None;
    }
    let of_pair = |(before, after, is_changed): (Option<usize>, Option<usize>, bool)| {
        let sides = [before.and_then(|index| old_modules.get(index)), after.and_then(|index| new_modules.get(index))];
        Some(match sides {
            _ if sides.into_iter().flatten().all(is_fragment) => {
                return is_changed.then(|| Behaviour::unknown("a fragment of a module has changed"));
            }
            [Some(Ok(before)), Some(Ok(after))] if before.words == after.words => Behaviour::new(Outcome::Proved, None),
            [Some(Ok(before)), Some(Ok(after))] => match pairing::Pairing::new([before, after], grammar) {
                Ok(pairing) => judge(&pairing),
                Err(stop) => Behaviour::unknown(stop.to_string()),
            },
            [Some(Err(error)), _] | [_, Some(Err(error))] => {
                Behaviour::unknown(format!("a module cannot be assembled: {error}"))
            }
            _ => Behaviour::unknown("a module is on one side only"),
        })
    };
    let mut behaviour = pairs.into_iter().filter_map(of_pair).reduce(Behaviour::and)?;
    if let Some(edit) = behaviour.example.as_mut().and_then(|example| example.edit.as_mut()) {
        let lines = lines_of(if edit.is_removed { old } else { new }, grammar);
        let text = lines.get((edit.line as usize).wrapping_sub(1)).map_or("", String::as_str);
        edit.text = Vec::from_iter(text.split_whitespace()).join(" ");
    }
    Some(behaviour)
}

/// Asserts, for a compiler's own tests, that `new` does whatever `old` does. An optimiser's test gives its input and output.
///
/// ```no_run
/// # fn compile(_: &str, _: bool) -> Vec<u8> { Vec::new() }
/// spirv_review_behaviour::assert_behaves_alike(compile("blur.wgsl", false), compile("blur.wgsl", true));
/// ```
///
/// # Panics
///
/// If the result is [`Outcome::Differs`], with the example, or [`Outcome::Unknown`], with the reason.
#[track_caller]
pub fn assert_behaves_alike(old: impl AsRef<[u8]>, new: impl AsRef<[u8]>) {
    let behaviour = compare(old.as_ref(), new.as_ref(), Grammar::builtin()).expect("both sides have a SPIR-V module");
    assert!(behaviour.result <= Outcome::Tested, "{}: {}", behaviour.result.name(), behaviour.details());
}
