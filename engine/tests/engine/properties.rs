//! What must hold for any module. A failure prints its seed, and `SEEDS=5000 cargo test` tries more of them.

use crate::generator::Module;
use crate::{assert_verdict, diff, diff_with};
use fastrand::Rng;
use spirv_review_engine::{Change, FileDiff, Grammar, Verdict, normalize};

pub fn for_each_seed(property: impl Fn(&mut Rng)) {
    let fails = |seed: &u64| {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| property(&mut Rng::with_seed(*seed)))).is_err()
    };
    let seeds = 0..std::env::var("SEEDS").map_or(200, |count| count.parse().unwrap());
    assert_eq!(Vec::from_iter(seeds.filter(fails)), [0; 0], "these seeds fail");
}

fn mutant(module: &Module, rng: &mut Rng) -> Module {
    let mut mutant = module.clone();
    while !mutant.mutate(rng) {}
    mutant
}

#[test]
fn renumbering_and_meaningless_reordering_are_equivalent() {
    for_each_seed(|rng| {
        let module = Module::random(rng, false);
        assert_verdict(module.write(rng), module.write(rng), Verdict::Equivalent);
    });
}

#[test]
fn dropping_the_names_is_debug_only() {
    for_each_seed(|rng| {
        let module = Module::random(rng, false);
        let (named, nameless) = (module.write(rng), module.without_names().write(rng));
        assert_verdict(
            &named,
            nameless,
            if named.contains("OpName") { Verdict::DebugOnly } else { Verdict::Equivalent },
        );
    });
}

#[test]
fn a_mutation_is_a_change_and_nearly_always_gets_the_smallest_diff() {
    let sizes = std::cell::RefCell::new(Vec::new());
    for_each_seed(|rng| {
        let module = Module::random(rng, true);
        let diff = diff(module.write(rng), mutant(&module, rng).write(rng));
        assert_eq!(diff.verdict, Verdict::Changed);
        sizes.borrow_mut().push(crate::changed_lines(&diff).len());
    });
    // The matcher is a heuristic, and a symmetry can lead it to a correct diff that is larger.
    let sizes = sizes.into_inner();
    assert!(!sizes.contains(&0) && sizes.iter().filter(|&&size| size > 2).count() <= sizes.len() / 200, "{sizes:?}");
}

fn side(diff: &FileDiff, without: Change) -> String {
    diff.lines().filter(|line| line.change != without).flat_map(|line| [&line.text, "\n"]).collect()
}

#[test]
fn the_diff_turns_the_old_module_into_the_new() {
    for_each_seed(|rng| {
        let module = Module::random(rng, true);
        let other = if rng.bool() {
            Module::random(rng, false)
        } else {
            (0..5).fold(module.clone(), |module, _| mutant(&module, rng))
        };
        let (old, new) = (module.write(rng), other.write(rng));
        let diff = diff_with(&old, &new, |options| options.raw_ids = rng.bool());
        assert_eq!(diff.notes, []);
        assert!(diff.lines().all(|line| line.is_changed() == line.edit.is_some()));
        // The old side is shown in the new one's order, which need not keep the old one's ordering rules.
        let mut old_lines: Vec<_> = diff.lines().filter(|line| line.change != Change::Added).collect();
        old_lines.sort_by_key(|line| line.old);
        assert!(old_lines.iter().map(|line| line.old.unwrap() as usize).eq(1..=old.lines().count()));
        assert!(
            crate::diff(old, old_lines.iter().flat_map(|line| [&line.text, "\n"]).collect::<String>())
                .verdict
                .is_same()
        );
        assert!(crate::diff(new, side(&diff, Change::Removed)).verdict.is_same());
    });
}

#[test]
fn normalizing_is_stable_and_keeps_the_meaning() {
    for_each_seed(|rng| {
        let module = Module::random(rng, false);
        let [a, b] = [module.write(rng), module.write(rng)];
        let [normal, other] = [&a, &b].map(|text| normalize(text.as_bytes(), Grammar::builtin()).0);
        assert_eq!(normal, other);
        assert_verdict(a, normal, Verdict::Equivalent);
    });
}

#[test]
fn patterns_do_not_depend_on_numbering() {
    for_each_seed(|rng| {
        let module = Module::random(rng, true);
        let mutant = mutant(&module, rng);
        let diffs = [(); 2].map(|()| diff(module.write(rng), mutant.write(rng)));
        let [a, b] = diffs
            .each_ref()
            .map(|diff| std::collections::BTreeSet::from_iter(diff.edits.iter().map(|edit| &edit.variant)));
        assert_eq!(a, b, "{:#?}", diffs.each_ref().map(crate::changed_lines));
    });
}

fn sorted_variants(diff: &FileDiff) -> Vec<&str> {
    let mut variants: Vec<&str> = diff.edits.iter().map(|edit| edit.variant.as_str()).collect();
    variants.sort_unstable();
    variants
}

#[test]
fn a_mutation_inside_an_edit_changes_its_variant() {
    for_each_seed(|rng| {
        let old = Module::random(rng, true);
        let mut new = old.clone();
        let insertion = new.insert_code(rng);
        let mut faulty = new.clone();
        faulty.mutate_insertion(&insertion, rng);
        let [genuine, planted] = [&new, &faulty].map(|new| diff(old.write(rng), new.write(rng)));
        assert_ne!(sorted_variants(&genuine), sorted_variants(&planted), "{:#?}", planted.rules);
    });
}

#[test]
fn a_further_mutation_anywhere_changes_the_variants() {
    for_each_seed(|rng| {
        let old = Module::random(rng, true);
        let new = (0..3).fold(old.clone(), |module, _| mutant(&module, rng));
        let faulty = mutant(&new, rng);
        let [genuine, planted] = [&new, &faulty].map(|new| diff(old.write(rng), new.write(rng)));
        assert_ne!(sorted_variants(&genuine), sorted_variants(&planted), "{:#?}", planted.rules);
    });
}

#[test]
fn an_edited_declaration_is_nearly_always_shown_alone_whatever_depends_on_it() {
    let sizes = std::cell::RefCell::new(Vec::new());
    for_each_seed(|rng| {
        let old = Module::random(rng, true);
        let mut new = old.clone();
        if new.edit_a_declaration(rng) {
            sizes.borrow_mut().push(crate::changed_lines(&diff(old.write(rng), new.write(rng))).len());
        }
    });
    // Where the edited declaration had an identical twin, the wrong one of the two may be taken for it.
    let sizes = sizes.into_inner();
    assert!(sizes.iter().filter(|&&size| size != 2).count() <= sizes.len() / 200, "{sizes:?}");
}

#[test]
fn cycles_that_colours_cannot_tell_apart_are_told_apart_by_search() {
    let calls = |callees: [usize; 12]| {
        let function = |(index, callee)| {
            format!(
                "%f{index} = OpFunction %void None %action\n%l{index} = OpLabel\n%c{index} = OpFunctionCall %void %f{callee}\nOpReturn\nOpFunctionEnd\n"
            )
        };
        "%void = OpTypeVoid\n%action = OpTypeFunction %void\n".to_owned()
            + &callees.into_iter().enumerate().map(function).collect::<String>()
    };
    let six_and_two_threes = calls([1, 2, 3, 4, 5, 0, 7, 8, 6, 10, 11, 9]);
    assert_verdict(&six_and_two_threes, calls([1, 2, 0, 4, 5, 3, 7, 8, 9, 10, 11, 6]), Verdict::Equivalent);
    assert_verdict(&six_and_two_threes, calls([1, 2, 3, 4, 5, 0, 7, 8, 9, 10, 11, 6]), Verdict::Changed);
}
