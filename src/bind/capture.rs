//! `capture`: the log of a sync, and the syncs for which noted keys cannot stand for a full comparison.

use std::time::Duration;

use itertools::Itertools;

use super::{Binder, BoundSync, Chosen, Field, Fragment, Reader, names::listed_tables, own_name};
use crate::{
    dialect::{Can, Dialect},
    error::{At, Error, Result, bail},
    schema::{Catalog, Column, Index, Kind, Table, TableName, same_name},
    spec::{List, Mode, Text},
};

const DEFAULT_REFRESH: Duration = Duration::from_hours(24);

pub struct Capture {
    /// Its columns are `ENTRY_ID`, `EVERYTHING`, and those of the source that the key copies.
    pub log: Table,
    pub full_refresh_every: Duration,
    /// A query for a text that starts with `=`, and is the same for as long as the triggers have missed nothing.
    /// Any other text says why they cannot be relied on.
    pub proof: String,
    /// Why every row is compared, if that is known before the run.
    pub full_because: Option<String>,
    /// Without the log, a run stores nothing either.
    pub has_log: bool,
    /// The proof failed just before the run, so this one cannot be the base of later ones.
    pub was_unproven: bool,
}

impl Capture {
    pub const ENTRY_ID: &str = "rowsync_id";
    /// Is 1 in an entry that stands for rows whose keys are not known.
    pub const EVERYTHING: &str = "rowsync_everything";

    pub fn key_columns(&self) -> &[Column] {
        &self.log.columns[2..]
    }
}

impl BoundSync {
    /// Its capture, unless this run is known to compare every row.
    pub fn narrowing_capture(&self) -> Option<&Capture> {
        self.capture.as_ref().filter(|capture| capture.full_because.is_none())
    }

    /// With `capture`: each field of the key, and the column that it copies.
    pub fn captured_key(&self) -> impl Iterator<Item = (&Field, &str)> {
        self.key_fields().filter_map(|field| Some((field, field.value.as_column()?)))
    }
}

/// The name is part of the released format. Two syncs must never share one, since a run deletes what it has read.
fn log_name(dialect: &Dialect, sync: &str, source: &TableName, target: &TableName) -> TableName {
    let target = if source.schema == target.schema { target.name.clone() } else { target.to_string() };
    own_name(dialect, "capture", source, &format!("{sync}\n{target}"))
}

/// The log that a sync has or once had, and its target, also when the spec no longer fits its tables.
pub fn capture_log(chosen: &Chosen, catalog: &Catalog, reader: Reader) -> Option<(TableName, TableName)> {
    let first = |table: Option<&Text>, tables: Option<&List<Text>>| {
        let (_, written) = listed_tables(table, tables, reader.variables).ok()?.into_iter().next()?;
        let found = catalog.resolve(&written, reader.dialect).ok()?.cloned();
        Some(found.unwrap_or_else(|| catalog.place(&written, reader.dialect)))
    };
    let (source, target) = (chosen.spec.source.as_ref()?, chosen.spec.target.as_ref()?);
    let source = first(source.table.as_ref(), source.tables.as_ref()).filter(|_| !chosen.spec.has_outside_source())?;
    let target = first(target.table.as_ref(), target.tables.as_ref())?;
    Some((log_name(reader.dialect, &chosen.name, &source, &target), target))
}

/// Whether two keys are equal in the source exactly when they are equal in the target.
fn keeps_keys_apart(from: &Column, to: &Column) -> bool {
    let collation = |column: &Column| column.collation.as_ref().map(|name| name.to_lowercase());
    let is_alike = match (&from.kind, &to.kind) {
        (Kind::Int { .. }, Kind::Int { .. }) => true,
        (Kind::Text { padded: a, .. }, Kind::Text { padded: b, .. }) => a == b,
        (Kind::Binary { padded: false, .. }, Kind::Binary { padded: false, .. }) => true,
        (Kind::Other, Kind::Other) => same_name(&from.declared, &to.declared),
        (a, b) => a == b,
    };
    is_alike && from.loose == to.loose && collation(from) == collation(to)
}

