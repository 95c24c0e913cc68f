//! What a release has promised: its stored data, its routes and its JSON.

use crate::cluster::sql;
use crate::support::*;
use crate::visitor::{PASSWORD, Visitor};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

fn formats() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/service/formats")
}

/// Later releases may add fields, and nothing else.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().for_each(|(name, value)| assert_holds(&now[name], value, &format!("{place}.{name}")))
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, &format!("{place}[]")))
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

const PUBLIC_URL: [&str; 2] = ["--public-url", "http://review.test"];
const BASELINE: Files = &[("gone", "removed"), ("same", "text")];

fn upload_sample(service: &Service, first_id: u32, origin: &[&str]) -> String {
    let (old, changed, renumbered) =
        (shader("OpFAdd", 0, 1), shader("OpFMul", 1, first_id), shader("OpFAdd", 0, first_id));
    let baseline = [BASELINE, &[("changed", &old), ("renumbered", &old)]].concat();
    service.upload(
        &baseline,
        &[("changed", &changed), ("new", "added"), ("renumbered", &renumbered), ("same", "text")],
        origin,
    )
}

#[test]
fn the_database_of_each_format_opens_and_reads_back_whole() {
    let backups = Vec::from_iter(contents(&formats()).into_iter().filter(|(name, _)| name.ends_with(".backup")));
    let migrations = contents(&Path::new(env!("CARGO_MANIFEST_DIR")).join("migrations"));
    assert_eq!(backups.len(), migrations.len(), "run the ignored test that records today's format");
    for (name, _) in backups {
        let (mut service, backup) = (Service::stopped(), formats().join(&name));
        service.operate(&["restore", backup.to_str().unwrap()]).exits(0);
        service.operate(&["verify"]).exits(0);
        service.launch(command(), &PUBLIC_URL);
        let recorded: Value = serde_json::from_slice(&std::fs::read(backup.with_extension("json")).unwrap()).unwrap();
        for (path, reply) in recorded["replies"].as_object().unwrap() {
            assert_holds(&service.get(path), reply, &format!("{name} {path}"));
        }
        assert_eq!(service.call(recorded["token"].as_str(), "GET /runs/1", Value::Null).0, 200);
        let reviewer = Visitor::new(&service);
        assert_eq!(reviewer.sign_in("reviewer", PASSWORD), 200);
        assert!(reviewer.page("/runs/1/changes/1").contains("OpFMul"));
        let pattern = service.get("/runs/1/patterns")["items"][0].clone();
        let page = reviewer.page(&format!("/runs/1/patterns/{}", pattern["id"].as_str().unwrap()));
        assert_eq!(page.contains("This pattern has no rule"), name == "1.backup");
        let decision = |kind| json!({"kind": kind, "pattern": pattern["id"]});
        sql(&service, "delete from forges; delete from webhooks");
        assert_eq!(service.api("POST /runs/1/decisions", decision("reject"))["run"]["status"], "rejected");
        assert_eq!(service.api("POST /runs/1/decisions", decision("approve"))["run"]["status"], "passed");
        // Only a decision on whole files carries over to another revision of the engine.
        service.cli(&["approve", "1", "--all", "--overrule"]).exits(0);
        assert_eq!(service.status(&upload_sample(&service, 90, &["--pull-request", "7"])), "passed");
    }
}

#[test]
#[ignore = "run it once for each new migration, with the oldest Postgres at hand, and commit the two files"]
fn record_todays_format() {
    let service = Service::with_project(&[&PUBLIC_URL[..], &mock::ALLOW_LOOPBACK].concat());
    let (_forge, bot) =
        (crate::support::mock_forge::Forge::connect(&service, "github"), crate::bots::receiver(Vec::new()));
    service.api("POST /projects/compiler/webhooks", json!({"url": bot.url}));
    let member = service.api("PUT /projects/compiler/members/reviewer", json!({"role": "reviewer"}));
    let link = member["invitation_url"].as_str().unwrap().replace(PUBLIC_URL[1], "");
    Visitor::invited(&service, &json!({"invitation_url": link}));
    let token = service.token("compiler", "viewer");
    upload_sample(&service, 20, &["--pull-request", "7", "--commit", "c1"]);
    service.cli(&["reject", "1", "--path", "changed", "-m", "why?"]).exits(0);
    service.api("POST /runs/1/decisions/1/undo", Value::Null);
    service.cli(&["approve", "1", "--all", "-m", "as intended"]).exits(0);
    service.api("POST /runs/1/comments", json!({"text": "a remark", "change_id": 1, "line": "n15"}));
    upload_sample(&service, 40, &["--branch", "main", "--commit", "c2"]);
    eventually("all calls are made", || sql(&service, "select id from jobs").is_empty());

    let of_project = [
        "",
        "/members",
        "/tokens",
        "/forge",
        "/webhooks",
        "/deliveries",
        "/log",
        "/runs",
        "/decisions",
        "/decisions/3/items",
        "/baseline",
        "/history?path=changed",
    ];
    let of_run = [
        "/changes",
        "/patterns",
        "/comments",
        "/changes/1/diff",
        "/changes/2/diff",
        "/changes/3/diff",
        "/changes/4/diff",
    ];
    let paths = of_project
        .iter()
        .map(|path| format!("/projects/compiler{path}"))
        .chain(of_run.map(|path| format!("/runs/1{path}")));
    let replies = Value::from_iter(
        paths.chain(["/users".into(), "/runs/2/changes".into()]).map(|path| (path.clone(), service.get(&path))),
    );
    let file = formats().join(&sql(&service, "select max(version) from _sqlx_migrations")[0]);
    assert!(!file.with_extension("backup").exists(), "a recorded format never changes");
    std::fs::write(file.with_extension("json"), json!({"token": token, "replies": replies}).to_string() + "\n")
        .unwrap();
    service.operate(&["backup", file.with_extension("backup").to_str().unwrap()]).exits(0);
}

#[test]
fn a_database_from_a_newer_release_is_refused_and_left_as_it_is() {
    let (mut service, files) = (Service::start(), folder(&[]));
    sql(&service, "insert into _sqlx_migrations values (9999, 'from the future', now(), true, '', 0)");
    service.stop("TERM");
    let backup = files.path().join("backup").display().to_string();
    service.operate(&["serve", "--listen", "127.0.0.1:0"]).exits(2).says("written by a newer release");
    service.operate(&["backup", &backup]).exits(0);
    Service::stopped().operate(&["restore", &backup]).exits(2).says("written by a newer release");
}

#[test]
fn the_openapi_document_is_as_promised() {
    let document = Service::start().get("/openapi.json");
    // A line for each route and schema keeps the snapshot short and its diffs readable.
    let entries =
        [&document["paths"], &document["components"]["schemas"]].into_iter().flat_map(|part| part.as_object().unwrap());
    insta::assert_snapshot!("openapi", String::from_iter(entries.map(|(name, value)| format!("{name} {value}\n"))));
}

#[test]
fn the_json_report_is_as_promised() {
    let (old, changed, renumbered) = (shader("OpFAdd", 0, 1), shader("OpFMul", 1, 20), shader("OpFAdd", 0, 20));
    let files = folder(&[
        ("old/changed", &old),
        ("new/changed", &changed),
        ("old/renumbered", &old),
        ("new/renumbered", &renumbered),
    ]);
    write(files.path(), &[("old/cut", &old), ("new/cut", &old[..30]), ("old/gone", "removed")]);
    let report = Output::of(&mut shell(files.path(), "spirv-review diff old new --format json")).exits(1).json();
    insta::assert_snapshot!("report", format!("{report:#}"));
}
