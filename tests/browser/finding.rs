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
    browser.press("f").sees("[data-row]", "c");
}

#[test]
fn next_stays_among_the_files_with_a_rare_pattern_and_an_example_comes_into_view() {
    let service = Service::start();
    let opcodes = [("a", "OpFSub"), ("b", "OpFMul"), ("c", "OpFDiv"), ("d", "OpFMul")];
    let (old, new) = (shader("OpFAdd", 0, 1), opcodes.map(|(path, opcode)| (path, shader(opcode, 0, 1))));
    service.upload(&opcodes.map(|(path, _)| (path, &*old)), &new.each_ref().map(|(path, text)| (*path, &**text)), &[]);
    let browser = reviewer(&service, "seeker", Setup::default());
    browser.go(&format!("{}/runs/1", service.url)).click("[href$='odd=true']").sees(".steps", "1 of 2");
    browser.press("j").sees("h1", "c").chord('a').sees("h1", "a").press("g").follow("Replace FAdd with FMul");
    browser.sees("#example", "1 of 2").value("document.body.style.paddingTop = '2000px'");
    browser.press("n").sees("#example", "2 of 2");
    assert_eq!(browser.value("document.querySelector('td.add').getBoundingClientRect().bottom < innerHeight"), true);
}

#[test]
fn a_rejection_that_was_overruled_is_not_listed_with_a_later_one() {
    let service = service();
    for decision in ["reject 1 --path a -m first", "approve 1 --path a --overrule", "reject 1 --all -m second"] {
        service.cli(&Vec::from_iter(decision.split(' '))).exits(0);
    }
    let browser = reviewer(&service, "seeker", Setup::default());
    let listed = browser.go(&format!("{}/runs/1", service.url)).text("#rejections");
    assert!(listed.contains("second") && !listed.contains("first"), "{listed}");
}

#[test]
fn a_run_is_dismissed_from_the_inbox_and_restored() {
    let service = service();
    let browser = reviewer(&service, "seeker", Setup::default());
    browser.go(&service.url).sees("#inbox", "4 files to review").click("#inbox button").sees("#inbox", "Nothing waits");
    browser.follow("What you have dismissed").sees("#inbox", "4 files to review").click("#inbox button");
    browser.sees("#inbox", "Nothing that you").follow("What waits").sees("#inbox", "4 files to review");
}

#[test]
fn approving_the_rest_of_a_file_is_no_clash_with_its_rejection() {
    let service = Service::start();
    service.upload(&[("a", &shader("OpFAdd", 0, 1))], &[("a", &shader("OpFMul", 1, 1))], &[]);
    service.cli(&["reject", "1", "--pattern", &service.column("/runs/1/patterns", "id")[0]]).exits(0);
    let browser = reviewer(&service, "seeker", Setup::default());
    browser.go(&format!("{}/runs/1/changes/1", service.url)).sees("[data-key=a]", "Approve the rest").chord('a');
    assert!(!browser.sees(".last-step", "Approved").text(".last-step").contains("left alone"));
    assert_eq!(service.column("/runs/1/changes", "state"), ["rejected"]);
}
