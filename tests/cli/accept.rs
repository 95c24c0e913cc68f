use crate::support::update::Update;
use crate::support::{contents, khronos_tools, shader, valid_shader};

/// The patterns' IDs, the one in more files first.
fn patterns(update: &Update) -> [String; 2] {
    let report = update.run("spirv-review diff old new --format json").json();
    [0, 1].map(|index| report["patterns"][index]["id"].as_str().unwrap().to_owned())
}

#[test]
fn a_file_is_written_only_when_all_its_edits_are_accepted() {
    let update = Update::new();
    let [first, second] = patterns(&update);
    update
        .run(&format!("spirv-review accept new old --pattern {first} --dry-run"))
        .exits(1)
        .says("write b.spvasm\nWould write 2 files");
    assert_eq!(update.written(), "");
    update
        .run(&format!("spirv-review accept new old --pattern {first}"))
        .exits(1)
        .says("2 left to review, 1 equivalent");
    assert_eq!(update.written(), "a b");
    let outcome = update
        .run(&format!("spirv-review accept new old --pattern {first} --pattern {second} --format json"))
        .exits(0)
        .json();
    assert_eq!((&outcome["written"][0], &outcome["kept"][0]), (&"both.spvasm".into(), &"same.spvasm".into()));
    assert_eq!(update.written(), "a b both moved");
    update.run("spirv-review accept new old --equivalent").exits(0);
    assert_eq!(update.written(), "a b both moved same");
}

#[test]
fn paths_are_exact_and_a_slip_writes_nothing() {
    let update = Update::new();
    update.write("new/more/a.spvasm", "x");
    update.run("spirv-review accept new old").exits(2).says("--all");
    update.run("spirv-review accept new old --path a.spvasm --path c.spvasm").exits(2).says("there is no c.spvasm");
    update.run("spirv-review accept new old --pattern 123").exits(2).says("no file has the pattern 123");
    update.run("mkdir empty && spirv-review accept empty old --all").exits(2).says("did the compiler run?");
    update.run("spirv-review accept old old --all").exits(2).says("the expectations themselves");
    assert_eq!(update.written(), "");
    update.run("spirv-review accept new old --path a.spvasm --equivalent").exits(1);
    assert_eq!((update.written().as_str(), update.read("old/more/a.spvasm")), ("a", None));
    update.run("spirv-review accept new old --path more/").exits(1).says("Wrote 1 file");
    update.run("spirv-review accept new old --all").exits(0);
    update.run("spirv-review accept new old --path sane.spvasm --equivalent").exits(2).says("there is no sane.spvasm");
    assert_eq!(update.written(), "a b both moved");
}

#[cfg(target_os = "linux")]
#[test]
fn odd_names_and_shapes_end_equal_to_the_outputs() {
    let update = Update::new();
    let odd = r"mkdir old/x new/y; echo 1 >old/x/x; echo 2 >new/x; echo 1 >old/y; echo 2 >new/y/y; echo 2 >new/a:b; echo 1 >old/gone
        name=$(printf 'caf\351'); echo 1 >old/$name; printf '2\r\n' >new/$name";
    update.run(odd).exits(0);
    update.run("spirv-review accept new old --path x --path y/y").exits(2).says("refused y/y: y is in its way");
    update.run("spirv-review accept new old --all --equivalent --delete && diff -r old new").exits(0);
}

#[test]
fn the_settings_pair_suffixes_and_ignore_for_every_command() {
    let update = Update::new();
    update.write(
        "spirv-review.toml",
        "outputs = 't'\noutput-suffix = '.actual'\nexpected-suffix = '.expected'\nignore = ['skip*']\n",
    );
    for (path, text) in
        [("a.expected", "1"), ("a.actual", "2"), ("a.wgsl", "3"), ("skip.expected", "1"), ("skip.actual", "2")]
    {
        update.write(&format!("t/{path}"), text);
    }
    update.run("spirv-review diff t t").exits(1).says("1 file: 1 changed");
    update.run("spirv-review diff old new").exits(1).says("5 files: 4 changed");
    update.run("cp -r t u && rm u/*.actual && spirv-review diff t u").exits(0).says("1 file: 1 identical");
    update.run("spirv-review accept --all").exits(0).says("Wrote 1 file and deleted 0");
    let texts = contents(&update.0.path().join("t")).into_iter().flat_map(|(_, bytes)| bytes);
    assert_eq!(Vec::from_iter(texts), b"22321");
}

