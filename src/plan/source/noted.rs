//! The source's rows by the keys that a capture has noted.

use super::{Reads, Source};
use crate::{bind::BoundSync, dialect::Can, schema::Table, sql::*};

/// A row of the noted keys.
pub const NOTED: RowId = RowId::known("k");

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

    /// Has the server look `row` up for each of `few`. It has no statistics of those, and would often scan.
    pub fn looking_up(self, mut few: Select, row: RowId) -> Select {
        few.hints.extend(self.cx.spell.lookup_hint.iter().map(|hint| hint.of([&Node::Alias(row).into()])));
        few
    }

    /// Joins the rows `NOTED` to the rows that have their keys.
    pub fn join_noted(self, noted: Select, relation: Relation, on: Vec<Expr>, is_indexed: bool) -> Select {
        let kind = if is_indexed && self.cx.can(Can::ForcedJoinOrder) { JoinKind::Forced } else { JoinKind::Inner };
        let noted = if is_indexed { self.looking_up(noted, relation.id) } else { noted };
        noted.join(Join { kind, relation, on })
    }

    /// What stands in for one of the source's tables, if this run reads only noted keys.
    pub(super) fn noted_rows(self, table: &Table) -> Option<Rows> {
        let (noted, row) = (self.noted_keys()?, RowId::fresh("r"));
        let same = self.sync.captured_key().map(|(field, column)| {
            let (own, sought) = (row.column(column), NOTED.column(field.name()));
            match &self.cx.spell.same_key_across_types {
                _ if field.value_type.not_null => own.equals(sought),
                Some(across_types) => across_types.of([&own, &sought]),
                None => self.cx.spell.same_key.of([&own, &sought]),
            }
        });
        let key: Vec<_> = self.sync.captured_key().map(|(_, column)| column).collect();
        let rows = self.join_noted(noted, table.aliased(row), same.collect(), table.is_indexed_on(&key));
        Some(Rows::Query(rows.columns(row.columns(table.columns.iter().map(|column| &column.name))).into()))
    }
}
