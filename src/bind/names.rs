//! Table names as a spec writes them: with a schema, quotes, variables and shard ranges.

use itertools::Itertools;

use crate::{
    dialect::Dialect,
    error::{At, Error, Result},
    schema::TableName,
    spec::{List, Text, Variables, short_hash},
};

const MAX_SHARDS: usize = 1024;

/// The tables of a source or target, each with its name as listed.
pub fn listed_tables(
    table: Option<&Text>,
    tables: Option<&List<Text>>,
    variables: &Variables,
) -> Result<Vec<(String, TableName)>> {
    let mut listed = Vec::new();
    if let Some(table) = table {
        listed.push(variables.expand(table).at("table")?);
    }
    for (index, pattern) in tables.iter().flat_map(|tables| tables.iter()).enumerate() {
        expand_ranges("", &variables.expand(pattern).at("tables")?, &mut listed).at(format!("tables[{index}]"))?;
    }
    if let Some(twice) = listed.iter().duplicates().next() {
        return Err(Error::invalid(format!("`{twice}` is listed twice")).at("tables"));
    }
    listed.into_iter().map(|text| Ok((text.clone(), parse_table_name(&text)?))).collect()
}

fn expand_ranges(done: &str, rest: &str, listed: &mut Vec<String>) -> Result<()> {
    const MAX_NAME: usize = 1000;
    let Some((before, inside)) = rest.split_once('{') else {
        listed.push(format!("{done}{rest}"));
        return if listed.len() > MAX_SHARDS {
            Err(Error::invalid(format!("this lists more than {MAX_SHARDS} shards")))
        } else {
            Ok(())
        };
    };
    let malformed =
        || Error::invalid("a range is written like {0..15} or {00..15}, from the lower number to the higher");
    let (range, after) = inside.split_once('}').filter(|_| rest.len() < MAX_NAME).ok_or_else(malformed)?;
    let (first, last) = range.split_once("..").ok_or_else(malformed)?;
    let width = if first.starts_with('0') { first.len() } else { 0 };
    match (first.parse::<u64>(), last.parse::<u64>()) {
        (Ok(first), Ok(last)) if first <= last => (first..=last)
            .try_for_each(|number| expand_ranges(&format!("{done}{before}{number:0width$}"), after, listed)),
        _ => Err(malformed()),
    }
}

/// `table` or `schema.table`. A part that holds a dot goes in backticks or double quotes.
pub fn parse_table_name(text: &str) -> Result<TableName> {
    let mut parts = vec![String::new()];
    let mut quote = None;
    let mut characters = text.trim().chars().peekable();
    while let Some(c) = characters.next() {
        let part = parts.last_mut().expect("there is always a part");
        match (c, quote) {
            ('`' | '"', None) if part.is_empty() => quote = Some(c),
            (_, Some(open)) if c == open && characters.next_if_eq(&open).is_none() => quote = None,
            ('.', None) => parts.push(String::new()),
            _ => part.push(c),
        }
    }
    let is_whole = quote.is_none() && parts.iter().all(|part| !part.is_empty() && !part.contains(char::is_control));
    match &parts[..] {
        [name] if is_whole => Ok(TableName { schema: String::new(), name: name.clone() }),
        [schema, name] if is_whole => Ok(TableName { schema: schema.clone(), name: name.clone() }),
        _ => Err(Error::invalid(format!("`{}` is not a table name", text.escape_debug()))
            .help("write table or schema.table, and put a part that holds a dot in backticks")),
    }
}

/// `rowsync_<role>_<table>`, cut to fit and kept apart by a hash of `identity`.
pub fn own_name(dialect: &Dialect, role: &str, table: &TableName, identity: &str) -> TableName {
    const ROOM_FOR_INDEX_SUFFIX: usize = 16;
    let mut name = format!("rowsync_{role}_{}", table.name);
    name.truncate(name.floor_char_boundary(dialect.longest_name.min(63) - ROOM_FOR_INDEX_SUFFIX));
    table.sibling(format!("{}_{}", name.trim_end(), short_hash(&format!("{}\n{identity}", table.name), 6)))
}
