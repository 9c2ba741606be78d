//! Writes that need no session: each carries its guards inside it.

use itertools::Itertools;

use super::late::advance_sequence;
use crate::{
    bind::{BoundSync, Field},
    dialect::Can,
    error::{At, Error, Result},
    plan::{Action, Cause, Context, Frame, Op, Step, changes::Changes, source::S},
    schema::Rule,
    spec::{Limit, Mode},
    sql::*,
};

fn refuse(why: &str) -> Error {
    Error::invalid(format!("plain statements cannot do this safely: {why}"))
        .help("use --format procedure or a script, or have a saved plan approved (rowsync plan --html --out)")
}

/// What takes a session, each with whether this sync has it.
pub(super) fn obstacles_without_session(cx: &Context, frame: &Frame, sync: &BoundSync) -> [(bool, &'static str); 8] {
    let hooks = [&frame.pre_sql, &frame.post_sql, &sync.pre_sql, &sync.post_sql];
    let mut tables = sync.reads.iter().chain([&sync.table().name]).filter_map(|name| cx.catalog.tables.get(name));
    let target = &sync.target;
    let is_updated = |name: &String| sync.field(name).is_some_and(|field| field.updated && !sync.is_key(field));
    let mut followers = cx.catalog.foreign_keys.to(&sync.table().name).filter(|key| key.on_update == Rule::Cascade);
    let may_swap = cx.can(Can::SwapsUniqueValues) && followers.any(|key| key.referenced.iter().any(is_updated));
    [
        (may_swap, "children would follow two values that swap, and both end at one parent"),
        (!frame.first.is_empty(), "an undo takes several steps"),
        (hooks.iter().any(|hooks| !hooks.is_empty()), "pre_sql and post_sql are statements of their own"),
        (!sync.assertions.is_empty(), "`assert` is tested between the write and the commit"),
        (!frame.settings.is_empty(), "`settings` are statements of their own"),
        (!target.missing.is_empty() || !target.additions.is_empty(), "the target has to be created or altered first"),
        (
            sync.table().has_triggers_or_rules(),
            "what the target's triggers and rules do can only be checked after the write",
        ),
        (tables.any(|table| table.row_security), "row security could hide rows from it"),
    ]
}

pub fn check_plain(cx: &Context, frame: &Frame) -> Result<()> {
    for sync in cx.syncs {
        let has_period = sync.mode == Mode::History && sync.track.valid_from.is_some() && sync.track.valid_to.is_some();
        let lacks_rejects = sync.reject.as_ref().is_some_and(|reject| !cx.catalog.has(&reject.into));
        let limits_share = matches!(sync.spec.max_updates, Some(Limit::Percent(_))) && sync.deletes_missing();
        let own = [
            (limits_share, "a percentage in `max_updates` is of the rows before the deletes"),
            (has_period, "a version must open at the instant at which the last one closes"),
            (lacks_rejects, "the table for rejected rows has to be created first, by a run or a script"),
        ];
        if let Some((_, why)) = obstacles_without_session(cx, frame, sync).into_iter().chain(own).find(|(has, _)| *has)
        {
            return Err(refuse(why)).at(&sync.path);
        }
    }
    Ok(())
}

fn copied_ids<'a>(changes: Changes<'a>) -> impl Iterator<Item = &'a Field> {
    changes.sync.fields.iter().filter(move |field| field.column.numbered && changes.applies(Op::Insert))
}

/// Conditions that always hold, and move the sequences past the copied ids on the way.
pub(super) fn advancing_sequences(changes: Changes) -> Vec<Expr> {
    let advance = |field: &Field| {
        let ids = changes.offered(S).column(S.column(field.name())).scalar();
        let relation = changes.cx.spell.alias.of([&ids, &word("ids")]);
        let advance = advance_sequence(changes, changes.sync.table(), &relation, field)?;
        Some(Query::Given(advance).rows(RowId::fresh("q")).count().at_least(0))
    };
    copied_ids(changes).filter_map(advance).collect()
}

/// Guards for a session whose mode rowsync cannot set.
pub(super) fn zero_ids(changes: Changes) -> Vec<Step> {
    let ops = changes.applied_of(&[Op::Insert, Op::Revive, Op::Update]);
    let guard = |field: &Field| {
        let reason = text(format!("{} 0 would become a new id. Use --format procedure", field.name()));
        let rows = changes.changed(&ops).filter([S.column(field.name()).equals(0)]);
        changes.guard("Refuse an id of 0", rows, reason).needs(&ops).of_sync(changes.index)
    };
    copied_ids(changes).filter(|_| changes.cx.can(Can::NumbersZero)).map(guard).collect()
}

pub(super) fn guarded<'g>(cx: &Context, write: &Write, guards: impl IntoIterator<Item = &'g Step>) -> Write {
    write.only_where(guards.into_iter().filter_map(|step| match &step.action {
        Action::Guard(guard) => guard.as_condition(&step.purpose, cx.spell),
        _ => None,
    }))
}

/// Whether `guard` is about the rows of `write`.
fn concerns(guard: &Step, write: &Step) -> bool {
    let is_about_deletes = matches!(&guard.action, Action::Guard(guard) if guard.cause != Cause::Data);
    let ops = if is_about_deletes { &[Op::Delete][..] } else { &guard.needs };
    ops.is_empty() || ops.iter().any(|op| write.needs.contains(op))
}

/// Keeps the writes. A sync's first carries all of its guards, and each later one those that concern it.
pub fn as_plain_statements(all_changes: &[Changes], steps: Vec<Step>) -> Result<Vec<Step>> {
    let cx = all_changes[0].cx;
    let mut guards = all_changes.iter().map(|changes| zero_ids(*changes)).collect_vec();
    // For each sync, how many of its guards some write carries.
    let mut carried = vec![None; guards.len()];
    let mut statements = Vec::new();
    for step in steps {
        match (&step.action, step.sync) {
            (Action::Guard(_), Some(sync)) => guards[sync].push(step),
            (Action::Guard(_), None) => guards.iter_mut().for_each(|own| own.push(step.clone())),
            (Action::Write(write) | Action::Record(write), Some(sync)) => {
                let (earlier, fresh) = guards[sync].split_at(carried[sync].unwrap_or(0));
                let own = earlier.iter().filter(|guard| concerns(guard, &step)).chain(fresh);
                let adds_rows = matches!(&step.action, Action::Write(Write::Insert(_) | Write::Merge(_)));
                let advances = advancing_sequences(all_changes[sync]).into_iter().filter(|_| adds_rows);
                let write = guarded(cx, write, own).only_where(advances);
                let is_record = matches!(step.action, Action::Record(_));
                carried[sync] = if is_record { carried[sync] } else { Some(guards[sync].len()) };
                let action = if is_record { Action::Record(write) } else { Action::Write(write) };
                statements.push(Step { action, first_load: None, ..step });
            }
            // The insert has advanced the sequence.
            (Action::Execute(Statement::Query(_)), _) => {}
            _ => return Err(refuse("its tables need each other, and so one transaction")),
        }
    }
    for ((guards, carried), sync) in guards.iter().zip(carried).zip(cx.syncs) {
        if let Some(late) = carried.and_then(|carried| guards.get(carried)) {
            return Err(refuse(&format!("the guard \"{}\" comes after the last write", late.purpose))).at(&sync.path);
        }
    }
    Ok(statements)
}
