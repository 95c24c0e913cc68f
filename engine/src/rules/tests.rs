//! The rule checker must refuse a rule that is not its edit's.

use super::*;
use crate::grammar::Grammar;
use crate::matching::{Distrust, match_modules};
use crate::model::Change;
use crate::model::rule::{Extent, Instruction, RuleLine};
use crate::read::{Document, Source};
use crate::render::{Names, Printer, Shown};

/// Whether the one edit's rule is confirmed after `tamper` has changed its lines, and the literal rule of that edit.
fn verdict_on(bodies: [&str; 2], tamper: impl Fn(&mut Statement)) -> (bool, Vec<String>) {
    let module = |code: &str| {
        let start = "%t = OpTypeFloat 32; %f = OpFunction %t None %t; %x = OpFunctionParameter %t; \
            %y = OpFunctionParameter %t; %l = OpLabel; OpEmitVertex; %s = OpFMul %t %x %y";
        format!("OpEntryPoint Vertex %f \"f\"; {start}; {code}; OpFunctionEnd").replace("; ", "\n")
    };
    let texts = bodies.map(module);
    let grammar = Grammar::builtin();
    let sources = texts.each_ref().map(|text| Source::new(text.as_bytes()));
    let documents = sources.each_ref().map(|source| Document::read(source, grammar));
    let programs = documents.each_ref().map(|document| Program::new(&document.modules[0]));
    let names = programs.each_ref().map(|program| Names::of(program, grammar, true));
    let script = match_modules(&programs[0], &programs[1], Distrust::default());
    let [old, new] =
        [0, 1].map(|side| Shown::new(&programs[side], Printer::new(&programs[side], grammar, &names[side])));
    let pair = Pair { old, new, script: &script };

    let analysis = linking::analyse(&pair);
    let [group] = &grouping::group(&analysis)[..] else { panic!("there is more than one edit") };
    let mut draft = wording::draft(&analysis, group, &Helpers::default());
    tamper(&mut draft.statement);
    (
        confirm::confirm(&pair, &analysis.values, &[draft.claim(group)]) == [true],
        literal_statement(&pair, group).rule.lines(),
    )
}

const SUBTRACTS: [&str; 2] = [
    "OpStore %x %s; OpStore %y %s; OpReturnValue %s",
    "%a = OpLoad %t %x; %b = OpLoad %t %y; %n = OpFSub %t %a %b; OpStore %x %n; OpStore %y %n; OpReturnValue %s",
];

fn instruction(statement: &mut Statement, index: usize) -> &mut Instruction {
    let RuleLine::Instruction(instruction) = &mut statement.rule.0[index] else { panic!("it is another kind of line") };
    instruction
}

#[test]
fn a_wrong_line_value_or_remark_is_not_confirmed() {
    let rule = ["+ %1 = OpLoad T1 $a", "+ %2 = OpLoad T2 $b", "+ %3 = OpFSub T3 %1 %2", "  some uses of $c now use %3"];
    assert!(verdict_on(SUBTRACTS, |it| assert_eq!(it.rule.lines(), rule)).0);
    let faults: [fn(&mut Statement); 11] = [
        |it| instruction(it, 2).name = "FAdd".to_owned(),
        |it| instruction(it, 2).operands.swap(1, 2),
        |it| drop(instruction(it, 2).operands.pop()),
        |it| instruction(it, 2).change = Change::Same,
        |it| instruction(it, 1).operands[1] = instruction(it, 0).operands[1].clone(),
        |it| instruction(it, 1).change = Change::Removed,
        |it| it.rule.0[3] = RuleLine::Gap(Default::default()),
        |it| it.holes[0].value = "f16".to_owned(),
        |it| drop(it.holes.remove(0)),
        |it| {
            let other = instruction(it, 1).result.clone().unwrap();
            let RuleLine::Substitution(substitution) = &mut it.rule.0[3] else { return };
            substitution.new = other;
        },
        |it| {
            let RuleLine::Substitution(substitution) = &mut it.rule.0[3] else { return };
            substitution.extent = Extent::AllUses;
        },
    ];
    for (index, fault) in faults.into_iter().enumerate() {
        assert!(!verdict_on(SUBTRACTS, fault).0, "fault {index}");
    }
}

#[test]
fn a_gap_that_leaves_out_a_store_is_not_confirmed() {
    let stores = "OpStore %x %s; OpStore %x %y; OpStore %x %x";
    let bodies = [
        format!("{stores}; %a = OpLoad %t %x; OpReturnValue %a"),
        format!("%a = OpLoad %t %x; {stores}; OpReturnValue %a"),
    ];
    let bodies = bodies.each_ref().map(String::as_str);
    assert!(verdict_on(bodies, |it| assert_eq!(it.rule.lines()[1], "  … past a store that may alias")).0);
    let forget_stores = |it: &mut Statement| {
        let RuleLine::Gap(gap) = &mut it.rule.0[1] else { return };
        gap.passes.clear();
    };
    assert!(!verdict_on(bodies, forget_stores).0);
}

#[test]
fn a_literal_rule_has_every_instruction_of_its_edit() {
    let literal = verdict_on(SUBTRACTS, |_| {}).1;
    assert_eq!((literal.len(), literal[0].as_str()), (7, "- OpStore %x %s ; line 9"));
}
