//! How an incoming row is matched with another, and told from it.

use super::{Detail, S, Source};
use crate::{
    bind::Field,
    dialect::Can,
    plan::values::{differ, show},
    schema::{Column, Kind, same_name},
    sql::{Expr, Relation, RowId, Rows, all, concat, text},
};

impl Source<'_> {
    pub fn can_match_null(self, key: &Field) -> bool {
        !key.column.not_null && (self.has_stored_keys || !self.value(key).of.not_null)
    }

    /// Holds when an outer join has found no `row`, given a `column` that no row has NULL in.
    pub fn is_absent(self, row: RowId, column: &Column) -> Expr {
        let value = row.column(&column.name);
        // Of a bare NOT NULL column, IS NULL also holds for a zero date.
        let may_be_zero = column.kind.is_dated() && self.cx.can(Can::ZeroDates);
        if may_be_zero { self.cx.spell.hide_index.of([&value]).is_null() } else { value.is_null() }
    }

    /// Holds when two values of a key field match.
    pub fn matches(self, field: &Field, a: &Expr, b: &Expr) -> Expr {
        let spell = self.cx.spell;
        let is_same_type = field.column.kind != Kind::Unknown
            && same_name(&field.value_type.declared, &field.column.declared)
            && field.value.as_column().is_some();
        let same = match &spell.same_key_across_types {
            _ if !self.can_match_null(field) => a.equals(b),
            Some(across_types) if !is_same_type => across_types.of([a, b]),
            _ => spell.same_key.of([a, b]),
        };
        all([same].into_iter().chain(self.value(field).is_same_instant(a, b)))
    }

    /// Conditions that find the stored row `inner` with the key of `outer`.
    pub fn same_key(self, outer: RowId, inner: RowId) -> Vec<Expr> {
        let same = |field: &Field| self.matches(field, &inner.column(field.name()), &outer.column(field.name()));
        self.sync.key_fields().map(same).collect()
    }

    /// The same, where `inner` is a row of the source. A copy of computed dates gets an index only if no type is forced on them.
    pub fn same_key_in_source(self, outer: RowId, inner: RowId) -> Vec<Expr> {
        let same = |field: &Field| {
            let sought = outer.column(field.name());
            let is_computed_date = field.column.kind.is_dated() && self.plain_column(field).is_none();
            let sought = if is_computed_date { self.cx.spell.no_affinity.of([&sought]) } else { sought };
            self.matches(field, &inner.column(field.name()), &sought)
        };
        self.sync.key_fields().map(same).collect()
    }

    /// What a window is partitioned by, to keep apart the rows that differ in these values.
    pub fn partition<'f>(self, values: impl Iterator<Item = (&'f Field, Expr)>) -> Vec<Expr> {
        const SORTED_WHOLE: u64 = 200;
        let terms = |(field, value): (&Field, Expr)| {
            let is_long = match field.column.kind {
                Kind::Text { chars: length, .. } | Kind::Binary { bytes: length, .. } => {
                    length.is_none_or(|most| most > SORTED_WHOLE)
                }
                _ => false,
            };
            let digest = self.cx.spell.sort_digest.as_ref().filter(|_| is_long).map(|digest| digest.of([&value]));
            digest.into_iter().chain([value])
        };
        values.flat_map(terms).collect()
    }

    /// Whether incoming rows are those of the source's table itself, or of a work table.
    fn is_read_bare(self) -> bool {
        let is_table = matches!(self.rows(S, Detail::None).from, Some(Relation { rows: Rows::Table(_), .. }));
        is_table && !self.sync.reads_view && self.sync.reject.is_none()
    }

    /// For each of `fields`, whether it differs between the two rows.
    pub fn differences<'f>(
        self,
        fields: impl IntoIterator<Item = &'f Field>,
        incoming: RowId,
        stored: RowId,
    ) -> Vec<Expr> {
        let differs = |field: &Field| {
            let mut value = self.value(field).at(incoming.column(field.name()));
            value.is_bare_column = field.column.kind.is_zoned() && self.is_read_bare();
            differ(&value, &stored.column(field.name()), &field.column)
        };
        fields.into_iter().map(differs).collect()
    }

    /// The same for the fields that decide whether a row differs.
    pub fn differs(self, incoming: RowId, stored: RowId) -> Vec<Expr> {
        self.differences(self.sync.fields.iter().filter(|field| field.compared), incoming, stored)
    }

    /// The row's values in `fields` as text, such as `id = 7`.
    pub fn show<'f>(self, fields: impl IntoIterator<Item = &'f Field>, row: RowId) -> Expr {
        let pair = |(at, field): (usize, &Field)| {
            let label = format!("{}{} = ", if at > 0 { ", " } else { "" }, field.name());
            [text(label), show(self.cx.dialect, &row.column(field.name()), &field.column.kind).or_else("NULL")]
        };
        concat(fields.into_iter().enumerate().flat_map(pair))
    }

    pub fn show_key(self, row: RowId) -> Expr {
        if self.sync.key.is_empty() { text("no key") } else { self.show(self.sync.key_fields(), row) }
    }
}
