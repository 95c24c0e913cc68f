//! Accounts, settings and connections, as an admin meets them.

use crate::browser::{Browser, Setup};
use crate::slips::reviewer;
use crate::support::mock::ALLOW_LOOPBACK;
use crate::support::mock_forge::{self, Forge};
use crate::support::*;
use serde_json::json;

fn admin(service: &Service) -> Browser {
    let browser = Browser::open(Setup::default());
    browser.go(&service.link("admin")).fill("[name=name]", "root").fill("[name=password]", "long enough");
    browser.click("main button").sees("main", "New project");
    browser
}

#[test]
fn a_connections_test_is_told_either_way_and_release_branches_may_have_commas() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let (_forge, browser) = (Forge::connect(&service, "github"), admin(&service));
    browser.go(&format!("{}/projects/compiler/integrations", service.url));
    browser.fill("#forge [name=token]", "wrong").click("#forge button").sees("#notice.warning", "failed its test");
    browser
        .fill("#forge [name=token]", mock_forge::TOKEN)
        .click("#forge button")
        .sees("#notice.good", "passed its test");

    browser.follow("Settings").fill("[name=release_branches]", "sdk-*, rel/*\n").sees("#notice", "settings are saved");
    assert_eq!(service.get("/projects/compiler")["release_branches"], json!(["sdk-*", "rel/*"]));
}

#[test]
fn a_removal_names_its_person_and_ends_their_link_and_a_sole_admin_gets_back_in() {
    let service = Service::start();
    let browser = admin(&service);
    browser.go(&format!("{}/projects/compiler/settings", service.url)).fill("[name=release_branches]", "sdk-*");
    browser.click("[name=public]").fill("#add-member [name=name]", "guest\n");
    let invitation = browser.text("#secret");
    browser
        .click("[aria-label='Remove guest']")
        .sees(".notice", "guest will lose their role")
        .click("[name=confirmed]")
        .sees("#notice", "guest is removed");
    // The other form keeps what was changed in it, and the one that was sent does not.
    let values =
        "[...document.querySelectorAll('[name=release_branches], #add-member [name=name], [name=public]:checked')]";
    assert_eq!(browser.value(&format!("{values}.map(it => it.value)")), json!(["sdk-*", "true", ""]));
    browser.go(&invitation).sees("h1", "Gone");

    let said = service.operate(&["reset-account", "root", "--public-url", &service.url]).exits(0).stdout;
    browser.go(&format!("{}/admin", service.url)).sees("h1", "Sign in");
    browser
        .go(said.split_whitespace().last().unwrap())
        .fill("[name=password]", "a new password\n")
        .sees("main", "New project");
    browser.go(&format!("{}/admin/log", service.url)).sees(".rows", "operator's command");
}

#[test]
fn someone_who_is_invited_and_first_uses_single_sign_on_can_still_accept() {
    let (service, provider) = mock_provider::start_with_providers(command(), &[]);
    service.api("POST /projects", json!({"name": "compiler"}));
    let invitation = service.api("PUT /projects/compiler/members/guest", json!({"role": "reviewer"}));
    provider.state().membership = Some("active");
    provider.state().person = json!({"id": 1, "login": "guest"});
    let browser = Browser::open(Setup::default());
    browser.go(&format!("{}/sign-in", service.url)).click("[href^='/sign-in/github']").sees("main", "No projects yet");
    browser
        .go(invitation["invitation_url"].as_str().unwrap())
        .click("[href^='/sign-in/github']")
        .sees("h1", "compiler");
    assert_eq!(service.column("/users", "name"), ["guest"]);
}

#[test]
fn a_closed_pull_request_leaves_the_inbox_and_a_partly_rejected_one_stays() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let forge = Forge::connect(&service, "github");
    for number in ["1", "2"] {
        service.upload(&[], &[("a", number), ("b", "b")], &["--pull-request", number]);
    }
    service.cli(&["reject", "2", "--path", "a"]).exits(0);
    forge.0.state().closed.push("1".to_owned());
    let browser = reviewer(&service, "reader", Setup::default());
    eventually("the first is gone", || !browser.go(&service.url).text("#inbox").contains("pull request 1"));
    browser.sees("#inbox", "pull request 2").sees("#inbox", "1 file to review").sees("#inbox", "1 rejected");
}

#[test]
fn what_is_changed_while_settings_are_saved_stays_in_its_own_form() {
    let service = Service::start();
    service.api("PUT /projects/compiler/members/guest", json!({"role": "reviewer"}));
    let browser = admin(&service);
    browser.go(&format!("{}/projects/compiler/settings", service.url)).press("").slow_down(400, false);
    browser.value(
        "void (['.stack button', '[name=pass_proved]'].forEach(it => document.querySelector(it).click()),
            document.querySelector('[action$=delete] [name=name]').focus())",
    );
    browser.strike("com").sees("#notice", "settings are saved").press("piler");
    let shown =
        "['[action$=delete] [name=name]', '[name=pass_proved]:checked'].map(it => document.querySelector(it)?.value)";
    assert_eq!(browser.value(shown), json!(["compiler", "true"]));
    browser.click("[aria-label='Remove guest']").follow("Go back without it").sees("#members", "Members");
    assert_eq!(browser.value(shown), json!(["compiler", "true"]));
    browser.fill("[name=baseline_branch]", " ..\n").sees("[role=alert]", "allows no branch to be called");
}
