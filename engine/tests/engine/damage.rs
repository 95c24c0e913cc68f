//! Bad input gets a note and a text diff, and is never called equivalent to something else.

use crate::*;
use spirv_review_engine::normalize;

#[track_caller]
fn assert_note(old: impl AsRef<[u8]>, new: impl AsRef<[u8]>, expected: &str) {
    let diff = diff(old, new);
    assert!(notes(&diff).contains(expected), "{}", notes(&diff));
    assert_eq!(diff.verdict, Verdict::Changed);
    assert!(!changed_lines(&diff).is_empty() && !diff.edits.is_empty());
}

#[test]
fn a_note_names_the_line_and_the_cause() {
    let module = body("");
    assert_note(
        &module,
        edited(&module, "\"main\"", "\"main"),
        "new file, line 3: a string is never closed; compared as text",
    );
    assert_note(
        &module,
        edited(&module, "%bool =", "<<<<<<< HEAD\n%bool ="),
        "line 7: this line of the module is not an instruction",
    );
    assert_note(&module, edited(&module, "OpReturn\nOpFunctionEnd\n", ""), "ends inside a function");
    assert_note(
        TOUR_LISTING,
        edited(TOUR_LISTING, "  FunctionEnd\n", "  FunctionEnd\noops\n"),
        "this line of the listing is not an instruction",
    );
    assert_note(TOUR_BINARY, &TOUR_BINARY[..TOUR_BINARY.len() - 2], "truncated in a word at byte");
    assert_note(TOUR_BINARY, &TOUR_BINARY[..12], "truncated in its header");
    assert_note(&module, "", "new file: the file is empty");
    assert_note(&module, "<html>", "no SPIR-V module found");
    assert_note(&module, b"\x89PNG\r\n\x1a\n\0\0", "neither a SPIR-V binary nor UTF-8 text");
    assert_note(
        &module,
        module.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        "UTF-16 without a byte-order mark",
    );
}

#[test]
fn undecodable_bytes_are_shown_and_never_equivalent() {
    assert_eq!(changed_lines(&diff(b"caf\xe9\n", b"caf\xe8\n")), ["-caf\\xe9", "+caf\\xe8"]);
    assert_verdict(b"caf\xe9\n", b"caf\xe9\r\n", Verdict::Changed);
}

#[test]
fn a_huge_bound_allocates_nothing() {
    let mut claim = TOUR_BINARY.to_vec();
    claim[12..16].fill(0xff);
    assert_verdict(TOUR_BINARY, claim, Verdict::Equivalent);
}

#[test]
fn random_damage_never_panics_and_the_checker_accepts_every_match() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (rounds, mut without_rule) = (std::env::var("SEEDS").map_or(450, |count| count.parse().unwrap()), Vec::new());
    for round in 0..rounds {
        let original = [TOUR_BINARY, TOUR_ASSEMBLY.as_bytes(), TOUR_LISTING.as_bytes()][round % 3];
        let mut pieces: Vec<Vec<u8>> = match round % 3 {
            0 => original.chunks(4).map(<[u8]>::to_vec).collect(),
            _ => original.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect(),
        };
        for _ in 0..rng.usize(1..5) {
            let (a, b) = (rng.usize(..pieces.len()), rng.usize(..pieces.len()));
            match rng.u8(..4) {
                0 => pieces.swap(a, b),
                1 => drop(pieces.remove(a)),
                2 => pieces.insert(a, pieces[b].clone()),
                _ => *rng.choice(&mut pieces[a]).unwrap() = rng.u8(..128),
            }
        }
        let damaged = pieces.concat();
        let diffs = [confirmed_match(original, &damaged), confirmed_match(&damaged, original)];
        without_rule.extend((!diffs.iter().all(has_confirmed_rules)).then_some(round));
        normalize(&damaged, Grammar::builtin());
    }
    // An ID that is defined twice can make a rule false. Such an edit is stated literally.
    assert!(without_rule.len() <= rounds / 500, "{without_rule:?}");
}

#[test]
fn a_function_that_starts_among_the_constants_has_a_title_for_every_edit() {
    let (line_of, lines) =
        (|words| TOUR_ASSEMBLY.lines().position(|line| line.contains(words)).unwrap(), TOUR_ASSEMBLY.lines());
    let mut lines = Vec::from_iter(lines);
    lines.insert(line_of("%double_0_10000000000000001 = "), lines[line_of("%main = OpFunction")]);
    let damaged = lines.join("\n");
    for (old, new) in [(TOUR_ASSEMBLY, &*damaged), (&damaged, TOUR_ASSEMBLY)] {
        assert!(diff_with(old, new, |_| {}).edits.iter().all(|edit| !edit.title.trim_end().is_empty()));
    }
}
