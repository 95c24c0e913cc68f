use crate::support::*;
use crate::uploads::put;
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::net::TcpStream;

const SMALL: [&str; 8] = ["--max-file-mib", "1", "--max-files", "2", "--max-upload-mib", "3", "--max-request-mib", "1"];

#[track_caller]
fn assert_refused((status, reply): (u16, Value), flag: &str) {
    assert_eq!((status, &reply["error"]["code"]), (413, &json!("too_large")));
    assert!(reply["error"]["message"].as_str().unwrap().contains(flag), "{reply}");
}

#[test]
fn past_a_limit_the_refusal_names_it() {
    let service = Service::with_project(&SMALL);
    let (largest, larger) = ("a".repeat(1 << 20), "a".repeat((1 << 20) + 1));
    assert_eq!(put(&service, &hash(&largest), &largest).0, 200);
    assert_refused(put(&service, &hash(&larger), &larger), "1 MiB at most (--max-file-mib)");
    let outputs = json!({"outputs": {"a": hash(""), "b": hash(""), "c": hash("")}});
    assert_refused(
        service.call(Some(ADMIN_TOKEN), "POST /projects/compiler/runs", outputs),
        "2 files at most (--max-files)",
    );

    let upload = |files: Files| {
        service.cli(&["upload", folder(files).path().to_str().unwrap(), "--project", "compiler"]).exits(2)
    };
    upload(&[("big", &larger)]).says("big is larger than the service's limit of 1 MiB");
    upload(&[("a", ""), ("b", ""), ("c", "")]).says("the service's limit for a run is 2");
    assert_eq!(service.column("/projects/compiler/runs", "id"), [""; 0]);
}

#[test]
fn a_request_is_measured_as_it_is_decompressed() {
    let service = Service::with_project(&SMALL);
    let bomb = zstd::encode_all(&vec![b' '; 64 << 20][..], 3).unwrap();
    for (path, flag) in
        [("/compiler/contents", "--max-upload-mib"), ("/compiler/runs", "--max-upload-mib"), ("", "--max-request-mib")]
    {
        let request = service.http.post(format!("{}/api/v1/projects{path}", service.url)).bearer_auth(ADMIN_TOKEN);
        let request = request.header("content-encoding", "zstd").header("content-type", "application/json");
        let reply = request.body(bomb.clone()).send().unwrap();
        assert_refused((reply.status().as_u16(), reply.json().unwrap()), flag);
    }
}

#[test]
fn a_body_of_several_compressed_members_arrives_whole() {
    let (service, files) = (Service::start(), folder(&[]));
    Output::of(&mut shell(files.path(), "(printf 'one ' | gzip; printf two | gzip) >body")).exits(0);
    let gzip = std::fs::read(files.path().join("body")).unwrap();
    let zstd = ["one ", "two"].map(|part| zstd::encode_all(part.as_bytes(), 3).unwrap()).concat();
    let cut_short = gzip[..gzip.len() - 4].to_vec();
    for (encoding, body, status) in
        [("gzip", gzip, 200), ("zstd", zstd, 200), ("gzip", cut_short, 400), ("br", vec![1], 415)]
    {
        let request =
            service.http.put(format!("{}/api/v1/projects/compiler/contents/{}", service.url, hash("one two")));
        let reply = request.bearer_auth(ADMIN_TOKEN).header("content-encoding", encoding).body(body).send().unwrap();
        assert_eq!(reply.status(), status, "{encoding}");
    }
}

#[test]
fn a_request_that_stalls_is_cut_off() {
    let service = Service::with_project(&["--stall-limit", "2s"]);
    let head = format!(
        "POST /api/v1/projects HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\nContent-Type: application/json\r\n"
    );
    let starts = [String::new(), head.clone(), format!("{head}Content-Length: 99\r\n\r\n{{")];
    let connections = starts.map(|start| {
        let mut connection = TcpStream::connect(&service.url["http://".len()..]).unwrap();
        connection.write_all(start.as_bytes()).unwrap();
        connection.set_read_timeout(Some(std::time::Duration::from_secs(50))).unwrap();
        connection
    });
    let [silent, in_headers, in_body] = connections.map(|mut connection| {
        let mut reply = String::new();
        connection.read_to_string(&mut reply).map(|_| reply).unwrap()
    });
    assert_eq!([silent, in_headers], ["", ""]);
    assert!(in_body.starts_with("HTTP/1.1 408") && in_body.contains("--stall-limit"), "{in_body}");
}

#[test]
fn a_client_that_reads_no_reply_is_cut_off() {
    let service = Service::with_project(&["--stall-limit", "2s"]);
    let mut connection = TcpStream::connect(&service.url["http://".len()..]).unwrap();
    // The replies are more than the system's buffers hold.
    connection.write_all("GET /api/v1/openapi.json HTTP/1.1\r\nHost: x\r\n\r\n".repeat(400).as_bytes()).unwrap();
    eventually("the service closes the connection", || connection.write(b"\r\n").is_err());
    assert_eq!(service.get("/projects/compiler")["name"], "compiler");
}

/// Linux counts all that a process allocates against this cap, touched or not.
#[cfg(target_os = "linux")]
#[test]
fn a_header_that_claims_four_billion_ids_allocates_nothing_for_them() {
    let files = folder(&[]);
    for (name, id) in [("old.spv", 1), ("new.spv", u32::MAX - 1)] {
        let words = [0x0723_0203, 0x0001_0000, 0, u32::MAX, 0, 0x0002_0011, 1, 0x0003_000e, 0, 1, 0x0002_0013, id];
        std::fs::write(files.path().join(name), words.map(u32::to_le_bytes).as_flattened()).unwrap();
    }
    let capped = "ulimit -v 2000000 && RAYON_NUM_THREADS=2 spirv-review diff old.spv new.spv --format json";
    assert_eq!(Output::of(&mut shell(files.path(), capped)).exits(0).json()["files"][0]["verdict"], "equivalent");
}
