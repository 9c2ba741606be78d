//! `backup`: the rows that a run changes, before and after, kept inside the database.
//!
//! Format 1. `rowsync_run` has a row for each run that changed anything, by sync (its `mapping` may identify the
//! values in its filters), and one more for each
//! watermark as it was. Each table that the sync can change has a `rowsync_backup_…` table with its columns,
//! the run's id and an image letter. Both names and hashes are part of the format.

mod images;

use std::time::Duration;

use itertools::Itertools;

use super::{fingerprint, row::STATE, watermark::state_rows};
use crate::{
    bind::{BoundSync, own_name},
    error::{Result, bail},
    plan::{
        Action, Context, Fact, Op, Step,
        changes::Changes,
        links::{Cascade, Fate},
        references::keys_cleared_by_updates,
        source::S,
        tables::{Lasting, own_table},
        values::{Value, differ, same_values},
    },
    schema::{Column, Index, Table},
    spec::{Mode, short_hash},
    sql::*,
};

pub(super) const FORMAT: u64 = 1;
const DEFAULT_KEEP: Duration = Duration::from_hours(7 * 24);
/// The row as it was before the run.
pub(super) const BEFORE: &str = "B";
/// A row that has a before image, as the run left it.
pub(super) const AFTER: &str = "A";
/// A row that the run added.
pub(super) const NEW: &str = "N";
/// A row of `rowsync_run`.
pub(super) const RUN: RowId = RowId::known("r");

/// One table's backup.
pub(super) struct Backup<'a> {
    pub of: &'a Table,
    pub table: Table,
    /// What tells the rows apart. Empty for a child whose rows can only be deleted.
    pub key: Vec<&'a Column>,
    /// Nothing keeps two rows from having that key, so only all of their values tell them apart.
    pub is_crowded: bool,
    /// It is here only because updates of the target clear its links.
    is_cleared_by_updates: bool,
}

/// A backup for each table that one sync can change, or none.
pub struct Backups<'a> {
    cx: &'a Context<'a>,
    pub(super) sync: &'a BoundSync,
    pub(super) tables: Vec<Backup<'a>>,
}

pub(super) fn run_variable() -> Variable {
    Variable { name: "run".into(), declared: "bigint".into() }
}

pub(super) fn this_run() -> Expr {
    Expr::from(&run_variable())
}

/// The greatest id among `runs`, or 0.
fn latest(runs: Vec<Select>) -> Option<(Select, Expr)> {
    let (all_runs, ids) =
        (RowId::fresh("runs"), runs.into_iter().map(|runs| runs.column(call("MAX", [RUN.own("id")]).called("id"))));
    (ids.len() > 0).then(|| (Query::union_all(ids).rows(all_runs), call("MAX", [all_runs.own("id")]).or_else(0)))
}

/// An id follows the clock, so that it also orders the runs of syncs that this one leaves out.
pub fn number_run(cx: &Context, backups: &[Backups]) -> Vec<Step> {
    let is_recorded = |sync: &BoundSync| sync.is_backed_up() || sync.reject.is_some() || sync.log.is_some();
    let is_needed = cx.syncs.iter().any(is_recorded) && !cx.only_reads() && !cx.settings.form.is_stateless();
    let Some(clock) = cx.spell.epoch_milliseconds.as_ref().filter(|_| is_needed) else { return Vec::new() };
    let (clock, backups) = (clock.of([]), backups.iter().filter(|backups| !backups.tables.is_empty()));
    let id = match latest(backups.map(Backups::recorded_runs).collect()) {
        Some((rows, last)) => rows.column(case([(last.at_least(&clock), last.plus(1))], Some(clock))),
        None => Select::value(clock),
    };
    let read = Step::new("Read the number of this run", Action::Measure(Fact::RunId, Select::value(this_run())));
    let number = Step::execute("Number this run", Statement::Assign(run_variable(), id));
    [number].into_iter().chain((!cx.is_printed()).then_some(read)).collect()
}

/// If the command names variables, only a run whose filters had those values counts.
pub(super) fn find_last_run(cx: &Context, backups: &[Backups]) -> Option<Step> {
    let backups = || backups.iter().filter(|backups| !backups.tables.is_empty());
    let with_these_values = |backups: &Backups| {
        let (id, stored) = (backups.filter_id().filter(|_| cx.settings.names_variables)?, RUN.own("mapping"));
        Some(
            backups.recorded_runs().filter([RUN.own("state_id").is_null(), any([stored.equals(id), stored.is_null()])]),
        )
    };
    let narrowed = latest(backups().filter_map(with_these_values).collect());
    let (rows, last) = narrowed.or_else(|| latest(backups().map(Backups::recorded_runs).collect()))?;
    Some(Step::execute("Find the last run that changed anything", Statement::Assign(run_variable(), rows.column(last))))
}

