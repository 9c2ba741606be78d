//! Rewrites a date in the user's format as ISO text, using only string functions, which raise no errors.

use chrono::Month;
use itertools::Itertools;

use super::convert::Value;
use crate::{
    bind::{DateFormat, Unit},
    emit::{Sql, case},
};

pub fn to_iso<'a>(sql: &'a Sql, value: Value<'a>, format: &DateFormat) -> Value<'a> {
    let value = value.textual();
    let text = value.text.clone();
    let mut separators: Vec<_> = format.separators.iter().filter(|separator| !separator.is_empty()).unique().collect();
    separators.sort_by_key(|separator| std::cmp::Reverse(separator.len()));
    // With one separator left, each group is simply the nth part.
    const SEPARATOR: &str = "'|'";
    let uniform = separators
        .iter()
        .fold(text.clone(), |text, separator| format!("REPLACE({text}, {}, {SEPARATOR})", sql.text(separator)));
    let skipped = usize::from(!format.separators[0].is_empty());
    let part = |at: usize| match separators.is_empty() {
        true => text.clone(),
        false => {
            sql.spell("nth_part", &[&uniform, SEPARATOR, &(at + skipped + 1).to_string(), &(at + skipped).to_string()])
        }
    };
    let parts: Vec<_> = (0..format.groups.len()).map(part).collect();

    let mut pieces = Vec::new();
    for (group, part) in format.groups.iter().zip(&parts) {
        let mut start = 1;
        for (at, unit) in group.iter().enumerate() {
            let length = if at + 1 < group.len() { format!(", {}", unit.width()) } else { String::new() };
            pieces.push((
                *unit,
                if group.len() == 1 { part.clone() } else { format!("SUBSTR({part}, {start}{length})") },
            ));
            start += unit.width();
        }
    }
    let piece = |unit| pieces.iter().find(|(own, _)| *own == unit).map(|(_, text)| text.clone());
    let two_digits =
        |unit, otherwise: &str| piece(unit).map_or(sql.text(otherwise), |text| sql.spell("two_digits", &[&text]));
    let lookup = |text: String, table: Vec<(String, u32)>| {
        format!(
            "CASE UPPER({text}) {} ELSE '?' END",
            table.iter().map(|(word, number)| format!("WHEN '{word}' THEN '{number:02}'")).join(" ")
        )
    };
    let months = |letters: usize| {
        (1..=12_u8)
            .filter_map(|number| {
                Some((
                    Month::try_from(number).ok()?.name().to_uppercase().chars().take(letters).collect(),
                    number.into(),
                ))
            })
            .collect()
    };
    let hours = || {
        (0..24_u32)
            .flat_map(|hour| {
                let (shown, half) = ((hour + 11) % 12 + 1, if hour < 12 { "AM" } else { "PM" });
                [(format!("{shown}{half}"), hour), (format!("{shown:02}{half}"), hour)]
            })
            .unique()
            .collect()
    };

    let mut iso = Vec::new();
    if format.has_date() {
        let short_year = || {
            piece(Unit::ShortYear)
                .map(|year| sql.concat(&[case(&[(format!("{year} < '69'"), "'20'".into())], Some("'19'")), year]))
        };
        let month_name = piece(Unit::MonthName)
            .map(|name| lookup(name, months(9)))
            .or_else(|| piece(Unit::ShortMonthName).map(|name| lookup(name, months(3))));
        iso.extend(piece(Unit::Year).or_else(short_year));
        iso.extend([
            "'-'".into(),
            month_name.unwrap_or_else(|| two_digits(Unit::Month, "01")),
            "'-'".into(),
            two_digits(Unit::Day, "01"),
        ]);
    }
    if format.has_time() {
        let hour = piece(Unit::Hour12)
            .zip(piece(Unit::HalfDay))
            .map(|(hour, half)| lookup(sql.concat(&[hour, half]), hours()));
        iso.extend(format.has_date().then(|| "' '".into()));
        iso.extend([
            hour.unwrap_or_else(|| two_digits(Unit::Hour, "00")),
            "':'".into(),
            two_digits(Unit::Minute, "00"),
            "':'".into(),
            two_digits(Unit::Second, "00"),
        ]);
        iso.extend(piece(Unit::Fraction).into_iter().flat_map(|fraction| ["'.'".into(), fraction]));
    }
    let rebuilt = sql.message(&format.separators.iter().map(String::as_str).collect_vec(), &parts);
    let mut value = value.only_if(
        sql.spell("not_true", &[&format!("COALESCE({rebuilt}, '') <> {text}")]),
        "does not have its `format`",
        |mut value| {
            value.text = sql.concat(&iso);
            value
        },
    );
    value.of.kind = crate::schema::Kind::TEXT;
    value
}
