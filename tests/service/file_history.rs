//! A file's history follows the commits, in whatever order their runs arrived.

use crate::support::*;
use crate::team::{IN_GIT, STORED, Team};
use serde_json::json;

fn history(team: &Team, field: &str) -> Vec<String> {
    team.service.column("/projects/compiler/history?path=a", field)
}

#[test]
fn a_change_that_was_rejected_reverted_and_then_approved_has_both_landings_and_every_decider() {
    let team = Team::new(STORED, &[]);
    team.commit(&[("shaders/a", "OpFMul")]);
    let rejected = team.ci_on_main();
    team.service.cli(&["reject", &rejected.run, "--all"]).exits(0);
    team.commit(&[("shaders/a", "OpFAdd")]);
    team.passes(&team.ci_on_main());
    team.commit(&[("shaders/a", "OpFMul")]);
    let again = team.ci_on_main();
    team.service.cli(&["approve", &again.run, "--all", "--overrule"]).exits(0);
    Output::of(team.service.client(&team.service.token("compiler", "reviewer")).args([
        "approve",
        &again.run,
        "--all",
        "--overrule",
    ]))
    .exits(0);
    assert_eq!(history(&team, "commit")[..2], [again.commit, rejected.commit]);
    assert_eq!(history(&team, "state")[..2], ["approved", "rejected"]);
    let page = team.service.page("/projects/compiler/history?path=a");
    assert_eq!(page.matches("reverted the change below").count(), 1);
    let newest = page.split("class=\"entry\"").nth(1).unwrap();
    assert!(newest.contains("site admin token") && newest.contains("reviewer (token)"));
}

#[test]
fn the_commit_that_made_a_change_is_named_even_if_a_later_one_finishes_first() {
    for habits in [STORED, IN_GIT] {
        let team = Team::new(habits, &[]);
        let commit = |files| (team.commit(files), team.git("rev-parse HEAD")).1;
        let commits = [commit(&[("shaders/a", "OpFMul")]), commit(&[]), commit(&[("shaders/a", "OpFDiv")])];
        for commit in commits.iter().rev() {
            team.service.cli(&["approve", &team.ci_at(commit, None, "main", "").run, "--all"]).exits(0);
        }
        assert_eq!(history(&team, "commit")[..2], [&*commits[2], &commits[0]]);
    }
}

#[test]
fn a_history_that_is_empty_says_why_and_a_rename_links_to_its_new_path() {
    let service = Service::start();
    service.upload(&[("same", "a"), ("was", "b")], &[("same", "a"), ("is", "b")], &["--branch", "main"]);
    for (query, heading) in
        [("path=+same", "No change of meaning"), ("path=smae", "No such file"), ("path=same&suite=x", "No such suite")]
    {
        assert!(service.page(&format!("/projects/compiler/history?{query}")).contains(heading), "{query}");
    }
    assert_eq!(service.column("/projects/compiler/history?path=was", "path"), ["is"]);
    assert!(service.page("/runs/1/changes/1").contains("path=is\">History of this file"));
}

#[test]
fn a_baseline_branch_that_is_changed_and_changed_back_has_its_own_baseline() {
    let service = Service::start();
    for (branch, text) in [("main", "of main"), ("next", "of next")] {
        service.api("PATCH /projects/compiler", json!({"baseline_branch": branch}));
        let outputs = folder(&[("a", text)]);
        service
            .shell(outputs.path(), &format!("spirv-review upload . --project compiler --branch {branch} --wait"))
            .exits(3);
        service.cli(&["approve", &service.column("/projects/compiler/runs", "id")[0], "--all"]).exits(0);
    }
    for (branch, text) in [("main", "of main"), ("next", "of next")] {
        service.api("PATCH /projects/compiler", json!({"baseline_branch": branch}));
        assert_eq!(service.get("/projects/compiler/baseline")["files"]["a"], hash(text));
    }
}

/// For each line of the blame page, the text of its credit.
fn credits(service: &Service) -> Vec<String> {
    let page = service.page("/projects/compiler/blame?path=a");
    let of_stretch =
        |stretch: &str| vec![stretch.split("</td>").next().unwrap().to_owned(); stretch.matches("<tr>").count()];
    page.split("<tbody>").skip(1).flat_map(of_stretch).collect()
}

