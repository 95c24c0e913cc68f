//! The service's cookies. Scripts cannot read them, and under HTTPS no other host can set them.

use axum::http::{HeaderMap, HeaderName, header};
use axum_extra::extract::CookieJar;

pub const SESSION: Cookie = Cookie { name: "spirv_review_session", seconds: 30 * 24 * 3600 };
/// Ties a provider's answer to the browser that asked for it.
pub const SIGN_IN: Cookie = Cookie { name: "spirv_review_sign_in", seconds: 900 };
/// What the next page is to say of the last step.
pub const NOTICE: Cookie = Cookie { name: "spirv_review_notice", seconds: 60 };

pub struct Cookie {
    name: &'static str,
    seconds: u32,
}

fn prefix_and_attribute(base_url: &str) -> (&'static str, &'static str) {
    if base_url.starts_with("https:") { ("__Host-", "; Secure") } else { ("", "") }
}

impl Cookie {
    pub fn read(&self, headers: &HeaderMap, base_url: &str) -> Option<String> {
        let name = prefix_and_attribute(base_url).0.to_owned() + self.name;
        CookieJar::from_headers(headers).get(&name).map(|cookie| cookie.value().to_owned())
    }

    /// An empty value removes it.
    pub fn set(&self, value: &str, base_url: &str) -> (HeaderName, String) {
        let (prefix, secure) = prefix_and_attribute(base_url);
        let (name, seconds) = (self.name, if value.is_empty() { 0 } else { self.seconds });
        (
            header::SET_COOKIE,
            format!("{prefix}{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"),
        )
    }
}
