//! What git passes to an external diff driver, and what it wants back.

use super::{FilePair, Input, git};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The first git that knows `trustExitCode`. An older one takes any status but 0 for a crash.
const FIRST_TRUSTING_GIT: [u32; 2] = [2, 46];

pub fn is_called_by_git() -> bool {
    std::env::var_os("GIT_DIFF_PATH_COUNTER").is_some()
}

/// The pair that git hands to an external diff driver: `path old-file old-id old-mode new-file new-id new-mode`,
/// then the new path and a message if the file was renamed.
pub fn pair(arguments: &[PathBuf]) -> Option<FilePair> {
    let is_mode =
        |mode: &Path| mode.to_str().is_some_and(|mode| mode == "." || mode.bytes().all(|digit| digit.is_ascii_digit()));
    let [old_path, old, _, old_mode, new, _, new_mode, renamed @ ..] = arguments else { return None };
    let name = |path: &PathBuf| path.display().to_string();
    // These are file names, even `-`.
    let input =
        |file: &PathBuf| if file == Path::new("/dev/null") { Input::Missing } else { Input::File(file.clone()) };
    let pair = FilePair::new(name(old_path), name(renamed.first().unwrap_or(old_path)), input(old), input(new));
    (is_mode(old_mode) && is_mode(new_mode) && renamed.len() <= 2).then_some(pair)
}

/// Where git's own arguments start in a command line. They are no flags, even if a path starts with `-`.
pub fn start_of_arguments(command_line: &[OsString]) -> Option<usize> {
    let words: Vec<PathBuf> = command_line.iter().map(PathBuf::from).collect();
    [7, 9].into_iter().filter_map(|count| words.len().checked_sub(count)).find(|&start| pair(&words[start..]).is_some())
}

/// Whether git takes the status 1 to mean that `path` differs. The setting beside the one that named the driver counts.
pub fn is_status_trusted(path: &str) -> bool {
    let ask = |arguments: &[&str]| git::text(Path::new("."), arguments).ok();
    let variable = std::env::var("GIT_EXTERNAL_DIFF_TRUST_EXIT_CODE").unwrap_or_default().to_lowercase();
    let by_variable = matches!(variable.as_str(), "true" | "yes" | "on" | "1");
    if !by_variable && ask(&["config", "--get-regexp", r"^diff\..*trustexitcode$"]).is_none() {
        return false;
    }
    let is_set = |name: &str| ask(&["config", "--type=bool", name]).is_some_and(|value| value == "true");
    let attribute = ask(&["check-attr", "diff", "--", path]).unwrap_or_default();
    let driver = attribute.rsplit(' ').next().unwrap_or_default();
    let is_trusted = match () {
        () if ask(&["config", &format!("diff.{driver}.command")]).is_some() => {
            is_set(&format!("diff.{driver}.trustExitCode"))
        }
        () if std::env::var_os("GIT_EXTERNAL_DIFF").is_some() => by_variable,
        () if ask(&["config", "diff.external"]).is_some() => is_set("diff.trustExitCode"),
        () => by_variable,
    };
    let version = || -> Vec<u32> {
        ask(&["version"]).unwrap_or_default().split([' ', '.']).filter_map(|number| number.parse().ok()).collect()
    };
    is_trusted && (!is_called_by_git() || version()[..] >= FIRST_TRUSTING_GIT[..])
}
