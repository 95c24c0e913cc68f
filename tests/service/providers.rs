//! Sign-in through OpenID Connect and GitHub.

use crate::support::mock::Mock;
use crate::support::mock_provider::{CLIENT, State, start_with_providers};
use crate::support::*;
use crate::visitor::Visitor;
use serde_json::{Value, json};

pub fn employee() -> Value {
    json!({"sub": "1", "email": "dev@GPU.example", "email_verified": true})
}

fn with(mut person: Value, claim: &str, value: Value) -> Value {
    person[claim] = value;
    person
}

/// The last status of a sign-in in a new browser, and whether that is then signed in.
fn visit(service: &Service, provider: &Mock<State>, path: &str, person: Value) -> (u16, bool) {
    provider.state().person = person;
    let visitor = Visitor::new(service);
    (visitor.get(path).status().as_u16(), visitor.is_signed_in())
}

#[test]
fn openid_connect_admits_verified_addresses_in_the_domain_and_never_opens_an_account_by_its_name() {
    let (service, provider) = start_with_providers(command(), &[]);
    let sign_in = |person| visit(&service, &provider, "/sign-in/oidc", person);
    assert!(Visitor::admin(&service).page("/sign-in").contains("/sign-in/oidc"));
    assert_eq!(sign_in(with(employee(), "email_verified", json!(false))), (403, false));
    assert_eq!(sign_in(with(employee(), "email", json!("dev@not-gpu.example"))), (403, false));
    assert_eq!([sign_in(employee()), sign_in(employee())], [(200, true); 2]);

    provider.state().user_info = with(employee(), "sub", json!("2"));
    assert_eq!(sign_in(json!({"sub": "2", "preferred_username": "root"})), (200, true));
    assert_eq!(service.column("/users", "name"), ["dev", "root", "root-2"]);
    assert_eq!(service.column("/users", "site_admin"), ["false", "true", "false"]);

    assert_eq!(sign_in(with(employee(), "email", json!("dev@elsewhere.example"))), (403, false));
    service.api("PATCH /users/dev", json!({"disabled": true}));
    assert_eq!(sign_in(employee()), (403, false));
}

#[test]
fn an_id_token_that_is_not_for_this_sign_in_is_refused() {
    let (service, provider) = start_with_providers(command(), &[]);
    let sign_in = |person| visit(&service, &provider, "/sign-in/oidc", person);
    for (claim, value) in [
        ("aud", json!("another")),
        ("iss", json!("https://issuer.invalid")),
        ("nonce", json!("old")),
        ("exp", json!(1)),
    ] {
        assert_eq!(sign_in(with(employee(), claim, value)), (502, false), "{claim}");
    }
    provider.state().signs_with_another_key = true;
    assert_eq!(sign_in(employee()), (502, false));
    provider.state().signs_with_another_key = false;

    let by_hand = http().redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let follow = |url: &str| by_hand.get(url).send().unwrap().headers()["location"].to_str().unwrap().to_owned();
    let answer_for_another_browser = follow(&follow(&format!("{}/sign-in/oidc", service.url)));
    assert_eq!(visit(&service, &provider, &answer_for_another_browser, employee()), (422, false));
    assert_eq!(service.column("/users", "name"), [""; 0]);
}

#[test]
fn github_admits_active_members_and_the_invited() {
    let (service, provider) = start_with_providers(command(), &[]);
    let sign_in =
        |path: &str, id: u32, login: &str| visit(&service, &provider, path, json!({"id": id, "login": login}));
    for (membership, outcome) in [(None, (403, false)), (Some("pending"), (403, false)), (Some("active"), (200, true))]
    {
        provider.state().membership = membership;
        assert_eq!(sign_in("/sign-in/github", 1, "member"), outcome);
    }
    assert_eq!(sign_in("/sign-in/github", 1, "renamed"), (200, true));

    provider.state().membership = None;
    let invitation =
        service.api("POST /users", json!({"name": "guest"}))["invitation_url"].as_str().unwrap().to_owned();
    let accept = format!("/sign-in/github?invitation={}", invitation.rsplit('/').next().unwrap());
    assert!(Visitor::new(&service).page(&invitation).contains(&accept));
    assert_eq!([sign_in(&accept, 2, "outsider"), sign_in(&accept, 3, "second")], [(200, true), (410, false)]);
    assert_eq!(sign_in("/sign-in/github", 2, "outsider"), (200, true));
    assert_eq!(service.column("/users", "name"), ["guest", "member"]);
}

