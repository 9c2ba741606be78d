//! Finds the change set: into a work table for a staged sync, and else just to count it.

use itertools::Itertools;

use super::{Changes, Store, Tuning, comparison::Comparison};
use crate::{
    bind::Field,
    plan::{
        FirstLoad, Op, Sharing, Step,
        links::{clearable_columns, fragile_keys},
        source::{Detail, S, is_joined, mark_column},
        tables::{self, own_table, with_index, with_primary_key},
        target::T,
    },
    schema::{ForeignKey, Kind, Table},
    spec::Mode,
    sql::*,
};

/// One pass over the tables.
struct Pass {
    purpose: String,
    rows: Select,
    op: Expr,
    /// The work table's other columns.
    values: Vec<Assignment>,
    sharing: Sharing,
}

/// `is_bounded` says that the server can hold one side of the join in memory.
fn tuning(changes: Changes, sharing: &Sharing, is_bounded: bool) -> Tuning {
    let is_bounded = is_bounded || sharing.is_ranged() && changes.splits_both_sides();
    let hashed = is_bounded && changes.can_force_hash_join();
    Tuning { hashed, ranged: sharing.is_ranged() }
}

fn passes(changes: Changes) -> Vec<Pass> {
    let (sync, source, target) = (changes.sync, changes.source.label(), changes.target.label());
    let copy = |row: RowId, field: &Field| Assignment::new(field.name(), row.column(field.name()));
    // A feed is short, and each of its rows is best looked up.
    let sharing = if sync.mode == Mode::Changes { changes.whole_source_sharing() } else { changes.source_sharing() };
    let by_source = tuning(changes, &sharing, false);
    if let Some(Comparison { rows, op, .. }) = changes.full_comparison(by_source) {
        let either = |field: &Field| match sync.is_key(field) {
            true => Assignment::new(field.name(), S.column(field.name()).or_else(T.column(field.name()))),
            false => copy(S, field),
        };
        let purpose = format!("Find the rows that differ between {source} and {target}");
        return vec![Pass { purpose, rows, op, values: sync.fields.iter().map(either).collect(), sharing }];
    }
    let Comparison { rows, op, .. } = changes.comparison(by_source);
    let values = sync.fields.iter().map(|field| copy(S, field)).chain(changes.shard_columns()).collect();
    let mut passes =
        vec![Pass { purpose: format!("Find the rows of {source} that are new or changed"), rows, op, values, sharing }];
    if changes.finds(Op::Delete) && !sync.key.is_empty() {
        let scans_target =
            sync.deletes_missing() && sync.key_fields().any(|field| !changes.source.can_match_null(field));
        let sharing = if scans_target { changes.target_sharing() } else { changes.whole_source_sharing() };
        let former_shard = sync.is_sharded().then(|| Assignment::own("rowsync_from", T.own("rowsync_shard")));
        passes.push(Pass {
            purpose: format!("Find the rows to delete from {target}"),
            rows: changes.missing_rows(tuning(changes, &sharing, scans_target && changes.is_large())),
            op: Op::Delete.literal(),
            values: sync.key_fields().map(|field| copy(T, field)).chain(former_shard).collect(),
            sharing,
        });
    }
    passes
}

fn work_shape(changes: Changes) -> Table {
    const LONGEST_KEY: u64 = 700;
    let (cx, sync, types) = (changes.cx, changes.sync, &changes.cx.dialect.own_types);
    let mut table = own_table(cx, TableName::default(), &[("rowsync_op", &types.letter)]);
    let columns = sync.fields.iter().map(|field| &field.column).chain(changes.carried_columns());
    table.columns.extend(columns.map(|column| column.values_as(&column.name)));
    // Rows that are written in order of depth are found by their parents.
    let is_chain = |key: &&ForeignKey| key.child == key.parent && clearable_columns(sync, key).is_empty();
    table = fragile_keys(cx, sync).filter(is_chain).fold(table, |table, key| with_index(table, key.columns.clone()));
    let key = sync.key_names().into_iter().map(str::to_owned).collect_vec();
    let length = |field: &Field| match field.column.kind {
        Kind::Text { chars: Some(length), .. } | Kind::Binary { bytes: Some(length), .. } => length,
        _ => 8,
    };
    let is_identity = sync.table().identity().is_some_and(|identity| identity == key)
        && sync.key_fields().map(length).sum::<u64>() <= LONGEST_KEY;
    if is_identity && sync.spec.commit_every.is_none() && !sync.is_sharded() {
        // A row that leaves the source between two passes is listed by both, so the op is part of the key.
        return with_primary_key(table, [key, vec!["rowsync_op".into()]].concat());
    }
    table = with_index(table, key);
    for name in ["rowsync_shard", "rowsync_from"].into_iter().filter(|_| sync.is_sharded()) {
        table.columns.extend(own_table(cx, TableName::default(), &[(name, &types.count)]).columns);
        table = with_index(table, vec![name.into()]);
    }
    table
}

fn count_by_op(changes: Changes, purpose: impl Into<String>, rows: Rows) -> Step {
    let id = RowId::fresh("c");
    let op = id.own("rowsync_op");
    changes.count(purpose, Select { group_by: vec![op.clone()], ..rows.aliased(id).rows().columns([op, count_all()]) })
}

