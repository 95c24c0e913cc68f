//! Comments, which decide nothing.

use crate::server::actions::App;
use crate::server::model::Access;
use crate::server::model::{CommentFilter, Error, Result, Window, names};
use crate::server::store;
use crate::wire::{Comment, NewComment, Page, Run};

pub async fn add(app: &App, access: &Access, run: &Run, comment: &NewComment) -> Result<Comment> {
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
        (Some(change_id), ..) => drop(store::changes::get(&app.db, run.id, change_id).await?),
        (_, Some(pattern), _) => drop(store::patterns::get(&app.db, run.id, pattern).await?),
        _ => {}
    }
    store::comments::create(&app.db, run.id, comment, &access.caller.name()).await
}

/// Oldest first.
pub async fn list(app: &App, run: &Run, filter: &CommentFilter, window: Window) -> Result<Page<Comment>> {
    store::comments::list(&app.db, run.id, filter, window).await
}
