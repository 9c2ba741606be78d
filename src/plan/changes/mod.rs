//! The change set: each row that differs, with its op. Guards, counts and writes all read it,
//! from a work table once one is filled, and else from the query that would fill it.

mod accepted;
mod clashes;
mod comparison;
mod counts;
mod leaving;
mod ops;
mod orphans;
mod recursion;
mod scan;
mod sharing;

pub use clashes::UniqueKey;
pub use comparison::Tuning;
pub use recursion::{TREE, closure, recursive};
pub use scan::{first_load, scan};

use super::{
    Context, Guard, Op, REFUSAL_PREFIX, Step,
    source::{Reads, S, Source, SourceCopy, field_values},
    target::Target,
    values::Value,
};
use crate::{
    bind::{BoundSync, Field},
    sql::{Expr, Node, RowId, Rows, Select, TableName, any, message, text},
};

/// Where the rows of a change set are, at some point of the schedule.
#[derive(Clone, Default)]
pub struct Store {
    /// The work table, once it is filled.
    pub changes: Option<TableName>,
    /// The work table with the rejected rows, likewise.
    pub rejects: Option<TableName>,
    /// The keys that `on_referenced: keep` spares, once they are known.
    pub kept: Option<Rows>,
}

/// One sync's change set. A phase that stores rows returns a new `store`.
pub struct ChangeSet<'a> {
    values: Vec<Value<'a>>,
    pub reads: Reads,
    split_fields: Vec<&'a Field>,
    /// It gets work tables.
    pub is_staged: bool,
    pub store: Store,
    /// What is read in the source's place, once it is filled.
    pub copy: Option<SourceCopy>,
}

impl<'a> ChangeSet<'a> {
    pub fn new(cx: &'a Context<'a>, index: usize) -> Self {
        let sync = &cx.syncs[index];
        let (values, reads) = (field_values(cx, sync), Reads::of(cx, sync, index));
        let positions = sharing::split_fields(Source::new(cx, sync, &values, &reads));
        let split_fields = positions.into_iter().map(|at| &sync.fields[at]).collect();
        Self { values, reads, split_fields, is_staged: false, store: Store::default(), copy: None }
    }
}

/// One change set, seen among those of the other syncs.
#[derive(Clone, Copy)]
pub struct Changes<'a> {
    pub cx: &'a Context<'a>,
    pub sync: &'a BoundSync,
    pub index: usize,
    pub source: Source<'a>,
    pub target: Target<'a>,
    pub is_staged: bool,
    pub store: &'a Store,
    sets: &'a [ChangeSet<'a>],
    is_one_batch: bool,
    /// The syncs whose rows are being judged further out, and so are taken as they fit.
    judged: &'a [usize],
}

