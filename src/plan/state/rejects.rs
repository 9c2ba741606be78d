//! `reject`: the table that keeps bad rows.

use super::backup::this_run;
use crate::{
    dialect::Can,
    plan::{
        Op, Step,
        changes::Changes,
        source::{Detail, S},
        tables::{Lasting, has_newer_column, own_table},
    },
    sql::*,
};

pub fn table(changes: Changes) -> Option<Lasting> {
    let types = &changes.cx.dialect.own_types;
    let columns = [
        ("sync_name", &types.name),
        ("rejected_at", &types.time),
        ("reason", &types.text),
        ("row_data", &types.text),
        ("run_id", &types.count),
    ];
    let table = own_table(changes.cx, changes.sync.reject.as_ref()?.into.clone(), &columns);
    Some(Lasting { purpose: "Make the table for rejected rows".into(), table, is_numbered: true })
}

/// Those of the rejected rows `S` that `into` does not have yet.
fn not_yet_listed(changes: Changes, rejected: Select, into: &TableName) -> Select {
    let (spell, listed) = (changes.cx.spell, RowId::fresh("r"));
    let (name, old, new) = (listed.own("sync_name"), listed.own("row_data"), S.own("rowsync_row"));
    let mut join = Join::left(into.aliased(listed), vec![name.equals(changes.sync.name.as_str())]);
    join.on.push(spell.as_bytes.of([&old]).equals(spell.as_bytes.of([&new])));
    if !changes.cx.can(Can::HashJoins) {
        // The server indexes a stored copy, but not by long text.
        let copy =
            join.relation.rows().columns([name.clone(), old.clone()]).column(spell.bucket.of([&old]).called("bucket"));
        join.relation = copy.stored().aliased(listed);
        join.on.push(listed.own("bucket").equals(spell.bucket.of([&new])));
    }
    rejected.join(join).filter([name.is_null()])
}

pub fn set_aside(changes: Changes) -> Option<Step> {
    let (cx, into) = (changes.cx, &changes.sync.reject.as_ref()?.into);
    let (rows, reason) =
        changes.rejected(Detail::Everything).filter(|_| !cx.settings.rolls_back || cx.catalog.has(into))?;
    let values = [
        ("sync_name", text(&changes.sync.name)),
        ("rejected_at", cx.now.clone()),
        ("reason", reason),
        ("row_data", S.own("rowsync_row")),
    ];
    let is_numbered = has_newer_column(cx, into, "run_id") && !cx.settings.form.is_stateless();
    let values = values.into_iter().chain(is_numbered.then(|| ("run_id", this_run())));
    let values = values.map(|(column, value)| Assignment::own(column, value));
    let insert = Insert::new(into, values, not_yet_listed(changes, rows, into));
    Some(Step::record(format!("Set the bad rows aside in {}", cx.label(into)), insert).needs(&[Op::Rejected]))
}
