//! Decisions and comments.

use super::{ChangeId, ContentHash, DecisionId, DecisionKind, ItemId, Run, RunId};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

messages! {
    /// Give exactly one of `all`, `proved`, `paths`, `family`, `pattern`, `variant` and `variants`.
    #[serde(deny_unknown_fields)]
    pub struct NewDecision {
        /// `approve` or `reject`.
        pub kind: DecisionKind,
        /// Every change that needs review.
        #[serde(default)]
        pub all: bool,
        #[serde(default)]
        pub paths: Vec<String>,
        /// Every change that is proved to behave as before, and in which nothing else has changed.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub proved: bool,
        /// A pattern with all its other forms.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub family: Option<String>,
        pub pattern: Option<String>,
        pub variant: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub variants: Vec<String>,
        /// Leave out what is already approved or rejected.
        #[serde(default)]
        pub only_pending: bool,
        /// The run's `last_decision` when it was read. What was decided otherwise since then is left as it is.
        pub seen: Option<DecisionId>,
        /// With `seen`: decide what was on offer then, and let one's own rejections stand too. The pages decide in this way.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub as_seen: bool,
        /// Approve what is rejected too. With `seen`, approve what was rejected then, and nothing else.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub overrule: bool,
        /// An approval of all, a pattern or a variant leaves out newly invalid files, also those that prove so later,
        /// unless this is false.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub except_invalid: Option<bool>,
        #[serde(default)]
        pub comment: String,
        /// Requests with the same key are one decision, so that one can be repeated.
        pub key: Option<String>,
    }

    pub struct DecisionOutcome {
        /// Null if there was nothing to decide.
        pub decision: Option<Decision>,
        /// The number of files that were left alone because of a contrary decision.
        pub skipped: u64,
        /// What there is to know about the files that an approval in bulk has left out or covered, since they are newly
        /// invalid or behave differently.
        pub warning: Option<String>,
        pub run: Run,
    }

    /// A comment is on a pattern, on a change or one of its lines, or else on the run.
    #[derive(Default)]
    pub struct NewComment {
        pub text: String,
        pub pattern: Option<String>,
        pub change_id: Option<ChangeId>,
        /// `o12` for line 12 of the old file, `n12` for the new.
        pub line: Option<String>,
        /// Whether the line is one of the raw text diff.
        #[serde(default)]
        pub raw: bool,
    }

    #[serde(deny_unknown_fields)]
    pub struct Resolution {
        pub resolved: bool,
    }

    pub struct Decision {
        pub id: DecisionId,
        pub run_id: RunId,
        /// A decision outlives its run, which retention may remove.
        #[serde(skip)]
        pub has_run: bool,
        pub kind: DecisionKind,
        /// What was decided on, in words.
        pub subject: String,
        pub files: i64,
        pub author: String,
        pub comment: String,
        pub undoes: Option<DecisionId>,
        pub undone_by: Option<DecisionId>,
        pub created_at: DateTime<Utc>,
    }

    /// One file that a decision covered.
    pub struct DecisionItem {
        pub id: ItemId,
        pub suite: String,
        pub path: String,
        pub old_hash: Option<ContentHash>,
        pub new_hash: Option<ContentHash>,
        pub engine_version: String,
        /// Whether it covered the whole change, or only the edits of `variants`.
        pub whole: bool,
        pub variants: Vec<String>,
    }

    pub struct Comment {
        pub id: i64,
        /// The run that it was made in.
        pub run_id: RunId,
        pub pattern: Option<String>,
        /// The pattern's title.
        pub title: Option<String>,
        /// The change at its path, in the run that was asked about if that has one.
        pub change_id: Option<ChangeId>,
        pub path: Option<String>,
        pub line: Option<String>,
        pub raw: bool,
        /// Whether what it is on has changed or gone since, so that only its own run shows it.
        pub outdated: bool,
        pub resolved_by: Option<String>,
        pub author: String,
        pub text: String,
        pub created_at: DateTime<Utc>,
    }

    /// A decision on the same path that does not carry over to a change.
    pub struct Hint {
        pub relation: Relation,
        #[serde(flatten)]
        pub decision: Decision,
    }
}

words! {
    /// What a hint's decision was on.
    Relation {
        /// The same change, somewhere else
        Same = "same",
        /// The change that this one reverts
        Reverse = "reverse",
        /// The same output, against a baseline with another meaning
        OtherBaseline = "other-baseline",
        /// Another change to the file, earlier in this pull request or branch
        Earlier = "earlier",
    }
}

impl NewDecision {
    /// One that selects nothing yet.
    pub fn of(kind: DecisionKind) -> NewDecision {
        let (all, paths, proved, family, pattern, variant, variants) = Default::default();
        let (only_pending, seen, as_seen, overrule, except_invalid, comment, key) = Default::default();
        NewDecision {
            kind,
            all,
            paths,
            proved,
            family,
            pattern,
            variant,
            variants,
            only_pending,
            seen,
            as_seen,
            overrule,
            except_invalid,
            comment,
            key,
        }
    }

    /// Whether it selects edits by their rule, and not whole files.
    pub fn is_by_rule(&self) -> bool {
        self.family.is_some() || self.pattern.is_some() || self.variant.is_some() || !self.variants.is_empty()
    }

    /// Whether it leaves alone all that was not rejected.
    pub fn only_overrules(&self) -> bool {
        self.overrule && self.seen.is_some()
    }
}

impl Relation {
    pub fn description(self) -> &'static str {
        match self {
            Relation::Same => "the same change",
            Relation::Reverse => "the change that this one reverts",
            Relation::OtherBaseline => "the same output against another baseline",
            Relation::Earlier => "an earlier, different change to this file",
        }
    }
}
