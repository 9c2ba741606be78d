//! A guard is a query that returns the reason to refuse the run, or no row.

use super::{Action, Step, Sum};
use crate::{
    dialect::Spellings,
    spec::Limit,
    sql::{Expr, RowId, Select, all, call, message, number},
};

/// Every refusal starts with this, so that it can be told among a server's own words.
pub const REFUSAL_PREFIX: &str = "rowsync: ";
/// The one row whose `n` a guard holds to a limit.
pub const COUNTED: RowId = RowId::known("c");
/// Without `max_deletes`, up to this many rows may always go.
const FEW_ROWS: u64 = 100;

/// What a refusal is about, where that decides the advice.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Cause {
    #[default]
    Data,
    EmptySource,
    /// The limit on deletes that holds without `max_deletes`.
    DefaultDeleteLimit,
    /// It counts only if the file turns out to end in the middle of a line.
    CutFile,
}

#[derive(Clone, Debug)]
pub struct Guard {
    /// The query, without its one column.
    pub rows: Select,
    pub refusal: Expr,
    pub cause: Cause,
    pub ceiling: Option<Box<Ceiling>>,
}

/// A limit on a sum of counts. A runner that has the counts need not compute them again.
#[derive(Clone, Debug)]
pub struct Ceiling {
    pub sum: Sum,
    pub limit: Option<Limit>,
    pub whole: Whole,
}

/// What makes 100%.
#[derive(Clone, Debug)]
pub enum Whole {
    Rows(Box<Select>),
    Counted(Expr),
}

/// Holds when the count is past `limit`, or past the default limit on deletes.
pub fn exceeds(limit: Option<Limit>, whole: Expr) -> Expr {
    let n = COUNTED.own("n");
    match limit {
        Some(Limit::Rows(rows)) => n.above(rows),
        Some(Limit::Percent(share)) => all([n.above(0), n.times(100).above(number(share).times(whole))]),
        None => all([n.above(FEW_ROWS), n.times(2).above(whole)]),
    }
}

/// The greatest count that does not exceed it.
pub fn most_allowed(limit: Option<Limit>, whole: u64) -> u64 {
    match limit {
        Some(Limit::Rows(rows)) => rows,
        Some(Limit::Percent(share)) => (share * whole as f64 / 100.0) as u64,
        None => FEW_ROWS.max(whole / 2),
    }
}

impl Guard {
    pub fn new(rows: Select, refusal: Expr) -> Self {
        Self { rows: Select { columns: Vec::new(), ..rows }, refusal, cause: Cause::Data, ceiling: None }
    }

    /// `count` is the query whose `n` is the ceiling's sum.
    pub fn limiting(count: Select, ceiling: Ceiling, refusal: Expr) -> Self {
        let whole = match &ceiling.whole {
            Whole::Rows(rows) => rows.clone().count(),
            Whole::Counted(count) => count.clone(),
        };
        let rows = count.nested(COUNTED).filter([exceeds(ceiling.limit, whole)]);
        Self { ceiling: Some(ceiling.into()), ..Self::new(rows, refusal) }
    }

    pub fn about(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    pub fn step(self, purpose: impl Into<String>) -> Step {
        let needs = self.ceiling.iter().flat_map(|ceiling| &ceiling.sum).map(|(op, _)| *op).collect();
        Step { needs, ..Step::new(purpose, Action::Guard(self)) }
    }

    pub fn query(&self) -> Select {
        let rows = self.rows.clone().column(self.refusal.called("refusal"));
        if rows.from.is_none() || self.ceiling.is_some() { rows } else { rows.limit(1) }
    }

    /// A condition that holds, or else raises an error.
    pub fn as_condition(&self, purpose: &str, spell: &Spellings) -> Option<Expr> {
        // A write may read its own table only through a derived table that the server has stored.
        let row = RowId::fresh("guard");
        let refusal = self.query().limit(1).nested(row).column(call("MIN", [row.own("refusal")])).scalar();
        Some(spell.inline_guard.as_ref()?.of([&refusal, &message![REFUSAL_PREFIX, purpose]]))
    }

    /// The query of a ceiling whose sum is `n`. It counts the whole no further than it takes to pass.
    pub fn query_given(&self, ceiling: &Ceiling, n: i64) -> Select {
        let enough_for_each = if let Some(Limit::Percent(share)) = ceiling.limit { 100.0 / share } else { 2.0 };
        let whole = match &ceiling.whole {
            Whole::Rows(rows) if enough_for_each.is_finite() => {
                rows.clone().count_up_to((n as f64 * enough_for_each) as u64 + 1).scalar()
            }
            Whole::Rows(_) => number(0),
            Whole::Counted(count) => count.clone(),
        };
        let counted = Select::value(number(n).called("n")).nested(COUNTED);
        counted.filter([exceeds(ceiling.limit, whole)]).column(self.refusal.called("refusal"))
    }
}

/// What it means to be past this limit on deletes, unless none holds. The flag lifts only the default.
pub fn delete_limit(limit: Option<Limit>, allow_mass_delete: bool) -> Option<(Cause, String)> {
    match limit {
        Some(limit) => Some((Cause::Data, format!("more than max_deletes ({limit})"))),
        None => (!allow_mass_delete).then(|| (Cause::DefaultDeleteLimit, "over half: see max_deletes".into())),
    }
}
