//! Seeded histories of a repository, played through git, the client, the service and a stand-in forge.
//!
//! `SEEDS=500` plays more of them, `FIRST_SEED` says where to start, and `TWISTS=Resets,Shards` gives all the same twists.

mod oracle;
mod repository;
mod steps;
mod world;

use crate::support::mock::ALLOW_LOOPBACK;
use crate::support::mock_forge::Forge;
use crate::support::*;
use repository::{Expectations, Repository, VALIDATOR};
use serde_json::json;
use steps::{Dice, Play, TWISTS, Twist};
use world::{Stage, World};

const STEPS: usize = 20;

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |value| value.parse().unwrap())
}

/// Returns how many pull requests were merged, or the first fault with all that led to it.
fn play(stage: &Stage, seed: u64) -> Result<usize, String> {
    let mut dice = Dice(u64::from_str_radix(&hash(seed.to_string())[..16], 16).unwrap());
    let chosen = std::env::var("TWISTS");
    let is_chosen = |twist: &Twist| match &chosen {
        Ok(names) => names.split(',').any(|name| name == format!("{twist:?}")),
        Err(_) => dice.below(5) < 2,
    };
    let twists = Vec::from_iter(TWISTS.into_iter().filter(is_chosen));
    let expectations = [Expectations::Stored, Expectations::InGit, Expectations::Stored, Expectations::InPlace]
        [(seed / 2 % 4) as usize];
    let title = format!("seed {seed}, {expectations:?}, {twists:?}");
    let world = World {
        stage,
        seed,
        repository: Repository::new(expectations),
        requests: Vec::new(),
        jobs: Vec::new(),
        decisions: Vec::new(),
        has_variables: !twists.contains(&Twist::NoVariables),
        log: Vec::new(),
    };
    let (mut play, mut landings) = (Play { world, dice, twists, running: Vec::new(), merges: 0 }, Default::default());
    let mut judge = |play: &Play| {
        play.world.settle();
        oracle::judge(&play.world, &mut landings)
            .map_err(|fault| format!("{title}: {fault}\n  {}", play.world.log.join("\n  ")))
    };
    play.begin();
    let mut outcome = (0..STEPS).try_for_each(|_| (play.step(), judge(&play)).1);
    play.end();
    while outcome.is_ok() && !play.running.is_empty() {
        play.finish_a_job();
        outcome = judge(&play);
    }
    outcome.and_then(|()| judge(&play)).map(|()| play.merges)
}

/// Plays every other seed, so that two tests share the work.
fn play_half(parity: u64) {
    let scratch = folder(&[]);
    let service = Service::with_project(&[&ALLOW_LOOPBACK[..], &[&fake_validator(scratch.path(), VALIDATOR)]].concat());
    service.api("PATCH /projects/compiler", json!({"release_branches": ["release/*"]}));
    let stage =
        Stage { forge: Forge::connect(&service, "gitlab"), rejecter: service.token("compiler", "reviewer"), service };
    let first = setting("FIRST_SEED", 0);
    let seeds = (first..first + setting("SEEDS", 8)).filter(|seed| seed % 2 == parity);
    let outcomes = Vec::from_iter(seeds.map(|seed| play(&stage, seed)));
    let faults = Vec::from_iter(outcomes.iter().filter_map(|outcome| outcome.clone().err()));
    assert!(faults.is_empty(), "{} of {} histories have a fault:\n{}", faults.len(), outcomes.len(), faults.join("\n"));
    assert!(
        outcomes.len() < 8 || outcomes.iter().flatten().sum::<usize>() >= outcomes.len(),
        "the histories hardly merge anything"
    );
}

#[test]
fn in_even_histories_only_what_is_approved_is_green_and_what_is_approved_turns_green() {
    play_half(0);
}

#[test]
fn in_odd_histories_only_what_is_approved_is_green_and_what_is_approved_turns_green() {
    play_half(1);
}
