use crate::support::*;
use serde_json::{Value, json};

pub fn put(service: &Service, hash: &str, text: &str) -> (u16, Value) {
    let request = service.http.put(format!("{}/api/v1/projects/compiler/contents/{hash}", service.url));
    let response = request.bearer_auth(ADMIN_TOKEN).body(text.to_owned()).send().unwrap();
    (response.status().as_u16(), response.json().unwrap())
}

#[test]
fn from_upload_to_applied_expectations_and_through_a_restart() {
    let mut service = Service::start();
    let (ci, reviewer) = (service.token("compiler", "uploader"), service.token("compiler", "reviewer"));
    let upload = |service: &Service| {
        let mut command = service.client(&ci);
        Output::of(command.arg("upload").arg(demo("outputs")).arg("--baseline").arg(demo("baseline")).args([
            "--project",
            "compiler",
            "--pull-request",
            "7",
            "--wait",
        ]))
    };
    upload(&service).exits(3).says(&format!("{}/runs/1", service.url)).says("32 files: 25 changed, 7 equivalent");
    Output::of(service.client(&ci).args(["approve", "1", "--all"])).exits(2).says("needs the reviewer role");
    Output::of(service.client(&reviewer).args(["reject", "1", "--path", "compute/sum_vec3.spvasm"])).exits(0);
    service.cli(&["status", "1"]).exits(1);
    Output::of(service.client(&reviewer).args([
        "approve",
        &format!("{}/runs/1", service.url),
        "--all",
        "--overrule",
        "--except-invalid=false",
        "-m",
        "fine",
    ]))
    .exits(0);

    assert!(service.stop("TERM"));
    service.launch(command(), &[]);
    assert_eq!(service.cli(&["status", "1", "--format", "json"]).exits(0).json()["status"], "passed");
    assert_eq!(service.column("/runs/1/decisions", "comment"), ["fine", ""]);
    let tree = folder(&[]);
    contents(&demo("baseline"))
        .iter()
        .for_each(|(path, bytes)| write(tree.path(), &[(path, str::from_utf8(bytes).unwrap())]));
    service.cli(&["apply", "1", tree.path().to_str().unwrap()]).exits(0).says("Wrote 32 files");
    assert_eq!(contents(tree.path()), contents(&demo("outputs")));
    upload(&service).exits(0).says("Run 2 of compiler: passed");
}

#[test]
fn every_step_can_be_repeated_and_a_run_with_missing_content_never_passes() {
    let service = Service::start();
    let run = json!({"key": "k", "baseline": {"a": hash("a")}, "outputs": {"a": hash("a")}});
    let started = service.api("POST /projects/compiler/runs", run.clone());
    assert_eq!((&started["missing"], &started["status"]), (&json!([hash("a")]), &json!("uploading")));
    assert_eq!(
        service.call(Some(ADMIN_TOKEN), "POST /runs/1/finish", Value::Null).1["error"]["code"],
        "missing_contents"
    );
    service.cli(&["approve", "1", "--all"]).exits(2).says("run_not_ready");
    service.cli(&["status", "1"]).exits(3);

    let (status, reply) = put(&service, &hash("a"), "not a");
    assert_eq!((status, &reply["error"]["code"]), (422, &json!("hash_mismatch")));
    for _ in 0..2 {
        assert_eq!(put(&service, &hash("a"), "a").0, 200);
        assert_eq!(service.api("POST /projects/compiler/runs", run.clone())["id"], 1);
        service.api("POST /runs/1/finish", Value::Null);
    }
    service.cli(&["status", "1", "--wait"]).exits(0).says("1 file: 1 identical");
    let other = json!({"key": "k", "outputs": {"b": hash("a")}});
    assert_eq!(service.call(Some(ADMIN_TOKEN), "POST /projects/compiler/runs", other).1["error"]["code"], "key_reused");
}

#[test]
fn a_bad_hash_in_a_batch_does_not_lose_the_rest() {
    let service = Service::start();
    let mut archive = tar::Builder::new(Vec::new());
    for (name, text) in [(hash("a"), "damaged"), (hash("b"), "b")] {
        let mut header = tar::Header::new_ustar();
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, name, text.as_bytes()).unwrap();
    }
    let request =
        service.http.post(format!("{}/api/v1/projects/compiler/contents", service.url)).bearer_auth(ADMIN_TOKEN);
    assert_eq!(request.body(archive.into_inner().unwrap()).send().unwrap().status(), 422);
    let started = service.api("POST /projects/compiler/runs", json!({"outputs": {"a": hash("a"), "b": hash("b")}}));
    assert_eq!(started["missing"], json!([hash("a")]));
}

