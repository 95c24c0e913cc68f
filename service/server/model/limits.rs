//! The refusals that name the operator's limits.

use super::{Error, Result};
use crate::common::report::thousands;
use crate::wire::Limits;

impl Limits {
    pub fn check_file(&self, bytes: usize) -> Result<()> {
        let refusal = || format!("a file may have {} MiB at most (--max-file-mib)", self.file_bytes >> 20);
        if bytes <= self.file_bytes { Ok(()) } else { Err(Error::too_large(refusal())) }
    }

    pub fn check_run(&self, files: usize) -> Result<()> {
        let refusal = || format!("a run may have {} files at most (--max-files)", thousands(self.run_files as u64));
        if files <= self.run_files { Ok(()) } else { Err(Error::too_large(refusal())) }
    }

    pub fn request_refusal(&self) -> Error {
        let (upload, other) = (self.upload_bytes >> 20, self.request_bytes >> 20);
        Error::too_large(format!(
            "once decompressed, an upload's request may have {upload} MiB at most (--max-upload-mib), and any other \
             {other} MiB (--max-request-mib)"
        ))
    }
}
