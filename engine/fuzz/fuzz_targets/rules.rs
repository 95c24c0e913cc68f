//! Edits a real module line by line, so that most inputs reach the rules and their checker.

#![no_main]

use spirv_review_engine::{Options, compare};

const MODULE: &str = include_str!("../../tests/fixtures/tour.spvasm");

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut lines: Vec<Vec<&str>> = MODULE.lines().map(|line| line.split_whitespace().collect()).collect();
    for &[kind, place, a, b, c, d] in data.as_chunks().0.iter().take(12) {
        let [here, there] = [[a, b], [c, d]].map(|bytes| usize::from(u16::from_le_bytes(bytes)) % lines.len());
        let word = |line: &[&str], choice: u8| usize::from(choice) % line.len().max(1);
        let (to, from) = (word(&lines[here], place), word(&lines[there], place / 16));
        match kind % 4 {
            0 => drop(lines.remove(here)),
            1 => lines.insert(here, lines[there].clone()),
            2 => lines.swap(here, there),
            _ if !lines[here].is_empty() && !lines[there].is_empty() => lines[here][to] = lines[there][from],
            _ => {}
        }
    }
    let edited = String::from_iter(lines.iter().map(|line| line.join(" ") + "\n"));
    let mut options = Options::default();
    options.edits = true;
    for [old, new] in [[MODULE, &edited], [&edited, MODULE]] {
        let diff = compare(Some(old.as_bytes()), Some(new.as_bytes()), &options);
        spirv_review_fuzz::assert_covered(&diff);
        assert!(diff.notes.iter().all(|note| !note.message.contains("not confirmed")), "{:?}", diff.notes);
    }
});
