//! Seeded histories of a repository with a release branch, whose CI jobs finish in any order.
//!
//! Two things must hold. No change passes on a protected branch or in its queue without an approval of that very change,
//! and no approval serves for two landings. And what was approved in a pull request passes with no further help.

use crate::support::*;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

const BRANCHES: [&str; 2] = ["main", "release/1"];
const FILES: usize = 4;
const VERSIONS: usize = 3;
const STEPS: usize = 60;

/// A file, with its version before and after.
type Edit = (usize, usize, usize);

fn text(file: usize, version: usize) -> String {
    format!("file {file} in version {version}\n")
}

struct Commit {
    parent: Option<usize>,
    files: [usize; FILES],
}

struct PullRequest {
    target: usize,
    /// The version that it gives to each file that it touches.
    wishes: BTreeMap<usize, usize>,
    latest_run: Option<i64>,
    is_open: bool,
}

#[derive(Clone, Debug)]
struct Job {
    commit: usize,
    /// The commit whose expectations git would give.
    base: usize,
    branch: usize,
    pull_request: Option<usize>,
    /// For a queue's entry, the pull requests in it.
    queued: Vec<usize>,
}

struct History<'a> {
    service: &'a Service,
    suite: String,
    in_git: bool,
    random: u64,
    commits: Vec<Commit>,
    heads: [usize; 2],
    requests: Vec<PullRequest>,
    waiting: Vec<Job>,
    runs: BTreeMap<i64, Job>,
    /// How often each edit was approved for each branch.
    approvals: BTreeMap<(usize, Edit), usize>,
    rejected: BTreeSet<(usize, Edit)>,
    passed_queues: usize,
    log: Vec<String>,
}

