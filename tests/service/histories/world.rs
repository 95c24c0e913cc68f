//! The pull requests, jobs and decisions of one history, and the commands by which the service learns of them.

use super::repository::{BRANCHES, Commit, CommitId, Expectations, FILES, Module, ROOT, Repository, Work};
use crate::cluster::sql;
use crate::support::mock_forge::{Forge, Pipeline};
use crate::support::*;
use serde_json::Value;

/// A service with its forge, which many histories use in turn.
pub struct Stage {
    pub service: Service,
    pub forge: Forge,
    /// Whoever approves never rejects, so no approval is a change of mind.
    pub rejecter: String,
}

pub struct PullRequest {
    pub branch: usize,
    pub work: Vec<Work>,
    pub head: CommitId,
    pub is_open: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trigger {
    Push { before: Option<CommitId> },
    PullRequest(usize),
    Queue(usize),
}

/// A pipeline, which has a check on the forge.
#[derive(Debug)]
pub struct Job {
    pub commit: CommitId,
    pub branch: usize,
    pub trigger: Trigger,
    pub upload: Option<Upload>,
}

/// The last upload of a job, and what was so then.
#[derive(Debug)]
pub struct Upload {
    pub run: String,
    /// The commit that it is to be compared with: its nearest judged ancestor, or a pull request's merge base.
    pub base: CommitId,
    pub was_base_green: bool,
    pub is_partial: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    Whole,
    InShards,
    /// With `--partial`, and without this file.
    Without(usize),
}

/// A difference in meaning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Difference {
    Output { file: usize, old: usize, new: usize },
    Expectation { file: usize, old: usize, new: usize },
    Ignoring(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    ApproveAll,
    OverruleAll,
    Approve(usize),
    Reject(usize),
}

#[derive(Debug)]
pub struct Decision {
    pub id: String,
    pub act: Act,
    pub job: usize,
    /// Each with whether its author knowingly took a newly invalid file.
    pub covers: Vec<(Difference, bool)>,
    pub is_undone: bool,
}

pub struct World<'a> {
    pub stage: &'a Stage,
    pub seed: u64,
    pub repository: Repository,
    pub requests: Vec<PullRequest>,
    pub jobs: Vec<Job>,
    pub decisions: Vec<Decision>,
    /// Whether CI tells the client of a push, or only `--branch` does.
    pub has_variables: bool,
    pub log: Vec<String>,
}

impl Job {
    pub fn pull_request(&self) -> Option<usize> {
        match self.trigger {
            Trigger::Push { .. } => None,
            Trigger::PullRequest(number) | Trigger::Queue(number) => Some(number),
        }
    }
}

