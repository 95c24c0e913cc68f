//! The paths that name files inside a folder, a manifest or a patch.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

const LONGEST_PATH: usize = 1024;

/// Why a path could lead out of the folder that it is joined to, or name nothing there, on any system.
pub fn check_relative(path: &str) -> Result<(), String> {
    let is_drive = matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    let has_part = |is_bad: fn(&str) -> bool| path.split(['/', '\\']).any(is_bad);
    let cause = match () {
        () if path.starts_with(['/', '\\']) || is_drive => "is absolute",
        () if has_part(|part| part == "..") => "holds `..`",
        () if has_part(|part| part.is_empty() || part == ".") => "has an empty or `.` part",
        () if has_part(|part| part.eq_ignore_ascii_case(".git")) => "leads into `.git`",
        () if path.contains('\0') => "holds a NUL character",
        () if path.len() > LONGEST_PATH => "is longer than 1024 bytes",
        () => return Ok(()),
    };
    Err(format!("the path {path:?} {cause}"))
}

/// Chooses paths by globs. As in `.gitignore`, one without a slash matches at any depth, and a folder's matches
/// everything in it.
#[derive(Clone, Default)]
pub struct PathFilter {
    include: GlobSet,
    exclude: GlobSet,
}

impl PathFilter {
    pub fn new(include: &[String], exclude: &[String]) -> Result<PathFilter, globset::Error> {
        Ok(PathFilter { include: glob_set(include)?, exclude: glob_set(exclude)? })
    }

    pub fn accepts(&self, path: &str) -> bool {
        (self.include.is_empty() || self.include.is_match(path)) && !self.exclude.is_match(path)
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
        for path in
            ["/etc/passwd", "../x", "a/../../x", "a\\..\\x", "C:\\x", "a//b", "", "./a", "a/.git/config", "a\0b"]
        {
            assert!(check_relative(path).is_err(), "{path}");
        }
        for path in ["a..b", "a/b.c", "..a/<b>.spv", "é/ x"] {
            assert_eq!(check_relative(path), Ok(()));
        }
    }

    #[test]
    fn globs_work_as_in_gitignore() {
        let filter = PathFilter::new(&["*.spvasm".into()], &["old".into(), "a/*.spvasm".into()]).unwrap();
        let accepted = ["x.spvasm", "b/c/x.spvasm", "a/b/x.spvasm", "x.hlsl", "b/old/x.spvasm", "a/x.spvasm"]
            .map(|path| filter.accepts(path));
        assert_eq!(accepted, [true, true, true, false, false, false]);
    }
}