#[test]
fn blame_agrees_with_git_whatever_is_decided_and_in_whichever_order_runs_arrive() {
    for seed in 0..6 {
        let (service, repository, mut random) = (Service::start(), folder(&[]), fastrand::Rng::with_seed(seed));
        let git = |script: &str| Output::of(&mut shell(repository.path(), script)).exits(0).stdout.trim().to_owned();
        git("git init -q -b main");
        let (mut choices, mut commits) = ([0; 3], Vec::new());
        for number in 0..6 {
            choices[random.usize(..3)] = random.usize(..2);
            let [opcode, location, name] = choices;
            let text = shader(["OpFAdd", "OpFMul"][opcode], location as u32, 1 + 10 * number)
                .replace("colour", ["colour", "tint"][name]);
            write(repository.path(), &[("out/a", &text)]);
            commits.push(git("git add -A && git commit -qm step && git rev-parse HEAD"));
        }
        let swapped = random.usize(1..4);
        commits.swap(swapped, swapped + usize::from(seed % 2 == 1));
        for (turn, commit) in commits.iter().enumerate() {
            git(&format!("git checkout -q {commit}"));
            service.shell(
                repository.path(),
                &format!("spirv-review upload out --project compiler --branch main --commit {commit} --wait"),
            );
            if turn == 0 || random.u8(..3) == 0 {
                service.cli(&["approve", &(turn + 1).to_string(), "--all", "--overrule"]);
            }
        }
        let local: serde_json::Value = serde_json::from_str(&git("spirv-review blame out/a --format json")).unwrap();
        let (lines, served) = (local["lines"].as_array().unwrap(), credits(&service));
        assert_eq!(lines.len(), served.len());
        for (line, credit) in lines.iter().zip(served) {
            assert!(credit.contains(&line["commit"].as_str().unwrap()[..10]), "seed {seed}: {line} has {credit}");
        }
    }
}

#[test]
fn blame_gives_a_line_only_the_decisions_on_its_own_edit() {
    let service = Service::start();
    service.upload(&[("a", &shader("OpFAdd", 0, 1))], &[("a", &shader("OpFMul", 1, 1))], &["--branch", "main"]);
    for (id, title) in service.column("/runs/1/patterns", "id").iter().zip(service.column("/runs/1/patterns", "title"))
    {
        service.cli(&["approve", "1", "--pattern", id, "-m", &title]).exits(0);
    }
    let credits = credits(&service);
    let mentions = |line: usize| ["Location", "FMul"].map(|word| credits[line - 1].contains(word));
    assert_eq!([mentions(5), mentions(15)], [[true, false], [false, true]]);
}

#[test]
fn each_entry_shows_its_own_change_and_a_rename_once_in_whichever_order_runs_arrive() {
    for order in [[1, 2, 3, 4], [2, 1, 4, 3], [4, 3, 2, 1]] {
        let (service, repository) = (Service::start(), folder(&[]));
        let git = |script: &str| Output::of(&mut shell(repository.path(), script)).exits(0).stdout.trim().to_owned();
        git("git init -q -b main");
        let versions =
            [("a", "OpFAdd", 0), ("a", "OpFMul", 0), ("a", "OpFMul", 1), ("b", "OpFMul", 1), ("b", "OpFDiv", 1)];
        let commits = versions.map(|(path, opcode, location)| {
            git("rm -rf out");
            write(repository.path(), &[(&format!("out/{path}"), &shader(opcode, location, 1))]);
            git("git add -A && git commit -qm step && git rev-parse HEAD")
        });
        for commit in [0].iter().chain(&order).map(|&index| &commits[index]) {
            git(&format!("git checkout -q {commit}"));
            let upload = format!("spirv-review upload out --project compiler --branch main --commit {commit} --wait");
            service.shell(repository.path(), &upload);
            service.cli(&["approve", "1", "--all"]).exits(0);
        }
        let page = service.page("/projects/compiler/history?path=b");
        let shown = |entry: &str| (entry.matches("class=\"code add").count(), entry.contains("renamed from"));
        let entries = Vec::from_iter(page.split("class=\"entry\"").skip(1).take(4).map(shown));
        assert_eq!(entries, [(1, false), (0, true), (1, false), (1, false)], "{order:?}");
    }
}

#[test]
fn an_entry_whose_run_showed_an_earlier_change_too_is_worded_by_its_own_part() {
    let text = |last: &str| "a line\n".repeat(15) + last;
    let [a, b, c] = ["a\n", "b\n", "b\nc\n"].map(text);
    let ([a, b, c], renamed, none) = ([&a, &b, &c].map(|text| vec![("x", &**text)]), vec![("y", &*c)], Vec::new());
    let cases = [
        (vec![(&none, &a), (&none, &b)], ["changed −1 +1", "added −0 +16"]),
        (vec![(&a, &none), (&a, &b)], ["added −0 +16", "removed −16 +0"]),
        (vec![(&a, &b), (&b, &c), (&a, &c)], ["changed −0 +1", "changed −1 +1"]),
        (vec![(&a, &b), (&a, &renamed)], ["changed −0 +1", "changed −1 +1"]),
    ];
    for (uploads, expected) in cases {
        let service = Service::start();
        for (baseline, outputs) in &uploads {
            let [baseline, outputs] = [baseline, outputs].map(|files| [&files[..], &[("other", "o")]].concat());
            service.upload(&baseline, &outputs, &["--branch", "main"]);
        }
        let page = service.page("/projects/compiler/history?path=x");
        let verdicts = service.column("/projects/compiler/history?path=x", "verdict");
        let worded = page.split("class=\"entry\"").skip(1).zip(verdicts).map(|(entry, verdict)| {
            let [removed, added] = ["del", "add"].map(|class| entry.matches(&format!("class=\"code {class}")).count());
            format!("{verdict} −{removed} +{added}")
        });
        assert_eq!(Vec::from_iter(worded), expected, "{uploads:?}");
    }
}
