//! Measures a release build of spirv-review next to its peers. docs/performance.md has the method and the figures.

mod shapes;

use anyhow::{Context, bail};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use wait4::Wait4;

const USAGE: &str = "usage: spirv-review-bench OLD NEW [OLD NEW]...   (files or folders)\n       spirv-review-bench shapes\n       spirv-review-bench proofs [OLD NEW]...";
const REPEATS: usize = 9;

#[derive(Clone, Copy, Default)]
struct Cost {
    seconds: f64,
    cpu_seconds: f64,
    mebibytes: u64,
}

fn main() -> anyhow::Result<()> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    match &arguments[..] {
        [word] if word == Path::new("shapes") => scaling(),
        [word] if word == Path::new("proofs") => scaling_of_proofs(),
        [word, pairs @ ..] if word == Path::new("proofs") && pairs.len().is_multiple_of(2) => proofs(pairs),
        [_, _, ..] if arguments.len().is_multiple_of(2) => {
            arguments.chunks(2).try_for_each(|pair| peers(&pair[0], &pair[1]))
        }
        _ => bail!(USAGE),
    }
}

fn ours(old: &Path, new: &Path) -> Command {
    let mut command = Command::new(std::env::var_os("SPIRV_REVIEW").unwrap_or("target/release/spirv-review".into()));
    command.arg("diff").args([old, new]);
    command
}

/// Runs a command, and returns its cost and its output, unless it failed.
fn measure(command: &mut Command) -> anyhow::Result<(Cost, Option<String>)> {
    let (mut file, start) = (tempfile::tempfile()?, Instant::now());
    let child = command.stdout(file.try_clone()?).stderr(Stdio::null()).spawn();
    let used = child.with_context(|| format!("cannot run {}", command.get_program().display()))?.wait4()?;
    let (seconds, cpu_seconds) = (start.elapsed().as_secs_f64(), (used.rusage.utime + used.rusage.stime).as_secs_f64());
    let mut output = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut output))?;
    let output = matches!(used.status.code(), Some(0 | 1)).then(|| String::from_utf8_lossy(&output).into_owned());
    Ok((Cost { seconds, cpu_seconds, mebibytes: used.rusage.maxrss >> 20 }, output))
}

fn changed_lines(output: &str) -> usize {
    let is_header = |line: &str| ["+++ ", "--- ", "+;", "-;"].iter().any(|start| line.starts_with(start));
    output.lines().filter(|line| line.starts_with(['+', '-']) && !is_header(line)).count()
}

/// The run of median wall time.
fn median(command: &mut Command) -> anyhow::Result<(Cost, usize)> {
    let run =
        |_| measure(command).and_then(|(cost, output)| Ok((cost, changed_lines(&output.context("a command failed")?))));
    let mut runs: Vec<(Cost, usize)> = (0..REPEATS).map(run).collect::<anyhow::Result<_>>()?;
    runs.sort_by(|a, b| a.0.seconds.total_cmp(&b.0.seconds));
    Ok(runs[REPEATS / 2])
}

fn print(tool: &str, (cost, lines): (Cost, usize)) {
    println!("  {tool:28}{:9.3} s{:9.3} s CPU{:7} MiB{lines:9} lines", cost.seconds, cost.cpu_seconds, cost.mebibytes);
}

fn peers(old: &Path, new: &Path) -> anyhow::Result<()> {
    println!("{} against {}", old.display(), new.display());
    let scratch = tempfile::tempdir()?;
    let mut git = Command::new("git");
    // Inside a repository, git would look for each file's attributes, and take up to half as long again.
    git.current_dir(&scratch)
        .args(["diff", "--no-index", "--no-ext-diff"])
        .args([old.canonicalize()?, new.canonicalize()?]);
    print("git diff --no-index", median(&mut git)?);
    print("spirv-review", median(&mut ours(old, new))?);

    // spirv-diff reads one binary or assembly module at a time, and goes by the file's name.
    let folders = ["old", "new"].map(|side| scratch.path().join(side));
    folders.iter().try_for_each(std::fs::create_dir)?;
    let (mut total, mut lines, mut count) = (Cost::default(), 0, 0);
    for files in file_pairs(old, new)? {
        let Some(extension) =
            spirv_diff_extension(&files[0]).filter(|&extension| Some(extension) == spirv_diff_extension(&files[1]))
        else {
            continue;
        };
        let copies = folders.each_ref().map(|folder| folder.join(format!("{count}.{extension}")));
        files.iter().zip(&copies).try_for_each(|(file, copy)| std::fs::copy(file, copy).map(drop))?;
        let (cost, output) = measure(Command::new("spirv-diff").args(&copies))?;
        let Some(output) = output.filter(|output| !output.is_empty()) else {
            copies.iter().try_for_each(std::fs::remove_file)?;
            continue;
        };
        total = Cost {
            seconds: total.seconds + cost.seconds,
            cpu_seconds: total.cpu_seconds + cost.cpu_seconds,
            mebibytes: total.mebibytes.max(cost.mebibytes),
        };
        (lines, count) = (lines + changed_lines(&output), count + 1);
    }
    if count > 0 {
        println!("  The {count} files that spirv-diff reads:");
        print("spirv-diff", (total, lines));
        print("spirv-review", median(&mut ours(&folders[0], &folders[1]))?);
    }
    Ok(())
}

