//! The pages that need no service: `review --web` and the HTML export.

use crate::browser::{Browser, Setup};
use crate::support::update::Update;
use fantoccini::key::Key;

#[test]
fn a_review_in_the_browser_writes_what_is_accepted() {
    let update = Update::new();
    let (mut site, browser) = (update.serve(), Browser::open(Setup::default()));
    browser.go(&site.url).sees(".rule", "OpFMul").press("n").sees("main", "2 of 3");
    assert_eq!(browser.serious_violations(), [""; 0]);
    browser.press("f").sees("h1", "b.spvasm");
    assert_eq!(browser.serious_violations(), [""; 0]);
    browser
        .press("f")
        .sees(".rule", "OpFMul")
        .double_click(".approve", std::time::Duration::ZERO)
        .sees("h1", "Location");
    assert_eq!(update.written(), "a b");
    browser.reload().chord('u').sees(".rule", "OpFMul");
    browser.press("a").sees(".hint", "Alt+").press(" rare quirk, you say");
    assert_eq!(update.written(), "");
    browser.go(&site.url).chord('y').sees("[role=status]", "Redid");
    assert_eq!(update.written(), "a b");
    browser.chord('u').sees("[role=status]", "Undid");
    browser.chord('a').sees("h1", "Location").chord('a').sees("main", "Everything is decided");
    assert_eq!(browser.serious_violations(), [""; 0]);
    browser.chord('q').sees("h1", "has stopped");
    assert_eq!((site.child.wait().unwrap().code(), update.written().as_str()), (Some(0), "a b both moved"));
}

#[test]
fn an_undo_just_after_a_decision_takes_back_that_one() {
    let update = Update::new();
    let (site, browser) = (update.serve(), Browser::open(Setup::default()));
    browser.go(&site.url).chord('a').sees("h1", "Location");
    for delay in [0, 300] {
        browser.slow_down(delay, false).hold(Key::Alt, "au").sees("[role=status]", "Undid").sees("h1", "Location");
        assert_eq!(update.written(), "a b");
    }
    // Another tab decides, so this one's rejection is refused, and its undo must not take back the other's.
    browser.value("void fetch(document.querySelector('[data-key=a]').formAction, { method: 'POST' })");
    crate::support::eventually("the other tab has decided", || update.written() == "a b both moved");
    browser.hold(Key::Alt, "ru").sees("[role=status]", "Nothing was done");
    assert_eq!(update.written(), "a b both moved");
    browser.chord('u').sees("[role=status]", "Undid");
    browser.value("document.querySelector('[data-key=t]').focus()");
    browser.press(&Key::Tab).press(" ").sees(".hint", "Alt+R").sees("#state", "pending");
}

#[test]
fn in_the_export_a_pattern_lists_its_files_and_a_link_unfolds_one() {
    let update = Update::new();
    update.write("new/added.hlsl", "x");
    update.run("spirv-review diff old new --format html >report.html").exits(1);
    let browser = Browser::open(Setup::default());
    browser.go(&format!("file://{}/report.html", update.0.path().display()));
    browser.click(".sheet[open] > details > summary").follow("both.spvasm").sees(".sheet[open]:target", "Location");
}

#[test]
fn the_export_keeps_the_order_that_was_asked_for_and_filters_its_files() {
    let update = Update::new();
    let longer = crate::support::shader("OpFMul", 0, 1).replace("OpReturn", "OpNop\nOpReturn");
    update.write("new/moved.spvasm", &longer);
    update.run("spirv-review diff old new --format html --sort growth >report.html").exits(1);
    let browser = Browser::open(Setup::default());
    browser.go(&format!("file://{}/report.html", update.0.path().display())).sees("#file-0", "moved.spvasm");
    browser.fill("#file-filter", "BOTH");
    let shown = browser.value("[...document.querySelectorAll('[data-path]:not([hidden])')].map(it => it.dataset.path)");
    assert_eq!(shown, serde_json::json!(["both.spvasm"]));
}
