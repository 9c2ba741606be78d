//! Puts a program together: the steps of the syncs, and all that those turn out to need.

use itertools::Itertools;

use super::{
    Context, Creation, Form, Frame, Op, Program, Right, Step, SyncSummary,
    changes::{ChangeSet, Changes},
    context::now_variable,
    deliveries, digests, inspect, instant,
    links::Cascade,
    session,
    state::{
        backup::{Backups, number_run},
        counts, log, rejects, row, watermark,
    },
    strategy::{self, Choice},
    tables::{self, Lasting},
    wave::{self, hook_steps},
    writes,
};
use crate::{
    bind::BoundSync,
    dialect::Can,
    error::{At, Error, Result, bail},
    schema::Trigger,
    spec::{Mode, Strategy},
    sql::*,
};

/// Each table that a sync's deletes reach takes a few steps, so their sum over all syncs is bounded.
const MOST_REACHED_TABLES: usize = 20_000;

pub fn compile(cx: &Context, frame: &Frame) -> Result<Program> {
    check_limits(cx, frame)?;
    let indexes = || 0..cx.syncs.len();
    let mut sets = indexes().map(|index| ChangeSet::new(cx, index)).collect_vec();
    let choices: Vec<_> = indexes()
        .map(|index| strategy::choose(Changes::of(cx, &sets, index)).at(&cx.syncs[index].path))
        .try_collect()?;
    sets.iter_mut().zip(&choices).for_each(|(set, choice)| set.is_staged = choice.is_staged);
    let backups_of = |index: usize| {
        Backups::of(cx, &cx.syncs[index], Changes::of(cx, &sets, index).removes_rows()).at(&cx.syncs[index].path)
    };
    let backups: Vec<_> = indexes().map(backups_of).try_collect()?;

    let number_run = number_run(cx, &backups);
    let steps = wave::steps(cx, frame, &mut sets, &backups)?;
    let all_changes = indexes().map(|index| Changes::of(cx, &sets, index)).collect_vec();
    let mut program = Program {
        syncs: all_changes.iter().zip(&choices).map(|(changes, choice)| summary(*changes, choice, frame)).collect(),
        targets: cx.syncs.iter().flat_map(|sync| &sync.target.tables).map(|table| table.name.clone()).collect(),
        cannot_roll_back: cx
            .syncs
            .iter()
            .flat_map(|sync| &sync.target.tables)
            .any(|table| table.non_transactional.is_some()),
        use_schema: session::use_schema(cx),
        body: frame
            .first
            .iter()
            .cloned()
            .chain(session::require_keys(cx))
            .chain(number_run)
            .chain(steps)
            .chain(frame.last.clone())
            .chain(counts::show(&all_changes))
            .collect(),
        setup: frame.setup.clone(),
        before_deliveries: all_changes.iter().flat_map(|changes| watermark::open_early(*changes)).collect(),
        deliveries: all_changes.iter().flat_map(|changes| deliveries::of(*changes)).collect(),
        is_dry: cx.settings.rolls_back,
        ..Program::default()
    };
    if cx.settings.form == Form::Single {
        program.body = writes::as_one_statement(all_changes[0], program.body).at(&cx.syncs[0].path)?;
    } else if cx.settings.form == Form::Plain {
        program.body = writes::as_plain_statements(&all_changes, program.body)?;
    } else if !cx.only_reads() {
        program.opening = if cx.is_printed() { log::open(cx, frame) } else { Vec::new() };
        program.lock = session::lock(cx);
        (program.pre_sql, program.post_sql) =
            (hook_steps("pre_sql", &frame.pre_sql), hook_steps("post_sql", &frame.post_sql));
    }
    if cx.only_reads() && !program.deliveries.is_empty() {
        // It fills the same work tables as a run.
        program.lock = session::lock(cx);
    }
    for (changes, backups) in all_changes.iter().zip(&backups) {
        provide_lasting_tables(&mut program, *changes, backups).at(&changes.sync.path)?;
    }
    let statements = program.before_deliveries.iter().chain(&program.body).map(Step::statement).collect_vec();
    provide_variables(&mut program, cx, &statements);
    program.instant = instant::settle(cx, &mut program.body);
    program.has_large_source = all_changes.iter().any(|changes| changes.is_large());
    program.can_repeat =
        cx.syncs.iter().all(|sync| !sync.key.is_empty() && sync.pre_sql.is_empty() && sync.post_sql.is_empty());
    let work = tables::work_tables(cx, &program.body);
    program.work_setup.extend(work.setup);
    program.body.extend(work.emptying);
    program.cleanup.extend(work.cleanup);
    program.creates.extend(work.creates);
    let landed = program.deliveries.iter().filter(|_| cx.can(Can::ParallelConnections));
    program.creates.extend(landed.map(|delivery| (delivery.table.name.schema.clone(), Creation::Work)));
    program.visible_work_tables = work.visible;
    program.settings = session::settings(cx, &all_changes, &statements, frame);
    session::note_rights(cx, &mut program);
    Ok(program)
}

