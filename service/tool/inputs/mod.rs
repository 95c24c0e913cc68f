//! Finds the pairs of files to compare: in folders, in git or in a patch.

pub mod driver;
pub mod folders;
pub mod git;
pub mod lfs;
pub mod patch;
pub mod renames;
pub mod selection;
pub mod sources;

use anyhow::Context;
use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// One side of a pair. A file is read only when its turn comes.
#[derive(Clone, Debug)]
pub enum Input {
    Missing,
    File(PathBuf),
    Bytes(Vec<u8>),
    /// An object in git, by its ID.
    Blob(Arc<Mutex<git::Objects>>, String),
    /// A file that is known to be there, with the reason that its content is not known.
    Unknown(String),
}

impl Input {
    /// A file named on the command line, where `-` is standard input and git's `/dev/null` is no file.
    pub fn named(path: &Path) -> anyhow::Result<Input> {
        if path == Path::new("-") {
            let mut bytes = Vec::new();
            std::io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
            Ok(Input::Bytes(bytes))
        } else if path == Path::new("/dev/null") {
            Ok(Input::Missing)
        } else {
            Ok(Input::Bytes(Input::File(path.to_owned()).read()?.unwrap_or_default().into_owned()))
        }
    }

    pub fn read(&self) -> anyhow::Result<Option<Cow<'_, [u8]>>> {
        Ok(match self {
            Input::Missing => None,
            Input::File(path) => {
                Some(std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?.into())
            }
            Input::Bytes(bytes) => Some(bytes.into()),
            Input::Unknown(reason) => anyhow::bail!("{reason}"),
            Input::Blob(objects, id) => Some(objects.lock().unwrap_or_else(PoisonError::into_inner).read(id)?.into()),
        })
    }

    /// Its bytes, or 0 if that is not known without reading it.
    pub fn size(&self) -> u64 {
        match self {
            Input::File(path) => path.metadata().map_or(0, |found| found.len()),
            Input::Bytes(bytes) => bytes.len() as u64,
            Input::Missing | Input::Blob(..) | Input::Unknown(_) => 0,
        }
    }

    pub fn is_missing(&self) -> bool {
        matches!(self, Input::Missing)
    }
}

#[derive(Clone, Debug)]
pub struct FilePair {
    pub path: String,
    /// The old file's path, where it is another.
    pub old_path: Option<String>,
    pub old: Input,
    pub new: Input,
}

impl FilePair {
    pub fn new(old_path: String, path: String, old: Input, new: Input) -> FilePair {
        FilePair { old_path: Some(old_path).filter(|old_path| *old_path != path), path, old, new }
    }
}