/// Stores the bad rows, so that counting, showing and keeping them take one read.
fn store_rejects(changes: Changes) -> Option<(Step, TableName)> {
    let (cx, sync, sharing) = (changes.cx, changes.sync, changes.source_sharing());
    let (rows, reason) = changes.in_ranges_if(sharing.is_ranged()).rejected(Detail::Everything)?;
    let has_origin = sync.watermark.is_some() && sync.source.shard_count() > 1;
    let texts = ["rowsync_reason", "rowsync_row"].into_iter().chain(has_origin.then_some("rowsync_origin"));
    let mut shape =
        own_table(cx, TableName::default(), &texts.map(|name| (name, &cx.dialect.own_types.text)).collect_vec());
    shape.columns.extend(sync.watermark.iter().map(|mark| mark_column(cx, mark)));
    if let Some(capture) = &sync.capture {
        let noted =
            sync.captured_key().filter_map(|(field, name)| Some(capture.log.column(name)?.values_as(field.name())));
        shape.columns.extend(noted);
    }
    let copied = shape.columns[1..].iter().map(|column| Assignment::new(&column.name, S.column(&column.name)));
    let values = [Assignment::own("rowsync_reason", reason)].into_iter().chain(copied).collect();
    let work = tables::work_table(cx, sync, ("work", "rejects"), shape, cx.settings.workers > 1 && sharing.is_shared());
    Some((tables::fill("Find the bad rows", &work, values, rows).shared(sharing), work.table.name))
}

fn stage(changes: Changes, passes: Vec<Pass>) -> (Vec<Step>, Store) {
    let cx = changes.cx;
    let is_shared = cx.settings.workers > 1 && passes.iter().any(|pass| pass.sharing.is_shared());
    let work = tables::work_table(cx, changes.sync, ("work", ""), work_shape(changes), is_shared);
    let (find_rejects, rejects) = store_rejects(changes).unzip();
    let mut steps = Vec::from_iter(find_rejects);
    for Pass { purpose, rows, op, values, sharing } in passes {
        let values = [Assignment::own("rowsync_op", op)].into_iter().chain(values).collect();
        steps.push(tables::fill(purpose, &work, values, rows).shared(sharing));
    }
    let name = work.table.name;
    let joined = changes.sync.fields.iter().filter(|field| is_joined(cx, changes.sync, field)).map(Field::name);
    steps.extend(tables::analyze(cx, &name, &["rowsync_op"].into_iter().chain(joined).collect_vec()));
    steps.extend((!cx.is_printed()).then(|| count_by_op(changes, "Count the changes", Rows::from(&name))));
    (steps, Store { changes: Some(name), rejects, kept: None })
}

fn count(changes: Changes, passes: Vec<Pass>) -> Vec<Step> {
    let count_source = || {
        let counts = changes.offered(S).columns([Op::Insert.literal(), count_all()]);
        changes.count(format!("Count the rows of {}", changes.source.label()), counts)
    };
    let mut while_empty = first_load(changes, count_source).filter(|_| !changes.finds(Op::LandsOutside));
    let count_pass = |Pass { purpose, rows, op, sharing, .. }| {
        let ops = Rows::Query(rows.column(op.called("rowsync_op")).into());
        Step { first_load: while_empty.take(), ..count_by_op(changes, purpose, ops).shared(sharing) }
    };
    passes.into_iter().map(count_pass).collect()
}

/// `step`, to take the place of another while the target is empty.
pub fn first_load(changes: Changes, step: impl FnOnce() -> Step) -> Option<Box<FirstLoad>> {
    (changes.has_empty_target() && !changes.is_staged && changes.unfilled_column().is_none()).then(|| {
        Box::new(FirstLoad { any_row: changes.target.aliased(T).rows().column(number(1)).limit(1), step: step() })
    })
}

/// The steps that find the changes, and where they are afterwards.
pub fn scan(changes: Changes) -> (Vec<Step>, Store) {
    let (cx, sync) = (changes.cx, changes.sync);
    if cx.is_printed() && !changes.is_staged {
        return Default::default();
    }
    let mut passes = passes(changes);
    // Where there are no ranges, an engine that can split the work itself is told how many workers to use.
    let is_one_large_read =
        changes.is_large() && sync.watermark.is_none() && passes.iter().all(|pass| !pass.sharing.is_ranged());
    // Each subquery would take threads of its own, of which a small tenant has too few.
    let conditions = [&sync.source.filter, &sync.target.scope, &sync.target.shard_by].into_iter().flatten();
    let has_subqueries = sync.row_fragments().chain(conditions).any(|fragment| !fragment.tables.is_empty());
    if let Some(parallel) =
        cx.spell.parallel_hint.as_ref().filter(|_| is_one_large_read && !has_subqueries && sync.spec.hints.is_empty())
    {
        passes.iter_mut().for_each(|pass| pass.rows.hints.push(parallel.of([&number(cx.settings.workers)])));
    }
    let (found, store) = match changes.is_staged && !cx.only_reads() {
        true => stage(changes, passes),
        false => (count(changes, passes), Store::default()),
    };
    let tally_if = |is_needed: bool, op| is_needed.then(|| changes.tally(op)).flatten();
    let first = [
        tally_if(sync.mode == Mode::Append, Op::Offered),
        tally_if(sync.log.is_some() || cx.settings.measures, Op::Read),
        tally_if(sync.can_be_open_twice() && !cx.only_reads(), Op::OpenTwice),
    ];
    let first = first.into_iter().flatten().map(|step| step.shared(changes.whole_source_sharing()));
    let last = tally_if(changes.finds(Op::Delete) && sync.key.is_empty(), Op::Delete);
    (first.chain(found).chain(last).collect(), store)
}
