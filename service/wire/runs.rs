//! Runs, their baselines and their changes.

use super::{ChangeId, ContentHash, DecisionId, DecisionKind, ProjectId, RunId, State, Status, Verdict};
use super::{ChangeKind, Checks, Evidence, EvidenceSummary, FileChoice, Outlier, RunSettings, Source, Sources};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use spirv_review_engine::Measures;
use std::collections::BTreeMap;

messages! {
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct NewRun {
        /// `default` if left out.
        pub suite: Option<String>,
        /// Requests with the same key are the same run, so that one can be repeated.
        pub key: Option<String>,
        pub commit: Option<String>,
        pub branch: Option<String>,
        /// The number of a pull request, a merge request or a change in Gerrit.
        pub pull_request: Option<u32>,
        /// The branch that the pull request is to be merged into.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub target_branch: Option<String>,
        /// Whether the outputs are those of the pull request together with all that are ahead of it in a queue or train.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub merge_queue: bool,
        /// Gerrit's patch set, which gets the vote in place of the commit.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub patch_set: Option<u32>,
        /// GitLab's pipeline, which gets the status in place of the commit.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub pipeline: Option<Pipeline>,
        /// Whether the pull request is a fork's. Its number must then be given.
        #[serde(default)]
        pub from_fork: bool,
        /// The compiler's outputs, as a map from path to SHA-256.
        pub outputs: BTreeMap<String, ContentHash>,
        /// The expectations to compare with, in the same form. If left out, the service's own are used.
        pub baseline: Option<BTreeMap<String, ContentHash>>,
        /// The commit's own expectations where they are not those of `baseline`, with null for one that it removes. Each
        /// needs review unless it means the same as its output.
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        #[cfg_attr(feature = "server", schema(value_type = BTreeMap<String, Option<String>>))]
        pub committed: BTreeMap<String, Option<ContentHash>>,
        /// Where `baseline` came from, in words.
        pub baseline_reason: Option<String>,
        /// The commit whose expectations `baseline` is, if it is one's.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub baseline_commit: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub push: Option<Push>,
        /// The commit that was built and its ancestors, as `git rev-list --topo-order` lists them. They put runs in order,
        /// and find the service's own baseline.
        #[serde(default)]
        pub ancestors: Vec<String>,
        /// Whether the history goes on beyond `ancestors`, as that of a shallow clone does.
        #[serde(default)]
        pub more_ancestors: bool,
        /// Which part of the run this is. The parts need the same `key`.
        pub shard: Option<Shard>,
        /// Whether files that are missing from the outputs stay as they are, and are not removals.
        #[serde(default)]
        pub partial: bool,
        /// Globs of paths that are no part of the comparison.
        #[serde(default)]
        pub ignore: Vec<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub checks: Option<Checks>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub sources: Option<Sources>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub files: Option<FileChoice>,
        /// The settings that the baseline's commit asks for. They count if its protected branch has had no run.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub baseline_settings: Option<RunSettings>,
    }

    /// What orders two runs of a branch or pull request where ancestry cannot, as after a forced push.
    #[derive(Default, PartialEq)]
    #[serde(default, deny_unknown_fields)]
    pub struct Push {
        /// The commit that the branch had before.
        pub before: Option<String>,
        /// A number that grows with each push and that a retried job keeps, such as the pipeline's ID.
        pub sequence: Option<u64>,
        pub committed_at: Option<DateTime<Utc>>,
    }

    #[serde(deny_unknown_fields)]
    pub struct AncestorQuery {
        /// `default` if left out.
        pub suite: Option<String>,
        /// A release branch. Anything else stands for the baseline branch.
        pub branch: Option<String>,
        /// The key of the run that is to be uploaded, so that all its shards get one answer.
        pub key: Option<String>,
        /// A commit and its ancestors, children before parents.
        pub ancestors: Vec<String>,
    }

    /// What a protected branch has seen of a commit's history.
    #[derive(Default)]
    pub struct JudgedAncestor {
        /// The nearest ancestor that has had a run there, or else the one that the commit's last run was compared with.
        pub commit: Option<String>,
        /// Whether the commit's own last run there has passed.
        pub has_passed: bool,
        /// Whether the branch has had a run of any other commit.
        pub has_other_runs: bool,
    }

    #[derive(PartialEq)]
    pub struct Pipeline {
        pub id: u64,
        /// The commit that it builds, which may be a merge that GitLab made.
        pub commit: String,
    }

    #[derive(Copy)]
    pub struct Shard {
        /// From 1.
        pub index: u16,
        pub count: u16,
    }

    pub struct StartedRun {
        #[serde(flatten)]
        pub run: Run,
        /// The hashes whose content must be uploaded before the run is finished.
        pub missing: Vec<ContentHash>,
    }

    pub struct StoredContents {
        pub stored: u64,
    }

    /// What a run's diffs amount to.
    #[derive(Default)]
    #[serde(default)]
    pub struct Summary {
        /// The number of files, by verdict.
        pub verdicts: BTreeMap<Verdict, u64>,
        pub removed_lines: u64,
        pub added_lines: u64,
        /// About how many lines a text diff would show.
        pub text_diff_lines: u64,
        /// How the number of instructions changed, by opcode.
        pub opcodes: BTreeMap<String, i64>,
        /// The number of files with an interface change.
        pub interface_files: u64,
        /// The `instructions`, `words`, `blocks` and `memory_accesses` of the files that differ, as `old` and `new`.
        #[cfg_attr(feature = "server", schema(value_type = Object))]
        pub measures: Measures,
        pub outliers: Vec<Outlier>,
        pub evidence: EvidenceSummary,
        /// How the run looks at less than its baseline's settings do, in words. That is a change of its own.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub looks_at_less: Vec<String>,
    }

    /// What the engine found for a change.
    #[derive(Default)]
    #[serde(default)]
    pub struct Findings {
        pub reasons: Vec<String>,
        pub notes: u64,
        /// Interface changes in words: the first twenty. The diff has all.
        pub interface: Vec<String>,
        pub removed_lines: u64,
        pub added_lines: u64,
        pub text_diff_lines: u64,
        /// The opcodes in changed lines, and how their number changed.
        pub opcodes: BTreeMap<String, i64>,
        /// The file's `instructions`, `words`, `blocks` and `memory_accesses`, as `old` and `new`.
        #[cfg_attr(feature = "server", schema(value_type = Object))]
        pub measures: Measures,
    }

    /// A suite's expectations, as a run on the baseline branch has left them.
    pub struct Baseline {
        pub run_id: RunId,
        pub commit: Option<String>,
        /// Each path's SHA-256.
        pub files: BTreeMap<String, ContentHash>,
    }

    pub struct Run {
        pub id: RunId,
        /// The review page.
        pub url: String,
        #[serde(skip)]
        pub project_id: ProjectId,
        pub project: String,
        pub suite: String,
        pub status: Status,
        pub commit: Option<String>,
        pub branch: Option<String>,
        pub pull_request: Option<i64>,
        pub uploader: String,
        pub engine_version: Option<String>,
        pub from_fork: bool,
        /// Whether it is on the baseline branch or a release branch, and so leaves a baseline.
        pub on_baseline_branch: bool,
        /// The branch that its pull request is to be merged into.
        pub target_branch: Option<String>,
        /// The release branch that it is on or is meant for.
        pub release_branch: Option<String>,
        #[serde(default)]
        pub merge_queue: bool,
        pub patch_set: Option<i64>,
        pub partial: bool,
        pub shards: i32,
        /// The shards that have not arrived, from 1.
        pub missing_shards: Vec<i32>,
        /// Which baseline the run uses and why, in words.
        pub baseline_reason: String,
        /// The run that left this baseline, if it is the service's own.
        pub baseline_run_id: Option<RunId>,
        /// The content hashes of the two manifests, once all has arrived.
        pub baseline_manifest: Option<ContentHash>,
        pub output_manifest: Option<ContentHash>,
        /// The last run of the same pull request or branch that someone reviewed.
        pub previous_run_id: Option<RunId>,
        /// The newest run that has taken its place, as after another push to its pull request.
        pub replaced_by: Option<RunId>,
        /// The runs in which a change that this one's baseline holds is no longer approved. It cannot pass until that is.
        #[serde(default)]
        pub held_by: Vec<RunId>,
        pub summary: Summary,
        /// Whether its diffs are there and their validation is not. It cannot pass until that ends.
        #[serde(default)]
        pub validating: bool,
        /// The number of files whose behaviour is yet to be worked out.
        #[serde(default)]
        pub proving: i64,
        /// The number of pending files that an approval of what is proved would cover.
        #[serde(default)]
        pub pending_proved: i64,
        /// Whether the counts that its pages show have been worked out.
        #[serde(skip)]
        pub is_counted: bool,
        #[serde(default)]
        pub checks: Checks,
        /// The number of changes in each state.
        pub pending: i64,
        pub approved: i64,
        pub rejected: i64,
        /// The ID of the project's newest decision, or 0.
        pub last_decision: DecisionId,
        /// Why the run failed.
        pub error: Option<String>,
        pub created_at: DateTime<Utc>,
    }

    pub struct Change {
        pub id: ChangeId,
        pub run_id: RunId,
        /// Only an output's path is a file's, and only an output is ever written into the expectations.
        #[serde(default)]
        pub kind: ChangeKind,
        pub path: String,
        /// The baseline's path, if the file was renamed.
        pub old_path: Option<String>,
        pub old_hash: Option<ContentHash>,
        pub new_hash: Option<ContentHash>,
        /// Null until the diff is computed.
        pub verdict: Option<Verdict>,
        #[serde(flatten)]
        pub findings: Findings,
        #[serde(flatten)]
        pub evidence: Evidence,
        pub source: Option<Source>,
        pub patterns: Vec<String>,
        pub state: State,
        /// The newest decision that the state rests on, who made it, and in which run.
        pub decision_id: Option<DecisionId>,
        pub decided_by: Option<String>,
        pub decided_in_run: Option<RunId>,
        /// Whether no earlier reviewed run of the pull request or branch had this change.
        pub new_since_review: bool,
        /// Why the diff could not be computed.
        pub error: Option<String>,
    }

    /// A change of a file's meaning on the baseline branch.
    pub struct HistoryEntry {
        pub change_id: ChangeId,
        pub run_id: RunId,
        pub path: String,
        pub old_path: Option<String>,
        pub verdict: Verdict,
        pub state: State,
        pub commit: Option<String>,
        /// Who made the decision that the state rests on, why, and in which pull request.
        pub decided_by: Option<String>,
        pub comment: Option<String>,
        pub pull_request: Option<i64>,
        /// Every decision on it that stands, oldest first.
        pub deciders: Vec<Decider>,
        pub created_at: DateTime<Utc>,
        /// Where the branch took the change back without a change of its own, as it can while that is not approved.
        pub revert: Option<Revert>,
    }

    pub struct Revert {
        pub run_id: RunId,
        pub commit: Option<String>,
        pub created_at: DateTime<Utc>,
    }

    pub struct Decider {
        pub name: String,
        pub kind: DecisionKind,
        pub comment: String,
        pub pull_request: Option<i64>,
    }
}

