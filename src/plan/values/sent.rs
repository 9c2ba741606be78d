//! Values on their way to another server, in a form whose text loses nothing and depends on no setting.

use super::Instants;
use crate::{
    dialect::{Can, Dialect},
    schema::{Column, Kind},
    sql::{Expr, null, number},
};

/// `is_bare` says that `value` comes straight from a table, and not through a view or a derived table.
pub fn sent(dialect: &Dialect, value: &Expr, of: &Column, is_bare: bool) -> Expr {
    let spell = &dialect.spell;
    match (&of.kind, &spell.utc_text) {
        // The driver tells what each value is.
        _ if dialect.can(Can::FlexibleTypes) => value.clone(),
        (kind, Some(utc_text)) if kind.is_zoned() => {
            let seconds = |instants: Instants| {
                if is_bare { instants.seconds_of_column(value) } else { instants.seconds_of_any(value) }
            };
            utc_text.of([value, &Instants::on(dialect).map_or_else(null, seconds)])
        }
        // Its nearest float may lie outside the declared range.
        (Kind::Float { digits: Some((_, scale)), .. }, _) => {
            spell.round_float.of([&spell.to_double.of([value]), &number(scale)])
        }
        (Kind::Float { .. }, _) => spell.to_double.of([value]),
        (Kind::Bool, _) => spell.bool_to_number.of([value]),
        (Kind::Bit, _) => spell.to_unsigned.of([value]),
        (Kind::Collection, _) => spell.show_collection.of([value]),
        (Kind::Text { padded: true, .. }, _) if dialect.can(Can::TrimsCharOnCast) => spell.to_text.of([value]),
        _ => value.clone(),
    }
}

/// A value as parts of a row's digest, from which it could be read back. `other` is the column that it is compared with.
pub fn digested(dialect: &Dialect, value: &Expr, [of, other]: [&Column; 2], is_bare: bool) -> Vec<Expr> {
    let (spell, mut value) = (&dialect.spell, sent(dialect, value, of, is_bare));
    let Some(never_null) = &spell.digested_value else { return vec![value] };
    let spelled_out = |value: Expr| if of.not_null { value } else { never_null.of([&value]) };
    if !of.kind.has_collation() && !matches!(of.kind, Kind::Binary { .. } | Kind::Json | Kind::Other) {
        return vec![spelled_out(value)];
    }
    // The same bytes are other characters in another character set.
    if of.kind.has_collation() && (of.charset().is_none() || of.charset() != other.charset()) {
        value = spell.to_text.of([&value]);
    }
    let bytes = spell.as_bytes.of([&value]);
    let measured = if of.kind.is_text() || of.kind.is_binary() { &value } else { &bytes };
    vec![spelled_out(spell.byte_length.of([measured])), bytes]
}
