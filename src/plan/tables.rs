//! The tables that rowsync makes: their names and their DDL.

use itertools::Itertools;

use super::{Action, Context, Creation, Step, WorkTable};
use crate::{
    bind::{BoundSync, own_name},
    dialect::Can,
    schema::{Column, Index, Kind, Origin, Table},
    sql::*,
};

/// A table that stays after the run.
pub struct Lasting {
    pub purpose: String,
    pub table: Table,
    pub is_numbered: bool,
}

/// A table of rowsync's own, from the names and types of its columns.
pub fn own_table(cx: &Context, name: TableName, columns: &[(&str, &String)]) -> Table {
    let columns = columns.iter().map(|(name, declared)| Column::declare(*name, declared, cx.dialect)).collect();
    Table { name, columns, ..Table::default() }
}

/// Whether a table of rowsync's has a column that earlier releases did not give it. It is never altered, because
/// other syncs and scripts may read it.
pub fn has_newer_column(cx: &Context, table: &TableName, name: &str) -> bool {
    cx.catalog.tables.get(table).map_or(cx.catalog.origin != Origin::Spec, |table| table.column(name).is_some())
}

pub fn with_primary_key(mut table: Table, columns: Vec<String>) -> Table {
    table.columns.iter_mut().filter(|column| columns.contains(&column.name)).for_each(|column| column.not_null = true);
    table.indexes.insert(0, Index { columns, unique: true, primary: true, ..Index::default() });
    table
}

/// Adds an index, unless there is nothing that one could hold.
pub fn with_index(mut table: Table, columns: Vec<String>) -> Table {
    let is_indexable = |name: &String| table.column(name).is_some_and(|column| column.kind != Kind::Json);
    if !columns.is_empty() && columns.iter().all(is_indexable) {
        table.indexes.push(Index { columns, ..Index::default() });
    }
    table
}

/// Names a sync's work table, which `detail` tells from its others of that `role`. A run's names are the same
/// each time, so that it clears what a dead one left. A script's follow the shape, because it drops nothing first.
pub fn work_table(
    cx: &Context,
    sync: &BoundSync,
    (role, detail): (&str, &str),
    shape: Table,
    is_shared: bool,
) -> WorkTable {
    // A pooler may give each transaction another session, which lacks the temporary tables of the last.
    let spans_transactions = (cx.is_batched || cx.is_parallel()) && cx.settings.workers > 1;
    let is_shared = is_shared || spans_transactions && cx.can(Can::TransactionalSession);
    let target = &sync.table().name;
    let namesakes = cx.writers(target).iter().take_while(|&&other| !std::ptr::eq(&cx.syncs[other], sync)).count();
    let columns = shape.columns.iter().filter(|_| cx.is_printed());
    let mut columns =
        columns.map(|column| [&column.name, &column.declared].into_iter().chain(&column.collation).join(" "));
    // Temporary tables of all schemas share one space of names on some engines.
    let is_unqualified = !is_shared && cx.can(Can::TemporaryTables) && !cx.can(Can::QualifiedTemporaryTables);
    let schema = if is_unqualified { cx.label(target) } else { String::new() };
    let mut name = own_name(cx.dialect, role, target, &format!("{namesakes}{schema}{detail}{}", columns.join(",")));
    if is_unqualified {
        name.schema.clear();
    }
    WorkTable { table: Table { name, ..shape }, is_shared }
}

pub fn fill(purpose: impl Into<String>, work: &WorkTable, values: Vec<Assignment>, rows: Select) -> Step {
    let (columns, outputs): (Vec<_>, Vec<_>) =
        values.into_iter().map(|item| (item.column.clone(), item.value.named(item.column))).unzip();
    let insert = Insert { columns, ..Insert::new(&work.table.name, [], rows.columns(outputs)) };
    Step::new(purpose, Action::Fill(work.clone().into(), insert))
}

/// Has the server gather statistics, of the `columns` by which the rows are picked and joined.
pub fn analyze(cx: &Context, name: &TableName, columns: &[&str]) -> Option<Step> {
    let columns = list(columns.iter().unique().map(|column| identifier(column)));
    let analyze = Statement::Command(cx.spell.analyze.as_ref()?.of([&table(name), &columns]));
    Some(Step::execute("Tell the optimizer how few they are", analyze))
}

pub fn definition(column: &Column) -> ColumnDefinition {
    let is_serial = column.declared.to_lowercase().trim_end_matches(['2', '4', '8']).ends_with("serial");
    ColumnDefinition {
        name: Name::new(&column.name),
        declared: match () {
            () if is_serial => "bigint".into(),
            // Outside a STRICT table, ANY turns text into numbers.
            () if column.declared.eq_ignore_ascii_case("any") => String::new(),
            // Its members are not known exactly.
            () if column.lossy_members => "varchar(255)".into(),
            () => column.declared.clone(),
        },
        collation: column.collation.clone(),
        not_null: column.not_null,
    }
}

