//! What every phase of planning reads. None of it changes.

use std::collections::HashMap;

use super::Step;
use crate::{
    bind::{BoundSync, Hook},
    dialect::{Can, Dialect, Spellings},
    schema::{Catalog, Table, Trigger},
    spec::Strategy,
    sql::{Expr, Node, RowId, Select, TableName, Variable},
};

/// What a program is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    /// Counting, with SELECT rights alone.
    Count,
    Run,
    Print,
}

/// How the steps reach the server.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// In order on one connection, until one fails.
    Steps,
    /// The same through a client that shows results and may go on after an error.
    Script,
    Single,
    /// Writes, each perhaps on another connection.
    Plain,
    /// The same for guards.
    Checks,
}

impl Form {
    /// No statement can leave a variable or a work table for another.
    pub fn is_stateless(self) -> bool {
        matches!(self, Self::Single | Self::Plain | Self::Checks)
    }
}

#[derive(Clone)]
pub struct Settings {
    pub intent: Intent,
    pub strategy: Option<Strategy>,
    pub workers: usize,
    /// Other connections may take steps on.
    pub shares: bool,
    /// The sources are copied first, because something may write them meanwhile.
    pub copies_sources: bool,
    pub full_refresh: bool,
    pub allow_mass_delete: bool,
    /// The transaction is rowsync's to begin, not a host's.
    pub owns_transaction: bool,
    pub may_create: bool,
    /// The command gives a variable its value, or leaves one open.
    pub names_variables: bool,
    pub form: Form,
    /// It is a dry run.
    pub rolls_back: bool,
    /// A plan is being saved, or a saved one is run.
    pub takes_digests: bool,
    /// A reviewer is told more than the counts.
    pub measures: bool,
    /// How many changed rows to fetch.
    pub sample_rows: u64,
    /// Where to store the comparison.
    pub into: Option<TableName>,
}

/// What stands before and after the syncs.
#[derive(Clone, Default)]
pub struct Frame {
    pub pre_sql: Vec<Hook>,
    pub post_sql: Vec<Hook>,
    pub settings: Vec<(String, String)>,
    /// Steps of rowsync's own: DDL, and the first and last of the transaction.
    pub setup: Vec<Step>,
    pub first: Vec<Step>,
    pub last: Vec<Step>,
    /// Steps that come right before the sync whose source is this table.
    pub before_source: Vec<(TableName, Vec<Step>)>,
    /// For the log.
    pub spec_hash: String,
    pub variables: Option<Expr>,
}

pub struct Context<'a> {
    pub dialect: &'a Dialect,
    pub spell: &'a Spellings,
    pub catalog: &'a Catalog,
    pub syncs: &'a [BoundSync],
    pub settings: &'a Settings,
    /// Some sync commits in batches.
    pub is_batched: bool,
    /// The run's one instant.
    pub now: Expr,
    /// Those of the targets that write a table.
    pub triggers: Vec<&'a Trigger>,
    has_large_table: bool,
    home: &'a str,
    writers: HashMap<&'a TableName, Vec<usize>>,
}

pub fn now_variable(dialect: &Dialect) -> Variable {
    Variable { name: "now".into(), declared: dialect.own_types.time.clone() }
}

impl<'a> Context<'a> {
    /// Tables in the schema `home` go by their bare names.
    pub fn new(
        dialect: &'a Dialect,
        catalog: &'a Catalog,
        syncs: &'a [BoundSync],
        settings: &'a Settings,
        home: &'a str,
    ) -> Self {
        let mut writers = HashMap::<_, Vec<_>>::new();
        for (index, sync) in syncs.iter().enumerate() {
            sync.target.tables.iter().for_each(|table| writers.entry(&table.name).or_default().push(index));
        }
        let is_batched = syncs.iter().any(|sync| sync.spec.commit_every.is_some());
        let is_one_transaction =
            settings.owns_transaction && !is_batched && syncs.iter().all(|sync| sync.watermark.is_none());
        let now = match settings.form.is_stateless() || dialect.can(Can::StableNow) && is_one_transaction {
            true => dialect.spell.now.of([]),
            false => Expr::from(&now_variable(dialect)),
        };
        let triggers = syncs.iter().flat_map(|sync| &sync.target.tables).flat_map(|table| &table.triggers);
        let triggers = triggers.filter(|trigger| !trigger.writes.is_empty()).collect();
        let has_large_table = syncs.iter().any(|sync| sync.is_large(catalog));
        Self {
            dialect,
            has_large_table,
            spell: &dialect.spell,
            catalog,
            syncs,
            settings,
            is_batched,
            now,
            triggers,
            home,
            writers,
        }
    }

    pub fn can(&self, capability: Can) -> bool {
        self.dialect.can(capability)
    }

    pub fn only_reads(&self) -> bool {
        self.settings.intent == Intent::Count
    }

    pub fn is_printed(&self) -> bool {
        self.settings.intent == Intent::Print
    }

    /// Whether some sync is large enough to be compared by several connections.
    pub fn is_parallel(&self) -> bool {
        self.has_large_table && self.settings.shares && !self.is_printed() && self.can(Can::ParallelConnections)
    }

    /// Has the server look `row` up for each of `few`. It has no statistics of those, and would often scan.
    pub fn looking_up(&self, mut few: Select, row: RowId) -> Select {
        few.hints.extend(self.spell.lookup_hint.iter().map(|hint| hint.of([&Node::Alias(row).into()])));
        few
    }

    pub fn table(&self, name: &TableName) -> &'a Table {
        &self.catalog.tables[name]
    }

    /// The syncs whose target is `table`, as indexes into `syncs`.
    pub fn writers(&self, table: &TableName) -> &[usize] {
        self.writers.get(table).map_or(&[], Vec::as_slice)
    }

    pub fn label(&self, table: &TableName) -> String {
        table.label(self.home)
    }

    pub fn labels<'t>(&self, tables: impl Iterator<Item = &'t TableName>) -> String {
        let labels: Vec<_> = tables.map(|table| self.label(table)).collect();
        if let [first, _, .., last] = &labels[..] { format!("{first} … {last}") } else { labels.join(" and ") }
    }

    /// The table's schema as a text value.
    pub fn schema_of(&self, table: &TableName) -> Expr {
        if table.is_in(self.home) { self.spell.current_schema.of([]) } else { table.schema.clone().into() }
    }
}
