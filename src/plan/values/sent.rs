//! Values on their way to another server, in a form whose text loses nothing and depends on no setting.

use super::Instants;
use crate::{
    dialect::{Can, Dialect},
    schema::{Column, Kind},
    sql::{Expr, null},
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
        (Kind::Float { .. }, _) => spell.to_double.of([value]),
        (Kind::Bool, _) => spell.bool_to_number.of([value]),
        (Kind::Bit, _) => spell.to_unsigned.of([value]),
        (Kind::Collection, _) => spell.show_collection.of([value]),
        (Kind::Text { padded: true, .. }, _) if dialect.can(Can::TrimsCharOnCast) => spell.to_text.of([value]),
        _ => value.clone(),
    }
}

/// A value as a part of a row's digest. `other` is the column that it is compared with.
pub fn digested(dialect: &Dialect, value: &Expr, [of, other]: [&Column; 2], is_bare: bool) -> Expr {
    let (spell, value) = (&dialect.spell, sent(dialect, value, of, is_bare));
    let is_string = of.kind.has_collation() || matches!(of.kind, Kind::Binary { .. } | Kind::Json | Kind::Other);
    match (&spell.digested_text, &spell.digested_value) {
        // The same bytes are other characters in another character set.
        (Some(quoted), _) if of.kind.has_collation() && (of.charset().is_none() || of.charset() != other.charset()) => {
            quoted.of([&spell.to_text.of([&value])])
        }
        (Some(quoted), _) if is_string => quoted.of([&value]),
        (_, Some(never_null)) if !of.not_null => never_null.of([&value]),
        _ => value,
    }
}
