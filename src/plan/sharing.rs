//! Which steps of a large sync other connections can take on, and in which key ranges.

use itertools::Itertools;

use super::{Intent, Op, Sharing, Split, sync::Sync};
use crate::{
    bind::Field,
    dialect::Can,
    schema::{Catalog, Column, Index, Kind, Table},
    spec::Mode,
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
        Kind::Int { .. }
        | Kind::Decimal { .. }
        | Kind::Text { .. }
        | Kind::Binary { .. }
        | Kind::Date
        | Kind::DateTime { zoned: false, .. } => true,
        _ => column.declared == "uuid",
    }
}

fn is_filled(field: &Field) -> bool {
    field.column.not_null && field.value_type.not_null
}

impl<'a> Sync<'a> {
    pub fn is_large(&self) -> bool {
        let sources = self.job.reads.iter().filter_map(|name| self.planner.catalog.tables.get(name)?.rows);
        let targets = self.job.target.tables.iter().filter_map(|table| table.rows);
        sources.sum::<u64>().max(targets.sum()) >= Catalog::LARGE
    }

    /// Other connections see nothing of the open transaction, and none of the session's variables.
    pub fn has_workers(&self) -> bool {
        let (job, planner) = (self.job, self.planner);
        let scope_needs_now = || {
            let tracked = |scope: &crate::bind::Fragment| {
                [Op::Insert, Op::Update].iter().flat_map(|op| self.tracked(*op)).any(|(to, _)| scope.mentions(&to.name))
            };
            job.target.scope.iter().any(tracked)
        };
        planner.settings.intent != Intent::Print
            && self.can(Can::ParallelConnections)
            && (job.place.wave == 0 && job.pre_sql.is_empty() || planner.only_reads())
            && self.is_large()
            && !scope_needs_now()
    }

    /// The fields that cut both tables into ranges. They need the same order on both sides, and an index on both.
    fn split_fields(&self) -> Vec<&'a Field> {
        let job = self.job;
        let may_split = |field: &&Field| {
            job.split_key.map_or(job.is_key(field), |at| job.fields[at].name() == field.name())
                && has_plain_order(&field.column)
                && self.plain_column(field).is_some()
        };
        let serves = |index: &&Index| {
            !index.partial && (index.primary || job.split_key.is_some() || !self.can(Can::SlowIndexRanges))
        };
        let shared_prefix = |index: &Index| {
            let fields = index.columns.iter().map_while(|name| job.field(name).filter(may_split)).collect_vec();
            let names = fields.iter().filter_map(|field| self.plain_column(field)).collect_vec();
            let length = |own: &Index| own.columns.iter().zip(&names).take_while(|(a, b)| a == *b).count();
            let longest = |table: &Table| table.indexes.iter().filter(serves).map(length).max();
            let indexed = job.source.shards.iter().map(|shard| longest(&shard.table).unwrap_or(0)).min().unwrap_or(0);
            // Only a range of one column has a place for NULL.
            let filled = fields.iter().take_while(|field| is_filled(field)).count().max(1);
            fields[..indexed.min(filled)].to_vec()
        };
        job.table().indexes.iter().filter(serves).map(shared_prefix).max_by_key(Vec::len).unwrap_or_default()
    }

    /// Rows with one key are in one range on both sides only if the ranges are of the key.
    pub fn splits_both_sides(&self) -> bool {
        self.job.split_key.is_none_or(|at| self.job.key.contains(&at))
    }

    /// Whether a row's fate depends on source rows with other keys, or on other syncs.
    fn looks_beyond_key(&self) -> bool {
        let has_rivals = |fields: &Vec<&Field>| !self.is_source_unique_on(fields.iter().copied());
        self.job.mode == Mode::Append && self.other_unique_keys().iter().any(has_rivals)
            || self.job.reject.is_some() && !self.orphan_reasons("s", &[]).is_empty()
    }

    /// `by_target` takes the bounds from the target, as does a source of several shards.
    fn split(&self, by_target: bool) -> Option<Split> {
        let (job, fields) = (self.job, self.split_fields());
        // Each range of another column is joined to the whole of the other side.
        let is_linear = self.splits_both_sides()
            || job.dedupe.is_empty()
                && (job.key.is_empty() || self.is_target_indexed() && self.is_source_indexed_on(job.key_fields()));
        let is_there = job.target.missing.is_empty() || !self.planner.only_reads();
        if fields.is_empty() || !is_linear || !is_there || job.is_sharded() || self.looks_beyond_key() {
            return None;
        }
        let by_target = by_target || self.shard_count() > 1;
        let table = if by_target { job.table() } else { &job.source.shards[0].table };
        let column = |field: &&Field| {
            let column = table.column(if by_target { field.name() } else { self.plain_column(field)? })?;
            Some(Column { not_null: is_filled(field), ..column.clone() })
        };
        Some(Split {
            table: table.name.clone(),
            columns: fields.iter().map(column).collect::<Option<_>>()?,
            rows: if is_wide(&job.fields) { WIDE_RANGE_ROWS } else { RANGE_ROWS },
        })
    }

    /// How to share a read of the source. `may_split` says whether its result is the sum of those of any ranges.
    pub fn source_sharing(&self, may_split: bool) -> Sharing {
        let needs_others = self.job.reject.is_some() && self.has_workers() && self.looks_beyond_key();
        match self.has_workers() && self.job.watermark.is_none() && !needs_others {
            true => self.split(false).filter(|_| may_split).map_or(Sharing::Whole, Sharing::Ranges),
            false => Sharing::Main,
        }
    }

    /// How to share the search for rows to delete. `scans_target` says whether it reads every key of the target.
    pub fn delete_sharing(&self, scans_target: bool) -> Sharing {
        let needs_variables = self.refresh_is_due().is_some() || self.ranks_beyond_window();
        match self.has_workers() && scans_target && !needs_variables {
            true => self.split(true).map_or(Sharing::Whole, Sharing::Ranges),
            false => self.source_sharing(false),
        }
    }

    pub fn has_empty_target(&self) -> bool {
        let job = self.job;
        self.planner.settings.intent == Intent::Run
            && !job.is_sharded()
            && (job.table().rows == Some(0) || !job.target.missing.is_empty())
    }

    /// The ranges in which `commit_every` can fill an empty target side by side, without a work table.
    pub fn load_split(&self) -> Option<Split> {
        let job = self.job;
        let rows = job.spec.commit_every?.get();
        let is_plain = self.has_empty_target()
            && self.has_workers()
            && job.spec.throttle.is_none()
            && job.watermark.is_none()
            && job.reject.is_none()
            && !job.table().has_triggers()
            && self.tracked(Op::Insert).is_empty()
            && self.is_source_unique_on(self.split_fields().into_iter());
        is_plain.then(|| Some(Split { rows, ..self.split(false)? }))?
    }

    /// Builds a query whose source is only one range, if `is_ranged`.
    pub fn with_source_range<T>(&self, is_ranged: bool, build: impl FnOnce() -> T) -> T {
        let before = self.is_source_ranged.replace(is_ranged);
        let built = build();
        self.is_source_ranged.set(before);
        built
    }

    pub fn source_range(&self) -> Option<String> {
        self.is_source_ranged.get().then(|| {
            Split::hole(&self.sql.names(self.split_fields().iter().filter_map(|field| self.plain_column(field))))
        })
    }

    pub fn target_range(&self) -> String {
        Split::hole(&self.sql.columns("t", self.split_fields().iter().map(|field| field.name())))
    }
}
