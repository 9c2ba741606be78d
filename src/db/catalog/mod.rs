//! Reads the catalog from a server, in a fixed number of queries unless the catalog withholds something.

mod rows;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, rc::Rc};

use indexmap::IndexMap;
use itertools::Itertools;
use minijinja::context;

use super::{Address, Connection, Row};
use crate::{
    dialect::{Can, Dialect},
    emit::Printer,
    error::{Error, Result},
    schema::{
        Catalog, Column, ColumnDefault, ForeignKey, Kind, Origin, Table, TableName, Wanted, find_column, same_name,
    },
    sql::{Query, RowId, quoted_name, text_literal, word},
};
use rows::name_at;

type Tables = IndexMap<TableName, Table>;

/// Sends the parts of the dialect's catalog template.
struct Queries<'a> {
    connection: &'a mut Connection,
    printer: &'a Printer,
    dialect: &'a Dialect,
}

impl Catalog {
    pub async fn read(connection: &mut Connection, printer: &Printer, wanted: &Wanted) -> Result<Self> {
        let dialect = &printer.dialect;
        let mut queries = Queries { connection, printer, dialect };
        let mut catalog = Self { origin: Origin::Server, ..Self::default() };
        let path = queries.fetch("search_path", &[], &[]).await?;
        catalog.search_path = path.iter().filter_map(|row| row.get(0).map(str::to_owned)).collect();
        let key_rows = queries.fetch("foreign_keys", &[], &[]).await?;
        let (mut keys, unknown_rules): (Vec<_>, Vec<_>) = rows::groups(&key_rows).map(rows::foreign_key).unzip();

        let written = wanted.tables.iter().chain(&wanted.consulted).map(|table| &table.schema).chain(&wanted.schemas);
        let related = keys.iter().flat_map(|key| [&key.child.schema, &key.parent.schema]);
        let schemas: Vec<_> = written
            .flat_map(|schema| [schema.clone(), schema.to_lowercase()])
            .chain(catalog.search_path.iter().chain(related).cloned())
            .collect();
        let listed = queries.fetch("names", &schemas.iter().map(String::as_str).collect_vec(), &[]).await?;
        listed
            .iter()
            .map(rows::table)
            .sorted_by(|a, b| a.name.cmp(&b.name))
            .for_each(|table| catalog.add(Rc::new(table)));
        for key in &mut keys {
            if let Ok(Some(parent)) = catalog.resolve(&key.parent, dialect) {
                key.parent = parent.clone();
            }
        }
        catalog.set_foreign_keys(&keys, wanted, dialect);

        let needed = catalog.needed(wanted, dialect);
        let loaded = catalog.tables.iter().filter(|(name, _)| needed.contains(*name));
        let mut tables: Tables = loaded.map(|(name, table)| (name.clone(), Table::clone(table))).collect();
        queries.fill(&mut tables, &mut keys).await?;
        for (key, word) in keys.iter_mut().zip(unknown_rules) {
            if let Some(word) = word.filter(|_| needed.contains(&key.child) && needed.contains(&key.parent)) {
                queries.recover_rules(key, word).await?;
            }
        }
        catalog.set_foreign_keys(&keys, wanted, dialect);
        catalog.tables = tables.into_iter().map(|(name, table)| (name, Rc::new(table))).collect();
        catalog.settle_foreign_keys(dialect);

        if wanted.has_calls || catalog.tables.values().any(|table| table.is_view) {
            for row in queries.fetch("bodies", &[], &[]).await? {
                catalog.bodies.add(row.text(0), row.flag(1), row.text(2), dialect);
            }
        }
        for query in wanted.queries.iter().unique() {
            let described = queries.describe(&query.sql).await;
            catalog.queries.insert(query.key.clone(), described.map_err(|error| error.message));
        }
        Ok(catalog)
    }

    pub async fn read_collations(&mut self, connection: &mut Connection, printer: &Printer) -> Result<()> {
        let rows = Queries { connection, printer, dialect: &printer.dialect }.fetch("collations", &[], &[]).await?;
        self.collations = rows.iter().map(|row| row.text(0).to_owned()).collect();
        Ok(())
    }

