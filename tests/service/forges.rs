//! Statuses that reach the right place, and what happens to those that do not.

use crate::bots::receiver;
use crate::cluster::{jobs_are_done, sql};
use crate::support::mock::{ALLOW_LOOPBACK, Reply, reply};
use crate::support::mock_forge::{FORK, Fault, Forge, Pipeline, TOKEN};
use crate::support::*;
use crate::visitor::Visitor;
use serde_json::{Value, json};

fn pipeline(id: u64, commit: &str, reference: &str) -> Pipeline {
    Pipeline { id, commit: commit.to_owned(), reference: reference.to_owned(), ..Pipeline::default() }
}

fn upload_in_gitlab(service: &Service, variables: &str) -> Value {
    let sides = folder(&[("old/a", "a"), ("new/a", "b")]);
    let upload = "spirv-review upload new --baseline old --project compiler --wait --format json";
    let of_request = "GITLAB_CI=true CI_MERGE_REQUEST_IID=4 CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=topic";
    service
        .shell(sides.path(), &format!("{of_request} CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=head {variables} {upload}"))
        .json()
}

#[test]
fn on_gitlab_the_status_holds_the_merged_results_pipeline_and_the_train() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let forge = Forge::connect(&service, "gitlab");
    forge.0.state().pipelines =
        vec![pipeline(1, "merged", "refs/merge-requests/4/merge"), pipeline(2, "train", "refs/merge-requests/4/train")];
    upload_in_gitlab(&service, "CI_PIPELINE_ID=1 CI_COMMIT_SHA=merged CI_MERGE_REQUEST_EVENT_TYPE=merged_result");
    let car =
        upload_in_gitlab(&service, "CI_PIPELINE_ID=2 CI_COMMIT_SHA=train CI_MERGE_REQUEST_EVENT_TYPE=merge_train");
    assert_eq!((&car["merge_queue"], &car["commit"]), (&json!(true), &json!("head")));
    (1..=2).for_each(|id| forge.pipeline_shows(id, "pending"));
    service.cli(&["approve", "1", "--all"]).exits(0);
    (1..=2).for_each(|id| forge.pipeline_shows(id, "success"));
    assert_eq!(forge.0.state().pipelines.len(), 2);
}

#[test]
fn on_gitlab_a_forks_status_goes_to_the_fork() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let forge = Forge::connect(&service, "gitlab");
    let mut request =
        json!({"sha": "first", "source_project_id": FORK, "source_branch": "topic", "head_pipeline": null});
    forge.0.state().fork_commits = vec!["first".to_owned(), "second".to_owned()];
    forge.0.state().merge_request = Some(request.clone());
    let upload =
        |commit| service.upload(&[("a", "a")], &[("a", "b")], &["--fork", "--pull-request", "4", "--commit", commit]);
    upload("first");
    forge.pipeline_shows(9000, "pending");
    assert!(
        matches!(&forge.0.state().pipelines[..], [Pipeline { in_fork: true, reference, .. }] if reference == "topic")
    );

    jobs_are_done(&service);
    (request["sha"], request["head_pipeline"]) =
        (json!("second"), json!({"id": 8, "sha": "second", "project_id": FORK}));
    forge.0.state().merge_request = Some(request);
    forge.0.state().pipelines.push(Pipeline { in_fork: true, ..pipeline(8, "second", "refs/merge-requests/4/head") });
    upload("second");
    forge.pipeline_shows(8, "pending");
}

#[test]
fn connecting_tests_the_token_and_the_repository() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let (gitlab, github) = (Forge::connect(&service, "gitlab"), Forge::connect(&service, "github"));
    let finds = |forge: &Forge, repository, token, text: &str| {
        assert!(forge.save(&service, repository, token).to_string().contains(text), "{text}");
        assert!(service.page("/projects/compiler/integrations").contains(text), "{text}");
    };
    finds(&github, "team/compiler", "wrong", "The token is wrong or has expired");
    finds(&github, "team/compilr", TOKEN, "The repository is not there");
    finds(&github, "team/old-name", TOKEN, "connect it by its new name");
    github.0.state().permissions = json!({"pull": true, "push": false});
    finds(&github, "team/compiler", TOKEN, "may not write to the repository");
    gitlab.0.state().permissions = json!({"project_access": {"access_level": 20}, "group_access": null});
    finds(&gitlab, "team/compiler", TOKEN, "below Developer");
    gitlab.0.state().permissions = json!({"project_access": {"access_level": 30}, "group_access": null});
    finds(&gitlab, "team/compiler", TOKEN, "which is Maintainer by default");
}

