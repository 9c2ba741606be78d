//! The two sides of a sync: what the source reads, and which tables the target is or will be.

use std::rc::Rc;

use itertools::Itertools;

use super::{
    Binder, Field, OpColumn, Shard, Source, Target, fragment::Owner, names::listed_tables, query_columns,
    require_column,
};
use crate::{
    catalog::{Column, Index, Kind, Origin, Table, TableName, find_column, same_name},
    dialect::Can,
    error::{At, Error, Result, bail},
    spec::{Mode, NewColumns, Text},
};

impl Source {
    pub fn title(&self) -> &str {
        self.shards.first().map_or("the query", |shard| &shard.table.name.name)
    }

    pub(super) fn owner(&self) -> Owner<'_> {
        Owner { name: self.title(), columns: &self.columns, open: self.open, has_shards: !self.shards.is_empty() }
    }
}

impl Binder<'_> {
    fn knows_tables(&self) -> bool {
        self.catalog.origin != Origin::Spec
    }

    /// A name from the spec, as the server would take it unquoted, unless it is quoted.
    pub(super) fn assumed_name(&self, name: &str) -> String {
        let bare = name.trim_matches(['`', '"']);
        if bare == name { self.reader.sql.dialect.fold(name) } else { bare.to_owned() }
    }

    pub(super) fn source(&self) -> Result<Source> {
        let dialect = &self.reader.sql.dialect;
        let Some(spec) = &self.spec.source else { return Err(Error::invalid("this sync has no `source`")) };
        if [spec.table.is_some(), spec.tables.is_some(), spec.query.is_some()].iter().filter(|given| **given).count()
            != 1
        {
            return Err(Error::invalid("`source` needs exactly one of `table`, `tables` and `query`"));
        }
        let mut source = Source { shards: Vec::new(), query: None, columns: Vec::new(), open: false, filter: None };
        let key = if spec.tables.is_some() { "tables" } else { "table" };
        for (label, written) in listed_tables(spec.table.as_ref(), spec.tables.as_ref(), self.reader.variables)? {
            let table = match self.catalog.find(&written, dialect).at(key)? {
                Some(table) => table,
                None if self.knows_tables() => return Err(self.catalog.missing(&written).at(key)),
                None => Rc::new(Table { name: self.catalog.place(&written, dialect), ..Table::default() }),
            };
            source.shards.push(Shard { label, table });
        }
        if let Some(text) = &spec.query {
            let (fragment, query) = self.reader.query(text).at("query")?;
            let inferred = query_columns(&query, self.catalog, dialect);
            source.columns = match (self.catalog.queries.get(&fragment.plain(self.reader.sql, None)), inferred) {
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
                    .expression(filter, source.owner())
                    .map_err(|error| about("source.where", error))
                    .at("where")?
                    .0,
            );
        }
        Ok(source)
    }

    fn is_planned(&self, table: &TableName) -> bool {
        self.catalog.find(table, &self.reader.sql.dialect).ok().flatten().is_some_and(|table| table.planned)
    }

    /// `unused` are the source columns that no filter, expression or other key mentions.
    pub(super) fn target(
        &self,
        source: &Source,
        mapped: &[Field],
        op: Option<&OpColumn>,
        unused: &[&Column],
    ) -> Result<Target> {
        let dialect = &self.reader.sql.dialect;
        let spec = self.spec.target.as_ref().expect("checked when the syncs were chosen");
        if spec.table.is_some() == spec.tables.is_some() || spec.tables.is_some() != spec.shard_by.is_some() {
            bail!("target", "`target` needs either `table`, or `tables` with `shard_by`");
        }
        let mut target =
            Target { tables: Vec::new(), shard_by: None, scope: None, missing: Vec::new(), additions: Vec::new() };
        for (_, written) in listed_tables(spec.table.as_ref(), spec.tables.as_ref(), self.reader.variables)? {
            let name = self.catalog.place(&written, dialect);
            target.tables.push(match self.catalog.find(&written, dialect).at("target")? {
                Some(table) if table.is_view => bail!("target", "`{written}` is a view, and a target must be a table"),
                Some(table) => table,
                None if !self.knows_tables() => Rc::new(self.assumed_table(name, source, mapped)?),
                None if self.spec.create => {
                    target.missing.push(name.clone());
                    Rc::new(self.new_table(name, source, mapped, op, unused)?)
                }
                None => {
                    let error = self.catalog.missing(&written);
                    let help =
                        format!("{} To have it made, set `create: true`.", error.help.as_deref().unwrap_or_default());
                    return Err(error.help(help.trim()).at("target"));
                }
            });
        }
        common_columns(&target.tables).at("target.tables")?;
        self.notice_new_columns(&mut target, unused)?;

        let table = &target.tables[0];
        let owner =
            Owner { name: &table.name.name, columns: &table.columns, open: !self.knows_tables(), has_shards: false };
        let bind = |key: &str, text: &Text| {
            Ok(self.reader.expression(text, owner).map_err(|error| about(key, error)).at(key)?.0)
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

    /// A table of which nothing is known but the names in the spec.
    fn assumed_table(&self, name: TableName, source: &Source, mapped: &[Field]) -> Result<Table> {
        let help = "give --schema FILE with the tables' DDL, or list `key` and `columns` in the spec";
        if self.spec.key.is_none() && !matches!(self.mode, Mode::Append | Mode::Reload) {
            bail!("key", "without a catalog, the spec must name the `key`"; "{help}");
        }
        if self.spec.columns.is_none() && mapped.is_empty() && source.open {
            bail!("columns", "without a catalog, the spec must name the `columns`"; "{help}");
        }
        if self.spec.create || self.spec.new_columns == NewColumns::Add {
            bail!("create", "creating a table or a column needs the source's types"; "give --schema FILE with the source's DDL");
        }
        let listed = self
            .spec
            .key
            .iter()
            .chain(&self.spec.columns)
            .flat_map(|names| names.iter())
            .map(|name| self.assumed_name(name));
        let copied = source.columns.iter().filter(|column| {
            self.spec.columns.is_none()
                && !self.is_excluded(&column.name)
                && !mapped.iter().any(|field| field.value.mentions(&column.name))
        });
        let tracked = self.tracked_columns().into_iter().map(|column| column.name);
        let names = listed
            .chain(copied.map(|column| column.name.clone()))
            .chain(mapped.iter().map(|field| self.assumed_name(field.name())))
            .chain(tracked);
        Ok(Table { name, columns: names.unique().map(Column::named).collect(), ..Table::default() })
    }

    /// The table that `create` makes: the source's shape, the key and the `track` columns.
    fn new_table(
        &self,
        name: TableName,
        source: &Source,
        mapped: &[Field],
        op: Option<&OpColumn>,
        unused: &[&Column],
    ) -> Result<Table> {
        let source_key = source.shards.first().and_then(|shard| shard.table.primary_key()).filter(|_| op.is_none());
        let renamed = |name: &String| {
            mapped
                .iter()
                .find(|field| field.value.as_column() == Some(name))
                .map_or(name.clone(), |field| field.name().to_owned())
        };
        let key: Vec<String> = match &self.spec.key {
            Some(key) => key.iter().map(|name| name.0.clone()).collect(),
            None => source_key.iter().flat_map(|index| &index.columns).map(renamed).collect(),
        };
        let is_key = |name: &str| key.iter().any(|key| same_name(key, name));
        let tracked = self.tracked_columns();
        let is_copied = |column: &&Column| {
            let name = &column.name;
            let is_replaced = mapped.iter().any(|field| {
                same_name(field.name(), name)
                    || field.value.as_column() == Some(name) && !unused.iter().any(|other| other.name == *name)
            });
            let is_listed = self
                .spec
                .columns
                .as_ref()
                .is_none_or(|listed| is_key(name) || listed.iter().any(|listed| same_name(listed, name)));
            is_listed
                && !is_replaced
                && !self.is_excluded(name)
                && find_column(&tracked, name).is_none()
                && op.is_none_or(|op| op.column.name != *name)
        };
        let copied = source.columns.iter().filter(is_copied).cloned();
        let computed = mapped.iter().map(|field| match (&field.read_as, field.length) {
            (Some(declared), None) => declared.values_as(field.name()),
            (declared, Some(length)) => {
                let padded =
                    declared.as_ref().is_some_and(|declared| matches!(declared.kind, Kind::Text { padded: true, .. }));
                Column {
                    kind: Kind::Text { chars: Some(length.into()), bytes: None, padded },
                    ..Column::named(field.name())
                }
            }
            (None, None) => Column { not_null: field.value_type.not_null, ..field.value_type.values_as(field.name()) },
        });
        let mut columns: Vec<_> = copied
            .chain(computed)
            .map(|column| {
                let defined = self.definition(&column, is_key(&column.name))?;
                // A nullable key keeps its NULLs, under a unique index instead of a primary key.
                Ok(Column {
                    not_null: is_key(&column.name)
                        && (column.not_null
                            || self.spec.key.is_none()
                            || source.query.is_some()
                            || column.declared.is_empty()),
                    ..defined
                })
            })
            .collect::<Result<_>>()
            .at("create")?;
        columns.sort_by_key(|column| !is_key(&column.name));
        let key: Vec<_> = key
            .iter()
            .map(|key| Ok(require_column(source.title(), key, &columns)?.clone()))
            .collect::<Result<_>>()
            .at("key")?;
        let unique = self.mode != Mode::History;
        let primary = unique && key.iter().all(|column| column.not_null);
        let indexes = (!key.is_empty()).then(|| Index {
            columns: key.into_iter().map(|column| column.name).collect(),
            unique,
            primary,
            ..Index::default()
        });
        columns.extend(tracked);
        Ok(Table {
            name,
            columns,
            indexes: indexes.into_iter().collect(),
            rows: Some(0),
            planned: true,
            ..Table::default()
        })
    }

    /// A nullable column that can hold the values of `like`.
    fn definition(&self, like: &Column, is_key: bool) -> Result<Column> {
        let dialect = &self.reader.sql.dialect;
        let declared = match &like.kind {
            Kind::Text { chars: None, .. } if is_key => "varchar(255)".to_owned(),
            _ if !like.declared.is_empty() => return Ok(like.values_as(&like.name)),
            Kind::Text { chars: Some(length), padded, .. } => {
                format!("{}({length})", if *padded { "char" } else { "varchar" })
            }
            Kind::Text { .. } => dialect.spell("long_text_type", &[]),
            Kind::Int { max, .. } if *max <= i64::MAX.into() => "bigint".into(),
            Kind::Decimal { digits: Some((precision, scale)), .. } => format!("decimal({precision},{scale})"),
            Kind::Decimal { .. } | Kind::Int { .. } => dialect.spell("number_type", &[]),
            Kind::Float { .. } => "double precision".into(),
            Kind::Bool => "boolean".into(),
            Kind::Date => "date".into(),
            Kind::Time { .. } => "time(6)".into(),
            Kind::DateTime { zoned, .. } => dialect.spell(if *zoned { "time_type" } else { "local_time_type" }, &[]),
            _ if dialect.can(Can::FlexibleTypes) => String::new(),
            _ => {
                let name = &like.name;
                return Err(Error::invalid(format!("the type of `{name}` is not known, so it cannot be created"))
                    .help(format!("give it one under `map`, as in {name}: {{type: bigint}}")));
            }
        };
        Ok(Column::declare(&like.name, &declared, dialect))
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
