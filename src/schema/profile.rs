//! What all the texts of one column of a file have in common, so that they can land in a type that needs no parsing.

use chrono::{NaiveDate, NaiveTime};

/// Each form is one that every server reads as rowsync's conversions would.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Form {
    /// There is nothing but NULL.
    #[default]
    Empty,
    Integer {
        min: i64,
        max: i64,
    },
    /// The most digits before the point, and after it.
    Decimal {
        whole: usize,
        fraction: usize,
    },
    Date,
    DateTime {
        fraction: usize,
    },
    Text,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub form: Form,
    pub has_null: bool,
    /// In bytes.
    pub longest: usize,
    /// An integer has come after one that was no less.
    is_unordered: bool,
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn number_form(text: &str) -> Option<Form> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    match unsigned.split_once('.') {
        None if is_digits(unsigned) => text.parse().ok().map(|number| Form::Integer { min: number, max: number }),
        Some((whole, fraction)) if is_digits(whole) && is_digits(fraction) => {
            Some(Form::Decimal { whole: whole.len(), fraction: fraction.len() })
        }
        _ => None,
    }
}

fn time_form(text: &str) -> Option<Form> {
    const SHAPE: &[u8] = b"0000-00-00 00:00:00.000000";
    let fits = |(byte, model): (u8, &u8)| if *model == b'0' { byte.is_ascii_digit() } else { byte == *model };
    if !matches!(text.len(), 10 | 19 | 21..=26) || !text.bytes().zip(SHAPE).all(fits) {
        return None;
    }
    let part = |at: usize, length: usize| text[at..at + length].parse::<u32>().ok();
    // Near the ends of the calendar, a conversion has checks that depend on the text.
    let year = part(0, 4).filter(|year| *year >= 1000)?;
    NaiveDate::from_ymd_opt(year as i32, part(5, 2)?, part(8, 2)?)?;
    if text.len() == 10 {
        return Some(Form::Date);
    }
    NaiveTime::from_hms_opt(part(11, 2)?, part(14, 2)?, part(17, 2)?)?;
    Some(Form::DateTime { fraction: text.len().saturating_sub(20) })
}

impl Form {
    /// For a number, as in `Decimal`.
    pub fn digits(self) -> Option<(usize, usize)> {
        match self {
            Self::Integer { min, max } => Some((min.unsigned_abs().max(max.unsigned_abs()).to_string().len(), 0)),
            Self::Decimal { whole, fraction } => Some((whole, fraction)),
            _ => None,
        }
    }

    fn with(self, other: Self) -> Self {
        match (self, other) {
            (Self::Empty, _) => other,
            (Self::Integer { min, max }, Self::Integer { min: own, .. }) => {
                Self::Integer { min: min.min(own), max: max.max(own) }
            }
            (Self::Date, Self::Date) => self,
            (Self::DateTime { fraction }, Self::DateTime { fraction: own }) => {
                Self::DateTime { fraction: fraction.max(own) }
            }
            _ => match self.digits().zip(other.digits()) {
                Some((a, b)) => Self::Decimal { whole: a.0.max(b.0), fraction: a.1.max(b.1) },
                None => Self::Text,
            },
        }
    }
}

impl Profile {
    pub fn add(&mut self, cell: Option<&str>) {
        let Some(text) = cell else { return self.has_null = true };
        self.longest = self.longest.max(text.len());
        if self.form != Form::Text {
            let form = number_form(text).or_else(|| time_form(text)).unwrap_or(Form::Text);
            self.is_unordered |=
                matches!((self.form, form), (Form::Integer { max, .. }, Form::Integer { min, .. }) if min <= max);
            self.form = self.form.with(form);
        }
    }

    /// Whether it has integers that rise from row to row, and so differ.
    pub fn rises(&self) -> bool {
        matches!(self.form, Form::Integer { .. }) && !self.is_unordered && !self.has_null
    }
}

#[cfg(test)]
mod tests {
    use super::{Form, Profile};

    #[test]
    fn one_odd_text_makes_a_column_text() {
        let form = |texts: &[&str]| {
            let mut profile = Profile::default();
            texts.iter().for_each(|text| profile.add(Some(text)));
            profile.form
        };
        assert_eq!(form(&["-12", "7"]), Form::Integer { min: -12, max: 7 });
        assert_eq!(form(&["-123", "0.25"]), Form::Decimal { whole: 3, fraction: 2 });
        assert_eq!(form(&["2024-02-29 23:59:59", "2024-01-01 00:00:00.25"]), Form::DateTime { fraction: 2 });
        for odd in [
            "",
            " 1",
            "+1",
            "1.",
            "1e3",
            "99999999999999999999",
            "2023-02-29",
            "2024-01-01 24:00:00",
            "2024-01-01 00:00:60",
        ] {
            assert_eq!(form(&[odd]), Form::Text, "{odd}");
        }
        assert_eq!(form(&["2024-01-01", "1"]), Form::Text);
    }
}
