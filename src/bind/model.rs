//! A sync after binding: every name resolved and every default filled in.

use std::{collections::HashSet, rc::Rc, time::Duration};

use itertools::Itertools;

use super::{Capture, DateFormat, Fragment, Landing, OrderTerm};
use crate::{
    schema::{Catalog, Column, ForeignKey, Rule, Table, TableName, Trigger},
    spec::{Labels, Limit, Mode, OnReferenced, Operation, Scalar, SyncSpec},
    sql::Variable,
};

pub struct BoundSync {
    /// Its place in the spec, for errors.
    pub path: String,
    pub name: String,
    pub mode: Mode,
    /// For the keys that need no binding.
    pub spec: SyncSpec,
    pub source: Source,
    pub target: Target,
    /// The copied columns, in the target's order.
    pub fields: Vec<Field>,
    /// Indexes into `fields`, in the key's order.
    pub key: Vec<usize>,
    /// Columns that are not copied and that an update returns to a default that cannot be compared.
    pub resets: Vec<Reset>,
    pub track: Track,
    pub soft_deletes: bool,
    pub dedupe: Vec<OrderTerm>,
    pub op: Option<OpColumn>,
    pub watermark: Option<Watermark>,
    pub capture: Option<Capture>,
    pub reject: Option<Reject>,
    pub log: Option<TableName>,
    pub split_key: Option<usize>,
    pub pre_sql: Vec<Hook>,
    pub post_sql: Vec<Hook>,
    /// Each with its name.
    pub assertions: Vec<(String, Fragment)>,
    /// Every table that it reads besides its target.
    pub reads: Vec<TableName>,
    /// It reads a view or calls a stored function, and so perhaps any table.
    pub reads_view: bool,
    /// The lower-case names that those use, if they are known.
    pub indirect_names: Option<HashSet<String>>,
    pub place: Place,
}

/// Where a sync stands among the others.
#[derive(Default)]
pub struct Place {
    /// The syncs of one wave are all compared before any of them writes.
    pub wave: usize,
    /// The wave that ends with this sync's late writes: its deletes and its late links.
    pub last_wave: usize,
    /// Its deletes wait until synced children have moved or left.
    pub deletes_late: bool,
    /// Foreign keys whose parents are written after this table or together with it.
    pub late_keys: Vec<ForeignKey>,
    /// What it finds can change by what ran before it.
    pub depends_on_earlier: bool,
    /// The same, where it is the source's own rows that can change, and not only the target's.
    pub source_waits: bool,
}

pub struct Shard {
    /// The name as listed.
    pub label: String,
    pub table: Rc<Table>,
}

#[derive(Default)]
pub struct Source {
    /// Empty for a query.
    pub shards: Vec<Shard>,
    pub query: Option<Fragment>,
    pub columns: Vec<Column>,
    /// Its columns are not known.
    pub open: bool,
    pub filter: Option<Fragment>,
    /// All but `filter` sees these in the place of their columns.
    pub masks: Vec<Mask>,
    /// For a backup: only the rows in which this column equals this variable.
    pub selector: Option<(String, Variable)>,
    /// For a file or another server. The shards are then the work tables that receive its rows.
    pub landing: Option<Landing>,
}

pub struct Mask {
    pub column: String,
    pub value: Fragment,
}

pub struct Target {
    /// One, unless it is sharded. All have the shape of the first.
    pub tables: Vec<Rc<Table>>,
    pub shard_by: Option<Fragment>,
    pub scope: Option<Fragment>,
    /// Tables that `create` has yet to make.
    pub missing: Vec<TableName>,
    /// Columns that `new_columns: add` has yet to add.
    pub additions: Vec<Column>,
}

pub struct Field {
    pub column: Column,
    /// An expression over source columns.
    pub value: Fragment,
    pub value_type: Column,
    /// The declared type of a typed field.
    pub read_as: Option<Column>,
    pub length: Option<u32>,
    pub format: Option<DateFormat>,
    pub null_if: Vec<String>,
    pub separators: Option<Separators>,
    /// The value is the column's own default.
    pub is_default: bool,
    pub compared: bool,
    pub updated: bool,
}

/// How a number is written.
#[derive(Clone, Copy)]
pub struct Separators {
    pub thousands: Option<char>,
    pub decimal: char,
}

pub struct Reset {
    pub column: Column,
    /// The default over the target's columns, if the catalog tells it.
    pub expression: Option<Fragment>,
}

