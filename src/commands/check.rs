//! Finds what can be found without reading rows: missing indexes, missing rights and SQL that the server refuses.

use itertools::Itertools;
use serde::Serialize;

use super::{Needs, Offline, Options, Workspace, explain, in_workspace, rights};
use crate::{
    bind::BoundSync,
    dialect::Can,
    error::{Error, Result},
    plan::{Intent, Settings, SyncSummary},
    schema::{Origin, Table},
    spec::{Operation, Spec},
    sql::{identifier, list, table},
};

/// What `check` found in a spec that can run.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Findings {
    /// One line for each sync, in the order in which they run.
    pub syncs: Vec<String>,
    /// What makes a run slow or likely to fail, each with its remedy.
    pub warnings: Vec<String>,
}

/// Checks the spec against the tables. The error holds every problem that would stop a run.
pub fn check(spec: &Spec, options: &Options, offline: &Offline) -> Result<Findings> {
    let needs = Needs { offline: Some(offline), without_sizes: true, ..Needs::default() };
    in_workspace(spec, options, needs, async |workspace| {
        // A run does without work tables where it may make none, so only the rights that remain are needed.
        let settings = workspace.settings(Intent::Run);
        let humblest = workspace.compile(&Settings { may_create: false, ..settings.clone() });
        let program = humblest.or_else(|_| workspace.compile(&settings))?;
        if workspace.server.is_some() {
            Error::all(rights::missing(workspace, &program).await?)?;
            Error::all(explain::refused_steps(workspace).await?)?;
        }
        let mut warnings = index_advice(workspace);
        warnings.extend(workspace.syncs.iter().flat_map(|sync| unfilled_columns(sync).chain(triggered_columns(sync))));
        warnings.extend(workspace.capture_warnings());
        if workspace.catalog.origin == Origin::Spec {
            warnings.push(
                "no catalog was given, so names, types, indexes and foreign keys are not checked: pass --schema FILE"
                    .into(),
            );
        }
        Ok(Findings { syncs: program.syncs.iter().map(describe).collect(), warnings })
    })
}

fn describe(sync: &SyncSummary) -> String {
    match &sync.triggers[..] {
        [] => sync.description.clone(),
        triggers => format!("{}. Triggers that fire: {}", sync.description, triggers.join(", ")),
    }
}

fn unfilled_columns(sync: &BoundSync) -> impl Iterator<Item = String> {
    let required = sync.unfilled_columns().filter(|_| !sync.table().has_triggers() && sync.applies(Operation::Insert));
    required.map(|column| {
        let (sync, name) = (&sync.name, &column.name);
        format!("{sync}: `{name}` is NOT NULL, has no default and is not copied, so new rows are refused. Give it a value under `map`")
    })
}

fn triggered_columns(sync: &BoundSync) -> impl Iterator<Item = String> {
    sync.fields_set_by_triggers().filter(|(_, trigger)| trigger.on_update).map(|(field, trigger)| {
        let (sync, trigger, name) = (&sync.name, &trigger.name, field.name());
        format!("{sync}: the trigger {trigger} sets `{name}`, so an update is refused if the source has another value. List it under `exclude`, or drop the trigger")
    })
}

/// The indexes that a sync wants, each with what happens without it.
fn wanted_indexes<'w>(workspace: &'w Workspace, sync: &'w BoundSync) -> Vec<(&'w Table, Vec<&'w str>, &'static str)> {
    let (catalog, mut wanted) = (&workspace.catalog, Vec::new());
    wanted.extend(sync.target.tables.iter().map(|table| (&**table, sync.key_names(), "every write scans it")));
    let source_key: Option<Vec<_>> = sync.key_fields().map(|field| field.value.as_column()).collect();
    let looked_up = source_key.filter(|_| sync.deletes_missing() && sync.dedupe.is_empty() || sync.capture.is_some());
    let effect = if sync.capture.is_some() { "the capture saves no scan" } else { "its keys are sorted on every run" };
    for table in sync.source.shards.iter().map(|shard| &*shard.table) {
        wanted.extend(
            sync.watermark.iter().map(|mark| (table, vec![mark.column.name.as_str()], "the watermark saves no scan")),
        );
        wanted.extend(looked_up.clone().map(|key| (table, key, effect)));
    }
    if sync.removes_rows() && !workspace.printer.dialect.can(Can::IndexesForeignKeys) {
        let links = catalog.foreign_keys.to(&sync.table().name).map(|key| (&*catalog.tables[&key.child], &key.columns));
        wanted.extend(links.map(|(child, columns)| {
            (child, columns.iter().map(String::as_str).collect(), "each deleted parent scans it")
        }));
    }
    wanted
}

pub fn index_advice(workspace: &Workspace) -> Vec<String> {
    let (printer, dialect) = (&workspace.printer, &workspace.printer.dialect);
    let mut advice = Vec::new();
    for sync in workspace.syncs.iter().filter(|_| workspace.catalog.origin != Origin::Spec) {
        for (of, columns, effect) in wanted_indexes(workspace, sync) {
            if columns.is_empty() || of.is_view || of.planned || of.is_indexed_on(&columns) {
                continue;
            }
            let mut name = format!("{}_{}_idx", of.name.name, columns.join("_"));
            name.truncate(name.floor_char_boundary(dialect.longest_name));
            let parts = list(columns.iter().map(|column| identifier(column)));
            let create = printer.expr(&dialect.spell.create_index.of([&identifier(&name), &table(&of.name), &parts]));
            let (label, columns) = (of.name.label(&printer.home), columns.join(", "));
            advice
                .push(format!("{}: {label} has no index on {columns}, so {effect}. To add one: {create};", sync.name));
        }
    }
    advice.into_iter().unique().collect()
}
