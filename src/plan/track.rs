//! The values of the `track` columns, and what they say about a row.

use super::{Op, sync::Sync};
use crate::{
    schema::{Column, Kind},
    bind::Flag,
    emit::{Assignment, any_of},
    spec::{Mode, Scalar},
};

impl Sync<'_> {
    /// `value` as a literal that `column` takes.
    fn literal_for(&self, column: &Column, value: &Scalar) -> String {
        let value = match (&column.kind, value) {
            (_, Scalar::Null) => return self.null_of(column),
            (Kind::Bool, Scalar::Number(number)) => Scalar::Bool(number.as_i64() != Some(0)),
            (kind, Scalar::Bool(flag)) if kind.is_number() => Scalar::Number(u8::from(*flag).into()),
            (kind, _) if kind.has_collation() => Scalar::Text(value.to_string()),
            _ => value.clone(),
        };
        let literal = self.sql.literal(&value);
        match column.kind {
            Kind::Date | Kind::DateTime { .. } if self.sql.dialect.spells("parse_datetime") => {
                self.sql.spell("parse_datetime", &[&literal])
            }
            Kind::Enum(_) | Kind::Date | Kind::DateTime { .. } => {
                self.sql.spell("typed", &[&literal, &column.declared])
            }
            _ => literal,
        }
    }

    /// The run's instant, cut to what `column` holds, because rounding could put it in the future.
    fn now_for(&self, column: &Column) -> String {
        let now = self.planner.now();
        let (precision, length) = match column.kind {
            Kind::DateTime { precision: 0, .. } => (0, 19),
            Kind::DateTime { precision: precision @ 1..6, .. } => (precision, 20 + precision),
            Kind::Date => return self.sql.spell("to_date", &[&now]),
            _ => return now,
        };
        self.sql
            .dialect
            .convert("now_to_precision", &[&now, &length.to_string(), &10_u32.pow(6 - precision).to_string()])
    }

    /// What `op` writes to the tracked columns. For history, `Update` and `Delete` close a version.
    pub fn tracked(&self, op: Op) -> Vec<(&Column, String)> {
        let track = &self.job.track;
        let arrives = matches!(op, Op::Insert | Op::Revive | Op::Return);
        let label = match op {
            Op::Delete => &track.labels.delete,
            _ if arrives => &track.labels.insert,
            _ => &track.labels.update,
        };
        let open_until = track.open_until.clone().map_or(Scalar::Null, Scalar::Text);
        let settles_life = arrives || op == Op::Delete;
        let flag = |flag: &Flag, on: bool| self.literal_for(&flag.column, if on { &flag.yes } else { &flag.no });
        let time = |column: &Column, stamped: bool, otherwise: &Scalar| {
            if stamped { self.now_for(column) } else { self.literal_for(column, otherwise) }
        };
        [
            track.change_type.as_ref().map(|column| (column, self.literal_for(column, label))),
            track.changed_at.as_ref().map(|column| (column, self.now_for(column))),
            track.created_at.as_ref().filter(|_| op == Op::Insert).map(|column| (column, self.now_for(column))),
            track
                .deleted_at
                .as_ref()
                .filter(|_| settles_life)
                .map(|column| (column, time(column, op == Op::Delete, &Scalar::Null))),
            track
                .deleted_flag
                .as_ref()
                .filter(|_| settles_life)
                .map(|deleted| (&deleted.column, flag(deleted, op == Op::Delete))),
            track.valid_from.as_ref().filter(|_| arrives).map(|column| (column, self.now_for(column))),
            track.valid_to.as_ref().map(|column| (column, time(column, !arrives, &open_until))),
            track.is_current.as_ref().map(|current| (&current.column, flag(current, arrives))),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    pub fn tracked_assignments(&self, op: Op) -> Vec<Assignment> {
        self.tracked(op)
            .into_iter()
            .map(|(column, value)| Assignment { column: self.sql.name(&column.name), value })
            .collect()
    }

    /// Each mark of a soft delete: a condition that it is absent, and one that it is there.
    fn delete_marks(&self, alias: &str) -> Vec<(String, String)> {
        let track = &self.job.track;
        let marked_by = |column: &Column, value: &Scalar| {
            let (name, value) = (self.sql.column(alias, &column.name), self.literal_for(column, value));
            (
                if column.not_null {
                    format!("{name} <> {value}")
                } else {
                    format!("({name} IS NULL OR {name} <> {value})")
                },
                format!("{name} = {value}"),
            )
        };
        let stamped = track
            .deleted_at
            .iter()
            .map(|column| self.sql.column(alias, &column.name))
            .map(|name| (format!("{name} IS NULL"), format!("{name} IS NOT NULL")));
        let flagged = track.deleted_flag.iter().map(|flag| marked_by(&flag.column, &flag.yes));
        let labelled = track.change_type.iter().map(|column| marked_by(column, &track.labels.delete));
        stamped.chain(flagged).chain(labelled).filter(|_| self.job.soft_deletes).collect()
    }

    pub fn is_live(&self, alias: &str) -> Vec<String> {
        self.delete_marks(alias).into_iter().map(|(absent, _)| absent).collect()
    }

    pub fn is_dead(&self, alias: &str) -> String {
        any_of(&self.delete_marks(alias).into_iter().map(|(_, present)| present).collect::<Vec<_>>())
    }

    /// For history: whether a row is the open version.
    pub fn is_open(&self, alias: &str) -> Vec<String> {
        let track = &self.job.track;
        let condition = match (&track.valid_to, &track.open_until, &track.is_current) {
            _ if self.job.mode != Mode::History => None,
            (Some(column), None, _) => Some(format!("{} IS NULL", self.sql.column(alias, &column.name))),
            (Some(column), Some(open), _) => Some(format!(
                "{} = {}",
                self.sql.column(alias, &column.name),
                self.literal_for(column, &Scalar::Text(open.clone()))
            )),
            (None, _, current) => current.as_ref().map(|flag| {
                format!("{} = {}", self.sql.column(alias, &flag.column.name), self.literal_for(&flag.column, &flag.yes))
            }),
        };
        condition.into_iter().collect()
    }
}
