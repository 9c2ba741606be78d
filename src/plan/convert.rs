//! A source value as the target would store it, and the ways in which it can fail to fit.
//! Every conversion here is safe on any input: a value that does not fit becomes NULL or stays as it is.

use itertools::Itertools;

use crate::{
    schema::{Column, Kind, Narrowed, same_name},
    dialect::Can,
    emit::{Sql, any_of, case},
};

const TRUE_WORDS: [&str; 6] = ["1", "t", "true", "y", "yes", "on"];
const FALSE_WORDS: [&str; 6] = ["0", "f", "false", "n", "no", "off"];

/// An expression with its type, and the checks that it has gathered, in the order to test them.
#[derive(Clone)]
pub struct Value<'a> {
    pub sql: &'a Sql,
    pub text: String,
    pub of: Column,
    /// A condition that holds when the value does not fit, and the words for it.
    pub misfits: Vec<(String, String)>,
}

impl<'a> Value<'a> {
    pub fn new(sql: &'a Sql, text: String, of: &Column) -> Self {
        Self { sql, text, of: of.clone(), misfits: Vec::new() }
    }

    pub(super) fn spelled(&self, name: &str, more: &[&str]) -> String {
        self.sql.dialect.convert(name, &[&[self.text.as_str()], more].concat())
    }

    pub(super) fn apply(mut self, name: &str, more: &[&str]) -> Self {
        self.text = self.spelled(name, more);
        self
    }

    pub(super) fn misfit(mut self, condition: String, why: impl Into<String>) -> Self {
        self.misfits.push((condition, why.into()));
        self
    }

    /// Converts only what is `valid`, because engines raise errors on the rest.
    pub fn only_if(mut self, valid: String, why: impl Into<String>, convert: impl FnOnce(Self) -> Self) -> Self {
        let is_null_too = if self.of.not_null { String::new() } else { format!("{} IS NOT NULL AND ", self.text) };
        self = convert(self.misfit(format!("{is_null_too}{}", not(&valid)), why));
        self.text = case(&[(valid, self.text.clone())], None);
        self
    }

    pub fn textual(mut self) -> Self {
        let is_padded = matches!(self.of.kind, Kind::Text { padded: true, .. })
            && !self.sql.dialect.can(Can::LooseTextEquality)
            && self.sql.dialect.can(Can::Booleans);
        if !self.of.kind.is_text() || is_padded {
            self.text = self.spelled("to_text", &[]);
            self.of = Column { kind: Kind::TEXT, not_null: self.of.not_null, strict: true, ..Column::default() };
        }
        self
    }

    /// Cuts to `length` characters, and pads to it if `padded`.
    pub fn cut(self, length: u32, padded: bool) -> Self {
        let digits = length.to_string();
        let mut value = self.textual().apply("cut", &[&digits]);
        if padded {
            value = value.apply("pad", &[&digits]);
        }
        value.of.kind = Kind::Text { chars: Some(length.into()), bytes: None, padded: false };
        value.of.declared.clear();
        value
    }

    /// With `joined`, it also takes the target's collation and affinity, for use in joins and conditions.
    pub fn into(self, to: &Column, joined: bool) -> Self {
        let (not_null, from, original) = (self.of.not_null, self.of.clone(), self.text.clone());
        let is_same_type = from.kind == to.kind
            && (to.kind != Kind::Other && !matches!(to.kind, Kind::Enum(_)) || same_name(&from.declared, &to.declared));
        let mut value = match &to.kind {
            Kind::Unknown => return self,
            _ if is_same_type && !from.strict => self.check_flexible(),
            Kind::Text { .. } | Kind::Enum(_) | Kind::Set(_) if is_same_type => self.in_charset(to),
            _ if is_same_type => self,
            Kind::Bool => self.into_bool(),
            kind if kind.is_number() => self.into_number(to),
            Kind::Text { .. } => self.into_text(to),
            Kind::Binary { bytes, padded } => self.into_binary(*bytes, *padded),
            Kind::Date | Kind::DateTime { .. } => self.into_dated(to),
            Kind::Time { precision } => self.into_time(*precision),
            Kind::Enum(members) => self.into_enum(to, members),
            Kind::Set(members) => self.into_set(to, members),
            Kind::Json => {
                let text = self.textual();
                let valid = text.spelled("is_json", &[]);
                text.only_if(valid, "is not JSON", |value| value.apply("to_json", &[]))
            }
            Kind::Lob if from.kind.is_text() => self.apply("to_lob", &[]),
            _ => self.into_other(to),
        };
        value = match &to.narrowed {
            Some(Narrowed::Json) if !matches!(from.narrowed, Some(Narrowed::Json)) => {
                let invalid = not(&value.spelled("is_json", &[]));
                value.misfit(invalid, "is not JSON")
            }
            Some(Narrowed::Domain(name)) if value.sql.dialect.can(Can::InputValidation) => {
                let invalid =
                    not(&value.sql.spell("is_valid_input", &[&value.spelled("to_text", &[]), &value.sql.text(name)]));
                value.misfit(invalid, format!("is not a valid {name}"))
            }
            _ => value,
        };
        let is_computed = value.text != original || from.declared.is_empty();
        if joined && is_computed && !value.text.starts_with("CAST(") {
            value = match &to.kind {
                Kind::Text { .. } => value.apply("text_affinity", &[]),
                kind if kind.is_number() => value.apply("number_affinity", &[]),
                _ => value,
            };
        }
        let has_other_collation = value.of.collation != to.collation && to.kind.has_collation();
        let mut collation = value.of.collation.take();
        if joined && has_other_collation {
            let name = to.collation.clone().or_else(|| value.sql.dialect.try_spell("default_collation", &[]));
            value.text = name.map_or(value.text.clone(), |name| value.spelled("collate", &[&name]));
            collation = to.collation.clone();
        }
        value.of = Column { not_null, collation, loose: to.loose || from.loose, strict: true, ..to.values_as("") };
        value
    }

