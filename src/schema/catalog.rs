//! The tables that are known, and how a name in a spec finds one.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use indexmap::IndexMap;

use super::{Bodies, Column, ForeignKey, ForeignKeys, Rule, Table, TableName, TableNames, same_name};
use crate::{
    dialect::{Can, Dialect},
    error::{Error, Result},
};

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    pub tables: IndexMap<TableName, Rc<Table>>,
    pub foreign_keys: ForeignKeys,
    /// Every table in the schemas that were looked at, loaded or not.
    pub names: TableNames,
    /// Where an unqualified name is looked for.
    pub search_path: Vec<String>,
    /// The columns of each source query, as the server describes them, by the query's stored text.
    pub queries: HashMap<String, Result<Vec<Column>, String>>,
    /// Read only if the spec may use any.
    pub bodies: Bodies,
    pub origin: Origin,
    /// The schemas that are files attached to an embedded database.
    pub attached: Vec<String>,
    /// The server's, where an engine lists them. Read only for a source on another server.
    pub collations: HashSet<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Origin {
    Server,
    Ddl,
    /// Nothing is known but what the spec says.
    #[default]
    Spec,
}

impl Catalog {
    /// A table with this many rows is worth a work table.
    pub const LARGE: u64 = 20_000;

    /// Whether a table exists, loaded or not.
    pub fn has(&self, name: &TableName) -> bool {
        self.names.contains(name)
    }

    /// Exact spelling wins, then the server's folding, then the only match in any case.
    pub fn resolve(&self, written: &TableName, dialect: &Dialect) -> Result<Option<&TableName>> {
        let schemas = if written.schema.is_empty() { &self.search_path } else { std::slice::from_ref(&written.schema) };
        let any_schema = self.origin != Origin::Server;
        let alike: Vec<_> = self.names.alike(&written.name).collect();
        let in_schema = |schema: &String| {
            alike.iter().copied().filter(|known| same_name(&known.schema, schema)).collect::<Vec<_>>()
        };
        let mut found = schemas.iter().map(in_schema).find(|found| !found.is_empty()).unwrap_or_default();
        if found.is_empty() && any_schema {
            found = alike.into_iter().filter(|known| known.schema.is_empty() || written.schema.is_empty()).collect();
            if found.iter().any(|known| known.schema.is_empty()) {
                found.retain(|known| known.schema.is_empty());
            }
        }
        for spelling in
            [written.clone(), TableName { schema: dialect.fold(&written.schema), name: dialect.fold(&written.name) }]
        {
            let spelled_so = |known: &&TableName| {
                known.name == spelling.name && (spelling.schema.is_empty() || known.schema == spelling.schema)
            };
            if found.iter().any(spelled_so) {
                found.retain(spelled_so);
            }
        }
        match found[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            [a, b, ..] => Err(Error::invalid(format!("`{written}` could be `{a}` or `{b}`"))
                .help("write the name as the database has it")),
        }
    }

    pub fn find(&self, written: &TableName, dialect: &Dialect) -> Result<Option<Rc<Table>>> {
        let Some(name) = self.resolve(written, dialect)? else { return Ok(None) };
        let mut table = self.tables.get(name).cloned();
        if let Some(problem) = table.as_ref().and_then(|table| table.unreadable.as_ref()) {
            return Err(Error::invalid(problem).help("check that the file is whole, and that --dialect is right"));
        }
        // A dump of one database names no schema, so the spec's stands.
        if let Some(table) = table.as_mut().filter(|table| table.name.schema.is_empty() && !written.schema.is_empty()) {
            Rc::make_mut(table).name.schema = dialect.fold(&written.schema);
        }
        Ok(table)
    }

    pub fn missing(&self, written: &TableName) -> Error {
        let in_reach = |known: &&TableName| written.schema.is_empty() || same_name(&known.schema, &written.schema);
        let error = Error::invalid(format!("there is no table `{written}`"));
        match self.origin {
            Origin::Server if written.schema.is_empty() && self.search_path.is_empty() => {
                error.help("name a database in the URL, or write schema.table")
            }
            Origin::Ddl if self.names.is_empty() => error.help("the file given as --schema has no CREATE TABLE"),
            _ => error.suggest(&written.name, self.names.iter().filter(in_reach).map(|known| known.name.as_str())),
        }
    }

    /// The name that a table of this name would get when created.
    pub fn place(&self, written: &TableName, dialect: &Dialect) -> TableName {
        let known_schema = self.names.schema_like(&written.schema);
        let schema = match written.schema.is_empty() {
            true => self.search_path.first().cloned().unwrap_or_default(),
            false => known_schema.cloned().unwrap_or_else(|| dialect.fold(&written.schema)),
        };
        TableName { schema, name: dialect.fold(&written.name) }
    }

    /// Adds a table that is not there yet, or replaces one with the shape that it will have.
    pub fn add(&mut self, table: Rc<Table>) {
        self.names.insert(table.name.clone());
        self.tables.insert(table.name.clone(), table);
    }

    /// Gives foreign keys the spelling of their tables and columns, and drops those into unknown tables.
    pub fn settle_foreign_keys(&mut self, dialect: &Dialect) {
        let settle = |key: &ForeignKey| {
            let child = self.tables.get(&key.child)?;
            let parent =
                self.tables.get(&key.parent).or_else(|| self.tables.get(self.resolve(&key.parent, dialect).ok()??))?;
            let referenced = if key.referenced.iter().all(String::is_empty) {
                &parent.primary_key()?.columns
            } else {
                &key.referenced
            };
            let spell = |table: &Table, names: &[String]| {
                names.iter().map(|name| Some(table.column(name)?.name.clone())).collect::<Option<Vec<_>>>()
            };
            // Checked row by row, the two rules are one, and a dump prints either.
            let rule = |rule| {
                if rule == Rule::Restrict && dialect.can(Can::ChecksKeysRowByRow) { Rule::NoAction } else { rule }
            };
            Some(ForeignKey {
                on_delete: rule(key.on_delete),
                on_update: rule(key.on_update),
                columns: spell(child, &key.columns)?,
                parent: parent.name.clone(),
                referenced: spell(parent, referenced)?,
                ..key.clone()
            })
        };
        let mut settled: Vec<_> = self.foreign_keys.iter().filter_map(settle).collect();
        settled.sort_by(|a, b| {
            (&a.child, &a.columns, &a.parent, &a.name).cmp(&(&b.child, &b.columns, &b.parent, &b.name))
        });
        settled.dedup_by(|later, first| ForeignKey { name: first.name.clone(), ..later.clone() } == *first);
        self.foreign_keys = settled.into_iter().collect();
    }
}
