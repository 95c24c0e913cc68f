//! Patches that `diff -u` made, of two files or of two folders.

use super::tree::{Paths, Tree, paths_of};
use crate::tool::inputs::{Input, folders};
use anyhow::Context;
use diffy::patch_set::{FilePatch, ParseOptions, PatchSet};
use std::cmp::Reverse;

pub fn apply(patch: &[u8], tree: &mut Tree) -> anyhow::Result<()> {
    let text = String::from_utf8_lossy(patch);
    let has_hunks = text.lines().any(|line| line.starts_with("@@ "));
    let parsed = has_hunks.then(|| PatchSet::parse_bytes(patch, ParseOptions::unidiff())).into_iter().flatten();
    let files: Vec<FilePatch<[u8]>> = parsed.collect::<Result<_, _>>().context("cannot read the patch")?;
    let omitted = Vec::from_iter(text.lines().filter_map(without_content));
    let named = Vec::from_iter(files.iter().map(paths_of).chain(omitted.iter().cloned()));
    let roots = Roots::find(&named, tree);

    // `diff -N` gives a file that is not there the first second of 1970, in local time.
    let is_absent = |time: &str| time.starts_with("1970-01-01 ") || time.starts_with("1969-12-31 ");
    let lines = Vec::from_iter(text.lines());
    let headers = lines
        .windows(3)
        .filter(|lines| lines[0].starts_with("--- ") && lines[1].starts_with("+++ ") && lines[2].starts_with("@@ "));
    let mut are_absent = headers.map(|lines| lines[1].rsplit_once('\t').is_some_and(|(_, time)| is_absent(time)));
    for (file, [from, to]) in files.iter().zip(named) {
        let hunks = file.patch().as_text().map_or(&[][..], |text| text.hunks());
        let starts_empty = hunks.iter().all(|hunk| hunk.old_range().is_empty() && hunk.old_range().start() == 0);
        let ends_empty = hunks.iter().all(|hunk| hunk.new_range().is_empty() && hunk.new_range().start() == 0);
        let is_deleted = are_absent.next() == Some(true) && ends_empty;
        let to = to.filter(|_| !is_deleted);
        let paths = match roots.strip([from, to]) {
            [Some(from), to @ Some(_)] if !tree.has(&from) && starts_empty => [None, to],
            // As in `diff -u a.orig a`.
            [Some(from), Some(to)] if !tree.has(&from) && tree.has(&to) => [Some(to.clone()), Some(to)],
            paths => paths,
        };
        tree.apply(file, paths)?;
    }
    for path in omitted.into_iter().filter_map(|paths| roots.strip(paths).into_iter().flatten().last()) {
        let reason = format!("the patch only says that {path} differs; make it with `git diff --no-index --binary`");
        tree.set_unknown(path, reason)?;
    }
    let mut alone = text.lines().filter_map(|line| line.strip_prefix("Only in ")?.split_once(": "));
    alone.try_for_each(|(folder, name)| add_lone(&format!("{}/{name}", folder.trim_end_matches('/')), &roots, tree))
}

/// The two paths of a line that only says that they differ.
fn without_content(line: &str) -> Option<Paths> {
    let kinds = ["Binary files ", "Files ", "Symbolic links "];
    let of_one_kind =
        || kinds.iter().find_map(|kind| line.strip_prefix(kind))?.strip_suffix(" differ")?.split_once(" and ");
    let of_two_kinds = || {
        let (old, new) = line.strip_prefix("File ")?.split_once(" while file ")?;
        Some((old.rsplit_once(" is a ")?.0, new.rsplit_once(" is a ")?.0))
    };
    of_one_kind().or_else(of_two_kinds).map(|(old, new)| [old, new].map(|path| Some(path.to_owned())))
}

/// Adds a file or folder that `diff` found on one side only, and left out.
fn add_lone(named: &str, roots: &Roots, tree: &mut Tree) -> anyhow::Result<()> {
    let inside = |root: &String| named.strip_prefix(root.as_str());
    let (path, may_be_old) = match roots.0.as_ref().map(|[old, new]| (inside(old), inside(new))) {
        Some((Some(path), _)) => (path, true),
        Some((_, Some(path))) => (path, false),
        _ => (named.split_once('/').map_or(named, |(_, path)| path), true),
    };
    let place = tree.locate(path)?;
    if may_be_old && place.is_dir() {
        let mut files = folders::list(&place)?.into_iter();
        files.try_for_each(|(name, file)| tree.set(format!("{path}/{name}"), Input::File(file), Input::Missing))
    } else if may_be_old && place.is_file() {
        tree.set(path.to_owned(), Input::File(place), Input::Missing)
    } else {
        let reason = format!("the patch only says that {path} is new; make it with `diff -ruN`");
        tree.set_unknown(path.to_owned(), reason)
    }
}

/// What the old paths and the new ones start with, in place of the folder.
struct Roots(Option<[String; 2]>);

impl Roots {
    /// Of the starts after which two paths agree, those that leave the most paths of files in the folder.
    fn find(named: &[Paths], tree: &Tree) -> Roots {
        let Some((old, new)) = named.iter().find_map(|[old, new]| old.as_ref().zip(new.as_ref())) else {
            return Roots(None);
        };
        let starts = std::iter::once(0).chain(old.match_indices('/').map(|(slash, _)| slash + 1));
        let roots = |start: usize| {
            let new_root = new.strip_suffix(&old[start..]).filter(|root| root.is_empty() || root.ends_with('/'))?;
            Some([old[..start].to_owned(), new_root.to_owned()])
        };
        let found = |[root, _]: &[String; 2]| {
            named
                .iter()
                .filter_map(|[old, _]| old.as_ref()?.strip_prefix(root.as_str()))
                .filter(|path| tree.has(path))
                .count()
        };
        Roots(starts.filter_map(roots).min_by_key(|roots| Reverse(found(roots))))
    }

    fn strip(&self, [old, new]: Paths) -> Paths {
        let [old_root, new_root] = self.0.as_ref().map_or(["a/", "b/"], |[old, new]| [old.as_str(), new.as_str()]);
        let inside = |path: String, root: &str| path.strip_prefix(root).unwrap_or(&path).to_owned();
        [old.map(|path| inside(path, old_root)), new.map(|path| inside(path, new_root))]
    }
}
