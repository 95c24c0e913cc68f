use crate::support::*;
use serde_json::{Value, json};

const ROLES: [&str; 4] = ["viewer", "uploader", "reviewer", "admin"];

/// The least role that each route of a project needs, and a body that it understands.
fn rule(route: &str) -> (&'static str, Value) {
    match route {
        "GET /projects/{project}/members" | "GET /projects/{project}/tokens" => ("admin", Value::Null),
        "DELETE /projects/{project}/members/{user}" | "DELETE /projects/{project}/tokens/{token}" => {
            ("admin", Value::Null)
        }
        "PUT /projects/{project}/forge" => ("admin", json!({"kind": "github", "repository": "", "token": ""})),
        "POST /projects/{project}/webhooks" => ("admin", json!({"url": ""})),
        _ if ["/forge", "/webhooks", "/deliveries"].iter().any(|part| route.contains(part)) => ("admin", Value::Null),
        "PATCH /projects/{project}" => ("admin", json!({})),
        "PUT /projects/{project}/members/{user}" | "POST /projects/{project}/tokens" => {
            ("admin", json!({"name": "n", "role": "viewer"}))
        }
        "POST /runs/{run}/decisions" => ("reviewer", json!({"kind": "approve", "all": true})),
        "POST /runs/{run}/decisions/{decision}/undo" => ("reviewer", Value::Null),
        "POST /runs/{run}/comments" => ("reviewer", json!({"text": "t"})),
        "POST /projects/{project}/runs" | "POST /runs/{run}/finish" => ("uploader", Value::Null),
        "POST /projects/{project}/contents" | "PUT /projects/{project}/contents/{hash}" => ("uploader", Value::Null),
        _ if route.starts_with("GET ") => ("viewer", Value::Null),
        _ => panic!("{route} has no rule"),
    }
}

#[test]
fn every_route_of_a_project_needs_its_role() {
    let service = Service::start();
    service.upload(&[], &[("a", "a")], &[]);
    service.cli(&["project", "create", "other"]).exits(0);
    let (tokens, stranger) = (ROLES.map(|role| service.token("compiler", role)), service.token("other", "admin"));
    let document = service.get("/openapi.json");
    let paths = document["paths"].as_object().unwrap().iter().filter(|(path, _)| path.contains('{'));
    for (path, method) in
        paths.flat_map(|(path, item)| item.as_object().unwrap().keys().map(move |method| (path, method)))
    {
        let route = format!("{} {}", method.to_uppercase(), path.trim_start_matches("/api/v1"));
        let (needed, body) = rule(&route);
        let request =
            route.replace("{project}", "compiler").replace("{token}", "99").replace("history", "history?path=a");
        let request: Vec<&str> =
            request.split('/').map(|part| if part.starts_with('{') { "1" } else { part }).collect();
        let status = |token| service.call(token, &request.join("/"), body.clone()).0;
        assert_eq!([status(None), status(Some("wrong")), status(Some(&stranger))], [401, 401, 404], "{route}");
        for (rank, token) in tokens.iter().enumerate() {
            assert_eq!(status(Some(token)) == 403, !ROLES[..=rank].contains(&needed), "{route} as {}", ROLES[rank]);
        }
    }
    assert_eq!(service.call(Some(&tokens[3]), "POST /projects", json!({"name": "mine"})).0, 403);
    assert_eq!(service.call(Some(&stranger), "GET /projects", Value::Null).1["items"].as_array().unwrap().len(), 1);
}

#[test]
fn a_public_project_is_read_by_anyone_and_decided_by_nobody_anonymous() {
    let service = Service::start();
    let run = service.upload(&[], &[("a", "a")], &[]);
    service.api("PATCH /projects/compiler", json!({"public": true}));
    assert_eq!(service.call(None, &format!("GET /runs/{run}/changes"), Value::Null).0, 200);
    assert_eq!(
        service.call(None, &format!("POST /runs/{run}/decisions"), json!({"kind": "approve", "all": true})).0,
        401
    );
    let page = service.http.get(format!("{}/runs/{run}", service.url)).send().unwrap().text().unwrap();
    assert!(page.contains("Sign in as a reviewer") && !page.contains("value=\"approve\""));
}

#[test]
fn another_projects_content_is_neither_readable_nor_known_to_exist() {
    let service = Service::start();
    let run = service.upload(&[], &[("a", "private")], &[]);
    let hash = &service.column(&format!("/runs/{run}/changes"), "new_hash")[0];
    service.cli(&["project", "create", "other"]).exits(0);
    let token = service.token("other", "admin");
    assert_eq!(service.call(Some(&token), &format!("GET /projects/other/contents/{hash}"), Value::Null).0, 404);
    assert_eq!(
        service.call(Some(&token), "POST /projects/other/runs", json!({"outputs": {"a": hash}})).1["missing"],
        json!([hash])
    );
}

#[test]
fn a_token_is_shown_once_stored_hashed_and_can_be_revoked() {
    let mut service = Service::start();
    let created = service
        .cli(&["token", "create", "nightly", "--project", "compiler", "--role", "viewer", "--format", "json"])
        .exits(0)
        .json();
    let secret = created["token"].as_str().unwrap();
    assert!(!service.get("/projects/compiler/tokens").to_string().contains(secret));
    assert_eq!(service.call(Some(secret), "GET /projects/compiler", Value::Null).0, 200);
    service.api(&format!("DELETE /projects/compiler/tokens/{}", created["id"]), Value::Null);
    assert_eq!(service.call(Some(secret), "GET /projects/compiler", Value::Null).0, 401);

    service.stop("TERM");
    let tables = contents(&service.data.path().join("postgres/data/base"));
    let is_stored = |text: &str| tables.iter().any(|(_, bytes)| String::from_utf8_lossy(bytes).contains(text));
    assert!(is_stored("nightly") && !is_stored(secret));
}
