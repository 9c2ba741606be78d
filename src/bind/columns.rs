//! Which target columns are copied, from what, and which of them form the key.

use itertools::Itertools;

use super::{
    Binder, DateFormat, Field, Fragment, Owner, Reset, Separators, Source, Track, no_such_column, require_column,
};
use crate::{
    dialect::Can,
    error::{At, Error, Result, bail},
    schema::{Column, ColumnDefault, Kind, Table, find_column, same_name},
    spec::{FieldSpec, List, Mode, Text},
};

const TYPE_NAMES: [&str; 16] = [
    "tinyint",
    "smallint",
    "int",
    "bigint",
    "decimal",
    "float",
    "double",
    "boolean",
    "char",
    "varchar",
    "string",
    "text",
    "date",
    "time",
    "datetime",
    "timestamp",
];

pub struct Columns {
    pub fields: Vec<Field>,
    pub key: Vec<usize>,
    pub resets: Vec<Reset>,
}

impl Field {
    fn new(column: Column, value: Fragment, value_type: Column) -> Self {
        Self {
            column,
            value,
            value_type,
            read_as: None,
            length: None,
            format: None,
            null_if: Vec::new(),
            separators: None,
            is_default: false,
            compared: true,
            updated: true,
        }
    }

    /// As the time at which a version opens, which is no reason for a new one and cannot be missing.
    pub(super) fn into_start_in(self, column: Column) -> Self {
        Self { column: Column { refuses_null: true, ..column }, compared: false, updated: false, ..self }
    }
}

fn separators(spec: &FieldSpec) -> Result<Option<Separators>> {
    let one_of =
        |key: &str, given: &Option<Text>, known: &str| match given.as_ref().map(|text| text.chars().exactly_one()) {
            None => Ok(None),
            Some(Ok(character)) if known.contains(character) => Ok(Some(character)),
            Some(_) => bail!(key, "`{key}` is one of the characters {known:?}"),
        };
    let (thousands, decimal) =
        (one_of("thousands", &spec.thousands, ".,'’_ \u{a0}\u{202f}")?, one_of("decimal", &spec.decimal, ".,")?);
    if thousands == Some(decimal.unwrap_or('.')) {
        bail!("thousands", "`thousands` and `decimal` are the same character"; "give both, as in thousands: \".\", decimal: \",\"");
    }
    Ok(thousands.or(decimal).map(|_| Separators { thousands, decimal: decimal.unwrap_or('.') }))
}

