//! Finds what a program needs, so that all of its steps read the sources at one instant.

use std::collections::HashSet;

use itertools::Itertools;

use super::{Action, Context, Instant, Op, Step};
use crate::{dialect::Can, sql::*};

/// The tables that the syncs read, and that rowsync has not made.
fn live_tables(cx: &Context) -> Vec<TableName> {
    let is_live = |name: &&TableName| cx.catalog.tables.get(*name).is_none_or(|table| !table.planned);
    let syncs = cx.syncs.iter().filter(|sync| sync.source.selector.is_none());
    syncs.flat_map(|sync| &sync.reads).filter(is_live).unique().cloned().collect()
}

fn names_any(step: &Step, tables: &HashSet<&TableName>) -> bool {
    step.statement().has(|item| matches!(item, Item::Table(table) if tables.contains(table)))
}

/// Marks the steps that read a source, and says how they come to one instant.
pub fn settle(cx: &Context, body: &mut [Step]) -> Instant {
    let tables = live_tables(cx);
    let live: HashSet<_> = tables.iter().collect();
    // What is claimed from a capture log has to be of the same instant as the source.
    let logs = cx.syncs.iter().flat_map(|sync| &sync.capture).map(|capture| &capture.log.name).collect::<HashSet<_>>();
    let consults_tables = |sync: usize| {
        let sync = &cx.syncs[sync];
        let masks = sync.source.masks.iter().map(|mask| &mask.value);
        sync.source.query.is_some() || sync.row_fragments().chain(masks).any(|fragment| !fragment.tables.is_empty())
    };
    for step in body.iter_mut() {
        let has_user_sql = || step.statement().has(|item| matches!(item, Item::Expr(Node::User(_))));
        let is_hook = matches!(step.action, Action::Hook { .. });
        let claims = matches!(step.action, Action::Fill(..)) && !logs.is_empty() && names_any(step, &logs);
        // A run has the count already, and may take the whole that it is a share of at any time.
        let is_limit =
            matches!(&step.action, Action::Guard(guard) if guard.ceiling.is_some()) && cx.can(Can::StableReads);
        let names_source =
            names_any(step, &live) || !is_hook && step.sync.is_none_or(consults_tables) && has_user_sql();
        step.reads_source = claims || names_source && !is_limit;
        step.first_load.iter_mut().for_each(|load| load.step.reads_source = true);
    }
    let has_snapshot = cx.can(Can::SerialTransactions) || cx.can(Can::StableReads) && cx.settings.owns_transaction;
    let foreign = tables.iter().filter(|table| cx.writers(table).is_empty()).cloned().collect_vec();
    match body.iter().any(|step| sharing_step(step).sharing.is_shared()) {
        _ if cx.only_reads() || cx.settings.form.is_stateless() || cx.settings.copies_sources => Instant::Given,
        true if has_snapshot => shared(cx, body, tables.iter().chain(logs).cloned().collect()),
        _ if has_snapshot || foreign.is_empty() => Instant::Given,
        _ if cx.is_printed() => Instant::Lacking,
        _ if cx.syncs.iter().any(|sync| sync.reads_view) => Instant::Witnessed(Vec::new()),
        _ => Instant::Witnessed(foreign),
    }
}

/// The step itself, or the first load in ranges that is meant to take its place.
fn sharing_step(step: &Step) -> &Step {
    step.first_load.as_ref().map(|load| &load.step).filter(|load| load.sharing.is_shared()).unwrap_or(step)
}

/// Workers read through one snapshot, and the transaction has a later one to see what they found.
/// So every read of a source has to come before the first write, and cannot join a work table.
fn shared(cx: &Context, body: &[Step], tables: Vec<TableName>) -> Instant {
    let is_load = |step: &Step| sharing_step(step).sharing.is_shared() && !step.writes().is_empty();
    // An empty target has nothing to update or delete.
    let loading: HashSet<_> = body.iter().filter(|step| is_load(step)).map(|step| step.sync).collect();
    let is_idle =
        |step: &Step| loading.contains(&step.sync) && !step.needs.is_empty() && !step.needs.contains(&Op::Insert);
    let is_early = |step: &Step| !is_load(step) && !is_idle(step) && (step.reads_source || step.sharing.is_shared());
    let steps = body.iter().rposition(is_early).map_or(0, |last| last + 1);
    let filled = body.iter().filter_map(|step| match &step.action {
        Action::Fill(work, _) => Some(&work.table.name),
        _ => None,
    });
    let filled: HashSet<_> = filled.collect();
    let fits = |step: &Step| match &step.action {
        Action::Write(_) | Action::WriteTogether(_) | Action::Record(_) | Action::Hook { .. } => false,
        Action::Fill(_, insert) => {
            !step.reads_source || !insert.rows.has(|item| matches!(item, Item::Table(table) if filled.contains(table)))
        }
        _ => !step.reads_source || !names_any(step, &filled),
    };
    // The check of a foreign key would not see a parent that this run has committed since.
    let needs_new_parents = |step: &Step| {
        let mut keys = step.writes().iter().flat_map(|write| cx.catalog.foreign_keys.of(write.table()));
        is_load(step) && cx.spell.use_snapshot.is_some() && keys.any(|key| !cx.writers(&key.parent).is_empty())
    };
    // A table can be read as of an instant only where rowsync writes its name.
    let is_out_of_reach = cx.spell.as_of.is_some()
        && cx.syncs.iter().any(|sync| sync.reads_view || sync.reads.len() != sync.source.shards.len());
    if body[..steps].iter().all(fits) && !body.iter().any(needs_new_parents) && !is_out_of_reach {
        Instant::Shared { steps, tables }
    } else {
        Instant::Lacking
    }
}
