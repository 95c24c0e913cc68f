//! Forms that are sent twice, from an older tab, or with a mistake.

use crate::support::mock::ALLOW_LOOPBACK;
use crate::support::*;
use crate::visitor::{Form, PASSWORD, Visitor};
use serde_json::json;

const SETTINGS: &str = "/projects/compiler/settings";

fn secret(page: &str) -> &str {
    page.split_once("id=\"secret\">").unwrap().1.split('<').next().unwrap()
}

#[test]
fn a_reload_does_nothing_twice_and_what_destroys_asks_first() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let (admin, guest) = (Visitor::admin(&service), Visitor::member(&service, "guest", "viewer"));
    for (page, list, fields) in [
        ("/projects/compiler/tokens", "/projects/compiler/tokens", &[("name", " ci "), ("role", "uploader")][..]),
        ("/projects/compiler/integrations", "/projects/compiler/webhooks", &[("url", "http://127.0.0.1:9/")]),
    ] {
        let form = admin.form(page, list);
        assert!(!secret(&admin.send(&form, fields).1).is_empty());
        assert!(
            admin.send(&form, fields).1.contains("That was done already") && !admin.page(page).contains("done already")
        );
        assert_eq!(service.column(list, "id").len(), 1);
    }
    assert_eq!(service.column("/projects/compiler/tokens", "name"), ["ci"]);

    let (_, question) = admin.send(&admin.form("/admin", "/admin/users/guest/reset"), &[]);
    assert!(question.contains("guest will be signed out") && guest.is_signed_in());
    let confirmed = Form::within(&question, "/admin/users/guest/reset");
    Visitor::invited(&service, &json!({"invitation_url": secret(&admin.send(&confirmed, &[]).1)}));
    admin.send(&confirmed, &[]);
    assert_eq!(guest.sign_in("guest", PASSWORD), 200);
}

#[test]
fn giving_up_ones_own_role_asks_first() {
    let service = Service::start();
    let (owner, action) = (Visitor::member(&service, "owner", "admin"), "/projects/compiler/members");
    let (_, question) = owner.send(&owner.form(SETTINGS, action), &[("name", "Owner"), ("role", "viewer")]);
    assert!(question.contains("could not make yourself an admin again") && service.column(action, "role") == ["admin"]);
    assert!(owner.send(&Form::within(&question, action), &[("confirmed", "true")]).1.contains("Your role is changed"));
    assert_eq!(service.column(action, "role"), ["viewer"]);
}

#[test]
fn an_older_tab_saves_only_what_was_changed_in_it_and_a_refused_form_comes_back() {
    let service = Service::start();
    service.api("PATCH /projects/compiler", json!({"public": true}));
    let admin = Visitor::admin(&service);
    let older_tab = admin.form(SETTINGS, SETTINGS);
    service.api("PATCH /projects/compiler", json!({"public": false}));
    let as_shown = [
        ("baseline_branch", "main"),
        ("public", "true"),
        ("review_debug_only", "true"),
        ("allow_self_approval", "true"),
    ];
    let (status, page) = admin.send(&older_tab, &[&as_shown[..], &[("release_branches", "sdk-[")]].concat());
    assert!(
        status == 422
            && page.contains("value=\"sdk-[\"")
            && page.contains("unclosed")
            && !page.contains("Unprocessable"),
        "{page}"
    );
    let corrected = [("baseline_branch", "main"), ("release_branches", "sdk-*")];
    assert!(admin.send(&Form::within(&page, SETTINGS), &corrected).1.contains("The settings are saved"));
    let project = service.get("/projects/compiler");
    assert_eq!((&project["public"], &project["release_branches"]), (&json!(false), &json!(["sdk-*"])));
}

