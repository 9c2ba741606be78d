//! Expressions as text, with the parentheses that their place needs.

use itertools::Itertools;

use super::{Parameters, Printing, scope::Qualifier};
use crate::{
    dialect::{Can, Part, Pattern, Strength},
    emit::layout,
    sql::{Expr, Name, Node, RowId, TableName, TableRef, UserPiece, UserSql, all, placeholder, word},
    sql::{LONGEST_LITERAL, quoted_name, text_literal, texts},
};

impl Printing<'_> {
    /// Text that rowsync did not spell itself.
    pub(super) fn foreign(&self, text: &str) -> String {
        if matches!(self.parameters, Parameters::Positions(_)) { text.replace('%', "%%") } else { text.to_owned() }
    }

    pub(super) fn quoted(&self, name: &str) -> String {
        self.foreign(&quoted_name(name, self.dialect))
    }

    pub(super) fn name(&self, name: &Name) -> String {
        if name.is_quoted { self.quoted(&name.text) } else { name.text.to_string() }
    }

    pub(super) fn names(&self, names: &[Name]) -> Vec<String> {
        names.iter().map(|name| self.name(name)).collect()
    }

    pub(super) fn table_name(&self, table: &TableName) -> String {
        match table.is_in(&self.printer.home) {
            true => self.quoted(&table.name),
            false => format!("{}.{}", self.quoted(&table.schema), self.quoted(&table.name)),
        }
    }

    pub(super) fn table(&self, table: &TableRef) -> String {
        format!("{}{}", if table.only { "ONLY " } else { "" }, self.table_name(&table.name))
    }

    pub(super) fn alias(&self, id: RowId) -> String {
        match self.scopes.qualifier(id) {
            Qualifier::Alias(alias) => alias.to_owned(),
            Qualifier::Table { name, .. } => self.quoted(name),
        }
    }

    fn column(&self, id: RowId, name: &Name) -> String {
        match self.scopes.qualifier(id) {
            Qualifier::Table { is_only: true, .. } => self.name(name),
            _ => format!("{}.{}", self.alias(id), self.name(name)),
        }
    }

    /// The expression, in parentheses if it binds less tightly than its place `needs`.
    pub(super) fn expr(&mut self, expr: &Expr, needs: Strength) -> String {
        let (text, strength) = self.bare(expr);
        // An OR is easier to read in parentheses, and `||` ranks above arithmetic on some engines.
        let is_clear = strength >= needs && !matches!(&**expr, Node::Or(terms) if !terms.is_empty());
        if is_clear { text } else { format!("({text})") }
    }

    pub(super) fn values(&mut self, values: &[Expr]) -> Vec<String> {
        values.iter().map(|value| self.expr(value, Strength::Or)).collect()
    }

    /// Conditions that are to stand between ANDs.
    pub(super) fn conditions(&mut self, conditions: &[Expr]) -> Vec<String> {
        conditions.iter().map(|condition| self.expr(condition, Strength::And)).collect()
    }

    fn compared(&mut self, value: &Expr) -> String {
        self.expr(value, Strength::Comparison.of_operand())
    }

    fn bare(&mut self, expr: &Expr) -> (String, Strength) {
        let spell = &self.dialect.spell;
        let atom = |text| (text, Strength::Atom);
        let not = |negated: &bool| if *negated { "NOT " } else { "" };
        match &**expr {
            Node::Column(id, name) => atom(self.column(*id, name)),
            Node::Star(id) => atom(format!("{}.*", self.alias(*id))),
            Node::Alias(id) => atom(self.alias(*id)),
            Node::Null => atom("NULL".into()),
            Node::Bool(value) => atom(if *value { &spell.true_value } else { &spell.false_value }.text().into()),
            // After a minus sign, a bare negative number would start a comment.
            Node::Number(number) if number.starts_with('-') => (number.clone(), Strength::Sum),
            Node::Number(number) => atom(number.clone()),
            Node::Text(text) => atom(self.foreign(&text_literal(text, self.dialect))),
            Node::Word(word) => atom(self.foreign(word)),
            Node::Name(name) => atom(self.name(name)),
            Node::Table(table) => atom(self.table(table)),
            Node::Quoted(sql) => atom(self.foreign(&text_literal(&self.printer.expr(sql), self.dialect))),
            Node::Parameter(name) => self.parameter(name),
            Node::Variable(variable) => {
                self.bare(&spell.variable.of([&word(&variable.name), &word(&variable.declared)]))
            }
            Node::User(sql) => (self.user(sql), if sql.is_atom { Strength::Atom } else { Strength::Or }),
            Node::InRange(columns) => self.bare(&self.range.map_or_else(|| all([]), |range| range(columns))),
            Node::Binary(a, operator, b) => {
                let (symbol, strength) = operator.spelling();
                let left = if strength == Strength::Comparison { strength.of_operand() } else { strength };
                (format!("{} {symbol} {}", self.expr(a, left), self.expr(b, strength.of_operand())), strength)
            }
            Node::And(none) if none.is_empty() => self.bare(&spell.always.of([])),
            Node::Or(none) if none.is_empty() => self.bare(&spell.never.of([])),
            Node::And(conditions) => (layout::connect(&self.conditions(conditions), "AND"), Strength::And),
            Node::Or(conditions) => (layout::connect(&self.conditions(conditions), "OR"), Strength::Or),
            Node::Not(condition) => (format!("NOT {}", self.expr(condition, Strength::Atom)), Strength::Not),
            Node::NotTrue(condition) => self.bare(&spell.not_true.of([condition])),
            Node::IsNull { value, negated } => {
                (format!("{} IS {}NULL", self.compared(value), not(negated)), Strength::Comparison)
            }
            Node::Between { value, low, high, negated } => {
                let [value, low, high] = [value, low, high].map(|operand| self.compared(operand));
                (format!("{value} {}BETWEEN {low} AND {high}", not(negated)), Strength::Comparison)
            }
            Node::In(value, set) => (format!("{} IN {}", self.compared(value), self.bare(set).0), Strength::Comparison),
            Node::Row(values) => atom(format!("({})", self.values(values).join(", "))),
            Node::List(separator, items) => atom(self.values(items).join(separator)),
            Node::Case { operand, branches, otherwise } => atom(self.case(operand, branches, otherwise)),
            Node::Call(function, arguments) => atom(format!("{function}({})", self.values(arguments).join(", "))),
            Node::Spelled(pattern, arguments) => (self.spelled(pattern, arguments), pattern.strength),
            Node::Concat(parts) => self.concat(parts),
            Node::Window { function, partition_by, order_by } => atom(self.window(function, partition_by, order_by)),
            Node::Exists(query) => atom(format!("EXISTS {}", layout::parenthesized(&self.query(query)))),
            Node::Subquery(query) => atom(layout::parenthesized(&self.query(query))),
        }
    }

    fn concat(&mut self, parts: &[Expr]) -> (String, Strength) {
        let pieces = |part: &Expr| match &**part {
            Node::Text(long) if long.len() > LONGEST_LITERAL => texts(layout::pieces(long, LONGEST_LITERAL)),
            _ => vec![part.clone()],
        };
        let parts = parts.iter().flat_map(pieces).collect_vec();
        if self.dialect.can(Can::ConcatOperator) {
            (parts.iter().map(|part| self.expr(part, Strength::Other.of_operand())).join(" || "), Strength::Other)
        } else {
            (format!("CONCAT({})", self.values(&parts).join(", ")), Strength::Atom)
        }
    }

    fn parameter(&mut self, name: &str) -> (String, Strength) {
        let text = match (self.parameters, &self.dialect.spell.parameter) {
            (Parameters::Named, Some(parameter)) => return self.bare(&parameter.of([&word(name)])),
            (Parameters::Positions(names), _) => {
                format!("%{}$L", names.iter().take_while(|other| *other != name).count() + 1)
            }
            _ => placeholder(name),
        };
        (text, Strength::Atom)
    }

    fn user(&mut self, sql: &UserSql) -> String {
        let mut text = String::new();
        for piece in &sql.pieces {
            text += &match piece {
                UserPiece::Text(typed) => self.foreign(typed),
                UserPiece::Value(value) => self.expr(value, Strength::Atom),
                UserPiece::Nested(value) => {
                    self.scopes.enter([]);
                    let value = self.expr(value, Strength::Atom);
                    self.scopes.leave();
                    value
                }
            };
        }
        text.trim().to_owned()
    }

    fn spelled(&mut self, pattern: &Pattern, arguments: &[Expr]) -> String {
        let part = |part: &Part| match part {
            Part::Text(text) => self.foreign(text),
            Part::Argument { position, needs: Strength::Or } => self.bare(&arguments[*position]).0,
            Part::Argument { position, needs } => self.expr(&arguments[*position], *needs),
        };
        pattern.parts.iter().map(part).collect()
    }

    fn case(&mut self, operand: &Option<Expr>, branches: &[(Expr, Expr)], otherwise: &Option<Expr>) -> String {
        let mut print = |value| self.expr(value, Strength::Or);
        let opening = operand.as_ref().map_or("CASE".into(), |operand| format!("CASE {}", print(operand)));
        let mut arms = branches.iter().map(|(when, then)| layout::arm(&print(when), &print(then))).collect_vec();
        arms.extend(otherwise.as_ref().map(|value| format!("ELSE {}", print(value))));
        // A table of constants would take a screen if each had a line.
        if operand.is_some() { format!("{opening} {} END", arms.join(" ")) } else { layout::case(&opening, &arms) }
    }

    fn window(&mut self, function: &Expr, partition_by: &[Expr], order_by: &[Expr]) -> String {
        let function = self.expr(function, Strength::Atom);
        let clauses = [("PARTITION BY", partition_by), ("ORDER BY", order_by)];
        let given = clauses.into_iter().filter(|(_, terms)| !terms.is_empty());
        let mut clauses = given.map(|(clause, terms)| format!("{clause} {}", self.values(terms).join(", ")));
        format!("{function} OVER ({})", clauses.join(" "))
    }
}
