//! A column of a table or of a query.

use super::{ColumnDefault, Kind, same_name};
use crate::dialect::{Can, Dialect};

#[derive(Clone, Debug, Default)]
pub struct Column {
    pub name: String,
    /// The type as the server spells it; empty when unknown.
    pub declared: String,
    pub kind: Kind,
    /// No row can hold NULL.
    pub not_null: bool,
    /// A write of NULL fails, though older rows may hold one.
    pub refuses_null: bool,
    pub collation: Option<String>,
    /// Values that differ, such as in case, can be equal.
    pub loose: bool,
    pub default: Option<ColumnDefault>,
    /// The sequence that its default draws from, as `regclass` spells it.
    pub sequence: Option<String>,
    /// A `?` in a member of its ENUM or SET may stand for a character that the catalog cannot show.
    pub lossy_members: bool,
    pub generated: bool,
    /// Numbered by the server: auto-increment, serial or identity.
    pub numbered: bool,
    /// `GENERATED ALWAYS AS IDENTITY`
    pub always_numbered: bool,
    /// `ON UPDATE CURRENT_TIMESTAMP`
    pub stamped: bool,
    /// Holds only values of its type, even on an engine with flexible types.
    pub strict: bool,
    pub narrowed: Option<Narrowed>,
}

/// A rule that narrows a column's type.
#[derive(Clone, Debug)]
pub enum Narrowed {
    /// Text that must be JSON.
    Json,
    /// A domain with a CHECK, by its name as SQL.
    Domain(String),
}

impl Column {
    pub const SHAPES: [&str; 6] = ["point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon"];
    pub const COLLECTIONS: [&str; 2] = ["geomcollection", "geometrycollection"];

    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn declare(name: impl Into<String>, declared: &str, dialect: &Dialect) -> Self {
        let kind = Kind::parse(declared, Some(dialect));
        let loose = kind.is_text() && dialect.can(Can::LooseTextEquality) || declared.ends_with("citext");
        Self {
            declared: declared.to_owned(),
            kind,
            loose,
            strict: !dialect.can(Can::FlexibleTypes),
            ..Self::named(name)
        }
    }

    /// The same values under another name, without the constraints and defaults of their table.
    pub fn values_as(&self, name: impl Into<String>) -> Self {
        let Self { declared, kind, collation, loose, strict, lossy_members, .. } = self.clone();
        Self { declared, kind, collation, loose, strict, lossy_members, ..Self::named(name) }
    }

    /// The SQL of its default, if that is the same for every row.
    pub fn constant_default(&self) -> Option<&str> {
        self.default.as_ref().map_or(Some("NULL"), ColumnDefault::constant)
    }

    /// An insert fails without a value for it.
    pub fn is_required(&self) -> bool {
        (self.not_null || self.refuses_null) && self.default.is_none() && !self.numbered && !self.generated
    }

    /// Whether a `?` in what MySQL's catalog says of its values may be a character past U+FFFF, or a byte.
    pub fn may_be_garbled(&self, text: &str, dialect: &Dialect) -> bool {
        let is_wide = |charset| ["utf8mb4", "utf16", "utf16le", "utf32", "gb18030", "binary"].contains(&charset);
        let has_strings = self.kind.has_collation() || matches!(self.kind, Kind::Binary { .. });
        let is_doubtful = dialect.lexicon.lossy_definitions && has_strings && self.charset().is_none_or(is_wide);
        text.contains(char::REPLACEMENT_CHARACTER) || is_doubtful && text.contains('?')
    }

    pub(super) fn has_lossy_members(&self, dialect: &Dialect) -> bool {
        let (Kind::Enum(members) | Kind::Set(members)) = &self.kind else { return false };
        members.iter().any(|member| self.may_be_garbled(member, dialect))
    }

    /// The first word of its type, in lower case.
    pub fn type_name(&self) -> String {
        self.declared.split(['(', ' ']).next().unwrap_or_default().to_lowercase()
    }

    pub fn is_json(&self) -> bool {
        matches!(self.narrowed, Some(Narrowed::Json))
            || self.kind == Kind::Json
            || ["json", "jsonb"].contains(&self.type_name().as_str())
    }

    pub fn is_spatial(&self) -> bool {
        let name = self.type_name();
        name == "geometry" || Self::SHAPES.iter().chain(&Self::COLLECTIONS).any(|shape| *shape == name)
    }

    /// The numbers in the parentheses of its type.
    pub fn sizes(&self) -> Vec<i32> {
        let arguments = self.declared.split(['(', ')']).nth(1).unwrap_or_default();
        arguments.split(',').filter_map(|size| size.trim().parse().ok()).collect()
    }

    /// The precision and the scale of a number, of which the scale can be negative.
    pub fn digits(&self) -> Option<(u32, i32)> {
        let (Kind::Decimal { digits, .. } | Kind::Float { digits, .. }) = self.kind else { return None };
        digits.map(|(precision, scale)| (precision, self.sizes().get(1).copied().unwrap_or(scale as i32)))
    }

    pub fn is_unsigned(&self) -> bool {
        matches!(self.kind, Kind::Decimal { unsigned: true, .. }) || self.declared.to_lowercase().contains(" unsigned")
    }

    pub fn charset(&self) -> Option<&str> {
        self.collation.as_deref()?.split('_').next()
    }
}

/// An exact match, else the only match without regard to case.
pub fn find_column<'a>(columns: &'a [Column], name: &str) -> Option<&'a Column> {
    columns.iter().find(|column| column.name == name).or_else(|| {
        let mut alike = columns.iter().filter(|column| same_name(&column.name, name));
        alike.next().filter(|_| alike.next().is_none())
    })
}