words! {
    /// What to wait for.
    Until {
        /// The diffs are computed
        Processed = "processed",
        /// The run has passed, was rejected or has failed
        Decided = "decided",
        /// The diffs are computed and validated
        Validated = "validated",
        /// The behaviour of each change is worked out too
        Proved = "proved",
    }
}

impl NewRun {
    pub fn settings(&self) -> RunSettings {
        let checks = self.checks.clone().unwrap_or_default();
        RunSettings { ignore: self.ignore.clone(), partial: self.partial, checks, files: self.files.clone() }
    }
}

impl Run {
    /// Whether it waits for nothing but its evidence.
    pub fn is_about_to_pass(&self) -> bool {
        self.status == Status::Pending
            && (self.validating || self.proving > 0)
            && self.pending == 0
            && self.held_by.is_empty()
    }

    /// Why it cannot pass whatever is decided in it, if that is so.
    pub fn hold_sentence(&self) -> Option<String> {
        let runs = Vec::from_iter(self.held_by.iter().map(|id| format!("run {id}")));
        (!runs.is_empty())
            .then(|| format!("Its baseline holds a change that is no longer approved in {}", runs.join(" and ")))
    }
}

impl Until {
    pub fn is_met_by(self, run: &Run) -> bool {
        match self {
            Until::Processed => run.status.is_processed() && !run.is_about_to_pass(),
            Until::Decided => run.status.is_decided(),
            Until::Validated => {
                run.status == Status::Failed || run.status.is_processed() && !run.validating && !run.is_about_to_pass()
            }
            Until::Proved => Until::Validated.is_met_by(run) && (run.proving == 0 || run.status == Status::Failed),
        }
    }
}

impl Change {
    pub fn has_changed_source(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.changed)
    }
}