#[test]
fn a_refused_status_is_shown_as_undelivered_until_it_has_been_sent_again() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let (forge, admin) = (Forge::connect(&service, "gitlab"), Visitor::admin(&service));
    let undelivered = || service.column("/projects/compiler/forge/undelivered", "run_id");
    let resends: [&dyn Fn(&str); 4] = [
        &|_| assert_eq!(forge.save(&service, "team/compiler", TOKEN), Value::Null),
        &|_| drop(service.api("POST /projects/compiler/forge/resend", Value::Null)),
        &|run| drop(service.api(&format!("POST /runs/{run}/resend"), Value::Null)),
        &|run| assert_eq!(admin.0.post(admin.url(&format!("/runs/{run}/resend"))).send().unwrap().status(), 200),
    ];
    for (refusal, resend) in [403, 404, 405, 307].into_iter().zip(resends) {
        let commit = format!("commit-{refusal}");
        let run = service.upload(&[("a", "a")], &[("a", "b")], &["--commit", &commit]);
        service.cli(&["approve", &run, "--all"]).exits(0);
        jobs_are_done(&service);
        forge.0.state().faults.push_back(Fault::Refuse(reply(refusal, json!({"message": "no"}))));
        service.cli(&["reject", &run, "--all"]).exits(0);
        // A later call that works must not make this one look fine.
        service.upload(&[("a", "a")], &[("a", "a")], &["--commit", &format!("after-{refusal}")]);
        jobs_are_done(&service);
        assert_eq!(undelivered(), [&*run]);
        assert!(service.get("/projects/compiler/forge")["last_error"].to_string().contains(&refusal.to_string()));
        assert!(service.page(&format!("/runs/{run}")).contains("may show an outdated status"));

        resend(&run);
        forge.shows(&commit, "failure");
        eventually("nothing is undelivered", || undelivered().is_empty());
        assert!(!service.page(&format!("/runs/{run}")).contains("outdated"));
    }
}

#[test]
fn what_a_renamed_repository_missed_is_sent_once_it_has_its_new_name() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let forge = Forge::connect(&service, "github");
    forge.save(&service, "team/old-name", TOKEN);
    service.upload(&[("a", "a")], &[("a", "b")], &["--commit", "abc", "--pull-request", "3"]);
    jobs_are_done(&service);
    assert_eq!(service.column("/projects/compiler/forge/undelivered", "what"), ["status", "comment"]);
    forge.save(&service, "team/compiler", TOKEN);
    forge.shows("abc", "pending");
    forge.comment(3, "waiting for review");
}

#[test]
fn a_webhook_that_is_gone_is_disabled_until_a_delivery_is_sent_again() {
    let (service, bot) = (Service::with_project(&ALLOW_LOOPBACK), receiver(vec![reply(410, Value::Null)]));
    service.api("POST /projects/compiler/webhooks", json!({"url": bot.url}));
    let run = service.upload(&[], &[("a", "a")], &[]);
    jobs_are_done(&service);
    service.cli(&["approve", &run, "--all"]).exits(0);
    jobs_are_done(&service);
    assert_eq!(
        (bot.state().0.len(), service.column("/projects/compiler/webhooks", "disabled")),
        (1, vec!["true".to_owned()])
    );
    assert!(service.column("/projects/compiler/deliveries", "state").iter().all(|state| state == "failed"));

    service.api("POST /projects/compiler/deliveries/1/resend", Value::Null);
    jobs_are_done(&service);
    let ids = Vec::from_iter(bot.state().0.iter().map(|request| request.headers["webhook-id"].clone()));
    assert_eq!(ids, [&*ids[0], &ids[0]]);
    assert_eq!(service.column("/projects/compiler/webhooks", "disabled"), ["false"]);

    // What happened while it was disabled was logged.
    let missed = service.get("/projects/compiler/deliveries")["items"][0]["id"].clone();
    service.api(&format!("POST /projects/compiler/deliveries/{missed}/resend"), Value::Null);
    jobs_are_done(&service);
    assert_eq!(bot.state().0[2].json()["type"], "run.passed");
}

