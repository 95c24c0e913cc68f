//! Uploads with no stored secret, by a CI job's ID token.

use crate::action::step;
use crate::support::mock::{ALLOW_LOOPBACK, Mock};
use crate::support::mock_provider::{self, ACCESS_TOKEN, State, id_token};
use crate::support::*;
use crate::team::{Habits, Team};
use serde_json::{Value, json};

fn trusted_issuer(service: &Service) -> Mock<State> {
    let issuer = mock_provider::start();
    service.api("PUT /projects/compiler/trusted-repository", json!({"issuer": issuer.url, "repository_id": "42"}));
    issuer
}

/// Uploads with a token that has these claims over the usual ones.
fn upload(service: &Service, issuer: &Mock<State>, usual: Value, claims: Value, arguments: &str) -> Output {
    let mut job = json!({"sub": "repo:team/compiler:ref:refs/heads/main", "aud": service.url});
    job.as_object_mut().unwrap().extend([usual, claims].iter().flat_map(|part| part.as_object().unwrap().clone()));
    issuer.state().person = job;
    let (token, sides) = (id_token(&issuer.state(), &issuer.url, ""), folder(&[("old/a", "a"), ("new/a", "b")]));
    let upload = format!("spirv-review upload new --baseline old --project compiler --format json {arguments}");
    service.shell(sides.path(), &format!("SPIRV_REVIEW_TOKEN= SPIRV_REVIEW_ID_TOKEN={token} {upload}"))
}

#[test]
fn a_job_on_github_uploads_only_what_its_claims_say_and_only_to_projects_that_trust_it() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let issuer = trusted_issuer(&service);
    let push = json!({"repository_id": "42", "repository": "team/compiler", "event_name": "push", "ref": "refs/heads/topic", "sha": "abc"});
    let job = |claims, arguments| upload(&service, &issuer, push.clone(), claims, arguments);
    let run = job(json!({}), "").exits(0).json();
    assert_eq!([&run["commit"], &run["branch"], &run["uploader"]], ["abc", "topic", "team/compiler (CI)"]);
    job(json!({}), "--branch main").exits(2).says("is for the branch \"topic\"");
    job(json!({}), "--commit other").exits(2).says("is for the commit");
    job(json!({}), "--pull-request 3").exits(2).says("is not a pull request's");
    job(json!({"ref": "refs/tags/main"}), "--branch main").exits(2).says("is not a branch's");

    let pulled =
        json!({"event_name": "pull_request", "ref": "refs/pull/3/merge", "head_ref": "main", "base_ref": "main"});
    let run = job(pulled.clone(), "--commit head").exits(0).json();
    assert_eq!((&run["pull_request"], &run["on_baseline_branch"]), (&json!(3), &json!(false)));
    assert_eq!(job(pulled.clone(), "--merge-queue").exits(0).json()["merge_queue"], false);
    job(pulled, "--pull-request 4").exits(2).says("is for the pull request 3");
    let for_a_fork = json!({"event_name": "workflow_run", "ref": "refs/heads/main"});
    job(for_a_fork.clone(), "--branch main").exits(2).says("its number must be given");
    job(for_a_fork, "--fork --pull-request 5 --commit head").exits(0);

    job(json!({"repository_id": "43"}), "").exits(2).says("no project trusts the repository 43");
    job(json!({"aud": "https://another.example"}), "").exits(2).says("no project trusts");
    job(json!({"exp": 1}), "").exits(2).says("the ID token is refused");
    issuer.state().signs_with_another_key = true;
    job(json!({}), "").exits(2).says("the ID token is refused");
    issuer.state().signs_with_another_key = false;

    let given = json!({"id_token": id_token(&issuer.state(), &issuer.url, "")});
    let token = service.call(None, "POST /job-tokens", given).1["token"].clone();
    let status = |request, body| service.call(token.as_str(), request, body).0;
    service.cli(&["project", "create", "other"]).exits(0);
    assert_eq!([status("GET /runs/1", Value::Null), status("GET /projects/other", Value::Null)], [200, 404]);
    assert_eq!(status("POST /runs/1/decisions", json!({"kind": "approve", "all": true})), 403);
    service.api("DELETE /projects/compiler/trusted-repository", Value::Null);
    assert_eq!(status("GET /runs/1", Value::Null), 404);
}

#[test]
fn on_gitlab_the_project_that_runs_the_job_counts_and_another_source_is_a_fork() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let issuer = trusted_issuer(&service);
    let request = json!({"project_id": "42", "pipeline_source": "merge_request_event", "ref": "main", "ref_type": "branch",
        "sha": "merged", "pipeline_id": "7"});
    let job = |claims, arguments| upload(&service, &issuer, request.clone(), claims, arguments);
    job(json!({}), "").exits(2).says("its number must be given");
    assert_eq!(job(json!({}), "--pull-request 3 --commit head").exits(0).json()["from_fork"], false);
    assert_eq!(job(json!({"pipeline_source": "push"}), "").exits(0).json()["on_baseline_branch"], true);
    let of_branch = |is_protected: &str| json!({"pipeline_source": "push", "ref_protected": is_protected});
    job(of_branch("false"), "--pull-request 3").exits(0);
    job(of_branch("true"), "--pull-request 3").exits(2).says("is not a pull request's");
    let other = "https://another.example";
    for audiences in [json!([other, service.url]), json!([service.url, other])] {
        job(json!({"aud": audiences}), "--pull-request 3").exits(0);
    }
    job(json!({"aud": [other, other]}), "--pull-request 3").exits(2).says("no project trusts");
    job(json!({"project_id": "77"}), "--pull-request 3").exits(2).says("no project trusts the repository 77");
    job(json!({"job_project_id": "77"}), "--pull-request 3").exits(2).says("no project trusts the repository 77");
    let in_parent = json!({"project_id": "77", "job_project_id": "42"});
    assert_eq!(job(in_parent, "--pull-request 3").exits(0).json()["from_fork"], true);
}

#[test]
fn dependabots_pull_request_passes_the_action_with_no_secret() {
    let team = Team::new(Habits { expectations_in_git: true, forge: "github" }, &[]);
    let issuer = trusted_issuer(&team.service);
    team.branch("bump", "main", &[]);
    issuer.state().person = json!({"sub": "any", "repository_id": "42", "ref": "refs/pull/3/merge", "head_ref": "bump", "base_ref": "main"});
    let event = json!({"pull_request": {"number": 3, "head": {"sha": team.git("rev-parse HEAD"), "ref": "bump"}}});
    let request_url = format!("{}/actions/id-token?api-version=2.0", issuer.url);
    let variables = [
        ("SPIRV_REVIEW_TOKEN", ""),
        ("INPUT_OUTPUTS", "expected"),
        ("ACTIONS_ID_TOKEN_REQUEST_URL", &request_url),
        ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", ACCESS_TOKEN),
    ];
    let (output, files) = step(&team, "pull_request", event, &variables);
    output.exits(0);
    assert!(files.contains("status=passed") && files.contains("Nothing needs review"), "{files}");
}
