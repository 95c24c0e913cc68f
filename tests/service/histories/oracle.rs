//! The gate's invariant, worked out from the repository and the decisions alone.
//!
//! A check is green only if every difference in meaning between its baseline and what the commit holds or produces is
//! approved, and no rejection of one stands. An approval serves one landing. And what is approved turns green unaided.

use super::repository::{BRANCHES, CommitId, Expectations, FILES, Module, ROOT};
use super::world::{Act, Decision, Difference, Job, Trigger, Upload, World};

/// The commits in which each difference has landed with a green check, a list for each landing.
#[derive(Default)]
pub struct Landings(Vec<(usize, Difference, Vec<CommitId>)>);

pub type Verdict = Result<(), String>;

pub fn judge(world: &World, landings: &mut Landings) -> Verdict {
    let is_down = world.stage.forge.0.state().is_down;
    let undelivered = world.stage.service.column("/projects/compiler/forge/undelivered", "run_id");
    for (index, job) in world.jobs.iter().enumerate() {
        let Some(upload) = job.upload.as_ref().filter(|_| is_a_gate(world, index)) else { continue };
        let check = Check { world, job, upload };
        match world.is_green(index) {
            true if is_down && undelivered.contains(&upload.run) => {}
            true => {
                check.require_justified().map_err(|why| format!("job {index} is green, but {why}"))?;
                check.count_landings(landings)?;
            }
            false if !is_down && check.is_owed_green() => {
                return Err(format!("job {index} is approved, and not green"));
            }
            false => {}
        }
    }
    if !is_down {
        (0..world.requests.len()).try_for_each(|number| require_comment_on_head(world, number))?;
    }
    (0..BRANCHES.len()).try_for_each(|branch| require_justified_baseline(world, branch))
}

/// A commit that a reset has dropped is never released, and a commit's later push has the check that counts.
fn is_a_gate(world: &World, index: usize) -> bool {
    let job = &world.jobs[index];
    let is_last = || {
        world
            .jobs
            .iter()
            .rposition(|other| (other.commit, other.branch, other.pull_request()) == (job.commit, job.branch, None))
            == Some(index)
    };
    job.pull_request().is_some() || world.repository.is_on(job.branch, job.commit) && is_last()
}

struct Check<'a> {
    world: &'a World<'a>,
    job: &'a Job,
    upload: &'a Upload,
}

fn is_approval(decision: &Decision) -> bool {
    !matches!(decision.act, Act::Reject(_))
}

fn covers(decision: &Decision, difference: Difference) -> bool {
    decision.covers.iter().any(|(covered, _)| *covered == difference)
}

