use crate::support::*;
use std::os::unix::fs::symlink;

fn texts(root: &std::path::Path) -> Vec<String> {
    contents(root).into_iter().map(|(path, bytes)| format!("{path}={}", String::from_utf8(bytes).unwrap())).collect()
}

#[test]
fn only_what_is_approved_is_written_and_local_edits_are_refused() {
    let service = Service::start();
    let baseline = [("approved", "1"), ("edited", "1"), ("old/gone", "0"), ("pending", "1"), ("rejected", "1")];
    let run = service.upload(
        &baseline,
        &[("approved", "2\r\n"), ("edited", "2"), ("old", "3"), ("pending", "2"), ("rejected", "2")],
        &[],
    );
    service
        .cli(&["approve", &run, "--path", "approved", "--path", "edited", "--path", "old/gone", "--path", "old"])
        .exits(0);
    service.cli(&["reject", &run, "--path", "rejected"]).exits(0);
    let tree = folder(&baseline);
    write(tree.path(), &[("edited", "mine")]);
    let apply = || service.cli(&["apply", &run, tree.path().to_str().unwrap()]);
    apply().exits(2).says("refused edited: it is neither the baseline nor the output");
    assert_eq!(texts(tree.path()), ["approved=2\r\n", "edited=mine", "old=3", "pending=1", "rejected=1"]);
    write(tree.path(), &[("edited", "1")]);
    apply().exits(0).says("Wrote 1 file and deleted 0; 3 up to date, 2 not approved");
}

#[test]
fn nothing_is_written_through_a_link() {
    let service = Service::start();
    let baseline = [("file", "1"), ("folder/gone", "0"), ("hard", "1")];
    let run = service.upload(&baseline, &[("dangling", "2"), ("file", "2"), ("folder/new", "2"), ("hard", "2")], &[]);
    service.cli(&["approve", &run, "--all"]).exits(0);
    let (tree, outside) = (folder(&[]), folder(&[("file", "1"), ("gone", "0"), ("hard", "1")]));
    for (link, target) in [("file", "file"), ("folder", "."), ("dangling", "nothing")] {
        symlink(outside.path().join(target), tree.path().join(link)).unwrap();
    }
    std::fs::hard_link(outside.path().join("hard"), tree.path().join("hard")).unwrap();
    let applied = service
        .cli(&["apply", &run, tree.path().to_str().unwrap(), "--format", "json"])
        .exits(2)
        .says("is a link")
        .json();
    assert_eq!(applied["refused"].as_array().unwrap().len(), 4);
    assert_eq!(texts(outside.path()), ["file=1", "gone=0", "hard=1"]);
    assert_eq!(texts(tree.path()), ["hard=2"]);
}

#[test]
fn equivalent_files_can_be_kept() {
    let service = Service::start();
    let (old, new) = (shader("OpFAdd", 0, 1), shader("OpFAdd", 0, 20));
    let run = service.upload(&[("same", &old), ("text", "1")], &[("same", &new), ("text", "2")], &[]);
    service.cli(&["approve", &run, "--all"]).exits(0);
    let tree = folder(&[("same", &old), ("text", "1")]);
    service
        .cli(&["apply", &run, tree.path().to_str().unwrap(), "--keep-equivalent"])
        .exits(0)
        .says("1 equivalent and kept");
    assert_eq!(texts(tree.path()), [format!("same={old}"), "text=2".to_owned()]);
}

#[cfg(target_os = "linux")]
#[test]
fn odd_names_and_renames_into_a_folders_place_end_equal_to_the_outputs() {
    let (service, root) = (Service::start(), folder(&[("old/a/a", "kept"), ("new/a", "kept"), ("new/a:b", "1")]));
    let script = r"name=$(printf '\351t\351'); echo 1 >old/$name; echo 2 >new/$name
        spirv-review upload new --baseline old --project compiler --wait
        spirv-review approve 1 --all && spirv-review apply 1 old && diff -r old new";
    service.shell(root.path(), script).exits(0);
}

#[test]
fn the_folder_comes_from_the_settings_a_wrong_one_is_refused_and_line_ends_may_be_gits() {
    let service = Service::start();
    let run = service.upload(
        &[("out/a", "1\n"), ("out/b", "1\n")],
        &[("out/a", "2\n"), ("out/b", "2\n"), ("out/c", "3\n")],
        &[],
    );
    service.cli(&["approve", &run, "--all"]).exits(0);
    let tree = folder(&[("t/out/a", "1\r\n"), ("t/out/b", "2\r\n"), ("spirv-review.toml", "outputs = 't'")]);
    for wrong in ["t/out", "."] {
        service.shell(tree.path(), &format!("spirv-review apply {run} {wrong}")).exits(2).says("has none of the files");
    }
    service
        .shell(tree.path(), &format!("spirv-review apply {run}"))
        .exits(0)
        .says("Wrote 2 files and deleted 0; 1 up to date");
    assert_eq!(texts(&tree.path().join("t")), ["out/a=2\n", "out/b=2\r\n", "out/c=3\n"]);
}
