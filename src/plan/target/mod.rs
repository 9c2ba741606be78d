//! The target as a relation, and which of its rows belong to the sync.

mod track;

use std::rc::Rc;

use super::{
    Context,
    values::{embed_beside_ours, null_of},
};
use crate::{
    bind::BoundSync,
    schema::{Column, Origin, Table, same_name},
    sql::*,
};

/// The target's row in a statement that compares or writes.
pub const T: RowId = RowId::known("t");
/// The source's row beside it.
pub const INCOMING: RowId = RowId::known("s");

#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub cx: &'a Context<'a>,
    pub sync: &'a BoundSync,
}

/// One table of the target, with its position if the target is sharded.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub table: &'a Table,
    position: Option<usize>,
}

impl Destination<'_> {
    /// For a shard, the condition that `position` is its own.
    pub fn is_at(self, position: Expr) -> Option<Expr> {
        self.position.map(|own| position.equals(number(own)))
    }
}

impl<'a> Target<'a> {
    pub fn label(self) -> String {
        self.cx.labels(self.sync.target.tables.iter().map(|table| &table.name))
    }

    pub fn destinations(self) -> impl Iterator<Item = Destination<'a>> {
        let tables = self.sync.target.tables.iter().enumerate();
        tables.map(move |(at, table)| Destination { table, position: self.sync.is_sharded().then_some(at) })
    }

    pub fn is_indexed(self) -> bool {
        self.sync.target.tables.iter().all(|table| table.is_indexed_on(&self.sync.key_names()))
    }

    /// Whether the catalog shows that no index finds a key.
    pub fn is_known_unindexed(self) -> bool {
        !self.is_indexed() && self.cx.catalog.origin != Origin::Spec
    }

    /// For reading. A sharded target is the union of its shards, and a plan also reads one that is not there yet.
    pub fn aliased(self, id: RowId) -> Relation {
        let (target, dialect) = (&self.sync.target, self.cx.dialect);
        let is_pending = self.cx.only_reads() && !(target.missing.is_empty() && target.additions.is_empty());
        if !self.sync.is_sharded() && !is_pending {
            return self.sync.table().aliased(id);
        }
        let shard = |(position, table): (usize, &Rc<Table>)| {
            let (row, is_missing) = (RowId::fresh("t"), is_pending && target.missing.contains(&table.name));
            let value = |column: &Column| {
                let is_absent =
                    is_missing || is_pending && target.additions.iter().any(|added| added.name == column.name);
                let value = if is_absent { null_of(dialect, column) } else { row.column(&column.name) };
                value.named(Name::new(&column.name))
            };
            let rows =
                if is_missing { Select::when([any([])]) } else { Relation::itself(table.reference(), row).rows() };
            rows.columns(self.sync.table().columns.iter().map(value)).column(number(position).called("rowsync_shard"))
        };
        Query::union_all(target.tables.iter().enumerate().map(shard)).aliased(id)
    }

    pub fn in_scope(self, row: RowId) -> Vec<Expr> {
        self.sync.target.scope.iter().map(|scope| embed_beside_ours(scope, |name| row.column(name))).collect()
    }

    /// The same inside a write. A scope that reads the target would move with the writes, so its first answer stands.
    pub fn still_in_scope(self, row: RowId) -> Vec<Expr> {
        let is_target =
            |written: &TableName| self.sync.target.tables.iter().any(|own| same_name(&own.name.name, &written.name));
        let reads_target = self.sync.target.scope.iter().any(|scope| scope.tables.iter().any(is_target));
        if reads_target && self.sync.reads_own_target() && !self.sync.key.is_empty() {
            Vec::new()
        } else {
            self.in_scope(row)
        }
    }

    /// The rows that deletes and limits are about: in scope, not soft-deleted, and the open version.
    pub fn is_current(self, row: RowId) -> Vec<Expr> {
        [self.in_scope(row), self.is_live(row), self.is_open(row)].concat()
    }

    /// Those rows, as `T`.
    pub fn current_rows(self) -> Select {
        self.aliased(T).rows().filter(self.is_current(T))
    }
}

/// The rows `id` of `table` that `driver` picks, or all that meet `conditions`.
pub fn touched(table: &Table, id: RowId, driver: Option<Join>, conditions: Vec<Expr>) -> Touched {
    let identity = table.identity().map_or(vec![Name::own("rowid")], Name::all);
    Touched { driver, identity, ..Touched::matching(table.reference(), id, conditions) }
}

/// Assigning a column to itself keeps its ON UPDATE from moving it.
pub fn keeping_stamps(table: &Table, row: RowId, mut set: Vec<Assignment>) -> Vec<Assignment> {
    for column in table.columns.iter().filter(|column| column.stamped) {
        if set.iter().all(|item| *item.column.text != column.name) {
            set.push(Assignment::new(&column.name, row.column(&column.name)));
        }
    }
    set
}
