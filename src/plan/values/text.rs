//! Values as text and as bytes: character sets, lengths and padding.

use super::Value;
use crate::{
    dialect::Can,
    schema::{Column, Kind},
    sql::{call, number, word},
};

impl Value<'_> {
    pub fn textual(mut self) -> Self {
        let is_padded = matches!(self.of.kind, Kind::Text { padded: true, .. });
        if !self.of.kind.is_text() || is_padded && self.dialect.can(Can::TrimsCharOnCast) {
            let text = self.spell().to_text.of([&self.expr]);
            self = self.cast(text);
            self.of = Column { kind: Kind::TEXT, not_null: self.of.not_null, strict: true, ..Column::default() };
        }
        self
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
        if let Some(loss) = spell.charset_loss.as_ref().filter(|_| !holds_everything) {
            let lost = loss.of([&self.expr, &word(charset)]);
            self = self.misfit(lost, format!("has characters that {charset} lacks"));
        }
        self.of.collation = Some(charset.to_owned());
        self.apply_with(to_charset, word(charset))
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
        if !matches!(self.of.kind, Kind::Binary { .. } | Kind::Unknown | Kind::Other) {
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
