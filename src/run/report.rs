//! What a plan or a run found.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use indexmap::IndexMap;
use serde::Serialize;

use crate::{
    error::{Error, Result},
    plan::{Op, SyncSummary},
    spec::Strategy,
};

/// The outcome of `plan`, `run` or `undo`. As JSON, it is what `--json` prints.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Also in the log, on rejected rows and on backups.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<u64>,
    pub spec_hash: String,
    /// With secrets starred out.
    pub variables: IndexMap<String, String>,
    /// It was rolled back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// In the order in which they ran.
    pub syncs: Vec<SyncReport>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// For a plan: why a run would be refused.
    #[serde(skip)]
    pub refusal: Option<Error>,
}

/// Counts of target rows.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct SyncReport {
    pub name: String,
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
    pub skipped: u64,
    pub rejected: u64,
    /// Rows of other tables that the deletes remove or detach.
    pub cascaded: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cascades: Vec<Cascade>,
    /// False in a plan whose counts depend on `pre_sql` or an earlier sync.
    pub exact: bool,
    pub strategy: Strategy,
    pub strategy_reason: String,
    /// The time of its own steps.
    pub seconds: f64,
    /// Counted only for a sync with `log`, and in a plan for review.
    pub rows_read: Option<u64>,
    /// As a run has left it, or as a plan has found it.
    pub watermark: Option<String>,
    /// Why a sync with `capture` has compared every row, if it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_comparison: Option<String>,
    /// In a plan for review: the rows that the sync owns, the updates that change each column, and its limits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_rows: Option<u64>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub changed_columns: IndexMap<String, u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub margins: Vec<Margin>,
    /// What a saved plan holds a run to.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub digests: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rows: Vec<RowChange>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub explained: Vec<Explained>,
}

/// How close a guard is to refusing, which it does when `used` is above `allowed`.
#[derive(Clone, Debug, Serialize)]
pub struct Margin {
    /// Its key in the spec.
    pub guard: &'static str,
    pub used: u64,
    pub allowed: u64,
}

/// The rows that deletes reach in one table.
#[derive(Clone, Debug, Serialize)]
pub struct Cascade {
    pub table: String,
    /// `deleted` or `detached`.
    pub action: &'static str,
    pub rows: u64,
}

/// One sampled row.
#[derive(Clone, Debug, Serialize)]
pub struct RowChange {
    /// `insert`, `update`, `delete` or `refuse`.
    pub change: &'static str,
    pub columns: Vec<ValueChange>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ValueChange {
    pub column: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// The server's plan for one step.
#[derive(Clone, Debug, Serialize)]
pub struct Explained {
    pub step: String,
    pub plan: Vec<String>,
}

impl Report {
    /// Whether any row is, or would be, inserted, updated or deleted.
    pub fn has_changes(&self) -> bool {
        self.syncs.iter().any(SyncReport::has_changes)
    }

    pub(crate) fn into_result(mut self) -> Result<Self> {
        self.refusal.take().map_or(Ok(self), Err)
    }
}

impl SyncReport {
    pub fn has_changes(&self) -> bool {
        self.inserted + self.updated + self.deleted > 0
    }

    /// Whether there is nothing to tell of it.
    pub fn is_quiet(&self) -> bool {
        self.exact && !self.has_changes() && self.skipped + self.rejected + self.cascaded == 0
    }
}

/// What the steps of one sync have counted so far.
#[derive(Clone, Default)]
pub struct Tally {
    pub ops: HashMap<String, u64>,
    pub cascades: Vec<Cascade>,
    pub rows: Vec<RowChange>,
    pub time: Duration,
    pub watermark: Option<String>,
    pub full_comparison: Option<String>,
    pub target_rows: Option<u64>,
    pub changed_columns: IndexMap<String, u64>,
    pub digests: BTreeMap<String, String>,
}

impl Tally {
    pub fn cascaded(&self) -> u64 {
        self.cascades.iter().map(|cascade| cascade.rows).sum()
    }

    pub fn of(&self, op: Op) -> u64 {
        self.ops.get(&op.letter()).copied().unwrap_or(0)
    }

    pub fn sum(&self, terms: &[(Op, i64)]) -> i64 {
        terms.iter().map(|(op, sign)| sign * self.of(*op) as i64).sum()
    }

    pub fn counts(&self, sync: &SyncSummary) -> [u64; 5] {
        sync.reported.each_ref().map(|terms| self.sum(terms).max(0) as u64)
    }

    pub fn report(self, sync: &SyncSummary, has_run: bool) -> SyncReport {
        let [inserted, updated, deleted, skipped, rejected] = self.counts(sync);
        SyncReport {
            name: sync.name.clone(),
            inserted,
            updated,
            deleted,
            skipped,
            rejected,
            cascaded: self.cascaded(),
            seconds: self.time.as_millis() as f64 / 1000.0,
            rows_read: self.ops.get(&Op::Read.letter()).copied(),
            watermark: self.watermark,
            full_comparison: self.full_comparison,
            target_rows: self.target_rows,
            changed_columns: self.changed_columns,
            margins: Vec::new(),
            digests: self.digests,
            cascades: self.cascades,
            exact: sync.is_exact || has_run,
            strategy: sync.strategy,
            strategy_reason: sync.reason.clone(),
            rows: self.rows,
            explained: Vec::new(),
        }
    }
}
