//! A small update of expectations, for the commands that review it with no service.

use super::{Output, folder, shader, shell, write};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

/// The folders `old` and `new`. One rule is in `a`, `b` and `both`, and another in `both` and `moved`.
pub struct Update(pub TempDir);

impl Update {
    pub fn new() -> Update {
        let update = Update(folder(&[]));
        for (name, opcode, location) in [
            ("a", "OpFMul", 0),
            ("b", "OpFMul", 0),
            ("both", "OpFMul", 1),
            ("moved", "OpFAdd", 1),
            ("same", "OpFAdd", 0),
        ] {
            update.write(&format!("old/{name}.spvasm"), &shader("OpFAdd", 0, 1));
            update.write(&format!("new/{name}.spvasm"), &shader(opcode, location, 20));
        }
        update
    }

    /// The same, with `old` committed and then overwritten by `new`.
    pub fn in_git() -> Update {
        let update = Update::new();
        update.run("git init -q && printf 'new\\nstate\\n' >.gitignore && git add -A && git commit -qm first && cp new/* old").exits(0);
        update
    }

    pub fn write(&self, path: &str, text: &str) {
        write(self.0.path(), &[(path, text)]);
    }

    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        std::fs::read(self.0.path().join(path)).ok()
    }

    pub fn command(&self, script: &str) -> Command {
        let mut command = shell(self.0.path(), script);
        command.env("XDG_STATE_HOME", self.0.path().join("state"));
        command
    }

    pub fn run(&self, script: &str) -> Output {
        Output::of(&mut self.command(script))
    }

    /// The names whose expectation has the very bytes of its output.
    pub fn written(&self) -> String {
        let is_written =
            |name: &&str| self.read(&format!("old/{name}.spvasm")) == self.read(&format!("new/{name}.spvasm"));
        Vec::from_iter(["a", "b", "both", "moved", "same"].into_iter().filter(is_written)).join(" ")
    }

    pub fn staged(&self) -> String {
        self.run("git diff --cached --name-only").stdout.replace("old/", "").replace(".spvasm\n", " ").trim().to_owned()
    }

    /// Starts `review --web`.
    pub fn serve(&self) -> Site {
        let mut command = self.command("exec spirv-review review new old --web --no-open");
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let url = lines.next().unwrap().unwrap().strip_prefix("Review at ").unwrap().to_owned();
        std::thread::spawn(move || lines.count());
        Site { child, url }
    }
}

pub struct Site {
    pub child: Child,
    pub url: String,
}

impl Drop for Site {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
