//! What is typed never decides, and is never lost.

use crate::browser::{Browser, Setup};
use crate::slips::{reviewer, service, states};
use crate::support::*;
use fantoccini::key::Key;
use serde_json::{Value, json};

const SENTENCES: [&str; 3] = ["a rare guard, are you sure? ", "undo your array queries ", "Run away: ar u y "];

fn value_of(browser: &Browser, selector: &str) -> Value {
    browser.value(&format!("document.querySelector('{selector}').value"))
}

#[test]
fn sentences_typed_at_random_moments_on_a_slow_link_leave_the_log_as_it_was() {
    let service = service();
    let browser = reviewer(&service, "writer", Setup::default());
    // The reviewer has something to undo, and something to redo.
    browser.go(&format!("{}/runs/1/changes/1", service.url)).chord('a').sees("h1", "b").chord('r').sees("h1", "c");
    browser.chord('u').sees(".tabs", "Redo");
    let log = service.get("/projects/compiler/decisions");
    let pattern = format!("/runs/1/patterns/{}", service.column("/runs/1/patterns", "id")[0]);
    let pages = [
        "/runs/1",
        &pattern,
        "/runs/1/changes/1",
        "/runs/1/changes/3",
        "/runs/1/files",
        "/projects/compiler/decisions",
    ];
    let mut random = fastrand::Rng::with_seed(std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap()));
    for step in 0..48 {
        browser
            .go(&(service.url.clone() + pages[step % pages.len()]))
            .press("")
            .slow_down(random.u32(0..150), random.u8(..4) == 0);
        let kinds = [
            "main button:enabled",
            ".decide button:enabled",
            "main input:not([type=hidden])",
            "main a[href^=\"/\"]:not([download])",
            "td.no a",
        ];
        let (selector, index) = (kinds[random.usize(..kinds.len())], random.u16(..));
        browser.value(&format!(
            "void (all => all[{index} % all.length]?.focus())(document.querySelectorAll('{selector}'))"
        ));
        for _ in 0..3 {
            if random.bool() {
                browser.strike(&Key::Tab);
            }
            match random.u8(..4) {
                0 => browser.strike(&Key::Enter),
                1 => browser.hold(Key::Shift, &Key::Enter),
                2 => browser.strike(&Key::Escape),
                _ => browser.strike(" "),
            };
            browser.strike(SENTENCES[random.usize(..SENTENCES.len())]);
        }
        browser.text("main");
        assert_eq!(service.get("/projects/compiler/decisions"), log, "step {step}");
    }
}

#[test]
fn a_decision_is_undone_at_once_and_redone_and_its_button_takes_alt_and_enter() {
    let service = service();
    let browser = reviewer(&service, "hurried", Setup::default());
    browser.go(&format!("{}/runs/1/changes/1", service.url)).press("a").sees(".hint", "Approve file: press Alt+A");
    browser.slow_down(200, false).hold(Key::Alt, "au").sees(".tabs", "Redo").sees("h1", "a");
    assert_eq!(states(&service), ["pending"; 4]);
    browser.hold(Key::Alt, "yu").sees(".tabs", "Redo");
    assert_eq!(service.column("/projects/compiler/decisions", "id").len(), 4);
    browser.chord('y').sees("#state", "approved").press("j").sees("h1", "b");
    browser.press("c").press("wrong").press(&Key::Tab).press(&Key::Enter).sees(".hint", "Reject file: press Alt+R");
    browser.press(" to me").sees("#state", "pending");
    browser.value("document.querySelector('#decide .reject').focus()");
    browser.hold(Key::Alt, &Key::Enter).sees("h1", "c");
    assert_eq!(states(&service), ["approved", "rejected", "pending", "pending"]);
}

#[test]
fn typing_goes_on_in_its_field_while_a_page_arrives_and_scrolls_nothing() {
    let (service, old) = (Service::start(), "same\n".repeat(200));
    service.upload(&[("long", &old)], &[("long", &old.replace("same", "other"))], &[]);
    let browser = reviewer(&service, "writer", Setup::default());
    browser.go(&format!("{}/runs/1/changes/1", service.url)).press("").slow_down(300, false);
    browser.strike("scit began before").sees(".actions", "Unified").press(" and ended after");
    assert_eq!(value_of(&browser, "[name=comment]"), "it began before and ended after");
    browser.value("scrollTo(0, 1500)");
    browser.press(", far down");
    assert_eq!(browser.value("scrollY"), 1500);
}