impl<'a> Backup<'a> {
    fn new(cx: &Context, sync: &BoundSync, of: &'a Table, is_detached: bool) -> Result<Self> {
        let columns = |names: Vec<&str>| names.into_iter().filter_map(|name| of.column(name)).collect_vec();
        let identity = of.identity().or(of.primary_key().map(|index| &*index.columns));
        let identity = identity.map(|names| columns(names.iter().map(String::as_str).collect()));
        let version = || Some(columns([sync.key_names(), vec![&sync.track.valid_from.as_ref()?.name]].concat()));
        let is_on_key = |index: &Index| !index.partial && index.columns.iter().eq(sync.key_names());
        let may_change_identity =
            identity.iter().flatten().any(|column| sync.field(&column.name).is_some_and(|field| field.updated));
        let is_key_unique = of.is_unique_on(&sync.key_names())
            || of.primary_key().is_some_and(is_on_key)
            || may_change_identity && of.unique_indexes().any(is_on_key);
        let stored_identity =
            identity.clone().filter(|identity| identity.iter().all(|column| column.not_null && !column.generated));
        let is_crowded = sync.writes_to(&of.name)
            && sync.mode != Mode::History
            && !of.unique_indexes().any(is_on_key)
            && stored_identity.is_none()
            && cx.catalog.foreign_keys.to(&of.name).next().is_none();
        let key = match (sync.writes_to(&of.name), sync.mode) {
            (true, Mode::History) => identity.or_else(version),
            (true, _) if sync.key.is_empty() => None,
            (true, _) => stored_identity.filter(|_| !is_key_unique).or(Some(columns(sync.key_names()))),
            (false, _) => identity.or((!is_detached).then(Vec::new)),
        };
        let name = &of.name.name;
        let Some(key) = key.filter(|key| key.iter().all(|column| !column.generated)) else {
            bail!("backup", "`backup` needs a key that tells the rows of `{name}` apart, without generated columns")
        };
        let (types, stored) = (&cx.dialect.own_types, of.columns.iter().filter(|column| !column.generated));
        let shape =
            stored.clone().map(|column| format!("{} {}", column.name, column.declared.to_lowercase())).join(",");
        let name = own_name(cx.dialect, "backup", &of.name, &format!("{}\n{shape}", sync.name));
        let mut table = own_table(cx, name, &[("rowsync_run", &types.count), ("rowsync_image", &types.letter)]);
        table.columns.extend(stored.map(|column| column.values_as(&column.name)));
        let indexed = ["rowsync_run".to_owned()].into_iter().chain(key.iter().map(|column| column.name.clone()));
        table.indexes.push(Index { columns: indexed.collect(), ..Index::default() });
        Ok(Self { of, table, key, is_crowded, is_cleared_by_updates: false })
    }

    pub fn stored_columns(&self) -> impl Iterator<Item = &Column> {
        self.of.columns.iter().filter(|column| !column.generated)
    }

    /// The rows of this run that have one of `images`.
    pub fn images(&self, id: RowId, images: &[&str]) -> Select {
        self.table
            .aliased(id)
            .rows()
            .filter([id.own("rowsync_run").equals(this_run()), id.own("rowsync_image").is_in(texts(images))])
    }

    pub fn same_row(&self, cx: &Context, a: RowId, b: RowId) -> Vec<Expr> {
        same_values(cx.dialect, self.key.iter().copied(), a, b)
    }

    /// Holds when two rows have the same values, apart from those that a trigger sets on every update.
    pub fn equals(&self, cx: &Context, image: RowId, row: RowId) -> Expr {
        let is_own = |column: &&Column| {
            !self.of.triggers.iter().any(|trigger| trigger.on_update && trigger.sets_column(&column.name))
        };
        let differs = |column: &Column| {
            differ(
                &Value::new(cx.dialect, image.column(&column.name), &column.values_as("")),
                &row.column(&column.name),
                column,
            )
        };
        any(self.stored_columns().filter(is_own).map(differs)).not_true()
    }
}

impl<'a> Backups<'a> {
    /// `removes_rows` says whether rows can leave the target in this run.
    pub fn of(cx: &'a Context<'a>, sync: &'a BoundSync, removes_rows: bool) -> Result<Self> {
        if !sync.is_backed_up() {
            return Ok(Self { cx, sync, tables: Vec::new() });
        }
        let deleted = if removes_rows && !sync.is_sharded() { Cascade::of(cx, sync).tables } else { Vec::new() };
        let keys = deleted.iter().flat_map(|table| cx.catalog.foreign_keys.to(&table.name));
        let detached = keys
            .filter(|key| sync.fate(key, cx.catalog) == Fate::Detached)
            .map(|key| cx.table(&key.child))
            .collect_vec();
        let tables = sync.target.tables.iter().map(|table| &**table).chain(deleted).chain(detached.iter().copied());
        let backup = |of: &'a Table| Backup::new(cx, sync, of, detached.iter().any(|table| table.name == of.name));
        let mut tables: Vec<_> = tables.unique_by(|table| &table.name).map(backup).try_collect()?;
        for key in keys_cleared_by_updates(cx, sync) {
            if tables.iter().all(|backup| backup.of.name != key.child) {
                tables
                    .push(Backup { is_cleared_by_updates: true, ..Backup::new(cx, sync, cx.table(&key.child), true)? });
            }
        }
        Ok(Self { cx, sync, tables })
    }

