//! The review in a terminal.

mod rows;
mod text;

use super::Review;
use super::viewpoint::Viewpoint;
use super::wording::CHORDS;
use crate::common::report::terminal::{BOLD, RED, Terminal};
use anstyle::Style;
use crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute, queue};
use std::io::{self, Write};

/// The rows around the text: one above it and two below.
const FRAME_ROWS: usize = 3;

/// Gives the terminal back, also after a panic.
struct FullScreen;

impl FullScreen {
    fn enter() -> io::Result<FullScreen> {
        terminal::enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, cursor::Hide).map(|()| FullScreen)
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        let _ = execute!(io::stdout(), cursor::Show, LeaveAlternateScreen);
        let _ = terminal::disable_raw_mode();
    }
}

struct Screen<'a> {
    review: &'a mut Review,
    viewpoint: Viewpoint,
    shows_help: bool,
    color: bool,
    width: usize,
    /// How many rows of text fit.
    height: usize,
    rows: Vec<String>,
    first_row: usize,
}

/// Runs until the reviewer stops.
pub fn run(review: &mut Review, color: bool) -> anyhow::Result<()> {
    let _full_screen = FullScreen::enter()?;
    let viewpoint = review.pending_from(Viewpoint::default());
    let mut screen =
        Screen { review, viewpoint, shows_help: false, color, width: 0, height: 0, rows: Vec::new(), first_row: 0 };
    screen.lay_out();
    loop {
        screen.draw()?;
        let key = match event::read()? {
            Event::Key(key) if key.kind == KeyEventKind::Press => key,
            Event::Resize(..) => {
                screen.lay_out();
                continue;
            }
            _ => continue,
        };
        let (page, has_control) = (screen.height.max(2) as isize - 1, key.modifiers.contains(KeyModifiers::CONTROL));
        match key.code {
            KeyCode::Char('c' | 'd') if has_control => return Ok(()),
            KeyCode::Char('j') if has_control => screen.enter(),
            // Control serves where a terminal does not pass Alt on. Both together are AltGr, which types letters.
            KeyCode::Char(letter) if has_control != key.modifiers.contains(KeyModifiers::ALT) => {
                screen.press_chord(letter)?
            }
            _ if has_control => {}
            KeyCode::Char('q') => return Ok(()),
            KeyCode::Down | KeyCode::Char('l') => screen.scroll(1),
            KeyCode::Up | KeyCode::Char('L') => screen.scroll(-1),
            KeyCode::PageDown | KeyCode::Char(' ') => screen.scroll(page),
            KeyCode::PageUp | KeyCode::Char('b') => screen.scroll(-page),
            KeyCode::Home => screen.scroll(isize::MIN),
            KeyCode::End => screen.scroll(isize::MAX),
            KeyCode::Right => screen.press('n'),
            KeyCode::Left => screen.press('p'),
            KeyCode::Enter => screen.enter(),
            KeyCode::Esc => screen.press(if screen.viewpoint.file.is_some() { 'f' } else { '\0' }),
            KeyCode::Char(key) => screen.press(key),
            _ => {}
        }
    }
}

impl Screen<'_> {
    fn enter(&mut self) {
        self.press(if self.review.subject_at(self.viewpoint).is_some() { 'f' } else { 'g' })
    }

    /// A key that closes the help does nothing else, so that nothing is decided unseen.
    fn press(&mut self, key: char) {
        if self.shows_help || key == '?' {
            self.shows_help = !self.shows_help;
        } else {
            let chord = CHORDS.iter().find(|(letter, _)| letter.starts_with(key));
            self.review.notice = chord.map(|(letter, what)| format!("Alt+{letter}: {what}.")).unwrap_or_default();
            self.viewpoint = self.review.follow(self.viewpoint, key).unwrap_or(self.viewpoint);
        }
        self.show_from_top();
    }

    fn press_chord(&mut self, key: char) -> anyhow::Result<()> {
        if !std::mem::take(&mut self.shows_help) {
            self.review.notice.clear();
            self.viewpoint = self.review.press_chord(self.viewpoint, key)?;
        }
        self.show_from_top();
        Ok(())
    }

    fn show_from_top(&mut self) {
        self.first_row = 0;
        self.lay_out();
    }

    fn scroll(&mut self, rows: isize) {
        self.first_row = self.first_row.saturating_add_signed(rows).min(self.rows.len().saturating_sub(self.height));
    }

    fn terminal(&self) -> Terminal<'static> {
        let side_by_side = self.viewpoint.is_split.then_some(self.width);
        Terminal {
            color: self.color,
            indent: true,
            context: super::rules::CONTEXT,
            side_by_side,
            ..Terminal::default()
        }
    }

    fn lay_out(&mut self) {
        let (width, height) = terminal_size::terminal_size().map_or((80, 24), |(width, height)| (width.0, height.0));
        (self.width, self.height) = (width.into(), usize::from(height).saturating_sub(FRAME_ROWS).max(1));
        let text = if self.shows_help {
            text::help(&self.terminal())
        } else {
            text::at(self.review, self.viewpoint, &self.terminal())
        };
        self.rows = text.lines().flat_map(|line| rows::wrap(line, self.width)).collect();
        self.scroll(0);
    }

    fn draw(&self) -> io::Result<()> {
        let bar = |style: Style, left: &str, right: &str| {
            let mut row = String::new();
            self.terminal().paint(&mut row, style, &rows::justify(left, right, self.width));
            row
        };
        let review = &*self.review;
        let below = self.rows.len().saturating_sub(self.first_row + self.height);
        let more = if below > 0 { format!("↓ {below} more: Space") } else { String::new() };
        let notice = match (review.refusals.first(), review.notice.trim_start()) {
            (Some(refusal), _) => bar(RED.bold(), &format!("Refused {}: {}", refusal.path, refusal.reason), &more),
            (None, "") => bar(BOLD, &review.destination.description(), &more),
            (None, notice) => bar(BOLD, notice, &more),
        };
        let top = bar(Style::new().invert(), &review.position(self.viewpoint), &review.progress());
        let keys = bar(Style::new().invert(), text::keys(review, self.viewpoint, self.shows_help), "? help  q quit");
        let text = (0..self.height).map(|row| self.rows.get(self.first_row + row).map_or("", String::as_str));

        let mut frame = Vec::new();
        for (number, row) in (0..).zip([top.as_str()].into_iter().chain(text).chain([notice.as_str(), keys.as_str()])) {
            queue!(frame, cursor::MoveTo(0, number), Clear(ClearType::CurrentLine))?;
            frame.extend(row.as_bytes());
        }
        io::stdout().write_all(&frame).and_then(|()| io::stdout().flush())
    }
}
