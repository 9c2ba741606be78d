//! `rowsync_state`, which has a row for each watermark and each capture.

use crate::{
    plan::{
        Step,
        changes::Changes,
        tables::{Lasting, own_table, with_primary_key},
    },
    sql::*,
};

/// A row of another format is not trusted, so its sync reads everything.
pub const FORMAT: u64 = 1;
pub const STATE: RowId = RowId::known("m");

pub fn table_beside(target: &TableName) -> TableName {
    target.sibling("rowsync_state")
}

pub fn table_name(changes: Changes) -> TableName {
    table_beside(&changes.sync.table().name)
}

pub fn table(changes: Changes) -> Option<Lasting> {
    let (sync, types) = (changes.sync, &changes.cx.dialect.own_types);
    let is_needed = sync.watermark.is_some() || sync.capture.as_ref().is_some_and(|capture| capture.has_log);
    let columns = [
        ("id", &types.name),
        ("format_version", &types.count),
        ("sync_name", &types.name),
        ("source_name", &types.name),
        ("mapping", &types.name),
        ("mark", &types.name),
        ("refreshed_at", &types.time),
    ];
    (is_needed && !changes.cx.settings.rolls_back).then(|| {
        let table = with_primary_key(own_table(changes.cx, table_name(changes), &columns), vec!["id".into()]);
        Lasting { purpose: "Make the table that keeps watermarks".into(), table, is_numbered: false }
    })
}

/// Neither a plan nor a dry run creates the table.
pub fn has_table(changes: Changes) -> bool {
    let cx = changes.cx;
    !cx.only_reads() && !cx.settings.rolls_back || cx.catalog.has(&table_name(changes))
}

/// The row `STATE` with this id.
pub fn find(changes: Changes, id: Expr) -> Select {
    table_name(changes).aliased(STATE).rows().filter([STATE.own("id").equals(id)])
}

/// Adds the row with this id, unless it is there.
pub fn make_room(changes: Changes, purpose: &str, id: Expr, source: &str) -> Step {
    let values = [("id", id.clone()), ("sync_name", text(&changes.sync.name)), ("source_name", text(source))];
    let values = values.map(|(column, value)| Assignment::own(column, value));
    Step::record(purpose, Insert::new(&table_name(changes), values, Select::when([find(changes, id).not_exists()])))
}

pub fn update(changes: Changes, rows: Select, set: impl IntoIterator<Item = (&'static str, Expr)>) -> Write {
    let set = set.into_iter().map(|(column, value)| Assignment::own(column, value)).collect();
    Touched::matching(&table_name(changes), STATE, rows.conditions).update(set)
}
