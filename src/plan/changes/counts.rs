//! How many rows have each op, and how that makes the reported counts.

use super::{Changes, Tuning};
use crate::{
    plan::{
        Action, Op, Step, Sum,
        source::{Detail, S},
        target::T,
    },
    spec::Mode,
    sql::*,
};

impl Changes<'_> {
    /// For history: the keys that have several open versions, as groups of the rows `T`.
    pub fn open_twice(self) -> Select {
        self.target.current_rows().repeated(T.columns(self.sync.key_names()))
    }

    fn rows_with(self, op: Op) -> Select {
        let (kept, none) = (RowId::fresh("k"), Select::when([any([])]));
        match op {
            Op::Kept => self.store.kept.as_ref().map_or(none, |rows| {
                let target = Join::inner(self.target.aliased(T), self.source.same_key(kept, T));
                rows.aliased(kept).rows().join(target).filter(self.target.is_current(T))
            }),
            Op::Offered => self.accepted(S),
            Op::Rejected => self.rejected(Detail::Reason).map_or(none, |(rows, _)| rows),
            Op::OpenTwice => self.open_twice().column(number(1).called("n")).nested(RowId::fresh("v")),
            Op::Delete if self.sync.key.is_empty() || self.store.changes.is_none() => {
                self.missing_rows(Tuning::default())
            }
            _ => self.changed(&[op]),
        }
    }

    /// A query whose `n` is the sum.
    pub fn total(self, sum: &Sum) -> Select {
        if let [(only, 1)] = sum[..] {
            return self.rows_with(only).column(count_all().called("n"));
        }
        let add = |total: Option<Expr>, &(op, sign): &(Op, i64)| match (total, self.rows_with(op).count()) {
            (Some(total), count) if sign > 0 => Some(total.plus(count)),
            (None, count) if sign > 0 => Some(count),
            (total, count) => Some(total.unwrap_or(number(0)).minus(count)),
        };
        Select::value(sum.iter().fold(None, add).unwrap_or(number(0)).called("n"))
    }

    /// A step that fetches ops and their counts.
    pub(super) fn count(self, purpose: impl Into<String>, counts: Select) -> Step {
        let hints = self.sync.spec.hints.iter().map(|hint| word(&hint.0)).collect();
        Step::new(purpose, Action::Count(Select { hints, ..counts }))
    }

    /// Counts `op` for the runner. A printed script has no use for that.
    pub fn tally(self, op: Op) -> Option<Step> {
        (!self.cx.is_printed())
            .then(|| self.count("Count the changes", self.rows_with(op).columns([op.literal(), count_all()])))
    }

    /// Inserted, updated, deleted, skipped and rejected.
    pub fn reported(self) -> [Sum; 5] {
        let sum = |ops: Vec<Op>| -> Sum { ops.into_iter().map(|op| (op, 1)).collect() };
        let kept = |sign| Vec::from_iter(self.store.kept.as_ref().map(|_| (Op::Kept, sign)));
        // Undo replaces the rows of a table without an identity, and counts those that it deletes.
        let is_replacing = self.sync.source.selector.is_some() && self.sync.key.is_empty();
        let deletes = if is_replacing { vec![Op::Delete] } else { self.applied_of(&[Op::Delete]) };
        let skipped = if self.sync.mode == Mode::Append {
            [(Op::Offered, 1)].into_iter().chain(self.applies(Op::Insert).then_some((Op::Insert, -1))).collect()
        } else {
            let ops = [Op::Insert, Op::Revive, Op::Update, Op::Move, Op::ReviveElsewhere, Op::Delete];
            [sum(ops.into_iter().filter(|op| self.finds(*op) && !self.applies(*op)).collect()), kept(1)].concat()
        };
        [
            sum(self.applied_of(&[Op::Insert, Op::Revive, Op::ReviveElsewhere])),
            sum(self.applied_of(&[Op::Update, Op::Move])),
            [sum(deletes), kept(-1)].concat(),
            skipped,
            Vec::from_iter(self.rejection(S).map(|_| (Op::Rejected, 1))),
        ]
    }
}
