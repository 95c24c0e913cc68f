//! The rule checker must refuse a rule that is not its edit's.

use super::*;
use crate::grammar::Grammar;
use crate::matching::{Distrust, match_modules};
use crate::read::{Document, Source};
use crate::render::{Names, Printer, Shown};

/// Whether the one edit's rule is confirmed after `tamper` has changed its lines, and the literal rule of that edit.
fn verdict_on(tamper: impl Fn(&mut Vec<String>)) -> (bool, Vec<String>) {
    let module = |code: &str| {
        let start = "%t = OpTypeFloat 32; %f = OpFunction %t None %t; %x = OpFunctionParameter %t; \
            %y = OpFunctionParameter %t; %l = OpLabel; OpEmitVertex; %s = OpFMul %t %x %y";
        format!("OpEntryPoint Vertex %f \"f\"; {start}; {code}; OpFunctionEnd").replace("; ", "\n")
    };
    let texts = [
        module("OpStore %x %s; OpStore %y %s; OpReturnValue %s"),
        module(
            "%a = OpLoad %t %x; %b = OpLoad %t %y; %n = OpFSub %t %a %b; OpStore %x %n; OpStore %y %n; OpReturnValue %s",
        ),
    ];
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
    tamper(&mut draft.statement.rule);
    (confirm::confirm(&pair, &[draft.claim(group)]) == [true], literal_statement(&pair, group).rule)
}

#[test]
fn a_wrong_rule_is_not_confirmed() {
    let rule = ["+ %1 = OpLoad T1 $a", "+ %2 = OpLoad T2 $b", "+ %3 = OpFSub T3 %1 %2", "  some uses of $c now use %3"];
    assert!(verdict_on(|lines| assert_eq!(*lines, rule)).0);
    let faults = [
        (2, "+ %3 = OpFAdd T3 %1 %2"),
        (2, "+ %3 = OpFSub T3 %2 %1"),
        (2, "+ %3 = OpFSub T3 %1"),
        (2, "  %3 = OpFSub T3 %1 %2"),
        (1, "+ %2 = OpLoad T2 $a"),
        (1, "- %2 = OpLoad T2 $b"),
        (3, "  some uses of $c now use %2"),
        (3, "  …"),
    ];
    for (index, line) in faults {
        assert!(!verdict_on(|lines| lines[index] = line.to_owned()).0, "{line}");
    }
}

#[test]
fn a_literal_rule_has_every_instruction_of_its_edit() {
    let literal = verdict_on(|_| {}).1;
    assert_eq!((literal.len(), literal[0].as_str()), (7, "- OpStore %x %s ; line 9"));
}
