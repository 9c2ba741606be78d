//! The comparison itself, for `plan --rows` and `plan --into`.

use itertools::Itertools;

use super::{
    Action, Op, Step,
    changes::{Changes, Tuning},
    source::S,
    tables::{create, own_table},
    target::T,
    values::show,
};
use crate::{bind::Field, sql::*};

const SHOWN_CHARACTERS: u64 = 200;

pub fn steps(changes: Changes) -> Vec<Step> {
    let settings = changes.cx.settings;
    let samples = (settings.sample_rows > 0).then(|| samples(changes));
    samples.into_iter().chain(settings.into.as_ref().map(|into| store_comparison(changes, into))).flatten().collect()
}

fn samples(changes: Changes) -> Vec<Step> {
    let (cx, sync) = (changes.cx, changes.sync);
    let fields = sync.key_fields().chain(sync.fields.iter().filter(|field| !sync.is_key(field))).collect_vec();
    let sample = |rows: Select, op: Expr, old_and_new: [Option<RowId>; 2]| {
        let shown = |field: &Field, row: RowId| {
            cx.spell
                .cut
                .of([&show(cx.dialect, &row.column(field.name()), &field.column.kind), &SHOWN_CHARACTERS.into()])
        };
        let values =
            fields.iter().flat_map(|field| old_and_new.map(|row| row.map_or_else(null, |row| shown(field, row))));
        let rows = rows.column(op).columns(values).limit(cx.settings.sample_rows);
        Step::new(
            "Fetch a sample",
            Action::Sample { rows, columns: fields.iter().map(|field| field.name().to_owned()).collect() },
        )
    };
    let comparison = changes.comparison(Tuning::default());
    let changed = sample(comparison.rows, comparison.op, [(!sync.key.is_empty()).then_some(T), Some(S)]);
    let deleted = changes
        .applies(Op::Delete)
        .then(|| sample(changes.leaving_rows(), Op::Delete.literal(), [Some(T), None]).needs(&[Op::Delete]));
    [changed.needs(&[Op::Insert, Op::Revive, Op::Update, Op::Move, Op::ReviveElsewhere])]
        .into_iter()
        .chain(deleted)
        .collect()
}

/// Makes the table of `--into` anew.
pub fn setup(changes: Changes) -> Vec<Step> {
    let cx = changes.cx;
    let Some(into) = &cx.settings.into else { return Vec::new() };
    let mut shape = own_table(cx, into.clone(), &[("rowsync_op", &cx.dialect.own_types.label)]);
    shape.columns.extend(changes.sync.fields.iter().map(|field| field.column.values_as(field.name())));
    let statements = [Statement::Command(cx.spell.drop_table.of([&table(into)]))].into_iter().chain(create(
        cx,
        &shape,
        Lifetime::Lasting,
        true,
    ));
    statements.map(|statement| Step::execute("Make the table for the comparison", statement)).collect()
}

/// Fills `into` with every row and its flag.
fn store_comparison(changes: Changes, into: &TableName) -> Vec<Step> {
    let store = |rows: Select, flag: Expr, row: RowId| {
        let fields = changes.sync.fields.iter().map(|field| Assignment::new(field.name(), row.column(field.name())));
        let insert = Insert::new(into, [Assignment::own("rowsync_op", flag)].into_iter().chain(fields), rows);
        Step::record(format!("Store the comparison in {}", changes.cx.label(into)), insert)
    };
    let offered = if changes.sync.key.is_empty() {
        store(changes.offered(S), text("new"), S)
    } else {
        let (join, is_new) = changes.join_target(changes.target.aliased(T));
        let arrives =
            any([is_new].into_iter().chain(changes.finds(Op::Revive).then(|| changes.target.is_soft_deleted(T))));
        let flags = [(arrives, text("new")), (any(changes.source.differs(S, T)), text("changed"))];
        store(changes.offered(S).join(join), case(flags, Some(text("identical"))), S)
    };
    let deleted = changes.finds(Op::Delete).then(|| store(changes.missing_rows(Tuning::default()), text("deleted"), T));
    [offered].into_iter().chain(deleted).collect()
}
