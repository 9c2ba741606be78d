//! `backup`: the rows that a run changes, before and after, kept inside the database.
//!
//! Format 1. `rowsync_run` has a row for each run that changed anything, by sync, and one more for each
//! watermark as it was. Each table that the sync can change has a `rowsync_backup_…` table with its columns,
//! the run's id and an image letter. Both names and hashes are part of the format.

use std::time::Duration;

use itertools::Itertools;

use super::{Action, Op, Step, reach::Fate, sync::Sync};
use crate::{
    schema::{Column, Index, Table, TableName},
    error::{Result, bail},
    emit::{Join, Select, Write},
    spec::{Mode, short_hash},
};

pub const BACKUP_FORMAT: u32 = 1;
const DEFAULT_KEEP: Duration = Duration::from_hours(7 * 24);

/// The row as it was before the run.
pub const BEFORE: &str = "B";
/// A row that has a before image, as the run left it.
pub const AFTER: &str = "A";
/// A row that the run added.
pub const NEW: &str = "N";

/// One table's backup.
pub struct Backup<'a> {
    pub of: &'a Table,
    pub table: Table,
    /// What tells the rows apart. Empty for a child whose rows can only be deleted.
    pub key: Vec<&'a Column>,
}

impl Backup<'_> {
    pub fn stored_columns(&self) -> impl Iterator<Item = &Column> {
        self.of.columns.iter().filter(|column| !column.generated)
    }
}

impl<'a> Sync<'a> {
    pub fn registry(&self) -> TableName {
        self.job.table().name.sibling("rowsync_run")
    }

    pub fn backup_id(&self) -> String {
        self.sql.text(&short_hash(&format!("{}\n{}", self.job.name, self.job.table().name.name), 32))
    }

    /// Changes when any of the backed-up tables gets other columns.
    pub fn backup_shape(&self, backups: &[Backup]) -> String {
        self.sql.text(&short_hash(&backups.iter().map(|backup| &backup.table.name.name).sorted().join("\n"), 32))
    }

    /// The rows of the registry that belong to this sync, as `r`.
    pub fn recorded_runs(&self) -> Select {
        Select::from(self.sql.aliased(&self.sql.table(&self.registry()), "r"))
            .filter([format!("r.sync_id = {}", self.backup_id())])
    }

    pub fn run_id(&self) -> String {
        self.planner.variable("run", "bigint")
    }

