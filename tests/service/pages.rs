use crate::support::*;
use crate::visitor::Visitor;
use serde_json::json;

#[test]
fn the_setup_link_works_once_and_there_is_no_other_way_in() {
    let mut service = Service::start();
    let stranger = Visitor::new(&service);
    assert_eq!(stranger.get("/projects/compiler").url().path(), "/sign-in");
    assert_eq!(stranger.post("/sign-in", &[("name", "admin"), ("password", "admin")]).status(), 401);
    assert_eq!(stranger.post(&service.link("admin"), &[("name", "root"), ("password", "short")]).status(), 422);
    assert!(Visitor::admin(&service).page("/").contains("compiler"));
    assert_eq!(stranger.post(&service.link("admin"), &[("name", "second"), ("password", "long enough")]).status(), 410);

    let signed_in =
        stranger.post("/sign-in", &[("name", "Root"), ("password", "long enough"), ("next", "//elsewhere.invalid/")]);
    assert_eq!(signed_in.url().as_str(), format!("{}/", service.url));
    stranger.post("/sign-out", &[]);
    assert_eq!(stranger.get("/").url().path(), "/sign-in");
    service.restart("TERM", &[]);
    assert_eq!(service.greeting, "");
}

#[test]
fn an_invited_member_has_their_role_and_can_change_their_password() {
    let service = Service::start();
    let run = service.upload(&[], &[("a", "a")], &[]);
    let invitation =
        service.api("PUT /projects/compiler/members/guest", json!({"role": "viewer"}))["invitation_url"].clone();
    let (guest, elsewhere) = (Visitor::new(&service), Visitor::new(&service));
    assert_eq!(
        guest.post(invitation.as_str().unwrap(), &[("password", "first secret")]).url().path(),
        "/projects/compiler"
    );
    let approve = || {
        guest
            .post(
                &format!("/runs/{run}/decisions"),
                &[("kind", "approve"), ("all", "true"), ("seen", "0"), ("here", "/"), ("next", "/")],
            )
            .status()
    };
    assert_eq!((approve().as_u16(), guest.get("/projects/compiler/settings").status().as_u16()), (403, 403));
    assert!(
        service.api("PUT /projects/compiler/members/guest", json!({"role": "reviewer"}))["invitation_url"].is_null()
    );
    assert_eq!(approve(), 200);
    assert_eq!(service.column(&format!("/runs/{run}/changes"), "decided_by"), ["guest"]);

    elsewhere.post("/sign-in", &[("name", "guest"), ("password", "first secret")]);
    assert_eq!(guest.post("/account", &[("current_password", "wrong"), ("password", "second secret")]).status(), 403);
    guest.post("/account", &[("current_password", "first secret"), ("password", "second secret")]);
    assert_eq!([&guest, &elsewhere].map(|visitor| visitor.get("/").url().path().to_owned()), ["/", "/sign-in"]);
}

#[test]
fn a_form_from_another_site_is_refused() {
    let service = Service::start();
    let (admin, run) = (Visitor::admin(&service), service.upload(&[], &[("a", "a")], &[]));
    for (header, value) in
        [("origin", "https://elsewhere.invalid"), ("sec-fetch-site", "cross-site"), ("sec-fetch-site", "same-site")]
    {
        let request = admin.0.post(admin.url(&format!("/runs/{run}/decisions"))).header(header, value);
        assert_eq!(
            request
                .form(&[("kind", "approve"), ("all", "true"), ("seen", "0"), ("here", "/"), ("next", "/")])
                .send()
                .unwrap()
                .status(),
            403
        );
    }
    assert_eq!(service.status(&run), "pending");
}

#[test]
fn names_strings_paths_and_comments_stay_text() {
    const HOSTILE: &str = "<img src=x onerror='alert(1)'>";
    let service = Service::start();
    let (admin, path) = (Visitor::admin(&service), format!("{HOSTILE}/\"{HOSTILE}"));
    let new = format!("{HOSTILE}\n{}", shader("OpFAdd", 0, 1).replace("main", HOSTILE));
    let run = service.upload(
        &[(&path, &shader("OpFAdd", 0, 1))],
        &[(&path, &new)],
        &["--branch", HOSTILE, "--commit", HOSTILE],
    );
    service.cli(&["approve", &run, "--all", "--comment", HOSTILE]).exits(0);
    service.api(&format!("POST /runs/{run}/comments"), json!({"text": HOSTILE, "change_id": 1, "line": "n1"}));
    service.api("POST /projects/compiler/tokens", json!({"name": HOSTILE, "role": "viewer"}));
    let patterns = service.column("/runs/1/patterns", "id").into_iter().map(|id| format!("/runs/1/patterns/{id}"));
    let pages = [
        "/projects/compiler",
        "/projects/compiler/decisions",
        "/projects/compiler/settings",
        "/projects/compiler/tokens",
        "/runs/1?done=1",
        "/runs/1/files",
        "/runs/1/changes/1",
        "/runs/1/changes/1?raw=true&split=true",
    ];
    for page in pages.map(str::to_owned).into_iter().chain(patterns).chain([format!("/runs/1/files?path={HOSTILE}")]) {
        let html = admin.page(&page);
        assert!(html.contains("&#60;img") && !html.contains("<img src=x"), "{page}");
    }
}

#[test]
fn a_very_large_diff_loads_in_parts_that_leave_nothing_out() {
    let service = Service::start();
    let (admin, old) = (Visitor::admin(&service), shader("OpFAdd", 0, 1));
    let loads: String = (100..3100).map(|id| format!("%{id} = OpUndef %5\n")).collect();
    service.upload(&[("a", &old)], &[("a", &old.replace("OpReturn", &(loads + "OpReturn")))], &[]);
    let (mut shown, mut part) = (0, 0);
    loop {
        let html = admin.page(&format!("/runs/1/changes/1?part={part}"));
        assert!(html.len() < 500_000);
        (shown, part) = (shown + html.matches(">OpUndef</span>").count(), part + 1);
        if !html.contains("Next part") {
            break;
        }
    }
    assert!(shown == 3000 && part > 1);
    assert!(admin.page("/runs/1/changes/1?line=n3000").contains("id=\"n3000\""));
}

#[test]
fn a_decision_made_elsewhere_is_a_hint() {
    let service = Service::start();
    let upload = |number| service.upload(&[], &[("a", "a")], &["--pull-request", number]);
    service.cli(&["reject", &upload("1"), "--all", "-m", "wrong sign"]).exits(0);
    assert!(
        Visitor::admin(&service)
            .page(&format!("/runs/{}/changes/2", upload("2")))
            .contains("“wrong sign”. That decision does not carry over")
    );
}

#[test]
fn the_demo_link_signs_in_to_a_waiting_run_at_every_start() {
    let mut service = Service::start_with(&["--demo"]);
    for run in ["1", "2"] {
        let page = Visitor::new(&service).page(&service.link("demo"));
        assert!(page.contains(&format!("Run {run}")) && page.contains("Start the review") && page.contains("UMax"));
        service.cli(&["approve", run, "--all"]).exits(0);
        service.restart("TERM", &["--demo"]);
    }
}
