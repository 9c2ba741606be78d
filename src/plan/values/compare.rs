//! Stored values compared exactly, and shown to people.

use super::{Instants, Value};
use crate::{
    dialect::{Can, Dialect, Spelling},
    schema::{Column, Kind, same_name},
    sql::{Expr, RowId, all, any, null, word},
};

/// Holds when the incoming value is not exactly the stored one. `stored_as` is the target's column.
pub fn differ(incoming: &Value, stored: &Expr, stored_as: &Column) -> Expr {
    let (dialect, spell) = (incoming.dialect, &incoming.dialect.spell);
    let (a, b) = (&incoming.expr, stored);
    if let Some(instants) = Instants::of(dialect, stored_as) {
        if incoming.is_bare_column {
            return spell.distinct.of([&instants.seconds_of_column(a), &instants.seconds_of_column(b)]);
        }
        return any([spell.distinct.of([a, b])].into_iter().chain(incoming.is_apart_from(b)));
    }
    let both = |spelling: &Spelling<1>| (spelling.of([a]), spelling.of([b]));
    let is_loose = incoming.of.loose || stored_as.loose || incoming.of.collation != stored_as.collation;
    let is_loose = is_loose || incoming.is_collated;
    // One side's explicit collation is enough, and two would clash.
    let one_sided = spell
        .utf8_as_bytes
        .as_ref()
        .filter(|_| stored_as.charset() == Some("utf8mb4") && dialect.can(Can::ByteCollation) && !incoming.is_collated);
    let (a, b) = match (&stored_as.kind, one_sided) {
        (Kind::Unknown, _) => return spell.untyped_distinct.of([a, b]),
        (Kind::Lob, _) => return spell.lob_distinct.of([a, b]),
        // The server leaves a document as it is if the new one is equal, as 1 is to 1.0.
        (Kind::Json, _) if dialect.can(Can::SkipsEqualJson) => (a.clone(), b.clone()),
        (Kind::Decimal { digits: None, .. }, _) if let Some(scale_of) = &spell.scale_of => {
            return any([spell.distinct.of([a, b]), scale_of.of([a]).unequals(scale_of.of([b]))]);
        }
        (Kind::Binary { .. } | Kind::Other, _) if dialect.can(Can::FlexibleTypes) => both(&spell.as_bytes),
        (Kind::Text { .. }, Some(as_bytes)) => (a.clone(), as_bytes.of([b])),
        (Kind::Enum(_) | Kind::Set(_), _)
            if incoming.of.collation == stored_as.collation && !stored_as.lossy_members =>
        {
            (a.clone(), b.clone())
        }
        (kind, _) if (is_loose || stored_as.lossy_members) && (kind.has_collation() || stored_as.loose) => {
            both(&spell.as_bytes)
        }
        (Kind::Json | Kind::Other, _) if !same_name(&stored_as.declared, "uuid") => both(&spell.opaque_as_bytes),
        _ => (a.clone(), b.clone()),
    };
    if incoming.of.not_null && stored_as.not_null { a.unequals(b) } else { spell.distinct.of([&a, &b]) }
}

/// Conditions that hold when two rows of one shape agree on `columns`.
pub fn same_values<'c>(
    dialect: &Dialect,
    columns: impl IntoIterator<Item = &'c Column>,
    a: RowId,
    b: RowId,
) -> Vec<Expr> {
    let same = |column: &Column| {
        let (a, b) = (a.column(&column.name), b.column(&column.name));
        let same_instant = Value::new(dialect, a.clone(), column).is_same_instant(&a, &b);
        let same = if column.not_null { a.equals(b) } else { dialect.spell.same_key.of([&a, &b]) };
        all([same].into_iter().chain(same_instant))
    };
    columns.into_iter().map(same).collect()
}

/// A value as text for people. NULL stays NULL.
pub fn show(dialect: &Dialect, value: &Expr, kind: &Kind) -> Expr {
    match kind {
        Kind::Binary { .. } | Kind::Bit => dialect.spell.show_bytes.of([value]),
        Kind::Collection => dialect.spell.show_collection.of([value]),
        Kind::Other => dialect.spell.show_opaque.of([value]),
        _ => dialect.spell.show.of([value]),
    }
}

/// NULL with the type and the collation of `column`.
pub fn null_of(dialect: &Dialect, column: &Column) -> Expr {
    match column.kind.has_collation() && dialect.spell.to_charset.is_some() {
        true => Value::new(dialect, null(), &Column::default()).stored_as(column).for_joins(column).expr,
        false if column.declared.is_empty() => null(),
        false => dialect.spell.typed.of([&null(), &word(&column.declared)]),
    }
}
