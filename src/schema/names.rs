//! The names of tables, and an index that finds them in any case.

use std::{collections::HashMap, fmt};

use indexmap::IndexSet;

/// The schema is empty when it is not known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableName {
    pub schema: String,
    pub name: String,
}

impl TableName {
    /// As a spec would write it.
    pub fn as_written(&self) -> String {
        let quoted = |part: &String| {
            if part.contains(['.', '`', '"']) { format!("`{}`", part.replace('`', "``")) } else { part.clone() }
        };
        [&self.schema, &self.name].into_iter().filter(|part| !part.is_empty()).map(quoted).collect::<Vec<_>>().join(".")
    }

    pub fn sibling(&self, name: impl Into<String>) -> Self {
        Self { schema: self.schema.clone(), name: name.into() }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.schema.is_empty() { f.write_str(&self.name) } else { write!(f, "{}.{}", self.schema, self.name) }
    }
}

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
