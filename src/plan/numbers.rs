//! Values as numbers: parsing, rounding and ranges.

use super::convert::Value;
use crate::{
    schema::{Column, Kind},
    dialect::Can,
    emit::case,
};

fn type_label(column: &Column) -> &str {
    if column.declared.is_empty() { "its type" } else { &column.declared }
}

fn number_scale(kind: &Kind) -> Option<u32> {
    match kind {
        Kind::Decimal { digits, .. } => digits.map(|(_, scale)| scale),
        Kind::Float { .. } => None,
        _ => Some(0),
    }
}

/// The least and the greatest value, as literals.
pub fn number_range(kind: &Kind) -> Option<(String, String)> {
    let nines = |(precision, scale): (u32, u32), unsigned: bool| {
        let whole = "9".repeat(precision.saturating_sub(scale) as usize);
        let high = format!(
            "{}{}{}",
            if whole.is_empty() { "0" } else { &whole },
            if scale > 0 { "." } else { "" },
            "9".repeat(scale as usize)
        );
        (if unsigned { "0".into() } else { format!("-{high}") }, high)
    };
    match kind {
        Kind::Int { min, max } => Some((min.to_string(), max.to_string())),
        Kind::Decimal { digits, unsigned } => digits.map(|digits| nines(digits, *unsigned)),
        Kind::Float { digits, .. } => digits.map(|digits| nines(digits, false)),
        _ => None,
    }
}

impl Value<'_> {
    pub(super) fn into_number(mut self, to: &Column) -> Self {
        let (is_float, scale) = match to.kind {
            Kind::Float { digits, .. } => (true, digits.map(|(_, scale)| scale)),
            Kind::Decimal { digits, .. } => (false, digits.map(|(_, scale)| scale)),
            _ => (false, Some(0)),
        };
        let flexible = self.sql.dialect.can(Can::FlexibleTypes);
        let from = self.of.kind.clone();
        let scale_text = scale.unwrap_or(20).to_string();
        if from == Kind::Bool {
            self = self.apply("bool_to_number", &[]);
        } else if !(from.is_number() || from == Kind::Bit) || !self.of.strict {
            if !flexible {
                self = self.textual();
            }
            let valid = if flexible {
                self.spelled("is_number", &[])
            } else {
                self.matches(&self.pattern(if is_float { "float_pattern" } else { "number_pattern" }))
            };
            let conversion = match (is_float, scale) {
                (true, _) => "to_double",
                (_, None) if self.sql.dialect.spells("to_numeric") => "to_numeric",
                _ => "to_decimal",
            };
            self = self.only_if(valid, "is not a number", |value| value.apply(conversion, &[&scale_text]));
        } else if is_float && !matches!(from, Kind::Float { .. }) {
            self = self.apply("to_double", &[]);
        } else if !is_float && scale.is_some_and(|scale| number_scale(&from).is_none_or(|own| own > scale)) {
            self = self.apply("round", &[&scale_text]);
        }
        if matches!(to.kind, Kind::Int { .. }) && !(matches!(from, Kind::Int { .. }) && self.of.strict) {
            self = self.apply("to_integer", &[]);
        }
        if is_float && scale.is_some() {
            self = self.apply("round_float", &[&scale_text]);
        }
        let number = self.text.clone();
        let out_of_range = format!("is out of range for {}", type_label(to));
        match (&to.kind, number_range(&to.kind), number_range(&from)) {
            (Kind::Year, ..) => {
                let century =
                    |range: &str, start: u32| (format!("{number} BETWEEN {range}"), format!("{number} + {start}"));
                self.text = case(&[century("1 AND 69", 2000), century("70 AND 99", 1900)], Some(&number));
                self.misfit(
                    format!("{number} NOT BETWEEN 0 AND 99 AND {number} NOT BETWEEN 1901 AND 2155"),
                    out_of_range,
                )
            }
            (Kind::Float { single: true, .. }, range, _) => {
                let (low, high) = range.unwrap_or(("-3.4028234e38".into(), "3.4028234e38".into()));
                self.only_if(format!("{number} BETWEEN {low} AND {high}"), out_of_range, |value| {
                    value.apply("to_float", &[])
                })
            }
            (Kind::Decimal { .. }, ..) if flexible => self,
            (_, Some((low, high)), own) => {
                let size = |bound: &str| bound.parse::<f64>().unwrap_or(f64::NAN);
                let is_within = match (&from, &to.kind) {
                    (Kind::Int { min, max }, Kind::Int { min: lowest, max: highest }) => {
                        min >= lowest && max <= highest
                    }
                    _ => {
                        from == Kind::Bool
                            || own.is_some_and(|(min, max)| size(&min) >= size(&low) && size(&max) < size(&high))
                    }
                };
                if is_within {
                    self
                } else {
                    self.misfit(format!("{number} NOT BETWEEN {low} AND {high}"), out_of_range)
                }
            }
            _ => self,
        }
    }
}
