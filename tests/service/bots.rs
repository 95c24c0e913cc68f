//! Forges, webhooks and downloads.

use crate::support::mock::{ALLOW_LOOPBACK, Mock, Reply, Request, reply};
use crate::support::mock_forge::{Fault, Forge, TOKEN};
use crate::support::*;
use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

#[test]
fn one_comment_covers_all_suites_through_rate_limits_lost_replies_and_deletion() {
    for kind in ["github", "gitlab"] {
        let service = Service::with_project(&ALLOW_LOOPBACK);
        let forge = Forge::connect(&service, kind);
        let limit = Reply(
            if kind == "github" { 403 } else { 429 },
            json!({"message": "secondary rate limit"}),
            vec![("retry-after", "1".into())],
        );
        forge.0.state().faults.extend([Fault::Refuse(limit), Fault::LoseNewComment]);
        forge.0.state().comments.extend((0..120).map(|_| ("7".to_owned(), "talk".to_owned())));
        let origin = ["--pull-request", "7", "--commit", "abc"];
        let run = service.upload_folders(&demo("baseline"), &demo("outputs"), &origin);
        let comment = forge.comment(7, "Binding 1 → 2");
        assert!(
            comment.contains("FClamp")
                && comment.ends_with(&service.cli(&["status", &run, "--format", "markdown"]).exits(3).stdout)
        );

        service.upload(
            &[("a", "a")],
            &[("a", "@everyone `x` </details>\n/merge")],
            &[&origin[..], &["--suite", "other"]].concat(),
        );
        let comment = forge.comment(7, "everyone");
        assert!(
            comment.contains("FClamp")
                && !["@everyone", "</details>", "\n/merge", "`x`"].iter().any(|text| comment.contains(text))
        );
        eventually("the other suite has its own check", || {
            forge.states("abc", "spirv-review/other").last().is_some_and(|state| state == "pending")
        });

        forge.0.state().comments.last_mut().unwrap().0.clear();
        service.cli(&["approve", &run, "--all", "--except-invalid=false"]).exits(0);
        forge.comment(7, "All changes are approved");
        forge.shows("abc", "success");
        assert!(
            !(service.get("/projects/compiler/forge").to_string() + &service.page("/projects/compiler/integrations"))
                .contains(TOKEN)
        );
    }
}

#[test]
fn a_commit_is_green_only_if_it_is_in_all_its_pull_requests() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let forge = Forge::connect(&service, "gitlab");
    let first = service.upload(&[("a", "a")], &[("a", "b")], &["--commit", "abc", "--pull-request", "1"]);
    service.upload(&[("a", "b")], &[("a", "b")], &["--commit", "abc", "--pull-request", "2"]);
    service.upload(&[("a", "a")], &[("a", "b")], &["--commit", "abc", "--branch", "topic"]);
    service.upload(&[("a", "a")], &[("a", "a")], &["--commit", "last"]);
    forge.shows("last", "success");
    assert_eq!(forge.states("abc", "spirv-review"), ["pending"]);
    service.cli(&["approve", &first, "--all"]).exits(0);
    forge.shows("abc", "success");
    assert_eq!(forge.0.state().comments.len(), 1);
}

#[test]
fn the_diff_tool_writes_the_same_summary_with_no_service() {
    let service = Service::start();
    let run = service.upload_folders(&demo("baseline"), &demo("outputs"), &[]);
    eventually("it is proved", || service.get(&format!("/runs/{run}"))["proving"] == 0);
    let stored = service.cli(&["status", &run, "--format", "markdown"]).stdout;
    let local = Output::of(
        command().arg("diff").args([demo("baseline"), demo("outputs")]).args(["--format", "markdown", "--prove"]),
    )
    .exits(1)
    .stdout;
    assert_eq!(local.lines().filter(|line| line.starts_with("- ")).count(), 10);
    for line in local.lines().skip(1) {
        assert!(stored.contains(line.split_once(": `").map_or(line, |(_, text)| text).trim_end_matches('.')), "{line}");
    }
}

/// A receiver that gives these answers first, and then accepts.
pub fn receiver(answers: Vec<Reply>) -> Mock<(Vec<Request>, Vec<Reply>)> {
    Mock::start((Vec::new(), answers), |(received, answers), request| {
        received.push(request);
        if answers.is_empty() { reply(200, Value::Null) } else { answers.remove(0) }
    })
}