    /// Adds the wanted tables of the files that are attached to an embedded database.
    pub async fn read_attached(
        &mut self,
        connection: &mut Connection,
        printer: &Printer,
        wanted: &Wanted,
    ) -> Result<()> {
        for row in (Queries { connection, printer, dialect: &printer.dialect }).fetch("attached", &[], &[]).await? {
            let schema = row.text(0);
            let may_be_there = |name: &&TableName| {
                name.schema.is_empty() && !self.names.alike(&name.name).any(|_| true) || same_name(&name.schema, schema)
            };
            let tables = wanted.tables.iter().chain(&wanted.consulted).filter(may_be_there);
            let tables = tables.map(|name| TableName { schema: String::new(), name: name.name.clone() }).collect();
            let schemas = wanted.schemas.iter().filter(|name| same_name(name, schema)).map(|_| "main".into()).collect();
            let mut file = Connection::open(&Address::sqlite(row.text(1).into())).await?;
            let own = Self::read(&mut file, printer, &Wanted { tables, schemas, ..Wanted::default() }).await?;
            file.close().await;
            for table in own.tables.values() {
                let name = TableName { schema: schema.to_owned(), name: table.name.name.clone() };
                self.add(Table { name, ..Table::clone(table) }.into());
            }
            self.search_path.push(schema.to_owned());
            self.attached.push(schema.to_owned());
        }
        Ok(())
    }

    /// The columns of a query, as the server tells them.
    pub async fn describe(connection: &mut Connection, printer: &Printer, query: &str) -> Result<Vec<Column>> {
        Queries { connection, printer, dialect: &printer.dialect }.describe(query).await
    }

    fn set_foreign_keys(&mut self, keys: &[ForeignKey], wanted: &Wanted, dialect: &Dialect) {
        self.foreign_keys = keys.iter().cloned().collect();
        self.lift_partition_keys(wanted, dialect);
    }

    /// Counts rows up to `LARGE`, because the server's own estimates are stale after a load.
    pub async fn measure(&mut self, connection: &mut Connection, printer: &Printer, wanted: &Wanted) -> Result<()> {
        let tables: Vec<_> = wanted
            .tables
            .iter()
            .filter_map(|name| self.find(name, &printer.dialect).ok()?)
            .filter(|table| !table.is_view && !table.row_security)
            .map(|table| table.name.clone())
            .unique()
            .collect();
        let count =
            |table: &TableName| printer.select(&table.aliased(RowId::fresh("t")).rows().count_up_to(Self::LARGE));
        // A statement each, sent together: some optimizers take quadratic time over many subqueries.
        let counts = if tables.is_empty() {
            Vec::new()
        } else {
            connection.fetch(&tables.iter().map(count).join(";\n")).await?
        };
        for (table, count) in tables.iter().zip(counts) {
            Rc::make_mut(&mut self.tables[table]).rows = Some(count.count(0)?);
        }
        Ok(())
    }
}

