//! Hurried reviewers, who double-click, type too soon, reload and go back.

use crate::browser::{Browser, Setup};
use crate::support::*;
use fantoccini::key::Key;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::time::Duration;

const PAUSE: Duration = Duration::from_millis(250);
const FILES: [&str; 4] = ["a", "b", "c", "d"];

/// Its one run has the same edit in each file.
pub fn service() -> Service {
    let (service, old, new) = (Service::start(), shader("OpFAdd", 0, 1), shader("OpFMul", 0, 1));
    service.upload(&FILES.map(|path| (path, &*old)), &FILES.map(|path| (path, &*new)), &[]);
    service
}

pub fn reviewer(service: &Service, name: &str, setup: Setup) -> Browser {
    let member = service.api(&format!("PUT /projects/compiler/members/{name}"), json!({"role": "reviewer"}));
    let browser = Browser::open(setup);
    browser
        .go(member["invitation_url"].as_str().unwrap())
        .fill("[name=password]", "long enough")
        .click("main .primary");
    browser.sees("h1", "compiler");
    browser
}

pub fn states(service: &Service) -> Vec<String> {
    service.column("/runs/1/changes", "state")
}

/// Double-clicks Approve, Undo and Approve the rest, and returns whether each was one decision.
fn each_double_click_counts_once(without_scripts: bool) -> bool {
    let service = service();
    let browser = reviewer(&service, "hurried", Setup { without_scripts, ..Setup::default() });
    let states_after = |path: &str, button: &str| {
        browser.go(&format!("{}/runs/1{path}", service.url)).double_click(button, PAUSE).text(".just-decided");
        states(&service)
    };
    if states_after("/changes/1", "#decide .approve") != ["approved", "pending", "pending", "pending"] {
        return false;
    }
    browser.click("#decide .reject").sees("h1", "c").click("#decide .approve").sees("h1", "d");
    states_after("", "[data-key=u]") == ["approved", "rejected", "pending", "pending"]
        && states_after("", "#whole-run .approve") == ["approved", "rejected", "approved", "approved"]
}

#[test]
fn a_double_click_is_one_decision_with_scripts_and_without() {
    for without_scripts in [false, true] {
        // A busy machine can stretch the pause until the clicks are two.
        assert!((0..4).any(|_| each_double_click_counts_once(without_scripts)), "without scripts: {without_scripts}");
    }
}

#[test]
fn letters_go_where_they_were_meant_to_and_stay_there() {
    let service = service();
    let browser = reviewer(&service, "hurried", Setup::default());
    let typed = |name: &str| browser.value(&format!("document.querySelector('[name={name}]').value"));
    browser.go(&format!("{}/runs/1/changes/1", service.url)).press("?a").press(&Key::Escape);
    browser.click_and_type("td.add a", "a rare case");
    assert_eq!(typed("line_text"), "a rare case");
    browser
        .press(&Key::Escape)
        .press("c")
        .press("my reason")
        .press(&Key::Escape)
        .press("s")
        .sees(".actions", "Unified");
    browser.click(".gap a").reload().press("l").press(&Key::Enter).sees("tr.selected", "OpFAdd").press("by keyboard");
    assert_eq!((typed("comment"), states(&service)[0].as_str()), (json!("my reason"), "pending"));
    browser.click("#decide .reject").sees("h1", "b");
    assert_eq!(
        (typed("comment"), service.column("/runs/1/decisions", "comment")),
        (json!(""), vec!["my reason".to_owned()])
    );
    assert_eq!(service.column("/runs/1/comments", "text"), ["a rare case", "by keyboard"]);
    browser.go(&format!("{}/runs/1/changes/1?line=n15", service.url));
    assert_eq!(typed("line_text"), "");
}

/// What a page showed when one of its buttons was pressed.
struct Press {
    button: &'static str,
    offered: BTreeSet<String>,
}

fn standing_rejections(service: &Service) -> BTreeSet<&'static str> {
    FILES.into_iter().zip(states(service)).filter(|(_, state)| state == "rejected").map(|(path, _)| path).collect()
}

