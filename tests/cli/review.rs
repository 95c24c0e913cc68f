//! `review`, through a pseudo-terminal whose screen is emulated.

use crate::support::update::Update;
use crate::support::{eventually, http, shader};
use nix::pty::{Winsize, openpty};
use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;
use std::sync::{Arc, Mutex};

struct Terminal {
    child: Child,
    keyboard: File,
    screen: Arc<Mutex<vt100::Parser>>,
}

impl Terminal {
    fn open(update: &Update, arguments: &str) -> Terminal {
        let size = Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
        let pty = openpty(&size, None).unwrap();
        let end = || pty.slave.try_clone().unwrap();
        let mut command = update.command(&format!("exec spirv-review review {arguments}"));
        let child = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        let (keyboard, screen) = (File::from(pty.master), Arc::new(Mutex::new(vt100::Parser::new(24, 80, 0))));
        let (mut output, parser) = (keyboard.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                parser.lock().unwrap().process(&bytes[..count]);
            }
        });
        Terminal { child, keyboard, screen }
    }

    #[track_caller]
    fn shows(&mut self, text: &str) -> &mut Terminal {
        eventually(&format!("the screen shows {text:?}"), || {
            self.screen.lock().unwrap().screen().contents().contains(text)
        });
        self
    }

    /// Holds Alt with the keys that need it.
    fn press(&mut self, keys: &str) -> &mut Terminal {
        let with_alt = |key: char| if "aruy".contains(key) { format!("\x1b{key}") } else { key.to_string() };
        self.type_text(&String::from_iter(keys.chars().map(with_alt)))
    }

    fn type_text(&mut self, keys: &str) -> &mut Terminal {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    fn exits(&mut self, status: i32) {
        assert_eq!(self.child.wait().unwrap().code(), Some(status));
        eventually("the terminal is given back", || !self.screen.lock().unwrap().screen().alternate_screen());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.screen.lock().unwrap().screen().contents());
        }
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn rules_are_accepted_one_by_one_and_undo_restores_the_files() {
    let update = Update::new();
    let mut terminal = Terminal::open(&update, "new old");
    terminal
        .shows("Step 1 of 2")
        .shows("+ %1 = OpFMul")
        .shows("OpFMul f32 $a f32(0.5)")
        .shows("Accepting it finishes 2 files")
        .shows("from new into old");
    terminal.press("n").shows("Example 2 of 3: b.spvasm").press("?").shows("Undo the last decision");
    terminal.press("a").shows("Example 2 of 3").press("j").shows("Location").press("k").shows("Step 1 of 2");
    assert_eq!(update.written(), "");
    terminal.press("a").shows("Updated 2 files").shows("Step 2 of 2");
    assert_eq!(update.written(), "a b");
    terminal.press("u").shows("Restored 2 files").shows("Step 1 of 2");
    assert_eq!(update.read("old/a.spvasm").unwrap(), shader("OpFAdd", 0, 1).as_bytes());
    terminal.press("aa").shows("Everything is decided").shows("Left alone: 1 equivalent file");
    terminal.press("q").shows("4 of 4 files accepted").exits(0);
    assert_eq!(update.written(), "a b both moved");
    Terminal::open(&update, "new old").shows("Nothing to review").exits(0);
}

#[test]
fn a_killed_review_resumes_but_not_for_an_output_that_changed() {
    let update = Update::new();
    update.run("cp old/both.spvasm old/c.spvasm && cp new/both.spvasm new/c.spvasm").exits(0);
    Terminal::open(&update, "new old").shows("Step 1").press("a").shows("Updated 2 files");
    update.write("new/c.spvasm", &shader("OpFMul", 1, 40));

    let mut terminal = Terminal::open(&update, "new old");
    terminal.shows("Resumed with 1 earlier decision").press("j").shows("Location").press("a").shows("Updated 2 files");
    terminal.shows("pending").shows("OpFMul").press("r").shows("1 rejected").press("\x03").exits(1);
    assert_eq!(update.written(), "a b both moved");
    assert_ne!(update.read("old/c.spvasm"), update.read("new/c.spvasm"));

    Terminal::open(&update, "new old").shows("Everything is decided").shows("1 rejected").press("q").exits(1);
    update.run("spirv-review accept new old --all").exits(1).says("left c.spvasm: it was rejected in a review");
    Terminal::open(&update, "new old --restart").shows("Step 1 of 2").shows("0 rejected, 1 pending");
}

