//! A forge's statuses and comments: what each was last sent as, and which are due.

use super::Db;
use crate::server::model::Result;
use crate::wire::{ProjectId, RunId, Undelivered};
use sqlx::{query, query_as};

/// A forge that is connected gets the runs of this many days, and older ones only if they have not passed.
const RECENT_DAYS: i32 = 30;

pub struct Post {
    pub project_id: ProjectId,
    pub subject: String,
    /// The run that last made it due.
    pub run_id: RunId,
    pub revision: i64,
    pub attempts: i32,
    pub was_sent: bool,
    /// What the forge is known to show.
    pub body_hash: Option<String>,
    pub marker: String,
    pub comment_id: Option<i64>,
}

impl Post {
    pub fn is_comment(&self) -> bool {
        self.subject.starts_with("comment ")
    }
}

/// Makes the runs' statuses and comments due, and returns whether there are any. A forge that is disconnected is owed
/// only what it has been sent before.
pub async fn mark_due(db: impl Db<'_>, runs: &[RunId]) -> Result<bool> {
    let upsert = query!(
        "insert into forge_posts as p (project_id, subject, run_id, due_since)
        select project_id, subject, max(run_id), now() from forge_subjects s join forges f using (project_id)
        where run_id = any($1) and (f.token is not null
            or exists (select from forge_posts known where (known.project_id, known.subject) = (s.project_id, s.subject)))
        group by project_id, subject
        on conflict (project_id, subject) do update set run_id = greatest(p.run_id, excluded.run_id),
            due_since = coalesce(p.due_since, now()), revision = p.revision + 1, is_refused = false",
        runs as _,
    );
    Ok(upsert.execute(db).await?.rows_affected() > 0)
}

/// Makes due what the forge is not known to show of the runs that are still of interest. A pull request that has passed
/// may be long merged, and gets no new comment.
pub async fn mark_unknown_due(db: impl Db<'_>, project_id: ProjectId) -> Result<()> {
    let upsert = query!(
        "insert into forge_posts as p (project_id, subject, run_id, due_since)
        select s.project_id, subject, max(run_id), now() from forge_subjects s join runs r on r.id = s.run_id,
            lateral (select r.status <> 'passed' as is_open, r.active_at > now() - make_interval(days => $2) as is_recent) age
        where s.project_id = $1 and case when starts_with(subject, 'comment ') then is_open and is_recent else is_open or is_recent end
            and (select successor_id from successors where run_id = r.id) is null
        group by s.project_id, subject
        on conflict (project_id, subject) do update set run_id = excluded.run_id, due_since = now(), revision = p.revision + 1
            where p.body_hash is null and p.due_since is null",
        project_id.0,
        RECENT_DAYS,
    );
    upsert.execute(db).await?;
    Ok(())
}

/// Makes the run's next calls go out even if nothing has changed.
pub async fn doubt(db: impl Db<'_>, project_id: ProjectId, run_id: RunId) -> Result<()> {
    let update = query!(
        "update forge_posts set body_hash = null
        where project_id = $1 and subject in (select subject from forge_subjects where run_id = $2)",
        project_id.0,
        run_id.0,
    );
    update.execute(db).await?;
    Ok(())
}

pub async fn try_refused_again(db: impl Db<'_>, project_id: ProjectId) -> Result<()> {
    let update = query!(
        "update forge_posts set is_refused = false, attempts = 0, revision = revision + 1
        where project_id = $1 and due_since is not null",
        project_id.0,
    );
    update.execute(db).await?;
    Ok(())
}

/// One that keeps failing holds up no other. A status holds a merge, and someone is most likely waiting for the newest.
pub async fn next_due(db: impl Db<'_>, project_id: ProjectId) -> Result<Option<Post>> {
    let post = query_as!(
        Post,
        r#"select project_id, subject, run_id as "run_id!", revision, attempts, was_sent, body_hash, marker, comment_id
        from forge_posts where project_id = $1 and due_since is not null and not is_refused and run_id is not null
        order by attempts, starts_with(subject, 'comment '), run_id desc limit 1"#,
        project_id.0,
    );
    Ok(post.fetch_optional(db).await?)
}

/// Records that what the forge shows is not known, since a call that seems to fail may still have worked.
pub async fn begin(db: impl Db<'_>, post: &Post) -> Result<()> {
    let update = query!(
        "update forge_posts set body_hash = null, was_sent = true where project_id = $1 and subject = $2",
        post.project_id.0,
        post.subject,
    );
    update.execute(db).await?;
    Ok(())
}

/// Records what the forge now shows.
pub async fn confirm(db: impl Db<'_>, post: &Post, body_hash: &str, comment_id: Option<i64>) -> Result<()> {
    let update = query!(
        "update forge_posts set body_hash = $3, comment_id = $4 where project_id = $1 and subject = $2",
        post.project_id.0,
        post.subject,
        body_hash,
        comment_id,
    );
    update.execute(db).await?;
    Ok(())
}

/// It stays due if it has changed since it was read.
pub async fn settle(db: impl Db<'_>, post: &Post) -> Result<()> {
    let update = query!(
        "update forge_posts set error = null, attempts = 0, due_since = case when revision <> $3 then now() end
        where project_id = $1 and subject = $2",
        post.project_id.0,
        post.subject,
        post.revision,
    );
    update.execute(db).await?;
    Ok(())
}

pub async fn fail(db: impl Db<'_>, post: &Post, error: &str, is_refused: bool) -> Result<()> {
    let update = query!(
        "update forge_posts set error = $4, attempts = attempts + 1, is_refused = $5 and revision = $3
        where project_id = $1 and subject = $2",
        post.project_id.0,
        post.subject,
        post.revision,
        error,
        is_refused,
    );
    update.execute(db).await?;
    Ok(())
}

/// What is due and not about to be sent, newest first: all of it, or that of one run.
pub async fn undelivered(db: impl Db<'_>, project_id: ProjectId, run_id: Option<RunId>) -> Result<Vec<Undelivered>> {
    let posts = query_as!(
        Undelivered,
        r#"select run_id as "run_id!", split_part(subject, ' ', 1) as "what!",
            coalesce(error, outage, 'it is still waiting for its turn.') as "error!"
        from forge_posts join forges using (project_id)
        where project_id = $1 and due_since is not null and run_id is not null and token is not null
            and (error is not null or outage is not null or due_since < now() - interval '1 minute')
            and ($2::bigint is null or subject in (select subject from forge_subjects s where s.run_id = $2))
        order by run_id desc, subject desc"#,
        project_id.0,
        run_id as _,
    );
    Ok(posts.fetch_all(db).await?)
}
