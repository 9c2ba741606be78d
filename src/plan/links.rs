//! What a sync's foreign keys mean for it, as far as the catalog tells.

use std::collections::HashMap;

use super::Context;
pub use crate::bind::Fate;
use crate::{
    bind::BoundSync,
    dialect::Can,
    schema::{Column, ForeignKey, Table},
    spec::OnReferenced,
    sql::{Expr, RowId, TableName},
};

/// Conditions that hold when the row `child` points at the row `parent`.
pub fn linked(key: &ForeignKey, child: RowId, parent: RowId) -> Vec<Expr> {
    key.columns
        .iter()
        .zip(&key.referenced)
        .map(|(own, referenced)| parent.column(referenced).equals(child.column(own)))
        .collect()
}

/// The late keys that the engine would find broken halfway through the writes.
pub fn fragile_keys<'a>(cx: &Context, sync: &'a BoundSync) -> impl Iterator<Item = &'a ForeignKey> + use<'a> {
    let is_checked_early = cx.can(Can::ChecksKeysRowByRow) || sync.spec.commit_every.is_some();
    sync.place.late_keys.iter().filter(move |key| !sync.key.is_empty() && (key.child != key.parent || is_checked_early))
}

/// The columns of the target's `key` that can be NULL for a while.
pub fn clearable_columns<'a>(sync: &'a BoundSync, key: &ForeignKey) -> Vec<&'a Column> {
    let columns = key.columns.iter().filter_map(|name| sync.table().column(name));
    columns.filter(|column| !column.refuses_null && !sync.key_names().contains(&column.name.as_str())).collect()
}

/// The tables that a sync's deletes cascade into.
pub struct Cascade<'a> {
    cx: &'a Context<'a>,
    sync: &'a BoundSync,
    /// The target, and then each table after the parents that lead to it.
    pub tables: Vec<&'a Table>,
    positions: HashMap<&'a TableName, usize>,
}

impl<'a> Cascade<'a> {
    pub fn of(cx: &'a Context<'a>, sync: &'a BoundSync) -> Self {
        let follows = |key: &ForeignKey| sync.removes_rows() && sync.fate(key, cx.catalog) == Fate::Deleted;
        let names = cx.catalog.foreign_keys.descend([&sync.table().name], follows);
        let tables = [sync.table()].into_iter().chain(names[1..].iter().map(|name| cx.table(name))).collect();
        Self { cx, sync, tables, positions: names.into_iter().zip(0..).collect() }
    }

    pub fn fate(&self, key: &ForeignKey) -> Fate {
        self.sync.fate(key, self.cx.catalog)
    }

    pub fn position(&self, table: &TableName) -> Option<usize> {
        self.positions.get(table).copied()
    }

    /// The keys by which deletes arrive in `table`, each with the position of its parent.
    pub fn keys_into(&self, table: &TableName) -> impl Iterator<Item = (&'a ForeignKey, usize)> {
        let keys = self.cx.catalog.foreign_keys.of(table).filter(|key| self.fate(key) == Fate::Deleted);
        keys.filter_map(|key| Some((key, self.position(&key.parent)?)))
    }

    /// Whether deletes come back to the table at `position` from itself or from a later one.
    pub fn returns_to(&self, position: usize) -> bool {
        self.keys_into(&self.tables[position].name).any(|(_, parent)| parent >= position)
    }

    /// Whether the deletes, or the rows that `keep` spares, follow a cycle, which takes a recursive query.
    pub fn is_cyclic(&self) -> bool {
        let is_kept_chain = |key: &ForeignKey| {
            key.child == key.parent
                && self.fate(key) == Fate::Blocks
                && self.sync.spec.on_referenced == OnReferenced::Keep
        };
        let mut own_keys = self.cx.catalog.foreign_keys.to(&self.tables[0].name);
        self.sync.removes_rows()
            && (own_keys.any(is_kept_chain) || (0..self.tables.len()).any(|at| self.returns_to(at)))
    }

    /// The most queries that finding one table's rows takes, if each holds the queries of its parents.
    pub fn nested_size(&self) -> u64 {
        let mut sizes: Vec<u64> = Vec::new();
        for table in &self.tables {
            let parents = self.keys_into(&table.name).filter_map(|(_, parent)| sizes.get(parent));
            sizes.push(parents.fold(1, |sum, size| size.saturating_add(sum)));
        }
        sizes.into_iter().max().unwrap_or(1)
    }

    /// Whether nesting those queries would make SQL that nobody can read.
    pub fn is_tangled(&self) -> bool {
        self.nested_size() > 8
    }
}
