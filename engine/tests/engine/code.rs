//! Source code, whose generated names are matched one to one.

use crate::*;
use spirv_review_engine::Reason;

const SUM: &str =
    "float sum(float a) {\n  float v_1 = (a * 2.0f);\n  float v_2 = (a + 1.0f);\n  return (v_1 - v_2);\n}\n";

fn renaming(old: &str, new: &str) -> FileDiff {
    let diff = diff_with(old, new, |options| options.rename_temporaries = true);
    assert!(
        diff.lines().filter(|line| line.is_changed()).all(|line| line.edit.is_some()),
        "{:#?}",
        changed_lines(&diff)
    );
    diff
}

fn shifted(text: &str) -> String {
    text.replace("v_2", "v_3").replace("v_1", "v_2")
}

fn rules(diff: &FileDiff) -> Vec<String> {
    diff.edits.iter().map(|edit| diff.rules[&edit.pattern].lines().join("\n")).collect()
}

#[test]
fn shifted_names_are_one_edit_unless_they_are_excused() {
    let plain = diff(SUM, shifted(SUM));
    assert_eq!(
        (plain.verdict, plain.edits.len(), plain.edits[0].title.as_str()),
        (Verdict::Changed, 1, "Renumber generated names")
    );
    let excused = renaming(SUM, &shifted(SUM));
    assert_eq!((excused.verdict, excused.reasons), (Verdict::Equivalent, vec![Reason::Temporaries]));
}

#[test]
fn each_compilers_names_are_known() {
    for [old, new] in [["_e12", "_e13"], ["tint_symbol_3", "tint_symbol_4"], ["_123", "_97"], ["v", "v_1"]] {
        let file = |name: &str| format!("void main() {{\n  int {name} = load();\n  store({name});\n}}\n");
        assert_eq!(renaming(&file(old), &file(new)).verdict, Verdict::Equivalent, "{old}");
    }
    let dump = |id: u32| {
        format!("%main = func():void {{\n  $B1: {{\n    %{id}:i32 = load %x\n    store %y, %{id}\n    ret\n  }}\n}}\n")
    };
    assert_eq!(renaming(&dump(7), &dump(8)).verdict, Verdict::Equivalent);
}

#[test]
fn a_use_of_the_wrong_temporary_shows() {
    for wrong in ["(v_3 - v_2)", "(v_2 - v_2)", "(v_3 - v_3)", "(v_1 - v_3)"] {
        let diff = renaming(SUM, &edited(&shifted(SUM), "(v_2 - v_3)", wrong));
        assert_eq!(diff.verdict, Verdict::Changed, "{wrong}");
        assert!(!changed_lines(&diff).is_empty());
    }
}

#[test]
fn what_others_can_see_is_never_renamed() {
    let files = [
        "struct S {\n  int NAME;\n};\nint f(S s) {\n  return s.NAME;\n}\n",
        "uniform float NAME;\nfloat f() {\n  return NAME;\n}\n",
        "void f() {\n  int NAME = 1;\n  print(\"NAME\", NAME);\n}\n",
        "void f() {\n  use(NAME);\n}\n",
        "void NAME() {\n  return;\n}\n",
        "Texture2D NAME;\nfloat f() {\n  return NAME.Load(0);\n}\n",
        "float4 main(uniform float4 NAME) {\n  return NAME;\n}\n",
        "kernel void f(device float* NAME [[buffer(0)]]) {\n  NAME[0] = 1;\n}\n",
        "[numthreads(1, 1, 1)]\nvoid NAME() {\n}\nvoid f() {\n  NAME();\n}\n",
        "fn NAME() {\n  var NAME : i32 = 1;\n  use(NAME);\n}\n",
        "uniform float a, NAME;\nvoid f() {\n  int NAME = 1;\n}\n",
        "#include \"macros.h\"\nint f() {\n  int NAME = 1;\n  return NAME + GET;\n}\n",
        "#define PICK(n) v_##n\nint f() {\n  int NAME = 1;\n  return NAME + PICK(1);\n}\n",
        "shared float NAME;\nfloat f() {\n  return NAME;\n}\n",
        "int f(int at) {\n  return (at> NAME) ? 1 : 0;\n}\n",
        "int f() {\n  {\n    int NAME = 1;\n  }\n  return NAME;\n}\n",
        "int f() {\n  int NAME = NAME + 1;\n  return NAME;\n}\n",
        "int f() {\n  for (int NAME = 0; NAME < 2; NAME++) {\n  }\n  return NAME;\n}\n",
        "int f() {\n#if FAST\n  int NAME = 1;\n#endif\n  return NAME;\n}\n",
        "#define GET \\\n  NAME\nint f() {\n  int NAME = 1;\n  return GET;\n}\n",
    ];
    for file in files {
        assert_eq!(
            renaming(&file.replace("NAME", "v_1"), &file.replace("NAME", "v_2")).verdict,
            Verdict::Changed,
            "{file}"
        );
    }
}