#[test]
fn what_an_earlier_sitting_wrote_is_restored_by_undoing_or_rejecting() {
    for (update, arguments) in [(Update::new(), "new old"), (Update::in_git(), "--git")] {
        let accepted = || if arguments == "--git" { update.staged() } else { update.written() };
        for (keys, notice) in [("u", "Undid"), ("kr", "Rejected")] {
            Terminal::open(&update, arguments).shows("Step 1").press("a").shows("2 files.").press("q").exits(1);
            assert_eq!(accepted(), "a b");
            Terminal::open(&update, arguments).shows("Resumed").press(keys).shows(notice).press("q").exits(1);
            assert_eq!(accepted(), "");
        }
    }
}

#[test]
fn rejecting_a_rule_takes_back_a_file_that_was_accepted_alone() {
    let update = Update::new();
    let mut terminal = Terminal::open(&update, "new old");
    terminal.shows("Step 1").press("fa").shows("Updated 1 file").press("r").shows("Restored 1 file");
    terminal.press("q").shows("0 of 4 files accepted, 3 rejected").exits(1);
    assert_eq!(update.written(), "");
}

#[test]
fn a_rejection_of_a_file_outlasts_the_acceptance_of_its_rules() {
    let update = Update::new();
    let mut terminal = Terminal::open(&update, "new old");
    terminal.shows("Step 1").press("f").shows("Its rules").press("t").shows("-OpEntryPoint Fragment %1 ");
    terminal
        .press("r")
        .shows("It leaves out 1 file")
        .press("aa")
        .shows("Everything is decided")
        .press("ja")
        .shows("Accepted");
    terminal.press("q").shows("3 of 4 files accepted, 1 rejected").exits(1);
    assert_eq!(update.written(), "b both moved");
}

#[test]
fn a_newly_invalid_file_comes_first_and_no_rule_accepts_it() {
    let update = Update::new();
    update.write("new/b.spvasm", &format!("Validation failed\n{}", shader("OpFMul", 0, 20)));
    let mut terminal = Terminal::open(&update, "new old");
    terminal
        .shows("b.spvasm  newly invalid")
        .press("jaa")
        .shows("3 of 4 files accepted")
        .shows("b.spvasm  newly invalid");
    assert_eq!(update.written(), "a both moved");
}

#[test]
fn a_file_that_changes_during_the_review_is_refused() {
    let update = Update::new();
    let mut terminal = Terminal::open(&update, "new old");
    terminal.shows("Step 1");
    update.write("new/a.spvasm", "unseen");
    update.write("old/b.spvasm", "mine");
    terminal.press("a").shows("Refused a.spvasm: its output has changed").press("q").shows("refused b.spvasm");
    terminal.shows("0 of 4 files accepted, 0 rejected, 2 pending, 2 refused").exits(2);
    assert_eq!((update.written().as_str(), update.read("old/b.spvasm").unwrap()), ("", b"mine".to_vec()));
}

#[test]
fn long_lines_wrap_and_a_files_text_cannot_steer_the_terminal() {
    let update = Update::new();
    update.write("x/a", "first\n");
    update.write("y/a", &format!("\x1b[2J{}\n{}last\n", "long ".repeat(40) + "end", "line\n".repeat(50)));
    let mut terminal = Terminal::open(&update, "y x");
    terminal.shows("more: Space").press("f").shows(r"\u{1b}[2J").shows("end").press("    ").shows("+last");
}

#[test]
fn in_git_accepting_stages_and_undo_unstages() {
    let update = Update::in_git();
    update.run("git rm -q --cached old/b.spvasm && git commit -qm 2 && rm old/moved.spvasm").exits(0);
    let mut terminal = Terminal::open(&update, "--git");
    terminal.shows("Accepting stages a file").press("aaaa").shows("Everything is decided");
    assert_eq!(update.staged(), "a b both moved");
    terminal.press("uuuuu").shows("nothing to undo");
    assert_eq!((update.staged().as_str(), update.written().as_str()), ("", "a b both same"));
    terminal.press("a").shows("Staged 1 file").press("q").exits(1);
    assert_eq!(update.staged(), "a");
}

