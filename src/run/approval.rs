//! Holds a run to the changes of a saved plan.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::{Runner, instant::send};
use crate::{
    dialect::Can,
    error::{Error, ErrorKind, Result},
    plan::{Op, Step},
};

/// What a saved plan says of one sync.
#[derive(Clone, Debug, Deserialize)]
pub struct Approved {
    pub name: String,
    pub exact: bool,
    inserted: u64,
    updated: u64,
    deleted: u64,
    skipped: u64,
    rejected: u64,
    cascaded: u64,
    #[serde(default)]
    digests: BTreeMap<String, String>,
}

pub fn stale(difference: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Refused, format!("the saved plan is stale: {difference}"))
        .help("save a new one with `rowsync plan --out`, and have that approved")
}

/// A digest starts with its number of rows.
fn rows_in(digest: &str) -> &str {
    digest.split(':').next().unwrap_or_default()
}

impl Runner<'_> {
    /// For an engine without a hash function, which runs inside this process.
    async fn hash_rows(&mut self, step: &Step) -> Result<String> {
        let (mut count, mut sum) = (0_u64, 0_u128);
        let add = |row: crate::db::Row| {
            let hash = Sha256::digest(row.values.iter().flatten().join(","));
            count += 1;
            sum = sum.wrapping_add(hash.iter().take(16).fold(0, |number, byte| number << 8 | u128::from(*byte)));
        };
        self.main.for_each(&self.control.printer.statement(&step.statement()), add).await?;
        Ok(format!("{count}:{sum}"))
    }

    pub(super) async fn take_digest(&mut self, step: &Step, subject: &str) -> Result<()> {
        let (printer, sync) = (self.control.printer, step.sync.unwrap_or_default());
        let digest = if printer.dialect.can(Can::Hashes) {
            let rows = send(self.main, self.snapshot.as_ref(), step, printer.printing(), &step.statement()).await?;
            rows.iter().flat_map(|row| row.values.iter().flatten()).join(":")
        } else {
            self.hash_rows(step).await?
        };
        if let Some(approved) = self.control.approved.get(sync) {
            let (name, saved) = (&approved.name, approved.digests.get(subject).map_or("0", String::as_str));
            let [then, now] = [saved, &digest].map(rows_in);
            match (saved == digest, then == now) {
                (true, _) => {}
                (_, true) => return Err(stale(format!("{name}: the {subject} have other values now"))),
                (_, false) => return Err(stale(format!("{name}: the {subject} were {then} and are {now} now"))),
            }
        }
        self.tallies[sync].digests.insert(subject.to_owned(), digest);
        Ok(())
    }

    /// No digest covers rejected rows, the children of deletes that wait for a later sync, or
    /// a source that changed and changed back.
    pub(super) fn check_approved_counts(&self) -> Result<()> {
        for (approved, (sync, tally)) in self.control.approved.iter().zip(self.program.syncs.iter().zip(&self.tallies))
        {
            let [inserted, updated, deleted, _, rejected] = tally.counts(sync);
            // Until it is known which deletes are kept, they count as deleted.
            let may_be_kept = if tally.ops.contains_key(&Op::Kept.letter()) { 0 } else { approved.skipped };
            let counts = [
                ("inserted", inserted, approved.inserted),
                ("updated", updated, approved.updated),
                ("deleted", deleted.saturating_sub(may_be_kept), approved.deleted),
                ("rejected", rejected, approved.rejected),
                ("reached by foreign keys", tally.cascaded(), approved.cascaded),
            ];
            if let Some((what, now, then)) = counts.into_iter().find(|(_, now, then)| approved.exact && now > then) {
                return Err(stale(format!("{}: {now} rows would be {what}, and it has {then}", approved.name)));
            }
        }
        Ok(())
    }
}
