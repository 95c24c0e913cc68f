//! OpenID Connect. The provider's keys are fetched for each sign-in, so it may change them at any time.

use super::{Challenge, Person, Provider, call};
use anyhow::Context;
use openidconnect::core::{CoreAuthenticationFlow, CoreClient, CoreProviderMetadata, CoreUserInfoClaims};
use openidconnect::{AuthorizationCode, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, IssuerUrl, Nonce};
use openidconnect::{OAuth2TokenResponse, Scope, TokenResponse};
use reqwest::Url;

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

async fn discover(provider: &Provider, base_url: &str) -> anyhow::Result<Client> {
    let metadata = CoreProviderMetadata::discover_async(IssuerUrl::new(provider.issuer.clone())?, &call).await?;
    let client = CoreClient::from_provider_metadata(metadata, provider.id.clone(), Some(provider.secret.clone()));
    Ok(client.set_redirect_uri(provider.callback(base_url)?))
}

pub async fn address(provider: &Provider, base_url: &str, challenge: &Challenge) -> anyhow::Result<Url> {
    let client = discover(provider, base_url).await?;
    let (state, nonce) = (CsrfToken::new(challenge.state.clone()), Nonce::new(challenge.nonce.clone()));
    let request = client.authorize_url(CoreAuthenticationFlow::AuthorizationCode, || state, || nonce);
    let scopes = ["email", "profile"].map(|scope| Scope::new(scope.to_owned()));
    Ok(request.add_scopes(scopes).set_pkce_challenge(challenge.pkce()).url().0)
}

pub async fn person(
    provider: &Provider,
    base_url: &str,
    challenge: &Challenge,
    code: String,
) -> anyhow::Result<Person> {
    let client = discover(provider, base_url).await?;
    let exchange = client.exchange_code(AuthorizationCode::new(code))?.set_pkce_verifier(challenge.verifier());
    let tokens = exchange.request_async(&call).await?;
    let id_token = tokens.id_token().context("it sent no ID token")?;
    let claims = id_token.claims(&client.id_token_verifier(), &Nonce::new(challenge.nonce.clone()))?;

    let mut about = (claims.preferred_username().cloned(), claims.email().cloned(), claims.email_verified());
    // A provider may keep these out of the token.
    if about.2.is_none()
        && let Ok(request) = client.user_info(tokens.access_token().clone(), Some(claims.subject().clone()))
    {
        let more: CoreUserInfoClaims = request.request_async(&call).await?;
        about = (about.0.or(more.preferred_username().cloned()), more.email().cloned(), more.email_verified());
    }
    let (name, email, is_verified) = (about.0.as_deref(), about.1.as_deref(), about.2 == Some(true));
    let domain = email.filter(|_| is_verified).and_then(|email| email.rsplit_once('@')).map(|(_, domain)| domain);
    let is_listed = domain.is_some_and(|domain| provider.join.iter().any(|rule| rule.eq_ignore_ascii_case(domain)));
    Ok(Person {
        subject: claims.subject().to_string(),
        name: name.or(email).cloned().unwrap_or_default(),
        meets_rule: is_listed || provider.admits_anyone(),
    })
}
