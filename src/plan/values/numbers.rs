//! Values as numbers: parsing, rounding and ranges.

use super::Value;
use crate::{
    dialect::Can,
    schema::{Column, Kind},
    sql::{Expr, all, any, call, case, number},
};

/// The scale of a number whose type has none.
const FREE_SCALE: i32 = 20;
const SIGNED_LIMIT: u64 = 1 << 63;
/// The least and the greatest size of a float that is not zero.
const SINGLE_SIZES: (&str, &str) = ("7.1e-46", "3.4028235e38");
const DOUBLE_SIZES: (&str, &str) = ("2.5e-324", "1.7976931348623157e308");
/// The greatest single float, for an engine that does not round down to it.
const EXACT_SINGLE_LIMIT: &str = "3.4028234663852886e38";

fn nines(precision: u32, scale: i32) -> String {
    let (digits, places) = ("9".repeat(precision as usize), scale.unsigned_abs() as usize);
    if scale <= 0 {
        return format!("{digits}{}", "0".repeat(places));
    }
    let padded = format!("{digits:0>width$}", width = places + 1);
    let (whole, fraction) = padded.split_at(padded.len() - places);
    format!("{whole}.{fraction}")
}

fn range_of_digits((precision, scale): (u32, i32), unsigned: bool) -> (String, String) {
    let high = nines(precision, scale);
    (if unsigned { "0".into() } else { format!("-{high}") }, high)
}

/// The least and the greatest value, as literals.
pub fn number_range(column: &Column) -> Option<(String, String)> {
    match column.kind {
        Kind::Int { min, max } => Some((min.to_string(), max.to_string())),
        _ => column.digits().map(|digits| range_of_digits(digits, column.is_unsigned())),
    }
}

fn scale_of(column: &Column) -> Option<i32> {
    match column.kind {
        Kind::Decimal { .. } | Kind::Float { .. } => column.digits().map(|(_, scale)| scale),
        _ => Some(0),
    }
}

/// Whether every value of one type is in the range of another.
fn is_within(from: &Column, to: &Column) -> bool {
    let size = |bound: &str| bound.parse::<f64>().unwrap_or(f64::NAN);
    match (&from.kind, &to.kind, number_range(from), number_range(to)) {
        _ if !from.strict => false,
        (Kind::Int { min, max }, Kind::Int { min: lowest, max: highest }, ..) => min >= lowest && max <= highest,
        (Kind::Bool, .., Some((_, high))) => size(&high) >= 1.0,
        (.., Some((min, max)), Some((low, high))) => {
            let is_rounded_up = scale_of(from) > scale_of(to);
            let margin = if is_rounded_up { 1.0 } else { 0.0 };
            size(&min) >= size(&low) && size(&max) + margin < size(&high)
        }
        _ => false,
    }
}

fn out_of_range(to: &Column) -> String {
    format!("is out of range for {}", if to.declared.is_empty() { "its type" } else { &to.declared })
}

/// The whole numbers that a BIT holds.
fn bits_as_integer(column: &Column) -> Column {
    let bits = column.sizes().first().map_or(64, |&bits| bits.clamp(1, 64));
    Column { kind: Kind::Int { min: 0, max: (1 << bits) - 1 }, ..column.clone() }
}

