//! The type on the target's server that stands for a type of another server. docs/sources.md has the table.

use crate::{
    dialect::{Can, Dialect},
    schema::{Catalog, Column, Form, Kind, Profile},
};

/// Longer text gets a type without a length, since the lengths of one row are limited.
const LONGEST_VARCHAR: u64 = 768;
const LONGEST_CHAR: u64 = 255;
/// Types that only some of a family have.
const OWN_TYPES: [&str; 3] = ["uuid", "inet4", "inet6"];

/// Two servers, of which `far` has the source.
#[derive(Clone, Copy)]
pub struct Passage<'a> {
    pub far: &'a Dialect,
    pub here: &'a Dialect,
    pub catalog: &'a Catalog,
}

impl Passage<'_> {
    pub fn is_within_family(self) -> bool {
        self.far.is_kin(self.here)
    }

    /// Whether any value can stand in any column of the source, and not here.
    pub fn is_from_flexible(self) -> bool {
        self.far.can(Can::FlexibleTypes) && !self.is_within_family()
    }

    fn keeps_declared(self, from: &Column) -> bool {
        let is_same_engine = self.far.title == self.here.title;
        self.is_within_family()
            && match &from.kind {
                _ if self.here.can(Can::FlexibleTypes) => true,
                _ if from.declared.is_empty() || from.lossy_members => false,
                // Otherwise it is a type of the source's database.
                Kind::Enum(_) => from.type_name() == "enum",
                Kind::Collection => is_same_engine,
                Kind::Other => is_same_engine || !OWN_TYPES.contains(&from.type_name().as_str()),
                _ => true,
            }
    }

    fn whole_number(self, min: i128, max: i128) -> String {
        let fits = |bits: u32| min >= -(1 << (bits - 1)) && max < 1 << (bits - 1);
        match () {
            () if self.is_from_flexible() => "bigint".into(),
            () if fits(16) => "smallint".into(),
            () if fits(32) => "integer".into(),
            () if fits(64) => "bigint".into(),
            () => self.here.carried_types.unsigned_bigint.clone(),
        }
    }

    /// Its precision and scale, if a decimal can have them here.
    pub fn decimal_digits(self, from: &Column) -> Option<(u32, u32)> {
        let (most, most_after_point) = self.here.carried_types.decimal_digits;
        let (precision, scale) = from.digits()?;
        let (precision, scale) = (precision + scale.min(0).unsigned_abs(), scale.max(0).unsigned_abs());
        Some((precision.max(scale), scale)).filter(|&(precision, scale)| precision <= most && scale <= most_after_point)
    }

    fn declared(self, from: &Column) -> String {
        let (types, long_text) = (&self.here.carried_types, self.here.own_types.long_text.clone());
        let with_fraction = |name: &str, precision: u32| match self.here.can(Can::FlexibleTypes) {
            true => name.to_owned(),
            false => format!("{name}({precision})"),
        };
        match &from.kind {
            _ if self.keeps_declared(from) => from.declared.clone(),
            Kind::Bool => types.boolean.clone(),
            Kind::Int { min, max } => self.whole_number(*min, *max),
            Kind::Year => "smallint".into(),
            Kind::Bit => self.whole_number(0, (1 << from.sizes().first().map_or(64, |&bits| bits)) - 1),
            Kind::Decimal { .. } => match self.decimal_digits(from) {
                Some((precision, scale)) => format!("decimal({precision},{scale})"),
                None => types.long_number.clone(),
            },
            Kind::Float { single: true, .. } => types.single.clone(),
            Kind::Float { .. } => "double precision".into(),
            Kind::Text { chars: Some(chars @ 1..=LONGEST_CHAR), padded: true, .. } if from.strict => {
                format!("char({chars})")
            }
            Kind::Text { chars: Some(chars @ 1..=LONGEST_VARCHAR), .. } if from.strict => format!("varchar({chars})"),
            Kind::Binary { .. } => types.bytes.clone(),
            Kind::Date => "date".into(),
            Kind::DateTime { precision, zoned: true } => with_fraction(&types.instant, *precision),
            Kind::DateTime { precision, .. } => with_fraction(&types.local_time, *precision),
            Kind::Time { precision } => with_fraction("time", *precision),
            _ if from.is_json() => types.json.clone(),
            _ if from.is_spatial() && self.far.spell.shape_of.is_some() => types.bytes.clone(),
            _ => match from.type_name().as_str() {
                "bool" | "boolean" => types.boolean.clone(),
                "uuid" if from.strict => types.uuid.clone(),
                _ => long_text,
            },
        }
    }

    /// The source's own where this server has it, and else one that tells all characters apart.
    fn collation(self, from: &Column) -> Option<String> {
        let binary = from.charset().map(|charset| format!("{charset}_bin"));
        let mut known = from.collation.iter().chain(&binary).filter(|name| self.catalog.collations.contains(*name));
        known.next().filter(|_| self.is_within_family()).or(self.here.carried_types.collation.as_ref()).cloned()
    }

    fn column(self, from: &Column, declared: &str) -> Column {
        let column = Column::declare(&from.name, declared, self.here);
        let has_collation = column.kind.has_collation() && column.type_name() != "json";
        Column { collation: self.collation(from).filter(|_| has_collation), not_null: from.not_null, ..column }
    }

    pub fn carried(self, from: &Column) -> Column {
        self.column(from, &self.declared(from))
    }

    pub fn as_text(self, from: &Column) -> Column {
        self.column(from, &self.here.own_types.long_text)
    }

    pub fn as_bytes(self, from: &Column) -> Column {
        self.column(from, &self.here.carried_types.bytes)
    }

    /// The type that holds a file's texts of this profile exactly, and that `to` takes without parsing them.
    pub fn narrowed(self, from: &Column, profile: &Profile, to: &Column) -> Option<Column> {
        let types = &self.here.carried_types;
        let declared = match (profile.form, &to.kind, profile.form.digits()) {
            _ if self.here.can(Can::FlexibleTypes) => return None,
            (_, Kind::Text { .. }, _) if profile.longest as u64 <= LONGEST_VARCHAR => {
                format!("varchar({})", profile.longest.max(1))
            }
            (Form::Integer { .. }, Kind::Int { .. } | Kind::Decimal { .. }, _) => "bigint".into(),
            (_, Kind::Decimal { digits: Some(_), .. }, Some((whole @ ..=30, fraction @ ..=30))) => {
                format!("decimal({},{fraction})", whole + fraction)
            }
            (_, Kind::Float { single: false, digits: None }, Some((..=30, ..=30))) => "double precision".into(),
            (Form::Date, Kind::Date, _) => "date".into(),
            (Form::DateTime { fraction }, Kind::DateTime { .. }, _) => format!("{}({fraction})", types.local_time),
            _ => return None,
        };
        let mut column = Column { not_null: !profile.has_null, ..self.column(from, &declared) };
        if let (Form::Integer { min, max }, Kind::Int { .. }) = (profile.form, &column.kind) {
            column.kind = Kind::Int { min: min.into(), max: max.into() };
        }
        Some(column)
    }

    /// Whether `from` can have a value that `to` cannot.
    pub fn may_not_hold(self, from: &Column, to: &Column) -> bool {
        let (far, here) = (self.far, self.here);
        match &to.kind {
            Kind::Binary { .. } => false,
            _ if self.is_from_flexible() => true,
            Kind::Enum(_) => true,
            Kind::DateTime { zoned: true, .. } if here.formats.last_instant.is_some() => {
                far.formats.last_instant != here.formats.last_instant
            }
            _ if self.is_within_family() && self.keeps_declared(from) => false,
            Kind::Decimal { .. } => from.digits() != to.digits() || far.can(Can::SpecialNumbers),
            _ if self.is_within_family() => false,
            Kind::Int { .. } | Kind::Bool => false,
            Kind::Float { .. } => far.can(Can::SpecialNumbers),
            // An engine with character sets takes any bytes for text.
            Kind::Text { .. } => far.spell.to_charset.is_some(),
            _ => !here.can(Can::FlexibleTypes),
        }
    }
}
