//! A whole sync as one statement, with its guards inside it.

use super::{
    columns::overrides_identity,
    combined::{
        DIFFERENT_COLUMNS, ResultingRows, has_merge, resulting_rows, upsert_obstacle, writes_different_columns,
    },
    plain::{advancing_sequences, guarded, obstacles_without_session, zero_ids},
};
use crate::{
    dialect::Can,
    error::{At, Error, Result},
    plan::{Action, Context, Frame, Op, Step, changes::Changes, source::S, target::T},
    spec::Mode,
    sql::*,
};

const ADVICE: &str = "use --format procedure, and put its CALL in the hook";

fn refuse(why: &str) -> Error {
    Error::invalid(format!("one statement cannot do this safely: {why}")).help(ADVICE)
}

fn refuse_first<const N: usize>(obstacles: [(bool, &str); N]) -> Result<()> {
    obstacles.into_iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, why)| Err(refuse(why)))
}

/// Refuses a spec that takes several statements whatever its rows are.
pub fn check_single(cx: &Context, frame: &Frame) -> Result<()> {
    let supported = cx.dialect.require(Can::SingleStatementGuards, "--format single");
    supported.map_err(|error| if error.help.is_some() { error } else { error.help(ADVICE) })?;
    let sync = &cx.syncs[0];
    refuse_first(obstacles_without_session(cx, frame, sync)).at(&sync.path)?;
    refuse_first([
        (cx.syncs.len() > 1, "the spec has several syncs (--only picks one)"),
        (
            sync.watermark.is_some() || sync.reject.is_some() || sync.log.is_some(),
            "`watermark`, `reject` and `log` write to a second table",
        ),
        (sync.capture.is_some(), "`capture` empties its log"),
        (sync.mode == Mode::History, "a version is closed and another opened"),
        (sync.key.is_empty() && sync.mode == Mode::Reload, "a reload without a key deletes and inserts"),
        (sync.key_fields().any(|field| field.column.generated), "its key has a generated column"),
    ])
    .at(&sync.path)
}

/// Folds the steps of a direct sync into guards followed by one write.
pub fn as_one_statement(changes: Changes, steps: Vec<Step>) -> Result<Vec<Step>> {
    let (sync, table) = (changes.sync, changes.sync.table());
    let mut writes: Vec<_> = steps.iter().flat_map(Step::writes).cloned().collect();
    let mut guards: Vec<_> = steps.into_iter().filter(|step| matches!(step.action, Action::Guard(_))).collect();
    refuse_first([
        (writes.iter().any(|write| *write.table() != table.name), "its deletes change other tables"),
        (
            changes.finds(Op::HeldOutside) && !changes.can_foresee_scope(),
            "`target.where` can only be checked after the write",
        ),
        (writes.len() != 1 && sync.spec.apply.is_some(), "`apply` leaves changes that take a statement each"),
    ])?;
    let write = match writes.len() {
        1 => writes.remove(0),
        _ if has_merge(changes) => merge(changes)?,
        _ => {
            guards.extend(changes.unique_keys().iter().map(|unique| {
                let names = unique.names();
                // ON DUPLICATE KEY UPDATE would rewrite whichever row has the value.
                let rows = changes.offered(S).join(Join::inner(changes.target.aliased(T), changes.clash(unique, S, T)));
                let reason =
                    text(format!("duplicate value in {names}, or one that moves between rows. Use --format procedure"));
                changes.guard(format!("Refuse a clash on {names}"), rows, reason)
            }));
            upsert(changes)?
        }
    };
    guards.extend(zero_ids(changes).into_iter().filter(|_| !changes.cx.can(Can::SingleStatementKeepsZero)));
    let write = guarded(changes.cx, &write.only_where(advancing_sequences(changes)), &guards);
    Ok(vec![Step::write("Sync", write).of_sync(changes.index)])
}

/// Every changed row as it will be, and every leaving row as it is, with `rowsync_leaves` to tell them apart.
fn with_leaving_rows(changes: Changes) -> ResultingRows {
    let changed = resulting_rows(changes);
    let marks = if changes.sync.soft_deletes { changes.target.tracked(Op::Delete) } else { Vec::new() };
    let value = |column: &Name| {
        marks
            .iter()
            .find(|mark| mark.column == *column)
            .map_or(T.get(column), |mark| mark.value.clone())
            .named(column.clone())
    };
    let leaving =
        changes.applies(Op::Delete).then(|| changes.leaving_rows().columns(changed.columns.iter().map(value)));
    let flagged = [changed.rows]
        .into_iter()
        .chain(leaving)
        .zip(0..)
        .map(|(rows, flag)| rows.column(number(flag).called("rowsync_leaves")));
    ResultingRows { rows: Query::union_all(flagged).rows(S), ..changed }
}

fn merge(changes: Changes) -> Result<Write> {
    let ResultingRows { rows, columns, updated } = with_leaving_rows(changes);
    let (removes, has_conditions) = (changes.removes_rows(), changes.cx.can(Can::MergeConditions));
    refuse_first([
        (writes_different_columns(changes), DIFFERENT_COLUMNS),
        (
            updated.is_empty() && removes && !has_conditions,
            "this MERGE can delete only rows that it updates, and every column is in the key",
        ),
    ])?;
    let copy =
        |columns: Vec<Name>| columns.into_iter().map(|column| Assignment { value: S.get(&column), column }).collect();
    let leaves = |flag: u64| S.own("rowsync_leaves").equals(flag);
    let is_updated = Vec::from_iter(has_conditions.then(|| all(removes.then(|| leaves(0)))));
    Ok(Write::Merge(Merge {
        table: changes.sync.table().reference(),
        id: T,
        using: rows,
        on: changes.source.same_key(S, T),
        delete: removes.then(|| Branch { conditions: vec![leaves(1)], set: Vec::new() }),
        updates: Vec::from_iter((!updated.is_empty()).then(|| Branch { conditions: is_updated, set: copy(updated) })),
        insert: Branch { conditions: vec![leaves(0)], set: copy(columns) },
        overrides_identity: overrides_identity(changes),
    }))
}

fn upsert(changes: Changes) -> Result<Write> {
    let obstacle = upsert_obstacle(changes);
    refuse_first([
        (changes.removes_rows(), "it takes a DELETE as well as an INSERT"),
        (obstacle.is_some(), obstacle.unwrap_or_default()),
        (changes.has_opaque_unique_index(), "a row could clash on a unique index that rowsync cannot check"),
    ])?;
    let ResultingRows { rows, columns, updated } = with_leaving_rows(changes);
    let values = columns.into_iter().map(|column| Assignment { value: S.get(&column), column });
    Ok(Insert { on_duplicate: updated, ..Insert::new(&changes.sync.table().name, values, rows) }.into())
}
