//! What the planner makes: steps as plain data, each with its purpose and what it touches.

mod delivery;
mod guard;
mod ranges;
mod step;

use std::{collections::BTreeSet, fmt};

pub use delivery::*;
pub use guard::*;
pub use ranges::{Bounds, Sharing, Split};
pub use step::*;

use crate::{
    dialect::Spellings,
    spec::Strategy,
    sql::{Statement, TableName},
};

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub syncs: Vec<SyncSummary>,
    pub targets: Vec<TableName>,
    /// Session variables and their values.
    pub settings: Vec<(String, String)>,
    /// Selects a schema, when the connection has none.
    pub use_schema: Option<Statement>,
    pub lock: Lock,
    /// Comes first and commits at once, so that the log tells of a script that fails.
    pub opening: Vec<Step>,
    pub pre_sql: Vec<Step>,
    /// DDL, which comes first because it commits on some engines.
    pub setup: Vec<Step>,
    /// Reads the watermarks that other servers are to go by.
    pub before_deliveries: Vec<Step>,
    pub deliveries: Vec<Delivery>,
    /// Makes the work tables anew.
    pub work_setup: Vec<Step>,
    /// The transaction.
    pub body: Vec<Step>,
    /// Those that are not temporary.
    pub visible_work_tables: Vec<TableName>,
    pub instant: Instant,
    pub has_large_source: bool,
    /// A second pass after a commit would do nothing twice.
    pub can_repeat: bool,
    /// Drops the work tables, whatever the outcome.
    pub cleanup: Vec<Statement>,
    pub post_sql: Vec<Step>,
    /// A target keeps what was written to it, whatever happens next.
    pub cannot_roll_back: bool,
    pub rights: BTreeSet<(TableName, Right)>,
    /// By schema.
    pub creates: BTreeSet<(String, Creation)>,
    /// The schemas whose sequences it advances.
    pub sequences: BTreeSet<String>,
    /// It ends with a rollback.
    pub is_dry: bool,
    /// The targets that a dry run creates, and so has to drop.
    pub made_for_now: Vec<TableName>,
}

/// How the steps come to read the sources at one instant.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Instant {
    /// By the transaction's snapshot, by one statement, or by copies.
    #[default]
    Given,
    /// The first `steps` run before the transaction, and read `tables` through a snapshot that workers share.
    Shared { steps: usize, tables: Vec<TableName> },
    /// They do if nobody writes these tables meanwhile, which the server can tell. None are known behind a view.
    Witnessed(Vec<TableName>),
    /// They do not.
    Lacking,
}

/// Keeps other runs off the targets.
#[derive(Clone, Debug, Default)]
pub struct Lock {
    pub setup: Vec<Statement>,
    /// Each takes a lock, or returns the reason why it cannot.
    pub attempts: Vec<Guard>,
    /// The same for the session, where no second connection can hold a transaction open.
    pub session_attempts: Vec<Guard>,
    /// The lock lasts only as long as the transaction that takes it.
    pub is_transactional: bool,
    pub release: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub struct SyncSummary {
    pub name: String,
    /// One line on what it does to which tables.
    pub description: String,
    /// `Direct` or `Staged`, and why.
    pub strategy: Strategy,
    pub reason: String,
    /// Inserted, updated, deleted, skipped and rejected.
    pub reported: [Sum; 5],
    /// Its counts do not depend on anything that a plan leaves undone.
    pub is_exact: bool,
    pub hints: Vec<String>,
    /// A server's error can then show a value that is to stay hidden.
    pub has_masks: bool,
    pub has_capture: bool,
    /// The triggers that its writes fire.
    pub triggers: Vec<String>,
}

impl Program {
    /// Whether workers fill an empty target, each range in a commit of its own.
    pub fn loads_in_ranges(&self) -> bool {
        let mut loads = self.body.iter().filter_map(|step| step.first_load.as_ref());
        loads.any(|load| load.step.sharing.is_shared() && !load.step.writes().is_empty())
    }

    /// Workers commit what they find, so the transaction starts after the last of their scans, to see it.
    pub fn steps_before_transaction(&self, workers: usize) -> usize {
        match self.instant {
            _ if workers == 1 => 0,
            Instant::Shared { steps, .. } => steps,
            _ => self.body.iter().rposition(|step| step.sharing.is_shared()).map_or(0, |last| last + 1),
        }
    }

    pub fn hints(&self, step: &Step) -> &[String] {
        step.sync.map_or(&[], |sync| &self.syncs[sync].hints)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Right {
    Select,
    Insert,
    Update,
    Delete,
}

/// The kinds of table that a program makes in a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Creation {
    Lasting,
    Work,
    Temporary,
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Select => "SELECT",
            Self::Insert => "INSERT",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
        })
    }
}

impl Creation {
    pub fn rights(self, spell: &Spellings) -> &str {
        match self {
            Self::Lasting => "CREATE",
            Self::Work => spell.rights_for_work_tables.text(),
            Self::Temporary => spell.rights_for_temporary_tables.text(),
        }
    }
}
