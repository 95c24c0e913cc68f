use crate::cluster::sql;
use crate::support::*;
use crate::uploads::put;
use serde_json::{Value, json};

const A_YEAR_PASSES: &str = "update runs set active_at = active_at - interval '1 year';
    update decisions set created_at = created_at - interval '1 year';
    update project_contents set stored_at = stored_at - interval '1 year'";

fn is_stored(service: &Service, text: &str) -> bool {
    !sql(service, &format!("select hash from contents where hash = '{}'", hash(text))).is_empty()
}

#[test]
fn old_runs_go_but_no_baseline_or_decision_nor_the_content_that_they_need() {
    let mut service = Service::start();
    let baseline = service.upload(&[("a", "old baseline")], &[("a", "baseline")], &["--branch", "main"]);
    let upload = |service: &Service, number, text| {
        service.upload(&[("a", "before")], &[("a", text)], &["--pull-request", number])
    };
    service.cli(&["approve", &upload(&service, "1", "decided"), "--all"]).exits(0);
    upload(&service, "2", "forgotten");
    upload(&service, "3", "used again");
    sql(&service, A_YEAR_PASSES);
    let recent = upload(&service, "4", "used again");
    service.restart("TERM", &[]);
    assert_eq!(service.column("/projects/compiler/runs", "id").len(), 5);

    service.restart("TERM", &["--keep-runs-for", "90days"]);
    eventually("the forgotten content goes", || !is_stored(&service, "forgotten"));
    assert_eq!(service.column("/projects/compiler/runs", "id"), [recent, baseline]);
    assert!(
        ["old baseline", "baseline", "before", "decided", "used again"].iter().all(|text| is_stored(&service, text))
    );
    assert_eq!(sql(&service, "select count(*) from diffs"), ["3"]);
    service.operate(&["verify"]).exits(0);
    assert_eq!(service.column("/projects/compiler/decisions/1/items", "path"), ["a"]);
    let log = service.page("/projects/compiler/decisions");
    assert!(log.contains("approved") && log.contains("run 2 (removed)") && !log.contains("/runs/2"));
    let resumed = upload(&service, "1", "decided");
    assert_eq!(service.status(&resumed), "passed");
    assert!(service.page(&format!("/runs/{resumed}/changes/6")).contains(&format!("/runs/{resumed}/decisions/1/undo")));
}

#[test]
fn an_upload_keeps_what_it_was_told_is_there() {
    let mut service = Service::start();
    service.upload(&[], &[("a", "known"), ("b", "forgotten")], &[]);
    let started =
        service.api("POST /projects/compiler/runs", json!({"outputs": {"a": hash("known"), "b": hash("new")}}));
    assert_eq!(started["missing"], json!([hash("new")]));
    put(&service, &hash("new"), "new");
    sql(&service, A_YEAR_PASSES);
    service.restart("TERM", &["--keep-runs-for", "1day", "--abandon-after", "2years"]);
    eventually("the forgotten content goes", || !is_stored(&service, "forgotten"));
    service.api("POST /runs/2/finish", Value::Null);
    service.cli(&["status", "2", "--wait"]).exits(3).says("2 added");
}

#[test]
fn uploads_succeed_while_retention_removes_the_same_content_without_pause() {
    let service = Service::with_project(&["--keep-runs-for", "1ms"]);
    for round in 0..20 {
        let (old, new) = (format!("{}", round % 2), format!("{}", round % 3 + 2));
        let (baseline, outputs) = (folder(&[("a", &old)]), folder(&[("a", &new)]));
        let mut upload = service.client(ADMIN_TOKEN);
        upload.args(["upload", "--project", "compiler", "--baseline"]).args([baseline.path(), outputs.path()]);
        Output::of(&mut upload).exits(0);
        let run = service.upload(&[("a", &old)], &[("a", &format!("kept {round}"))], &["--branch", "main"]);
        assert_eq!(service.column(&format!("/runs/{run}/changes"), "verdict"), ["changed"]);
    }
    eventually("only the baseline branch is left", || {
        service.column("/projects/compiler/runs", "branch") == ["main"; 20]
    });
    service.operate(&["verify"]).exits(0);
}

#[test]
fn a_deleted_project_takes_only_its_own_content_with_it() {
    let service = Service::start();
    service.cli(&["approve", &service.upload(&[], &[("a", "shared"), ("b", "own")], &[]), "--all"]).exits(0);
    service.cli(&["project", "create", "other"]).exits(0);
    service
        .cli(&["upload", folder(&[("a", "shared")]).path().to_str().unwrap(), "--project", "other", "--wait"])
        .exits(3);
    service.api("DELETE /projects/compiler", Value::Null);
    eventually("its content goes", || !is_stored(&service, "own"));
    assert_eq!(service.column("/projects", "name"), ["other"]);
    assert!(service.get("/runs/2/changes/3/diff").to_string().contains("shared"));
    service.operate(&["verify"]).exits(0);
}