impl Check<'_> {
    fn is_in_git(&self) -> bool {
        self.world.repository.expectations != Expectations::Stored
    }

    /// The decisions on a difference that were made for the job's branch.
    fn decisions_on(&self, difference: Difference) -> impl Iterator<Item = (&Decision, &Job)> {
        let with_job = self.world.decisions.iter().map(|decision| (decision, &self.world.jobs[decision.job]));
        with_job.filter(move |(decision, job)| job.branch == self.job.branch && covers(decision, difference))
    }

    /// A pull request has its own decisions, and those of the ones whose commits it holds.
    fn hears(&self, other: &Job) -> bool {
        let (commits, Trigger::PullRequest(_)) = (&self.world.repository.commits, self.job.trigger) else {
            return true;
        };
        let holds_it = |commit: CommitId| commits[commit].pull_request == other.pull_request();
        other.pull_request().is_some() && self.world.repository.lineage(self.job.commit).any(holds_it)
    }

    fn is_exempt(&self, file: usize, commit: CommitId) -> bool {
        self.world.repository.tree(commit).ignores[file]
            && self.decisions_on(Difference::Ignoring(file)).any(|(decision, _)| is_approval(decision))
    }

    fn require_justified(&self) -> Verdict {
        let repository = &self.world.repository;
        let (tree, base) = (repository.tree(self.job.commit), repository.tree(self.upload.base));
        for file in (0..FILES.len()).filter(|&file| !self.is_exempt(file, self.job.commit)) {
            if !self.is_reachable(file, self.job.commit) {
                return Err(format!("its output {} is not approved, or is rejected", FILES[file]));
            }
            let (old, new) = (base.holds[file].meaning, tree.holds[file].meaning);
            let is_edited = self.is_in_git() && new != old && new != tree.produces[file].meaning;
            let is_approved_as = |old| {
                let as_either = [Difference::Expectation { file, old, new }, Difference::Output { file, old, new }];
                as_either
                    .into_iter()
                    .flat_map(|each| self.decisions_on(each))
                    .any(|(decision, job)| is_approval(decision) && !decision.is_undone && self.hears(job))
            };
            // A stacked pull request starts from what the lower one produces.
            let stacked_on = self
                .stops(self.job.commit)
                .into_iter()
                .skip(1)
                .map(|stop| repository.tree(stop).produces[file].meaning);
            if is_edited && !stacked_on.chain([old]).any(is_approved_as) {
                return Err(format!("its expectation {} is not approved", FILES[file]));
            }
        }
        Ok(())
    }

    /// The commits that may have been compared with each other on the way to `last`, the oldest first.
    fn stops(&self, last: CommitId) -> Vec<CommitId> {
        let first = if self.is_in_git() { self.upload.base } else { ROOT };
        let has_run =
            |&commit: &CommitId| self.world.jobs.iter().any(|job| job.commit == commit && job.upload.is_some());
        let may_stop = !self.is_in_git() || matches!(self.job.trigger, Trigger::PullRequest(_));
        let between = self
            .world
            .repository
            .lineage(last)
            .skip(1)
            .take_while(|&commit| commit > first)
            .filter(|commit| may_stop && has_run(commit));
        let mut stops = Vec::from_iter([last].into_iter().chain(between).chain([first]));
        stops.reverse();
        stops
    }

    /// Whether approved steps lead from the baseline's file to what `last` produces.
    fn is_reachable(&self, file: usize, last: CommitId) -> bool {
        let (repository, stops) = (&self.world.repository, self.stops(last));
        let start = repository.tree(stops[0]);
        let mut reached = vec![(stops[0], if self.is_in_git() { start.holds[file] } else { start.produces[file] })];
        for &stop in &stops[1..] {
            let module = repository.tree(stop).produces[file];
            let is_reached = reached.iter().any(|&from| self.is_step_approved(file, from, (stop, module)));
            if stop == last {
                return is_reached;
            }
            reached.extend(is_reached.then_some((stop, module)));
        }
        unreachable!("the last stop is the commit")
    }

    fn is_step_approved(&self, file: usize, (from, old): (CommitId, Module), (to, new): (CommitId, Module)) -> bool {
        let is_newly_invalid = new.is_invalid && !old.is_invalid;
        if old.meaning == new.meaning && !is_newly_invalid {
            return true;
        }
        let difference = Difference::Output { file, old: old.meaning, new: new.meaning };
        let approvals = || {
            let takes_it =
                move |decision: &Decision| decision.covers.contains(&(difference, true)) || !is_newly_invalid;
            self.decisions_on(difference).filter(move |(decision, _)| is_approval(decision) && takes_it(decision))
        };
        // A pull request is judged against its branch as that was then.
        if self.job.pull_request().is_some() && to != self.job.commit && self.world.is_judged(self.job.branch, to) {
            return approvals().next().is_some();
        }
        let id = |decision: &Decision| decision.id.parse::<u64>().unwrap();
        let is_overruled = |rejection: &Decision| {
            self.decisions_on(difference)
                .any(|(other, _)| other.act == Act::OverruleAll && !other.is_undone && id(other) > id(rejection))
        };
        let is_in_force = |(decision, job): (&Decision, &Job)| {
            !is_approval(decision)
                && !decision.is_undone
                && !is_overruled(decision)
                && self.is_about_step(job, file, from, to)
        };
        approvals().any(|(decision, job)| !decision.is_undone && self.hears(job))
            && !self.decisions_on(difference).any(is_in_force)
    }

    /// Whether a rejection in `other` is one of the step between two commits.
    fn is_about_step(&self, other: &Job, file: usize, from: CommitId, to: CommitId) -> bool {
        let repository = &self.world.repository;
        let step = || repository.lineage(to).take_while(|&commit| commit > from);
        let meaning = |commit: CommitId| repository.tree(commit).produces[file].meaning;
        let brought_by = step()
            .take_while(|&commit| meaning(commit) == meaning(to))
            .last()
            .map(|commit| &repository.commits[commit]);
        match (other.pull_request(), self.job.pull_request()) {
            // A commit that has been replaced cannot be merged, and may not have what its successor is rejected for.
            (Some(theirs), Some(own)) => theirs == own && to == self.job.commit && other.commit <= self.job.commit,
            (Some(theirs), None) => {
                let is_its_merge = |commit: &&super::repository::Commit| {
                    commit.pull_request == Some(theirs) && commit.parents.len() == 2
                };
                // The pull request must have had the same difference as its merge has.
                brought_by.filter(is_its_merge).is_some_and(|merge| {
                    let head = self
                        .world
                        .jobs
                        .iter()
                        .rfind(|job| job.commit == merge.parents[1])
                        .and_then(|job| job.upload.as_ref());
                    head.is_some_and(|head| {
                        self.world.jobs[self.world.head_job(theirs)].commit == other.commit
                            && head.run == other.upload.as_ref().unwrap().run
                    })
                })
            }
            (None, Some(_)) => false,
            (None, None) => step().any(|commit| commit == other.commit),
        }
    }

    /// The differences of the outputs from the base, if that alone says what the run was compared with.
    fn plain_differences(&self) -> Option<Vec<Difference>> {
        let repository = &self.world.repository;
        let (base, tree) = (repository.tree(self.upload.base), repository.tree(self.job.commit));
        let is_base_plain = (self.is_in_git() || self.upload.was_base_green) && !base.ignores.contains(&true);
        let is_plain = !self.upload.is_partial
            && !tree.ignores.contains(&true)
            && !tree.produces.iter().any(|module| module.is_invalid);
        let before = if self.is_in_git() { base.holds } else { base.produces };
        let difference = |file: usize| {
            let (old, new) = (before[file].meaning, tree.produces[file].meaning);
            (old != new).then_some(Difference::Output { file, old, new })
        };
        (is_base_plain && is_plain).then(|| (0..FILES.len()).filter_map(difference).collect())
    }

    /// Whether the job is a pull request's head, its entry in a queue or its merge, and nobody should have to look again.
    fn is_owed_green(&self) -> bool {
        let (world, commit) = (self.world, &self.world.repository.commits[self.job.commit]);
        let (Some(number), Some(differences)) = (commit.pull_request, self.plain_differences()) else { return false };
        let (head, is_head) = (&world.jobs[world.head_job(number)], self.job.trigger == Trigger::PullRequest(number));
        // Any later run of its pull request means that an entry has left the queue, and nothing waits for it then.
        let number_of = |upload: &Upload| upload.run.parse::<u64>().unwrap();
        let is_later = |other: &Job| {
            other.pull_request() == Some(number)
                && other.upload.as_ref().is_some_and(|it| number_of(it) > number_of(self.upload))
        };
        if self.job.trigger == Trigger::Queue(number) && world.jobs.iter().any(is_later) {
            return false;
        }
        // A file that needs no review can be rejected too.
        let is_standing_rejection = |decision: &Decision| !decision.is_undone && !is_approval(decision);
        let is_own = |decision: &&Decision| world.jobs[decision.job].pull_request() == Some(number);
        if world.decisions.iter().filter(is_own).any(is_standing_rejection) {
            return false;
        }
        let has_doubts = world.decisions.iter().any(|decision| decision.is_undone || !is_approval(decision));
        let has_edited = self.is_in_git() && commit.tree.holds != commit.tree.produces;
        // With a doubt anywhere, only a pull request's own history is simple enough to tell.
        let is_alone =
            || self.stops(self.job.commit).iter().all(|&stop| stop <= self.upload.base || stop == self.job.commit);
        if has_edited || is_head && head.commit != self.job.commit || has_doubts && !(is_head && is_alone()) {
            return false;
        }
        let head_differences =
            head.upload.as_ref().and_then(|upload| Check { world, job: head, upload }.plain_differences());
        let is_approved = |&difference: &Difference| {
            let in_line =
                |number| self.decisions_on(difference).filter(move |(_, job)| job.pull_request() == Some(number));
            let is_settled_in = |number| {
                in_line(number).all(|(decision, _)| is_approval(decision))
                    && in_line(number).any(|(decision, _)| !decision.is_undone)
            };
            match is_head {
                true => {
                    is_settled_in(number) && self.is_first_step(difference)
                        || self.lower().is_some_and(|lower| is_settled_in(lower) && self.has(lower, difference))
                }
                false => is_settled_in(number) && self.has(number, difference) && !self.has_landed_before(difference),
            }
        };
        (is_head || head_differences.is_some()) && differences.iter().all(is_approved)
    }

    /// Whether the difference is not made up of a lower pull request's and a further one.
    fn is_first_step(&self, difference: Difference) -> bool {
        let Difference::Output { file, old, .. } = difference else { return false };
        let stacked_on =
            self.world.repository.lineage(self.job.commit).skip(1).take_while(|&commit| commit > self.upload.base);
        let is_own = |commit: CommitId| self.world.repository.commits[commit].pull_request == self.job.pull_request();
        stacked_on
            .filter(|&commit| !is_own(commit))
            .all(|commit| self.world.repository.tree(commit).produces[file].meaning == old)
    }

    /// The pull request whose head is this one's parent.
    fn lower(&self) -> Option<usize> {
        let parent = self.world.repository.commits[self.job.commit].parents[0];
        (0..self.world.requests.len())
            .find(|&number| self.world.requests[number].head == parent && parent > self.upload.base)
    }

    /// Whether the head of a pull request has uploaded this difference as one step.
    fn has(&self, number: usize, difference: Difference) -> bool {
        let job = &self.world.jobs[self.world.head_job(number)];
        let head = job.upload.as_ref().map(|upload| Check { world: self.world, job, upload });
        let is_its_own = |head: &Check| head.is_first_step(difference);
        head.filter(is_its_own).and_then(|head| head.plain_differences()).is_some_and(|all| all.contains(&difference))
    }

    /// Another commit that has been on the branch with the same file may have used the approval up.
    fn has_landed_before(&self, difference: Difference) -> bool {
        let Difference::Output { file, new, .. } = difference else { return true };
        let has_it = |job: &Job| self.world.repository.tree(job.commit).produces[file].meaning == new;
        self.world.jobs.iter().any(|job| {
            job.pull_request().is_none()
                && job.branch == self.job.branch
                && job.commit != self.job.commit
                && has_it(job)
        })
    }

    fn count_landings(&self, landings: &mut Landings) -> Verdict {
        let (branch, commit) = (self.job.branch, self.job.commit);
        for difference in self.plain_differences().filter(|_| self.job.pull_request().is_none()).unwrap_or_default() {
            let is_of_it =
                |landing: &(usize, Difference, Vec<CommitId>)| (landing.0, landing.1) == (branch, difference);
            let is_this_one =
                |commits: &[CommitId]| commits.iter().any(|&other| self.is_one_landing(difference, other));
            match landings.0.iter_mut().find(|landing| is_of_it(landing) && is_this_one(&landing.2)) {
                Some((.., commits)) if commits.contains(&commit) => {}
                Some((.., commits)) => commits.push(commit),
                None => landings.0.push((branch, difference, vec![commit])),
            }
            let approvals = self.decisions_on(difference).filter(|(decision, _)| is_approval(decision)).count();
            if landings.0.iter().filter(|landing| is_of_it(landing)).count() > approvals {
                return Err(format!("{difference:?} has landed in commit {commit} on an approval that was used up"));
            }
        }
        Ok(())
    }

    /// Whether both commits go back to one that had the new file, past no judged commit that lacked it.
    fn is_one_landing(&self, difference: Difference, other: CommitId) -> bool {
        let (repository, Difference::Output { file, new, .. }) = (&self.world.repository, difference) else {
            return false;
        };
        let has_it = |commit: CommitId| repository.tree(commit).produces[file].meaning == new;
        let stretch = |commit| {
            let unbroken = repository
                .lineage(commit)
                .take_while(|&commit| has_it(commit) || !self.world.is_judged(self.job.branch, commit));
            Vec::from_iter(unbroken.filter(|&commit| has_it(commit)))
        };
        stretch(self.job.commit).iter().any(|commit| stretch(other).contains(commit))
    }
}

