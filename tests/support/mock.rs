//! Stands in for an outside service, on loopback.

use serde_json::Value;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

/// Lets the service call a mock.
pub const ALLOW_LOOPBACK: [&str; 2] = ["--allow-target", "127.0.0.1/32"];

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
    pub body: String,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

pub struct Reply(pub u16, pub Value, pub Vec<(&'static str, String)>);

pub fn reply(status: u16, body: Value) -> Reply {
    Reply(status, body, Vec::new())
}

pub struct Mock<S> {
    pub url: String,
    state: Arc<Mutex<S>>,
    server: Arc<tiny_http::Server>,
}

impl<S: Send + 'static> Mock<S> {
    pub fn start(state: S, answer: impl Fn(&mut S, Request) -> Reply + Send + 'static) -> Mock<S> {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let mock = Mock { url: format!("http://{}", server.server_addr()), state: Arc::new(Mutex::new(state)), server };
        let (server, state) = (mock.server.clone(), mock.state.clone());
        std::thread::spawn(move || {
            for mut incoming in server.incoming_requests() {
                let Ok(body) = std::io::read_to_string(incoming.as_reader()) else { continue };
                let (path, query) = incoming.url().split_once('?').unwrap_or((incoming.url(), ""));
                let headers = incoming
                    .headers()
                    .iter()
                    .map(|header| (header.field.to_string().to_lowercase(), header.value.to_string()));
                let request = Request {
                    method: incoming.method().to_string(),
                    path: path.into(),
                    query: query.into(),
                    headers: headers.collect(),
                    body,
                };
                let Reply(status, body, headers) = answer(&mut state.lock().unwrap(), request);
                // A string is sent as it is.
                let (kind, body) = match body {
                    Value::String(text) => ("text/plain", text),
                    json => ("application/json", json.to_string()),
                };
                let mut response = tiny_http::Response::from_data(body).with_status_code(status);
                for (name, value) in headers.into_iter().chain([("content-type", kind.to_owned())]) {
                    response.add_header(tiny_http::Header::from_bytes(name, value).unwrap());
                }
                let _ = incoming.respond(response);
            }
        });
        mock
    }

    pub fn state(&self) -> MutexGuard<'_, S> {
        self.state.lock().unwrap()
    }
}

impl<S> Drop for Mock<S> {
    fn drop(&mut self) {
        self.server.unblock();
    }
}
