//! Reads the catalog from DDL, as the engines' dump tools print it.

use std::{collections::HashMap, rc::Rc};

use indexmap::IndexMap;
use sqlparser::{parser::Parser, tokenizer::Token};

use super::{
    Catalog, Column, ForeignKey, Index, Kind, Narrowed, Origin, Rule, Table, TableName,
    ddl_tokens::{self, Cursor},
    same_name,
};
use crate::{
    dialect::{Can, Dialect},
    error::{Error, Result},
    bind::query_columns,
};

/// Words that end a column's type or default.
const COLUMN_OPTIONS: &[&str] = &[
    "not",
    "null",
    "default",
    "primary",
    "unique",
    "references",
    "check",
    "constraint",
    "collate",
    "charset",
    "generated",
    "as",
    "auto_increment",
    "autoincrement",
    "comment",
    "on",
    "invisible",
    "srid",
    "enable",
    "storage",
    "compression",
];
const TABLE_CONSTRAINTS: &[&str] = &["constraint", "primary", "unique", "foreign", "check", "fulltext", "spatial"];
const NO_ROLLBACK: &[&str] = &["MyISAM", "MEMORY", "MRG_MYISAM", "Aria", "CSV", "ARCHIVE", "FEDERATED"];

struct Reader<'a> {
    dialect: &'a Dialect,
    schema: String,
    tables: IndexMap<TableName, Table>,
    foreign_keys: Vec<ForeignKey>,
    /// Enums and domains, by name.
    types: HashMap<String, Column>,
    loose_collations: Vec<String>,
    queries: Vec<(TableName, Box<sqlparser::ast::Query>)>,
}

impl Catalog {
    pub fn from_ddl(file: &str, text: &str, dialect: &Dialect) -> Result<Self> {
        let mut catalog = Self { origin: Origin::Ddl, ..Self::default() };
        catalog.add_ddl(file, text, dialect)?;
        Ok(catalog)
    }

    /// Adds the tables that `text` creates.
    pub fn add_ddl(&mut self, file: &str, text: &str, dialect: &Dialect) -> Result<()> {
        let schema = self.search_path.first().cloned().unwrap_or_default();
        let mut reader = Reader {
            dialect,
            schema,
            tables: IndexMap::new(),
            foreign_keys: Vec::new(),
            types: HashMap::new(),
            loose_collations: Vec::new(),
            queries: Vec::new(),
        };
        for tokens in ddl_tokens::statements(file, text, dialect)? {
            if reader.statement(Cursor { tokens: &tokens, dialect }).is_none() {
                let line = tokens[0].span.start.line;
                return Err(Error::invalid(format!(
                    "{file}, line {line}: cannot read this statement as {} DDL",
                    dialect.title
                ))
                .help("check that the file is whole, and that --dialect is right"));
            }
        }
        for (name, mut table) in reader.tables {
            settle_indexes(&mut table, dialect);
            table.planned = self.origin == Origin::Server;
            if !self.names.contains(&name) {
                self.add(Rc::new(table));
            }
        }
        for (name, query) in reader.queries {
            let columns = query_columns(&query, self, dialect);
            if let Some((table, columns)) =
                self.tables.get_mut(&name).filter(|table| table.planned || self.origin == Origin::Ddl).zip(columns)
            {
                Rc::make_mut(table).columns = columns;
            }
        }
        self.foreign_keys = self.foreign_keys.iter().cloned().chain(reader.foreign_keys).collect();
        self.settle_foreign_keys(dialect);
        Ok(())
    }
}

