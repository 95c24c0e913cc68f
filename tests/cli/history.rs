//! `blame` and `log` on a real repository.

use crate::support::*;

#[test]
fn lines_are_credited_through_renumberings_merges_and_renames() {
    let files = folder(&[]);
    let run = |script: &str| Output::of(&mut shell(files.path(), script));
    let commit = |path: &str, text: String, subject: &str| {
        write(files.path(), &[(path, &text)]);
        run(&format!("git add -A && git commit -qm {subject}")).exits(0);
    };
    run("git init -q -b main").exits(0);
    commit("out/a", shader("OpFAdd", 0, 1), "first");
    run("git checkout -qb topic").exits(0);
    commit("out/a", shader("OpFMul", 0, 20), "multiply");
    run("git checkout -q main").exits(0);
    commit("out/a", shader("OpFAdd", 1, 40), "relocate");
    run("git merge -q topic").exits(1);
    commit("out/a", shader("OpFMul", 1, 60), "merge");
    run("rm out/a").exits(0);
    commit("out/b c", shader("OpFMul", 1, 80).replace("colour", "color"), "rename");
    commit("out/b c", shader("OpFMul", 1, 100).replace("colour", "color"), "renumber");
    write(files.path(), &[("out/b c", &shader("OpFMul", 1, 5).replace("colour", "color").replace("Shader", "Kernel"))]);

    let blame = run("cd out && spirv-review blame 'b c' --format json").exits(0).json();
    let credits =
        [("Location", "relocate"), ("OpFMul", "multiply"), ("OpName", "rename"), ("Kernel", "Not committed yet")];
    assert_eq!(blame["lines"].as_array().unwrap().len(), 18);
    for line in blame["lines"].as_array().unwrap() {
        let expected = credits
            .iter()
            .find(|(word, _)| line["text"].as_str().unwrap().contains(word))
            .map_or("first", |found| found.1);
        let commit =
            blame["commits"].as_array().unwrap().iter().find(|commit| commit["commit"] == line["commit"]).unwrap();
        assert_eq!(commit["subject"], expected, "{line}");
    }
    run("spirv-review blame out/a topic").exits(0).says(" 15) %29 = OpFMul");

    let log = run("spirv-review log 'out/b c' HEAD")
        .exits(0)
        .says("renamed from out/a")
        .says("    + %1 = OpFMul f32 $a f32(0.5)")
        .stdout;
    assert!(!log.contains("renumber") && log.contains("Not shown: 1 commit "), "{log}");
    run("spirv-review blame out/none").exits(2).says("git has no file out/none");
    run("spirv-review log out/a nowhere").exits(2).says("there is no commit nowhere");
}
