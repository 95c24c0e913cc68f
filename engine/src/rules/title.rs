//! Says in a few words what a rule does.

use super::analysis::Analysis;
use super::effects::Effect;
use super::grouping::Group;
use super::outline::Step;
use crate::grammar::op;
use crate::model::{Both, Side};
use crate::render::Site;
use rspirv::spirv::Op;

/// How many kinds of instruction a title names on each side.
const NAMED_KINDS: usize = 3;

/// `summaries` are the titles of the rule's other lines, for a rule that shows no instruction.
pub(super) fn title(analysis: &Analysis, group: &Group, steps: &[Step], summaries: Vec<String>) -> String {
    let sites =
        Both::from_fn(|side| Vec::from_iter(steps.iter().filter_map(Step::site).filter(|site| site.side == side)));
    let names = Both::from_fn(|side| notable_names(analysis, &sites[side]));
    if let Some((side, _)) = group.function {
        return match &names[side][..] {
            [] => format!("{} an empty function", side.verb()),
            names => format!("{} a function with {}", side.verb(), list(names)),
        };
    }
    let substitutes = !group.substitutions.is_empty();
    match (&sites.old[..], &sites.new[..]) {
        ([], []) => summaries.into_iter().next().unwrap_or_default(),
        ([], _) if substitutes => format!("Use the result of {} instead", list(&names.new)),
        (_, []) if substitutes => format!("Do without {}", list(&names.old)),
        ([], _) => format!("Add {}", list(&names.new)),
        (_, []) => format!("Remove {}", list(&names.old)),
        (&[old], &[new]) if names.old == names.new => one_changed(analysis, steps, old, new, &names.new[0]),
        _ if names.old == names.new => format!("Rearrange {}", list(&names.new)),
        _ => format!("Replace {} with {}", list(&names.old), list(&names.new)),
    }
}

fn one_changed(analysis: &Analysis, steps: &[Step], old: Site, new: Site, name: &str) -> String {
    let [before, after] = [old, new].map(|site| analysis.program(site.side));
    let ids = |site: Site| Vec::from_iter(analysis.uses(site).map(|id| analysis.shared_id(site.side, id)));
    let (mut old_ids, mut new_ids) = (ids(old), ids(new));
    let has_same_shape = before.shape(old.position) == after.shape(new.position);
    if has_same_shape && old_ids == new_ids {
        return match steps {
            [Step::Instruction(first), Step::Gap(gap), ..] => {
                let passed = gap.split_once(" past ").map(|(_, passed)| format!(" past {passed}")).unwrap_or_default();
                format!("Move {name} {}{passed}", if first.side == Side::New { "up" } else { "down" })
            }
            _ => format!("Move {name}"),
        };
    }
    let opcode = analysis.opcode(new);
    if op::is_annotation(opcode) || !analysis.is_in_function(new) && !analysis.is_debug(new) {
        return format!("Change {name}");
    } else if old_ids.len() != new_ids.len() {
        return format!("{} operands of {name}", if old_ids.len() < new_ids.len() { "Add to the" } else { "Drop" });
    } else if !has_same_shape {
        return format!("Change the literals of {name}");
    }
    let differing = || old_ids.iter().zip(&new_ids).filter(|(old, new)| old != new).flat_map(|(old, new)| [*old, *new]);
    if differing().all(|(side, id)| analysis.is_constant(side, id)) {
        return format!("Change a constant in {name}");
    }
    old_ids.sort_unstable();
    new_ids.sort_unstable();
    format!("{} of {name}", if old_ids == new_ids { "Exchange the operands" } else { "Change an operand" })
}

/// What the instructions are called, each name once. Those that only carry values about are named if there are no others.
fn notable_names(analysis: &Analysis, sites: &[Site]) -> Vec<String> {
    let is_frame = |site: Site| {
        let opcode = analysis.opcode(site);
        let is_structure = matches!(opcode, op::LOOP_MERGE | op::SELECTION_MERGE);
        let is_part = analysis.order[site].effect == Effect::Control || op::is_decoration(opcode) || opcode == op::PHI;
        is_part && !is_structure
    };
    let mut names: Vec<String> = Vec::new();
    let has_others = !sites.iter().all(|&site| is_frame(site));
    let is_whole_function = sites.len() > 1 && sites.iter().any(|&site| analysis.opcode(site) == op::FUNCTION_END);
    for &site in sites.iter().filter(|&&site| !(is_frame(site) && (has_others || is_whole_function))) {
        let name = name(analysis, site);
        if names.len() < 100 && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn name(analysis: &Analysis, site: Site) -> String {
    let (opcode, printer) = (analysis.opcode(site), &analysis.pair[site.side].printer);
    let operand = |index: usize| printer.operands(site.position, index..index + 1);
    match Op::from_u32(opcode) {
        Some(Op::Capability) => format!("capability {}", operand(0)),
        Some(Op::Extension) => format!("extension {}", operand(0).trim_matches('"')),
        Some(Op::ExecutionMode | Op::ExecutionModeId) => format!("execution mode {}", operand(1)),
        Some(Op::EntryPoint) => format!("a {} entry point", operand(0)),
        Some(Op::Name) => "a name".to_owned(),
        Some(Op::MemberName) => "a member's name".to_owned(),
        Some(Op::Variable) if analysis.is_in_function(site) => "a local variable".to_owned(),
        Some(Op::Variable) => format!("a variable in {}", operand(1)),
        Some(Op::FunctionCall) => "a call".to_owned(),
        Some(Op::FunctionParameter) => "a parameter".to_owned(),
        Some(Op::Label) => "a block".to_owned(),
        Some(Op::LoopMerge) => "a loop".to_owned(),
        Some(Op::SelectionMerge) => "a selection".to_owned(),
        _ if op::is_member_decoration(opcode) => format!("a member's {}", operand(2)),
        _ if op::is_decoration(opcode) => format!("decoration {}", operand(1)),
        _ => printer.operation(site.position),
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
