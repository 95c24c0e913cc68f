//! The executable's entry point. All else is in the library.

use std::process::ExitCode;

/// Diffing many small files on many threads spends a third of its time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    spirv_review::main()
}
