//! `undo`: each backup is a change feed that leads back, so undoing a run is one more set of syncs.

use itertools::Itertools;

use super::{
    Action, Planner, Step, Surroundings,
    backup::{AFTER, BACKUP_FORMAT, BEFORE, Backup, NEW, latest_run},
    compare::{differ, show},
    sync::Sync,
};
use crate::{
    schema::{Table, TableName},
    error::{Error, Result},
    emit::{Assignment, Join, Select, Write, any_of},
    spec::{List, Mode, OnReferenced, OpSpec, Short, SourceSpec, SyncSpec, TargetSpec, Text},
};

/// What it takes to undo the last run.
pub struct Undo {
    /// The syncs that lead back, each with its name and the filter on its source.
    pub syncs: Vec<(String, SyncSpec, String)>,
    /// Their sources.
    pub tables: Vec<Table>,
    pub surroundings: Surroundings,
}

impl Planner<'_> {
    pub(super) fn undo(&self) -> Result<Undo> {
        let syncs: Vec<_> = self.syncs().iter().filter(|sync| sync.job.is_backed_up()).collect();
        let Some(first) = syncs.first() else {
            return Err(Error::invalid("no sync has `backup`, so there is nothing to undo from")
                .help("set `backup: true` before the run that you may want to undo"));
        };
        let mut undo = Undo { syncs: Vec::new(), tables: Vec::new(), surroundings: Surroundings::default() };
        let nothing = first.guard(
            "Refuse if there is no run to undo",
            Select::default().filter([format!("{} = 0", first.run_id())]),
            &self.sql.text("rowsync: there is no run to undo"),
        );
        let (mut prologue, mut epilogue) = (
            vec![self.assign("Find the last run that changed anything", "run", latest_run(&syncs, 0)), nothing],
            Vec::new(),
        );
        for sync in syncs.iter().rev() {
            let backups = sync.backups.get().expect("set for every sync");
            let last = format!("r.id = {}", sync.run_id());
            let is_foreign = any_of(&[
                format!("r.format_version <> {BACKUP_FORMAT}"),
                format!("r.shape <> {}", sync.backup_shape(backups)),
            ]);
            let message = sync.refusal(
                &["the tables have other columns or keys than in the last run, or a newer rowsync made it"],
                &[],
            );
            prologue.push(sync.guard(
                "Refuse a backup of another shape",
                sync.recorded_runs().filter([last.clone(), is_foreign]),
                &message,
            ));
            for backup in backups {
                prologue.extend(sync.changed_since(backup));
                let name = if sync.job.writes_to(&backup.of.name) && !sync.job.is_sharded() {
                    sync.job.name.clone()
                } else {
                    self.sql.label(&backup.of.name)
                };
                undo.syncs.push((name, way_back(backup), format!("rowsync_run = {}", sync.run_id())));
                undo.tables.push(backup.table.clone());
            }
            epilogue.extend(sync.restore_marks(&last));
            epilogue.extend(sync.forget(backups, last, "Drop the backup of the run that is undone"));
        }
        let for_all_syncs = |steps: Vec<Step>| steps.into_iter().map(|step| Step { sync: None, ..step }).collect();
        let setup = self.created.take().into_iter().flat_map(|(_, steps)| steps).collect();
        undo.surroundings = Surroundings {
            setup,
            prologue: for_all_syncs(prologue),
            epilogue: for_all_syncs(epilogue),
            ..Surroundings::default()
        };
        Ok(undo)
    }
}

fn way_back(backup: &Backup) -> SyncSpec {
    let written = |table: &TableName| Some(Text(table.as_written()));
    let texts = |texts: &[&str]| Some(List(texts.iter().map(|text| Text(text.to_string())).collect()));
    let op = OpSpec {
        column: Some(Text("rowsync_image".into())),
        insert: texts(&[]),
        update: texts(&[BEFORE]),
        delete: texts(&[NEW]),
        ignore: texts(&[AFTER]),
    };
    SyncSpec {
        source: Some(Short(SourceSpec { table: written(&backup.table.name), ..SourceSpec::default() })),
        target: Some(Short(TargetSpec { table: written(&backup.of.name), ..TargetSpec::default() })),
        mode: Some(if backup.key.is_empty() { Mode::Append } else { Mode::Changes }),
        key: texts(&backup.key.iter().map(|column| column.name.as_str()).collect_vec()),
        op: (!backup.key.is_empty()).then_some(Short(op)),
        on_referenced: OnReferenced::Never,
        allow_non_transactional: true,
        ..SyncSpec::default()
    }
}

impl Sync<'_> {
    /// Guards against rows that are no longer as the run left them.
    fn changed_since(&self, backup: &Backup) -> Vec<Step> {
        let (sql, name) = (self.sql, self.sql.label(&backup.of.name));
        let Some(first) = backup.key.first() else { return Vec::new() };
        let same_row = |alias| self.same_values(&backup.key, "b", alias);
        let differences = backup.stored_columns().map(|column| {
            differ(
                sql,
                (&sql.column("b", &column.name), &column.values_as("")),
                (&sql.column("t", &column.name), column),
            )
        });
        let is_as_left = sql.exists(
            Select::from(self.table_as(backup.of, "t"))
                .filter(same_row("t"))
                .filter([format!("NOT {}", crate::emit::parenthesized(&any_of(&differences.collect_vec())))]),
        );
        let changed = self.images(backup, "b", &[AFTER, NEW]).filter([format!("NOT {is_as_left}")]);
        let was_deleted = sql.not_exists(self.images(backup, "a", &[AFTER]).filter(same_row("a")));
        let returned = self
            .images(backup, "b", &[BEFORE])
            .join(Join::inner(self.table_as(backup.of, "t"), same_row("t")))
            .filter([was_deleted]);
        let message = self.refusal(
            &[
                &format!("a row of {name} has changed since the run ({} = ", first.name),
                "), so the run cannot be undone",
            ],
            &[show(sql, &sql.column("b", &first.name), &first.values_as(""))],
        );
        vec![
            self.guard(format!("Refuse if a row of {name} has changed since"), changed, &message),
            self.guard(format!("Refuse if a deleted row of {name} is back"), returned, &message),
        ]
    }

    fn restore_marks(&self, last: &str) -> Option<Step> {
        let sql = self.sql;
        let run = self.recorded_runs().filter([last.to_owned()]);
        let marks = self.state_rows()?.filter([sql.exists(run.clone())]);
        self.ensure_state_table();
        let saved = |column: &str| Assignment {
            column: column.into(),
            value: sql.scalar(&run.clone().column(format!("r.{column}")).filter(["r.state_id = m.id".into()])),
        };
        let rows = self.own_rows(&self.state_table(), "m", marks.conditions);
        Some(self.step(
            "Put the watermark back",
            Action::Write(Write::Update { rows, set: vec![saved("mapping"), saved("mark")] }),
        ))
    }
}
