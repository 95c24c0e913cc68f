//! The tool's patch reader, on a small folder. The tool keeps it private, so its source is built in.

#![no_main]
#![allow(dead_code, reason = "only the patch reader is used")]

#[path = "../../../service/common"]
mod common {
    pub mod renames;
    pub mod source_rules;
}
#[path = "../../../service/paths.rs"]
mod paths;
#[path = "../../../service/tool"]
mod tool {
    pub mod inputs;
}

use std::sync::LazyLock;
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    std::fs::create_dir(folder.path().join("d")).unwrap();
    ["a", "d/b"].iter().for_each(|path| std::fs::write(folder.path().join(path), "one\ntwo\nthree\n").unwrap());
    folder
});

libfuzzer_sys::fuzz_target!(|patch: &[u8]| {
    for pair in tool::inputs::patch::pairs(patch, FOLDER.path()).unwrap_or_default() {
        assert_eq!(paths::check_relative(&pair.path), Ok(()));
    }
});
