//! Turns the deserializer's complaints into errors that say what to write instead.

use serde_yaml::{Mapping, Value};

use crate::error::{Error, Result};

/// Names that other tools use, without case or underscores, and what rowsync calls them.
const FOREIGN_NAMES: &[(&[&str], &str)] = &[
    (&["uniquekey", "primarykey", "primarykeys", "updatekey", "keys", "pk", "mergekey"], "key"),
    (&["batchsize", "chunksize", "commitsize"], "commit_every"),
    (&["presql", "prehook"], "pre_sql"),
    (&["postsql", "posthook"], "post_sql"),
    (&["writemode", "incrementalstrategy", "materialized"], "mode"),
    (&["splitpk"], "split_key"),
    (&["querysql", "sql"], "source.query"),
    (&["where", "filter"], "source.where"),
    (&["mergeupdatecolumns"], "update_columns"),
    (&["checkcols"], "compare"),
    (&["onschemachange"], "new_columns"),
    (&["errorlimit"], "reject"),
    (&["cursor", "cursorfield", "replicationkey", "highwatermark"], "watermark"),
    (&["from", "src", "reader"], "source"),
    (&["to", "dest", "destination", "sink", "writer"], "target"),
];

/// Inside braces, YAML takes `{type: decimal(10,2)}` for two entries.
pub fn refuse_cut_value(mapping: &Mapping) -> Result<()> {
    let is_open = |text: &str| text.matches('(').count() > text.matches(')').count();
    let entries: Vec<_> = mapping.iter().collect();
    for (at, (key, value)) in entries.iter().enumerate() {
        let (Some(key), Some(start)) = (key.as_str(), value.as_str().filter(|start| is_open(start))) else { continue };
        let mut whole = start.to_owned();
        for (rest, _) in entries[at + 1..].iter().take_while(|(_, value)| **value == Value::Null) {
            whole = format!("{whole},{}", serde_yaml::from_value::<super::Text>((*rest).clone()).unwrap_or_default().0);
        }
        if whole != start && !is_open(&whole) {
            let error = Error::invalid(format!("inside braces, a comma ends the value of `{key}`"));
            return Err(error.help(format!("put it in quotes: {key}: {}", serde_json::json!(whole))).at(key));
        }
    }
    Ok(())
}

pub fn explain(complaint: &str, path: &str) -> Error {
    let mut quoted = complaint.split('`').skip(1).step_by(2);
    let typed = quoted.next().unwrap_or_default();
    let key = path.rsplit('.').next().unwrap_or(path);
    if complaint.starts_with("unknown field") {
        let error = Error::invalid(format!("unknown key `{typed}`"));
        let plain = typed.replace(['_', '-'], "");
        return match FOREIGN_NAMES.iter().find(|(names, _)| names.contains(&&*plain)) {
            Some((_, ours)) => error.help(format!("did you mean `{ours}`?")),
            None => error.suggest(typed, quoted),
        };
    }
    if complaint.starts_with("unknown variant") {
        if (key, typed) == ("mode", "replace") {
            return Error::invalid("`replace` means different things in different tools").help(
                "use `overwrite` to replace each row that has the same key and keep the others, \
                 or `reload` to replace the whole table",
            );
        }
        return Error::invalid(format!("`{typed}` is not a value of `{key}`")).suggest(typed, quoted);
    }
    if complaint.starts_with("missing field") {
        return Error::invalid(format!("`{key}` needs `{typed}`"));
    }
    let complaint = complaint
        .replace("expected u64", "expected a whole number")
        .replace("expected usize", "expected a whole number");
    Error::invalid(if path == "." { complaint } else { format!("`{key}`: {complaint}") })
}
