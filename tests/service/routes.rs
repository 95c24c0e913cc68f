//! Walks every route as every kind of caller. A route that has no rule here fails the test.

use crate::support::*;
use crate::visitor::PASSWORD;
use reqwest::blocking::Client;
use serde_json::json;
use std::collections::BTreeSet;

const ROLES: [&str; 4] = ["viewer", "uploader", "reviewer", "admin"];

/// Who may use each route, and a body that it understands. What would end the walk comes last.
const RULES: &str = r#"
anyone      GET /livez
anyone      GET /readyz
anyone      GET /healthz
anyone      GET /static/{version}/{name}
anyone      GET /reference
anyone      GET /api/v1/openapi.json
anyone      GET /api/v1/limits
anyone      GET /api/v1/projects
anyone      POST /api/v1/job-tokens {"id_token":""}
anyone      GET /sign-in
anyone      POST /sign-in name=viewer&password=PASSWORD
anyone      GET /sign-in/{provider}
anyone      GET /sign-in/{provider}/callback
anyone      GET /welcome/{secret}
anyone      POST /welcome/{secret} password=x
signed-in   GET /
signed-in   GET /compare
signed-in   POST /compare
person      GET /account
person      POST /account current_password=PASSWORD&password=x
site-admin  GET /metrics
site-admin  GET /admin
site-admin  POST /admin name=n
site-admin  GET /admin/log
site-admin  POST /admin/users/{user} disabled=false
site-admin  POST /admin/users/{user}/reset
site-admin  POST /projects name=n
site-admin  POST /api/v1/projects {"name":"n"}
site-admin  GET /api/v1/log
site-admin  GET /api/v1/users
site-admin  POST /api/v1/users {"name":"n"}
site-admin  PATCH /api/v1/users/{user} {}
site-admin  POST /api/v1/users/{user}/reset
viewer      GET /projects/{project}
viewer      GET /projects/{project}/decisions
viewer      GET /projects/{project}/history
viewer      GET /projects/{project}/blame
viewer      GET /projects/{project}/size
viewer      GET /runs/{run}
viewer      GET /runs/{run}/search
viewer      GET /runs/{run}/output
viewer      GET /runs/{run}/next
viewer      GET /runs/{run}/files
viewer      GET /runs/{run}/changes/{change}
viewer      GET /runs/{run}/patterns/{pattern}
viewer      GET /api/v1/projects/{project}
viewer      GET /api/v1/projects/{project}/baseline
viewer      GET /api/v1/projects/{project}/history
viewer      GET /api/v1/projects/{project}/contents/{hash}
viewer      GET /api/v1/projects/{project}/runs
viewer      GET /api/v1/projects/{project}/decisions
viewer      GET /api/v1/projects/{project}/decisions/{decision}/items
viewer      GET /api/v1/runs/{run}
viewer      GET /api/v1/runs/{run}/summary.md
viewer      GET /api/v1/runs/{run}/approved.tar
viewer      GET /api/v1/runs/{run}/approved.patch
viewer      GET /api/v1/runs/{run}/changes
viewer      GET /api/v1/runs/{run}/changes/{change}
viewer      GET /api/v1/runs/{run}/changes/{change}/diff
viewer      GET /api/v1/runs/{run}/changes/{change}/hints
viewer      GET /api/v1/runs/{run}/patterns
viewer      GET /api/v1/runs/{run}/patterns/{pattern}/variants
viewer      GET /api/v1/runs/{run}/patterns/{pattern}/evidence
viewer      GET /api/v1/runs/{run}/search
viewer      GET /api/v1/runs/{run}/decisions
viewer      GET /api/v1/runs/{run}/comments
uploader    POST /api/v1/projects/{project}/runs
uploader    POST /api/v1/projects/{project}/contents
uploader    PUT /api/v1/projects/{project}/contents/{hash}
uploader    POST /api/v1/projects/{project}/judged-ancestor {"ancestors":[]}
uploader    POST /api/v1/runs/{run}/finish
uploader    GET /api/v1/projects/{project}/checkup
reviewer    POST /runs/{run}/dismissal dismissed=true&next=/
reviewer    POST /runs/{run}/resend
reviewer    POST /runs/{run}/comments/{comment} next=/
reviewer    PATCH /api/v1/runs/{run}/comments/{comment} {"resolved":true}
reviewer    POST /api/v1/runs/{run}/resend
reviewer    POST /runs/{run}/decisions kind=approve&all=true&seen=0&here=/&next=/
reviewer    POST /runs/{run}/decisions/{decision}/undo next=/
reviewer    POST /runs/{run}/comments text=t&next=/
reviewer    POST /api/v1/runs/{run}/decisions {"kind":"approve","all":true}
reviewer    POST /api/v1/runs/{run}/decisions/{decision}/undo
reviewer    POST /api/v1/runs/{run}/comments {"text":"t"}
admin       GET /projects/{project}/settings
admin       POST /projects/{project}/settings baseline_branch=main
admin       POST /projects/{project}/members name=n&role=viewer
admin       POST /projects/{project}/members/{user}/remove
admin       POST /projects/{project}/members/{user}/invitation
admin       POST /api/v1/projects/{project}/members/{user}/invitation
member      GET /projects/{project}/tokens
member      POST /projects/{project}/tokens name=n&role=viewer&personal=true
member      POST /projects/{project}/tokens/{token}/revoke
admin       GET /projects/{project}/integrations
admin       POST /projects/{project}/forge kind=github&repository=&token=&api_url=
admin       POST /projects/{project}/forge/remove
admin       POST /projects/{project}/forge/resend
admin       POST /projects/{project}/trusted-repository issuer=&repository_id=
admin       POST /projects/{project}/trusted-repository/remove
admin       POST /projects/{project}/deliveries/{delivery}/resend
admin       POST /projects/{project}/webhooks url=
admin       POST /projects/{project}/webhooks/{webhook}/remove
admin       POST /projects/{project}/delete name=n
admin       PATCH /api/v1/projects/{project} {}
admin       GET /api/v1/projects/{project}/log
admin       GET /api/v1/projects/{project}/members
admin       PUT /api/v1/projects/{project}/members/{user} {"role":"viewer"}
admin       DELETE /api/v1/projects/{project}/members/{user}
admin       GET /api/v1/projects/{project}/tokens
admin       POST /api/v1/projects/{project}/tokens {"name":"n","role":"viewer"}
admin       DELETE /api/v1/projects/{project}/tokens/{token}
admin       GET /api/v1/projects/{project}/forge
admin       PUT /api/v1/projects/{project}/forge {"kind":"github","repository":"","token":""}
admin       DELETE /api/v1/projects/{project}/forge
admin       GET /api/v1/projects/{project}/forge/undelivered
admin       POST /api/v1/projects/{project}/forge/resend
admin       GET /api/v1/projects/{project}/trusted-repository
admin       PUT /api/v1/projects/{project}/trusted-repository {"issuer":"","repository_id":""}
admin       DELETE /api/v1/projects/{project}/trusted-repository
admin       POST /api/v1/projects/{project}/deliveries/{delivery}/resend
admin       GET /api/v1/projects/{project}/webhooks
admin       POST /api/v1/projects/{project}/webhooks {"url":""}
admin       DELETE /api/v1/projects/{project}/webhooks/{webhook}
admin       GET /api/v1/projects/{project}/deliveries
admin       DELETE /api/v1/projects/{project}
anyone      POST /sign-out
"#;

