//! One step of a program.

use super::{Guard, Sharing};
use crate::{
    schema::Table,
    sql::{Expr, Insert, Node, Select, Statement, TableName, UserPiece, Write, text},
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
    ReviveElsewhere = b'N' as isize,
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
    /// Counted only: every source row that the run reads.
    Read = b'S' as isize,
    /// Counted only: a key with several open versions.
    OpenTwice = b'V' as isize,
}

/// Counts to add (1) or subtract (-1).
pub type Sum = Vec<(Op, i64)>;

impl Op {
    pub fn letter(self) -> String {
        char::from(self as u8).to_string()
    }

    pub fn literal(self) -> Expr {
        text(self.letter())
    }
}

/// A table for the length of a run.
#[derive(Clone, Debug)]
pub struct WorkTable {
    pub table: Table,
    /// Other connections fill it.
    pub is_shared: bool,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// A statement that changes no row.
    Execute(Statement),
    /// The user's statement, and its first word in lower case.
    Hook {
        sql: Expr,
        verb: String,
    },
    Guard(Guard),
    /// Changes the user's rows.
    Write(Write),
    /// The same for several tables, which the server checks as one.
    WriteTogether(Vec<Write>),
    /// Changes a table in which rowsync keeps something.
    Record(Write),
    Fill(Box<WorkTable>, Insert),
    /// Returns rows of an op's letter and a count.
    Count(Select),
    /// Counts the rows of a child table that the deletes remove, or else detach.
    CountChildren {
        rows: Select,
        table: String,
        are_deleted: bool,
    },
    /// Fetches an op, then the old and the new value of each column.
    Sample {
        rows: Select,
        columns: Vec<String>,
    },
    /// Fetches at most one row.
    Measure(Fact, Select),
    /// Fetches a count and sums of hashes, or else the texts to hash. `subject` names it in a saved plan.
    Digest {
        rows: Select,
        subject: String,
    },
    /// Shows the counts to whoever runs a script.
    Report(Select),
}

#[derive(Clone, Debug)]
pub enum Fact {
    RunId,
    Watermark,
    /// Why a sync with `capture` compares every row, if it does.
    FullComparison,
    /// The rows that limits are shares of.
    TargetRows,
    /// For each of these columns, the number of updates that change it.
    ChangedColumns(Vec<String>),
}

/// A branch: a plain count or insert, which replaces a step if the target is still empty when its turn comes.
#[derive(Clone, Debug)]
pub struct FirstLoad {
    /// Returns a row if the target has any.
    pub any_row: Select,
    pub step: Step,
}

/// A write that `commit_every` cuts into batches, by the row numbers of the work table.
#[derive(Clone, Debug)]
pub struct Batch {
    pub rows: Select,
    pub number: Expr,
    pub size: u64,
    /// Steps for the same rows and the same commit.
    pub before: Vec<Step>,
    pub after: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub purpose: String,
    pub action: Action,
    /// Its sync, as an index into `Program::syncs`.
    pub sync: Option<usize>,
    /// If not empty, the step does nothing unless its sync has a change of one of these kinds.
    pub needs: Vec<Op>,
    pub batch: Option<Batch>,
    pub sharing: Sharing,
    pub first_load: Option<Box<FirstLoad>>,
    pub reads_source: bool,
}

impl Step {
    pub fn new(purpose: impl Into<String>, action: Action) -> Self {
        let purpose = purpose.into();
        Self {
            purpose,
            action,
            sync: None,
            needs: Vec::new(),
            batch: None,
            sharing: Sharing::Main,
            first_load: None,
            reads_source: false,
        }
    }

    pub fn execute(purpose: impl Into<String>, statement: Statement) -> Self {
        Self::new(purpose, Action::Execute(statement))
    }

    pub fn write(purpose: impl Into<String>, write: impl Into<Write>) -> Self {
        Self::new(purpose, Action::Write(write.into()))
    }

    pub fn record(purpose: impl Into<String>, write: impl Into<Write>) -> Self {
        Self::new(purpose, Action::Record(write.into()))
    }

    pub fn needs(self, ops: &[Op]) -> Self {
        Self { needs: ops.to_vec(), ..self }
    }

    pub fn shared(self, sharing: Sharing) -> Self {
        Self { sharing, ..self }
    }

    pub fn of_sync(self, sync: usize) -> Self {
        let first_load = self.first_load.map(|load| Box::new(FirstLoad { step: load.step.of_sync(sync), ..*load }));
        Self { sync: Some(sync), first_load, ..self }
    }

    /// Whether it is a hook that some engines refuse inside a transaction.
    pub fn stands_alone(&self) -> bool {
        const VERBS: [&str; 5] = ["vacuum", "pragma", "attach", "reindex", "cluster"];
        let Action::Hook { sql, verb } = &self.action else { return false };
        let is_concurrent =
            |piece: &UserPiece| matches!(piece, UserPiece::Text(text) if text.to_lowercase().contains("concurrently"));
        VERBS.contains(&verb.as_str()) || matches!(&**sql, Node::User(sql) if sql.pieces.iter().any(is_concurrent))
    }

    /// The table of rowsync's own that it writes.
    pub fn written_table(&self) -> Option<&TableName> {
        match &self.action {
            Action::Fill(_, insert) => Some(&insert.table),
            Action::Record(write) => Some(write.table()),
            _ => None,
        }
    }

    /// Its changes to the user's rows.
    pub fn writes(&self) -> &[Write] {
        match &self.action {
            Action::Write(write) => std::slice::from_ref(write),
            Action::WriteTogether(writes) => writes,
            _ => &[],
        }
    }

    /// The statement as a run sends it.
    pub fn statement(&self) -> Statement {
        match &self.action {
            Action::Execute(statement) => statement.clone(),
            Action::Hook { sql, .. } => Statement::Command(sql.clone()),
            Action::Guard(guard) => Statement::Query(guard.query().into()),
            Action::Write(write) | Action::Record(write) => Statement::Write(write.clone()),
            Action::WriteTogether(writes) => Statement::Together(writes.clone()),
            Action::Fill(_, insert) => Statement::Write(insert.clone().into()),
            Action::Count(rows)
            | Action::CountChildren { rows, .. }
            | Action::Sample { rows, .. }
            | Action::Measure(_, rows)
            | Action::Digest { rows, .. }
            | Action::Report(rows) => Statement::Query(rows.clone().into()),
        }
    }
}
