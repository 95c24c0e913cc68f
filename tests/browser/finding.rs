//! Links and lists that lead where they say.

use crate::browser::Setup;
use crate::slips::{reviewer, service};
use crate::support::*;

#[test]
fn a_search_result_leads_to_its_line() {
    let service = service();
    let browser = reviewer(&service, "seeker", Setup::default());
    browser.go(&format!("{}/runs/1", service.url)).fill("[name=words]", "OpFMul\n").sees("h1", "4 outputs");
    browser.click(".rows a.path").sees("h1", "a").sees("tr.selected", "OpFMul");
}

#[test]
fn next_follows_the_lists_order_and_columns_keep_the_part() {
    let service = Service::start();
    let longer = |count| shader("OpFAdd", 0, 1).replace("OpReturn", &("OpNop\n".repeat(count) + "OpReturn"));
    let old = longer(0);
    service.upload(
        &[("a", &old), ("b", &old), ("c", &old)],
        &[("a", &longer(2)), ("b", &longer(1)), ("c", &longer(5_000))],
        &[],
    );
    let browser = reviewer(&service, "seeker", Setup::default());
    browser.go(&format!("{}/runs/1/files?sort=growth", service.url)).click("[data-row]").sees(".steps", "1 of 3");
    browser
        .follow("Next part")
        .sees(".parts", "Part 2")
        .press("s")
        .sees(".actions", "Unified")
        .sees(".parts", "Part 2");
    browser.press("j").sees("h1", "a").sees(".steps", "2 of 3").chord('a').sees("h1", "b").chord('a').sees("h1", "c");
}

#[test]
fn a_run_is_dismissed_from_the_inbox_and_restored() {
    let service = service();
    let browser = reviewer(&service, "seeker", Setup::default());
    browser.go(&service.url).sees("#inbox", "4 files to review").click("#inbox button").sees("#inbox", "Nothing waits");
    browser.follow("What you have dismissed").sees("#inbox", "4 files to review").click("#inbox button");
    browser.sees("#inbox", "Nothing that you").follow("What waits").sees("#inbox", "4 files to review");
}