/// The log's column, which holds any key of either side, and lets an integer grow.
fn noted_column(field: &Field, name: &str, dialect: &Dialect) -> Column {
    let (from, to) = (&field.value_type, &field.column);
    let room = |column: &Column| match column.kind {
        Kind::Text { chars: length, .. } | Kind::Binary { bytes: length, .. } => length.unwrap_or(u64::MAX),
        _ => 0,
    };
    match from.kind {
        Kind::Int { max, .. } if max <= i64::MAX.into() => Column::declare(name, "bigint", dialect),
        _ if room(to) > room(from) => to.values_as(name),
        _ => from.values_as(name),
    }
}

/// Why `fragment` can give another value for a row that nobody has written.
fn outside_influence(fragment: &Fragment, catalog: &Catalog, dialect: &Dialect) -> Option<&'static str> {
    let influences = [
        (!fragment.tables.is_empty(), "reads another table"),
        (fragment.sees_other_rows, "depends on other rows"),
        (fragment.is_volatile || fragment.may_read_clock(), "changes with time or chance"),
        (fragment.words.iter().any(|word| catalog.bodies.is_function(word)), "calls a stored function"),
        (fragment.may_read_session(dialect), "reads a setting or a variable of the session"),
        (fragment.reads_system_column, "reads a system column"),
    ];
    influences.into_iter().find(|(applies, _)| *applies).map(|(_, influence)| influence)
}

fn refuse<T>(reason: impl AsRef<str>) -> Result<T> {
    let error = Error::invalid(format!("`capture` cannot be used here, because {}", reason.as_ref()));
    Err(error.help("remove `capture`, and every run compares all rows"))
}

