//! Runs a scan over key ranges on several connections. The bounds come from the server, in its own order,
//! so the ranges are even whatever the keys look like.

use futures_util::future::join_all;
use tokio::sync::Mutex;

use super::{Connection, Row, Runner};
use crate::{
    catalog::Kind,
    error::Result,
    plan::Split,
    render::{Select, Sql},
};

/// Small enough that one side's hash table stays in the processor's cache.
const RANGE_ROWS: u64 = 20_000;

/// Hands out ranges: each starts after the bound of the one before.
#[derive(Default)]
struct Cursor {
    after: Option<String>,
    is_done: bool,
    handed_out: u64,
}

struct Range {
    after: Option<String>,
    through: Option<String>,
}

impl Range {
    fn condition(&self, column: &str, split: &Split, sql: &Sql) -> String {
        match (&self.after, &self.through) {
            (None, None) => sql.spell("always", &[]),
            (None, Some(through)) if split.column.not_null => format!("{column} <= {through}"),
            (None, Some(through)) => format!("({column} <= {through} OR {column} IS NULL)"),
            (Some(after), None) => format!("{column} > {after}"),
            (Some(after), Some(through)) => format!("{column} > {after} AND {column} <= {through}"),
        }
    }
}

impl Cursor {
    async fn next(&mut self, connection: &mut Connection, split: &Split, sql: &Sql) -> Result<Option<Range>> {
        if std::mem::replace(&mut self.is_done, true) {
            return Ok(None);
        }
        let column = sql.name(&split.column.name);
        let is_hex = matches!(split.column.kind, Kind::Binary { .. }) && sql.dialect.spells("bytes_literal");
        let start = self.after.as_ref().map_or(format!("{column} IS NOT NULL"), |after| format!("{column} > {after}"));
        let rows = Select::from(sql.table(&split.table))
            .column(if is_hex { format!("HEX({column})") } else { column.clone() })
            .filter([start]);
        let bound = connection
            .fetch_one(&format!(
                "{} OFFSET {RANGE_ROWS}",
                sql.select(&Select { order_by: vec![column], ..rows.limit(1) })
            ))
            .await?;
        let through = bound.map(|bound| match &split.column.kind {
            _ if is_hex => sql.spell("bytes_literal", &[&bound]),
            kind if kind.is_number() && bound.chars().all(|c| c.is_ascii_digit() || ".-".contains(c)) => bound,
            _ => sql.text(&bound),
        });
        let through = through.filter(|through| Some(through) != self.after.as_ref());
        self.is_done = through.is_none();
        self.handed_out += 1;
        Ok(Some(Range { after: std::mem::replace(&mut self.after, through.clone()), through }))
    }
}

impl Runner<'_> {
    pub(super) async fn scan_ranges(&mut self, purpose: &str, scan: &str, split: &Split) -> Result<Vec<Row>> {
        while self.workers.len() + 1 < self.context.workers {
            // A server that allows no more connections still gets the scan done, by fewer.
            let Ok(worker) = self.context.connect(self.plan).await else { break };
            self.workers.push(worker);
        }
        let (context, cursor) = (self.context, Mutex::new(Cursor::default()));
        let work = async |connection: &mut Connection| {
            let mut rows = Vec::new();
            loop {
                let mut shared = cursor.lock().await;
                let Some(range) = shared.next(connection, split, context.sql).await? else { return Ok(rows) };
                context.show(&format!("{purpose}: {} rows", (shared.handed_out - 1) * RANGE_ROWS));
                drop(shared);
                context.start_statement();
                let found =
                    connection.fetch(&Split::fill(scan, |column| range.condition(column, split, context.sql))).await;
                match context.check_stop().and(found) {
                    Ok(found) => rows.extend(found),
                    Err(error) => {
                        cursor.lock().await.is_done = true;
                        return Err(error);
                    }
                }
            }
        };
        let found: Result<Vec<_>> =
            join_all([&mut *self.main].into_iter().chain(&mut self.workers).map(work)).await.into_iter().collect();
        Ok(found?.into_iter().flatten().collect())
    }
}
