//! Looks through a checkout for the folders that hold a compiler's SPIR-V expectations.

use super::repository::Repository;
use crate::tool::inputs::git;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

/// glslang's listings come after the syntax tree, which can be long. Enough of them start earlier than this.
const BYTES_READ: u64 = 16 << 10;
const SOURCE_EXTENSIONS: [&str; 10] = ["c", "cc", "cpp", "h", "hpp", "inc", "md", "py", "rs", "go"];

/// Files of one kind below one folder.
pub struct Find {
    /// From the repository's root.
    pub folder: String,
    pub suffix: String,
    pub files: usize,
}

/// The largest first.
pub fn survey(repository: &Repository) -> anyhow::Result<Vec<Find>> {
    let listing =
        String::from_utf8_lossy(&git::run(&repository.root, ["ls-files", "-z", "--recurse-submodules"])?).into_owned();
    let paths: Vec<&str> = listing.split_terminator('\0').collect();
    let found: Vec<&str> = paths.into_par_iter().filter(|path| holds_spirv(&repository.root.join(path))).collect();
    let mut kinds: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
    for path in found {
        let top = path.split_once('/').map_or("", |(top, _)| top);
        kinds.entry((top, suffixes(path).last().unwrap_or_default())).or_default().push(path);
    }
    let mut finds: Vec<Find> = kinds.values().map(|paths| describe(paths)).collect();
    finds.sort_by_key(|find| std::cmp::Reverse(find.files));
    Ok(finds)
}

fn holds_spirv(file: &Path) -> bool {
    let extension = file.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    if ["spv", "spvasm"].contains(&extension) || SOURCE_EXTENSIONS.contains(&extension) {
        return !SOURCE_EXTENSIONS.contains(&extension);
    }
    let mut start = Vec::new();
    let is_read = std::fs::File::open(file).and_then(|file| file.take(BYTES_READ).read_to_end(&mut start)).is_ok();
    let text = encoding_rs::UTF_8.decode(&start).0;
    let starts_module =
        |line: &str| ["OpCapability ", "// Module Version "].iter().any(|start| line.trim_start().starts_with(start));
    is_read && (start.starts_with(&0x0723_0203_u32.to_le_bytes()) || text.lines().any(starts_module))
}

/// `.expected.spvasm` and then `.spvasm`, for `x/a.expected.spvasm`.
fn suffixes(path: &str) -> impl Iterator<Item = &str> {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.match_indices('.').map(|(index, _)| &name[index..])
}

fn describe(paths: &[&str]) -> Find {
    let mut folders = paths[0].rmatch_indices('/').map(|(index, _)| &paths[0][..=index]);
    let folder = folders.find(|folder| paths.iter().all(|path| path.starts_with(folder)));
    let shared: Vec<&str> =
        suffixes(paths[0]).filter(|suffix| paths.iter().all(|path| path.ends_with(suffix))).collect();
    // A longer one would also name the shader's language or stage, and leave out the first test in another.
    let suffix = shared.iter().find(|suffix| suffix.starts_with(".expected")).or(shared.last());
    Find {
        folder: folder.map_or(".", |folder| folder.trim_end_matches('/')).to_owned(),
        suffix: suffix.copied().unwrap_or_default().to_owned(),
        files: paths.len(),
    }
}
