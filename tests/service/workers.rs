//! Several processes on one database, and jobs that go wrong.

use crate::cluster::{database_url, sql};
use crate::support::mock::ALLOW_LOOPBACK;
use crate::support::*;
use serde_json::json;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

pub struct Worker(Child);

impl Worker {
    pub fn start(service: &Service, arguments: &[&str]) -> Worker {
        let mut command = command();
        command.args(["worker", "--data-dir"]).arg(service.data.path()).args(arguments).stdout(Stdio::piped());
        let mut worker = Worker(command.spawn().unwrap());
        assert_eq!(
            BufReader::new(worker.0.stdout.take().unwrap()).lines().next().unwrap().unwrap(),
            "Waiting for jobs"
        );
        worker
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// Sends a run in which `count` shaders change, and does not wait for its diffs.
fn send(service: &Service, project: &str, count: u32, salt: u32) -> String {
    let (baseline, outputs) = (folder(&[]), folder(&[]));
    for index in 0..count {
        write(baseline.path(), &[(&index.to_string(), &shader("OpFAdd", index, 1))]);
        write(outputs.path(), &[(&index.to_string(), &shader("OpFMul", index, 1 + salt))]);
    }
    let mut upload = service.client(ADMIN_TOKEN);
    upload
        .args(["upload", "--format", "json", "--project", project, "--baseline"])
        .args([baseline.path(), outputs.path()]);
    Output::of(&mut upload).exits(0).json()["id"].to_string()
}

#[test]
fn three_processes_lose_no_job_and_deliver_each_event_once_and_in_order() {
    let first = Service::with_project(&ALLOW_LOOPBACK);
    let (mut second, mut command) = (Service::stopped(), command());
    command.env("DATABASE_URL", database_url(&first));
    second.launch(command, &ALLOW_LOOPBACK);
    let _third = Worker::start(&first, &ALLOW_LOOPBACK);
    let bot = crate::bots::receiver(Vec::new());
    first.api("POST /projects/compiler/webhooks", json!({"url": bot.url}));
    std::thread::scope(|scope| {
        for (salt, (sender, reviewer)) in (0..).zip([(&first, &second), (&second, &first)].repeat(3)) {
            scope.spawn(move || {
                let run = send(sender, "compiler", 250, salt);
                reviewer.cli(&["status", &run, "--wait"]).exits(3).says("250 files: 250 changed");
                reviewer.cli(&["approve", &run, "--all"]).exits(0);
            });
        }
    });
    eventually("the queue is empty", || sql(&first, "select id from jobs").is_empty());
    let received = Vec::from_iter(bot.state().0.iter().map(|request| request.headers["webhook-id"].clone()));
    assert_eq!((received.len(), received), (6 * 5, sql(&first, "select message_id from deliveries order by id")));
}

#[test]
fn a_small_run_overtakes_another_projects_large_one() {
    let service = Service::with_project(&["--workers", "0"]);
    service.cli(&["project", "create", "small"]).exits(0);
    let (large, small) = (send(&service, "compiler", 1000, 0), send(&service, "small", 1, 1));
    sql(&service, "create table concluded (place serial, run bigint);
        create function note() returns trigger language plpgsql as 'begin insert into concluded (run) values (new.id); return new; end';
        create trigger note after update on runs for each row when (old.status <> new.status) execute function note()");
    let _worker = Worker::start(&service, &["--workers", "1"]);
    service.cli(&["status", &large, "--wait"]).exits(3);
    assert_eq!(sql(&service, "select run from concluded order by place"), [small, large]);
}

#[test]
fn a_killed_workers_job_is_due_again_within_a_minute_and_a_stopped_one_finishes_its_own() {
    let service = Service::with_project(&["--workers", "0"]);
    let run = send(&service, "compiler", 200, 0);
    // Holds each worker where it stores its diffs, for as long as the gate is shut.
    sql(
        &service,
        "create table gate as select true as shut;
        create function hold() returns trigger language plpgsql as
            'begin while (select shut from gate) loop perform pg_sleep(0.05); end loop; return null; end';
        create trigger hold before insert on diffs execute function hold()",
    );
    let held = || sql(&service, "select id from jobs where task ? 'diff' and due_at > now() order by id");
    let [killed, mut stopped] = [1, 2].map(|count| {
        let worker = Worker::start(&service, &["--workers", "1"]);
        eventually("it takes a job", || held().len() == count);
        worker
    });
    let jobs = held();
    send_signal("TERM", &stopped.0.id().to_string());
    drop(killed);
    sql(&service, "update gate set shut = false");
    assert!(stopped.0.wait().unwrap().success());
    assert_eq!(sql(&service, "select id from jobs where task ? 'diff' and due_at < now() + '1 minute'"), jobs[..1]);

    let _worker = Worker::start(&service, &[]);
    service.cli(&["status", &run, "--wait"]).exits(3).says("200 files: 200 changed");
}

#[test]
fn a_job_that_keeps_losing_the_database_is_not_blamed_for_it() {
    let service = Service::start();
    // A sequence counts on when its transaction is lost. A job that is to blame gets four tries.
    sql(
        &service,
        "create sequence tries;
        create function cut() returns trigger language plpgsql as
            'begin if nextval(''tries'') <= 5 then perform pg_terminate_backend(pg_backend_pid()), pg_sleep(30); end if; return null; end';
        create trigger cut before insert on diffs execute function cut()",
    );
    let run = send(&service, "compiler", 1, 0);
    service.cli(&["status", &run, "--wait"]).exits(3).says("1 file: 1 changed");
    assert_eq!(sql(&service, "select last_value from tries"), ["6"]);
}

#[test]
fn a_file_that_breaks_its_job_each_time_fails_alone_and_visibly() {
    let service = Service::start();
    sql(
        &service,
        &format!(
            "create table allowed (hash text primary key); insert into allowed values ('{}'), ('{}');
        alter table diffs add foreign key (new_hash) references allowed",
            hash(shader("OpFMul", 0, 1)),
            hash(shader("OpFMul", 2, 1))
        ),
    );
    let run = send(&service, "compiler", 3, 0);
    service.cli(&["status", &run, "--wait"]).says("no diff could be computed for \"1\"");
    assert_eq!(service.column("/runs/1/changes", "verdict"), ["changed", "null", "changed"]);
    assert!(service.page("/runs/1/changes/2").contains("computing its diff failed each time it was tried"));
    service.cli(&["approve", &run, "--all"]);
    assert_eq!(service.status(&run), "failed");
}
