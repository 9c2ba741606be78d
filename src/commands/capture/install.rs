//! `capture install` and `capture remove`.

use std::{
    collections::HashSet,
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use itertools::Itertools;
use minijinja::context;
use serde::Serialize;

use super::texts;
use crate::{
    bind,
    commands::{MoreToCome, Needs, Options, Workspace, connected, in_workspace},
    db::Row,
    dialect::{Can, Purpose},
    emit::comment,
    error::{Error, ErrorKind, Result},
    plan::{
        self, Intent,
        capture::{forget, trigger_prefix, triggers},
        state_table,
    },
    schema::{Catalog, TableName, Wanted},
    spec::Spec,
    sql::{Lifetime, RowId, table},
};

/// A statement that waits for a table's lock holds up all who come after it.
const LONGEST_BLOCK: Duration = Duration::from_secs(1);
const DEFAULT_WAIT: Duration = Duration::from_mins(1);

#[derive(Clone, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct CaptureOptions {
    /// Print the statements for a DBA, and change nothing
    #[cfg_attr(feature = "cli", arg(long))]
    pub print: bool,
    #[doc(hidden)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub more_to_come: MoreToCome,
}

/// What `capture install` or `capture remove` has done.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct CaptureChange {
    /// One line for each sync.
    pub syncs: Vec<String>,
    /// With `print`, a script in the place of any change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql: Option<String>,
    pub warnings: Vec<String>,
}

/// A trigger of rowsync's on the server.
struct Installed {
    table: TableName,
    name: String,
    fires: bool,
}

async fn installed(workspace: &mut Workspace<'_>) -> Result<Vec<Installed>> {
    let sql = workspace.printer.render_capture("installed", context! {});
    let rows = workspace.connection().fetch(&sql).await?;
    let table = |row: &Row| TableName { schema: row.text(0).into(), name: row.text(1).into() };
    Ok(rows.iter().map(|row| Installed { table: table(row), name: row.text(2).into(), fires: row.flag(3) }).collect())
}

fn belonging_to<'a>(workspace: &Workspace, log: &TableName, installed: &'a [Installed]) -> Vec<&'a Installed> {
    let prefix = |trigger: &Installed| trigger_prefix(&workspace.printer.dialect, log, &trigger.table.schema);
    installed.iter().filter(|trigger| trigger.name.starts_with(&prefix(trigger))).collect()
}

/// The log goes last, because a trigger without it would fail the application's writes.
fn removal(workspace: &Workspace, log: &TableName, own: &[&Installed]) -> Vec<String> {
    let printer = &workspace.printer;
    let drop_log =
        workspace.catalog.has(log).then(|| printer.expr(&printer.dialect.spell.drop_table.of([&table(log)])));
    own.iter().flat_map(|trigger| texts::drop(printer, &trigger.table, &trigger.name)).chain(drop_log).collect()
}

fn settings(workspace: &Workspace) -> Vec<(String, String)> {
    let dialect = &workspace.printer.dialect;
    [dialect.settings(), dialect.timeout_settings(Purpose::LockTimeout, LONGEST_BLOCK)].concat()
}

fn script(workspace: &Workspace, statements: &[String], notes: &[String]) -> String {
    let settings = settings(workspace).into_iter().map(|(name, value)| vec![name, value]).collect_vec();
    let notes = notes.iter().map(|note| comment(note)).collect_vec();
    format!(
        "{}\n",
        workspace.printer.render_capture("script", context! { settings, statements => statements.to_vec(), notes })
    )
}

/// Waits a moment before another try, or fails with `error` when the time is up.
async fn pause(workspace: &Workspace<'_>, started: Instant, error: Error) -> Result<()> {
    let is_stopped = workspace.options.stop.load(Ordering::Relaxed);
    if is_stopped || started.elapsed() >= workspace.options.wait.unwrap_or(DEFAULT_WAIT) {
        return Err(error.help("run the command again when it has ended, or pass a longer --wait"));
    }
    tokio::time::sleep(LONGEST_BLOCK).await;
    Ok(())
}