fn approved(service: &Service, commit: &str, number: &str) -> String {
    let run = service.upload(&[("a", "a")], &[("a", "b")], &["--commit", commit, "--pull-request", number]);
    service.cli(&["approve", &run, "--all"]).exits(0);
    run
}

#[test]
fn in_an_outage_all_that_is_due_shows_as_undelivered_and_follows_when_it_ends() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let forge = Forge::connect(&service, "gitlab");
    let runs = [approved(&service, "first", "1"), approved(&service, "second", "2")];
    jobs_are_done(&service);
    forge.0.state().is_down = true;
    for run in &runs {
        service.cli(&["reject", run, "--all"]).exits(0);
    }
    eventually("all is listed", || {
        service.column("/projects/compiler/forge/undelivered", "run_id") == ["2", "2", "1", "1"]
    });
    assert!(runs.iter().all(|run| service.page(&format!("/runs/{run}")).contains("may show an outdated status")));
    forge.0.state().is_down = false;
    ["first", "second"].iter().for_each(|commit| forge.shows(commit, "failure"));
}

#[test]
fn a_rate_limit_is_waited_out_unless_someone_resends_or_saves_the_connection() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let forge = Forge::connect(&service, "gitlab");
    let resends: [&dyn Fn(&str); 3] = [
        &|_| drop(forge.save(&service, "team/compiler", TOKEN)),
        &|_| drop(service.api("POST /projects/compiler/forge/resend", Value::Null)),
        &|run| drop(service.api(&format!("POST /runs/{run}/resend"), Value::Null)),
    ];
    for (number, resend) in ["1", "2", "3"].into_iter().zip(resends) {
        let run = approved(&service, number, number);
        jobs_are_done(&service);
        let limit = Reply(429, Value::Null, vec![("retry-after", "3000".into())]);
        forge.0.state().faults.push_back(Fault::Refuse(limit));
        service.cli(&["reject", &run, "--all"]).exits(0);
        let is_backing_off =
            || sql(&service, "select count(*) from jobs where not is_backing_off or due_at < now()") == ["0"];
        eventually("it backs off", is_backing_off);
        let calls = forge.0.state().calls;
        service.upload(&[("a", "a")], &[("a", "a")], &["--commit", "meanwhile"]);
        eventually("it backs off again", is_backing_off);
        assert_eq!(forge.0.state().calls, calls);
        resend(&run);
        forge.shows(number, "failure");
    }
}

#[test]
fn connecting_and_reconnecting_bring_the_forge_up_to_date_with_one_comment() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let run = service.upload(&[("a", "a")], &[("a", "b")], &["--commit", "abc", "--pull-request", "1"]);
    approved(&service, "merged", "2");
    let forge = Forge::connect(&service, "gitlab");
    forge.shows("merged", "success");
    forge.comment(1, "waiting for review");
    service.cli(&["approve", &run, "--all"]).exits(0);
    jobs_are_done(&service);
    assert_eq!(forge.states("abc", "spirv-review"), ["pending", "success"]);

    service.api("DELETE /projects/compiler/forge", Value::Null);
    assert_eq!(sql(&service, "select count(token) from forges"), ["0"]);
    service.cli(&["reject", &run, "--all"]).exits(0);
    forge.save(&service, "team/compiler", TOKEN);
    forge.shows("abc", "failure");
    forge.comment(1, "Changes were rejected");
    jobs_are_done(&service);
    assert_eq!((forge.states("merged", "spirv-review").len(), forge.0.state().comments.len()), (1, 1));
}

#[test]
fn resending_a_webhooks_message_ends_its_backoff() {
    let limit = Reply(429, Value::Null, vec![("retry-after", "3000".into())]);
    let (service, bot) = (Service::with_project(&ALLOW_LOOPBACK), receiver(vec![limit]));
    service.api("POST /projects/compiler/webhooks", json!({"url": bot.url}));
    service.upload(&[], &[("a", "a")], &[]);
    eventually("it backs off", || !sql(&service, "select id from jobs where is_backing_off").is_empty());
    service.api("POST /projects/compiler/deliveries/1/resend", Value::Null);
    jobs_are_done(&service);
    assert_eq!(bot.state().0.len(), 4);
}
