//! Decides before a run whether a capture's noted keys will do, since a full comparison has a faster program.

mod install;
mod texts;

use std::rc::Rc;

pub use install::{CaptureChange, CaptureOptions, capture_install, capture_remove};
use itertools::Itertools;

use super::{Needs, Workspace};
use crate::{
    bind::BoundSync,
    error::{At, Error, Result},
    plan::{
        Intent,
        capture::{EMPTY_TARGET, FIRST_RUN, NO_PROOF, PROVEN, foresee},
        state_table,
    },
    schema::Wanted,
    sql::{RowId, TableName},
};

/// A shorter log is read in less time than it takes to find out whether a scan is cheaper.
const LONG_BACKLOG: u64 = 20_000;
/// A scan compares about this many rows in the time of one lookup.
const SCANNED_PER_LOOKUP: u64 = 20;
const NOT_INSTALLED: &str = "the capture is not installed: run `rowsync capture install`";

impl Workspace<'_> {
    /// Gives each capture its proof, and a reason to compare every row where one is known by now.
    pub(super) async fn prepare_captures(&mut self, needs: &Needs<'_>) -> Result<()> {
        let is_live = self.server.is_some() && !needs.is_printed && !needs.without_rows;
        let settings = self.settings(if needs.is_printed { Intent::Print } else { Intent::Count });
        if let Some(server) = self.server.as_mut().filter(|_| self.syncs.iter().any(|sync| sync.capture.is_some())) {
            // The spec's time zone is part of a proof.
            server.connection.apply(&self.printer, &self.frame.settings).await?;
        }
        for index in 0..self.syncs.len() {
            let sync = &self.syncs[index];
            let Some(capture) = &sync.capture else { continue };
            let proof = texts::proof(&self.context(&settings), &self.printer, sync, capture);
            let (has_log, path) = (!is_live || self.catalog.has(&capture.log.name), sync.path.clone());
            let known = [
                (!has_log, NOT_INSTALLED),
                (self.options.full_refresh, "it was asked for"),
                (needs.every_row || needs.is_for_saved_plan, "a stored plan covers all rows"),
                (!sync.target.missing.is_empty(), EMPTY_TARGET),
                (is_live && !self.catalog.has(&state_table(&sync.table().name)), FIRST_RUN),
                (!sync.target.additions.is_empty(), "the target gets a new column"),
            ];
            let mut reason = known.iter().find(|(applies, _)| *applies).map(|(_, reason)| reason.to_string());
            let mut was_unproven = false;
            if is_live && has_log && sync.target.missing.is_empty() {
                let found = self.fetch_proof(&proof).await.at("capture").at(&path)?;
                was_unproven = !found.starts_with(PROVEN);
                reason = match reason {
                    _ if was_unproven => Some(found),
                    None => self.foresee(index, &found).await?,
                    known => known,
                };
            }
            let Some(capture) = &mut self.syncs[index].capture else { continue };
            (capture.proof, capture.full_because, capture.has_log, capture.was_unproven) =
                (proof, reason, has_log, was_unproven);
        }
        if self.server.is_some() && !needs.without_sizes { self.measure_full_comparisons().await } else { Ok(()) }
    }

    async fn fetch_proof(&mut self, proof: &str) -> Result<String> {
        let needs = self.printer.render_capture("rights", minijinja::context! {});
        let found = self.connection().fetch_one(proof).await;
        let explain =
            |error: Error| if needs.is_empty() || error.origin.connection_lost { error } else { error.help(needs) };
        Ok(found.map_err(explain)?.unwrap_or_else(|| NO_PROOF.into()))
    }

    async fn foresee(&mut self, index: usize, proof: &str) -> Result<Option<String>> {
        let Some(query) = foresee(&self.context(&self.settings(Intent::Count)), index, proof) else { return Ok(None) };
        let sql = self.printer.select(&query);
        let row = self.connection().fetch(&sql).await?.remove(0);
        let (reason, backlog) = (row.get(0).map(str::to_owned), row.count(1)?);
        if reason.is_some() || backlog < LONG_BACKLOG {
            return Ok(reason);
        }
        let (source, enough) = (&self.syncs[index].source, backlog * SCANNED_PER_LOOKUP);
        let count = |name: &TableName| self.printer.select(&name.aliased(RowId::fresh("s")).rows().count_up_to(enough));
        let sql = source.shards.iter().map(|shard| count(&shard.table.name)).join(";\n");
        let rows: u64 = self.connection().fetch(&sql).await?.iter().map(|row| row.count(0)).sum::<Result<_>>()?;
        Ok((rows < enough).then(|| format!("a scan is cheaper than looking up {backlog} keys")))
    }

    /// Only a full comparison needs to know the sizes of its tables.
    async fn measure_full_comparisons(&mut self) -> Result<()> {
        let Self { server: Some(server), syncs, catalog, printer, .. } = self else { return Ok(()) };
        let is_full = |sync: &&mut BoundSync| sync.capture.is_some() && sync.narrowing_capture().is_none();
        for sync in syncs.iter_mut().filter(is_full).filter(|sync| sync.table().rows.is_none()) {
            let targets = sync.target.tables.iter().map(|table| &table.name);
            let tables = sync.reads.iter().chain(targets).cloned().collect();
            catalog.measure(&mut server.connection, printer, &Wanted { tables, ..Wanted::default() }).await?;
            for table in &mut sync.target.tables {
                Rc::make_mut(table).rows = catalog.tables.get(&table.name).and_then(|measured| measured.rows);
            }
        }
        Ok(())
    }

    /// For each capture: what could break the application's writes, and whether it is yet to be installed.
    pub(super) fn capture_warnings(&self) -> Vec<String> {
        let settings = self.settings(Intent::Count);
        let (cx, mut warnings) = (self.context(&settings), Vec::new());
        for (sync, capture) in self.syncs.iter().filter_map(|sync| Some((sync, sync.capture.as_ref()?))) {
            let lasting = capture.full_because.iter().filter(|_| !capture.has_log || capture.was_unproven);
            warnings
                .extend(lasting.map(|reason| format!("{}: each run compares every row, because {reason}", sync.name)));
            warnings.extend(texts::hazards(&cx, &self.printer, sync, capture));
        }
        warnings
    }
}