#[test]
fn a_page_that_refreshes_itself_waits_for_a_field_in_use() {
    let scratch = folder(&[]);
    let script = format!("cd {}; until [ -e gate ]; do sleep 0.05; done", scratch.path().display());
    let service = Service::with_project(&[&fake_validator(scratch.path(), &script)]);
    // So many files are validated after their diffs are there.
    let sides = folder(&[]);
    for number in 1..=70 {
        let [old, new] = ["OpFAdd", "OpFMul"].map(|opcode| valid_shader(opcode, number));
        write(sides.path(), &[(&format!("old/{number}"), &old), (&format!("new/{number}"), &new)]);
    }
    service.shell(sides.path(), "spirv-review upload new --baseline old --project compiler");
    eventually("the diff is there", || service.get("/runs/1")["pending"] == 70);
    service.cli(&["approve", "1", "--all"]).exits(0);
    let browser = reviewer(&service, "writer", Setup::default());
    browser.go(&format!("{}/runs/1", service.url)).fill("[name=text]", "half a ");
    browser.value("void (window.box = document.activeElement, window.fetch = (real => (...it) => real(...it).finally(() => window.looks = (window.looks ?? 0) + 1))(fetch.bind(window)))");
    write(scratch.path(), &[("gate", "")]);
    eventually("the run has passed", || service.status("1") == "passed");
    let looks = || browser.value("window.looks ?? 0").as_u64().unwrap();
    let before = looks();
    eventually("the page has looked twice more", || looks() > before + 1);
    browser.press("sentence");
    assert_eq!(browser.value("document.activeElement === box && box.value"), "half a sentence");
    browser.press(&Key::Escape).sees("#status", "passed");
    assert_eq!(value_of(&browser, "[name=text]"), "half a sentence");
}

#[test]
fn comments_on_several_lines_are_all_sent_and_one_may_be_repeated() {
    let service = service();
    let browser = reviewer(&service, "writer", Setup::default());
    browser.go(&format!("{}/runs/1/changes/1", service.url)).click_and_type("td.add a", "on the new line");
    browser.sees("tr.selected", "OpFMul").click_and_type("td.del a", "on the old line").sees("tr.selected", "OpFAdd");
    browser.click(".gap a").sees(".diff", "OpCapability").click("[data-key=t]").sees(".unsent", "to be sent with");
    for count in [3, 4] {
        browser
            .fill("[name=text]", "+1")
            .click("#comments ~ .compose button")
            .sees(".subject", &format!("{count} comments"));
    }
    let comments = service.get("/runs/1/comments")["items"].as_array().unwrap().clone();
    let mut posted = Vec::from_iter(comments.iter().map(|it| format!("{} {} {}", it["text"], it["line"], it["raw"])));
    posted.sort();
    let expected = [
        r#""+1" null false"#,
        r#""+1" null false"#,
        r#""on the new line" "n15" false"#,
        r#""on the old line" "o15" false"#,
    ];
    assert_eq!(posted, expected);
    browser.follow("Files").sees(".rows li", "4 comments").follow("Summary").sees(".commented", "4 comments");
}

#[test]
fn a_lines_box_takes_text_at_once_whatever_else_is_loading_or_fails() {
    let service = service();
    let browser = reviewer(&service, "writer", Setup::default());
    let correction = format!("it is nto{}not\nright", char::from(Key::Backspace).to_string().repeat(3));
    browser.go(&format!("{}/runs/1/changes/1", service.url)).press("").slow_down(400, false);
    browser.value("['.gap a', 'td.add a'].forEach(link => document.querySelector(link).click())");
    browser.strike(&correction).sees(".diff", "OpCapability").press(", just so");
    assert_eq!(value_of(&browser, ".unsent textarea"), "it is not\nright, just so");
    browser.slow_down(100, true).click_and_type("td.del a", "fix this").sees("[role=alert]", "cannot be reached");
    browser.slow_down(0, false).click("#comments ~ .compose button").sees(".subject", "2 comments");
    let mut posted = service.column("/runs/1/comments", "text");
    posted.sort();
    assert_eq!(posted, ["fix this", "it is not\nright, just so"]);
}

