//! The sign-in providers that the operator has set up. Each is asked by the authorization code flow, with PKCE.

mod github;
mod oidc;

use crate::server::model::{Error, ErrorKind, Result};
use anyhow::Context;
use oauth2::{ClientId, ClientSecret, HttpClientError, HttpRequest, HttpResponse};
use oauth2::{PkceCodeChallenge, PkceCodeVerifier, RedirectUrl};
use reqwest::Url;

#[derive(clap::Args)]
#[command(next_help_heading = "Sign-in providers")]
pub struct ProviderArguments {
    /// Offer sign-in through this OpenID Connect issuer; the secret is in SPIRV_REVIEW_OIDC_CLIENT_SECRET
    #[arg(long, value_name = "URL", env = "SPIRV_REVIEW_OIDC_ISSUER", requires = "oidc_client_id")]
    oidc_issuer: Option<String>,
    #[arg(long, value_name = "ID", env = "SPIRV_REVIEW_OIDC_CLIENT_ID", requires = "oidc_issuer")]
    oidc_client_id: Option<String>,
    /// What the sign-in page calls it
    #[arg(long, value_name = "TEXT", env = "SPIRV_REVIEW_OIDC_LABEL", default_value = "single sign-on")]
    oidc_label: String,
    /// Let those with a verified address in this domain, or in this Entra tenant, join uninvited, or with * all whom it knows; may be repeated
    #[arg(
        long,
        value_name = "DOMAIN",
        env = "SPIRV_REVIEW_OIDC_JOIN",
        value_delimiter = ',',
        requires = "oidc_issuer"
    )]
    oidc_join: Vec<String>,
    /// Offer sign-in through this GitHub OAuth app; the secret is in SPIRV_REVIEW_GITHUB_CLIENT_SECRET
    #[arg(long, value_name = "ID", env = "SPIRV_REVIEW_GITHUB_CLIENT_ID")]
    github_client_id: Option<String>,
    /// The address of a GitHub Enterprise Server
    #[arg(long, value_name = "URL", env = "SPIRV_REVIEW_GITHUB_URL", default_value = github::PUBLIC)]
    github_url: Url,
    /// Let the members of this organization join uninvited, or with * anyone on GitHub; may be repeated
    #[arg(
        long,
        value_name = "ORG",
        env = "SPIRV_REVIEW_GITHUB_JOIN",
        value_delimiter = ',',
        requires = "github_client_id"
    )]
    github_join: Vec<String>,
}

impl ProviderArguments {
    /// `secret` reads a variable.
    pub fn providers(&self, secret: impl Fn(&str) -> Option<String>) -> anyhow::Result<Vec<Provider>> {
        let provider = |kind: Kind, label: &str, issuer: &str, id: &String, join: &Vec<String>| {
            let variable = format!("SPIRV_REVIEW_{}_CLIENT_SECRET", kind.name().to_uppercase());
            let secret = secret(&variable).with_context(|| format!("sign-in through {label} needs {variable}"))?;
            Url::parse(issuer).with_context(|| format!("the issuer {issuer:?} is not a URL"))?;
            let (id, secret) = (ClientId::new(id.clone()), ClientSecret::new(secret));
            Ok(Provider { kind, label: label.to_owned(), issuer: issuer.to_owned(), id, secret, join: join.clone() })
        };
        let oidc = self.oidc_issuer.as_ref().zip(self.oidc_client_id.as_ref());
        let oidc = oidc.map(|(issuer, id)| provider(Kind::Oidc, &self.oidc_label, issuer, id, &self.oidc_join));
        let site = self.github_url.as_str().trim_end_matches('/');
        let github =
            self.github_client_id.iter().map(|id| provider(Kind::Github, "GitHub", site, id, &self.github_join));
        oidc.into_iter().chain(github).collect()
    }
}

#[derive(Clone, Copy)]
pub enum Kind {
    Oidc,
    Github,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Oidc => "oidc",
            Kind::Github => "github",
        }
    }
}

pub struct Provider {
    pub kind: Kind,
    pub label: String,
    pub issuer: String,
    id: ClientId,
    secret: ClientSecret,
    /// The domains or organizations whose people may join uninvited.
    join: Vec<String>,
}

/// Someone whom a provider has vouched for.
pub struct Person {
    /// The provider never gives this to anyone else.
    pub subject: String,
    pub name: String,
    pub meets_rule: bool,
    /// Why the provider could not tell whether they meet it.
    pub doubt: Option<String>,
}

/// The random values of one sign-in, which its browser holds meanwhile.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Challenge {
    pub state: String,
    nonce: String,
    verifier: String,
}

impl Challenge {
    pub fn random() -> Challenge {
        use crate::random::secret;
        Challenge { state: secret(), nonce: secret(), verifier: secret() }
    }

    fn verifier(&self) -> PkceCodeVerifier {
        PkceCodeVerifier::new(self.verifier.clone())
    }

    fn pkce(&self) -> PkceCodeChallenge {
        PkceCodeChallenge::from_code_verifier_sha256(&self.verifier())
    }
}

impl Provider {
    /// Where to send the browser.
    pub async fn address(&self, base_url: &str, challenge: &Challenge) -> Result<Url> {
        let address = match self.kind {
            Kind::Oidc => oidc::address(self, base_url, challenge).await,
            Kind::Github => github::address(self, base_url, challenge),
        };
        address.map_err(|cause| self.failure(&cause))
    }

    /// Asks who the browser that came back with `code` is.
    pub async fn person(&self, base_url: &str, challenge: &Challenge, code: String) -> Result<Person> {
        let person = match self.kind {
            Kind::Oidc => oidc::person(self, base_url, challenge, code).await,
            Kind::Github => github::person(self, base_url, challenge, code).await,
        };
        person.map_err(|cause| self.failure(&cause))
    }

    fn callback(&self, base_url: &str) -> anyhow::Result<RedirectUrl> {
        Ok(RedirectUrl::new(format!("{base_url}/sign-in/{}/callback", self.kind.name()))?)
    }

    fn admits_anyone(&self) -> bool {
        self.join.iter().any(|rule| rule == "*")
    }

    fn failure(&self, cause: &anyhow::Error) -> Error {
        tracing::warn!("sign-in through {} failed: {cause:#}", self.label);
        let message = format!("{} did not confirm who you are; the service's log has the cause", self.label);
        Error::new(ErrorKind::ProviderFailed, message)
    }
}

/// The operator chose these addresses, so unlike a webhook's they may be private.
async fn call(request: HttpRequest) -> std::result::Result<HttpResponse, HttpClientError<reqwest::Error>> {
    let request = reqwest::Request::try_from(request).map_err(Box::new)?;
    let client = crate::server::outside::guard::client_for(request.url()).build().map_err(Box::new)?;
    let response = client.execute(request).await.map_err(Box::new)?;
    let mut reply = HttpResponse::default();
    (*reply.status_mut(), *reply.headers_mut()) = (response.status(), response.headers().clone());
    *reply.body_mut() = response.bytes().await.map_err(Box::new)?.into();
    Ok(reply)
}