impl Queries<'_> {
    async fn fetch(&mut self, part: &str, schemas: &[&str], tables: &[&str]) -> Result<Vec<Row>> {
        let list =
            |names: &[&str]| names.iter().unique().chain([&""]).map(|name| text_literal(name, self.dialect)).join(", ");
        let json_is_text = self.dialect.can(Can::JsonIsText);
        let query = self.render(context! { part, json_is_text, schemas => list(schemas), tables => list(tables) });
        if query.trim().is_empty() { Ok(Vec::new()) } else { self.connection.fetch(&query).await }
    }

    fn render(&self, values: minijinja::Value) -> String {
        let template = self.dialect.catalog.as_ref().expect("a dialect that connects has a catalog");
        self.printer.render(&format!("catalog/{template}"), values)
    }

    fn quoted(&self, table: &TableName) -> String {
        format!("{}.{}", quoted_name(&table.schema, self.dialect), quoted_name(&table.name, self.dialect))
    }

    /// Gives the tables their columns, indexes and triggers.
    async fn fill(&mut self, tables: &mut Tables, keys: &mut [ForeignKey]) -> Result<()> {
        let dialect = self.dialect;
        let listed = tables.keys().cloned().collect_vec();
        let (schemas, names): (Vec<_>, Vec<_>) = listed.iter().map(|table| (&*table.schema, &*table.name)).unzip();
        for group in rows::groups(&self.fetch("indexes", &schemas, &names).await?) {
            tables.entry(name_at(&group[0], 0)).and_modify(|table| table.indexes.push(rows::index(group)));
        }
        for row in self.fetch("columns", &schemas, &names).await? {
            let Some(table) = tables.get_mut(&name_at(&row, 0)) else { continue };
            let mut column = rows::column(&row, dialect);
            if rows::has_garbled_constant(&row, &column, dialect) && !table.is_view {
                column.default = Some(self.exact_default(&table.name, &column).await);
            }
            table.columns.push(column);
            if rows::is_noted(&row, "invisible") {
                table.drop_generated_key(row.text(2));
            }
            if rows::is_noted(&row, "row_time") {
                table.set_row_time(row.text(2));
            }
        }
        for row in self.fetch("triggers", &schemas, &names).await? {
            tables.entry(name_at(&row, 0)).and_modify(|table| table.triggers.push(rows::trigger(&row, dialect)));
        }
        let definitions = self.fetch("definitions", &schemas, &names).await?;
        if !definitions.is_empty() {
            let text = definitions.iter().map(|row| row.text(0)).join("\n;\n");
            take_from_definitions(&Catalog::from_ddl("the schema", &text, dialect)?, tables, keys, dialect)?;
        }
        for table in tables.values_mut() {
            drop_hidden_index_columns(table);
            table.settle(dialect);
        }
        Ok(())
    }

    async fn exact_default(&mut self, table: &TableName, column: &Column) -> ColumnDefault {
        let is_binary = matches!(column.kind, Kind::Binary { .. });
        let name = quoted_name(&column.name, self.dialect);
        let query = self.render(context! { part => "default", table => self.quoted(table), column => name, is_binary });
        // It fails if the user may not read the column, and on MySQL it is NULL for NOT NULL in an empty table.
        if let Ok(Some(digits)) = self.connection.fetch_one(&query).await {
            return ColumnDefault::of_hex(&digits, &column.kind, self.dialect);
        }
        let defined = self.definition(table).await.and_then(|text| Catalog::from_ddl("", &text, self.dialect));
        let default = defined.ok().and_then(|defined| defined.tables.first()?.1.column(&column.name)?.default.clone());
        default.unwrap_or(ColumnDefault::Unreadable)
    }

    async fn definition(&mut self, table: &TableName) -> Result<String> {
        let query = self.render(context! { part => "definition", table => self.quoted(table) });
        Ok(self.connection.fetch(&query).await?.first().map(|row| row.text(1).to_owned()).unwrap_or_default())
    }

    /// Some catalogs hide a key's rules from a user who may only read, and still show its table's definition.
    async fn recover_rules(&mut self, key: &mut ForeignKey, word: &str) -> Result<()> {
        let (name, child) = (&key.name, &key.child);
        if !word.is_empty() {
            return Err(Error::invalid(format!(
                "the foreign key `{name}` of `{child}` has the rule `{word}`, which rowsync does not know"
            )));
        }
        let defined = Catalog::foreign_keys_in(&self.definition(child).await?, self.dialect);
        let found = defined.into_iter().find(|defined| defined.name == *name).ok_or_else(|| {
            Error::invalid(format!(
                "the catalog does not show what the foreign key `{name}` of `{child}` does on a delete"
            ))
        })?;
        (key.on_delete, key.on_update) = (found.on_delete, found.on_update);
        Ok(())
    }

    async fn describe(&mut self, query: &str) -> Result<Vec<Column>> {
        let row = RowId::fresh("q");
        let no_rows = self.printer.select(&Query::Given(word(query)).rows(row).column(row.star()).limit(0));
        let described = self.connection.describe(&no_rows).await?;
        Ok(described
            .into_iter()
            .map(|(name, type_name)| rows::described_column(name, &type_name, self.dialect))
            .collect())
    }
}

/// An index on a column that the server hides matters only for the rows that it can refuse.
fn drop_hidden_index_columns(table: &mut Table) {
    table.indexes.retain_mut(|index| {
        let count = index.columns.len();
        index.columns.retain(|name| find_column(&table.columns, name).is_some());
        let has_hidden = index.columns.len() < count;
        index.partial |= has_hidden;
        index.unique || !has_hidden
    });
}

/// On SQLite, only the text of the schema tells collations, triggers, and a foreign key's name and timing.
fn take_from_definitions(
    defined: &Catalog,
    tables: &mut Tables,
    keys: &mut [ForeignKey],
    dialect: &Dialect,
) -> Result<()> {
    for table in tables.values_mut() {
        let Some(name) = defined.resolve(&table.name, dialect)? else { continue };
        let definition = &defined.tables[name];
        table.triggers.clone_from(&definition.triggers);
        table.settles_conflicts = definition.settles_conflicts;
        table.unreadable = definition.unreadable.clone().filter(|_| !table.is_view);
        for column in table.columns.iter_mut().filter(|_| !table.is_view) {
            if let Some(own) = definition.column(&column.name) {
                (column.collation, column.loose) = (own.collation.clone(), own.loose);
            }
        }
    }
    let by_ends: HashMap<_, _> =
        defined.foreign_keys.iter().map(|key| ((&key.child.name, &key.columns, &key.parent.name), key)).collect();
    for key in keys {
        let found = by_ends.get(&(&key.child.name, &key.columns, &key.parent.name));
        (key.name, key.deferrable) = found.map(|found| (found.name.clone(), found.deferrable)).unwrap_or_default();
    }
    Ok(())
}
