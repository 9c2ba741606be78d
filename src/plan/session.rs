//! What a program needs of its connection: session variables, the lock, and rights.

use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    Action, Context, Creation, Frame, Guard, Lock, Program, REFUSAL_PREFIX, Right, Step,
    changes::Changes,
    tables::{create, own_table, with_primary_key},
};
use crate::{
    bind::BoundSync,
    dialect::{Purpose, Spelling},
    schema::{ForeignKey, Origin},
    spec::Period,
    sql::*,
};

pub fn settings(
    cx: &Context,
    all_changes: &[Changes],
    statements: &Vec<Statement>,
    frame: &Frame,
) -> Vec<(String, String)> {
    let (dialect, keys) = (cx.dialect, &cx.catalog.foreign_keys);
    let is_linked = |table: &TableName| keys.of(table).chain(keys.to(table)).next().is_some();
    let has_keys = cx.syncs.iter().flat_map(|sync| &sync.target.tables).any(|table| is_linked(&table.name));
    let lists_values = |sync: &BoundSync| {
        let mut words = sync.row_fragments().chain(&sync.source.query).flat_map(|fragment| &fragment.words);
        words.any(|word| word.eq_ignore_ascii_case("group_concat"))
    };
    let purposes = [
        (Purpose::Transaction, cx.settings.owns_transaction),
        (Purpose::ForeignKeys, has_keys || cx.catalog.origin == Origin::Spec),
        (
            Purpose::LargeTables,
            all_changes.iter().any(|changes| changes.is_large() && (changes.is_staged || !cx.is_printed())),
        ),
        (Purpose::LongLists, cx.syncs.iter().any(lists_values)),
        (Purpose::Watermark, cx.syncs.iter().any(|sync| sync.watermark.is_some())),
        (
            Purpose::Recursion,
            statements.has(|item| matches!(item, Item::Query(Query::With { is_recursive: true, .. }))),
        ),
    ];
    // The syncs share a connection, so the longest timeout holds for all.
    let longest = |purpose, timeout: fn(&BoundSync) -> Option<Period>| {
        let longest = cx.syncs.iter().filter_map(timeout).map(|timeout| timeout.0).max();
        longest.map(|timeout| dialect.timeout_settings(purpose, timeout)).unwrap_or_default()
    };
    let mut settings: IndexMap<_, _> = dialect.settings().into_iter().collect();
    settings.extend(
        purposes.into_iter().filter(|(_, is_needed)| *is_needed).flat_map(|(purpose, _)| dialect.settings_for(purpose)),
    );
    settings.extend(longest(Purpose::LockTimeout, |sync| sync.spec.lock_timeout));
    settings.extend(longest(Purpose::StatementTimeout, |sync| sync.spec.statement_timeout));
    settings.extend(frame.settings.clone());
    settings.into_iter().collect()
}

pub fn lock(cx: &Context) -> Lock {
    const NAMED: usize = 3;
    let tables =
        cx.syncs.iter().flat_map(|sync| &sync.target.tables).map(|table| &table.name).unique().sorted().collect_vec();
    let names = tables
        .iter()
        .take(NAMED)
        .map(|table| cx.label(table))
        .chain((tables.len() > NAMED).then(|| "…".into()))
        .join(", ");
    let busy = text(format!("{REFUSAL_PREFIX}another run holds {names}"));
    let each = |spelling: &Spelling<2>| {
        tables.iter().map(|table| spelling.of([&cx.schema_of(table), &text(&table.name)])).collect_vec()
    };
    // SQLite and the server's parser both limit how long one condition can be.
    let attempts = |take| {
        each(take)
            .chunks(256)
            .map(|locks| Guard::new(Select::when([all(locks.to_vec()).negated()]), busy.clone()))
            .collect()
    };
    match (&cx.spell.transaction_lock, &cx.spell.lock) {
        (Some(take), for_session) => {
            let session_attempts = for_session.as_ref().map(attempts).unwrap_or_default();
            Lock { attempts: attempts(take), session_attempts, is_transactional: true, ..Lock::default() }
        }
        (_, Some(take)) => {
            let release = cx.spell.unlock.iter().flat_map(each).map(Statement::Command).collect();
            Lock { attempts: attempts(take), release, ..Lock::default() }
        }
        _ if cx.spell.lock_rows.is_some() && cx.settings.owns_transaction => lock_by_rows(cx, &tables, &busy),
        _ => Lock::default(),
    }
}

