//! Tables, columns, indexes and foreign keys, from a server or from DDL.

mod ddl;
mod ddl_tokens;
mod graph;
mod kind;

use std::{collections::HashMap, fmt, rc::Rc};

use indexmap::IndexMap;

pub use kind::Kind;
pub use graph::ForeignKeys;

use crate::{
    dialect::{Can, Dialect},
    error::{Error, Result},
};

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

#[derive(Clone, Debug, Default)]
pub struct Column {
    pub name: String,
    /// The type as the server spells it; empty when unknown.
    pub declared: String,
    pub kind: Kind,
    pub not_null: bool,
    pub collation: Option<String>,
    /// Values that differ, such as in case, can be equal.
    pub loose: bool,
    /// As SQL.
    pub default: Option<String>,
    pub generated: bool,
    /// Numbered by the server: auto-increment, serial or identity.
    pub numbered: bool,
    /// `GENERATED ALWAYS AS IDENTITY`
    pub always_numbered: bool,
    /// `ON UPDATE CURRENT_TIMESTAMP`
    pub stamped: bool,
    /// Holds only values of its type, even on an engine with flexible types.
    pub strict: bool,
    pub narrowed: Option<Narrowed>,
}

/// A rule that narrows a column's type.
#[derive(Clone, Debug)]
pub enum Narrowed {
    /// Text that must be JSON.
    Json,
    /// A domain with a CHECK, by its name as SQL.
    Domain(String),
}

impl Column {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn declare(name: impl Into<String>, declared: &str, dialect: &Dialect) -> Self {
        let kind = Kind::parse(declared, Some(dialect));
        let loose = kind.is_text() && dialect.can(Can::LooseTextEquality) || declared.ends_with("citext");
        Self {
            declared: declared.to_owned(),
            kind,
            loose,
            strict: !dialect.can(Can::FlexibleTypes),
            ..Self::named(name)
        }
    }

    /// The same values under another name, without the constraints and defaults of their table.
    pub fn values_as(&self, name: impl Into<String>) -> Self {
        let Self { declared, kind, collation, loose, strict, .. } = self.clone();
        Self { declared, kind, collation, loose, strict, ..Self::named(name) }
    }

    /// An insert fails without a value for it.
    pub fn is_required(&self) -> bool {
        self.not_null && self.default.is_none() && !self.numbered && !self.generated
    }

