//! Each field's value in the target's type, and why a row may not fit.

use super::{OWN, Source, scan::evaluate};
use crate::{
    bind::{BoundSync, FLAW, Field, LINE},
    plan::{
        Context,
        values::{Value, show},
    },
    schema::{Column, Kind, same_name},
    sql::*,
};

const SHOWN_CHARACTERS: u64 = 40;

pub fn field_values<'a>(cx: &Context<'a>, sync: &BoundSync) -> Vec<Value<'a>> {
    sync.fields.iter().map(|field| field_value(cx, sync, field)).collect()
}

/// A default is a literal, which has none of its column's type or collation.
fn default_value<'a>(cx: &Context<'a>, field: &Field, literal: Expr) -> Value<'a> {
    let column = &field.column;
    let needs_type = !column.declared.is_empty() && (column.default.is_none() || !column.kind.is_text());
    let typed = if needs_type { cx.spell.typed.of([&literal, &word(&column.declared)]) } else { literal };
    let mut value = Value::new(cx.dialect, typed, &field.value_type);
    value.of.strict = true;
    match column.kind {
        Kind::Float { single: true, .. } => value.of.kind = Kind::Float { single: false, digits: None },
        Kind::Text { .. } => value.of.collation = None,
        _ => {}
    }
    value
}

/// Whether the column's value stands in a join or in a condition of the user's.
pub fn is_joined(cx: &Context, sync: &BoundSync, field: &Field) -> bool {
    let (name, table, keys) = (&field.column.name, sync.table(), &cx.catalog.foreign_keys);
    sync.is_key(field)
        || sync.target.scope.iter().chain(&sync.target.shard_by).any(|fragment| fragment.mentions(name))
        || table.unique_indexes().any(|index| index.columns.contains(name))
        || keys.of(&table.name).any(|key| key.columns.contains(name))
        || keys.to(&table.name).any(|key| key.referenced.contains(name))
}

/// A typed time that ends as an instant is read as one, since a local time could not tell it from another.
fn on_the_way_to(declared: &Column, target: &Column) -> Column {
    match (&declared.kind, &target.kind) {
        (Kind::DateTime { precision: own, .. }, Kind::DateTime { precision, zoned }) => {
            Column { kind: Kind::DateTime { precision: *own.min(precision), zoned: *zoned }, ..declared.clone() }
        }
        _ => declared.clone(),
    }
}

/// What the source gives for a field, or NULL for a text of `null_if`.
fn given(cx: &Context, sync: &BoundSync, field: &Field) -> Expr {
    let (spell, value) = (cx.spell, evaluate(sync, &field.value));
    let means_null = spell.as_bytes.of([&spell.to_text.of([&value])]).is_in(texts(&field.null_if));
    case((!field.null_if.is_empty()).then(|| (means_null, null())), Some(value))
}

/// By way of a typed field's type, into the column's.
fn converted<'a>(value: Value<'a>, field: &Field) -> Value<'a> {
    let typed = match (&field.read_as, field.length) {
        (declared, Some(length)) => value.cut(
            length,
            declared.as_ref().is_some_and(|declared| matches!(declared.kind, Kind::Text { padded: true, .. })),
        ),
        (Some(declared), None) if declared.kind.is_text() => value.textual(),
        (Some(declared), None) => value.stored_as(&on_the_way_to(declared, &field.column)),
        (None, None) => value,
    };
    typed.stored_as(&field.column)
}

fn field_value<'a>(cx: &Context<'a>, sync: &BoundSync, field: &Field) -> Value<'a> {
    let given = given(cx, sync, field);
    let mut value = if field.is_default {
        default_value(cx, field, given)
    } else {
        Value::new(cx.dialect, given, &field.value_type)
    };
    value.is_collated = field.value.words.iter().any(|word| same_name(word, "collate"));
    value = match (&field.format, field.separators) {
        (Some(format), _) => value.read_by(format, |iso| converted(iso, field)),
        (_, Some(separators)) => value.without_separators(separators, |plain| converted(plain, field)),
        _ => converted(value, field),
    };
    if field.is_default {
        value.misfits.clear();
    }
    if is_joined(cx, sync, field) { value.for_joins(&field.column) } else { value }
}

