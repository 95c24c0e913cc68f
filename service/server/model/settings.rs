//! Looking at less is a change: a run that covers fewer files than its baseline's settings do, or judges them more
//! loosely, shows the two settings as the sides of a file that needs review.

use crate::wire::RunSettings;
use std::collections::BTreeSet;

/// What that change is listed under.
pub const PATH: &str = "(settings)";

/// How a run's shards look at less than those of `before`. It is enough that one shard looks at all that an earlier one did.
pub fn losses(before: &[RunSettings], now: &[RunSettings]) -> Vec<String> {
    let least_loss = |before| now.iter().map(|now| losses_of_shard(before, now)).min_by_key(Vec::len);
    BTreeSet::from_iter(before.iter().filter_map(least_loss).flatten()).into_iter().collect()
}

fn losses_of_shard(before: &RunSettings, now: &RunSettings) -> Vec<String> {
    let added =
        |before: &[String], now: &[String]| Vec::from_iter(now.iter().filter(|word| !before.contains(word)).cloned());
    let (new_globs, lost_globs) = (added(&before.ignore, &now.ignore), added(&now.ignore, &before.ignore));
    let lost_exceptions =
        lost_globs.iter().filter_map(|glob| glob.strip_prefix('!')).filter(|_| !now.ignore.is_empty());
    let ignored = new_globs.iter().map(String::as_str).filter(|glob| !glob.starts_with('!')).chain(lost_exceptions);
    let mut losses = Vec::from_iter(ignored.map(|glob| format!("It ignores {glob}")));
    let mut note = |is_lost: bool, sentence: String| losses.extend(is_lost.then_some(sentence));
    note(now.partial && !before.partial, "It is partial, so a missing output goes unnoticed".to_owned());

    let (old, new) = (&before.checks, &now.checks);
    // No environment is stricter than another in every rule.
    let environment = new.target_env.as_deref().unwrap_or("each module's version");
    note(new.target_env != old.target_env, format!("It validates for {environment}"));
    let flags = added(&old.validator_flags, &new.validator_flags);
    note(!flags.is_empty(), format!("It validates with {}", flags.join(" ")));
    note(new.rename_temporaries && !old.rename_temporaries, "It excuses renamed temporaries".to_owned());

    if let Some((old, new)) = before.files.as_ref().zip(now.files.as_ref()) {
        for (old, new) in [(&old.output_suffix, &new.output_suffix), (&old.expected_suffix, &new.expected_suffix)] {
            note(!old.ends_with(new), format!("It takes only the files that end in {new}"));
        }
        if let Some((old, new)) = old.expectations.as_ref().zip(new.expectations.as_ref()) {
            note(old != new, format!("It looks at the folder {new}, and not at {old}"));
        }
        note(new.baseline_is_folder && !old.baseline_is_folder, "It takes its baseline from a folder".to_owned());
    }
    losses
}

/// The settings as a reviewer reads them, with a paragraph for each kind of shard. Equal settings have equal texts.
pub fn text(shards: &[RunSettings]) -> String {
    Vec::from_iter(BTreeSet::from_iter(shards.iter().map(paragraph))).join("\n")
}

fn paragraph(settings: &RunSettings) -> String {
    let (checks, files) = (&settings.checks, settings.files.clone().unwrap_or_default());
    let flags = checks.validator_flags.join(" ");
    let texts = [
        ("expectations", files.expectations.as_deref().unwrap_or_default()),
        ("output-suffix", &files.output_suffix),
        ("expected-suffix", &files.expected_suffix),
        ("target-env", checks.target_env.as_deref().unwrap_or_default()),
        ("validator-flags", &flags),
    ];
    let globs = BTreeSet::from_iter(&settings.ignore).into_iter().map(|glob| ("ignore", glob.as_str()));
    let texts = texts.into_iter().chain(globs).filter(|(_, text)| !text.is_empty());
    let switches =
        [("rename-temporaries", checks.rename_temporaries), ("baseline-is-folder", files.baseline_is_folder)];
    let switches = switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| format!("{name} = true\n"));
    let lines = texts.map(|(name, text)| format!("{name} = {text:?}\n")).chain(switches);
    lines.chain([format!("partial = {}\n", settings.partial)]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    #[test]
    fn each_setting_is_a_loss_in_one_direction_and_shows_in_the_text() {
        let shards = |json: &Value| serde_json::from_value::<Vec<RunSettings>>(json.clone()).unwrap();
        let cases = [
            (json!([{"ignore": ["a"]}]), json!([{"ignore": ["b", "a"]}])),
            (json!([{"ignore": ["a"]}, {"ignore": ["b"]}]), json!([{"ignore": ["a", "b"]}])),
            (json!([{"ignore": ["a"]}, {}]), json!([{"ignore": ["a"]}])),
            (json!([{}]), json!([{"partial": true}])),
            (json!([{}]), json!([{"checks": {"validator_flags": ["--skip-block-layout"]}}])),
            (json!([{}]), json!([{"checks": {"rename_temporaries": true}}])),
            (json!([{"files": {"expected_suffix": ".out"}}]), json!([{"files": {"expected_suffix": ".frag.out"}}])),
            (json!([{"files": {}}]), json!([{"files": {"output_suffix": ".spv"}}])),
            (json!([{"files": {}}]), json!([{"files": {"baseline_is_folder": true}}])),
        ];
        for (strict, loose) in cases.iter().map(|(strict, loose)| (shards(strict), shards(loose))) {
            assert!(!losses(&strict, &loose).is_empty() && losses(&loose, &strict).is_empty(), "{strict:?} {loose:?}");
            assert_ne!(text(&strict), text(&loose));
        }
        let either_way = [
            [json!([{}]), json!([{"checks": {"target_env": "spv1.6"}}])],
            [json!([{"files": {"expectations": "a"}}]), json!([{"files": {"expectations": "a/b"}}])],
        ];
        for [one, other] in either_way.map(|pair| pair.each_ref().map(shards)) {
            assert!(!losses(&one, &other).is_empty() && !losses(&other, &one).is_empty() && text(&one) != text(&other));
        }
    }
}