/// What becomes of a child whose parent is deleted.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Blocks,
    Deleted,
    Detached,
}

pub struct Flag {
    pub column: Column,
    pub yes: Scalar,
    pub no: Scalar,
}

#[derive(Default)]
pub struct Track {
    pub change_type: Option<Column>,
    pub labels: Labels,
    pub changed_at: Option<Column>,
    pub created_at: Option<Column>,
    pub deleted_at: Option<Column>,
    pub deleted_flag: Option<Flag>,
    pub valid_from: Option<Column>,
    /// `valid_from` is a field, which the source gives instead of the clock.
    pub has_business_time: bool,
    pub valid_to: Option<Column>,
    pub open_until: Option<String>,
    pub is_current: Option<Flag>,
}

impl Track {
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        let flags = [&self.deleted_flag, &self.is_current].into_iter().flatten().map(|flag| &flag.column);
        [&self.change_type, &self.changed_at, &self.created_at, &self.deleted_at, &self.valid_from, &self.valid_to]
            .into_iter()
            .flatten()
            .chain(flags)
    }
}

pub struct OpColumn {
    pub column: Column,
    pub upsert: Vec<String>,
    pub delete: Vec<String>,
    pub ignore: Vec<String>,
}

pub struct Watermark {
    pub column: Column,
    pub is_time: bool,
    /// In seconds for a time.
    pub lookback: f64,
    /// For a number, how long a row below it may take to commit.
    pub delay: Option<Duration>,
    pub full_refresh_every: Option<Duration>,
    pub refresh_mirrors: bool,
}

pub struct Reject {
    pub into: TableName,
    pub max: Limit,
}

#[derive(Clone, Debug)]
pub struct Hook {
    pub sql: Fragment,
    /// The first word, in lower case.
    pub verb: String,
}

impl Hook {
    /// Whether it can stand inside a transaction.
    pub fn is_dml(&self) -> bool {
        ["insert", "update", "delete", "merge", "replace", "select", "with", "call", "do"].contains(&self.verb.as_str())
    }
}

impl BoundSync {
    pub fn table(&self) -> &Table {
        &self.target.tables[0]
    }

    pub fn key_fields(&self) -> impl Iterator<Item = &Field> + Clone {
        self.key.iter().map(|&at| &self.fields[at])
    }

