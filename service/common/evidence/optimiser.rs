//! Calls spirv-opt on both sides of a change, and compares what comes out.

use super::{Answer, Examiner, ModulePair, Program, Subject, validator};
use crate::wire::{Checks, ContentHash, Optimised};
use spirv_review_engine::{Binary, Options, Verdict, compare as compare_files};

/// What the shader's user can see stays, so that a change to it is never optimised away.
const PASSES: [&str; 4] = ["--preserve-bindings", "--preserve-spec-constants", "--strip-debug", "-O"];

/// spirv-opt validates its input, and takes only some of the validator's flags.
fn forwarded(flag: &str) -> Option<&str> {
    match flag {
        // It lacks this one, and the scalar layout allows all that this one does.
        "--uniform-buffer-standard-layout" => Some("--scalar-block-layout"),
        "--before-hlsl-legalization" | "--relax-logical-pointer" | "--relax-struct-store" => Some(flag),
        _ => flag.ends_with("-block-layout").then_some(flag),
    }
}

pub(super) fn compare(examiner: &Examiner, old: &Subject, new: &mut Subject, changed: &[ModulePair]) -> Optimised {
    let (Ok(program), checks) = (&examiner.tools.optimiser, examiner.checks) else { return Optimised::NotOptimised };
    let mut options = Options::default();
    (options.grammar, options.lines) = (examiner.grammar, false);
    let of_pair = |&pair: &ModulePair| {
        let (Some(before), Some(after)) = pair else { return Optimised::Different };
        let Ok(before) = old.binary(before) else { return Optimised::NotOptimised };
        let other = ContentHash::of(&super::bytes(&before.words));
        let answer = new.ask(&format!("{} against {other}", validator::question(program, checks)), after, |after| {
            match optimised(program, checks, before)
                .and_then(|before| Some((before, optimised(program, checks, after)?)))
            {
                Some((old, new)) => Answer::SameOptimised(
                    compare_files(Some(&old), Some(&new), &options).verdict <= Verdict::Equivalent,
                ),
                None => Answer::Unknown(String::new()),
            }
        });
        match answer {
            Answer::SameOptimised(true) => Optimised::Same,
            Answer::SameOptimised(false) => Optimised::Different,
            _ => Optimised::NotOptimised,
        }
    };
    changed.iter().map(of_pair).min().unwrap_or(Optimised::NotOptimised)
}

fn optimised(program: &Program, checks: &Checks, binary: &Binary) -> Option<Vec<u8>> {
    validator::readings(binary, checks, validator::Rules::AsSet).find_map(|(words, env)| {
        let env = format!("--target-env={env}");
        let run = |passes: &[&str], words: &[u32]| {
            let flags = checks.validator_flags.iter().filter_map(|flag| forwarded(flag));
            let arguments = Vec::from_iter(flags.chain([env.as_str(), "-", "-o", "-"]).chain(passes.iter().copied()));
            program.run(&arguments, words).ok().filter(|finished| finished.succeeded).map(|finished| finished.output)
        };
        match with_shared_memory_kept(&words) {
            kept if kept == words => run(&PASSES, &words),
            // The module is validated as it really is.
            kept => run(&[], &words).and_then(|_| run(&[&["--skip-validation"], &PASSES[..]].concat(), &kept)),
        }
    })
}

/// spirv-opt drops a store to workgroup memory that nothing loads, and a test's shader often has no other effect. It
/// keeps those to the CrossWorkgroup class, which shaders do not otherwise use.
fn with_shared_memory_kept(words: &[u32]) -> Vec<u32> {
    const HEADER_WORDS: usize = 5;
    const TYPE_POINTER: u32 = 32;
    const VARIABLE: u32 = 59;
    const WORKGROUP: u32 = 4;
    const CROSS_WORKGROUP: u32 = 5;
    let (mut words, mut start) = (words.to_vec(), HEADER_WORDS);
    while let Some(&first) = words.get(start) {
        let class = match first & 0xffff {
            TYPE_POINTER => words.get_mut(start + 2),
            VARIABLE => words.get_mut(start + 3),
            _ => None,
        };
        class.into_iter().filter(|class| **class == WORKGROUP).for_each(|class| *class = CROSS_WORKGROUP);
        start += (first as usize >> 16).max(1);
    }
    words
}
