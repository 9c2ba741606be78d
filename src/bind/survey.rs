//! Walks parsed SQL for the names and tables in it.

use crate::{
    schema::TableName,
    error::{Error, Result},
};
use sqlparser::ast::{Expr, Ident, ObjectName, Query, SetExpr, Statement, Visit, Visitor};
use std::ops::ControlFlow;

pub(super) const MAX_DEPTH: usize = 500;

/// The names and tables in a piece of SQL.
#[derive(Default)]
pub(super) struct Survey {
    /// Each with whether it stands in a subquery.
    pub names: Vec<(Vec<Ident>, bool)>,
    pub tables: Vec<TableName>,
    common_tables: Vec<String>,
    queries: usize,
    depth: usize,
}

impl Survey {
    pub(super) fn of(node: &impl Visit) -> Result<Self> {
        let mut survey = Self::default();
        if let ControlFlow::Break(problem) = node.visit(&mut survey) {
            return Err(Error::invalid(problem));
        }
        survey.tables.retain(|table| !(table.schema.is_empty() && survey.common_tables.contains(&table.name)));
        Ok(survey)
    }
}

pub fn table_name(name: &ObjectName) -> TableName {
    let mut parts = name.0.iter().rev().filter_map(|part| part.as_ident()).map(|ident| ident.value.clone());
    TableName { name: parts.next().unwrap_or_default(), schema: parts.next().unwrap_or_default() }
}

impl Visitor for Survey {
    type Break = String;

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<String> {
        self.queries += 1;
        self.common_tables
            .extend(query.with.iter().flat_map(|with| &with.cte_tables).map(|table| table.alias.name.value.clone()));
        match &*query.body {
            SetExpr::Select(select) if select.into.is_some() => {
                ControlFlow::Break("a query here cannot have INTO".into())
            }
            _ => ControlFlow::Continue(()),
        }
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<String> {
        self.queries -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_statement(&mut self, _: &Statement) -> ControlFlow<String> {
        ControlFlow::Break("a query here can only read".into())
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<String> {
        self.tables.push(table_name(name));
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<String> {
        self.depth += 1;
        match expression {
            _ if self.depth > MAX_DEPTH => {
                return ControlFlow::Break(format!("this expression is more than {MAX_DEPTH} operators deep"));
            }
            Expr::Identifier(name) => self.names.push((vec![name.clone()], self.queries > 0)),
            Expr::CompoundIdentifier(path) => self.names.push((path.clone(), self.queries > 0)),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<String> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}
