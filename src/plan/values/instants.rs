//! Instants on an engine that reads them as local times, so that the hour which daylight saving repeats is ambiguous.
//! There, a converted value near a change of the clock is text in UTC, which the server stores exactly.

use super::Value;
use crate::{
    dialect::{Can, Dialect, Spelling},
    schema::{Column, Kind},
    sql::{Expr, all, call, case, message, number},
};

const UTC: &str = "+00:00";

#[derive(Clone, Copy)]
pub struct Instants<'a> {
    dialect: &'a Dialect,
    seconds: &'a Spelling<1>,
    near_clock_change: &'a Spelling<1>,
}

impl<'a> Instants<'a> {
    /// For an engine on which a computed time has no zone.
    pub(super) fn on(dialect: &'a Dialect) -> Option<Self> {
        let spell = &dialect.spell;
        Some(Self {
            dialect,
            seconds: spell.epoch_seconds.as_ref()?,
            near_clock_change: spell.near_clock_change.as_ref()?,
        })
    }

    /// For a column whose values take care even to compare or to copy.
    pub fn of(dialect: &'a Dialect, column: &Column) -> Option<Self> {
        Self::on(dialect).filter(|_| column.kind.is_zoned() && dialect.can(Can::ComparesLocalTimes))
    }

    pub fn is_near_clock_change(self, value: &Expr) -> Expr {
        self.near_clock_change.of([value])
    }

    /// Exact for a table's column, but not for one that a view or a derived table passes on.
    pub(super) fn seconds_of_column(self, column: &Expr) -> Expr {
        self.seconds.of([column])
    }

    /// Exact for any column, but slow.
    fn seconds_of(self, column: &Expr) -> Expr {
        let exact = self.dialect.spell.exact_epoch_seconds.as_ref().filter(|_| self.dialect.can(Can::TimesWithOffsets));
        exact.unwrap_or(self.seconds).of([column])
    }

    /// Exact for any column, and slow only where it has to be.
    pub(super) fn seconds_of_any(self, column: &Expr) -> Expr {
        let (exact, quick) = (self.seconds_of(column), self.seconds_of_column(column));
        case((exact != quick).then(|| (self.is_near_clock_change(column), exact)), Some(quick))
    }

    fn seconds_of_column_or_text(self, value: &Expr, may_be_text: bool) -> Expr {
        let of_text = self.dialect.spell.epoch_seconds_of_utc.as_ref().filter(|_| may_be_text);
        let is_text = value.like(format!("%{UTC}"));
        case(of_text.map(|of_text| (is_text, of_text.of([value]))), Some(self.seconds_of(value)))
    }

    /// Holds for two values with the same local time that are not the same instant.
    pub(super) fn are_apart(self, a: &Expr, b: &Expr, may_be_text: bool) -> Expr {
        let [first, second] = [a, b].map(|value| self.seconds_of_column_or_text(value, may_be_text));
        all([self.is_near_clock_change(b), first.unequals(second)])
    }

    /// Holds for a local time that names the other instant when it is read back.
    fn is_misread(self, local: &Expr, seconds: &Expr) -> Expr {
        all([self.is_near_clock_change(local), self.seconds.of([local]).unequals(seconds)])
    }
}

impl Value<'_> {
    /// Holds when the `stored` value is not this instant, where they read as the same local time.
    pub fn is_apart_from(&self, stored: &Expr) -> Option<Expr> {
        let instants = Instants::of(self.dialect, &self.of)?;
        let own = instants.seconds_of_column_or_text(&self.expr, self.may_be_utc_text);
        Some(all([instants.is_near_clock_change(stored), own.unequals(instants.seconds_of_column(stored))]))
    }

    /// Holds when two values of this field, which read as the same local time, are the same instant.
    pub fn is_same_instant(&self, a: &Expr, b: &Expr) -> Option<Expr> {
        Some(Instants::of(self.dialect, &self.of)?.are_apart(a, b, self.may_be_utc_text).not_true())
    }

    /// `local`, or else the time `utc` where `is_known` holds and a local time would not tell which instant it is.
    pub(super) fn pinned(self, instants: Instants, local: Expr, is_known: Expr, utc: Expr) -> Self {
        let (spell, given) = (self.spell(), self.expr.clone());
        if self.dialect.can(Can::TimesWithOffsets) {
            let expr = case([(is_known, message![utc, UTC])], Some(local));
            return Self { may_be_utc_text: true, ..self.becomes(expr) };
        }
        let seconds = spell.epoch_seconds_of_utc.as_ref().map_or(given, |seconds| seconds.of([&utc]));
        let is_misread = all([is_known, instants.is_misread(&local, &seconds)]);
        self.misfit(is_misread, "is in the hour that daylight saving repeats").becomes(local)
    }

    /// An instant with another precision.
    pub(super) fn rounded_instant(self, instants: Instants, precision: u32) -> Self {
        let (spell, given) = (self.spell(), self.expr.clone());
        let is_wider = matches!(self.of.kind, Kind::DateTime { precision: own, .. } if own <= precision);
        let Some(utc_of) = spell.utc_of_epoch_seconds.as_ref() else { return self };
        if is_wider && (self.may_be_utc_text || !self.dialect.can(Can::ComparesLocalTimes)) {
            return self;
        }
        let to_precision = |time: &Expr| spell.to_datetime.of([time, &number(precision)]);
        let utc = to_precision(&utc_of.of([&instants.seconds_of(&given)]));
        let by_way_of_utc = spell.local_of_utc.as_ref().filter(|_| !self.dialect.can(Can::TimesWithOffsets));
        let is_near = instants.is_near_clock_change(&given);
        // Rounded as a local time, it could land in the hour that is skipped.
        let local = case(by_way_of_utc.map(|local| (is_near.clone(), local.of([&utc]))), Some(to_precision(&given)));
        let mut value = self;
        let is_rounded = !is_wider && value.dialect.can(Can::RoundsTimes);
        if let Some(last) = value.dialect.formats.last_instant.filter(|_| is_rounded) {
            let rounded = call("ROUND", [instants.seconds_of_column(&given), number(precision)]);
            value = value.misfit(rounded.minus(1).at_least(last), "is out of range for timestamp");
        }
        value.pinned(instants, local, is_near, utc)
    }
}
