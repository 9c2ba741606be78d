//! A tour on SQLite, which needs no server.

use std::path::{Path, PathBuf};

use super::{Options, PlanOptions, SqlOptions, block_on};
use crate::{
    db::{Address, Connection},
    error::{Error, ErrorKind, Result},
    run::Report,
    spec::Spec,
};

const SPEC: &str = include_str!("../../examples/soft-delete/spec.yaml");
const TABLES: &str = include_str!("../../examples/soft-delete/tables.sql");
/// Marks a database as the demo's, and so as safe to replace.
const APPLICATION_ID: &str = "1919907699";

/// What the tour did and found.
pub struct Tour {
    pub database: PathBuf,
    pub spec_file: PathBuf,
    pub plan: Report,
    pub script_file: PathBuf,
    pub page_file: PathBuf,
    pub run: Report,
    /// The target afterwards, under the names of its columns.
    pub rows: Vec<Vec<String>>,
}

/// Writes a database and a spec into `folder`, and syncs them.
pub fn tour(folder: &Path) -> Result<Tour> {
    let (database, spec_file) = (folder.join("fruit.db"), folder.join("fruit.yaml"));
    let (script_file, page_file) = (folder.join("fruit.sql"), folder.join("fruit.html"));
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Failed, format!("cannot write the demo to {}: {cause}", folder.display()))
    };
    let query = |sql: &str| query(&database, sql).map_err(|cause| failed(&cause));
    let url = format!("sqlite://{}", std::path::absolute(&database).map_err(|cause| failed(&cause))?.display());
    let spec_text = format!("url: {}\n{SPEC}", serde_json::json!(url));
    let is_foreign_spec = std::fs::read_to_string(&spec_file).is_ok_and(|text| !text.ends_with(SPEC));
    let is_foreign_script = std::fs::read_to_string(&script_file).is_ok_and(|text| !text.starts_with("-- rowsync: "));
    if is_foreign_spec
        || is_foreign_script
        || database.exists() && query("PRAGMA application_id")?[1][0] != APPLICATION_ID
    {
        let folder = folder.display();
        return Err(Error::invalid(format!(
            "{folder} has a fruit.db, fruit.yaml or fruit.sql that the demo would overwrite: name another folder"
        )));
    }
    // An empty file is an empty database.
    let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&spec_file, &spec_text));
    written.and_then(|()| std::fs::write(&database, "")).map_err(|cause| failed(&cause))?;
    query(&format!("PRAGMA application_id = {APPLICATION_ID}; {TABLES}"))?;

    let (spec, options) = (Spec::load(&spec_file)?, Options::default());
    let shown = PlanOptions { rows: 10, html: Some(page_file.clone()), ..PlanOptions::default() };
    let plan = super::plan(&spec, &options, &shown)?;
    std::fs::write(&script_file, super::sql(&spec, &options, &SqlOptions::default())?)
        .map_err(|cause| failed(&cause))?;
    let run = super::run(&spec, &options)?;
    let rows = query("SELECT id, name, sales, change_type, changed_at FROM fruit ORDER BY id")?;
    Ok(Tour { database, spec_file, plan, script_file, page_file, run, rows })
}

/// The names of the columns, and then the rows.
fn query(database: &Path, sql: &str) -> Result<Vec<Vec<String>>> {
    block_on(async {
        let mut connection = Connection::open(&Address::sqlite(database.into())).await?;
        let rows = connection.fetch(sql).await?;
        connection.close().await;
        let values = rows.iter().map(|row| row.values.iter().map(|value| value.clone().unwrap_or_default()).collect());
        Ok(rows.first().map(|row| row.names.clone()).into_iter().chain(values).collect())
    })
}
