//! A `pre_sql` that clears a target. Before the transaction, it would leave the target empty after a failure,
//! so it moves inside, with the later statements that use that table.

use super::{BoundSync, Fragment, Hook, Reader};
use crate::{
    dialect::Can,
    error::{Result, bail},
    schema::{Catalog, TableName, same_name},
    sql::{
        lexer::{Lexer, Token},
        quoted_name,
    },
};

/// The tables that a TRUNCATE, DROP TABLE or DELETE names before any other clause.
fn cleared_tables(hook: &Hook, reader: Reader) -> Vec<TableName> {
    let text = hook.sql.text(reader.dialect);
    let tokens: Vec<Token> = Lexer::new(&text, &reader.dialect.lexicon).filter(|token| !token.is_blank()).collect();
    let list = match hook.verb.as_str() {
        "truncate" | "delete" => &tokens[1..],
        "drop" if tokens.get(1).is_some_and(|kind| kind.is("table")) => &tokens[1..],
        _ => return Vec::new(),
    };
    let list = list.split(|token| token.is("where")).next().unwrap_or_default();
    let table = |part: &[Token]| {
        let start = part.iter().position(|token| !token.is_any("table only if exists low_priority quick ignore"))?;
        Some(match &part[start..] {
            [schema, dot, name, ..] if dot.is(".") => {
                TableName { schema: schema.name(reader.dialect), name: name.name(reader.dialect) }
            }
            name => TableName { schema: String::new(), name: name.first()?.name(reader.dialect) },
        })
    };
    list.split(|token| token.is_any(", from join")).filter_map(table).collect()
}

/// The hooks that stay before the transaction, and those that start it.
pub fn split_off_clearing(
    hooks: Vec<Hook>,
    syncs: &[BoundSync],
    catalog: &Catalog,
    reader: Reader,
) -> Result<(Vec<Hook>, Vec<Hook>)> {
    let dialect = reader.dialect;
    let (mut before, mut inside, mut cleared) = (Vec::new(), Vec::new(), Vec::<String>::new());
    for (at, hook) in hooks.into_iter().enumerate() {
        let as_target = |written: TableName| {
            let name = catalog
                .find(&written, dialect)
                .ok()?
                .map_or_else(|| catalog.place(&written, dialect), |table| table.name.clone());
            let mut targets = syncs.iter().flat_map(|sync| &sync.target.tables);
            targets.any(|target| target.name == name && !target.planned).then_some(written)
        };
        let target = cleared_tables(&hook, reader).into_iter().find_map(as_target);
        let used = cleared.iter().find(|name| hook.sql.words.iter().any(|word| same_name(word, name)));
        let (path, verb) = (format!("[{at}]"), hook.verb.to_uppercase());
        match (target, used) {
            (Some(target), _) if verb == "DROP" => {
                bail!(path, "this drops the target `{target}`, and a failed run would leave it so"; "remove the statement, and use `mode: reload`")
            }
            (Some(target), _) => {
                cleared.push(target.name.clone());
                inside.push(if verb == "TRUNCATE" && !dialect.can(Can::TransactionalTruncate) {
                    as_delete(&target, reader)
                } else {
                    hook
                });
            }
            (None, Some(_)) if hook.is_dml() => inside.push(hook),
            (None, Some(name)) => {
                bail!(path, "`{name}` is cleared inside the transaction, so that a failed run restores it, and {verb} cannot follow there"; "move this statement before the one that clears `{name}`")
            }
            (None, None) => before.push(hook),
        }
    }
    Ok((before, inside))
}

fn as_delete(table: &TableName, reader: Reader) -> Hook {
    let parts = [&table.schema, &table.name].into_iter().filter(|part| !part.is_empty());
    let name: Vec<_> = parts.map(|part| quoted_name(part, reader.dialect)).collect();
    Hook { sql: Fragment::trusted(format!("DELETE FROM {}", name.join("."))), verb: "delete".into() }
}
