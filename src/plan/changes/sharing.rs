//! Which steps of a large sync other connections can take on, and in which key ranges.

use super::Changes;
use crate::{
    bind::Field,
    dialect::Can,
    plan::{
        Intent, Op, Sharing, Split,
        source::{S, Source},
        target::T,
    },
    schema::{Column, Index, Kind, Table},
    spec::Mode,
    sql::{Expr, Node},
};

/// Small enough that one side's hash table stays in the processor's cache.
const RANGE_ROWS: u64 = 20_000;
const WIDE_RANGE_ROWS: u64 = 4_000;

fn is_wide(fields: &[Field]) -> bool {
    const MANY_COLUMNS: usize = 50;
    let is_long = |field: &Field| match field.column.kind {
        Kind::Text { chars: length, .. } | Kind::Binary { bytes: length, .. } => length.is_none_or(|most| most > 4000),
        _ => field.column.kind == Kind::Json,
    };
    fields.len() >= MANY_COLUMNS || fields.iter().any(is_long)
}

/// Whether the bounds of a range survive as literals.
fn has_plain_order(column: &Column) -> bool {
    match column.kind {
        Kind::Int { .. } | Kind::Decimal { .. } | Kind::Text { .. } | Kind::Binary { .. } => true,
        Kind::Date | Kind::DateTime { zoned: false, .. } => true,
        _ => column.declared == "uuid",
    }
}

fn is_filled(field: &Field) -> bool {
    field.column.not_null && field.value_type.not_null
}

/// The positions of the fields that cut both tables into ranges. They need the same order and an index on both sides.
pub(super) fn split_fields(source: Source) -> Vec<usize> {
    let sync = source.sync;
    let position = |name: &String| {
        let at = sync.fields.iter().position(|field| field.name() == name)?;
        let is_chosen = sync.split_key.map_or(sync.key.contains(&at), |chosen| chosen == at);
        let column = source.plain_column(&sync.fields[at])?;
        (is_chosen && has_plain_order(&sync.fields[at].column) && !sync.sees_other_rows()).then_some((at, column))
    };
    let serves = |index: &&Index| {
        !index.partial && (index.primary || sync.split_key.is_some() || !source.cx.can(Can::SlowIndexRanges))
    };
    let shared_prefix = |index: &Index| {
        let (positions, names): (Vec<_>, Vec<_>) = index.columns.iter().map_while(position).unzip();
        let length = |own: &Index| own.columns.iter().zip(&names).take_while(|(a, b)| a == *b).count();
        let longest = |table: &Table| table.indexes.iter().filter(serves).map(length).max().unwrap_or(0);
        let indexed = sync.source.shards.iter().map(|shard| longest(&shard.table)).min().unwrap_or(0);
        // Only a range of one column has a place for NULL.
        let filled = positions.iter().take_while(|&&at| is_filled(&sync.fields[at])).count().max(1);
        positions[..indexed.min(filled)].to_vec()
    };
    sync.table().indexes.iter().filter(serves).map(shared_prefix).max_by_key(Vec::len).unwrap_or_default()
}

