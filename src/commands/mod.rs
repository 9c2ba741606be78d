//! The library's entry points, one for each command.

mod check;
#[cfg(feature = "cli")]
pub mod demo;
mod drift;
mod explain;
mod init;
mod options;
mod rights;
mod server;
mod workspace;

pub use check::{Findings, check};
pub use init::init;
pub use options::*;
use workspace::{Needs, Workspace};

use crate::{
    bind::parse_table_name,
    dialect::Can,
    emit::{Format, Plan, Script},
    error::{Error, ErrorKind, Result},
    plan::{Intent, Settings},
    run::Report,
    schema::TableName,
    spec::Spec,
};

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|cause| Error::new(ErrorKind::Failed, format!("cannot start: {cause}")))?.block_on(work)
}

/// Opens a workspace for `work`, closes it after, and points errors at the spec.
fn in_workspace<T>(
    spec: &Spec,
    options: &Options,
    needs: Needs,
    work: impl AsyncFnOnce(&mut Workspace) -> Result<T>,
) -> Result<T> {
    let outcome = block_on(async {
        let mut workspace = Workspace::open(spec, options, needs).await?;
        let outcome = work(&mut workspace).await;
        workspace.close().await;
        outcome
    });
    outcome.map_err(|error| spec.locate(error))
}

/// Counts what a run would do. It needs SELECT rights alone, unless it stores the comparison.
pub fn plan(spec: &Spec, options: &Options, shown: &PlanOptions) -> Result<Report> {
    let into = shown.into.as_deref().map(parse_table_name).transpose()?;
    in_workspace(spec, options, Needs { also: into.clone(), ..Needs::default() }, async |workspace| {
        let into = into.map(|written| comparison_table(workspace, &written)).transpose()?;
        let settings = Settings { sample_rows: shown.rows, into, ..workspace.settings(Intent::Count) };
        let program = workspace.compile(&settings)?;
        let mut report = workspace.carry_out(&program, &settings).await?;
        for sync in &mut report.syncs {
            // Half of the sample goes to deletes if there are enough of both kinds.
            let deletes = sync.rows.iter().filter(|row| row.change == "delete").count();
            let others = (sync.rows.len() - deletes).min(shown.rows as usize - deletes.min(shown.rows as usize / 2));
            sync.rows.drain(others..sync.rows.len() - deletes);
            sync.rows.truncate(shown.rows as usize);
        }
        if shown.explain {
            explain::add_plans(workspace, &mut report).await?;
        }
        Ok(report)
    })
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

/// Makes the targets follow their sources.
pub fn run(spec: &Spec, options: &Options) -> Result<Report> {
    in_workspace(spec, options, Needs::default(), async |workspace| {
        let (mut settings, mut program) = workspace.compile_run()?;
        // One connection can do with temporary tables, and the direct strategy with none.
        let alone = Settings {
            workers: 1,
            shares: settings.shares && !workspace.printer.dialect.can(Can::StableReads),
            ..settings.clone()
        };
        for humbler in [alone.clone(), Settings { may_create: false, ..alone }] {
            if program.cleanup.is_empty() || rights::barred_schema(workspace, &program).await.is_none() {
                break;
            }
            settings = humbler;
            program = workspace.compile(&settings)?;
        }
        workspace.carry_out(&program, &settings).await
    })
}

/// Reverts the last run that changed anything, for the syncs that have `backup`.
pub fn undo(spec: &Spec, options: &Options) -> Result<Report> {
    in_workspace(spec, options, Needs::default(), async |workspace| {
        // The run to undo is named by a variable, which other connections would not have.
        let settings =
            Settings { allow_mass_delete: true, workers: 1, shares: false, ..workspace.settings(Intent::Run) };
        workspace.reverse(&settings)?;
        let program = workspace.compile(&settings)?;
        workspace.carry_out(&program, &settings).await
    })
}

/// The SQL that does what `run` does. It changes nothing.
pub fn sql(spec: &Spec, options: &Options, printing: &SqlOptions) -> Result<String> {
    let needs = Needs { offline: Some(&printing.offline), parameters: &printing.params, ..Needs::default() };
    in_workspace(spec, options, needs, async |workspace| {
        let SqlOptions { format, no_transaction, params, undo, one_instant, .. } = printing;
        let inherits_transaction =
            *format == Format::Procedure && workspace.printer.dialect.can(Can::ProcedureInheritsTransaction);
        let has_snapshot =
            workspace.printer.dialect.can(Can::StableReads) || !workspace.printer.dialect.can(Can::Variables);
        let mut settings = Settings {
            owns_transaction: !no_transaction && !inherits_transaction,
            names_variables: !options.vars.is_empty() || !params.is_empty(),
            copies_sources: *one_instant && !has_snapshot && *format != Format::Single,
            counts_steps: *format == Format::Script,
            single_statement: *format == Format::Single,
            ..workspace.settings(Intent::Print)
        };
        if *undo {
            settings.allow_mass_delete = true;
            workspace.reverse(&settings)?;
        }
        if !settings.single_statement {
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
        Ok(Plan::of(&workspace.compile_run()?.1, &workspace.printer))
    })
}