#[test]
fn webhooks_are_signed_ordered_retried_and_logged_and_follow_no_redirect() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let bot = receiver(vec![reply(500, Value::Null), Reply(307, Value::Null, vec![("location", "/elsewhere".into())])]);
    let created = service.api("POST /projects/compiler/webhooks", json!({"url": format!("{}/private-path", bot.url)}));
    let run = service.upload(&[], &[("a", "a")], &[]);
    service.cli(&["approve", &run, "--all"]).exits(0);
    eventually("all is delivered", || service.column("/projects/compiler/deliveries", "state") == ["delivered"; 5]);
    assert_eq!(service.column("/projects/compiler/deliveries", "attempts"), ["1", "1", "1", "1", "3"]);

    let received = bot.state().0.clone();
    let events = Vec::from_iter(received.iter().map(|request| request.json()["type"].as_str().unwrap().to_owned()));
    assert_eq!(events[2..], ["run.uploading", "run.processing", "run.pending", "decision.approve", "run.passed"]);
    assert_eq!(
        (&received[0].headers["webhook-id"], &received[0].body),
        (&received[2].headers["webhook-id"], &received[2].body)
    );
    let secret = created["secret"].as_str().unwrap();
    for request in &received {
        let mut mac =
            Hmac::<sha2::Sha256>::new_from_slice(&BASE64_STANDARD.decode(&secret["whsec_".len()..]).unwrap()).unwrap();
        mac.update(
            format!("{}.{}.{}", request.headers["webhook-id"], request.headers["webhook-timestamp"], request.body)
                .as_bytes(),
        );
        assert_eq!(
            request.headers["webhook-signature"],
            format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
        );
        assert_eq!(
            (&*request.path, &request.json()["data"]["run"]["url"]),
            ("/private-path", &json!(format!("{}/runs/1", service.url)))
        );
    }
    let shown =
        service.get("/projects/compiler/webhooks").to_string() + &service.page("/projects/compiler/integrations");
    assert!(shown.contains("answered 200 OK") && !shown.contains(secret) && !shown.contains("private-path"));
}

#[test]
fn a_loopback_target_is_refused_when_added_and_when_called() {
    let (mut service, bot) = (Service::with_project(&ALLOW_LOOPBACK), receiver(Vec::new()));
    service.api("POST /projects/compiler/webhooks", json!({"url": bot.url}));
    service.restart("TERM", &[]);
    let forge = json!({"kind": "github", "repository": "a/b", "token": "t", "api_url": bot.url});
    for (route, body) in
        [("POST /projects/compiler/webhooks", json!({"url": bot.url})), ("PUT /projects/compiler/forge", forge)]
    {
        assert_eq!(service.call(Some(ADMIN_TOKEN), route, body).1["error"]["code"], "invalid_target");
    }
    service.upload(&[], &[("a", "a")], &[]);
    eventually("it is refused", || {
        service.column("/projects/compiler/deliveries", "result").concat().contains("not a public address")
    });
    assert!(bot.state().0.is_empty());
}

#[test]
fn a_bot_waits_for_the_decision_and_applies_the_patch_or_the_archive() {
    let service = Service::start();
    let long = "line\n".repeat(20);
    let baseline = [
        ("edited", &*format!("{long}old\n{long}")),
        ("crlf", "a\r\nb"),
        ("bin", "\0a\n\0"),
        ("gone", "x\n"),
        ("emptied", "y\n"),
        ("was", "z"),
        ("refused", "1"),
    ];
    let outputs = [
        ("edited", &*format!("{long}new\n{long}")),
        ("crlf", "a\r\nb\r\n"),
        ("bin", "\0b\n\0"),
        ("é \"q\"/new", "n"),
        ("emptied", ""),
        ("void", ""),
        ("is now", "z"),
        ("refused", "2"),
    ];
    let run = service.upload(&baseline, &outputs, &[]);
    let mut waiting = service
        .client(ADMIN_TOKEN)
        .args(["status", &run, "--wait-for-decision"])
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    service.cli(&["reject", &run, "--path", "refused"]).exits(0);
    assert_eq!(waiting.wait().unwrap().code(), Some(1));
    service.cli(&["approve", &run, "--all", "--only-pending"]).exits(0);

    let (repository, expected) = (folder(&[]), folder(&[&outputs[..7], &baseline[6..]].concat()));
    write(&repository.path().join("test"), &baseline);
    for name in ["approved.patch", "approved.tar"] {
        let request =
            service.http.get(format!("{}/api/v1/runs/{run}/{name}?folder=test/", service.url)).bearer_auth(ADMIN_TOKEN);
        std::fs::write(repository.path().join(name), request.send().unwrap().bytes().unwrap()).unwrap();
    }
    service
        .shell(
            repository.path(),
            "git init -q && git apply approved.patch && mkdir unpacked && tar -xf approved.tar -C unpacked",
        )
        .exits(0);
    assert_eq!(contents(&repository.path().join("test")), contents(expected.path()));
    assert_eq!(contents(&repository.path().join("unpacked/test")), contents(folder(&outputs[..7]).path()));
    assert!(service.page("/reference").contains("/api/v1/runs/{run}/approved.patch"));
}
