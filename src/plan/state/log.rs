//! `log`: a row for each run. `run` writes it when it knows the outcome. A script commits a row that says `started`,
//! and completes it together with the synced rows. A log that an earlier release made lacks some columns.

use super::{backup, counts, watermark};
use crate::{
    plan::{
        Context, Frame, Step,
        changes::Changes,
        tables::{self, Lasting, own_table},
    },
    sql::*,
};

pub const STARTED: &str = "started";
/// The columns that a log may lack.
const NEWER: [&str; 6] = ["run_id", "variables", "spec_hash", "rows_read", "watermark", "seconds"];

/// Values by their columns.
pub type Entry = Vec<(&'static str, Expr)>;

pub fn table(cx: &Context, log: &TableName) -> Lasting {
    let types = &cx.dialect.own_types;
    let seconds = "decimal(12,3)".to_owned();
    let about = [
        ("run_id", &types.count),
        ("sync_name", &types.name),
        ("started_at", &types.time),
        ("finished_at", &types.time),
        ("seconds", &seconds),
        ("outcome", &types.name),
        ("message", &types.text),
    ];
    let more = [("watermark", &types.name), ("variables", &types.text), ("spec_hash", &types.name)];
    let columns = [&about[..], &counts::COUNTS.map(|count| (count, &types.count)), &more].concat();
    Lasting { purpose: "Make the log".into(), table: own_table(cx, log.clone(), &columns), is_numbered: true }
}

pub fn has_column(cx: &Context, log: &TableName, name: &str) -> bool {
    !NEWER.contains(&name) || tables::has_newer_column(cx, log, name)
}

fn assignments(cx: &Context, log: &TableName, entry: Entry) -> Vec<Assignment> {
    let known = entry.into_iter().filter(|(column, _)| has_column(cx, log, column));
    known.map(|(column, value)| Assignment::own(column, value)).collect()
}

/// Adds a row for `sync`, with what `frame` says of the run.
pub fn add(cx: &Context, frame: &Frame, (sync, log): (&str, &TableName), mut entry: Entry) -> Step {
    entry.extend([("sync_name", text(sync)), ("spec_hash", text(&frame.spec_hash))]);
    entry.extend(frame.variables.clone().map(|variables| ("variables", variables)));
    let insert = Insert::new(log, assignments(cx, log, entry), Select::default());
    Step::record(format!("Log the run in {}, so that a failure shows there", cx.label(log)), insert)
}

pub fn create(cx: &Context, logs: impl IntoIterator<Item = TableName>) -> Vec<Step> {
    tables::create_missing(cx, logs.into_iter().map(|log| table(cx, &log)))
}

/// For a script.
pub fn open(cx: &Context, frame: &Frame) -> Vec<Step> {
    let logged = || cx.syncs.iter().filter_map(|sync| Some((sync.name.as_str(), sync.log.as_ref()?)));
    let entry = || {
        let id = cx.spell.epoch_milliseconds.iter().map(|clock| ("run_id", clock.of([])));
        [("started_at", cx.spell.clock.of([])), ("outcome", text(STARTED))].into_iter().chain(id).collect()
    };
    let rows = logged().map(|sync| add(cx, frame, sync, entry()));
    create(cx, logged().map(|(_, log)| log.clone())).into_iter().chain(rows).collect()
}

/// For a script.
pub fn finish(changes: Changes) -> Vec<Step> {
    let (cx, sync, row) = (changes.cx, changes.sync, RowId::fresh("l"));
    let Some(log) = sync.log.as_ref().filter(|_| cx.is_printed()) else { return Vec::new() };
    let mut entry =
        vec![("run_id", backup::this_run()), ("finished_at", cx.spell.clock.of([])), ("outcome", text("ok"))];
    entry.extend(counts::COUNTS.map(|name| (name, counts::value(changes, name))));
    let mut steps = Vec::new();
    let mut read_first = |purpose, name: &str, declared: &String, query| {
        let variable = Variable { name: format!("{name}_{}", changes.index + 1), declared: declared.clone() };
        steps.push(Step::execute(purpose, Statement::Assign(variable.clone(), query)));
        Expr::from(&variable)
    };
    let types = &cx.dialect.own_types;
    if let Some(mark) = watermark::current(changes) {
        entry.push(("watermark", read_first("Read the watermark for the log", "mark", &types.name, mark)));
    }
    let is_open = vec![row.own("sync_name").equals(sync.name.as_str()), row.own("outcome").equals(STARTED)];
    let latest = log.aliased(row).rows().filter(is_open.clone()).column(call("MAX", [row.own("started_at")]));
    let is_own = row.own("started_at").equals(read_first("Find this run in the log", "logged", &types.time, latest));
    let update = Touched::matching(log, row, [is_open, vec![is_own]].concat()).update(assignments(cx, log, entry));
    steps.push(Step::record("Log the outcome, to commit with the rows", update));
    steps
}
