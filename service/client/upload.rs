//! Sends a run: its manifests, then only the content that the project lacks.

use super::Client;
use crate::common::report::thousands;
use crate::tool::inputs::{Input, lfs};
use crate::wire::{ContentHash, Limits, Manifest, NewRun, Run, StartedRun};
use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use reqwest::{Method, header};
use std::collections::{BTreeMap, HashMap};

/// A request carries this many bytes of content at most, or one file that has more.
const BATCH_BYTES: usize = 4 << 20;

/// Where to read each content again, and its size. Files are not held in memory meanwhile.
#[derive(Default)]
pub struct Contents(HashMap<ContentHash, (String, Input, usize)>);

impl Contents {
    pub fn add(&mut self, files: BTreeMap<String, Input>, limits: &Limits) -> anyhow::Result<Manifest> {
        let (count, most) = (thousands(files.len() as u64), thousands(limits.run_files as u64));
        ensure!(
            files.len() <= limits.run_files,
            "there are {count} files, and the service's limit for a run is {most}"
        );
        let measure = |(path, input): (String, Input)| {
            let check = |size| {
                let most = limits.file_bytes >> 20;
                ensure!(size <= limits.file_bytes, "{path} is larger than the service's limit of {most} MiB");
                Ok(())
            };
            if let Input::File(file) = &input {
                check(file.metadata().map_or(0, |about| about.len() as usize))?;
            }
            let bytes = input.read()?.unwrap_or_default();
            ensure!(
                lfs::pointer(&bytes).is_none(),
                "{path} is a pointer to a file in Git LFS; get the files with `git lfs pull` (lfs: true on GitHub)"
            );
            let (hash, size) = (ContentHash::of(&bytes), bytes.len());
            drop(bytes);
            check(size)?;
            Ok((hash, (path, input, size)))
        };
        let measured: Vec<_> = files.into_par_iter().map(measure).collect::<anyhow::Result<_>>()?;
        let manifest = measured.iter().map(|(hash, (path, ..))| (path.clone(), hash.clone())).collect();
        self.0.extend(measured);
        Ok(manifest)
    }

    fn size(&self, hash: &ContentHash) -> usize {
        self.0.get(hash).map_or(0, |content| content.2)
    }

    /// A compressed tar archive of these contents, named by their hashes.
    fn archive(&self, hashes: &[ContentHash]) -> anyhow::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(zstd::Encoder::new(Vec::new(), 1)?);
        for hash in hashes {
            let (path, input, _) = self
                .0
                .get(hash)
                .with_context(|| format!("the service asked for {hash}, which is not part of the run"))?;
            let bytes = input.read()?.unwrap_or_default();
            ensure!(ContentHash::of(&bytes) == *hash, "{path} changed during the upload");
            let mut entry = tar::Header::new_ustar();
            entry.set_size(bytes.len() as u64);
            archive.append_data(&mut entry, hash.as_str(), &*bytes)?;
        }
        Ok(archive.into_inner()?.finish()?)
    }
}

pub fn upload(
    client: &Client,
    project: &str,
    run: &NewRun,
    contents: &Contents,
    limits: &Limits,
) -> anyhow::Result<Run> {
    let shard = [("shard", run.shard.map(|shard| shard.index))];
    let StartedRun { run, missing } = client.post(&["projects", project, "runs"], run)?;
    let style = ProgressStyle::with_template("Uploading {wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let progress = ProgressBar::new(missing.iter().map(|hash| contents.size(hash) as u64).sum()).with_style(style);
    let (mut batches, mut start, mut bytes) = (Vec::new(), 0, 0);
    for (index, hash) in missing.iter().enumerate() {
        // Each file has a header in the archive.
        let size = contents.size(hash) + 1024;
        if bytes + size > BATCH_BYTES.min(limits.upload_bytes / 2) && index > start {
            batches.push(&missing[std::mem::replace(&mut start, index)..index]);
            bytes = 0;
        }
        bytes += size;
    }
    batches.extend(Some(&missing[start..]).filter(|rest| !rest.is_empty()));
    let send = |batch: &&[ContentHash]| {
        let archive = contents.archive(batch)?;
        client.send(Method::POST, &["projects", project, "contents"], |request| {
            request
                .header(header::CONTENT_TYPE, "application/x-tar")
                .header(header::CONTENT_ENCODING, "zstd")
                .body(archive.clone())
        })?;
        progress.inc(batch.iter().map(|hash| contents.size(hash) as u64).sum());
        anyhow::Ok(())
    };
    let sent = batches.chunks(2).try_for_each(|pair| pair.par_iter().try_for_each(send));
    progress.finish_and_clear();
    sent?;
    client.parse(&client.send(Method::POST, &["runs", &run.id.to_string(), "finish"], |request| request.query(&shard))?)
}
