//! What a page says is what has happened, and what a button says is what it does.

use crate::cluster::sql;
use crate::support::mock::ALLOW_LOOPBACK;
use crate::support::mock_forge::{self, Forge};
use crate::support::*;
use crate::visitor::{Form, PASSWORD, Visitor};
use serde_json::{Value, json};

const DECIDE: &str = "/runs/1/decisions";

/// The number that follows these words on a page.
fn number_after(page: &str, words: &str) -> Option<u64> {
    page.split_once(words)?.1.split([' ', ')', '<']).next()?.parse().ok()
}

/// Run 1 has three rules in overlapping files, one of them in several variants.
fn overlapping_rules() -> Service {
    let service = Service::start();
    let file = |number: u32, is_new: bool| {
        let has = |bit: u32| is_new && number >> bit & 1 == 1;
        let text = shader(if has(0) { "OpFMul" } else { "OpFAdd" }, has(1).into(), 1)
            .replace("0.5", &(number % 3).to_string());
        (format!("{}/{number}", number % 2), if has(2) { text.replace("OpReturn", "OpNop\nOpReturn") } else { text })
    };
    let [old, new] = [false, true].map(|is_new| Vec::from_iter((1..16).map(|number| file(number, is_new))));
    let [old, new] = [&old, &new].map(|side| Vec::from_iter(side.iter().map(|(path, text)| (&**path, &**text))));
    service.upload(&old, &new, &[]);
    eventually("it is proved", || service.get("/runs/1")["proving"] == 0);
    service
}

#[test]
fn after_any_history_the_kept_counts_are_the_recounted_ones_and_each_label_is_its_effect() {
    let service = overlapping_rules();
    let (reviewer, patterns) = (Visitor::admin(&service), service.column("/runs/1/patterns", "id"));
    let mut random = fastrand::Rng::with_seed(std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap()));
    let kept =
        || sql(&service, "select counts::text from run_counts union all select g::text from edit_groups g order by 1");
    let mut labels_checked = 0;
    for step in 0..60 {
        let run = service.get("/runs/1");
        let pattern = random.choice(&patterns).unwrap();
        match random.u8(..8) {
            0..3 if run["last_decision"] != 0 => {
                let decision = random.u64(1..=run["last_decision"].as_u64().unwrap());
                service.api(&format!("POST /runs/1/decisions/{decision}/undo"), Value::Null);
            }
            0..4 => {
                let path = random.choice(service.column("/runs/1/changes", "path")).unwrap();
                service.api(
                    "POST /runs/1/decisions",
                    json!({"kind": random.choice(["approve", "reject"]), "paths": [path]}),
                );
            }
            choice => {
                let variant =
                    random.choice(service.column(&format!("/runs/1/patterns/{pattern}/variants"), "id")).unwrap();
                let (address, label) = match choice {
                    4 => ("/runs/1".to_owned(), "Approve the rest ("),
                    5 => (format!("/runs/1/patterns/{pattern}"), "Approve in "),
                    _ => (format!("/runs/1/patterns/{pattern}?variant={variant}"), "Approve this variant in "),
                };
                let page = reviewer.page(&address);
                let Some(promised) = number_after(&page, label) else { continue };
                reviewer.send(&Form::within(&page, DECIDE), &[("kind", "approve")]);
                assert_eq!(
                    service.get("/projects/compiler/decisions")["items"][0]["files"],
                    promised,
                    "step {step}: {label}"
                );
                if let Some(finished) = number_after(&page, " finishes ") {
                    let approved = |run: &Value| run["approved"].as_u64().unwrap();
                    assert_eq!(approved(&service.get("/runs/1")) - approved(&run), finished, "step {step}");
                }
                labels_checked += 1;
            }
        }
        let before = kept();
        sql(&service, "delete from run_counts; delete from edit_groups");
        reviewer.page("/runs/1");
        assert_eq!(kept(), before, "step {step}");
    }
    assert!(labels_checked >= 5, "{labels_checked}");
}

#[test]
fn a_redo_covers_what_its_decision_did_and_leaves_what_was_rejected_since() {
    let service = Service::start();
    service.upload(&[], &[("a", "a"), ("b", "b"), ("c", "c")], &[]);
    service.cli(&["approve", "1", "--path", "a", "--path", "b", "-m", "as meant"]).exits(0);
    service.api("POST /runs/1/decisions/1/undo", Value::Null);
    service.cli(&["reject", "1", "--path", "b"]).exits(0);
    let redone = [(); 2].map(|()| service.api("POST /runs/1/decisions/2/undo", Value::Null));
    assert_eq!((&redone[0]["skipped"], &redone[0]["decision"]["comment"]), (&json!(1), &json!("as meant")));
    assert_eq!(redone[0]["decision"], redone[1]["decision"]);
    assert_eq!(service.column("/runs/1/changes", "state"), ["approved", "rejected", "pending"]);
}

