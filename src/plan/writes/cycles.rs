//! Tables that need each other through NOT NULL foreign keys. No order of inserts satisfies those,
//! so the checks wait: for the end of one statement, for the commit, or for rowsync's own proof.

use super::Upserts;
use crate::{
    dialect::{Can, Spelling},
    plan::{
        Action, Op, Step,
        changes::Changes,
        links::{clearable_columns, fragile_keys, linked},
        source::S,
        target::T,
    },
    schema::ForeignKey,
    sql::*,
};

/// The target's keys that cannot be NULL and whose parents are inserted later. Batches would commit in between.
pub fn required_cycle_keys<'a>(changes: Changes<'a>) -> Vec<&'a ForeignKey> {
    let (cx, sync) = (changes.cx, changes.sync);
    let is_required = |key: &&ForeignKey| key.child != key.parent && clearable_columns(sync, key).is_empty();
    let keys = fragile_keys(cx, sync)
        .filter(is_required)
        .filter(|key| changes.writers(&key.parent).any(|parent| parent.applies(Op::Insert)));
    keys.filter(|_| changes.applies(Op::Insert) && !cx.is_batched).collect()
}

/// The writes of the syncs from the first of a cycle to its last, and the guards to run when all rows are there.
pub fn with_checks_put_off(syncs: Vec<(Changes, Upserts)>) -> (Vec<Step>, Vec<Step>) {
    let Some(cx) = syncs.first().map(|(changes, _)| changes.cx) else { return Default::default() };
    if cx.can(Can::WritesInCommonTables) {
        return (insert_together(syncs), Vec::new());
    }
    let (mut steps, mut proofs) = (Vec::new(), Vec::new());
    for (changes, mut upserts) in syncs {
        if !required_cycle_keys(changes).is_empty() {
            let command = |purpose, spelling: &Option<Spelling<0>>| {
                spelling.as_ref().map(|command| {
                    Step::execute(purpose, Statement::Command(command.of([]))).needs(&changes.inserting_ops())
                })
            };
            let defer =
                command("Check foreign keys at the commit, because tables need each other", &cx.spell.defer_key_checks);
            let rest = command(
                "Rest the checks of foreign keys for one insert, because tables need each other",
                &cx.spell.rest_key_checks,
            );
            if rest.is_some() {
                proofs.extend(
                    cx.catalog
                        .foreign_keys
                        .of(&changes.sync.table().name)
                        .map(|key| proof(changes, key).of_sync(changes.index)),
                );
            }
            upserts.preparation.extend(defer);
            upserts.updates.extend(rest);
            upserts.inserts.extend(command("Check foreign keys again", &cx.spell.resume_key_checks));
        }
        steps.extend(upserts.in_order().into_iter().map(|step| step.of_sync(changes.index)));
    }
    (steps, proofs)
}

/// Updates may point at the new rows, so they come after.
fn insert_together(syncs: Vec<(Changes, Upserts)>) -> Vec<Step> {
    let (mut before, mut inserts, mut after) = (Vec::new(), Vec::new(), Vec::new());
    for (changes, upserts) in syncs {
        let own = |steps: Vec<Step>| steps.into_iter().map(move |step| step.of_sync(changes.index));
        before.extend(own(upserts.preparation));
        inserts.extend(upserts.inserts.iter().flat_map(Step::writes).cloned());
        // A version has to close before the next one opens.
        if changes.rewriting_ops().is_empty() { &mut before } else { &mut after }.extend(own(upserts.updates));
    }
    let action = if let [only] = &inserts[..] { Action::Write(only.clone()) } else { Action::WriteTogether(inserts) };
    before
        .into_iter()
        .chain([Step::new("Insert the new rows of the tables that need each other", action)])
        .chain(after)
        .collect()
}

/// Does the check that the server left out.
fn proof(changes: Changes, key: &ForeignKey) -> Step {
    let (cx, parent, ops) = (changes.cx, RowId::fresh("p"), changes.inserting_ops());
    let inserted =
        changes.incoming(S, &ops).join(Join::inner(changes.target.aliased(T), changes.source.same_key(S, T)));
    let lacks_parent = cx.table(&key.parent).aliased(parent).rows().filter(linked(key, T, parent)).not_exists();
    let orphans = inserted.filter(T.columns(&key.columns).iter().map(Expr::is_not_null)).filter([lacks_parent]);
    let (columns, parents) = (key.columns.join(", "), cx.label(&key.parent));
    let reason = message![format!("{columns} has no parent in {parents} (row with "), changes.source.show_key(S), ")"];
    changes.guard(format!("Prove the links of the new rows to {parents}"), orphans, reason).needs(&ops)
}
