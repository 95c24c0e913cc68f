//! The files of a run that differ.

use super::{Db, Window};
use crate::server::Result;
use crate::wire::{Change, Findings, Page, Project, State, Summary};
use futures_util::TryStreamExt;
use sqlx::postgres::{PgArguments, Postgres};
use sqlx::query::QueryAs;
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_as, query_scalar};

macro_rules! select_changes {
    ($($rest:expr),*) => {
        concat!(
            "select c.*, coalesce(c.digest, '{}') as findings, d.author as decided_by, d.run_id as decided_in_run,
                array(select distinct pattern from edits where change_id = c.id order by 1) as patterns
            from changes c left join decisions d on d.id = c.decision_id ",
            $($rest),*
        )
    };
}

/// Uses the first nine parameters, which [`Filter::bind`] gives.
macro_rules! filtered {
    () => {
        "where c.run_id = $1 and ($2::text is null or strpos(lower(c.path), lower($2)) > 0)
            and ($3::text is null or starts_with(c.path, $3 || '/')) and ($4::text is null or c.verdict = $4)
            and ($5::text is null or c.state = $5) and ($6::text is null or c.digest -> 'opcodes' ?| array[$6, 'Op' || $6])
            and ($7::text is null or c.id in (select change_id from edits where run_id = $1 and pattern = $7))
            and (not $8 or c.new_since_review) and (not $9 or c.digest -> 'interface' <> '[]') "
    };
}

#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, serde::Serialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// Any part of the path.
    pub path: Option<String>,
    /// A folder that the path is in.
    pub folder: Option<String>,
    pub verdict: Option<String>,
    #[param(inline)]
    pub state: Option<State>,
    /// An opcode in a changed line, such as `OpStore`.
    pub opcode: Option<String>,
    pub pattern: Option<String>,
    /// Only what is new since the last review.
    pub new: Option<bool>,
    /// Only files with an interface change.
    pub interface: Option<bool>,
}

type Query<'a, T> = QueryAs<'a, Postgres, T, PgArguments>;

impl Filter {
    fn bind<'a, T>(&'a self, run_id: i64, query: Query<'a, T>) -> Query<'a, T> {
        let query = query
            .bind(run_id)
            .bind(&self.path)
            .bind(&self.folder)
            .bind(&self.verdict)
            .bind(self.state)
            .bind(&self.opcode);
        query.bind(&self.pattern).bind(self.new == Some(true)).bind(self.interface == Some(true))
    }
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Sides {
    #[sqlx(default)]
    pub id: i64,
    pub path: String,
    pub old_path: Option<String>,
    pub old_hash: Option<String>,
    pub new_hash: Option<String>,
}

/// Inserts changes so that their IDs are in the order of their paths. Returns each ID with the size of both files.
pub async fn create(db: &mut PgConnection, run_id: i64, changes: &[Sides]) -> Result<Vec<(i64, i64)>> {
    let sql = r#"insert into changes (run_id, path, old_path, old_hash, new_hash)
        select $1, * from unnest($2::text[], $3::text[], $4::text[], $5::text[]) as sides (path, old_path, old_hash, new_hash)
        order by path collate "C"
        returning id, coalesce((select size from contents where hash = old_hash), 0) + coalesce((select size from contents where hash = new_hash), 0)"#;
    let column = |field: fn(&Sides) -> Option<&str>| Vec::from_iter(changes.iter().map(field));
    let query = query_as(sql).bind(run_id).bind(column(|c| Some(&c.path))).bind(column(|c| c.old_path.as_deref()));
    Ok(query.bind(column(|c| c.old_hash.as_deref())).bind(column(|c| c.new_hash.as_deref())).fetch_all(db).await?)
}

/// Those of the changes that no stored diff fits.
pub async fn without_diff(db: impl Db<'_>, ids: &[i64], engine_version: &str) -> Result<Vec<Sides>> {
    let sql = "select c.* from changes c left join lateral (
            select id from diffs where coalesce(new_hash, '') = coalesce(c.new_hash, '')
                and coalesce(old_hash, '') = coalesce(c.old_hash, '') and engine_version = $2 limit 1) d on true
        where c.id = any($1) and d.id is null";
    Ok(query_as(sql).bind(ids).bind(engine_version).fetch_all(db).await?)
}

