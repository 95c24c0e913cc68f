//! Calls to addresses that a project's admin chose. They must not become a way into the operator's network.

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Method, RequestBuilder, Response, Url};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(15);
const LARGEST_REPLY: usize = 16 << 20;

/// From IANA's registries of special-purpose addresses. Of IPv6, only `2000::/3` is public at all.
const NOT_PUBLIC: [&str; 18] = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "3fff::/20",
];

#[derive(Clone, Default)]
pub struct Outbound {
    /// The networks that the operator allows although they are not public.
    pub allowed: Arc<[IpNet]>,
}

/// A call that did not succeed.
#[derive(Clone)]
pub struct Failure {
    pub message: String,
    pub status: Option<u16>,
    /// How many seconds the other side asked us to wait.
    pub retry_after: Option<f64>,
}

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure { message, status: None, retry_after: None }
    }
}

impl From<reqwest::Error> for Failure {
    /// The URL is left out, as it may hold a secret.
    fn from(error: reqwest::Error) -> Failure {
        anyhow::Error::from(error.without_url()).root_cause().to_string().into()
    }
}

impl Failure {
    pub fn of(response: &Response) -> Failure {
        let retry_after = number_header(response, "retry-after");
        Failure {
            message: format!("answered {}", response.status()),
            status: Some(response.status().as_u16()),
            retry_after,
        }
    }

    /// A failure of our own finding, which the same call would meet again.
    pub fn lasting(message: impl Into<String>) -> Failure {
        Failure { message: message.into(), status: Some(422), retry_after: None }
    }

    /// Whether the other side has refused the call itself, or sent it elsewhere, so that waiting will not help.
    pub fn is_refusal(&self) -> bool {
        self.status.is_some_and(|status| (300..500).contains(&status) && ![408, 429].contains(&status))
    }

    /// Seconds until the next attempt: doubling from one up to ten minutes, or what was asked for, up to an hour.
    pub fn delay(&self, attempts: i32) -> f64 {
        2f64.powi(attempts.min(20) - 1).min(600.0).max(self.retry_after.unwrap_or(0.0).min(3600.0))
    }
}

/// A reply that never ends is cut off.
pub async fn read_body(response: &mut Response) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await?.filter(|_| bytes.len() < LARGEST_REPLY) {
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

pub fn number_header(response: &Response, name: &str) -> Option<f64> {
    response.headers().get(name)?.to_str().ok()?.parse::<u64>().ok().map(|number| number as f64)
}

fn refusal(host: &str) -> String {
    format!("{host} is not a public address; the operator can allow it with --allow-target")
}

impl Outbound {
    fn permits(&self, address: IpAddr) -> bool {
        let address = match address.to_canonical() {
            // NAT64 leads to the IPv4 address in the last 32 bits.
            IpAddr::V6(long) if long.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
                Ipv4Addr::from_bits(long.to_bits() as u32).into()
            }
            address => address,
        };
        let is_in = |network: &str| network.parse::<IpNet>().is_ok_and(|network| network.contains(&address));
        self.allowed.iter().any(|network| network.contains(&address))
            || (address.is_ipv4() || is_in("2000::/3")) && !NOT_PUBLIC.into_iter().any(is_in)
    }

    /// Refuses what can be seen in the URL. A name is judged by its addresses, each time that it is called.
    pub fn check(&self, url: &str) -> Result<Url, String> {
        let url =
            Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.as_str().len() <= 2000);
        let url = url.ok_or("the address must be an http or https URL")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("the address cannot hold a name or password".to_owned());
        }
        let host = url.host_str().unwrap_or_default();
        let is_localhost = host.trim_end_matches('.').rsplit('.').next() == Some("localhost");
        let address =
            if is_localhost { Some(Ipv4Addr::LOCALHOST.into()) } else { host.trim_matches(['[', ']']).parse().ok() };
        if address.is_some_and(|address| !self.permits(address)) { Err(refusal(host)) } else { Ok(url) }
    }

    /// A request that follows no redirect and takes no proxy, either of which would get around the rule.
    pub fn request(&self, method: Method, url: &str) -> Result<RequestBuilder, Failure> {
        let url = self.check(url)?;
        let client = client_for(&url).no_proxy().dns_resolver(self.clone());
        Ok(client.build()?.request(method, url))
    }
}

pub fn client_for(url: &Url) -> reqwest::ClientBuilder {
    let client =
        reqwest::Client::builder().user_agent(crate::wire::USER_AGENT).redirect(reqwest::redirect::Policy::none());
    if url.scheme() == "http" { client.tls_certs_only([]) } else { client }.timeout(TIMEOUT)
}

/// The addresses that are checked are the ones connected to, so a name cannot change in between.
impl Resolve for Outbound {
    fn resolve(&self, name: Name) -> Resolving {
        let outbound = self.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let permitted: Vec<SocketAddr> = found.filter(|address| outbound.permits(address.ip())).collect();
            if permitted.is_empty() {
                Err(refusal(name.as_str()).into())
            } else {
                Ok(Box::new(permitted.into_iter()) as Addrs)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_addresses_pass_however_they_are_spelled() {
        let refused = "127.0.0.1 127.1 0x7f000001 2130706433 0 localhost a.localhost. 10.1.2.3 172.31.0.1 192.168.0.1 169.254.1.1 \
            100.64.0.1 224.0.0.1 255.255.255.255 [::1] [::] [fe80::1] [fd00::1] [ff02::1] [::ffff:10.0.0.1] [64:ff9b::7f00:1] [2002:7f00:1::]";
        for host in refused.split_whitespace() {
            assert!(
                Outbound::default()
                    .check(&format!("http://{host}/"))
                    .is_err_and(|cause| cause.contains("not a public")),
                "{host}"
            );
        }
        for host in ["1.2.3.4", "172.32.0.1", "[2600::1]", "[64:ff9b::102:304]", "bot.example"] {
            assert!(Outbound::default().check(&format!("https://{host}/")).is_ok(), "{host}");
        }
        for url in ["file:///etc/hosts", "ftp://bot.example", "https://name:secret@bot.example", "bot.example"] {
            assert!(Outbound::default().check(url).is_err(), "{url}");
        }
    }

    #[test]
    fn the_operator_allows_one_network_and_no_other() {
        let outbound = Outbound { allowed: ["10.1.0.0/16".parse().unwrap()].into() };
        assert_eq!(
            ["10.1.2.3", "10.2.0.1", "127.0.0.1"].map(|address| outbound.permits(address.parse().unwrap())),
            [true, false, false]
        );
    }

    #[tokio::test]
    async fn a_name_is_judged_by_its_addresses() {
        let resolved = Outbound::default().resolve("localhost".parse().unwrap()).await;
        assert!(resolved.is_err_and(|error| error.to_string().contains("not a public")));
    }
}
