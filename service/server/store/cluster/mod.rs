//! The private Postgres cluster that `serve` runs when it is given no `DATABASE_URL`.

mod backup;
mod binaries;
mod folder;
mod swap;

use anyhow::{Context, bail, ensure};
use folder::Folder;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;

pub use folder::{default_data_folder, is_full};

const ROLE: &str = "spirv_review";
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How many polls a Postgres that was left behind gets to shut down.
const SHUTDOWN_POLLS: usize = 1200;
/// Postgres refuses to start while the backends of a killed one are still exiting.
const START_ATTEMPTS: usize = 5;

pub struct Cluster {
    folder: Folder,
    binaries: PathBuf,
    postgres: Option<Child>,
}

impl Cluster {
    /// Locks the data folder, creates a cluster in it if there is none, and returns when that takes connections.
    pub async fn start(data_folder: &Path) -> anyhow::Result<Cluster> {
        let mut cluster = Cluster::of(Folder::open(data_folder)?).await?;
        if !cluster.folder.cluster.join("data/PG_VERSION").exists() {
            cluster.initialise().await?;
        }
        cluster.launch().await?;
        Ok(cluster)
    }

    /// A cluster that exists, without starting it.
    pub async fn visit(data_folder: &Path) -> anyhow::Result<Cluster> {
        Cluster::of(Folder::visit(data_folder)?).await
    }

    async fn of(folder: Folder) -> anyhow::Result<Cluster> {
        let version = std::fs::read_to_string(folder.cluster.join("data/PG_VERSION")).ok();
        let binaries = binaries::find(version.as_deref().map(str::trim), &folder).await?;
        Ok(Cluster { folder, binaries, postgres: None })
    }

    pub async fn is_running(&self) -> bool {
        match self.options().connect().await {
            Ok(connection) => connection.close().await.is_ok(),
            Err(_) => false,
        }
    }

    /// Shuts Postgres down, if this process has started it.
    pub async fn stop(mut self) {
        if let Some(postgres) = &mut self.postgres {
            postgres.id().map(|id| kill(Pid::from_raw(id as i32), Signal::SIGINT));
            let _ = postgres.wait().await;
        }
    }

    /// The socket is in a folder that only its owner and root can enter, which is all the authentication there is.
    pub fn options(&self) -> PgConnectOptions {
        PgConnectOptions::new_without_pgpass()
            .socket(&self.folder.reachable)
            .port(5432)
            .username(ROLE)
            .database("postgres")
            .ssl_mode(sqlx::postgres::PgSslMode::Disable)
    }

