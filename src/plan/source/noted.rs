//! The source's rows by the keys that a capture has noted.

use super::{Reads, Source};
use crate::{
    bind::{BoundSync, Field},
    dialect::Can,
    plan::target::Target,
    schema::Table,
    sql::*,
};

/// A row of the noted keys.
const NOTED: RowId = RowId::known("k");

/// The keys in a table that has the columns of the sync's log.
pub fn keys_in(sync: &BoundSync, entries: &TableName) -> Select {
    let entry = RowId::fresh("e");
    let key = sync.captured_key().map(|(field, column)| entry.column(column).named(Name::new(field.name())));
    entries.aliased(entry).rows().distinct().columns(key)
}

impl Source<'_> {
    /// The rows `NOTED`, if this run reads only those.
    pub fn noted_keys(self) -> Option<Select> {
        if let Reads::Noted(keys) = self.reads { Some(keys.clone().rows(NOTED)) } else { None }
    }

    /// Holds when `value` is that of the row `NOTED`, whose type may be wider.
    fn is_noted(self, field: &Field, value: &Expr, is_filled: bool, is_indexed: bool) -> Expr {
        let (spell, noted) = (self.cx.spell, NOTED.column(field.name()));
        match &spell.same_key_across_types {
            _ if is_filled => value.equals(noted),
            // That form can be hashed, and this one can use an index.
            Some(_) if is_indexed => any([value.equals(&noted), all([value.is_null(), noted.is_null()])]),
            Some(across_types) => across_types.of([value, &noted]),
            None => spell.same_key.of([value, &noted]),
        }
    }

    /// Conditions that the target's `row` has the key `NOTED`.
    pub fn has_noted_key(self, row: RowId) -> Vec<Expr> {
        let is_indexed = Target { cx: self.cx, sync: self.sync }.is_indexed();
        let same = |field: &Field| self.is_noted(field, &row.column(field.name()), field.column.not_null, is_indexed);
        self.sync.key_fields().map(same).collect()
    }

    /// Joins the rows `NOTED` to the rows that have their keys.
    pub fn join_noted(self, noted: Select, relation: Relation, on: Vec<Expr>, is_indexed: bool) -> Select {
        let kind = if is_indexed && self.cx.can(Can::ForcedJoinOrder) { JoinKind::Forced } else { JoinKind::Inner };
        let noted = if is_indexed { self.cx.looking_up(noted, relation.id) } else { noted };
        noted.join(Join { kind, relation, on })
    }

    /// What stands in for one of the source's tables, if this run reads only noted keys.
    pub(super) fn noted_rows(self, table: &Table) -> Option<Rows> {
        let (noted, row) = (self.noted_keys()?, RowId::fresh("r"));
        let is_indexed = table.is_indexed_on(&self.sync.captured_key().map(|(_, column)| column).collect::<Vec<_>>());
        let same = |(field, column): (&Field, &str)| {
            self.is_noted(field, &row.column(column), field.value_type.not_null, is_indexed)
        };
        let rows = self.join_noted(noted, table.aliased(row), self.sync.captured_key().map(same).collect(), is_indexed);
        Some(Rows::Query(rows.columns(row.columns(table.columns.iter().map(|column| &column.name))).into()))
    }
}
