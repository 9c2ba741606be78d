//! How many rows have each op, and how that makes the reported counts.

use itertools::Itertools;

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

fn add_up(sum: &Sum, count: impl Fn(Op) -> Expr) -> Expr {
    let add = |total: Option<Expr>, &(op, sign): &(Op, i64)| match (total, count(op)) {
        (Some(total), count) if sign > 0 => Some(total.plus(count)),
        (None, count) if sign > 0 => Some(count),
        (total, count) => Some(total.unwrap_or(number(0)).minus(count)),
    };
    sum.iter().fold(None, add).unwrap_or(number(0))
}

impl Changes<'_> {
    /// For history: the keys that have several open versions, as groups of the rows `T`.
    pub fn open_twice(self) -> Select {
        self.target.current_rows().repeated(T.columns(self.sync.key_names()))
    }

    fn rows_with(self, op: Op) -> Select {
        let (kept, none) = (RowId::fresh("k"), Select::when([any([])]));
        match op {
            Op::Kept => self.store.kept.as_ref().map_or(none, |rows| {
                let target = Join::inner(self.target.aliased(T), self.by_stored_keys().source.same_key(kept, T));
                rows.aliased(kept).rows().join(target).filter(self.target.is_current(T))
            }),
            Op::Offered => self.accepted(S),
            Op::Read => self.source.rows_read(),
            Op::Rejected => self.rejected(Detail::Reason).map_or(none, |(rows, _)| rows),
            Op::OpenTwice => self.open_twice().column(number(1).called("n")).nested(RowId::fresh("v")),
            Op::Delete if !self.is_listed(op) => self.missing_rows(Tuning::default()),
            _ => self.changed(&[op]),
        }
    }

    /// Whether the rows with `op` are among those that `changed` gives.
    fn is_listed(self, op: Op) -> bool {
        match op {
            Op::Kept | Op::Offered | Op::Read | Op::Rejected | Op::OpenTwice => false,
            Op::Delete => !self.sync.key.is_empty() && self.store.changes.is_some(),
            _ => true,
        }
    }

    /// The value of each sum, and the query to take them from, which compares the tables only once.
    pub fn totals(self, sums: &[Sum]) -> (Select, Vec<Expr>) {
        let listed = sums.iter().flatten().map(|(op, _)| *op).filter(|op| self.is_listed(*op)).unique().collect_vec();
        let count = |op| match self.is_listed(op) {
            true => call("COUNT", [case([(self.has_op(S, &[op]), number(1))], None)]),
            false => self.rows_with(op).count(),
        };
        let rows = if listed.is_empty() { Select::default() } else { self.changed_ops(&listed) };
        (rows, sums.iter().map(|sum| add_up(sum, count)).collect())
    }

    /// A query whose `n` is the sum.
    pub fn total(self, sum: &Sum) -> Select {
        if let [(only, 1)] = sum[..] {
            return self.rows_with(only).column(count_all().called("n"));
        }
        Select::value(add_up(sum, |op| self.rows_with(op).count()).called("n"))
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
