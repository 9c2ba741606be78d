//! Guards over the new and changed rows.

use super::{HELD_OUTSIDE, LANDS_OUTSIDE, bad_row, has_reason, shortened};
use crate::{
    dialect::Can,
    plan::{
        COUNTED, Ceiling, Guard, Op, Step, Whole,
        changes::{Changes, UniqueKey},
        source::{Detail, S},
        target::T,
    },
    spec::{Mode, Operation},
    sql::*,
};

pub fn all_of(changes: Changes) -> Vec<Step> {
    let single = [ownership, owned_deletes, required_values, update_limit, parents, outdated, fixed_identity]
        .map(|guard| guard(changes));
    single
        .into_iter()
        .flatten()
        .chain(reject_limit(changes))
        .chain(unique_values(changes))
        .chain(appended_rivals(changes))
        .collect()
}

fn ownership(changes: Changes) -> Option<Step> {
    let mut causes = vec![
        (Op::HeldOutside, HELD_OUTSIDE),
        (Op::LandsOutside, LANDS_OUTSIDE),
        (Op::NoShard, "shard_by gives no position in the list of shards for "),
    ];
    causes.retain(|(op, _)| changes.finds(*op));
    let ops: Vec<_> = causes.iter().map(|(op, _)| *op).collect();
    let (_, last) = causes.pop()?;
    let cause = case(causes.into_iter().map(|(op, cause)| (changes.has_op(S, &[op]), text(cause))), Some(text(last)));
    let reason = message![cause, changes.source.show_key(S)];
    Some(changes.guard("Refuse a row that does not belong to this sync", changes.changed(&ops), reason).needs(&ops))
}

fn owned_deletes(changes: Changes) -> Option<Step> {
    (changes.sync.mode == Mode::Changes && changes.finds(Op::HeldOutside)).then(|| {
        let rows = changes.rows_asked_to_go().filter([all(changes.target.in_scope(T)).not_true()]);
        changes.guard(
            "Refuse to delete a row that does not belong to this sync",
            rows,
            message![HELD_OUTSIDE, changes.source.show_key(S)],
        )
    })
}

fn required_values(changes: Changes) -> Option<Step> {
    let ops = changes.inserting_ops();
    let name = changes.unfilled_column().filter(|_| !ops.is_empty())?;
    let reason = message![
        format!("{name} is NOT NULL and has no default, so the new row with "),
        changes.source.show_key(S),
        " needs a value for it under map",
    ];
    Some(changes.guard(format!("Refuse a new row, for lack of {name}"), changes.changed(&ops), reason).needs(&ops))
}

/// No update can write such a column, so a row that differs in it cannot be made right.
fn fixed_identity(changes: Changes) -> Option<Step> {
    let (sync, source) = (changes.sync, changes.source);
    let compares_all = sync.spec.update_columns.is_none() && sync.spec.compare.is_none();
    let updates = !matches!(sync.mode, Mode::Append | Mode::History) && sync.applies(Operation::Update);
    let field = sync.fields.iter().find(|field| field.column.always_numbered && !sync.is_key(field))?;
    (compares_all && updates && !sync.key.is_empty()).then(|| {
        let stored = Join::inner(changes.target.aliased(T), source.same_key(S, T));
        let rows = changes.offered(S).join(stored).filter(source.differences([field], S, T));
        let reason = message![
            format!("{} differs and is GENERATED ALWAYS, which no update can write (row with ", field.name()),
            source.show_key(S),
            "). List it under exclude",
        ];
        changes.guard(format!("Refuse a row whose {} differs", field.name()), rows, reason)
    })
}

fn update_limit(changes: Changes) -> Option<Step> {
    let limit = changes.sync.spec.max_updates.filter(|_| changes.applies(Op::Update))?;
    let sum = changes.applied_of(&[Op::Update, Op::Move]).into_iter().map(|op| (op, 1)).collect();
    let refusal =
        changes.refusal(message![COUNTED.own("n"), format!(" rows would be updated, more than max_updates ({limit})")]);
    let (count, whole) = (changes.total(&sum), Whole::Rows(changes.target.current_rows().into()));
    Some(Guard::limiting(count, Ceiling { sum, limit: Some(limit), whole }, refusal).step("Refuse too many updates"))
}

