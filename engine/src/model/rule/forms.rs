//! Which rules are forms of one idea: they differ only in the width of a splat, in how often a part repeats, or in which
//! operands are constants.

use super::{HoleKind, HoleName, Instruction, Rule, RuleLine, Term};
use crate::hash::{self, mix};
use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};

/// A longer part is not looked for twice.
const LONGEST_REPEAT: usize = 12;

/// A rule with its splats left out, and each part that repeats stated once.
pub struct Form {
    steps: Vec<Step>,
    splat_widths: Vec<usize>,
    /// The last operation of each part that repeats, and how often it stands there.
    repeats: Vec<(String, usize)>,
}

#[derive(Clone)]
struct Step {
    /// Covers the line, and the lines that it is computed from, with every hole alike.
    shape: u64,
    /// The values from outside that it uses, with `None` for a constant.
    inputs: Vec<Option<String>>,
    operation: String,
}

impl Rule {
    /// What the rule has in common with its other forms.
    pub fn form(&self) -> Form {
        let mut reader = Reader::default();
        let steps = Vec::from_iter(self.0.iter().filter_map(|line| reader.step(line, self.0.len() > 2)));
        let mut form = Form { steps: Vec::new(), splat_widths: reader.splat_widths, repeats: Vec::new() };
        let mut rest = &steps[..];
        while !rest.is_empty() {
            let times = |length: usize| rest.chunks(length).take_while(|part| are_alike(part, &rest[..length])).count();
            let lengths = 1..=LONGEST_REPEAT.min(rest.len() / 2);
            let (length, times) = lengths.map(|length| (length, times(length))).find(|it| it.1 > 1).unwrap_or((1, 1));
            form.steps.extend_from_slice(&rest[..length]);
            form.repeats.extend((times > 1).then(|| (rest[length - 1].operation.clone(), times)));
            rest = &rest[length * times..];
        }
        form
    }

    /// A few words for what this rule has and another lacks, best first.
    pub fn distinctions(&self, other: &Rule) -> Vec<String> {
        let (own_words, other_words) = (self.keywords(), other.keywords());
        let with = own_words.iter().filter(|word| !other_words.contains(word)).map(|word| format!("with {word}"));
        let without = other_words.iter().filter(|word| !own_words.contains(word)).map(|word| format!("without {word}"));
        let other_lines: FxHashSet<String> = other.lines().into_iter().collect();
        let own_lines = self.lines().into_iter().filter(|line| !other_lines.contains(line));
        let quoted = own_lines.map(|line| format!("with “{:.70}”", line.trim_start_matches(['+', '-', ' '])));
        with.chain(without).chain(quoted).take(MOST_DISTINCTIONS).collect()
    }

    /// Its operations and enumerants.
    fn keywords(&self) -> Vec<&str> {
        let mut seen = FxHashSet::default();
        let enumerants = self.instructions().flat_map(|it| &it.operands).filter_map(Term::word);
        self.instructions().map(Instruction::operation).chain(enumerants).filter(|word| seen.insert(*word)).collect()
    }
}

const MOST_DISTINCTIONS: usize = 20;

fn are_alike(some: &[Step], others: &[Step]) -> bool {
    some.len() == others.len() && some.iter().zip(others).all(|(a, b)| (a.shape, &a.inputs) == (b.shape, &b.inputs))
}

impl Form {
    /// Equal for forms of one idea.
    pub fn key(&self) -> u64 {
        self.steps.iter().map(|step| step.shape).fold(0, mix)
    }

    /// Whether the steps are the same, and wherever both use a value from outside, they use the same one.
    pub fn is_like(&self, other: &Form) -> bool {
        let (mut to_other, mut to_own) = (FxHashMap::default(), FxHashMap::default());
        let mut correspond = |(own, other): (&Option<String>, &Option<String>)| {
            let Some((own, other)) = own.clone().zip(other.clone()) else { return true };
            *to_other.entry(own.clone()).or_insert(other.clone()) == other
                && *to_own.entry(other).or_insert(own.clone()) == own
        };
        let mut is_like = |(own, other): (&Step, &Step)| {
            (own.shape, own.inputs.len()) == (other.shape, other.inputs.len())
                && own.inputs.iter().zip(&other.inputs).all(&mut correspond)
        };
        self.steps.len() == other.steps.len() && self.steps.iter().zip(&other.steps).all(&mut is_like)
    }

