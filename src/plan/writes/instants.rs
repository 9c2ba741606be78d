//! A joined UPDATE on MySQL passes a TIMESTAMP through its local time, and so can write the wrong one of the two
//! instants that read alike when the clock goes back. An INSERT copies it exactly.

use itertools::Itertools;

use crate::{
    bind::Field,
    plan::{
        Op, Step,
        changes::Changes,
        source::S,
        target::{Destination, T},
        values::Instants,
    },
    schema::Column,
    sql::*,
};

/// Puts right the instants that the update for `op` has misplaced, or refuses them where no upsert can.
pub(super) fn correction(changes: Changes, to: Destination, op: Op, written: &[Assignment]) -> Option<Step> {
    let (source, target, table) = (changes.source, changes.target, to.table);
    let is_written = |field: &&Field| written.iter().any(|item| *item.column.text == *field.name());
    let misplaced = |field: &Field| {
        let (incoming, stored) = (S.column(field.name()), T.column(field.name()));
        let is_near = Instants::of(changes.cx.dialect, &field.column)?.is_near_clock_change(&incoming);
        let is_apart = source.value(field).at(incoming.clone()).is_apart_from(&stored)?;
        Some((field.name().to_owned(), is_near, all([incoming.equals(stored), is_apart])))
    };
    let (names, near, apart): (Vec<_>, Vec<_>, Vec<_>) =
        changes.sync.fields.iter().filter(is_written).filter_map(misplaced).multiunzip();
    if names.is_empty() {
        return None;
    }
    let rows = changes.incoming(S, &[op]).filter(to.is_at(S.own("rowsync_shard"))).filter([any(near)]);
    let rows = rows.join(Join::inner(table.aliased(T), source.same_key(S, T))).filter(target.in_scope(T));
    let rows = rows.filter(target.is_live(T)).filter([any(apart)]);
    if table.identity().is_none() || table.triggers.iter().any(|trigger| trigger.on_insert || trigger.on_update) {
        let reason = message![
            format!("{} of the row with ", names.join(" or ")),
            source.show_key(S),
            " is in the hour that daylight saving repeats, which an update of this table cannot write. \
             Run it in a time zone with a fixed offset",
        ];
        return Some(changes.guard("Refuse a time that the update has moved by an hour", rows, reason));
    }
    let columns = table.columns.iter().filter(|column| !column.generated).collect_vec();
    let value = |column: &&Column| {
        let row = if names.contains(&column.name) { S } else { T };
        Assignment::new(&column.name, row.column(&column.name))
    };
    let rewritten = columns.iter().filter(|column| column.stamped || names.contains(&column.name));
    let on_duplicate = rewritten.map(|column| Name::new(&column.name)).collect();
    let insert = Insert { on_duplicate, ..Insert::new(&table.name, columns.iter().map(value), rows) };
    Some(Step::write("Correct the times in the hour that daylight saving repeats", insert))
}
