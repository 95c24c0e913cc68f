//! The service behind a real PgBouncer.

use crate::support::*;
use std::process::{Child, Command, Stdio};

struct Pooler(Child);

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn pgbouncer_works_by_session_and_is_refused_by_transaction() {
    let Some(program) =
        ["pgbouncer", "/usr/sbin/pgbouncer"].into_iter().find(|name| Command::new(name).arg("-V").output().is_ok())
    else {
        assert!(std::env::var_os("SPIRV_REVIEW_REQUIRE_TOOLS").is_none(), "pgbouncer is not installed");
        return eprintln!("skipped: pgbouncer is not installed");
    };
    let owner = Service::start_with(&["--workers", "0"]);
    let sockets = owner.data.path().join("postgres");
    let database = format!("host={} user=spirv_review dbname=postgres", sockets.display());
    let settings = format!(
        "[databases]\nsession = {database} pool_mode=session\ntransaction = {database} pool_mode=transaction\n\
         [pgbouncer]\nunix_socket_dir = {}\nlisten_port = 6432\nauth_type = any\ndefault_pool_size = 40\n",
        sockets.display()
    );
    write(&sockets, &[("pgbouncer.ini", &settings)]);
    let mut pooler = Command::new(program);
    // Like Postgres, it refuses to run as root.
    let user = std::os::unix::fs::MetadataExt::uid(&sockets.metadata().unwrap());
    std::os::unix::process::CommandExt::uid(&mut pooler, user);
    let _pooler = Pooler(pooler.arg(sockets.join("pgbouncer.ini")).stderr(Stdio::null()).spawn().unwrap());
    eventually("PgBouncer listens", || sockets.join(".s.PGSQL.6432").exists());

    let through = |mode: &str| {
        let mut command = command();
        command
            .env("DATABASE_URL", format!("postgres://spirv_review@localhost:6432/{mode}?host={}", sockets.display()));
        command
    };
    let mut service = Service::stopped();
    let refused = Output::of(through("transaction").args(["worker", "--data-dir"]).arg(service.data.path()));
    refused.exits(2).says("pool_mode = session");
    service.launch(through("session"), &[]);
    service.cli(&["project", "create", "compiler"]).exits(0);
    assert_eq!(service.status(&service.upload(&[("a", "1")], &[("a", "2")], &[])), "pending");
}
