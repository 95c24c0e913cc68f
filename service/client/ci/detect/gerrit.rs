//! The CI systems that Gerrit starts: Jenkins with its Gerrit Trigger, and Zuul with its legacy variables.

use super::{Before, Origin, number, variable};
use crate::wire::ContentHash;

pub fn on_jenkins() -> Origin {
    let build = variable("BUILD_TAG");
    let is_merged = variable("GERRIT_EVENT_TYPE").is_some_and(|event| event == "change-merged");
    match number("GERRIT_CHANGE_NUMBER").filter(|_| !is_merged) {
        Some(change) => Origin {
            commit: variable("GERRIT_PATCHSET_REVISION"),
            ..of_change(change, number("GERRIT_PATCHSET_NUMBER"), variable("GERRIT_BRANCH"), build)
        },
        None => Origin {
            commit: variable("GERRIT_NEWREV"),
            branch: variable("GERRIT_BRANCH").or(branch_of(variable("GERRIT_REFNAME"))),
            before: Before::new(variable("GERRIT_OLDREV")),
            build,
            is_checked_out: true,
            ..Origin::default()
        },
    }
}

/// Zuul builds a merge of its own making, so a change is known only by its patch set.
pub fn on_zuul() -> Origin {
    // The variables do not name the buildset, so its jobs are known by what they build.
    let built = ["ZUUL_PIPELINE", "ZUUL_CHANGE", "ZUUL_PATCHSET", "ZUUL_CHANGE_IDS", "ZUUL_NEWREV"].map(variable);
    let build = Some(format!("zuul-{:.16}", ContentHash::of(format!("{built:?}").as_bytes())));
    match number("ZUUL_CHANGE") {
        Some(change) => Origin {
            merge_queue: variable("ZUUL_PIPELINE").is_some_and(|pipeline| pipeline == "gate"),
            is_build_ambiguous: true,
            ..of_change(change, number("ZUUL_PATCHSET"), variable("ZUUL_BRANCH"), build)
        },
        None => Origin {
            commit: variable("ZUUL_NEWREV"),
            branch: variable("ZUUL_BRANCH").or(branch_of(variable("ZUUL_REFNAME").or(variable("ZUUL_REF")))),
            before: Before::new(variable("ZUUL_OLDREV")),
            build,
            is_checked_out: true,
            ..Origin::default()
        },
    }
}

fn of_change(change: u32, patch_set: Option<u32>, target_branch: Option<String>, build: Option<String>) -> Origin {
    let pull_request = Some(change);
    Origin {
        pull_request,
        patch_set,
        target_branch,
        build,
        is_checked_out: true,
        is_pull_request: true,
        ..Origin::default()
    }
}

/// Older versions of Gerrit leave `refs/heads/` out.
fn branch_of(reference: Option<String>) -> Option<String> {
    let reference = reference?;
    let branch = reference.strip_prefix("refs/heads/").unwrap_or(&reference);
    (!branch.starts_with("refs/")).then(|| branch.to_owned())
}
