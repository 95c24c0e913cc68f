//! Runs a validator, an optimiser or a compiler as a child process, with limits on its time and memory.

use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

const TIME_LIMIT: Duration = Duration::from_secs(20);
const MEMORY_LIMIT_KIB: u64 = 2 << 20;
const LONGEST_COMPLAINT: u64 = 1 << 16;

#[derive(Debug)]
pub struct Program {
    path: PathBuf,
    /// As in `spirv-val 2025.1`.
    pub name: String,
    time_limit: Duration,
}

pub struct Finished {
    pub succeeded: bool,
    pub output: Vec<u8>,
    pub complaint: String,
}

impl Program {
    pub fn find(path: &Path) -> Result<Program, String> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let mut program = Program { path: path.to_owned(), name: name.to_string(), time_limit: TIME_LIMIT };
        let finished =
            program.run(&["--version"], &[]).ok().filter(|finished| finished.succeeded).ok_or_else(|| {
                format!("{name} was not found; install SPIRV-Tools (`apt install spirv-tools`, or the Vulkan SDK)")
            })?;
        let version = String::from_utf8_lossy(&finished.output);
        let version = version.lines().next().unwrap_or_default().split([' ', ',']);
        let version = version
            .filter(|word| word.contains('.') && word.contains(|next: char| next.is_ascii_digit()))
            .map(|word| word.rsplit(':').next().unwrap_or(word).trim_start_matches('v'));
        let mut version = Vec::from_iter(version);
        version.dedup();
        program.name = format!("{name} {}", version.join(" "));
        Ok(program)
    }

    /// Fails with the reason if the program did not end by itself.
    pub fn run(&self, arguments: &[&str], input: &[u32]) -> Result<Finished, String> {
        self.try_run(arguments, input).map_err(|error| format!("{} {error}", self.name))
    }

    fn try_run(&self, arguments: &[&str], input: &[u32]) -> io::Result<Finished> {
        let (mut input_file, mut output_file) = (tempfile::tempfile()?, tempfile::tempfile()?);
        input_file.write_all(&super::bytes(input))?;
        input_file.rewind()?;
        let mut command = self.command();
        command.args(arguments).stdin(input_file).stdout(output_file.try_clone()?).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let (mut complaints, (sender, receiver)) =
            (child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?, mpsc::channel());
        std::thread::spawn(move || {
            let mut complaint = Vec::new();
            let _ = (&mut complaints).take(LONGEST_COMPLAINT).read_to_end(&mut complaint);
            let _ = io::copy(&mut complaints, &mut io::sink());
            sender.send(complaint)
        });
        let Ok(complaint) = receiver.recv_timeout(self.time_limit) else {
            child.kill().and_then(|()| child.wait())?;
            return Err(io::Error::other(format!("took longer than {} s", self.time_limit.as_secs())));
        };
        let status = child.wait()?;
        status.code().ok_or_else(|| io::Error::other(format!("crashed or ran out of memory ({status})")))?;
        let mut output = Vec::new();
        output_file.rewind().and_then(|()| output_file.read_to_end(&mut output))?;
        Ok(Finished {
            succeeded: status.success(),
            output,
            complaint: String::from_utf8_lossy(&complaint).into_owned(),
        })
    }

    /// The tool reads strangers' files, so it gets none of the service's secrets.
    fn command(&self) -> Command {
        // To search PATH with another environment, Rust would fork the whole service, which costs more than most validations.
        let mut command = Command::new(if cfg!(unix) { Path::new("/bin/sh") } else { &self.path });
        if cfg!(unix) {
            let script = format!("ulimit -c 0; ulimit -v {MEMORY_LIMIT_KIB} 2>/dev/null; exec \"$0\" \"$@\"");
            command.args(["-c", &script]).arg(&self.path).env_clear();
            let is_needed =
                |name: &std::ffi::OsStr| name == "PATH" || name.as_encoded_bytes().ends_with(b"LIBRARY_PATH");
            command.envs(std::env::vars_os().filter(|(name, _)| is_needed(name)));
        }
        command
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_tool_that_hangs_or_crashes_gives_no_answer_and_all_have_a_memory_limit() {
        let shell = |time_limit| Program { path: "sh".into(), name: "tool".to_owned(), time_limit };
        let run = |script, limit| shell(limit).run(&["-c", script], &[]).map(|finished| finished.output);
        assert_eq!(run("exec sleep 600", Duration::ZERO), Err("tool took longer than 0 s".to_owned()));
        assert!(run("kill -SEGV $$", TIME_LIMIT).unwrap_err().starts_with("tool crashed"));
        assert_eq!(run("ulimit -v", TIME_LIMIT), Ok(format!("{MEMORY_LIMIT_KIB}\n").into_bytes()));
    }
}
