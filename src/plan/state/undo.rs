//! `undo`: each backup is a change feed that leads back, so undoing a run is one more set of syncs.

use std::collections::HashSet;

use itertools::Itertools;

use super::{
    backup::{AFTER, BEFORE, Backup, Backups, FORMAT, NEW, RUN, find_last_run, run_variable, this_run},
    capture,
    row::{self, STATE},
    watermark,
};
use crate::{
    error::{At, Error, Result},
    plan::{
        Action, Context, Frame, Guard, Op, REFUSAL_PREFIX, Step,
        changes::{ChangeSet, Changes},
        locks,
        tables::create_missing,
        target::T,
        values::show,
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
    let Some(find_run) = find_last_run(cx, &all_backups) else {
        let error = Error::invalid("no sync has `backup`, so there is nothing to undo from");
        return Err(error.help("set `backup: true` before the run that you may want to undo"));
    };
    let nothing = Guard::new(Select::when([this_run().equals(0)]), message![REFUSAL_PREFIX, "there is no run to undo"]);
    let frame = Frame { first: vec![find_run, nothing.step("Refuse if there is no run to undo")], ..Frame::default() };
    let mut undo =
        Undo { syncs: Vec::new(), tables: Vec::new(), selector: ("rowsync_run".into(), run_variable()), frame };
    let (mut lasting, mut seen) = (Vec::new(), HashSet::new());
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
            // Where a later sync wrote the same table, the rows are as this one left them only once that is undone.
            let guards = changed_since(changes, backup);
            let (first, in_turn) =
                if seen.insert(&backup.of.name) { (guards, Vec::new()) } else { (Vec::new(), guards) };
            undo.frame.first.extend(first);
            undo.frame
                .before_source
                .push((backup.table.name.clone(), [in_turn, clear_crowded(changes, backup)].concat()));
            undo.syncs.push((
                if is_target { changes.sync.name.clone() } else { cx.label(&backup.of.name) },
                way_back(backup),
            ));
            undo.tables.push(backup.table.clone());
        }
        undo.frame.last.extend(restore_marks(changes, last_run));
        undo.frame.last.extend(backups.forget("Drop the backup of the run that is undone", is_last));
        lasting.extend(backups.lasting_tables().into_iter().chain(row::table(changes)));
    }
    for &changes in &all_changes {
        undo.frame.last.extend(capture::distrust(changes, "Have the next run compare every row"));
        lasting.extend(row::table(changes).filter(|_| changes.sync.capture.is_some()));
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
    let key = backup.key.iter().filter(|_| !backup.is_crowded).map(|column| column.name.as_str()).collect_vec();
    let filter = backup.is_crowded.then(|| Text(format!("rowsync_image = '{BEFORE}'")));
    SyncSpec {
        source: Some(Short(SourceSpec { table: written(&backup.table.name), filter, ..SourceSpec::default() })),
        target: Some(Short(TargetSpec { table: written(&backup.of.name), ..TargetSpec::default() })),
        mode: Some(if key.is_empty() { Mode::Append } else { Mode::Changes }),
        key: texts(&key),
        op: (!key.is_empty()).then_some(Short(op)),
        on_referenced: OnReferenced::Never,
        allow_non_transactional: true,
        ..SyncSpec::default()
    }
}

/// Holds when the row `T` has all values of one of its `images`.
fn is_as_in(cx: &Context, backup: &Backup, images: &[&str]) -> Expr {
    let image = RowId::fresh("i");
    backup.images(image, images).filter(backup.same_row(cx, image, T)).filter([backup.equals(cx, image, T)]).exists()
}

/// Where no key picks a row out, the rows that the run left are deleted, and those that it found are added again.
fn clear_crowded(changes: Changes, backup: &Backup) -> Vec<Step> {
    if !backup.is_crowded {
        return Vec::new();
    }
    let (cx, is_left) = (changes.cx, is_as_in(changes.cx, backup, &[AFTER, NEW]));
    let count = backup.images(RowId::fresh("i"), &[AFTER, NEW]).columns([Op::Delete.literal(), count_all()]);
    let count = (!cx.is_printed()).then(|| Step::new("Count the changes", Action::Count(count)));
    let delete = Touched::matching(backup.of.reference(), T, vec![is_left]).delete();
    count
        .into_iter()
        .chain([Step::write(format!("Delete the rows that the run left in {}", cx.label(&backup.of.name)), delete)])
        .collect()
}

/// Guards against rows that are neither as the run left them nor as it found them.
fn changed_since(changes: Changes, backup: &Backup) -> Vec<Step> {
    let (cx, name) = (changes.cx, changes.cx.label(&backup.of.name));
    let Some(first) = backup.key.first() else { return Vec::new() };
    let (kept, other) = (RowId::fresh("b"), RowId::fresh("a"));
    let stored =
        |images| backup.images(kept, images).join(Join::inner(backup.of.aliased(T), backup.same_row(cx, kept, T)));
    let lacks = |image| backup.images(other, &[image]).filter(backup.same_row(cx, kept, other)).not_exists();
    let is_restored = (!backup.is_crowded).then(|| is_as_in(cx, backup, &[BEFORE]));
    let as_left = backup.of.aliased(T).rows().filter(backup.same_row(cx, kept, T));
    let is_gone = as_left.filter([any([backup.equals(cx, kept, T)].into_iter().chain(is_restored))]).not_exists();
    // Told apart by the sync's key, a row may have been given another identity.
    let has_other_identity = (changes.sync.writes_to(&backup.of.name)
        && !backup.key.iter().map(|column| &column.name).eq(changes.sync.key_names()))
    .then(|| all([kept.own("rowsync_image").equals(AFTER), lacks(BEFORE)]));
    let changed = backup.images(kept, &[AFTER, NEW]).filter([any([is_gone].into_iter().chain(has_other_identity))]);
    let returned = match backup.is_crowded {
        true => {
            stored(&[BEFORE]).filter(changes.target.in_scope(T)).filter([is_as_in(cx, backup, &[AFTER, NEW]).negated()])
        }
        false => stored(&[BEFORE]).filter([lacks(AFTER), backup.equals(cx, kept, T).negated()]),
    };
    let reason = message![
        format!("a row of {name} has changed since the run ({} = ", first.name),
        show(cx.dialect, &kept.column(&first.name), &first.kind).or_else("NULL"),
        "), so the run cannot be undone",
    ];
    let twins = backup.is_crowded.then(|| {
        let left = backup.of.aliased(T).rows().filter([is_as_in(cx, backup, &[AFTER, NEW])]).count();
        let rows = Select::when([left.unequals(backup.images(kept, &[AFTER, NEW]).count())]);
        let reason = format!("{name} has another number of equal rows than the run left, so the run cannot be undone");
        changes.guard(format!("Refuse if a row of {name} has got a twin"), rows, text(reason))
    });
    let guards = [
        changes.guard(format!("Refuse if a row of {name} has changed since"), changed, reason.clone()),
        changes.guard(format!("Refuse if a deleted row of {name} is back"), returned, reason),
    ];
    locks::hold(cx, &backup.of.name, stored(&[BEFORE, NEW])).into_iter().chain(guards).chain(twins).collect()
}

fn restore_marks(changes: Changes, run: Select) -> Option<Step> {
    let marks = watermark::state_rows(changes)?.filter([run.clone().exists()]);
    let of_mark = run.filter([RUN.own("state_id").equals(STATE.own("id"))]);
    let saved = ["mapping", "mark"].map(|column| (column, of_mark.clone().column(RUN.own(column)).scalar()));
    Some(Step::record("Put the watermark back", row::update(changes, marks, saved)))
}