#[test]
fn in_git_undo_keeps_the_intent_to_add_a_file() {
    let update = Update::in_git();
    update
        .run("git checkout -q . && echo 1 >'old/[x]' && echo 2 >old/x && git --literal-pathspecs add -N 'old/[x]'")
        .exits(0);
    update.run("echo 3 >old/gone && git add -N old/gone && rm old/gone").exits(0);
    let before = update.run("git status --short").says(" A old/[x]\n D old/gone\n?? old/x").stdout;
    let mut terminal = Terminal::open(&update, "--git");
    terminal.shows("Step 1").press("aa").shows("Everything is decided");
    update.run("git status --short").says("A  old/[x]\n D old/gone\nA  old/x");
    terminal.press("uuu").shows("nothing to undo").press("q").exits(1);
    assert_eq!(update.run("git status --short").stdout, before);
}

#[test]
fn in_git_undo_leaves_what_was_staged_since_and_each_folder_keeps_its_decisions() {
    let update = Update::in_git();
    let mut terminal = Terminal::open(&update, "--git old");
    terminal.shows("Step 1").press("a").shows("Staged 2 files");
    update.run("echo mine >old/a.spvasm && git add old/a.spvasm").exits(0);
    terminal.press("u").shows("Refused old/a.spvasm").press("r").shows("3 rejected").press("q").exits(2);
    assert_eq!(update.run("git show :old/a.spvasm").stdout, "mine\n");
    Terminal::open(&update, "--git new").shows("Nothing to review").exits(0);
    Terminal::open(&update, "--git old").shows("2 rejected");
}

#[test]
fn without_a_terminal_it_says_what_to_use() {
    Update::new().run("spirv-review review new old").exits(2).says("--web").says("accept");
}

#[test]
fn the_web_review_needs_its_secret_and_does_each_form_once() {
    let update = Update::new();
    let (mut site, http) = (update.serve(), http().build().unwrap());
    let root = site.url.split('?').next().unwrap().to_owned();
    let post = |address: &str| http.post(format!("{root}{address}")).send().unwrap();
    assert!(root.starts_with("http://127.0.0.1:"));
    assert_eq!(
        http.post(format!("{}/a?step=0&turn=0", root.rsplitn(3, '/').last().unwrap())).send().unwrap().status(),
        404
    );
    assert_eq!(post("a?step=7&turn=0").status(), 404);
    assert_eq!(http.get(format!("{root}a?step=0&turn=0")).send().unwrap().status(), 404);
    assert_eq!(update.written(), "");

    for _ in 0..2 {
        assert!(post("a?step=0&turn=0").text().unwrap().contains("Step 2 of 2"));
    }
    assert!(post("r?step=0&turn=0").text().unwrap().contains("Nothing was done"));
    assert_eq!(update.written(), "a b");
    assert!(post("stop").text().unwrap().contains("2 of 4 files accepted"));
    assert_eq!(site.child.wait().unwrap().code(), Some(1));
}

#[test]
fn the_web_review_shows_a_long_diff_in_parts() {
    let update = Update::new();
    update.write("new/0", &String::from_iter((0..10_000).map(|number| format!("line-{number}\n"))));
    let (site, http) = (update.serve(), http().build().unwrap());
    let page = |query: &str| {
        http.get(format!("{}?{query}", site.url.split('?').next().unwrap())).send().unwrap().text().unwrap()
    };
    assert!(page("file=0").contains("?file=0&#38;part=1") && !page("file=0").contains("line-9999"));
    assert!(page("file=0&part=999").contains("line-9999"));
}

#[test]
fn prose_decides_nothing_and_an_undo_is_redone() {
    let update = Update::new();
    let mut terminal = Terminal::open(&update, "new old");
    terminal.shows("Step 1").type_text("a ray you draw, a").shows("Alt+a: Accept");
    assert_eq!(update.written(), "");
    terminal.type_text("\x01").shows("Updated 2 files").press("u").shows("Restored 2 files").press("y").shows("Redid");
    assert_eq!(update.written(), "a b");
}

#[test]
fn what_is_proved_is_one_step_after_the_file_that_differs() {
    let update = Update(crate::support::shifts(3));
    let mut terminal = Terminal::open(&update, "new old");
    terminal.shows("Step 1").shows("differs").press("r").shows("proved").press("a").shows("Updated 3 files");
    terminal.press("q").shows("3 of 4 files accepted, 1 rejected").exits(1);
}
