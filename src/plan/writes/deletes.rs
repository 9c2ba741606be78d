//! Rows that leave a table: for good, as a soft delete, by closing their version, or for another shard.

use super::{history, in_batches, parents, picked_rows};
use crate::{
    plan::{Op, Step, changes::Changes, source::S, target::Destination},
    spec::Mode,
};

pub fn deletes(changes: Changes) -> Vec<Step> {
    let ops = [changes.applied_of(&[Op::Delete]), changes.moving_ops()].concat();
    changes.target.destinations().flat_map(|from| ops.iter().map(move |op| delete(changes, from, *op))).collect()
}

fn delete(changes: Changes, from: Destination, op: Op) -> Step {
    let (sync, name) = (changes.sync, changes.cx.label(&from.table.name));
    let picked = if op == Op::Delete { changes.leaving_in_a_write() } else { changes.changed(&[op]) };
    let is_here = from.is_at(S.own("rowsync_from")).filter(|_| picked.from.is_some());
    let rows = picked_rows(changes.by_keys_of(&[op]), from.table, picked.filter(is_here));
    let which = match sync.mode {
        _ if op != Op::Delete => "that move to another shard",
        _ if sync.key.is_empty() => "that the reload replaces",
        Mode::Changes => "that the source marks as deleted",
        Mode::Overwrite => "whose unique values other rows take over",
        _ => "that the source lacks",
    };
    let step = match sync.mode {
        Mode::History => {
            Step::write(format!("Close the versions in {name} {which}"), rows.update(history::closing(changes, op)))
        }
        _ if sync.soft_deletes && op == Op::Delete => {
            Step::write(format!("Mark as deleted the rows of {name} {which}"), rows.update(changes.target.tracked(op)))
        }
        _ => Step::write(format!("Delete the rows of {name} {which}"), parents::children_first(changes, rows)),
    };
    // A row that has left one shard must reach the next in the same transaction.
    if changes.finds(Op::Move) || parents::depth_key(changes).is_some() {
        step.needs(&[op])
    } else {
        in_batches(changes, &[op], step)
    }
}
