//! Imports run one way: down the layers that ARCHITECTURE.md lists, and never in a circle between folders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A module's path from its crate's root.
type Module = Vec<String>;

const PARTS: &[&str] = &["cli", "server", "client", "tool", "common", "wire"];
const SERVER_LAYERS: &[&str] = &["http", "jobs", "actions", "outside", "store", "model"];

struct Import {
    from: Module,
    to: Module,
}

/// Words and punctuation, without comments.
fn tokens(source: &str) -> Vec<&str> {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut tokens = Vec::new();
    for mut rest in source.lines().map(str::trim).filter(|line| !line.starts_with("//")) {
        while let Some(first) = rest.chars().next() {
            let word = rest.find(|letter| !is_word(letter)).unwrap_or(rest.len());
            let length = if rest.starts_with("::") { 2 } else { word.max(first.len_utf8()) };
            tokens.push(&rest[..length]);
            rest = rest[length..].trim_start();
        }
    }
    tokens
}

/// Reads `a::{b, c::d}` from the start of `tokens`, adds each whole path to `found`, and returns what follows.
fn expand<'a>(mut tokens: &'a [&'a str], mut path: Module, found: &mut Vec<Module>) -> &'a [&'a str] {
    if tokens[0] == "{" {
        while !matches!(tokens, ["}", ..] | [",", "}", ..]) {
            tokens = expand(&tokens[1..], path.clone(), found);
            tokens = &tokens[tokens.iter().position(|token| [",", "}"].contains(token)).unwrap()..];
        }
        return &tokens[if tokens[0] == "," { 2 } else { 1 }..];
    }
    match tokens[0] {
        "crate" => path.clear(),
        "super" => drop(path.pop()),
        "self" => {}
        name => path.push(name.to_owned()),
    }
    if tokens.get(1) == Some(&"::") {
        return expand(&tokens[2..], path, found);
    }
    found.push(path);
    &tokens[1..]
}

fn imports_in(module: &Module, source: &str) -> Vec<Module> {
    let without_tests = source.split("mod tests {").next().unwrap();
    let (tokens, mut found) = (tokens(without_tests), Vec::new());
    let mut rest = &tokens[..];
    while !rest.is_empty() {
        rest = match rest {
            ["crate" | "super", "::", ..] => expand(rest, module.clone(), &mut found),
            _ => &rest[1..],
        };
    }
    found
}

/// Every import of a crate, and the modules that are folders.
fn read_crate(root: &str) -> (Vec<Import>, BTreeSet<Module>) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(root);
    let (mut imports, mut folders) = (Vec::new(), BTreeSet::new());
    for entry in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap) {
        let inside = entry.path().strip_prefix(&root).unwrap().with_extension("");
        let mut module: Module = inside.iter().map(|part| part.to_str().unwrap().to_owned()).collect();
        if entry.file_type().is_dir() {
            folders.insert(module);
        } else if entry.path().extension().is_some_and(|extension| extension == "rs") && !inside.ends_with("tests") {
            module.pop_if(|name| ["mod", "lib"].contains(&name.as_str()));
            let found = imports_in(&module, &std::fs::read_to_string(entry.path()).unwrap());
            imports.extend(found.into_iter().map(|to| Import { from: module.clone(), to }));
        }
    }
    (imports, folders)
}

/// Which children of `parent` each of its children imports.
fn between_children<'a>(imports: &'a [Import], parent: &[String]) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
    let child = |module: &'a Module| Some(module.strip_prefix(parent)?.first()?.as_str());
    let mut graph: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (from, to) in imports.iter().filter_map(|import| child(&import.from).zip(child(&import.to))) {
        graph.entry(from).or_default().extend((from != to).then_some(to));
    }
    graph
}

fn reaches(graph: &BTreeMap<&str, BTreeSet<&str>>, start: &str, goal: &str) -> bool {
    let (mut seen, mut waiting) = (BTreeSet::new(), vec![start]);
    while let Some(next) = waiting.pop() {
        waiting.extend(graph.get(next).into_iter().flatten().filter(|&&found| seen.insert(found)));
    }
    seen.contains(goal)
}

#[test]
fn the_reader_of_imports_follows_groups_and_parents() {
    let source = "// crate::no\nuse crate::a::{self, b as x, c::{d, e},};\nfn f() { super::g::h(); }";
    let found = imports_in(&vec!["m".to_owned(), "n".to_owned()], source);
    assert_eq!(Vec::from_iter(found.iter().map(|path| path.join("/"))), ["a", "a/b", "a/c/d", "a/c/e", "m/g/h"]);
}

#[test]
fn each_layer_imports_only_those_below_it() {
    let (imports, _) = read_crate("service");
    for (parent, layers) in [(vec![], PARTS), (vec!["server".to_owned()], SERVER_LAYERS)] {
        let graph = between_children(&imports, &parent);
        for (depth, layer) in layers.iter().enumerate() {
            let upward: Vec<_> = layers[..depth].iter().filter(|above| reaches(&graph, layer, above)).collect();
            assert!(upward.is_empty(), "{layer} imports {upward:?}");
        }
    }
}

#[test]
fn the_server_needs_neither_the_tool_nor_the_client() {
    let (imports, _) = read_crate("service");
    let of_server = &between_children(&imports, &[])["server"];
    assert!(
        of_server.contains("common") && !of_server.contains("tool") && !of_server.contains("client"),
        "{of_server:?}"
    );
}

#[test]
fn handlers_reach_the_store_only_through_actions() {
    let (imports, _) = read_crate("service");
    let of_handlers = &between_children(&imports, &["server".to_owned()])["http"];
    assert!(of_handlers.contains("actions") && !of_handlers.contains("store"), "{of_handlers:?}");
}

#[test]
fn no_folder_is_part_of_a_circle_of_imports() {
    for root in ["service", "engine/src"] {
        let (imports, folders) = read_crate(root);
        for (name, parent) in folders.iter().filter_map(|folder| folder.split_last()) {
            let graph = between_children(&imports, parent);
            assert!(!reaches(&graph, name, name), "{name} in {root}/{} imports itself: {graph:#?}", parent.join("/"));
        }
    }
}