#[test]
fn overruling_says_that_it_leaves_a_newly_invalid_file() {
    let service = Service::start();
    let old = shader("OpFAdd", 0, 1);
    service.upload(&[("a", &old), ("b", "b")], &[("a", &format!("Validation failed\n{old}")), ("b", "c")], &[]);
    service.cli(&["reject", "1", "--all"]).exits(0);
    let reviewer = Visitor::admin(&service);
    let (_, page) = reviewer.send(&reviewer.form("/runs/1", DECIDE), &[("kind", "overrule")]);
    assert!(page.contains("this leaves out 1 newly invalid file"), "{page}");
    reviewer.send(&reviewer.form("/runs/1/changes/1", DECIDE), &[("kind", "overrule")]);
    assert_eq!(service.status("1"), "passed");
}

#[test]
fn a_folder_is_done_only_if_all_its_files_are() {
    let service = Service::start();
    service.upload(&[], &[("x/a", "a"), ("x/b", "b")], &[]);
    let is_done_after = |path| {
        service.cli(&["approve", "1", "--path", path]).exits(0);
        service.page("/runs/1/files?state=approved").contains("✓ done")
    };
    assert_eq!(["x/a", "x/b"].map(is_done_after), [false, true]);
}

#[test]
fn a_connections_test_is_told_either_way() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let (forge, admin) = (Forge::connect(&service, "github"), Visitor::admin(&service));
    let api_url = format!("{}/api/v3", forge.0.url);
    for (token, tone, words) in
        [("wrong", "warning", "failed its test"), (mock_forge::TOKEN, "good", "passed its test")]
    {
        let form = admin.form("/projects/compiler/integrations", "/projects/compiler/forge");
        let (_, page) = admin.send(
            &form,
            &[("kind", "github"), ("repository", "team/compiler"), ("token", token), ("api_url", &api_url)],
        );
        assert!(page.contains(&format!("{tone}\" id=\"notice\"")) && page.contains(words), "{page}");
    }
}

#[test]
fn release_branches_may_have_commas_between_them_but_not_inside() {
    let service = Service::start();
    let admin = Visitor::admin(&service);
    let form = admin.form("/projects/compiler/settings", "/projects/compiler/settings");
    admin.send(&form, &[("release_branches", "sdk-*, rel/*,v{1,2}")]);
    assert_eq!(service.get("/projects/compiler")["release_branches"], json!(["sdk-*", "rel/*", "v{1,2}"]));
    let list = json!({"release_branches": ["sdk-*, rel/*"]});
    assert_eq!(service.call(Some(ADMIN_TOKEN), "PATCH /projects/compiler", list).0, 422);
}

#[test]
fn an_invitation_ends_with_its_last_role() {
    let service = Service::start();
    for removal in ["DELETE /projects/compiler/members/guest", "DELETE /projects/compiler"] {
        let invitation = service.api("PUT /projects/compiler/members/guest", json!({"role": "reviewer"}));
        service.api(removal, Value::Null);
        let link = invitation["invitation_url"].as_str().unwrap();
        assert_eq!(Visitor::new(&service).post(link, &[("password", PASSWORD)]).status(), 410);
    }
}

#[test]
fn a_confirmation_names_its_person() {
    let service = Service::start();
    Visitor::member(&service, "guest", "viewer");
    let admin = Visitor::admin(&service);
    let (_, page) = admin.send(&admin.form("/admin", "/admin/users/guest"), &[("site_admin", "true")]);
    assert!(page.contains("guest will be able to do everything"), "{page}");
}

#[test]
fn a_sole_admin_gets_back_in_with_the_operators_help() {
    let service = Service::start();
    let forgetful = Visitor::admin(&service);
    let said = service.operate(&["reset-account", "root", "--public-url", &service.url]).exits(0).stdout;
    assert!(!forgetful.is_signed_in());
    forgetful.post(said.split_whitespace().last().unwrap(), &[("password", "a new password")]);
    assert_eq!(forgetful.get("/admin").status(), 200);
    assert_eq!(Visitor::new(&service).sign_in("root", "a new password"), 200);
}
