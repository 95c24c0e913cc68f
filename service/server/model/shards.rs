//! Puts the manifests of a run's shards together.

use super::{Error, Result};
use crate::wire::Manifest;

/// Adds a shard's files to those of the others.
///
/// A shard that rewrites expectations in place also sends all that it left alone. So where two differ, a file that is as
/// one of the `untouched` manifests has it yields, the first of them first. Any other difference would hide a file.
pub fn merge(merged: &mut Manifest, shard: Manifest, untouched: &[&Manifest], side: &str) -> Result<()> {
    for (path, hash) in shard {
        let Some(other) = merged.get(&path).filter(|other| **other != hash) else {
            merged.insert(path, hash);
            continue;
        };
        match untouched.iter().filter_map(|files| files.get(&path)).find(|before| [other, &hash].contains(before)) {
            Some(before) if before == other => drop(merged.insert(path, hash)),
            Some(_) => {}
            None => {
                return Err(Error::conflict(
                    "shards_differ",
                    format!("two shards have a different {side} at {path:?}"),
                ));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::ContentHash;

    #[test]
    fn a_rewritten_file_wins_in_any_order_and_two_rewrites_clash() {
        let file = |content: char| Manifest::from([("a".to_owned(), ContentHash::claimed(content))]);
        let merged = |shards: &str| {
            let mut merged = Manifest::new();
            let outcome =
                shards.chars().try_for_each(|shard| merge(&mut merged, file(shard), &[&file('c'), &file('b')], ""));
            outcome.ok().map(|()| merged["a"].to_string())
        };
        for (shards, expected) in [("cc", "c"), ("cb", "b"), ("bc", "b"), ("xcb", "x"), ("cxb", "x"), ("bcx", "x")] {
            assert_eq!(merged(shards).as_deref(), Some(expected), "{shards}");
        }
        assert!(["xy", "xcy", "bxy"].iter().all(|shards| merged(shards).is_none()));
    }
}