    /// Starts Postgres again whenever it dies, and shuts it down at `stop`.
    pub async fn supervise(mut self, stop: CancellationToken) {
        if self.postgres.is_none() {
            // It is another process's. Our way to its socket has to stay open all the same.
            return stop.cancelled().await;
        }
        loop {
            if let Some(postgres) = &mut self.postgres {
                if stop.run_until_cancelled(postgres.wait()).await.is_none() {
                    return self.stop().await;
                }
                tracing::warn!("Postgres has stopped; starting it again");
            }
            if let Err(error) = self.launch().await {
                tracing::error!("{error:#}");
                self.postgres = None;
                if stop.run_until_cancelled(tokio::time::sleep(Duration::from_secs(2))).await.is_none() {
                    return;
                }
            }
        }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.binaries.join(program));
        // In its own process group it outlives Ctrl-C for long enough that the service can finish its work.
        command.current_dir("/").stdin(Stdio::null()).process_group(0).env_clear().env("LC_ALL", "C");
        command.envs(["PATH", "LD_LIBRARY_PATH"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        if let Some((user, group)) = self.folder.owner {
            command.uid(user).gid(group);
        }
        command
    }

    /// The cluster gets its final name only when it is whole.
    async fn initialise(&self) -> anyhow::Result<()> {
        let unfinished = self.folder.cluster.join("unfinished");
        if unfinished.exists() {
            std::fs::remove_dir_all(&unfinished)?;
        }
        let mut initdb = self.command("initdb");
        initdb.args([
            "--encoding=UTF8",
            "--locale=C",
            "--auth=trust",
            "--data-checksums",
            "--username",
            ROLE,
            "--pgdata",
        ]);
        let output = initdb.arg(self.folder.reachable.join("unfinished")).output().await;
        let output = output.with_context(|| format!("cannot run initdb from {}", self.binaries.display()))?;
        ensure!(output.status.success(), "initdb failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        std::fs::rename(unfinished, self.folder.cluster.join("data")).context("cannot put the new cluster in place")
    }

    async fn launch(&mut self) -> anyhow::Result<()> {
        self.stop_left_over().await?;
        for _ in 0..START_ATTEMPTS {
            let log = std::fs::OpenOptions::new().create(true).append(true).open(&self.folder.log)?;
            let mut command = self.command("postgres");
            command.arg("-D").arg(self.folder.reachable.join("data")).stdout(log.try_clone()?).stderr(log);
            let socket = format!(
                "unix_socket_directories=\"{}\"",
                self.folder.reachable.display().to_string().replace('"', "\"\"")
            );
            let settings =
                [&socket, "listen_addresses=", "port=5432", "fsync=on", "synchronous_commit=on", "log_checkpoints=off"];
            let mut postgres = command
                .args(settings.iter().flat_map(|setting| ["-c", setting]))
                .spawn()
                .context("cannot start Postgres")?;
            while postgres.try_wait()?.is_none() {
                if self.is_running().await {
                    self.postgres = Some(postgres);
                    return Ok(());
                }
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            tokio::time::sleep(10 * POLL_INTERVAL).await;
        }
        let log = std::fs::read(&self.folder.log).unwrap_or_default();
        bail!(
            "Postgres does not start: {} (see {})",
            String::from_utf8_lossy(&log).lines().last().unwrap_or_default(),
            self.folder.log.display()
        )
    }

    /// Stops a Postgres that a killed service left behind. We hold the folder's lock, so it is nobody else's.
    async fn stop_left_over(&self) -> anyhow::Result<()> {
        let lock = self.folder.cluster.join("data/postmaster.pid");
        let Ok(text) = std::fs::read_to_string(&lock) else { return Ok(()) };
        if let Some(pid) = text.lines().next().and_then(|line| line.trim().parse().ok()).filter(|&pid| pid > 1) {
            if self.is_our_postgres(pid).await {
                kill(Pid::from_raw(pid), Signal::SIGINT).context("cannot stop the Postgres that was left behind")?;
            }
            for polls in 0.. {
                if !self.is_our_postgres(pid).await {
                    break;
                }
                ensure!(polls < SHUTDOWN_POLLS, "the Postgres that was left behind, process {pid}, does not stop");
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            // Postgres clears a stale lock itself, unless the number now belongs to a zombie or another program.
            if kill(Pid::from_raw(pid), None).is_ok() {
                let _ = std::fs::remove_file(lock);
                let _ = std::fs::remove_file(self.folder.cluster.join(".s.PGSQL.5432.lock"));
            }
        }
        Ok(())
    }

    async fn is_our_postgres(&self, pid: i32) -> bool {
        let arguments = match std::fs::read(format!("/proc/{pid}/cmdline")) {
            Ok(arguments) => arguments,
            Err(_) => Command::new("ps")
                .args(["-o", "command=", "-p", &pid.to_string()])
                .output()
                .await
                .map(|ps| ps.stdout)
                .unwrap_or_default(),
        };
        // Where the system shows a process's folder, that tells ours from another cluster's.
        let folder = std::fs::read_link(format!("/proc/{pid}/cwd")).ok();
        String::from_utf8_lossy(&arguments).contains("unix_socket_directories=")
            && folder.is_none_or(|folder| folder == self.folder.cluster.join("data"))
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.postgres.as_ref().and_then(Child::id).map(|id| kill(Pid::from_raw(id as i32), Signal::SIGINT));
    }
}