#[test]
fn an_overload_of_a_built_in_is_not_renamed() {
    let file = "float max(float a, float b, float c) {\n  return a;\n}\nfloat f() {\n  return max(1.5, 2.5);\n}\n";
    assert_eq!(renaming(file, &file.replace("max", "max_1")).verdict, Verdict::Changed);
    assert_eq!(renaming(&file.replace("max", "v"), &file.replace("max", "v_1")).verdict, Verdict::Equivalent);
}

#[test]
fn a_name_that_also_occurs_unchanged_is_not_renamed() {
    let file = |second: &str| {
        format!(
            "int f() {{\n  int v_1 = one();\n  return v_1;\n}}\nint g() {{\n  int {second} = two();\n  return -{second};\n}}\n"
        )
    };
    assert_eq!(renaming(&file("v_1"), &file("v_2")).verdict, Verdict::Changed);
}

#[test]
fn edits_inside_statements_become_rules_with_holes() {
    let new = edited(&edited(&shifted(SUM), "(a * 2.0f)", "abs((a * 2.0f))"), "1.0f", "1.5f");
    assert_eq!(rules(&renaming(SUM, &new)), ["- …‹X1›…\n+ …abs(‹X1›)…", "- …‹N1›…\n+ …‹N2›…"]);

    let patterns = |from: &str, to: &str| {
        Vec::from_iter(renaming(SUM, &edited(SUM, from, to)).edits.into_iter().map(|edit| edit.pattern))
    };
    assert_eq!(patterns("(a * 2.0f)", "abs((a * 2.0f))"), patterns("(a + 1.0f)", "abs((a + 1.0f))"));
    assert_ne!(patterns("(a * 2.0f)", "abs((a * 2.0f))"), patterns("(a * 2.0f)", "sin((a * 2.0f))"));
}

#[test]
fn a_line_with_two_edits_belongs_to_both() {
    let diff = renaming(SUM, &edited(SUM, "(a * 2.0f)", "(-a * 3.0f)"));
    let owners = Vec::from_iter(diff.lines().filter(|line| line.is_changed()).map(|line| Vec::from_iter(line.edits())));
    assert_eq!(owners, [[0, 1], [0, 1]]);
}

#[test]
fn a_new_temporary_is_one_rule_wherever_it_is_used() {
    let new = edited(SUM, "  float v_2 = (a + 1.0f);", "  float v_9 = 1.0f;\n  float v_2 = (a + v_9);");
    let titles = Vec::from_iter(renaming(SUM, &new).edits.into_iter().map(|edit| edit.title));
    assert_eq!(titles, ["Work an expression out first, in a new temporary"]);
}

#[test]
fn no_change_of_one_token_is_excused() {
    let new = shifted(SUM);
    let words: Vec<&str> = new.split_inclusive([' ', '(', ')', ';']).collect();
    for (index, word) in words.iter().enumerate() {
        for other in words.iter().filter(|other| *other != word).chain(&[""]) {
            let damaged = [&words[..index], &[other], &words[index + 1..]].concat().concat();
            assert_eq!(renaming(SUM, &damaged).verdict, Verdict::Changed, "{damaged}");
        }
    }
}

#[test]
fn only_the_pieces_that_differ_are_marked() {
    let diff = diff(SUM, edited(SUM, "(a * 2.0f)", "(a.x * 3.0f)"));
    let added = diff.lines().find(|line| line.change == Change::Added).unwrap();
    assert_eq!(
        Vec::from_iter(added.marks.iter().map(|&(start, end)| &added.text[start as usize..end as usize])),
        [".x", "3"]
    );
}

#[test]
fn locals_parameters_and_private_functions_are_renamed_in_every_language() {
    let files = [
        "void main() {\n  for (int NAME = 0; NAME < 2; NAME++) {\n    use(NAME);\n  }\n}\n",
        "fn main(@builtin(position) NAME : vec4<f32>) {\n  use(NAME);\n}\n",
        "fn main() {\n  NAME();\n}\nfn NAME() {\n  return;\n}\n",
        "fn main() {\n  var<function> NAME : array<i32, 2>;\n  use(NAME);\n}\n",
        "#include <metal_stdlib>\nvoid f(thread int& NAME) {\n  NAME = 1;\n}\n",
        "void f() {\n  metal::array<int, 2> NAME = {};\n  use(NAME);\n}\n",
        "void f() {\n  float NAME = 1.0;\n  float NAME_copy = NAME;\n  use(NAME_copy);\n}\n",
        &format!("void f() {{\n  float NAME = 1.0;\n  use(NAME);\n}}\n#if 0\n{}#endif\n", body("")),
    ];
    for file in files {
        assert_eq!(
            renaming(&file.replace("NAME", "_20"), &file.replace("NAME", "_30")).verdict,
            Verdict::Equivalent,
            "{file}"
        );
    }
}

#[test]
fn an_edit_around_another_keeps_its_rule() {
    let file = |value: &str| format!("int f(int a) {{\n  return {value};\n}}\n");
    let diff = renaming(&file("(a + 1)"), &file("int((uint(a) + uint(1)))"));
    assert_eq!(rules(&diff), ["- …‹X1›…\n+ …‹T1›(‹X1›)…"; 3]);
}
