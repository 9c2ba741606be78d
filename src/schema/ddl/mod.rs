//! Reads the catalog from DDL, as the engines' dump tools print it and as people write it. What it does not
//! understand about a table is recorded on that table, and is an error only for a sync that uses it.

mod alter;
mod columns;
mod constraints;
mod create;
mod cursor;
mod draft;
mod objects;
mod statements;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, rc::Rc};

use indexmap::IndexMap;

use super::{Catalog, Column, Kind, Origin, QueryColumns, Table, TableName, TableNames, Wanted, same_name};
use crate::{
    dialect::Dialect,
    error::{Error, Result},
    sql::{
        lexer::{Token, TokenKind},
        token_tree::nest,
    },
};
use cursor::{Cursor, Read, Unread};
use draft::Draft;
use statements::{Broken, Statement, Statements};

/// The words that say what a CREATE makes.
const OBJECTS: &str = "table view index trigger rule type domain collation function procedure event package \
                       database schema sequence policy publication extension user role";

struct Reader<'a, 'c> {
    file: &'a str,
    text: &'a str,
    dialect: &'a Dialect,
    /// The tables that were known before.
    catalog: &'c Catalog,
    search_path: Vec<String>,
    tables: IndexMap<TableName, Draft>,
    /// Also those of dropped tables.
    names: TableNames,
    objects: objects::Objects,
    /// The queries that give views their columns.
    queries: IndexMap<TableName, Vec<Token<'a>>>,
    statement: Statement<'a>,
    /// The table that the statement is about.
    subject: Option<TableName>,
}

impl Catalog {
    /// The catalog that a file gives a spec. Its rows need not be UTF-8.
    pub fn from_dump(file: &str, bytes: &[u8], dialect: &Dialect, wanted: &Wanted) -> Result<Self> {
        if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
            return Err(Error::invalid(format!("cannot read {file}: it is UTF-16")).help("save the file as UTF-8"));
        }
        let mut catalog = Self::from_ddl(file, &String::from_utf8_lossy(bytes), dialect)?;
        catalog.lift_partition_keys(wanted, dialect);
        catalog.copy_into_schemas(wanted, dialect);
        catalog.settle_foreign_keys(dialect);
        Ok(catalog)
    }

    pub fn from_ddl(file: &str, text: &str, dialect: &Dialect) -> Result<Self> {
        let mut catalog = Self { origin: Origin::Ddl, ..Self::default() };
        catalog.add_ddl(file, text, dialect)?;
        Ok(catalog)
    }

    /// The foreign keys that `text` declares, also those into tables that it lacks.
    pub fn foreign_keys_in(text: &str, dialect: &Dialect) -> Vec<super::ForeignKey> {
        let empty = Self::default();
        let mut reader = Reader::new("", text, dialect, &empty);
        let mut statements = Statements::new(text, &dialect.lexicon);
        while let Ok(Some(statement)) = statements.read() {
            reader.read(statement);
        }
        reader.tables.into_values().flat_map(|draft| draft.keys).collect()
    }

    /// Adds the tables that `text` creates.
    pub fn add_ddl(&mut self, file: &str, text: &str, dialect: &Dialect) -> Result<()> {
        let text = text.trim_start_matches('\u{feff}');
        let mut reader = Reader::new(file, text, dialect, self);
        let mut statements = Statements::new(text, &dialect.lexicon);
        let broken = |Broken { line, cause }| {
            Error::invalid(format!("{file}, line {line}: cannot read this as {} DDL: {cause}", dialect.title))
                .help("check that the file is whole, and that --dialect is right")
        };
        while let Some(statement) = statements.read().map_err(broken)? {
            reader.read(statement);
        }
        reader.share_unique_indexes();
        reader.share_between_relatives();
        let Reader { tables, mut queries, .. } = reader;
        let (mut keys, mut views) = (Vec::new(), Vec::new());
        for (name, mut draft) in tables {
            if !self.names.contains(&name) {
                keys.append(&mut draft.keys);
                views.push((name, std::mem::take(&mut draft.renames)));
                self.add(Rc::new(Table { planned: self.origin == Origin::Server, ..draft.finish(dialect) }));
            }
        }
        let mut renames: HashMap<_, _> = views.into_iter().collect();
        for (name, query) in queries.drain(..) {
            if let Some(renames) = renames.remove(&name) {
                self.infer_columns(&name, query, renames, dialect);
            }
        }
        self.foreign_keys = self.foreign_keys.iter().cloned().chain(keys).collect();
        self.settle_foreign_keys(dialect);
        Ok(())
    }

    /// A view whose columns cannot be told has none, and so takes any name.
    fn infer_columns(&mut self, view: &TableName, query: Vec<Token>, renames: Vec<String>, dialect: &Dialect) {
        // A name in the query is first looked for beside the view.
        self.search_path.insert(0, view.schema.clone());
        let no_variables = |_: &str| Kind::Unknown;
        let inferred =
            nest(query).ok().and_then(|query| QueryColumns::new(self, dialect, &no_variables).of_query(&query));
        self.search_path.remove(0);
        let mut columns = inferred.unwrap_or_else(|| vec![Column::default(); renames.len()]);
        columns.iter_mut().zip(renames).for_each(|(column, name)| column.name = name);
        Rc::make_mut(&mut self.tables[view]).columns = columns;
    }
}

