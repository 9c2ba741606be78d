//! Compares once more after the writes, where something besides them may have changed the target.

use itertools::Itertools;

use crate::{
    bind::BoundSync,
    plan::{
        Context, Form, Op, Step,
        changes::{Changes, Tuning},
        source::S,
        target::T,
    },
    schema::{TableName, Trigger},
    spec::Mode,
    sql::*,
};

fn is_repeatable(sync: &BoundSync) -> bool {
    !sync.reads_own_target() && !sync.is_volatile()
}

/// The rows `S` that a second run would write, and for each of them what differs.
fn unsettled(changes: Changes) -> Option<(Select, Expr)> {
    let sync = changes.sync;
    let ops = changes.applied_of(&[Op::Insert, Op::Revive, Op::Update, Op::Move, Op::ReviveElsewhere]);
    (is_repeatable(sync) && !sync.key.is_empty() && !ops.is_empty()).then(|| {
        let comparison = changes.comparison(Tuning::default());
        let compared = sync.fields.iter().filter(|field| field.compared);
        let differences = changes.source.differs(S, T).into_iter().zip(compared.map(|field| text(field.name())));
        let what = case([(comparison.is_new, text("the row"))].into_iter().chain(differences), Some(text("the row")));
        (comparison.rows.filter([comparison.op.is_in(ops.iter().map(|op| op.literal()))]), what)
    })
}

/// The triggers that this run fires and whose statements write a target of `sync`.
fn meddlers<'a>(cx: &Context<'a>, sync: &BoundSync) -> Vec<&'a Trigger> {
    let meddles = |trigger: &&Trigger| sync.target.tables.iter().any(|table| trigger.changes_table(&table.name.name));
    cx.triggers.iter().copied().filter(meddles).collect()
}

/// For the end of the run: a trigger can change rows that the sync has written, or has found equal.
pub fn after_triggers(changes: Changes) -> Option<Step> {
    let (cx, sync) = (changes.cx, changes.sync);
    let triggers = Some(meddlers(cx, sync)).filter(|triggers| !triggers.is_empty() && sync.mode != Mode::Append)?;
    let is_written_later = |table: &TableName| cx.writers(table).last().is_some_and(|&last| last > changes.index);
    let is_overruled = sync.reads.iter().chain([&sync.table().name]).any(is_written_later)
        || !sync.post_sql.is_empty()
        || cx.syncs[changes.index + 1..].iter().any(|later| !later.pre_sql.is_empty() || !later.post_sql.is_empty());
    let (rows, what) = unsettled(changes).filter(|_| !is_overruled && sync.source.selector.is_none())?;
    let reason = message![
        triggers.iter().map(|trigger| format!("the trigger {}", trigger.name)).join(" or "),
        " changes ",
        what,
        " (row with ",
        changes.source.show_key(S),
        "). List the column under exclude, or drop the trigger",
    ];
    Some(changes.guard(
        format!("Refuse a row of {} that a trigger has changed since", changes.target.label()),
        rows,
        reason,
    ))
}

/// For a script that cannot tell a write that failed from one that had nothing to do.
pub fn after_doubt(changes: Changes) -> Option<Step> {
    let (cx, sync) = (changes.cx, changes.sync);
    let is_in_doubt =
        cx.spell.is_in_doubt.as_ref().filter(|_| cx.settings.form == Form::Script && is_repeatable(sync))?.of([]);
    let in_doubt = |rows: Select| rows.filter([is_in_doubt.clone()]);
    let undeleted = changes.applies(Op::Delete).then(|| match sync.key.is_empty() {
        true => Select::when([changes.target.current_rows().count().unequals(changes.offered(S).count())]),
        false => changes.missing_rows(Tuning::default()).filter(changes.is_not_kept(T)),
    });
    let left = unsettled(changes)
        .map(|(rows, _)| rows)
        .into_iter()
        .chain(undeleted)
        .map(|rows| in_doubt(rows).column(number(1).called("n")));
    let left = Some(left.collect_vec()).filter(|left| !left.is_empty())?;
    let purpose = "Compare again if a write reported no row, as one that failed behind a proxy does";
    Some(changes.guard(purpose, Query::union_all(left).rows(RowId::fresh("r")), text("a step failed")))
}
