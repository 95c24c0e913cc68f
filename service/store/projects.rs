//! Projects and their members.

use super::{Db, Window};
use crate::server::Result;
use crate::wire::{Member, Page, Project, ProjectSettings, Role};
use sqlx::{PgConnection, query, query_as, query_scalar};

/// `None` if the name is taken.
pub async fn create(db: impl Db<'_>, name: &str, public: bool) -> Result<Option<Project>> {
    let sql = "insert into projects (name, public) values ($1, $2) on conflict do nothing returning *";
    Ok(query_as(sql).bind(name).bind(public).fetch_optional(db).await?)
}

pub async fn by_name(db: impl Db<'_>, name: &str) -> Result<Option<Project>> {
    Ok(query_as("select * from projects where lower(name) = lower($1)").bind(name).fetch_optional(db).await?)
}

/// The public projects, and those of the user or the one of the token. With `everything`, all.
pub async fn visible(
    db: impl Db<'_>,
    everything: bool,
    user_id: Option<i64>,
    project_id: Option<i64>,
    window: Window,
) -> Result<Page<Project>> {
    let sql = "select * from projects p
        where $1 or public or id = $3 or exists (select from members where project_id = p.id and user_id = $2)
        order by lower(name) offset $4 limit $5";
    let query =
        query_as(sql).bind(everything).bind(user_id).bind(project_id).bind(window.after()).bind(window.fetch_limit());
    Ok(window.page_by_count(query.fetch_all(db).await?))
}

pub async fn update(db: impl Db<'_>, id: i64, settings: &ProjectSettings) -> Result<Project> {
    let sql = "update projects set public = coalesce($2, public), baseline_branch = coalesce($3, baseline_branch),
            review_debug_only = coalesce($4, review_debug_only), review_equivalent = coalesce($5, review_equivalent),
            allow_self_approval = coalesce($6, allow_self_approval)
        where id = $1 returning *";
    let query =
        query_as(sql).bind(id).bind(settings.public).bind(&settings.baseline_branch).bind(settings.review_debug_only);
    Ok(query.bind(settings.review_equivalent).bind(settings.allow_self_approval).fetch_one(db).await?)
}

pub async fn ids(db: impl Db<'_>) -> Result<Vec<i64>> {
    Ok(query_scalar("select id from projects order by id").fetch_all(db).await?)
}

pub async fn delete(db: impl Db<'_>, id: i64) -> Result<()> {
    query("delete from projects where id = $1").bind(id).execute(db).await?;
    Ok(())
}

/// Holds back other transactions that decide in this project or conclude one of its runs, so that each sees all
/// that the others did.
pub async fn lock(db: &mut PgConnection, id: i64) -> Result<()> {
    query("select from projects where id = $1 for no key update").bind(id).execute(db).await?;
    Ok(())
}

pub async fn role_of(db: impl Db<'_>, project_id: i64, user_id: i64) -> Result<Option<Role>> {
    let sql = "select role from members where project_id = $1 and user_id = $2";
    Ok(query_scalar(sql).bind(project_id).bind(user_id).fetch_optional(db).await?)
}

pub async fn members(db: impl Db<'_>, project_id: i64, window: Window) -> Result<Page<Member>> {
    let sql = "select u.name, m.role, u.invited from members m join users u on u.id = m.user_id
        where m.project_id = $1 order by lower(u.name) offset $2 limit $3";
    Ok(window.page_by_count(
        query_as(sql).bind(project_id).bind(window.after()).bind(window.fetch_limit()).fetch_all(db).await?,
    ))
}

pub async fn set_member(db: impl Db<'_>, project_id: i64, user_id: i64, role: Role) -> Result<()> {
    let sql = "insert into members values ($1, $2, $3) on conflict (project_id, user_id) do update set role = $3";
    query(sql).bind(project_id).bind(user_id).bind(role).execute(db).await?;
    Ok(())
}

/// Returns whether there was such a member.
pub async fn remove_member(db: impl Db<'_>, project_id: i64, name: &str) -> Result<bool> {
    let sql =
        "delete from members using users u where project_id = $1 and u.id = user_id and lower(u.name) = lower($2)";
    Ok(query(sql).bind(project_id).bind(name).execute(db).await?.rows_affected() > 0)
}
