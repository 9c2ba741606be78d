//! Digests that tie a run to a saved plan. A plan and its run send the same queries, which read the tables themselves
//! and no work table. The subjects and what is hashed are part of the format of a saved plan.

use itertools::Itertools;

use super::{
    Action, Context, Frame, Op, Step,
    changes::{Changes, Tuning},
    links::Cascade,
    references::{CHILD, Reach},
    source::S,
    target::T,
    values::show,
};
use crate::{
    bind::{BoundSync, Fragment},
    error::{Error, Result, bail},
    schema::{Column, Kind},
    sql::*,
};

/// Two sums of this many hexadecimal digits each stand for the hashes of all rows, in any order.
const DIGITS: u64 = 15;

/// Its changes cannot be known before the run, or not before an earlier batch commits.
/// So all rows that decide them are held to the plan instead.
fn goes_by_inputs(cx: &Context, sync: &BoundSync) -> bool {
    sync.place.depends_on_earlier || cx.is_batched && sync.place.wave > 0
}

/// Refuses a spec whose changes rest on rows that no digest covers.
pub fn check(cx: &Context, frame: &Frame) -> Result<()> {
    const CAUSE: &str = "a saved plan cannot foresee";
    if !frame.pre_sql.is_empty() || cx.syncs.iter().any(|sync| !sync.pre_sql.is_empty()) {
        bail!("pre_sql", "{CAUSE} what pre_sql does"; "run it first, and take it out of the spec");
    }
    for (at, sync) in cx.syncs.iter().enumerate() {
        let error = |what| Error::invalid(format!("{CAUSE} {what}")).help("save a plan for each part, with --only");
        if !sync.post_sql.is_empty() && at + 1 < cx.syncs.len() {
            return Err(error("what this post_sql does to the later syncs").at(&sync.path));
        }
        if sync.reads_view && goes_by_inputs(cx, sync) {
            return Err(error("what a view or a function gives after earlier syncs").at(&sync.path));
        }
    }
    Ok(())
}

fn exact(cx: &Context, row: RowId, column: &Column) -> Expr {
    let (spell, value) = (cx.spell, row.column(&column.name));
    let value = match (&column.kind, &spell.epoch_seconds) {
        (Kind::Float { single: true, .. }, _) => spell.to_double.of([&value]),
        (Kind::Collection, _) => show(cx.dialect, &value, &column.kind),
        // The text of a local time is the same for two instants.
        (kind, Some(seconds)) if kind.is_zoned() => message![&value, " ", seconds.of([&value]).or_else(0)],
        _ => value,
    };
    spell.exact_text.of([&value])
}

fn digest(cx: &Context, subject: String, rows: Select, values: Vec<Expr>) -> Step {
    let hashed = RowId::fresh("h");
    let rows = match cx.spell.row_digest.as_ref().zip(cx.spell.number_of_hex.as_ref()) {
        Some((hash, of_hex)) => {
            let digits = |part| call("SUBSTR", [hashed.own("hash"), number(1 + part * DIGITS), number(DIGITS)]);
            let sums = [0, 1].map(|part| call("SUM", [of_hex.of([&digits(part)])]).or_else(0));
            let hashes = rows.column(hash.of([&list(values)]).called("hash")).stored();
            hashes.nested(hashed).column(count_all()).columns(sums)
        }
        None => rows.columns(values),
    };
    Step::new(format!("Hold the {subject} to the saved plan"), Action::Digest { rows, subject })
}

/// For the start of the transaction.
pub fn of_inputs(cx: &Context) -> Vec<Step> {
    let syncs = cx.syncs.iter().enumerate().filter(|(_, sync)| cx.settings.takes_digests && goes_by_inputs(cx, sync));
    let inputs = syncs.flat_map(|(index, sync)| {
        let targets = sync.target.tables.iter().map(|table| &table.name);
        let children = Cascade::of(cx, sync).tables.into_iter().map(|table| &table.name);
        sync.reads.iter().chain(targets).chain(children).map(move |name| (index, name))
    });
    let step = |(index, name): (usize, &TableName)| {
        let table = cx.catalog.tables.get(name).filter(|table| !table.planned || table.is_landing())?;
        let values = table.columns.iter().map(|column| exact(cx, T, column)).collect();
        Some(digest(cx, format!("rows of {name}"), table.aliased(T).rows(), values).of_sync(index))
    };
    inputs.unique_by(|(_, name)| *name).filter_map(step).collect()
}

/// For the moment before the writes. `changes` must have no work table.
pub fn of_changes(changes: Changes) -> Vec<Step> {
    let (cx, sync) = (changes.cx, changes.sync);
    if goes_by_inputs(cx, sync) {
        return Vec::new();
    }
    let comparison = changes.comparison(Tuning::default());
    let ops = changes.applied().into_iter().filter(|op| *op != Op::Delete).map(Op::literal);
    // A bare `now()` or `uuid()` would make every plan stale, and carries nothing from the tables.
    let is_noise = |value: &Fragment| {
        (value.is_volatile || value.may_read_clock()) && value.columns().next().is_none() && value.tables.is_empty()
    };
    let steady = sync.fields.iter().filter(|field| !is_noise(&field.value));
    let new = steady.map(|field| exact(cx, S, &field.column));
    let replaced = sync.fields.iter().filter(|field| field.updated || sync.is_key(field));
    let replaced = replaced.map(|field| &field.column).chain(sync.resets.iter().map(|reset| &reset.column));
    let old = replaced.filter(|_| !sync.key.is_empty()).map(|column| exact(cx, T, column));
    let values = [comparison.op.clone()].into_iter().chain(new).chain(old).collect();
    let written = digest(cx, "rows to write".into(), comparison.rows.filter([comparison.op.is_in(ops)]), values);
    let deleted = changes.applies(Op::Delete).then(|| {
        let values = sync.table().columns.iter().map(|column| exact(cx, T, column)).collect();
        digest(cx, "rows to delete".into(), changes.leaving_rows(), values)
    });
    [written].into_iter().chain(deleted).collect()
}

/// The rows that the deletes remove or detach through foreign keys.
pub fn of_children(changes: Changes, reach: &Reach) -> Vec<Step> {
    let cx = changes.cx;
    let reached = if goes_by_inputs(cx, changes.sync) { Vec::new() } else { reach.changed_rows(changes) };
    let step = |((table, rows), number): ((TableName, Select), usize)| {
        let values = cx.table(&table).columns.iter().map(|column| exact(cx, CHILD, column)).collect();
        digest(cx, format!("children in {table} (link {number})"), rows, values)
    };
    reached.into_iter().zip(1..).map(step).collect()
}
