//! Visits every part of a tree, so that what a statement needs is read from the statement itself.

use super::*;

#[derive(Clone, Copy)]
pub enum Item<'a> {
    Expr(&'a Node),
    Query(&'a Query),
    Table(&'a TableName),
}

type Visit<'v> = &'v mut dyn FnMut(Item);

pub trait Walk {
    fn walk(&self, visit: Visit);

    fn has(&self, is_sought: impl Fn(Item) -> bool) -> bool {
        let mut is_found = false;
        self.walk(&mut |item| is_found = is_found || is_sought(item));
        is_found
    }
}

macro_rules! walk {
    ($visit:ident; $($part:expr),*) => {{ $($part.walk($visit);)* }};
}

/// Implements `Walk` for structs, by the fields that hold SQL.
macro_rules! walk_fields {
    ($($type:ty: $($field:tt),*;)*) => {$(
        impl Walk for $type {
            fn walk(&self, visit: Visit) {
                walk!(visit; $(self.$field),*)
            }
        }
    )*};
}

walk_fields! {
    (Expr, Expr): 0, 1;
    TableRef: name;
    Output: value;
    Assignment: value;
    CommonTable: query;
    Join: relation, on;
    Select: hints, columns, from, joins, conditions, group_by, having, order_by;
    Touched: table, driver, conditions;
    Branch: conditions, set;
    Insert: table, rows;
    Merge: table, using, on, delete, updates, insert;
}

impl<T: Walk> Walk for Vec<T> {
    fn walk(&self, visit: Visit) {
        self.iter().for_each(|part| part.walk(visit));
    }
}

impl<T: Walk> Walk for Option<T> {
    fn walk(&self, visit: Visit) {
        self.iter().for_each(|part| part.walk(visit));
    }
}

impl Walk for TableName {
    fn walk(&self, visit: Visit) {
        visit(Item::Table(self));
    }
}

impl Walk for UserPiece {
    fn walk(&self, visit: Visit) {
        if let Self::Value(value) | Self::Nested(value) = self {
            value.walk(visit);
        }
    }
}

impl Walk for Expr {
    fn walk(&self, visit: Visit) {
        visit(Item::Expr(self));
        match &**self {
            Node::Column(..) | Node::Star(_) | Node::Alias(_) | Node::Name(_) | Node::Word(_) => {}
            Node::Null | Node::Bool(_) | Node::Number(_) | Node::Text(_) => {}
            Node::Parameter(_) | Node::Variable(_) => {}
            Node::Table(table) => table.walk(visit),
            Node::User(sql) => sql.pieces.walk(visit),
            Node::Quoted(value) | Node::Not(value) | Node::NotTrue(value) | Node::IsNull { value, .. } => {
                value.walk(visit)
            }
            Node::Binary(a, _, b) | Node::In(a, b) => walk!(visit; a, b),
            Node::Between { value, low, high, .. } => walk!(visit; value, low, high),
            Node::InRange(parts) | Node::And(parts) | Node::Or(parts) | Node::Row(parts) => parts.walk(visit),
            Node::List(_, parts) | Node::Call(_, parts) | Node::Spelled(_, parts) | Node::Concat(parts) => {
                parts.walk(visit)
            }
            Node::Case { operand, branches, otherwise } => walk!(visit; operand, branches, otherwise),
            Node::Window { function, partition_by, order_by } => walk!(visit; function, partition_by, order_by),
            Node::Exists(query) | Node::Subquery(query) => query.walk(visit),
        }
    }
}

impl Walk for Relation {
    fn walk(&self, visit: Visit) {
        match &self.rows {
            Rows::Table(table) => table.walk(visit),
            Rows::Query(query) => query.walk(visit),
            Rows::Common(_) => {}
        }
    }
}

impl Walk for Query {
    fn walk(&self, visit: Visit) {
        visit(Item::Query(self));
        match self {
            Self::Select(select) => select.walk(visit),
            Self::Union { terms, .. } => terms.walk(visit),
            Self::With { tables, body, .. } => walk!(visit; tables, body),
            Self::Given(sql) => sql.walk(visit),
        }
    }
}

impl Walk for Write {
    fn walk(&self, visit: Visit) {
        match self {
            Self::Insert(insert) => insert.walk(visit),
            Self::Update { rows, set } => walk!(visit; rows, set),
            Self::Delete { rows, order_by } => walk!(visit; rows, order_by),
            Self::Merge(merge) => merge.walk(visit),
        }
    }
}

impl Walk for Statement {
    fn walk(&self, visit: Visit) {
        match self {
            Self::Query(query) => query.walk(visit),
            Self::Write(write) => write.walk(visit),
            Self::Together(writes) => writes.walk(visit),
            Self::Assign(variable, query) => walk!(visit; Expr::from(variable), query),
            Self::CreateTable(NewTable { name, .. }) | Self::AddColumn(name, _) => name.walk(visit),
            Self::Command(command) => command.walk(visit),
        }
    }
}