#[test]
fn outputs_inside_the_expectations_are_not_taken_for_them() {
    let update = Update::new();
    update.run("mv new old/out && rm old/out/a.spvasm").exits(0);
    update.run("spirv-review accept old/out old --all --partial").exits(0).says("Wrote 3 files and deleted 0");
    update.run("spirv-review accept old/out old --all").exits(1).says("left a.spvasm: it has no output");
    update.run("spirv-review accept old/out old --all --delete").exits(0).says("Deleted a.spvasm");
    assert!(update.read("old/out/b.spvasm").is_some());
}

#[test]
fn renumberings_are_restored_whether_staged_or_not_and_nothing_else_is() {
    let update = Update::in_git();
    let changed = || update.run("git status --porcelain").stdout.replace("old/", "").replace(".spvasm\n", ",");
    update
        .run("spirv-review restore-equivalent --dry-run")
        .exits(0)
        .says("restore old/same.spvasm\nWould restore 1 file");
    assert_eq!(changed(), " M a, M b, M both, M moved, M same,");
    update.run("git add old/a.spvasm old/same.spvasm").exits(0);
    update.write("old/a.spvasm", &shader("OpFMul", 0, 40));
    update.write("old/b.spvasm", &shader("OpFAdd", 0, 40).replace("OpReturn", "; mine\nOpReturn"));
    update.run("cd old && spirv-review restore-equivalent").exits(0).says("keep old/b.spvasm").says("Restored 2 files");
    assert_eq!(changed(), "M  a, M b, M both, M moved,");
    assert_eq!(update.read("old/a.spvasm"), update.read("new/a.spvasm"));
}

#[test]
fn generated_names_are_excused_only_on_request() {
    let update = Update::new();
    let code = |name: &str| format!("int f() {{\n  int {name} = g();\n  return {name};\n}}\n");
    update.write("x/a.hlsl", &code("v_1"));
    update.write("y/a.hlsl", &code("v_2"));
    update.run("spirv-review diff x y --patterns").exits(1).says("Renumber generated names");
    update.run("spirv-review diff x y --rename-temporaries").exits(0).says("equivalent (generated names)");
    update.write("spirv-review.toml", "rename-temporaries = true");
    update.run("spirv-review accept y x --all").exits(0).says("Wrote 0 files");
}

#[test]
fn a_part_of_a_suite_keeps_its_settings_and_several_suites_need_a_choice() {
    let update = Update::in_git();
    let suites = "[suites.a]\noutputs = 'new'\nexpectations = 'old'\npartial = true\nignore = ['sub/kept']\n[suites.b]\noutputs = 'b'\n";
    update.write("spirv-review.toml", suites);
    for (path, text) in [("old/sub/alone", "1"), ("old/sub/kept", "1"), ("new/sub/kept", "2"), ("new/sub/added", "2")] {
        update.write(path, text);
    }
    update
        .run("spirv-review accept new/sub --all")
        .exits(2)
        .says("give the folder of outputs and the folder of expectations");
    update.run("spirv-review accept new/sub old/sub --all").exits(0).says("Wrote 1 file and deleted 0");
    assert_eq!(update.read("old/sub/kept").unwrap(), b"1");
    update.run("spirv-review accept --git --all").exits(2).says("give --suite");
    update.run("spirv-review restore-equivalent").exits(2).says("give --suite");
    update.run("spirv-review restore-equivalent tpyo").exits(2).says("there is no tpyo");
    update.run("rm old/a.spvasm && spirv-review accept --git --all --suite a").exits(0).says("and 0 removals");
}

