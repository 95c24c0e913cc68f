//! Where a request comes from, and its line in the log.

use super::health;
use crate::random;
use crate::server::actions::{App, monitoring};
use axum::extract::{ConnectInfo, MatchedPath, Request, State};
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;
use ipnet::IpNet;
use std::net::{IpAddr, SocketAddr};
use std::time::Instant;
use tracing::Instrument;

const REQUEST_ID: &str = "x-request-id";

/// What is known of a request before its credentials are looked at.
#[derive(Clone, Default)]
pub struct Visit {
    pub id: String,
    pub address: Option<IpAddr>,
    /// Where the visitor reaches the service, without a final slash.
    pub base_url: String,
}

impl Visit {
    /// Anyone can send forwarding headers, so they count only from a trusted proxy.
    fn new(peer: IpAddr, headers: &HeaderMap, proxies: &[IpNet], public_url: Option<&str>) -> Visit {
        let is_proxy = |address: IpAddr| proxies.iter().any(|network| network.contains(&address.to_canonical()));
        let forwarded = |name: &str| {
            let lines = headers.get_all(name).iter().filter(|_| is_proxy(peer));
            Vec::from_iter(lines.flat_map(|line| line.to_str().unwrap_or_default().split(',')).map(str::trim))
        };
        let (mut address, mut hops) = (peer, forwarded("x-forwarded-for"));
        while is_proxy(address)
            && let Some(earlier) = hops.pop()
            && let Ok(earlier) = earlier.parse().or(earlier.parse().map(|socket: SocketAddr| socket.ip()))
        {
            address = earlier;
        }
        let scheme = if forwarded("x-forwarded-proto").first() == Some(&"https") { "https" } else { "http" };
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or("localhost");
        let is_plain = |id: &&str| {
            (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        let id = forwarded(REQUEST_ID).pop().filter(is_plain);
        Visit {
            id: id.map_or_else(|| random::secret()[..16].to_owned(), str::to_owned),
            address: Some(address.to_canonical()),
            base_url: public_url.map_or_else(|| format!("{scheme}://{host}"), str::to_owned),
        }
    }
}

/// A path or query may hold a secret, so the log and the metrics get only the route.
pub async fn observe(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Response {
    let visit = Visit::new(peer.ip(), request.headers(), &app.trusted_proxies, app.public_url.as_deref());
    let route = request.extensions().get::<MatchedPath>().map_or("none", MatchedPath::as_str).to_owned();
    let methods = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];
    let method = methods.into_iter().find(|method| request.method() == method).unwrap_or("other");
    request.extensions_mut().insert(visit.clone());

    let (start, span) = (Instant::now(), tracing::error_span!("request", request_id = visit.id));
    let mut response = next.run(request).instrument(span.clone()).await;
    let (status, time) = (response.status(), start.elapsed());
    monitoring::count_request(method, &route, status.as_u16(), time);
    if !(status.is_success() && (health::is_monitoring(&route) || route.starts_with("/static/"))) {
        let (address, ms) = (visit.address.map(tracing::field::display), time.as_millis() as u64);
        span.in_scope(|| tracing::info!(method, route, status = status.as_u16(), ms, address, "answered"));
    }
    let headers = response.headers_mut();
    headers.extend(HeaderValue::from_str(&visit.id).map(|id| (header::HeaderName::from_static(REQUEST_ID), id)));
    if visit.base_url.starts_with("https:") {
        headers.insert(header::STRICT_TRANSPORT_SECURITY, HeaderValue::from_static("max-age=31536000"));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_client_is_the_last_address_that_is_no_trusted_proxy() {
        let seen = |peer: &str, chain: &'static str| {
            let headers = [("x-forwarded-for", chain), ("x-forwarded-proto", "https"), ("host", "review.test")];
            let headers = headers.map(|(name, value)| (name.parse().unwrap(), HeaderValue::from_static(value)));
            let proxies = ["10.0.0.0/8".parse().unwrap()];
            let visit = Visit::new(peer.parse().unwrap(), &HeaderMap::from_iter(headers), &proxies, None);
            format!("{} {}", visit.address.unwrap(), visit.base_url)
        };
        assert_eq!(seen("10.0.0.1", "192.0.2.66, 192.0.2.7, 10.0.0.2"), "192.0.2.7 https://review.test");
        assert_eq!(seen("::ffff:10.0.0.1", "[2001:db8::7]:443"), "2001:db8::7 https://review.test");
        assert_eq!(seen("10.0.0.1", "192.0.2.66, nonsense"), "10.0.0.1 https://review.test");
        assert_eq!(seen("192.0.2.7", "192.0.2.66"), "192.0.2.7 http://review.test");
    }
}