    /// How it differs from a form that it is like, as in `3 × Store, splat of 4`.
    pub fn differences(&self, other: &Form) -> Vec<String> {
        let mut words = Vec::new();
        if self.repeats != other.repeats {
            let once = other.repeats.iter().filter(|it| self.repeats.iter().all(|own| own.0 != it.0));
            let counts = self.repeats.iter().cloned().chain(once.map(|(operation, _)| (operation.clone(), 1)));
            words.extend(counts.map(|(operation, times)| format!("{times} × {operation}")));
        }
        if self.splat_widths != other.splat_widths {
            words.push(self.splat_widths.first().map_or("scalar".to_owned(), |width| format!("splat of {width}")));
        }
        for (own, other) in self.steps.iter().zip(&other.steps) {
            let differing = own.inputs.iter().zip(&other.inputs).find(|(a, b)| a.is_some() != b.is_some());
            words.extend(differing.map(|(input, _)| match input {
                Some(name) => format!("{name} in {}", own.operation),
                None => format!("a constant in {}", own.operation),
            }));
        }
        words.dedup();
        words
    }
}

#[derive(Default)]
struct Reader<'a> {
    /// The shape of each result so far. Blocks, variables and phis are known by their turn.
    shapes: FxHashMap<&'a str, u64>,
    turns: u64,
    /// What each splat is made of.
    splats: FxHashMap<&'a str, &'a Term>,
    splat_widths: Vec<usize>,
    defined: FxHashSet<&'a str>,
}

impl<'a> Reader<'a> {
    /// A splat is no step, unless it is what the rule is about.
    fn step(&mut self, line: &'a RuleLine, has_other_steps: bool) -> Option<Step> {
        let mut step = Step { shape: 0, inputs: Vec::new(), operation: String::new() };
        match line {
            RuleLine::Instruction(instruction) => {
                let result = instruction.result.as_ref().map(|result| result.0.as_str());
                let is_construct = instruction.opcode == Op::CompositeConstruct as u32;
                if let (Some(result), [_, first, others @ ..], true) = (result, &instruction.operands[..], is_construct)
                    && has_other_steps
                    && !others.is_empty()
                    && others.iter().all(|other| other == first)
                {
                    self.splats.insert(result, first);
                    self.splat_widths.push(1 + others.len());
                    return None;
                }
                let mut shapes = Vec::from_iter(instruction.operands.iter().map(|term| self.term(term, &mut step)));
                shapes.dedup_by(|a, b| a == b && (is_construct || *a == LIST));
                let takes_over = result.is_some_and(|result| !self.defined.insert(result));
                let start = [instruction.change as u64, instruction.opcode.into(), takes_over.into()];
                step.shape = start.into_iter().chain(shapes).fold(instruction.broken.len() as u64, mix);
                step.operation = instruction.operation().to_owned();
                let has_identity = matches!(
                    Op::from_u32(instruction.opcode),
                    Some(Op::Label | Op::Variable | Op::FunctionParameter | Op::Phi)
                );
                match result {
                    Some(result) if has_identity => step.shape = mix(step.shape, self.result(result)),
                    Some(result) => drop(self.shapes.entry(result).or_insert(step.shape)),
                    None => {}
                }
            }
            RuleLine::Substitution(substitution) => {
                let ends = [&substitution.old, &substitution.new].map(|end| self.hole(end, &mut step));
                step.shape = ends.into_iter().fold(hash::bytes(format!("{:?}", substitution.extent).as_bytes()), mix);
                step.operation = "substitution".to_owned();
            }
            // Nothing is known of what text means, so equal lines are no repeat.
            _ => {
                self.turns += 1;
                step.shape = mix(hash::bytes(line.print(&|_| None).as_bytes()), self.turns);
            }
        }
        Some(step)
    }

    fn term(&mut self, term: &'a Term, step: &mut Step) -> u64 {
        match term {
            Term::Word(word) => hash::bytes(word.as_bytes()),
            Term::Hole(hole) => self.hole(hole, step),
        }
    }

    fn hole(&mut self, HoleName(name, kind): &'a HoleName, step: &mut Step) -> u64 {
        match kind {
            HoleKind::Result => match self.splats.get(name.as_str()) {
                Some(Term::Hole(scalar)) if scalar.0 != *name => self.hole(scalar, step),
                _ => self.result(name),
            },
            // A hole such as `$new_function_3fa9c1` says what it stands for.
            HoleKind::Value if name.contains('_') => hash::bytes(name.as_bytes()),
            HoleKind::Value | HoleKind::Constant => {
                step.inputs.push((*kind == HoleKind::Value).then(|| name.clone()));
                INPUT
            }
            HoleKind::List => LIST,
            other => *other as u64,
        }
    }

    fn result(&mut self, name: &'a str) -> u64 {
        *self.shapes.entry(name).or_insert_with(|| {
            self.turns += 1;
            mix(LIST, self.turns)
        })
    }
}

const INPUT: u64 = HoleKind::Value as u64;
const LIST: u64 = HoleKind::List as u64;
