//! The values of the `track` columns, and what they say about a row.

use chrono::{Datelike, Days, NaiveDate};

use super::{INCOMING, T, Target};
use crate::{
    bind::Flag,
    dialect::Can,
    plan::{Op, values::null_of},
    schema::{Column, Kind},
    spec::{Mode, Scalar},
    sql::*,
};

const DATE_LENGTH: usize = "2000-01-01".len();

/// The length of a time's ISO text at this precision.
fn time_length(precision: u32) -> usize {
    "2000-01-01 00:00:00".len() + if precision > 0 { 1 + precision as usize } else { 0 }
}

impl<'a> Target<'a> {
    /// `value` as a literal that `column` takes.
    fn literal_for(self, column: &Column, value: &Scalar) -> Expr {
        let literal = match (&column.kind, value) {
            (_, Scalar::Null) => return null_of(self.cx.dialect, column),
            (Kind::Bool, Scalar::Number(flag)) => Node::Bool(flag.as_i64() != Some(0)).into(),
            (kind, Scalar::Bool(flag)) if kind.is_number() => number(u8::from(*flag)),
            (kind, _) if kind.has_collation() => text(value.to_string()),
            _ => value.literal(),
        };
        match (&column.kind, &self.cx.spell.parse_datetime) {
            (Kind::Date | Kind::DateTime { .. }, Some(parse)) => parse.of([&literal]),
            (Kind::Enum(_) | Kind::Date | Kind::DateTime { .. }, _) => {
                self.cx.spell.typed.of([&literal, &word(&column.declared)])
            }
            _ => literal,
        }
    }

    /// The run's instant, cut to what `column` holds, because rounding could put it in the future.
    pub fn now_for(self, column: &Column) -> Expr {
        let (spell, now) = (self.cx.spell, &self.cx.now);
        match column.kind {
            Kind::DateTime { precision: precision @ 0..6, .. } => {
                spell.now_to_precision.of([now, &number(time_length(precision)), &number(10_u32.pow(6 - precision))])
            }
            Kind::Date => spell.to_date.of([now]),
            _ => now.clone(),
        }
    }

    /// The value of `valid_to` in an open version, without the digits that `column` would round.
    fn open_marker(self, column: &Column) -> Scalar {
        let Some(open) = &self.sync.track.open_until else { return Scalar::Null };
        let length = match column.kind {
            _ if self.cx.can(Can::FlexibleTypes) => None,
            Kind::Date => Some(DATE_LENGTH),
            Kind::DateTime { precision, .. } => Some(time_length(precision)),
            _ => None,
        };
        let is_excess =
            |rest: &str| length == Some(DATE_LENGTH) || rest.chars().all(|c| c.is_ascii_digit() || c == '.');
        let cut = length.and_then(|length| open.split_at_checked(length)).filter(|(_, rest)| is_excess(rest));
        Scalar::Text(cut.map_or(open.as_str(), |(kept, _)| kept).into())
    }