impl Binder<'_> {
    pub(super) fn check_capture_reach(&self) -> Result<()> {
        match self.spec.enabled_capture().is_some() && self.spec.has_outside_source() {
            true => refuse("triggers reach only a table on the target's server, not a file or another server"),
            false => Ok(()),
        }
    }

    fn check_captured_tables(&self, sync: &BoundSync) -> Result<()> {
        if sync.source.query.is_some() {
            return refuse("a query has no triggers");
        }
        for table in sync.source.shards.iter().map(|shard| &shard.table) {
            let obstacles = [
                (table.is_view, "is a view, which has no triggers"),
                (!table.heirs.is_empty(), "has heirs, whose rows do not fire its triggers"),
                (table.non_transactional.is_some(), "has no transactions"),
                (table.planned, "does not exist yet"),
                (self.catalog.attached.contains(&table.name.schema), "is in an attached file"),
                (sync.writes_to(&table.name), "is also the target"),
            ];
            if let Some((_, obstacle)) = obstacles.iter().find(|(applies, _)| *applies) {
                return refuse(format!("`{}` {obstacle}", table.name.name));
            }
        }
        let conflicts = [
            (sync.key.is_empty(), "the sync has no key to note"),
            (self.mode == Mode::Reload, "`mode: reload` reads everything"),
            (sync.watermark.is_some(), "`watermark` chooses the rows to read as well"),
            (sync.table().non_transactional.is_some(), "the target has no transactions"),
        ];
        conflicts.iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, conflict)| refuse(conflict))
    }

    fn check_captured_values(&self, sync: &BoundSync) -> Result<()> {
        let compared = sync.fields.iter().filter(|field| field.compared);
        let values = compared.map(|field| (format!("the value of `{}`", field.name()), &field.value));
        let masks = sync.source.masks.iter().map(|mask| (format!("the mask of `{}`", mask.column), &mask.value));
        let others = [
            ("`source.where`", sync.source.filter.as_ref()),
            ("`target.where`", sync.target.scope.as_ref()),
            ("`shard_by`", sync.target.shard_by.as_ref()),
        ];
        let others = others.into_iter().filter_map(|(place, fragment)| Some((place, fragment?)));
        let others = others.chain(sync.dedupe.iter().map(|term| ("`dedupe`", &term.value)));
        for (place, fragment) in values.chain(masks).chain(others.map(|(place, sql)| (place.to_owned(), sql))) {
            if let Some(influence) = outside_influence(fragment, self.catalog, self.reader.dialect) {
                return refuse(format!("{place} {influence}, which fires no trigger of the source"));
            }
        }
        match sync.sees_other_rows() || sync.row_fragments().any(|fragment| fragment.reads_system_column) {
            true => refuse("a value under `map` takes the whole table to compute"),
            false => Ok(()),
        }
    }

    fn check_captured_key(&self, sync: &BoundSync, field: &Field) -> Result<()> {
        let (name, from, to) = (field.name(), &field.value_type, &field.column);
        let copied = field.value.as_column().filter(|column| sync.source.mask_of(column).is_none());
        if copied.is_none() || !field.reads_plainly() || field.read_as.is_some() {
            return refuse(format!("the key column `{name}` is computed, and triggers note the source's own columns"));
        }
        if !keeps_keys_apart(from, to) {
            let shown = |column: &Column| [&column.declared].into_iter().chain(&column.collation).join(" ");
            let (from, to) = (shown(from), shown(to));
            return refuse(format!("the key column `{name}` is {from} in the source and {to} in the target"));
        }
        let is_word = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
        if self.reader.dialect.can(Can::UnquotesColumnsInTriggers) && !copied.is_some_and(is_word) {
            return refuse(format!("this server's triggers cannot name the source's column for `{name}`"));
        }
        match from.kind.is_zoned() && self.reader.dialect.spell.near_clock_change.is_some() {
            true => refuse(format!("a trigger would note the key column `{name}` as a local time, which can repeat")),
            false => Ok(()),
        }
    }

    pub(super) fn capture(&self, sync: &BoundSync) -> Result<Option<Capture>> {
        let (Some(spec), dialect) = (self.spec.enabled_capture(), self.reader.dialect) else { return Ok(None) };
        if dialect.capture.is_none() {
            return refuse(format!("rowsync writes no triggers for {}", dialect.title));
        }
        self.check_captured_tables(sync)?;
        self.check_captured_values(sync)?;
        sync.key_fields().try_for_each(|field| self.check_captured_key(sync, field))?;

        let id = Column { not_null: true, ..Column::declare(Capture::ENTRY_ID, &dialect.own_types.entry_id, dialect) };
        let own = [id, Column::declare(Capture::EVERYTHING, &dialect.own_types.flag, dialect)];
        let noted = sync.captured_key().unique_by(|(_, name)| *name);
        let log = Table {
            name: log_name(dialect, &sync.name, &sync.source.shards[0].table.name, &sync.table().name),
            columns: own.into_iter().chain(noted.map(|(field, name)| noted_column(field, name, dialect))).collect(),
            indexes: vec![Index {
                columns: vec![Capture::ENTRY_ID.into()],
                unique: true,
                primary: true,
                ..Index::default()
            }],
            ..Table::default()
        };
        Ok(Some(Capture {
            log,
            full_refresh_every: spec.full_refresh_every.map_or(DEFAULT_REFRESH, |period| period.0),
            proof: String::new(),
            full_because: None,
            has_log: true,
            was_unproven: false,
        }))
    }
}

/// Refuses a capture whose target another sync changes, since that is noted nowhere.
pub(super) fn check_neighbours(syncs: &[BoundSync]) -> Result<()> {
    for (sync, capture) in syncs.iter().filter_map(|sync| Some((sync, sync.capture.as_ref()?))) {
        let target = &sync.table().name;
        for other in syncs.iter().filter(|other| !std::ptr::eq(*other, sync) && other.writes_to(target)) {
            if sync.target.scope.is_none() || other.target.scope.is_none() {
                let reason = format!("two syncs write `{}`, and `target.where` does not keep them apart", target.name);
                return refuse(reason).at("capture").at(&sync.path);
            }
            if other.capture.as_ref().is_some_and(|theirs| theirs.log.name == capture.log.name) {
                bail!(&sync.path, "two syncs with `capture` have the same tables and the same name"; "give each a `name`");
            }
        }
    }
    Ok(())
}
