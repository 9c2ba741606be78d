//! The digests that `templates/shape` will give, worked out from DDL. They leave out what DDL can spell in many ways.

use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::columns_of;
use crate::{
    dialect::Can,
    emit::Printer,
    plan::Watched,
    schema::{Catalog, Column, ForeignKey, Kind, Rule, TableName},
};

fn size(column: &Column) -> String {
    match column.kind {
        Kind::Decimal { digits: Some((precision, scale)), .. } => format!("{precision},{scale}"),
        Kind::Decimal { digits: None, .. } => ",".into(),
        Kind::Text { chars: Some(length), .. } => length.to_string(),
        Kind::DateTime { precision, .. } => precision.to_string(),
        Kind::Int { .. } => "whole".into(),
        Kind::Float { single: true, .. } => "single".into(),
        _ => String::new(),
    }
}

fn rules(key: &ForeignKey) -> String {
    let flags =
        [key.on_delete, key.on_update].into_iter().flat_map(|rule| [rule == Rule::Cascade, rule == Rule::Detach]);
    flags.map(u8::from).join("")
}

/// Each fact with the words for what it is about.
fn facts(schema: &Watched, catalog: &Catalog, printer: &Printer) -> Vec<(String, String)> {
    let is_flexible = printer.dialect.can(Can::FlexibleTypes);
    let named = |name: &String| TableName { schema: schema.schema.clone(), name: name.clone() };
    let parent =
        |key: &ForeignKey| if is_flexible { key.parent.name.to_ascii_lowercase() } else { key.parent.name.clone() };
    let mut facts = Vec::new();
    for table in schema.tables.keys().filter_map(|name| catalog.tables.get(&named(name))) {
        let column = |column: &Column| {
            if is_flexible { column.name.clone() } else { format!("{} {}", column.name, size(column)) }
        };
        let unique =
            table.unique_indexes().filter(|index| !(is_flexible && index.primary)).map(|_| "unique".to_owned());
        let what = format!("{}{}", columns_of(schema, &printer.home), table.name.name);
        facts.extend(table.columns.iter().map(column).chain(unique).map(|fact| (what.clone(), fact)));
    }
    for target in schema.targets.iter().map(named) {
        let keys = catalog.foreign_keys.of(&target);
        facts.extend(keys.map(|key| (format!("the keys from {} to {}", target.name, parent(key)), rules(key))));
        let triggers = catalog.tables.get(&target).into_iter().flat_map(|table| &table.triggers);
        facts.extend(triggers.map(|trigger| (format!("the trigger {}", trigger.name), String::new())));
    }
    for table in schema.parents.iter().map(named) {
        let keys = catalog.foreign_keys.to(&table);
        facts.extend(keys.map(|key| (format!("the keys to {} from {}", parent(key), key.child.name), rules(key))));
    }
    facts
}

pub fn digests(schemas: &[Watched], catalog: &Catalog, printer: &Printer) -> Vec<String> {
    let groups = schemas.iter().flat_map(|schema| facts(schema, catalog, printer)).sorted().into_group_map();
    let digest = |(what, facts): (String, Vec<String>)| {
        let hash = |fact: &String| {
            Sha256::digest(format!("{what}{fact}")).iter().take(4).fold(0, |hash, byte| hash << 8 | u64::from(*byte))
        };
        match printer.dialect.can(Can::Hashes) {
            true => facts.iter().map(hash).sum::<u64>().to_string(),
            false => format!("{what}: {}", facts.join(", ")),
        }
    };
    groups.into_iter().map(digest).collect()
}
