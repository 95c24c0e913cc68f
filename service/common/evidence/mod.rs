//! What is known of a change beyond its diff: whether it is valid, is the same once optimised, and behaves as it did.

pub mod behaviour;
mod compilers;
mod damage;
mod markers;
mod optimiser;
mod program;
mod shaders;
mod validator;

pub use compilers::{CompilerArguments, Compilers};
pub use program::Program;
pub use validator::check_settings;
#[cfg(feature = "server")]
pub use validator::question;

use crate::wire::{Checks, Complaint, Evidence, Validation};
use serde::{Deserialize, Serialize};
use spirv_review_engine::{AssemblyError, AssemblyErrorKind, Binary, FileDiff, Grammar, ModuleDiff, Reason, assemble};
use std::collections::BTreeMap;
use std::path::PathBuf;
use validator::Rules;

/// How many messages are kept for one file.
const MOST_MESSAGES: usize = 6;

/// Where the tools are.
#[derive(clap::Args)]
pub struct ToolArguments {
    /// Khronos's validator
    #[arg(long, value_name = "PROGRAM", env = "SPIRV_REVIEW_SPIRV_VAL", default_value = "spirv-val")]
    spirv_val: PathBuf,
    /// Khronos's optimiser
    #[arg(long, value_name = "PROGRAM", env = "SPIRV_REVIEW_SPIRV_OPT", default_value = "spirv-opt")]
    spirv_opt: PathBuf,
    #[command(flatten)]
    compilers: CompilerArguments,
}

/// Each tool, or why it cannot be used and how to get it.
pub struct Tools {
    pub validator: Result<Program, String>,
    pub optimiser: Result<Program, String>,
    pub compilers: Compilers,
}

impl ToolArguments {
    pub fn find(&self) -> Tools {
        Tools {
            validator: Program::find(&self.spirv_val),
            optimiser: Program::find(&self.spirv_opt),
            compilers: self.compilers(),
        }
    }

    pub fn compilers(&self) -> Compilers {
        Compilers::new(self.compilers.clone())
    }
}

/// What a tool has said of a module.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    Valid,
    Invalid {
        message: String,
        line: Option<u32>,
    },
    /// It could not tell, for this reason. It may another time, so this is never kept.
    Unknown(String),
    /// It crashed, hung or gave no verdict, which is never kept either.
    Failed(String),
    SameOptimised(bool),
}

/// The answers about one file, by their question. A question names the tool's version, its flags and the module.
pub type Answers = BTreeMap<String, Answer>;

/// One side of a change.
struct Subject<'a> {
    /// Each module's binary, or else the answer to any question about it.
    modules: Result<Vec<Result<Binary, Answer>>, Answer>,
    /// The modules that are only some instructions, such as those that an error message quotes.
    fragments: Vec<usize>,
    answers: &'a mut Answers,
}

