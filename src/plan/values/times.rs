//! Values as dates and times.

use super::{Instants, Value};
use crate::{
    dialect::Can,
    schema::{Column, Kind},
    sql::{Expr, all, any, call, case, number},
};

const NO_DATE: &str = "is not a valid date";
const OUT_OF_RANGE: &str = "is out of range for timestamp";
/// Text with a time of day names its zone if this follows the first colon.
const HAS_ZONE: &str = ":.*[-+Z]";

fn precision_of(kind: &Kind) -> u32 {
    match kind {
        Kind::DateTime { precision, .. } | Kind::Time { precision } => *precision,
        _ => 0,
    }
}

impl Value<'_> {
    pub(super) fn into_dated(self, to: &Column) -> Self {
        let (spell, from, to) = (self.spell(), self.of.kind.clone(), &to.kind);
        if let Some(is_date) = &spell.is_date {
            let valid = is_date.of([&self.expr]);
            return self.only_if(valid, NO_DATE, |value| value.cast_to_dated(to));
        }
        let is_wider = from != Kind::Date && precision_of(&from) <= precision_of(to);
        match Instants::on(self.dialect) {
            _ if !from.is_dated() => self.dated_from_text(to),
            _ if *to == Kind::Date => self.cast_to_dated(to),
            Some(instants) if from.is_zoned() && to.is_zoned() => self.rounded_instant(instants, precision_of(to)),
            _ if from.is_zoned() == to.is_zoned() && is_wider => self,
            _ if from.is_zoned() && to.is_zoned() => self.cast_to_dated(to),
            _ if from.is_zoned() || !to.is_zoned() => self.within_calendar(to, |value| value.cast_to_dated(to)),
            _ => self.within_calendar(to, |value| value.local_as_instant(to, None)),
        }
    }

    fn cast_to_dated(self, to: &Kind) -> Self {
        let spell = self.spell();
        match to {
            Kind::Date => self.apply(&spell.to_date),
            _ if to.is_zoned() => self.apply_with(&spell.to_zoned_datetime, number(precision_of(to))),
            _ => self.apply_with(&spell.to_datetime, number(precision_of(to))),
        }
    }

    /// Converts what stays within the calendar, which a type with a longer range or more digits may not.
    fn within_calendar(self, to: &Kind, convert: impl FnOnce(Self) -> Self) -> Self {
        let (spell, from) = (self.spell(), &self.of.kind);
        let is_rounded = !from.is_dated() || precision_of(from) > precision_of(to);
        let is_moved = *from == Kind::Date || from.is_dated() && from.is_zoned() != to.is_zoned();
        let valid = match (&self.dialect.formats.last_second, &spell.is_within_calendar) {
            (Some(last_second), _) if is_rounded && !from.is_zoned() && self.dialect.can(Can::RoundsTimes) => {
                let nines = "9".repeat(precision_of(to) as usize);
                self.matches(&format!("^ *{last_second}[.]{nines}[5-9]")).negated()
            }
            (_, Some(is_within)) if is_moved => is_within.of([&self.expr]),
            _ => return convert(self),
        };
        self.only_if(valid, OUT_OF_RANGE, convert)
    }

    /// A time of the session's zone as an instant. `is_local` says for which rows it was given as one.
    fn local_as_instant(self, to: &Kind, is_local: Option<Expr>) -> Self {
        let (spell, is_day) = (self.spell(), self.of.kind == Kind::Date);
        let local = spell.to_datetime.of([&self.expr, &number(precision_of(to))]);
        let mut value = self;
        if let Some(overflow) = &spell.zoned_overflow {
            value = value.misfit(overflow.of([&local]), OUT_OF_RANGE);
        }
        // A day begins when its clock does, on an engine that takes such a time at all.
        let is_checked = !is_day || Instants::on(value.dialect).is_some();
        if let Some(is_skipped) = spell.is_skipped_time.as_ref().filter(|_| is_checked) {
            let is_skipped = all(is_local.into_iter().chain([is_skipped.of([&local])]));
            value = value.misfit(is_skipped, "is in the hour that daylight saving skips");
        }
        value.cast_to_dated(to)
    }

    fn dated_from_text(self, to: &Kind) -> Self {
        let (spell, formats, has_zero) = (self.spell(), &self.dialect.formats, self.dialect.can(Can::ZeroDates));
        let value = self.legible();
        let (day, clock) = (&formats.day, &formats.clock);
        let zero = if has_zero { "|0000-00-00" } else { "" };
        let zone = if value.lacks_zone { "" } else { &formats.zone };
        let endless = formats.endless_time.as_ref().map_or(String::new(), |endless| format!("|^{endless}$"));
        let has_form = value.matches(&format!("^ *({day}{zero})([ T]{clock}{zone})? *${endless}"));
        let no_such_day = if has_zero { "0000-%2-29%" } else { "0000%" };
        let has_day = call("LTRIM", [value.expr.clone()]).like(no_such_day).negated();
        value.only_if(all([has_form, has_day]), NO_DATE, |value| {
            let value = spell.parse_datetime.iter().fold(value, Self::apply);
            match to {
                Kind::Date => value.apply(&spell.day_of_text).cast_to_dated(to),
                _ => value.within_calendar(to, |value| value.time_from_text(to, !zone.is_empty())),
            }
        })
    }

    fn time_from_text(self, to: &Kind, may_have_zone: bool) -> Self {
        let (spell, precision) = (self.spell(), number(precision_of(to)));
        if !may_have_zone {
            return if to.is_zoned() { self.local_as_instant(to, None) } else { self.cast_to_dated(to) };
        }
        let value = self.apply(&spell.tidy_time);
        let (given, has_zone) = (value.expr.clone(), value.matches(HAS_ZONE));
        let (Some(utc_of), Some(local_of)) = (&spell.utc_of_text, &spell.local_of_utc) else {
            if to.is_zoned() {
                return value.local_as_instant(to, Some(has_zone.negated()));
            }
            let in_own_zone = spell.to_datetime.of([&spell.to_zoned_datetime.of([&given, &precision]), &precision]);
            let value = value.cast_to_dated(to);
            let expr = case([(has_zone, in_own_zone)], Some(value.expr.clone()));
            return value.becomes(expr);
        };
        let utc = spell.to_datetime.of([&utc_of.of([&given]), &precision]);
        let local = case([(has_zone.clone(), local_of.of([&utc]))], Some(spell.to_datetime.of([&given, &precision])));
        // At either end of the calendar, the sum itself would fail.
        let is_known = spell
            .knows_zone_at
            .as_ref()
            .map(|knows| all([value.matches("^(000|9999-12-3)").negated(), knows.of([&utc])]));
        let valid = any([has_zone.negated()].into_iter().chain(is_known));
        value.only_if(valid, "is outside the years for which the server converts time zones", |value| {
            let value = value.becomes(local.clone());
            let Some(instants) = Instants::on(value.dialect).filter(|_| to.is_zoned()) else { return value };
            let is_ambiguous = all([has_zone, instants.is_near_clock_change(&local_of.of([&utc]))]);
            value.local_as_instant(to, None).pinned(instants, local, is_ambiguous, utc)
        })
    }

    pub(super) fn into_time(self, precision: u32) -> Self {
        let (spell, formats) = (self.spell(), &self.dialect.formats);
        let convert = |value: Self| value.apply_with(&spell.to_time, number(precision));
        match (&self.of.kind, &spell.is_finite) {
            (Kind::DateTime { .. }, Some(is_finite)) => {
                let valid = all([is_finite.of([&self.expr]), self.expr.above("-infinity")]);
                return self.only_if(valid, "is not a valid time", convert);
            }
            (Kind::Time { .. } | Kind::DateTime { .. }, _) if self.of.strict => return convert(self),
            _ => {}
        }
        let value = self.legible();
        let valid = match (&spell.is_time, &formats.duration) {
            (Some(is_time), _) => is_time.of([&value.expr]),
            (None, Some(duration)) => value.matches(duration),
            (None, None) => value.matches(&format!("^{}$", formats.clock)),
        };
        value.only_if(valid, "is not a valid time", convert)
    }
}
