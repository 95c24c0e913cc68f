//! The paths that name files inside a folder, a manifest or a patch.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use std::path::{Path, PathBuf};

const LONGEST_PATH: usize = 1024;

/// Why a path could lead out of the folder that it is joined to, or name nothing there, on any system.
pub fn check_relative(path: &str) -> Result<(), String> {
    let unescaped = bytes_of(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let (given, path) = (path, unescaped.as_deref().filter(|_| cfg!(unix)).unwrap_or(path));
    // Outside Windows, `a:b` is a name like any other.
    let is_drive = matches!(path.as_bytes(), [letter, b':', rest @ ..]
        if letter.is_ascii_alphabetic() && (cfg!(windows) || matches!(rest, [b'/' | b'\\', ..])));
    let has_part = |is_bad: fn(&str) -> bool| path.split(['/', '\\']).any(is_bad);
    let cause = match () {
        () if path.starts_with(['/', '\\']) || is_drive => "is absolute",
        () if has_part(|part| part == "..") => "holds `..`",
        () if has_part(|part| part.is_empty() || part == ".") => "has an empty or `.` part",
        () if has_part(|part| part.eq_ignore_ascii_case(".git")) => "leads into `.git`",
        () if path.contains('\0') => "holds a NUL character",
        () if given.len() > LONGEST_PATH => "is longer than 1024 bytes",
        () => return Ok(()),
    };
    Err(format!("the path {given:?} {cause}"))
}

/// A relative path as text, with `/` between its parts. One that is not UTF-8 is escaped, as in `caf\xe9`.
pub fn name_of(relative: &Path) -> String {
    match relative.to_str() {
        Some(name) => name.replace(std::path::MAIN_SEPARATOR, "/"),
        None => name_from_bytes(relative.as_os_str().as_encoded_bytes()),
    }
}

/// The same for a path as git or a patch has it.
pub fn name_from_bytes(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| bytes.escape_ascii().to_string(), str::to_owned)
}

/// The reverse of [`name_of`].
pub fn path_of(name: &str) -> PathBuf {
    #[cfg(unix)]
    if let Some(bytes) = bytes_of(name) {
        return <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into();
    }
    name.into()
}

/// The bytes that an escaped name stands for, or `None` if it stands for itself.
fn bytes_of(name: &str) -> Option<Vec<u8>> {
    let (mut rest, mut bytes) = (Some(name.as_bytes()).filter(|_| name.contains("\\x"))?, Vec::new());
    while let Some(&first) = rest.first() {
        let is_spelled = |byte: &u8| rest.starts_with(byte.escape_ascii().to_string().as_bytes());
        let byte = if first == b'\\' { (0..=u8::MAX).find(is_spelled) } else { Some(first).filter(is_spelled) }?;
        rest = &rest[byte.escape_ascii().len()..];
        bytes.push(byte);
    }
    str::from_utf8(&bytes).is_err().then_some(bytes)
}

/// What the outputs of one shader share: `a.wgsl` for `a.wgsl.expected.hlsl`, and `out/a` for `out/msl/a.msl`.
pub fn shader_of(path: &str) -> String {
    const LANGUAGES: [&str; 10] = ["spv", "spvasm", "hlsl", "msl", "metal", "glsl", "wgsl", "ir", "ron", "dot"];
    const STAGES: [&str; 3] = ["Vertex", "Fragment", "Compute"];
    if let Some((shader, _)) = path.rsplit_once(".expected.") {
        return shader.to_owned();
    }
    let Some((stem, _)) = path.rsplit_once('.').filter(|(_, ending)| LANGUAGES.contains(ending)) else {
        return path.to_owned();
    };
    let stem = match Vec::from_iter(stem.rsplitn(3, '.'))[..] {
        [stage, _entry_point, shader] if STAGES.contains(&stage) => shader,
        _ => stem,
    };
    let mut parts = Vec::from_iter(stem.split('/'));
    if let [.., folder, _] = parts[..]
        && LANGUAGES.contains(&folder)
    {
        parts.remove(parts.len() - 2);
    }
    parts.join("/")
}

/// Chooses paths by globs. As in `.gitignore`, one without a slash matches at any depth, and a folder's matches
/// everything in it.
#[derive(Clone, Default)]
pub struct PathFilter {
    include: GlobSet,
    exclude: GlobSet,
    /// The excluding globs that start with `!`. What they match stays, whatever the others say.
    exceptions: GlobSet,
}

impl PathFilter {
    pub fn new(include: &[String], exclude: &[String]) -> Result<PathFilter, globset::Error> {
        let exceptions = Vec::from_iter(exclude.iter().filter_map(|glob| glob.strip_prefix('!')).map(str::to_owned));
        let exclude = Vec::from_iter(exclude.iter().filter(|glob| !glob.starts_with('!')).cloned());
        Ok(PathFilter { include: glob_set(include)?, exclude: glob_set(&exclude)?, exceptions: glob_set(&exceptions)? })
    }

    pub fn accepts(&self, path: &str) -> bool {
        let is_excluded = self.exclude.is_match(path) && !self.exceptions.is_match(path);
        (self.include.is_empty() || self.include.is_match(path)) && !is_excluded
    }
}

fn glob_set(globs: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        let glob = glob.trim_end_matches('/');
        let glob = if glob.contains('/') {
            glob.trim_start_matches("./").trim_start_matches('/').to_owned()
        } else {
            format!("**/{glob}")
        };
        for glob in [format!("{glob}/**"), glob] {
            set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
        }
    }
    set.build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_that_could_escape_are_refused() {
        for path in [
            "/etc/passwd",
            "../x",
            "a/../../x",
            "a\\..\\x",
            "C:\\x",
            "a//b",
            "",
            "./a",
            "a/.git/config",
            "a\0b",
            r"\xe9/../a",
        ] {
            assert!(check_relative(path).is_err(), "{path}");
        }
        for path in ["a..b", "a/b.c", "..a/<b>.spv", "é/ x", "a:b", r"\xe9/\xe9"] {
            assert_eq!(check_relative(path), Ok(()));
        }
    }

    #[cfg(unix)]
    #[test]
    fn every_name_leads_back_to_its_file() {
        for bytes in [&b"caf\xe9"[..], b"a/\xff'\\\n", "café".as_bytes(), br"a\x41", br"a\xc3\xa9"] {
            let path = Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes));
            assert_eq!(path_of(&name_of(path)), path);
        }
    }

    #[test]
    fn the_outputs_of_one_shader_are_known_by_their_names() {
        let of = |paths: [&str; 3]| paths.map(shader_of);
        assert_eq!(
            of(["t/a.wgsl.expected.dxc.hlsl", "t/a.wgsl.expected.spvasm", "t/a.wgsl"]),
            ["t/a.wgsl", "t/a.wgsl", "t/a"]
        );
        assert_eq!(of(["out/msl/a.msl", "out/spv/a.spvasm", "out/glsl/a.main.Vertex.glsl"]), ["out/a"; 3]);
        assert_eq!(of(["a.frag.out", "a.vert.out", "hlsl/a.hlsl"]), ["a.frag.out", "a.vert.out", "a"]);
    }

    #[test]
    fn globs_work_as_in_gitignore() {
        let filter = PathFilter::new(&["*.spvasm".into()], &["old".into(), "a/*.spvasm".into()]).unwrap();
        let accepted = ["x.spvasm", "b/c/x.spvasm", "a/b/x.spvasm", "x.hlsl", "b/old/x.spvasm", "a/x.spvasm"]
            .map(|path| filter.accepts(path));
        assert_eq!(accepted, [true, true, true, false, false, false]);
    }
}
