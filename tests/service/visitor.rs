//! Someone with a browser that keeps cookies and follows redirects.

use crate::support::{Service, http};
use reqwest::blocking::{Client, Response};

pub const PASSWORD: &str = "long enough";

pub struct Form {
    pub action: String,
    hidden: Vec<(String, String)>,
}

impl Form {
    #[track_caller]
    pub fn within(html: &str, action: &str) -> Form {
        let after_action = html
            .split_once(&format!("method=\"post\" action=\"{action}\""))
            .unwrap_or_else(|| panic!("no {action} in {html}"))
            .1;
        let field = |tag: &str| {
            let quoted: Vec<&str> = tag.split('"').collect();
            (quoted[0].to_owned(), quoted[2].replace("&#34;", "\"").replace("&#38;", "&"))
        };
        let tags = after_action.split("</form>").next().unwrap().split("<input type=\"hidden\" name=\"").skip(1);
        Form { action: action.to_owned(), hidden: tags.map(field).collect() }
    }
}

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

    pub fn member(service: &'a Service, name: &str, role: &str) -> Visitor<'a> {
        Visitor::invited(
            service,
            &service.api(&format!("PUT /projects/compiler/members/{name}"), serde_json::json!({"role": role})),
        )
    }

    /// The form on a page that is sent to `action`, with its hidden fields.
    #[track_caller]
    pub fn form(&self, page: &str, action: &str) -> Form {
        Form::within(&self.page(page), action)
    }

    /// Sends a form with these fields besides, and returns the status and the page that follow.
    pub fn send(&self, form: &Form, more: &[(&str, &str)]) -> (u16, String) {
        let hidden = form.hidden.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let response = self.post(&form.action, &Vec::from_iter(hidden.chain(more.iter().copied())));
        (response.status().as_u16(), response.text().unwrap())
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