fn check_limits(cx: &Context, frame: &Frame) -> Result<()> {
    let mut reached = 0;
    for sync in cx.syncs {
        reached += Cascade::of(cx, sync).tables.len() - 1;
        if reached > MOST_REACHED_TABLES {
            bail!(&sync.path, "over all syncs, deletes cascade into more than {MOST_REACHED_TABLES} tables"; "split the spec, or use `mode: upsert`");
        }
        if cx.is_printed() && sync.spec.commit_every.is_some() {
            let error = Error::invalid("`commit_every` needs a loop, which printed SQL does not have");
            return Err(error.help("use `rowsync run`, or remove `commit_every`").at("commit_every").at(&sync.path));
        }
        let commits_early = cx.is_batched || sync.table().non_transactional.is_some();
        if !sync.assertions.is_empty() && commits_early {
            let error = Error::invalid("a failed `assert` could not roll back what this spec commits before it");
            return Err(error
                .help("remove `commit_every`, and use tables that have transactions")
                .at("assert")
                .at(&sync.path));
        }
        if sync.log.is_some() {
            cx.dialect.require(Can::Variables, "`log`").at("log").at(&sync.path)?;
        }
    }
    match cx.settings.form {
        Form::Single => writes::check_single(cx, frame),
        Form::Plain => writes::check_plain(cx, frame),
        _ if cx.settings.takes_digests => digests::check(cx, frame),
        _ => Ok(()),
    }
}

/// The DDL of `new_columns: add`.
fn add_columns(cx: &Context, sync: &BoundSync) -> Result<Vec<Step>> {
    let existing = sync.target.tables.iter().filter(|table| !sync.target.missing.contains(&table.name));
    let mut steps = Vec::new();
    for (table, column) in existing.cartesian_product(&sync.target.additions) {
        let (name, label, declared) = (&column.name, cx.label(&table.name), &column.declared);
        let [quoted, column_name] = [&table.name.name, name].map(|name| quoted_name(name, cx.dialect));
        let alter = format!("ALTER TABLE {quoted} ADD COLUMN {column_name} {declared}");
        if cx.settings.rolls_back {
            bail!("new_columns", "a dry run does not add `{name}` to `{label}`"; "run this first, or use `rowsync plan`: {alter}");
        }
        if cx.is_printed() && !cx.can(Can::AddColumnIfMissing) {
            bail!("new_columns", "a script that adds `{name}` to `{label}` could run only once"; "run this first, or use `rowsync run`: {alter}");
        }
        steps.push(Step::execute(
            format!("Add {name} to {label}"),
            Statement::AddColumn(table.name.clone(), tables::definition(column)),
        ));
    }
    Ok(steps)
}

