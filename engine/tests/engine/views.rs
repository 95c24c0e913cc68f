//! What a reader sees: names, marks, line numbers, interface changes and source lines.

use crate::*;
use spirv_review_engine::{compare_as_text, normalize};

#[test]
fn both_sides_are_spelled_with_the_new_files_ids() {
    let old = "%1 = OpTypeFloat 32\n%2 = OpConstant %1 1\n%3 = OpConstant %1 2\n%4 = OpTypeVector %1 4";
    let new = "%5 = OpTypeFloat 32\n%3 = OpConstant %5 1\n%2 = OpTypeVector %5 3";
    let friendly =
        ["-%float_2 = OpConstant %float 2", "-%v4float = OpTypeVector %float 4", "+%v3float = OpTypeVector %float 3"];
    assert_eq!(changed_lines(&diff(old, new)), friendly);
    let raw = diff_with(old, new, |options| (options.raw_ids, options.id_map) = (true, true));
    assert_eq!(
        changed_lines(&raw),
        ["-%old_3 = OpConstant %5 2", "-%old_4 = OpTypeVector %5 4", "+%2 = OpTypeVector %5 3"]
    );
    let map: Vec<_> = raw.modules[0].id_map.iter().flatten().map(|(old, new)| format!("{old}>{new}")).collect();
    assert_eq!(
        (map, &raw.modules[0].removed[..], &raw.modules[0].added[..]),
        (vec!["1>5".to_owned(), "2>3".to_owned()], &[2, 3][..], &[2][..])
    );
    assert_eq!(raw.text_diff_lines, 7);
}

#[test]
fn a_changed_line_has_its_marks_function_source_and_real_line_numbers() {
    let new = edited(TOUR_LISTING, "40(FMax)", "37(FMin)");
    let diff = diff_with(TOUR_ASSEMBLY, new.split_once('\n').unwrap().1, |options| options.context = Some(1));
    let (section, lines) = (&diff.sections[0], &diff.sections[0].lines);
    let number = |text: &str, needle| Some(1 + text.lines().position(|line| line.contains(needle)).unwrap() as u32);
    assert_eq!(
        (lines.len(), lines[1].old, lines[2].new),
        (4, number(TOUR_ASSEMBLY, " FMax "), number(&new, "(FMin)").map(|line| line - 1))
    );
    let (start, end) = lines[2].marks[0];
    assert_eq!(&lines[2].text[start as usize..end as usize], "FMin");
    assert_eq!(section.function_of(lines), Some("%lift"));
    assert_eq!(lines[2].source.as_deref(), Some("tour.frag:13: return max(value, floor) + 0.25;"));
}

#[test]
fn a_source_string_gets_a_line_diff_of_its_own() {
    let diff = diff(TOUR_ASSEMBLY, edited(TOUR_ASSEMBLY, "floor) + 0.25;", "floor) + .25;"));
    assert_eq!(changed_lines(&diff), ["-    return max(value, floor) + 0.25;", "+    return max(value, floor) + .25;"]);
    assert_eq!(diff.verdict, Verdict::DebugOnly);
}

#[test]
fn interface_changes_are_said_in_words() {
    let cases = [
        ("OpDecorate %shadows Binding 0", "OpDecorate %shadows Binding 4", "%shadows: Binding 0 → 4"),
        ("OpDecorate %colour Location 0", "", "%colour: Location 0 removed"),
        (
            "OpMemberDecorate %Data 1 Offset 8",
            "OpMemberDecorate %Data 1 Offset 16",
            "%Data member 1 (wide): Offset 8 → 16",
        ),
        ("ArrayStride 16", "ArrayStride 32", "%_runtimearr_v4float: ArrayStride 16 → 32"),
        ("SpecId 3", "SpecId 5", "%mode: SpecId 3 → 5"),
        ("OpSpecConstant %int 1", "OpSpecConstant %int 9", "%mode: value 1 → 9"),
        ("OpCapability Int64", "", "Capability Int64 removed"),
        ("OpTypeStruct %half %double", "OpTypeStruct %half %long", "%Data member 1 (wide): type %double → %long"),
        (
            "OriginUpperLeft",
            "OriginUpperLeft\nOpExecutionMode %main DepthLess",
            "Entry point \"main\": DepthLess added",
        ),
        ("; Version: 1.0", "; Version: 1.5", "SPIR-V version 1.0 → 1.5"),
    ];
    for (from, to, sentence) in cases {
        assert_eq!(diff(TOUR_ASSEMBLY, edited(TOUR_ASSEMBLY, from, to)).interface, [sentence]);
    }
    let added = shader("OpDecorate %z Location 2", "%in = OpTypePointer Input %float; %z = OpVariable %in Input", "");
    assert_eq!(diff(body(""), added).interface, ["Input variable %z added (Location 2)"]);
    let unseen = |offset| shader(&format!("OpMemberDecorate %s 0 Offset {offset}"), "%s = OpTypeStruct %float", "");
    assert_eq!(diff(unseen(0), unseen(4)).interface, [""; 0]);
}

#[test]
fn opcodes_are_counted() {
    let diff = diff(body("OpStore %x %one"), body("%a = OpLoad %float %x; %b = OpLoad %float %y"));
    assert_eq!(Vec::from_iter(diff.opcodes), [("OpLoad".to_owned(), 2), ("OpStore".to_owned(), -1)]);
}

#[test]
fn the_raw_diff_shows_renumbering() {
    let diff = compare_as_text(Some(b"%1 = OpTypeVoid\n"), Some(b"%2 = OpTypeVoid\n"), &Options::default());
    assert_eq!(changed_lines(&diff), ["-%1 = OpTypeVoid", "+%2 = OpTypeVoid"]);
}

#[test]
fn every_format_normalizes_to_the_same_text() {
    let [binary, assembly, listing] = [TOUR_BINARY, TOUR_ASSEMBLY.as_bytes(), TOUR_LISTING.as_bytes()]
        .map(|file| normalize(file, Grammar::builtin()).0);
    assert_eq!(binary, assembly);
    assert_eq!(format!("tour.frag\n{binary}"), listing);
    assert_verdict(TOUR_BINARY, binary, Verdict::Equivalent);
}

#[test]
fn the_count_of_a_text_diffs_lines_follows_their_order() {
    let lines: Vec<String> = (0..100).map(|number| format!("line {number}\n")).collect();
    let halves_exchanged = [&lines[50..], &lines[..50]].concat();
    assert_eq!(diff(lines.concat(), halves_exchanged.concat()).text_diff_lines, 100);
}

#[test]
fn a_diff_has_the_same_size_without_its_lines() {
    let module = |name: &str, value: &str| {
        format!("; Version: 1.{}\n", name.len())
            + &shader(&format!("OpName %x \"{name}\""), "", &format!("OpStore %x {value}"))
    };
    let (old, new) = (module("a", "%one"), module("bb", "%two"));
    let bare = diff_with(&old, &new, |options| (options.lines, options.edits) = (false, false));
    assert!(bare.sections.is_empty());
    assert_eq!(bare.size, diff(&old, &new).size);
    assert_eq!((bare.size.added, bare.size.of_code().added), (3, 2));
}