#[test]
fn two_reviewers_who_act_at_random_approve_only_what_was_offered_and_lose_nothing() {
    let service = service();
    let browsers = ["first", "second"].map(|name| reviewer(&service, name, Setup::default()));
    let pattern = format!("/patterns/{}", service.column("/runs/1/patterns", "id")[0]);
    let places = ["", &pattern, "/changes/1", "/changes/2", "/changes/3", "/changes/4"];
    let mut state: u64 = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % limit
    };
    // The files' states after each decision, by its ID, and each reason with where it was typed.
    let (mut moments, mut reasons) = (vec![states(&service)], Vec::new());
    for step in 0..90 {
        let browser = &browsers[below(2)];
        let has = |selector: &str| browser.value(&format!("document.querySelector('{selector}') !== null")) == true;
        let (rejected_before, mut press) = (standing_rejections(&service), None);
        match below(12) {
            _ if !has(".decide") => drop(browser.go(&format!("{}/runs/1", service.url))),
            0 | 1 => drop(browser.go(&format!("{}/runs/1{}", service.url, places[below(places.len())]))),
            2 => drop(browser.reload()),
            // Going back within a page reloads it, a moment later.
            3 => drop(browser.back().reload()),
            4 => {
                browser.fill("[name=comment]", &format!("<{step}>"));
                reasons.push((browser, browser.value("location.href"), format!("<{step}>")));
            }
            _ => {
                let button =
                    [".decide .approve", ".decide .approve", ".decide .reject", ".overrule", "[data-key=u]"][below(5)];
                if has(button) {
                    let field = |name: &str| {
                        browser.value(&format!("document.querySelector('.decide [name={name}]')?.value ?? null"))
                    };
                    let number = |value: Value| value.as_str().map(|text| text.parse::<usize>().unwrap());
                    let (shown, own, only_pending) =
                        (&moments[number(field("seen")).unwrap()], number(field("change")), field("only_pending"));
                    let is_offered = |&(index, _): &(usize, &str)| match button {
                        _ if own.is_some_and(|change| change != index + 1) => false,
                        ".overrule" => shown[index] == "rejected",
                        _ => shown[index] == "pending" || shown[index] == "approved" && only_pending != "true",
                    };
                    let offered =
                        FILES.into_iter().enumerate().filter(is_offered).map(|(_, path)| path.to_owned()).collect();
                    press = Some(Press { button, offered });
                    if below(2) == 0 {
                        browser.click(button)
                    } else {
                        browser.click_twice(button, PAUSE)
                    };
                }
            }
        }
        browser.text("main");
        let decisions = service.get("/projects/compiler/decisions")["items"].as_array().unwrap().clone();
        assert!(
            decisions.len() < moments.len() + usize::from(press.is_some()),
            "step {step} made more decisions than it meant to"
        );
        if decisions.len() == moments.len() {
            moments.push(states(&service));
            let items = service.column(&format!("/projects/compiler/decisions/{}/items", decisions.len()), "path");
            let is_within_offer = items.iter().all(|path| press.as_ref().unwrap().offered.contains(path));
            assert!(decisions[0]["kind"] != "approve" || is_within_offer, "step {step} approved {items:?}");
        }
        let may_end_one = press.is_some_and(|press| [".overrule", "[data-key=u]"].contains(&press.button));
        assert!(
            may_end_one || rejected_before.is_subset(&standing_rejections(&service)),
            "step {step} ended a rejection"
        );
    }
    assert!(moments.len() > 10 && !reasons.is_empty(), "too little happened");
    let stored = service.column("/projects/compiler/decisions", "comment").concat();
    for (browser, page, reason) in reasons.into_iter().filter(|(.., reason)| !stored.contains(reason)) {
        let kept = browser.go(page.as_str().unwrap()).value("document.querySelector('[name=comment]').value");
        assert!(kept.as_str().unwrap().contains(&reason), "{reason} is lost from {page}");
    }
}
