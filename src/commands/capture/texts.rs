//! The SQL of a capture that only its engine's template can write: triggers, and questions to the catalog.

use itertools::Itertools;
use minijinja::{Value, context, value::Serde};
use serde::Serialize;

use crate::{
    bind::{BoundSync, Capture},
    dialect::Can,
    emit::Printer,
    plan::{
        Context,
        capture::{CaptureTrigger, Duty, triggers},
    },
    schema::{ForeignKey, Table},
    sql::*,
};

/// A table as a catalog is asked for it. All of it is SQL.
#[derive(Serialize)]
struct Sought {
    schema: String,
    name: String,
    /// The name as a statement has it, and that as a text value.
    sql: String,
    sql_text: String,
    /// Matches the name however the engine encodes it for a file.
    pattern: String,
}

fn sought<'a>(cx: &Context, printer: &Printer, names: impl IntoIterator<Item = &'a TableName>) -> Value {
    let describe = |name: &TableName| {
        let pattern = name.name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "%");
        let sql = printer.expr(&table(name));
        Sought {
            schema: printer.expr(&cx.schema_of(name)),
            name: text_literal(&name.name, cx.dialect),
            sql_text: text_literal(&sql, cx.dialect),
            pattern: text_literal(&pattern, cx.dialect),
            sql,
        }
    };
    Value::from(Serde(names.into_iter().unique().map(describe).collect_vec()))
}

fn sources(sync: &BoundSync) -> impl Iterator<Item = &Table> + Clone {
    sync.source.shards.iter().map(|shard| &*shard.table)
}

/// Whether the session's time zone can decide a value, or which rows are read.
fn follows_zone(sync: &BoundSync) -> bool {
    let computed = sync.row_fragments().filter(|fragment| fragment.as_column().is_none());
    let mut fragments = computed.chain(sync.source.fragments());
    let instants = || sync.source.columns.iter().filter(|column| column.kind.is_zoned());
    sync.fields.iter().any(|field| field.column.kind.is_zoned() != field.value_type.kind.is_zoned())
        || fragments.any(|fragment| instants().any(|column| fragment.mentions(&column.name)))
}

/// The query for `Capture::proof`.
pub fn proof(cx: &Context, printer: &Printer, sync: &BoundSync, capture: &Capture) -> String {
    let triggers = triggers(cx, sync, capture);
    let (sources, watched) = (sources(sync), triggers.iter().map(|trigger| trigger.table).unique());
    let tables = sources.clone().chain(sync.target.tables.iter().map(|table| &**table)).chain([&capture.log]);
    let literal = |name: &String| text_literal(name, cx.dialect);
    let collated = sources.clone().flat_map(|table| &table.columns).filter(|column| column.collation.is_some());
    let has_generated = |table: &Table| table.columns.iter().any(|column| column.generated);
    let values = context! {
        sources => sought(cx, printer, sources.clone().map(|table| &table.name)),
        tables => sought(cx, printer, tables.clone().map(|table| &table.name)),
        altered => sought(cx, printer, tables.map(|table| &table.name).chain(watched.clone())),
        follows_zone => follows_zone(sync),
        checks_virtual_columns => cx.can(Can::ClocksInVirtualColumns) && sources.clone().any(has_generated),
        watched => sought(cx, printer, watched.clone()),
        triggers => triggers.iter().map(|trigger| literal(&trigger.name)).collect_vec(),
        // A run reads the foreign keys itself.
        counts_keys => cx.is_printed(),
        acting_keys => watched.flat_map(|table| cx.catalog.foreign_keys.of(table)).filter(|key| key.acts()).count(),
        unique_indexes => sources.flat_map(Table::unique_indexes).filter(|index| !index.primary).count(),
        collated => collated.map(|column| literal(&column.name)).collect_vec(),
        innodb_tables => cx.spell.innodb_tables.as_ref().map(|view| view.text()),
    };
    printer.render_capture("proof", values)
}

/// A query for the open transactions that have written a source, by one of the server's views of locks.
pub fn open_writers(cx: &Context, printer: &Printer, sync: &BoundSync, is_global: bool) -> String {
    let sources = sought(cx, printer, sources(sync).map(|table| &table.name));
    printer.render_capture("writers", context! { sources, is_global })
}

