//! The review in a browser, served on loopback. Every address starts with a secret, so no other user or site can reach it.

mod page;

use super::Review;
use super::viewpoint::Viewpoint;
use crate::random;
use anyhow::{Context, anyhow};
use std::io::Cursor;
use std::net::Ipv4Addr;
use tiny_http::{Header, Method, Request, Response};

type Reply = Response<Cursor<Vec<u8>>>;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'";

/// What an address says beside its viewpoint.
#[derive(serde::Deserialize)]
struct Extras {
    part: Option<usize>,
    turn: Option<u64>,
}

pub struct Site {
    server: tiny_http::Server,
    /// The path of the summary.
    root: String,
    /// How many decisions and undos have been made. A form says how many its page had seen.
    turn: u64,
    /// The last form that was sent and where it led, so that a double click does it once.
    last: Option<(String, String)>,
}

impl Site {
    /// `port` is 0 for any that is free.
    pub fn open(port: u16) -> anyhow::Result<Site> {
        let server = tiny_http::Server::http((Ipv4Addr::LOCALHOST, port))
            .map_err(|error| anyhow!("cannot listen on port {port}: {error}"))?;
        Ok(Site { server, root: format!("/{:.32}/", random::secret()), turn: 0, last: None })
    }

    /// Where the review starts.
    pub fn url(&self, review: &Review) -> String {
        format!(
            "http://{}{}{}",
            self.server.server_addr(),
            self.root,
            page::link(review.pending_from(Viewpoint::default()))
        )
    }

    /// Runs until the reviewer stops.
    pub fn serve(mut self, review: &mut Review) -> anyhow::Result<()> {
        loop {
            let request = self.server.recv().context("cannot take a request")?;
            let address = request.url().strip_prefix(&self.root).map(str::to_owned);
            let is_last = request.method() == &Method::Post && address.as_deref() == Some("stop");
            let reply = match address {
                _ if is_last => html(page::stopped(review)?),
                Some(address) => self.answer(review, &request, &address)?,
                None => not_found(),
            };
            let headers = [
                ("Content-Security-Policy", POLICY),
                ("Cache-Control", "no-store"),
                ("Referrer-Policy", "no-referrer"),
            ];
            // A browser that has gone on to another page is no error.
            let _ = request.respond(headers.into_iter().fold(reply, |reply, (name, value)| with(reply, name, value)));
            if is_last {
                return Ok(());
            }
        }
    }

    fn answer(&mut self, review: &mut Review, request: &Request, address: &str) -> anyhow::Result<Reply> {
        let (path, query) = address.split_once('?').unwrap_or((address, ""));
        let (Ok(viewpoint), Ok(Extras { part, turn })) =
            (serde_urlencoded::from_str(query), serde_urlencoded::from_str(query))
        else {
            return Ok(not_found());
        };
        Ok(match (request.method(), path) {
            _ if !review.has(viewpoint) => not_found(),
            (Method::Get, "") => html(page::at(review, viewpoint, part, self.turn)?),
            (Method::Get, "review.js") => {
                with(Response::from_data(page::SCRIPTS.concat()), "Content-Type", "text/javascript")
            }
            (Method::Post, key @ ("a" | "r" | "u" | "y")) => {
                let next = match &self.last {
                    Some((form, next)) if form == address => next.clone(),
                    _ if turn != Some(self.turn) => {
                        review.notice =
                            "Nothing was done, as that page was older than the last decision. This one is current."
                                .to_owned();
                        page::link(viewpoint) + "&refused=true"
                    }
                    _ => {
                        self.turn += 1;
                        let next = page::link(review.press_chord(viewpoint, char::from(key.as_bytes()[0]))?);
                        self.last.insert((address.to_owned(), next)).1.clone()
                    }
                };
                with(Response::from_data([]).with_status_code(303), "Location", &(self.root.clone() + &next))
            }
            _ => not_found(),
        })
    }
}

fn with(reply: Reply, name: &str, value: &str) -> Reply {
    reply.with_header(Header::from_bytes(name, value).expect("our headers are ASCII"))
}

fn html(page: String) -> Reply {
    with(Response::from_data(page), "Content-Type", "text/html; charset=utf-8")
}

fn not_found() -> Reply {
    Response::from_string("This review has no such page. Open the address that the command printed.")
        .with_status_code(404)
}
