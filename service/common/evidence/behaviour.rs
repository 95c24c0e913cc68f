//! Works out whether a change keeps its behaviour, and what a proof of that leaves unsaid.

use super::compilers::{Compiler, Compilers, Kind};
use super::shaders::{self, Language, Shader};
use crate::wire::Behaviour;
use spirv_review_behaviour::{self as prover, Outcome};
use spirv_review_engine::{Change, Grammar, Line, Options, Query, Reason, compare, compare_as_text, lines_of, search};

/// `None` if the files are neither modules nor source code for a compiler that is installed.
pub fn find(files: [&[u8]; 2], compilers: &Compilers, grammar: &Grammar) -> Option<Behaviour> {
    let Some(found) = prover::compare(files[0], files[1], grammar) else { return of_source(files, compilers, grammar) };
    let beyond_proof = if found.result == Outcome::Proved { beyond_modules(files, grammar) } else { Vec::new() };
    Some(Behaviour { found, compiler: None, beyond_proof })
}

fn those_that_hold<const COUNT: usize>(cases: [(bool, &str); COUNT]) -> Vec<String> {
    cases.into_iter().filter(|(holds, _)| *holds).map(|(_, what)| what.to_owned()).collect()
}

fn beyond_modules([old, new]: [&[u8]; 2], grammar: &Grammar) -> Vec<String> {
    let mut options = Options::default();
    (options.grammar, options.context, options.edits, options.marks) = (grammar, Some(0), true, false);
    let diff = compare(Some(old), Some(new), &options);
    let has_line = |is_wanted: fn(&Line) -> bool| diff.lines().filter(|line| line.is_changed()).any(is_wanted);
    let is_new_requirement = |line: &Line| {
        line.change == Change::Added && ["OpCapability ", "OpExtension "].iter().any(|it| line.text.starts_with(it))
    };
    let has_reason = |reasons: &[Reason]| diff.reasons.iter().any(|reason| reasons.contains(reason));
    those_that_hold([
        (has_reason(&[Reason::Text, Reason::Undecodable]) || diff.modules.is_empty(), "its text"),
        // The name of a value that comes or goes is part of that value's edit.
        (has_line(|line| line.debug && !line.supporting), "its debug information"),
        (has_line(is_new_requirement), "a new capability or extension"),
        (has_reason(&[Reason::Version]), "its SPIR-V version"),
        (has_reason(&[Reason::Modules, Reason::OrderingRule]), "the order of its modules or instructions"),
        (!diff.interface.is_empty() && !has_line(is_new_requirement), "its interface"),
    ])
}

fn of_source(files: [&[u8]; 2], compilers: &Compilers, grammar: &Grammar) -> Option<Behaviour> {
    let lines = files.map(|file| lines_of(file, grammar));
    let language =
        shaders::language_of(&lines[1]).filter(|&language| shaders::language_of(&lines[0]) == Some(language))?;
    let compiler = compilers.for_language(language)?;
    let [old, new] = lines.each_ref().map(|lines| shaders::shaders_in(lines, language));
    let mut has_other_interface = false;
    let of_pair = |(old, new): (&Shader, &Shader)| {
        let (found, is_other) = of_shaders([old, new], language, compiler, grammar)
            .unwrap_or_else(|reason| (prover::Behaviour::unknown(reason), false));
        has_other_interface |= is_other;
        found
    };
    let named =
        |shaders: &[Shader]| Vec::from_iter(shaders.iter().map(|shader| (shader.entry_point.clone(), shader.stage)));
    let found = match named(&old) == named(&new) {
        true => old.iter().zip(&new).filter(|(old, new)| old != new).map(of_pair).reduce(prover::Behaviour::and),
        false => Some(prover::Behaviour::unknown("its entry points are others")),
    };
    let found = found.unwrap_or_else(|| prover::Behaviour::unknown("no shader that was found in it has changed"));

    let diff = compare_as_text(Some(files[0]), Some(files[1]), &Options::default());
    let has_changed = |signs: &[&str]| {
        diff.lines().any(|line| line.is_changed() && signs.iter().any(|sign| line.text.contains(sign)))
    };
    let has_anywhere = |sign: &str| lines.iter().flatten().any(|line| line.replace([' ', '\t'], "").contains(sign));
    let mut beyond_proof = those_that_hold([
        (has_changed(&["//"]) || has_anywhere("/*"), "its comments"),
        (has_changed(&["#", "enable ", "requires ", "diagnostic"]) || has_anywhere("#if"), "its directives"),
        (has_other_interface, "the names in its interface"),
        (language == Language::Hlsl && compiler.kind == Kind::Glslang, "how a compiler for Direct3D reads it"),
    ]);
    beyond_proof.retain(|_| found.result == Outcome::Proved);
    Some(Behaviour { found, compiler: Some(compiler.program.name.clone()), beyond_proof })
}

/// Also says whether the names differ by which a program binds the shaders' variables.
fn of_shaders(
    shaders: [&Shader; 2],
    language: Language,
    compiler: &Compiler,
    grammar: &Grammar,
) -> Result<(prover::Behaviour, bool), String> {
    let compile = |shader, side| {
        compiler.compile(shader, language).map_err(|error| format!("the {side} file is not compiled: {error}"))
    };
    let (old, new) = (compile(shaders[0], "old")?, compile(shaders[1], "new")?);
    let mut found = prover::compare(&old, &new, grammar).ok_or("the compiler wrote no module")?;
    let has_other_interface = language == Language::Glsl && interface(&old, grammar) != interface(&new, grammar);
    if has_other_interface && found.result == Outcome::Differs {
        return Err("its interface has other names, so the compiler may have bound it otherwise".to_owned());
    }
    if let Some(example) = &mut found.example {
        // Their lines are those of modules that nobody sees.
        (example.edit, example.values) = (None, Vec::new());
    }
    Ok((found, has_other_interface))
}

/// What OpenGL binds by: the names of blocks and their members, and of the variables that are no blocks.
fn interface(binary: &[u8], grammar: &Grammar) -> Vec<String> {
    let queries =
        ["OpDecorate Block", "OpMemberName", "OpDecorate Location", "OpVariable UniformConstant"].map(Query::words);
    let mut lines = Vec::from_iter(search(binary, &queries, grammar).into_iter().flatten().map(|line| line.text));
    lines.sort_unstable();
    lines
}