impl Value<'_> {
    /// A BIT means its number, wherever it is not copied as bytes.
    pub(super) fn without_bits(mut self) -> Self {
        if self.of.kind != Kind::Bit {
            return self;
        }
        self.of = bits_as_integer(&self.of);
        let to_unsigned = &self.spell().to_unsigned;
        self.apply(to_unsigned)
    }

    pub(super) fn into_bits(mut self, to: &Column) -> Self {
        let (spell, to) = (self.spell(), bits_as_integer(to));
        let Some(of_bytes) = spell.number_of_bytes.as_ref().filter(|_| self.of.kind.is_binary()) else {
            return self.into_number(&to);
        };
        let is_short = spell.byte_length.of([&self.expr]).at_most(8);
        self.of.kind = Kind::Int { min: 0, max: u64::MAX.into() };
        self.only_if(is_short, out_of_range(&to), |value| value.apply(of_bytes).into_number(&to))
    }

    pub(super) fn into_number(self, to: &Column) -> Self {
        let (spell, value) = (self.spell(), self.without_bits());
        match value.of.kind {
            Kind::Bool => value.apply(&spell.bool_to_number).fitted_to(to),
            Kind::Year => value.apply(&spell.to_unsigned).fitted_to(to),
            _ if value.of.kind.is_number() && value.of.strict => value.fitted_to(to),
            _ => value.parsed_for(to),
        }
    }

    fn parsed_for(mut self, to: &Column) -> Self {
        let spell = self.spell();
        let valid = match &spell.is_number {
            Some(is_number) => is_number.of([&self.expr]),
            None => {
                self = self.legible();
                self.matches(&self.dialect.formats.number)
            }
        };
        let is_float = matches!(to.kind, Kind::Float { .. });
        let parse = |value: Self| match (scale_of(to), &spell.to_numeric) {
            (_, Some(to_numeric)) => value.apply(to_numeric).known_as(Kind::NUMBER).fitted_to(to),
            _ if is_float => value.apply(&spell.to_double).known_as(Kind::DOUBLE).fitted_to(to),
            (scale, _) => value.into_decimal(to, scale.unwrap_or(FREE_SCALE)),
        };
        self.only_if(valid, "is not a number", parse)
    }

    fn known_as(mut self, kind: Kind) -> Self {
        self.of = Column { kind, not_null: self.of.not_null, strict: true, ..Column::default() };
        self
    }

    /// Text or a float as a decimal. A cast of more digits than a decimal has would fail the statement.
    fn into_decimal(self, to: &Column, scale: i32) -> Self {
        let spell = self.spell();
        let convert = |value: Self| {
            let value = value.apply_with(&spell.to_decimal, number(scale)).known_as(Kind::NUMBER);
            let is_whole = matches!(to.kind, Kind::Int { .. });
            if is_whole { value.apply(&spell.to_integer).in_range_of(to) } else { value.in_range_of(to) }
        };
        let Some(most) = self.dialect.formats.most_digits else { return convert(self) };
        let whole = most - scale;
        let is_small = call("ABS", [spell.to_double.of([&self.expr])]).below(number(format!("1e{whole}")));
        // A float cannot tell the greatest decimals from those beyond.
        let is_widest = self.of.kind.is_text() && to.digits().is_some_and(|(precision, _)| precision as i32 == most);
        let has_few_digits =
            is_widest.then(|| self.matches(&format!("^ *[-+]?0*[0-9]{{1,{whole}}}([.][0-9]{{0,{scale}}})? *$")));
        self.only_if(any([is_small].into_iter().chain(has_few_digits)), out_of_range(to), convert)
    }

    fn fitted_to(self, to: &Column) -> Self {
        let (spell, was_float) = (self.spell(), matches!(self.of.kind, Kind::Float { .. }));
        let fewer_digits = scale_of(to).filter(|&scale| scale_of(&self.of).is_none_or(|own| own > scale));
        match (&to.kind, scale_of(to), &spell.to_numeric) {
            (Kind::Float { single, .. }, ..) => self.into_float(to, *single),
            (Kind::Int { min, max }, ..) if was_float => self.float_as_integer(to, *min, *max),
            (Kind::Year, ..) if was_float => self.float_as_integer(to, 0, 9999).in_range_of(to),
            (_, None, Some(to_numeric)) if was_float => self.apply(to_numeric),
            (_, Some(scale), _) if was_float => self.into_decimal(to, scale),
            (kind, ..) => {
                let was_whole = matches!(self.of.kind, Kind::Int { .. });
                let value =
                    fewer_digits.into_iter().fold(self, |value, scale| value.apply_with(&spell.round, number(scale)));
                let needs_type = matches!(kind, Kind::Int { .. }) && !was_whole;
                if needs_type { value.apply(&spell.to_integer).in_range_of(to) } else { value.in_range_of(to) }
            }
        }
    }

    /// By way of a decimal, a large float would lose its last digits.
    fn float_as_integer(self, to: &Column, min: i128, max: i128) -> Self {
        let spell = self.spell();
        let rounded = spell.round_to_whole.of([&self.expr]);
        let whole = |value: &Expr| spell.integer_of_float.of([value]);
        let upper_half = (max >= SIGNED_LIMIT.into())
            .then(|| (rounded.at_least(SIGNED_LIMIT), whole(&rounded.minus(SIGNED_LIMIT)).plus(SIGNED_LIMIT)));
        let expr = case(upper_half, Some(whole(&rounded)));
        let valid = all([rounded.at_least(number(min)), rounded.below(number(max + 1))]);
        self.only_if(valid, out_of_range(to), |value| value.becomes(expr))
    }

    fn into_float(self, to: &Column, single: bool) -> Self {
        let (spell, from) = (self.spell(), self.of.clone());
        let was_float = matches!(from.kind, Kind::Float { .. });
        let to_double = |value: Self| if was_float { value } else { value.apply(&spell.to_double) };
        let narrow = |value: Self| if single { value.apply(&spell.to_float) } else { value };
        if self.dialect.can(Can::SpecialNumbers) {
            let is_safe = from.digits().is_some_and(|(precision, scale)| precision < 38 && scale.abs() < 38)
                || matches!(from.kind, Kind::Int { .. } | Kind::Bool | Kind::Float { single: true, .. })
                || was_float && !single;
            let convert = |value: Self| if single { narrow(value) } else { to_double(value) };
            let (size, (least, most)) =
                (call("ABS", [self.expr.clone()]), if single { SINGLE_SIZES } else { DOUBLE_SIZES });
            let valid = any([size.between(number(least), number(most)), size.equals(0), size.at_least("Infinity")]);
            return if is_safe { convert(self) } else { self.only_if(valid, out_of_range(to), convert) };
        }
        let value = scale_of(to)
            .into_iter()
            .fold(to_double(self), |value, scale| value.apply_with(&spell.round_float, number(scale)));
        let most = if single { EXACT_SINGLE_LIMIT } else { DOUBLE_SIZES.1 };
        let least = if to.is_unsigned() { "0".into() } else { format!("-{most}") };
        match number_range(to).or((single || to.is_unsigned()).then(|| (least, most.into()))) {
            Some((low, high)) => {
                let valid = value.expr.between(number(low), number(high));
                value.only_if(valid, out_of_range(to), narrow)
            }
            None => value,
        }
    }

    fn in_range_of(self, to: &Column) -> Self {
        let value = self.expr.clone();
        let may_be_nan =
            self.dialect.can(Can::SpecialNumbers) && !matches!(self.of.kind, Kind::Int { .. } | Kind::Bool);
        let is_decimal = matches!(to.kind, Kind::Decimal { .. });
        match (&to.kind, number_range(to)) {
            (Kind::Year, _) => {
                let centuries = [(value.between(1, 69), value.plus(2000)), (value.between(70, 99), value.plus(1900))];
                let is_year = any([value.between(0, 99), value.between(1901, 2155)]);
                let year = self.spell().to_unsigned.of([&case(centuries, Some(value))]);
                self.only_if(is_year, out_of_range(to), |value| value.becomes(year))
            }
            _ if is_decimal && self.dialect.can(Can::FlexibleTypes) => self,
            (_, Some((low, high))) if !is_within(&self.of, to) || may_be_nan && !is_decimal => {
                let is_outside = value.between(number(low), number(high)).negated();
                let is_a_number = (may_be_nan && is_decimal).then(|| value.unequals("NaN"));
                self.misfit(all([is_outside].into_iter().chain(is_a_number)), out_of_range(to))
            }
            _ => self,
        }
    }
}
