//! Drives Chromium through the pages. It needs `chromedriver` on PATH, and `npm ci` run in this folder.

mod administering;
mod browser;
mod every_page;
mod finding;
mod local;
mod prose;
mod slips;
#[path = "../support/mod.rs"]
mod support;
mod wording;

use browser::{Browser, Setup};
use fantoccini::key::Key;
use support::*;

fn demo_service() -> Service {
    let service = Service::start_with(&["--demo"]);
    eventually("the demo is proved", || service.get("/runs/1")["proving"] == 0);
    service
}

#[test]
fn from_the_first_start_to_an_approved_run() {
    let (service, browser) = (Service::start_with(&[]), Browser::open(Setup::default()));
    browser.go(&service.link("admin"));
    browser
        .fill("[name=name]", "maintainer")
        .fill("[name=password]", "correct horse")
        .click("main button")
        .sees("main", "No projects yet");
    browser.fill("[name=name]", "compiler").click("main button").sees("main", "spirv-review upload outputs/");
    browser.follow("Create an uploader token").fill("#add-token [name=name]", "ci").click("#add-token button");
    let mut ci = service.client(&browser.text("#secret"));
    let run = Output::of(ci.arg("upload").arg(demo("outputs")).arg("--baseline").arg(demo("baseline")).args([
        "--project",
        "compiler",
        "--format",
        "json",
    ]))
    .json();

    eventually("the run is proved", || service.get("/runs/1")["summary"]["evidence"]["behaviour"]["differs"] == 3);
    eventually("nothing is left to prove", || service.get("/runs/1")["proving"] == 0);
    browser.click("header form button").sees("h1", "Sign in").go(run["url"].as_str().unwrap());
    browser.fill("[name=name]", "maintainer").fill("[name=password]", "correct horse").click("main button");
    browser.follow("fragment/blur_vec4.spvasm").sees(".interface", "%picture: Binding 1 → 2").sees(".add mark", "2");
    browser.click(".gap a").sees(".diff", "OpCapability Shader");
    browser
        .click("[data-key=t]")
        .sees(".actions", "Semantic diff")
        .click("[data-key=t]")
        .sees(".actions", "Raw text diff");
    browser
        .fill("#decide [name=comment]", "needs a layout change")
        .click("#decide .reject")
        .sees("#status", "rejected");
    browser
        .follow("Summary")
        .sees(".log", "maintainer rejected fragment/blur_vec4.spvasm")
        .sees(".log", "needs a layout change");
    browser.click("#whole-run .approve").sees(".progress", "24 of 25").sees("#invalid", "1 file is newly invalid");
    browser.click("#invalid a").sees(".complaint", "Validation failed").click("#decide .approve");
    browser.sees(".progress", "25 of 25").sees("#status", "rejected");
    browser.sees("#rejections", "needs a layout change").click(".overrule").sees("#status", "passed");
    service.cli(&["status", "1"]).exits(0);
}

#[test]
fn a_run_is_reviewed_by_keyboard_alone() {
    let (service, browser) = (demo_service(), Browser::open(Setup::default()));
    browser.go(&service.link("demo")).press("?").sees("#keys", "Undo your last decision").press(&Key::Escape);
    browser.press("g").sees("h1", "tonemap_vec3").sees("#validation", "Validation failed").sees(".source", "SATURATE");
    browser.chord('a').sees("h1", "sum_vec3").sees(".behaviour", "two invocations race");
    browser.press("c").press("max, and not min").chord('r').sees("h1", "blur_vec4").chord('a');
    browser.sees("h1", "sprite_vec3").sees(".code output", "15").press("g").sees("#headline", "3 behave differently");
    browser
        .chord('a')
        .sees(".progress", "20 of 25")
        .press("j")
        .press("j")
        .press("k")
        .press(&Key::Enter)
        .sees("h1", "UMin");
    browser
        .sees("#exceptions", "leaves it out")
        .press("n")
        .sees("#example", "Example 2 of")
        .press("s")
        .sees(".actions", "Unified");
    browser.press("j").sees("h1", "FClamp").press("k").sees("h1", "UMin");
    browser.chord('r').sees(".progress", "25 of 25").chord('u').sees(".progress", "20 of 25").sees("h1", "UMin");
    browser.chord('a').sees("#notice", "leaves out 1 file").sees(".progress", "24 of 25").sees("h1", "sprite_vec3");
    browser.sees(".actions", "Unified").chord('r').sees(".progress", "25 of 25");
    browser.sees(".log", "max, and not min");
    assert_eq!(
        service.column("/runs/1/changes?state=rejected", "path"),
        ["compute/sum_vec3.spvasm", "vertex/sprite_vec3.spvasm"]
    );
}

#[test]
fn a_run_is_reviewed_with_javascript_off() {
    let (service, browser) = (demo_service(), Browser::open(Setup { without_scripts: true, ..Setup::default() }));
    browser.go(&service.link("demo")).sees("html:not(.scripted) main", "Start the review");
    browser
        .follow("Files")
        .follow("compute/")
        .fill("[name=opcode]", "OpISub")
        .click(".filters button")
        .sees(".tree", "12 of 12 left");
    browser.follow("compute/scale_vec2.spvasm").sees(".steps", "6 of 12").click(".code.add").click("td.add a");
    browser.fill(".talk textarea", "Why two casts?").click(".talk button").sees(".talk .comment", "Why two casts?");
    browser.follow("Use the result of").sees(".rule pre", "uses of $b now use %5").sees(".code.own", "OpAccessChain");
    browser
        .follow("Next →")
        .sees(".holes", "vec2<f32>")
        .click("#variants + ul .approve:enabled")
        .sees(".last-step", "Approved variant");
    browser.click("[data-key=u]").sees(".progress", "0 of 25").follow("← Previous").sees("h1", "UMin");
    browser.click("#decide .approve").sees(".progress", "14 of 25");
    while browser.text("#status") != "passed" {
        let before = service.get("/runs/1")["last_decision"].clone();
        browser.go(&format!("{}/runs/1/next", service.url)).click("#decide .approve").sees(".last-step", "Approved");
        assert_ne!(service.get("/runs/1")["last_decision"], before);
    }
    browser
        .sees("#status", "passed")
        .go(&format!("{}/runs/1/changes/1", service.url))
        .sees(".hunk:not([open])", "approved");
}

#[test]
fn an_id_leads_to_its_definition_and_two_files_can_be_compared() {
    let (service, browser) = (demo_service(), Browser::open(Setup::default()));
    browser.go(&service.link("demo")).follow("compute/sum_vec3.spvasm");
    let first_type = ".code.del .i:nth-of-type(4)";
    browser
        .point_at(first_type)
        .sees(".definition", "%_ptr_Uniform_v3float = OpTypePointer Uniform %v3float")
        .sees(".add .lit", "%_ptr_Uniform_v3float");
    browser.click(first_type).sees("tr.selected", "OpTypePointer Uniform %v3float");

    let dropped = folder(&[("new.spvasm", &shader("OpFMul", 0, 30))]);
    browser
        .follow("Compare")
        .fill("[name=old]", &shader("OpFAdd", 0, 1))
        .fill("[name=new_file]", dropped.path().join("new.spvasm").to_str().unwrap());
    browser.click("main .primary").sees("#result", "Changed").sees(".add mark", "OpFMul");
    browser
        .click("[name=split]")
        .click("main .primary")
        .sees(".diff.split .add mark", "OpFMul")
        .sees("main", "to new.spvasm");
    assert_eq!(service.column("/projects/demo/runs", "id"), ["1"]);
}
