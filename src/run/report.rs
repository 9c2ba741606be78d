//! What a plan or a run found.

use std::collections::HashMap;

use serde::Serialize;

use crate::{
    error::Error,
    plan::{Op, SyncSummary},
    spec::Strategy,
};

/// The outcome of `plan`, `run` or `undo`. As JSON, it is what `--json` prints.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rows: Vec<RowChange>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub explained: Vec<Explained>,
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
        self.syncs.iter().any(|sync| sync.inserted + sync.updated + sync.deleted > 0)
    }
}

/// What the steps of one sync have counted so far.
#[derive(Clone, Default)]
pub struct Tally {
    pub ops: HashMap<String, u64>,
    pub cascades: Vec<Cascade>,
    pub rows: Vec<RowChange>,
}

impl Tally {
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
            cascaded: self.cascades.iter().map(|cascade| cascade.rows).sum(),
            cascades: self.cascades,
            exact: sync.is_exact || has_run,
            strategy: sync.strategy,
            strategy_reason: sync.reason.clone(),
            rows: self.rows,
            explained: Vec::new(),
        }
    }
}