#[test]
fn a_comment_stays_with_the_file_that_it_was_typed_under() {
    let service = service();
    let browser = reviewer(&service, "writer", Setup::default());
    browser.go(&format!("{}/runs/1/changes/1", service.url)).press("").slow_down(400, false);
    browser.fill("[name=text]", "This file ").hold(Key::Alt, "r").strike("has a wrong store");
    browser.sees(".last-step", "Rejected").sees("h1", "a").press(" too");
    assert_eq!(value_of(&browser, "[name=text]"), "has a wrong store too");
    browser.press(&Key::Escape).press("j").sees("h1", "b").sees("#unsent", "what you wrote on a.");
    assert_eq!(value_of(&browser, "[name=text]"), "");
    browser.click("#unsent a").sees("h1", "a").click("#comments ~ .compose button").sees(".subject", "2 comments");
    assert_eq!(service.column("/runs/1/comments", "path"), ["a", "a"]);
    assert!(!browser.press("j").sees("h1", "b").text("main").contains("not sent"));
}

#[test]
fn a_lines_box_holds_its_file_on_the_screen_even_while_it_is_empty() {
    let service = service();
    let browser = reviewer(&service, "writer", Setup::default());
    browser.go(&format!("{}/runs/1/changes/1", service.url)).press("").slow_down(400, false);
    browser.value("['#decide .approve', 'td.add a'].forEach(it => document.querySelector(it).click())");
    browser.sees("#state", "approved").sees("h1", "a").press("late").click("#comments ~ .compose button");
    browser.sees(".subject", "1 comment");
    assert_eq!(service.column("/runs/1/comments", "path"), ["a"]);
}

#[test]
fn a_step_overtakes_a_load_of_its_own_page_and_is_refused_aloud_during_anothers() {
    let service = service();
    let browser = reviewer(&service, "hurried", Setup::default());
    let click_both = |both: &str| browser.value(&format!("{both}.forEach(it => document.querySelector(it).click())"));
    browser.go(&format!("{}/runs/1/changes/1", service.url)).press("").slow_down(300, false);
    click_both("['td.add a', '#decide .reject']");
    browser.sees("h1", "b");
    click_both("['[data-key=j]', '#decide .approve']");
    browser.sees("h1", "c").sees("[role=alert]", "Nothing was decided");
    assert_eq!(states(&service), ["rejected", "pending", "pending", "pending"]);
    click_both("['[data-key=j]', '[data-key=u]']");
    browser.sees(".tabs", "Redo");
    assert_eq!(states(&service), ["pending"; 4]);
}

#[test]
fn without_scripts_tab_and_enter_after_a_reason_decide_nothing() {
    let service = service();
    let browser = reviewer(&service, "writer", Setup { without_scripts: true, ..Setup::default() });
    browser.go(&format!("{}/runs/1/changes/1", service.url)).fill("[name=comment]", "wrong");
    browser
        .strike(&Key::Tab)
        .strike(&Key::Enter)
        .strike(&Key::Tab)
        .strike(&Key::Tab)
        .strike(&Key::Enter)
        .sees("h1", "b");
    assert_eq!(service.column("/runs/1/decisions", "kind"), ["approve"]);
}

#[test]
fn a_line_of_another_output_is_commented_on_in_its_own_file_and_a_reason_is_remembered() {
    let (service, old, new) = (Service::start(), shader("OpFAdd", 0, 1), shader("OpFMul", 0, 1));
    let paths = ["x.wgsl.expected.hlsl", "x.wgsl.expected.spvasm"];
    service.upload(&[(paths[0], "old\n"), (paths[1], &old)], &[(paths[0], "new\n"), (paths[1], &new)], &[]);
    let browser = reviewer(&service, "writer", Setup::default());
    browser.go(&format!("{}/runs/1/changes/1", service.url)).fill("[name=comment]", "my reason").slow_down(300, false);
    browser.value("document.querySelector('.sheet td.add a').focus()");
    browser.press(&Key::Enter).strike("this looks ").sees("h1", paths[1]).press("wrong").sees("#unsent", paths[0]);
    browser.click(".talk button").sees(".talk .comment", "this looks wrong");
    assert_eq!(service.column("/runs/1/comments", "path"), [paths[1]]);
}

