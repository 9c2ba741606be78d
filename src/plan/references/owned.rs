//! A foreign key's action must not undo what a sync promises about the child table.

use itertools::Itertools;

use super::{
    keeps_link,
    reach::{CHILD, Reach, children},
};
use crate::{
    plan::{Op, Step, changes::Changes, links::Fate},
    schema::ForeignKey,
    spec::Mode,
    sql::*,
};

/// Holds when the source of `writer` has the row `CHILD`.
fn is_in_source(writer: Changes) -> Option<Expr> {
    let tells = !writer.sync.key.is_empty() && writer.sync.mode != Mode::Changes;
    tells.then(|| all(writer.target.is_current(CHILD).into_iter().chain([writer.source_lacks(CHILD).negated()])))
}

fn follows_link(writer: Changes, key: &ForeignKey) -> bool {
    let is_compared = |name: &String| writer.sync.field(name).is_some_and(|field| field.compared);
    writer.applies(Op::Update) && key.columns.iter().any(is_compared)
}

/// Refuses to let one of the rows `CHILD` of `table` lose its parent, if it is not the spec's to lose.
fn protect(changes: Changes, table: &TableName, rows: Select, is_kept_by: impl Fn(Changes) -> bool) -> Option<Step> {
    let writers = changes.writers(table).collect_vec();
    let (first, name) = (*writers.first()?, changes.cx.label(table));
    let is_outside = writers.iter().all(|writer| writer.sync.target.scope.is_some()).then(|| {
        let in_scope = writers.iter().flat_map(|writer| writer.target.in_scope(CHILD));
        (any(in_scope).not_true(), text("it is outside target.where"))
    });
    let in_source = writers.iter().filter(|writer| is_kept_by(**writer)).filter_map(|writer| is_in_source(*writer));
    let reasons =
        is_outside.into_iter().chain(in_source.map(|has| (has, text("its source still has it")))).collect_vec();
    (!reasons.is_empty()).then(|| {
        let rows = rows.filter([any(reasons.iter().map(|(condition, _)| condition.clone()))]);
        let row = first.source.show_key(CHILD);
        let reason =
            message![format!("a row of {name} ("), row, ") would have no parent left, though ", case(reasons, None)];
        changes
            .guard(format!("Refuse to take its parent from a row that {name} keeps"), rows, reason)
            .needs(&[Op::Delete])
    })
}

pub(super) fn delete_guards(changes: Changes, reach: &Reach) -> Vec<Step> {
    let cx = changes.cx;
    let cascaded = reach.0.iter().filter(|reached| reached.is_cascaded);
    let deleted = cascaded.filter_map(|reached| protect(changes, &reached.table, reached.rows(cx), |_| true));
    let detach = |(key, at): (&ForeignKey, usize)| {
        let is_kept_by = |writer: Changes| follows_link(writer, key) && writer.sync.reject.is_none();
        protect(changes, &key.child, children(changes, key, &reach.0[at].deleted), is_kept_by)
    };
    let detaching = reach.keys(cx).filter(|(key, _)| changes.sync.fate(key, cx.catalog) == Fate::Detached);
    deleted.chain(detaching.filter_map(detach)).collect()
}

/// Holds for a row `CHILD` whose link the key's ON UPDATE would change, and no later comparison put right.
pub(super) fn is_spoiled_by_update(changes: Changes, key: &ForeignKey) -> Option<Expr> {
    let misses_it = |writer: &Changes| {
        let reads_part = writer.sync.watermark.is_some() || writer.sync.narrowing_capture().is_some();
        follows_link(*writer, key) && (writer.index == changes.index || reads_part)
    };
    let in_source = changes.writers(&key.child).filter(misses_it).filter_map(is_in_source).collect_vec();
    (!in_source.is_empty()).then(|| all([any(in_source)].into_iter().chain(keeps_link(changes, key, CHILD))))
}
