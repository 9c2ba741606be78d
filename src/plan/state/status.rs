//! The queries of `rowsync status`.

use std::time::Duration;

use super::{
    backup::{BEFORE, Backups, NEW, RUN, find_last_run, this_run},
    capture, log, watermark,
};
use crate::{
    error::{At, Result},
    plan::{
        Context, Step,
        changes::{ChangeSet, Changes},
    },
    sql::*,
};

/// A query for the latest row of `sync` in its log: whether it is older than `max_age`, and then `columns`.
/// With `variables`, only runs that had those count.
pub fn last_run(
    cx: &Context,
    (sync, log): (&str, &TableName),
    variables: Option<&Expr>,
    columns: &[&str],
    max_age: Option<Duration>,
) -> Select {
    let (row, spell) = (RowId::fresh("l"), cx.spell);
    let started_at = row.own("started_at");
    let oldest = max_age.map(|age| spell.subtract_seconds.of([&spell.clock.of([]), &number(age.as_secs())]));
    let value = |name: &&str| if log::has_column(cx, log, name) { spell.show.of([&row.column(name)]) } else { null() };
    // Local times go back once a year, and numbers do not.
    let is_numbered = cx.table(log).column("rowsync_n").is_some();
    let order = if is_numbered { row.own("rowsync_n") } else { started_at.clone() };
    let variables = variables.filter(|_| log::has_column(cx, log, "variables"));
    let rows = log.aliased(row).rows().filter([row.own("sync_name").equals(sync)]);
    let rows = rows.filter(variables.map(|variables| row.own("variables").equals(variables)));
    let rows =
        rows.column(any(oldest.map(|oldest| started_at.below(oldest))).as_flag()).columns(columns.iter().map(value));
    Select { order_by: vec![spell.descending.of([&order])], ..rows.limit(1) }
}

/// What one sync has stored.
pub struct Stored {
    pub watermark: Option<Select>,
    pub backlog: Option<Select>,
    /// The id and the time of the run that `undo` would revert, and the rows that it would restore and remove.
    pub undo: Option<Select>,
}

fn undoable(backups: &Backups) -> Select {
    let count = |image| {
        let counts = backups.tables.iter().map(|backup| backup.images(RowId::fresh("b"), &[image]).count());
        counts.reduce(|sum, count| sum.plus(count)).unwrap_or(number(0))
    };
    let run = backups.recorded_runs().filter([RUN.own("id").equals(this_run())]);
    run.columns([RUN.own("id"), RUN.own("ran_at"), count(BEFORE), count(NEW)]).limit(1)
}

/// The step to take first, and the queries for each sync.
pub fn stored(cx: &Context) -> Result<(Option<Step>, Vec<Stored>)> {
    let sets: Vec<_> = (0..cx.syncs.len()).map(|index| ChangeSet::new(cx, index)).collect();
    let (mut existing, mut stored) = (Vec::new(), Vec::new());
    for (index, sync) in cx.syncs.iter().enumerate() {
        let changes = Changes::of(cx, &sets, index);
        let backups = Backups::of(cx, sync, changes.removes_rows()).at(&sync.path)?;
        let exists = !backups.is_empty() && backups.lasting_tables().iter().all(|own| cx.catalog.has(&own.table.name));
        let log = sync.capture.as_ref().map(|capture| &capture.log.name).filter(|log| cx.catalog.has(log));
        stored.push(Stored {
            watermark: watermark::current(changes),
            backlog: log.map(capture::backlog),
            undo: exists.then(|| undoable(&backups)),
        });
        existing.extend(exists.then_some(backups));
    }
    Ok((find_last_run(cx, &existing), stored))
}
