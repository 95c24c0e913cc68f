//! `doctor`: checks all that an upload and its status depend on.

use super::connection::Connection;
use crate::client::Client;
use crate::client::ci::baseline::Checkout;
use crate::client::ci::config::Suite;
use crate::client::ci::repository::{DEEPEN, Repository};
use crate::client::ci::{detect, git_base};
use crate::common::report::Count;
use crate::tool::inputs::folders;
use crate::wire::{Baseline, Checkup, Limits, NewRun, Project};
use anyhow::{Context, bail, ensure};

/// Check the address, token, role, history, baseline and forge, and say how to fix each
///
/// Exits 0 if all is well, and 1 if something is not. It uploads nothing.
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// [default: default]
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(serde::Serialize)]
struct Finding {
    check: &'static str,
    ok: bool,
    /// What was found, or what is wrong and how to fix it.
    message: String,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    /// Notes a check, and returns what later ones need of it.
    fn check<T>(&mut self, check: &'static str, outcome: anyhow::Result<(T, String)>) -> Option<T> {
        let (value, message) = match outcome {
            Ok((value, message)) => (Some(value), message),
            Err(problem) => (None, format!("{problem:#}")),
        };
        self.0.push(Finding { check, ok: value.is_some(), message });
        value
    }
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let config = arguments.connection.config()?;
    let (name, (suite, settings)) =
        (config.project(arguments.project.as_deref())?, config.suite(arguments.suite.as_deref())?);
    let mut findings = Findings::default();
    let repository = settings.baseline.is_none().then(|| findings.check("history", history())).flatten();
    let client = findings.check("address", address(&arguments.connection));
    let project = client.as_ref().and_then(|client| findings.check("token", token(client, &name)));
    if let Some((client, project)) = client.as_ref().zip(project.as_ref()) {
        if let Some(checkup) = findings.check("role", role(client, project)) {
            findings.check("forge", forge(client, project, &checkup));
        }
        match (&settings.git_base, &repository) {
            (Some(reference), Some(_)) => {
                findings.check("baseline", in_git(client, project, &suite, reference, &settings))
            }
            (Some(_), None) => None,
            (None, _) => findings.check("baseline", elsewhere(client, project, &suite, &settings)),
        };
    }
    let line =
        |found: &Finding| format!("{:<8}{:<9}{}", if found.ok { "ok" } else { "PROBLEM" }, found.check, found.message);
    arguments.connection.print(&findings.0, findings.0.iter().map(line))?;
    Ok(u8::from(findings.0.iter().any(|found| !found.ok)))
}

fn history() -> anyhow::Result<(Repository, String)> {
    let repository =
        Repository::open().context("run this in the compiler's git repository, whose history finds the baseline")?;
    ensure!(!repository.is_shallow, "this clone is shallow; {DEEPEN}");
    Ok((repository, "the clone has all of it".to_owned()))
}

fn address(connection: &Connection) -> anyhow::Result<(Client, String)> {
    let advice = "set url in spirv-review.toml, or SPIRV_REVIEW_URL, to where the service runs";
    let client = connection.client().context(advice)?.without_retries();
    client.get::<Limits>(&["limits"], &()).context(advice)?;
    let found = format!("the service answers at {}", client.address());
    Ok((client, found))
}

fn token(client: &Client, name: &str) -> anyhow::Result<(Project, String)> {
    let project = client.get(&["projects", name], &()).with_context(|| {
        format!("check the project's name, and make a token with `spirv-review token create {name} --role uploader`")
    })?;
    Ok((project, format!("the project {name} can be read")))
}

fn role(client: &Client, project: &Project) -> anyhow::Result<(Checkup, String)> {
    let advice = || format!("make a token with `spirv-review token create {} --role uploader`", project.name);
    let checkup: Checkup = client.get(&["projects", &project.name, "checkup"], &()).with_context(advice)?;
    let found = format!("{} is {}, and may upload", checkup.caller, checkup.role);
    Ok((checkup, found))
}

fn forge(client: &Client, project: &Project, checkup: &Checkup) -> anyhow::Result<((), String)> {
    let page = format!("{}/projects/{}/integrations", client.address(), project.name);
    let Some(forge) = &checkup.forge else {
        return Ok((
            (),
            format!("none is connected, so the exit status of `upload --wait` is the gate; {page} connects one"),
        ));
    };
    if let Some(problem) = &forge.problem {
        bail!("correct the connection to {} at {page}: {problem}", forge.repository);
    }
    ensure!(forge.undelivered == 0, "the forge has not taken {}; resend at {page}", forge.undelivered.of("update"));
    Ok(((), format!("{} answers, and nothing is undelivered", forge.repository)))
}

fn in_git(
    client: &Client,
    project: &Project,
    suite: &str,
    reference: &str,
    settings: &Suite,
) -> anyhow::Result<((), String)> {
    let mut origin = detect::origin()?;
    let checkout = Checkout::open(&mut origin, settings, project)?.context("the repository has no commit")?;
    let branch = &project.baseline_branch;
    ensure!(
        git_base::branch_name(&checkout.repository, reference)
            .is_none_or(|name| name == *branch || project.is_release_branch(&name)),
        "git-base is {reference}, and the project's baseline branch is {branch}, so no approval would outlive its merge; \
         change one of them"
    );
    let folder =
        settings.expectations.as_ref().or(settings.outputs.as_ref()).context("set outputs in spirv-review.toml")?;
    let base = checkout.base(
        client,
        project,
        &origin,
        reference,
        &NewRun { suite: Some(suite.to_owned()), ..NewRun::default() },
    )?;
    let with_any_suffix = Suite { output_suffix: None, expected_suffix: None, ..settings.clone() };
    let files = checkout.expectations(&base, folder, &with_any_suffix)?.base;
    let suffix = settings.suffixes().1;
    let chosen: Vec<_> = files.iter().filter(|(path, _)| path.ends_with(suffix)).collect();
    ensure!(
        !chosen.is_empty() || files.is_empty(),
        "no file in {} ends in {suffix}; correct expected-suffix",
        folder.display()
    );
    // One in Git LFS may be out of reach.
    chosen.first().map(|(_, input)| input.read()).transpose()?;
    Ok(((), format!("{} at {:.10}, {}", (chosen.len() as u64).of("file"), base.commit, base.why)))
}

fn elsewhere(client: &Client, project: &Project, suite: &str, settings: &Suite) -> anyhow::Result<((), String)> {
    if let Some(folder) = &settings.baseline {
        let files = folders::list(folder).context("correct baseline in spirv-review.toml")?;
        return Ok(((), format!("{} in {}", (files.len() as u64).of("file"), folder.display())));
    }
    let advice = || format!("upload once on {}, and approve that run", project.baseline_branch);
    let baseline: Baseline =
        client.get(&["projects", &project.name, "baseline"], &[("suite", suite)]).with_context(advice)?;
    ensure!(!baseline.files.is_empty(), "the baseline is empty; approve {}/runs/{}", client.address(), baseline.run_id);
    Ok(((), format!("{} in the service, from run {}", (baseline.files.len() as u64).of("file"), baseline.run_id)))
}
