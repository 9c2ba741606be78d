//! One value on its way from one server to another. A value that the work table would refuse or change does not go.

use std::borrow::Cow;

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime};

use crate::{
    bind::Landed,
    db::Cell,
    dialect::{Can, Dialect},
    schema::Kind,
};

const SHOWN_CHARACTERS: usize = 40;

/// A day or a time in the years that every engine has.
pub fn calendar_time(text: &str) -> Option<NaiveDateTime> {
    let day: NaiveDate = text.get(..10)?.parse().ok().filter(|day: &NaiveDate| day.year() >= 1)?;
    match text[10..].strip_prefix([' ', 'T']) {
        Some(clock) => Some(day.and_time(clock.parse().ok()?)),
        None => (text.len() == 10).then(|| day.into()),
    }
}

fn fits_digits(text: &str, digits: Option<(u32, u32)>) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let is_plain = !whole.is_empty() && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    let (whole, fraction) = (whole.trim_start_matches('0').len(), fraction.trim_end_matches('0').len());
    is_plain
        && digits.is_none_or(|(precision, scale)| whole <= (precision - scale) as usize && fraction <= scale as usize)
}

/// What happens to the values of one column.
pub struct Passing<'a> {
    column: &'a Landed,
    here: &'a Dialect,
    /// Both engines keep any value in any column.
    is_untouched: bool,
    is_binary: bool,
}

impl<'a> Passing<'a> {
    pub fn new(column: &'a Landed, far: &Dialect, here: &'a Dialect) -> Self {
        let is_binary = column.to.kind.is_binary() || column.to.is_spatial() && here.spell.shape_of.is_some();
        Self { column, here, is_untouched: here.can(Can::FlexibleTypes) && far.is_kin(here), is_binary }
    }

    fn holds(&self, text: &str) -> bool {
        let (here, to) = (self.here, &self.column.to);
        let is_zero = || here.can(Can::ZeroDates) && text.starts_with("0000-00-00");
        let takes_nul = || !text.contains('\0') || here.can(Can::NulInText);
        match &to.kind {
            Kind::Bool => ["0", "1"].contains(&text),
            Kind::Int { min, max } => text.parse().is_ok_and(|number| (*min..=*max).contains(&number)),
            Kind::Decimal { digits, .. } => fits_digits(text, *digits),
            Kind::Float { .. } => {
                text.parse().is_ok_and(|number: f64| number.is_finite() || here.can(Can::SpecialNumbers))
            }
            Kind::Date => text.len() == 10 && (calendar_time(text).is_some() || is_zero()),
            Kind::DateTime { zoned, .. } => match (calendar_time(text), here.formats.last_instant.filter(|_| *zoned)) {
                (Some(time), Some(last)) => (1..=last as i64).contains(&time.and_utc().timestamp()),
                (time, _) => time.is_some() || is_zero(),
            },
            Kind::Time { .. } => text.parse::<NaiveTime>().is_ok() || text.trim_end_matches(['0', ':', '.']) == "24",
            Kind::Enum(members) => members.iter().any(|member| member == text),
            _ if to.is_json() => {
                let has_nul = text.replace("\\\\", "").contains("\\u0000") && !here.can(Can::NulInText);
                !has_nul && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
            }
            _ => takes_nul(),
        }
    }

    fn reason(&self, bytes: &[u8]) -> String {
        let shown: String = String::from_utf8_lossy(bytes).chars().take(SHOWN_CHARACTERS).collect();
        let (Landed { to, .. }, title) = (self.column, &self.here.title);
        format!("{} \"{}\" is no value of {} on {title}", to.name, shown.replace('\0', "\\0"), to.declared)
    }

    /// The cell to load, or why there is none.
    pub fn pass<'c>(&self, cell: Cell<'c>) -> Result<Cell<'c>, String> {
        if self.is_untouched {
            return Ok(cell);
        }
        let Landed { from, to, is_checked } = self.column;
        let Some(bytes) = cell.into_bytes() else { return Ok(Cell::Null) };
        if *is_checked && !str::from_utf8(&bytes).is_ok_and(|text| self.holds(text)) {
            return Err(self.reason(&bytes));
        }
        let text = || str::from_utf8(&bytes).unwrap_or_default();
        Ok(match to.kind {
            _ if self.is_binary => Cell::Bytes(bytes),
            Kind::Bit => {
                Cell::Bytes(text().parse::<u64>().map_err(|_| self.reason(&bytes))?.to_be_bytes().to_vec().into())
            }
            // Some engines read such text a bit off, or refuse the greatest float in it.
            Kind::Float { .. } => Cell::Real(text().parse().map_err(|_| self.reason(&bytes))?),
            _ if from.kind.is_zoned() && !to.kind.is_zoned() && calendar_time(text()).is_some() => {
                Cell::Text(Cow::Owned([&bytes[..], b"+00:00"].concat()))
            }
            _ => Cell::Text(bytes),
        })
    }
}