impl Binder<'_> {
    /// The fields of `map`, with their target columns known by name only.
    pub(super) fn mapped(&self, source: &Source) -> Result<Vec<Field>> {
        self.spec
            .map
            .iter()
            .map(|(name, field)| self.mapped_field(name, field, source).at(format!("map.{name}")))
            .collect()
    }

    /// The field that `track.valid_from` takes from the source, if it does.
    pub(super) fn business_time(&self, source: &Source) -> Result<Option<Field>> {
        let Some(start) = self.spec.track.valid_from.as_ref().filter(|start| start.from.is_some()) else {
            return Ok(None);
        };
        self.mapped_field(&start.column, &FieldSpec { from: start.from.clone(), ..FieldSpec::default() }, source)
            .map(Some)
    }

    fn mapped_field(&self, name: &str, spec: &FieldSpec, source: &Source) -> Result<Field> {
        let (title, count) = (source.title(), source.columns.len());
        let column = match (&spec.from, spec.position) {
            (Some(_), Some(_)) => bail!("position", "a field has `from` or `position`, not both"),
            (_, Some(_)) if source.open => {
                bail!("position", "a position needs the source's columns"; "give --schema FILE, or use `from`")
            }
            (_, Some(position)) if !(1..=count).contains(&position) => {
                bail!("position", "there is no position {position}: `{title}` has columns 1 to {count}")
            }
            (_, Some(position)) => Some(source.columns[position - 1].clone()),
            (Some(from), _) => find_column(&source.columns, from).cloned(),
            (None, None) => Some(self.source_column(source, name)?),
        };
        let mut field = match column {
            Some(column) => Field::new(Column::named(name), Fragment::column(&column.name), column),
            None => {
                let (value, value_type) =
                    self.reader.expression(spec.from.as_deref().unwrap_or_default(), source.owner(), self.catalog)?;
                Field::new(Column::named(name), value, value_type)
            }
        };
        field.length = spec.length.map(u32::from);
        field.format = spec.format.as_ref().map(|format| DateFormat::parse(format)).transpose().at("format")?;
        if let Some(type_name) = &spec.type_name {
            let kind = match Kind::parse(type_name, None) {
                Kind::Text { chars, padded, .. } => {
                    field.length = field.length.or(chars.map(|chars| chars as u32));
                    Kind::Text { chars: None, bytes: None, padded }
                }
                kind @ (Kind::Bool
                | Kind::Int { .. }
                | Kind::Decimal { .. }
                | Kind::Float { .. }
                | Kind::Date
                | Kind::DateTime { .. }
                | Kind::Time { .. }) => kind,
                _ => {
                    return Err(Error::invalid(format!("unknown type `{}`", type_name.0))
                        .suggest(type_name, TYPE_NAMES)
                        .at("type"));
                }
            };
            if field.length.is_some() && !kind.is_text() {
                bail!("length", "`length` cuts text, so it needs the type char, varchar or text");
            }
            if field.format.is_some() && !kind.is_dated() && !matches!(kind, Kind::Time { .. }) {
                bail!("format", "`format` reads dates, so it needs the type date, time or datetime");
            }
            field.read_as = Some(Column { kind, strict: true, ..Column::default() });
        }
        field.separators = separators(spec)?;
        if field.separators.is_some() && !field.read_as.as_ref().is_some_and(|declared| declared.kind.is_number()) {
            bail!("type", "`thousands` and `decimal` read numbers, so they need a type such as decimal or int");
        }
        if field.separators.is_some() && field.value_type.kind.is_number() {
            bail!("type", "`thousands` and `decimal` read text, and this is a number already");
        }
        field.null_if = spec.null_if.iter().map(|text| text.0.clone()).collect();
        field.value_type.not_null &= field.null_if.is_empty();
        Ok(field)
    }

    pub(super) fn source_column(&self, source: &Source, name: &str) -> Result<Column> {
        if source.open {
            Ok(Column::named(self.assumed_name(name)))
        } else {
            require_column(source.title(), name, &source.columns).cloned()
        }
    }

    pub(super) fn columns(
        &self,
        source: &Source,
        table: &Table,
        mut mapped: Vec<Field>,
        track: &Track,
    ) -> Result<Columns> {
        let title = &table.name.name;
        let listed = |key: &str, names: &Option<List<Text>>| -> Result<Option<Vec<String>>> {
            let resolve = |(at, name): (usize, &Text)| {
                Ok(require_column(title, name, &table.columns).at(format!("{key}[{at}]"))?.name.clone())
            };
            names.as_ref().map(|names| names.iter().enumerate().map(resolve).collect()).transpose()
        };
        let is_tracked = |name: &str| track.columns().any(|column| column.name == name);
        for (at, name) in self.spec.exclude.iter().enumerate().filter(|_| !source.open) {
            if !table.columns.iter().chain(&source.columns).any(|column| same_name(&column.name, name)) {
                return Err(no_such_column(title, name, &[&table.columns[..], &source.columns].concat())
                    .at(format!("exclude[{at}]")));
            }
        }
        for field in &mut mapped {
            let path = format!("map.{}", field.name());
            field.column = require_column(title, field.name(), &table.columns).at(&path)?.clone();
            let name = field.name();
            if field.column.generated || is_tracked(name) || self.is_excluded(name) {
                bail!(path, "`{name}` is generated, tracked or excluded, so `map` cannot write it");
            }
        }
        if let Some(twice) = mapped.iter().map(Field::name).duplicates().next() {
            bail!("map", "`{twice}` is mapped twice");
        }

        let only = listed("columns", &self.spec.columns)?;
        let declared_key = listed("key", &self.spec.key)?;
        let key_names = declared_key.clone().unwrap_or_else(|| {
            table
                .primary_key()
                .iter()
                .flat_map(|index| &index.columns)
                .filter(|name| !is_tracked(name))
                .cloned()
                .collect()
        });
        let mut fields = Vec::new();
        let mut resets = Vec::new();
        // A generated column is matched like any other if it is part of the key, though it is never written.
        let is_used = |column: &&Column| !column.generated || key_names.contains(&column.name);
        for column in table
            .columns
            .iter()
            .filter(is_used)
            .filter(|column| !is_tracked(&column.name) && !self.is_excluded(&column.name))
        {
            let is_listed = only.as_ref().is_some_and(|only| only.contains(&column.name));
            let from = if source.open {
                Some(Column::named(&column.name))
            } else {
                find_column(&source.columns, &column.name).cloned()
            };
            if let Some(at) = mapped.iter().position(|field| field.name() == column.name) {
                fields.push(mapped.remove(at));
            } else if let Some(from) = from.filter(|_| only.is_none() || is_listed || key_names.contains(&column.name))
            {
                fields.push(Field::new(column.clone(), Fragment::column(&from.name), from));
            } else if is_listed {
                return Err(no_such_column(source.title(), &column.name, &source.columns).at("columns"));
            } else if only.is_none() && source.columns.iter().any(|other| same_name(&other.name, &column.name)) {
                let name = &column.name;
                bail!("source", "several source columns could be `{name}`"; "choose one under `map`");
            } else if matches!(self.mode, Mode::Overwrite | Mode::Reload)
                && !column.numbered
                && !column.is_required()
                && !key_names.contains(&column.name)
            {
                let is_identity = table.primary_key().is_some_and(|index| index.columns.contains(&column.name));
                match column.constant_default() {
                    Some(default) if !column.stamped => {
                        let value = Fragment::trusted(default.to_owned());
                        fields.push(Field { is_default: true, ..Field::new(column.clone(), value, column.clone()) });
                    }
                    _ if is_identity => {}
                    _ => resets.push(self.reset(column, table)?),
                }
            }
        }
        if fields.iter().all(|field| field.is_default) {
            bail!("source", "the source and `{title}` have no column in common"; "name the source of each target column under `map`");
        }

        let key = self.key(&key_names, declared_key.is_some(), &fields, table)?;
        let written = listed("update_columns", &self.spec.update_columns)?;
        let compared = listed("compare", &self.spec.compare)?;
        for (path, names) in [("update_columns", &written), ("compare", &compared)] {
            if let Some(name) = names.iter().flatten().find(|name| !fields.iter().any(|field| field.name() == *name)) {
                bail!(path, "`{name}` is not copied, so it cannot be in `{path}`");
            }
        }
        if let (Some(written), Some(compared)) = (&written, &compared)
            && let Some(name) = compared.iter().find(|name| !written.contains(name))
        {
            bail!(
                "compare",
                "`{name}` is compared but not in `update_columns`, so a row that differs there would be updated on every run"
            );
        }
        for (at, field) in fields.iter_mut().enumerate() {
            let is_in =
                |names: &Option<Vec<String>>| names.as_ref().is_none_or(|names| names.contains(&field.column.name));
            // A key that matches can still be spelled differently.
            let can_differ = !key.contains(&at)
                || field.column.loose
                || field.column.kind == Kind::Unknown && self.reader.dialect.can(Can::LooseTextEquality);
            field.updated = can_differ && is_in(&written) && !field.column.always_numbered && !field.column.generated;
            field.compared = field.updated && is_in(&compared);
        }
        Ok(Columns { fields, key, resets })
    }

    fn reset(&self, column: &Column, table: &Table) -> Result<Reset> {
        let owner =
            Owner { name: &table.name.name, columns: &table.columns, open: false, has_shards: false, is_renamed: true };
        let is_needed = !self.reader.dialect.can(Can::ComputesDefaultInJoin);
        let default = column.default.as_ref().and_then(ColumnDefault::sql).filter(|_| is_needed);
        let read = default.map(|sql| self.reader.expression(sql, owner, self.catalog)).transpose();
        let expression = read.map_err(|cause| {
            let error = Error::invalid(format!("the default of `{}` cannot be written back: {cause}", column.name));
            error.help("list the column under `exclude`, or give it a value under `map`").at("mode")
        })?;
        Ok(Reset { column: column.clone(), expression: expression.map(|(fragment, _)| fragment) })
    }

    fn key(&self, names: &[String], is_declared: bool, fields: &[Field], table: &Table) -> Result<Vec<usize>> {
        let (mode, title) = (self.mode, &table.name.name);
        let position = |name: &String| fields.iter().position(|field| field.name() == name && !field.is_default);
        let key: Vec<_> = names.iter().unique().map(position).collect::<Option<_>>().unwrap_or_default();
        let uncopied = names.iter().find(|name| position(name).is_none());
        let other_key = table
            .unique_indexes()
            .find(|index| !index.partial && index.columns.iter().all(|name| position(name).is_some()));
        let example = other_key.map_or("COLUMN".into(), |index| index.columns.join(", "));
        match uncopied {
            _ if !key.is_empty() => Ok(key),
            Some(name) if is_declared => {
                bail!("key", "the key column `{name}` is not copied from the source"; "name its source under `map`")
            }
            _ if matches!(mode, Mode::Append | Mode::Reload) => Ok(key),
            Some(name) => {
                bail!("key", "the primary key of `{title}` has `{name}`, which the source lacks"; "name the columns that match rows, as in key: [{example}]")
            }
            None => {
                bail!("key", "`mode: {mode}` needs a `key`, and `{title}` has no primary key"; "name the columns that match rows, as in key: [{example}]")
            }
        }
    }
}
