//! Runs the built executable against its own Postgres, as an operator and a CI job would.

#![allow(dead_code, reason = "each test binary uses a part")]

pub mod mock;
pub mod mock_forge;
#[cfg(feature = "server")]
pub mod mock_provider;
pub mod update;

use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

pub const EXECUTABLE: &str = env!("CARGO_BIN_EXE_spirv-review");
pub const ADMIN_TOKEN: &str = "an-admin-token-for-tests";

/// The executable, untouched by the settings of whoever runs the tests.
pub fn command() -> Command {
    isolated(Command::new(EXECUTABLE))
}

pub fn isolated(mut command: Command) -> Command {
    let is_setting = |name: &str| {
        ["SPIRV_REVIEW_", "GIT", "ACTIONS_", "GERRIT_", "ZUUL_", "DATABASE_URL", "NO_COLOR", "CLICOLOR"]
            .iter()
            .any(|start| name.starts_with(start))
    };
    for (name, _) in std::env::vars().filter(|(name, _)| is_setting(name)) {
        command.env_remove(name);
    }
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1").env("NO_PROXY", "*");
    command.env("RUST_LOG", "error").env("XDG_STATE_HOME", env!("CARGO_TARGET_TMPDIR"));
    // Only the tests of evidence depend on which of Khronos's tools are installed.
    command.env("SPIRV_REVIEW_SPIRV_VAL", "/nowhere/spirv-val").env("SPIRV_REVIEW_SPIRV_OPT", "/nowhere/spirv-opt");
    command.envs(["GLSLANG", "DXC", "NAGA"].map(|name| (format!("SPIRV_REVIEW_{name}"), "/nowhere/compiler")));
    command
}

