//! The hashes in `rowsync_state`, format 1. Every byte that goes into them is part of that format:
//! another text would make each user's next run read everything.

use itertools::Itertools;

use crate::{
    bind::{BoundSync, DateFormat, Field, Fragment, Unit, Watermark},
    dialect::Dialect,
    schema::Kind,
    spec::{Operation, short_hash},
    sql::{Expr, Node, concat, text},
};

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.split('\'').map(|part| format!("-{part}").escape_debug().skip(1).join("")).join("'"))
}

fn listed(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().join(", "))
}

fn all_quoted(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    listed(texts.into_iter().map(|text| quoted(text.as_ref())))
}

fn optional(value: Option<impl std::fmt::Display>) -> String {
    value.map_or("None".into(), |value| format!("Some({value})"))
}

pub fn kind(kind: &Kind) -> String {
    let pair =
        |digits: &Option<(u32, u32)>| optional(digits.map(|(precision, scale)| format!("({precision}, {scale})")));
    match kind {
        Kind::Int { min, max } => format!("Int {{ min: {min}, max: {max} }}"),
        Kind::Decimal { digits, unsigned } => format!("Decimal {{ digits: {}, unsigned: {unsigned} }}", pair(digits)),
        Kind::Float { single, digits } => format!("Float {{ single: {single}, digits: {} }}", pair(digits)),
        Kind::Text { chars, bytes, padded } => {
            format!("Text {{ chars: {}, bytes: {}, padded: {padded} }}", optional(*chars), optional(*bytes))
        }
        Kind::Binary { bytes, padded } => format!("Binary {{ bytes: {}, padded: {padded} }}", optional(*bytes)),
        Kind::DateTime { precision, zoned } => format!("DateTime {{ precision: {precision}, zoned: {zoned} }}"),
        Kind::Time { precision } => format!("Time {{ precision: {precision} }}"),
        Kind::Enum(members) => format!("Enum({})", all_quoted(members)),
        Kind::Set(members) => format!("Set({})", all_quoted(members)),
        Kind::Bool => "Bool".into(),
        Kind::Date => "Date".into(),
        Kind::Year => "Year".into(),
        Kind::Bit => "Bit".into(),
        Kind::Json => "Json".into(),
        Kind::Lob => "Lob".into(),
        Kind::Other | Kind::Collection => "Other".into(),
        Kind::Unknown => "Unknown".into(),
    }
}

fn date_format(format: &DateFormat) -> String {
    let unit = |unit: &Unit| match unit {
        Unit::Year => "Year",
        Unit::ShortYear => "ShortYear",
        Unit::Month => "Month",
        Unit::ShortMonthName => "ShortMonthName",
        Unit::MonthName => "MonthName",
        Unit::Day => "Day",
        Unit::Hour => "Hour",
        Unit::Hour12 => "Hour12",
        Unit::HalfDay => "HalfDay",
        Unit::Minute => "Minute",
        Unit::Second => "Second",
        Unit::Fraction => "Fraction",
    };
    let groups = listed(format.groups.iter().map(|group| listed(group.iter().map(|own| unit(own).to_owned()))));
    format!("DateFormat {{ separators: {}, groups: {groups} }}", all_quoted(&format.separators))
}

fn field(field: &Field, dialect: &Dialect) -> String {
    let words = [
        field.name().to_owned(),
        field.value.stored_text(dialect),
        kind(&field.column.kind),
        optional(field.read_as.as_ref().map(|declared| kind(&declared.kind))),
        optional(field.length),
        optional(field.format.as_ref().map(date_format)),
        field.compared.to_string(),
        field.updated.to_string(),
    ];
    let null_if = (!field.null_if.is_empty()).then(|| all_quoted(&field.null_if));
    let separators = field.separators.map(|own| format!("{}{}", optional(own.thousands), own.decimal));
    words.into_iter().chain(null_if).chain(separators).join(" ")
}

/// Changes when old rows would now be written differently.
pub fn mapping(sync: &BoundSync, mark: &Watermark, dialect: &Dialect) -> String {
    mapping_with(sync, &mark.column.name, dialect)
}

