//! From the words of a binary to a [`Module`].

use super::{Annotation, EntryPoint, Function, Id, Instruction, Module, Result, Stop, unmodelled};
use crate::hash;
use spirv::{Decoration, Op};
use spirv_review_engine::{Binary, WordRole};

const HEADER_WORDS: usize = 5;

impl Module {
    pub fn read(binary: &Binary) -> Result<Module> {
        let mut module = Module { instructions: instructions(binary)?, ..Module::default() };
        for (position, instruction) in module.instructions.iter().enumerate().filter(|(_, it)| it.result != 0) {
            module.definitions.insert(instruction.result, position).map_or(Ok(()), |_| Err(Stop::Invalid))?;
        }
        let instructions = std::mem::take(&mut module.instructions);
        let annotated = instructions.iter().try_for_each(|instruction| module.annotate(instruction));
        module.instructions = instructions;
        annotated?;

        let code = module.all(Op::Function).next().map_or(module.instructions.len(), |it| it.position as usize);
        (0..code).for_each(|position| module.declare(position));
        module.sign_annotations();
        module.decorations = module.annotations.values().flatten().map(|it| it.decoration).collect();
        let starts = Vec::from_iter(module.all(Op::Function).map(|instruction| instruction.position as usize));
        for start in starts {
            let function = Function::read(&module, start, code)?;
            let executed = function.blocks.iter().flat_map(|block| block.phis.iter().chain(&block.code));
            let read = executed
                .map(|&position| &module.instructions[position])
                .flat_map(|it| it.ids().skip(usize::from(it.op == Some(Op::Store))));
            module.used.extend(read);
            module.functions.insert(module.instructions[start].result, function);
        }
        Ok(module)
    }

    fn annotate(&mut self, instruction: &Instruction) -> Result<()> {
        let annotation = |member, first: usize| {
            let operands = instruction.operands_from(first + 1).iter().map(|&word| word.into()).collect();
            Ok(Annotation { member, decoration: instruction.operand(first)?, operands })
        };
        let target = || instruction.operand(0);
        match instruction.op {
            Some(Op::Name) => drop(self.names.insert((target()?, None), instruction.string(1))),
            Some(Op::MemberName) => {
                drop(self.names.insert((target()?, Some(instruction.operand(1)?)), instruction.string(2)))
            }
            Some(Op::Decorate | Op::DecorateString) => {
                self.annotations.entry(target()?).or_default().push(annotation(None, 1)?)
            }
            Some(Op::MemberDecorate | Op::MemberDecorateString) => {
                self.annotations.entry(target()?).or_default().push(annotation(Some(instruction.operand(1)?), 2)?)
            }
            Some(op @ (Op::GroupDecorate | Op::GroupMemberDecorate)) => {
                let group = self.annotations(target()?).to_vec();
                for target in instruction.operands_from(1).chunks(if op == Op::GroupDecorate { 1 } else { 2 }) {
                    let copies = group.iter().map(|it| Annotation { member: target.get(1).copied(), ..it.clone() });
                    self.annotations.entry(target[0]).or_default().extend(copies);
                }
            }
            Some(Op::EntryPoint) => {
                let (model, function) = (instruction.operand(0)?, instruction.operand(1)?);
                let listed = instruction.ids().skip(1).collect();
                self.entry_points.push(EntryPoint { model, function, name: instruction.string(2), listed });
            }
            Some(Op::MemberDecorateIdEXT | Op::ConditionalEntryPointINTEL) => return unmodelled(instruction.name()),
            _ => {}
        }
        Ok(())
    }

    /// Adds the decorations whose operands are IDs, which have their signatures by now.
    fn sign_annotations(&mut self) {
        let signed = |instruction: &Instruction| {
            let operands =
                instruction.operands_from(2).iter().map(|&id| self.signature(id).unwrap_or(id.into())).collect();
            let annotation = Annotation { member: None, decoration: instruction.operand(1).ok()?, operands };
            Some((instruction.operand(0).ok()?, annotation))
        };
        for (target, annotation) in Vec::from_iter(self.all(Op::DecorateId).filter_map(signed)) {
            self.annotations.entry(target).or_default().push(annotation);
        }
    }

    fn declare(&mut self, position: usize) {
        let instruction = &self.instructions[position];
        let (id, is_variable) =
            (instruction.result, matches!(instruction.op, Some(Op::Variable | Op::UntypedVariableKHR)));
        if id == 0 || is_variable {
            return;
        }
        let spec_id = self.decoration(id, None, Decoration::SpecId);
        let of_type = self.signature(instruction.result_type);
        let own = self.words_of(instruction, 0).chain(of_type).chain(spec_id).chain([instruction.opcode.into()]);
        self.signatures.insert(id, hash::of_words(own));
        self.declare_type(position);
    }

    /// An instruction's operands from `first` on, as another module would have them too.
    pub fn words_of(&self, instruction: &Instruction, first: usize) -> impl Iterator<Item = u64> {
        let word = |(&word, &role): (&Id, &WordRole)| match role {
            WordRole::Id => self.signature(word).unwrap_or(0),
            _ => word.into(),
        };
        instruction.operands.iter().zip(&instruction.roles).skip(first).map(word)
    }
}

fn instructions(binary: &Binary) -> Result<Vec<Instruction>> {
    let (mut start, mut instructions) = (HEADER_WORDS, Vec::with_capacity(binary.lines.len()));
    for (position, &line) in (0..).zip(&binary.lines) {
        let first = *binary.words.get(start).ok_or(Stop::Invalid)?;
        let (opcode, range) = (first & 0xffff, start + 1..start + (first >> 16) as usize);
        let (words, roles) =
            binary.words.get(range.clone()).zip(binary.roles.get(range.clone())).ok_or(Stop::Invalid)?;
        if roles.contains(&WordRole::Unknown) {
            return unmodelled(format!("an operand of opcode {opcode} that the grammar lacks"));
        }
        let find = |wanted| roles.iter().position(|&role| role == wanted).map(|index| words[index]);
        let (result_type, result) = (find(WordRole::Type), find(WordRole::Result));
        let skipped = usize::from(result_type.is_some()) + usize::from(result.is_some());
        instructions.push(Instruction {
            op: Op::from_u32(opcode),
            opcode,
            result_type: result_type.unwrap_or(0),
            result: result.unwrap_or(0),
            operands: words[skipped..].to_vec(),
            roles: roles[skipped..].to_vec(),
            position,
            line,
        });
        start = range.end;
    }
    Ok(instructions)
}