/// Gives changes their stored diffs, with the verdicts and edits from those.
pub async fn adopt_diffs(db: &mut PgConnection, ids: &[i64], engine_version: &str, project: &Project) -> Result<()> {
    let sql = "with found as (
            select c.id, c.run_id, d.id as diff_id, d.digest,
                c.old_path is not null or case d.digest ->> 'verdict'
                    when 'identical' then false when 'equivalent' then $3 when 'debug-only' then $4 else true end as needs_review
            from changes c, lateral (
                select id, digest from diffs where coalesce(new_hash, '') = coalesce(c.new_hash, '')
                    and coalesce(old_hash, '') = coalesce(c.old_hash, '') and engine_version = $2 limit 1) d
            where c.id = any($1) and c.diff_id is null),
        filled as (
            update changes c set diff_id = f.diff_id, verdict = f.digest ->> 'verdict', digest = f.digest -> 'findings',
                meaning = f.digest ->> 'meaning', needs_review = f.needs_review,
                state = case when f.needs_review then 'pending' else 'no-review' end
            from found f where c.id = f.id and c.id = any($1))
        insert into edits (change_id, run_id, pattern, variant, count, title, detail, state)
        select f.id, f.run_id, e.*, case when f.needs_review then 'pending' else 'no-review' end
        from found f, jsonb_to_recordset(f.digest -> 'edits') as e (pattern text, variant text, count bigint, title text, detail text)
        on conflict do nothing";
    query(sql)
        .bind(ids)
        .bind(engine_version)
        .bind(project.review_equivalent)
        .bind(project.review_debug_only)
        .execute(db)
        .await?;
    Ok(())
}

/// Gives each renamed file an edit for its rename, so that no approval of its other edits covers that unseen.
pub async fn add_rename_edits(db: &mut PgConnection, run_id: i64) -> Result<()> {
    let sql = "insert into edits (change_id, run_id, pattern, variant, count, title, detail)
        select id, run_id, 'renamed-file', left(encode(sha256(convert_to(detail, 'UTF8')), 'hex'), 12), 1, 'Rename the file', detail
        from (select id, run_id, case when substring(path from '[^/]*$') = substring(old_path from '[^/]*$')
                then regexp_replace(old_path, '[^/]*$', '*') || ' → ' || regexp_replace(path, '[^/]*$', '*')
                else old_path || ' → ' || path end as detail
            from changes where run_id = $1 and old_path is not null) renames";
    query(sql).bind(run_id).execute(db).await?;
    Ok(())
}

pub async fn fail(db: impl Db<'_>, id: i64, error: &str) -> Result<()> {
    query("update changes set error = $2 where id = $1 and diff_id is null").bind(id).bind(error).execute(db).await?;
    Ok(())
}

/// Changes that need review but have no meaning yet, as equivalent ones have not.
pub async fn without_meaning(db: impl Db<'_>, run_id: i64) -> Result<Vec<Sides>> {
    let sql = "select * from changes where run_id = $1 and needs_review and meaning is null and error is null";
    Ok(query_as(sql).bind(run_id).fetch_all(db).await?)
}

pub async fn set_meanings(db: impl Db<'_>, ids: &[i64], meanings: &[String]) -> Result<()> {
    let sql = "update changes c set meaning = m.meaning from unnest($1::bigint[], $2::text[]) m (id, meaning) where c.id = m.id";
    query(sql).bind(ids).bind(meanings).execute(db).await?;
    Ok(())
}

/// Adds each change's findings to a summary, and returns the paths of those that have failed.
pub async fn sum_up(db: impl Db<'_>, run_id: i64, summary: &mut Summary) -> Result<Vec<String>> {
    let sql = "select path, verdict, coalesce(digest, '{}') from changes where run_id = $1 order by id";
    let (mut rows, mut failed) =
        (query_as::<_, (String, Option<String>, Json<Findings>)>(sql).bind(run_id).fetch(db), Vec::new());
    while let Some((path, verdict, findings)) = rows.try_next().await? {
        match verdict {
            Some(verdict) => summary.add(&verdict, &findings),
            None => failed.push(path),
        }
    }
    Ok(failed)
}

