//! The keys that refine a sync, and the rules about which of them go together.

use std::time::Duration;

use itertools::Itertools;

use super::{Binder, BoundSync, OpColumn, Reject, Source, Watermark, fragment::OrderTerm, require_column};
use crate::{
    dialect::Can,
    error::{At, Error, Result, bail},
    schema::{Kind, find_column},
    spec::{List, Lookback, Mode, Operation, RejectSpec, Text},
};

const DEFAULT_LOOKBACK: Duration = Duration::from_hours(1);

/// The terms as one text, since YAML splits `[coalesce(a, b)]` at its comma.
pub(super) fn order_list(terms: &List<Text>) -> String {
    let may_end_in_comment = |term: &Text| term.contains("--") || term.contains('#');
    terms.iter().map(|term| if may_end_in_comment(term) { format!("{}\n", term.0) } else { term.0.clone() }).join(", ")
}

impl Binder<'_> {
    pub(super) fn op(&self, source: &Source) -> Result<Option<OpColumn>> {
        if self.mode != Mode::Changes {
            return if self.spec.op.is_some() {
                Err(Error::invalid("`op` belongs to `mode: changes`"))
            } else {
                Ok(None)
            };
        }
        let spec = self.spec.op.as_deref().cloned().unwrap_or_default();
        let column =
            match (&spec.column, ["rowsync_op", "op"].iter().find_map(|name| find_column(&source.columns, name))) {
                (Some(name), _) => self.source_column(source, name).at("column")?,
                (None, Some(column)) => column.clone(),
                (None, None) => {
                    return Err(Error::invalid(
                        "`mode: changes` needs `op`, the source column that says what to do with each row",
                    ));
                }
            };
        let given: Vec<_> = [&spec.insert, &spec.update, &spec.delete, &spec.ignore]
            .into_iter()
            .flatten()
            .flat_map(|values| values.iter())
            .map(|value| value.0.as_str())
            .collect();
        let values = |list: &Option<List<Text>>, defaults: &[&str]| -> Vec<String> {
            match list {
                Some(values) => values.iter().map(|value| value.0.clone()).collect(),
                None => defaults.iter().filter(|value| !given.contains(value)).map(|value| value.to_string()).collect(),
            }
        };
        let upsert = [values(&spec.insert, &["Added", "new", "I"]), values(&spec.update, &["Changed", "changed", "U"])]
            .concat()
            .into_iter()
            .unique()
            .collect();
        let op = OpColumn {
            column,
            upsert,
            delete: values(&spec.delete, &["Removed", "deleted", "D"]),
            ignore: values(&spec.ignore, &["Identical", "identical"]),
        };
        match op.upsert.iter().chain(&op.delete).chain(&op.ignore).duplicates().next() {
            Some(twice) => Err(Error::invalid(format!("`{twice}` has two meanings in `op`"))),
            None => Ok(Some(op)),
        }
    }

    pub(super) fn watermark(&self, source: &Source) -> Result<Option<Watermark>> {
        let Some(spec) = &self.spec.watermark else { return Ok(None) };
        let dialect = self.reader.dialect;
        dialect.require(Can::Variables, "`watermark`")?;
        let column = self.source_column(source, &spec.column).at("column")?;
        let (name, declared) = (&column.name, &column.declared);
        let is_time = match (&column.kind, spec.lookback) {
            (kind, _) if kind.is_dated() || kind.is_text() && dialect.can(Can::FlexibleTypes) => true,
            (kind, _) if kind.is_number() => false,
            (Kind::Unknown, Some(lookback)) => matches!(lookback, Lookback::Time(_)),
            (Kind::Unknown, None) => {
                bail!("column", "the type of `{name}` is not known"; "set `lookback` to a duration such as 1h if it is a time, or to a number such as 0")
            }
            _ => bail!("column", "`{name}` is {declared}, and a watermark must be a time or a number"),
        };
        let (lookback, delay) = match (spec.lookback.unwrap_or(Lookback::Time(DEFAULT_LOOKBACK)), is_time) {
            (Lookback::Amount(0.0), _) => (0.0, None),
            (Lookback::Time(duration), true) => (duration.as_secs_f64().ceil(), None),
            (Lookback::Time(duration), false) => (0.0, Some(duration)),
            (Lookback::Amount(amount), false) => (amount, None),
            (Lookback::Amount(_), true) => {
                bail!("lookback", "`{name}` is a time, so `lookback` needs a unit, as in 30m")
            }
        };
        let refresh_mirrors = match (spec.full_refresh, self.mode) {
            (None, _) => false,
            (Some(refresh), mode) if refresh == mode => false,
            (Some(Mode::Mirror), Mode::Upsert) => true,
            _ => bail!("full_refresh", "`full_refresh` can only be `mirror`, in a sync whose mode is `upsert`"),
        };
        Ok(Some(Watermark {
            column,
            is_time,
            lookback,
            delay,
            full_refresh_every: spec.full_refresh_every.map(|period| period.0),
            refresh_mirrors,
        }))
    }

    pub(super) fn dedupe(&self, source: &Source) -> Result<Vec<OrderTerm>> {
        let Some(terms) = &self.spec.dedupe else { return Ok(Vec::new()) };
        self.reader.dialect.require(Can::WindowFunctions, "`dedupe`")?;
        self.reader.order(&order_list(terms), source.owner(), self.catalog)
    }

    pub(super) fn assertions(&self) -> Result<Vec<(String, super::Fragment)>> {
        let no_table = super::Owner { name: "assert", columns: &[], open: false, has_shards: false, is_renamed: false };
        let read = |(name, text): (&String, &Text)| {
            let (condition, _) = self.reader.expression(text, no_table, self.catalog).at(format!("assert.{name}"))?;
            Ok((name.clone(), condition))
        };
        self.spec.assert.iter().map(read).collect()
    }

    pub(super) fn reject(&self, spec: &RejectSpec) -> Result<Reject> {
        self.reader.dialect.require(Can::Variables, "`reject`")?;
        let into = super::own_table(&spec.into, self.catalog, self.reader).at("into")?;
        if let Some(table) = self.catalog.tables.get(&into) {
            for name in ["sync_name", "rejected_at", "reason", "row_data"] {
                require_column(&into.name, name, &table.columns)
                    .map_err(|error| error.help("name a table that does not exist yet, and rowsync creates it"))
                    .at("into")?;
            }
        }
        Ok(Reject { into, max: spec.max })
    }

    /// Fills in what depends on the whole sync, and refuses keys that do not go together.
    pub(super) fn finish(&self, sync: &mut BoundSync) -> Result<()> {
        let dialect = self.reader.dialect;
        let fragments = sync
            .source
            .fragments()
            .chain(&sync.target.scope)
            .chain(&sync.target.shard_by)
            .chain(sync.dedupe.iter().map(|term| &term.value))
            .chain(sync.fields.iter().map(|field| &field.value));
        let functions =
            fragments.clone().flat_map(|fragment| &fragment.words).filter(|word| self.catalog.bodies.is_function(word));
        let named = fragments.flat_map(|fragment| &fragment.tables).map(|name| {
            self.catalog.find(name, dialect).ok().flatten().ok_or_else(|| self.catalog.place(name, dialect))
        });
        let tables: Vec<_> = named.chain(sync.source.shards.iter().map(|shard| Ok(shard.table.clone()))).collect();
        let views = tables.iter().flatten().filter(|table| table.is_view).map(|table| &table.name.name);
        let indirect: Vec<_> = views.chain(functions).collect();
        (sync.reads_view, sync.indirect_names) = (!indirect.is_empty(), self.catalog.bodies.reach(indirect));
        sync.reads = tables
            .into_iter()
            .map(|table| table.map_or_else(|name| name, |table| table.name.clone()))
            .unique()
            .collect();
        if let Some(name) = &self.spec.split_key {
            let copied: Vec<_> = sync.fields.iter().map(|field| field.column.clone()).collect();
            let name = &require_column(&sync.name, name, &copied).at("split_key")?.name;
            sync.split_key = sync.fields.iter().position(|field| field.name() == name);
        }
        self.check_mode(sync)?;
        self.check_target(sync)?;
        if let Some(at) = self.spec.hints.iter().position(|hint| {
            !hint.chars().all(|c| c.is_alphanumeric() || " _,()=@.'".contains(c)) || hint.matches('\'').count() % 2 == 1
        }) {
            bail!(format!("hints[{at}]"), "a hint is written without /*+ */, as in PARALLEL(4)");
        }
        if self.spec.throttle.is_some() && self.spec.commit_every.is_none() {
            bail!("throttle", "`throttle` waits between commits, so it needs `commit_every`");
        }
        Ok(())
    }

    fn check_mode(&self, sync: &BoundSync) -> Result<()> {
        let (spec, mode) = (self.spec, self.mode);
        let source = sync.source.as_written();
        let is_partial = source.filter.is_some() || source.query.as_ref().is_some_and(|query| query.has_variables);
        if is_partial
            && sync.deletes_missing()
            && sync.applies(Operation::Delete)
            && spec.target.as_ref().is_some_and(|target| target.scope.is_none())
        {
            bail!("target", "this sync reads part of its source, so it would delete every other row of the target: `target.where` is required";
                "write the part of the target that it owns, as in target: {{table: …, where: …}}, or `where: \"true\"` for the whole table");
        }
        let conflicts = [
            ("watermark", sync.watermark.is_some() && mode == Mode::Reload, "`mode: reload`, which reads everything"),
            (
                "watermark",
                sync.watermark.is_some() && sync.key.is_empty(),
                "a sync without a key, because rows at the mark are read again and would be added twice",
            ),
            ("dedupe", spec.dedupe.is_some() && sync.key.is_empty(), "a sync without a key"),
            ("apply", spec.apply.is_some() && mode == Mode::Reload && sync.key.is_empty(), "a reload without a key"),
            (
                "commit_every",
                spec.commit_every.is_some() && mode == Mode::Reload,
                "`mode: reload`, which is one atomic step",
            ),
            (
                "commit_every",
                spec.commit_every.is_some() && sync.key.is_empty(),
                "a sync without a key, which could not resume",
            ),
            ("deletes", sync.soft_deletes && sync.key.is_empty() && mode == Mode::Reload, "a reload without a key"),
            (
                "update_columns",
                spec.update_columns.is_some() && matches!(mode, Mode::Overwrite | Mode::Reload | Mode::History),
                "a mode that writes whole rows",
            ),
            (
                "source.tables",
                sync.source.shard_count() > 1 && sync.row_fragments().any(|fragment| fragment.reads_system_column),
                "a system column, such as rowid, in `map` or `dedupe`",
            ),
            ("target.tables", sync.is_sharded() && mode == Mode::History, "`mode: history`"),
        ];
        match conflicts.iter().find(|(_, conflicts, _)| *conflicts) {
            Some((key, _, other)) => bail!(key, "`{key}` does not go with {other}"),
            None => Ok(()),
        }
    }

    fn check_target(&self, sync: &BoundSync) -> Result<()> {
        let (table, title) = (sync.table(), &sync.table().name.name);
        if let Some(engine) = sync
            .target
            .tables
            .iter()
            .find_map(|table| table.non_transactional.as_ref())
            .filter(|_| !self.spec.allow_non_transactional)
        {
            bail!("target", "`{title}` is a {engine} table, which cannot roll back after a failure"; "convert it with ALTER TABLE … ENGINE = InnoDB, or accept that with `allow_non_transactional: true`");
        }
        if let Some(name) = table
            .columns
            .iter()
            .map(|column| &column.name)
            .find(|name| name.starts_with("rowsync_") && sync.field(name).is_some())
        {
            bail!("target", "`{name}` cannot be copied, because rowsync uses names that start with rowsync_"; "list it under `exclude`");
        }
        if let Some(name) = sync
            .target
            .shard_by
            .iter()
            .flat_map(|by| by.columns())
            .find(|name| !sync.field(name).is_some_and(|field| field.updated || sync.is_key(field)))
        {
            bail!("target.shard_by", "`shard_by` reads `{name}`, which is not copied on every write");
        }
        let versions_clash = table.is_unique_on(&sync.key_names())
            || table.unique_indexes().any(|index| !index.partial && index.columns == sync.key_names());
        if self.mode == Mode::History && versions_clash {
            bail!("key", "`{title}` has a unique index on the key alone, so it cannot hold two versions of a row"; "add the `valid_from` column to that index");
        }
        Ok(())
    }
}