    /// A backup for each table that this sync can change. It also asks for the tables to be made.
    pub fn backups(&self) -> Result<Vec<Backup<'a>>> {
        let job = self.job;
        if !job.is_backed_up() {
            return Ok(Vec::new());
        }
        let follows_keys = self.removes_rows() && !job.is_sharded();
        let deleted = if follows_keys { self.cascade_order() } else { Vec::new() };
        let keys = deleted.iter().flat_map(|table| self.keys_to(&table.name));
        let detached: Vec<_> =
            keys.filter(|key| self.fate(key) == Fate::Detached).map(|key| self.table_of(&key.child)).collect();
        let tables = job
            .target
            .tables
            .iter()
            .map(|table| &**table)
            .chain(deleted)
            .chain(detached.iter().copied())
            .unique_by(|table| &table.name);
        let columns = [
            ("id", "count_type"),
            ("format_version", "count_type"),
            ("sync_id", "name_type"),
            ("sync_name", "name_type"),
            ("shape", "name_type"),
            ("ran_at", "time_type"),
            ("state_id", "name_type"),
            ("mapping", "name_type"),
            ("mark", "name_type"),
        ];
        self.planner.ensure_table(
            "Make the list of runs that can be undone",
            &self.planner.own_table(self.registry(), &columns),
            vec![self.planner.numbering()],
        );
        tables
            .map(|of| {
                let identity = of
                    .identity()
                    .or(of.primary_key().map(|index| &*index.columns))
                    .map(|names| names.iter().filter_map(|name| of.column(name)).collect_vec());
                let job_key = || job.key_names().into_iter().filter_map(|name| of.column(name));
                let key = match (job.writes_to(&of.name), job.mode) {
                    (true, Mode::History) => identity.or_else(|| {
                        Some(job_key().chain([of.column(&job.track.valid_from.as_ref()?.name)?]).collect())
                    }),
                    (true, _) => Some(job_key().collect_vec()).filter(|key| !key.is_empty()),
                    (false, _) => identity.or(detached.iter().all(|table| table.name != of.name).then(Vec::new)),
                };
                let name = &of.name.name;
                let Some(key) = key else {
                    bail!("backup", "`backup` needs a key that tells the rows of `{name}` apart")
                };
                let shape = of
                    .columns
                    .iter()
                    .filter(|column| !column.generated)
                    .map(|column| format!("{} {}", column.name, column.declared.to_lowercase()))
                    .join(",");
                let mut table = self.planner.own_table(
                    self.planner.own_name("backup", &of.name, &format!("{}\n{shape}", job.name)),
                    &[("rowsync_run", "count_type"), ("rowsync_image", "op_type")],
                );
                table.columns.extend(
                    of.columns.iter().filter(|column| !column.generated).map(|column| column.values_as(&column.name)),
                );
                table.indexes.push(Index {
                    columns: ["rowsync_run".to_owned()]
                        .into_iter()
                        .chain(key.iter().map(|column| column.name.clone()))
                        .collect(),
                    ..Index::default()
                });
                self.planner.ensure_table(
                    &format!("Make the backup of {}", self.sql.label(&of.name)),
                    &table,
                    vec![self.planner.numbering()],
                );
                Ok(Backup { of, table, key })
            })
            .collect()
    }

    /// The rows of this run in a backup that have one of `images`, as `alias`.
    pub fn images(&self, backup: &Backup, alias: &str, images: &[&str]) -> Select {
        let conditions = [
            format!("{alias}.rowsync_run = {}", self.run_id()),
            format!("{alias}.rowsync_image IN ({})", self.sql.texts(images)),
        ];
        Select::from(self.table_as(&backup.table, alias)).filter(conditions)
    }

    /// Copies the rows `alias` into the backup, unless this run has a before image of them.
    fn copy_rows(&self, backup: &Backup, image: &str, mut rows: Select, alias: &str) -> Step {
        let sql = self.sql;
        if image != AFTER && !backup.key.is_empty() {
            rows = rows.filter([sql.not_exists(self.images(backup, "b", &[BEFORE]).filter(self.same_values(
                &backup.key,
                "b",
                alias,
            )))]);
        }
        let names = || backup.stored_columns().map(|column| &column.name);
        let rows = rows.column(self.run_id()).column(sql.text(image)).columns(sql.columns(alias, names()));
        let columns = ["rowsync_run".into(), "rowsync_image".into()].into_iter().chain(sql.names(names())).collect();
        let purpose = format!(
            "Back up the rows of {} as they are {} the change",
            sql.label(&backup.of.name),
            if image == BEFORE { "before" } else { "after" }
        );
        self.step(
            purpose,
            Action::Write(Write::Insert { table: sql.table(&backup.table.name), columns, overriding: None, rows }),
        )
        .needs(&self.applied())
    }

    /// The rows `t` of one target table that have a key in the change set.
    fn touched_rows(&self, table: &Table) -> Select {
        let changed =
            self.incoming("s", &self.applied()).distinct().columns(self.sql.columns("s", self.job.key_names()));
        Select::from(self.sql.derived(&self.sql.select(&changed), "s"))
            .join(Join::inner(self.table_as(table, "t"), self.same_key("s", "t")))
            .filter(self.in_scope("t"))
    }

    pub fn back_up(&self) -> Vec<Step> {
        let (sql, backups) = (self.sql, self.backups.get().map_or(&[][..], Vec::as_slice));
        if backups.is_empty() {
            return Vec::new();
        }
        let record = |columns: &[&str], rows: Select| {
            let values = [
                self.run_id(),
                BACKUP_FORMAT.to_string(),
                self.backup_id(),
                sql.text(&self.job.name),
                self.backup_shape(backups),
                self.planner.now(),
            ];
            let columns = columns
                .iter()
                .chain(&["id", "format_version", "sync_id", "sync_name", "shape", "ran_at"])
                .map(|name| name.to_string())
                .collect();
            let is_written = self
                .is_not_kept("s")
                .map(|not_kept| crate::emit::any_of(&[format!("NOT {}", self.has_op("s", &[Op::Delete])), not_kept]));
            let rows =
                rows.columns(values).filter([sql.exists(self.incoming("s", &self.applied()).filter(is_written))]);
            self.step(
                "Record the run, if it changes anything",
                Action::Write(Write::Insert { table: sql.table(&self.registry()), columns, overriding: None, rows }),
            )
            .needs(&self.applied())
        };
        let marks = self.state_rows().map(|rows| {
            record(&["state_id", "mapping", "mark"], rows.columns(["m.id", "m.mapping", "m.mark"].map(str::to_owned)))
        });
        let targets = backups.iter().filter(|backup| self.job.writes_to(&backup.of.name));
        [record(&[], Select::default())]
            .into_iter()
            .chain(marks)
            .chain(targets.map(|backup| self.copy_rows(backup, BEFORE, self.touched_rows(backup.of), "t")))
            .collect()
    }

    pub fn back_up_children(&self) -> Vec<Step> {
        let backup_of = |name: &TableName| self.backups.get()?.iter().find(|backup| backup.of.name == *name);
        self.reached_rows()
            .into_iter()
            .filter_map(|(table, rows)| Some(self.copy_rows(backup_of(table)?, BEFORE, rows, "c").needs(&[Op::Delete])))
            .collect()
    }

    pub fn finish_backup(&self) -> Vec<Step> {
        let (sql, backups) = (self.sql, self.backups.get().map_or(&[][..], Vec::as_slice));
        let mut steps = Vec::new();
        for backup in backups.iter().filter(|backup| !backup.key.is_empty()) {
            let survivors = self
                .images(backup, "b", &[BEFORE])
                .join(Join::inner(self.table_as(backup.of, "t"), self.same_values(&backup.key, "b", "t")));
            steps.push(self.copy_rows(backup, AFTER, survivors, "t"));
            steps.extend(
                self.job
                    .writes_to(&backup.of.name)
                    .then(|| self.copy_rows(backup, NEW, self.touched_rows(backup.of), "t")),
            );
        }
        if let Some(spec) = self.job.spec.backup.as_ref().filter(|_| !backups.is_empty()) {
            let keep = spec.keep.map_or(DEFAULT_KEEP, |keep| keep.0);
            let oldest = sql.spell("subtract_seconds", &[&self.planner.now(), &keep.as_secs().to_string()]);
            steps.extend(self.forget(
                backups,
                format!("r.ran_at < {oldest} AND r.id <> {}", self.run_id()),
                "Drop the backups that are older than `keep`",
            ));
        }
        steps
    }

    /// Deletes the recorded runs `r` that meet `condition`, with their rows.
    pub fn forget(&self, backups: &[Backup], condition: String, purpose: &str) -> Vec<Step> {
        let sql = self.sql;
        let runs = self.recorded_runs().filter([condition]);
        let delete = |table: &TableName, alias, conditions| {
            let rows = self.own_rows(table, alias, conditions);
            self.step(purpose, Action::Write(Write::Delete { rows, order_by: None }))
        };
        let images = backups.iter().map(|backup| {
            delete(
                &backup.table.name,
                "b",
                vec![format!("b.rowsync_run IN {}", sql.scalar(&runs.clone().column("r.id")))],
            )
        });
        images.chain([delete(&self.registry(), "r", runs.conditions.clone())]).collect()
    }
}

/// The id of the latest run that any of `syncs` recorded, plus `ahead`.
pub fn latest_run(syncs: &[&Sync], ahead: u8) -> Select {
    let sql = syncs[0].sql;
    let ids = syncs.iter().map(|sync| sql.select(&sync.recorded_runs().column("MAX(r.id) AS id"))).collect_vec();
    Select::from(sql.derived(&sql.union("UNION ALL", &ids), "runs"))
        .column(format!("COALESCE(MAX(runs.id), 0) + {ahead}"))
}
