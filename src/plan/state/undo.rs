//! `undo`: each backup is a change feed that leads back, so undoing a run is one more set of syncs.

use itertools::Itertools;

use super::{
    backup::{AFTER, BEFORE, Backup, Backups, FORMAT, NEW, RUN, choose_run, run_variable, this_run},
    watermark::{self, STATE},
};
use crate::{
    error::{At, Error, Result},
    plan::{
        Context, Frame, Guard, REFUSAL_PREFIX, Step,
        changes::{ChangeSet, Changes},
        tables::create_missing,
        target::T,
        values::{Value, differ, show},
    },
    schema::Table,
    spec::{List, Mode, OnReferenced, OpSpec, Short, SourceSpec, SyncSpec, TargetSpec, Text},
    sql::*,
};

/// What it takes to undo the last run.
pub struct Undo {
    /// The syncs that lead back, each with its name.
    pub syncs: Vec<(String, SyncSpec)>,
    /// Their sources.
    pub tables: Vec<Table>,
    /// The column of each source that must equal the variable.
    pub selector: (String, Variable),
    pub frame: Frame,
}

pub fn undo(cx: &Context) -> Result<Undo> {
    let sets = (0..cx.syncs.len()).map(|index| ChangeSet::new(cx, index)).collect_vec();
    let all_changes = (0..sets.len()).map(|index| Changes::of(cx, &sets, index)).collect_vec();
    let backups_of = |changes: &Changes<'_>| {
        Backups::of(cx, &cx.syncs[changes.index], changes.removes_rows()).at(&changes.sync.path)
    };
    let all_backups: Vec<_> = all_changes.iter().map(backups_of).try_collect()?;
    let Some(find_run) = choose_run("Find the last run that changed anything", &all_backups, 0) else {
        let error = Error::invalid("no sync has `backup`, so there is nothing to undo from");
        return Err(error.help("set `backup: true` before the run that you may want to undo"));
    };
    let nothing = Guard::new(Select::when([this_run().equals(0)]), message![REFUSAL_PREFIX, "there is no run to undo"]);
    let frame = Frame { first: vec![find_run, nothing.step("Refuse if there is no run to undo")], ..Frame::default() };
    let mut undo =
        Undo { syncs: Vec::new(), tables: Vec::new(), selector: ("rowsync_run".into(), run_variable()), frame };
    let mut lasting = Vec::new();
    for (&changes, backups) in
        all_changes.iter().zip(&all_backups).rev().filter(|(_, backups)| !backups.tables.is_empty())
    {
        let is_last = RUN.own("id").equals(this_run());
        let last_run = backups.recorded_runs().filter([is_last.clone()]);
        let is_foreign = any([RUN.own("format_version").unequals(FORMAT), RUN.own("shape").unequals(backups.shape())]);
        let reason = text("the tables have other columns or keys than in the last run, or a newer rowsync made it");
        undo.frame.first.push(changes.guard(
            "Refuse a backup of another shape",
            last_run.clone().filter([is_foreign]),
            reason,
        ));
        for backup in &backups.tables {
            let is_target = changes.sync.writes_to(&backup.of.name) && !changes.sync.is_sharded();
            undo.frame.first.extend(changed_since(changes, backup));
            undo.syncs.push((
                if is_target { changes.sync.name.clone() } else { cx.label(&backup.of.name) },
                way_back(backup),
            ));
            undo.tables.push(backup.table.clone());
        }
        undo.frame.last.extend(restore_marks(changes, last_run));
        undo.frame.last.extend(backups.forget("Drop the backup of the run that is undone", is_last));
        lasting.extend(backups.lasting_tables().into_iter().chain(watermark::table(changes)));
    }
    undo.frame.setup = create_missing(cx, lasting);
    Ok(undo)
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

/// Guards against rows that are no longer as the run left them.
fn changed_since(changes: Changes, backup: &Backup) -> Vec<Step> {
    let (cx, name) = (changes.cx, changes.cx.label(&backup.of.name));
    let Some(first) = backup.key.first() else { return Vec::new() };
    let (kept, after) = (RowId::fresh("b"), RowId::fresh("a"));
    let differences = backup.stored_columns().map(|column| {
        differ(
            &Value::new(cx.dialect, kept.column(&column.name), &column.values_as("")),
            &T.column(&column.name),
            column,
        )
    });
    let as_left = backup.of.aliased(T).rows().filter(backup.same_row(cx, kept, T)).filter([any(differences).negated()]);
    let changed = backup.images(kept, &[AFTER, NEW]).filter([as_left.not_exists()]);
    let was_deleted = backup.images(after, &[AFTER]).filter(backup.same_row(cx, kept, after)).not_exists();
    let returned = backup
        .images(kept, &[BEFORE])
        .join(Join::inner(backup.of.aliased(T), backup.same_row(cx, kept, T)))
        .filter([was_deleted]);
    let reason = message![
        format!("a row of {name} has changed since the run ({} = ", first.name),
        show(cx.dialect, &kept.column(&first.name), &first.kind).or_else("NULL"),
        "), so the run cannot be undone",
    ];
    vec![
        changes.guard(format!("Refuse if a row of {name} has changed since"), changed, reason.clone()),
        changes.guard(format!("Refuse if a deleted row of {name} is back"), returned, reason),
    ]
}

fn restore_marks(changes: Changes, run: Select) -> Option<Step> {
    let marks = watermark::state_rows(changes)?.filter([run.clone().exists()]);
    let of_mark = run.filter([RUN.own("state_id").equals(STATE.own("id"))]);
    let saved =
        ["mapping", "mark"].map(|column| Assignment::own(column, of_mark.clone().column(RUN.own(column)).scalar()));
    Some(Step::record("Put the watermark back", watermark::update_state(changes, marks, saved.into())))
}
