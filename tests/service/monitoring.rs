//! Logs, metrics, health checks, and life behind a proxy.

use crate::providers::employee;
use crate::support::mock::ALLOW_LOOPBACK;
use crate::support::mock_provider::start_with_providers;
use crate::support::*;
use crate::support::{mock_forge, mock_provider};
use crate::visitor::{PASSWORD, Visitor};
use serde_json::{Value, json};

#[test]
fn the_log_is_structured_and_no_secret_reaches_it_or_a_later_reply() {
    let (log, mut command) = (tempfile::NamedTempFile::new().unwrap(), command());
    command.env("RUST_LOG", "warn,spirv_review=trace").stderr(log.reopen().unwrap());
    let (mut service, provider) =
        start_with_providers(command, &[&ALLOW_LOOPBACK[..], &["--log-format", "json"]].concat());
    service.cli(&["project", "create", "compiler"]).exits(0);
    let (forge, token) = (mock_forge::Forge::connect(&service, "github"), service.token("compiler", "viewer"));
    let bot = crate::bots::receiver(vec![mock::reply(500, Value::Null)]);
    let webhook =
        service.api("POST /projects/compiler/webhooks", json!({"url": format!("{}/a-private-path", bot.url)}));
    service.upload(&[], &[("a", "a")], &["--commit", "abc"]);
    forge.shows("abc", "pending");
    provider.state().person = employee();
    Visitor::new(&service).page("/sign-in/oidc");
    let admin = Visitor::admin(&service);
    assert_eq!(admin.sign_in(PASSWORD, "typed into the wrong field"), 401);
    let reply = service.http.get(format!("{}/runs/99", service.url)).bearer_auth(&token).send().unwrap();

    let pages = ["settings", "integrations"].map(|page| admin.page(&format!("/projects/compiler/{page}"))).concat();
    let lists = ["forge", "webhooks", "deliveries", "tokens", "log"]
        .map(|list| service.page(&format!("/api/v1/projects/compiler/{list}")));
    let replies =
        [pages, lists.concat(), admin.page("/admin/log"), service.page("/api/v1/users"), service.page("/metrics")]
            .concat();
    let link = service.link("admin");
    service.stop("TERM");
    let log = std::fs::read_to_string(log.path()).unwrap();
    for secret in [
        ADMIN_TOKEN,
        &token,
        PASSWORD,
        "$argon2",
        link.rsplit('/').next().unwrap(),
        mock_forge::TOKEN,
        mock_provider::SECRET,
        mock_provider::ACCESS_TOKEN,
        "a-code",
        webhook["secret"].as_str().unwrap(),
        "a-private-path",
    ] {
        assert!(!log.contains(secret) && !replies.contains(secret), "{secret} has leaked");
    }
    let id = reply.headers()["x-request-id"].to_str().unwrap();
    let mut lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let line = lines.find(|line| line["span"]["request_id"] == id).unwrap();
    assert_eq!(
        [&line["route"], &line["status"], &line["address"]],
        [&json!("/runs/{run}"), &json!(404), &json!("127.0.0.1")]
    );
}

#[test]
fn metrics_count_requests_and_jobs_and_readiness_follows_the_database() {
    let owner = Service::start();
    let (mut service, mut command) = (Service::stopped(), command());
    command.env("DATABASE_URL", crate::cluster::database_url(&owner));
    service.launch(command, &["--metrics-listen", "127.0.0.1:0", "--workers", "0"]);
    let get = |url: &str| service.http.get(url).send().unwrap();
    let metrics = || get(&service.link("Metrics")).text().unwrap();
    let checks = || ["livez", "readyz"].map(|check| get(&format!("{}/{check}", service.url)).status().as_u16());
    let run = service.upload(&[], &[("a", "a")], &[]);
    assert!(
        metrics().contains(
            "spirv_review_requests_total{method=\"POST\",route=\"/api/v1/runs/{run}/finish\",status=\"200\"} 1"
        )
    );
    assert!(
        metrics().contains("spirv_review_queued_jobs{queue=\"runs\"} 0")
            && metrics().contains("spirv_review_database_up 1")
    );
    assert!(owner.page("/metrics").contains("spirv_review_jobs_total{task=\"plan\",outcome=\"ok\"} 1"));
    assert_eq!(checks(), [200, 200]);

    let mut owner = owner;
    owner.stop("TERM");
    assert_eq!(checks(), [200, 503]);
    assert!(metrics().contains("spirv_review_database_up 0"));
    let (status, reply) = service.call(Some(ADMIN_TOKEN), "GET /runs/1", Value::Null);
    assert_eq!((status, &reply["error"]["message"]), (503, &json!("the database is not available")));
    owner.launch(crate::support::command(), &[]);
    eventually("the service recovers by itself", || checks() == [200, 200]);
    assert_eq!(service.status(&run), "pending");
}

#[test]
fn behind_a_trusted_tls_proxy_links_and_cookies_are_for_https() {
    for (proxy, base, cookie) in
        [("127.0.0.1", "https://review.test", "__Host-"), ("192.0.2.9", "http://review.test", "spirv")]
    {
        let service = Service::with_project(&["--trusted-proxy", proxy]);
        service.upload(&[], &[("a", "<script>")], &[]);
        let headers = [("host", "review.test"), ("x-forwarded-proto", "https")];
        let headers =
            headers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).into_iter().collect();
        let http = http().default_headers(headers).redirect(reqwest::redirect::Policy::none()).build().unwrap();
        let get =
            |path: &str| http.get(format!("{}/api/v1{path}", service.url)).bearer_auth(ADMIN_TOKEN).send().unwrap();
        assert_eq!(get("/runs/1").json::<Value>().unwrap()["url"], format!("{base}/runs/1"));

        let reply = http.post(service.link("admin")).form(&[("name", "root"), ("password", PASSWORD)]).send().unwrap();
        let set = reply.headers()["set-cookie"].to_str().unwrap();
        assert!(set.starts_with(cookie) && set.contains("HttpOnly; SameSite=Lax"), "{set}");
        assert_eq!(set.ends_with("; Secure"), base.starts_with("https"));

        let file = get(&format!("/projects/compiler/contents/{}", hash("<script>")));
        let names = ["content-type", "content-disposition", "x-content-type-options"];
        assert_eq!(names.map(|name| &file.headers()[name]), ["application/octet-stream", "attachment", "nosniff"]);
    }
}
