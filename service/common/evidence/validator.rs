//! Calls spirv-val, and tells its verdict on a module from its failure to understand one.

use super::{Answer, Program};
use crate::common::report::printable;
use crate::wire::Checks;
use spirv_review_engine::Binary;

const VERSION_WORD: usize = 1;
const LONGEST_MESSAGE: usize = 600;
const MOST_FLAGS: usize = 40;

/// What the validator says of an instruction, operand, extension or version that is newer than itself.
const SIGNS_OF_AGE: [&str; 6] = [
    "Invalid opcode: ",
    "has invalid mask component",
    "Invalid extended instruction",
    "Invalid OpSpecConstantOp opcode",
    "Unknown NonSemantic",
    "expected no more operands after",
];
/// Earlier validators refuse debug information that the specification allows.
const FIRST_TO_KNOW_DEBUG_INFO: &str = "2025";

/// The settings may come from a stranger's pull request, so they can name no file and cannot skip the validation.
pub fn check_settings(checks: &Checks) -> Result<(), String> {
    let is_name = |name: &str| {
        name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b".-".contains(&byte))
    };
    if let Some(env) = checks
        .target_env
        .as_ref()
        .filter(|env| !env.starts_with(char::is_alphabetic) || !is_name(env) || env.len() > 30)
    {
        return Err(format!("{env:?} is no target environment, such as vulkan1.1"));
    }
    let is_flag = |flag: &str| {
        flag.starts_with("--") && is_name(flag) && !["--help", "--version", "--target-env"].contains(&flag)
    };
    let is_value = |value: &str| value.split(':').all(|number| number.parse::<u32>().is_ok());
    match checks.validator_flags.iter().find(|word| !is_flag(word) && !is_value(word) || word.len() > 60) {
        Some(word) => Err(format!("{word:?} is not one of spirv-val's flags, such as --scalar-block-layout")),
        None if checks.validator_flags.len() > MOST_FLAGS => Err(format!("spirv-val takes {MOST_FLAGS} flags at most")),
        None => Ok(()),
    }
}

/// The rules that a module is validated by. With no environment set, a module is held to the strictest that it has passed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rules {
    /// Those of the first Vulkan that takes the module's version.
    Vulkan,
    /// Those of a late Vulkan, with any layout that a device may allow.
    LenientVulkan,
    /// Those of the environment that is set, or else the specification's own.
    AsSet,
}

/// What its answers are kept under.
pub fn question(program: &Program, checks: &Checks) -> String {
    question_by(Rules::AsSet, program, checks)
}

pub(super) fn question_by(rules: Rules, program: &Program, checks: &Checks) -> String {
    let environment = match rules {
        Rules::Vulkan => "its Vulkan",
        Rules::LenientVulkan => "any Vulkan",
        Rules::AsSet => checks.target_env.as_deref().unwrap_or("its version"),
    };
    format!("{} for {environment} {}", program.name, checks.validator_flags.join(" "))
}

/// The module with a version, and the environment for it. Text that states no version may be meant for several.
pub(super) fn readings(binary: &Binary, checks: &Checks, rules: Rules) -> impl Iterator<Item = (Vec<u32>, String)> {
    let minors: &[u32] = match checks.target_env.as_deref() {
        None => &[3, 6, 0],
        Some("vulkan1.1" | "spv1.3") => &[3],
        Some("vulkan1.1spv1.4" | "spv1.4") => &[4],
        Some("vulkan1.2" | "spv1.5") => &[5],
        Some("vulkan1.3" | "vulkan1.4" | "spv1.6") => &[6],
        Some("opencl2.2" | "spv1.2") => &[2],
        Some("spv1.1") => &[1],
        Some(_) => &[0],
    };
    let versions = match binary.words[VERSION_WORD] {
        0 => minors.iter().map(|minor| 0x1_0000 | minor << 8).collect(),
        stated => vec![stated],
    };
    versions.into_iter().map(move |version| {
        let (mut words, [_, major, minor, _]) = (binary.words.clone(), version.to_be_bytes());
        words[VERSION_WORD] = version;
        let environment = match (rules, minor) {
            (Rules::AsSet, _) => checks.target_env.clone().unwrap_or_else(|| format!("spv{major}.{minor}")),
            (Rules::Vulkan, 0) => "vulkan1.0".to_owned(),
            (Rules::Vulkan, 1..=3) => "vulkan1.1".to_owned(),
            (Rules::Vulkan, 4) => "vulkan1.1spv1.4".to_owned(),
            (Rules::Vulkan, 5) => "vulkan1.2".to_owned(),
            _ => "vulkan1.3".to_owned(),
        };
        (words, environment)
    })
}

