//! Which kinds of change a sync finds, and which it writes. This is all that a mode decides about them.

use super::Changes;
use crate::{
    plan::Op,
    schema::Kind,
    spec::{Mode, Operation},
    sql::{Expr, Variable},
};

const WRITTEN: [(Op, Operation); 6] = [
    (Op::Insert, Operation::Insert),
    (Op::Revive, Operation::Insert),
    (Op::Update, Operation::Update),
    (Op::Move, Operation::Update),
    (Op::ReviveElsewhere, Operation::Insert),
    (Op::Delete, Operation::Delete),
];

impl Changes<'_> {
    /// Whether the change set can hold `op`.
    pub fn finds(self, op: Op) -> bool {
        let sync = self.sync;
        let touches_known_rows = sync.mode != Mode::Append && !sync.key.is_empty();
        match op {
            Op::Revive => touches_known_rows && sync.soft_deletes,
            Op::Update => touches_known_rows && sync.fields.iter().any(|field| field.compared),
            Op::Move => touches_known_rows && sync.is_sharded(),
            Op::ReviveElsewhere => self.finds(Op::Move) && sync.soft_deletes,
            Op::Delete => {
                let displaces = sync.mode == Mode::Overwrite && !self.unique_keys().is_empty();
                self.looks_for_missing() || sync.mode == Mode::Changes || displaces
            }
            Op::HeldOutside => sync.target.scope.is_some() && !sync.key.is_empty(),
            Op::LandsOutside => sync.target.scope.is_some() && self.can_foresee_scope(),
            Op::NoShard => sync.is_sharded(),
            _ => true,
        }
    }

    pub fn applies(self, op: Op) -> bool {
        WRITTEN.iter().any(|(written, operation)| *written == op && self.sync.applies(*operation)) && self.finds(op)
    }

    /// Those of `ops` that this sync writes.
    pub fn applied_of(self, ops: &[Op]) -> Vec<Op> {
        ops.iter().copied().filter(|op| self.applies(*op)).collect()
    }

    pub fn applied(self) -> Vec<Op> {
        self.applied_of(&WRITTEN.map(|(op, _)| op))
    }

    /// The ops that add a row. History adds one for a change as well.
    pub fn inserting_ops(self) -> Vec<Op> {
        self.applied_of(if self.sync.mode == Mode::History { &[Op::Insert, Op::Update] } else { &[Op::Insert] })
    }

    /// The ops that give a stored row new values.
    pub fn rewriting_ops(self) -> Vec<Op> {
        self.applied_of(if self.sync.mode == Mode::History { &[] } else { &[Op::Update, Op::Revive] })
    }

    /// The ops by which a row changes its shard.
    pub fn moving_ops(self) -> Vec<Op> {
        self.applied_of(&[Op::Move, Op::ReviveElsewhere])
    }

    /// Whether rows can really leave the table in this run.
    pub fn removes_rows(self) -> bool {
        self.sync.removes_rows() && self.applies(Op::Delete)
    }

    pub fn looks_for_missing(self) -> bool {
        match &self.sync.watermark {
            Some(mark) if mark.refresh_mirrors => self.cx.settings.full_refresh || mark.full_refresh_every.is_some(),
            _ => self.sync.deletes_missing(),
        }
    }

    /// The variable that is 1 when an upsert deletes, if that depends on the day.
    pub fn refresh_variable(self) -> Option<Variable> {
        let mark =
            self.sync.watermark.as_ref().filter(|mark| mark.refresh_mirrors && !self.cx.settings.full_refresh)?;
        mark.full_refresh_every
            .map(|_| Variable { name: format!("refresh_{}", self.index + 1), declared: "integer".into() })
    }

    pub fn refresh_is_due(self) -> Option<Expr> {
        self.refresh_variable().map(|is_due| Expr::from(&is_due).equals(1))
    }

    /// Whether every column in `target.where` has a value that is known before the row is written.
    pub fn can_foresee_scope(self) -> bool {
        let has_known_default = |name| {
            let column = self.sync.table().column(name);
            column.is_some_and(|column| {
                !column.generated
                    && !column.numbered
                    && column.kind != Kind::Unknown
                    && column.constant_default().is_some()
            })
        };
        let is_tracked =
            |name| self.sync.track.columns().any(|column| column.name == name && column.kind != Kind::Unknown);
        let mut columns = self.sync.target.scope.iter().flat_map(|scope| scope.columns());
        columns.all(|name| self.sync.field(name).is_some() || is_tracked(name) || has_known_default(name))
    }

    /// A column that makes every insert fail, since no trigger can fill it either.
    pub fn unfilled_column(self) -> Option<String> {
        self.sync.unfilled_columns().find(|_| !self.sync.table().has_triggers()).map(|column| column.name.clone())
    }
}
