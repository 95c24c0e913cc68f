//! `review`: decides on outputs rule by rule, in a terminal or a browser.

use super::sides::{SideArguments, Sides};
use super::{print, status_of_review};
use crate::tool::pager;
use crate::tool::review::changes::Changes;
use crate::tool::review::journal::Journal;
use crate::tool::review::rules::CONTEXT;
use crate::tool::review::{Review, screen, web};
use anyhow::ensure;
use std::io::{IsTerminal, stdin, stdout};

/// Review outputs rule by rule, and write those that you accept into the expectations
///
/// A file is written as soon as all its edits are accepted, and restored if you undo that. You can stop at any time, and
/// the same command goes on from there. Exits 0 if nothing is left to review, 1 if something is, and 2 on an error.
#[derive(clap::Args)]
#[command(
    override_usage = "spirv-review review [OPTIONS] OUTPUTS EXPECTATIONS\n       spirv-review review [OPTIONS] --git [PATH]..."
)]
pub struct Arguments {
    /// Review in a browser
    #[arg(long)]
    web: bool,
    /// With --web, the port on 127.0.0.1 [default: any that is free]
    #[arg(long, requires = "web")]
    port: Option<u16>,
    /// With --web, only print the address
    #[arg(long, requires = "web")]
    no_open: bool,
    /// Forget the decisions of an unfinished review
    #[arg(long)]
    restart: bool,
    #[command(flatten)]
    sides: SideArguments,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let Sides { mut destination, mut pairs, mut comparison } = arguments.sides.find()?;
    ensure!(
        arguments.web || stdin().is_terminal() && stdout().is_terminal(),
        "review needs a terminal; give --web for a browser, or use `spirv-review accept` in a script"
    );
    let mut journal = Journal::of(&destination)?;
    if arguments.restart {
        journal.clear()?;
    }
    journal.resume(&mut pairs, &mut destination)?;
    let options = &mut comparison.options;
    (options.context, options.edits, options.tokens) = (Some(CONTEXT), true, true);
    let changes = Changes::find(pairs, &comparison);
    let (verdicts, is_empty) = (changes.summary.verdict_sentence(), changes.files.is_empty());
    let mut review = Review::new(changes, destination, journal)?;
    match () {
        () if is_empty => print(&format!("Nothing to review. {verdicts}\n"))?,
        () if arguments.web => in_browser(arguments, &mut review)?,
        () => screen::run(&mut review, pager::wants_color())?,
    }
    if !is_empty {
        let ending = if review.files_left() > 0 { "; the same command goes on from here" } else { "" };
        print(&format!("{}{ending}\n", review.progress()))?;
    }
    super::tell_of(review.copies());
    Ok(status_of_review(review.errors(), review.refusals(), review.files_left()))
}

fn in_browser(arguments: &Arguments, review: &mut Review) -> anyhow::Result<()> {
    let site = web::Site::open(arguments.port.unwrap_or(0))?;
    let url = site.url(review);
    print(&format!("Review at {url}\nStop with q there, or with Ctrl-C here.\n"))?;
    if !arguments.no_open {
        // Without a browser there is still the printed address.
        std::thread::spawn(move || match std::env::var("BROWSER") {
            Ok(browser) if !browser.is_empty() => open::with(url, browser),
            _ => open::that(url),
        });
    }
    site.serve(review)
}
