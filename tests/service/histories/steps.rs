//! What authors, reviewers, CI and the forge do next, by chance.

use super::repository::{BRANCHES, CommitId, Expectations, FILES, Module, OPCODES, ROOT, Work};
use super::world::{Act, Manner, PullRequest, Trigger, World};
use crate::cluster::sql;
use crate::support::eventually;
use crate::support::mock_forge::TOKEN;
use serde_json::Value;

/// What a history has beyond pull requests that are reviewed and merged in turn. Each has only some, so that they occur
/// often enough to meet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Twist {
    LateJobs,
    LostJobs,
    NoVariables,
    Resets,
    Shards,
    Ignores,
    PartialUploads,
    EditedExpectations,
    InvalidOutputs,
    Rejections,
    LateDecisions,
    Outages,
    Stacks,
    Queue,
    Backports,
}

use Twist::*;

pub const TWISTS: [Twist; 15] = [
    LateJobs,
    LostJobs,
    NoVariables,
    Resets,
    Shards,
    Ignores,
    PartialUploads,
    EditedExpectations,
    InvalidOutputs,
    Rejections,
    LateDecisions,
    Outages,
    Stacks,
    Queue,
    Backports,
];

pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        choices.get(self.below(choices.len().max(1))).copied()
    }
}

pub struct Play<'a> {
    pub world: World<'a>,
    pub dice: Dice,
    pub twists: Vec<Twist>,
    /// The jobs that are still running.
    pub running: Vec<usize>,
    pub merges: usize,
}