impl World<'_> {
    /// What the forge calls a pull request or a pipeline, which no other history has.
    pub fn number(&self, index: usize) -> u64 {
        self.seed * 1000 + 1 + index as u64
    }

    pub fn suite(&self) -> String {
        format!("seed-{}", self.seed)
    }

    pub fn start_job(&mut self, commit: CommitId, branch: usize, trigger: Trigger) -> usize {
        let job = Job { commit, branch, trigger, upload: None };
        let reference = if job.pull_request().is_some() { "topic" } else { BRANCHES[branch] }.to_owned();
        let (id, commit) = (self.number(self.jobs.len()), self.repository.commits[commit].name.clone());
        self.stage.forge.0.state().pipelines.push(Pipeline { id, commit, reference, ..Pipeline::default() });
        let Commit { parents, tree, .. } = &self.repository.commits[job.commit];
        self.log.push(format!(
            "job {}: {trigger:?} on {branch} of commit {} {parents:?} {tree:?}",
            self.jobs.len(),
            job.commit
        ));
        self.jobs.push(job);
        self.jobs.len() - 1
    }

    pub fn is_green(&self, job: usize) -> bool {
        let (forge, id) = (self.stage.forge.0.state(), self.number(job));
        forge.pipelines.iter().any(|pipeline| pipeline.id == id && pipeline.state.as_deref() == Some("success"))
    }

    /// The jobs of a commit on a protected branch that have uploaded.
    pub fn pushes_of(&self, branch: usize, commit: CommitId) -> impl Iterator<Item = usize> {
        let is_its = move |job: &Job| (job.branch, job.commit, job.pull_request()) == (branch, commit, None);
        (0..self.jobs.len()).filter(move |&job| is_its(&self.jobs[job]) && self.jobs[job].upload.is_some())
    }

    pub fn is_judged(&self, branch: usize, commit: CommitId) -> bool {
        self.pushes_of(branch, commit).next().is_some()
    }

    /// The last job of a pull request's head.
    pub fn head_job(&self, number: usize) -> usize {
        self.jobs.iter().rposition(|job| job.trigger == Trigger::PullRequest(number)).unwrap()
    }

    fn variables(&self, index: usize) -> String {
        let (job, name) = (&self.jobs[index], |commit: CommitId| &self.repository.commits[commit].name);
        let (branch, common) = (
            BRANCHES[job.branch],
            format!("GITLAB_CI=true CI_PIPELINE_ID={} CI_COMMIT_SHA={}", self.number(index), name(job.commit)),
        );
        let request = |number| {
            format!(
                "{common} CI_MERGE_REQUEST_IID={} CI_MERGE_REQUEST_TARGET_BRANCH_NAME={branch}",
                self.number(number)
            )
        };
        match job.trigger {
            Trigger::Push { .. } if !self.has_variables => String::new(),
            Trigger::Push { before } => {
                format!(
                    "{common} CI_COMMIT_BRANCH={branch} CI_COMMIT_BEFORE_SHA={}",
                    before.map_or("0000", |before| name(before))
                )
            }
            Trigger::PullRequest(number) => request(number),
            Trigger::Queue(number) => {
                let head = name(self.repository.commits[job.commit].parents[1]);
                format!(
                    "{} CI_MERGE_REQUEST_EVENT_TYPE=merge_train CI_MERGE_REQUEST_SOURCE_BRANCH_SHA={head}",
                    request(number)
                )
            }
        }
    }

    /// Checks the job's commit out, compiles these files, and uploads. `None` if the upload is refused.
    fn compile_and_upload(&self, index: usize, files: &[usize], flags: &str) -> Option<String> {
        let (job, repository) = (&self.jobs[index], &self.repository);
        repository.run(&format!("rm -rf build; git checkout -qf --detach {}", repository.commits[job.commit].name));
        for &file in files {
            let text = repository.tree(job.commit).produces[file].text();
            write(&repository.path().join(repository.outputs_folder()), &[(FILES[file], &text)]);
        }
        let branch = if job.pull_request().is_none() { BRANCHES[job.branch] } else { "topic" };
        let upload =
            format!("spirv-review upload --wait --format json --suite {} --branch {branch} {flags}", self.suite());
        let output = self.stage.service.shell(repository.path(), &format!("{} {upload}", self.variables(index)));
        let is_excused = output.stderr.contains("already, so its own expectations would be the baseline");
        assert!(output.status != 2 || is_excused, "{output:?} after {:#?}", self.log);
        (!is_excused).then(|| output.json()["id"].to_string())
    }

    pub fn upload(&mut self, index: usize, manner: Manner) {
        let (job, repository, all) = (&self.jobs[index], &self.repository, [0, 1, 2]);
        let is_base = |&commit: &CommitId| match job.trigger {
            Trigger::Push { .. } => commit != job.commit && self.is_judged(job.branch, commit),
            _ => repository.is_ancestor(commit, repository.tips[job.branch]),
        };
        let base = repository.lineage(job.commit).find(is_base).unwrap_or(ROOT);
        // A forge that is down may still show a check that has since been taken back.
        let is_down = self.stage.forge.0.state().is_down;
        let was_base_green = !is_down && self.pushes_of(job.branch, base).last().is_some_and(|job| self.is_green(job));
        let is_in_place = repository.expectations == Expectations::InPlace;
        let run = match manner {
            Manner::Whole => self.compile_and_upload(index, &all, ""),
            Manner::InShards => {
                let key = format!("--key {}", self.log.len());
                let others = if is_in_place { "" } else { "--ignore b --ignore c" };
                self.compile_and_upload(index, &[0], &format!("{key} --shard 1/2 {others}"));
                self.compile_and_upload(index, &[1, 2], &format!("{key} --shard 2/2"))
            }
            Manner::Without(file) => {
                let removal = format!("$(rm {}/{})", repository.outputs_folder(), FILES[file]);
                self.compile_and_upload(index, &all, &format!("--partial {removal}"))
            }
        };
        let Some(run) = run else { return };
        let upload = Upload { run, base, was_base_green, is_partial: matches!(manner, Manner::Without(_)) };
        self.log.push(format!("job {index} uploads: {upload:?}"));
        self.jobs[index].upload = Some(upload);
    }

    /// What a run shows its reviewer: each difference with its path, its state and whether it is newly invalid.
    fn shown(&self, job: usize, run: &str) -> Vec<(Difference, Value, bool)> {
        let mut shown = Vec::new();
        for change in self.stage.service.get(&format!("/runs/{run}/changes"))["items"].as_array().unwrap() {
            let side = |name: &str| change[name].as_str().and_then(Module::with_hash);
            let file = FILES.iter().position(|name| change["path"].as_str().unwrap().starts_with(name));
            match (file, side("old_hash").zip(side("new_hash"))) {
                (Some(file), Some((before, after))) => {
                    let (old, new, is_newly_invalid) =
                        (before.meaning, after.meaning, after.is_invalid && !before.is_invalid);
                    let difference = match change["path"] == FILES[file] {
                        true => Difference::Output { file, old, new },
                        false => Difference::Expectation { file, old, new },
                    };
                    shown.push((difference, change.clone(), is_newly_invalid));
                }
                (Some(_), None) => {}
                (None, _) => {
                    let ignores = self.repository.tree(self.jobs[job].commit).ignores;
                    let ignored = (0..FILES.len()).filter(|&file| ignores[file]);
                    shown.extend(ignored.map(|file| (Difference::Ignoring(file), change.clone(), false)));
                }
            }
        }
        shown
    }

    /// Records what a reviewer means by the command, which is not taken from the service's reply.
    pub fn decide(&mut self, job: usize, act: Act) {
        let Some(Upload { run, .. }) = &self.jobs[job].upload else { return };
        let is_meant = |(_, change, _): &(Difference, Value, bool)| match act {
            Act::Reject(file) => change["path"] == FILES[file],
            Act::Approve(file) => change["path"] == FILES[file] && change["state"] != "rejected",
            Act::ApproveAll => change["state"] != "rejected" && change["state"] != "no-review",
            Act::OverruleAll => change["state"] != "no-review",
        };
        let meant = self.shown(job, run).into_iter().filter(is_meant);
        let is_by_name = matches!(act, Act::Approve(_) | Act::Reject(_));
        let covers = meant.filter(|(.., is_newly_invalid)| is_by_name || !is_newly_invalid);
        let covers = Vec::from_iter(covers.map(|(difference, _, is_newly_invalid)| (difference, is_newly_invalid)));
        let (token, arguments) = match act {
            Act::ApproveAll => (ADMIN_TOKEN, vec!["approve", run, "--all"]),
            Act::OverruleAll => (ADMIN_TOKEN, vec!["approve", run, "--all", "--overrule"]),
            Act::Approve(file) => (ADMIN_TOKEN, vec!["approve", run, "--path", FILES[file]]),
            Act::Reject(file) => (&*self.stage.rejecter, vec!["reject", run, "--path", FILES[file]]),
        };
        let output = Output::of(self.stage.service.client(token).args(arguments).args(["--format", "json"]));
        let id = Some(&output)
            .filter(|output| output.status == 0)
            .and_then(|output| output.json()["decision"]["id"].as_i64());
        if let Some(id) = id {
            let decision = Decision { id: id.to_string(), act, job, covers, is_undone: false };
            self.log.push(format!("in run {run}: {decision:?}"));
            self.decisions.push(decision);
        }
    }

    pub fn undo(&mut self, index: usize) {
        let decision = &mut self.decisions[index];
        let run = &self.jobs[decision.job].upload.as_ref().unwrap().run;
        self.stage.service.api(&format!("POST /runs/{run}/decisions/{}/undo", decision.id), Value::Null);
        self.log.push(format!("undo {}", decision.id));
        decision.is_undone = true;
    }

    /// Waits until the service has nothing to do but to call a forge that is down.
    pub fn settle(&self) {
        let is_down = self.stage.forge.0.state().is_down;
        let busy = match is_down {
            true => {
                "select id from jobs where lane is null or not exists (select from forge_posts where error is not null)"
            }
            false => "select id from jobs",
        };
        eventually(&format!("the service is idle, in seed {} after {:#?}", self.seed, self.log), || {
            sql(&self.stage.service, busy).is_empty()
        });
    }
}
