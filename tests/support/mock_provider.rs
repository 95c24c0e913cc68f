//! An OpenID Connect provider and a GitHub Enterprise Server in one, which vouches for the person or job that its state names.

use crate::support::Service;
use crate::support::mock::{Mock, Reply, Request, reply};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use openidconnect::PrivateSigningKey;
use openidconnect::core::{CoreEdDsaPrivateSigningKey, CoreJwsSigningAlgorithm};
use serde_json::{Value, json};
use std::collections::HashMap;

pub const CLIENT: &str = "review";
pub const SECRET: &str = "a-client-secret";
pub const ACCESS_TOKEN: &str = "an-access-token";

#[derive(Default)]
pub struct State {
    /// Claims of the ID token, over the usual ones. GitHub's user is the same value.
    pub person: Value,
    pub user_info: Value,
    /// The state of the person's membership in the organization `gpu`.
    pub membership: Option<&'static str>,
    pub signs_with_another_key: bool,
    /// The request that the browser brought, until its code is used.
    pub asked: Option<HashMap<String, String>>,
}

pub fn start() -> Mock<State> {
    Mock::start(State::default(), answer)
}

pub fn start_with_providers(mut command: std::process::Command, arguments: &[&str]) -> (Service, Mock<State>) {
    let (mut service, provider) = (Service::stopped(), start());
    command.env("SPIRV_REVIEW_OIDC_CLIENT_SECRET", SECRET).env("SPIRV_REVIEW_GITHUB_CLIENT_SECRET", SECRET);
    let oidc = ["--oidc-issuer", &provider.url, "--oidc-client-id", CLIENT, "--oidc-join", "gpu.example,a-tenant"];
    let github = ["--github-url", &provider.url, "--github-client-id", CLIENT, "--github-join", "gpu"];
    service.launch(command, &[&oidc, &github, arguments].concat());
    (service, provider)
}

/// An Ed25519 key in PKCS #8, made of one byte.
fn key(seed: u8) -> CoreEdDsaPrivateSigningKey {
    let der = [hex::decode("302e020100300506032b657004220420").unwrap(), vec![seed; 32]].concat();
    let pem = format!("-----BEGIN {0}-----\n{1}\n-----END {0}-----\n", "PRIVATE KEY", BASE64_STANDARD.encode(der));
    CoreEdDsaPrivateSigningKey::from_ed25519_pem(&pem, None).unwrap()
}

pub fn id_token(state: &State, issuer: &str, nonce: &str) -> String {
    let now = chrono::Utc::now().timestamp();
    let mut claims = json!({"iss": issuer, "aud": CLIENT, "iat": now, "exp": now + 600, "nonce": nonce});
    claims.as_object_mut().unwrap().extend(state.person.as_object().unwrap().clone());
    let signed =
        [json!({"alg": "EdDSA"}), claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let signature = key(state.signs_with_another_key.into()).sign(&CoreJwsSigningAlgorithm::EdDsa, signed.as_bytes());
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature.unwrap()))
}

fn exchange(state: &mut State, request: &Request, issuer: &str) -> Option<Value> {
    let (asked, form) =
        (state.asked.take()?, serde_urlencoded::from_str::<HashMap<String, String>>(&request.body).ok()?);
    let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{CLIENT}:{SECRET}")));
    let is_client = request.headers.get("authorization") == Some(&basic) || form.get("client_secret")? == SECRET;
    let proof = BASE64_URL_SAFE_NO_PAD.encode(<sha2::Sha256 as sha2::Digest>::digest(form.get("code_verifier")?));
    let is_same_flow =
        (&*form["code"], &proof, &form["redirect_uri"]) == ("a-code", &asked["code_challenge"], &asked["redirect_uri"]);
    let id_token = asked.get("nonce").map(|nonce| id_token(state, issuer, nonce));
    (is_client && is_same_flow)
        .then(|| json!({"access_token": ACCESS_TOKEN, "token_type": "bearer", "id_token": id_token}))
}

fn answer(state: &mut State, request: Request) -> Reply {
    let issuer = format!("http://{}", request.headers["host"]);
    let has_token = request.headers.get("authorization") == Some(&format!("Bearer {ACCESS_TOKEN}"));
    match (request.path.as_str(), state.membership) {
        ("/.well-known/openid-configuration", _) => reply(
            200,
            json!({
                "issuer": issuer,
                "authorization_endpoint": format!("{issuer}/authorize"),
                "token_endpoint": format!("{issuer}/token"),
                "userinfo_endpoint": format!("{issuer}/userinfo"),
                "jwks_uri": format!("{issuer}/keys"),
                "response_types_supported": ["code"],
                "subject_types_supported": ["public"],
                "id_token_signing_alg_values_supported": ["EdDSA"],
            }),
        ),
        ("/keys", _) => reply(200, json!({"keys": [key(0).as_verification_key()]})),
        ("/authorize" | "/login/oauth/authorize", _) => {
            let asked = state.asked.insert(serde_urlencoded::from_str(&request.query).unwrap());
            let back = format!("{}?code=a-code&state={}", asked["redirect_uri"], asked["state"]);
            Reply(302, Value::Null, vec![("location", back)])
        }
        ("/token" | "/login/oauth/access_token", _) => match exchange(state, &request, &issuer) {
            Some(tokens) => reply(200, tokens),
            None => reply(400, json!({"error": "invalid_grant"})),
        },
        _ if !has_token => reply(401, Value::Null),
        ("/actions/id-token", _) => {
            let asked: HashMap<String, String> = serde_urlencoded::from_str(&request.query).unwrap();
            state.person["aud"] = json!(asked["audience"]);
            reply(200, json!({"value": id_token(state, &issuer, "")}))
        }
        ("/api/v3/user/memberships/orgs/gpu", Some("restricted")) => {
            reply(403, json!({"message": "OAuth App access restrictions"}))
        }
        ("/userinfo", _) => reply(200, state.user_info.clone()),
        ("/api/v3/user", _) => reply(200, state.person.clone()),
        ("/api/v3/user/memberships/orgs/gpu", Some(membership)) => reply(200, json!({"state": membership})),
        _ => reply(404, json!({"message": "Not Found"})),
    }
}
