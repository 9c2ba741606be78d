//! Values as text and as bytes: character sets, lengths and padding.

use super::{
    Value,
    named::{Affinity, affinity},
};
use crate::{
    dialect::Can,
    schema::{Column, Kind},
    sql::{Expr, all, call, number, text, word},
};

impl Value<'_> {
    pub fn textual(mut self) -> Self {
        let (spell, is_padded) = (self.spell(), matches!(self.of.kind, Kind::Text { padded: true, .. }));
        if self.of.kind.is_text() && !(is_padded && self.dialect.can(Can::TrimsCharOnCast)) {
            return self;
        }
        let to_text = |value: Self| {
            let text = value.exact_text().unwrap_or_else(|| spell.to_text.of([&value.expr]));
            value.cast(text)
        };
        self = match &spell.is_utf8 {
            Some(is_utf8) if self.of.kind.is_binary() || self.of.is_spatial() => {
                let bytes = if self.of.is_spatial() { self.apply(&spell.to_bytes) } else { self };
                let valid = is_utf8.of([&bytes.expr]);
                bytes.only_if(valid, "is not UTF-8 text", to_text)
            }
            _ => to_text(self.without_bits()),
        };
        self.of = Column { kind: Kind::TEXT, not_null: self.of.not_null, strict: true, ..Column::default() };
        self
    }

    /// The text of a float, on an engine whose plain cast would cut digits off.
    fn exact_text(&self) -> Option<Expr> {
        let (spell, value) = (self.spell(), &self.expr);
        let of_single = spell.text_of_single.as_ref()?;
        match self.of.kind {
            Kind::Float { digits: Some((_, scale)), .. } => {
                Some(spell.to_text.of([&spell.round.of([value, &number(scale)])]))
            }
            Kind::Float { single: true, .. } if self.dialect.can(Can::CastToFloat) => Some(of_single.of([value])),
            Kind::Float { single: true, .. } => Some(spell.to_text.of([&spell.to_double.of([value])])),
            _ => None,
        }
    }

    /// Text that patterns and casts can read, which they cannot in a character set of two or four bytes.
    pub(super) fn legible(mut self) -> Self {
        if self.of.charset().is_some_and(|charset| ["ucs2", "utf16", "utf16le", "utf32"].contains(&charset)) {
            self.of.kind = Kind::Unknown;
        }
        self.textual()
    }

    /// A text type that SQLite does not know as one turns `007` into 7.
    pub(super) fn kept_as_text(self, to: &Column) -> Self {
        let spell = self.spell();
        let is_at_risk = to.kind.is_text() && affinity(to) == Affinity::Number;
        let Some(is_number) = spell.is_number.as_ref().filter(|_| is_at_risk) else { return self };
        let stored = spell.to_text.of([&spell.number_affinity.of([&self.expr])]);
        let changes = all([is_number.of([&self.expr]), stored.unequals(spell.to_text.of([&self.expr]))]);
        self.misfit(changes, format!("would become a number in a column of type {}", to.declared))
    }

    /// Cuts to `length` characters, and pads to it if `padded`.
    pub fn cut(self, length: u32, padded: bool) -> Self {
        let spell = self.spell();
        let mut value = self.textual().apply_with(&spell.cut, number(length));
        if padded {
            value = value.apply_with(&spell.pad, number(length));
        }
        value.of.kind = Kind::Text { chars: Some(length.into()), bytes: None, padded: false };
        value.of.declared.clear();
        value
    }

    pub(super) fn in_charset(mut self, to: &Column) -> Self {
        let spell = self.spell();
        let other_charset = to.charset().filter(|&charset| self.of.charset() != Some(charset));
        let (Some(charset), Some(to_charset)) = (other_charset, &spell.to_charset) else { return self };
        let holds_everything = ["utf8mb4", "utf16", "utf32", "gb18030"].contains(&charset);
        let (why, convert) =
            (format!("has characters that {charset} lacks"), |value: Self| value.apply_with(to_charset, word(charset)));
        self.of.collation = Some(charset.to_owned());
        match (self.dialect.formats.repertoires.get(charset), &spell.charset_loss) {
            (Some(repertoire), _) => {
                let valid = spell.matches.of([&to_charset.of([&self.expr, &word("utf8mb4")]), &text(repertoire)]);
                self.only_if(valid, why, convert)
            }
            (None, Some(loss)) if !holds_everything => {
                let lost = loss.of([&self.expr, &word(charset)]);
                convert(self.misfit(lost, why))
            }
            _ => convert(self),
        }
    }

    pub(super) fn into_text(self, to: &Column, chars: Option<u64>, bytes: Option<u64>, padded: bool) -> Self {
        let spell = self.spell();
        let longest = match &self.of.kind {
            Kind::Text { chars, bytes, .. } if self.of.strict => chars.or(*bytes),
            Kind::Int { min, max } if self.of.strict => Some(min.to_string().len().max(max.to_string().len()) as u64),
            Kind::Enum(members) => members.iter().map(|member| member.chars().count() as u64).max(),
            _ => None,
        };
        let mut value = self.textual().in_charset(to);
        let measured = if padded { call("RTRIM", [value.expr.clone()]) } else { value.expr.clone() };
        let limits = [(chars, &spell.char_length, "characters", 1), (bytes, &spell.byte_length, "bytes", 4)];
        for (limit, length, unit, per_character) in limits {
            if let Some(limit) = limit.filter(|&limit| longest.is_none_or(|longest| longest * per_character > limit)) {
                value = value.misfit(length.of([&measured]).above(limit), format!("is longer than {limit} {unit}"));
            }
        }
        if padded { value.apply_with(&spell.to_char, chars.unwrap_or(1)) } else { value }
    }

    pub(super) fn into_binary(mut self, bytes: Option<u64>, padded: bool) -> Self {
        let spell = self.spell();
        let longest = if let Kind::Binary { bytes, .. } = self.of.kind { bytes } else { None };
        if !matches!(self.of.kind, Kind::Binary { .. } | Kind::Unknown) {
            let is_cast = self.dialect.can(Can::CastsAnythingToBytes) && self.exact_text().is_none();
            self = if is_cast { self } else { self.textual() };
            self = self.apply(&spell.to_bytes);
        }
        if let Some(limit) = bytes.filter(|&limit| longest.is_none_or(|longest| longest > limit)) {
            let too_long = spell.byte_length.of([&self.expr]).above(limit);
            self = self.misfit(too_long, format!("is longer than {limit} bytes"));
        }
        match bytes.filter(|_| padded) {
            Some(length) => self.apply(&spell.to_bytes).apply_with(&spell.pad_bytes, length),
            None => self,
        }
    }
}
