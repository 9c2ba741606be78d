//! Which rows of the source a run compares.

use super::{OWN, Source, noted::keys_in};
use crate::{
    bind::{BoundSync, Watermark},
    plan::{Context, target::Target},
    schema::Kind,
    spec::{Mode, Operation},
    sql::{Expr, Query, RowId, Variable, any},
};

pub enum Reads {
    All,
    /// The rows at or past a watermark.
    Since {
        /// For each shard.
        starts: Vec<Expr>,
        /// Also those whose key the target lacks, because an earlier run may have deleted it.
        and_absent: bool,
    },
    /// The rows whose keys this query lists, each once, under the names of the key's fields.
    Noted(Query),
}

/// A variable in the watermark's type, for one shard of the sync at `index`.
pub fn mark_variable(role: &str, mark: &Watermark, index: usize, shard: usize) -> Variable {
    let declared = match &mark.column.kind {
        Kind::DateTime { zoned: true, .. } => "timestamptz",
        Kind::Date => "date",
        _ if mark.is_time => "timestamp",
        Kind::Int { .. } => "bigint",
        _ => "numeric",
    };
    Variable { name: format!("{role}_{}_{}", index + 1, shard + 1), declared: declared.into() }
}

impl Reads {
    pub fn of(cx: &Context, sync: &BoundSync, index: usize) -> Self {
        if let Some(capture) = sync.narrowing_capture() {
            return Self::Noted(keys_in(sync, &capture.log.name).into());
        }
        let and_absent = matches!(sync.mode, Mode::Mirror | Mode::History) && sync.applies(Operation::Insert);
        // A key's winner can leave the source, and so let an older row win.
        let can_look_keys_up = sync.dedupe.is_empty()
            && Target { cx, sync }.is_indexed()
            && !sync.is_sharded()
            && sync.key_fields().all(|field| field.value.as_column().is_some());
        match &sync.watermark {
            // A new row can change what a window function gives for any other.
            Some(mark) if !sync.sees_other_rows() && (can_look_keys_up || !and_absent) => {
                let start = |shard| Expr::from(&mark_variable("since", mark, index, shard));
                Self::Since { starts: (0..sync.source.shard_count()).map(start).collect(), and_absent }
            }
            _ => Self::All,
        }
    }
}

impl Source<'_> {
    /// The condition for the rows of one shard that this run compares, unless it compares all.
    pub(super) fn is_read(self, shard: usize) -> Option<Expr> {
        let (Reads::Since { starts, and_absent }, Some(mark)) = (self.reads, &self.sync.watermark) else { return None };
        let value = OWN.column(&mark.column.name);
        let is_absent = and_absent.then(|| {
            let (target, row) = (Target { cx: self.cx, sync: self.sync }, RowId::fresh("t"));
            let keys = self
                .sync
                .key_fields()
                .map(|field| self.matches(field, &row.column(field.name()), &self.value(field).expr));
            target.aliased(row).rows().filter(keys).filter(target.is_live(row)).filter(target.is_open(row)).not_exists()
        });
        let is_unmarked = (!mark.column.not_null).then(|| value.is_null());
        Some(any([Some(value.at_least(&starts[shard])), is_unmarked, is_absent].into_iter().flatten()))
    }

    /// Whether the rows that this run reads depend on what the target has.
    pub fn consults_target(self) -> bool {
        self.copy.is_none() && matches!(self.reads, Reads::Since { and_absent: true, .. })
    }

    /// With `dedupe`, a row that this run does not read can beat one that it does.
    pub fn ranks_unread_rows(self) -> bool {
        let (Reads::Since { .. }, Some(mark), Some(first)) =
            (self.reads, &self.sync.watermark, self.sync.dedupe.first())
        else {
            return false;
        };
        let is_by_mark = first.descending && first.value.as_column() == Some(&mark.column.name) && mark.column.not_null;
        !(is_by_mark && self.sync.source.shard_count() == 1)
    }
}