fn file_pairs(old: &Path, new: &Path) -> anyhow::Result<Vec<[PathBuf; 2]>> {
    if !new.is_dir() {
        return Ok(vec![[old.to_owned(), new.to_owned()]]);
    }
    let inside = |entry: std::io::Result<std::fs::DirEntry>| {
        entry.map_err(Into::into).and_then(|entry| file_pairs(&old.join(entry.file_name()), &entry.path()))
    };
    Ok(new.read_dir()?.map(inside).collect::<anyhow::Result<Vec<_>>>()?.concat())
}

fn spirv_diff_extension(file: &Path) -> Option<&'static str> {
    let bytes = std::fs::read(file).ok()?;
    let is_one_module = String::from_utf8_lossy(&bytes).matches("OpMemoryModel").count() == 1;
    if bytes.starts_with(&[3, 2, 0x23, 7]) { Some("spv") } else { is_one_module.then_some("spvasm") }
}

/// Time against size, on modules that are made to be hard to match.
fn scaling() -> anyhow::Result<()> {
    let scratch = tempfile::tempdir()?;
    let files = ["old", "new"].map(|side| scratch.path().join(side));
    println!("{:34}{:>12}{:>12}{:>8}{:>8}", "shape", "4,000", "40,000", "ratio", "lines");
    for (name, shape) in shapes::ALL {
        for (kind, is_edited) in [("shuffled", false), ("and edited", true)] {
            let mut runs = Vec::new();
            for count in [4_000, 40_000] {
                files
                    .iter()
                    .zip(shapes::pair(shape, count, is_edited))
                    .try_for_each(|(file, text)| std::fs::write(file, text))?;
                runs.push(median(&mut ours(&files[0], &files[1]))?);
            }
            let (small, large) = (runs[0].0.seconds, runs[1].0.seconds);
            println!(
                "{:34}{small:10.3} s{large:10.3} s{:8.1}{:8}",
                format!("{name}, {kind}"),
                large / small,
                runs[1].1
            );
        }
    }
    Ok(())
}

/// The CPU time of `--prove` and of `--optimise` on the same updates, once each.
fn proofs(pairs: &[PathBuf]) -> anyhow::Result<()> {
    println!("{:>12}{:>12}{:>10}  update", "--prove", "--optimise", "memory");
    let mut totals = [0.0; 2];
    for pair in pairs.chunks(2) {
        let cost = |flag| anyhow::Ok(measure(ours(&pair[0], &pair[1]).args(["--stat", flag]))?.0);
        let (proving, optimising) = (cost("--prove")?, cost("--optimise")?);
        totals = [totals[0] + proving.cpu_seconds, totals[1] + optimising.cpu_seconds];
        println!(
            "{:10.2} s{:10.2} s{:6} MiB  {}",
            proving.cpu_seconds,
            optimising.cpu_seconds,
            proving.mebibytes,
            pair[1].display()
        );
    }
    println!("{:10.2} s{:10.2} s{:10}  in all", totals[0], totals[1], "");
    Ok(())
}

/// The time of `--prove` against size, where one part in a thousand is edited.
fn scaling_of_proofs() -> anyhow::Result<()> {
    let scratch = tempfile::tempdir()?;
    let files = ["old", "new"].map(|side| scratch.path().join(side));
    println!("{:24}{:>12}{:>12}{:>8}{:>10}", "shape", "2,000", "20,000", "ratio", "memory");
    for (name, shape) in shapes::ALL {
        let cost = |count| {
            files
                .iter()
                .zip(shapes::pair(shape, count, true))
                .try_for_each(|(file, text)| std::fs::write(file, text))?;
            anyhow::Ok(median(ours(&files[0], &files[1]).args(["--prove", "--stat"]))?.0)
        };
        let (small, large) = (cost(2_000)?, cost(20_000)?);
        let ratio = large.seconds / small.seconds;
        println!("{name:24}{:10.3} s{:10.3} s{ratio:8.1}{:6} MiB", small.seconds, large.seconds, large.mebibytes);
    }
    Ok(())
}