impl Play<'_> {
    fn has(&self, twist: Twist) -> bool {
        self.twists.contains(&twist)
    }

    fn sometimes(&mut self, twist: Twist, one_in: usize) -> bool {
        self.has(twist) && self.dice.below(one_in) == 0
    }

    pub fn begin(&mut self) {
        for branch in 0..if self.has(Backports) { BRANCHES.len() } else { 1 } {
            let job = self.world.start_job(ROOT, branch, Trigger::Push { before: None });
            self.world.upload(job, Manner::Whole);
            self.world.decide(job, Act::ApproveAll);
        }
        // The first approval is what the oracle starts from, and is never undone.
        self.world.decisions.clear();
    }

    pub fn step(&mut self) {
        let branch = usize::from(self.sometimes(Backports, 3));
        let open = Vec::from_iter((0..self.world.requests.len()).filter(|&number| self.world.requests[number].is_open));
        let request = self.dice.pick(&open[open.len().saturating_sub(3)..]);
        match (self.dice.below(20), request) {
            (0..=1, Some(number)) => self.push_to(number),
            (2..=5, Some(number)) => self.merge(number),
            (6..=8, _) if !self.running.is_empty() => self.finish_a_job(),
            (6..=9, Some(number)) => self.review(self.world.head_job(number)),
            (10, _) => self.push_directly(branch),
            (11..=12, _) if self.has(Resets) => self.reset(branch),
            (13..=14, _) if self.has(LateDecisions) => self.decide_late(),
            (15, _) if self.has(Outages) => self.switch_forge(),
            (16, Some(number)) if self.has(PartialUploads) => self.upload_a_part(number),
            (17, Some(lower)) if self.has(Stacks) => self.stack_on(lower),
            (18, Some(number)) => self.retry(self.world.head_job(number)),
            _ => self.open(branch),
        }
    }

    pub fn end(&mut self) {
        if self.world.stage.forge.0.state().is_down {
            self.switch_forge();
        }
    }

    fn work(&mut self) -> Work {
        let (file, meaning) = (self.dice.below(FILES.len()), self.dice.below(OPCODES.len()));
        let module = Module { meaning, is_renumbered: self.dice.below(4) == 0, is_invalid: false };
        let is_in_git = self.world.repository.expectations != Expectations::Stored;
        match () {
            () if self.sometimes(InvalidOutputs, 3) => Work::Change(file, Module { is_invalid: true, ..module }),
            () if is_in_git && self.sometimes(EditedExpectations, 3) => Work::Hold(file, module),
            () if is_in_git && self.sometimes(EditedExpectations, 3) => Work::Produce(file, module),
            () => Work::Change(file, module),
        }
    }

    /// New work, or that of an earlier pull request once more.
    fn some_work(&mut self) -> Vec<Work> {
        let earlier = self.dice.below(2 * self.world.requests.len() + 1);
        let mut work = match self.world.requests.get(earlier) {
            Some(request) => request.work.clone(),
            None => vec![self.work()],
        };
        if let Work::Change(file, _) = work[0]
            && self.sometimes(Ignores, 4)
        {
            work.push(Work::Ignore(file));
        }
        work
    }

    fn commit(&mut self, parent: CommitId, work: &[Work], pull_request: Option<usize>) -> CommitId {
        let tree = self.world.repository.tree(parent).after(work);
        self.world.repository.commit(&[parent], tree, pull_request)
    }

    fn open(&mut self, branch: usize) {
        let work = self.some_work();
        self.open_on(self.world.repository.tips[branch], branch, work);
    }

    fn stack_on(&mut self, lower: usize) {
        let (work, lower) = (self.work(), &self.world.requests[lower]);
        self.open_on(lower.head, lower.branch, [&lower.work[..], &[work]].concat());
    }

    fn open_on(&mut self, parent: CommitId, branch: usize, work: Vec<Work>) {
        let number = self.world.requests.len();
        let head = self.commit(parent, &work, Some(number));
        self.world.requests.push(PullRequest { branch, work, head, is_open: true });
        self.start(head, branch, Trigger::PullRequest(number));
    }

    /// A further commit, or a rebase.
    fn push_to(&mut self, number: usize) {
        let (is_rebase, more) = (self.dice.below(2) == 0, self.work());
        let request = &mut self.world.requests[number];
        request.work.extend((!is_rebase).then_some(more));
        let (branch, work) = (request.branch, request.work.clone());
        let parent = if is_rebase { self.world.repository.tips[branch] } else { request.head };
        let head = self.commit(parent, &work, Some(number));
        self.world.requests[number].head = head;
        self.start(head, branch, Trigger::PullRequest(number));
    }

    fn push_directly(&mut self, branch: usize) {
        let mut tip = self.world.repository.tips[branch];
        for _ in 0..=self.dice.below(2) {
            let work = self.some_work();
            tip = self.commit(tip, &work, None);
        }
        self.land(branch, tip);
    }

    fn land(&mut self, branch: usize, commit: CommitId) {
        let before = Some(self.world.repository.tips[branch]);
        self.world.repository.move_branch(branch, commit);
        self.start(commit, branch, Trigger::Push { before });
    }

    /// Takes the last commit off, and may push the same change again.
    fn reset(&mut self, branch: usize) {
        let tip = self.world.repository.tips[branch];
        let Some(&parent) = self.world.repository.commits[tip].parents.first() else { return };
        if self.world.has_variables {
            self.land(branch, parent);
        } else {
            // Nothing tells a job that is late from one that follows a reset then, except the repository's own log.
            self.running.retain(|&job| self.world.jobs[job].pull_request().is_some());
            self.world.repository.move_branch(branch, parent);
            let job = self.world.start_job(parent, branch, Trigger::Push { before: Some(tip) });
            self.world.upload(job, Manner::Whole);
        }
        if self.dice.below(2) == 0 {
            let again = self.world.repository.commit(&[parent], self.world.repository.tree(tip).clone(), None);
            self.land(branch, again);
        }
    }

    /// Only a green pull request is merged, but any may enter the queue.
    fn merge(&mut self, number: usize) {
        let (repository, request) = (&self.world.repository, &self.world.requests[number]);
        let (branch, tip, head_job) = (request.branch, repository.tips[request.branch], self.world.head_job(number));
        let is_of_branch = |&commit: &CommitId| {
            repository.commits[commit].pull_request.is_none() || repository.commits[commit].parents.len() == 2
        };
        let is_based_on_branch =
            repository.lineage(request.head).find(is_of_branch).is_some_and(|base| repository.is_on(branch, base));
        let is_merged_already = repository.is_ancestor(request.head, tip);
        if !is_based_on_branch || is_merged_already || !self.world.is_green(head_job) && !self.has(Queue) {
            return self.review(head_job);
        }
        let (tree, is_squashed) =
            (repository.tree(tip).after(&request.work), self.dice.below(2) == 0 && !self.has(Queue));
        let merge = match is_squashed {
            true => self.world.repository.commit(&[tip], tree, None),
            false => self.world.repository.commit(&[tip, request.head], tree, Some(number)),
        };
        if self.has(Queue) {
            let entry = self.world.start_job(merge, branch, Trigger::Queue(number));
            self.world.upload(entry, Manner::Whole);
            self.world.settle();
            if !self.world.is_green(entry) {
                return self.review(head_job);
            }
        }
        self.world.requests[number].is_open = false;
        self.merges += 1;
        self.land(branch, merge);
    }

    fn start(&mut self, commit: CommitId, branch: usize, trigger: Trigger) {
        let job = self.world.start_job(commit, branch, trigger);
        match () {
            () if self.sometimes(LostJobs, 4) => {}
            () if self.sometimes(LateJobs, 2) => self.running.push(job),
            () => self.finish(job),
        }
    }

    pub fn finish_a_job(&mut self) {
        let job = self.running.remove(self.dice.below(self.running.len()));
        self.finish(job);
    }

    fn finish(&mut self, job: usize) {
        self.retry(job);
        self.world.settle();
        let eagerness = if self.world.jobs[job].pull_request().is_some() { 3 } else { 1 };
        if !self.world.is_green(job) && self.dice.below(4) < eagerness {
            self.review(job);
        }
    }

    fn retry(&mut self, job: usize) {
        // A shard may not be empty.
        let has_all_files = !self.world.repository.tree(self.world.jobs[job].commit).ignores.contains(&true);
        let manner = if has_all_files && self.sometimes(Shards, 2) { Manner::InShards } else { Manner::Whole };
        self.world.upload(job, manner);
    }

    /// The file that a job's commit is likeliest to have changed.
    fn changed_file(&mut self, job: usize) -> usize {
        let (repository, job) = (&self.world.repository, &self.world.jobs[job]);
        let (base, own) = (job.upload.as_ref().map_or(ROOT, |upload| upload.base), repository.tree(job.commit));
        let changed =
            Vec::from_iter((0..FILES.len()).filter(|&file| own.produces[file] != repository.tree(base).produces[file]));
        self.dice.pick(&changed).unwrap_or(0)
    }

    fn review(&mut self, job: usize) {
        let file = self.changed_file(job);
        let act = match () {
            () if self.sometimes(Rejections, 3) => Act::Reject(file),
            () if self.sometimes(Rejections, 6) => Act::OverruleAll,
            () if self.sometimes(InvalidOutputs, 3) => Act::Approve(file),
            () => Act::ApproveAll,
        };
        self.world.decide(job, act);
    }

    /// Undoes any decision, or decides in any run, however long ago it was merged or replaced.
    fn decide_late(&mut self) {
        let standing =
            Vec::from_iter((0..self.world.decisions.len()).filter(|&index| !self.world.decisions[index].is_undone));
        let job = self.dice.below(self.world.jobs.len());
        let file = self.changed_file(job);
        match (self.dice.below(4), self.dice.pick(&standing)) {
            (0..=1, Some(decision)) => self.world.undo(decision),
            _ if self.world.jobs[job].commit == ROOT => {}
            (2, _) => self.world.decide(job, Act::Reject(file)),
            _ => self.review(job),
        }
    }

    fn upload_a_part(&mut self, number: usize) {
        let job = self.world.head_job(number);
        if self.world.jobs[job].upload.is_some() {
            let file = self.changed_file(job);
            self.world.upload(job, Manner::Without(file));
        }
    }

    /// The forge goes down or comes back, or a decision is undone while it is disconnected.
    fn switch_forge(&mut self) {
        let (service, forge) = (&self.world.stage.service, &self.world.stage.forge);
        let was_down = forge.0.state().is_down;
        if !was_down && self.dice.below(3) == 0 {
            self.world.log.push("the forge is disconnected for a moment".to_owned());
            service.api("DELETE /projects/compiler/forge", Value::Null);
            self.world
                .decisions
                .iter()
                .rposition(|decision| !decision.is_undone)
                .inspect(|&last| self.world.undo(last));
            forge.save(service, "team/compiler", TOKEN);
            return;
        }
        forge.0.state().is_down = !was_down;
        self.world.log.push(format!("the forge is {}", if was_down { "back" } else { "down" }));
        match was_down {
            // A call that was under way may fail after the first resending, and would then wait for minutes.
            true => eventually("the forge has been sent everything", || {
                service.api("POST /projects/compiler/forge/resend", Value::Null);
                std::thread::sleep(std::time::Duration::from_millis(200));
                sql(service, "select id from jobs where is_backing_off").is_empty()
            }),
            false => (0..2).for_each(|_| self.decide_late()),
        }
    }
}
