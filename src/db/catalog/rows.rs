//! Turns the rows of the queries in `templates/catalog` into tables, columns, keys and triggers.

use crate::{
    db::Row,
    dialect::{Can, Dialect},
    schema::{Column, ColumnDefault, ForeignKey, Index, Kind, Narrowed, Rule, Table, TableName, Trigger},
    sql::lexer::is_listed,
};

pub fn name_at(row: &Row, at: usize) -> TableName {
    TableName { schema: row.text(at).to_owned(), name: row.text(at + 1).to_owned() }
}

/// The rows of each index or key, which agree in their first three values.
pub fn groups(rows: &[Row]) -> impl Iterator<Item = &[Row]> {
    rows.chunk_by(|a, b| (0..3).all(|at| a.get(at) == b.get(at)))
}

pub fn table(row: &Row) -> Table {
    Table {
        name: name_at(row, 0),
        is_view: row.flag(2),
        non_transactional: row.get(3).map(str::to_owned),
        has_rules: row.flag(4),
        heirs: row.get(5).and_then(|names| serde_json::from_str(names).ok()).unwrap_or_default(),
        row_security: row.flag(6),
        partition_of: row.get(7).map(|_| name_at(row, 7)),
        ..Table::default()
    }
}

/// A key, and the word for one of its rules if that word is not known. The rule is then not to be trusted.
pub fn foreign_key(rows: &[Row]) -> (ForeignKey, Option<&str>) {
    let first = &rows[0];
    let words = [first.text(7), first.text(8)];
    let [on_delete, on_update] = words.map(|word| Rule::parse(word).unwrap_or_default());
    let key = ForeignKey {
        name: first.text(0).to_owned(),
        child: name_at(first, 1),
        columns: rows.iter().map(|row| row.text(3).to_owned()).collect(),
        parent: name_at(first, 4),
        referenced: rows.iter().map(|row| row.text(6).to_owned()).collect(),
        on_delete,
        on_update,
        deferrable: first.flag(9),
    };
    (key, words.into_iter().find(|word| Rule::parse(word).is_none()))
}

pub fn index(rows: &[Row]) -> Index {
    Index {
        name: rows[0].text(2).to_owned(),
        columns: rows.iter().filter_map(|row| row.get(3).map(str::to_owned)).collect(),
        unique: rows[0].flag(4),
        primary: rows[0].flag(5),
        partial: rows.iter().any(|row| row.flag(6)),
        nulls_equal: rows[0].flag(7),
    }
}

pub fn trigger(row: &Row, dialect: &Dialect) -> Trigger {
    let mut trigger = Trigger {
        writes: Vec::new(),
        calls: false,
        name: row.text(2).to_owned(),
        on_insert: row.flag(3),
        on_update: row.flag(4),
        on_delete: row.flag(5),
        sets: Vec::new(),
    };
    if is_listed(row.text(7), Trigger::SETS_FIRST_ARGUMENT) {
        trigger.sets.push(row.text(8).to_owned());
    }
    trigger.read_body(row.text(6), row.text(1), dialect);
    trigger
}

/// Whether the row of a column has this among its notes.
pub fn is_noted(row: &Row, note: &str) -> bool {
    row.text(7).to_lowercase().contains(note)
}

pub fn column(row: &Row, dialect: &Dialect) -> Column {
    let mut column = Column::declare(row.text(2), &declared_type(row.text(3), dialect), dialect);
    let noted = |note| is_noted(row, note);
    column.refuses_null = row.flag(4);
    column.not_null = row.flag(4) && !noted("unchecked");
    column.collation = row.get(5).filter(|name| *name != "binary").map(str::to_owned);
    column.generated = noted("virtual generated") || noted("stored generated");
    column.numbered = noted("auto_increment");
    column.always_numbered = noted("always");
    column.stamped = noted("on update");
    column.loose |= noted("loose");
    column.strict |= noted("strict");
    column.narrowed =
        row.get(9).map(|rule| if rule == "json" { Narrowed::Json } else { Narrowed::Domain(rule.to_owned()) });
    if let Some(labels) = row.get(8).and_then(|labels| serde_json::from_str(labels).ok()) {
        column.kind = Kind::Enum(labels);
    }
    let Some(default) = row.get(6) else { return column };
    let is_clock = column.kind.is_dated() && default.to_lowercase().starts_with("current_timestamp");
    match column.kind {
        _ if noted("expression") || dialect.can(Can::QuotedCatalogDefaults) => column.read_default(default, dialect),
        // MySQL decodes such text as Latin-1, and puts a backslash before each quote and backslash.
        _ if noted("default_generated") && !default.is_ascii() => column.default = Some(ColumnDefault::Unreadable),
        _ if noted("default_generated") => column.read_default(&without_added_escapes(default), dialect),
        Kind::Bit => column.read_default(default, dialect),
        // OceanBase leaves out the precision, which is the column's.
        Kind::DateTime { precision: digits @ 1.., .. } if is_clock && !default.contains('(') => {
            column.read_default(&format!("{default}({digits})"), dialect);
        }
        _ if is_clock => column.read_default(default, dialect),
        // It is cut at the first zero byte.
        Kind::Binary { .. } => column.default = Some(ColumnDefault::Unreadable),
        _ => column.set_default_value(default, dialect),
    }
    column
}

/// The type as SQL that runs.
fn declared_type(listed: &str, dialect: &Dialect) -> String {
    match listed.strip_suffix("')").and_then(|listed| listed.split_once("('")) {
        Some((name, members)) if dialect.lexicon.unescaped_members => {
            let escaped = members.split("','").map(|member| member.replace('\\', "\\\\").replace('\'', "''"));
            format!("{name}('{}')", escaped.collect::<Vec<_>>().join("','"))
        }
        _ => listed.to_owned(),
    }
}

/// Whether the catalog garbled a default that is a constant, which the server can be asked for.
pub fn has_garbled_constant(row: &Row, column: &Column, dialect: &Dialect) -> bool {
    let is_literal = match dialect.can(Can::QuotedCatalogDefaults) {
        true => row.text(6).starts_with('\'') && row.text(6).ends_with('\''),
        false => !is_noted(row, "default_generated"),
    };
    let is_string = column.kind.has_collation() || column.kind.is_binary();
    dialect.lexicon.lossy_definitions && is_string && is_literal && column.default == Some(ColumnDefault::Unreadable)
}

fn without_added_escapes(text: &str) -> String {
    let pieces: Vec<_> = text.split("\\\\").map(|piece| piece.replace("\\'", "'")).collect();
    if text.contains("\\'") { pieces.join("\\") } else { text.to_owned() }
}

/// A driver tells the name of a type, but no length, scale or collation.
pub fn described_column(name: String, type_name: &str, dialect: &Dialect) -> Column {
    let kind = match Kind::parse(type_name, Some(dialect)) {
        _ if dialect.can(Can::FlexibleTypes) || type_name == "NULL" => Kind::Unknown,
        Kind::Text { .. } | Kind::Enum(_) | Kind::Set(_) => Kind::TEXT,
        Kind::Binary { .. } => Kind::Binary { bytes: None, padded: false },
        Kind::Decimal { .. } => Kind::NUMBER,
        Kind::DateTime { zoned, .. } => Kind::DateTime { precision: 6, zoned },
        Kind::Time { .. } => Kind::Time { precision: 6 },
        kind => kind,
    };
    let declared = if kind == Kind::Other { type_name.to_lowercase() } else { String::new() };
    Column { kind, declared, strict: true, ..Column::named(name) }
}
