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

/// The ends of the ranges that have been asked for so far. The last range has none.
#[derive(Default)]
pub struct Ranges(Vec<Option<Vec<Expr>>>);

impl Ranges {
    /// The range at `position`, which is at most one past those that are known. Each starts after the one before.
    pub async fn get(
        &mut self,
        position: usize,
        connection: &mut Connection,
        split: &Split,
        printer: &Printer,
    ) -> Result<Bounds> {
        let after = position.checked_sub(1).and_then(|before| self.0[before].clone());
        if position == self.0.len() {
            self.0.push(Self::find_end(after.as_ref(), connection, split, printer).await?);
        }
        Ok(Bounds { after, through: self.0[position].clone() })
    }

    async fn find_end(
        after: Option<&Vec<Expr>>,
        connection: &mut Connection,
        split: &Split,
        printer: &Printer,
    ) -> Result<Option<Vec<Expr>>> {
        let (row, dialect) = (RowId::fresh("r"), &printer.dialect);
        let from_hex = |column: &Column| {
            dialect.spell.bytes_literal.as_ref().filter(|_| matches!(column.kind, Kind::Binary { .. }))
        };
        let values = row.columns(split.columns.iter().map(|column| &column.name));
        let start = match after.cloned() {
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
        Ok(bound.filter(|through| Some(through) != after))
    }
}
