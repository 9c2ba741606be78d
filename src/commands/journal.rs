//! Writes a run's outcome to its logs. It has a connection of its own and binds no sync, so it works
//! whatever has stopped the run.

use std::time::Duration;

use itertools::Itertools;

use super::{Needs, Options, Workspace, block_on};
use crate::{
    bind::{self, parse_table_name},
    error::{Error, ErrorKind, Result},
    plan::{COUNTS, Intent, log},
    run::{Report, SyncReport},
    schema::{Catalog, TableName, Wanted},
    spec::Spec,
    sql::{Expr, null, number, text},
};

/// Reads the catalog of the logs alone. Gives the name of each chosen sync, with its log.
pub async fn find_logs(workspace: &mut Workspace<'_>) -> Result<Vec<(String, Option<TableName>)>> {
    // A schema that cannot be listed is logged as the one sync that the spec has for it.
    let _ = workspace.list_schemas(&Needs::default()).await;
    let chosen = bind::choose(&workspace.document, &workspace.options.only, workspace.reader())?;
    let written = chosen
        .iter()
        .flat_map(|sync| &sync.spec.log)
        .map(|log| parse_table_name(&workspace.reader().variables.expand(log)?));
    let wanted = Wanted { tables: written.try_collect()?, ..Wanted::default() };
    let server = workspace.server.as_mut().expect("logs are only on servers");
    workspace.catalog = Catalog::read(&mut server.connection, &workspace.printer, &wanted).await?;
    server.connection.apply(&workspace.printer, &workspace.frame.settings).await?;
    let with_log = |sync: &bind::Chosen| {
        let log = sync.spec.log.as_ref().map(|log| bind::own_table(log, &workspace.catalog, workspace.reader()));
        Ok((sync.name.clone(), log.transpose()?))
    };
    chosen.iter().map(with_log).collect()
}

fn facts(sync: Option<&SyncReport>, failure: Option<&Error>) -> log::Entry {
    let written = sync.filter(|_| failure.is_none_or(|error| error.kind == ErrorKind::Partial));
    let counts =
        written.map_or([0; 5], |sync| [sync.inserted, sync.updated, sync.deleted, sync.skipped, sync.rejected]);
    let rows_read = sync.and_then(|sync| sync.rows_read).map_or_else(null, number);
    let watermark = sync.filter(|_| failure.is_none()).and_then(|sync| sync.watermark.as_ref());
    let about = [
        ("outcome", text(failure.map_or("ok", |error| error.kind.status()))),
        ("message", failure.map_or_else(null, |error| text(error.message.replace('\0', "")))),
        ("seconds", sync.map_or_else(null, |sync| number(sync.seconds))),
        ("watermark", watermark.map_or_else(null, text)),
    ];
    COUNTS.into_iter().zip(counts.map(number).into_iter().chain([rows_read])).chain(about).collect()
}

async fn add_rows(workspace: &mut Workspace<'_>, report: &Report, elapsed: Duration) -> Result<()> {
    let logs = find_logs(workspace).await?;
    let settings = workspace.settings(Intent::Run);
    let (cx, mut reports) = (workspace.context(&settings), report.syncs.iter().collect_vec());
    let now: Expr = cx.spell.clock.of([]);
    let started_at = cx.spell.subtract_seconds.of([&now, &number(format!("{:.3}", elapsed.as_secs_f64()))]);
    let mut steps = log::create(&cx, logs.iter().filter_map(|(_, log)| log.clone()));
    for (name, log) in &logs {
        // Syncs that have no name of their own can share their target's.
        let sync = reports.iter().position(|sync| sync.name == *name).map(|at| reports.remove(at));
        let mut entry = facts(sync, report.refusal.as_ref());
        entry.extend([("started_at", started_at.clone()), ("finished_at", now.clone())]);
        entry.extend(report.run_id.map(|id| ("run_id", number(id))));
        steps.extend(log.iter().map(|log| log::add(&cx, &workspace.frame, (name, log), entry.clone())));
    }
    let sql = steps.iter().map(|step| workspace.printer.statement(&step.statement())).join(";\n");
    let spell = workspace.printer.dialect.spell.clone();
    workspace.connection().execute(&sql).await?;
    // The server may have autocommit off. Where it is on, there is nothing to commit.
    let _ = workspace.connection().execute(spell.commit.text()).await;
    Ok(())
}

/// A log that cannot be written is a warning, since the rows are as the report says.
pub fn record(spec: &Spec, options: &Options, report: &mut Report, elapsed: Duration) {
    if spec.document.syncs.iter().all(|sync| sync.log.is_none()) {
        return;
    }
    let recorded = block_on(async {
        let mut workspace = Workspace::connect(spec, options, &Needs::default()).await?;
        let added = add_rows(&mut workspace, report, elapsed).await;
        workspace.close().await;
        added
    });
    report.warnings.extend(recorded.err().map(|error| format!("the log has no row for this run: {error}")));
}