async fn send(workspace: &mut Workspace<'_>, statements: &[String]) -> Result<()> {
    let (started, settings) = (Instant::now(), settings(workspace));
    let server = workspace.server.as_mut().expect("triggers are only on servers");
    server.connection.apply(&workspace.printer, &settings).await?;
    for statement in statements {
        while let Err(error) = workspace.connection().execute(statement).await {
            if error.has_code_in(&workspace.printer.dialect.errors.made_twice) {
                break;
            }
            if !error.has_code_in(&workspace.printer.dialect.errors.lock_timeout) {
                let needs = workspace.printer.render_capture("installer", context! {});
                return Err(error.help(format!("{needs}. --print gives the statements for a DBA")));
            }
            let error = Error::new(ErrorKind::Busy, format!("a transaction keeps the table in use: {error}"));
            pause(workspace, started, error).await?;
        }
    }
    Ok(())
}

/// The query for the open transactions that have written a source, where making a trigger does not wait for them.
async fn writers_query(workspace: &mut Workspace<'_>, index: usize) -> Result<Option<String>> {
    let settings = workspace.settings(Intent::Count);
    let [global, local] = [true, false].map(|is_global| {
        texts::open_writers(&workspace.context(&settings), &workspace.printer, &workspace.syncs[index], is_global)
    });
    if global.is_empty() {
        return Ok(None);
    }
    if workspace.connection().fetch(&global).await.is_ok() {
        return Ok(Some(global));
    }
    workspace.connection().fetch(&local).await.map(|_| Some(local))
}

/// What they wrote before the triggers came is noted nowhere, so the first full comparison has to follow them.
async fn outwait_writers(workspace: &mut Workspace<'_>, query: &str) -> Result<()> {
    let (started, mut older) = (Instant::now(), None::<HashSet<String>>);
    loop {
        let open = workspace.connection().fetch(query).await?.iter().map(|row| row.text(0).to_owned()).collect();
        let older = older.insert(older.as_ref().map_or_else(|| HashSet::clone(&open), |older| older & &open));
        let Some(id) = older.iter().next() else { return Ok(()) };
        let message = format!("the transaction {id} wrote the source before it had triggers, and is still open");
        pause(workspace, started, Error::new(ErrorKind::Busy, message)).await?;
    }
}

/// The sources that have a row id, which no catalog of tables tells.
async fn with_row_ids(workspace: &mut Workspace<'_>, index: usize) -> Vec<TableName> {
    let (mut found, is_asked) = (Vec::new(), workspace.printer.dialect.can(Can::DisplacesUnseen));
    let sources = workspace.syncs[index].source.shards.iter().map(|shard| shard.table.name.clone());
    for source in sources.filter(|_| is_asked).collect_vec() {
        let row = RowId::fresh("s");
        let sql = workspace.printer.select(&source.aliased(row).rows().column(row.own("_rowid_")).limit(0));
        found.extend(workspace.connection().fetch(&sql).await.is_ok().then_some(source));
    }
    found
}

/// The statements that give a sync its log and triggers anew, unless it has just those.
async fn installation(
    workspace: &mut Workspace<'_>,
    index: usize,
    installed: &[Installed],
    is_printed: bool,
) -> Vec<String> {
    let numbered = with_row_ids(workspace, index).await;
    let (sync, printer, settings) = (&workspace.syncs[index], &workspace.printer, workspace.settings(Intent::Run));
    let (Some(capture), cx) = (&sync.capture, workspace.context(&settings)) else { return Vec::new() };
    let (wanted, own) = (triggers(&cx, sync, capture), belonging_to(workspace, &capture.log.name, installed));
    let firing: HashSet<_> = own.iter().filter(|own| own.fires).map(|own| (&own.table, &own.name)).collect();
    let is_whole = workspace.catalog.has(&capture.log.name)
        && own.len() == wanted.len()
        && wanted.iter().all(|trigger| firing.contains(&(trigger.table, &trigger.name)));
    if is_whole && !is_printed {
        return Vec::new();
    }
    let make_log = plan::create(&cx, &capture.log, Lifetime::Lasting, false);
    let make_log = make_log.iter().map(|statement| printer.statement(statement));
    let make_triggers =
        wanted.iter().flat_map(|trigger| texts::create(printer, capture, trigger, numbered.contains(trigger.table)));
    removal(workspace, &capture.log.name, &own).into_iter().chain(make_log).chain(make_triggers).collect()
}