#[test]
fn a_comment_on_a_line_of_a_patterns_example_shows_there() {
    let service = service();
    let browser = reviewer(&service, "writer", Setup::default());
    let pattern = format!("{}/runs/1/patterns/{}", service.url, service.column("/runs/1/patterns", "id")[0]);
    browser.go(&pattern).press("").slow_down(300, false).click_and_type("td.add a", "why a ");
    browser.sees("tr.selected", "OpFMul").press("product?").click(".talk button").sees(".subject", "1 comment");
    browser.go(&pattern).sees(".talk", "why a product?").sees(".example", "1 comment");
}

#[test]
fn on_a_phone_a_confirmation_and_a_clash_have_the_pages_width() {
    let service = service();
    let browser = reviewer(&service, "writer", Setup { is_phone: true, ..Setup::default() });
    let width = || browser.value("document.querySelector('.last-step').clientWidth").as_u64().unwrap();
    browser.go(&format!("{}/runs/1/changes/1", service.url)).click("#decide .approve").sees(".last-step", "Approved");
    assert!(width() > 300);
    service.cli(&["approve", "1", "--all"]).exits(0);
    browser.click("#decide .reject").sees(".clash", "1 file left alone");
    assert!(width() > 300);
}

#[test]
fn a_clash_is_told_on_the_screen_and_a_long_reason_outlasts_it() {
    let (service, old) = (Service::start(), "same\n".repeat(200));
    service.upload(&[("long", &old)], &[("long", &old.replace("same", "other"))], &[]);
    let (browser, reason) = (reviewer(&service, "writer", Setup::default()), "誤".repeat(9_000));
    browser.go(&format!("{}/runs/1/changes/1", service.url));
    browser.value(&format!("void (document.querySelector('[name=comment]').value = '{reason}', scrollTo(0, 1500))"));
    service.cli(&["approve", "1", "--all"]).exits(0);
    browser.chord('r').sees(".clash", "1 file left alone");
    assert_eq!((browser.value("scrollY"), value_of(&browser, "[name=comment]")), (json!(0), json!(reason)));
}

#[test]
fn a_session_that_has_expired_offers_to_sign_in_and_keeps_the_reason() {
    let service = service();
    let browser = reviewer(&service, "writer", Setup::default());
    browser.go(&format!("{}/runs/1/changes/1", service.url)).fill("[name=comment]", "my reason");
    service.api("POST /users/writer/reset", Value::Null);
    browser.chord('a').sees("[role=alert] a[href='/sign-in']", "Sign in");
    assert_eq!(value_of(&browser, "[name=comment]"), "my reason");
}

#[test]
fn compare_uses_whatever_was_given_last() {
    let service = service();
    let browser = reviewer(&service, "writer", Setup::default());
    let drop_file = |opcode| {
        browser.value(&format!(
            "void (dataTransfer => (dataTransfer.items.add(new File([{}], 'dropped')), document.querySelector('[name=new]')
                .dispatchEvent(new DragEvent('drop', {{ dataTransfer, bubbles: true, cancelable: true }}))))(new DataTransfer())",
            json!(shader(opcode, 0, 30))
        ));
    };
    browser.follow("Compare").fill("[name=old]", &shader("OpFAdd", 0, 1)).press("");
    for (opcode, verdict) in [("OpFAdd", "Equivalent"), ("OpFMul", "Changed")] {
        drop_file(opcode);
        browser.click("main .primary").sees("#result", verdict).press("");
    }
    drop_file("OpFAdd");
    browser.fill("[name=new]", &shader("OpFSub", 0, 1)).click("main .primary").sees(".add mark", "OpFSub");
    browser.back().sees(".add mark", "OpFMul");
}