/// The statements that create `table` with its indexes.
pub fn create(cx: &Context, table: &Table, lifetime: Lifetime, is_numbered: bool) -> Vec<Statement> {
    let part = |index: &Index, name: &String| match table.column(name).map(|column| &column.kind) {
        Some(Kind::Text { chars: None | Some(65..), .. } | Kind::Binary { bytes: None | Some(65..), .. })
            if !index.unique =>
        {
            cx.spell.index_prefix.of([&identifier(name)])
        }
        _ => identifier(name),
    };
    let (mut keys, mut later) = (Vec::new(), Vec::new());
    for (at, index) in table.indexes.iter().enumerate() {
        let parts = index.columns.iter().map(|name| part(index, name)).collect_vec();
        match (index.primary, index.unique) {
            (true, _) => keys.push((KeyKind::Primary, parts)),
            (_, true) => keys.push((KeyKind::Unique, parts)),
            _ if cx.can(Can::InlineIndexes) => keys.push((KeyKind::Plain, parts)),
            _ => {
                let [name, bare] =
                    [format!("{}_{at}", table.name.name), table.name.name.clone()].map(|name| identifier(&name));
                let create =
                    cx.spell.create_own_index.of([&name, &crate::sql::table(&table.name), &bare, &list(parts)]);
                later.push(Statement::Command(create));
            }
        }
    }
    let columns = table.columns.iter().map(definition).collect();
    let create = Statement::CreateTable(NewTable { name: table.name.clone(), lifetime, is_numbered, columns, keys });
    [create].into_iter().chain(later).collect()
}

/// Creates tables that stay, unless a run sees that they are there: an account may lack the right.
pub fn create_missing(cx: &Context, tables: impl IntoIterator<Item = Lasting>) -> Vec<Step> {
    let is_missing = |lasting: &Lasting| {
        cx.is_printed() && !cx.settings.form.is_stateless() || !cx.only_reads() && !cx.catalog.has(&lasting.table.name)
    };
    let missing = tables.into_iter().filter(is_missing).unique_by(|lasting| lasting.table.name.clone());
    let steps = |Lasting { purpose, table, is_numbered }| {
        create(cx, &table, Lifetime::Lasting, is_numbered)
            .into_iter()
            .map(move |create| Step::execute(&purpose, create))
    };
    missing.flat_map(steps).collect()
}

/// What it takes to have the work tables that some steps fill.
#[derive(Default)]
pub struct WorkTables {
    pub setup: Vec<Step>,
    /// The last steps of the transaction.
    pub emptying: Vec<Step>,
    pub cleanup: Vec<Statement>,
    pub creates: Vec<(String, Creation)>,
    /// Those that are not temporary.
    pub visible: Vec<TableName>,
}

/// The tables that one statement names more than once.
fn reopened(steps: &[Step]) -> std::collections::HashSet<TableName> {
    let named_twice = |step: &Step| {
        let mut named = Vec::new();
        step.statement().walk(&mut |item| match item {
            Item::Table(name) => named.push(name.clone()),
            // A common table is opened anew for each use.
            Item::Query(Query::With { tables, .. }) => {
                tables.walk(&mut |item| {
                    named.extend(if let Item::Table(name) = item { Some(name.clone()) } else { None })
                });
            }
            _ => {}
        });
        named.into_iter().duplicates()
    };
    steps.iter().flat_map(named_twice).collect()
}

pub fn work_tables(cx: &Context, body: &[Step]) -> WorkTables {
    let filled =
        body.iter().filter_map(|step| if let Action::Fill(work, _) = &step.action { Some(&**work) } else { None });
    let filled = filled.unique_by(|work| &work.table.name).collect_vec();
    let must_not_reopen = !filled.is_empty() && !cx.can(Can::ReopensTemporaryTables);
    let reopened = reopened(if must_not_reopen { body } else { &[] });
    let mut provided = WorkTables::default();
    for WorkTable { table: work, is_shared } in filled {
        let is_temporary = cx.can(Can::TemporaryTables) && !is_shared && !reopened.contains(&work.name);
        let (lifetime, creation, drop) = match is_temporary {
            true => (Lifetime::Temporary, Creation::Temporary, &cx.spell.drop_temporary_table),
            false => (Lifetime::Work, Creation::Work, &cx.spell.drop_table),
        };
        let drop = Statement::Command(drop.of([&table(&work.name)]));
        // A script makes its tables before it has the lock, so another may be using this one.
        let may_be_in_use = cx.is_printed() && !is_temporary;
        let statements = (!may_be_in_use).then(|| drop.clone()).into_iter();
        let statements = statements.chain(create(cx, work, lifetime, work.primary_key().is_none()));
        provided.setup.extend(statements.map(|statement| Step::execute("Make a work table", statement)));
        provided.emptying.extend(may_be_in_use.then(|| {
            let rows = Touched::matching(&work.name, RowId::fresh("w"), Vec::new());
            Step::record("Empty the work table, so that no other session ever sees its rows", rows.delete())
        }));
        provided.creates.push((work.name.schema.clone(), creation));
        provided.visible.extend((!is_temporary).then(|| work.name.clone()));
        provided.cleanup.push(drop);
    }
    provided
}