impl History<'_> {
    fn below(&mut self, limit: usize) -> usize {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.random >> 33) as usize % limit
    }

    fn commit(&mut self, parent: usize, wishes: &BTreeMap<usize, usize>) -> usize {
        let mut files = self.commits[parent].files;
        wishes.iter().for_each(|(&file, &version)| files[file] = version);
        self.commits.push(Commit { parent: Some(parent), files });
        self.commits.len() - 1
    }

    fn ancestors(&self, commit: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(commit), |&commit| self.commits[commit].parent)
    }

    fn upload(&mut self, job: Job) -> i64 {
        let manifest = |commit: usize| {
            Value::from_iter(
                (0..FILES).map(|file| (file.to_string(), hash(text(file, self.commits[commit].files[file])))),
            )
        };
        let mut run = json!({"suite": self.suite, "commit": job.commit.to_string(), "outputs": manifest(job.commit)});
        match job.pull_request {
            Some(number) => {
                (run["pull_request"], run["target_branch"]) = (json!(number + 1), json!(BRANCHES[job.branch]))
            }
            None => run["branch"] = json!(BRANCHES[job.branch]),
        }
        run["merge_queue"] = json!(!job.queued.is_empty());
        match self.in_git {
            true => run["baseline"] = manifest(job.base),
            false => run["ancestors"] = Value::from_iter(self.ancestors(job.commit).map(|commit| commit.to_string())),
        }
        let id = self.service.api("POST /projects/compiler/runs", run)["id"].as_i64().unwrap();
        self.service.api(&format!("POST /runs/{id}/finish"), Value::Null);
        self.service.get(&format!("/runs/{id}?wait=25"));
        self.log.push(format!("run {id} {job:?} {:?}", self.edits(id)));
        if let Some(number) = job.pull_request.filter(|_| job.queued.is_empty()) {
            self.requests[number].latest_run = Some(id);
        }
        self.runs.insert(id, job);
        id
    }

    /// A run's changes with their states. An added file was in a version that no file has.
    fn edits(&self, run: i64) -> Vec<(Edit, String)> {
        let edit = |change: &Value| {
            let file = change["path"].as_str().unwrap().parse().unwrap();
            let version = |side: &str| {
                (0..VERSIONS).find(|&version| change[side] == hash(text(file, version))).unwrap_or(VERSIONS)
            };
            ((file, version("old_hash"), version("new_hash")), change["state"].as_str().unwrap().to_owned())
        };
        self.service.get(&format!("/runs/{run}/changes"))["items"].as_array().unwrap().iter().map(edit).collect()
    }

    fn has_passed(&self, run: i64) -> bool {
        self.service.status(&run.to_string()) == "passed"
    }

    fn decide(&mut self, run: i64, kind: &str) {
        let (branch, edits) = (self.runs[&run].branch, self.edits(run));
        if edits.is_empty() {
            return;
        }
        self.service.api(&format!("POST /runs/{run}/decisions"), json!({"kind": kind, "all": true}));
        self.log.push(format!("{kind} run {run}"));
        for (edit, _) in edits {
            match kind {
                "approve" => *self.approvals.entry((branch, edit)).or_default() += 1,
                _ => drop(self.rejected.insert((branch, edit))),
            }
        }
        assert_eq!(self.has_passed(run), kind == "approve", "{:#?}", self.log);
    }

    /// A push to a pull request, or a rebase of it.
    fn push(&mut self, number: usize) {
        let (branch, wishes) = (self.requests[number].target, self.requests[number].wishes.clone());
        let (base, commit) = (self.heads[branch], self.commit(self.heads[branch], &wishes));
        self.waiting.push(Job { commit, base, branch, pull_request: Some(number), queued: Vec::new() });
    }

    fn open(&mut self, target: usize, wishes: BTreeMap<usize, usize>) {
        self.requests.push(PullRequest { target, wishes, latest_run: None, is_open: true });
        self.push(self.requests.len() - 1);
    }

    fn land(&mut self, branch: usize, commit: usize) {
        let base = std::mem::replace(&mut self.heads[branch], commit);
        self.waiting.push(Job { commit, base, branch, pull_request: None, queued: Vec::new() });
    }

    /// Up to three green pull requests enter the queue, and land if its last entry passes.
    fn queue(&mut self, branch: usize) {
        let is_ready = |request: &PullRequest| {
            request.is_open && request.target == branch && request.latest_run.is_some_and(|run| self.has_passed(run))
        };
        let members: Vec<usize> =
            (0..self.requests.len()).filter(|&number| is_ready(&self.requests[number])).take(3).collect();
        let (base, mut commit, mut entries) = (self.heads[branch], self.heads[branch], Vec::new());
        for (place, &number) in members.iter().enumerate() {
            commit = self.commit(commit, &self.requests[number].wishes.clone());
            let position = self.below(entries.len() + 1);
            entries.insert(
                position,
                Job { commit, base, branch, pull_request: Some(number), queued: members[..=place].to_vec() },
            );
        }
        let mut may_land = false;
        for entry in entries {
            let latest_runs = entry.queued.iter().map(|&number| self.requests[number].latest_run.unwrap());
            let approved: BTreeSet<Edit> = latest_runs.flat_map(|run| self.edits(run)).map(|(edit, _)| edit).collect();
            let (is_last, run) = (entry.commit == commit, self.upload(entry));
            for (edit, state) in self.edits(run) {
                let must_pass = approved.contains(&edit)
                    && !self.rejected.contains(&(branch, edit))
                    && !self.has_landed(branch, edit);
                assert!(state == "approved" || !must_pass, "{edit:?} stalls in run {run}: {:#?}", self.log);
            }
            may_land |= is_last && self.has_passed(run);
        }
        if may_land {
            members.iter().for_each(|&number| self.requests[number].is_open = false);
            self.passed_queues += 1;
            self.land(branch, commit);
        }
    }

    /// Such a landing may have used the approval up.
    fn has_landed(&self, branch: usize, edit: Edit) -> bool {
        self.landings().contains_key(&(branch, edit))
    }

    /// For each approved edit on a protected branch, the commits that brought it.
    fn landings(&self) -> BTreeMap<(usize, Edit), BTreeSet<usize>> {
        let mut landings: BTreeMap<(usize, Edit), BTreeSet<usize>> = BTreeMap::new();
        for (&run, job) in self.runs.iter().filter(|(_, job)| job.pull_request.is_none()) {
            for (edit @ (file, _, version), _) in self.edits(run).into_iter().filter(|(_, state)| state == "approved") {
                let brought_by =
                    self.ancestors(job.commit).take_while(|&commit| self.commits[commit].files[file] == version).last();
                landings.entry((job.branch, edit)).or_default().extend(brought_by);
            }
        }
        landings
    }

    fn step(&mut self) {
        let (branch, file, version) = (self.below(3) / 2, self.below(FILES), self.below(VERSIONS));
        let number = self.below(self.requests.len().max(1));
        let request = self.requests.get(number);
        let (is_open, latest_run) =
            (request.is_some_and(|request| request.is_open), request.and_then(|request| request.latest_run));
        match self.below(20) {
            0..=2 => self.open(branch, [(file, version)].into()),
            // A backport, or a second landing.
            3 if number < self.requests.len() => self.open(branch, self.requests[number].wishes.clone()),
            4 if self.heads[branch] > 0 => {
                let head = &self.commits[self.heads[branch]];
                let before = self.commits[head.parent.unwrap()].files.into_iter().enumerate();
                self.open(branch, before.filter(|&(file, version)| head.files[file] != version).collect());
            }
            5 if is_open => self.push(number),
            6 if is_open => {
                self.requests[number].wishes.insert(file, version);
                self.push(number);
            }
            7 => {
                let commit = self.commit(self.heads[branch], &[(file, version)].into());
                self.land(branch, commit);
            }
            8 if latest_run.is_some() => {
                let run = latest_run.unwrap();
                let (has_passed, edits, retry) =
                    (self.has_passed(run), self.edits(run), self.upload(self.runs[&run].clone()));
                assert!(
                    !has_passed
                        || self.has_passed(retry)
                        || self.edits(retry).iter().map(|edit| edit.0).ne(edits.iter().map(|edit| edit.0))
                );
            }
            9 if is_open && version == 0 => latest_run.into_iter().for_each(|run| self.decide(run, "reject")),
            10..=12 => self.queue(branch),
            _ => self.finish_a_job(),
        }
    }

    fn finish_a_job(&mut self) {
        if !self.waiting.is_empty() {
            let index = self.below(self.waiting.len());
            let job = self.waiting.remove(index);
            let (eagerness, run) = (if job.pull_request.is_some() { 4 } else { 2 }, self.upload(job));
            if !self.has_passed(run) && self.below(5) < eagerness {
                self.decide(run, "approve");
            }
        }
    }

    fn check_what_passed(&self) {
        for (&run, job) in self.runs.iter().filter(|(_, job)| job.pull_request.is_none() || !job.queued.is_empty()) {
            for (edit, _) in self.edits(run).iter().filter(|(_, state)| state == "approved") {
                assert!(
                    self.approvals.contains_key(&(job.branch, *edit)),
                    "nobody approved {edit:?} of run {run}: {:#?}",
                    self.log
                );
            }
            for (file, &version) in self.commits[job.commit].files.iter().enumerate().filter(|_| self.has_passed(run)) {
                // With expectations in git, a run answers only for what its own push changed.
                let is_old = version == self.commits[if self.in_git { job.base } else { 0 }].files[file];
                let is_approved = self
                    .approvals
                    .keys()
                    .any(|&(branch, edit)| (branch, edit.0, edit.2) == (job.branch, file, version));
                assert!(is_old || is_approved, "run {run} passed with file {file} unapproved: {:#?}", self.log);
            }
        }
        for (change, commits) in self.landings() {
            assert!(commits.len() <= self.approvals[&change], "{change:?} landed in {commits:?}: {:#?}", self.log);
        }
    }
}

