//! A plan is plain data: steps, each with its purpose and what it touches.

use std::collections::BTreeSet;

use crate::{
    schema::{Column, TableName},
    bind::Hook,
    emit::{Select, Write},
    spec::Strategy,
};

/// What happens to a row. The letter is how the change set and the counts name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Insert = b'I' as isize,
    /// A soft-deleted row returns.
    Revive = b'R' as isize,
    Update = b'U' as isize,
    /// To another shard.
    Move = b'M' as isize,
    /// A soft-deleted row returns in another shard.
    Return = b'N' as isize,
    Delete = b'D' as isize,
    /// Its key is held by a row outside `target.where`.
    HeldOutside = b'X' as isize,
    LandsOutside = b'Y' as isize,
    NoShard = b'Z' as isize,
    /// Counted only: a delete that `on_referenced: keep` calls off.
    Kept = b'K' as isize,
    /// Counted only.
    Rejected = b'B' as isize,
    /// Counted only: every source row that fits.
    Offered = b'A' as isize,
}

impl Op {
    pub fn letter(self) -> String {
        char::from(self as u8).to_string()
    }

    pub fn literal(self) -> String {
        format!("'{}'", self.letter())
    }
}

#[derive(Clone, Debug)]
pub enum Action {
    /// rowsync's own SQL, which changes no synced row.
    Statement(String),
    Hook(Hook),
    /// Stores the one value of a query in a variable.
    Assign {
        name: String,
        query: Select,
    },
    Guard(Guard),
    Write(Write),
    /// Finds changes. Any rows that it returns are an op's letter and a count.
    Scan(String),
    /// Counts the rows of a child table that deletes reach.
    Reach {
        sql: String,
        table: String,
        deletes: bool,
    },
    /// Fetches an op, then the old and the new value of each column.
    Sample {
        sql: String,
        columns: Vec<String>,
    },
}

/// A query that returns the reason to refuse the run, or no row.
#[derive(Clone, Debug)]
pub struct Guard {
    pub refusal: String,
    /// The query, without its one column.
    pub rows: Select,
    /// If not empty, the query reads only `n` from its FROM, and `n` is this signed sum of counts.
    /// A runner that has the counts need not compute it again.
    pub counted: Vec<(Op, i64)>,
    pub whole: Option<Whole>,
}

/// The rows that a guard counts in order to compare `n` with them. Knowing `n`, a runner can stop counting early.
#[derive(Clone, Debug)]
pub struct Whole {
    pub rows: Select,
    /// The guard passes once there are this many rows for each of `n`.
    pub enough: f64,
}

impl Guard {
    pub fn new(rows: Select, refusal: String) -> Self {
        Self { refusal, rows: Select { columns: Vec::new(), ..rows }, counted: Vec::new(), whole: None }
    }

    pub fn query(&self) -> Select {
        let rows = self.rows.clone().column(format!("{} AS refusal", self.refusal));
        if rows.from.is_empty() || !self.counted.is_empty() { rows } else { rows.limit(1) }
    }
}

/// Which connections can carry a step out. Shared steps that follow each other run side by side.
#[derive(Clone, Debug)]
pub enum Sharing {
    /// Only the one that has the transaction and the variables.
    Main,
    Whole,
    Ranges(Split),
}

impl Sharing {
    pub fn is_shared(&self) -> bool {
        !matches!(self, Self::Main)
    }

    pub fn is_ranged(&self) -> bool {
        matches!(self, Self::Ranges(_))
    }
}

/// How to cut a statement into key ranges.
#[derive(Clone, Debug)]
pub struct Split {
    /// The table and the columns whose index gives the bounds.
    pub table: TableName,
    pub columns: Vec<Column>,
    /// In each range.
    pub rows: u64,
}

impl Split {
    /// No literal can hold a control character, so these mark the places for a range.
    const MARK: char = '\u{1}';
    const SEPARATOR: &str = "\u{2}";

