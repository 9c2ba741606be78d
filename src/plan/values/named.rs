//! Values as one of the types that rowsync knows only by name, such as a UUID, an array or a geometry.

use super::Value;
use crate::{
    dialect::Can,
    schema::{Column, Kind},
    sql::{Expr, case, null, text, texts, word},
};

/// What SQLite makes of a value that is written to a column, by the words in its type.
#[derive(PartialEq)]
pub(super) enum Affinity {
    Text,
    Number,
    None,
}

pub(super) fn affinity(column: &Column) -> Affinity {
    let declared = column.declared.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| declared.contains(word));
    match () {
        () if has(&["int"]) => Affinity::Number,
        () if has(&["char", "clob", "text"]) => Affinity::Text,
        () if has(&["blob"]) || declared.is_empty() => Affinity::None,
        () => Affinity::Number,
    }
}

impl Value<'_> {
    pub(super) fn into_other(self, to: &Column) -> Self {
        let (spell, why) = (self.spell(), format!("is not a valid {}", to.declared));
        if let Some(is_valid) = self.validator() {
            let value = self.textual();
            let valid = is_valid.of([&value.expr, &text(&to.declared)]);
            return value.only_if(valid, why, |value| value.typed_as(to));
        }
        let is_readable = match to.type_name().as_str() {
            "uuid" => &spell.is_uuid,
            "inet4" => &spell.is_inet4,
            "inet6" => &spell.is_inet6,
            _ => &None,
        };
        match (is_readable, &spell.shape_of) {
            _ if self.dialect.can(Can::FlexibleTypes) => self.with_affinity_of(to),
            // The user's expression may well give the type itself.
            _ if self.of.kind == Kind::Unknown => self.typed_as(to),
            (Some(is_readable), _) => self.read_as_named(to, |value| is_readable.of([value]), why),
            (_, Some(shape_of)) if to.is_spatial() => {
                let shape = shape_of.of([&self.expr]);
                self.into_shape(to, &shape, why)
            }
            _ => self.typed_as(to),
        }
    }

    /// From its text, or from the bytes that the server keeps it in.
    fn read_as_named(self, to: &Column, is_readable: impl Fn(&Expr) -> Expr, why: String) -> Self {
        let spell = self.spell();
        let (value, valid) = if self.of.kind.is_binary() {
            let valid = spell.byte_length.of([&self.expr]).equals(if to.type_name() == "inet4" { 4 } else { 16 });
            (self, valid)
        } else {
            let value = self.legible();
            let valid = is_readable(&value.expr);
            (value, valid)
        };
        value.only_if(valid, why, |value| value.apply_with(&spell.to_named, word(&to.declared)))
    }

    /// Only NULL fits.
    pub(super) fn inconvertible(self, why: String) -> Self {
        let is_there = self.expr.is_not_null();
        self.misfit(is_there, format!("{why}: make one under `map`")).becomes(null())
    }

    fn into_shape(self, to: &Column, shape: &Expr, why: String) -> Self {
        let name = to.type_name();
        // A query's column is known only as a geometry or as bytes.
        if self.of.declared.is_empty() && self.of.kind.is_binary() || self.of.is_spatial() && name == "geometry" {
            return self;
        }
        if !self.of.is_spatial() {
            return self.inconvertible(why);
        }
        let is_collection = Column::COLLECTIONS.contains(&name.as_str());
        let shapes =
            if is_collection { [&Column::COLLECTIONS, &Column::SHAPES[3..]].concat() } else { vec![name.as_str()] };
        let is_other_shape = shape.is_in(texts(shapes)).negated();
        self.misfit(is_other_shape, why)
    }

    /// A comparison turns text into a number by itself, but not a number into text.
    fn with_affinity_of(self, to: &Column) -> Self {
        let spell = self.spell();
        let Some(holds_number) = spell.holds_number.as_ref().filter(|_| affinity(to) == Affinity::Text) else {
            return self;
        };
        let expr = case([(holds_number.of([&self.expr]), spell.to_text.of([&self.expr]))], Some(self.expr.clone()));
        self.becomes(expr)
    }
}
