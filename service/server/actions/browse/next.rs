//! What is best reviewed next.

use crate::server::actions::App;
use crate::server::model::Result;
use crate::server::model::changes::PatternTurn;
use crate::server::store;
use crate::wire::{ChangeId, Run};

/// A pattern in one of this many pending files is common, and is read once however many patterns are left.
const COMMON_SHARE: i64 = 5;

pub enum Next {
    Pattern(String),
    Change(ChangeId),
    Nothing,
}

/// Newly invalid files and exceptions come first. Patterns follow, from the one `after` on. Once only rare ones are left, and more of them than files, it is
/// quicker to go by file.
pub async fn next_to_review(app: &App, run: &Run, after: Option<&str>) -> Result<Next> {
    let counts = store::counts::of_run(&app.reads, run.id).await?.unwrap_or_default();
    if let Some(&first) = counts.first_to_review.first().filter(|_| after.is_none()) {
        return Ok(Next::Change(first));
    }
    let mut order = store::patterns::order(&app.reads, run.id).await?;
    let place = order.iter().position(|turn| Some(turn.pattern.as_str()) == after).unwrap_or(0);
    order.rotate_left(place);
    order.retain(|turn| turn.is_pending);
    let are_fewer_than_files = order.len() as i64 <= run.pending;
    let is_worthwhile =
        |turn: &PatternTurn| are_fewer_than_files || turn.files > 1 && turn.files * COMMON_SHARE >= run.pending;
    if let Some(turn) = order.into_iter().find(is_worthwhile) {
        return Ok(Next::Pattern(turn.pattern));
    }
    Ok(store::changes::next_pending(&app.reads, run.id, ChangeId(0)).await?.map_or(Next::Nothing, Next::Change))
}