    pub fn hole(columns: &[String]) -> String {
        format!("{0}{1}{0}", Self::MARK, columns.join(Self::SEPARATOR))
    }

    pub fn fill(sql: &str, range: impl Fn(&[String]) -> String) -> String {
        let filled = |hole: &str| range(&hole.split(Self::SEPARATOR).map(str::to_owned).collect::<Vec<_>>());
        sql.split(Self::MARK)
            .enumerate()
            .map(|(at, text)| if at % 2 == 1 { filled(text) } else { text.into() })
            .collect()
    }
}

/// A plain count or insert, which replaces a step if the target is still empty when its turn comes.
#[derive(Clone, Debug)]
pub struct FirstLoad {
    /// Returns a row if the target has any.
    pub any_row: String,
    pub step: Step,
}

/// A write that `commit_every` cuts into batches, by the row numbers of the work table `s`.
#[derive(Clone, Debug)]
pub struct Batch {
    pub rows: Select,
    pub size: u64,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub purpose: String,
    pub action: Action,
    /// Its sync, as an index into `Plan::syncs`.
    pub sync: Option<usize>,
    /// If not empty, the step does nothing unless its sync has a change of one of these kinds.
    pub needs: Vec<Op>,
    /// The user's table whose rows it changes.
    pub changes: Option<TableName>,
    pub destructive: bool,
    pub batch: Option<Batch>,
    pub sharing: Sharing,
    pub first_load: Option<Box<FirstLoad>>,
}

impl Step {
    pub fn new(purpose: impl Into<String>, action: Action) -> Self {
        Self {
            purpose: purpose.into(),
            action,
            sync: None,
            needs: Vec::new(),
            changes: None,
            destructive: false,
            batch: None,
            sharing: Sharing::Main,
            first_load: None,
        }
    }

    pub fn needs(self, ops: &[Op]) -> Self {
        Self { needs: ops.to_vec(), ..self }
    }

    pub fn shared(self, sharing: Sharing) -> Self {
        Self { sharing, ..self }
    }

    pub fn changes(self, table: &TableName) -> Self {
        let destructive =
            matches!(&self.action, Action::Write(Write::Delete { .. } | Write::Merge { delete: Some(_), .. }));
        Self { changes: Some(table.clone()), destructive, ..self }
    }
}

/// Keeps other runs off the targets.
#[derive(Clone, Debug, Default)]
pub struct Lock {
    pub setup: Vec<String>,
    /// Takes the lock, or returns the reason why it cannot.
    pub attempts: Vec<Guard>,
    /// The lock lasts only as long as the transaction that takes it.
    pub transactional: bool,
    pub release: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct SyncPlan {
    pub name: String,
    /// One line on what it does to which tables.
    pub summary: String,
    /// `Direct` or `Staged`, and why.
    pub strategy: Strategy,
    pub reason: String,
    /// Inserted, updated, deleted, skipped and rejected, each as a signed sum of counts.
    pub reported: [Vec<(Op, i64)>; 5],
    /// Its counts do not depend on anything that a plan leaves undone.
    pub exact: bool,
    pub hints: Vec<String>,
    pub log: Option<TableName>,
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub syncs: Vec<SyncPlan>,
    pub targets: Vec<TableName>,
    /// Session variables and their values.
    pub settings: Vec<(String, String)>,
    /// The schema to select when the connection has none.
    pub use_schema: Option<String>,
    pub lock: Lock,
    pub pre_sql: Vec<Step>,
    /// DDL, which comes first because it commits on some engines.
    pub setup: Vec<Step>,
    /// Makes the work tables anew.
    pub work_setup: Vec<Step>,
    /// The transaction.
    pub body: Vec<Step>,
    /// Drops the work tables, whatever the outcome.
    pub cleanup: Vec<String>,
    pub post_sql: Vec<Step>,
    /// A target keeps what was written to it, whatever happens next.
    pub cannot_roll_back: bool,
    /// Privileges, by table.
    pub rights: BTreeSet<(TableName, &'static str)>,
}
