//! OpenID Connect. The provider's keys are fetched for each sign-in, so it may change them at any time.

use super::{Challenge, Person, Provider, call};
use crate::server::outside::id_tokens;
use anyhow::{Context, ensure};
use openidconnect::core::{CoreAuthenticationFlow, CoreClient, CoreProviderMetadata, CoreUserInfoClaims};
use openidconnect::{AuthorizationCode, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, IssuerUrl, Nonce};
use openidconnect::{OAuth2TokenResponse, Scope, TokenResponse};
use reqwest::Url;
use serde_json::Value;

const GOOGLE: &str = "https://accounts.google.com";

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
    let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
    let claims = id_token.claims(&verifier, &Nonce::new(challenge.nonce.clone()))?;
    let is_ours = claims.authorized_party().map_or(claims.audiences().len() == 1, |party| *party == provider.id);
    ensure!(is_ours, "the ID token was issued to another client, or has several audiences and does not say to which");

    let mut about = id_tokens::claims(&id_token.to_string()).context("the ID token has no claims")?;
    about["email_verified"] = claims.email_verified().into();
    // A provider may keep these out of the token.
    if claims.email_verified().is_none()
        && about["xms_edov"].is_null()
        && let Ok(request) = client.user_info(tokens.access_token().clone(), Some(claims.subject().clone()))
    {
        let more: CoreUserInfoClaims = request.request_async(&call).await?;
        about["email_verified"] = more.email_verified().into();
        about["email"] = more.email().map(|email| email.as_str()).into();
        if about["preferred_username"].is_null() {
            about["preferred_username"] = more.preferred_username().map(|name| name.as_str()).into();
        }
    }
    let is_listed = |home: &&str| provider.join.iter().any(|rule| rule.eq_ignore_ascii_case(home));
    let is_unconfirmed = !provider.join.is_empty() && about["email_verified"].is_null() && about["xms_edov"].is_null();
    let doubt = format!(
        "{} does not say whether your address is verified; with Entra, the operator can add the claim xms_edov or admit \
         the tenant's ID",
        provider.label
    );
    Ok(Person {
        subject: claims.subject().to_string(),
        name: about["preferred_username"].as_str().or(about["email"].as_str()).unwrap_or_default().to_owned(),
        meets_rule: provider.admits_anyone() || homes(&provider.issuer, &about).iter().any(is_listed),
        doubt: is_unconfirmed.then_some(doubt),
    })
}

/// The domain and the Entra tenant that the provider vouches for someone's being in.
fn homes<'a>(issuer: &str, claims: &'a Value) -> Vec<&'a str> {
    // Anyone can keep a Google account with an address that they once had. Only `hd` means that the domain manages it.
    if issuer == GOOGLE {
        return Vec::from_iter(claims["hd"].as_str());
    }
    // Entra has no `email_verified`, but can say that the domain's owner is verified.
    let is_owner_verified = claims["xms_edov"] == true || matches!(claims["xms_edov"].as_str(), Some("1" | "true"));
    let email = claims["email"].as_str().filter(|_| claims["email_verified"] == true || is_owner_verified);
    let domain = email.and_then(|email| email.rsplit_once('@')).map(|(_, domain)| domain);
    domain.into_iter().chain(claims["tid"].as_str()).collect()
}

#[cfg(test)]
mod tests {
    use super::{GOOGLE, homes};

    #[test]
    fn a_google_account_is_in_a_domain_only_if_the_domain_manages_it() {
        let mut claims = serde_json::json!({"email": "dev@gpu.example", "email_verified": true});
        assert_eq!(homes("https://other.example", &claims), ["gpu.example"]);
        assert!(homes(GOOGLE, &claims).is_empty());
        claims["hd"] = "gpu.example".into();
        assert_eq!(homes(GOOGLE, &claims), ["gpu.example"]);
    }
}
