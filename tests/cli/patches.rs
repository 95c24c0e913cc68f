//! Patches however they were made, and git's ways of calling a driver.

use crate::support::update::Update;
use crate::support::{Output, shader};

#[track_caller]
fn verdicts(output: &Output) -> String {
    let file = |file: &serde_json::Value| {
        format!("{} {}", file["path"], file["verdict"]).replace('"', "").replace(".spvasm", "")
    };
    Vec::from_iter(output.json()["files"].as_array().unwrap().iter().map(file)).join(", ")
}

#[test]
fn any_prefixes_name_the_same_files() {
    let update = Update::new();
    let setup = "cd old && git init -q && mkdir a b && mv a.spvasm a/x.spvasm && mv b.spvasm 'b/gone y.spvasm' && git add -A && git commit -qm 1
        cp -r . ../base && cp ../new/a.spvasm a/x.spvasm && rm b/* && echo new >b/new && git add -A";
    update.run(setup).exits(0);
    for git in
        ["diff", "-c diff.mnemonicPrefix=true diff", "diff --no-prefix", "diff --src-prefix=x/ --dst-prefix=longer/"]
    {
        let output =
            update.run(&format!("git -C old {git} HEAD | spirv-review diff --patch - base --format json")).exits(1);
        assert_eq!(verdicts(&output), "a/x changed, b/gone y removed, b/new added", "{git}");
    }
}

#[test]
fn a_submodules_update_is_shown_with_the_rest() {
    let update = Update::in_git();
    let pin = |digit: &str| format!("git update-index --add --cacheinfo 160000,{},tools", digit.repeat(40));
    update
        .run(&format!(
            "{} && git commit -qm 2 && {} && git add old/a.spvasm && git checkout-index -fa --prefix=x/",
            pin("1"),
            pin("2")
        ))
        .exits(0);
    update.run("mkdir base && git archive HEAD | tar -xC base").exits(0);
    for style in ["short", "log"] {
        let output = update.run(&format!("git diff --cached --submodule={style} | spirv-review diff --patch - base"));
        output.exits(1).says("+Subproject commit 2222222").says("OpFMul").says("2 files: 2 changed");
    }
}

#[test]
fn a_recursive_diff_is_a_patch_and_what_it_leaves_out_is_said() {
    let update = Update::new();
    let changed = "a changed, b changed, both changed, moved changed, same equivalent";
    for diff in ["diff -ru old new", "diff -ru ./old/ \"$PWD/new\""] {
        assert_eq!(
            verdicts(&update.run(&format!("{diff} | spirv-review diff --patch - old --format json")).exits(1)),
            changed
        );
    }
    update.run("diff -u old/a.spvasm new/a.spvasm | spirv-review diff --patch - old").exits(1).says("OpFMul");
    update.write("old/x/gone", "1\n");
    update.write("new/z", "2\n");
    let whole = update.run("diff -ruN old new | spirv-review diff --patch - old --format json").exits(1);
    assert_eq!(verdicts(&whole), format!("{changed}, x/gone removed, z added"));
    let partial = update.run("LC_ALL=C diff -ru old new | spirv-review diff --patch - old --format json").exits(2);
    assert_eq!(verdicts(&partial.says("only says that z is new")), format!("{changed}, x/gone removed"));
}

#[test]
fn a_recursive_diff_removes_a_file_whose_name_it_quotes() {
    let update = Update::new();
    update.write("old/zoë 2", "1\n");
    for locale in ["C", "C.UTF-8"] {
        let script = format!("LC_ALL={locale} diff -ruN old new | spirv-review diff --patch - old --format json");
        assert!(verdicts(&update.run(&script).exits(1)).ends_with(", zoë 2 removed"), "{locale}");
    }
}

#[test]
fn the_driver_says_that_a_file_is_not_merged_yet() {
    let update = Update::in_git();
    let conflict = "git checkout -qb other && git commit -qam 2 && git checkout -q - && echo x >old/a.spvasm
        git commit -qam 3 && git merge other";
    update.run(conflict).says("CONFLICT");
    let shown = update.run("GIT_EXTERNAL_DIFF='spirv-review diff' git diff --cached").exits(0);
    shown.says("old/a.spvasm: not merged yet").says("old/b.spvasm: changed");
}

#[test]
fn the_driver_takes_a_path_that_looks_like_a_flag() {
    let update = Update::in_git();
    update.write("-y.spvasm", &shader("OpFAdd", 0, 1));
    update.run("git add -A && git commit -qm 2 && git config diff.external 'spirv-review diff --raw-id'").exits(0);
    update.write("-y.spvasm", &shader("OpFDiv", 0, 1));
    update.run("git diff").exits(0).says("-y.spvasm: changed").says("OpFDiv");
    update.run("git mv -- -y.spvasm --z.spvasm && git diff HEAD").exits(0).says("-y.spvasm → --z.spvasm: changed");
}

#[test]
fn a_git_that_trusts_the_driver_learns_whether_the_meaning_changed() {
    let update = Update::in_git();
    let setup = "git config diff.spirv.command 'spirv-review diff' && git config diff.spirv.trustExitCode true
        echo '*.spvasm diff=spirv' >.git/info/attributes";
    update.run(setup).exits(0);
    update.run("git diff").exits(0).says("OpFMul");
    update.run("git diff --exit-code old/a.spvasm").exits(1);
    let version = update.run("git version").stdout;
    let version = Vec::from_iter(version.split([' ', '.']).filter_map(|number| number.parse::<u32>().ok()));
    update.run("git diff --exit-code old/same.spvasm").exits(i32::from(version < vec![2, 46]));
    // The setting is another driver's now, and a status of 1 would stop git.
    update.run("rm .git/info/attributes && GIT_EXTERNAL_DIFF='spirv-review diff' git diff").exits(0).says("OpFMul");
}

#[test]
fn renames_and_copies_start_from_their_commits_parent_and_lose_no_file() {
    let setup = "git init -q && seq 100 400 >a && seq 500 900 >b && git add -A && git commit -qm 1 && git tag first";
    let commit = "git add -A && git commit -qm 'next' -m 'Submodule x 1234567..89abcde:'";
    let series = [
        (format!("rm a && {commit} && mv b a && {commit}"), "", "a identical, a removed"),
        (format!("mv a c && mv b a && mv c b && {commit}"), "-B -M", "a identical, b identical"),
        (format!("cp a z && echo more >>a && {commit}"), "-C", "a changed, z added"),
    ];
    for (script, flags, expected) in series {
        let update = Update(crate::support::folder(&[]));
        let patch = format!("git format-patch {flags} --stdout first >.git/patch && git checkout -q first");
        let output = update
            .run(&format!("{setup} && {script} && {patch} && spirv-review diff --patch .git/patch --format json"));
        assert_eq!(verdicts(&output), expected);
        assert_eq!(output.stdout.matches("\"text\":\"more\"").count(), usize::from(flags == "-C"));
    }
}

#[test]
fn what_a_patch_only_mentions_is_an_error() {
    let update = Update::in_git();
    let merge =
        "diff --cc old/a.spvasm\nindex 1,2..3\n--- a/old/a.spvasm\n+++ b/old/a.spvasm\n@@@ -1,1 -1,1 +1,1 @@@\n++x\n";
    update.write("merge", merge);
    let output =
        update.run("git diff old/same.spvasm | cat merge - >both && git stash -q && spirv-review diff --patch both");
    output.exits(2).says("old/a.spvasm as a merge").says("1 equivalent");
    update
        .run("mkdir old/d && echo 1 >new/d && LC_ALL=C diff -ru old new | spirv-review diff --patch - old")
        .exits(2)
        .says("d differs");
}

#[test]
fn binary_data_that_is_cut_short_is_an_error() {
    let update = Update::in_git();
    update.run("seq 300 | tr '\\n' '\\0' >bin && git add bin && git diff --cached --binary >whole && rm bin").exits(0);
    update.run("spirv-review diff --patch whole").exits(1).says("1 added");
    update.run("sed 8d whole | timeout 60 spirv-review diff --patch -").exits(2).says("damaged or cut short");
}
