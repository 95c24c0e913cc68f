//! The flags for the operator's limits.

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
    /// The longest that a request's headers may take, and that its body or a connection may be silent
    #[arg(long, value_name = "TIME", env = "SPIRV_REVIEW_STALL_LIMIT", default_value = "1m", value_parser = humantime::parse_duration)]
    pub stall_limit: std::time::Duration,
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
