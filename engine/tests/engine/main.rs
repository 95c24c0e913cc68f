//! The engine, tested through its public functions.

mod claims;
mod code;
mod damage;
mod evidence;
mod expectation;
mod formats;
mod generator;
mod in_step;
mod oracle;
mod ordering;
mod properties;
mod repeats;
mod rules;
mod texts;
mod verdicts;
mod views;

use spirv_review_engine::{Change, FileDiff, Grammar, Options, Verdict, compare, meaning_hash};

const TOUR_BINARY: &[u8] = include_bytes!("../fixtures/tour.spv");
const TOUR_ASSEMBLY: &str = include_str!("../fixtures/tour.spvasm");
const TOUR_LISTING: &str = include_str!("../fixtures/tour.listing");

fn diff_with(old: impl AsRef<[u8]>, new: impl AsRef<[u8]>, choose: impl FnOnce(&mut Options)) -> FileDiff {
    let mut options = Options::default();
    options.edits = true;
    choose(&mut options);
    compare(Some(old.as_ref()), Some(new.as_ref()), &options)
}

#[track_caller]
fn diff(old: impl AsRef<[u8]>, new: impl AsRef<[u8]>) -> FileDiff {
    let diff = confirmed_match(old, new);
    assert!(has_confirmed_rules(&diff), "{:#?}", diff.rules);
    diff
}

fn has_confirmed_rules(diff: &FileDiff) -> bool {
    diff.edits.iter().all(|edit| !edit.title.contains("no rule was confirmed"))
}

/// Also checks that the meaning hashes agree exactly when the verdict says that they should.
#[track_caller]
fn confirmed_match(old: impl AsRef<[u8]>, new: impl AsRef<[u8]>) -> FileDiff {
    let diff = diff_with(&old, &new, |_| {});
    let [old_meaning, new_meaning] = [old.as_ref(), new.as_ref()].map(|file| meaning_hash(file, Grammar::builtin()));
    assert_eq!(old_meaning == new_meaning, diff.verdict.is_same(), "{:?}: {:#?}", diff.verdict, changed_lines(&diff));
    assert!(diff.notes.iter().all(|note| !note.message.contains("not confirmed")), "{:?}", diff.notes);
    diff
}

#[track_caller]
fn assert_verdict(old: impl AsRef<[u8]>, new: impl AsRef<[u8]>, verdict: Verdict) {
    let diff = diff(old, new);
    assert_eq!(diff.verdict, verdict, "{:#?} {:?}", changed_lines(&diff), diff.notes);
}

fn changed_lines(diff: &FileDiff) -> Vec<String> {
    let sign = |change| if change == Change::Added { '+' } else { '-' };
    diff.lines().filter(|line| line.is_changed()).map(|line| format!("{}{}", sign(line.change), line.text)).collect()
}

fn notes(diff: &FileDiff) -> String {
    diff.notes.iter().map(|note| format!("{note}\n")).collect()
}

/// `text` with its first `from` replaced, which must be there.
#[track_caller]
fn edited(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "there is no {from:?}");
    text.replacen(from, to, 1)
}

/// A compute shader with these declarations and this body. `;` separates instructions.
fn shader(annotations: &str, declarations: &str, body: &str) -> String {
    let text = format!(
        "OpCapability Shader; OpMemoryModel Logical GLSL450; OpEntryPoint GLCompute %main \"main\"; \
         OpExecutionMode %main LocalSize 1 1 1; {annotations}; %void = OpTypeVoid; %action = OpTypeFunction %void; \
         %bool = OpTypeBool; %yes = OpConstantTrue %bool; %float = OpTypeFloat 32; %one = OpConstant %float 1; \
         %two = OpConstant %float 2; %cell = OpTypePointer Private %float; %local = OpTypePointer Function %float; \
         %x = OpVariable %cell Private %one; %y = OpVariable %cell Private %two; {declarations}; \
         %main = OpFunction %void None %action; %entry = OpLabel; {body}; OpReturn; OpFunctionEnd"
    );
    text.split(';').map(str::trim).filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
}

fn body(instructions: &str) -> String {
    shader("", "", instructions)
}
