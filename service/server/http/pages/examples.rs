//! A curl command for each route of the API. What only the reader knows is a shell variable.

use serde_json::Value;

/// A body for each message that a route takes. The tests run every example.
const BODIES: [(&str, &str); 15] = [
    ("AccountSettings", r#"{"disabled": false}"#),
    ("AncestorQuery", r#"{"branch": "main", "ancestors": ["c2", "c1"]}"#),
    ("IdToken", r#"{"id_token": "$ID_TOKEN"}"#),
    ("Membership", r#"{"role": "reviewer"}"#),
    ("NewAccount", r#"{"name": "maintainer"}"#),
    ("NewComment", r#"{"text": "Is this binding meant to move?", "change_id": $CHANGE}"#),
    ("NewDecision", r#"{"kind": "approve", "pattern": "$PATTERN", "comment": "As intended"}"#),
    (
        "NewForge",
        r#"{"kind": "github", "api_url": "$FORGE_API_URL", "repository": "$REPOSITORY", "token": "$FORGE_TOKEN"}"#,
    ),
    ("NewProject", r#"{"name": "my-compiler"}"#),
    ("NewRun", r#"{"pull_request": 7, "baseline": {}, "outputs": {"a.spvasm": "$HASH"}}"#),
    ("NewToken", r#"{"name": "ci", "role": "uploader"}"#),
    ("NewTrustedRepository", r#"{"issuer": "$ISSUER", "repository_id": "$REPOSITORY_ID"}"#),
    ("NewWebhook", r#"{"url": "$WEBHOOK_URL"}"#),
    ("ProjectSettings", r#"{"baseline_branch": "main"}"#),
    ("Resolution", r#"{"resolved": true}"#),
];

/// `USER` is the shell's own.
fn variable(parameter: &str) -> String {
    match parameter {
        "user" => "$ACCOUNT".to_owned(),
        "path" => "$FILE_PATH".to_owned(),
        name => format!("${}", name.to_uppercase()),
    }
}

pub fn command(method: &str, route: &str, operation: &Value) -> String {
    let part = |part: &str| part.strip_prefix('{').map_or(part.to_owned(), |name| variable(name.trim_end_matches('}')));
    let mut words = vec!["curl -sS --fail-with-body".to_owned()];
    words.extend((method != "GET").then(|| format!("-X {method}")));
    words.push(format!("\"$SPIRV_REVIEW_URL{}\"", Vec::from_iter(route.split('/').map(part)).join("/")));
    words.push("\\\n  -H \"Authorization: Bearer $SPIRV_REVIEW_TOKEN\"".to_owned());
    let query = operation["parameters"].as_array().into_iter().flatten().filter(|parameter| parameter["in"] == "query");
    // A search needs one of its two optional parameters.
    for parameter in query.filter(|parameter| parameter["required"] == true || parameter["name"] == "words") {
        let name = parameter["name"].as_str().unwrap_or_default();
        words.push(format!("--get --data-urlencode \"{name}={}\"", variable(name)));
    }
    let content = &operation["requestBody"]["content"];
    let message = content["application/json"]["schema"]["$ref"].as_str().and_then(|path| path.rsplit('/').next());
    if let Some((_, body)) = BODIES.iter().find(|(name, _)| Some(*name) == message) {
        words.push(format!("-H 'Content-Type: application/json' -d @- <<END\n{body}\nEND"));
    } else if content.get("application/x-tar").is_some() {
        words.push("-H 'Content-Type: application/x-tar' --data-binary @contents.tar".to_owned());
    } else if content.is_object() {
        words.push("--data-binary @a.spvasm".to_owned());
    }
    words.join(" ")
}
