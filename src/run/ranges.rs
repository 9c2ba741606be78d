//! Cuts a table into key ranges. The bounds come from the server, in its own order,
//! so the ranges are even whatever the keys look like.

use crate::{
    db::Connection,
    emit::Printer,
    error::Result,
    plan::{Bounds, Split},
    schema::{Column, Kind},
    sql::*,
};

/// Hands out ranges: each starts after the bound of the one before.
#[derive(Default)]
pub struct Cursor {
    after: Option<Vec<Expr>>,
    pub is_done: bool,
    pub handed_out: u64,
}

impl Cursor {
    pub async fn next(&mut self, connection: &mut Connection, split: &Split, printer: &Printer) -> Result<Bounds> {
        self.is_done = true;
        let (row, dialect) = (RowId::fresh("r"), &printer.dialect);
        let from_hex = |column: &Column| {
            dialect.spell.bytes_literal.as_ref().filter(|_| matches!(column.kind, Kind::Binary { .. }))
        };
        let values = row.columns(split.columns.iter().map(|column| &column.name));
        let start = match self.after.clone() {
            None => values[0].is_not_null(),
            after => split.within(&Bounds { after, through: None }, &values, dialect),
        };
        let as_text = |(column, value): (&Column, &Expr)| {
            if from_hex(column).is_some() { call("HEX", [value.clone()]) } else { value.clone() }
        };
        let rows =
            Relation::itself(split.table.clone(), row).rows().columns(split.columns.iter().zip(&values).map(as_text));
        let last = Select { order_by: values.clone(), offset: Some(split.rows - 1), ..rows.filter([start]).limit(1) };
        let found = connection.fetch(&printer.select(&last)).await?;

        let literal = |column: &Column, value: &str| match from_hex(column) {
            Some(from_hex) => from_hex.of([&word(value)]),
            None if column.kind.is_number() && value.chars().all(|c| c.is_ascii_digit() || ".-".contains(c)) => {
                number(value)
            }
            None => text(value),
        };
        let bound = found
            .first()
            .map(|row| split.columns.iter().enumerate().map(|(at, column)| literal(column, row.text(at))).collect());
        let through = bound.filter(|through| Some(through) != self.after.as_ref());
        self.is_done = through.is_none();
        self.handed_out += 1;
        Ok(Bounds { after: std::mem::replace(&mut self.after, through.clone()), through })
    }
}
