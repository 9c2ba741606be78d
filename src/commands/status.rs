//! What the last run of each sync did, as its log, its watermark and its backups tell.

use std::time::Duration;

use serde::Serialize;

use super::{Needs, Options, Workspace, connected, journal::find_logs};
use crate::{
    db::Row,
    error::{ErrorKind, Result},
    plan::{Intent, log, status},
    schema::TableName,
    spec::Spec,
    sql::Select,
};

#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Status {
    pub syncs: Vec<SyncStatus>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct SyncStatus {
    pub name: String,
    /// Why someone should look.
    pub problem: Option<String>,
    pub last_run: Option<LoggedRun>,
    pub watermark: Option<String>,
    /// The entries in its capture log.
    pub backlog: Option<u64>,
    pub undo: Option<Undoable>,
}

/// A row of the log. Times are the server's.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct LoggedRun {
    pub run_id: Option<u64>,
    pub outcome: String,
    pub message: Option<String>,
    pub started_at: Option<String>,
    pub finished_at: Option<String>,
    pub seconds: Option<f64>,
    pub inserted: Option<u64>,
    pub updated: Option<u64>,
    pub deleted: Option<u64>,
    pub skipped: Option<u64>,
    pub rejected: Option<u64>,
    pub rows_read: Option<u64>,
    pub variables: Option<String>,
    pub spec_hash: Option<String>,
}

/// The run that `undo` would revert.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Undoable {
    pub run_id: u64,
    pub ran_at: String,
    /// Rows that would be as they were before it, children included.
    pub restores: u64,
    /// Rows that it added.
    pub removes: u64,
}

impl Status {
    /// Whether no last run has failed or is too old.
    pub fn is_well(&self) -> bool {
        self.syncs.iter().all(|sync| sync.problem.is_none())
    }
}

const COLUMNS: [&str; 14] = [
    "run_id",
    "outcome",
    "message",
    "started_at",
    "finished_at",
    "seconds",
    "inserted",
    "updated",
    "deleted",
    "skipped",
    "rejected",
    "rows_read",
    "variables",
    "spec_hash",
];

fn logged_run(row: &Row) -> LoggedRun {
    let value = |name| row.get(1 + COLUMNS.iter().position(|column| *column == name)?).map(str::to_owned);
    let count = |name| value(name)?.parse().ok();
    LoggedRun {
        run_id: count("run_id"),
        outcome: value("outcome").unwrap_or_default(),
        message: value("message"),
        started_at: value("started_at"),
        finished_at: value("finished_at"),
        seconds: value("seconds").and_then(|seconds| seconds.parse().ok()),
        inserted: count("inserted"),
        updated: count("updated"),
        deleted: count("deleted"),
        skipped: count("skipped"),
        rejected: count("rejected"),
        rows_read: count("rows_read"),
        variables: value("variables"),
        spec_hash: value("spec_hash"),
    }
}

async fn first_row(workspace: &mut Workspace<'_>, query: Option<Select>) -> Result<Option<Row>> {
    let Some(sql) = query.map(|query| workspace.printer.select(&query)) else { return Ok(None) };
    Ok(workspace.connection().fetch(&sql).await?.into_iter().next())
}

async fn from_log(
    workspace: &mut Workspace<'_>,
    name: String,
    log: Option<&TableName>,
    max_age: Option<Duration>,
) -> Result<SyncStatus> {
    let settings = workspace.settings(Intent::Count);
    let existing = log.filter(|log| workspace.catalog.has(log));
    let variables = workspace.frame.variables.as_ref().filter(|_| !workspace.options.vars.is_empty());
    let query =
        existing.map(|log| status::last_run(&workspace.context(&settings), (&name, log), variables, &COLUMNS, max_age));
    let row = first_row(workspace, query).await?;
    let last_run = row.as_ref().map(logged_run);
    let problem = match (&last_run, max_age) {
        (Some(run), _) if run.outcome == log::STARTED => {
            Some("a script started and did not commit: it has failed, or is still running".into())
        }
        (Some(run), _) if run.outcome != "ok" => {
            Some(format!("{}: {}", run.outcome, run.message.as_deref().unwrap_or("no message")))
        }
        (Some(_), Some(age)) if row.is_some_and(|row| row.flag(0)) => {
            Some(format!("the last run is more than {} old", humantime::format_duration(age)))
        }
        (None, Some(_)) if log.is_none() => Some("it has no `log`, so the age of its last run is not known".into()),
        (None, Some(_)) => Some("its log has no run".into()),
        _ => None,
    };
    Ok(SyncStatus { name, problem, last_run, ..SyncStatus::default() })
}

async fn add_stored(workspace: &mut Workspace<'_>, syncs: &mut [SyncStatus]) -> Result<()> {
    workspace.bind(Needs { without_sizes: true, without_rows: true, ..Needs::default() }).await?;
    let (find_run, stored) = status::stored(&workspace.context(&workspace.settings(Intent::Count)))?;
    let variables = workspace.printer.dialect.spell.variable_table.iter().map(|create| create.text().to_owned());
    let find_run: Vec<_> =
        variables.chain(find_run.map(|step| workspace.printer.statement(&step.statement()))).collect();
    for sql in find_run {
        workspace.connection().execute(&sql).await?;
    }
    let mut unmatched: Vec<_> = syncs.iter_mut().collect();
    for (index, stored) in stored.into_iter().enumerate() {
        let Some(at) = unmatched.iter().position(|sync| sync.name == workspace.syncs[index].name) else { continue };
        let sync = unmatched.remove(at);
        sync.watermark = first_row(workspace, stored.watermark).await?.and_then(|row| row.get(0).map(str::to_owned));
        sync.backlog = first_row(workspace, stored.backlog).await?.map(|row| row.count(0)).transpose()?;
        if let Some(row) = first_row(workspace, stored.undo).await? {
            let (run_id, restores, removes) = (row.count(0)?, row.count(2)?, row.count(3)?);
            sync.undo = Some(Undoable { run_id, ran_at: row.text(1).to_owned(), restores, removes });
        }
    }
    Ok(())
}

/// For each sync, its last run and what it has stored. A run that is older than `max_age` is a problem.
pub fn status(spec: &Spec, options: &Options, max_age: Option<Duration>) -> Result<Status> {
    connected(spec, options, &Needs::default(), async |workspace| {
        let mut status = Status::default();
        for (name, log) in find_logs(workspace).await? {
            if log.is_none() {
                status.warnings.push(format!("{name} has no `log`, so nothing tells of its last run"));
            }
            let sync = from_log(workspace, name, log.as_ref(), max_age).await?;
            if sync.last_run.iter().flat_map(|run| &run.spec_hash).any(|hash| *hash != spec.hash()) {
                status
                    .warnings
                    .push(format!("the last run of {} had another spec, or another version of it", sync.name));
            }
            status.syncs.push(sync);
        }
        // The morning after a new column, the spec no longer fits its tables.
        match add_stored(workspace, &mut status.syncs).await {
            Err(error) if error.kind == ErrorKind::Invalid => {
                status.warnings.push(format!("watermarks and backups were not read, and a run would fail: {error}"));
            }
            other => other?,
        }
        Ok(status)
    })
}
