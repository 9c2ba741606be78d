//! A row that changes its shard takes along what the sync does not own, as that is when the row leaves.

use itertools::Itertools;

use crate::{
    plan::{
        Op, Step,
        changes::Changes,
        locks,
        source::S,
        target::{Destination, T},
        values::{Value, differ},
    },
    schema::Column,
    sql::*,
};

fn take_along(changes: Changes, from: Destination, ops: &[Op], columns: Vec<&Column>) -> Option<Step> {
    let (cx, work) = (changes.cx, changes.store.changes.as_ref().filter(|_| !columns.is_empty() && !ops.is_empty())?);
    let differs = |column: &&Column| {
        differ(&Value::new(cx.dialect, S.column(&column.name), &column.values_as("")), &T.column(&column.name), column)
    };
    let conditions = [changes.has_op(S, ops), any(columns.iter().map(differs))];
    let conditions = conditions.into_iter().chain(from.is_at(S.own("rowsync_from"))).collect();
    let driver = Join::inner(from.table.aliased(T), changes.source.same_key(S, T));
    let set = columns.iter().map(|column| Assignment::new(&column.name, T.column(&column.name))).collect();
    let rows = Touched { driver: Some(driver), ..Touched::matching(work, S, conditions) };
    let purpose = format!("Note what the rows that leave {} take along", cx.label(&from.table.name));
    Some(Step::record(purpose, rows.update(set)).needs(ops))
}

fn still_there(changes: Changes, from: Destination, ops: &[Op]) -> Step {
    let is_gone = from.table.aliased(T).rows().filter(changes.source.same_key(S, T)).not_exists();
    let rows = changes.incoming(S, ops).filter(from.is_at(S.own("rowsync_from"))).filter([is_gone]);
    let reason = message!["the row with ", changes.source.show_key(S), " was deleted as it was to move. Run it again"];
    changes.guard("Refuse to move a row that is gone", rows, reason).needs(ops)
}

/// Comes before any row leaves its shard.
pub fn before_moves(changes: Changes) -> Vec<Step> {
    let (sync, ops) = (changes.sync, changes.moving_ops());
    let steps = |from: Destination| {
        let left_alone =
            sync.fields.iter().filter(|field| !field.updated && !sync.is_key(field) && !field.column.generated);
        let copies = [
            take_along(changes, from, &ops, changes.carried_columns().collect()),
            take_along(
                changes,
                from,
                &changes.applied_of(&[Op::Move]),
                left_alone.map(|field| &field.column).collect(),
            ),
        ];
        let copies = copies.into_iter().flatten().collect_vec();
        let lock = locks::hold_listed(changes, from.table, &ops).filter(|_| !copies.is_empty());
        let guard = lock.as_ref().map(|_| still_there(changes, from, &ops));
        lock.into_iter().chain(guard).chain(copies)
    };
    changes.target.destinations().flat_map(steps).collect()
}