    /// A column of the right declared type can still hold anything.
    fn check_flexible(self) -> Self {
        let text = &self.text;
        match self.of.kind {
            Kind::Int { .. } => {
                let condition = self.spelled("is_not_integer", &[]);
                self.misfit(condition, "is not a whole number")
            }
            Kind::Date | Kind::DateTime { .. } => {
                let condition = format!(
                    "{} AND {} AND {text} IS NOT NULL",
                    not(&self.spelled("is_number", &[])),
                    not(&self.spelled("is_date", &[]))
                );
                self.misfit(condition, "is not a valid date")
            }
            _ => self,
        }
    }

    pub(super) fn matches(&self, pattern: &str) -> String {
        self.spelled("matches", &[&self.sql.text(pattern)])
    }

    pub(super) fn pattern(&self, name: &str) -> String {
        self.sql.dialect.try_spell(name, &[]).unwrap_or_default()
    }

    fn into_bool(self) -> Self {
        let word = format!("LOWER(TRIM({}))", self.clone().textual().text);
        let valid = format!("{word} IN ({})", self.sql.texts(TRUE_WORDS.iter().chain(&FALSE_WORDS)));
        let [yes, no] = ["true", "false"].map(|name| self.sql.spell(name, &[]));
        let text = case(
            &[
                (format!("{word} IN ({})", self.sql.texts(TRUE_WORDS)), yes),
                (format!("{word} IN ({})", self.sql.texts(FALSE_WORDS)), no),
            ],
            None,
        );
        Self { text, ..self.misfit(not(&valid), "is neither true nor false") }
    }

    fn in_charset(mut self, to: &Column) -> Self {
        let has_charsets = self.sql.dialect.spells("to_charset");
        if let Some(charset) = to.charset().filter(|&charset| has_charsets && self.of.charset() != Some(charset)) {
            let holds_everything = ["utf8mb4", "utf16", "utf32", "gb18030"].contains(&charset);
            let converted = self.spelled("to_charset", &[charset]);
            if !holds_everything {
                let lost = self.spelled("charset_loss", &[charset]);
                self = self.misfit(lost, format!("has characters that {charset} lacks"));
            }
            self.text = converted;
            self.of.collation = Some(charset.to_owned());
        }
        self
    }

    fn into_text(self, to: &Column) -> Self {
        let Kind::Text { chars, bytes, padded } = to.kind else { unreachable!("called for text") };
        let longest = match &self.of.kind {
            Kind::Text { chars, bytes, .. } if self.of.strict => chars.or(*bytes),
            Kind::Int { min, max } if self.of.strict => Some(min.to_string().len().max(max.to_string().len()) as u64),
            Kind::Enum(members) => members.iter().map(|member| member.chars().count() as u64).max(),
            _ => None,
        };
        let mut value = self.textual().in_charset(to);
        let measured = if padded { format!("RTRIM({})", value.text) } else { value.text.clone() };
        for (limit, length, unit, per_character) in
            [(chars, "char_length", "characters", 1), (bytes, "byte_length", "bytes", 4)]
        {
            if let Some(limit) = limit.filter(|&limit| longest.is_none_or(|longest| longest * per_character > limit)) {
                let too_long = format!("{} > {limit}", value.sql.spell(length, &[&measured]));
                value = value.misfit(too_long, format!("is longer than {limit} {unit}"));
            }
        }
        if padded { value.apply("to_char", &[&chars.unwrap_or(1).to_string()]) } else { value }
    }

    fn into_binary(mut self, bytes: Option<u64>, padded: bool) -> Self {
        let longest = if let Kind::Binary { bytes, .. } = self.of.kind { bytes } else { None };
        if !matches!(self.of.kind, Kind::Binary { .. } | Kind::Unknown | Kind::Other) {
            self = self.apply("to_bytes", &[]);
        }
        if let Some(limit) = bytes.filter(|&limit| longest.is_none_or(|longest| longest > limit)) {
            let too_long = format!("{} > {limit}", self.spelled("byte_length", &[]));
            self = self.misfit(too_long, format!("is longer than {limit} bytes"));
        }
        match bytes.filter(|_| padded) {
            Some(length) => self.apply("to_bytes", &[]).apply("pad_bytes", &[&length.to_string()]),
            None => self,
        }
    }

