//! Pages and colours output as git does.

use crate::tool::inputs::{driver, git};
use indicatif::ProgressBar;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// Whether output is coloured when no flag says so.
pub fn wants_color() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if is_set("NO_COLOR") {
        return false;
    }
    // As git's diff driver, we write into its pager.
    let is_watched = io::stdout().is_terminal() || is_set("GIT_PAGER_IN_USE");
    let is_run_by_git = driver::is_called_by_git();
    let configured =
        || git::text(Path::new("."), &["config", "--get-colorbool", "color.diff", &is_watched.to_string()]).ok();
    is_set("CLICOLOR_FORCE")
        || (is_watched || is_run_by_git) && configured().map_or(is_watched, |answer| answer == "true")
}

/// Standard output, through the user's pager if it is a terminal.
pub struct Output {
    writer: Box<dyn Write + Send>,
    pager: Option<Child>,
}

impl Output {
    pub fn new(may_page: bool) -> Output {
        let mut pager = (may_page && io::stdout().is_terminal()).then(start_pager).flatten();
        let writer: Box<dyn Write + Send> = match pager.as_mut().and_then(|pager| pager.stdin.take()) {
            Some(pipe) => Box::new(pipe),
            // This lets old Windows consoles show colours.
            None => Box::new(anstream::AutoStream::always(io::stdout())),
        };
        Output { writer: Box::new(io::BufWriter::with_capacity(1 << 16, writer)), pager }
    }

    /// A reader that has seen enough, such as `head`, is no error.
    pub fn print(&mut self, text: &str) -> io::Result<()> {
        ignore_closed_pipe(self.writer.write_all(text.as_bytes()))
    }

    /// Prints at once. A pager cannot share the terminal, so its first text ends the bar.
    pub fn print_beside(&mut self, progress: &ProgressBar, text: &str) -> io::Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        if self.pager.is_some() {
            progress.finish_and_clear();
        }
        progress.suspend(|| self.print(text).and_then(|()| ignore_closed_pipe(self.writer.flush())))
    }

    pub fn finish(mut self) -> io::Result<()> {
        ignore_closed_pipe(self.writer.flush())?;
        drop(self.writer);
        self.pager.map_or(Ok(()), |mut pager| pager.wait().map(drop))
    }
}

fn ignore_closed_pipe(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

fn start_pager() -> Option<Child> {
    let pager = git::text(Path::new("."), &["var", "GIT_PAGER"]).ok().or_else(|| std::env::var("PAGER").ok())?;
    let program = pager.split_whitespace().next().filter(|&program| program != "cat")?;
    // A pager that is not installed would swallow the diff.
    let exists =
        Command::new("sh").args(["-c", "command -v \"$0\"", program]).stdout(Stdio::null()).status().ok()?.success();
    let mut command = Command::new("sh");
    command.args(["-c", &pager]).stdin(Stdio::piped());
    command.envs([("LESS", "FRX"), ("LV", "-c")].into_iter().filter(|(name, _)| std::env::var_os(name).is_none()));
    (exists || program.contains(['=', '"', '\''])).then(|| command.spawn().ok())?
}
