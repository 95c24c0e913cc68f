//! Kills the service, a worker and Postgres over and over while clients upload, wait and approve.

use crate::cluster::{postmaster, sql};
use crate::support::*;
use crate::workers::Worker;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const FILES: u32 = 30;

/// The same for the same `SEED`, which is 0 unless it is set.
fn random(step: u64) -> u64 {
    u64::from_str_radix(&hash(format!("{} {step}", std::env::var("SEED").unwrap_or("0".into())))[..8], 16).unwrap()
}

/// Uploads a run and approves none, one or all of its files. Returns its ID and that number, once they are acknowledged.
fn work(client: &impl Fn() -> Command, number: u32) -> (String, u32) {
    let (baseline, outputs) = (folder(&[]), folder(&[]));
    for index in 0..FILES {
        write(baseline.path(), &[(&index.to_string(), &shader("OpFAdd", index, 1))]);
        write(outputs.path(), &[(&index.to_string(), &shader("OpFMul", index, 1 + number))]);
    }
    let mut upload = client();
    upload.args([
        "upload",
        "--wait",
        "--format",
        "json",
        "--project",
        "compiler",
        "--pull-request",
        &number.to_string(),
    ]);
    let run =
        Output::of(upload.arg("--baseline").args([baseline.path(), outputs.path()])).exits(3).json()["id"].to_string();
    let (approved, what): (u32, &[&str]) =
        [(0, &[][..]), (1, &["--path", "0"]), (FILES, &["--all"])][number as usize % 3];
    if approved > 0 {
        Output::of(client().args(["approve", &run]).args(what)).exits(0);
    }
    (run, approved)
}

/// Its own loopback address, which takes Linux, keeps other tests off the port while the service is down.
#[test]
fn fifty_kills_lose_nothing_that_was_acknowledged() {
    let mut service = Service::with_project(&["--listen", "127.0.0.50:0"]);
    // `bench/kills` asks for more.
    let kills: u64 = std::env::var("KILLS").map_or(50, |kills| kills.parse().unwrap());
    let mut worker = Some(Worker::start(&service, &["--workers", "1"]));
    let (url, is_over) = (service.url.clone(), &AtomicBool::new(false));
    let client = || {
        let mut command = command();
        command
            .current_dir("/")
            .env("SPIRV_REVIEW_URL", &url)
            .env("SPIRV_REVIEW_TOKEN", ADMIN_TOKEN)
            .env("SPIRV_REVIEW_RETRIES", "30");
        command
    };
    let acknowledged: Vec<(String, u32)> = std::thread::scope(|scope| {
        let numbers = move |first| (first..).step_by(7).take_while(move |_| !is_over.load(Ordering::Relaxed));
        let start = |first| scope.spawn(move || Vec::from_iter(numbers(first).map(|number| work(&client, number))));
        let clients = Vec::from_iter((1..=7).map(start));
        for kill in 0..kills {
            std::thread::sleep(Duration::from_millis(random(kill) % 1500));
            let (postgres, victims) = (postmaster(&service).unwrap(), 1 + random(kills + kill) % 7);
            let [kills_service, kills_worker, kills_postgres] = [1, 2, 4].map(|bit| victims & bit != 0);
            worker.take_if(|_| kills_worker);
            if kills_service {
                service.stop("KILL");
            }
            if kills_postgres {
                send_signal("KILL", &postgres);
            }
            if kills_service {
                service.launch(command(), &["--listen", &url["http://".len()..]]);
            } else if kills_postgres {
                eventually("Postgres is back", || {
                    let is_ready = || service.http.get(format!("{url}/readyz")).send().unwrap().status() == 200;
                    postmaster(&service).is_some_and(|id| id != postgres) && is_ready()
                });
            }
            if kill % 100 == 99 {
                println!("{} kills so far", kill + 1);
            }
            worker.get_or_insert_with(|| Worker::start(&service, &["--workers", "1"]));
        }
        is_over.store(true, Ordering::Relaxed);
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });

    println!("{kills} kills; {} runs were acknowledged", acknowledged.len());
    assert_eq!(sql(&service, "select id::text from runs").len(), acknowledged.len());
    for (id, approved) in acknowledged {
        let run = service.get(&format!("/runs/{id}"));
        assert_eq!([&run["approved"], &run["pending"]], [approved, FILES - approved], "{run}");
        assert_eq!(run["status"], if approved == FILES { "passed" } else { "pending" });
        assert_eq!(service.column(&format!("/runs/{id}/decisions"), "id").len(), usize::from(approved > 0));
    }
    assert_eq!(sql(&service, "select id from jobs"), [""; 0]);
    service.operate(&["verify"]).exits(0);
}
