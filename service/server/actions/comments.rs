//! Comments, which decide nothing.

use crate::server::actions::App;
use crate::server::model::Access;
use crate::server::model::{CommentFilter, Error, Result, Window, names};
use crate::server::store;
use crate::wire::{Comment, NewComment, Page, Run};

/// Checks a comment, and sees that what it is on has a row to refer to.
async fn prepare(app: &App, run: &Run, comment: &NewComment) -> Result<()> {
    let invalid = |message: &str| Err(Error::invalid("invalid_request", message));
    let is_line = |line: &str| line.strip_prefix(['o', 'n']).is_some_and(|number| number.parse::<u32>().is_ok());
    names::check_comment(&comment.text)?;
    match (comment.change_id, &comment.pattern, &comment.line) {
        _ if comment.text.trim().is_empty() => return invalid("the comment is empty"),
        (Some(_), Some(_), _) => return invalid("a comment is on a change or on a pattern, not on both"),
        (None, _, Some(_)) => return invalid("a comment on a line needs the line's change"),
        (_, _, Some(line)) if !is_line(line) => {
            return invalid("a line is named like o12 in the old file and n12 in the new");
        }
        (Some(change_id), ..) => {
            let change = store::changes::get(&app.db, run.id, change_id).await?;
            store::changes::unpack(&mut *app.db.acquire().await?, run.id, &[change.path]).await?;
        }
        (_, Some(pattern), _) => {
            drop(store::patterns::get(&app.db, run.id, crate::server::model::counts::Level::Pattern, pattern).await?)
        }
        _ => {}
    }
    Ok(())
}

pub async fn add(app: &App, access: &Access, run: &Run, comment: &NewComment) -> Result<Comment> {
    prepare(app, run, comment).await?;
    get(app, run, store::comments::create(&app.db, run.id, comment, &access.caller.name(), None).await?).await
}

/// For a form, which may be sent twice.
pub async fn add_once(
    app: &App,
    access: &Access,
    run: &Run,
    comment: &NewComment,
    page_key: Option<&str>,
) -> Result<Comment> {
    prepare(app, run, comment).await?;
    let (mut db, author) = (app.db.begin().await?, access.caller.name());
    store::projects::lock(&mut db, run.project_id).await?;
    let id = match store::comments::twin(&mut *db, run.id, comment, &author, page_key).await? {
        Some(id) => id,
        None => store::comments::create(&mut *db, run.id, comment, &author, page_key).await?,
    };
    db.commit().await?;
    get(app, run, id).await
}

/// One of the run's comments, or of those that it has from its pull request's earlier runs.
async fn get(app: &App, run: &Run, id: i64) -> Result<Comment> {
    let filter = CommentFilter { earlier: true, ..CommentFilter::default() };
    let found = store::comments::list(&app.db, run.id, &filter, id.saturating_sub(1), Some(1)).await?.pop();
    found.filter(|comment| comment.id == id).ok_or_else(|| Error::not_found("comment"))
}

pub async fn resolve(app: &App, access: &Access, run: &Run, id: i64, is_resolved: bool) -> Result<Comment> {
    let (comment, resolved_by) = (get(app, run, id).await?, is_resolved.then(|| access.caller.name()));
    store::comments::set_resolved(&app.db, id, resolved_by.as_deref()).await?;
    Ok(Comment { resolved_by, ..comment })
}

/// Oldest first.
pub async fn list(app: &App, run: &Run, filter: &CommentFilter, window: Window) -> Result<Page<Comment>> {
    let comments =
        store::comments::list(&app.db, run.id, filter, window.after().unwrap_or(0), Some(window.fetch_limit())).await?;
    Ok(window.page_by_id(comments, |comment| comment.id))
}
