//! Projects and their members.

use super::Db;
use crate::server::model::{Result, Window};
use crate::wire::{Member, Page, Project, ProjectId, ProjectSettings, Role, UserId};
use sqlx::{PgConnection, query, query_as, query_scalar};

/// `None` if the name is taken.
pub async fn create(db: impl Db<'_>, name: &str, public: bool) -> Result<Option<Project>> {
    let insert = query_as!(
        Project,
        "insert into projects (name, public) values ($1, $2) on conflict do nothing returning *",
        name,
        public
    );
    Ok(insert.fetch_optional(db).await?)
}

pub async fn by_name(db: impl Db<'_>, name: &str) -> Result<Option<Project>> {
    Ok(query_as!(Project, "select * from projects where lower(name) = lower($1)", name).fetch_optional(db).await?)
}

/// The public projects, and those of the user or the one of the token. With `everything`, all.
pub async fn visible(
    db: impl Db<'_>,
    everything: bool,
    user_id: Option<UserId>,
    project_id: Option<ProjectId>,
    window: Window,
) -> Result<Page<Project>> {
    let projects = query_as!(
        Project,
        "select * from projects p
        where $1 or public or id = $3 or exists (select from members where project_id = p.id and user_id = $2)
        order by lower(name) offset $4 limit $5",
        everything,
        user_id as _,
        project_id as _,
        window.after(),
        window.fetch_limit(),
    );
    Ok(window.page_by_count(projects.fetch_all(db).await?))
}

pub async fn update(db: impl Db<'_>, id: ProjectId, settings: &ProjectSettings) -> Result<Project> {
    let update = query_as!(
        Project,
        "update projects set public = coalesce($2, public), baseline_branch = coalesce($3, baseline_branch),
            review_debug_only = coalesce($4, review_debug_only), review_equivalent = coalesce($5, review_equivalent),
            allow_self_approval = coalesce($6, allow_self_approval), release_branches = coalesce($7, release_branches),
            allow_bulk_invalid = coalesce($8, allow_bulk_invalid), pass_proved = coalesce($9, pass_proved),
            proved_growth_percent = coalesce($10, proved_growth_percent)
        where id = $1 returning *",
        id.0,
        settings.public,
        settings.baseline_branch,
        settings.review_debug_only,
        settings.review_equivalent,
        settings.allow_self_approval,
        settings.release_branches.as_deref(),
        settings.allow_bulk_invalid,
        settings.pass_proved,
        settings.proved_growth_percent.map(i32::from),
    );
    Ok(update.fetch_one(db).await?)
}

/// The projects in which a user may decide. With `everything`, all.
pub async fn reviewed_by(db: impl Db<'_>, user_id: UserId, everything: bool) -> Result<Vec<ProjectId>> {
    let ids = query_scalar!(
        "select id from projects p
        where $2 or exists (select from members where project_id = p.id and user_id = $1 and role in ('reviewer', 'admin'))",
        user_id.0,
        everything,
    );
    Ok(ids.fetch_all(db).await?)
}

pub async fn ids(db: impl Db<'_>) -> Result<Vec<ProjectId>> {
    Ok(query_scalar!("select id from projects order by id").fetch_all(db).await?)
}

pub async fn delete(db: impl Db<'_>, id: ProjectId) -> Result<()> {
    query!("delete from projects where id = $1", id.0).execute(db).await?;
    Ok(())
}

/// Holds back other transactions that decide in this project or conclude one of its runs, so that each sees all
/// that the others did.
pub async fn lock(db: &mut PgConnection, id: ProjectId) -> Result<()> {
    query!("select from projects where id = $1 for no key update", id.0).execute(db).await?;
    Ok(())
}

pub async fn role_of(db: impl Db<'_>, project_id: ProjectId, user_id: UserId) -> Result<Option<Role>> {
    let role =
        query_scalar!("select role from members where project_id = $1 and user_id = $2", project_id.0, user_id.0);
    Ok(role.fetch_optional(db).await?)
}

pub async fn members(db: impl Db<'_>, project_id: ProjectId, window: Window) -> Result<Page<Member>> {
    let members = query_as!(
        Member,
        r#"select u.name, m.role, u.invited, u.disabled, exists (
            select from sound_links join sign_in_links l using (secret_hash) where l.user_id = u.id and expires_at > now()) as "has_link!"
        from members m join users u on u.id = m.user_id
        where m.project_id = $1 order by lower(u.name) offset $2 limit $3"#,
        project_id.0,
        window.after(),
        window.fetch_limit(),
    );
    Ok(window.page_by_count(members.fetch_all(db).await?))
}

pub async fn set_member(db: impl Db<'_>, project_id: ProjectId, user_id: UserId, role: Role) -> Result<()> {
    let upsert = query!(
        "insert into members values ($1, $2, $3) on conflict (project_id, user_id) do update set role = $3",
        project_id.0,
        user_id.0,
        role as _,
    );
    upsert.execute(db).await?;
    Ok(())
}

/// Returns whether there was such a member.
pub async fn remove_member(db: impl Db<'_>, project_id: ProjectId, name: &str) -> Result<bool> {
    let delete = query!(
        "delete from members using users u where project_id = $1 and u.id = user_id and lower(u.name) = lower($2)",
        project_id.0,
        name
    );
    Ok(delete.execute(db).await?.rows_affected() > 0)
}
