//! Runs each example of the API's reference with curl, as a reader would paste it.

use crate::support::mock_forge::{Forge, TOKEN};
use crate::support::mock_provider::{self, id_token};
use crate::support::*;
use serde_json::json;

fn unescaped(html: &str) -> String {
    [("&#34;", "\""), ("&#39;", "'"), ("&#60;", "<"), ("&#38;", "&")]
        .iter()
        .fold(html.to_owned(), |text, (from, to)| text.replace(from, to))
}

#[test]
fn every_route_has_an_example_that_works() {
    let service = Service::with_project(&mock::ALLOW_LOOPBACK);
    let (forge, bot, issuer) =
        (Forge::connect(&service, "github"), crate::bots::receiver(Vec::new()), mock_provider::start());
    service.api("PUT /projects/compiler/trusted-repository", json!({"issuer": issuer.url, "repository_id": "42"}));
    service.api("POST /projects/compiler/webhooks", json!({"url": bot.url}));
    service.api("PUT /projects/compiler/members/reviewer", json!({"role": "viewer"}));
    service.token("compiler", "viewer");
    let (old, new) = (shader("OpFAdd", 0, 1), shader("OpFMul", 0, 1));
    service.upload(&[("a", &old)], &[("a", &new)], &["--branch", "main", "--commit", "c1"]);
    service.cli(&["approve", "1", "--all"]).exits(0);
    service.api("POST /runs/1/comments", json!({"text": "a remark"}));
    eventually("a delivery is made", || {
        service.column("/projects/compiler/deliveries", "state").iter().all(|state| state != "queued")
    });
    issuer.state().person = json!({"sub": "job", "aud": service.url, "repository_id": "42", "repository": "team/compiler",
        "event_name": "push", "ref": "refs/heads/topic", "sha": "abc"});

    let files = folder(&[("a.spvasm", &new), (&hash(&new), &new)]);
    Output::of(&mut shell(files.path(), &format!("tar -cf contents.tar {}", hash(&new)))).exits(0);
    let variables = format!(
        "set -u; PROJECT=compiler RUN=1 CHANGE=1 DECISION=1 COMMENT=1 TOKEN=1 WEBHOOK=1 DELIVERY=1 ACCOUNT=reviewer FILE_PATH=a WORDS=OpFMul \
         HASH={} PATTERN={} FORGE_API_URL={}/api/v3 FORGE_TOKEN={TOKEN} REPOSITORY=team/compiler ISSUER={} REPOSITORY_ID=42 \
         WEBHOOK_URL={}/other ID_TOKEN={}",
        hash(&new),
        service.column("/runs/1/patterns", "id")[0],
        forge.0.url,
        issuer.url,
        bot.url,
        id_token(&issuer.state(), &issuer.url, ""),
    );
    let page = service.page("/reference");
    let mut examples = Vec::from_iter(
        page.split("<pre class=\"command\">").skip(1).map(|rest| unescaped(rest.split("</pre>").next().unwrap())),
    );
    let document = service.get("/openapi.json");
    assert_eq!(
        examples.len(),
        document["paths"].as_object().unwrap().values().map(|route| route.as_object().unwrap().len()).sum::<usize>()
    );
    // The project is deleted last.
    examples.sort_by_key(|example| (example.contains("-X DELETE"), example.contains("$PROJECT\"")));
    for example in examples {
        service
            .shell(files.path(), &format!("{variables}\necho '{}'\n{example}\n", example.lines().next().unwrap()))
            .exits(0);
    }
    assert!(
        page.contains("<code>kind</code> <span class=\"badge\">required")
            && page.contains("<code>only_pending</code></dt>")
    );
}
