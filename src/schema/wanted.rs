//! What a spec needs from the catalog, and the tables that this brings with it.

use std::{collections::HashSet, rc::Rc};

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::{Catalog, ForeignKey, Table, TableName, same_name};
use crate::dialect::Dialect;

#[derive(Default)]
pub struct Wanted {
    pub tables: Vec<TableName>,
    /// Tables that subqueries read. Only their columns matter, so their rows and relatives are left alone.
    pub consulted: Vec<TableName>,
    /// Tables that a cascade from any of their ancestors could change unseen.
    pub captured: Vec<TableName>,
    /// Every table of these schemas. An empty name is the connection's own.
    pub schemas: Vec<String>,
    pub queries: Vec<WantedQuery>,
    /// Some SQL of the spec may call a function.
    pub has_calls: bool,
}

#[derive(PartialEq, Eq, Hash)]
pub struct WantedQuery {
    /// Its key in `Catalog::queries`.
    pub key: String,
    pub sql: String,
}

impl Catalog {
    /// The wanted tables and their relatives.
    pub fn needed(&self, wanted: &Wanted, dialect: &Dialect) -> IndexSet<TableName> {
        let resolve = |name: &TableName| self.resolve(name, dialect).ok().flatten();
        let is_in = |name: &TableName, schema: &String| {
            same_name(self.search_path.first().filter(|_| schema.is_empty()).unwrap_or(schema), &name.schema)
        };
        let is_listed = |name: &&TableName| wanted.schemas.iter().any(|schema| is_in(name, schema));
        let roots: Vec<_> =
            wanted.tables.iter().filter_map(resolve).chain(self.names.iter().filter(is_listed)).collect();
        let captured = wanted.captured.iter().filter_map(resolve).map(|name| (name, ()));
        let ancestors = self.foreign_keys.label_ancestors(captured).into_keys().sorted();
        let consulted = wanted.consulted.iter().filter_map(resolve);
        self.with_relatives(&roots).into_iter().chain(consulted).chain(ancestors).cloned().collect()
    }

    /// `roots`, their parents, and every table that a delete from them can reach.
    fn with_relatives<'a>(&'a self, roots: &[&'a TableName]) -> IndexSet<&'a TableName> {
        let parents = roots.iter().flat_map(|root| self.foreign_keys.of(root)).map(|key| &key.parent);
        self.foreign_keys.descend(roots.iter().copied(), |_| true).into_iter().chain(parents).collect()
    }

    /// Moves the foreign keys of a partition to its partitioned table, unless the spec names the partition.
    pub fn lift_partition_keys(&mut self, wanted: &Wanted, dialect: &Dialect) {
        let named: HashSet<_> = wanted.tables.iter().filter_map(|name| self.resolve(name, dialect).ok()?).collect();
        let above = |name: &TableName| {
            let whole = self.tables.get(name).filter(|_| !named.contains(name))?.partition_of.clone();
            whole.filter(|whole| self.tables.contains_key(whole))
        };
        let lift = |key: &ForeignKey| {
            let top = std::iter::successors(Some(key.child.clone()), above).take(Table::MAX_ANCESTORS).last();
            ForeignKey { child: top.unwrap_or_default(), ..key.clone() }
        };
        self.foreign_keys = self.foreign_keys.iter().map(lift).collect();
    }

    /// A dump of one database names no schema. Where the spec does, that schema gets the table with its relatives.
    pub(super) fn copy_into_schemas(&mut self, wanted: &Wanted, dialect: &Dialect) {
        let mut by_schema: IndexMap<String, Vec<&TableName>> = IndexMap::new();
        for written in wanted.tables.iter().filter(|written| !written.schema.is_empty()) {
            let found = self.resolve(written, dialect).ok().flatten().filter(|found| found.schema.is_empty());
            by_schema.entry(dialect.fold(&written.schema)).or_default().extend(found);
        }
        let (mut tables, mut keys) = (Vec::new(), Vec::new());
        for (schema, roots) in by_schema {
            let place = |name: &TableName| match name.schema.is_empty() {
                true => TableName { schema: schema.clone(), name: name.name.clone() },
                false => name.clone(),
            };
            for table in self.with_relatives(&roots).into_iter().filter_map(|name| self.tables.get(name)) {
                let own_keys = self.foreign_keys.of(&table.name);
                keys.extend(own_keys.map(|key| ForeignKey {
                    child: place(&key.child),
                    parent: place(&key.parent),
                    ..key.clone()
                }));
                tables.push(Table { name: place(&table.name), ..Table::clone(table) });
            }
        }
        tables.into_iter().for_each(|table| self.add(Rc::new(table)));
        keys.retain(|key| self.tables.contains_key(&key.parent));
        self.foreign_keys = self.foreign_keys.iter().cloned().chain(keys).collect();
    }
}