impl<'a> Subject<'a> {
    fn new(file: &[u8], answers: &'a mut Answers, grammar: &Grammar) -> Subject<'a> {
        let unknown = |error: AssemblyError| Answer::Unknown(format!("it cannot be assembled: {error}"));
        let answer = |error: AssemblyError| match error.kind() {
            AssemblyErrorKind::Damaged => Answer::Invalid { message: error.to_string(), line: None },
            _ => unknown(error),
        };
        let modules = assemble(file, grammar);
        let is_fragment = |module: &Result<Binary, AssemblyError>| {
            module.as_ref().is_err_and(|error| error.kind() == AssemblyErrorKind::Fragment)
        };
        let fragments = modules.iter().flatten().zip(0..).filter(|(module, _)| is_fragment(module));
        let fragments = fragments.map(|(_, index)| index).collect();
        let is_binary = matches!(file, [3, 2, 0x23, 7, ..] | [7, 0x23, 2, 3, ..]);
        let modules = match modules {
            Ok(modules) => Ok(modules.into_iter().map(|module| module.map_err(answer)).collect()),
            Err(error) if is_binary => Err(answer(error)),
            // Text that cannot be read may never have been meant for a module.
            Err(error) => Err(unknown(error)),
        };
        Subject { modules, fragments, answers }
    }

    fn binary(&self, module: usize) -> Result<&Binary, Answer> {
        let found = self.modules.as_ref().map_err(Answer::clone)?.get(module);
        found.ok_or_else(|| Answer::Unknown("it has no module".to_owned()))?.as_ref().map_err(Answer::clone)
    }

    fn ask(&mut self, question: &str, module: usize, answer: impl FnOnce(&Binary) -> Answer) -> Answer {
        let question = format!("module {module}: {question}");
        if let Some(known) = self.answers.get(&question) {
            return known.clone();
        }
        let answer = self.binary(module).map_or_else(|answer| answer, answer);
        self.answers
            .extend((!matches!(answer, Answer::Unknown(_) | Answer::Failed(_))).then(|| (question, answer.clone())));
        answer
    }

    /// A file that cannot be read counts as having one.
    fn module_count(&self) -> usize {
        self.modules.as_ref().map_or(1, Vec::len)
    }
}

/// The positions of a module in the old file and in the new.
type ModulePair = (Option<usize>, Option<usize>);

pub struct Examiner<'a> {
    pub tools: &'a Tools,
    pub checks: &'a Checks,
    pub validates: bool,
    /// Whether the old side of a valid module is validated too, which tells only whether it is fixed.
    pub finds_fixes: bool,
    pub grammar: &'a Grammar,
}

impl Examiner<'_> {
    /// `answers` are those that are known for the old file and the new, and get what is learnt.
    pub fn examine(&self, files: [Option<&[u8]>; 2], diff: &FileDiff, answers: &mut [Answers; 2]) -> Evidence {
        let ([old_answers, new_answers], modules) = (answers, &diff.modules);
        let mut old = Subject::new(files[0].unwrap_or_default(), old_answers, self.grammar);
        let mut new = Subject::new(files[1].unwrap_or_default(), new_answers, self.grammar);
        let pairs = |is_wanted: fn(&&ModuleDiff) -> bool| -> Vec<ModulePair> {
            modules.iter().filter(is_wanted).map(|module| (module.old, module.new)).collect()
        };
        let changed = pairs(|module| !module.removed.is_empty() || !module.added.is_empty());
        let mut evidence = without_tools(files, diff, self.grammar);
        if self.validates {
            let by_position = |index| (Some(index).filter(|&index| index < old.module_count()), Some(index));
            let is_whole = |(_, after): &ModulePair| after.is_some_and(|after| !new.fragments.contains(&after));
            let mut to_validate = match () {
                // What is compared as text has no pairs of modules.
                () if modules.is_empty() => (0..new.module_count()).map(by_position).collect(),
                () if !changed.iter().any(is_whole) => pairs(|_| true),
                () => changed.clone(),
            };
            if to_validate.iter().any(is_whole) {
                to_validate.retain(is_whole);
            }
            evidence = combined(evidence, self.validate(&mut old, &mut new, &to_validate));
        }
        evidence.optimised = self.checks.optimise.then(|| optimiser::compare(self, &old, &mut new, &changed));
        evidence
    }

    fn validate(&self, old: &mut Subject, new: &mut Subject, pairs: &[ModulePair]) -> Evidence {
        let ask = |subject: &mut Subject, module, rules| match &self.tools.validator {
            Ok(program) => subject.ask(&validator::question_by(rules, program, self.checks), module, |binary| {
                validator::validate(program, self.checks, rules, binary)
            }),
            Err(reason) => Answer::Unknown(reason.clone()),
        };
        let stricter: &[Rules] =
            if self.checks.target_env.is_some() { &[] } else { &[Rules::Vulkan, Rules::LenientVulkan] };
        let mut validator_failed = false;
        let judge = |&(before, after): &ModulePair| {
            let after = after?;
            // The answer by the first rules that settle it: the new side passes them, or the old side did.
            let settle = |&rules: &Rules| {
                let (before, answer) = (before?, ask(new, after, rules));
                match answer {
                    Answer::Invalid { .. } => match ask(old, before, rules) {
                        Answer::Valid => Some((answer, true)),
                        failure @ Answer::Failed(_) => Some((failure, false)),
                        _ => None,
                    },
                    _ => Some((answer, false)),
                }
            };
            let (after, was_valid) =
                stricter.iter().find_map(settle).unwrap_or_else(|| (ask(new, after, Rules::AsSet), false));
            validator_failed |= matches!(after, Answer::Failed(_));
            let needs_before = matches!(after, Answer::Invalid { .. }) || after == Answer::Valid && self.finds_fixes;
            let before = before.filter(|_| needs_before && !was_valid);
            Some(judged(before.map(|before| ask(old, before, Rules::AsSet)), after))
        };
        let mut results: Vec<(Validation, Vec<Complaint>)> = pairs.iter().filter_map(judge).collect();
        results.sort_by_key(|(validation, _)| *validation);
        let validation = results.first().map_or(Validation::NotValidated, |(gravest, _)| *gravest);
        let mut messages: Vec<Complaint> = results.into_iter().flat_map(|(_, messages)| messages).collect();
        messages.dedup();
        messages.truncate(MOST_MESSAGES);
        Evidence {
            validation: Some(validation),
            validation_messages: messages,
            validator_failed,
            ..Evidence::default()
        }
    }
}

