//! The data folder: its lock, and who owns the cluster in it.

use anyhow::{Context, bail};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::unistd::{Uid, User};
use std::fs::{self, File, TryLockError};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

/// What is left of a Unix socket's path for its folder.
const LONGEST_SOCKET_FOLDER: usize = 88;

pub fn default_data_folder() -> anyhow::Result<PathBuf> {
    if Uid::effective().is_root() {
        return Ok("/var/lib/spirv-review".into());
    }
    let base = std::env::var_os("XDG_DATA_HOME").filter(|base| !base.is_empty()).map(PathBuf::from);
    Ok(base
        .or(std::env::home_dir().map(|home| home.join(".local/share")))
        .context("there is no home folder; give --data-dir")?
        .join("spirv-review"))
}

pub(super) struct Folder {
    /// Holds the cluster and its socket.
    pub cluster: PathBuf,
    /// The same folder, by a path that is short enough for a socket and that Postgres's user can follow.
    pub reachable: PathBuf,
    pub log: PathBuf,
    pub downloads: PathBuf,
    /// The user and group to run Postgres as, if we are root, whom it refuses.
    pub owner: Option<(u32, u32)>,
    _lock: Option<File>,
    _handle: File,
}

/// Whether a data folder's disk lacks the room for one more segment of Postgres's log.
pub fn is_full(root: &Path) -> bool {
    let disk = nix::sys::statvfs::statvfs(root);
    disk.is_ok_and(|disk| u128::from(disk.blocks_available()) * u128::from(disk.fragment_size()) < 16 << 20)
}

impl Folder {
    /// Creates the folder if need be, and locks it.
    pub fn open(root: &Path) -> anyhow::Result<Folder> {
        let root = fs::create_dir_all(root)
            .and_then(|()| root.canonicalize())
            .with_context(|| format!("cannot create {}", root.display()))?;
        let lock = File::create(root.join("lock")).with_context(|| format!("cannot write in {}", root.display()))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("another spirv-review is using {}; stop it, or give another --data-dir", root.display())
            }
            outcome => outcome.with_context(|| format!("cannot lock {}", root.display()))?,
        }
        let cluster = root.join("postgres");
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&cluster)?;
        Folder::at(&root, Some(lock))
    }

    /// A folder that has a cluster, and may be another process's.
    pub fn visit(root: &Path) -> anyhow::Result<Folder> {
        let version = root.join("postgres/data/PG_VERSION").metadata();
        version
            .with_context(|| format!("cannot find a database in {}; --data-dir names its folder", root.display()))?;
        Folder::at(&root.canonicalize()?, None)
    }

    fn at(root: &Path, lock: Option<File>) -> anyhow::Result<Folder> {
        let cluster = root.join("postgres");
        let owner = Uid::effective().is_root().then(|| hand_over(&cluster)).transpose()?;

        let handle = File::open(&cluster).with_context(|| format!("cannot open {}", cluster.display()))?;
        let is_closed = |folder: &Path| {
            folder
                .metadata()
                .is_ok_and(|about| about.mode() & 1 == 0 && Some(about.uid()) != owner.map(|owner| owner.0))
        };
        let mut reachable = cluster.clone();
        if cluster.as_os_str().len() > LONGEST_SOCKET_FOLDER || owner.is_some() && root.ancestors().any(is_closed) {
            // Postgres inherits the open folder, so those above it can stay closed to its user.
            fcntl(&handle, FcntlArg::F_SETFD(FdFlag::empty()))?;
            reachable = format!("/proc/self/fd/{}", handle.as_raw_fd()).into();
            if !reachable.is_dir() {
                bail!(
                    "Postgres cannot reach {}; give a --data-dir with a short path through folders that every user may enter",
                    root.display()
                );
            }
        }
        Ok(Folder {
            cluster,
            reachable,
            log: root.join("postgres.log"),
            downloads: root.join("downloads"),
            owner,
            _lock: lock,
            _handle: handle,
        })
    }
}

/// Gives root's new folder to an unprivileged user. One that has such an owner keeps it.
fn hand_over(cluster: &Path) -> anyhow::Result<(u32, u32)> {
    let about = cluster.metadata()?;
    if about.uid() != 0 {
        return Ok((about.uid(), about.gid()));
    }
    let user = ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok()?);
    let user = user
        .context("Postgres does not run as root, and there is no user named postgres or nobody; run as another user")?;
    let (user, group) = (user.uid.as_raw(), user.gid.as_raw());
    for entry in walkdir::WalkDir::new(cluster) {
        std::os::unix::fs::lchown(entry?.path(), Some(user), Some(group))?;
    }
    Ok((user, group))
}
