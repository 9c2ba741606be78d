//! A strftime format as separators and the fields between them, which SQL can take apart without parsing.

use chrono::format::{Fixed, Item, Numeric, StrftimeItems};

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Year,
    ShortYear,
    Month,
    ShortMonthName,
    MonthName,
    Day,
    Hour,
    Hour12,
    HalfDay,
    Minute,
    Second,
    Fraction,
}

impl Unit {
    /// The width that it has when no separator follows.
    pub fn width(self) -> usize {
        match self {
            Self::Year => 4,
            Self::ShortMonthName => 3,
            _ => 2,
        }
    }
}

/// `separators[i]` stands before `groups[i]`, and the last one after the last group.
#[derive(Clone, Debug)]
pub struct DateFormat {
    pub separators: Vec<String>,
    pub groups: Vec<Vec<Unit>>,
}

impl DateFormat {
    pub fn parse(format: &str) -> Result<Self> {
        let mut parsed = Self { separators: vec![String::new()], groups: Vec::new() };
        for item in StrftimeItems::new(format) {
            match item {
                Item::Literal(text) | Item::Space(text) => parsed.separate(text),
                Item::Numeric(Numeric::Year, _) => parsed.add(Unit::Year),
                Item::Numeric(Numeric::YearMod100, _) => parsed.add(Unit::ShortYear),
                Item::Numeric(Numeric::Month, _) => parsed.add(Unit::Month),
                Item::Numeric(Numeric::Day, _) => parsed.add(Unit::Day),
                Item::Numeric(Numeric::Hour, _) => parsed.add(Unit::Hour),
                Item::Numeric(Numeric::Hour12, _) => parsed.add(Unit::Hour12),
                Item::Numeric(Numeric::Minute, _) => parsed.add(Unit::Minute),
                Item::Numeric(Numeric::Second, _) => parsed.add(Unit::Second),
                Item::Numeric(Numeric::Nanosecond, _) => parsed.add(Unit::Fraction),
                Item::Fixed(Fixed::Nanosecond | Fixed::Nanosecond3 | Fixed::Nanosecond6 | Fixed::Nanosecond9) => {
                    parsed.separate(".");
                    parsed.add(Unit::Fraction);
                }
                Item::Fixed(Fixed::ShortMonthName) => parsed.add(Unit::ShortMonthName),
                Item::Fixed(Fixed::LongMonthName) => parsed.add(Unit::MonthName),
                Item::Fixed(Fixed::LowerAmPm | Fixed::UpperAmPm) => parsed.add(Unit::HalfDay),
                _ if format.contains("%i") || format.contains("%s") => {
                    return Err(Error::invalid(format!(
                        "`{format}` is in MySQL's notation, and rowsync reads strftime's"
                    ))
                    .help("write %M for minutes (not %i), %S for seconds (not %s), and %B for a month's name"));
                }
                _ => {
                    return Err(Error::invalid(format!("`{format}` has a directive that rowsync cannot read"))
                        .help("use %Y %y %m %b %B %d %e %H %I %p %M %S %f %F %T"));
                }
            }
        }
        if !parsed.has_date() && !parsed.has_time() {
            return Err(Error::invalid(format!("`{format}` has neither a year nor an hour"))
                .help("write it in strftime notation, such as %d/%m/%Y"));
        }
        if parsed.has(Unit::Hour12) != parsed.has(Unit::HalfDay) {
            return Err(Error::invalid("%I and %p need each other"));
        }
        Ok(parsed)
    }

    fn separate(&mut self, text: &str) {
        self.separators[self.groups.len()].push_str(text);
    }

    fn add(&mut self, unit: Unit) {
        let is_adjacent = self.separators[self.groups.len()].is_empty();
        match self.groups.last_mut() {
            Some(group) if is_adjacent => group.push(unit),
            _ => {
                self.groups.push(vec![unit]);
                self.separators.push(String::new());
            }
        }
    }

    fn has(&self, unit: Unit) -> bool {
        self.groups.iter().any(|group| group.contains(&unit))
    }

    pub fn has_date(&self) -> bool {
        self.has(Unit::Year) || self.has(Unit::ShortYear)
    }

    pub fn has_time(&self) -> bool {
        self.has(Unit::Hour) || self.has(Unit::Hour12)
    }
}
