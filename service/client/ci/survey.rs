//! Looks through a checkout for the folders that hold a compiler's expectations.

use super::repository::Repository;
use crate::tool::inputs::git;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

/// glslang's listings come after the syntax tree, which can be long. Enough of them start earlier than this.
const BYTES_READ: u64 = 16 << 10;
const SOURCE_EXTENSIONS: [&str; 10] = ["c", "cc", "cpp", "h", "hpp", "inc", "md", "py", "rs", "go"];

/// The languages other than SPIR-V that a compiler's outputs come in.
const SHADER_EXTENSIONS: [&str; 13] =
    ["comp", "frag", "geom", "glsl", "hlsl", "mesh", "metal", "msl", "task", "tesc", "tese", "vert", "wgsl"];
/// The names that test suites give their folder of expectations, apart from those that end in `results`.
const FOLDER_NAMES: [&str; 11] = [
    "baseline",
    "baselines",
    "expectations",
    "expected",
    "golden",
    "goldens",
    "out",
    "outputs",
    "reference",
    "references",
    "snapshots",
];
/// What they put in an expectation's own name, where it stands beside its input.
pub const INFIX: &str = ".expected.";

/// Which of a folder's files are expectations. Those that say so by a name come first, as SPIR-V may also be an input.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Members {
    All,
    WithInfix,
    WithSuffix(String),
}

/// Expectations below one folder.
pub struct Find {
    /// From the repository's root.
    pub folder: String,
    pub members: Members,
    pub files: usize,
}

/// The likeliest first.
pub fn survey(repository: &Repository) -> anyhow::Result<Vec<Find>> {
    let listing =
        String::from_utf8_lossy(&git::run(&repository.root, ["ls-files", "-z", "--recurse-submodules"])?).into_owned();
    let paths: Vec<&str> = listing.split_terminator('\0').collect();
    let kind = |path| Some((kind_of(&repository.root, path)?, path));
    let mut kinds: BTreeMap<(&str, Members), Vec<&str>> = BTreeMap::new();
    for (kind, path) in paths.par_iter().copied().filter_map(kind).collect::<Vec<_>>() {
        kinds.entry(kind).or_default().push(path);
    }
    let find = |((start, members), shaders): ((&str, Members), Vec<&str>)| {
        let folder = if members == Members::All { start } else { common_folder(&shaders) };
        let is_member = |path: &&&str| match &members {
            Members::All => true,
            Members::WithInfix => path.contains(INFIX),
            Members::WithSuffix(suffix) => path.ends_with(suffix),
        };
        let files = paths.iter().filter(|path| path.starts_with(folder)).filter(is_member).count();
        Find { folder: folder.strip_suffix('/').unwrap_or(".").to_owned(), members, files }
    };
    let mut finds: Vec<Find> = kinds.into_iter().map(find).collect();
    finds.sort_by_key(|find| (matches!(find.members, Members::WithSuffix(_)), std::cmp::Reverse(find.files)));
    Ok(finds)
}

/// How the paths of a shader's like start, and what sets them apart. `None` for what is no compiler's output.
fn kind_of<'a>(root: &Path, path: &'a str) -> Option<(&'a str, Members)> {
    let (top, name) = (path.find('/').map_or("", |end| &path[..=end]), path.rsplit('/').next()?);
    let extension = name.rfind('.').map_or("", |start| &name[start..]);
    let is_shader = || SHADER_EXTENSIONS.contains(&extension.trim_start_matches('.')) || holds_spirv(&root.join(path));
    let says_so = |folder: &&str| {
        let name = folder.rsplit('/').nth(1).unwrap_or_default().to_lowercase();
        FOLDER_NAMES.contains(&name.as_str()) || name.ends_with("results")
    };
    match path.match_indices('/').map(|(end, _)| &path[..=end]).find(says_so) {
        _ if name.contains(INFIX) => is_shader().then_some((top, Members::WithInfix)),
        Some(folder) => is_shader().then_some((folder, Members::All)),
        None => holds_spirv(&root.join(path)).then(|| (top, Members::WithSuffix(extension.to_owned()))),
    }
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

/// It ends in a slash, or is empty.
fn common_folder<'a>(paths: &[&'a str]) -> &'a str {
    let mut folders = paths[0].rmatch_indices('/').map(|(index, _)| &paths[0][..=index]);
    folders.find(|folder| paths.iter().all(|path| path.starts_with(folder))).unwrap_or_default()
}
