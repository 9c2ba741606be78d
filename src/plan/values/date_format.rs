//! Rewrites a date in the user's format as ISO text, using only string functions, which raise no errors.

use chrono::Month;
use itertools::Itertools;

use super::Value;
use crate::{
    bind::{DateFormat, Unit},
    dialect::Spellings,
    schema::Kind,
    sql::{Expr, Node, any, call, case, concat, message, number, text, texts},
};

/// The text between the separators of `format`.
fn groups(spell: &Spellings, written: &Expr, format: &DateFormat) -> Vec<Expr> {
    let mut separators: Vec<_> = format.separators.iter().filter(|separator| !separator.is_empty()).unique().collect();
    separators.sort_by_key(|separator| std::cmp::Reverse(separator.len()));
    // With one separator left, each group is simply the nth part.
    let (bar, replaced) = match separators[..] {
        [only] if ["/", "-", "."].contains(&only.as_str()) => (text(only), &[][..]),
        _ => (text("|"), &separators[..]),
    };
    let uniform =
        replaced.iter().fold(written.clone(), |rest, other| call("REPLACE", [rest, text(*other), bar.clone()]));
    let skipped = usize::from(!format.separators[0].is_empty());
    let group = |at: usize| match separators.is_empty() {
        true => written.clone(),
        false => spell.nth_part.of([&uniform, &bar, &number(at + skipped + 1), &number(at + skipped)]),
    };
    (0..format.groups.len()).map(group).collect()
}

/// The text of each unit. Within a group, units have fixed widths.
fn units(groups: &[Expr], format: &DateFormat) -> Vec<(Unit, Expr)> {
    let mut found = Vec::new();
    for (units, group) in format.groups.iter().zip(groups) {
        let mut start = 1;
        for (at, unit) in units.iter().enumerate() {
            let length = (at + 1 < units.len()).then(|| number(unit.width()));
            let part = call("SUBSTR", [group.clone(), number(start)].into_iter().chain(length));
            found.push((*unit, if units.len() == 1 { group.clone() } else { part }));
            start += unit.width();
        }
    }
    found
}

/// For a format of numbers between plain signs: a LIKE pattern for the texts that leave out no leading zero, and each
/// unit by its place in those. That takes a fraction of the time of looking for the separators.
fn at_full_width(written: &Expr, format: &DateFormat) -> Option<(String, Vec<(Unit, Expr)>)> {
    let (mut pattern, mut found) = (String::new(), Vec::new());
    for (at, separator) in format.separators.iter().enumerate() {
        pattern.push_str(separator);
        for unit in format.groups.get(at).into_iter().flatten() {
            found.push((*unit, call("SUBSTR", [written.clone(), number(pattern.len() + 1), number(unit.width())])));
            pattern.push_str(&"_".repeat(unit.width()));
        }
    }
    let is_number = |(unit, _): &(Unit, Expr)| {
        matches!(unit, Unit::Year | Unit::Month | Unit::Day | Unit::Hour | Unit::Minute | Unit::Second)
    };
    let signs = format.separators.concat();
    // With one kind of separator, the parts are found as fast.
    let has_several = signs.chars().unique().count() > 1;
    (has_several && signs.chars().all(|c| "./-: ".contains(c)) && found.iter().all(is_number))
        .then_some((pattern, found))
}

fn look_up(word: Expr, table: impl Iterator<Item = (String, u8)>) -> Expr {
    let branches = table.map(|(word, number)| (text(word), text(format!("{number:02}")))).collect();
    Node::Case { operand: Some(call("UPPER", [word])), branches, otherwise: Some(text("?")) }.into()
}

fn month_names(letters: usize) -> impl Iterator<Item = (String, u8)> {
    let name = move |month: Month| month.name().to_uppercase().chars().take(letters).collect();
    (1..=12).filter_map(move |number| Some((name(Month::try_from(number).ok()?), number)))
}

fn hour_names() -> impl Iterator<Item = (String, u8)> {
    let names = |hour: u8| {
        let (shown, half) = ((hour + 11) % 12 + 1, if hour < 12 { "AM" } else { "PM" });
        [(format!("{shown}{half}"), hour), (format!("{shown:02}{half}"), hour)]
    };
    (0..24).flat_map(names).unique()
}

fn iso_text(spell: &Spellings, units: &[(Unit, Expr)]) -> Expr {
    let unit = |unit| units.iter().find(|(own, _)| *own == unit).map(|(_, text)| text.clone());
    let two_digits = |own| unit(own).map(|digits| spell.two_digits.of([&digits]));
    let with_century = |year: Expr| message![case([(year.below("69"), text("20"))], Some(text("19"))), year];
    let date = unit(Unit::Year).or(unit(Unit::ShortYear).map(with_century)).map(|year| {
        let long = unit(Unit::MonthName).map(|name| look_up(name, month_names(9)));
        let short = unit(Unit::ShortMonthName).map(|name| look_up(name, month_names(3)));
        let month = long.or(short).or(two_digits(Unit::Month)).unwrap_or(text("01"));
        vec![year, text("-"), month, text("-"), two_digits(Unit::Day).unwrap_or(text("01"))]
    });
    let of_twelve = unit(Unit::Hour12).zip(unit(Unit::HalfDay));
    let hour = of_twelve.map(|(hour, half)| look_up(message![hour, half], hour_names())).or(two_digits(Unit::Hour));
    let time = hour.map(|hour| {
        let [minute, second] = [Unit::Minute, Unit::Second].map(|own| two_digits(own).unwrap_or(text("00")));
        let fraction = unit(Unit::Fraction).into_iter().flat_map(|fraction| [text("."), fraction]);
        [hour, text(":"), minute, text(":"), second].into_iter().chain(fraction).collect()
    });
    concat(Itertools::intersperse(date.into_iter().chain(time), vec![text(" ")]).flatten())
}

impl Value<'_> {
    /// `convert` takes the ISO text on from there.
    pub fn read_by(self, format: &DateFormat, convert: impl FnOnce(Self) -> Self) -> Self {
        let value = self.legible();
        let groups = groups(value.spell(), &value.expr, format);
        let mut iso = iso_text(value.spell(), &units(&groups, format));
        let rebuilt = concat(texts(&format.separators).into_iter().interleave(groups));
        let mut has_format = rebuilt.or_else("").unequals(&value.expr).not_true();
        if let Some((pattern, units)) = at_full_width(&value.expr, format) {
            let is_full_width = value.expr.like(pattern);
            iso = case([(is_full_width.clone(), iso_text(value.spell(), &units))], Some(iso));
            has_format = any([is_full_width, has_format]);
        }
        value.only_if(has_format, "does not have its `format`", |value| {
            let mut value = value.becomes(iso);
            value.of.kind = Kind::TEXT;
            value.lacks_zone = true;
            convert(value)
        })
    }
}
