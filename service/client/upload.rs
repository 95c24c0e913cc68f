//! Sends a run: its manifests, then only the content that the project lacks.

use super::Client;
use crate::inputs::Input;
use crate::wire::{LARGEST_FILE, Manifest, NewRun, Run, StartedRun, content_hash};
use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use reqwest::{Method, header};
use std::collections::{BTreeMap, HashMap};

/// A request carries this many bytes of content, or one file that has more.
const BATCH_BYTES: usize = 4 << 20;

/// Where to read each content again, and its size. Files are not held in memory meanwhile.
#[derive(Default)]
pub struct Contents(HashMap<String, (String, Input, usize)>);

impl Contents {
    pub fn add(&mut self, files: BTreeMap<String, Input>) -> anyhow::Result<Manifest> {
        let measure = |(path, input): (String, Input)| {
            let (hash, size) = input.read()?.map(|bytes| (content_hash(&bytes), bytes.len())).unwrap_or_default();
            ensure!(size <= LARGEST_FILE, "{path} is larger than the limit of {} MiB", LARGEST_FILE >> 20);
            Ok((hash, (path, input, size)))
        };
        let measured: Vec<_> = files.into_par_iter().map(measure).collect::<anyhow::Result<_>>()?;
        let manifest = measured.iter().map(|(hash, (path, ..))| (path.clone(), hash.clone())).collect();
        self.0.extend(measured);
        Ok(manifest)
    }

    fn size(&self, hash: &str) -> usize {
        self.0.get(hash).map_or(0, |content| content.2)
    }

    /// A compressed tar archive of these contents, named by their hashes.
    fn archive(&self, hashes: &[String]) -> anyhow::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(zstd::Encoder::new(Vec::new(), 1)?);
        for hash in hashes {
            let (path, input, _) = self
                .0
                .get(hash)
                .with_context(|| format!("the service asked for {hash}, which is not part of the run"))?;
            let bytes = input.read()?.unwrap_or_default();
            ensure!(content_hash(&bytes) == *hash, "{path} changed during the upload");
            let mut entry = tar::Header::new_ustar();
            entry.set_size(bytes.len() as u64);
            archive.append_data(&mut entry, hash, &*bytes)?;
        }
        Ok(archive.into_inner()?.finish()?)
    }
}

pub fn upload(client: &Client, project: &str, run: &NewRun, contents: &Contents) -> anyhow::Result<Run> {
    let shard = [("shard", run.shard.map(|shard| shard.index))];
    let StartedRun { run, missing } = client.post(&["projects", project, "runs"], run)?;
    let style = ProgressStyle::with_template("Uploading {wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let progress = ProgressBar::new(missing.iter().map(|hash| contents.size(hash) as u64).sum()).with_style(style);
    let (mut batches, mut start, mut bytes) = (Vec::new(), 0, 0);
    for (index, hash) in missing.iter().enumerate() {
        // Each file has a header in the archive.
        bytes += contents.size(hash) + 1024;
        if bytes >= BATCH_BYTES || index + 1 == missing.len() {
            batches.push(&missing[std::mem::replace(&mut start, index + 1)..=index]);
            bytes = 0;
        }
    }
    let send = |batch: &&[String]| {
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
