//! The columns of a query and of the relations in it, as far as its text and the catalog tell.

use std::{collections::HashMap, rc::Rc};

use super::{Catalog, Column, Kind, Table, TableName, Typing, find_column};
use crate::{
    dialect::Dialect,
    sql::{
        lexer::Token,
        outline::{Branch, Query, Relation, Rows, Select},
        token_tree::{Nodes, qualifier, spelled, split_path},
    },
};

pub struct QueryColumns<'a> {
    catalog: &'a Catalog,
    dialect: &'a Dialect,
    variable: &'a dyn Fn(&str) -> Kind,
    /// The tables of each enclosing WITH.
    common: Vec<HashMap<String, Option<Rc<Table>>>>,
}

/// Equal for two names that the server takes for the same.
pub fn name_key(name: &Token, dialect: &Dialect) -> String {
    stored_name_key(&name.name(dialect), dialect)
}

/// The same for a name from the catalog.
pub fn stored_name_key(name: &str, dialect: &Dialect) -> String {
    if dialect.fold.is_some() { name.to_owned() } else { name.to_lowercase() }
}

impl TableName {
    pub fn from_path(path: Nodes, dialect: &Dialect) -> Self {
        let part = |steps| qualifier(path, steps).map(|name| name.name(dialect)).unwrap_or_default();
        Self { schema: part(1), name: part(0) }
    }
}

impl<'a> QueryColumns<'a> {
    pub fn new(catalog: &'a Catalog, dialect: &'a Dialect, variable: &'a dyn Fn(&str) -> Kind) -> Self {
        Self { catalog, dialect, variable, common: Vec::new() }
    }

    /// `None` if they cannot all be named, as when a `*` covers a table that is not known.
    pub fn of_query(&mut self, nodes: Nodes) -> Option<Vec<Column>> {
        let query = Query::outline(nodes);
        self.open_with(&query);
        query.common.iter().for_each(|table| self.define(table));
        let columns = match query.branches.first() {
            Some(Branch::Select(select)) => self.of_select(select),
            Some(Branch::Nested(inner)) => self.of_query(inner),
            _ => None,
        };
        self.close_with();
        if query.branches.len() == 1 {
            return columns;
        }
        Some(columns?.into_iter().map(|column| Column::named(column.name)).collect())
    }

    /// Starts the scope of a query's WITH.
    pub fn open_with(&mut self, query: &Query) {
        let visible = query.common.iter().filter(|_| query.is_recursive).filter_map(|table| table.name);
        self.common.push(visible.map(|name| (name_key(name, self.dialect), None)).collect());
    }

    pub fn define(&mut self, table: &Relation) {
        let shape = self.of_relation(table);
        if let (Some(scope), Some(name)) = (self.common.last_mut(), table.name) {
            scope.insert(name_key(name, self.dialect), shape);
        }
    }

    pub fn close_with(&mut self) {
        self.common.pop();
    }

    pub fn is_common_table(&self, path: Nodes) -> bool {
        self.common_table(path).is_some()
    }

    fn common_table(&self, path: Nodes) -> Option<&Option<Rc<Table>>> {
        let [name] = path else { return None };
        let key = name_key(name, self.dialect);
        self.common.iter().rev().find_map(|scope| scope.get(&key))
    }

    /// `None` unless all of its columns are known.
    pub fn of_relation(&mut self, relation: &Relation) -> Option<Rc<Table>> {
        let mut table = match relation.rows {
            Rows::Table(path) => match self.common_table(path) {
                Some(common) => common.clone()?,
                None => self.catalog.find(&TableName::from_path(path, self.dialect), self.dialect).ok()??,
            },
            Rows::Query(nodes) => Rc::new(Table { columns: self.of_query(nodes)?, ..Table::default() }),
            Rows::Function(_) => return None,
        };
        for (at, name) in relation.renames.iter().enumerate() {
            Rc::make_mut(&mut table).columns.get_mut(at)?.name = name.name(self.dialect);
        }
        Some(table).filter(|table| !table.columns.is_empty())
    }

    fn of_select(&mut self, select: &Select) -> Option<Vec<Column>> {
        let dialect = self.dialect;
        let tables: Vec<_> = select.from.iter().map(|relation| self.of_relation(relation)).collect();
        let mut by_name = HashMap::new();
        for (relation, table) in select.from.iter().zip(&tables) {
            // Two schemas can each supply a table of one name.
            let key = relation.name.map(|name| name_key(name, dialect));
            by_name.entry(key).and_modify(|known| *known = None).or_insert(table.as_ref());
        }
        let named = |name: &Token| *by_name.get(&Some(name_key(name, dialect)))?;
        let column = |path: Nodes| {
            let name = path.last()?.name(dialect);
            if let Some(table) = qualifier(path, 1) {
                return named(table)?.column(&name).cloned();
            }
            let mut found = tables.iter().flatten().filter_map(|table| find_column(&table.columns, &name));
            let first = found.next()?;
            let is_certain = !select.merges_columns || tables.iter().all(Option::is_some);
            (is_certain && found.all(|other| other.kind == first.kind)).then(|| first.clone())
        };
        let typing = Typing { dialect, column: &column, variable: self.variable };
        // An outer join or a rollup can make any column NULL, so NOT NULL is not carried over.
        let all_of = |table: &Table| table.columns.iter().map(|own| own.values_as(&own.name)).collect::<Vec<_>>();
        let mut columns = Vec::new();
        for item in &select.items {
            match split_path(item.value) {
                ([], [star]) if star.is("*") && select.merges_columns => return None,
                ([], [star]) if star.is("*") => {
                    for table in &tables {
                        columns.extend(all_of(table.as_ref().filter(|_| columns.len() <= Table::MAX_COLUMNS)?));
                    }
                }
                ([.., table], [_, star]) if star.is("*") => columns.extend(all_of(named(table)?)),
                _ if item.value.last().is_some_and(|last| last.is("*")) => return None,
                (path, rest) => {
                    let name = item.alias.or(path.last().filter(|_| rest.is_empty()));
                    let name = name.map_or_else(|| spelled(item.value), |name| name.name(dialect));
                    columns.push(typing.of(item.value).values_as(name));
                }
            }
            // `SELECT *, *` could double them without end.
            if columns.len() > Table::MAX_COLUMNS {
                return None;
            }
        }
        Some(columns).filter(|columns| !columns.is_empty())
    }
}