#[derive(Debug)]
struct Caller {
    /// A role in the project, `nobody`, `stranger` or `site-admin`.
    standing: &'static str,
    credential: (&'static str, String),
}

impl Caller {
    /// The status that refuses this caller, if one must.
    fn refusal(&self, rule: &str) -> Option<u16> {
        let rank = |name| ROLES.iter().position(|role| *role == name);
        match (rule, self.standing) {
            ("anyone", _) => None,
            (_, "nobody") => Some(401),
            ("person", _) if self.credential.0 != "cookie" => Some(403),
            ("signed-in" | "person", _) | (_, "site-admin") => None,
            ("site-admin", _) => Some(403),
            (_, "stranger") => Some(404),
            ("member", role) => (self.credential.0 != "cookie" && role != "admin").then_some(403),
            (needed, role) => (rank(role).unwrap() < rank(needed).unwrap()).then_some(403),
        }
    }
}

fn callers(service: &Service, http: &Client) -> Vec<Caller> {
    let standings = [("stranger", ("other", "admin"))].into_iter().chain(ROLES.map(|role| (role, ("compiler", role))));
    let accept = |invitation: serde_json::Value| {
        let reply = http.post(invitation["invitation_url"].as_str().unwrap()).form(&[("password", PASSWORD)]).send();
        ("cookie", reply.unwrap().headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned())
    };
    let mut callers = vec![Caller { standing: "nobody", credential: ("x-none", String::new()) }];
    for (standing, (project, role)) in standings {
        let invitation = service.api(&format!("PUT /projects/{project}/members/{standing}"), json!({"role": role}));
        let token = ("authorization", format!("Bearer {}", service.token(project, role)));
        callers.extend([token, accept(invitation)].map(|credential| Caller { standing, credential }));
    }
    let credential = accept(service.api("POST /users", json!({"name": "root", "site_admin": true})));
    callers.push(Caller { standing: "site-admin", credential });
    callers
}

fn address(service: &Service, route: &str) -> String {
    let fill = |part| match part {
        "{project}" => "compiler",
        "{token}" => "99",
        "history" => "history?path=a",
        _ if part.starts_with('{') => "1",
        _ => part,
    };
    service.url.clone() + &Vec::from_iter(route.split('/').map(fill)).join("/")
}

/// The paths come from the OpenAPI document and the source, and their methods from the running service.
fn routes(service: &Service) -> BTreeSet<String> {
    let mut paths = Vec::from_iter(service.get("/openapi.json")["paths"].as_object().unwrap().keys().cloned());
    for (_, source) in contents(&std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("service")) {
        let source = String::from_utf8(source).unwrap();
        assert!(![".route_service(", ".nest_service(", ".fallback("].iter().any(|call| source.contains(call)));
        paths.extend(source.split(".route(").skip(1).map(|rest| rest.split('"').nth(1).unwrap().to_owned()));
    }
    let with_methods = |path: &String| {
        let reply = service.http.request(reqwest::Method::OPTIONS, address(service, path)).send().unwrap();
        let methods = reply.headers()["allow"].to_str().unwrap().split(',').filter(|method| *method != "HEAD");
        Vec::from_iter(methods.map(|method| format!("{method} {path}")))
    };
    paths.iter().flat_map(with_methods).collect()
}

#[test]
fn every_route_lets_in_exactly_whom_its_rule_names() {
    let service = Service::start();
    service.upload(&[], &[("a", "a")], &[]);
    service.cli(&["project", "create", "other"]).exits(0);
    let http = http().redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let (callers, mut without_rule) = (callers(&service, &http), routes(&service));
    for line in RULES.trim().lines() {
        let words = Vec::from_iter(line.split_whitespace());
        let (rule, method, route, body) = (words[0], words[1], words[2], words.get(3).unwrap_or(&""));
        assert!(without_rule.remove(&format!("{method} {route}")), "there is no {method} {route}");
        let kind = match route {
            "/compare" => "multipart/form-data; boundary=b",
            _ if route.starts_with("/api/") => "application/json",
            _ => "application/x-www-form-urlencoded",
        };
        for caller in &callers {
            let request = http.request(method.parse().unwrap(), address(&service, route)).header("content-type", kind);
            let request = request.header(caller.credential.0, &caller.credential.1);
            let reply = request.body(body.replace("PASSWORD", PASSWORD)).send().unwrap();
            assert!(reply.headers()["content-security-policy"].to_str().unwrap().contains("default-src 'none'"));
            let asks_to_sign_in =
                reply.headers().get("location").is_some_and(|to| to.as_bytes().starts_with(b"/sign-in?"));
            let status = if asks_to_sign_in { 401 } else { reply.status().as_u16() };
            let is_token_gone = route == "/sign-out" && caller.credential.0 == "authorization";
            match caller.refusal(rule) {
                Some(refusal) => assert_eq!(status, refusal, "{line} as {caller:?}"),
                None => {
                    assert!(is_token_gone || !matches!(status, 401 | 403 | 500..), "{status} for {line} as {caller:?}")
                }
            }
        }
    }
    assert_eq!(without_rule, BTreeSet::new());
}
