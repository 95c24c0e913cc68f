//! Lets a repository's CI jobs upload with no stored secret, by the ID tokens that their CI system signs.

use super::{App, admin_log, secrets};
use crate::random;
use crate::server::model::ci_jobs::CiJob;
use crate::server::model::{Access, Error, ErrorKind, Result, names};
use crate::server::outside::id_tokens;
use crate::server::store;
use crate::wire::{JobToken, NewTrustedRepository, TrustedRepository};

pub(super) const TOKEN_PREFIX: &str = "spvj_";
/// As long as a job may run on GitHub's own machines.
const TOKEN_HOURS: i32 = 6;

pub async fn trusted(app: &App, access: &Access) -> Result<Option<TrustedRepository>> {
    store::ci_jobs::trusted_by(&app.db, access.project.id).await
}

pub async fn trust(app: &App, access: &Access, new: &NewTrustedRepository) -> Result<TrustedRepository> {
    let tidy = |address: &str| address.trim().trim_end_matches('/').to_owned();
    let audience = new.audience.as_deref().filter(|audience| !audience.trim().is_empty());
    let repository = TrustedRepository {
        issuer: tidy(&new.issuer),
        repository_id: new.repository_id.trim().to_owned(),
        // It is stored, since a later request could claim to have reached the service at any address.
        audience: tidy(audience.unwrap_or(&access.caller.base_url)),
    };
    app.outbound.check(&repository.issuer).map_err(|cause| Error::invalid("invalid_target", cause))?;
    names::check_line("the audience", Some(&repository.audience))?;
    if repository.repository_id.parse::<u64>().is_err() {
        return Err(Error::invalid("invalid_request", "the repository's ID is its number, and not its name"));
    }
    let mut db = app.db.begin().await?;
    store::ci_jobs::trust(&mut *db, access.project.id, &repository).await?;
    let subject = format!("repository {} at {}", repository.repository_id, repository.issuer);
    admin_log::commit_in(db, access, "ci.trust", &subject).await?;
    Ok(repository)
}

/// The tokens that its jobs hold stop working at once.
pub async fn distrust(app: &App, access: &Access) -> Result<()> {
    let mut db = app.db.begin().await?;
    if !store::ci_jobs::distrust(&mut *db, access.project.id).await? {
        return Err(Error::not_found("trusted repository"));
    }
    admin_log::commit_in(db, access, "ci.distrust", "").await
}

/// An ID token lasts minutes, which may be less than an upload takes.
pub async fn exchange(app: &App, id_token: &str) -> Result<JobToken> {
    let jobs = id_tokens::claims(id_token).as_ref().map(CiJob::from_claims).unwrap_or_default();
    let mut trusted = None;
    for job in &jobs {
        if store::ci_jobs::is_trusted_anywhere(&app.db, &job.repository).await? {
            trusted = Some(job);
            break;
        }
    }
    let job = trusted.or(jobs.first());
    let job =
        job.ok_or_else(|| Error::invalid("invalid_request", "this is no ID token of GitHub Actions or GitLab CI"))?;
    let TrustedRepository { issuer, repository_id, audience } = &job.repository;
    // Only an issuer that an admin has named is ever called.
    if trusted.is_none() {
        return Err(Error::unauthenticated(&format!(
            "no project trusts the repository {repository_id:.20} at {issuer:.100} with the audience {audience:.100}; \
             an admin can add it on the project's Integrations page"
        )));
    }
    let keys = id_tokens::keys(&app.outbound, issuer).await.map_err(|failure| {
        Error::new(ErrorKind::ProviderFailed, format!("cannot get the keys of {issuer}: {}", failure.message))
    })?;
    id_tokens::verify(id_token, &job.repository, keys)
        .map_err(|cause| Error::unauthenticated(&format!("the ID token is refused: {cause:#}")))?;
    let token = format!("{TOKEN_PREFIX}{}", random::secret());
    store::ci_jobs::add_token(&app.db, &secrets::hash(&token), job, TOKEN_HOURS).await?;
    Ok(JobToken { token })
}
