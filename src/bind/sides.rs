//! The two sides of a sync: what the source reads, and which tables the target is or will be.

use std::rc::Rc;

use itertools::Itertools;

use super::{Binder, Field, OpColumn, Shard, Source, Target, fragment::Owner, names::listed_tables};
use crate::{
    error::{At, Error, Result, bail},
    schema::{Column, Kind, Origin, Table, TableName, same_name},
    spec::{NewColumns, Text},
};

impl Source {
    pub fn title(&self) -> &str {
        self.as_written().shards.first().map_or("the query", |shard| &shard.table.name.name)
    }

    pub(super) fn owner(&self) -> Owner<'_> {
        Owner {
            name: self.title(),
            columns: &self.columns,
            open: self.open,
            has_shards: !self.as_written().shards.is_empty(),
            is_renamed: false,
        }
    }
}

impl Binder<'_> {
    fn knows_tables(&self) -> bool {
        self.catalog.origin != Origin::Spec
    }

    /// A name from the spec, as the server would take it unquoted, unless it is quoted.
    pub(super) fn assumed_name(&self, name: &str) -> String {
        let bare = name.trim_matches(['`', '"']);
        if bare == name { self.reader.dialect.fold(name) } else { bare.to_owned() }
    }

    /// `file` has the columns of the spec's file, if it names one.
    pub(super) fn source(&self, file: Option<Table>) -> Result<Source> {
        let dialect = self.reader.dialect;
        let Some(spec) = &self.spec.source else { return Err(Error::invalid("this sync has no `source`")) };
        let kinds = [spec.table.is_some(), spec.tables.is_some(), spec.query.is_some(), spec.file.is_some()];
        if kinds.iter().filter(|given| **given).count() != 1 {
            return Err(Error::invalid("`source` needs exactly one of `table`, `tables`, `query` and `file`"));
        }
        let file_options = [
            ("delimiter", spec.delimiter.is_some()),
            ("encoding", spec.encoding.is_some()),
            ("skip_rows", spec.skip_rows.is_some()),
            ("header", spec.header.is_some()),
            ("final_newline", spec.final_newline.is_some()),
        ];
        if let Some((key, _)) = file_options.iter().find(|(_, is_given)| *is_given && spec.file.is_none()) {
            bail!(key, "`{key}` belongs to a `file`");
        }
        let mut source = Source::default();
        source.shards.extend(file.map(|table| Shard { label: table.name.name.clone(), table: table.into() }));
        let key = if spec.tables.is_some() { "tables" } else { "table" };
        let is_query = |text: &&Text| {
            let mut words = text.trim_start_matches('(').split_whitespace().map(str::to_lowercase);
            words.next().is_some_and(|first| first == "select" || first == "with") && words.nth(1).is_some()
        };
        if spec.table.as_ref().filter(is_query).is_some() {
            bail!(key, "`source` names a table, and this is a query"; "write source: {{query: SELECT …}}, or put `query:` on a line of its own below `source:`");
        }
        for (label, written) in listed_tables(spec.table.as_ref(), spec.tables.as_ref(), self.reader.variables)? {
            let table = match self.catalog.find(&written, dialect).at(key)? {
                Some(table) => table,
                None if written.name.to_lowercase() == "csv" => {
                    bail!(key, "there is no table `{written}`"; "for a file, write source: {{file: {label}}}")
                }
                None if self.knows_tables() => return Err(self.catalog.missing(&written).at(key)),
                None => Rc::new(Table { name: self.catalog.place(&written, dialect), ..Table::default() }),
            };
            source.shards.push(Shard { label, table });
        }
        if let Some(text) = &spec.query {
            let (fragment, inferred) = self.reader.query(text, self.catalog).at("query")?;
            source.columns = match (self.catalog.queries.get(&fragment.stored_text(dialect)), inferred) {
                (Some(Ok(described)), Some(inferred)) if described.len() == inferred.len() => {
                    let better = |(described, inferred): (&Column, Column)| {
                        if inferred.kind == Kind::Unknown {
                            described.clone()
                        } else {
                            inferred.values_as(&described.name)
                        }
                    };
                    described.iter().zip(inferred).map(better).collect()
                }
                (Some(Ok(described)), _) => described.clone(),
                // The query may read a table that pre_sql or an earlier sync has yet to create.
                (Some(Err(_)), Some(inferred)) if fragment.tables.iter().any(|table| self.is_planned(table)) => {
                    inferred
                }
                (Some(Err(cause)), _) => bail!("query", "the server refuses this query: {cause}"),
                (None, inferred) => inferred.unwrap_or_default(),
            };
            if let Some(twice) = source.columns.iter().map(|column| &column.name).duplicates().next() {
                bail!("query", "the query has two columns named `{twice}`"; "give one of them another name with AS");
            }
            source.query = Some(fragment);
        } else {
            let tables: Vec<_> = source.shards.iter().map(|shard| shard.table.clone()).collect();
            source.columns = common_columns(&tables).at(key)?;
        }
        source.open = source.columns.is_empty();
        if let Some(filter) = &spec.filter {
            source.filter = Some(
                self.reader
                    .expression(filter, source.owner(), self.catalog)
                    .map_err(|error| about("source.where", error))
                    .at("where")?
                    .0,
            );
        }
        Ok(source)
    }

    fn is_planned(&self, table: &TableName) -> bool {
        self.catalog.find(table, self.reader.dialect).ok().flatten().is_some_and(|table| table.planned)
    }

    /// `unused` are the source columns that no filter, expression or other key mentions.
    pub(super) fn target(
        &self,
        source: &Source,
        mapped: &[Field],
        op: Option<&OpColumn>,
        unused: &[&Column],
    ) -> Result<Target> {
        let dialect = self.reader.dialect;
        let spec = self.spec.target.as_ref().expect("checked when the syncs were chosen");
        if spec.table.is_some() == spec.tables.is_some() || spec.tables.is_some() != spec.shard_by.is_some() {
            bail!("target", "`target` needs either `table`, or `tables` with `shard_by`");
        }
        let mut target =
            Target { tables: Vec::new(), shard_by: None, scope: None, missing: Vec::new(), additions: Vec::new() };
        for (_, written) in listed_tables(spec.table.as_ref(), spec.tables.as_ref(), self.reader.variables)? {
            let name = self.catalog.place(&written, dialect);
            let is_attached = |table: &Table| self.catalog.attached.contains(&table.name.schema);
            let found = self.catalog.find(&written, dialect).at("target")?;
            target.tables.push(match found.filter(|table| !written.schema.is_empty() || !is_attached(table)) {
                Some(table) if table.is_view => bail!("target", "`{written}` is a view, and a target must be a table"),
                Some(table) if is_attached(&table) => {
                    bail!("target", "`{written}` is in an attached database, which can only be a source"; "name that database in the URL, and attach the other")
                }
                Some(table) => table,
                None if !self.knows_tables() => Rc::new(self.assumed_table(name, source, mapped)?),
                None if self.spec.create => {
                    target.missing.push(name.clone());
                    Rc::new(self.new_table(name, source, mapped, op, unused)?)
                }
                None => {
                    let error = self.catalog.missing(&written);
                    let help =
                        error.help.iter().map(String::as_str).chain(["to have it made, set `create: true`"]).join("\n");
                    return Err(error.help(help).at("target"));
                }
            });
        }
        common_columns(&target.tables).at("target.tables")?;
        self.notice_new_columns(&mut target, unused)?;

        let table = &target.tables[0];
        let owner = Owner {
            name: &table.name.name,
            columns: &table.columns,
            open: !self.knows_tables(),
            has_shards: false,
            is_renamed: true,
        };
        let bind = |key: &str, text: &Text| {
            Ok(self.reader.expression(text, owner, self.catalog).map_err(|error| about(key, error)).at(key)?.0)
        };
        target.shard_by = spec.shard_by.as_ref().map(|text| bind("target.shard_by", text)).transpose()?;
        target.scope = spec
            .scope
            .as_ref()
            .filter(|text| !same_name(text.trim(), "true"))
            .map(|text| bind("target.where", text))
            .transpose()?;
        Ok(target)
    }

    pub(super) fn is_excluded(&self, column: &str) -> bool {
        self.spec.exclude.iter().any(|name| same_name(name, column))
    }

    fn notice_new_columns(&self, target: &mut Target, unused: &[&Column]) -> Result<()> {
        let table = &target.tables[0];
        let is_known = |name: &str| {
            table.columns.iter().any(|column| same_name(&column.name, name))
                || self.is_excluded(name)
                || name.starts_with("rowsync_")
        };
        let new: Vec<_> = unused.iter().filter(|column| !is_known(&column.name)).collect();
        match self.spec.new_columns {
            _ if new.is_empty() || self.spec.columns.is_some() => {}
            NewColumns::Ignore => {}
            NewColumns::Fail => {
                let (names, table) =
                    (new.iter().map(|column| format!("`{}`", column.name)).join(", "), &table.name.name);
                bail!("source", "the source has {names}, which `{table}` lacks"; "list it under `exclude`, name its target column under `map`, or set `new_columns` to ignore or add");
            }
            NewColumns::Add => {
                target.additions =
                    new.iter().map(|column| self.definition(column, false)).collect::<Result<_>>().at("new_columns")?;
                for table in &mut target.tables {
                    Rc::make_mut(table).columns.extend(target.additions.iter().cloned());
                }
            }
        }
        Ok(())
    }
}

fn about(key: &str, mut error: Error) -> Error {
    error.message = format!("{key}: {}", error.message);
    error
}

/// The columns that all shards share, which must be all that any of them has.
fn common_columns(tables: &[Rc<Table>]) -> Result<Vec<Column>> {
    let Some(first) = tables.first() else { return Err(Error::invalid("`tables` is empty")) };
    let mut columns = first.columns.clone();
    for table in &tables[1..] {
        let differs = |how: String| {
            Err(Error::invalid(format!("shard `{}` has another shape than `{}`: {how}", table.name, first.name)))
        };
        if let Some(extra) = table.columns.iter().find(|column| first.column(&column.name).is_none()) {
            return differs(format!("it also has `{}`", extra.name));
        }
        for column in &mut columns {
            match table.column(&column.name) {
                None => return differs(format!("it lacks `{}`", column.name)),
                Some(own) if own.kind != column.kind => {
                    return differs(format!("its `{}` is {}, not {}", own.name, own.declared, column.declared));
                }
                Some(own) if own.collation != column.collation => {
                    return differs(format!("its `{}` has another collation", own.name));
                }
                Some(own) => column.not_null &= own.not_null,
            }
        }
    }
    Ok(columns)
}
