//! Finds what can be found without reading rows: missing indexes, missing rights and SQL that the server refuses.

use itertools::Itertools;
use serde::Serialize;

use super::{Offline, Opening, Options, Session, explain, in_session};
use crate::{
    bind::BoundSync,
    emit::{Assignment, Select, Touched, Write},
    error::{Error, Result},
    plan::{Intent, Plan},
    schema::{Origin, Table, TableName},
    spec::Spec,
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
    in_session(
        spec,
        options,
        Opening { offline: Some(offline), without_sizes: true, ..Opening::default() },
        async |session| {
            let plan = session.plan(&session.settings(Intent::Run))?;
            if session.server.is_some() {
                Error::all(missing_rights(session, &plan).await?)?;
                Error::all(explain::refused_steps(session).await?)?;
            }
            let mut warnings = index_advice(session);
            warnings.extend(session.jobs.iter().flat_map(unfilled_columns));
            if session.catalog.origin == Origin::Spec {
                warnings.push("no catalog was given, so names, types, indexes and foreign keys are not checked: pass --schema FILE".into());
            }
            Ok(Findings { syncs: plan.syncs.into_iter().map(|sync| sync.summary).collect(), warnings })
        },
    )
}

fn unfilled_columns(job: &BoundSync) -> Vec<String> {
    let required =
        job.unfilled_columns().filter(|_| !job.table().has_triggers() && job.applies(crate::spec::Operation::Insert));
    required.map(|column| format!("{}: `{}` is NOT NULL, has no default and is not copied, so new rows are refused. Give it a value under `map`", job.name, column.name)).collect()
}

pub fn index_advice(session: &Session) -> Vec<String> {
    let sql = &session.sql;
    let mut advice = Vec::new();
    let mut advise = |job: &BoundSync, table: &Table, columns: &[&str], effect: &str| {
        if !columns.is_empty()
            && !table.is_view
            && !table.planned
            && session.catalog.origin != Origin::Spec
            && !table.is_indexed_on(columns)
        {
            let mut name = format!("{}_{}_idx", table.name.name, columns.join("_"));
            name.truncate(name.floor_char_boundary(sql.dialect.longest_name));
            let create =
                sql.spell("create_index", &[&sql.name(&name), &sql.table(&table.name), &sql.names(columns).join(", ")]);
            advice.push(format!(
                "{}: {} has no index on {}, so {effect}. To add one: {create};",
                job.name,
                sql.label(&table.name),
                columns.join(", ")
            ));
        }
    };
    for job in &session.jobs {
        for table in &job.target.tables {
            advise(job, table, &job.key_names(), "every write scans it");
        }
        let source_key: Option<Vec<_>> = job.key_fields().map(|field| field.value.as_column()).collect();
        for shard in &job.source.shards {
            if let Some(mark) = &job.watermark {
                advise(job, &shard.table, &[&mark.column.name], "the watermark saves no scan");
            }
            advise(
                job,
                &shard.table,
                &source_key.clone().filter(|_| job.deletes_missing() && job.dedupe.is_empty()).unwrap_or_default(),
                "its keys are sorted on every run",
            );
        }
        for key in session
            .catalog
            .references_to(&job.table().name)
            .filter(|_| job.removes_rows() && !sql.dialect.can(crate::dialect::Can::InlineIndexes))
        {
            advise(
                job,
                &session.catalog.tables[&key.child],
                &key.columns.iter().map(String::as_str).collect_vec(),
                "each deleted parent scans it",
            );
        }
    }
    advice.into_iter().unique().collect()
}

/// A statement that needs `right` on `table` and touches no row.
fn probe(session: &Session, table: &Table, right: &str) -> Option<String> {
    let sql = &session.sql;
    let (name, never) = (sql.table(&table.name), vec![sql.spell("never", &[])]);
    let column = sql.name(&table.columns.iter().find(|column| !column.generated && !column.always_numbered)?.name);
    let rows = Touched::matching(name.clone(), "t", never.clone());
    let nothing = Select::from(name.clone()).column(&column).filter(never);
    let write = match right {
        "SELECT" => return Some(sql.select(&nothing)),
        "INSERT" => Write::Insert { table: name, columns: vec![column], overriding: None, rows: nothing },
        "UPDATE" => Write::Update { rows, set: vec![Assignment { value: format!("t.{column}"), column }] },
        _ => Write::Delete { rows, order_by: None },
    };
    Some(sql.write(&write, &[]))
}

fn is_denied(session: &Session, error: &Error) -> bool {
    error.origin.code.as_ref().is_some_and(|code| session.sql.dialect.errors.denied.contains(code))
}

async fn missing_rights(session: &mut Session<'_>, plan: &Plan) -> Result<Vec<Error>> {
    let Some(account) = session.sql.dialect.try_spell("account", &[]) else { return Ok(Vec::new()) };
    let account = session.connection().fetch_one(&account).await?.unwrap_or_default();
    if let Some(use_schema) = &plan.use_schema {
        session.connection().execute(use_schema).await?;
    }
    let mut missing: Vec<(&TableName, &str)> = Vec::new();
    for (name, right) in &plan.rights {
        let Some(statement) = session
            .catalog
            .tables
            .get(name)
            .filter(|table| !table.planned)
            .and_then(|table| probe(session, table, right))
        else {
            continue;
        };
        let explain = session.sql.spell("explain", &[&statement]);
        if session.connection().fetch(&explain).await.is_err_and(|error| is_denied(session, &error)) {
            missing.push((name, right));
        }
    }
    let sql = &session.sql;
    let lacking = |rights: &[(&TableName, &str)]| {
        let (table, rights) = (rights[0].0, rights.iter().map(|(_, right)| right).join(", "));
        Error::invalid(format!("this account lacks {rights} on {}", sql.label(table)))
            .help(format!("GRANT {rights} ON {} TO {account};", sql.column(&sql.name(&table.schema), &table.name)))
    };
    let mut errors: Vec<_> = missing.chunk_by(|a, b| a.0 == b.0).map(lacking).collect();
    let creates = plan.rights.iter().find(|(table, _)| table.name == "*");
    if let Some((schema, _)) = creates
        && !may_create(session, plan).await
    {
        let grant = session.sql.spell("grant_create", &[&session.sql.name(&schema.schema), &account]);
        errors.push(
            Error::invalid(format!("this account may not create the tables that rowsync needs in {}", schema.schema))
                .help(format!("{grant};")),
        );
    }
    Ok(errors)
}

/// Whether the account may make the tables that the plan needs.
pub async fn may_create(session: &mut Session<'_>, plan: &Plan) -> bool {
    for (schema, right) in plan.rights.iter().filter(|(table, _)| table.name == "*") {
        let sql = &session.sql;
        let probes: &[_] =
            if right.contains("TEMPORARY") { &["may_create_temporary"] } else { &["may_create", "may_drop"] };
        let queries = probes.iter().filter(|probe| **probe != "may_drop" || right.contains("DROP"));
        let arguments = [sql.name(&schema.schema), sql.text(&schema.schema)];
        let arguments = arguments.each_ref().map(String::as_str);
        for query in queries.filter_map(|probe| sql.dialect.try_spell(probe, &arguments)).collect_vec() {
            match session.connection().fetch(&query).await {
                Ok(rows) if rows.first().is_some_and(|row| !row.flag(0)) => return false,
                Err(error) if is_denied(session, &error) => return false,
                _ => {}
            }
        }
    }
    true
}
