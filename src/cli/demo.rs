//! A tour on SQLite, which needs no server.

use std::path::Path;

use console::style;
use rowsync::{Error, ErrorKind, Options, PlanOptions, Result, Spec, SqlOptions};
use sqlx::{ConnectOptions, Row, sqlite::SqliteConnectOptions};

use super::output::{self, print};

const SPEC: &str = include_str!("../../examples/soft-delete/spec.yaml");
const TABLES: &str = include_str!("../../examples/soft-delete/tables.sql");
/// Marks a database as the demo's, and so as safe to replace.
const APPLICATION_ID: &str = "1919907699";
const COLUMNS: [&str; 5] = ["id", "name", "sales", "change_type", "changed_at"];

pub fn show(folder: &Path, json: bool) -> Result<()> {
    let (database, spec_file) = (folder.join("fruit.db"), folder.join("fruit.yaml"));
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Failed, format!("cannot write the demo to {}: {cause}", folder.display()))
    };
    let query = |sql: String| query(&database, sql).map_err(|cause| failed(&cause));
    let url = format!("sqlite://{}", std::path::absolute(&database).map_err(|cause| failed(&cause))?.display());
    let spec_text = format!("url: {}\n{SPEC}", serde_json::json!(url));
    let is_foreign_spec = std::fs::read_to_string(&spec_file).is_ok_and(|text| !text.ends_with(SPEC));
    if is_foreign_spec || database.exists() && query("PRAGMA application_id".into())?[0][0] != APPLICATION_ID {
        return Err(Error::new(
            ErrorKind::Invalid,
            format!(
                "{} has a fruit.db or fruit.yaml that the demo would overwrite: name another folder",
                folder.display()
            ),
        ));
    }
    std::fs::create_dir_all(folder)
        .and_then(|()| std::fs::write(&spec_file, &spec_text))
        .map_err(|cause| failed(&cause))?;
    query(format!(
        "PRAGMA application_id = {APPLICATION_ID}; DROP TABLE IF EXISTS fruit_feed; DROP TABLE IF EXISTS fruit; {TABLES}"
    ))?;

    let (spec, options) = (Spec::load(&spec_file)?, Options::default());
    let plan = rowsync::plan(&spec, &options, &PlanOptions { rows: 10, ..PlanOptions::default() })?;
    let script = rowsync::sql(&spec, &options, &SqlOptions::default())?;
    let run = rowsync::run(&spec, &options)?;
    if json {
        output::print_json(&output::success(&run));
        return Ok(());
    }
    let mut fruit = output::table(COLUMNS.map(str::to_owned));
    fruit.add_rows(query(format!("SELECT {} FROM fruit ORDER BY id", COLUMNS.join(", ")))?);
    let file = spec_file.display();
    let sections = [
        (format!("$ cat {file}"), spec_text),
        (format!("$ rowsync plan {file} --rows 10"), output::report(&plan, false)),
        (format!("$ rowsync sql {file}"), script),
        (format!("$ rowsync run {file}"), output::report(&run, true)),
        ("The table fruit now:".into(), format!("{fruit}\n")),
    ];
    sections.iter().for_each(|(title, text)| print(&format!("{}\n{text}\n", style(title).bold().cyan())));
    print(&format!("Change fruit_feed in {}, then try `rowsync plan {file} --rows 10`.\n", database.display()));
    Ok(())
}

fn query(database: &Path, sql: String) -> sqlx::Result<Vec<Vec<String>>> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut connection = SqliteConnectOptions::new().filename(database).create_if_missing(true).connect().await?;
        let rows = sqlx::raw_sql(sqlx::AssertSqlSafe(sql)).fetch_all(&mut connection).await?;
        rows.iter()
            .map(|row| {
                (0..row.len())
                    .map(|at| Ok(row.try_get_unchecked::<Option<String>, _>(at)?.unwrap_or_default()))
                    .collect()
            })
            .collect()
    })
}