impl<'a> Changes<'a> {
    pub fn of(cx: &'a Context<'a>, sets: &'a [ChangeSet<'a>], index: usize) -> Self {
        let (sync, ChangeSet { values, reads, is_staged, store, copy, .. }) = (&cx.syncs[index], &sets[index]);
        let (source, target) =
            (Source { copy: copy.as_ref(), ..Source::new(cx, sync, values, reads) }, Target { cx, sync });
        Self { cx, sync, index, source, target, is_staged: *is_staged, store, sets, is_one_batch: false, judged: &[] }
    }

    /// Change sets like these, that have nothing stored.
    pub fn unstored(cx: &'a Context<'a>, sets: &[ChangeSet]) -> Vec<ChangeSet<'a>> {
        let like =
            |(index, set): (usize, &ChangeSet)| ChangeSet { is_staged: set.is_staged, ..ChangeSet::new(cx, index) };
        sets.iter().enumerate().map(like).collect()
    }

    /// The change sets of the syncs whose target is `table`.
    pub fn writers(self, table: &TableName) -> impl Iterator<Item = Self> + use<'a> {
        let writers = self.cx.writers(table).to_vec().into_iter();
        writers.map(move |index| Self { judged: self.judged, ..Self::of(self.cx, self.sets, index) })
    }

    pub fn has_op(self, row: RowId, ops: &[Op]) -> Expr {
        match ops {
            [only] => row.own("rowsync_op").equals(only.literal()),
            _ => row.own("rowsync_op").is_in(ops.iter().map(|op| op.literal())),
        }
    }

    /// The rows of the work table that have one of `ops`.
    pub fn staged_rows(self, id: RowId, ops: &[Op]) -> Option<Select> {
        let in_batch = self.is_one_batch.then(|| Node::InRange(vec![id.own("rowsync_n")]).into());
        Some(self.store.changes.as_ref()?.aliased(id).rows().filter([self.has_op(id, ops)]).filter(in_batch))
    }

    /// The same change set, with only the rows of the batch that is being written.
    pub fn in_one_batch(self) -> Self {
        Self { is_one_batch: true, ..self }
    }

    /// The rows that may be written: those of the work table with one of `ops`, or else all that are offered.
    pub fn incoming(self, id: RowId, ops: &[Op]) -> Select {
        self.staged_rows(id, ops).unwrap_or_else(|| self.offered(id))
    }

    /// `incoming`, for looking up by `fields`.
    pub fn incoming_by<'f>(self, fields: impl IntoIterator<Item = &'f Field>, id: RowId, ops: &[Op]) -> Select {
        self.staged_rows(id, ops).unwrap_or_else(|| self.source.for_lookup(self.offered(id), id, fields))
    }

    /// Exactly the rows `S` that have one of `ops`.
    pub fn changed(self, ops: &[Op]) -> Select {
        self.changed_with(ops, &self.sync.fields)
    }

    /// The same, for a query that reads nothing but their op.
    fn changed_ops(self, ops: &[Op]) -> Select {
        self.changed_with(ops, &[])
    }

    fn changed_with(self, ops: &[Op], fields: &[Field]) -> Select {
        self.staged_rows(S, ops).unwrap_or_else(|| {
            let comparison = self.comparison(Tuning::default());
            let fields = S.columns(fields.iter().map(Field::name));
            comparison
                .rows
                .column(comparison.op.called("rowsync_op"))
                .columns(fields)
                .nested(S)
                .filter([self.has_op(S, ops)])
        })
    }

    /// Whether an update gives the target's `row` another value in one of `fields`, if one can.
    pub fn will_change(self, row: RowId, fields: &[&Field]) -> Option<Expr> {
        let (source, incoming, ops) = (self.source, RowId::fresh("m"), self.rewriting_ops());
        if fields.is_empty() || ops.is_empty() {
            return None;
        }
        // Without a work table, a difference in a field that is not compared does not make an update.
        let is_rewritten = (self.store.changes.is_none()
            && !(self.applies(Op::Update) && fields.iter().all(|field| field.compared)))
        .then(|| {
            let returns = self.applies(Op::Revive).then(|| self.target.is_soft_deleted(row));
            any(returns
                .into_iter()
                .chain(source.differs(incoming, row).into_iter().filter(|_| self.applies(Op::Update))))
        });
        let rows =
            self.incoming_by(self.sync.key_fields(), incoming, &ops).filter(source.same_key_in_source(row, incoming));
        Some(
            rows.filter([any(source.differences(fields.iter().copied(), incoming, row))]).filter(is_rewritten).exists(),
        )
    }

    /// A refusal's text, which names the sync.
    pub fn refusal(self, reason: Expr) -> Expr {
        let prefix = text(format!("{REFUSAL_PREFIX}{}: ", self.sync.name));
        message![prefix, reason]
    }

    /// Refuses the run for `reason` if `rows` has any row.
    pub fn guard(self, purpose: impl Into<String>, rows: Select, reason: Expr) -> Step {
        Guard::new(rows, self.refusal(reason)).step(purpose)
    }
}
