//! When tables were last written, on an engine whose catalog tells.

use std::time::Duration;

use itertools::Itertools;
use minijinja::context;

use super::Connection;
use crate::{
    dialect::Can,
    emit::Printer,
    error::Result,
    sql::{TableName, text_literal},
};

/// The times are in whole seconds, and a commit shows a moment after it has set one.
const SETTLED: Duration = Duration::from_millis(1050);

pub struct LastWrites {
    /// Differs after any commit that comes once they have settled.
    pub times: Vec<String>,
    pub time_to_settle: Duration,
}

impl LastWrites {
    /// `None` if the server cannot vouch for all of the tables.
    pub async fn read(connection: &mut Connection, printer: &Printer, tables: &[TableName]) -> Result<Option<Self>> {
        let dialect = &printer.dialect;
        let Some(template) = dialect.catalog.as_ref().filter(|_| !tables.is_empty()) else { return Ok(None) };
        let query = |(schema, tables): (&String, Vec<&TableName>)| {
            let values = context! {
                part => "last_writes",
                schemas => text_literal(schema, dialect),
                tables => tables.iter().map(|table| text_literal(&table.name, dialect)).join(", "),
                has_cache => dialect.can(Can::CachesTableStatistics),
                times_are_starts => dialect.can(Can::NotesStartOfLastWrite),
            };
            printer.render(&format!("catalog/{template}"), values)
        };
        let queries =
            tables.iter().into_group_map_by(|table| &table.schema).into_iter().sorted().map(query).join(";\n");
        let rows = match connection.fetch(&queries).await {
            Err(error) if error.origin.connection_lost => return Err(error),
            // The account may not see the open transactions.
            rows => rows.unwrap_or_default(),
        };
        let age = |row: &super::Row| Duration::from_millis(row.text(1).parse().unwrap_or(0));
        let youngest = rows.iter().map(age).min().unwrap_or(SETTLED);
        let times = rows.iter().map(|row| row.text(0).to_owned()).sorted().collect();
        Ok((rows.len() == tables.len()).then(|| Self { times, time_to_settle: SETTLED.saturating_sub(youngest) }))
    }
}
