//! The library's entry points, one for each command.

mod binding;
mod capture;
mod check;
#[cfg(feature = "cli")]
pub mod demo;
mod drift;
mod dry_run;
mod explain;
mod init;
mod journal;
mod options;
mod review;
mod rights;
mod run;
mod saved_plan;
mod server;
mod sources;
mod status;
mod workspace;

pub use capture::{CaptureChange, CaptureOptions, capture_install, capture_remove};
pub use check::{Findings, check};
pub use init::{init, init_from};
pub use options::*;
pub use run::{run, run_with, undo};
pub use status::{LoggedRun, Status, SyncStatus, Undoable, status};
use workspace::{Needs, Workspace};

use crate::{
    bind::{BoundSync, parse_table_name},
    dialect::Can,
    emit::{Format, Plan, Script},
    error::{Error, ErrorKind, Result},
    plan::{Form, Intent, Settings},
    run::Report,
    schema::TableName,
    spec::{Mode, Spec},
};

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|cause| Error::new(ErrorKind::Failed, format!("cannot start: {cause}")))?.block_on(work)
}

/// Connects for `work`, closes after it, and points errors at the spec.
fn connected<T>(
    spec: &Spec,
    options: &Options,
    needs: &Needs,
    work: impl AsyncFnOnce(&mut Workspace) -> Result<T>,
) -> Result<T> {
    let outcome = block_on(async {
        let mut workspace = Workspace::connect(spec, options, needs).await?;
        let outcome = work(&mut workspace).await;
        workspace.close().await;
        outcome
    });
    outcome.map_err(|error| spec.locate(error))
}

/// The same, with the syncs bound.
fn in_workspace<T>(
    spec: &Spec,
    options: &Options,
    needs: Needs,
    work: impl AsyncFnOnce(&mut Workspace) -> Result<T>,
) -> Result<T> {
    connected(spec, options, &needs.clone(), async |workspace| {
        workspace.bind(needs).await?;
        work(workspace).await
    })
}

/// Counts what a run would do. It needs SELECT rights alone, unless it stores the comparison.
pub fn plan(spec: &Spec, options: &Options, shown: &PlanOptions) -> Result<Report> {
    let into = shown.into.as_deref().map(parse_table_name).transpose()?;
    let is_reviewed = shown.out.is_some() || shown.html.is_some();
    review::check_destinations(shown)?;
    let rollback =
        shown.html.as_ref().and_then(|_| sql(spec, options, &SqlOptions { undo: true, ..SqlOptions::default() }).ok());
    in_workspace(
        spec,
        options,
        Needs {
            also: into.clone(),
            every_row: into.is_some(),
            is_for_saved_plan: shown.out.is_some(),
            ..Needs::default()
        },
        async |workspace| {
            let into = into.map(|written| comparison_table(workspace, &written)).transpose()?;
            let settings = Settings {
                sample_rows: shown.rows,
                into,
                measures: is_reviewed,
                takes_digests: shown.out.is_some(),
                ..workspace.settings(Intent::Count)
            };
            let program = workspace.compile(&settings)?;
            let mut report = workspace.carry_out(&program, &settings, &[]).await?;
            for sync in &mut report.syncs {
                // Half of the sample goes to deletes if there are enough of both kinds.
                let deletes = sync.rows.iter().filter(|row| row.change == "delete").count();
                let others =
                    (sync.rows.len() - deletes).min(shown.rows as usize - deletes.min(shown.rows as usize / 2));
                sync.rows.drain(others..sync.rows.len() - deletes);
                sync.rows.truncate(shown.rows as usize);
            }
            if shown.explain {
                explain::add_plans(workspace, &mut report).await?;
            }
            if is_reviewed {
                review::write(workspace, &mut report, shown, rollback).await?;
            }
            Ok(report)
        },
    )
}

/// `--into` replaces a table only if an earlier `--into` made it.
fn comparison_table(workspace: &Workspace, written: &TableName) -> Result<TableName> {
    let (catalog, dialect) = (&workspace.catalog, &workspace.printer.dialect);
    let [sync] = &workspace.syncs[..] else {
        return Err(Error::invalid("--into stores the comparison of one sync").help("choose it with --only"));
    };
    match catalog.find(written, dialect)? {
        None => Ok(catalog.place(written, dialect)),
        Some(table) if sync.reads.contains(&table.name) || sync.writes_to(&table.name) => {
            Err(Error::invalid(format!("--into: this sync uses `{written}` itself")))
        }
        Some(table) if table.column("rowsync_op").is_some() && table.column("rowsync_n").is_some() => {
            Ok(table.name.clone())
        }
        Some(_) => Err(Error::invalid(format!("--into: `{written}` exists and is not an earlier comparison"))
            .help("name a table that does not exist yet")),
    }
}

/// Statements without a session compare everything, and keep no log.
fn without_state(sync: &mut BoundSync, options: &Options) {
    if sync.watermark.take().is_some_and(|mark| mark.refresh_mirrors && options.full_refresh) {
        sync.mode = Mode::Mirror;
    }
    (sync.log, sync.capture) = (None, None);
}

/// The SQL that does what `run` does. It changes nothing.
pub fn sql(spec: &Spec, options: &Options, printing: &SqlOptions) -> Result<String> {
    let needs = Needs {
        offline: Some(&printing.offline),
        parameters: &printing.params,
        is_printed: true,
        without_rows: printing.undo,
        ..Needs::default()
    };
    in_workspace(spec, options, needs, async |workspace| {
        let SqlOptions { format, no_transaction, params, undo, one_instant, .. } = printing;
        let inherits_transaction =
            *format == Format::Procedure && workspace.printer.dialect.can(Can::ProcedureInheritsTransaction);
        let has_snapshot =
            workspace.printer.dialect.can(Can::StableReads) || !workspace.printer.dialect.can(Can::Variables);
        let form = match format {
            Format::Script => Form::Script,
            Format::Statements | Format::Procedure => Form::Steps,
            Format::Single => Form::Single,
            Format::Plain => Form::Plain,
            Format::Checks => Form::Checks,
        };
        let mut settings = Settings {
            owns_transaction: !no_transaction && !inherits_transaction,
            names_variables: !options.vars.is_empty() || !params.is_empty(),
            copies_sources: *one_instant && !has_snapshot && !form.is_stateless(),
            form,
            ..workspace.settings(if form == Form::Checks { Intent::Count } else { Intent::Print })
        };
        if matches!(form, Form::Plain | Form::Checks) {
            if *undo || *one_instant {
                return Err(Error::invalid("--undo and --one-instant take a session").help("use --format script"));
            }
            settings.shares = false;
            workspace.syncs.iter_mut().for_each(|sync| without_state(sync, options));
        }
        if *undo {
            settings.allow_mass_delete = true;
            workspace.reverse(&settings)?;
        }
        if !matches!(form, Form::Single | Form::Plain) {
            drift::guard_against(workspace, &settings).await?;
        }
        let program = workspace.compile(&settings)?;
        Script {
            printer: &workspace.printer,
            spec,
            program: &program,
            origin: workspace.catalog.origin,
            format: *format,
            transaction: !no_transaction,
            parameters: params,
        }
        .print()
    })
}

/// The steps that `run` would take, with their SQL and their hazards. It changes nothing.
pub fn compile(spec: &Spec, options: &Options, offline: &Offline) -> Result<Plan> {
    in_workspace(spec, options, Needs { offline: Some(offline), ..Needs::default() }, async |workspace| {
        Ok(Plan::of(&workspace.compile_run(workspace.settings(Intent::Run))?.1, &workspace.printer))
    })
}