fn reject_limit(changes: Changes) -> Vec<Step> {
    let (Some(reject), Some((rejected, reason))) = (&changes.sync.reject, changes.rejected(Detail::Reason)) else {
        return Vec::new();
    };
    let reason = shortened(changes, &reason);
    let example = rejected.column(call("MIN", [reason])).scalar().or_else("");
    let words = format!(" rows do not fit, more than reject.max ({}). One of them: ", reject.max);
    let refusal = changes.refusal(message![COUNTED.own("n"), words, example]);
    let source = changes.source;
    let all_rows = if source.noted_keys().is_some() { source.every_row() } else { source.rows(S, Detail::None) };
    let (sum, whole) = (vec![(Op::Rejected, 1)], Whole::Rows(all_rows.into()));
    let guard = Guard::limiting(changes.total(&sum), Ceiling { sum, limit: Some(reject.max), whole }, refusal);
    changes.tally(Op::Rejected).into_iter().chain([guard.step("Refuse too many bad rows")]).collect()
}

/// The ops whose rows are written with the source's values, if there are any.
fn copying_ops(changes: Changes) -> Option<Vec<Op>> {
    Some(changes.applied_of(&[Op::Insert, Op::Revive, Op::Update])).filter(|ops| !ops.is_empty())
}

fn parents(changes: Changes) -> Option<Step> {
    let (sync, ops) = (changes.sync, copying_ops(changes).filter(|_| changes.sync.reject.is_none())?);
    let reasons = Some(changes.orphan_reasons(S)).filter(|reasons| !reasons.is_empty())?;
    let rows = changes.changed(&ops);
    let reason = S.own("rowsync_reason");
    let judged =
        rows.columns(S.columns(sync.key_names())).column(case(reasons, None).called("rowsync_reason")).nested(S);
    Some(
        changes
            .guard(
                "Refuse a row without a parent",
                judged.filter([has_reason(changes, &reason)]),
                bad_row(changes, reason),
            )
            .needs(&ops),
    )
}

fn outdated(changes: Changes) -> Option<Step> {
    let ops = copying_ops(changes).filter(|_| changes.sync.reject.is_none())?;
    let (is_outdated, reason) = changes.is_outdated(S)?;
    let rows = changes.changed(&ops).filter([is_outdated]);
    Some(changes.guard("Refuse a version that is older than the latest", rows, bad_row(changes, reason)).needs(&ops))
}

/// The values of `unique` that several of the rows with `ops` have, as `S`.
fn shared_values(changes: Changes, unique: &UniqueKey, ops: &[Op]) -> Select {
    unique.shared_by(changes.changed(ops)).columns(S.columns(unique.fields().map(|field| field.name()))).nested(S)
}

fn unique_values(changes: Changes) -> Vec<Step> {
    let Some(ops) = copying_ops(changes).filter(|_| !changes.rejects_clashes()) else { return Vec::new() };
    let mut steps = Vec::new();
    for unique in &changes.guarded_unique_keys() {
        let names = unique.names();
        let (is_taken, reason) = changes.is_taken(unique, S);
        let rows = changes.changed(&ops).filter([is_taken]);
        let reason = match changes.sync.reject {
            Some(_) => message![reason, ". Only the staged strategy can reject such a row"],
            None => bad_row(changes, reason),
        };
        let empties_target =
            changes.sync.key.is_empty() && changes.removes_rows() && changes.target.is_current(T).is_empty();
        if !empties_target {
            steps.push(changes.guard(format!("Refuse a value of {names} that another row keeps"), rows, reason));
        }
        if changes.can_source_repeat(unique) {
            let reason =
                message!["duplicate value: several source rows have ", changes.source.show(unique.fields(), S)];
            steps.push(changes.guard(
                format!("Refuse two rows with one value of {names}"),
                shared_values(changes, unique, &ops),
                reason,
            ));
        }
    }
    steps.into_iter().map(|step| step.needs(&ops)).collect()
}

/// Choosing among appended rows that conflict with each other takes a window function.
fn appended_rivals(changes: Changes) -> Vec<Step> {
    let lack =
        changes.cx.dialect.require(Can::WindowFunctions, "skipping source rows that conflict with each other").err();
    let Some(lack) = lack.filter(|_| changes.sync.mode == Mode::Append) else { return Vec::new() };
    let guard = |unique: &UniqueKey| {
        let (names, rows) = (unique.names(), shared_values(changes, unique, &[Op::Insert]));
        changes
            .guard(format!("Refuse new rows with the same {names}"), rows, text(format!("duplicate {names}: {lack}")))
            .needs(&[Op::Insert])
    };
    changes.unique_keys().iter().filter(|unique| changes.can_source_repeat(unique)).map(guard).collect()
}