    pub fn charset(&self) -> Option<&str> {
        self.collation.as_deref()?.split('_').next()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Index {
    pub columns: Vec<String>,
    pub unique: bool,
    pub primary: bool,
    /// On an expression, a prefix or part of the rows, so its columns do not tell the whole story.
    pub partial: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Rule {
    #[default]
    NoAction,
    Restrict,
    Cascade,
    /// SET NULL or SET DEFAULT.
    Detach,
}

impl Rule {
    pub fn parse(rule: &str) -> Self {
        match rule.to_lowercase().as_str() {
            "cascade" | "c" => Self::Cascade,
            "set null" | "set default" | "n" | "d" => Self::Detach,
            "restrict" | "r" => Self::Restrict,
            _ => Self::NoAction,
        }
    }

    pub fn forbids(self) -> bool {
        matches!(self, Self::NoAction | Self::Restrict)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ForeignKey {
    pub child: TableName,
    pub columns: Vec<String>,
    pub parent: TableName,
    pub referenced: Vec<String>,
    pub on_delete: Rule,
    pub on_update: Rule,
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub name: TableName,
    pub columns: Vec<Column>,
    pub indexes: Vec<Index>,
    pub is_view: bool,
    pub has_triggers: bool,
    /// Not on the server yet: pre_sql or a sync creates it.
    pub planned: bool,
    /// The storage engine, when it cannot roll back.
    pub non_transactional: Option<String>,
    /// The number of rows, counted no further than it takes to call the table large.
    pub rows: Option<u64>,
}

impl Table {
    pub fn column(&self, name: &str) -> Option<&Column> {
        find_column(&self.columns, name)
    }

    pub fn primary_key(&self) -> Option<&Index> {
        self.indexes.iter().find(|index| index.primary)
    }

    pub fn unique_indexes(&self) -> impl Iterator<Item = &Index> {
        self.indexes.iter().filter(|index| index.unique)
    }

    /// Columns that tell all rows apart and hold no NULL.
    pub fn identity(&self) -> Option<&[String]> {
        let is_filled = |name: &String| self.column(name).is_some_and(|column| column.not_null);
        let candidates = self.primary_key().into_iter().chain(self.unique_indexes());
        candidates
            .filter(|index| !index.partial)
            .map(|index| &*index.columns)
            .find(|columns| columns.iter().all(is_filled))
    }

    /// Whether no two rows can agree on `columns`.
    pub fn is_unique_on(&self, columns: &[&str]) -> bool {
        let is_covered =
            |name: &String| columns.contains(&name.as_str()) && self.column(name).is_some_and(|column| column.not_null);
        self.unique_indexes().any(|index| !index.partial && index.columns.iter().all(is_covered))
    }

    /// Whether an index finds the rows with given values in all of `columns`.
    pub fn is_indexed_on(&self, columns: &[&str]) -> bool {
        self.indexes.iter().filter(|index| !index.partial).any(|index| {
            let leading = index.columns.iter().take_while(|name| columns.contains(&name.as_str())).count();
            leading > 0 && (leading == columns.len() || index.unique && leading == index.columns.len())
        })
    }
}

/// An exact match, else the only match without regard to case.
pub fn find_column<'a>(columns: &'a [Column], name: &str) -> Option<&'a Column> {
    columns.iter().find(|column| column.name == name).or_else(|| {
        let mut alike = columns.iter().filter(|column| same_name(&column.name, name));
        alike.next().filter(|_| alike.next().is_none())
    })
}

pub fn same_name(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    pub tables: IndexMap<TableName, Rc<Table>>,
    pub foreign_keys: ForeignKeys,
    /// Every table in the schemas that were looked at, loaded or not.
    pub names: Vec<TableName>,
    /// Where an unqualified name is looked for.
    pub search_path: Vec<String>,
    /// The columns of each source query, as the server describes them.
    pub queries: HashMap<String, Result<Vec<Column>, String>>,
    pub origin: Origin,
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
    /// Exact spelling wins, then the server's folding, then the only match in any case.
    pub fn resolve(&self, written: &TableName, dialect: &Dialect) -> Result<Option<&TableName>> {
        let schemas = if written.schema.is_empty() { &self.search_path } else { std::slice::from_ref(&written.schema) };
        let any_schema = self.origin != Origin::Server;
        let alike: Vec<_> = self.names.iter().filter(|known| same_name(&known.name, &written.name)).collect();
        let in_schema = |schema: &String| {
            alike.iter().copied().filter(|known| same_name(&known.schema, schema)).collect::<Vec<_>>()
        };
        let mut found = schemas.iter().map(in_schema).find(|found| !found.is_empty()).unwrap_or_default();
        if found.is_empty() && any_schema {
            found = alike.into_iter().filter(|known| known.schema.is_empty() || written.schema.is_empty()).collect();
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
        let known_schema =
            self.names.iter().map(|known| &known.schema).find(|schema| same_name(schema, &written.schema));
        let schema = match written.schema.is_empty() {
            true => self.search_path.first().cloned().unwrap_or_default(),
            false => known_schema.cloned().unwrap_or_else(|| dialect.fold(&written.schema)),
        };
        TableName { schema, name: dialect.fold(&written.name) }
    }

    /// Adds a table that is not there yet, or replaces one with the shape that it will have.
    pub fn add(&mut self, table: Rc<Table>) {
        if !self.names.contains(&table.name) {
            self.names.push(table.name.clone());
        }
        self.tables.insert(table.name.clone(), table);
    }

    pub fn references_to<'a>(&'a self, parent: &TableName) -> impl Iterator<Item = &'a ForeignKey> {
        self.foreign_keys.to(parent)
    }

    pub fn references_from<'a>(&'a self, child: &TableName) -> impl Iterator<Item = &'a ForeignKey> {
        self.foreign_keys.of(child)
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
            Some(ForeignKey {
                columns: spell(child, &key.columns)?,
                parent: parent.name.clone(),
                referenced: spell(parent, referenced)?,
                ..key.clone()
            })
        };
        let mut settled: Vec<_> = self.foreign_keys.iter().filter_map(settle).collect();
        settled.sort_by(|a, b| (&a.child, &a.columns, &a.parent).cmp(&(&b.child, &b.columns, &b.parent)));
        settled.dedup();
        self.foreign_keys = settled.into_iter().collect();
    }
}
