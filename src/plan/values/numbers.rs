//! Values as numbers: parsing, rounding and ranges.

use super::Value;
use crate::{
    dialect::Can,
    schema::{Column, Kind},
    sql::{all, case, number},
};

/// The scale of a number whose type has none.
const FREE_SCALE: u32 = 20;

fn scale_of(kind: &Kind) -> Option<u32> {
    match kind {
        Kind::Decimal { digits, .. } | Kind::Float { digits, .. } => digits.map(|(_, scale)| scale),
        _ => Some(0),
    }
}

/// The least and the greatest value, as literals.
pub fn number_range(kind: &Kind) -> Option<(String, String)> {
    let nines = |(precision, scale): (u32, u32), unsigned: bool| {
        let whole = "9".repeat(precision.saturating_sub(scale) as usize);
        let fraction = if scale > 0 { format!(".{}", "9".repeat(scale as usize)) } else { String::new() };
        let high = format!("{}{fraction}", if whole.is_empty() { "0" } else { &whole });
        (if unsigned { "0".into() } else { format!("-{high}") }, high)
    };
    match kind {
        Kind::Int { min, max } => Some((min.to_string(), max.to_string())),
        Kind::Decimal { digits, unsigned } => digits.map(|digits| nines(digits, *unsigned)),
        Kind::Float { digits, .. } => digits.map(|digits| nines(digits, false)),
        _ => None,
    }
}

/// Whether every value of one type is in the range of another.
fn is_within(from: &Kind, to: &Kind) -> bool {
    let size = |bound: &str| bound.parse::<f64>().unwrap_or(f64::NAN);
    match (from, to, number_range(from), number_range(to)) {
        (Kind::Int { min, max }, Kind::Int { min: lowest, max: highest }, ..) => min >= lowest && max <= highest,
        (Kind::Bool, ..) => true,
        (.., Some((min, max)), Some((low, high))) => size(&min) >= size(&low) && size(&max) < size(&high),
        _ => false,
    }
}

impl Value<'_> {
    pub(super) fn into_number(self, to: &Column) -> Self {
        let from = self.of.kind.clone();
        self.rounded_for(&to.kind).in_range_of(to, &from)
    }

    fn parsed_for(mut self, to: &Kind) -> Self {
        let (spell, formats, is_float) = (self.spell(), &self.dialect.formats, matches!(to, Kind::Float { .. }));
        let valid = match &spell.is_number {
            Some(is_number) => is_number.of([&self.expr]),
            None => {
                self = self.textual();
                self.matches(if is_float { &formats.float } else { &formats.number })
            }
        };
        self.only_if(valid, "is not a number", |value| match (scale_of(to), &spell.to_numeric) {
            _ if is_float => value.apply(&spell.to_double),
            (None, Some(to_numeric)) => value.apply(to_numeric),
            (scale, _) => value.apply_with(&spell.to_decimal, number(scale.unwrap_or(FREE_SCALE))),
        })
    }

    fn rounded_for(mut self, to: &Kind) -> Self {
        let (spell, from) = (self.spell(), self.of.kind.clone());
        let (is_float, was_float) = (matches!(to, Kind::Float { .. }), matches!(from, Kind::Float { .. }));
        let was_whole = matches!(from, Kind::Int { .. }) && self.of.strict;
        let fewer_digits = scale_of(to).filter(|&scale| was_float || scale_of(&from).is_none_or(|own| own > scale));
        self = match fewer_digits {
            _ if from == Kind::Bool => self.apply(&spell.bool_to_number),
            _ if !(from.is_number() || from == Kind::Bit) || !self.of.strict => self.parsed_for(to),
            _ if is_float && !was_float => self.apply(&spell.to_double),
            Some(scale) if !is_float => self.apply_with(&spell.round, number(scale)),
            _ => self,
        };
        match (to, scale_of(to)) {
            (Kind::Int { .. }, _) if !was_whole => self.apply(&spell.to_integer),
            (Kind::Float { .. }, Some(scale)) => self.apply_with(&spell.round_float, number(scale)),
            _ => self,
        }
    }

    fn in_range_of(self, to: &Column, from: &Kind) -> Self {
        let (spell, value) = (self.spell(), self.expr.clone());
        let out_of_range =
            format!("is out of range for {}", if to.declared.is_empty() { "its type" } else { &to.declared });
        match (&to.kind, number_range(&to.kind)) {
            (Kind::Year, _) => {
                let centuries = [(value.between(1, 69), value.plus(2000)), (value.between(70, 99), value.plus(1900))];
                let is_no_year = all([value.between(0, 99).negated(), value.between(1901, 2155).negated()]);
                self.becomes(case(centuries, Some(value))).misfit(is_no_year, out_of_range)
            }
            (Kind::Float { single: true, .. }, range) => {
                let (low, high) = range.unwrap_or(("-3.4028234e38".into(), "3.4028234e38".into()));
                self.only_if(value.between(number(low), number(high)), out_of_range, |value| {
                    value.apply(&spell.to_float)
                })
            }
            (Kind::Decimal { .. }, _) if self.dialect.can(Can::FlexibleTypes) => self,
            (_, Some((low, high))) if !is_within(from, &to.kind) => {
                self.misfit(value.between(number(low), number(high)).negated(), out_of_range)
            }
            _ => self,
        }
    }
}
