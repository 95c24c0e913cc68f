//! Backups of the private cluster, in pg_dump's custom format. Both ways work while a service is using it.

use super::swap;
use super::{Cluster, ROLE};
use crate::server::store;
use anyhow::{Context, ensure};
use std::fs::File;
use std::path::Path;
use std::process::Stdio;
use tokio::process::Command;

impl Cluster {
    fn tool(&self, program: &str, database: &str) -> Command {
        let mut command = self.command(program);
        command
            .args(["--port", "5432", "--username", ROLE, "--dbname", database, "--host"])
            .arg(&self.folder.reachable);
        command.stderr(Stdio::piped()).kill_on_drop(true);
        command
    }

    /// The file appears only when it is whole, and only its owner can read it.
    pub async fn back_up(&self, file: &Path) -> anyhow::Result<u64> {
        let file = std::path::absolute(file)?;
        let cannot_write = || format!("cannot write {}", file.display());
        let draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file)).with_context(cannot_write)?;
        let mut dump = self.tool("pg_dump", "postgres");
        finish(dump.arg("--format=custom").stdout(draft.as_file().try_clone()?)).await.context("pg_dump failed")?;
        draft.as_file().sync_all().with_context(cannot_write)?;
        Ok(draft.persist(&file).map_err(|failure| failure.error).with_context(cannot_write)?.metadata()?.len())
    }

    /// Nothing changes unless the whole backup can be read and migrated.
    pub async fn restore(&self, backup: File, may_replace: bool) -> anyhow::Result<swap::Rights> {
        let served = store::open(self.options()).await?;
        let advice = "this data folder has projects or accounts; give --replace to lose them, or another --data-dir";
        ensure!(may_replace || swap::is_empty(&served).await?, advice);
        swap::create_scratch(&served).await?;
        let prepare = async {
            let mut unpack = self.tool("pg_restore", swap::SCRATCH);
            unpack.args(["--single-transaction", "--no-owner", "--no-privileges"]).stdin(backup);
            finish(&mut unpack).await.context("the file is not a whole backup")?;
            let scratch = self.options().database(swap::SCRATCH);
            ensure!(swap::is_ours(&scratch).await?, "the file is a backup of another program's database");
            let restored = store::open(scratch).await?;
            swap::keep_numbers(&served, &restored).await?;
            let rights = swap::keep_revocations(&served, &restored).await?;
            swap::analyze(&restored).await?;
            restored.close().await;
            Ok(rights)
        };
        let rights = match prepare.await {
            Ok(rights) => rights,
            Err(error) => {
                swap::remove_scratch(&served).await?;
                return Err(error.context("nothing was restored"));
            }
        };
        served.close().await;
        swap::swap(&self.options()).await.context("cannot put the restored database in place")?;
        Ok(rights)
    }
}

async fn finish(command: &mut Command) -> anyhow::Result<()> {
    let output = command.spawn().context("cannot run it; is Postgres's client installed?")?.wait_with_output().await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim().replace('\n', " "));
    Ok(())
}
