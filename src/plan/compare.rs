//! Stored values compared exactly, and shown to people.

use crate::{
    schema::{Column, Kind, same_name},
    dialect::Can,
    emit::Sql,
};

/// A condition that holds when two values of the target's type are not exactly the same.
pub fn differ(sql: &Sql, (a, a_type): (&str, &Column), (b, b_type): (&str, &Column)) -> String {
    let dialect = &sql.dialect;
    let is_loose = a_type.loose || b_type.loose || a_type.collation != b_type.collation;
    let exact = match &b_type.kind {
        Kind::Unknown => return sql.spell("untyped_distinct", &[a, b]),
        Kind::Lob => return sql.spell("lob_distinct", &[a, b]),
        Kind::Text { .. } if b_type.charset() == Some("utf8mb4") && dialect.can(Can::ByteCollation) => {
            Some("utf8_as_bytes")
        }
        Kind::Enum(_) | Kind::Set(_) if a_type.collation == b_type.collation => None,
        kind if is_loose && (kind.has_collation() || b_type.loose) => Some("as_bytes"),
        Kind::Json | Kind::Other if !same_name(&b_type.declared, "uuid") => Some("opaque_as_bytes"),
        _ => None,
    };
    let (a, b) = match exact {
        // One side's explicit collation is enough.
        Some("utf8_as_bytes") => (a.to_owned(), dialect.convert("utf8_as_bytes", &[b])),
        Some(spelling) => (dialect.convert(spelling, &[a]), dialect.convert(spelling, &[b])),
        None => (a.to_owned(), b.to_owned()),
    };
    if a_type.not_null && b_type.not_null { format!("{a} <> {b}") } else { sql.spell("distinct", &[&a, &b]) }
}

/// A value as text for people, never NULL.
pub fn show(sql: &Sql, value: &str, of: &Column) -> String {
    let text =
        sql.spell(if matches!(of.kind, Kind::Binary { .. } | Kind::Bit) { "show_bytes" } else { "show" }, &[value]);
    let text =
        if of.kind == Kind::Other { sql.dialect.try_spell("show_opaque", &[value]).unwrap_or(text) } else { text };
    if of.not_null { text } else { format!("COALESCE({text}, 'NULL')") }
}