/// Tells the planner of rows that have just arrived, and so renews the plans that connections have kept.
pub async fn analyze(db: impl Db<'_>) -> Result<()> {
    query("analyze (skip_locked) changes (run_id), edits (run_id, pattern)").execute(db).await?;
    Ok(())
}

pub async fn get(db: impl Db<'_>, run_id: i64, id: i64) -> Result<Change> {
    let change =
        query_as(select_changes!("where c.run_id = $1 and c.id = $2")).bind(run_id).bind(id).fetch_optional(db).await?;
    change.ok_or_else(|| crate::server::Error::not_found("change"))
}

pub async fn list(db: impl Db<'_>, run_id: i64, filter: &Filter, window: Window) -> Result<Page<Change>> {
    let sql = select_changes!(
        "where c.id = any(array(select id from changes c ",
        filtered!(),
        "and c.id > $10 order by c.id limit $11)) order by c.id"
    );
    let changes = filter
        .bind(run_id, query_as(sql))
        .bind(window.after().unwrap_or(0))
        .bind(window.fetch_limit())
        .fetch_all(db)
        .await?;
    Ok(window.page_by_id(changes, |change: &Change| change.id))
}

pub async fn by_ids(db: impl Db<'_>, ids: &[i64]) -> Result<Vec<Change>> {
    Ok(query_as(select_changes!("where c.id = any($1) order by c.id")).bind(ids).fetch_all(db).await?)
}

/// Where a change stands among those that a filter accepts.
#[derive(sqlx::FromRow)]
pub struct Neighbours {
    pub previous: Option<i64>,
    pub next: Option<i64>,
    /// The next pending one, starting again from the top if need be.
    pub next_pending: Option<i64>,
    pub before: i64,
    pub total: i64,
}

pub async fn neighbours(db: impl Db<'_>, run_id: i64, filter: &Filter, id: i64) -> Result<Neighbours> {
    let sql = concat!(
        "select max(id) filter (where id < $10) as previous, min(id) filter (where id > $10) as next,
            coalesce(min(id) filter (where id > $10 and state = 'pending'), min(id) filter (where id < $10 and state = 'pending')) as next_pending,
            count(*) filter (where id < $10) as before, count(*) as total
        from changes c ",
        filtered!()
    );
    Ok(filter.bind(run_id, query_as(sql)).bind(id).fetch_one(db).await?)
}

#[derive(sqlx::FromRow)]
pub struct Folder {
    pub name: String,
    pub files: i64,
    pub pending: i64,
}

/// The folders directly inside `parent`, which is empty or ends in a slash.
pub async fn folders(db: impl Db<'_>, run_id: i64, filter: &Filter, parent: &str) -> Result<Vec<Folder>> {
    let sql = concat!(
        "select split_part(substr(path, length($10) + 1), '/', 1) as name, count(*) as files, count(*) filter (where state = 'pending') as pending
        from changes c ",
        filtered!(),
        "and starts_with(path, $10) and strpos(substr(path, length($10) + 1), '/') > 0 group by 1 order by 1 limit 300"
    );
    Ok(filter.bind(run_id, query_as(sql)).bind(parent).fetch_all(db).await?)
}

/// The commonest interface changes, each with its number of files and the first of them.
pub async fn interface_changes(db: impl Db<'_>, run_id: i64, limit: i64) -> Result<Vec<(String, i64, i64)>> {
    let sql =
        "select sentence, count(*), min(id) from changes, jsonb_array_elements_text(digest -> 'interface') sentence
        where run_id = $1 group by 1 order by 2 desc, sentence collate \"C\" limit $2";
    Ok(query_as(sql).bind(run_id).bind(limit).fetch_all(db).await?)
}

pub async fn count_new(db: impl Db<'_>, run_id: i64) -> Result<i64> {
    Ok(query_scalar("select count(*) from changes where run_id = $1 and new_since_review")
        .bind(run_id)
        .fetch_one(db)
        .await?)
}