impl Source<'_> {
    /// Conditions under which one of `fields` does not fit, each with the reason as text.
    pub(super) fn misfits<'f>(self, fields: impl Iterator<Item = &'f Field>) -> Vec<(Expr, Expr)> {
        let mut misfits = Vec::new();
        for field in fields {
            let (given, name) = (given(self.cx, self.sync, field), field.name());
            if field.column.refuses_null && !field.value_type.not_null {
                let is_null = Value::new(self.cx.dialect, given.clone(), &field.value_type).presence().is_null();
                misfits.push((is_null, text(format!("{name} is NULL, but the column is NOT NULL"))));
            }
            let shown = self
                .cx
                .spell
                .cut
                .of([&show(self.cx.dialect, &given, &field.value_type.kind), &SHOWN_CHARACTERS.into()]);
            // A variable can be a secret.
            let shown = if field.value.has_variables { text("…") } else { shown };
            let reason = |why| message![format!("{name} \""), &shown, format!("\" {why}")];
            misfits.extend(self.value(field).misfits.iter().map(|(condition, why)| (condition.clone(), reason(why))));
        }
        misfits
    }

    /// Why the row `OWN` does not fit, if it can fail to. Of a row that asks for a delete, only the key has to.
    pub fn misfit_reason(self) -> Option<Expr> {
        let sync = self.sync;
        let others = self.misfits(sync.fields.iter().filter(|field| !sync.is_key(field)));
        let is_delete = sync.op.as_ref().filter(|_| !others.is_empty()).map(|op| (self.op_is(&op.delete), null()));
        let landing = sync.source.landing.as_ref();
        let flaw =
            landing.filter(|landing| landing.can_be_flawed()).map(|_| (OWN.own(FLAW).is_not_null(), OWN.own(FLAW)));
        let branches = flaw.into_iter().chain(self.misfits(sync.key_fields())).chain(is_delete).chain(others);
        let placed = |(is_bad, reason): (Expr, Expr)| match landing.is_some_and(|landing| landing.outside.is_file) {
            true => (is_bad, message!["line ", OWN.own(LINE), ": ", reason]),
            false => (is_bad, reason),
        };
        let branches: Vec<_> = branches.map(placed).collect();
        (!branches.is_empty()).then(|| case(branches, None))
    }

    /// Whether some text is read as a number or a time, which takes many lines of SQL.
    pub fn parses_text(self) -> bool {
        let is_parsed = |kind: &Kind| kind.is_number() || kind.is_dated() || matches!(kind, Kind::Time { .. });
        let mut from_text =
            self.sync.fields.iter().filter(|field| field.value_type.kind.is_text() && !field.is_default);
        from_text.any(|field| field.read_as.iter().chain([&field.column]).any(|column| is_parsed(&column.kind)))
    }

    /// `otherwise`, or 1 for a row whose key does not fit.
    pub fn one_for_bad_key(self, otherwise: Expr) -> Expr {
        case(self.misfits(self.sync.key_fields()).into_iter().map(|(misfits, _)| (misfits, number(1))), Some(otherwise))
    }

    pub fn can_have_bad_key(self) -> bool {
        !self.misfits(self.sync.key_fields()).is_empty()
    }

    /// The op column as text that compares exactly.
    pub(super) fn op_text(self) -> Option<Expr> {
        let spell = self.cx.spell;
        Some(spell.as_bytes.of([&spell.to_text.of([&OWN.column(&self.sync.op.as_ref()?.column.name)])]))
    }

    pub fn op_is<'v>(self, values: impl IntoIterator<Item = &'v String>) -> Expr {
        self.op_text().map_or_else(|| any([]), |op| op.is_in(texts(values)))
    }
}