/// Locks a row for each target, in a table of its schema.
fn lock_by_rows(cx: &Context, tables: &[&TableName], busy: &Expr) -> Lock {
    let mut lock = Lock { is_transactional: true, ..Lock::default() };
    let (row, wanted, counted) = (RowId::fresh("l"), RowId::fresh("n"), RowId::fresh("c"));
    for tables in tables.chunk_by(|a, b| a.schema == b.schema) {
        let locks = own_table(cx, tables[0].sibling("rowsync_lock"), &[("target", &cx.dialect.own_types.name)]);
        let locks = with_primary_key(locks, vec!["target".into()]);
        if cx.is_printed() || !cx.catalog.has(&locks.name) {
            lock.setup.extend(create(cx, &locks, Lifetime::Lasting, false));
        }
        let names = texts(tables.iter().map(|table| &table.name));
        let rows =
            |names: Vec<Expr>| Relation::itself(&locks.name, row).rows().filter([row.own("target").is_in(names)]);
        let listed = Query::union_all(names.iter().map(|name| Select::value(name.called("name")))).rows(wanted);
        let missing = listed.filter([rows(vec![wanted.own("name")]).not_exists()]);
        let insert = Insert::new(&locks.name, [Assignment::own("target", wanted.own("name"))], missing);
        lock.setup.push(Statement::Write(Insert { on_duplicate: insert.columns.clone(), ..insert }.into()));
        let taken = Select { locking: Locking::IfFree, ..rows(names).column(row.own("target")) };
        let too_few = taken
            .nested(row)
            .column(count_all().called("n"))
            .nested(counted)
            .filter([counted.own("n").below(number(tables.len()))]);
        lock.attempts.push(Guard::new(too_few, busy.clone()));
    }
    lock
}

/// Refuses a connection on which the actions of foreign keys would not happen.
pub fn require_keys(cx: &Context) -> Option<Step> {
    let are_off = cx.spell.keys_are_off.as_ref().filter(|_| cx.is_printed())?;
    let keys = &cx.catalog.foreign_keys;
    let acts_below =
        |table| keys.descend([table], |_| true).into_iter().any(|parent| keys.to(parent).any(ForeignKey::acts));
    let mut targets = cx.syncs.iter().flat_map(|sync| &sync.target.tables);
    targets.any(|table| acts_below(&table.name)).then(|| {
        let reason = "foreign keys are off, and cannot be turned on inside a transaction. Let the host run PRAGMA foreign_keys = ON first";
        Guard::new(Select::when([are_off.of([])]), message![REFUSAL_PREFIX, reason]).step("Refuse a connection without foreign keys")
    })
}

/// A joined DELETE fails without a current schema on some engines, even if every name has its own.
pub fn use_schema(cx: &Context) -> Option<Statement> {
    let lacks_one = cx.catalog.origin == Origin::Server && cx.catalog.search_path.is_empty();
    let schema = identifier(&cx.syncs.first()?.table().name.schema);
    cx.spell.use_schema.as_ref().filter(|_| lacks_one).map(|command| Statement::Command(command.of([&schema])))
}

fn rights_for(write: &Write) -> &'static [Right] {
    match write {
        Write::Insert(insert) if insert.on_duplicate.is_empty() => &[Right::Insert],
        Write::Update { .. } => &[Right::Update],
        Write::Delete { .. } => &[Right::Delete],
        Write::Merge(Merge { delete: Some(_), .. }) => &[Right::Insert, Right::Update, Right::Delete],
        Write::Insert(_) | Write::Merge(_) => &[Right::Insert, Right::Update],
    }
}

/// Adds the rights on the tables that stay.
pub fn note_rights(cx: &Context, program: &mut Program) {
    let keys = &cx.catalog.foreign_keys;
    for sync in cx.syncs {
        let targets = || sync.target.tables.iter().map(|table| &table.name);
        let parents = targets().flat_map(|table| keys.of(table)).map(|key| &key.parent);
        let children = targets().filter(|_| sync.removes_rows()).flat_map(|table| keys.to(table)).map(|key| &key.child);
        let is_landing = |name| cx.catalog.tables.get(name).is_some_and(|table| table.is_landing());
        let read = sync.reads.iter().filter(|name| !is_landing(*name)).chain(targets()).chain(parents).chain(children);
        program.rights.extend(read.map(|table| (table.clone(), Right::Select)));
    }
    for write in program.body.iter().flat_map(Step::writes) {
        program.rights.extend(rights_for(write).iter().map(|right| (write.table().clone(), *right)));
    }
    // A run can do without the table of locks, and says so.
    let lock_setup = program.lock.setup.iter().filter(|_| cx.is_printed());
    let records = program.body.iter().filter(|step| matches!(step.action, Action::Record(_)) && !cx.only_reads());
    for statement in records.map(Step::statement).chain(lock_setup.cloned()) {
        match &statement {
            Statement::Write(write) if !program.visible_work_tables.contains(write.table()) => {
                let rights = rights_for(write).iter().chain([&Right::Select]);
                program.rights.extend(rights.map(|right| (write.table().clone(), *right)));
            }
            Statement::CreateTable(table) => program.creates.extend([(table.name.schema.clone(), Creation::Lasting)]),
            _ => {}
        }
    }
    let numbers = |sync: &&BoundSync| sync.fields.iter().any(|field| field.column.numbered);
    let numbering = cx.syncs.iter().filter(numbers).filter(|_| cx.spell.advance_sequence.is_some());
    program.sequences.extend(numbering.map(|sync| sync.table().name.schema.clone()));
}
