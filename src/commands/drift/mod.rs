//! The guard by which printed SQL notices that its tables have changed.
//!
//! One query of the catalog gives digests, and each must be among those that it gave when the SQL was printed.
//! So an account that sees fewer keys or triggers than the printing one is not refused.

mod offline;

use itertools::Itertools;
use minijinja::{Value, context, value::Serde};
use serde::Serialize;

use super::Workspace;
use crate::{
    dialect::Can,
    emit::Printer,
    error::Result,
    plan::{Guard, REFUSAL_PREFIX, Settings, Watched, watched},
    schema::Origin,
    sql::*,
};

/// What a template watches in one schema. All of it is SQL.
#[derive(Serialize)]
struct Listed {
    name: String,
    /// The words before a table's name in a refusal.
    columns_of: String,
    tables: Vec<String>,
    whole: Vec<String>,
    columns: Vec<String>,
    targets: Vec<String>,
    parents: Vec<String>,
}

fn columns_of(schema: &Watched, home: &str) -> String {
    let is_home = schema.schema.is_empty() || schema.schema == home;
    format!("the columns or unique indexes of {}", if is_home { String::new() } else { format!("{}.", schema.schema) })
}

fn listed(printer: &Printer, schema: &Watched) -> Listed {
    let literal = |name: &str| text_literal(name, &printer.dialect);
    let literals = |names: Vec<&String>| names.into_iter().map(|name| literal(name)).collect();
    Listed {
        name: printer.expr(&schema.name),
        columns_of: literal(&columns_of(schema, &printer.home)),
        tables: literals(schema.tables.keys().collect()),
        whole: literals(schema.tables.iter().filter(|(_, is_whole)| **is_whole).map(|(name, _)| name).collect()),
        columns: literals(schema.columns.iter().collect()),
        targets: literals(schema.targets.iter().collect()),
        parents: literals(schema.parents.iter().collect()),
    }
}

/// Makes the guard the first step of the transaction.
pub async fn guard_against(workspace: &mut Workspace<'_>, settings: &Settings) -> Result<()> {
    let (printer, origin) = (&workspace.printer, workspace.catalog.origin);
    let schemas = watched(&workspace.context(settings));
    let Some(template) = printer.dialect.catalog.as_ref().filter(|_| origin != Origin::Spec && !schemas.is_empty())
    else {
        return Ok(());
    };
    let known = offline::Known::of(&schemas, &workspace.catalog, &printer.dialect);
    let values = context! {
        has_sizes => known.sizes,
        has_collations => known.collations,
        schemas => Value::from(Serde(schemas.iter().map(|schema| listed(printer, schema)).collect_vec())),
        is_exact => origin == Origin::Server,
        has_defaults => workspace.syncs.iter().any(|sync| sync.relies_on_defaults()),
    };
    let query = printer.render(&format!("shape/{template}"), values);
    let has_hashes = printer.dialect.can(Can::Hashes);
    let digests = match origin {
        Origin::Server => {
            workspace.connection().fetch(&query).await?.iter().map(|row| row.text(1).to_owned()).collect()
        }
        _ => known.digests(&schemas, &workspace.catalog, printer),
    };
    let digests =
        digests.into_iter().sorted().map(|digest: String| if has_hashes { number(digest) } else { long_text(digest) });
    let row = RowId::fresh("d");
    let unknown = Query::Given(word(query)).rows(row).filter([row.own("digest").is_in(digests).negated()]);
    let what = workspace.printer.dialect.spell.to_text.of([&row.own("what")]);
    let refusal = message![REFUSAL_PREFIX, what, " changed since this SQL was printed: print it again"];
    workspace
        .frame
        .first
        .insert(0, Guard::new(unknown, refusal).step("Refuse tables that have changed since this was printed"));
    Ok(())
}
