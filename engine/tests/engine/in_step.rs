//! Functions are first walked side by side, which must never cost a diff its smallest size.

use crate::properties::for_each_seed;
use crate::*;
use fastrand::Rng;

/// Loads a variable, computes with it and stores the result. There are few kinds, so a walk meets many false ends of a gap.
fn statement(number: usize, rng: &mut Rng) -> Vec<String> {
    let mut any = |choices: [&'static str; 2]| choices[rng.usize(..2)];
    let (from, to, operation, constant) =
        (any(["x", "y"]), any(["x", "y"]), any(["FAdd", "FMul"]), any(["one", "two"]));
    vec![
        format!("%read{number} = OpLoad %float %{from}"),
        format!("%value{number} = Op{operation} %float %read{number} %{constant}"),
        format!("OpStore %{to} %value{number}"),
    ]
}

fn numbered_anew(statements: &[Vec<String>], rng: &mut Rng) -> String {
    let prefix = rng.alphabetic();
    body(&statements.concat().join(";"))
        .replace("%read", &format!("%{prefix}1"))
        .replace("%value", &format!("%{prefix}2_"))
}

#[test]
fn statements_that_come_and_go_among_their_likes_are_nearly_always_all_that_shows() {
    let excesses = std::cell::RefCell::new(Vec::new());
    for_each_seed(|rng| {
        let old = Vec::from_iter((0..rng.usize(3..120)).map(|number| statement(number, rng)));
        let (mut new, removed, inserted) = (old.clone(), rng.usize(..3), rng.usize(1..4));
        for _ in 0..removed {
            new.remove(rng.usize(..new.len()));
        }
        for number in 0..inserted {
            new.insert(rng.usize(..=new.len()), statement(old.len() + number, rng));
        }
        let (old, new) = (numbered_anew(&old, rng), numbered_anew(&new, rng));
        for (old, new) in [(&old, &new), (&new, &old)] {
            excesses.borrow_mut().push(changed_lines(&diff(old, new)).len().saturating_sub(3 * (removed + inserted)));
        }
    });
    // The matcher is a heuristic.
    let excesses = excesses.into_inner();
    assert!(excesses.iter().filter(|&&excess| excess > 0).count() <= excesses.len() / 100, "{excesses:?}");
}

#[test]
fn the_first_of_two_equal_loads_is_not_taken_for_the_one_that_is_still_used() {
    let rest = "%b = OpLoad %float %x; OpStore %y %b; OpStore %x %b; OpStore %y %one";
    let lines = changed_lines(&diff(body(&format!("%a = OpLoad %float %x; {rest}")), body(rest)));
    assert_eq!(lines, ["-%a = OpLoad %float %x"]);
}

#[test]
fn a_pair_of_globals_that_one_function_agrees_on_is_outvoted_by_the_others() {
    let module = |in_helper: &str, in_main: [&str; 2]| {
        let stores = format!("OpStore %{} %one; OpStore %{} %two;", in_main[0], in_main[1]).repeat(4);
        let helper = format!(
            "%p = OpVariable %cell Private; %q = OpVariable %cell Private; %helper = OpFunction %void None %action; \
             %start = OpLabel; OpStore %{in_helper} %one; OpReturn; OpFunctionEnd"
        );
        shader("", &helper, &format!("%call = OpFunctionCall %void %helper; {stores}"))
    };
    let lines = changed_lines(&diff(module("p", ["p", "q"]), module("p", ["q", "p"])));
    assert_eq!(lines, ["-OpStore %q %one", "+OpStore %p %one"]);
}
