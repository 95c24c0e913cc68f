//! Files whose diffs are known to be equivalent share one row, and nothing that users see tells them from the others.

use crate::cluster::sql;
use crate::support::*;
use serde_json::{Value, json};

fn upload(service: &Service, origin: &[&str]) -> String {
    let (old, renumbered, changed) = (shader("OpFAdd", 0, 1), shader("OpFAdd", 0, 20), shader("OpFMul", 0, 20));
    let baseline = folder(&[("a", &old), ("b/changed", &old), ("b/same", &old), ("c", &old), ("a.wgsl", "source")]);
    let outputs = folder(&[
        ("a", &renumbered),
        ("b/changed", &changed),
        ("b/same", &renumbered),
        ("c", &renumbered),
        ("a.wgsl", "source"),
    ]);
    service.upload_folders(baseline.path(), outputs.path(), &[origin, &["--source", "*=*.wgsl"]].concat())
}

fn rows(service: &Service, run: &str) -> Vec<String> {
    sql(service, &format!("select path from changes where run_id = {run} order by id"))
}

fn without_ids(mut list: Value) -> Value {
    for change in list["items"].as_array_mut().unwrap() {
        (change["id"], change["run_id"]) = Default::default();
    }
    list["items"].take()
}

#[test]
fn they_are_listed_summed_up_shown_and_applied_as_any_other() {
    let service = Service::start();
    let [first, second] = [(); 2].map(|()| upload(&service, &[]));
    assert_eq!((rows(&service, &first).len(), rows(&service, &second)), (4, vec!["b/changed".to_owned()]));
    for query in
        ["", "?verdict=equivalent", "?folder=b", "?state=pending", "?sort=growth", "?limit=2", "?opcode=OpFMul"]
    {
        let [listed, packed] =
            [&first, &second].map(|run| without_ids(service.get(&format!("/runs/{run}/changes{query}"))));
        assert_eq!(listed, packed, "{query}");
    }
    assert_eq!(service.get("/runs/1")["summary"], service.get("/runs/2")["summary"]);
    assert_eq!(service.column("/runs/2/changes", "id"), ["5", "6", "7", "8"]);
    assert_eq!(service.get("/runs/2/changes/5/diff")["verdict"], "equivalent");
    assert!(service.page("/runs/2/changes/5").contains("1 of 4") && service.page("/runs/2/files").contains("changed"));
    assert_eq!(service.call(Some(ADMIN_TOKEN), "GET /runs/1/changes/5", Value::Null).0, 404);

    let tree = folder(&[]);
    service.cli(&["apply", &second, tree.path().to_str().unwrap()]).exits(0).says("Wrote 3 files");
    upload(&service, &["--branch", "main", "--commit", "c1"]);
    assert_eq!(service.get("/projects/compiler/baseline")["files"]["c"], hash(shader("OpFAdd", 0, 20)));
}

#[test]
fn one_gets_a_row_when_it_is_decided_or_commented_on() {
    let service = Service::start();
    upload(&service, &[]);
    upload(&service, &["--pull-request", "7"]);
    service.cli(&["reject", "2", "--path", "c"]).exits(0);
    for _ in 0..2 {
        service.api("POST /runs/2/comments", json!({"text": "why?", "change_id": 5}));
    }
    assert_eq!(rows(&service, "2"), ["a", "b/changed", "c"]);
    assert_eq!(service.column("/runs/2/changes", "state"), ["no-review", "pending", "no-review", "rejected"]);
    assert_eq!(service.status("2"), "rejected");

    upload(&service, &["--pull-request", "7"]);
    assert_eq!(service.column("/runs/3/comments?earlier=true", "change_id"), ["9", "9"]);
    service.api("PATCH /projects/compiler", json!({"review_equivalent": true}));
    assert_eq!(service.get(&format!("/runs/{}", upload(&service, &[])))["pending"], 4);
}