impl<'a, 'c> Reader<'a, 'c> {
    fn new(file: &'a str, text: &'a str, dialect: &'a Dialect, catalog: &'c Catalog) -> Self {
        Self {
            file,
            text,
            dialect,
            catalog,
            search_path: catalog.search_path.clone(),
            tables: IndexMap::new(),
            names: TableNames::default(),
            objects: objects::Objects::default(),
            queries: IndexMap::new(),
            statement: Statement { tokens: Vec::new(), line: 1 },
            subject: None,
        }
    }

    fn read(&mut self, statement: Statement<'a>) {
        (self.statement, self.subject) = (statement, None);
        let tokens = &self.statement.tokens;
        let start = tokens[0].at;
        // Even when parentheses do not match, what comes before them tells the table.
        let head = || nest(tokens.iter().copied().take_while(|token| !token.is_any("( ) [ ]"))).unwrap_or_default();
        let (nodes, is_whole) = nest(tokens.iter().copied()).map_or_else(|_| (head(), false), |nodes| (nodes, true));
        let outcome = self.dispatch(Cursor { nodes: &nodes, dialect: self.dialect, last: start });
        if let Err(Unread(position)) = if is_whole { outcome } else { Err(Unread(start)) } {
            self.record_unread(position);
        }
    }

    fn dispatch(&mut self, mut at: Cursor) -> Read {
        if at.take("create") {
            return self.create(at);
        } else if at.take("alter") {
            return self.alter(at);
        } else if at.take("drop") {
            return self.drop(at);
        } else if at.take("rename table") {
            for mut pair in at.split() {
                let old = self.select(&mut pair)?;
                pair.expect("to")?;
                let new = self.placed(pair.table_name()?);
                old.into_iter().for_each(|old| self.rename_table(&old, new.clone()));
            }
        } else if at.take("use|set schema") {
            self.search_path = vec![at.name()?];
        } else if at.take("set search_path|set session search_path|set local search_path") {
            at.expect("=|to")?;
            let schemas = at.split().filter(|part| !part.is_at("default")).filter_map(|mut part| part.name().ok());
            self.set_search_path(schemas.collect());
        } else if at.take("select pg_catalog . set_config")
            && let [mut setting, mut value, _] = at.list()?[..]
            && setting.name()? == "search_path"
        {
            self.set_search_path(
                value.name()?.split(',').map(|name| name.trim().trim_matches('"').to_owned()).collect(),
            );
        }
        Ok(())
    }

    fn set_search_path(&mut self, mut schemas: Vec<String>) {
        schemas.retain(|schema| !["", "$user", "pg_catalog"].contains(&schema.as_str()));
        self.search_path = schemas;
    }

    /// The name that a new table gets.
    fn placed(&self, mut written: TableName) -> TableName {
        if written.schema.is_empty() {
            written.schema = self.search_path.first().cloned().unwrap_or_default();
        }
        written
    }

    /// The table of this file that a name means.
    fn lookup(&self, written: &TableName) -> Option<TableName> {
        let placed = self.placed(written.clone());
        if self.tables.contains_key(&placed) {
            return Some(placed);
        }
        // Where names fold, two spellings that are left are two tables.
        let is_alike = |known: &&TableName| self.dialect.fold.is_none() || known.name == written.name;
        let alike: Vec<_> =
            self.names.alike(&written.name).filter(is_alike).filter(|known| self.tables.contains_key(*known)).collect();
        let in_schema = |schema: &String| alike.iter().find(|known| same_name(&known.schema, schema));
        let found = match (written.schema.is_empty(), &alike[..]) {
            (true, [only]) if self.search_path.is_empty() => Some(only),
            (true, _) => self.search_path.iter().chain([&String::new()]).find_map(in_schema),
            (false, _) => in_schema(&written.schema).or_else(|| in_schema(&String::new())),
        };
        found.map(|found| (*found).clone())
    }

    /// Reads the name of the table that the statement is about. `None` if the file does not define it.
    fn select(&mut self, at: &mut Cursor) -> Read<Option<TableName>> {
        self.subject = self.lookup(&at.table_name()?);
        Ok(self.subject.clone())
    }

    fn record_unread(&mut self, position: usize) {
        let Some(subject) = self.subject.clone() else { return };
        let tokens = &self.statement.tokens;
        let line = self.statement.line + self.text[tokens[0].at..position].matches('\n').count();
        let shown: String = self.text[position..].chars().take_while(|c| !c.is_control()).take(40).collect();
        let (file, title) = (self.file, &self.dialect.title);
        let problem = format!("{file}, line {line}: cannot read `{shown}` as {title} DDL of `{subject}`");
        // A foreign key that was lost with the rest matters to its parent too.
        let lost = tokens.iter().enumerate().filter(|(_, token)| token.at >= position && token.is("references"));
        let parent = |(at, _): (usize, &Token)| {
            let path = nest(
                tokens[at + 1..]
                    .iter()
                    .copied()
                    .take(3)
                    .take_while(|token| token.kind != TokenKind::Symbol || token.is(".")),
            )
            .ok()?;
            self.lookup(&Cursor { nodes: &path, dialect: self.dialect, last: position }.table_name().ok()?)
        };
        let affected: Vec<_> = lost.filter_map(parent).chain([subject]).collect();
        for name in affected {
            if let Some(draft) = self.tables.get_mut(&name) {
                draft.table.unreadable.get_or_insert_with(|| problem.clone());
            }
        }
    }
}