#[test]
fn an_account_with_a_password_can_connect_a_provider_but_not_at_another_sites_wish() {
    let (service, provider) = start_with_providers(command(), &[]);
    let (admin, person) = (Visitor::admin(&service), json!({"id": 9, "login": "anything"}));
    assert_eq!(visit(&service, &provider, "/sign-in/github", person.clone()), (403, false));
    let connect = admin.url("/sign-in/github?connect=true");
    assert_eq!(admin.0.get(&connect).header("sec-fetch-site", "cross-site").send().unwrap().status(), 403);
    assert_eq!(admin.get(&connect).url().path(), "/account");
    assert_eq!(visit(&service, &provider, "/sign-in/github?next=/admin", person), (200, true));
}

#[test]
fn the_ways_of_auth0_entra_and_zitadel_are_understood() {
    let (service, provider) = start_with_providers(command(), &[]);
    let sign_in = |person| visit(&service, &provider, "/sign-in/oidc", person);
    assert_eq!(sign_in(with(employee(), "updated_at", json!("2026-03-01T12:00:00.000Z"))), (200, true));

    let with_two_audiences = with(employee(), "aud", json!([CLIENT, "an-api"]));
    assert_eq!(sign_in(with(with_two_audiences.clone(), "azp", json!(CLIENT))), (200, true));
    assert_eq!(sign_in(with(with_two_audiences.clone(), "azp", json!("an-api"))), (502, false));
    assert_eq!(sign_in(with_two_audiences), (502, false));

    let from_entra = json!({"sub": "2", "email": "other@gpu.example", "tid": "another-tenant"});
    provider.state().user_info = from_entra.clone();
    assert_eq!(sign_in(from_entra.clone()), (403, false));
    assert!(Visitor::new(&service).get("/sign-in/oidc").text().unwrap().contains("xms_edov"));
    assert_eq!(sign_in(with(from_entra.clone(), "xms_edov", json!(false))), (403, false));
    assert_eq!(sign_in(with(from_entra.clone(), "xms_edov", json!(true))), (200, true));
    assert_eq!(sign_in(with(from_entra, "tid", json!("a-tenant"))), (200, true));
}

#[test]
fn an_organization_that_hides_its_members_from_the_app_is_named_as_the_cause() {
    let (service, provider) = start_with_providers(command(), &[]);
    provider.state().membership = Some("restricted");
    assert_eq!(visit(&service, &provider, "/sign-in/github", json!({"id": 1, "login": "member"})), (403, false));
    let page = Visitor::new(&service).get("/sign-in/github").text().unwrap();
    assert!(page.contains("would not say whether you are in gpu"), "{page}");
}

#[test]
fn signing_in_between_a_reset_and_its_link_makes_no_second_account() {
    let (service, provider) = start_with_providers(command(), &[]);
    provider.state().membership = Some("active");
    let sign_in = |path: &str| visit(&service, &provider, path, json!({"id": 1, "login": "member"}));
    assert_eq!(sign_in("/sign-in/github"), (200, true));
    let link = service.api("POST /users/member/reset", Value::Null)["invitation_url"].as_str().unwrap().to_owned();
    assert_eq!(sign_in("/sign-in/github"), (403, false));
    assert_eq!(sign_in(&format!("/sign-in/github?invitation={}", link.rsplit('/').next().unwrap())), (200, true));
    assert_eq!(
        (sign_in("/sign-in/github"), service.column("/users", "name")),
        ((200, true), vec!["member".to_owned()])
    );
}

#[test]
fn someone_who_is_invited_and_first_joins_by_the_rule_ends_with_one_account() {
    let (service, provider) = start_with_providers(command(), &[]);
    service.api("POST /projects", json!({"name": "compiler"}));
    let invitation = service.api("PUT /projects/compiler/members/guest", json!({"role": "reviewer"}));
    let secret = invitation["invitation_url"].as_str().unwrap().rsplit('/').next().unwrap();
    provider.state().membership = Some("active");
    for path in ["/sign-in/github".to_owned(), format!("/sign-in/github?invitation={secret}")] {
        assert_eq!(visit(&service, &provider, &path, json!({"id": 1, "login": "guest"})), (200, true));
    }
    assert_eq!(service.column("/users", "name"), ["guest"]);
    let member = &service.get("/projects/compiler/members")["items"][0];
    assert_eq!((&member["role"], &member["invited"]), (&json!("reviewer"), &json!(false)));
}
