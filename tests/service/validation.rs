//! Nothing passes, and nothing is written, past a validator that objects, fails or has not answered yet.

use crate::cluster::sql;
use crate::support::*;
use serde_json::{Value, json};
use spirv_review_engine::{Options, assemble};
use std::process::Stdio;
use tempfile::TempDir;

/// A service whose validator runs `script` in the folder that is returned with it.
fn with_validator(script: &str) -> (Service, TempDir) {
    let scratch = folder(&[]);
    let script = format!("cd {}; {script}", scratch.path().display());
    (Service::with_project(&[&fake_validator(scratch.path(), &script), "--workers", "1"]), scratch)
}

fn binary(opcode: &str, bound: u32) -> Vec<u8> {
    let modules = assemble(valid_shader(opcode, 1).as_bytes(), Options::default().grammar).unwrap();
    let mut words = modules[0].clone().unwrap().words;
    words[3] = bound;
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn upload_binaries(service: &Service, old: &[u8], new: &[u8]) -> String {
    let [old, new] = [old, new].map(|bytes| {
        let side = folder(&[]);
        std::fs::write(side.path().join("a.spv"), bytes).unwrap();
        side
    });
    service.upload_folders(old.path(), new.path(), &["--pull-request", "1"])
}

#[test]
fn a_binary_whose_bound_is_too_small_needs_its_own_approval_however_its_meaning_fared_before() {
    let Some(tools) = khronos_tools() else { return };
    let (service, old) = (Service::with_project(&tools), binary("OpFAdd", 20));
    let found = |run: &str| {
        ["verdict", "validation", "state"].map(|field| service.column(&format!("/runs/{run}/changes"), field).concat())
    };
    for _ in 0..2 {
        assert_eq!(
            found(&upload_binaries(&service, &old, &binary("OpFAdd", 30))),
            ["equivalent", "valid", "no-review"]
        );
        let run = upload_binaries(&service, &old, &binary("OpFAdd", 5));
        service.cli(&["approve", &run, "--all"]).says("leaves out 1 newly invalid file");
        assert_eq!(found(&run), ["equivalent", "newly-invalid", "pending"]);
    }
    assert_eq!(sql(&service, "select run_id from renumberings"), ["3"]);
    service.cli(&["approve", "4", "--path", "a.spv"]).says("passed");
    assert_eq!(service.status(&upload_binaries(&service, &old, &binary("OpFAdd", 5))), "passed");

    service
        .cli(&["approve", &upload_binaries(&service, &old, &binary("OpFMul", 20)), "--path", "a.spv"])
        .says("passed");
    assert_eq!(found(&upload_binaries(&service, &old, &binary("OpFMul", 5))), ["changed", "newly-invalid", "pending"]);
}

#[test]
fn a_file_on_which_the_validator_fails_is_held_until_another_try_succeeds() {
    let (service, scratch) = with_validator("[ -e mended ] || kill -SEGV $$");
    let old = valid_shader("OpFAdd", 1);
    let outputs = [("changed", &*valid_shader("OpFMul", 1)), ("renumbered", &valid_shader("OpFAdd", 20))];
    let run = service.upload(&[("changed", &old), ("renumbered", &old)], &outputs, &[]);
    service.cli(&["approve", &run, "--all"]).says("leaves out 2 held files");
    service
        .cli(&["status", &run])
        .exits(3)
        .says("changed: spirv-val 2020.1 crashed")
        .says("The validator failed on 2 files");
    assert!(
        service.page("/runs/1").contains("Each is held")
            && service.page("/api/v1/runs/1/summary.md").contains("Each is held")
    );

    write(scratch.path(), &[("mended", "")]);
    service.cli(&["status", &run, "--wait-for-decision"]).exits(0).says("2 valid");
}

#[test]
fn a_hanging_validator_holds_up_no_other_project() {
    let (service, scratch) =
        with_validator("if grep -qa stuck; then touch began; until [ -e gate ]; do sleep 0.05; done; fi");
    service.cli(&["project", "create", "other"]).exits(0);
    let [stuck, sound] =
        ["stuck", "sound"].map(|name| folder(&[("a", &valid_shader("OpFMul", 1).replace("colour", name))]));
    for _ in 0..4 {
        service.shell(stuck.path(), "spirv-review upload . --project compiler").exits(0);
    }
    eventually("it hangs", || scratch.path().join("began").exists());
    service.shell(sound.path(), "spirv-review upload . --project other --wait").exits(3).says("1 valid");
    assert_eq!(service.column("/projects/compiler/runs", "status"), ["processing"; 4]);
    write(scratch.path(), &[("gate", "")]);
}

#[test]
fn status_and_apply_wait_for_a_large_runs_validation_and_downloads_do_not_jump_it() {
    let (service, scratch) = with_validator(
        "until [ -e gate ]; do sleep 0.05; done; if grep -qa wrong; then echo 'error: line 4: No good' >&2; exit 1; fi",
    );
    let [old, sound, faulty] = [(); 3].map(|()| folder(&[]));
    for index in 0..70 {
        let (name, new) = (format!("{index:02}"), valid_shader("OpFMul", 1 + index));
        write(old.path(), &[(&name, &valid_shader("OpFAdd", 1))]);
        write(sound.path(), &[(&name, &new)]);
        write(faulty.path(), &[(&name, &if index == 69 { new.replace("colour", "wrong") } else { new })]);
    }
    for outputs in [&sound, &faulty] {
        let run = service.upload_folders(old.path(), outputs.path(), &["--branch", "main"]);
        service.api(&format!("POST /runs/{run}/decisions"), json!({"kind": "approve", "all": true}));
    }
    assert_eq!(service.call(Some(ADMIN_TOKEN), "GET /runs/2/approved.patch", Value::Null).0, 409);
    assert_eq!(service.get("/projects/compiler/baseline")["files"]["69"], hash(valid_shader("OpFAdd", 1)));
    let start = |arguments: &[&str]| service.client(ADMIN_TOKEN).args(arguments).stdout(Stdio::null()).spawn().unwrap();
    let waiting = [start(&["status", "1"]), start(&["apply", "2", old.path().to_str().unwrap()])];
    // Both have asked by now, unless the machine is very slow, and then the test proves less.
    std::thread::sleep(std::time::Duration::from_millis(500));
    write(scratch.path(), &[("gate", "")]);
    assert_eq!(waiting.map(|mut command| command.wait().unwrap().code()), [Some(0); 2]);
    let is_written = |name| std::fs::read_to_string(old.path().join(name)).unwrap().contains("OpFMul");
    assert_eq!(["68", "69"].map(is_written), [true, false]);
}