/// What the files themselves say of their validity: a compiler's marker, or a module that is no longer there.
pub fn without_tools(files: [Option<&[u8]>; 2], diff: &FileDiff, grammar: &Grammar) -> Evidence {
    let marked = if diff.reasons.contains(&Reason::Text) { markers::of_markers(files) } else { Evidence::default() };
    if marked.is_newly_invalid() { marked } else { damage::of_lost_module(files, diff, grammar).unwrap_or(marked) }
}

/// A module that is invalid now counts as newly so unless it is known to have been invalid, for the same reason.
fn judged(before: Option<Answer>, after: Answer) -> (Validation, Vec<Complaint>) {
    let before = match before {
        Some(Answer::Invalid { message, line }) => Some(Complaint { message, line, old: true }),
        _ => None,
    };
    match (before, after) {
        (_, Answer::Unknown(message) | Answer::Failed(message)) => {
            (Validation::NotValidated, vec![Complaint { message, ..Complaint::default() }])
        }
        (before, Answer::Invalid { message, line }) => {
            let is_known = before.as_ref().is_some_and(|before| validator::have_same_reason(&before.message, &message));
            let validation = if is_known { Validation::Invalid } else { Validation::NewlyInvalid };
            let another = before.filter(|before| before.message != message);
            (validation, [Complaint { message, line, old: false }].into_iter().chain(another).collect())
        }
        (Some(before), _) => (Validation::Fixed, vec![before]),
        (None, _) => (Validation::Valid, Vec::new()),
    }
}

/// A marker that appears wins over the validator. One that goes makes a file fixed unless the validator objects.
fn combined(marked: Evidence, mut validated: Evidence) -> Evidence {
    let validator_objects = matches!(validated.validation, Some(Validation::NewlyInvalid | Validation::Invalid));
    if marked.is_newly_invalid() || marked.validation.is_some() && !validator_objects {
        validated.validation = marked.validation;
    }
    let place = if validator_objects { validated.validation_messages.len() } else { 0 };
    let is_news = |complaint: &Complaint| {
        validated.validation_messages.iter().all(|known| !complaint.message.ends_with(&known.message))
    };
    let news = Vec::from_iter(marked.validation_messages.into_iter().filter(is_news));
    validated.validation_messages.splice(place..place, news);
    validated
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