/// Makes the tables that a sync needs and that stay: its target, and those of rowsync's own.
fn provide_lasting_tables(program: &mut Program, changes: Changes, backups: &Backups) -> Result<()> {
    let (cx, sync) = (changes.cx, changes.sync);
    if cx.only_reads() {
        program.setup.extend(inspect::setup(changes));
        return Ok(());
    }
    if !sync.target.missing.is_empty() {
        cx.dialect.require(Can::Variables, "`create`").at("create")?;
    }
    let targets = sync.target.tables.iter().filter(|table| sync.target.missing.contains(&table.name));
    let targets = targets.map(|table| Lasting {
        purpose: format!("Create {}", cx.label(&table.name)),
        table: (**table).clone(),
        is_numbered: false,
    });
    let log = sync.log.as_ref().map(|log| log::table(cx, log));
    let rejects = rejects::table(changes).filter(|_| !cx.settings.rolls_back);
    let own = [(row::table(changes), true), (log, true), (rejects, false)];
    program.made_for_now.extend(sync.target.missing.iter().filter(|_| cx.settings.rolls_back).cloned());
    for (lasting, is_updated) in own.iter().filter_map(|(lasting, is_updated)| Some((lasting.as_ref()?, is_updated))) {
        let rights = [Right::Select, Right::Insert].into_iter().chain(is_updated.then_some(Right::Update));
        program.rights.extend(rights.map(|right| (lasting.table.name.clone(), right)));
    }
    for lasting in targets.chain(backups.lasting_tables()).chain(own.into_iter().filter_map(|(lasting, _)| lasting)) {
        let name = lasting.table.name.clone();
        let is_made = |step: &Step| matches!(step.statement(), Statement::CreateTable(table) if table.name == name);
        let steps = tables::create_missing(cx, [lasting]);
        program.creates.extend((!steps.is_empty()).then(|| (name.schema.clone(), Creation::Lasting)));
        if !program.opening.iter().chain(&program.setup).any(is_made) {
            program.setup.extend(steps);
        }
    }
    program.setup.extend(add_columns(cx, sync)?);
    Ok(())
}

fn provide_variables(program: &mut Program, cx: &Context, statements: &Vec<Statement>) {
    let (now, is_early) = (now_variable(cx.dialect), !program.before_deliveries.is_empty());
    if cx.can(Can::Variables) && statements.has(|item| matches!(item, Item::Expr(Node::Variable(used)) if *used == now))
    {
        let take = Statement::Assign(now, Select::value(cx.spell.now.of([])));
        let first = if is_early { &mut program.before_deliveries } else { &mut program.body };
        first.insert(0, Step::execute("Take the one instant that this run uses", take));
    }
    let uses_variables = || statements.has(|item| matches!(item, Item::Expr(Node::Variable(_))));
    if let Some(create) = cx.spell.variable_table.as_ref().filter(|_| uses_variables()) {
        let create = Step::execute("Make a place for variables", Statement::Command(create.of([])));
        if is_early {
            program.before_deliveries.insert(0, create)
        } else {
            program.work_setup.push(create)
        }
        program.cleanup.push(Statement::Command(cx.spell.drop_temporary_table.of([&word("rowsync_variable")])));
    }
}

fn summary(changes: Changes, choice: &Choice, frame: &Frame) -> SyncSummary {
    let sync = changes.sync;
    let deletes = match sync.mode {
        Mode::History => "closes",
        _ if sync.soft_deletes => "marks as deleted",
        _ => "deletes",
    };
    let verbs = [(Op::Insert, "inserts"), (Op::Update, "updates"), (Op::Delete, deletes)];
    let verbs = verbs.into_iter().filter(|(op, _)| changes.applies(*op)).map(|(_, verb)| verb).join(", ");
    let key = if sync.key.is_empty() { "without a key".into() } else { format!("by {}", sync.key_names().join(", ")) };
    let updates = changes.applies(Op::Update) || changes.applies(Op::Delete) && !changes.removes_rows();
    let fires = |trigger: &&Trigger| {
        trigger.on_insert && changes.applies(Op::Insert)
            || trigger.on_update && updates
            || trigger.on_delete && changes.removes_rows()
    };
    SyncSummary {
        name: sync.name.clone(),
        description: format!(
            "{} follows {} ({} {key}): {verbs}",
            changes.target.label(),
            changes.source.label(),
            sync.spec.mode.filter(|_| sync.source.landing.is_some()).unwrap_or(sync.mode)
        ),
        strategy: if choice.is_staged { Strategy::Staged } else { Strategy::Direct },
        reason: choice.reason.into(),
        reported: changes.reported(),
        is_exact: frame.pre_sql.is_empty() && sync.pre_sql.is_empty() && !sync.place.depends_on_earlier,
        has_masks: !sync.source.as_written().masks.is_empty(),
        has_capture: sync.capture.is_some(),
        hints: sync.spec.hints.iter().map(|hint| hint.0.clone()).collect(),
        triggers: sync
            .target
            .tables
            .iter()
            .flat_map(|table| &table.triggers)
            .filter(fires)
            .map(|trigger| trigger.name.clone())
            .collect(),
    }
}
