//! What names and other short texts may hold.

use crate::server::model::{Error, Result};

/// A name that is safe in a URL and on a command line. `what` is "a project", say.
pub fn check<'a>(what: &str, name: &'a str) -> Result<&'a str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if name.len() <= 64 && name.starts_with(|first: char| first.is_ascii_alphanumeric()) && name.bytes().all(is_plain) {
        return Ok(name);
    }
    let rule = "1 to 64 letters, digits, dots, hyphens or underscores, starting with a letter or digit";
    Err(Error::invalid("invalid_name", format!("the name of {what} needs {rule}")))
}

/// One line of free text, such as a branch.
pub fn check_line(what: &str, text: Option<&str>) -> Result<()> {
    match text {
        Some(text) if text.is_empty() || text.len() > 255 || text.contains(char::is_control) => {
            Err(Error::invalid("invalid_request", format!("{what} needs 1 to 255 bytes without control characters")))
        }
        _ => Ok(()),
    }
}

pub fn check_comment(text: &str) -> Result<()> {
    match text.chars().count() {
        ..=10_000 => Ok(()),
        _ => Err(Error::invalid("invalid_request", "a comment may have 10,000 characters at most")),
    }
}

/// What a form can offer for its suite and branch fields.
pub struct KnownNames {
    pub suites: Vec<String>,
    pub branches: Vec<String>,
}
