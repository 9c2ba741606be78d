//! Chooses between direct writes and a work table, and says why.

use petgraph::{algo::is_cyclic_directed, graphmap::DiGraphMap};

use super::{
    Planner,
    parents::fragile_keys,
    reach::{Fate, fate},
};
use crate::{
    schema::{Catalog, ForeignKey, Kind, Origin, TableName},
    dialect::Can,
    error::{Error, Result},
    bind::{Field, BoundSync},
    spec::{Mode, OnReferenced, Strategy},
};

impl Planner<'_> {
    /// Whether deletes follow foreign keys around a cycle, which takes a recursive query.
    pub fn follows_cycles(&self, job: &BoundSync) -> bool {
        let mut graph = DiGraphMap::<&TableName, ()>::new();
        let mut pending = Vec::from_iter(job.removes_rows().then(|| &job.table().name));
        while let Some(table) = pending.pop() {
            for key in self.catalog.references_to(table) {
                let fate = fate(job.spec.on_referenced, key, &self.catalog.tables[&key.child]);
                let is_kept_chain = fate == Fate::Blocks
                    && job.spec.on_referenced == OnReferenced::Keep
                    && key.child == *table
                    && job.writes_to(table);
                if fate == Fate::Deleted || is_kept_chain {
                    pending.extend((!graph.contains_node(&key.child) && key.child != *table).then_some(&key.child));
                    graph.add_edge(table, &key.child, ());
                }
            }
        }
        is_cyclic_directed(&graph)
    }

    /// What direct writes cannot do, because each of them finds its rows anew.
    fn needs_work_table(&self, job: &BoundSync, loads_in_ranges: bool) -> Option<&'static str> {
        let has_other_unique_index = job.table().unique_indexes().count() > 1;
        let needs = [
            (job.is_sharded(), "the target is sharded"),
            (job.spec.commit_every.is_some() && !loads_in_ranges, "`commit_every` writes in batches"),
            (job.is_backed_up(), "`backup` keeps the changed rows"),
            (job.reads.iter().any(|table| job.writes_to(table)), "the source reads the target"),
            (
                fragile_keys(self.sql, job).next().is_some(),
                "the target references itself or is in a cycle of foreign keys",
            ),
            (self.follows_cycles(job), "deletes follow foreign keys around a cycle"),
            (
                job.reject.is_some() && job.place.late_keys.iter().any(|key| key.child == key.parent),
                "a rejected row takes its descendants along",
            ),
            (job.place.last_wave > job.place.wave, "its deletes wait for a later sync"),
            (
                job.mode == Mode::Overwrite && has_other_unique_index && job.place.deletes_late,
                "rows that conflict are deleted after their children",
            ),
            (job.mode == Mode::History && job.spec.apply.is_some(), "`apply` tells new rows from changed ones"),
        ];
        needs.into_iter().find(|(applies, _)| *applies).map(|(_, why)| why)
    }

    /// Refuses what this version of the server cannot do exactly.
    fn require_version(&self, job: &BoundSync) -> Result<()> {
        let dialect = &self.sql.dialect;
        if self.follows_cycles(job) {
            dialect.require(Can::RecursiveQueries, "a delete that follows foreign keys around a cycle")?;
        }
        let is_chained = |key: &&ForeignKey| key.child == key.parent;
        let is_required = |key: &ForeignKey| {
            key.columns.iter().all(|name| job.table().column(name).is_some_and(|column| column.not_null))
        };
        if fragile_keys(self.sql, job).filter(is_chained).any(|key| job.reject.is_some() || is_required(key)) {
            dialect.require(Can::RecursiveQueries, "a self-reference that is NOT NULL, or that goes with `reject`,")?;
        }
        let is_narrowed = |field: &&Field| {
            matches!(field.column.kind, Kind::Float { single: true, .. }) && field.value_type.kind != field.column.kind
        };
        if let Some(field) = job.fields.iter().find(is_narrowed) {
            dialect.require(
                Can::CastToFloat,
                &format!("comparing another type with the FLOAT column `{}`", field.name()),
            )?;
        }
        let is_parsed =
            |field: &&Field| field.column.kind == Kind::Other && field.value_type.declared != field.column.declared;
        if let Some(field) =
            job.fields.iter().find(is_parsed).filter(|_| job.reject.is_some() && dialect.spells("is_valid_input"))
        {
            dialect.require(Can::InputValidation, &format!("rejecting what is no valid {}", field.column.declared))?;
        }
        Ok(())
    }

    /// Whether `job` is staged, and the reason.
    pub fn choose_strategy(&self, job: &BoundSync, loads_in_ranges: bool) -> Result<(bool, String)> {
        let (settings, dialect) = (self.settings, &self.sql.dialect);
        self.require_version(job)?;
        let asked = settings.strategy.or(job.spec.strategy).unwrap_or_default();
        let obstacle = match () {
            () if !dialect.can(Can::Variables) => Some(format!("rowsync makes none on {}", dialect.title)),
            () if self.catalog.origin == Origin::Spec => Some("its columns need the types that --schema gives".into()),
            () if settings.single_statement => Some("one statement cannot have one: use --format procedure".into()),
            () if !settings.may_create => Some("this account may not create one".into()),
            () if asked == Strategy::Direct => Some("`direct` makes none: use the strategy auto or staged".into()),
            () => None,
        };
        let needed =
            self.needs_work_table(job, loads_in_ranges).or((asked == Strategy::Staged).then_some("it was asked for"));
        let rows = |tables: &mut dyn Iterator<Item = Option<u64>>| tables.sum::<Option<u64>>();
        let target_rows = rows(&mut job.target.tables.iter().map(|table| table.rows));
        let source_rows = job.reads.iter().filter_map(|name| self.catalog.tables.get(name)?.rows).sum::<u64>();
        let commits_host = !settings.owns_transaction && !dialect.can(Can::TemporaryTables);
        Ok(match (needed, obstacle) {
            (Some(why), Some(obstacle)) => {
                return Err(Error::invalid(format!(
                    "sync `{}` needs a work table, because {why}, but {obstacle}",
                    job.name
                )));
            }
            (Some(why), None) => (true, why.into()),
            (None, Some(_)) if asked == Strategy::Direct => (false, "it was asked for".into()),
            (None, Some(_)) => (false, "no work table can be made".into()),
            _ if commits_host => (false, "making a work table would commit the host's transaction".into()),
            _ if loads_in_ranges => (false, "the target is empty, so key ranges are its batches".into()),
            _ if job.reads_view => (true, "the source is a view, which is best read once".into()),
            _ if job.watermark.is_some() && job.mode == Mode::Changes => {
                (true, "direct deletes would count the whole target".into())
            }
            _ if job.watermark.is_some() && !job.deletes_missing() && !settings.full_refresh => {
                (false, "the watermark leaves few rows to compare".into())
            }
            _ if target_rows.is_none() => (false, "the size of the tables is not known".into()),
            _ if job.key.is_empty() => (false, "it takes one pass either way".into()),
            _ if target_rows == Some(0) && settings.intent != super::Intent::Print => {
                (false, "the target is empty".into())
            }
            _ if target_rows.unwrap_or(0).max(source_rows) >= Catalog::LARGE => (true, "the tables are large".into()),
            _ => (false, "the tables are small".into()),
        })
    }
}