#[test]
fn errors_have_one_shape_and_a_stable_code() {
    let service = Service::start();
    let outputs = |path: &str| json!({"outputs": {path: hash("a")}});
    let cases = [
        ("POST /projects/compiler/runs", outputs("/etc/passwd"), 422, "invalid_path"),
        ("POST /projects/compiler/runs", outputs("a/../../b"), 422, "invalid_path"),
        ("POST /projects/compiler/runs", json!({"outputs": {"a": "beef"}}), 422, "invalid_hash"),
        ("POST /projects/compiler/runs", json!({"outputs": {}}), 422, "no_outputs"),
        ("POST /projects/compiler/runs", json!({"outputs": 1}), 422, "invalid_request"),
        ("POST /projects", json!({"name": "a b"}), 422, "invalid_name"),
        ("POST /projects", json!({"name": "Compiler"}), 409, "name_taken"),
        ("GET /projects/a%00b", Value::Null, 422, "invalid_request"),
        ("GET /projects?limit=many", Value::Null, 400, "invalid_request"),
        ("GET /runs/99", Value::Null, 404, "not_found"),
        ("GET /nothing", Value::Null, 404, "not_found"),
        ("DELETE /runs/1", Value::Null, 405, "method_not_allowed"),
    ];
    for (request, body, status, code) in cases {
        let (answered, reply) = service.call(Some(ADMIN_TOKEN), request, body);
        assert_eq!((answered, reply["error"]["code"].as_str()), (status, Some(code)), "{request}");
        assert!(reply["error"]["message"].is_string());
    }
    service
        .cli(&["upload", folder(&[]).path().to_str().unwrap(), "--project", "compiler"])
        .exits(2)
        .says("holds no files");
}

#[test]
fn damaged_and_foreign_files_get_a_note_and_the_rest_of_the_run_stands() {
    let service = Service::start();
    let good = shader("OpFAdd", 0, 1);
    let baseline = [("empty", &*good), ("foreign", &good), ("good", &good), ("truncated", &good)];
    let run = service.upload(
        &baseline,
        &[("empty", ""), ("foreign", "\0\u{1}"), ("good", &shader("OpFAdd", 0, 2)), ("truncated", &good[..80])],
        &[],
    );
    assert_eq!(
        service.column(&format!("/runs/{run}/changes"), "verdict"),
        ["changed", "changed", "equivalent", "changed"]
    );
    assert_eq!(service.column(&format!("/runs/{run}/changes"), "notes"), ["1", "1", "0", "1"]);
}

#[test]
fn lists_are_paged_and_filtered_and_diffs_can_be_read() {
    let service = Service::start();
    let run = service.upload_folders(&demo("baseline"), &demo("outputs"), &["--commit", "abc123", "--branch", "topic"]);
    let (mut paths, mut cursor) = (Vec::new(), json!(0));
    while !cursor.is_null() {
        let page = format!("/runs/{run}/changes?limit=5&cursor={cursor}");
        paths.extend(service.column(&page, "path"));
        cursor = service.get(&page)["next"].clone();
    }
    assert_eq!(paths, Vec::from_iter(contents(&demo("outputs")).into_iter().map(|(path, _)| path)));
    let count = |filter: &str| service.column(&format!("/runs/{run}/changes?{filter}"), "id").len();
    assert_eq!(
        ["verdict=equivalent", "state=pending", "path=SUM_", "folder=vertex", "opcode=ArrayLength", "interface=true"]
            .map(count),
        [7, 25, 4, 8, 16, 1]
    );
    assert_eq!(
        ["commit=abc", "commit=bc", "branch=topic", "status=passed"]
            .map(|filter| service.column(&format!("/projects/compiler/runs?{filter}"), "id").len()),
        [1, 0, 1, 0]
    );

    let change = &service.get(&format!("/runs/{run}/changes?interface=true"))["items"][0];
    let diff = service.get(&format!("/runs/{run}/changes/{}/diff?context=0", change["id"]));
    let lines: Vec<&Value> =
        diff["sections"][0]["lines"].as_array().unwrap().iter().map(|line| &line["text"]).collect();
    assert_eq!(lines, ["OpDecorate %picture Binding 1", "OpDecorate %picture Binding 2"]);
    assert!(
        service.get(&format!("/runs/{run}/changes/{}/diff?raw=true", change["id"]))["sections"][0]["lines"]
            .as_array()
            .unwrap()
            .len()
            > 50
    );
}

#[test]
fn the_client_retries_until_the_service_is_there() {
    let service = Service::start();
    let gate = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, target) =
        (format!("http://{}", gate.local_addr().unwrap()), service.url.trim_start_matches("http://").to_owned());
    // A proxy that drops its first two connections.
    std::thread::spawn(move || {
        for client in gate.incoming().skip(2).take(8).map(Result::unwrap) {
            let server = std::net::TcpStream::connect(&target).unwrap();
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    let outputs = folder(&[("a", "a")]);
    service
        .cli(&["upload", outputs.path().to_str().unwrap(), "--project", "compiler", "--url", &url])
        .exits(0)
        .says("trying again");
    assert_eq!(service.column("/projects/compiler/runs", "id"), ["1"]);
}

#[test]
fn an_unknown_word_in_a_filter_is_refused_with_the_right_ones() {
    let service = Service::start();
    let run = service.upload(&[], &[("a", "a")], &[]);
    for (route, known) in [
        (format!("/runs/{run}/changes?verdict=chnged"), "`changed`"),
        (format!("/runs/{run}/changes?state=open"), "`pending`"),
        ("/projects/compiler/runs?status=green".to_owned(), "`passed`"),
    ] {
        let (status, reply) = service.call(Some(ADMIN_TOKEN), &format!("GET {route}"), Value::Null);
        assert_eq!(status, 400, "{route}");
        assert!(reply["error"]["message"].as_str().unwrap().contains(known), "{reply}");
    }
}
