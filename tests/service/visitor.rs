//! Someone with a browser that keeps cookies and follows redirects.

use crate::support::{Service, http};
use reqwest::blocking::{Client, Response};

pub const PASSWORD: &str = "long enough";

pub struct Visitor<'a>(pub Client, &'a Service);

impl<'a> Visitor<'a> {
    pub fn new(service: &'a Service) -> Visitor<'a> {
        Visitor(http().cookie_store(true).build().unwrap(), service)
    }

    pub fn admin(service: &'a Service) -> Visitor<'a> {
        let visitor = Visitor::new(service);
        assert_eq!(visitor.post(&service.link("admin"), &[("name", "root"), ("password", PASSWORD)]).url().path(), "/");
        visitor
    }

    /// Accepts an invitation, with `PASSWORD`.
    pub fn invited(service: &'a Service, invitation: &serde_json::Value) -> Visitor<'a> {
        let visitor = Visitor::new(service);
        assert_eq!(
            visitor.post(invitation["invitation_url"].as_str().unwrap(), &[("password", PASSWORD)]).status(),
            200
        );
        visitor
    }

    pub fn is_signed_in(&self) -> bool {
        self.get("/account").url().path() == "/account"
    }

    pub fn sign_in(&self, name: &str, password: &str) -> u16 {
        self.post("/sign-in", &[("name", name), ("password", password)]).status().as_u16()
    }

    pub fn url(&self, path: &str) -> String {
        if path.starts_with('/') { format!("{}{path}", self.1.url) } else { path.to_owned() }
    }

    pub fn get(&self, path: &str) -> Response {
        self.0.get(self.url(path)).send().unwrap()
    }

    #[track_caller]
    pub fn page(&self, path: &str) -> String {
        self.get(path).error_for_status().unwrap().text().unwrap()
    }

    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Response {
        self.0.post(self.url(path)).header("origin", &self.1.url).form(fields).send().unwrap()
    }
}
