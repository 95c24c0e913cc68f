//! Random edits to random shaders. What is proved must agree in every run, and nothing may panic.

use crate::*;
use fastrand::Rng;
use spirv_review_behaviour::{Outcome, compare_by_running};
use spirv_review_engine::assemble;
use std::collections::BTreeMap;

const OPERATIONS: [&str; 12] = [
    "OpIAdd %uint",
    "OpISub %uint",
    "OpIMul %uint",
    "OpUDiv %uint",
    "OpSRem %uint",
    "OpBitwiseAnd %uint",
    "OpBitwiseOr %uint",
    "OpBitwiseXor %uint",
    "OpShiftLeftLogical %uint",
    "OpShiftRightArithmetic %uint",
    "OpExtInst %uint %glsl UMin",
    "OpExtInst %uint %glsl SMax",
];
const TESTS: [&str; 4] = ["OpULessThan", "OpSLessThanEqual", "OpIEqual", "OpINotEqual"];

/// Writes structured code, and takes each choice from a list, so that a mutation is the change of one number.
struct Writer {
    choices: std::vec::IntoIter<usize>,
    text: String,
    values: Vec<String>,
    count: usize,
}

impl Writer {
    fn choose(&mut self, count: usize) -> usize {
        self.choices.next().unwrap_or(0) % count
    }

    fn value(&mut self) -> String {
        let index = self.choose(self.values.len());
        self.values[index].clone()
    }

    fn define(&mut self, code: &str) -> String {
        self.count += 1;
        self.text += &format!("%v{} = {code};", self.count);
        format!("%v{}", self.count)
    }

    fn pointer(&mut self) -> String {
        let (index, place) = (self.value(), self.choose(4));
        let index = self.define(&format!("OpBitwiseAnd %uint {index} %u3"));
        match ["%given", "%results"].get(place) {
            Some(buffer) => self.define(&format!("OpAccessChain %to_word {buffer} %u0 {index}")),
            None => ["%local", "%out"][place - 2].to_owned(),
        }
    }

    fn test(&mut self) -> String {
        let (test, a, b) = (TESTS[self.choose(TESTS.len())], self.value(), self.value());
        self.define(&format!("{test} %bool {a} {b}"))
    }

    /// The shape comes from `rng`, and so is the same in a mutant.
    fn block(&mut self, rng: &mut Rng, depth: u32) {
        let outer = self.values.len();
        for _ in 0..rng.usize(2..6) {
            let n = rng.u32(..);
            match rng.u8(..if depth < 2 { 9 } else { 7 }) {
                0..3 => {
                    let (operation, a, b) = (OPERATIONS[self.choose(OPERATIONS.len())], self.value(), self.value());
                    let result = self.define(&format!("{operation} {a} {b}"));
                    self.values.push(result);
                }
                3 | 4 => {
                    let pointer = self.pointer();
                    let loaded = self.define(&format!("OpLoad %uint {pointer}"));
                    self.values.push(loaded);
                }
                5 | 6 => self.store(),
                7 => {
                    let (test, ending) = (
                        self.test(),
                        if self.choose(4) == 0 { "OpReturn".to_owned() } else { format!("OpBranch %end{n}") },
                    );
                    self.text += &format!(
                        "OpSelectionMerge %end{n} None; OpBranchConditional {test} %then{n} %end{n}; %then{n} = OpLabel;"
                    );
                    self.block(rng, depth + 1);
                    self.text += &format!("{ending}; %end{n} = OpLabel;");
                }
                _ => self.repeat(rng, depth, n),
            }
        }
        self.store();
        self.values.truncate(outer);
    }

    fn store(&mut self) {
        let (pointer, value) = (self.pointer(), self.value());
        self.text += &format!("OpStore {pointer} {value};");
    }

    fn repeat(&mut self, rng: &mut Rng, depth: u32, n: u32) {
        let limit = self.value();
        let limit = self.define(&format!("OpBitwiseAnd %uint {limit} %u15"));
        self.text += &format!(
            "OpBranch %before{n}; %before{n} = OpLabel; OpBranch %head{n}; %head{n} = OpLabel; \
             %i{n} = OpPhi %uint %u0 %before{n} %next{n} %again{n}; %goes{n} = OpULessThan %bool %i{n} {limit}; \
             OpLoopMerge %end{n} %again{n} None; OpBranchConditional %goes{n} %work{n} %end{n}; %work{n} = OpLabel;"
        );
        self.values.push(format!("%i{n}"));
        self.block(rng, depth + 1);
        let test = self.test();
        self.text += &format!(
            "OpBranchConditional {test} %again{n} %end{n}; %again{n} = OpLabel; %next{n} = OpIAdd %uint %i{n} %u1; \
             OpBranch %head{n}; %end{n} = OpLabel;"
        );
    }
}

/// The shader, and how many of the choices it took.
fn shader(seed: u64, choices: &[usize]) -> (String, usize) {
    let values = ["%a", "%b", "%c", "%u0", "%u1", "%u3"].map(str::to_owned).to_vec();
    let mut writer = Writer { choices: Vec::from(choices).into_iter(), text: String::new(), values, count: 0 };
    writer.block(&mut Rng::with_seed(seed), 0);
    (Shader::new(&writer.text).text(), choices.len() - writer.choices.len())
}

#[test]
fn whatever_is_proved_agrees_in_every_run() {
    let seeds = std::env::var("SEEDS").map_or(120, |count| count.parse().unwrap());
    let mut counts = BTreeMap::new();
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let mut choices = Vec::from_iter((0..400).map(|_| rng.usize(..)));
        let (old, taken) = shader(seed, &choices);
        choices[rng.usize(..taken)] = rng.usize(..);
        let new = shader(seed, &choices).0;
        let result = behaviour(&old, &new).result;
        if result <= Outcome::Unobserved && old != new {
            let runs = compare_by_running(old.as_bytes(), new.as_bytes(), Grammar::builtin()).unwrap();
            assert_ne!(runs.result, Outcome::Differs, "seed {seed}: {}", runs.details());
        }
        *counts.entry(result).or_insert(0) += u64::from(old != new);
    }
    assert!(counts[&Outcome::Proved] > seeds / 20 && counts[&Outcome::Differs] > seeds / 10, "{counts:?}");
}

#[test]
fn a_damaged_module_gets_an_answer() {
    let texts = Vec::from_iter(instructions::shaders().into_iter().map(|(_, shader)| shader.text()));
    for seed in 0..std::env::var("SEEDS").map_or(600, |count| 5 * count.parse::<u64>().unwrap()) {
        let mut rng = Rng::with_seed(seed);
        let words =
            assemble(texts[rng.usize(..texts.len())].as_bytes(), Grammar::builtin()).unwrap().remove(0).unwrap().words;
        let mut damaged = words.clone();
        for _ in 0..rng.usize(1..3) {
            // Most of the damage goes to the code, and keeps each instruction's length.
            let (at, other) =
                (words.len() - 1 - rng.usize(..words.len() - 5) / rng.usize(1..8), words[rng.usize(5..words.len())]);
            damaged[at] = damaged[at] & 0xffff_0000 | if rng.bool() { other & 0xffff } else { rng.u32(..200) };
        }
        let [old, new] = [words, damaged].map(|words| Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes)));
        if compare(&old, &new, Grammar::builtin()).is_some_and(|found| found.result <= Outcome::Unobserved) {
            assert_ne!(
                compare_by_running(&old, &new, Grammar::builtin()).unwrap().result,
                Outcome::Differs,
                "seed {seed}"
            );
        }
    }
}
