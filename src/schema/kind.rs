//! A column's type, reduced to what decides how its values compare and which values fit.

use crate::{
    dialect::{Dialect, Lexicon},
    sql::lexer::Lexer,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Kind {
    Bool,
    Int {
        min: i128,
        max: i128,
    },
    /// Precision and scale, unless the type has none.
    Decimal {
        digits: Option<(u32, u32)>,
        unsigned: bool,
    },
    Float {
        single: bool,
        digits: Option<(u32, u32)>,
    },
    Text {
        chars: Option<u64>,
        bytes: Option<u64>,
        padded: bool,
    },
    Binary {
        bytes: Option<u64>,
        padded: bool,
    },
    Date,
    DateTime {
        precision: u32,
        zoned: bool,
    },
    Time {
        precision: u32,
    },
    Year,
    Bit,
    Json,
    Enum(Vec<String>),
    Set(Vec<String>),
    /// A large object, which has no `=`.
    Lob,
    /// An array or a vector on an engine that casts neither to anything.
    Collection,
    /// Any other declared type, such as a geometry, an array or a UUID.
    Other,
    /// An expression, or a column known by name only.
    #[default]
    Unknown,
}

impl Kind {
    pub const TEXT: Self = Self::Text { chars: None, bytes: None, padded: false };
    pub const DOUBLE: Self = Self::Float { single: false, digits: None };
    pub const NUMBER: Self = Self::Decimal { digits: None, unsigned: false };

    /// Reads a declared type. Without a dialect, names have their common meaning.
    pub fn parse(declared: &str, dialect: Option<&Dialect>) -> Self {
        let (before, arguments, after) = match (declared.find('('), declared.rfind(')')) {
            (Some(open), Some(close)) if open < close => {
                (&declared[..open], &declared[open + 1..close], &declared[close + 1..])
            }
            _ => (declared, "", ""),
        };
        let words = format!("{before} {after}").to_lowercase();
        let words: Vec<_> = words.split_whitespace().collect();
        let Some(&name) = words.first() else { return Self::Unknown };
        let unsigned = words.contains(&"unsigned");
        if let Some(meaning) = dialect.and_then(|dialect| dialect.types.get(name)) {
            let meaning = match meaning.split_once('(') {
                Some((name, _)) if !arguments.is_empty() => name,
                _ => meaning,
            };
            let arguments = if arguments.is_empty() { String::new() } else { format!("({arguments})") };
            return Self::parse(&format!("{meaning}{arguments} {}", words[1..].join(" ")), None);
        }
        if declared.ends_with(']') {
            return Self::Other;
        }
        let sizes: Vec<u32> =
            arguments.split(',').filter_map(|size| size.split_whitespace().next()?.parse().ok()).collect();
        let size = sizes.first().map(|&size| u64::from(size));
        let digits = sizes.first().map(|&precision| (precision, sizes.get(1).copied().unwrap_or(0)));
        let precision = sizes.first().copied().unwrap_or(6);
        let int = |bits: u32| match unsigned {
            true => Self::Int { min: 0, max: (1 << bits) - 1 },
            false => Self::Int { min: -(1 << (bits - 1)), max: (1 << (bits - 1)) - 1 },
        };
        let long_text = |bytes| Self::Text { chars: None, bytes, padded: false };
        let blob = |bytes| Self::Binary { bytes, padded: false };
        let has_zone = words.contains(&"with");
        match name {
            "bool" | "boolean" => Self::Bool,
            "tinyint" => int(8),
            "smallint" | "int2" | "smallserial" => int(16),
            "mediumint" => int(24),
            "int" | "integer" | "int4" | "serial" => int(32),
            "bigint" | "int8" | "bigserial" | "long" => int(64),
            "decimal" | "numeric" | "dec" | "number" => Self::Decimal { digits, unsigned },
            "real" | "float4" | "float" => {
                Self::Float { single: sizes.len() != 1 || precision <= 24, digits: digits.filter(|_| sizes.len() == 2) }
            }
            "double" | "float8" => Self::Float { single: false, digits: digits.filter(|_| sizes.len() == 2) },
            "varchar2" if !arguments.to_lowercase().contains("char") => long_text(size),
            "varchar" | "nvarchar" | "varchar2" | "nvarchar2" | "string" => {
                Self::Text { chars: size, bytes: None, padded: false }
            }
            "char" | "character" | "nchar" | "bpchar" => {
                Self::Text { chars: size, bytes: None, padded: !words.contains(&"varying") }
            }
            "tinytext" => long_text(Some(255)),
            "mediumtext" => long_text(Some((1 << 24) - 1)),
            "text" | "longtext" | "clob" => long_text(size),
            "binary" => Self::Binary { bytes: size, padded: size.is_some() },
            "tinyblob" => blob(Some(255)),
            "mediumblob" => blob(Some((1 << 24) - 1)),
            "varbinary" | "blob" | "longblob" | "bytea" => blob(size),
            "date" => Self::Date,
            "datetime" | "timestamp" => Self::DateTime { precision, zoned: has_zone },
            "timestamptz" => Self::DateTime { precision, zoned: true },
            "time" if !has_zone => Self::Time { precision },
            "year" => Self::Year,
            "bit" => Self::Bit,
            "json" => Self::Json,
            "enum" => Self::Enum(members(arguments)),
            "set" => Self::Set(members(arguments)),
            // Only a dialect's own types lead here.
            "lob" if dialect.is_none() => Self::Lob,
            "collection" if dialect.is_none() => Self::Collection,
            _ => Self::Other,
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int { .. } | Self::Decimal { .. } | Self::Float { .. } | Self::Year)
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text { .. })
    }

    pub fn is_binary(&self) -> bool {
        matches!(self, Self::Binary { .. })
    }

    /// An instant, which reads differently in each time zone.
    pub fn is_zoned(&self) -> bool {
        matches!(self, Self::DateTime { zoned: true, .. })
    }

    /// A point on the calendar.
    pub fn is_dated(&self) -> bool {
        matches!(self, Self::Date | Self::DateTime { .. })
    }

    pub fn has_collation(&self) -> bool {
        matches!(self, Self::Text { .. } | Self::Enum(_) | Self::Set(_))
    }
}

fn members(list: &str) -> Vec<String> {
    let lexicon = Lexicon { backslash_escapes: true, double_quoted_text: true, ..Lexicon::default() };
    Lexer::new(list, &lexicon).filter_map(|token| token.value(&lexicon)).collect()
}