#[test]
fn compare_refuses_an_empty_side_shows_all_of_a_long_diff_and_names_what_it_cannot_read() {
    let service = Service::start();
    let (admin, old) = (Visitor::admin(&service), shader("OpFAdd", 0, 1));
    let compare = |new: &str| {
        let part = |name, text| format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{text}\r\n");
        let request = admin.0.post(admin.url("/compare")).header("content-type", "multipart/form-data; boundary=b");
        request.body(part("old", &*old) + &part("new", new) + "--b--\r\n").send().unwrap().text().unwrap()
    };
    assert!(compare(" ").contains("The new side is empty") && compare("").contains("OpFAdd"));
    let many: String = (100..3100).map(|id| format!("%{id} = OpUndef %5\n")).collect();
    assert_eq!(compare(&old.replace("OpReturn", &(many + "OpReturn"))).matches(">OpUndef</span>").count(), 3000);
    assert!(compare(&old.replace("OpTypeFloat 32", "OpTypeFloat abc")).contains("line 8: abc is not a number"));
    assert!(compare(&old.replace("colour\"", "colour")).contains("line 4: a string is never closed"));
    assert!(compare(&old.replace("main\"", "main")).contains("new file, line"));
}

#[test]
fn a_link_never_opens_more_than_its_maker_could_grant_and_can_be_made_again() {
    let service = Service::start();
    service.cli(&["project", "create", "other"]).exits(0);
    let (owner, stranger) = (Visitor::member(&service, "owner", "admin"), Visitor::new(&service));
    let invite = |name| {
        let form = owner.form(SETTINGS, "/projects/compiler/members");
        secret(&owner.send(&form, &[("name", name), ("role", "viewer")]).1).to_owned()
    };
    let links = ["promoted", "shared", "forgetful"].map(invite);
    service.api("PATCH /users/promoted", json!({"site_admin": true}));
    let other_admin = service.token("other", "admin");
    let added = service.call(Some(&other_admin), "PUT /projects/other/members/shared", json!({"role": "admin"})).1;
    assert_eq!(added["has_link"], false);
    for (link, name) in links.iter().zip(["promoted", "shared"]) {
        assert!(stranger.post(link, &[("password", PASSWORD)]).text().unwrap().contains("could not grant"));
        assert_eq!(owner.post(&format!("/projects/compiler/members/{name}/invitation"), &[]).status(), 403);
    }
    assert_eq!(owner.page(SETTINGS).matches("with no link that works").count(), 2);

    let page = owner.post("/projects/compiler/members/forgetful/invitation", &[]).text().unwrap();
    assert_eq!((stranger.get(&links[2]).status().as_u16(), stranger.get(secret(&page)).status().as_u16()), (410, 200));
    service.api("PATCH /users/forgetful", json!({"disabled": true}));
    assert!(owner.page(SETTINGS).contains(">disabled<"));
}

#[test]
fn a_personal_token_uploads_as_its_owner_and_cis_does_not() {
    let service = Service::start();
    service.api("PATCH /projects/compiler", json!({"allow_self_approval": false}));
    let (owner, outputs) = (Visitor::member(&service, "owner", "admin"), folder(&[("a", "a")]));
    for (run, is_personal, status) in [(1, "true", 403), (2, "false", 200)] {
        let fields = [("name", "laptop"), ("role", "uploader"), ("personal", is_personal)];
        let (_, page) = owner.send(&owner.form("/projects/compiler/tokens", "/projects/compiler/tokens"), &fields);
        Output::of(
            service.client(secret(&page)).args(["upload", "--project", "compiler", "--wait"]).arg(outputs.path()),
        )
        .exits(3);
        let form = owner.form(&format!("/runs/{run}"), &format!("/runs/{run}/decisions"));
        assert_eq!(owner.send(&form, &[("kind", "approve")]).0, status);
    }
}

#[test]
fn a_reset_ends_a_lockout_and_signing_in_leads_to_the_readers_line_and_never_to_itself() {
    let service = Service::with_project(&["--max-sign-in-attempts", "1"]);
    let guest = Visitor::member(&service, "guest", "viewer");
    assert_eq!([guest.sign_in("guest", "wrong"), guest.sign_in("guest", PASSWORD)], [401, 429]);
    Visitor::invited(&service, &service.api("POST /users/guest/reset", serde_json::Value::Null));
    let by_hand = http().redirect(reqwest::redirect::Policy::none()).build().unwrap();
    for (next, place) in [
        ("/welcome/used", "/"),
        ("/sign-in?next=%2F", "/"),
        ("/runs/1/changes/1?line=n7", "/runs/1/changes/1?line=n7#n7"),
    ] {
        let reply = by_hand
            .post(guest.url("/sign-in"))
            .form(&[("name", "guest"), ("password", PASSWORD), ("next", next)])
            .send();
        assert_eq!(reply.unwrap().headers()["location"], place);
    }
}
