//! Checks that all content has its hash, and that runs and decisions have their content.

use crate::server::model::Window;
use crate::server::model::{ErrorKind, Result};
use crate::server::store::{self, contents, retention};
use crate::wire::{ContentHash, Project};
use sqlx::PgPool;
use std::collections::HashSet;

#[derive(Default)]
pub struct Report {
    pub contents: u64,
    pub bytes: u64,
    pub damaged: Vec<Fault>,
    pub missing: Vec<Fault>,
}

pub struct Fault {
    pub hash: ContentHash,
    pub projects: Vec<String>,
}

pub async fn verify(db: &PgPool) -> Result<Report> {
    let (mut report, mut last) = (Report::default(), ContentHash::default());
    loop {
        let batch = contents::after(db, &last).await?;
        let Some(end) = batch.last() else { break };
        last = end.hash.clone();
        for content in batch {
            (report.contents, report.bytes) = (report.contents + 1, report.bytes + content.size as u64);
            if content.intact().is_none() {
                report
                    .damaged
                    .push(Fault { projects: contents::holders(db, &content.hash).await?, hash: content.hash });
            }
        }
    }
    let mut window = Some(Window::default());
    while let Some(part) = window {
        let projects = store::projects::visible(db, true, None, None, part).await?;
        for project in &projects.items {
            let faults = missing(db, project).await?.into_iter();
            report.missing.extend(faults.map(|hash| Fault { hash, projects: vec![project.name.clone()] }));
        }
        window = projects.next.map(|cursor| Window { cursor: Some(cursor), ..part });
    }
    Ok(report)
}

async fn missing(pool: &PgPool, project: &Project) -> Result<Vec<ContentHash>> {
    // Retention may be at work, so all is read as of one moment.
    let mut db = pool.begin_with(store::AS_OF_ONE_MOMENT).await?;
    let mut needed: HashSet<ContentHash> =
        retention::decided_contents(&mut *db, project.id).await?.into_iter().collect();
    for hash in retention::manifests(&mut *db, project.id, false).await? {
        match contents::manifest(&mut *db, project.id, &hash).await {
            Ok(manifest) => needed.extend(manifest.into_values()),
            Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Damaged) => {}
            Err(error) => return Err(error),
        }
        needed.insert(hash);
    }
    contents::missing(&mut db, project.id, &Vec::from_iter(&needed)).await
}