/// A first run may have made the table of states since the catalog was read.
async fn forget_runs_meanwhile(workspace: &mut Workspace<'_>, log: &TableName, target: &TableName) -> Result<()> {
    let (server, state) = (workspace.server.as_mut().expect("triggers are only on servers"), state_table(target));
    let wanted = Wanted { tables: vec![state.clone()], ..Wanted::default() };
    let has_state = Catalog::read(&mut server.connection, &workspace.printer, &wanted).await?.has(&state);
    if has_state { server.connection.execute(&workspace.printer.statement(&forget(log, target))).await } else { Ok(()) }
}

/// Makes the log and the triggers of each sync with `capture`, or makes them anew where they no longer fit.
pub fn capture_install(spec: &Spec, options: &Options, way: &CaptureOptions) -> Result<CaptureChange> {
    let needs = Needs { without_sizes: true, without_rows: true, ..Needs::default() };
    in_workspace(spec, options, needs, async |workspace| {
        let captured = workspace.syncs.iter().enumerate();
        let captured = captured.filter_map(|(index, sync)| Some((index, sync.capture.as_ref()?.log.name.clone())));
        let captured = captured.collect_vec();
        if captured.is_empty() {
            return Err(Error::invalid("no sync has `capture`").help("set `capture: true` where it is wanted"));
        }
        let mut change = CaptureChange { warnings: workspace.capture_warnings(), ..CaptureChange::default() };
        let (installed, mut printed, mut notes) = (installed(workspace).await?, Vec::new(), change.warnings.clone());
        for (index, log) in captured {
            let statements = installation(workspace, index, &installed, way.print).await;
            let writers = writers_query(workspace, index).await?;
            let (name, target) = (workspace.syncs[index].name.clone(), workspace.syncs[index].table().name.clone());
            if way.print {
                printed.extend(statements.into_iter().chain(writers.clone()));
                notes.extend(writers.map(|_| {
                    format!("{name}: start no run until the transactions that the last query lists have ended")
                }));
                continue;
            }
            send(workspace, &statements).await?;
            if let Some(query) = writers {
                outwait_writers(workspace, &query).await?;
                forget_runs_meanwhile(workspace, &log, &target).await?;
            }
            let verb = if statements.is_empty() { "already note" } else { "now note" };
            change
                .syncs
                .push(format!("{name}: triggers {verb} changed keys in {}", log.label(&workspace.printer.home)));
        }
        change.sql = way.print.then(|| script(workspace, &printed, &notes));
        Ok(change)
    })
}

/// Drops the triggers, the log and the state of each sync, also if the spec has lost its `capture` or no longer fits.
pub fn capture_remove(spec: &Spec, options: &Options, way: &CaptureOptions) -> Result<CaptureChange> {
    connected(spec, options, &Needs::default(), async |workspace| {
        workspace.list_schemas(&Needs { without_rows: true, ..Needs::default() }).await?;
        let installed = installed(workspace).await?;
        let Workspace { document, printer, variables, server: Some(server), .. } = workspace else {
            unreachable!("triggers are only on servers")
        };
        let reader = bind::Reader { dialect: &printer.dialect, variables };
        let chosen = bind::choose(document, &options.only, reader)?;
        let catalog = Catalog::read(&mut server.connection, printer, &bind::wanted(&chosen, reader)).await?;
        let logs =
            chosen.iter().filter_map(|sync| Some((sync.name.clone(), bind::capture_log(sync, &catalog, reader)?)));
        let logs = logs.collect_vec();
        workspace.catalog = catalog;

        let (mut change, mut statements) = (CaptureChange::default(), Vec::new());
        for (name, (log, target)) in logs {
            let own = removal(workspace, &log, &belonging_to(workspace, &log, &installed));
            change
                .syncs
                .push(format!("{name}: {}", if own.is_empty() { "has no capture" } else { "its capture is removed" }));
            let has_state = workspace.catalog.has(&state_table(&target));
            statements.extend(own);
            statements.extend(has_state.then(|| workspace.printer.statement(&forget(&log, &target))));
        }
        if way.print {
            return Ok(CaptureChange { sql: Some(script(workspace, &statements, &[])), ..CaptureChange::default() });
        }
        send(workspace, &statements).await.map(|()| change)
    })
}