    /// `valid_from`, if the source gives it.
    pub fn business_time(self) -> Option<&'a Column> {
        self.sync.track.valid_from.as_ref().filter(|_| self.sync.track.has_business_time)
    }

    /// What `op` writes to the tracked columns. For history, `Update` and `Delete` close a version.
    pub fn tracked(self, op: Op) -> Vec<Assignment> {
        let track = &self.sync.track;
        let (arrives, leaves) = (matches!(op, Op::Insert | Op::Revive | Op::ReviveElsewhere), op == Op::Delete);
        let label = match op {
            Op::Delete => &track.labels.delete,
            _ if arrives => &track.labels.insert,
            _ => &track.labels.update,
        };
        let literal = |column: &Column, value: &Scalar| Assignment::new(&column.name, self.literal_for(column, value));
        let stamp = |column: &Column| Assignment::new(&column.name, self.now_for(column));
        let flag = |flag: &Flag, on: bool| literal(&flag.column, if on { &flag.yes } else { &flag.no });
        let deleted_at = |column| if leaves { stamp(column) } else { literal(column, &Scalar::Null) };
        let valid_to = |column: &Column| match self.business_time() {
            _ if arrives => literal(column, &self.open_marker(column)),
            Some(start) if leaves => {
                let (start, now) = (T.column(&start.name), self.now_for(column));
                let is_to_come = start.above(self.cx.spell.typed.of([&now, &word(&column.declared)]));
                Assignment::new(&column.name, case([(is_to_come, start)], Some(now)))
            }
            Some(start) => Assignment::new(&column.name, INCOMING.column(&start.name)),
            None => stamp(column),
        };
        let assignments = [
            track.change_type.as_ref().map(|column| literal(column, label)),
            track.changed_at.as_ref().map(stamp),
            track.created_at.as_ref().filter(|_| op == Op::Insert).map(stamp),
            track.deleted_at.as_ref().filter(|_| arrives || leaves).map(deleted_at),
            track.deleted_flag.as_ref().filter(|_| arrives || leaves).map(|deleted| flag(deleted, leaves)),
            track.valid_from.as_ref().filter(|_| arrives && !track.has_business_time).map(stamp),
            track.valid_to.as_ref().map(valid_to),
            track.is_current.as_ref().map(|current| flag(current, arrives)),
        ];
        assignments.into_iter().flatten().collect()
    }

    /// Each mark of a soft delete: a condition that it is absent, and one that it is there.
    fn delete_marks(self, row: RowId) -> impl Iterator<Item = (Expr, Expr)> {
        let track = &self.sync.track;
        let marked_by = move |column: &Column, value: &Scalar| {
            let (held, mark) = (row.column(&column.name), self.literal_for(column, value));
            let is_null = (!column.not_null).then(|| held.is_null());
            (any(is_null.into_iter().chain([held.unequals(&mark)])), held.equals(mark))
        };
        let stamped = track.deleted_at.iter().map(move |column| row.column(&column.name));
        let stamped = stamped.map(|time| (time.is_null(), time.is_not_null()));
        let flagged = track.deleted_flag.iter().map(move |flag| marked_by(&flag.column, &flag.yes));
        let labelled = track.change_type.iter().map(move |column| marked_by(column, &track.labels.delete));
        stamped.chain(flagged).chain(labelled).filter(move |_| self.sync.soft_deletes)
    }

    pub fn is_live(self, row: RowId) -> Vec<Expr> {
        self.delete_marks(row).map(|(absent, _)| absent).collect()
    }

    pub fn is_soft_deleted(self, row: RowId) -> Expr {
        any(self.delete_marks(row).map(|(_, present)| present))
    }

    /// An instant's marker depends on the zone of the session that wrote it, so any within two days will do.
    fn has_open_marker(self, column: &Column, until: &Expr, marker: &Scalar) -> Expr {
        let day = marker.to_string().get(..DATE_LENGTH).and_then(|day| day.parse::<NaiveDate>().ok());
        let literal = |day: NaiveDate| self.literal_for(column, &Scalar::Text(format!("{day} 00:00:00")));
        match day.filter(|day| matches!(column.kind, Kind::DateTime { zoned: true, .. }) && day.year() > 1970) {
            Some(day) if day.year() >= 2038 => until.at_least(literal(day - Days::new(2))),
            Some(day) => until.between(literal(day - Days::new(2)), literal(day + Days::new(3))),
            None => until.equals(self.literal_for(column, marker)),
        }
    }

    /// For history: whether a row is the open version. One without an end is open, whatever the marker.
    pub fn is_open(self, row: RowId) -> Vec<Expr> {
        let track = &self.sync.track;
        let condition = match (&track.valid_to, &track.is_current) {
            _ if self.sync.mode != Mode::History => None,
            (Some(column), _) => {
                let (until, marker) = (row.column(&column.name), self.open_marker(column));
                let is_marked = (marker != Scalar::Null).then(|| self.has_open_marker(column, &until, &marker));
                Some(any(is_marked.into_iter().chain((!column.not_null).then(|| until.is_null()))))
            }
            (None, current) => current
                .as_ref()
                .map(|flag| row.column(&flag.column.name).equals(self.literal_for(&flag.column, &flag.yes))),
        };
        Vec::from_iter(condition)
    }
}
