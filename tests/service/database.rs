use crate::cluster::{database_url, postmaster};
use crate::support::*;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

#[test]
fn the_private_cluster_stops_with_the_service_and_its_folder_is_locked() {
    let mut service = Service::start();
    Output::of(command().args(["serve", "--listen", "127.0.0.1:0", "--data-dir"]).arg(service.data.path()))
        .exits(2)
        .says("another spirv-review is using");
    assert!(
        std::fs::read_to_string(service.data.path().join("postgres/data/postmaster.opts"))
            .unwrap()
            .contains("fsync=on")
    );
    assert!(service.stop("INT"));
    assert_eq!(postmaster(&service), None);
}

#[test]
fn nothing_acknowledged_is_lost_when_the_service_or_its_postgres_is_killed() {
    let mut service = Service::start();
    let run = service.upload(&[], &[("a", "a")], &[]);
    service.cli(&["approve", &run, "--all"]).exits(0);
    service.restart("KILL", &[]);
    assert_eq!(service.status(&run), "passed");

    let killed = postmaster(&service);
    send_signal("KILL", killed.as_ref().unwrap());
    eventually("Postgres is started again", || postmaster(&service).is_some_and(|id| Some(id) != killed));
    service.cli(&["status", &run]).exits(0);
}

#[test]
fn database_url_is_used_in_place_of_a_private_cluster() {
    let owner = Service::start();
    let (mut guest, mut command) = (Service::stopped(), command());
    command.env("DATABASE_URL", database_url(&owner));
    guest.launch(command, &[]);
    assert_eq!(guest.column("/projects", "name"), ["compiler"]);
    assert_eq!(Vec::from_iter(contents(guest.data.path()).into_iter().map(|(name, _)| name)), ["secret.key"]);
}

#[test]
fn it_runs_as_an_ordinary_user_and_with_no_postgres_on_the_path() {
    let (mut service, programs) = (Service::stopped(), folder(&[]));
    let mut command = command();
    if service.data.path().metadata().unwrap().uid() == 0 {
        const NOBODY: u32 = 65534;
        let copy = programs.path().join("spirv-review");
        Output::of(Command::new("cp").arg(EXECUTABLE).arg(&copy)).exits(0);
        [service.data.path(), programs.path()]
            .iter()
            .for_each(|folder| std::os::unix::fs::chown(folder, Some(NOBODY), Some(NOBODY)).unwrap());
        command = isolated(Command::new(copy));
        command.uid(NOBODY).gid(NOBODY).current_dir("/");
    }
    if std::path::Path::new("/usr/lib/postgresql").exists() {
        command.env("PATH", "/nowhere");
    }
    service.launch(command, &[]);
    assert_eq!(service.http.get(format!("{}/healthz", service.url)).send().unwrap().status(), 200);
}

#[test]
fn a_wrong_set_up_says_what_to_do() {
    let data = folder(&[]);
    let serve = |name: &str, value: &str| {
        Output::of(command().args(["serve", "--listen", "127.0.0.1:0", "--data-dir"]).arg(data.path()).env(name, value))
            .exits(2)
    };
    serve("SPIRV_REVIEW_POSTGRES_BIN", "/nowhere").says("apt install postgresql");
    let broken = folder(&[]);
    let complaint = "postgres: error while loading shared libraries: libxml2.so.2: cannot open shared object file";
    let script = format!("printf '#!/bin/sh\\necho {complaint} >&2; exit 127\\n' | tee initdb >postgres && chmod +x *");
    Output::of(&mut shell(broken.path(), &script)).exits(0);
    serve("SPIRV_REVIEW_POSTGRES_BIN", broken.path().to_str().unwrap())
        .says("libxml2.so.2 is missing")
        .says("apt install libxml2");
    serve("SPIRV_REVIEW_ADMIN_TOKEN", "short").says("at least 16 characters");
    serve("DATABASE_URL", "nonsense").says("DATABASE_URL is not a Postgres URL");
    let demo = ["serve", "--demo", "--workers", "0", "--data-dir"];
    Output::of(command().args(demo).arg(data.path())).exits(2).says("--demo needs a worker");
}