impl Reader<'_> {
    /// `None` if the statement matters and cannot be read.
    fn statement(&mut self, mut at: Cursor) -> Option<()> {
        if at.take("use") {
            self.schema = at.name()?;
        } else if at.take("alter table") {
            self.alter_table(at)?;
        } else if at.take("create") {
            let unique = at.take("unique");
            while !at.is_done()
                && !at.is_at(&[
                    "table",
                    "view",
                    "index",
                    "trigger",
                    "type",
                    "domain",
                    "collation",
                    "function",
                    "procedure",
                    "event",
                ])
            {
                at.skip();
            }
            let object = at.name().unwrap_or_default().to_lowercase();
            at.take("concurrently");
            at.take("if not exists");
            match object.as_str() {
                "table" | "view" => self.create_table(at, object == "view")?,
                "index" if at.seek("on") => {
                    at.take("only");
                    let name = at.table_name(&self.schema)?;
                    let is_btree = at.option("using").is_none_or(|method| same_name(&method, "btree"));
                    let mut index = index(&mut at, unique, false)?;
                    index.partial |= at.seek("where") || !is_btree;
                    self.table(&name).into_iter().for_each(|table| table.indexes.push(index.clone()));
                }
                "trigger" if at.seek("on") => {
                    let name = at.table_name(&self.schema)?;
                    self.table(&name).into_iter().for_each(|table| table.has_triggers = true);
                }
                "type" | "domain" => self.create_type(at)?,
                "collation" => {
                    let name = at.text_until(&[]);
                    if name.contains("deterministic = false") {
                        self.loose_collations.extend(name.split(" (").next().map(str::to_owned));
                    }
                }
                _ => {}
            }
        }
        Some(())
    }

    fn table(&mut self, name: &TableName) -> Option<&mut Table> {
        self.tables.values_mut().find(|table| {
            same_name(&table.name.name, &name.name) && (name.schema.is_empty() || table.name.schema == name.schema)
        })
    }

    fn create_type(&mut self, mut at: Cursor) -> Option<()> {
        let name = at.text_until(&["as"]);
        if at.take("as enum") {
            self.types.insert(
                name.clone(),
                Column { kind: Kind::Enum(at.names()?), ..Column::declare("", &name, self.dialect) },
            );
        } else if at.take("as") && *at.peek() != Token::LParen {
            let mut column = Column::declare("", &at.text_until(COLUMN_OPTIONS), self.dialect);
            column.narrowed = { at }.seek("check").then(|| Narrowed::Domain(name.clone()));
            column.not_null = at.seek("not null");
            self.types.insert(name, column);
        }
        Some(())
    }

    fn create_table(&mut self, mut at: Cursor, is_view: bool) -> Option<()> {
        // "Create Table:" in the vertical output of SHOW CREATE TABLE is a label.
        let Some(name) = at.table_name(&self.schema) else { return Some(()) };
        let mut table = Table { name: name.clone(), is_view, ..Table::default() };
        if at.take("like") {
            let model = at.table_name(&self.schema)?;
            table = Table { name: name.clone(), ..self.table(&model).cloned().unwrap_or_default() };
        } else if !is_view && *at.peek() == Token::LParen {
            let elements = at.list()?;
            let charset = at.option("charset").or(at.option("character set"));
            let collation = at.option("collate").or(charset.map(|charset| default_collation(&charset)));
            table.non_transactional =
                at.option("engine").filter(|engine| NO_ROLLBACK.iter().any(|known| same_name(known, engine)));
            for element in elements {
                self.element(&mut table, element, collation.as_deref())?;
            }
        } else if at.seek("as") {
            // A view that cannot be parsed keeps the columns of the stand-in that dumps print first.
            let query =
                Parser::new(self.dialect.grammar()).with_tokens_with_locations(at.tokens.to_vec()).parse_query().ok();
            let names_only = query.as_ref().and_then(|query| query_columns(query, &Catalog::default(), self.dialect));
            let stand_in = self.tables.get(&name).map(|table| table.columns.clone());
            table.columns = names_only
                .or(stand_in)
                .unwrap_or_default()
                .into_iter()
                .map(|column| Column::named(column.name))
                .collect();
            self.queries.retain(|(view, _)| *view != name);
            self.queries.extend(query.map(|query| (name.clone(), query)));
        }
        self.tables.insert(name, table);
        Some(())
    }

    fn alter_table(&mut self, mut at: Cursor) -> Option<()> {
        at.take("if exists");
        at.take("only");
        let name = at.table_name(&self.schema)?;
        let Some(mut table) = self.table(&name).cloned() else { return Some(()) };
        for mut change in at.split() {
            if change.take("add") && !change.is_at(&["partition"]) {
                change.take("column");
                self.element(&mut table, change, None)?;
            } else if change.take("alter") || change.take("modify") {
                change.take("column");
                let Some(name) = change.name() else { continue };
                if let Some(at) = table.columns.iter().position(|column| column.name == name) {
                    let column = table.columns.remove(at);
                    let column = self.column_options(&mut table, column, change)?;
                    table.columns.insert(at, column);
                }
            }
        }
        self.tables.insert(table.name.clone(), table);
        Some(())
    }

    fn element(&mut self, table: &mut Table, mut at: Cursor, table_collation: Option<&str>) -> Option<()> {
        if at.is_at(TABLE_CONSTRAINTS) || at.is_at(&["key", "index"]) && self.dialect.can(Can::InlineIndexes) {
            if at.take("constraint") && !at.is_at(TABLE_CONSTRAINTS) {
                at.skip();
            }
            if at.take("foreign key") {
                let columns = at.names()?;
                at.take("references").then_some(())?;
                self.reference(table, columns, &mut at)?;
            } else if at.is_at(&["primary", "unique", "key", "index"]) {
                let primary = at.is_at(&["primary"]);
                let unique = primary || at.is_at(&["unique"]);
                table.indexes.push(index(&mut at, unique, primary)?);
            }
            return Some(());
        }
        let name = at.name()?;
        let charset = at.option("character set").or(at.option("charset"));
        let declared = match at.take("character") {
            true => {
                format!("character {}", at.text_until(&[COLUMN_OPTIONS, &["character"]].concat())).replace(" (", "(")
            }
            false => at.text_until(&[COLUMN_OPTIONS, &["character"]].concat()),
        };
        let mut column = match self.types.get(&declared) {
            Some(known) => Column { name, ..known.clone() },
            None => Column::declare(name, &declared, self.dialect),
        };
        column.numbered = declared.to_lowercase().ends_with("serial");
        if column.kind.has_collation() {
            column.collation =
                charset.map(|charset| default_collation(&charset)).or(table_collation.map(str::to_owned));
        }
        let column = self.column_options(table, column, at)?;
        table.columns.push(column);
        Some(())
    }

    fn column_options(&mut self, table: &mut Table, mut column: Column, mut at: Cursor) -> Option<Column> {
        while !at.is_done() {
            let own_index =
                |primary| Index { columns: vec![column.name.clone()], unique: true, primary, ..Index::default() };
            if at.take("not null") {
                column.not_null = true;
            } else if at.take("primary key") {
                table.indexes.push(own_index(true));
            } else if at.take("unique") {
                table.indexes.push(own_index(false));
            } else if at.take("references") {
                self.reference(table, vec![column.name.clone()], &mut at)?;
            } else if at.take("collate") {
                let name = at.text_until(COLUMN_OPTIONS).replace("pg_catalog.", "");
                column.loose |= ["nocase", "rtrim"].iter().any(|loose| same_name(loose, name.trim_matches('"')))
                    || self.loose_collations.contains(&name);
                column.collation = Some(name).filter(|name| !same_name(name, "binary"));
            } else if at.take("always as identity") {
                (column.numbered, column.always_numbered) = (true, true);
            } else if at.take("by default") {
                column.numbered = at.seek("as identity");
            } else if at.take("auto_increment") {
                column.numbered = true;
            } else if at.take("as") {
                column.generated = true;
            } else if at.take("check") {
                let is_json = self.dialect.can(Can::JsonIsText) && { at }.list()?.first()?.is_at(&["json_valid"]);
                column.narrowed = is_json.then_some(Narrowed::Json).or(column.narrowed);
            } else if at.take("on update") {
                column.stamped = true;
            } else if at.take("default") {
                let default = at.text_until(COLUMN_OPTIONS);
                column.numbered |= default.starts_with("nextval(");
                column.default = Some(default).filter(|default| !default.is_empty());
            } else {
                at.skip();
            }
        }
        Some(column)
    }

    fn reference(&mut self, table: &Table, columns: Vec<String>, at: &mut Cursor) -> Option<()> {
        let parent = at.table_name(&table.name.schema)?;
        let referenced = if *at.peek() == Token::LParen { at.names()? } else { Vec::new() };
        let mut key = ForeignKey { child: table.name.clone(), columns, parent, referenced, ..ForeignKey::default() };
        at.take("match full");
        while at.take("on") {
            let rule =
                if at.take("delete") { &mut key.on_delete } else { at.take("update").then_some(&mut key.on_update)? };
            *rule = Rule::parse(
                ["cascade", "restrict", "no action", "set null", "set default"]
                    .into_iter()
                    .find(|rule| at.take(rule))?,
            );
        }
        self.foreign_keys.push(key);
        Some(())
    }
}

