//! Which of a project's protected branches a run is on, or is meant for.
//!
//! The protected branches are the baseline branch and the release branches. Each has its own baselines, and takes only
//! the approvals of pull requests that are meant for it.

use super::{Error, Result, names};
use crate::wire::Project;

const MOST_GLOBS: usize = 100;
const NOT_IN_BRANCH_NAMES: [char; 8] = [' ', '~', '^', ':', '?', '*', '[', '\\'];

/// The branches that an upload names.
pub struct Named {
    pub is_pull_request: bool,
    pub branch: Option<String>,
    pub target_branch: Option<String>,
}

#[derive(Debug, PartialEq)]
pub struct Placement {
    pub on_protected_branch: bool,
    /// `None` stands for the baseline branch, where everything else ends up.
    pub release_branch: Option<String>,
}

pub fn place(project: &Project, named: &Named) -> Placement {
    // A fork names its branch as it likes, so a pull request's own never counts.
    let branch = if named.is_pull_request { &named.target_branch } else { &named.branch };
    let release_branch = branch.clone().filter(|branch| project.is_release_branch(branch));
    let is_protected = release_branch.is_some() || branch.as_ref() == Some(&project.baseline_branch);
    Placement { on_protected_branch: is_protected && !named.is_pull_request, release_branch }
}

/// Where an earlier run belongs once the protected branches have changed, if that is elsewhere.
///
/// The runs of a branch that has become protected count as if it always had been. A former baseline branch hands its
/// baselines on, as after a rename, unless the change `is_switch` to a branch that has runs of its own.
pub fn place_again(project: &Project, named: &Named, earlier: &Placement, is_switch: bool) -> Option<Placement> {
    let now = place(project, named);
    let is_for_baseline_branch = named.target_branch.as_ref() == Some(&project.baseline_branch);
    let placement = match earlier.on_protected_branch {
        _ if now.on_protected_branch || now.release_branch.is_some() || is_for_baseline_branch => now,
        true if is_switch => Placement { on_protected_branch: true, release_branch: named.branch.clone() },
        _ => return None,
    };
    (placement != *earlier).then_some(placement)
}

/// The globs in a list that has spaces or commas between them. A comma inside braces belongs to its glob.
pub fn split_list(list: &str) -> Vec<String> {
    let mut depth = 0;
    let is_separator = |character: char| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character.is_whitespace() || character == ',' && depth <= 0
    };
    list.split(is_separator).filter(|glob| !glob.is_empty()).map(str::to_owned).collect()
}

pub fn check(baseline_branch: Option<&str>, release_branches: &[String]) -> Result<()> {
    names::check_line("the baseline branch", baseline_branch)?;
    if let Some(name) = baseline_branch.filter(|name| name.contains("..") || name.contains(NOT_IN_BRANCH_NAMES)) {
        return Err(Error::invalid("invalid_request", format!("git allows no branch to be called {name:?}")));
    }
    if release_branches.len() > MOST_GLOBS {
        return Err(Error::invalid(
            "invalid_request",
            format!("the release branches may be {MOST_GLOBS} globs at most"),
        ));
    }
    for glob in release_branches {
        names::check_line("a release branch", Some(glob))?;
        if split_list(glob) != [glob.as_str()] {
            let message = format!("{glob:?} is not one glob; give each release branch by itself");
            return Err(Error::invalid("invalid_request", message));
        }
        globset::Glob::new(glob).map_err(|error| Error::invalid("invalid_request", error.to_string()))?;
    }
    Ok(())
}
