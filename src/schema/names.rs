//! An index that finds the names of tables in any case.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::TableName;

pub fn same_name(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() { a.eq_ignore_ascii_case(b) } else { caseless(a) == caseless(b) }
}

fn caseless(name: &str) -> String {
    name.chars().flat_map(char::to_lowercase).collect()
}

#[derive(Clone, Debug, Default)]
pub struct TableNames {
    names: IndexSet<TableName>,
    by_name: HashMap<String, Vec<usize>>,
    /// The first spelling of each schema.
    schemas: HashMap<String, String>,
}

impl TableNames {
    pub fn insert(&mut self, name: TableName) {
        if let (at, true) = self.names.insert_full(name.clone()) {
            self.by_name.entry(caseless(&name.name)).or_default().push(at);
            self.schemas.entry(caseless(&name.schema)).or_insert(name.schema);
        }
    }

    pub fn contains(&self, name: &TableName) -> bool {
        self.names.contains(name)
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &TableName> {
        self.names.iter()
    }

    /// The tables of this name, in any case and any schema.
    pub fn alike<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a TableName> + use<'a> {
        self.by_name.get(&caseless(name)).into_iter().flatten().map(|&at| &self.names[at])
    }

    pub fn schema_like(&self, schema: &str) -> Option<&String> {
        self.schemas.get(&caseless(schema))
    }
}
