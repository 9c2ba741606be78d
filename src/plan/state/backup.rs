//! `backup`: the rows that a run changes, before and after, kept inside the database.
//!
//! Format 1. `rowsync_run` has a row for each run that changed anything, by sync, and one more for each
//! watermark as it was. Each table that the sync can change has a `rowsync_backup_…` table with its columns,
//! the run's id and an image letter. Both names and hashes are part of the format.

use std::time::Duration;

use itertools::Itertools;

use super::watermark::{STATE, state_rows};
use crate::{
    bind::BoundSync,
    error::{Result, bail},
    plan::{
        Context, Op, Step,
        changes::Changes,
        links::{Cascade, Fate},
        references::{CHILD, Reach},
        source::S,
        tables::{Lasting, own_name, own_table},
        target::T,
        values::same_values,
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

/// Sets the run's id to that of the latest run that any of the syncs recorded, plus `ahead`.
pub fn choose_run(purpose: &str, backups: &[Backups], ahead: u64) -> Option<Step> {
    let latest = |backups: &Backups| backups.recorded_runs().column(call("MAX", [RUN.own("id")]).called("id"));
    let ids = Some(backups.iter().filter(|backups| !backups.tables.is_empty()).map(latest).collect_vec())
        .filter(|ids| !ids.is_empty())?;
    let runs = RowId::fresh("runs");
    let id = Query::union_all(ids).rows(runs).column(call("MAX", [runs.own("id")]).or_else(0).plus(ahead));
    Some(Step::execute(purpose, Statement::Assign(run_variable(), id)))
}

impl<'a> Backup<'a> {
    fn new(cx: &Context, sync: &BoundSync, of: &'a Table, is_detached: bool) -> Result<Self> {
        let columns = |names: Vec<&str>| names.into_iter().filter_map(|name| of.column(name)).collect_vec();
        let identity = of.identity().or(of.primary_key().map(|index| &*index.columns));
        let identity = identity.map(|names| columns(names.iter().map(String::as_str).collect()));
        let version = || Some(columns([sync.key_names(), vec![&sync.track.valid_from.as_ref()?.name]].concat()));
        let key = match (sync.writes_to(&of.name), sync.mode) {
            (true, Mode::History) => identity.or_else(version),
            (true, _) => Some(columns(sync.key_names())).filter(|key| !key.is_empty()),
            (false, _) => identity.or((!is_detached).then(Vec::new)),
        };
        let name = &of.name.name;
        let Some(key) = key.filter(|key| key.iter().all(|column| !column.generated)) else {
            bail!("backup", "`backup` needs a key that tells the rows of `{name}` apart, without generated columns")
        };
        let (types, stored) = (&cx.dialect.own_types, of.columns.iter().filter(|column| !column.generated));
        let shape =
            stored.clone().map(|column| format!("{} {}", column.name, column.declared.to_lowercase())).join(",");
        let name = own_name(cx, "backup", &of.name, &format!("{}\n{shape}", sync.name));
        let mut table = own_table(cx, name, &[("rowsync_run", &types.count), ("rowsync_image", &types.letter)]);
        table.columns.extend(stored.map(|column| column.values_as(&column.name)));
        let indexed = ["rowsync_run".to_owned()].into_iter().chain(key.iter().map(|column| column.name.clone()));
        table.indexes.push(Index { columns: indexed.collect(), ..Index::default() });
        Ok(Self { of, table, key })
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

    /// Copies the rows `id`. Only an after image may stand beside a before image.
    fn copy(&self, changes: Changes, image: &str, rows: Select, id: RowId) -> Step {
        let earlier = RowId::fresh("b");
        let is_first = (image != AFTER && !self.key.is_empty())
            .then(|| self.images(earlier, &[BEFORE]).filter(self.same_row(changes.cx, earlier, id)).not_exists());
        let own = [Assignment::own("rowsync_run", this_run()), Assignment::own("rowsync_image", text(image))];
        let values = own
            .into_iter()
            .chain(self.stored_columns().map(|column| Assignment::new(&column.name, id.column(&column.name))));
        let when = if image == BEFORE { "before" } else { "after" };
        let purpose = format!("Back up the rows of {} as they are {when} the change", changes.cx.label(&self.of.name));
        Step::record(purpose, Insert::new(&self.table.name, values, rows.filter(is_first))).needs(&changes.applied())
    }

    /// Copies the rows of a target table that have a key in the change set.
    fn copy_changed(&self, changes: Changes, image: &str) -> Option<Step> {
        let keys =
            changes.incoming(S, &changes.applied()).distinct().columns(S.columns(changes.sync.key_names())).nested(S);
        let rows = keys
            .join(Join::inner(self.of.aliased(T), changes.source.same_key(S, T)))
            .filter(changes.target.in_scope(T));
        changes.sync.writes_to(&self.of.name).then(|| self.copy(changes, image, rows, T))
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
        Ok(Self { cx, sync, tables: tables.unique_by(|table| &table.name).map(backup).try_collect()? })
    }

    fn registry(&self) -> TableName {
        self.sync.table().name.sibling("rowsync_run")
    }

    fn sync_id(&self) -> Expr {
        text(short_hash(&format!("{}\n{}", self.sync.name, self.sync.table().name.name), 32))
    }

    /// Changes when any of the backed-up tables gets other columns.
    pub(super) fn shape(&self) -> Expr {
        text(short_hash(&self.tables.iter().map(|backup| &backup.table.name.name).sorted().join("\n"), 32))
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

    pub fn before_writes(&self, changes: Changes) -> Vec<Step> {
        if self.tables.is_empty() {
            return Vec::new();
        }
        let mark = vec![("state_id", STATE.own("id")), ("mapping", STATE.own("mapping")), ("mark", STATE.own("mark"))];
        let marks = state_rows(changes).map(|rows| self.record(changes, rows, mark));
        let rows = self.tables.iter().filter_map(|backup| backup.copy_changed(changes, BEFORE));
        [self.record(changes, Select::default(), Vec::new())].into_iter().chain(marks).chain(rows).collect()
    }

    pub fn before_cascade(&self, changes: Changes, reach: &Reach) -> Vec<Step> {
        let copy = |(table, rows): (TableName, Select)| {
            let backup = self.tables.iter().find(|backup| backup.of.name == table)?;
            Some(backup.copy(changes, BEFORE, rows, CHILD).needs(&[Op::Delete]))
        };
        if self.tables.is_empty() {
            Vec::new()
        } else {
            reach.changed_rows(changes).into_iter().filter_map(copy).collect()
        }
    }

    pub fn after_writes(&self, changes: Changes) -> Vec<Step> {
        let Some(spec) = self.sync.spec.backup.as_ref().filter(|_| !self.tables.is_empty()) else { return Vec::new() };
        let (mut steps, before) = (Vec::new(), RowId::fresh("b"));
        for backup in self.tables.iter().filter(|backup| !backup.key.is_empty()) {
            let survivors = backup
                .images(before, &[BEFORE])
                .join(Join::inner(backup.of.aliased(T), backup.same_row(self.cx, before, T)));
            steps.push(backup.copy(changes, AFTER, survivors, T));
            steps.extend(backup.copy_changed(changes, NEW));
        }
        let keep = spec.keep.map_or(DEFAULT_KEEP, |keep| keep.0);
        let oldest = self.cx.spell.subtract_seconds.of([&self.cx.now, &number(keep.as_secs())]);
        let is_old = all([RUN.own("ran_at").below(oldest), RUN.own("id").unequals(this_run())]);
        steps.into_iter().chain(self.forget("Drop the backups that are older than `keep`", is_old)).collect()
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
