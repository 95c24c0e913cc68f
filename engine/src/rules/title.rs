//! Says in a few words what a rule for instructions does. It reads nothing but the rule, so it claims no more than that.

use crate::grammar::op;
use crate::model::rule::{Extent, HoleKind, Instruction, RuleLine, Term};
use crate::model::{Both, Change, Rule, Side};
use rspirv::spirv::Op;

/// How many kinds of instruction a title names on each side.
const NAMED_KINDS: usize = 3;

pub(super) fn title(rule: &Rule) -> String {
    let code = Both::from_fn(|side| Vec::from_iter(rule.instructions().filter(|it| it.change == side.change())));
    let names = Both::from_fn(|side| notable_names(&code[side]));
    if let Some(side) =
        Side::BOTH.into_iter().find(|&side| is_whole_function(&code[side]) && code[side.other()].is_empty())
    {
        return match &names[side][..] {
            [] => format!("{} an empty function", side.verb()),
            names => format!("{} a function with {}", side.verb(), list(names)),
        };
    }
    let substitution =
        rule.0.iter().find_map(|line| if let RuleLine::Substitution(it) = line { Some(&it.extent) } else { None });
    let is_comparison = |it: &&Instruction| (Op::IEqual as u32..=Op::SLessThanEqual as u32).contains(&it.opcode);
    let is_changed = |it: &Instruction| it.change != Change::Same;
    let tying = rule.instructions().skip_while(|it| !is_changed(it)).filter(is_comparison).find(|it| !is_changed(it));
    match (&code.old[..], &code.new[..]) {
        _ if let Some(comparison) = tying => format!("Change both sides of {}", comparison.name),
        ([], []) => substitution.map_or("Reorder independent instructions".to_owned(), of_substitution),
        ([], _) if substitution.is_some() => format!("Use the result of {} instead", list(&names.new)),
        (_, []) if substitution.is_some() => format!("Do without {}", list(&names.old)),
        ([], _) => format!("Add {}", list(&names.new)),
        (_, []) => format!("Remove {}", list(&names.old)),
        (&[old], &[new]) if names.old == names.new => one_changed(rule, old, new, &names.new[0]),
        _ if names.old == names.new => format!("Rework {}", list(&names.new)),
        _ => format!("Replace {} with {}", list(&names.old), list(&names.new)),
    }
}

fn is_whole_function(code: &[&Instruction]) -> bool {
    [op::FUNCTION, op::FUNCTION_END].iter().all(|&opcode| code.iter().any(|it| it.opcode == opcode))
}

fn of_substitution(extent: &Extent) -> String {
    match (extent, extent.remark().unwrap_or_default()) {
        (Extent::AllUses, _) => "Use one value in place of another".to_owned(),
        (Extent::SomeUses, _) => "Use one value in place of another in some places".to_owned(),
        (Extent::Block, _) => "Follow a split or merged block in phis".to_owned(),
        (Extent::Type(_), difference) => format!("Replace a type: {difference}"),
        (Extent::DuplicateConstant | Extent::SameNumber, what) => format!("Replace a constant with {what}"),
    }
}

fn one_changed(rule: &Rule, old: &Instruction, new: &Instruction, name: &str) -> String {
    if old.operands == new.operands {
        return match &rule.0[..] {
            [RuleLine::Instruction(first), RuleLine::Gap(gap), ..] => {
                let passing = gap.passing().map(|passing| format!(" {passing}")).unwrap_or_default();
                format!("Move {name} {}{passing}", if first.change == Change::Added { "up" } else { "down" })
            }
            _ if old.result != new.result || old.is_declaration => format!("Replace {name} with another"),
            _ => format!("Move {name}"),
        };
    }
    let pairs = || old.operands.iter().zip(&new.operands).filter(|(old, new)| old != new);
    let are_all =
        |kinds: &[Option<HoleKind>]| pairs().flat_map(|(old, new)| [old, new]).all(|term| kinds.contains(&term.kind()));
    let is_exchange =
        || pairs().all(|(gone, come): (&Term, &Term)| new.operands.contains(gone) && old.operands.contains(come));
    match old.operands.len().cmp(&new.operands.len()) {
        _ if op::is_annotation(new.opcode) || new.is_declaration => format!("Change {name}"),
        std::cmp::Ordering::Less => format!("Add to the operands of {name}"),
        std::cmp::Ordering::Greater => format!("Drop operands of {name}"),
        _ if is_exchange() => format!("Exchange the operands of {name}"),
        _ if are_all(&[None, Some(HoleKind::Literal)]) => format!("Change the literals of {name}"),
        _ if are_all(&[Some(HoleKind::Constant)]) => format!("Change a constant in {name}"),
        _ if are_all(&[Some(HoleKind::Type)]) => format!("Change the type of {name}"),
        _ => format!("Change an operand of {name}"),
    }
}

/// What the instructions are called, each name once. Those that only carry values about are named if there are no others.
fn notable_names(code: &[&Instruction]) -> Vec<String> {
    let is_frame = |&&Instruction { opcode, .. }: &&Instruction| {
        let is_part = matches!(opcode, op::FUNCTION | op::FUNCTION_PARAMETER | op::FUNCTION_END | op::LABEL | op::PHI);
        is_part || op::is_decoration(opcode) || op::is_terminator(opcode) && !super::effects::ends_invocation(opcode)
    };
    let leaves_frame_out = !code.iter().all(is_frame) || is_whole_function(code);
    let mut names: Vec<String> = Vec::new();
    for name in code.iter().filter(|it| !(leaves_frame_out && is_frame(it))).map(|it| name(it)) {
        if names.len() < 100 && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn name(instruction: &Instruction) -> String {
    let operand = |index: usize| instruction.operands.get(index).and_then(Term::word).unwrap_or_default();
    match Op::from_u32(instruction.opcode) {
        Some(Op::Capability) => format!("capability {}", operand(0)),
        Some(Op::Extension) => format!("extension {}", operand(0).trim_matches('"')),
        Some(Op::ExecutionMode | Op::ExecutionModeId) => format!("execution mode {}", operand(1)),
        Some(Op::EntryPoint) => format!("a {} entry point", operand(0)),
        Some(Op::Name) => "a name".to_owned(),
        Some(Op::MemberName) => "a member's name".to_owned(),
        Some(Op::Variable) if operand(1) == "Function" => "a local variable".to_owned(),
        Some(Op::Variable) => format!("a variable in {}", operand(1)),
        Some(Op::FunctionCall) => "a call".to_owned(),
        Some(Op::FunctionParameter) => "a parameter".to_owned(),
        Some(Op::Label) => "a block".to_owned(),
        Some(Op::LoopMerge) => "a loop".to_owned(),
        Some(Op::SelectionMerge) => "a selection".to_owned(),
        _ if op::is_member_decoration(instruction.opcode) => format!("a member's {}", operand(2)),
        _ if op::is_decoration(instruction.opcode) => format!("decoration {}", operand(1)),
        _ => instruction.operation().to_owned(),
    }
}

/// `A`, `A and B`, or `A, B, C and 2 more`
fn list(names: &[String]) -> String {
    match names {
        [] => "nothing".to_owned(),
        [only] => only.clone(),
        [first @ .., last] if first.len() <= NAMED_KINDS => format!("{} and {last}", first.join(", ")),
        _ => format!("{} and {} more", names[..NAMED_KINDS].join(", "), names.len() - NAMED_KINDS),
    }
}