impl<'a> Changes<'a> {
    fn split_fields(self) -> &'a [&'a Field] {
        &self.sets[self.index].split_fields
    }

    /// The same change set, with a source that is read one key range at a time, or else whole.
    pub fn in_ranges_if(self, is_ranged: bool) -> Self {
        Self { source: Source { range: if is_ranged { self.split_fields() } else { &[] }, ..self.source }, ..self }
    }

    pub(super) fn target_in_range(self) -> Expr {
        Node::InRange(T.columns(self.split_fields().iter().map(|field| field.name()))).into()
    }

    pub fn is_large(self) -> bool {
        self.sync.is_large(self.cx.catalog)
    }

    /// Other connections see nothing of the open transaction, and none of the session's variables.
    pub fn has_workers(self) -> bool {
        let (sync, cx) = (self.sync, self.cx);
        let scope_needs_now =
            sync.target.scope.iter().any(|scope| sync.track.columns().any(|column| scope.mentions(&column.name)));
        cx.is_parallel()
            && self.source.copy.is_none()
            && (sync.place.wave == 0 && sync.pre_sql.is_empty() || cx.only_reads())
            && self.is_large()
            && !scope_needs_now
    }

    /// Rows with one key are in one range on both sides only if the ranges are of the key.
    pub fn splits_both_sides(self) -> bool {
        self.sync.split_key.is_none_or(|at| self.sync.key.contains(&at))
    }

    /// Whether a row's fate depends on source rows with other keys, or on other syncs.
    fn looks_beyond_key(self) -> bool {
        self.sync.mode == Mode::Append && self.unique_keys().iter().any(|unique| self.can_source_repeat(unique))
            || self.sync.reject.is_some() && !self.faults_among_rows(S).is_empty()
    }

    /// The ranges of the source, or for a source of several shards those of the target. All passes have the same.
    fn split(self) -> Option<Split> {
        let (sync, fields) = (self.sync, self.split_fields());
        // Each range of another column is joined to the whole of the other side.
        let are_keys_indexed =
            sync.key.is_empty() || self.target.is_indexed() && self.source.is_indexed_on(sync.key_fields());
        let is_linear = self.splits_both_sides() || sync.dedupe.is_empty() && are_keys_indexed;
        let is_there = sync.target.missing.is_empty() || !self.cx.only_reads();
        if fields.is_empty() || !is_linear || !is_there || sync.is_sharded() || self.looks_beyond_key() {
            return None;
        }
        let by_target = sync.source.shard_count() > 1;
        let table = if by_target { sync.table() } else { &sync.source.shards[0].table };
        let column = |field: &&Field| {
            let column = table.column(if by_target { field.name() } else { self.source.plain_column(field)? })?;
            Some(Column { not_null: is_filled(field), ..column.clone() })
        };
        let rows = if is_wide(&sync.fields) { WIDE_RANGE_ROWS } else { RANGE_ROWS };
        Some(Split { table: table.reference(), columns: fields.iter().map(column).collect::<Option<_>>()?, rows })
    }

    /// How to share a read of the source whose result is not the sum of those of its ranges.
    pub fn whole_source_sharing(self) -> Sharing {
        let is_shared = self.has_workers()
            && self.sync.watermark.is_none()
            && !(self.sync.reject.is_some() && self.looks_beyond_key());
        if is_shared { Sharing::Whole } else { Sharing::Main }
    }

    /// How to share a read of the source that any ranges can serve.
    pub fn source_sharing(self) -> Sharing {
        match self.whole_source_sharing() {
            Sharing::Main => Sharing::Main,
            whole => self.split().map_or(whole, Sharing::Ranges),
        }
    }

    /// How to share a read of every key of the target.
    pub(super) fn target_sharing(self) -> Sharing {
        match self.has_workers() && self.refresh_is_due().is_none() {
            true => self.split().map_or(Sharing::Whole, Sharing::Ranges),
            false => Sharing::Main,
        }
    }

    pub fn has_empty_target(self) -> bool {
        let sync = self.sync;
        self.cx.settings.intent == Intent::Run
            && !sync.is_sharded()
            && (sync.table().rows == Some(0) || !sync.target.missing.is_empty())
    }

    /// The ranges in which `commit_every` can fill an empty target side by side, without a work table.
    pub fn load_split(self) -> Option<Split> {
        let sync = self.sync;
        let rows = sync.spec.commit_every?.get();
        let is_plain = sync.spec.throttle.is_none()
            && sync.watermark.is_none()
            && sync.reject.is_none()
            && !sync.table().has_triggers()
            && self.target.tracked(Op::Insert).is_empty();
        let can_split = self.has_empty_target()
            && self.has_workers()
            && self.source.is_unique_on(self.split_fields().iter().copied());
        (is_plain && can_split).then(|| Some(Split { rows, ..self.split()? }))?
    }
}
