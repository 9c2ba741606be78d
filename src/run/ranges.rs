//! Cuts a table into key ranges. The bounds come from the server, in its own order,
//! so the ranges are even whatever the keys look like.

use itertools::Itertools;

use super::Connection;
use crate::{
    schema::{Column, Kind},
    dialect::Can,
    error::Result,
    plan::Split,
    emit::{Select, Sql},
};

/// Hands out ranges: each starts after the bound of the one before.
#[derive(Default)]
pub struct Cursor {
    after: Option<Vec<String>>,
    pub is_done: bool,
    pub handed_out: u64,
}

/// The bounds are literals, one for each column.
pub struct Range {
    after: Option<Vec<String>>,
    through: Option<Vec<String>>,
}

/// `columns` against `bound` in the order of their index. `operator` is `>` or `<=`.
fn compare(columns: &[String], operator: &str, bound: &[String], sql: &Sql) -> String {
    let (column, value) = (&columns[0], &bound[0]);
    match columns.len() {
        1 => format!("{column} {operator} {value}"),
        _ if sql.dialect.can(Can::RowRanges) => format!("({}) {operator} ({})", columns.join(", "), bound.join(", ")),
        _ => {
            let rest = compare(&columns[1..], operator, &bound[1..], sql);
            format!("({column} {} {value} OR {column} = {value} AND {rest})", &operator[..1])
        }
    }
}

impl Range {
    pub fn condition(&self, columns: &[String], split: &Split, sql: &Sql) -> String {
        match (&self.after, &self.through) {
            (None, None) => sql.spell("always", &[]),
            (None, Some(through)) if split.columns[0].not_null => compare(columns, "<=", through, sql),
            (None, Some(through)) => format!("({} OR {} IS NULL)", compare(columns, "<=", through, sql), columns[0]),
            (Some(after), None) => compare(columns, ">", after, sql),
            (Some(after), Some(through)) => {
                // Without the equalities, some servers read on to the end of the first column's value.
                let same = after.iter().zip(through).take_while(|(a, b)| a == b).count();
                let equal = columns.iter().zip(after).take(same).map(|(column, value)| format!("{column} = {value}"));
                let rest = [(">", after), ("<=", through)]
                    .map(|(operator, bound)| compare(&columns[same..], operator, &bound[same..], sql));
                equal.chain(rest).join(" AND ")
            }
        }
    }
}

impl Cursor {
    pub async fn next(&mut self, connection: &mut Connection, split: &Split, sql: &Sql) -> Result<Range> {
        self.is_done = true;
        let is_hex =
            |column: &Column| matches!(column.kind, Kind::Binary { .. }) && sql.dialect.spells("bytes_literal");
        let names = sql.names(split.columns.iter().map(|column| &column.name));
        let values = split.columns.iter().zip(&names);
        let start = match &self.after {
            Some(after) => compare(&names, ">", after, sql),
            None => format!("{} IS NOT NULL", names[0]),
        };
        let rows = Select::from(sql.table(&split.table))
            .columns(values.map(|(column, name)| if is_hex(column) { format!("HEX({name})") } else { name.clone() }))
            .filter([start]);
        let query = sql.select(&Select { order_by: names, ..rows.limit(1) });
        let found = connection.fetch(&format!("{query} OFFSET {}", split.rows - 1)).await?;
        let literal = |column: &Column, value: &str| match &column.kind {
            _ if is_hex(column) => sql.spell("bytes_literal", &[value]),
            kind if kind.is_number() && value.chars().all(|c| c.is_ascii_digit() || ".-".contains(c)) => value.into(),
            _ => sql.text(value),
        };
        let through = found
            .first()
            .map(|row| split.columns.iter().enumerate().map(|(at, column)| literal(column, row.text(at))).collect())
            .filter(|through| Some(through) != self.after.as_ref());
        self.is_done = through.is_none();
        self.handed_out += 1;
        Ok(Range { after: std::mem::replace(&mut self.after, through.clone()), through })
    }
}
