//! The encryption of forge tokens and webhook secrets.

use crate::bots::receiver;
use crate::cluster::{database_url, sql};
use crate::support::mock::ALLOW_LOOPBACK;
use crate::support::mock_forge::{Forge, TOKEN};
use crate::support::*;
use crate::workers::Worker;
use serde_json::json;
use std::os::unix::fs::PermissionsExt;

fn stored(service: &Service) -> Vec<String> {
    sql(service, "select token from forges union all select secret from webhooks")
}

#[test]
fn secrets_are_encrypted_with_a_key_that_the_service_makes_and_earlier_ones_follow() {
    let (mut service, bot) = (Service::with_project(&ALLOW_LOOPBACK), receiver(Vec::new()));
    let forge = Forge::connect(&service, "gitlab");
    let secret = service.api("POST /projects/compiler/webhooks", json!({"url": bot.url}))["secret"].clone();
    let is_hidden =
        |service: &Service| stored(service).iter().all(|text| text.starts_with("sealed ") && !text.contains(TOKEN));
    assert!(is_hidden(&service));
    assert_eq!(service.data.path().join("secret.key").metadata().unwrap().permissions().mode() & 0o077, 0);

    sql(
        &service,
        &format!("update forges set token = '{TOKEN}'; update webhooks set secret = '{}'", secret.as_str().unwrap()),
    );
    service.restart("TERM", &ALLOW_LOOPBACK);
    assert!(is_hidden(&service));
    service.upload(&[], &[("a", "a")], &["--commit", "abc"]);
    forge.shows("abc", "pending");
    eventually("the webhook is called", || bot.state().0.len() == 3);
}

#[test]
fn a_backup_needs_its_key_for_the_secrets_and_for_nothing_else() {
    let (first, files) = (Service::with_project(&ALLOW_LOOPBACK), folder(&[]));
    let (forge, backup) = (Forge::connect(&first, "gitlab"), files.path().join("backup").display().to_string());
    first.operate(&["backup", &backup]).exits(0).says("secret.key");
    let mut second = Service::stopped();
    second.operate(&["restore", &backup]).exits(0).says("secret.key");
    second.launch(command(), &ALLOW_LOOPBACK);
    let run = second.upload(&[], &[("a", "a")], &["--commit", "abc"]);
    eventually("the cause is shown", || second.page(&format!("/runs/{run}")).contains("encrypted with another key"));

    second.stop("TERM");
    let mut with_key = command();
    with_key.env("SPIRV_REVIEW_SECRET_KEY", std::fs::read_to_string(first.data.path().join("secret.key")).unwrap());
    second.launch(with_key, &ALLOW_LOOPBACK);
    second.api("POST /projects/compiler/forge/resend", serde_json::Value::Null);
    forge.shows("abc", "pending");
}

#[test]
fn a_process_with_another_key_leaves_calls_to_one_with_the_right_key_however_often_they_were_tried() {
    let owner = Service::with_project(&[&ALLOW_LOOPBACK[..], &["--workers", "0"]].concat());
    let (forge, bot) = (Forge::connect(&owner, "gitlab"), receiver(Vec::new()));
    owner.api("POST /projects/compiler/webhooks", json!({"url": bot.url}));
    let sides = [folder(&[("a", "a")]), folder(&[("a", "a")])];
    let [baseline, outputs] = sides.each_ref().map(|side| side.path().to_str().unwrap());
    owner.cli(&["upload", outputs, "--baseline", baseline, "--project", "compiler", "--commit", "abc"]).exits(0);
    // As after hours in which the forge and the receiver were down.
    sql(
        &owner,
        "update jobs set attempts = 100 where lane is not null;
        create table taken (lane text);
        create function note() returns trigger language plpgsql as 'begin insert into taken values (new.lane); return new; end';
        create trigger note after update on jobs for each row when (new.attempts = 101) execute function note()",
    );
    let (mut stranger, mut command) = (Service::stopped(), command());
    command.env("DATABASE_URL", database_url(&owner));
    stranger.launch(command, &ALLOW_LOOPBACK);
    eventually("it has taken a call of each", || sql(&owner, "select distinct lane from taken").len() == 2);

    let _worker = Worker::start(&owner, &ALLOW_LOOPBACK);
    eventually("the queue is empty", || sql(&owner, "select id from jobs").is_empty());
    assert_eq!(owner.column("/projects/compiler/deliveries", "state"), ["delivered"; 3]);
    forge.shows("abc", "success");
}

#[test]
fn a_key_of_the_wrong_form_is_refused_with_the_right_one() {
    let (mut serve, data) = (command(), folder(&[]));
    serve
        .args(["serve", "--listen", "127.0.0.1:0", "--data-dir"])
        .arg(data.path())
        .env("SPIRV_REVIEW_SECRET_KEY", "short");
    Output::of(&mut serve).exits(2).says("64 hexadecimal digits");
}

#[test]
fn a_service_that_can_keep_no_key_stores_no_secret() {
    let (owner, bot) = (Service::with_project(&ALLOW_LOOPBACK), receiver(Vec::new()));
    let (mut keyless, mut command) = (Service::stopped(), command());
    // A file stands where its folder should be.
    std::fs::remove_dir(keyless.data.path()).and_then(|()| std::fs::write(keyless.data.path(), "")).unwrap();
    command.env("DATABASE_URL", database_url(&owner));
    keyless.launch(command, &ALLOW_LOOPBACK);
    let forge = json!({"kind": "github", "repository": "a/b", "token": TOKEN, "api_url": bot.url});
    for (route, body) in
        [("PUT /projects/compiler/forge", forge), ("POST /projects/compiler/webhooks", json!({"url": bot.url}))]
    {
        let (status, reply) = keyless.call(Some(ADMIN_TOKEN), route, body);
        assert_eq!((status, &reply["error"]["code"]), (409, &json!("no_key")));
    }
    assert!(stored(&owner).is_empty());
    std::fs::remove_file(keyless.data.path()).unwrap();
}