fn index(at: &mut Cursor, unique: bool, primary: bool) -> Option<Index> {
    let mut index = Index { unique, primary, ..Index::default() };
    for mut part in at.list()? {
        let name = part.name();
        index.partial |= name.is_none() || *part.peek() == Token::LParen;
        index.columns.extend(name);
    }
    Some(index)
}

/// Gives index columns their declared spelling, and marks what a primary key implies.
fn settle_indexes(table: &mut Table, dialect: &Dialect) {
    for index in &mut table.indexes {
        index.columns = index
            .columns
            .iter()
            .filter_map(|name| Some(super::find_column(&table.columns, name)?.name.clone()))
            .collect();
        for column in table.columns.iter_mut().filter(|column| index.primary && index.columns.contains(&column.name)) {
            let is_row_id =
                dialect.can(Can::RowIds) && index.columns.len() == 1 && same_name(&column.declared, "integer");
            column.not_null |= is_row_id || !dialect.can(Can::RowIds);
            column.strict |= is_row_id;
            column.numbered |= is_row_id;
        }
    }
}

/// Dumps leave out the collation when it is the character set's usual one.
fn default_collation(charset: &str) -> String {
    let usual = match charset.to_lowercase().as_str() {
        "latin1" => "swedish_ci",
        "gbk" | "gb2312" | "gb18030" | "big5" => "chinese_ci",
        _ => "general_ci",
    };
    format!("{}_{usual}", charset.to_lowercase())
}
