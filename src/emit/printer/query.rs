//! Queries as text. `templates/select.sql` lays their parts out.

use itertools::Itertools;
use minijinja::{context, value::Serde};
use serde::Serialize;

use super::Printing;
use crate::{
    dialect::{Spelling, Strength},
    emit::layout::parenthesized,
    sql::{CommonTable, Expr, Join, JoinKind, Locking, Node, Output, Query, Relation, Rows, Select, number, word},
};

#[derive(Serialize)]
pub(super) struct PrintedJoin {
    keyword: &'static str,
    relation: String,
    on: Vec<String>,
}

impl Printing<'_> {
    pub(super) fn query(&mut self, query: &Query) -> String {
        match query {
            Query::Select(select) => self.select(select),
            Query::Union { keeps_duplicates, terms } => {
                let operator = if *keeps_duplicates { "\nUNION ALL\n" } else { "\nUNION\n" };
                terms.iter().map(|term| self.query(term)).join(operator)
            }
            Query::With { is_recursive, tables, body } => {
                let tables = tables.iter().map(|table| self.common_table(table)).join(", ");
                format!("WITH {}{tables}\n{}", if *is_recursive { "RECURSIVE " } else { "" }, self.select(body))
            }
            Query::Given(sql) => self.expr(sql, Strength::Or),
        }
    }

    fn common_table(&mut self, CommonTable { name, columns, query }: &CommonTable) -> String {
        format!("{name} ({}) AS {}", self.names(columns).join(", "), parenthesized(&self.query(query)))
    }

    /// What a relation reads. It is printed before its query is entered, because it cannot see its neighbours.
    pub(super) fn rows(&mut self, relation: &Relation) -> String {
        match &relation.rows {
            Rows::Table(table) if self.after_tables.0.contains(&table.name) => {
                format!("{} {}", self.table(table), self.after_tables.1)
            }
            Rows::Table(table) => self.table(table),
            Rows::Query(query) => parenthesized(&self.query(query)),
            Rows::Common(name) => name.clone(),
        }
    }

    /// `rows` with the relation's alias, once its query is entered.
    pub(super) fn aliased(&mut self, relation: &Relation, rows: String) -> String {
        if matches!((&relation.rows, &relation.known_as), (Rows::Table(table), Some(name)) if table.name.name == *name)
        {
            return rows;
        }
        self.around(&self.dialect.spell.alias, [&rows, &self.alias(relation.id)])
    }

    /// A spelling around parts that are text already.
    pub(super) fn around<const N: usize>(&self, spelling: &Spelling<N>, parts: [&str; N]) -> String {
        self.printer.expr(&spelling.of(parts.map(word).each_ref()))
    }

    pub(super) fn join(&mut self, join: &Join, rows: String) -> PrintedJoin {
        let keyword = match join.kind {
            JoinKind::Inner => "JOIN",
            JoinKind::Forced => "STRAIGHT_JOIN",
            JoinKind::Left => "LEFT JOIN",
            JoinKind::Full => "FULL JOIN",
        };
        PrintedJoin { keyword, relation: self.aliased(&join.relation, rows), on: self.conditions(&join.on) }
    }

    /// With a space before it, or nothing.
    pub(super) fn hint(&mut self, hints: &[Expr]) -> String {
        match self.values(hints).join(" ") {
            none if none.is_empty() => none,
            hints => format!(" {}", self.around(&self.dialect.spell.hint, [&hints])),
        }
    }

    fn output(&mut self, Output { value, name }: &Output) -> String {
        let text = self.expr(value, Strength::Or);
        match (name, &**value) {
            (Some(name), Node::Column(_, own)) if own == name => text,
            (Some(name), _) => format!("{text} AS {}", self.name(name)),
            (None, _) => text,
        }
    }

    pub(super) fn select(&mut self, select: &Select) -> String {
        self.lay_out(select, None, false)
    }

    /// `is_terse` puts everything after the columns on one line, if it fits.
    pub(super) fn lay_out(&mut self, select: &Select, into: Option<&str>, is_terse: bool) -> String {
        let spell = &self.dialect.spell;
        let relations = select.from.iter().chain(select.joins.iter().map(|join| &join.relation));
        let mut rows = relations.clone().map(|relation| self.rows(relation)).collect_vec().into_iter();
        self.scopes.enter(relations.map(|relation| (relation.id, relation.known_as.as_deref())));

        let stand_in =
            spell.no_table.as_ref().or(spell.no_table_with_where.as_ref().filter(|_| !select.conditions.is_empty()));
        let from = match &select.from {
            Some(from) => rows.next().map(|rows| self.aliased(from, rows)),
            None => stand_in.map(|table| table.text().to_owned()),
        };
        let ending = [
            select.limit.map(|rows| spell.limit.of([&number(rows)])),
            select.offset.map(|rows| word(format!("OFFSET {rows}"))),
            spell.materialize.as_ref().filter(|_| select.is_stored).map(|clause| clause.of([])),
            spell.lock_rows.as_ref().filter(|_| select.locking == Locking::IfFree).map(|clause| clause.of([])),
            spell.lock_waiting.as_ref().filter(|_| select.locking == Locking::Waiting).map(|clause| clause.of([])),
        ];
        let parts = context! {
            hint => self.hint(&select.hints),
            distinct => select.distinct,
            columns => select.columns.iter().map(|column| self.output(column)).collect_vec(),
            into,
            from,
            joins => minijinja::Value::from(Serde(select.joins.iter().zip(rows).map(|(join, rows)| self.join(join, rows)).collect_vec())),
            conditions => self.conditions(&select.conditions),
            group_by => self.values(&select.group_by),
            having => select.having.as_ref().map(|condition| self.expr(condition, Strength::Or)),
            order_by => self.values(&select.order_by),
            ending => self.values(&ending.into_iter().flatten().collect_vec()).join(" "),
            is_terse,
        };
        self.scopes.leave();
        self.printer.render("select", parts)
    }
}