#[derive(Debug)]
pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(command: &mut Command) -> Output {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Output { status: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Output {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Output {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:#?}"))
    }
}

pub type Files<'a> = &'a [(&'a str, &'a str)];

pub fn write(root: &Path, files: Files) {
    for (path, text) in files {
        std::fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        std::fs::write(root.join(path), text).unwrap();
    }
}

pub fn folder(files: Files) -> TempDir {
    let folder = TempDir::new().unwrap();
    write(folder.path(), files);
    folder
}

pub fn contents(root: &Path) -> Vec<(String, Vec<u8>)> {
    let files = walkdir::WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    files
        .map(|file| {
            (file.path().strip_prefix(root).unwrap().display().to_string(), std::fs::read(file.path()).unwrap())
        })
        .collect()
}

pub fn hash(content: impl AsRef<[u8]>) -> String {
    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(content))
}

pub fn demo(side: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("demo").join(side)
}

/// A shader that combines two values with `opcode` and has its output at `location`. Its IDs start at `first_id`.
pub fn shader(opcode: &str, location: u32, first_id: u32) -> String {
    let text = format!(
        "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint Fragment %A \"main\" %B\nOpName %B \"colour\"\n\
         OpDecorate %B Location {location}\n%C = OpTypeVoid\n%D = OpTypeFunction %C\n%E = OpTypeFloat 32\n\
         %F = OpTypePointer Output %E\n%B = OpVariable %F Output\n%G = OpConstant %E 0.5\n%A = OpFunction %C None %D\n\
         %H = OpLabel\n%I = OpLoad %E %B\n%J = {opcode} %E %I %G\nOpStore %B %J\nOpReturn\nOpFunctionEnd\n"
    );
    ('A'..='J').zip(first_id..).fold(text, |text, (letter, id)| text.replace(&format!("%{letter}"), &format!("%{id}")))
}

/// The same shader made valid, but for the opcode: OpFAdd and OpFMul fit its operands, and OpIAdd does not.
pub fn valid_shader(opcode: &str, first_id: u32) -> String {
    let mode = format!("OpExecutionMode %{first_id} OriginUpperLeft\nOpName");
    format!("; Version: 1.3\n{}", shader(opcode, 0, first_id).replace("OpName", &mode))
}

/// A valid shader that stores `code` of its input `%x`, which may use the constants `%c1` to `%c9`.
pub fn integer_shader(code: &str) -> String {
    let constants = String::from_iter((1..10).map(|number| format!("%c{number} = OpConstant %int {number}\n")));
    format!(
        "; Version: 1.3\nOpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint Vertex %main \"main\" %in %out\nOpName %in \"given\"\n\
         OpName %out \"result\"\nOpDecorate %in Location 0\nOpDecorate %out Location 0\n%void = OpTypeVoid\n%action = OpTypeFunction %void\n\
         %int = OpTypeInt 32 1\n{constants}%to_in = OpTypePointer Input %int\n%to_out = OpTypePointer Output %int\n\
         %in = OpVariable %to_in Input\n%out = OpVariable %to_out Output\n%main = OpFunction %void None %action\n%start = OpLabel\n\
         %x = OpLoad %int %in\n%y = {code}\nOpStore %out %y\nOpReturn\nOpFunctionEnd\n"
    )
}

/// The folders `old` and `new`, in which a product by 4 becomes a shift in so many files. It is by 2 in all but `wrong`.
pub fn shifts(right_files: usize) -> TempDir {
    let files = folder(&[]);
    let names = (0..right_files).map(|number| (format!("right{number}"), 2)).chain([("wrong".to_owned(), 3)]);
    for (name, shift) in names {
        // Each has content of its own.
        let [old, new] = ["OpIMul %int %x %c4".to_owned(), format!("OpShiftLeftLogical %int %x %c{shift}")]
            .map(|code| integer_shader(&code).replace("\"given\"", &format!("\"{name}\"")));
        write(files.path(), &[(&format!("old/{name}"), &old), (&format!("new/{name}"), &new)]);
    }
    files
}

/// Flags that name the installed spirv-val and spirv-opt, or `None` if the test is to be skipped.
pub fn khronos_tools() -> Option<[&'static str; 2]> {
    let is_installed = Command::new("spirv-val").arg("--version").output().is_ok();
    assert!(is_installed || std::env::var_os("SPIRV_REVIEW_REQUIRE_TOOLS").is_none(), "spirv-val is not installed");
    if !is_installed {
        eprintln!("skipped: spirv-val is not installed");
    }
    is_installed.then_some(["--spirv-val=spirv-val", "--spirv-opt=spirv-opt"])
}

/// A program that stands in for spirv-val, with this script for each module.
pub fn fake_validator(folder: &Path, script: &str) -> String {
    let file = folder.join("spirv-val");
    // A file that this process has open for writing could not be run.
    let text = format!("#!/bin/sh\n[ \"$1\" = --version ] && echo 'SPIRV-Tools v2020.1' && exit\n{script}\n");
    Output::of(Command::new("sh").args(["-c", "printf %s \"$1\" >\"$0\"; chmod +x \"$0\""]).arg(&file).arg(text))
        .exits(0);
    format!("--spirv-val={}", file.display())
}

pub struct Service {
    child: Option<Child>,
    pub url: String,
    /// What it printed as it started.
    pub greeting: String,
    pub data: TempDir,
    pub http: reqwest::blocking::Client,
}

pub fn http() -> reqwest::blocking::ClientBuilder {
    #[allow(deprecated, reason = "it is the provider that the executable is built with")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::blocking::Client::builder().no_proxy().tls_certs_only([])
}

impl Service {
    /// With a project named `compiler`.
    pub fn start() -> Service {
        Service::with_project(&[])
    }

    pub fn with_project(arguments: &[&str]) -> Service {
        let service = Service::start_with(arguments);
        service.cli(&["project", "create", "compiler"]).exits(0);
        service
    }

    pub fn start_with(arguments: &[&str]) -> Service {
        let mut service = Service::stopped();
        service.launch(command(), arguments);
        service
    }

    pub fn stopped() -> Service {
        Service {
            child: None,
            url: String::new(),
            greeting: String::new(),
            data: TempDir::new().unwrap(),
            http: http().build().unwrap(),
        }
    }

    pub fn launch(&mut self, mut command: Command, arguments: &[&str]) {
        command.args(["serve", "--data-dir"]).arg(self.data.path()).args(arguments);
        command.env("SPIRV_REVIEW_LISTEN", "127.0.0.1:0").env("SPIRV_REVIEW_ADMIN_TOKEN", ADMIN_TOKEN);
        command.stdout(Stdio::piped());
        let child = self.child.insert(command.spawn().unwrap());
        self.greeting.clear();
        for line in BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap) {
            match line.strip_prefix("Listening on ") {
                Some(url) => return self.url = url.to_owned(),
                None => self.greeting += &(line + "\n"),
            }
        }
        panic!("the service did not start");
    }

    /// Returns whether it exited by itself and without an error.
    pub fn stop(&mut self, signal: &str) -> bool {
        self.child.take().is_some_and(|mut child| {
            send_signal(signal, &child.id().to_string());
            child.wait().unwrap().success()
        })
    }

    pub fn process(&self) -> String {
        self.child.as_ref().unwrap().id().to_string()
    }

    /// Runs a command on the data folder.
    pub fn operate(&self, arguments: &[&str]) -> Output {
        Output::of(command().args(arguments).arg("--data-dir").arg(self.data.path()))
    }

    pub fn restart(&mut self, signal: &str, arguments: &[&str]) {
        self.stop(signal);
        self.launch(command(), arguments);
    }

    /// The link that follows `label` in the greeting.
    pub fn link(&self, label: &str) -> String {
        self.greeting
            .lines()
            .find(|line| line.contains(label))
            .and_then(|line| line.rsplit(' ').next())
            .unwrap()
            .to_owned()
    }

    pub fn client(&self, token: &str) -> Command {
        let mut command = command();
        command.current_dir("/").env("SPIRV_REVIEW_URL", &self.url).env("SPIRV_REVIEW_TOKEN", token);
        command
    }

    /// Runs a script in `folder` as the site admin.
    pub fn shell(&self, folder: &Path, script: &str) -> Output {
        Output::of(shell(folder, script).env("SPIRV_REVIEW_URL", &self.url).env("SPIRV_REVIEW_TOKEN", ADMIN_TOKEN))
    }

    pub fn page(&self, path: &str) -> String {
        let response = self.http.get(format!("{}{path}", self.url)).bearer_auth(ADMIN_TOKEN).send().unwrap();
        response.error_for_status().unwrap().text().unwrap()
    }

    pub fn cli(&self, arguments: &[&str]) -> Output {
        Output::of(self.client(ADMIN_TOKEN).args(arguments))
    }

    pub fn token(&self, project: &str, role: &str) -> String {
        self.cli(&["token", "create", project, "--role", role]).exits(0).stdout.trim().to_owned()
    }

    /// Uploads to `compiler`, waits for the diffs, and returns the run's ID.
    #[track_caller]
    pub fn upload(&self, baseline: Files, outputs: Files, arguments: &[&str]) -> String {
        self.upload_folders(folder(baseline).path(), folder(outputs).path(), arguments)
    }

    #[track_caller]
    pub fn upload_folders(&self, baseline: &Path, outputs: &Path, arguments: &[&str]) -> String {
        let mut command = self.client(ADMIN_TOKEN);
        command.arg("upload").arg(outputs).arg("--baseline").arg(baseline).args([
            "--project",
            "compiler",
            "--wait",
            "--format",
            "json",
        ]);
        Output::of(command.args(arguments)).json()["id"].to_string()
    }

    /// `request` is a method and a path below `/api/v1`.
    pub fn call(&self, token: Option<&str>, request: &str, body: Value) -> (u16, Value) {
        let (method, path) = request.split_once(' ').unwrap();
        let request = self.http.request(method.parse().unwrap(), format!("{}/api/v1{path}", self.url));
        let request = if body.is_null() { request } else { request.json(&body) };
        let response = token.into_iter().fold(request, |request, token| request.bearer_auth(token)).send().unwrap();
        (response.status().as_u16(), response.json().unwrap_or_default())
    }

    #[track_caller]
    pub fn api(&self, request: &str, body: Value) -> Value {
        let (status, reply) = self.call(Some(ADMIN_TOKEN), request, body);
        assert!((200..300).contains(&status), "{request}: {status} {reply}");
        reply
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.api(&format!("GET {path}"), Value::Null)
    }

    #[track_caller]
    pub fn status(&self, run: &str) -> String {
        self.get(&format!("/runs/{run}"))["status"].as_str().unwrap().to_owned()
    }

    /// One field of each item of a list.
    #[track_caller]
    pub fn column(&self, path: &str, field: &str) -> Vec<String> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        self.get(path)["items"].as_array().unwrap().iter().map(|item| text(&item[field])).collect()
    }
}

/// Runs a script with git set up and the executable on PATH.
pub fn shell(folder: &Path, script: &str) -> Command {
    let path = format!("{}:{}", Path::new(EXECUTABLE).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut command = isolated(Command::new("sh"));
    for who in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{who}_NAME"), "Test").env(format!("GIT_{who}_EMAIL"), "test@example.invalid");
    }
    command.current_dir(folder).env("PATH", path).args(["-c", script]);
    command
}

pub fn send_signal(signal: &str, process: &str) {
    Output::of(Command::new("sh").args(["-c", "kill -s $0 $1", signal, process])).exits(0);
}

impl Drop for Service {
    fn drop(&mut self) {
        self.stop("TERM");
    }
}

/// Waits for something that must happen. The limit only keeps a broken build from hanging.
#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    for _ in 0..1800 {
        if has_happened() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    panic!("never happened: {what}");
}
