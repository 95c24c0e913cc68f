//! The GitHub Action's script, in the surroundings that a runner gives it.

use crate::support::mock::{Mock, reply};
use crate::support::*;
use crate::team::{Habits, Team};
use serde_json::{Value, json};

fn team() -> Team {
    Team::new(Habits { expectations_in_git: true, forge: "github" }, &[])
}

/// Returns what the step printed, and its outputs and summary.
pub fn step(team: &Team, name: &str, event: Value, variables: &[(&str, &str)]) -> (Output, String) {
    let runner = folder(&[("event", &event.to_string()), ("files", "")]);
    let mut job = shell(team.path(), concat!(env!("CARGO_MANIFEST_DIR"), "/action/upload"));
    let inputs = ["PROJECT", "SUITE", "OUTPUTS", "GIT_BASE", "EXPECTATIONS", "SHARD", "ALLOW_PENDING", "GITHUB_TOKEN"];
    job.envs(inputs.map(|input| (format!("INPUT_{input}"), ""))).env("INPUT_URL", &team.service.url);
    job.envs([("GITHUB_ACTIONS", "true"), ("GITHUB_EVENT_NAME", name), ("GITHUB_RUN_ID", "7")]);
    job.envs([("GITHUB_REPOSITORY", "team/compiler"), ("SPIRV_REVIEW_TOKEN", ADMIN_TOKEN)]);
    let files = [("GITHUB_EVENT_PATH", "event"), ("GITHUB_OUTPUT", "files"), ("GITHUB_STEP_SUMMARY", "files")];
    job.envs(files.map(|(variable, file)| (variable, runner.path().join(file))));
    (Output::of(job.envs(variables.iter().copied())), std::fs::read_to_string(runner.path().join("files")).unwrap())
}

#[test]
fn the_step_is_red_until_the_run_passes_unless_the_commit_status_is_the_gate() {
    let team = team();
    team.branch("topic", "main", &[("shaders/a", "OpFMul")]);
    let event = json!({"pull_request": {"number": 3, "head": {"sha": team.git("rev-parse HEAD"), "ref": "topic"}}});
    let step =
        |more: &[_]| step(&team, "pull_request", event.clone(), &[&[("INPUT_OUTPUTS", "expected")], more].concat());

    let (output, files) = step(&[]);
    output.exits(1).says("::error title=spirv-review::The run is pending. Review it at http");
    assert!(files.starts_with(&format!("run=2\nurl={}/runs/2\nstatus=pending\n", team.service.url)), "{files}");
    assert!(files.contains("Replace FAdd with FMul"), "{files}");
    step(&[("INPUT_ALLOW_PENDING", "true")]).0.exits(0);
    step(&[("INPUT_SHARD", "1/2")]).0.exits(0).says("Waiting for shard 2");
    step(&[("INPUT_SHARD", "2/2")]).0.exits(1);
    step(&[("SPIRV_REVIEW_TOKEN", "")]).0.exits(1).says("A fork's pull request has no secrets");
    step(&[("INPUT_OUTPUTS", "--help"), ("INPUT_ALLOW_PENDING", "true")]).0.exits(1).says("The upload failed");
    team.service.cli(&["approve", "2", "--all"]).exits(0);
    step(&[]).0.exits(0).says("passed");
}

#[test]
fn the_trusted_job_asks_github_whose_pull_request_an_artifact_is() {
    let (team, remote) = (team(), folder(&[]));
    team.branch("stranger", "main", &[("shaders/a", "OpFMul")]);
    let commit = team.git("rev-parse HEAD");
    team.git(&format!("init -q --bare {0} && git remote add origin {0}", remote.path().display()));
    team.git("push -q origin HEAD:refs/pull/5/head && git checkout -q main && git branch -qD stranger");
    team.git("reflog expire --expire=now --all && git gc -q --prune=now");
    let pulls = json!([{"number": 4, "head": {"sha": "0".repeat(40)}}, {"number": 5, "head": {"sha": commit}}]);
    let github = Mock::start(pulls, |pulls, request| {
        let asked = (&*request.path, request.query.to_lowercase(), &*request.headers["authorization"]);
        let is_right = asked == ("/repos/team/compiler/pulls", "head=stranger%3amain".into(), "Bearer job-token");
        reply(if is_right { 200 } else { 404 }, pulls.clone())
    });
    let event = json!({"workflow_run": {"event": "pull_request", "head_sha": commit, "head_branch": "main",
        "head_repository": {"full_name": "stranger/compiler", "owner": {"login": "stranger"}},
        "repository": {"full_name": "team/compiler"}}});
    let artifact = folder(&[("a", &shader("OpFMul", 0, 1)), ("b", &shader("OpFSub", 0, 1))]);
    let variables = [
        ("INPUT_OUTPUTS", artifact.path().to_str().unwrap()),
        ("INPUT_GITHUB_TOKEN", "job-token"),
        ("GITHUB_API_URL", &github.url),
    ];
    step(&team, "workflow_run", event.clone(), &variables).0.exits(1).says("1 changed");
    let run = team.service.get("/runs/2");
    assert_eq!((&run["pull_request"], &run["from_fork"], &run["commit"]), (&json!(5), &json!(true), &json!(commit)));

    *github.state() = json!([]);
    step(&team, "workflow_run", event, &variables).0.exits(0).says("No open pull request");
    assert_eq!(team.service.column("/projects/compiler/runs", "id"), ["2", "1"]);
}

#[test]
fn a_private_copys_release_is_downloaded_through_the_api() {
    let runner = folder(&[("spirv-review", "the client")]);
    // The stand-in sends text, which an archive of text is until it is compressed.
    let archive = Output::of(&mut shell(runner.path(), "tar -cf - spirv-review && rm spirv-review")).exits(0).stdout;
    let github = Mock::start(archive, |archive, request| {
        let header = |name: &str| request.headers.get(name).map_or("", String::as_str);
        match (request.path.strip_prefix("/repos/team/review/releases/"), header("authorization"), header("accept")) {
            (Some("tags/v1.2.3"), "Bearer reader", _) => reply(
                200,
                json!({"assets": [{"name": "other", "id": 4}, {"name": "spirv-review-Linux-X64.tar.gz", "id": 5}]}),
            ),
            (Some("assets/5"), "Bearer reader", "application/octet-stream") => reply(200, archive.as_str().into()),
            _ => reply(404, Value::Null),
        }
    });
    let mut step = isolated(std::process::Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/action/install")));
    step.env("PATH", "/usr/bin:/bin").env("RUNNER_TEMP", runner.path()).env("GITHUB_PATH", runner.path().join("path"));
    step.envs([
        ("RUNNER_OS", "Linux"),
        ("RUNNER_ARCH", "X64"),
        ("ACTION_REPOSITORY", "team/review"),
        ("ACTION_REF", "v1.2.3"),
    ]);
    step.envs([
        ("GITHUB_SERVER_URL", &*github.url),
        ("GITHUB_API_URL", &github.url),
        ("INPUT_RELEASE_TOKEN", "reader"),
    ]);
    Output::of(&mut step).exits(0);
    Output::of(&mut shell(runner.path(), "cat \"$(cat path)/spirv-review\"")).exits(0).says("the client");
}
