//! The commands that change rows.

use std::time::{Instant, SystemTime};

use super::{Needs, Options, RunOptions, Workspace, connected, in_workspace, journal, rights, saved_plan::SavedPlan};
use crate::{
    error::{ErrorKind, Result},
    plan::{Intent, Program, Settings},
    run::{Report, stale},
    spec::Spec,
};

/// Makes the targets follow their sources.
pub fn run(spec: &Spec, options: &Options) -> Result<Report> {
    run_with(spec, options, &RunOptions::default())
}

/// The same by a saved plan, or as a dry run.
pub fn run_with(spec: &Spec, options: &Options, way: &RunOptions) -> Result<Report> {
    let (started, clock) = (Instant::now(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
    let saved = way.plan.as_deref().map(SavedPlan::load).transpose()?;
    let completed = saved.as_ref().map_or_else(|| Ok(options.clone()), |saved| saved.options(spec, options));
    let options = completed.as_ref().unwrap_or(options).clone();
    let outcome = completed.and_then(|_| {
        connected(spec, &options, &Needs::default(), async |workspace| {
            sync(workspace, saved.as_ref(), way.dry_run).await
        })
    });
    let mut report = outcome.unwrap_or_else(|error| Report { refusal: Some(error), ..Report::default() });
    if !way.dry_run {
        // The server numbers only a run that stores something.
        report.run_id.get_or_insert(clock.as_millis() as u64);
        journal::record(spec, &options, &mut report, started.elapsed());
    }
    report.into_result()
}

async fn bind_as_saved(workspace: &mut Workspace<'_>, saved: &SavedPlan, needs: Needs<'_>) -> Result<()> {
    saved.check_server(workspace).await?;
    match workspace.bind(needs).await {
        // The same spec did fit when the plan was made.
        Err(error) if error.kind == ErrorKind::Invalid => Err(stale(format!("a table has changed: {error}"))),
        bound => bound.and_then(|()| saved.check_tables(workspace)),
    }
}

async fn sync(workspace: &mut Workspace<'_>, saved: Option<&SavedPlan>, dry_run: bool) -> Result<Report> {
    let needs = Needs { dry_run, is_for_saved_plan: saved.is_some(), ..Needs::default() };
    match saved {
        Some(saved) => bind_as_saved(workspace, saved, needs).await?,
        None => workspace.bind(needs).await?,
    }
    let settings = Settings { rolls_back: dry_run, ..workspace.settings(Intent::Run) };
    let settings = if saved.is_some() { workspace.for_saved_plan(&settings) } else { settings };
    let (settings, program) = within_rights(workspace, settings).await?;
    let mut report = workspace.carry_out(&program, &settings, saved.map_or(&[], |saved| &saved.syncs)).await?;
    if dry_run {
        let is_exact = workspace.left_out.iter().all(|left_out| !left_out.bears_on_counts);
        report.syncs.iter_mut().for_each(|sync| sync.exact = is_exact);
        report
            .warnings
            .extend(workspace.left_out.iter().map(|left_out| format!("the dry run left out {}", left_out.what)));
        (report.dry_run, report.run_id) = (true, None);
    }
    Ok(report)
}

/// One connection can do with temporary tables, and the direct strategy with none.
async fn within_rights(workspace: &mut Workspace<'_>, wanted: Settings) -> Result<(Settings, Program)> {
    let (mut settings, mut program) = workspace.compile_run(wanted)?;
    let alone = workspace.alone(&settings);
    for humbler in [alone.clone(), Settings { may_create: false, ..alone }] {
        if program.cleanup.is_empty() || rights::barred_schema(workspace, &program).await.is_none() {
            break;
        }
        settings = humbler;
        program = workspace.compile(&settings)?;
    }
    Ok((settings, program))
}

/// Reverts the last run that changed anything, for the syncs that have `backup`.
pub fn undo(spec: &Spec, options: &Options) -> Result<Report> {
    in_workspace(spec, options, Needs { without_rows: true, ..Needs::default() }, async |workspace| {
        // The run to undo is named by a variable, which other connections would not have.
        let settings =
            Settings { allow_mass_delete: true, workers: 1, shares: false, ..workspace.settings(Intent::Run) };
        workspace.reverse(&settings)?;
        let program = workspace.compile(&settings)?;
        workspace.carry_out(&program, &settings, &[]).await?.into_result()
    })
}
