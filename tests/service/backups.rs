//! `backup`, `restore` and `verify`.

use crate::cluster::sql;
use crate::support::*;
use crate::uploads::put;
use serde_json::Value;

#[test]
fn a_backup_is_taken_and_restored_while_the_service_runs() {
    let (service, files) = (Service::start(), folder(&[]));
    let backup = files.path().join("backup").display().to_string();
    let run = service.upload_folders(&demo("baseline"), &demo("outputs"), &[]);
    service.cli(&["approve", &run, "--all", "--except-invalid=false", "-m", "before"]).exits(0);
    let diff = service.get("/runs/1/changes/1/diff");
    service.operate(&["backup", &backup]).exits(0);
    service.cli(&["reject", &run, "--all", "-m", "after"]).exits(0);
    service.upload(&[], &[("a", "a")], &[]);

    service.operate(&["restore", &backup]).exits(2).says("give --replace");
    let (whole, cut) = (std::fs::read(&backup).unwrap(), backup.clone() + ".cut");
    std::fs::write(&cut, &whole[..whole.len() / 2]).unwrap();
    service.operate(&["restore", &cut, "--replace"]).exits(2).says("nothing was restored");
    assert_eq!(service.status(&run), "rejected");

    service.operate(&["restore", &backup, "--replace"]).exits(0);
    service.cli(&["status", &run]).exits(0);
    assert_eq!(service.call(Some(ADMIN_TOKEN), "GET /runs/2", Value::Null).0, 404);
    assert_eq!(service.upload(&[], &[("a", "a")], &[]), "3");

    let mut moved = Service::stopped();
    moved.operate(&["backup", &cut]).exits(2);
    moved.operate(&["restore", &backup]).exits(0);
    moved.operate(&["verify"]).exits(0).says("0 damaged, 0 missing");
    moved.launch(command(), &[]);
    assert_eq!(
        (moved.column("/runs/1/decisions", "comment"), moved.get("/runs/1/changes/1/diff")),
        (vec!["before".into()], diff)
    );
}

#[test]
fn verify_names_damaged_and_missing_content_which_an_upload_mends() {
    let service = Service::start();
    service.upload(&[], &[("a", "a"), ("b", "b")], &[]);
    service.operate(&["verify"]).exits(0).says("Checked 4 files");
    let (a, b) = (hash("a"), hash("b"));
    sql(
        &service,
        &format!(
            "update contents set data = (select data from contents where hash = '{b}') where hash = '{a}';
        delete from project_contents where hash = '{b}'"
        ),
    );
    service.operate(&["verify"]).exits(1).says(&format!("damaged {a} in compiler\nmissing {b} in compiler"));
    let (status, reply) = service.call(Some(ADMIN_TOKEN), &format!("GET /projects/compiler/contents/{a}"), Value::Null);
    assert_eq!((status, reply["error"]["code"].as_str()), (500, Some("damaged")));

    assert_eq!([put(&service, &a, "a").0, put(&service, &b, "b").0], [200; 2]);
    service.operate(&["verify"]).exits(0);
}
