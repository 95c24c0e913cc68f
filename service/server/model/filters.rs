//! What lists can be narrowed down by. Each is read from a query string.

use crate::wire::{ChangeId, Optimised, Outcome, State, Status, Validation, Verdict};

#[derive(Clone, Debug, Default, serde::Deserialize, serde::Serialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RunFilter {
    pub suite: Option<String>,
    /// A commit, or the start of one.
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub pull_request: Option<i64>,
    #[param(inline)]
    pub status: Option<Status>,
    /// Only runs that no later one has replaced.
    pub current: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, serde::Serialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ChangeFilter {
    /// Any part of the path.
    pub path: Option<String>,
    /// A folder that the path is in.
    pub folder: Option<String>,
    #[param(inline)]
    pub verdict: Option<Verdict>,
    #[param(inline)]
    pub state: Option<State>,
    /// An opcode in a changed line, such as `OpStore`.
    pub opcode: Option<String>,
    pub pattern: Option<String>,
    /// A pattern, with all its other forms.
    pub family: Option<String>,
    #[param(inline)]
    pub behaviour: Option<Outcome>,
    /// Only what is new since the last review.
    pub new: Option<bool>,
    /// Only files with an interface change.
    pub interface: Option<bool>,
    #[param(inline)]
    pub validation: Option<Validation>,
    #[param(inline)]
    pub optimised: Option<Optimised>,
    /// Only files whose source changed too, or only those that the compiler alone changed.
    pub source_changed: Option<bool>,
    #[param(inline)]
    pub sort: Option<Sort>,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize, serde::Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    Path,
    /// Those that gained the most instructions first.
    Growth,
}

#[derive(Default, serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CommentFilter {
    pub change_id: Option<ChangeId>,
    /// A pattern, or any of its forms.
    pub pattern: Option<String>,
    /// Also those of the pull request's earlier runs.
    #[serde(default)]
    pub earlier: bool,
}