    fn into_dated(mut self, to: &Column) -> Self {
        let dialect = &self.sql.dialect;
        let (conversion, precision, zoned) = match to.kind {
            Kind::DateTime { precision, zoned } => {
                (if zoned { "to_zoned_datetime" } else { "to_datetime" }, precision, zoned)
            }
            _ => ("to_date", 0, false),
        };
        let convert = |value: Self| value.apply(conversion, &[&precision.to_string()]);
        let from = self.of.kind.clone();
        if dialect.spells("is_date") {
            let valid = self.spelled("is_date", &[]);
            return self.only_if(valid, "is not a valid date", convert);
        }
        if !from.is_dated() {
            self = self.textual();
            let zero = if dialect.can(Can::ZeroDates) { "|0000-00-00" } else { "" };
            let zone = if zoned { self.pattern("zone_pattern") } else { String::new() };
            let mut valid = self.matches(&format!(
                "^ *({}{zero})([ T]{}{zone})? *$",
                self.pattern("day_pattern"),
                self.pattern("clock_pattern")
            ));
            if zero.is_empty() {
                valid = format!("{valid} AND LTRIM({}) NOT LIKE '0000%'", self.text);
            }
            self = self.only_if(valid, "is not a valid date", |value| convert(value.apply("parse_datetime", &[])));
        } else if !matches!(from, Kind::DateTime { precision: own, zoned: own_zone } if own <= precision && own_zone == zoned && to.kind != Kind::Date)
        {
            self = convert(self);
        }
        match dialect.try_spell("zoned_overflow", &[&self.text]) {
            Some(overflow) if zoned && !matches!(from, Kind::DateTime { zoned: true, .. }) => {
                self.misfit(overflow, "is out of range for timestamp")
            }
            _ => self,
        }
    }

    fn into_time(self, precision: u32) -> Self {
        let convert = |value: Self| value.apply("to_time", &[&precision.to_string()]);
        if self.of.strict && matches!(self.of.kind, Kind::Time { .. } | Kind::DateTime { .. }) {
            return convert(self);
        }
        let value = self.textual();
        let dialect = &value.sql.dialect;
        let pattern =
            dialect.try_spell("time_pattern", &[]).unwrap_or_else(|| format!("^{}$", value.pattern("clock_pattern")));
        let valid = dialect.try_spell("is_time", &[&value.text]).unwrap_or_else(|| value.matches(&pattern));
        value.only_if(valid, "is not a valid time", convert)
    }

    /// Text in the target's collation, which is how the server finds a member.
    fn member_text(self, to: &Column) -> Self {
        let mut value = self.textual().in_charset(to);
        if let Some(collation) = &to.collation {
            value = value.apply("collate", &[collation]);
        }
        value.of.collation = to.collation.clone();
        value
    }

    fn into_enum(self, to: &Column, members: &[String]) -> Self {
        let value = self.member_text(to);
        let valid = format!("{} IN ({})", value.text, value.sql.texts(members));
        value.only_if(valid, "is not a value of its enum", |value| value.apply("typed", &[&to.declared]))
    }

    /// The server stores the members of a set in their declared order, once each.
    fn into_set(self, to: &Column, members: &[String]) -> Self {
        let value = self.member_text(to);
        let (sql, text) = (value.sql, value.text.clone());
        let has = |member: &String| sql.spell("set_has", &[&text, &sql.text(member)]);
        let fold = |text: String| {
            if to.collation.as_ref().is_some_and(|name| name.ends_with("_ci")) {
                format!("LOWER({text})")
            } else {
                text
            }
        };
        let fenced = sql.concat(&["','".into(), format!("REPLACE({}, ',', ',,')", fold(text.clone())), "','".into()]);
        let unknown = members
            .iter()
            .fold(fenced, |rest, member| format!("REPLACE({rest}, {}, '')", fold(sql.text(&format!(",{member},")))));
        let ordered = sql.spell(
            "set_of",
            &[&members.iter().map(|member| case(&[(has(member), sql.text(member))], None)).join(", ")],
        );
        value.only_if(
            any_of(&[format!("{text} = ''"), format!("{unknown} = ''")]),
            "is not made of the members of its set",
            |value| Self { text: ordered, ..value },
        )
    }

    fn into_other(self, to: &Column) -> Self {
        let typed = |value: Self| value.apply("typed", &[&to.declared]);
        if self.sql.dialect.can(Can::InputValidation) {
            let value = self.textual();
            let valid = value.spelled("is_valid_input", &[&value.sql.text(&to.declared)]);
            return value.only_if(valid, format!("is not a valid {}", to.declared), typed);
        }
        typed(self)
    }
}

fn not(condition: &str) -> String {
    format!("NOT ({condition})")
}
