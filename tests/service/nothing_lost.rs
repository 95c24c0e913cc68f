//! Every command that writes, on messy trees and with kills. Each byte that was there stays in the tree, in git or in a
//! copy, and `undo` brings the tree back.

use crate::support::*;
use fastrand::Rng;
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

const ROUNDS: u64 = 32;
const FILES: u32 = 24;
const COMMANDS: [&str; 8] = [
    "accept new old --all --equivalent",
    "accept new old --all --delete",
    "accept --git old --all",
    "review new old --web --no-open",
    "restore-equivalent old",
    "apply 1 old",
    "pull old --project compiler --delete",
    "init --force",
];

fn path(index: u32) -> String {
    format!("{}/{index}.spvasm", ["a", "a/b", "c"][index as usize % 3])
}

/// The baseline, and outputs that are changed, renumbered, missing or added.
fn sides() -> [Vec<(String, String)>; 2] {
    let output = |index: u32| (path(index), shader(["OpFAdd", "OpFMul"][index as usize % 2], index, 40));
    [(2..FILES).map(|index| (path(index), shader("OpFAdd", index, 1))).collect(), (0..FILES - 2).map(output).collect()]
}

fn borrowed(files: &[(String, String)]) -> Vec<(&str, &str)> {
    files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect()
}

fn mess_up(service: &Service, root: &Path, rng: &mut Rng) {
    let [old, new] = sides();
    write(&root.join("old"), &borrowed(&old));
    let start = "git init -q && git add -A && git commit -qm first && spirv-review init --ci github";
    service.shell(root, &format!("{start} && echo '# mine' >>spirv-review.toml")).exits(0);
    write(&root.join("new"), &borrowed(&new));
    for round in 0..2 {
        for index in 0..FILES {
            let file = match rng.u8(..8) {
                0 => (path(index), format!("edited {}", rng.u64(..))),
                1 | 2 => (path(index), shader("OpFAdd", index, rng.u32(50..5000))),
                3 => (format!("c/notes-{index}"), format!("untracked {}", rng.u64(..))),
                _ => continue,
            };
            write(&root.join("old"), &borrowed(&[file]));
        }
        if round == 0 {
            service.shell(root, "git add old/a").exits(0);
        }
    }
}

/// The files outside `.git`, and what is staged.
fn state(service: &Service, root: &Path) -> (Vec<(String, Vec<u8>)>, String) {
    let files = contents(root).into_iter().filter(|(path, _)| !path.starts_with(".git/")).collect();
    (files, service.shell(root, "git ls-files --stage").exits(0).stdout)
}

fn accept_in_browser(child: &mut Child) {
    let line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let site = line.strip_prefix("Review at ").unwrap().split('?').next().unwrap().to_owned();
    let http = http().build().unwrap();
    (0..3).for_each(|step| drop(http.post(format!("{site}a?step={step}&turn={step}")).send()));
}

#[test]
fn every_byte_outlives_every_command_and_every_kill() {
    let (service, [old, new]) = (Service::start(), sides());
    let run = service.upload(&borrowed(&old), &borrowed(&new), &[]);
    service.cli(&["approve", &run, "--all"]).exits(0);
    let outputs = folder(&borrowed(&new));
    let upload = "spirv-review upload . --project compiler --branch main --commit 1234567 --wait";
    let stored = service.shell(outputs.path(), upload);
    assert!([0, 3].contains(&stored.status), "{stored:?}");

    let mut have_written = BTreeSet::new();
    for seed in 0..ROUNDS {
        let (mut rng, root, arguments) = (Rng::with_seed(seed), folder(&[]), COMMANDS[seed as usize % COMMANDS.len()]);
        mess_up(&service, root.path(), &mut rng);
        let before = state(&service, root.path());
        let mut command = service.client(ADMIN_TOKEN);
        command.args(arguments.split(' ')).current_dir(root.path()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let is_review = arguments.starts_with("review");
        if is_review {
            accept_in_browser(&mut child);
        }
        // The kill comes as the first copy is made. Each command's first round runs to its end.
        let (copies, is_killed) =
            (root.path().join(".git/spirv-review/copies"), seed >= COMMANDS.len() as u64 || is_review);
        while is_killed && !is_review && !copies.exists() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        std::thread::sleep(Duration::from_micros(rng.u64(..4000)));
        if is_killed && child.try_wait().unwrap().is_none() {
            send_signal(if rng.bool() { "KILL" } else { "TERM" }, &child.id().to_string());
        }
        child.wait().unwrap();
        eventually("git has ended", || !root.path().join(".git/index.lock").exists());

        let everywhere = BTreeSet::from_iter(contents(root.path()).into_iter().map(|(_, bytes)| bytes));
        for (path, bytes) in &before.0 {
            assert!(everywhere.contains(bytes), "seed {seed}: {arguments} lost {path}");
        }
        if state(&service, root.path()) != before {
            have_written.insert(arguments);
            service.shell(root.path(), "spirv-review undo").exits(0);
            assert!(state(&service, root.path()) == before, "seed {seed}: undo does not take back {arguments}");
        }
    }
    assert_eq!(have_written, BTreeSet::from(COMMANDS));
}
