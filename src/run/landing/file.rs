//! Sends the rows of a file to its work table.

use super::outbox::Outbox;
use crate::{
    bind::LINE,
    db::{Batch, Cell, CsvFile, Record},
    error::{Error, ErrorKind, Result},
    plan::GIVEN_ROWS,
    sql::{Name, Query, Select, Statement, null, number, text},
};

/// Rows that are masked go as the terms of a UNION.
const MOST_GIVEN_ROWS: usize = 200;
const MOST_GIVEN_BYTES: usize = 256 << 10;

/// `cells` are the positions of those to send.
pub async fn send(
    csv: &mut CsvFile,
    cells: &[usize],
    masking: Option<&Statement>,
    outbox: &mut Outbox<'_>,
) -> Result<()> {
    if let Some(masking) = masking {
        return send_masked(csv, cells, masking, outbox).await;
    }
    let mut record = Record::default();
    while csv.read(&mut record)? {
        outbox.bytes += record.len();
        let values = cells.iter().map(|&at| record.cell(at).map_or(Cell::Null, Cell::text));
        outbox.add(values.chain([Cell::Integer(record.line as i64)])).await?;
    }
    // The work table was made for the values that the file had a moment ago.
    match outbox.delivery.outside.profiles.as_ref().is_none_or(|before| *before == csv.profiles) {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::Refused, format!("{} has changed while it was read", csv.name))),
    }
}

async fn send_masked(csv: &mut CsvFile, cells: &[usize], masking: &Statement, outbox: &mut Outbox<'_>) -> Result<()> {
    let (printer, columns) = (outbox.control.printer, &outbox.delivery.outside.source.columns);
    let (insert, mut record) = (printer.statement(masking), Record::default());
    loop {
        let (mut rows, start) = (Vec::new(), outbox.bytes);
        while rows.len() < MOST_GIVEN_ROWS && outbox.bytes - start < MOST_GIVEN_BYTES && csv.read(&mut record)? {
            let value = |&at: &usize| record.cell(at).map_or_else(null, text).named(Name::new(&columns[at].name));
            rows.push(Select::value(number(record.line).called(LINE)).columns(cells.iter().map(value)));
            outbox.bytes += record.len();
        }
        if rows.is_empty() {
            return Ok(());
        }
        outbox.rows += rows.len() as u64;
        let given = printer.statement(&Statement::Query(Query::union_all(rows)));
        outbox.send(Batch::of_statement(insert.replacen(GIVEN_ROWS, &given, 1))).await?;
    }
}
