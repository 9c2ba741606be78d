//! A plan for someone to approve: the file that `run --plan` takes, and the page that shows it.

use std::path::Path;

use itertools::Itertools;
use minijinja::{Value, context, value::Serde};
use serde::Serialize;

use super::{PlanOptions, Workspace, rights, saved_plan::Terms};
use crate::{
    bind::BoundSync,
    emit::{self, Hazard, Plan, PlannedStep, StepKind},
    error::{Error, ErrorKind, Result},
    plan::{Intent, Program, Settings, SyncSummary, most_allowed},
    run::{Margin, Report, SyncReport},
    spec::{Mode, Operation, short_hash},
};

/// How the files of an earlier plan start. No other file is overwritten.
const BEGINNINGS: [&str; 2] = ["{\n  \"format_version\"", "<!doctype html>\n<!-- rowsync -->"];

#[derive(Serialize)]
struct Saved<'a> {
    #[serde(flatten)]
    terms: &'a Terms,
    made_at: &'a str,
    made_by: &'static str,
    #[serde(flatten)]
    report: &'a Report,
    sql: &'a Plan,
}

fn margins(sync: &BoundSync, report: &SyncReport, allow_mass_delete: bool) -> Vec<Margin> {
    let (spec, owned, read) = (&sync.spec, report.target_rows.unwrap_or(0), report.rows_read.unwrap_or(0));
    let deletes = (sync.deletes_missing() || report.deleted > 0) && sync.applies(Operation::Delete);
    let lost = report.deleted.saturating_sub(if sync.mode == Mode::Reload { report.inserted } else { 0 });
    let margins = [
        (deletes && (spec.max_deletes.is_some() || !allow_mass_delete))
            .then(|| ("max_deletes", lost, most_allowed(spec.max_deletes, owned))),
        spec.max_updates.map(|limit| ("max_updates", report.updated, most_allowed(Some(limit), owned))),
        sync.reject.as_ref().map(|reject| ("reject.max", report.rejected, most_allowed(Some(reject.max), read))),
        spec.min_source_rows
            .filter(|least| *least > 0 && sync.watermark.is_none())
            .map(|least| ("min_source_rows", least, read)),
    ];
    margins.into_iter().flatten().map(|(guard, used, allowed)| Margin { guard, used, allowed }).collect()
}

/// The steps in order, with those together that a reviewer need not unfold.
fn groups(plan: &Plan, report: &Report) -> Vec<Value> {
    let is_quiet = |name: &String| report.syncs.iter().filter(|sync| sync.name == *name).all(SyncReport::is_quiet);
    let is_prominent = |step: &PlannedStep| match step.kind {
        StepKind::Write => !step.sync.as_ref().is_some_and(is_quiet),
        kind => kind == StepKind::Hook || !step.hazards.is_empty(),
    };
    let numbered = plan.steps.iter().zip(1..).chunk_by(|(step, _)| is_prominent(step));
    let group = |(is_prominent, steps): (bool, _)| {
        let steps =
            Iterator::map(steps, |(step, number): (&PlannedStep, u32)| context! { number, ..Value::from(Serde(step)) });
        context! { is_prominent, steps => steps.collect_vec() }
    };
    numbered.into_iter().map(group).collect()
}

fn syncs(workspace: &Workspace, program: &Program, report: &Report) -> Vec<Value> {
    let sync = |((bound, summary), report): ((&BoundSync, &SyncSummary), &SyncReport)| {
        context! {
            description => summary.description.clone(),
            triggers => summary.triggers.clone(),
            is_quiet => report.is_quiet(),
            removes_rows => bound.removes_rows(),
            has_watermark => bound.watermark.is_some(),
            has_backup => bound.is_backed_up(),
            ..Value::from(Serde(report))
        }
    };
    workspace.syncs.iter().zip(&program.syncs).zip(&report.syncs).map(sync).collect()
}

/// Refuses a file that is neither new nor from an earlier plan.
pub fn check_destinations(shown: &PlanOptions) -> Result<()> {
    if shown.out.is_some() && shown.out == shown.html {
        return Err(Error::invalid("--out and --html name the same file"));
    }
    for path in shown.out.iter().chain(&shown.html).filter(|path| path.is_file()) {
        let text = std::fs::read(path).map_err(|cause| cannot_write(path, cause))?;
        if !text.is_empty() && !BEGINNINGS.iter().any(|beginning| text.starts_with(beginning.as_bytes())) {
            let error = Error::invalid(format!("{} exists, and is not an earlier plan", path.display()));
            return Err(error.help("name another file"));
        }
    }
    Ok(())
}

fn cannot_write(path: &Path, cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Failed, format!("cannot write {}: {cause}", path.display()))
}

/// `rollback` is the script that undoes the run, if there is one.
pub async fn write(
    workspace: &mut Workspace<'_>,
    report: &mut Report,
    shown: &PlanOptions,
    rollback: Option<String>,
) -> Result<()> {
    let allow_mass_delete = workspace.options.allow_mass_delete;
    for (sync, report) in workspace.syncs.iter().zip(&mut report.syncs) {
        report.margins = margins(sync, report, allow_mass_delete);
    }
    let settings = workspace.settings(Intent::Run);
    let settings = if shown.out.is_some() { workspace.for_saved_plan(&settings) } else { settings };
    let (_, program) = workspace.compile_run(settings)?;
    let mut plan = Plan::of(&program, &workspace.printer);
    let secrets = workspace.connection().secrets.clone();
    plan.steps.iter_mut().for_each(|step| step.sql = secrets.hide(&step.sql));
    let (terms, made_at) =
        (Terms::of(workspace).await?, humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string());
    let saved = Saved {
        terms: &terms,
        made_at: &made_at,
        made_by: concat!("rowsync ", env!("CARGO_PKG_VERSION")),
        report,
        sql: &plan,
    };
    let out = shown
        .out
        .as_ref()
        .filter(|_| report.refusal.is_none())
        .map(|path| (path, format!("{:#}\n", serde_json::json!(saved))));
    if let Some(path) = &shown.html {
        let grants = rights::grants(workspace, &program).await?;
        let values = context! {
            refusal => report.refusal.as_ref().map(|refusal| refusal.message.clone()),
            warnings => report.warnings.clone(),
            variables => Value::from(Serde(report.variables.iter().collect_vec())),
            syncs => syncs(workspace, &program, report),
            groups => groups(&plan, report),
            file => out.as_ref().map(|(path, text)| context! { name => path.display().to_string(), sha256 => short_hash(text, 64) }),
            locks => emit::locks(&program, &workspace.printer, "until the commit"),
            rollback => rollback.map(|script| secrets.hide(&script)),
            commits_early => plan.hazards().any(|(_, hazard)| matches!(hazard, Hazard::CommitsInBatches | Hazard::CannotRollBack)),
            shows_rows => shown.rows > 0,
            grants, made_at => made_at.clone(),
            ..Value::from(Serde(&terms))
        };
        std::fs::write(path, workspace.printer.render("plan.html", values) + "\n")
            .map_err(|cause| cannot_write(path, cause))?;
    }
    out.map_or(Ok(()), |(path, text)| std::fs::write(path, text).map_err(|cause| cannot_write(path, cause)))
}

impl Workspace<'_> {
    /// One connection does all, so that the digests are taken inside the transaction.
    pub fn for_saved_plan(&self, settings: &Settings) -> Settings {
        Settings { takes_digests: true, ..self.alone(settings) }
    }
}
