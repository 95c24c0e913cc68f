//! The pages that need no service: `review --web` and the HTML export.

use crate::browser::{Browser, Setup};
use crate::support::update::Update;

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
    browser.reload().press("u").sees(".rule", "OpFMul");
    assert_eq!(update.written(), "");
    browser.press("a").sees("h1", "Location").press("a").sees("main", "Everything is decided");
    assert_eq!(browser.serious_violations(), [""; 0]);
    browser.press("q").sees("h1", "has stopped");
    assert_eq!((site.child.wait().unwrap().code(), update.written().as_str()), (Some(0), "a b both moved"));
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