    pub fn key_names(&self) -> Vec<&str> {
        self.key_fields().map(Field::name).collect()
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name() == name)
    }

    /// The fields of all these columns, if each has one.
    pub fn fields_named(&self, names: &[String]) -> Option<Vec<&Field>> {
        names.iter().map(|name| self.field(name)).collect()
    }

    /// The user's SQL that gives a value for each source row.
    pub fn row_fragments(&self) -> impl Iterator<Item = &Fragment> {
        self.fields.iter().map(|field| &field.value).chain(self.dedupe.iter().map(|term| &term.value))
    }

    /// Whether a row's values depend on other rows of the source, as those of a window function do.
    pub fn sees_other_rows(&self) -> bool {
        self.row_fragments().chain(&self.source.filter).any(|fragment| fragment.sees_other_rows)
    }

    /// Whether reading the same source again can give other rows.
    pub fn is_volatile(&self) -> bool {
        let mut fragments = self.row_fragments().chain(self.source.fragments());
        fragments.any(|fragment| fragment.is_volatile || fragment.may_read_clock())
    }

    /// The copied columns that a trigger of the target is known to set, each with that trigger.
    pub fn fields_set_by_triggers(&self) -> impl Iterator<Item = (&Field, &Trigger)> {
        let copied = self.fields.iter().filter(|field| !field.is_default);
        copied
            .flat_map(|field| self.table().triggers.iter().map(move |trigger| (field, trigger)))
            .filter(|(field, trigger)| trigger.sets_column(field.name()))
    }

    pub fn fields_set_on_insert(&self) -> impl Iterator<Item = &Field> {
        let set = self.fields_set_by_triggers().filter(|(_, trigger)| trigger.on_insert);
        set.map(|(field, _)| field).unique_by(|field| field.name())
    }

    /// For history: whether nothing but rowsync keeps a key from having two open versions.
    pub fn can_be_open_twice(&self) -> bool {
        let marker = self.track.valid_to.as_ref().or(self.track.is_current.as_ref().map(|flag| &flag.column));
        marker.is_some_and(|marker| !self.table().is_unique_on(&[self.key_names(), vec![&marker.name]].concat()))
    }

    pub fn fate(&self, key: &ForeignKey, catalog: &Catalog) -> Fate {
        match (key.on_delete, self.spec.on_referenced) {
            (_, OnReferenced::Never) => Fate::Blocks,
            (Rule::Cascade, _) => Fate::Deleted,
            (Rule::Detach, _) => Fate::Detached,
            (_, OnReferenced::Cascade) => Fate::Deleted,
            (_, OnReferenced::SetNull) if key.is_clearable(catalog) => Fate::Detached,
            _ => Fate::Blocks,
        }
    }

    pub fn is_key(&self, field: &Field) -> bool {
        self.key_fields().any(|key| key.name() == field.name())
    }

    pub fn is_sharded(&self) -> bool {
        self.target.shard_by.is_some()
    }

    /// The columns that no insert can do without, and that nothing here supplies.
    pub fn unfilled_columns(&self) -> impl Iterator<Item = &Column> {
        let is_written =
            |name: &str| self.field(name).is_some() || self.track.columns().any(|column| column.name == name);
        self.table().columns.iter().filter(move |column| column.is_required() && !is_written(&column.name))
    }

    pub fn is_backed_up(&self) -> bool {
        self.spec.backup.as_ref().is_some_and(|backup| !backup.disabled)
    }

    pub fn writes_to(&self, table: &TableName) -> bool {
        self.target.tables.iter().any(|own| own.name == *table)
    }

    pub fn is_large(&self, catalog: &Catalog) -> bool {
        let sources = self.reads.iter().filter_map(|name| catalog.tables.get(name)?.rows);
        let targets = self.target.tables.iter().filter_map(|table| table.rows);
        self.narrowing_capture().is_none() && sources.sum::<u64>().max(targets.sum()) >= Catalog::LARGE
    }

    pub fn writes_whole_rows(&self) -> bool {
        matches!(self.mode, Mode::Overwrite | Mode::Reload)
    }

    /// Whether its SQL holds the target's defaults as they were.
    pub fn relies_on_defaults(&self) -> bool {
        self.writes_whole_rows() || self.target.scope.is_some()
    }

    pub fn reads_own_target(&self) -> bool {
        self.reads.iter().any(|table| self.writes_to(table))
    }

    /// The same through a view or a function, or `None` if the text of one is hidden.
    pub fn reads_target_indirectly(&self) -> Option<bool> {
        let reached = self.indirect_names.as_ref()?;
        Some(self.target.tables.iter().any(|table| crate::schema::is_mentioned(&table.name, reached)))
    }

    pub fn applies(&self, operation: Operation) -> bool {
        self.spec.apply.as_ref().is_none_or(|operations| operations.contains(&operation))
    }

    /// Whether a target row that the source lacks can be deleted.
    pub fn deletes_missing(&self) -> bool {
        matches!(self.mode, Mode::Mirror | Mode::Reload | Mode::History)
            || self.watermark.as_ref().is_some_and(|mark| mark.refresh_mirrors)
    }

    /// Whether rows can really leave the table.
    pub fn removes_rows(&self) -> bool {
        let deletes = self.deletes_missing() || matches!(self.mode, Mode::Changes | Mode::Overwrite);
        deletes && self.applies(Operation::Delete) && !self.soft_deletes && self.mode != Mode::History
    }
}

impl Source {
    /// As the spec has it, wherever that is.
    pub fn as_written(&self) -> &Self {
        self.landing.as_ref().map_or(self, |landing| &landing.outside.source)
    }

    /// The user's SQL that chooses its rows.
    pub fn filters(&self) -> impl Iterator<Item = &Fragment> {
        self.query.iter().chain(&self.filter)
    }

    /// The user's SQL that runs where the source is.
    pub fn fragments(&self) -> impl Iterator<Item = &Fragment> + Clone {
        self.query.iter().chain(&self.filter).chain(self.masks.iter().map(|mask| &mask.value))
    }

    pub fn mask_of(&self, column: &str) -> Option<&Fragment> {
        self.masks.iter().find(|mask| mask.column == column).map(|mask| &mask.value)
    }

    /// A query counts as one.
    pub fn shard_count(&self) -> usize {
        self.shards.len().max(1)
    }
}

impl Field {
    /// Nothing but a type stands between the source's value and the column.
    pub fn reads_plainly(&self) -> bool {
        self.length.is_none() && self.format.is_none() && self.null_if.is_empty() && self.separators.is_none()
    }

    pub fn name(&self) -> &str {
        &self.column.name
    }
}
