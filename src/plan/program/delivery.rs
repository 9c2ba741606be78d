//! How the rows of a file or of another server get into a work table.

use std::rc::Rc;

use super::Split;
use crate::{
    bind::{Landed, Outside},
    schema::{Column, Table},
    sql::{Expr, Select, Statement},
};

/// Stands for a batch of a file's rows in the statement that masks them. No literal can hold it.
pub const GIVEN_ROWS: &str = "${rows}";
/// Stands for the text that makes the digests of each run different.
pub const SALT: &str = "${salt}";

#[derive(Clone)]
pub struct Delivery {
    pub sync: usize,
    pub outside: Rc<Outside>,
    /// Its first columns are `columns`, and then come those of rowsync's own.
    pub table: Table,
    pub columns: Vec<Landed>,
    pub create: Vec<Statement>,
    pub analyze: Option<Statement>,
    pub drop: Statement,
    /// For the source's server.
    pub rows: Select,
    pub way: Way,
}

impl std::fmt::Debug for Delivery {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} into {}", self.outside.label(), self.table.name)
    }
}

#[derive(Clone)]
pub enum Way {
    Whole,
    /// The rows whose `value` is not before what the target's server gives for `start`.
    Since {
        start: Select,
        value: Expr,
        of: Column,
    },
    Differences(Box<Comparison>),
    /// The cells at these positions. With a statement, they are its `GIVEN_ROWS`.
    File {
        cells: Vec<usize>,
        masking: Option<Statement>,
    },
}

#[derive(Clone)]
pub struct Comparison {
    pub key: Split,
    pub source: Digests,
    pub target: Digests,
    /// The keys that only the target has are sent too.
    pub tells_gone: bool,
    /// A source without rows must not empty the target. The feed could not tell.
    pub distrusts_empty: bool,
    /// The servers may not agree on the order of keys, so the source is asked for each that seems gone.
    pub doubts_gone: bool,
}

/// A query of each row's key and digest, in the order of the key.
#[derive(Clone)]
pub struct Digests {
    pub rows: Select,
    pub key: Vec<Expr>,
}
