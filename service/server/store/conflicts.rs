//! The decisions that a reviewer has seen, or must be shown.

use super::Db;
use crate::server::model::Result;
use crate::server::model::changes::{Rejection, Scope};
use crate::server::model::conflicts::{Applied, Record};
use crate::server::model::selection::Target;
use crate::wire::{ChangeId, DecisionId, DecisionKind, RunId};
use sqlx::{PgConnection, query, query_as};

/// `author_key` and `subject` are those of the decision at hand.
pub async fn record(db: &mut PgConnection, targets: &[Target], author_key: &str, subject: &str) -> Result<Record> {
    let mut changes: Vec<ChangeId> = targets.iter().map(|target| target.change_id).collect();
    changes.dedup();
    let applied = query!(
        r#"select change_id as "change_id!: ChangeId", decision_id as "decision_id!: DecisionId", kind as "kind!: DecisionKind",
            whole as "whole!", variants as "variants!", undone_by as "undone_by: DecisionId",
            kind = 'reject' and exists (select from decisions where (id, author_key, subject) = (decision_id, $2, $3)) as "is_own!"
        from applied where change_id = any($1)"#,
        &changes as _,
        author_key,
        subject,
    );
    let mut record = Record::default();
    for row in applied.fetch_all(&mut *db).await? {
        let variants = (!row.whole).then(|| row.variants.into_iter().collect());
        let applied = Applied {
            id: row.decision_id,
            kind: row.kind,
            undone_by: row.undone_by,
            is_own_on_same_subject: row.is_own,
            variants,
        };
        record.applied.entry(row.change_id).or_default().push(applied);
    }
    Ok(record)
}

/// The rejections of the edits that are rejected now, oldest first, but for those that were undone or overruled.
pub async fn rejections(db: impl Db<'_>, run_id: RunId, scope: Scope<'_>) -> Result<Vec<Rejection>> {
    let rejections = query_as!(
        Rejection,
        r#"select d.author as "author!", d.comment as "comment!", d.subject as "subject!" from decisions d
        where d.kind = 'reject' and not exists (select from decisions u where u.undoes = d.id) and d.id in (
            select i.decision_id from changes c left join edits e on e.change_id = c.id
                join coverage v on v.change_id = c.id join decision_items i on i.id = v.item_id
            where c.run_id = $1 and c.state = 'rejected' and coalesce(e.state, c.state) = 'rejected'
                and (i.whole or e.variant = any(i.variants)) and ($2::bigint is null or c.id = $2)
                and (cardinality($3::text[]) = 0 or e.pattern = any($3)) and (cardinality($4::text[]) = 0 or e.variant = any($4))
                and not exists (select from applied a where a.change_id = c.id and a.kind = 'approve' and a.undone_by is null
                    and a.decision_id > i.decision_id and (a.whole or e.variant = any(a.variants))))
        order by d.id"#,
        run_id.0,
        scope.change as _,
        scope.patterns,
        scope.variants,
    );
    Ok(rejections.fetch_all(db).await?)
}
