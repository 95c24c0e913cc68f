//! GitHub's and GitLab's commit statuses and comments, with the limits that their API documentation states.

use crate::support::mock::{Mock, Reply, Request, reply};
use crate::support::{Service, eventually};
use serde_json::{Value, json};
use std::collections::VecDeque;

pub const TOKEN: &str = "a-forge-token";

pub enum Fault {
    /// Refuses one call.
    Refuse(Reply),
    /// Creates the next comment, and answers with an error all the same.
    LoseNewComment,
}

#[derive(Default)]
pub struct State {
    is_github: bool,
    pub is_down: bool,
    pub calls: usize,
    pub faults: VecDeque<Fault>,
    /// Each commit, name and state in the order of arrival, with GitHub's words for the states.
    pub statuses: Vec<(String, String, String)>,
    /// Each pull request and body. A comment's ID is its index, and a deleted one has no pull request.
    pub comments: Vec<(String, String)>,
    /// What the token may do, as the repository's description has it.
    pub permissions: Value,
    /// GitLab's pipelines, and its one merge request.
    pub pipelines: Vec<Pipeline>,
    pub merge_request: Option<Value>,
    /// The numbers of GitHub's pull requests that are closed.
    pub closed: Vec<String>,
    /// The commits that only the fork has on a branch.
    pub fork_commits: Vec<String>,
}

pub const FORK: u64 = 77;
const OWN_PROJECT: u64 = 5;

#[derive(Debug, Default)]
pub struct Pipeline {
    pub id: u64,
    pub in_fork: bool,
    pub commit: String,
    pub reference: String,
    pub state: Option<String>,
}

/// As GitLab does, this takes the newest pipeline that fits all that was given, and otherwise starts one.
fn pipeline_for<'a>(state: &'a mut State, in_fork: bool, commit: &str, status: &Value) -> Option<&'a mut Pipeline> {
    let fits = |pipeline: &Pipeline| {
        (pipeline.in_fork, &*pipeline.commit) == (in_fork, commit)
            && (status["ref"].is_null() || status["ref"] == pipeline.reference)
            && (status["pipeline_id"].is_null() || status["pipeline_id"] == pipeline.id)
    };
    if let Some(index) = state.pipelines.iter().rposition(fits) {
        return state.pipelines.get_mut(index);
    }
    if in_fork != state.fork_commits.iter().any(|known| known == commit) {
        return None;
    }
    let reference = status["ref"].as_str().unwrap_or("a-branch").to_owned();
    let id = 9000 + state.pipelines.len() as u64;
    state.pipelines.push(Pipeline { id, in_fork, commit: commit.to_owned(), reference, state: None });
    state.pipelines.last_mut()
}

pub struct Forge(pub Mock<State>);

impl Forge {
    pub fn connect(service: &Service, kind: &str) -> Forge {
        let forge = Forge(Mock::start(State { is_github: kind == "github", ..State::default() }, answer));
        assert_eq!(forge.save(service, "team/compiler", TOKEN), Value::Null);
        forge
    }

    /// Saves the connection, and returns what its test found.
    pub fn save(&self, service: &Service, repository: &str, token: &str) -> Value {
        let (kind, version) = if self.0.state().is_github { ("github", "v3") } else { ("gitlab", "v4") };
        let api_url = format!("{}/api/{version}", self.0.url);
        let connection = json!({"kind": kind, "repository": repository, "token": token, "api_url": api_url});
        service.api("PUT /projects/compiler/forge", connection)["last_error"].clone()
    }

    pub fn pipeline_shows(&self, id: u64, state: &str) {
        eventually(&format!("pipeline {id} is {state}"), || {
            self.0
                .state()
                .pipelines
                .iter()
                .any(|pipeline| pipeline.id == id && pipeline.state.as_deref() == Some(state))
        });
    }

    /// Every state that a commit has had under this name.
    pub fn states(&self, commit: &str, name: &str) -> Vec<String> {
        let state = self.0.state();
        state
            .statuses
            .iter()
            .filter(|status| (&*status.0, &*status.1) == (commit, name))
            .map(|status| status.2.clone())
            .collect()
    }

    #[track_caller]
    pub fn shows(&self, commit: &str, state: &str) {
        eventually(&format!("{commit} is {state}"), || {
            self.states(commit, "spirv-review").last().is_some_and(|last| last == state)
        });
    }

    /// Waits until the pull request's one comment has this text, and returns it.
    #[track_caller]
    pub fn comment(&self, number: u32, text: &str) -> String {
        let own = || {
            Vec::from_iter(
                self.0
                    .state()
                    .comments
                    .iter()
                    .filter(|comment| comment.0 == number.to_string() && comment.1.starts_with("<!--"))
                    .map(|comment| comment.1.clone()),
            )
        };
        eventually(&format!("a comment says {text}"), || own().iter().any(|body| body.contains(text)));
        assert_eq!(own().len(), 1);
        own().remove(0)
    }
}

