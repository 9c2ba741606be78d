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
        locks::hold_listed(changes, from.table, &ops).filter(|_| !copies.is_empty()).into_iter().chain(copies)
    };
    changes.target.destinations().flat_map(steps).collect()
}
