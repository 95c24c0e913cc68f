//! The calls that this process leaves to others, as it cannot open their secrets.
//!
//! Processes that share a database and were given no key have each made their own, so another may be able to.

use crate::server::store::jobs::Job;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How long the others have to take a job. It outlasts a call, as each of their callers may be in the middle of one.
const PATIENCE: Duration = Duration::from_secs(20);
/// A job that has not come back by then was completed by another process.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(600);

struct Handover {
    /// If the job comes back with more, another process has tried it.
    attempts: i32,
    since: Instant,
}

#[derive(Clone, Default)]
pub struct Handovers(Arc<Mutex<HashMap<i64, Handover>>>);

impl Handovers {
    /// Leaves a job to the others. False if that was done before, and none of them took it.
    pub fn offer(&self, job: &Job, now: Instant) -> bool {
        let mut handovers = self.by_job();
        if let Some(earlier) = handovers.get(&job.id).filter(|earlier| earlier.attempts == job.attempts) {
            return now - earlier.since < PATIENCE;
        }
        handovers.retain(|_, handover| now - handover.since < FORGOTTEN_AFTER);
        handovers.insert(job.id, Handover { attempts: job.attempts, since: now });
        true
    }

    /// The jobs that this process must not take. It could otherwise get there before the others each time.
    pub fn on_offer(&self, now: Instant) -> Vec<i64> {
        self.by_job().iter().filter(|(_, handover)| now - handover.since < PATIENCE).map(|(&id, _)| id).collect()
    }

    fn by_job(&self) -> MutexGuard<'_, HashMap<i64, Handover>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::store::jobs::Task;
    use crate::wire::ProjectId;

    fn job(attempts: i32) -> Job {
        Job { id: 7, project_id: ProjectId(1), run_id: None, task: Task::Reconcile, attempts }
    }

    #[test]
    fn a_job_is_given_up_only_if_no_other_process_tried_it_in_time() {
        let (handovers, start) = (Handovers::default(), Instant::now());
        assert!(handovers.offer(&job(1), start));
        assert!(handovers.offer(&job(1), start + PATIENCE / 2));
        assert_eq!(handovers.on_offer(start + PATIENCE / 2), [7]);
        assert!(handovers.on_offer(start + PATIENCE).is_empty());

        assert!(handovers.offer(&job(2), start + PATIENCE));
        assert!(!handovers.offer(&job(2), start + PATIENCE * 2));
    }
}
