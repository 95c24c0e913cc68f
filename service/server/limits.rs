//! The operator's limits, and the refusals that name them.

use super::{Error, Result};
use crate::report::thousands;
use crate::wire::Limits;
use clap::value_parser;

/// About what a path and its hash take in a manifest, on two sides.
const BYTES_PER_LISTED_FILE: usize = 400;

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitArguments {
    /// The largest file, in MiB
    #[arg(long, value_name = "N", env = "SPIRV_REVIEW_MAX_FILE_MIB", default_value_t = 64, value_parser = value_parser!(u16).range(1..=512))]
    max_file_mib: u16,
    /// The most files on each side of a run
    #[arg(long, value_name = "N", env = "SPIRV_REVIEW_MAX_FILES", default_value_t = 200_000, value_parser = value_parser!(u32).range(1..))]
    max_files: u32,
    /// The largest request that starts a run or sends content, in MiB once decompressed [default: room for the two above]
    #[arg(long, value_name = "N", env = "SPIRV_REVIEW_MAX_UPLOAD_MIB", value_parser = value_parser!(u16).range(1..))]
    max_upload_mib: Option<u16>,
    /// The largest other request, in MiB once decompressed
    #[arg(long, value_name = "N", env = "SPIRV_REVIEW_MAX_REQUEST_MIB", default_value_t = 4, value_parser = value_parser!(u16).range(1..))]
    max_request_mib: u16,
    /// The most wrong passwords for one name from one address in 15 minutes
    #[arg(long, value_name = "N", env = "SPIRV_REVIEW_MAX_SIGN_IN_ATTEMPTS", default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
    max_sign_in_attempts: u32,
}

impl LimitArguments {
    pub fn limits(&self) -> Limits {
        let (file_mib, run_files) = (usize::from(self.max_file_mib), self.max_files as usize);
        let room_mib = (file_mib + 16).max((run_files * BYTES_PER_LISTED_FILE) >> 20);
        Limits {
            file_bytes: file_mib << 20,
            run_files,
            upload_bytes: self.max_upload_mib.map_or(room_mib, usize::from) << 20,
            request_bytes: usize::from(self.max_request_mib) << 20,
            sign_in_attempts: self.max_sign_in_attempts,
        }
    }
}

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
