//! The digests that `templates/shape` will give, worked out from DDL. They leave out what DDL can spell in many ways.

use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::columns_of;
use crate::{
    dialect::{Can, Dialect},
    emit::Printer,
    plan::Watched,
    schema::{Catalog, Column, ForeignKey, Index, Kind, Rule, Table, TableName},
};

/// What the DDL tells of every watched column.
#[derive(Clone, Copy)]
pub struct Known {
    pub sizes: bool,
    pub collations: bool,
}

/// Whether its kind is sure to be the one that the server reports.
fn is_plainly_spelled(column: &Column) -> bool {
    const SYNONYMS: [&str; 7] = ["national", "nchar", "nvarchar", "fixed", "long", "middleint", "dec"];
    let (declared, name, sizes) = (column.declared.to_lowercase(), column.type_name(), column.sizes());
    let lacks_size = matches!(column.kind, Kind::Text { padded: true, chars: None, .. });
    let has_odd_size = column.kind.is_number()
        && (declared.contains('-') || sizes.first() == Some(&0) || name == "float" && sizes.len() == 1);
    !(SYNONYMS.contains(&name.as_str())
        || declared.contains("pg_catalog.")
        || declared.contains(" array")
        || lacks_size
        || has_odd_size)
}

fn has_length(column: &Column) -> bool {
    matches!(column.kind, Kind::Text { chars: Some(_), .. })
}

fn tables<'c>(schema: &Watched, catalog: &'c Catalog) -> impl Iterator<Item = &'c Table> {
    let named = |name: &String| TableName { schema: schema.schema.clone(), name: name.clone() };
    schema.tables.keys().filter_map(move |name| catalog.tables.get(&named(name)).map(|table| &**table))
}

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

fn unique_kind(index: &Index, dialect: &Dialect) -> String {
    if index.partial && !dialect.can(Can::FlexibleTypes) { "partial" } else { "unique" }.into()
}

impl Known {
    pub fn of(schemas: &[Watched], catalog: &Catalog, dialect: &Dialect) -> Self {
        let columns = || schemas.iter().flat_map(|schema| tables(schema, catalog)).flat_map(|table| &table.columns);
        let sizes = columns().all(is_plainly_spelled);
        let names_collation = |column: &Column| column.collation.as_ref().is_some_and(|name| name.contains('_'));
        Self {
            sizes,
            collations: sizes
                && dialect.spell.to_charset.is_some()
                && columns().filter(|column| has_length(column)).all(names_collation),
        }
    }

    fn column(self, column: &Column, dialect: &Dialect) -> String {
        if dialect.can(Can::FlexibleTypes) {
            return column.name.clone();
        }
        let collation = column.collation.as_ref().filter(|_| self.collations && has_length(column));
        let ignores_case = collation.map(|name| u8::from(name.to_lowercase().ends_with("_ci")).to_string());
        [column.name.clone(), if self.sizes { size(column) } else { String::new() }]
            .into_iter()
            .chain(ignores_case)
            .join(" ")
    }

    /// Each fact with the words for what it is about. A server may or may not merge unique indexes that are alike.
    fn facts(
        self,
        schema: &Watched,
        catalog: &Catalog,
        printer: &Printer,
        merges_alike: bool,
    ) -> Vec<(String, String)> {
        let (dialect, is_flexible) = (&printer.dialect, printer.dialect.can(Can::FlexibleTypes));
        let named = |name: &String| TableName { schema: schema.schema.clone(), name: name.clone() };
        let parent =
            |key: &ForeignKey| if is_flexible { key.parent.name.to_ascii_lowercase() } else { key.parent.name.clone() };
        let mut facts = Vec::new();
        for table in tables(schema, catalog) {
            let unique = table
                .unique_indexes()
                .enumerate()
                .unique_by(|(at, index)| (&index.columns, (!merges_alike).then_some(*at)));
            let unique = unique
                .filter(|(_, index)| !(is_flexible && index.primary))
                .map(|(_, index)| unique_kind(index, dialect));
            let what = format!("{}{}", columns_of(schema, &printer.home), table.name.name);
            facts.extend(
                table
                    .columns
                    .iter()
                    .map(|column| self.column(column, dialect))
                    .chain(unique)
                    .map(|fact| (what.clone(), fact)),
            );
        }
        for target in schema.targets.iter().filter_map(|name| catalog.tables.get(&named(name))) {
            let (name, keys) = (&target.name.name, catalog.foreign_keys.of(&target.name));
            facts.extend(keys.map(|key| (format!("the keys from {name} to {}", parent(key)), rules(key))));
            facts
                .extend(target.triggers.iter().map(|trigger| (format!("the trigger {}", trigger.name), String::new())));
            facts.extend(target.non_transactional.as_ref().map(|_| (format!("the engine of {name}"), String::new())));
        }
        for table in schema.parents.iter().map(named) {
            let keys = catalog.foreign_keys.to(&table);
            facts.extend(keys.map(|key| (format!("the keys to {} from {}", parent(key), key.child.name), rules(key))));
        }
        facts
    }

    pub fn digests(self, schemas: &[Watched], catalog: &Catalog, printer: &Printer) -> Vec<String> {
        let digest = |(what, facts): (String, Vec<String>)| {
            let hash = |fact: &String| {
                Sha256::digest(format!("{what}{fact}"))
                    .iter()
                    .take(4)
                    .fold(0, |hash, byte| hash << 8 | u64::from(*byte))
            };
            match printer.dialect.can(Can::Hashes) {
                true => facts.iter().map(hash).sum::<u64>().to_string(),
                false => format!("{what}: {}", facts.join(", ")),
            }
        };
        let groups = |merges_alike| {
            schemas
                .iter()
                .flat_map(|schema| self.facts(schema, catalog, printer, merges_alike))
                .sorted()
                .into_group_map()
        };
        [false, true].into_iter().flat_map(groups).map(digest).unique().collect()
    }
}