fn answer(state: &mut State, request: Request) -> Reply {
    state.calls += 1;
    let error = |status, message: &str| reply(status, json!({ "message": message }));
    if state.is_down {
        return error(503, "Service Unavailable");
    }
    if let Some(Fault::Refuse(refusal)) = state.faults.pop_front_if(|fault| matches!(fault, Fault::Refuse(_))) {
        return refusal;
    }
    if request.headers.get("authorization") != Some(&format!("Bearer {TOKEN}"))
        || !request.headers.contains_key("user-agent")
    {
        return error(401, "Bad credentials");
    }
    if request.path.starts_with("/api/v3/repos/team/old-name") {
        return Reply(
            301,
            json!({"message": "Moved Permanently"}),
            vec![("location", "/api/v3/repositories/5".into())],
        );
    }
    let in_fork = request.path.starts_with(&format!("/api/v4/projects/{FORK}/"));
    let roots = match state.is_github {
        true => vec!["/api/v3/repos/team/compiler".to_owned()],
        false => ["team%2Fcompiler".to_owned(), OWN_PROJECT.to_string(), FORK.to_string()]
            .map(|name| format!("/api/v4/projects/{name}"))
            .to_vec(),
    };
    let Some(route) = roots.iter().find_map(|root| request.path.strip_prefix(root)) else {
        return error(404, "Not Found");
    };
    let route: Vec<&str> = route.split('/').skip(1).collect();
    let json = request.json();
    let text = |field: &str| json[field].as_str().unwrap_or_default().to_owned();
    if text("body").chars().count() > 65_536 || text("description").chars().count() > 140 {
        return error(422, "Validation Failed");
    }
    match (state.is_github, request.method.as_str(), &route[..]) {
        (_, "GET", []) => {
            reply(200, json!({"id": OWN_PROJECT, "default_branch": "main", "permissions": state.permissions}))
        }
        (false, "GET", ["repository", "branches", "main"]) => {
            reply(200, json!({"protected": true, "can_push": false, "developers_can_merge": false}))
        }
        (true, "GET", ["pulls", number]) => reply(
            200,
            json!({"state": if state.closed.iter().any(|closed| closed == number) { "closed" } else { "open" }}),
        ),
        (false, "GET", ["merge_requests", _]) => {
            state.merge_request.clone().map_or(error(404, "404 Not found"), |found| reply(200, found))
        }
        (_, "POST", ["statuses", commit]) => {
            let (name, word) = match (state.is_github, text("state").as_str()) {
                (true, word @ ("pending" | "success" | "failure" | "error")) => (text("context"), word.to_owned()),
                (false, word @ ("pending" | "success")) => (text("name"), word.to_owned()),
                (false, "failed") => (text("name"), "failure".to_owned()),
                _ => return error(422, "Validation Failed"),
            };
            if !state.is_github {
                let Some(pipeline) = pipeline_for(state, in_fork, commit, &json) else {
                    return error(404, "404 References for commit Not Found");
                };
                pipeline.state = Some(word.clone());
            }
            let last = state.statuses.iter().rfind(|status| status.0 == *commit && status.1 == name);
            if !state.is_github && word == "pending" && last.is_some_and(|last| last.2 == word) {
                return error(
                    400,
                    "Cannot transition status via :enqueue from :pending (Reason(s): Status cannot transition via \"enqueue\")",
                );
            }
            state.statuses.push((commit.to_string(), name, word));
            reply(201, json!({"id": state.statuses.len()}))
        }
        (true, "GET", ["issues", number, "comments"]) | (false, "GET", ["merge_requests", number, "notes"]) => {
            let page: usize = request.query.strip_prefix("per_page=100&page=").unwrap().parse().unwrap();
            let own = state
                .comments
                .iter()
                .enumerate()
                .filter(|(_, comment)| comment.0 == *number)
                .skip(100 * (page - 1))
                .take(100);
            reply(200, Value::from_iter(own.map(|(id, comment)| json!({"id": id, "body": comment.1}))))
        }
        (true, "POST", ["issues", number, "comments"]) | (false, "POST", ["merge_requests", number, "notes"]) => {
            state.comments.push((number.to_string(), text("body")));
            match state.faults.pop_front() {
                Some(_) => error(502, "Bad Gateway"),
                None => reply(201, json!({"id": state.comments.len() - 1})),
            }
        }
        (true, "PATCH", ["issues", "comments", id]) | (false, "PUT", ["merge_requests", _, "notes", id]) => {
            match state.comments.get_mut(id.parse::<usize>().unwrap()).filter(|comment| !comment.0.is_empty()) {
                Some(comment) => {
                    comment.1 = text("body");
                    reply(200, json!({}))
                }
                None => error(404, "Not Found"),
            }
        }
        _ => error(404, "Not Found"),
    }
}
