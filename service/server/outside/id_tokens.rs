//! The ID tokens of CI jobs. The issuer's keys are fetched each time, so it may change them whenever it likes.

use super::guard::{Failure, Outbound, read_body};
use crate::wire::TrustedRepository;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use openidconnect::core::{CoreIdToken, CoreIdTokenVerifier, CoreJsonWebKeySet, CoreJwsSigningAlgorithm as Algorithm};
use openidconnect::{ClientId, IssuerUrl, Nonce};
use serde::de::DeserializeOwned;
use serde_json::Value;

const ALGORITHMS: [Algorithm; 3] = [Algorithm::RsaSsaPkcs1V15Sha256, Algorithm::EcdsaP256Sha256, Algorithm::EdDsa];

/// What a token says, whether or not that is true.
pub fn claims(token: &str) -> Option<Value> {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()
}

pub async fn keys(outbound: &Outbound, issuer: &str) -> Result<CoreJsonWebKeySet, Failure> {
    /// GitHub's lacks what a sign-in provider's must have.
    #[derive(serde::Deserialize)]
    struct Configuration {
        jwks_uri: String,
    }
    let configuration: Configuration = fetch(outbound, &format!("{issuer}/.well-known/openid-configuration")).await?;
    fetch(outbound, &configuration.jwks_uri).await
}

async fn fetch<T: DeserializeOwned>(outbound: &Outbound, url: &str) -> Result<T, Failure> {
    let mut response = outbound.request(reqwest::Method::GET, url)?.send().await?;
    if !response.status().is_success() {
        return Err(Failure::of(&response));
    }
    serde_json::from_slice(&read_body(&mut response).await?).map_err(|error| error.to_string().into())
}

/// Checks the signature, the issuer, the audience and the expiry.
pub fn verify(token: &str, repository: &TrustedRepository, keys: CoreJsonWebKeySet) -> anyhow::Result<()> {
    let (audience, issuer) = (ClientId::new(repository.audience.clone()), IssuerUrl::new(repository.issuer.clone())?);
    let verifier = CoreIdTokenVerifier::new_public_client(audience, issuer, keys).set_allowed_algs(ALGORITHMS);
    // A job on GitLab may use one token for several services.
    let verifier = verifier.set_other_audience_verifier_fn(|_| true);
    // A job asks for its token by itself, so there is no nonce of ours in it.
    token.parse::<CoreIdToken>()?.claims(&verifier, |_: Option<&Nonce>| Ok(()))?;
    Ok(())
}
