//! GitHub and its Enterprise Server, as an OAuth app. The user's token serves for this sign-in, and is not kept.

use super::{Challenge, Person, Provider, call};
use oauth2::basic::BasicClient;
use oauth2::{AuthType, AuthUrl, AuthorizationCode, CsrfToken, Scope, TokenResponse, TokenUrl};
use reqwest::{StatusCode, Url};

pub const PUBLIC: &str = "https://github.com";

#[derive(serde::Deserialize)]
struct User {
    id: u64,
    login: String,
}

#[derive(serde::Deserialize)]
struct Membership {
    state: String,
}

fn organizations(provider: &Provider) -> &[String] {
    if provider.admits_anyone() { &[] } else { &provider.join }
}

pub fn address(provider: &Provider, base_url: &str, challenge: &Challenge) -> anyhow::Result<Url> {
    let client = BasicClient::new(provider.id.clone())
        .set_auth_uri(AuthUrl::new(format!("{}/login/oauth/authorize", provider.issuer))?)
        .set_redirect_uri(provider.callback(base_url)?);
    let scope = organizations(provider).first().map(|_| Scope::new("read:org".to_owned()));
    let request = client.authorize_url(|| CsrfToken::new(challenge.state.clone()));
    Ok(request.add_scopes(scope).set_pkce_challenge(challenge.pkce()).url().0)
}

pub async fn person(
    provider: &Provider,
    base_url: &str,
    challenge: &Challenge,
    code: String,
) -> anyhow::Result<Person> {
    let client = BasicClient::new(provider.id.clone())
        .set_client_secret(provider.secret.clone())
        .set_auth_type(AuthType::RequestBody)
        .set_token_uri(TokenUrl::new(format!("{}/login/oauth/access_token", provider.issuer))?)
        .set_redirect_uri(provider.callback(base_url)?);
    let exchange = client.exchange_code(AuthorizationCode::new(code)).set_pkce_verifier(challenge.verifier());
    let token = exchange.request_async(&call).await?.access_token().clone();

    let api = match provider.issuer.as_str() {
        PUBLIC => "https://api.github.com".to_owned(),
        server => format!("{server}/api/v3"),
    };
    let http = crate::server::outside::guard::client_for(&Url::parse(&api)?).build()?;
    let get = |path: &str| {
        http.get(format!("{api}/{path}"))
            .bearer_auth(token.secret())
            .header("accept", "application/vnd.github+json")
            .send()
    };
    let user: User = get("user").await?.error_for_status()?.json().await?;
    let (mut meets_rule, mut doubt) = (provider.admits_anyone(), None);
    for organization in organizations(provider) {
        let reply = get(&format!("user/memberships/orgs/{organization}")).await?;
        match reply.status() {
            StatusCode::NOT_FOUND => {}
            StatusCode::FORBIDDEN => {
                doubt = Some(format!(
                    "GitHub would not say whether you are in {organization}; one of its owners may have to approve this \
                     OAuth app, or you may have to pass its single sign-on first"
                ))
            }
            _ => meets_rule |= reply.error_for_status()?.json::<Membership>().await?.state == "active",
        }
    }
    Ok(Person { subject: user.id.to_string(), name: user.login, meets_rule, doubt })
}