pub(super) fn validate(program: &Program, checks: &Checks, rules: Rules, binary: &Binary) -> Answer {
    let leniency = (rules == Rules::LenientVulkan).then_some("--scalar-block-layout");
    let mut answers = Vec::new();
    for (words, env) in readings(binary, checks, rules) {
        let flags = checks.validator_flags.iter().map(String::as_str).chain(leniency);
        match program.run(&Vec::from_iter(["--target-env", &env].into_iter().chain(flags).chain(["-"])), &words) {
            Ok(finished) if finished.succeeded => return Answer::Valid,
            // It prints its usage, and no error, for a word that it does not know.
            Ok(finished) if finished.complaint.trim().is_empty() && !finished.output.is_empty() => {
                let flags = checks.validator_flags.join(" ");
                return Answer::Failed(format!("{} does not know one of the flags {flags}", program.name));
            }
            Ok(finished) => answers.push(understand(&program.name, &finished.complaint, binary)),
            Err(reason) => return Answer::Failed(reason),
        }
    }
    // The reading that got furthest is the one that was meant.
    let reach = |answer: &Answer| if let Answer::Invalid { line, .. } = answer { line.unwrap_or(0) } else { u32::MAX };
    answers.into_iter().rev().max_by_key(reach).unwrap_or(Answer::Valid)
}

/// A verdict reads `error: line 13: message`, where the line counts instructions, and then quotes the instruction.
fn understand(validator: &str, complaint: &str, binary: &Binary) -> Answer {
    let tidy = |text: &str| {
        let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        format!("{:.LONGEST_MESSAGE$}", printable(&lines.join(" ")))
    };
    let verdict = complaint.split_once("error: line ").and_then(|(_, rest)| rest.split_once(": "));
    let Some((count, message)) = verdict.and_then(|(count, message)| Some((count.parse::<usize>().ok()?, message)))
    else {
        return Answer::Failed(format!(
            "{validator} gave no verdict: {}",
            tidy(complaint.lines().next().unwrap_or_default())
        ));
    };
    let headline = message.lines().next().unwrap_or_default();
    if is_sign_of_age(validator, headline, binary) {
        return Answer::Unknown(format!(
            "{validator} may be older than the module, so get a newer one: {}",
            tidy(headline)
        ));
    }
    Answer::Invalid {
        message: tidy(message),
        line: count.checked_sub(1).and_then(|index| binary.lines.get(index)).copied(),
    }
}

fn is_sign_of_age(validator: &str, headline: &str, binary: &Binary) -> bool {
    let is_unknown_enumerant = headline.starts_with("Invalid ") && headline.contains(" operand: ");
    let version = validator.split_once(' ').map_or("", |(_, version)| version);
    let is_about_debug_info =
        headline.starts_with("NonSemantic.Shader.DebugInfo") && version < FIRST_TO_KNOW_DEBUG_INFO;
    // It asks for SPV_NV_x where the module has that extension's successor, SPV_KHR_x.
    let has_successor = |wanted: &str| {
        let module = super::bytes(&binary.words);
        let ending = wanted.splitn(3, '_').nth(2).map(|name| format!("_{name}\0"));
        ending.is_some_and(|ending| module.windows(ending.len()).any(|part| part == ending.as_bytes()))
    };
    let wanted = headline.split_once("requires one of these extensions:").map_or("", |(_, wanted)| wanted);
    is_unknown_enumerant
        || is_about_debug_info
        || wanted.split_whitespace().any(has_successor)
        || SIGNS_OF_AGE.iter().any(|sign| headline.contains(sign))
}

/// Whether two messages name the same fault, whatever IDs and numbers they quote.
pub(super) fn have_same_reason(old: &str, new: &str) -> bool {
    const TELLING_WORDS: usize = 16;
    let reason = |message: &str| -> Vec<String> {
        let is_wording =
            |word: &&str| word.starts_with("[VUID") || !word.contains(|it: char| it == '%' || it.is_ascii_digit());
        message.split_whitespace().filter(is_wording).take(TELLING_WORDS).map(str::to_owned).collect()
    };
    reason(old) == reason(new)
}

#[cfg(test)]
mod tests {
    use super::have_same_reason;

    #[test]
    fn a_reason_stays_through_a_renumbering_and_not_through_another_fault() {
        let old = "ID '7[%a]' has not been defined %9 = OpLoad %float %7";
        assert!(have_same_reason(old, "ID '12[%12]' has not been defined %b = OpLoad %float %12"));
        assert!(!have_same_reason(old, "OpStore Pointer <id> '7[%a]' is not a logical pointer. OpStore %7 %9"));
    }
}
