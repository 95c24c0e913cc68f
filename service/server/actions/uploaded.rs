//! The files that a run's shards have sent, put together.

use super::App;
use crate::paths::PathFilter;
use crate::server::model::uploads::Part;
use crate::server::model::{Error, Result, shards};
use crate::server::store;
use crate::wire::{ContentHash, Manifest, Run};

pub struct Uploaded<'a> {
    app: &'a App,
    run: &'a Run,
    /// Each with the filter that its own globs make.
    parts: Vec<(&'a Part, PathFilter)>,
}

impl<'a> Uploaded<'a> {
    pub fn new(app: &'a App, run: &'a Run, parts: &'a [Part]) -> Result<Uploaded<'a>> {
        let with_filter =
            |part: &'a Part| Ok((part, PathFilter::new(&[], &part.settings.ignore).map_err(Error::internal)?));
        Ok(Uploaded { app, run, parts: parts.iter().map(with_filter).collect::<Result<_>>()? })
    }

    /// A path is left out only if every shard ignores it.
    pub fn looks_at(&self, path: &str) -> bool {
        self.parts.iter().any(|(_, filter)| filter.accepts(path))
    }

    pub fn may_leave_out(&self) -> bool {
        self.run.partial || self.parts.iter().all(|(part, _)| !part.settings.ignore.is_empty())
    }

    pub async fn baseline(&self) -> Result<Manifest> {
        self.merged("baseline", |part| part.baseline_manifest.as_ref(), &[]).await
    }

    /// `None` if the commit has edited no expectation.
    pub async fn committed(&self) -> Result<Option<Manifest>> {
        if self.parts.iter().all(|(part, _)| part.committed_manifest.is_none()) {
            return Ok(None);
        }
        self.merged("expectation", |part| part.committed_manifest.as_ref().or(part.baseline_manifest.as_ref()), &[])
            .await
            .map(Some)
    }

    /// `untouched` says what a shard has at the paths that it did not rewrite.
    pub async fn outputs(&self, untouched: &[&Manifest]) -> Result<Manifest> {
        self.merged("output", |part| Some(&part.output_manifest), untouched).await
    }

    async fn merged(
        &self,
        side: &str,
        manifest_of: fn(&Part) -> Option<&ContentHash>,
        untouched: &[&Manifest],
    ) -> Result<Manifest> {
        let (mut merged, mut done) = (Manifest::new(), Vec::new());
        for (part, filter) in &self.parts {
            let Some(hash) = manifest_of(part).filter(|hash| !done.contains(&(*hash, &part.settings.ignore))) else {
                continue;
            };
            done.push((hash, &part.settings.ignore));
            let mut files = store::contents::manifest(&self.app.db, self.run.project_id, hash).await?;
            files.retain(|path, _| filter.accepts(path));
            shards::merge(&mut merged, files, untouched, side)?;
            self.app.limits.check_run(merged.len())?;
        }
        Ok(merged)
    }
}