/// What can break the application's writes while the triggers are there.
pub fn hazards(cx: &Context, printer: &Printer, sync: &BoundSync, capture: &Capture) -> Vec<String> {
    let triggers = triggers(cx, sync, capture);
    let is_source = |name: &&TableName| sources(sync).any(|source| source.name == **name);
    let parents = triggers.iter().map(|trigger| trigger.table).filter(|name| !is_source(name)).unique();
    let values = context! {
        source => cx.labels(sources(sync).map(|table| &table.name)),
        key => capture.key_columns().iter().map(|column| &column.name).join(", "),
        log => cx.label(&capture.log.name),
        fails_under_locks => cx.can(Can::LockedTriggersFail),
        parents => parents.map(|name| cx.label(name)).join(", "),
    };
    printer.render_capture("hazards", values).lines().map(|line| format!("{}: {line}", sync.name)).collect()
}

/// The statements that make one trigger. `has_row_id` is about its table.
pub fn create(printer: &Printer, capture: &Capture, trigger: &CaptureTrigger, has_row_id: bool) -> Vec<String> {
    let dialect = &printer.dialect;
    let name = |name: &str| quoted_name(name, dialect);
    let names = |names: &[String]| names.iter().map(|own| name(own)).collect_vec();
    let qualified = |table: &TableName| format!("{}.{}", name(&table.schema), name(&table.name));
    // A body without its own schema's name still works when that is restored under another.
    let near =
        |table: &TableName| if table.schema == trigger.table.schema { name(&table.name) } else { qualified(table) };
    let link = |key: &&ForeignKey| {
        let pairs = names(&key.columns).into_iter().zip(names(&key.referenced));
        context! { child => near(&key.child), pairs => pairs.map(|(own, parents)| vec![own, parents]).collect_vec() }
    };
    let quoted = |columns: &Vec<&str>| columns.iter().map(|own| name(own)).collect_vec();
    let (duty, event, detail) = match &trigger.duty {
        Duty::NoteInsert => ("row", "INSERT", Value::from(())),
        Duty::NoteUpdate => ("row", "UPDATE", Value::from(())),
        Duty::NoteDelete => ("row", "DELETE", Value::from(())),
        Duty::NoteDisplaced { on_update, indexes, defaulted } => {
            let indexes = indexes.iter().map(quoted).chain(has_row_id.then(|| vec!["_rowid_".into()])).collect_vec();
            (
                "displaced",
                if *on_update { "UPDATE" } else { "INSERT" },
                context! { indexes, defaulted => quoted(defaulted) },
            )
        }
        Duty::NoteDescendants(chain) => ("descendants", "DELETE", chain.iter().map(link).collect()),
        Duty::FlagDelete => ("flag", "DELETE", Value::from(())),
        Duty::FlagUpdate(columns) => ("flag", "UPDATE", quoted(columns).into()),
    };
    let values = context! {
        duty,
        event,
        detail,
        schema => name(&trigger.table.schema),
        name => name(&trigger.name),
        table => name(&trigger.table.name),
        log => near(&capture.log.name),
        qualified_log => qualified(&capture.log.name),
        key => capture.key_columns().iter().map(|column| name(&column.name)).collect_vec(),
        id => dialect.spell.new_entry_id.as_ref().map_or("NULL", |id| id.text()),
    };
    statements(printer, values, "create")
}

pub fn drop(printer: &Printer, table: &TableName, trigger: &str) -> Vec<String> {
    let name = |name: &str| quoted_name(name, &printer.dialect);
    statements(
        printer,
        context! { schema => name(&table.schema), table => name(&table.name), name => name(trigger) },
        "drop",
    )
}

/// The template parts its statements by a NUL, which no name can hold.
fn statements(printer: &Printer, values: Value, part: &str) -> Vec<String> {
    let rendered = printer.render_capture(part, context! { next => "\0", ..values });
    rendered.split('\0').map(|statement| statement.trim().to_owned()).collect()
}
