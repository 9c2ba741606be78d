//! How connections share a step.

use crate::{
    dialect::{Can, Dialect},
    schema::Column,
    sql::{Expr, Node, Operator, TableRef, all, any},
};

/// Which connections can carry a step out. Shared steps that follow each other run side by side.
#[derive(Clone, Debug)]
pub enum Sharing {
    /// Only the one that has the transaction and the variables.
    Main,
    Whole,
    Ranges(Split),
}

impl Sharing {
    pub fn is_shared(&self) -> bool {
        !matches!(self, Self::Main)
    }

    pub fn is_ranged(&self) -> bool {
        matches!(self, Self::Ranges(_))
    }
}

/// How to cut a statement into key ranges.
#[derive(Clone, Debug)]
pub struct Split {
    /// The table and the columns whose index gives the bounds.
    pub table: TableRef,
    pub columns: Vec<Column>,
    /// In each range.
    pub rows: u64,
}

/// One key range. Each bound has a value for each column.
#[derive(Default)]
pub struct Bounds {
    pub after: Option<Vec<Expr>>,
    pub through: Option<Vec<Expr>>,
}

/// `columns` against `bound` in the order of their index. `operator` is `Greater` or `AtMost`.
fn compare(columns: &[Expr], operator: Operator, bound: &[Expr], dialect: &Dialect) -> Expr {
    let (column, value) = (&columns[0], &bound[0]);
    match columns.len() {
        1 => column.operate(operator, value),
        _ if dialect.can(Can::RowRanges) => {
            Expr::from(Node::Row(columns.into())).operate(operator, Node::Row(bound.into()))
        }
        _ => {
            let strictly = if operator == Operator::Greater { column.above(value) } else { column.below(value) };
            any([strictly, all([column.equals(value), compare(&columns[1..], operator, &bound[1..], dialect)])])
        }
    }
}

impl Split {
    /// Holds when `columns` are in the range. NULL is in the first.
    pub fn within(&self, bounds: &Bounds, columns: &[Expr], dialect: &Dialect) -> Expr {
        match (&bounds.after, &bounds.through) {
            (None, None) => all([]),
            (None, Some(through)) => {
                let is_null = (!self.columns[0].not_null).then(|| columns[0].is_null());
                any([compare(columns, Operator::AtMost, through, dialect)].into_iter().chain(is_null))
            }
            (Some(after), None) => compare(columns, Operator::Greater, after, dialect),
            (Some(after), Some(through)) => {
                // Without the equalities, some servers read on to the end of the first column's value.
                let same = after.iter().zip(through).take_while(|(a, b)| a == b).count();
                let equal = columns.iter().zip(after).take(same).map(|(column, value)| column.equals(value));
                let rest = [(Operator::Greater, after), (Operator::AtMost, through)]
                    .map(|(operator, bound)| compare(&columns[same..], operator, &bound[same..], dialect));
                all(equal.chain(rest))
            }
        }
    }
}