/// The same for a capture, which has one row whatever its filters are. Open variables follow the hash.
pub fn captured_mapping(sync: &BoundSync, dialect: &Dialect) -> Expr {
    let filters = || sync.source.filters().chain(&sync.target.scope);
    let tables = sync.source.shards.iter().map(|shard| &shard.table).chain(&sync.target.tables);
    let flags = [&sync.track.deleted_flag, &sync.track.is_current].into_iter().flatten();
    let parts = [
        all_quoted(filters().map(|filter| filter.stored_text(dialect))),
        all_quoted(tables.map(|table| &table.name.name)),
        all_quoted(sync.fields.iter().map(|field| kind(&field.value_type.kind))),
        all_quoted(sync.track.columns().map(|column| &column.name)),
        all_quoted(flags.map(|flag| format!("{} {}", flag.yes, flag.no))),
        all_quoted(&sync.track.open_until),
        all_quoted(sync.dedupe.iter().map(|term| optional(term.nulls_first))),
        sync.soft_deletes.to_string(),
    ];
    let masks = sync.source.masks.iter().map(|mask| &mask.value);
    let fragments = filters().chain(masks).chain(sync.row_fragments()).chain(&sync.target.shard_by);
    with_parameters(mapping_with(sync, &parts.join(" "), dialect), fragments)
}

fn with_parameters<'a>(hash: String, fragments: impl Iterator<Item = &'a Fragment>) -> Expr {
    let parameters = fragments.flat_map(|fragment| &fragment.parameters);
    let values = parameters.flat_map(|name| [text(" "), Node::Parameter(name.clone()).into()]);
    concat([text(hash)].into_iter().chain(values))
}

fn mapping_with(sync: &BoundSync, what_narrows: &str, dialect: &Dialect) -> String {
    let operation = |operation: &Operation| match operation {
        Operation::Insert => "Insert".to_owned(),
        Operation::Update => "Update".to_owned(),
        Operation::Delete => "Delete".to_owned(),
    };
    let apply =
        optional(sync.spec.apply.as_ref().map(|apply| format!("List({})", listed(apply.iter().map(operation)))));
    let mut lines = sync.fields.iter().map(|own| field(own, dialect)).collect_vec();
    lines.extend(sync.dedupe.iter().map(|term| format!("{} {}", term.value.stored_text(dialect), term.descending)));
    lines.extend(
        sync.op.iter().map(|op| format!("{} {} {}", op.column.name, all_quoted(&op.upsert), all_quoted(&op.delete))),
    );
    lines.extend(
        sync.source
            .as_written()
            .masks
            .iter()
            .map(|mask| format!("{} {}", mask.column, mask.value.stored_text(dialect))),
    );
    lines.extend(sync.target.shard_by.iter().map(|by| by.stored_text(dialect)));
    lines.push(format!(
        "{} {} {} {apply} {}",
        sync.mode,
        all_quoted(sync.key_names()),
        what_narrows,
        sync.target.tables.len()
    ));
    // A mark from a release that computed windows over part of the source is not to be trusted.
    lines.extend(sync.sees_other_rows().then(|| "whole source".into()));
    short_hash(&lines.join("\n"), 32)
}

/// One mark belongs to one sync, source shard and resolved filter. Open variables follow the hash.
pub fn mark_id(sync: &BoundSync, shard: usize, dialect: &Dialect) -> Expr {
    let target = &sync.table().name;
    let source = sync.source.as_written().shards.get(shard).map(|shard| &shard.table.name);
    let source = source.map(|table| if table.schema == target.schema { table.name.clone() } else { table.to_string() });
    let server = sync.source.landing.iter().map(|landing| &landing.outside).filter(|outside| !outside.is_file);
    let source = source.into_iter().chain(server.map(|outside| outside.place.clone()));
    let filters: Vec<&Fragment> = sync.source.as_written().filters().chain(&sync.target.scope).collect();
    let texts = filters.iter().map(|filter| filter.stored_text(dialect));
    let identity = [sync.name.clone(), target.name.clone()].into_iter().chain(source).chain(texts).join("\n");
    with_parameters(short_hash(&identity, 32), filters.into_iter())
}
