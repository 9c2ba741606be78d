//! The shape of a target that the catalog lacks: one to create, or one known from the spec alone.

use super::{Binder, Field, OpColumn, Source, require_column};
use crate::{
    dialect::Can,
    error::{At, Error, Result, bail},
    schema::{Column, Index, Kind, Table, TableName, find_column, same_name},
    spec::{Mode, NewColumns},
};
use itertools::Itertools;

impl Binder<'_> {
    /// A table of which nothing is known but the names in the spec.
    pub(super) fn assumed_table(&self, name: TableName, source: &Source, mapped: &[Field]) -> Result<Table> {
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
    pub(super) fn new_table(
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
                let not_null = is_key(&column.name)
                    && (column.not_null
                        || self.spec.key.is_none()
                        || source.as_written().query.is_some()
                        || self.spec.file().is_some()
                        || column.declared.is_empty());
                Ok(Column { not_null, refuses_null: not_null, ..defined })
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
    pub(super) fn definition(&self, like: &Column, is_key: bool) -> Result<Column> {
        let dialect = self.reader.dialect;
        let declared = match &like.kind {
            Kind::Text { chars: None, .. } if is_key => {
                // The server's default collation may take two keys of another server for one.
                let collation = like.collation.clone().filter(|_| self.spec.has_outside_source());
                return Ok(Column { collation, ..Column::declare(&like.name, "varchar(255)", dialect) });
            }
            _ if !like.declared.is_empty() => return Ok(like.values_as(&like.name)),
            Kind::Text { chars: Some(length), padded, .. } => {
                format!("{}({length})", if *padded { "char" } else { "varchar" })
            }
            Kind::Text { .. } => dialect.own_types.long_text.clone(),
            Kind::Int { max, .. } if *max <= i64::MAX.into() => "bigint".into(),
            Kind::Decimal { digits: Some((precision, scale)), .. } => format!("decimal({precision},{scale})"),
            Kind::Decimal { .. } | Kind::Int { .. } => dialect.own_types.number.clone(),
            Kind::Float { .. } => "double precision".into(),
            Kind::Bool => "boolean".into(),
            Kind::Date => "date".into(),
            Kind::Time { .. } => "time(6)".into(),
            Kind::DateTime { zoned, .. } => {
                if *zoned { &dialect.own_types.time } else { &dialect.own_types.local_time }.clone()
            }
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