#[test]
fn only_the_suites_folder_is_restored() {
    let update = Update::in_git();
    update.write("input.spvasm", &shader("OpFAdd", 0, 1));
    update.run("git add input.spvasm && git commit -qm 2 && cp new/same.spvasm input.spvasm").exits(0);
    update.run("spirv-review restore-equivalent --rename-temporaries").exits(2).says("name the folder");
    update.write("spirv-review.toml", "outputs = 'new'\nexpectations = 'old'\n");
    update.run("spirv-review restore-equivalent").exits(0).says("Restored 1 file");
    assert_eq!(update.read("input.spvasm"), update.read("new/same.spvasm"));
}

#[test]
fn what_is_broken_empty_or_without_an_output_is_left_unless_it_is_named() {
    let update = Update::new();
    for (path, text) in [("old/README", "mine"), ("new/a.spvasm", "Segmentation fault\n"), ("new/blank", "")] {
        update.write(path, text);
    }
    let outcome = update.run("spirv-review accept new old --all --format json").exits(1).json();
    let reasons = Vec::from_iter(
        outcome["held"].as_array().unwrap().iter().map(|held| format!("{} {}", held["path"], held["reason"])),
    );
    assert_eq!(reasons, [r#""README" "no-output""#, r#""a.spvasm" "newly-invalid""#, r#""blank" "empty""#]);
    assert_eq!(update.written(), "b both moved");
    update
        .run("spirv-review accept new old --path README --path a.spvasm --path blank")
        .exits(0)
        .says("Deleted README");
    update.run("spirv-review undo").exits(0).says("Restored 2 files and removed 1 that `accept` wrote");
    assert_eq!((update.read("old/README").unwrap(), update.written().as_str()), (b"mine".to_vec(), "b both moved"));
    update.write("old/b.spvasm", "edited");
    update.run("spirv-review undo").exits(2).says("refused b.spvasm: it has been edited since");
    assert_eq!((update.read("old/b.spvasm").unwrap(), update.written().as_str()), (b"edited".to_vec(), ""));
}

#[test]
fn outputs_are_validated_unasked() {
    let Some([validator, _]) = khronos_tools() else { return };
    let update = Update::new();
    update.write("x/a", &valid_shader("OpFAdd", 1));
    update.write("y/a", &valid_shader("OpIAdd", 1));
    update.run(&format!("spirv-review accept y x --all {validator}")).exits(1).says("left a: it is newly invalid");
    update.run(&format!("spirv-review accept y x --all --no-validate {validator}")).exits(0);
}

#[test]
fn a_passing_snapshot_has_no_output_and_stays() {
    let update = Update::new();
    for (path, text) in [("t/a.snap", "1"), ("t/a.snap.new", "2"), ("t/b.snap", "3")] {
        update.write(path, text);
    }
    let accept = "spirv-review accept t t --all --delete --output-suffix .snap.new --expected-suffix .snap";
    update.run(accept).exits(0).says("Wrote 1 file and deleted 0");
}

#[test]
fn a_hand_edit_is_not_restored_even_beside_a_renumbering() {
    let decorated = |first_id| shader("OpFAdd", 0, first_id).replace("OpName", "OpSource GLSL 450\nOpName");
    let edits: [fn(String) -> String; 3] = [
        |text| {
            text.replace("%2 ", "%mine ")
                .replace("%2\n", "%mine\n")
                .replace("%21 ", "%mine ")
                .replace("%21\n", "%mine\n")
        },
        |text| text.replace("OpReturn", "  OpReturn"),
        |text| text.replace("0.5", "0x1p-1"),
    ];
    let exchanged =
        decorated(1).replace("OpSource GLSL 450\n", "").replace("OpDecorate", "OpSource GLSL 450\nOpDecorate");
    let update = Update::in_git();
    update.write("t/a", &decorated(1));
    update.run("git add t").exits(0);
    for text in edits.iter().flat_map(|edit| [1, 20].map(|first_id| edit(decorated(first_id)))).chain([exchanged]) {
        update.write("t/a", &text);
        update.run("spirv-review restore-equivalent t").exits(0).says("Restored 0 files");
    }
    update.write("t/a", &decorated(20));
    update.run("spirv-review restore-equivalent t && git diff --quiet t && spirv-review undo").exits(0);
    assert_eq!(update.read("t/a").unwrap(), decorated(20).as_bytes());
}
