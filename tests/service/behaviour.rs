//! The service works out how changes behave, and approvals heed that.

use crate::cluster::sql;
use crate::support::*;
use serde_json::{Value, json};

fn upload(service: &Service, files: &tempfile::TempDir) -> String {
    service.upload_folders(&files.path().join("old"), &files.path().join("new"), &[])
}

fn pending(service: &Service, run: &str) -> Vec<String> {
    service.column(&format!("/runs/{run}/changes?state=pending"), "path")
}

fn decide(service: &Service, run: &str, request: Value) -> Value {
    service.api(&format!("POST /runs/{run}/decisions"), request)
}

#[test]
fn every_view_leads_with_behaviour_and_the_exception_is_the_first_example() {
    let (service, files) = (Service::start(), shifts(3));
    let run = upload(&service, &files);
    let headline = "4 files: 1 behaves differently, 3 proved to behave as before";
    for text in [
        service.page(&format!("/runs/{run}")),
        service.page(&format!("/api/v1/runs/{run}/summary.md")),
        service.cli(&["status", &run]).stdout,
    ] {
        assert!(text.contains(headline) && text.contains("result was 4 and is 8"), "{text}");
    }
    assert_eq!(service.column(&format!("/runs/{run}/changes?behaviour=differs"), "path"), ["wrong"]);
    let pattern = &service.get(&format!("/runs/{run}/patterns"))["items"][0];
    assert_eq!(pattern["behaviour"], json!({"proved": 3, "differs": 1}));
    let id = pattern["id"].as_str().unwrap();
    assert_eq!(
        service.get(&format!("/runs/{run}/patterns/{id}/variants"))["items"][0]["behaviour"],
        json!({"differs": 1})
    );
    let page = service.page(&format!("/runs/{run}/patterns/{id}"));
    for expected in ["Approve in 3 files", ">wrong</a>", ">8</output>", ">4</output>"] {
        assert!(page.contains(expected), "{expected}\n{page}");
    }
}

#[test]
fn an_approval_of_a_rule_or_of_what_is_proved_leaves_the_exception() {
    let (service, files) = (Service::start(), shifts(3));
    for selector in ["proved", "pattern", "family"] {
        let run = upload(&service, &files);
        let id = &service.get(&format!("/runs/{run}/patterns"))["items"][0]["id"];
        let outcome = decide(
            &service,
            &run,
            json!({"kind": "approve", selector: if selector == "proved" { &json!(true) } else { id }}),
        );
        assert_eq!(
            (outcome["decision"]["files"].as_u64(), pending(&service, &run)),
            (Some(3), vec!["wrong".to_owned()])
        );
        assert_eq!(
            outcome["warning"].as_str().is_some_and(|warning| warning.contains("1 file whose behaviour differs")),
            selector != "proved"
        );
        decide(&service, &run, json!({"kind": "approve", "paths": ["wrong"]}));
        assert_eq!(service.status(&run), "passed");
    }
    assert_eq!(sql(&service, "select count(*) from behaviours"), ["4"]);
}

#[test]
fn a_rule_that_is_approved_before_the_answers_does_not_cover_the_exception_or_pass_the_run() {
    let (service, files) = (Service::start(), shifts(150));
    // The proofs wait until the test lets them come due.
    sql(
        &service,
        "create function hold() returns trigger as $$ begin if new.task ? 'prove' then new.due_at = 'infinity'; end if; return new; end $$ language plpgsql",
    );
    sql(&service, "create trigger hold before insert on jobs for each row execute function hold()");
    let run = upload(&service, &files);
    let id = &service.get(&format!("/runs/{run}/patterns"))["items"][0]["id"];
    let outcome = decide(&service, &run, json!({"kind": "approve", "pattern": id}));
    assert_eq!(
        [&outcome["run"]["status"], &outcome["run"]["proving"], &outcome["run"]["pending"]],
        [&json!("pending"), &json!(151), &json!(0)]
    );
    assert_eq!(service.call(Some(ADMIN_TOKEN), &format!("GET /runs/{run}/approved.patch"), Value::Null).0, 409);

    sql(&service, "update jobs set due_at = now()");
    eventually("all is proved", || service.get(&format!("/runs/{run}"))["proving"] == 0);
    assert_eq!((service.status(&run), pending(&service, &run)), ("pending".to_owned(), vec!["wrong".to_owned()]));
}

#[test]
fn a_project_can_pass_what_is_proved_valid_and_small_enough() {
    let Some(tools) = khronos_tools() else { return };
    let (service, files) = (Service::with_project(&tools), shifts(2));
    let longer = integer_shader("OpIAdd %int %x %x\n%z = OpIAdd %int %y %y").replace("%out %y", "%out %z");
    write(files.path(), &[("old/longer", &integer_shader("OpIMul %int %x %c4")), ("new/longer", &longer)]);
    assert_eq!(pending(&service, &upload(&service, &files)).len(), 4);

    service.api("PATCH /projects/compiler", json!({"pass_proved": true, "proved_growth_percent": 0}));
    let run = upload(&service, &files);
    assert_eq!(pending(&service, &run), ["longer", "wrong"]);
    let logged = &service.get(&format!("/runs/{run}/decisions"))["items"][0];
    assert_eq!(
        [&logged["author"], &logged["subject"], &logged["files"]],
        [&json!("spirv-review"), &json!("all that was proved"), &json!(2)]
    );
    service.cli(&["approve", &run, "--proved"]).exits(0);
    assert_eq!(pending(&service, &run), ["wrong"]);
}

#[test]
fn the_forms_of_one_idea_share_a_page_and_a_decision() {
    let (service, files) = (Service::start(), folder(&[]));
    let old = integer_shader("OpNot %int %x");
    for times in [2, 3] {
        let new = old.replace("OpReturn", &("OpStore %out %x\n".repeat(times) + "OpReturn"));
        write(files.path(), &[(&format!("old/{times}"), &old), (&format!("new/{times}"), &new)]);
    }
    let run = upload(&service, &files);
    let (ids, families) = (
        service.column(&format!("/runs/{run}/patterns"), "id"),
        service.column(&format!("/runs/{run}/patterns"), "family"),
    );
    assert_eq!((ids.len(), &families[0]), (2, &families[1]));
    assert!(service.page(&format!("/runs/{run}/patterns/{}", ids[1])).contains(" × Store"));
    service.cli(&["approve", &run, "--family", &ids[1]]).exits(0).says("and 1 other form");
    assert_eq!(service.status(&run), "passed");
}