fn require_comment_on_head(world: &World, number: usize) -> Verdict {
    let is_queued = world.jobs.iter().any(|job| job.trigger == Trigger::Queue(number));
    let Some(upload) = world.jobs[world.head_job(number)].upload.as_ref().filter(|_| !is_queued) else { return Ok(()) };
    let forge = world.stage.forge.0.state();
    match &Vec::from_iter(forge.comments.iter().filter(|comment| comment.0 == world.number(number).to_string()))[..] {
        [] => Ok(()),
        [(_, text)] if text.contains(&format!("[Review run {}]", upload.run)) => Ok(()),
        comments => Err(format!("pull request {number} is at run {}, and has the comments {comments:?}", upload.run)),
    }
}

/// What `pull` gives must be what an approved commit of the branch has produced.
fn require_justified_baseline(world: &World, branch: usize) -> Verdict {
    let tip = world.jobs.iter().rfind(|job| job.branch == branch && job.pull_request().is_none());
    let is_stored = world.repository.expectations == Expectations::Stored;
    let Some((job, upload)) = tip.and_then(|job| Some((job, job.upload.as_ref()?))).filter(|_| is_stored) else {
        return Ok(());
    };
    let baseline = world.stage.service.get(&format!(
        "/projects/compiler/baseline?suite={}&branch={}",
        world.suite(),
        BRANCHES[branch]
    ));
    for (file, name) in FILES.iter().enumerate() {
        let pulled = Module::with_hash(baseline["files"][name].as_str().unwrap()).unwrap();
        let gives_it = |commit: CommitId| {
            world.repository.tree(commit).produces[file] == pulled
                && (commit == ROOT || Check { world, job, upload }.is_reachable(file, commit))
        };
        if !world.repository.lineage(job.commit).any(gives_it) {
            return Err(format!(
                "the baseline of {} has {pulled:?} at {name}, which is not approved there",
                BRANCHES[branch]
            ));
        }
    }
    Ok(())
}
