//! Catches a variable that was meant to be used and is not, which would silently sync the wrong rows.

use std::collections::HashSet;

use itertools::Itertools;

use super::{Reader, fragment::tokens, masks::shared_masks};
use crate::{
    error::{Error, Result},
    spec::{Document, List, SyncSpec, Text},
    sql::lexer::TokenKind,
};

/// Looks at every sync, chosen or not. `given` are the pairs of --var.
pub fn check_variables(document: &Document, given: &[(String, String)], reader: Reader) -> Result<()> {
    if let Some(name) = given.iter().map(|(name, _)| name).duplicates().next() {
        return Err(Error::invalid(format!("--var {name} is given twice")));
    }
    let mut used: HashSet<&str> = expanded_texts(document).flat_map(|text| placeholders(text)).collect();
    let mut quoted = Vec::new();
    for (path, text) in sql_texts(document) {
        // Binding reports SQL that cannot be read, with its place.
        let Ok(tokens) = tokens(text, &reader.dialect.lexicon) else { return Ok(()) };
        for token in tokens {
            match token.kind {
                TokenKind::Unclosed => return Ok(()),
                TokenKind::Variable => drop(used.insert(&token.text[1..])),
                TokenKind::Text => {
                    used.extend(placeholders(token.text));
                    let names = names_after_colons(token.text).filter(|name| reader.variables.has(name));
                    quoted.extend(names.map(|name| (path.clone(), name)));
                }
                _ => {}
            }
        }
    }
    if let Some((path, name)) = quoted.iter().find(|(_, name)| !used.contains(name)) {
        let message = format!("`:{name}` stands inside quotes, so it is text, and the variable `{name}` is never used");
        return Err(Error::invalid(message).help(format!("write :{name}, without quotes")).at(path));
    }
    match given.iter().find(|(name, _)| !used.contains(name.as_str())) {
        Some((name, _)) => Err(Error::invalid(format!("--var {name}: the spec never uses `{name}`"))
            .suggest(name, used.into_iter().sorted())),
        None => Ok(()),
    }
}

fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
}

fn names_after_colons(text: &str) -> impl Iterator<Item = &str> {
    text.split(':').skip(1).filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next())
}

/// The values in which `${name}` is filled in.
fn expanded_texts(document: &Document) -> impl Iterator<Item = &Text> {
    fn of_sync(sync: &SyncSpec) -> impl Iterator<Item = &Text> {
        let source = sync.source.iter().map(|source| (&source.table, &source.tables));
        let target = sync.target.iter().map(|target| (&target.table, &target.tables));
        source
            .chain(target)
            .flat_map(|(table, tables)| table.iter().chain(tables.iter().flat_map(|tables| tables.iter())))
            .chain(&sync.source_url)
            .chain(sync.file())
            .chain(&sync.log)
            .chain(sync.reject.iter().map(|reject| &reject.into))
            .chain(sync.throttle.iter().flat_map(|throttle| throttle.replicas.iter()))
    }
    document.url.iter().chain(document.syncs.iter().flat_map(of_sync))
}

/// Each piece of SQL, with its place in the spec.
fn sql_texts(document: &Document) -> Vec<(String, &Text)> {
    fn listed<'a>(key: &'a str, list: &'a List<Text>) -> impl Iterator<Item = (String, &'a Text)> {
        list.iter().enumerate().map(move |(at, text)| (format!("{key}[{at}]"), text))
    }
    let mut texts: Vec<_> =
        listed("pre_sql", &document.pre_sql).chain(listed("post_sql", &document.post_sql)).collect();
    texts.extend(shared_masks(document).map(|(name, text)| (format!("defaults.mask.{name}"), text)));
    for (at, sync) in document.syncs.iter().enumerate() {
        let query = sync.source.iter().filter_map(|source| Some(("source.query".to_owned(), source.query.as_ref()?)));
        let hooks = listed("pre_sql", &sync.pre_sql).chain(listed("post_sql", &sync.post_sql));
        let own = query.chain(expressions(sync)).chain(hooks);
        texts.extend(own.map(|(path, text)| (format!("syncs[{at}].{path}"), text)));
    }
    texts
}

/// The expressions of a sync, with their places in it.
pub(super) fn expressions(sync: &SyncSpec) -> impl Iterator<Item = (String, &Text)> {
    let source = sync.source.iter().map(|source| ("source.where", &source.filter));
    let target =
        sync.target.iter().flat_map(|target| [("target.where", &target.scope), ("target.shard_by", &target.shard_by)]);
    let mapped = sync.map.iter().filter_map(|(name, field)| Some((format!("map.{name}"), field.from.as_ref()?)));
    let dedupe = sync.dedupe.iter().flat_map(|terms| terms.iter()).map(|term| ("dedupe".to_owned(), term));
    let named = [("mask", &sync.mask), ("assert", &sync.assert)].into_iter();
    let named =
        named.flat_map(|(key, entries)| entries.iter().map(move |(name, text)| (format!("{key}.{name}"), text)));
    let filters = source.chain(target).filter_map(|(path, text)| Some((path.to_owned(), text.as_ref()?)));
    let start =
        sync.track.valid_from.iter().filter_map(|start| Some(("track.valid_from".to_owned(), start.from.as_ref()?)));
    filters.chain(mapped).chain(start).chain(dedupe).chain(named)
}
