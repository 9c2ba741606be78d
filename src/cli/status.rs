//! `rowsync status` as text.

use comfy_table::CellAlignment;
use console::style;
use rowsync::{LoggedRun, Status, SyncStatus};

use super::output::{printable, table};

/// A server's time, without the fraction and the zone.
fn to_the_second(time: &str) -> &str {
    time.get(.."2000-01-01 00:00:00".len()).unwrap_or(time)
}

fn cells(run: &LoggedRun) -> Vec<String> {
    let counts = [run.rows_read, run.inserted, run.updated, run.deleted, run.rejected];
    let counts = counts.map(|count| count.map(|count| count.to_string()));
    let started_at = run.started_at.as_deref().map(|time| to_the_second(time).to_owned());
    let seconds = run.seconds.map(|seconds| format!("{seconds:.2}"));
    let cells = [started_at, Some(printable(&run.outcome))].into_iter().chain(counts).chain([seconds]);
    cells.map(Option::unwrap_or_default).collect()
}

fn notes(sync: &SyncStatus) -> impl Iterator<Item = String> {
    let undo = sync.undo.as_ref().map(|undo| {
        let (id, time) = (undo.run_id, to_the_second(&undo.ran_at));
        format!("undo would revert run {id} of {time}: restore {} rows and remove {}", undo.restores, undo.removes)
    });
    let watermark = sync.watermark.as_ref().map(|mark| format!("the watermark is {}", printable(mark)));
    let problem = sync.problem.as_ref().map(|problem| style(printable(problem)).red().to_string());
    let backlog = sync.backlog.map(|entries| format!("the capture's backlog is {entries}"));
    [problem, watermark, backlog, undo].into_iter().flatten().map(|note| format!("{}: {note}\n", sync.name))
}

pub fn describe(status: &Status) -> String {
    let titles = ["sync", "last run", "outcome", "read", "inserted", "updated", "deleted", "rejected", "seconds"];
    let mut runs = table(titles.map(str::to_owned));
    for sync in &status.syncs {
        runs.add_row([vec![sync.name.clone()], sync.last_run.as_ref().map_or(vec!["none".into()], cells)].concat());
    }
    runs.column_iter_mut().skip(3).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    format!("{runs}\n{}", status.syncs.iter().flat_map(notes).collect::<String>())
}
