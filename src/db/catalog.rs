//! Reads the catalog from a server, in a fixed number of queries.

use std::{collections::HashSet, rc::Rc};

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use minijinja::context;

use super::{Connection, Row};
use crate::schema::{Catalog, Column, ForeignKey, Index, Kind, Narrowed, Origin, Rule, Table, TableName, same_name};
use crate::{
    dialect::{Can, Dialect},
    error::Result,
    emit::{Select, Sql},
};

/// What a spec needs from the catalog.
#[derive(Default)]
pub struct Wanted {
    pub tables: Vec<TableName>,
    /// Every table of these schemas.
    pub schemas: Vec<String>,
    pub queries: Vec<String>,
}

impl Catalog {
    /// A table with this many rows is worth a work table.
    pub const LARGE: u64 = 20_000;

    pub async fn read(connection: &mut Connection, sql: &Sql, wanted: &Wanted) -> Result<Self> {
        let dialect = &sql.dialect;
        let template = format!("catalog/{}", dialect.catalog.as_ref().expect("a dialect that connects has a catalog"));
        let query = |part: &str, schemas: &[&str], tables: &[&str]| {
            let list = |names: &[&str]| names.iter().unique().chain([&""]).map(|name| sql.text(name)).join(", ");
            sql.render(&template, context! { part, json_is_text => dialect.can(Can::JsonIsText), schemas => list(schemas), tables => list(tables) })
        };
        let mut catalog = Self { origin: Origin::Server, ..Self::default() };
        let path = connection.fetch(&query("search_path", &[], &[])).await?;
        catalog.search_path = path.iter().filter_map(|row| row.get(0).map(str::to_owned)).collect();
        catalog.foreign_keys = foreign_keys(&connection.fetch(&query("foreign_keys", &[], &[])).await?).into_iter().collect();

        let written = wanted.tables.iter().map(|table| &table.schema).chain(&wanted.schemas).unique();
        let related = catalog.foreign_keys.iter().flat_map(|key| [&key.child.schema, &key.parent.schema]);
        let schemas: Vec<_> = written
            .flat_map(|schema| [schema.clone(), schema.to_lowercase()])
            .chain(catalog.search_path.iter().chain(related).cloned())
            .collect();
        let schemas: Vec<_> = schemas.iter().map(String::as_str).collect();
        let mut listed: IndexMap<_, _> = connection
            .fetch(&query("names", &schemas, &[]))
            .await?
            .iter()
            .map(|row| {
                let table = Table {
                    name: name_at(row, 0),
                    is_view: row.flag(2),
                    non_transactional: row.get(3).map(str::to_owned),
                    ..Table::default()
                };
                (table.name.clone(), table)
            })
            .collect();
        listed.sort_keys();
        catalog.names = listed.keys().cloned().collect();

        let needed = catalog.with_relatives(wanted, dialect);
        listed.retain(|name, _| needed.contains(name));
        let (schemas, names): (Vec<_>, Vec<_>) =
            needed.iter().map(|table| (table.schema.as_str(), table.name.as_str())).unzip();
        for row in connection.fetch(&query("columns", &schemas, &names)).await? {
            if let Some(table) = listed.get_mut(&name_at(&row, 0)) {
                table.columns.push(column(&row, sql));
            }
        }
        let index_rows = connection.fetch(&query("indexes", &schemas, &names)).await?;
        for rows in index_rows.chunk_by(|a, b| (0..3).all(|at| a.get(at) == b.get(at))) {
            if let Some(table) = listed.get_mut(&name_at(&rows[0], 0)) {
                let columns = rows.iter().filter_map(|row| row.get(3).map(str::to_owned)).collect();
                let partial = rows.iter().any(|row| row.flag(6));
                table.indexes.push(Index { columns, unique: rows[0].flag(4), primary: rows[0].flag(5), partial });
            }
        }
        for row in connection.fetch(&query("triggers", &schemas, &names)).await? {
            match (listed.get_mut(&name_at(&row, 0)), row.get(2)) {
                (Some(table), Some(definition)) => take_collations(table, definition, dialect),
                (Some(table), None) => table.has_triggers = true,
                _ => {}
            }
        }
        catalog.tables = listed.into_iter().map(|(name, table)| (name, Rc::new(table))).collect();
        catalog.settle_foreign_keys(dialect);

        for text in wanted.queries.iter().unique() {
            let described =
                connection.describe(&sql.select(&Select::from(sql.derived(text, "q")).column("*").limit(0))).await;
            let to_columns = |columns: Vec<(String, String)>| {
                columns.into_iter().map(|(name, type_name)| described_column(name, &type_name, dialect)).collect()
            };
            catalog.queries.insert(text.clone(), described.map(to_columns).map_err(|error| error.message));
        }
        Ok(catalog)
    }

