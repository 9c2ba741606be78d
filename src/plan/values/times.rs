//! Values as dates and times.

use super::Value;
use crate::{
    dialect::Can,
    schema::{Column, Kind},
    sql::{all, call, number},
};

impl Value<'_> {
    pub(super) fn into_dated(mut self, to: &Column) -> Self {
        let (spell, formats) = (self.spell(), &self.dialect.formats);
        let (precision, zoned) =
            if let Kind::DateTime { precision, zoned } = to.kind { (precision, zoned) } else { (0, false) };
        let convert = |value: Self| match to.kind {
            Kind::Date => value.apply(&spell.to_date),
            _ if zoned => value.apply_with(&spell.to_zoned_datetime, number(precision)),
            _ => value.apply_with(&spell.to_datetime, number(precision)),
        };
        let from = self.of.kind.clone();
        if let Some(is_date) = &spell.is_date {
            let valid = is_date.of([&self.expr]);
            return self.only_if(valid, "is not a valid date", convert);
        }
        let is_held_as_it_is = to.kind != Kind::Date
            && matches!(from, Kind::DateTime { precision: own, zoned: own_zone } if own <= precision && own_zone == zoned);
        if !from.is_dated() {
            self = self.textual();
            let has_zero = self.dialect.can(Can::ZeroDates);
            let (day, clock) = (&formats.day, &formats.clock);
            let (zero, zone) = (if has_zero { "|0000-00-00" } else { "" }, if zoned { &formats.zone } else { "" });
            let has_form = self.matches(&format!("^ *({day}{zero})([ T]{clock}{zone})? *$"));
            let has_year = (!has_zero).then(|| call("LTRIM", [self.expr.clone()]).like("0000%").negated());
            let parse = |value: Self| spell.parse_datetime.iter().fold(value, Self::apply);
            self = self.only_if(all([has_form].into_iter().chain(has_year)), "is not a valid date", |value| {
                convert(parse(value))
            });
        } else if !is_held_as_it_is {
            self = convert(self);
        }
        match &spell.zoned_overflow {
            Some(overflow) if zoned && !matches!(from, Kind::DateTime { zoned: true, .. }) => {
                let overflows = overflow.of([&self.expr]);
                self.misfit(overflows, "is out of range for timestamp")
            }
            _ => self,
        }
    }

    pub(super) fn into_time(self, precision: u32) -> Self {
        let (spell, formats) = (self.spell(), &self.dialect.formats);
        let convert = |value: Self| value.apply_with(&spell.to_time, number(precision));
        if self.of.strict && matches!(self.of.kind, Kind::Time { .. } | Kind::DateTime { .. }) {
            return convert(self);
        }
        let value = self.textual();
        let valid = match (&spell.is_time, &formats.duration) {
            (Some(is_time), _) => is_time.of([&value.expr]),
            (None, Some(duration)) => value.matches(duration),
            (None, None) => value.matches(&format!("^{}$", formats.clock)),
        };
        value.only_if(valid, "is not a valid time", convert)
    }
}
