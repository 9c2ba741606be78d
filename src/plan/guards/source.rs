//! Guards that need only the source.

use super::{bad_row, has_reason, shortened};
use crate::{
    plan::{
        COUNTED, Cause, Guard, Op, Sharing, Step,
        changes::Changes,
        source::{Detail, Extent, Needs, OWN, S},
        values::show,
    },
    sql::*,
};

/// The guards that come before the scan.
pub fn rows(changes: Changes) -> Vec<Step> {
    let share = |guard: fn(Changes) -> Option<Step>, sharing: Sharing| {
        Some(guard(changes.in_ranges_if(sharing.is_ranged()))?.shared(sharing))
    };
    let by_row = changes.source_sharing();
    let by_key = if changes.splits_both_sides() { by_row.clone() } else { changes.whole_source_sharing() };
    [share(known_ops, by_row.clone()), share(fitting_values, by_row), share(distinct_keys, by_key)]
        .into_iter()
        .flatten()
        .collect()
}

fn known_ops(changes: Changes) -> Option<Step> {
    let (source, op) = (changes.source, changes.sync.op.as_ref()?);
    let name = &op.column.name;
    let is_unknown = source.op_is(op.upsert.iter().chain(&op.delete).chain(&op.ignore)).not_true();
    let shown = show(changes.cx.dialect, &OWN.column(name), &op.column.kind).or_else("NULL");
    let reason = message![format!("the op column {name} holds \""), shown, "\", which is not listed under op"];
    Some(changes.guard(
        format!("Refuse an unknown value in {name}"),
        source.scan(Extent::Read, Needs::Fields).filter([is_unknown]),
        reason,
    ))
}

fn fitting_values(changes: Changes) -> Option<Step> {
    changes.source.misfit_reason().filter(|_| changes.sync.reject.is_none())?;
    let reason = S.own("rowsync_reason");
    let rows = changes.source.rows(S, Detail::Reason).filter([has_reason(changes, &reason)]);
    let reason = if changes.source.copy.is_some() { shortened(changes, &reason) } else { reason };
    Some(changes.guard(
        format!("Refuse a value that does not fit {}", changes.target.label()),
        rows,
        bad_row(changes, reason),
    ))
}

fn distinct_keys(changes: Changes) -> Option<Step> {
    let (sync, source) = (changes.sync, changes.source);
    if sync.key.is_empty() || !sync.dedupe.is_empty() || source.is_unique_on(sync.key_fields()) {
        return None;
    }
    let (key, has_bad_keys) = (S.columns(sync.key_names()), sync.reject.is_some() && source.can_have_bad_key());
    let keys = if source.copy.is_some() {
        let is_readable = any([S.own("rowsync_reason").is_null(), all(key.iter().map(Expr::is_not_null))]);
        source.rows(S, Detail::Reason).filter(has_bad_keys.then_some(is_readable))
    } else {
        let is_readable = has_bad_keys.then(|| source.one_for_bad_key(number(0)).equals(0));
        source
            .heeded(Extent::Read, Needs::Fields)
            .columns(source.outputs(sync.key_fields()))
            .filter(is_readable)
            .nested(S)
    };
    // The message stays outside, or the server stores one with each group.
    let twice = keys.columns(key.clone()).repeated(key).nested(S);
    let reason = message!["duplicate key in the source: ", source.show_key(S), ". Correct it, or set dedupe"];
    Some(changes.guard("Refuse two source rows with one key", twice, reason))
}

/// Whether an empty source must not be taken at its word.
pub(super) fn distrusts_empty(changes: Changes) -> bool {
    changes.looks_for_missing()
        && changes.applies(Op::Delete)
        && changes.sync.spec.min_source_rows.map_or(!changes.cx.settings.allow_mass_delete, |least| least > 0)
}

/// A file that is cut inside a row's last cell differs from a whole one only by its last line break.
pub fn whole_file(changes: Changes) -> Option<Step> {
    let source = changes.sync.spec.source.as_ref().filter(|source| source.final_newline != Some(false))?;
    source.file.as_ref().filter(|_| changes.looks_for_missing() && changes.applies(Op::Delete))?;
    let reason = format!(
        "the last line of {} has no line break, so the file may be cut off, and rows would go",
        changes.source.label()
    );
    let guard = Guard::new(Select::default(), changes.refusal(text(reason))).about(Cause::CutFile);
    Some(guard.step("Refuse to delete by a file that may be cut off").needs(&[Op::Delete]))
}

/// It follows the scan, so that it also catches a source that is emptied during the scan.
pub fn size(changes: Changes) -> Option<Step> {
    let (sync, source, n) = (changes.sync, changes.source, COUNTED.own("n"));
    if let Some(least) = sync.spec.min_source_rows.filter(|&least| least > 0) {
        let too_few = source.every_row().count_up_to(least).nested(COUNTED).filter([n.below(least)]);
        let size = case([(n.equals(0), text("is empty"))], Some(message!["has ", &n, " rows"]));
        let reason = message!["the source ", size, format!(", and min_source_rows is {least}")];
        return Some(changes.guard(format!("Refuse a source of fewer than {least} rows"), too_few, reason));
    }
    // Without a key, the source may be full again by now and the work table still empty.
    let staged = changes.staged_rows(S, &[Op::Insert]).filter(|_| sync.key.is_empty() && sync.reject.is_none());
    let is_empty = any([source.has_rows().negated()].into_iter().chain(staged.map(Select::not_exists)));
    let rows = Select::when(changes.refresh_is_due()).filter([is_empty, changes.target.current_rows().exists()]);
    let refusal = changes.refusal(text("the source is empty: see min_source_rows"));
    distrusts_empty(changes).then(|| Guard::new(rows, refusal).about(Cause::EmptySource).step("Refuse an empty source"))
}