    /// Counts rows up to `LARGE`, because the server's own estimates are stale after a load.
    pub async fn measure(&mut self, connection: &mut Connection, sql: &Sql, wanted: &Wanted) -> Result<()> {
        let tables: Vec<_> = wanted
            .tables
            .iter()
            .filter_map(|name| self.find(name, &sql.dialect).ok()?)
            .filter(|table| !table.is_view)
            .map(|table| table.name.clone())
            .unique()
            .collect();
        let count = |table| {
            let first_rows = sql.select(&Select::from(sql.table(table)).column("1 AS n").limit(Self::LARGE));
            sql.select(&Select::from(sql.derived(&first_rows, "q")).column("COUNT(*)"))
        };
        // A statement each, sent together: some optimizers take quadratic time over many subqueries.
        let counts = if tables.is_empty() {
            Vec::new()
        } else {
            connection.fetch(&tables.iter().map(count).join(";\n")).await?
        };
        for (table, count) in tables.iter().zip(counts) {
            Rc::make_mut(&mut self.tables[table]).rows = Some(count.count(0));
        }
        Ok(())
    }

    /// The wanted tables, their parents, and every table that a delete from them can reach.
    fn with_relatives(&self, wanted: &Wanted, dialect: &Dialect) -> IndexSet<TableName> {
        let named = wanted.tables.iter().filter_map(|name| self.resolve(name, dialect).ok()?);
        let in_schemas =
            self.names.iter().filter(|name| wanted.schemas.iter().any(|schema| same_name(schema, &name.schema)));
        let mut needed: IndexSet<_> = named.chain(in_schemas).cloned().collect();
        let links: Vec<_> = self
            .foreign_keys
            .iter()
            .filter_map(|key| Some((&key.child, self.resolve(&key.parent, dialect).ok()??)))
            .collect();
        let parents: HashSet<_> =
            links.iter().filter(|(child, _)| needed.contains(*child)).map(|(_, parent)| (*parent).clone()).collect();
        let mut visited = 0;
        while let Some(table) = needed.get_index(visited).cloned() {
            needed.extend(links.iter().filter(|(_, parent)| **parent == table).map(|(child, _)| (*child).clone()));
            visited += 1;
        }
        needed.extend(parents);
        needed
    }
}

fn name_at(row: &Row, at: usize) -> TableName {
    TableName { schema: row.text(at).to_owned(), name: row.text(at + 1).to_owned() }
}

fn foreign_keys(rows: &[Row]) -> Vec<ForeignKey> {
    let key = |rows: &[Row]| ForeignKey {
        child: name_at(&rows[0], 1),
        columns: rows.iter().map(|row| row.text(3).to_owned()).collect(),
        parent: name_at(&rows[0], 4),
        referenced: rows.iter().map(|row| row.text(6).to_owned()).collect(),
        on_delete: Rule::parse(rows[0].text(7)),
        on_update: Rule::parse(rows[0].text(8)),
    };
    rows.chunk_by(|a, b| (0..3).all(|at| a.get(at) == b.get(at))).map(key).collect()
}

fn column(row: &Row, sql: &Sql) -> Column {
    let mut column = Column::declare(row.text(2), row.text(3), &sql.dialect);
    let notes = row.text(7).to_lowercase();
    column.not_null = row.flag(4);
    column.collation = row.get(5).filter(|name| *name != "binary").map(str::to_owned);
    column.generated = notes.contains("virtual generated") || notes.contains("stored generated");
    column.numbered = notes.contains("auto_increment");
    column.always_numbered = notes.contains("always");
    column.stamped = notes.contains("on update");
    column.loose |= notes.contains("loose");
    column.strict |= notes.contains("strict");
    column.narrowed =
        row.get(9).map(|rule| if rule == "json" { Narrowed::Json } else { Narrowed::Domain(rule.to_owned()) });
    if let Some(labels) = row.get(8).and_then(|labels| serde_json::from_str(labels).ok()) {
        column.kind = Kind::Enum(labels);
    }
    let is_sql = notes.contains("expression")
        || sql.dialect.can(Can::QuotedCatalogDefaults)
        || column.kind.is_number()
        || column.kind == Kind::Bit;
    column.default = row
        .get(6)
        .map(|default| if is_sql { default.to_owned() } else { sql.text(default) })
        .filter(|default| !default.eq_ignore_ascii_case("null"));
    column
}

/// A driver tells the name of a type, but no length, scale or collation.
fn described_column(name: String, type_name: &str, dialect: &Dialect) -> Column {
    let kind = match Kind::parse(type_name, Some(dialect)) {
        _ if dialect.can(Can::FlexibleTypes) || type_name == "NULL" => Kind::Unknown,
        Kind::Text { .. } | Kind::Enum(_) | Kind::Set(_) => Kind::TEXT,
        Kind::Binary { .. } => Kind::Binary { bytes: None, padded: false },
        Kind::Decimal { .. } => Kind::NUMBER,
        Kind::DateTime { zoned, .. } => Kind::DateTime { precision: 6, zoned },
        Kind::Time { .. } => Kind::Time { precision: 6 },
        kind => kind,
    };
    let declared = if kind == Kind::Other { type_name.to_lowercase() } else { String::new() };
    Column { kind, declared, strict: true, ..Column::named(name) }
}

fn take_collations(table: &mut Table, definition: &str, dialect: &Dialect) {
    let Ok(parsed) = Catalog::from_ddl("", definition, dialect) else { return };
    for defined in parsed.tables.values().flat_map(|table| &table.columns) {
        if let Some(column) = table.columns.iter_mut().find(|column| column.name == defined.name) {
            (column.collation, column.loose) = (defined.collation.clone(), defined.loose);
        }
    }
}
