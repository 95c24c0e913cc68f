//! Finds the key that encrypts forge tokens and webhook secrets, or makes one.

use crate::server::actions::vault::Vault;
use anyhow::Context;
use std::io::Write;
use std::path::{Path, PathBuf};

const VARIABLE: &str = "SPIRV_REVIEW_SECRET_KEY";
const FILE: &str = "secret.key";

/// What `backup` and `restore` say about it.
#[cfg(unix)]
pub const NOT_IN_A_BACKUP: &str = "A backup does not hold the key to its forge tokens and webhook secrets. That is \
    SPIRV_REVIEW_SECRET_KEY, or else secret.key in the data folder that it was made from.";

/// A service that has nowhere to keep a key still starts, since reviewing needs none.
pub fn vault(data_folder: anyhow::Result<PathBuf>, may_create: bool) -> anyhow::Result<Vault> {
    if let Some(key) = super::setting(VARIABLE) {
        return Vault::new(&key).with_context(|| format!("cannot use {VARIABLE}"));
    }
    let file = data_folder.and_then(|folder| {
        if may_create && !folder.join(FILE).exists() {
            create(&folder).with_context(|| format!("cannot keep a key in {}", folder.display()))?;
        }
        Ok(folder.join(FILE))
    });
    match file {
        Ok(file) if file.exists() => read(&file).with_context(|| format!("cannot use {}", file.display())),
        Ok(_) => Ok(Vault::default()),
        Err(cause) => {
            tracing::warn!("no forge or webhook can be added until you set {VARIABLE}: {cause:#}");
            Ok(Vault::default())
        }
    }
}

fn read(file: &Path) -> anyhow::Result<Vault> {
    Vault::new(encoding_rs::UTF_8.decode(&std::fs::read(file)?).0.trim())
}

/// Only its owner can read the file, and it is whole and on the disk before anything is encrypted with it.
fn create(folder: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut fresh = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(fresh, "{}", crate::random::secret())?;
    fresh.as_file().sync_all()?;
    match fresh.persist_noclobber(folder.join(FILE)) {
        // Another service that shares the folder was first.
        Err(failure) if failure.error.kind() == std::io::ErrorKind::AlreadyExists => return Ok(()),
        outcome => outcome?,
    };
    #[cfg(unix)]
    std::fs::File::open(folder)?.sync_all()?;
    tracing::info!("made the key {}; keep a copy, and give every process the same", folder.join(FILE).display());
    Ok(())
}