    pub fn is_empty(&self) -> bool {
        self.tables.is_empty()
    }

    fn registry(&self) -> TableName {
        self.sync.table().name.sibling("rowsync_run")
    }

    fn sync_id(&self) -> Expr {
        text(short_hash(&format!("{}\n{}", self.sync.name, self.sync.table().name.name), 32))
    }

    /// Tells apart the runs whose filters had other variables.
    fn filter_id(&self) -> Option<Expr> {
        let mut filters = self.sync.source.as_written().filters().chain(&self.sync.target.scope);
        filters.any(|filter| filter.has_variables).then(|| fingerprint::mark_id(self.sync, 0, self.cx.dialect))
    }

    /// Changes when the target, or a table that its deletes reach, gets other columns.
    pub(super) fn shape(&self) -> Expr {
        text(short_hash(
            &self
                .tables
                .iter()
                .filter(|backup| !backup.is_cleared_by_updates)
                .map(|backup| &backup.table.name.name)
                .sorted()
                .join("\n"),
            32,
        ))
    }

    /// The rows `RUN` that belong to this sync.
    pub(super) fn recorded_runs(&self) -> Select {
        self.registry().aliased(RUN).rows().filter([RUN.own("sync_id").equals(self.sync_id())])
    }

    pub fn lasting_tables(&self) -> Vec<Lasting> {
        let types = &self.cx.dialect.own_types;
        let columns = [
            ("id", &types.count),
            ("format_version", &types.count),
            ("sync_id", &types.name),
            ("sync_name", &types.name),
            ("shape", &types.name),
            ("ran_at", &types.time),
            ("state_id", &types.name),
            ("mapping", &types.name),
            ("mark", &types.name),
        ];
        let registry =
            ("Make the list of runs that can be undone".to_owned(), own_table(self.cx, self.registry(), &columns));
        let backups = self
            .tables
            .iter()
            .map(|backup| (format!("Make the backup of {}", self.cx.label(&backup.of.name)), backup.table.clone()));
        let tables = (!self.tables.is_empty()).then_some(registry).into_iter().chain(backups);
        tables.map(|(purpose, table)| Lasting { purpose, table, is_numbered: true }).collect()
    }

    /// Records the run, with `more` values from each of `rows`.
    fn record(&self, changes: Changes, rows: Select, more: Vec<(&'static str, Expr)>) -> Step {
        let about = [
            ("id", this_run()),
            ("format_version", number(FORMAT)),
            ("sync_id", self.sync_id()),
            ("sync_name", text(&self.sync.name)),
            ("shape", self.shape()),
            ("ran_at", self.cx.now.clone()),
        ];
        let is_written =
            changes.is_not_kept(S).map(|is_not_kept| any([changes.has_op(S, &[Op::Delete]).negated(), is_not_kept]));
        let rows = rows.filter([changes.incoming(S, &changes.applied()).filter(is_written).exists()]);
        let values = more.into_iter().chain(about).map(|(column, value)| Assignment::own(column, value));
        Step::record("Record the run, if it changes anything", Insert::new(&self.registry(), values, rows))
            .needs(&changes.applied())
    }

    /// Records the run, with its filters and its watermarks.
    pub fn open(&self, changes: Changes) -> Vec<Step> {
        if self.tables.is_empty() {
            return Vec::new();
        }
        let mark = vec![("state_id", STATE.own("id")), ("mapping", STATE.own("mapping")), ("mark", STATE.own("mark"))];
        let marks = state_rows(changes).map(|rows| self.record(changes, rows, mark));
        let filters = Vec::from_iter(self.filter_id().map(|id| ("mapping", id)));
        [self.record(changes, Select::default(), filters)].into_iter().chain(marks).collect()
    }

    pub fn prune(&self) -> Vec<Step> {
        let Some(spec) = self.sync.spec.backup.as_ref().filter(|_| !self.tables.is_empty()) else { return Vec::new() };
        let keep = spec.keep.map_or(DEFAULT_KEEP, |keep| keep.0);
        let oldest = self.cx.spell.subtract_seconds.of([&self.cx.now, &number(keep.as_secs())]);
        let is_old = all([RUN.own("ran_at").below(oldest), RUN.own("id").unequals(this_run())]);
        self.forget("Drop the backups that are older than `keep`", is_old)
    }

    /// Deletes the recorded runs that meet `condition`, with their rows.
    pub(super) fn forget(&self, purpose: &str, condition: Expr) -> Vec<Step> {
        let (runs, row) = (self.recorded_runs().filter([condition]), RowId::fresh("b"));
        let is_of_run = row.own("rowsync_run").is_in_query(runs.clone().column(RUN.own("id")));
        let images =
            self.tables.iter().map(|backup| Touched::matching(&backup.table.name, row, vec![is_of_run.clone()]));
        let rows = images.chain([Touched::matching(&self.registry(), RUN, runs.conditions)]);
        rows.map(|rows| Step::record(purpose, rows.delete())).collect()
    }
}