fn play(in_git: bool) {
    let service = Service::start_with(&[]);
    service.cli(&["project", "create", "compiler", "--release-branch", "release/*"]).exits(0);
    for content in (0..FILES).flat_map(|file| (0..VERSIONS).map(move |version| text(file, version))) {
        crate::uploads::put(&service, &hash(&content), &content);
    }
    let (seeds, mut passed_queues) = (std::env::var("SEEDS").map_or(4, |seeds| seeds.parse().unwrap()), 0);
    for seed in 0..seeds {
        let mut history = History {
            service: &service,
            suite: format!("seed-{seed}"),
            in_git,
            random: seed,
            commits: vec![Commit { parent: None, files: [0; FILES] }],
            heads: [0; 2],
            requests: Vec::new(),
            waiting: Vec::new(),
            runs: BTreeMap::new(),
            approvals: BTreeMap::new(),
            rejected: BTreeSet::new(),
            passed_queues: 0,
            log: vec![format!("seed {seed}")],
        };
        let first = history.upload(Job { commit: 0, base: 0, branch: 0, pull_request: None, queued: Vec::new() });
        history.decide(first, "approve");
        (0..STEPS).for_each(|_| history.step());
        (0..history.waiting.len()).for_each(|_| history.finish_a_job());
        history.check_what_passed();
        passed_queues += history.passed_queues;
    }
    assert!(passed_queues as u64 >= seeds, "the histories hardly land anything");
}

#[test]
fn with_expectations_in_git_nothing_passes_unapproved_and_nothing_approved_stalls() {
    play(true);
}

#[test]
fn with_expectations_in_the_service_nothing_passes_unapproved_and_nothing_approved_stalls() {
    play(false);
}
