//! The target as a parent: the rows that reference it, and what its deletes do to them.

mod cascade;
mod guards;
mod keep;
mod owned;
mod reach;
mod updates;

pub use cascade::cascade;
pub use guards::delete_guards;
pub use keep::find_kept;
pub use reach::{CHILD, Reach};
pub use updates::{cleared_by_updates, keys_cleared_by_updates, update_guards};

use super::{
    Op, Step,
    changes::Changes,
    tables::{self, with_index},
};
use crate::{
    schema::{Column, ForeignKey, Table},
    sql::{Assignment, Expr, Query, RowId, Rows},
};

/// Conditions that `row` of the key's child table still points at its parent after the other syncs.
fn keeps_link(changes: Changes, key: &ForeignKey, row: RowId) -> Vec<Expr> {
    let unless_changed = |writer: Changes| {
        let links = key.columns.iter().filter_map(|name| writer.sync.field(name));
        let links: Vec<_> = links.filter(|field| field.updated && !writer.sync.is_key(field)).collect();
        let leaves = writer.removes_rows().then(|| writer.is_leaving(row));
        leaves.into_iter().chain(writer.will_change(row, &links)).map(|changes| changes.not_true())
    };
    changes.writers(&key.child).flat_map(unless_changed).collect()
}

/// The rows of `query`. If the sync has work tables, a step stores them, so that they stay the same while tables change.
fn stash(
    changes: Changes,
    name: (&str, &str),
    purpose: String,
    columns: &[&Column],
    query: Query,
) -> (Option<Step>, Rows) {
    if !changes.is_staged || changes.cx.only_reads() {
        return (None, Rows::Query(query));
    }
    let id = RowId::fresh("q");
    let shape =
        Table { columns: columns.iter().map(|column| column.values_as(&column.name)).collect(), ..Table::default() };
    let shape = with_index(shape, columns.iter().map(|column| column.name.clone()).collect());
    let work = tables::work_table(changes.cx, changes.sync, name, shape, false);
    let values = columns.iter().map(|column| Assignment::new(&column.name, id.column(&column.name))).collect();
    (Some(tables::fill(purpose, &work, values, query.rows(id)).needs(&[Op::Delete])), Rows::from(&work.table.name))
}
