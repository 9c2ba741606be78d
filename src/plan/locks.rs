//! Row locks, for an engine on which a write does not notice that its row has changed since an earlier read.

use super::{Context, Op, Step, changes::Changes, source::S, target::T};
use crate::{schema::Table, sql::*};

/// Waits for the writers of `rows`, and keeps later ones off until the commit.
pub fn hold(cx: &Context, table: &TableName, rows: Select) -> Option<Step> {
    cx.spell.lock_waiting.as_ref().filter(|_| !cx.only_reads())?;
    let locked = Select { locking: Locking::Waiting, ..rows.column(number(1).called("n")) };
    let count = locked.nested(RowId::fresh("l")).column(count_all());
    let variable = Variable { name: "locked".into(), declared: "bigint".into() };
    Some(Step::execute(
        format!("Lock the rows of {} that are to change", cx.label(table)),
        Statement::Assign(variable, count),
    ))
}

/// The same for the rows of one of the target's tables that the work table lists with `ops`.
pub fn hold_listed(changes: Changes, table: &Table, ops: &[Op]) -> Option<Step> {
    let listed = changes.staged_rows(S, ops).filter(|_| !changes.sync.key.is_empty() && !ops.is_empty())?;
    let kind = if changes.target.is_indexed() { JoinKind::Forced } else { JoinKind::Inner };
    let rows =
        listed.join(Join { kind, relation: table.aliased(T), on: changes.by_keys_of(ops).source.same_key(S, T) });
    Some(hold(changes.cx, &table.name, rows)?.needs(ops))
}
