use crate::support::{Output, folder, shader, shell, write};
use tempfile::TempDir;

/// A repository whose second commit changes one file, renumbers one, renames one and adds a binary.
struct Repository(TempDir);

impl Repository {
    fn new() -> Repository {
        let old = [
            ("out/changed.spvasm", shader("OpFAdd", 0, 1)),
            ("out/renumbered.spvasm", shader("OpFSub", 0, 1)),
            ("out/before.spvasm", shader("OpFDiv", 0, 1)),
        ];
        let repository = Repository(folder(&old.each_ref().map(|(path, text)| (*path, text.as_str()))));
        repository.shell("git init -q -b main");
        repository.shell("git add -A && git commit -qm first && git tag first && rm out/before.spvasm");
        let new = [
            ("out/changed.spvasm", shader("OpFMul", 0, 3)),
            ("out/renumbered.spvasm", shader("OpFSub", 0, 20)),
            ("out/after.spvasm", shader("OpFDiv", 0, 20)),
        ];
        write(repository.0.path(), &new.each_ref().map(|(path, text)| (*path, text.as_str())));
        std::fs::write(
            repository.0.path().join("out/tour.spv"),
            include_bytes!("../../engine/tests/fixtures/tour.spv"),
        )
        .unwrap();
        repository.shell("git add -A && git commit -qm second");
        repository
    }

    fn try_shell(&self, script: &str) -> Output {
        Output::of(&mut shell(self.0.path(), script))
    }

    #[track_caller]
    fn shell(&self, script: &str) -> Output {
        self.try_shell(script).exits(0)
    }

    /// Runs the block of docs/git.md that has `marker` in it, as it is written there.
    fn follow_the_manual(&self, marker: &str) {
        let blocks =
            include_str!("../../docs/git.md").split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        self.shell(blocks.into_iter().find(|block| block.contains(marker)).unwrap());
    }
}

#[track_caller]
fn assert_is_the_second_commit(output: Output) {
    output
        .exits(1)
        .says("out/before.spvasm → out/after.spvasm: equivalent")
        .says("OpFMul")
        .says("4 files: 1 changed, 1 added, 2 equivalent");
}

#[test]
fn revisions_are_compared_without_a_checkout_and_renames_are_followed() {
    let repository = Repository::new();
    assert_is_the_second_commit(repository.try_shell("git checkout -q first && spirv-review diff --git first..main"));
    repository.shell("cd out && spirv-review diff --git first..main renumbered.spvasm").says("1 file: 1 equivalent");
    repository.try_shell("spirv-review diff --git nothing").exits(2).says("bad revision");
    repository
        .try_shell("spirv-review diff --git=--output=stolen; status=$?; test ! -e stolen && exit $status")
        .exits(2);
}

#[test]
fn one_revision_is_compared_with_the_working_tree() {
    let repository = Repository::new();
    write(repository.0.path(), &[("out/changed.spvasm", &shader("OpFMul", 5, 9))]);
    repository
        .try_shell("cd out && spirv-review diff --git HEAD")
        .exits(1)
        .says("%colour: Location 0 → 5")
        .says("1 file: 1 changed");
}

#[test]
fn it_works_as_gits_diff_driver() {
    let repository = Repository::new();
    repository.follow_the_manual("diff.spirv.command");
    let shown = repository
        .shell("git diff first main")
        .says("out/renumbered.spvasm: equivalent")
        .says("%12 = OpFMul")
        .says("out/tour.spv: added");
    assert!(!shown.stdout.contains(['\u{1b}']) && !shown.stdout.contains("OpFSub"));
    repository.shell("git -c color.ui=always diff first main").says("\u{1b}[32m");
    assert!(!repository.shell("NO_COLOR=1 git -c color.ui=always diff first main").stdout.contains("\u{1b}[32m"));
    repository
        .shell("git mv out/changed.spvasm out/moved.spvasm && git diff HEAD")
        .says("out/changed.spvasm → out/moved.spvasm: identical");
}

#[test]
fn it_works_as_a_difftool_and_for_textconv() {
    let repository = Repository::new();
    repository.follow_the_manual("difftool.spirv.cmd");
    repository.shell("git difftool --no-prompt first main").says("%12 = OpFMul").says("1 file: 1 equivalent");
    repository.follow_the_manual("diff.spirv.textconv");
    let shown =
        repository.shell("git diff first main -- out/changed.spvasm out/renumbered.spvasm").says("OpFMul").stdout;
    assert_eq!(shown.lines().filter(|line| line.starts_with("+ ") || line.starts_with("- ")).count(), 2);
}

#[test]
fn a_mailed_patch_is_applied_in_memory() {
    let repository = Repository::new();
    repository.shell(
        "git format-patch -1 --stdout > one.patch && sed 's/$/\r/' one.patch > crlf.patch && git checkout -q first",
    );
    for patch in ["one.patch", "crlf.patch", "- < one.patch"] {
        assert_is_the_second_commit(repository.try_shell(&format!("spirv-review diff --patch {patch}")));
    }
    assert_eq!(repository.shell("git status --porcelain -uno").stdout, "");
    repository
        .try_shell("git checkout -q main && spirv-review diff --patch one.patch .")
        .exits(2)
        .says("out/before.spvasm");
}

#[test]
fn a_series_of_patches_is_one_change() {
    let repository = Repository::new();
    repository.shell("git mv out/changed.spvasm out/moved.spvasm && git commit -qm third && git format-patch first --stdout > all.patch");
    repository
        .try_shell("git checkout -q first && spirv-review diff --patch all.patch")
        .exits(1)
        .says("out/changed.spvasm → out/moved.spvasm: changed");
}

#[test]
fn a_patch_cannot_read_outside_its_folder() {
    let repository = Repository::new();
    write(
        repository.0.path(),
        &[("bad.patch", "--- a/../secret\n+++ b/../secret\n@@ -1 +1 @@\n-a\n+b\n"), ("secret", "a\n")],
    );
    repository.try_shell("spirv-review diff --patch bad.patch out").exits(2).says("holds `..`");
    repository.try_shell("spirv-review diff --patch secret").exits(2).says("patch");
}
