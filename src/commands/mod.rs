//! The library's entry points, one for each command.

mod check;
mod explain;
mod init;
mod options;
mod session;

pub use check::{Findings, check};
pub use init::init;
pub use options::*;
use session::{Opening, Session};

use crate::{
    schema::TableName,
    error::{Error, ErrorKind, Result},
    bind::parse_table_name,
    plan::{Intent, Settings},
    emit::{Format, Printer},
    run::Report,
    spec::{Spec, Strategy},
};

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|cause| Error::new(ErrorKind::Failed, format!("cannot start: {cause}")))?.block_on(work)
}

/// Opens a session for `work`, closes it after, and points errors at the spec.
fn in_session<T>(
    spec: &Spec,
    options: &Options,
    opening: Opening,
    work: impl AsyncFnOnce(&mut Session) -> Result<T>,
) -> Result<T> {
    let outcome = block_on(async {
        let mut session = Session::open(spec, options, opening).await?;
        let outcome = work(&mut session).await;
        session.close().await;
        outcome
    });
    outcome.map_err(|error| spec.locate(error))
}

/// Counts what a run would do. It needs SELECT rights alone, unless it stores the comparison.
pub fn plan(spec: &Spec, options: &Options, shown: &PlanOptions) -> Result<Report> {
    let into = shown.into.as_deref().map(parse_table_name).transpose()?;
    in_session(spec, options, Opening { also: into.clone(), ..Opening::default() }, async |session| {
        let into = into.map(|written| comparison_table(session, &written)).transpose()?;
        let settings = Settings { sample_rows: shown.rows, into, ..session.settings(Intent::Count) };
        let plan = session.plan(&settings)?;
        let mut report = session.carry_out(&plan, &settings).await?;
        for sync in &mut report.syncs {
            // Half of the sample goes to deletes if there are enough of both kinds.
            let deletes = sync.rows.iter().filter(|row| row.change == "delete").count();
            let others = (sync.rows.len() - deletes).min(shown.rows as usize - deletes.min(shown.rows as usize / 2));
            sync.rows.drain(others..sync.rows.len() - deletes);
            sync.rows.truncate(shown.rows as usize);
        }
        if shown.explain {
            explain::add_plans(session, &mut report).await?;
        }
        Ok(report)
    })
}

/// `--into` replaces a table only if an earlier `--into` made it.
fn comparison_table(session: &Session, written: &TableName) -> Result<TableName> {
    let (catalog, dialect) = (&session.catalog, &session.sql.dialect);
    let [job] = &session.jobs[..] else {
        return Err(Error::invalid("--into stores the comparison of one sync").help("choose it with --only"));
    };
    match catalog.find(written, dialect)? {
        None => Ok(catalog.place(written, dialect)),
        Some(table) if job.reads.contains(&table.name) || job.writes_to(&table.name) => {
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
    in_session(spec, options, Opening::default(), async |session| {
        let mut settings = session.settings(Intent::Run);
        let mut plan = session.plan(&settings)?;
        // One connection can do with temporary tables, and the direct strategy with none.
        for humbler in [Settings { workers: 1, ..settings.clone() }, Settings { may_create: false, ..settings.clone() }]
        {
            if plan.syncs.iter().all(|sync| sync.strategy != Strategy::Staged)
                || check::may_create(session, &plan).await
            {
                break;
            }
            settings = humbler;
            plan = session.plan(&settings)?;
        }
        session.carry_out(&plan, &settings).await
    })
}

/// Reverts the last run that changed anything, for the syncs that have `backup`.
pub fn undo(spec: &Spec, options: &Options) -> Result<Report> {
    in_session(spec, options, Opening::default(), async |session| {
        // The run to undo is named by a variable, which other connections would not have.
        let settings = Settings { allow_mass_delete: true, workers: 1, ..session.settings(Intent::Run) };
        session.reverse(&settings)?;
        let plan = session.plan(&settings)?;
        session.carry_out(&plan, &settings).await
    })
}

/// The SQL that does what `run` does. It changes nothing.
pub fn sql(spec: &Spec, options: &Options, printing: &SqlOptions) -> Result<String> {
    let opening = Opening { offline: Some(&printing.offline), parameters: &printing.params, ..Opening::default() };
    in_session(spec, options, opening, async |session| {
        let SqlOptions { format, no_transaction, params, undo, .. } = printing;
        // A procedure on an engine with stable reads cannot choose its isolation level.
        let inherits_transaction =
            *format == Format::Procedure && session.sql.dialect.can(crate::dialect::Can::StableReads);
        let mut settings = Settings {
            owns_transaction: !no_transaction && !inherits_transaction,
            single_statement: *format == Format::Single,
            ..session.settings(Intent::Print)
        };
        if *undo {
            settings.allow_mass_delete = true;
            session.reverse(&settings)?;
        }
        let plan = session.plan(&settings)?;
        Printer {
            sql: &session.sql,
            spec,
            plan: &plan,
            origin: session.catalog.origin,
            format: *format,
            transaction: !no_transaction,
            parameters: params,
        }
        .print()
    })
}
