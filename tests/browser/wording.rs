//! What a page says is what has happened.

use crate::browser::Setup;
use crate::slips::{reviewer, service, states};
use crate::support::*;

#[test]
fn a_button_does_what_its_label_counts_and_a_divided_pattern_says_so() {
    let service = service();
    let browser = reviewer(&service, "reader", Setup::default());
    let pattern = format!("{}/runs/1/patterns/{}", service.url, service.column("/runs/1/patterns", "id")[0]);
    service.cli(&["reject", "1", "--path", "a", "-m", "not here"]).exits(0);
    browser.go(&pattern).sees("#decide .approve", "Approve in 3 files").sees(".meta strong", "finishes 3 files");
    browser.fill("[name=comment]", "as the commit says").click("#decide .approve").sees(".last-step", "(3 files)");
    browser.go(&pattern).sees("#state", "1 rejected 3 approved").sees("#rejections", "not here");
    browser.sees("#approved-by", "reader approved").sees("#approved-by", "as the commit says");
    browser.follow("Summary").sees(".rows .state", "1 rejected 3 approved");
}

#[test]
fn overruling_says_that_it_leaves_a_newly_invalid_file_which_its_own_page_can_approve() {
    let (service, old) = (Service::start(), shader("OpFAdd", 0, 1));
    service.upload(&[("a", &old), ("b", "b")], &[("a", &format!("Validation failed\n{old}")), ("b", "c")], &[]);
    service.cli(&["reject", "1", "--all"]).exits(0);
    let browser = reviewer(&service, "reader", Setup::default());
    browser
        .go(&format!("{}/runs/1", service.url))
        .click(".overrule")
        .sees("#notice", "leaves out 1 newly invalid file");
    assert_eq!(states(&service), ["rejected", "approved"]);
    browser.click("#invalid a").click(".overrule").sees("#status", "passed");
}

#[test]
fn under_a_filter_a_folder_is_done_only_if_all_its_files_are() {
    let service = Service::start();
    service.upload(&[], &[("x/a", "a"), ("x/b", "b")], &[]);
    let browser = reviewer(&service, "reader", Setup::default());
    for (path, words) in [("x/a", "others left"), ("x/b", "✓ done")] {
        service.cli(&["approve", "1", "--path", path]).exits(0);
        browser.go(&format!("{}/runs/1/files?state=approved", service.url)).sees(".tree", words);
    }
}

#[test]
fn blame_and_history_follow_changes_that_overlap_in_review_a_revert_and_a_rename() {
    let service = Service::start();
    let land = |commit: &str, path: &str, text: &str| {
        let upload = format!("spirv-review upload . --project compiler --branch main --commit {commit} --wait");
        service.shell(folder(&[(path, text)]).path(), &upload);
    };
    let decide = |kind, run, reason| service.cli(&[kind, run, "--all", "-m", reason]).exits(0);
    land("aaaa", "a", &shader("OpFAdd", 0, 1));
    decide("approve", "1", "the first");
    land("bbbb", "a", &shader("OpFAdd", 1, 20));
    land("cccc", "a", &shader("OpFMul", 1, 40));
    decide("approve", "2", "a new location");
    decide("approve", "3", "a product");
    land("dddd", "a", &shader("OpFDiv", 1, 40));
    decide("reject", "4", "no quotient");
    land("eeee", "a", &shader("OpFMul", 1, 40));

    let browser = reviewer(&service, "reader", Setup::default());
    browser.go(&format!("{}/runs/2", service.url)).click("a.path[data-row]").follow("Blame");
    browser.sees("tbody:has(#n5) .credit", "bbbb").sees("tbody:has(#n5) .credit", "a new location");
    assert!(!browser.text("tbody:has(#n5) .credit").contains("a product"));
    browser.sees("tbody:has(#n15) .credit", "eeee").sees("tbody:has(#n1) .credit", "aaaa");
    browser.click(".filters button").sees(".revert", "eeee").sees(".revert + .entry", "no quotient");

    land("ffff", "b", &shader("OpFMul", 1, 40));
    browser.reload().sees(".entry", "renamed from a to b");
}
