//! What site admins do to accounts, and the bounds on signing in.

use crate::cluster::sql;
use crate::support::*;
use crate::visitor::{PASSWORD, Visitor};
use serde_json::{Value, json};

#[test]
fn a_reset_ends_the_password_and_the_sessions_and_keeps_the_roles() {
    let service = Service::start();
    let guest =
        Visitor::invited(&service, &service.api("PUT /projects/compiler/members/guest", json!({"role": "viewer"})));
    let replaced = service.api("POST /users/guest/reset", Value::Null);
    assert_eq!((guest.is_signed_in(), guest.sign_in("guest", PASSWORD)), (false, 401));

    let invitation = service.api("POST /users/guest/reset", Value::Null);
    assert_eq!(guest.get(replaced["invitation_url"].as_str().unwrap()).status(), 410);
    assert!(Visitor::invited(&service, &invitation).page("/projects/compiler").contains("compiler"));

    let expired = service.api("POST /users", json!({"name": "late"}));
    sql(&service, "update sign_in_links set expires_at = now(); update sessions set expires_at = now()");
    assert_eq!(guest.get(expired["invitation_url"].as_str().unwrap()).status(), 410);
}

#[test]
fn a_disabled_account_is_out_at_once_and_no_admin_can_lock_themselves_out() {
    let service = Service::start();
    let (admin, guest) =
        (Visitor::admin(&service), Visitor::invited(&service, &service.api("POST /users", json!({"name": "guest"}))));
    assert_eq!(admin.post("/admin/users/guest", &[("disabled", "true")]).status(), 200);
    assert_eq!((guest.is_signed_in(), guest.sign_in("guest", PASSWORD)), (false, 403));
    admin.post("/admin/users/guest", &[("disabled", "false")]);
    assert_eq!(guest.sign_in("guest", PASSWORD), 200);

    assert_eq!(admin.post("/admin/users/root", &[("site_admin", "false")]).status(), 403);
    assert_eq!(admin.post("/admin/users/root/reset", &[]).status(), 403);
}

#[test]
fn a_projects_admin_gets_no_link_into_an_account_that_exists() {
    let service = Service::start();
    service.api("POST /users", json!({"name": "chief", "site_admin": true}));
    let token = service.token("compiler", "admin");
    let (status, member) =
        service.call(Some(&token), "PUT /projects/compiler/members/chief", json!({"role": "viewer"}));
    assert_eq!((status, &member["invitation_url"]), (200, &Value::Null));
}

#[test]
fn wrong_passwords_are_limited_for_each_name_and_address() {
    let service = Service::with_project(&["--max-sign-in-attempts", "2", "--trusted-proxy", "127.0.0.1"]);
    let admin = Visitor::admin(&service);
    let attempt = |address, password| {
        let request = admin.0.post(admin.url("/sign-in")).header("x-forwarded-for", address);
        let reply = request.form(&[("name", "root"), ("password", password)]).send().unwrap();
        (reply.status().as_u16(), reply.text().unwrap().contains("the limit is 2 in 15 minutes"))
    };
    assert_eq!(
        ["a", "b", PASSWORD].map(|password| attempt("192.0.2.1", password)),
        [(401, false), (401, false), (429, true)]
    );
    assert_eq!(attempt("192.0.2.2", PASSWORD).0, 200);
    sql(&service, "update password_attempts set created_at = created_at - interval '16 minutes'");
    assert_eq!(attempt("192.0.2.1", PASSWORD).0, 200);
}

#[test]
fn administrative_actions_are_logged_and_the_log_outlives_its_project() {
    let service = Service::start();
    let admin = Visitor::admin(&service);
    service.token("compiler", "uploader");
    admin.post("/projects/compiler/tokens/1/revoke", &[]);
    service.api("PATCH /projects/compiler", json!({"public": true}));
    service.api("PUT /projects/compiler/members/guest", json!({"role": "viewer"}));
    let actions = ["member.invite", "project.update", "token.revoke", "token.create", "project.create"];
    assert_eq!(service.column("/projects/compiler/log", "action"), actions);
    let revoked = &service.get("/projects/compiler/log")["items"][2];
    assert_eq!([&revoked["author"], &revoked["address"]], ["root", "127.0.0.1"]);

    assert_eq!(admin.post("/projects/compiler/delete", &[("name", "another")]).status(), 422);
    assert_eq!(admin.post("/projects/compiler/delete", &[("name", "compiler")]).status(), 200);
    service.cli(&["project", "create", "compiler"]).exits(0);
    assert_eq!(service.column("/projects/compiler/log", "action"), ["project.create"]);
    assert_eq!(service.column("/log", "action")[..3], ["project.create", "project.delete", "member.invite"]);
    assert!(admin.page("/admin/log").contains("token.revoke"));
}
